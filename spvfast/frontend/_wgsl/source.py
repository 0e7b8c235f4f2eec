"""Places in the text, and the errors that point at them."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from functools import cached_property

from ..._support.terminal import printable
from ...errors import Error, ValidationError

LINE_BREAKS = "\n\v\f\r\x85\u2028\u2029"
_LINE_BREAK = re.compile(f"\r\n|[{LINE_BREAKS}]")
_CONTEXT = 60
"""How many characters an error shows on each side of its place."""


class WgslError(ValidationError):
    """The text is not valid WGSL. ``line`` and ``column`` count from 1, and ``excerpt`` is the line with a caret."""

    def __init__(self, message: str, file: str = "<wgsl>", line: int = 1, column: int = 1, excerpt: str = "") -> None:
        super().__init__(message, file, line, column, excerpt)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.excerpt = excerpt

    def __str__(self) -> str:
        return printable(f"{self.file}:{self.line}:{self.column}: {self.message}") + f"\n{self.excerpt}"


class Fault(Exception):
    """What is wrong at the offset ``at``. It becomes an error of that ``kind`` once the whole text is at hand."""

    def __init__(self, at: int, message: object, kind: type[Error] = WgslError) -> None:
        self.at, self.message, self.kind = at, str(message), kind

    @classmethod
    def of(cls, error: Error, at: int) -> Fault:
        """An error of the IR, which knows no place."""
        return cls(at, error, WgslError if isinstance(error, ValidationError) else type(error))


class Source:
    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = text, file

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in _LINE_BREAK.finditer(self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column - 1

    def error(self, fault: Fault) -> Error:
        line, column = self.position(fault.at)
        error = WgslError(fault.message, self.file, line, column, self._excerpt(fault.at, line, column))
        if fault.kind is WgslError:
            return error
        other = fault.kind(str(error))
        vars(other).update(vars(error))
        return other

    def _excerpt(self, offset: int, line: int, column: int) -> str:
        before = "..." * (column - 1 > _CONTEXT) + self.text[offset - min(column - 1, _CONTEXT) : offset]
        after = _LINE_BREAK.split(self.text[offset : offset + _CONTEXT + 1])[0]
        after = after[:_CONTEXT] + "..." * (len(after) > _CONTEXT)
        before, after = (printable(part.replace("\t", "    ")) for part in (before, after))
        return f"{line:5} | {before}{after}\n{'':5} | {' ' * sum(map(_width, before))}^"


def _width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1

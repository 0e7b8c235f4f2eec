"""A TOML file whose mistakes are reported with their key and line."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NamedTuple, NoReturn, TypeVar

from .._support.files import read_file
from .._support.wording import listing
from ..errors import Error

_Value = TypeVar("_Value")

_TYPE_NAMES = {dict: "a table", list: "a list", str: "a string", bool: "true or false", int: "a whole number"}
_MAY_START_A_STATEMENT = re.compile(r"""^[ \t]*(\[|[\w"'-][^\n]*=)""", re.MULTILINE)


class RecipeError(Error):
    """Its text starts with the file and the line."""


class Node(NamedTuple):
    """A value of the file, with the keys and list positions that lead to it."""

    path: str
    text: str
    keys: tuple[str | int, ...]
    value: Any

    def error(self, problem: str) -> RecipeError:
        problem = problem.replace("\n    ", " at ")  # The validator quotes the instruction on a line of its own.
        if not self.keys:
            return RecipeError(f"{self.path}: {problem}")
        spelled = "".join(f"[{key}]" if isinstance(key, int) else f".{_spelled(key)}" for key in self.keys)
        return RecipeError(f"{self.path}:{_line_of(self.text, self.keys)}: {spelled[1:]}: {problem}")

    def refuse(self, problem: str) -> NoReturn:
        raise self.error(problem) from None

    def get(self, kind: type[_Value]) -> _Value:
        if type(self.value) is not kind:
            self.refuse(f"it must be {_TYPE_NAMES[kind]}, not {shown(self.value)}")
        return self.value

    def table(self, known: Collection[str] | None = None) -> dict[str, Node]:
        """The nodes by their keys, which must be among the `known` ones if those are given."""
        nodes = {key: self._child(key) for key in self.get(dict)}
        for key, node in nodes.items():
            if known is not None and key not in known:
                node.refuse(f"there is no such key here; {suggestion(key, known)}")
        return nodes

    def items(self) -> list[Node]:
        """The nodes of a list. Any other value stands for a list of itself."""
        return [self._child(index) for index in range(len(self.value))] if type(self.value) is list else [self]

    def _child(self, key: str | int) -> Node:
        return Node(self.path, self.text, (*self.keys, key), self.value[key])


def read_toml(path: str) -> Node:
    data = read_file(path)
    if b"\0" in data:
        raise RecipeError(f"{path}: it holds zero bytes, so it is a binary or UTF-16; it must be TOML in UTF-8")
    try:
        text = data.decode("utf-8-sig")
        return Node(path, text, (), tomllib.loads(text))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RecipeError(f"{path}:{line}: the text is not in UTF-8, which TOML requires") from None
    except RecursionError:
        raise RecipeError(f"{path}: its lists or tables are nested too deeply") from None
    except ValueError as error:
        raise _syntax_error(path, text, str(error)) from None


def _syntax_error(path: str, text: str, message: str) -> RecipeError:
    lines = text.rstrip().split("\n")
    place = re.search(r" \(at line (\d+), column (\d+)\)$", message)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    problem = f"{message[0].lower()}{message[1 : place.start() if place else None]}"
    line = lines[number - 1].strip()
    advice = "; write a path with / or in single quotes" if "\\" in line else ""
    return RecipeError(f"{path}:{number}: {problem} in `{line[:80]}`{advice}")


def shown(value: object) -> str:
    """A value as TOML spells it, or its kind if it is long."""
    if isinstance(value, list | dict):
        return _TYPE_NAMES[type(value)]
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def suggestion(word: str, known: Collection[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(word.lower(), by_lower_case, 1, 0.75)
    return f"did you mean {by_lower_case[close[0]]}?" if close else f"the choices are {listing(known)}"


def _spelled(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else shown(key)


def _line_of(text: str, keys: tuple[str | int, ...]) -> int:
    """tomllib keeps no positions, so search for the last statement before which the key does not exist yet."""
    starts = [found.start() for found in _MAY_START_A_STATEMENT.finditer(text)]
    found, low, high = 0, 0, len(starts)
    while low < high:
        probe = middle = (low + high) // 2
        while probe >= low and (before := _parsed(text[: starts[probe]])) is None:
            probe -= 1  # That line is inside a list or a string.
        if probe >= low and _has(before, keys):
            high = probe
        else:
            found, low = starts[probe] if probe >= low else found, middle + 1
    return text.count("\n", 0, found) + 1


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _has(value: Any, keys: tuple[str | int, ...]) -> bool:
    try:
        for key in keys:
            value = value[key]
    except LookupError:
        return False
    return True

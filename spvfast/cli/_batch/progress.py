"""A batch's failures, progress bar and closing summary, on standard error."""

import sys
import time
from collections.abc import Iterable
from typing import Self

from .._io import complain, tell, write_error

_BAR_WIDTH = 30
_REDRAW_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Use it in a ``with``, whose end prints the summary. With `quiet` it shows only notes and failures."""

    def __init__(self, total: int, *, quiet: bool, unit: str = "file") -> None:
        self.failed = 0
        self.totals = ""
        self._total, self._quiet, self._unit = total, quiet, unit
        self._has_bar = not quiet and sys.stderr.isatty()
        self._done = self._left_alone = 0
        self._start = self._next_redraw = time.perf_counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")
        if not self._quiet:
            write_error(self._summary() + "\n")

    @property
    def exit_code(self) -> int:
        return 1 if self.failed else 0

    def succeed(self, *, written: bool = True) -> None:
        self._done += 1
        self._left_alone += not written
        if self._has_bar and time.perf_counter() >= self._next_redraw:
            self._next_redraw = time.perf_counter() + _REDRAW_SECONDS
            count = min(self._done + self.failed, self._total)
            self._draw(f"[{'#' * (_BAR_WIDTH * count // self._total):{_BAR_WIDTH}}] {count}/{self._total}")

    def fail(self, error: Exception | None = None, path: str | None = None) -> None:
        """Count a failure. Without `error`, it has been explained already."""
        self.failed += 1
        if error is not None:
            self._draw("")
            complain(error, path)

    def tell(self, notes: Iterable[str], path: str | None = None) -> None:
        for note in notes:
            self._draw("")
            tell(note, path)

    def _draw(self, line: str) -> None:
        if self._has_bar:
            write_error(_CLEAR_LINE + line)

    def _summary(self) -> str:
        counts = [f"{self._done} {self._unit}{'s' * (self._done != 1)}"]
        counts += [f"{n} {what}" for n, what in [(self._left_alone, "up to date"), (self.failed, "failed")] if n]
        totals = f": {self.totals}" if self.totals else ""
        return f"{', '.join(counts)}{totals} in {time.perf_counter() - self._start:.2f} s"

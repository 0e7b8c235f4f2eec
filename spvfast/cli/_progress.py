"""A batch's progress bar and closing summary, on standard error."""

import sys
import time
from typing import Self

from ._io import complain

_BAR_WIDTH = 30
_REDRAW_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, total: int, *, quiet: bool) -> None:
        self.failed = 0
        self._total = total
        self._quiet = quiet
        self._has_bar = not quiet and sys.stderr.isatty()
        self._done = self._left_alone = self._bytes_before = self._bytes_after = 0
        self._start = self._next_redraw = time.perf_counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")
        if not self._quiet:
            print(self._summary(), file=sys.stderr)

    def succeed(self, size_before: int, size_after: int, *, written: bool) -> None:
        self._done += 1
        self._left_alone += not written
        self._bytes_before += size_before
        self._bytes_after += size_after
        if self._has_bar and time.perf_counter() >= self._next_redraw:
            self._next_redraw = time.perf_counter() + _REDRAW_SECONDS
            count = self._done + self.failed
            self._draw(f"[{'#' * (_BAR_WIDTH * count // self._total):{_BAR_WIDTH}}] {count}/{self._total}")

    def fail(self, error: Exception, path: str) -> None:
        self.failed += 1
        self._draw("")
        complain(error, path)

    def _draw(self, line: str) -> None:
        if self._has_bar:
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def _summary(self) -> str:
        counts = [f"{self._done} file{'s' * (self._done != 1)}"]
        counts += [f"{n} {what}" for n, what in [(self._left_alone, "up to date"), (self.failed, "failed")] if n]
        saved = self._bytes_before - self._bytes_after
        sizes = f"{self._bytes_before:,} -> {self._bytes_after:,} bytes, {saved:,} saved"
        share = saved / (self._bytes_before or 1)
        return f"{', '.join(counts)}: {sizes} ({share:.1%}) in {time.perf_counter() - self._start:.2f} s"

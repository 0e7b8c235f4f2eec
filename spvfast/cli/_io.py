"""Input, output and complaints, for all subcommands. The path "-" is standard input or output."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from .._support.files import read_file, read_stream, write_file, write_stream
from .._support.terminal import printable
from ..errors import Error, InvalidModuleError
from ..module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO


class UsageError(Exception):
    """The arguments make no sense together."""


def open_missing_streams() -> None:
    """A service or a windowed program may start us without them.

    The stand-ins are open only for reading, so that output which has nowhere to go is a failure.
    """
    for name, mode in [("stdin", "r"), ("stdout", "w"), ("stderr", "w")]:
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.open(os.devnull, os.O_RDONLY), mode))  # noqa: SIM115


def read_input(path: str) -> bytes:
    return read_stream(sys.stdin.buffer) if path == "-" else read_file(path)


def load_input(path: str) -> Module:
    with blaming(path):
        return Module(read_input(path))


def write_output(path: str, data: bytes, *, only_if_changed: bool = False) -> None:
    if path != "-":
        write_file(path, data, only_if_changed=only_if_changed)
        return
    try:
        _write_now(sys.stdout, data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, "<stdout>") from None


def write_text(stream: TextIO, text: str) -> None:
    if hasattr(stream, "buffer"):
        _write_now(stream, text.encode(stream.encoding, "backslashreplace"))
    else:
        stream.write(text)  # A caller of `main` has redirected it to a string.


def _write_now(stream: TextIO, data: bytes) -> None:
    """Nothing waits in a buffer, so a failure shows here and not when Python exits."""
    stream.flush()
    write_stream(getattr(stream.buffer, "raw", stream.buffer), data)


def write_error(text: str) -> None:
    """If standard error fails too, the exit code is all that is left to tell."""
    try:
        write_text(sys.stderr, text)
    except OSError:
        return


def text_of(lines: Iterable[str]) -> bytes:
    """Lines that are safe to show on a terminal."""
    return "".join(f"{printable(line)}\n" for line in lines).encode()


class blaming:
    """Have `complain` name this input in any Error that the block raises."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Error):
            vars(error).setdefault("input_path", self._path)


def complain(error: BaseException, path: str | None = None) -> None:
    """Tell of an error. `path` is blamed unless the error names a file itself."""
    if isinstance(error, OSError) and error.strerror:
        tell(error.strerror, error.filename or path)
    elif hasattr(error, "excerpt"):  # It starts with its file, line and column, as editors expect, and is safe to show.
        write_error(f"{error}\n")
    elif isinstance(error, InvalidModuleError):  # Its further lines show the instruction, and are safe to show.
        first, *rest = str(error).split("\n")
        tell(first, getattr(error, "input_path", path))
        write_error("".join(f"{line}\n" for line in rest))
    else:
        tell(str(error) or "out of memory", getattr(error, "input_path", path))


def tell(message: str, path: str | None = None) -> None:
    """One line on standard error."""
    place = "" if path is None else f"{'<stdin>' if path == '-' else path}: "
    write_error(printable(f"spvfast: {place}{message}") + "\n")

"""Input, output and complaints, for all subcommands. The path "-" is standard input or output."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .._support.files import read_file, read_stream, write_file
from .._support.terminal import printable
from ..errors import Error
from ..module import Module


class UsageError(Exception):
    """The arguments make no sense together."""


def read_input(path: str) -> bytes:
    return read_stream(sys.stdin.buffer) if path == "-" else read_file(path)


def load_input(path: str) -> Module:
    with blaming(path):
        return Module(read_input(path))


def write_output(path: str, data: bytes) -> None:
    if path == "-":
        sys.stdout.buffer.write(data)
    else:
        write_file(path, data)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Have `complain` name this input in any Error that the block raises."""
    try:
        yield
    except Error as error:
        vars(error).setdefault("input_path", path)
        raise


def complain(error: BaseException, path: str | None = None) -> None:
    """One line on standard error."""
    if isinstance(error, OSError) and error.strerror:
        path, reason = error.filename or path, error.strerror
    else:
        path, reason = path or getattr(error, "input_path", None), str(error) or "out of memory"
    place = "" if path is None else f"{'<stdin>' if path == '-' else path}: "
    print(printable(f"spvfast: {place}{reason}"), file=sys.stderr)

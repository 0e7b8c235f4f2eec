"""Read a file within the size limit, and write one whole or not at all."""

from __future__ import annotations

import io
import os
import stat

from ..errors import LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from _typeshed import ReadableBuffer, SupportsRead, SupportsWrite

    Path: TypeAlias = str | os.PathLike[str]

SIZE_LIMIT = 1 << 30
_CHUNK_SIZE = 1 << 20


def read_file(path: Path) -> bytes:
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return read_stream(file)
        _check_size(status.st_size)
        return file.read()


def read_stream(file: SupportsRead[bytes]) -> bytes:
    """Read to the end, which a pipe may never reach."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file is open in text mode; open it with 'rb'")
    whole = io.BytesIO()
    while (chunk := file.read(_CHUNK_SIZE)) != b"":
        if chunk is None:
            _wait_until_ready([file], [])
        else:
            _check_size(whole.tell() + len(chunk))
            whole.write(chunk)
    return whole.getvalue()


def may_wait(path: Path) -> bool:
    """Whether reading it can wait for another program, as with a pipe or a terminal."""
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except OSError:
        return False


def write_stream(file: SupportsWrite[Any], data: ReadableBuffer) -> None:
    """Write all of the data. An unbuffered file may take only a part of it in each call."""
    if not isinstance(file, io.RawIOBase):
        file.write(data)
        return
    rest = memoryview(data).cast("B")
    while rest:
        count = file.write(rest)
        if count is None:
            _wait_until_ready([], [file])
        else:
            rest = rest[count:]


def _wait_until_ready(readers: list[Any], writers: list[Any]) -> None:
    """A parent process may have left a shared pipe in non-blocking mode, where "not yet" is no end and no failure."""
    import select

    select.select(readers, writers, [])


def write_file(path: Path, data: ReadableBuffer, *, only_if_changed: bool = False) -> bool:
    """Replace the file in one step, keeping its permissions and any link to it. Return False if it was left alone.

    Devices, pipes and the names of open files, such as /dev/stdout, are written to and never replaced.
    """
    try:
        return _write(os.fspath(path), data, only_if_changed)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # Not the temporary file's name.


def _write(path: str, data: ReadableBuffer, only_if_changed: bool) -> bool:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        status = None
    is_link = os.path.islink(path)
    stream = _open_file_behind(path) if is_link or path.startswith("/dev/fd/") else None
    if stream is not None or (status and not stat.S_ISREG(status.st_mode)):
        with stream or open(path, "wb", buffering=0) as file:
            write_stream(file, data)
    elif only_if_changed and status and status.st_size == memoryview(data).nbytes and _holds(path, data):
        return False
    else:
        _replace(os.path.realpath(path) if is_link else path, data, status.st_mode if status else None)
    return True


def _open_file_behind(path: str) -> io.FileIO | None:
    """The open file that a path such as /dev/stdout stands for. Opening it anew would lose its position."""
    while True:
        folder, name = os.path.realpath(os.path.dirname(path)), os.path.basename(path)
        if name.isdecimal() and folder.startswith(("/dev/", "/proc/")) and folder.endswith("/fd"):
            is_ours = folder == "/dev/fd" or folder.startswith(os.path.realpath("/proc/self") + "/")
            return io.FileIO(int(name), "w", closefd=False) if is_ours else io.FileIO(path, "a")
        if not os.path.islink(path):
            return None
        path = os.path.join(folder, os.readlink(path))


def _holds(path: str, data: ReadableBuffer) -> bool:
    with open(path, "rb", buffering=0) as file:
        return file.read() == bytes(data)


def _replace(path: Path, data: ReadableBuffer, mode: int | None) -> None:
    temporary = os.path.join(os.path.dirname(path), f".spvfast-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, path)
    except BaseException:
        if os.path.lexists(temporary):
            os.chmod(temporary, stat.S_IWRITE)  # Windows does not remove a read-only file.
            os.remove(temporary)
        raise


def _check_size(size: int) -> None:
    if size >= SIZE_LIMIT:
        raise LimitError(f"the input takes {size:,} bytes or more, but it must be smaller than 1 GiB")

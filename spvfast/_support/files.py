"""Read a file within the size limit, and write one whole or not at all."""

from __future__ import annotations

import io
import os
import stat

from ..errors import LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    from _typeshed import ReadableBuffer, SupportsRead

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
    while chunk := file.read(_CHUNK_SIZE):
        _check_size(whole.tell() + len(chunk))
        whole.write(chunk)
    return whole.getvalue()


def write_file(path: Path, data: ReadableBuffer) -> None:
    """Replace the file in one step, keeping its permissions and any link to it. Devices and pipes are written to."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    try:
        if mode is None or stat.S_ISREG(mode):
            _replace(os.path.realpath(path) if os.path.islink(path) else path, data, mode)
        else:
            with open(path, "wb") as file:
                file.write(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # Not the temporary file's name.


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
            os.remove(temporary)
        raise


def _check_size(size: int) -> None:
    if size >= SIZE_LIMIT:
        raise LimitError(f"the input takes {size:,} bytes or more, but it must be smaller than 1 GiB")

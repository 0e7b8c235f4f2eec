"""An open pack. The C reader does all the decoding, and gets its frames decompressed here."""

from __future__ import annotations

import builtins
import mmap
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack

from .._native.pack.codec import Reader
from .._support.files import read_stream
from ..errors import Error, PackError, ParseError
from ..module import Module, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO, Self

    from _typeshed import ReadableBuffer

    from .._support.files import Path

_LEAST_MAPPED_SIZE = 1 << 18


class Pack(Mapping[str, Module]):
    """The modules of a pack, by name and in the order of their names. `open` makes one, and threads may share it."""

    def __init__(self, data: ReadableBuffer) -> None:
        self._lock = threading.Lock()
        self._mapped: mmap.mmap | None = None
        with ExitStack() as on_failure:
            reader = Reader(data, _decompressor(b""))
            on_failure.callback(reader.close)
            self._decompress = _decompressor(reader.dictionary)
            on_failure.pop_all()
        self._reader: Reader | None = reader

    @property
    def solid(self) -> bool:
        """Whether its modules were compressed together."""
        with self._lock:
            return self._open_reader().is_solid

    def __getitem__(self, name: str) -> Module:
        with self._lock:
            data = self._open_reader().read(name, self._decompress)
        try:
            return loads(data)
        except ParseError as error:
            raise PackError(f"the pack is damaged: the module {name!r} is not SPIR-V: {error}") from None

    def __contains__(self, name: object) -> bool:
        with self._lock:
            return self._open_reader().holds(name)

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            return iter(self._open_reader().names())

    def __len__(self) -> int:
        with self._lock:
            return self._open_reader().count

    def close(self) -> None:
        """Let go of the file or buffer. The modules that were read stay usable."""
        with self._lock:
            if self._reader is not None:
                self._reader.close()
            if self._mapped is not None:
                self._mapped.close()
            self._reader = self._mapped = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        reader = self._reader
        return f"<Pack of {reader.count:,} module{'s' * (reader.count != 1)}>" if reader else "<Pack, closed>"

    def _open_reader(self) -> Reader:
        if self._reader is None:
            raise Error("the pack is closed")
        # Touching a mapped page past the end of its file would kill the process.
        if self._mapped is not None and self._mapped.size() != len(self._mapped):
            raise PackError("the pack's file has been overwritten since it was opened; open it again")
        return self._reader


def open(source: Path | BinaryIO | ReadableBuffer) -> Pack:
    """Open the pack at a path, in the rest of a binary file, or in a buffer. Each module is decoded when asked for."""
    if isinstance(source, str | os.PathLike):
        try:
            return _open_path(source)
        except Error as error:
            error.add_note(f"in {os.fspath(source)!r}")
            raise
    if isinstance(source, mmap.mmap) or not hasattr(source, "read"):
        return Pack(source)
    return Pack(read_stream(source))  # type: ignore[arg-type]


def _open_path(path: Path) -> Pack:
    with builtins.open(path, "rb", buffering=0) as file, ExitStack() as on_failure:
        if os.fstat(file.fileno()).st_size < _LEAST_MAPPED_SIZE:  # That includes pipes.
            return Pack(read_stream(file))
        mapped = on_failure.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        pack = Pack(mapped)
        pack._mapped = mapped
        on_failure.pop_all()
        return pack


def _decompressor(dictionary: bytes) -> Callable[[bytes], bytes | None]:
    """A function from a frame to its content, or to None if the frame is damaged."""
    import zstandard

    try:
        zstd = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(dictionary) if dictionary else None)
    except zstandard.ZstdError:
        raise PackError("the pack is damaged: zstd cannot use its dictionary") from None

    def decompress(frame: bytes) -> bytes | None:
        try:
            return zstd.decompress(frame, allow_extra_data=False)
        except zstandard.ZstdError:
            return None

    return decompress

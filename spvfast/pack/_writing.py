"""Put modules into a pack. docs/pack-format.md specifies the result."""

from __future__ import annotations

import operator
import os
import struct
import zlib
from collections.abc import Mapping
from itertools import accumulate

from .._native.pack.codec import HEADER_SIZE, MAGIC, MAX_NAME, PAGE_ENTRIES, VERSION, StreamWriter
from .._support.files import SIZE_LIMIT, write_file, write_stream
from ..errors import Error, LimitError
from ..module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from .._support.files import Path

_PACK_LIMIT = 1 << 32
_SURVEYED_BYTES = 1 << 23  # The table of shapes is chosen on about this much of the modules.


def write(
    target: Path | BinaryIO,
    modules: Mapping[str, Module],
    solid: bool = False,
    *,
    level: int = 19,
    workers: int | None = None,
) -> None:
    """Write a pack to a binary file, or to a path, where it appears whole or not at all.

    The rest is as in `to_bytes`.
    """
    if isinstance(target, str | os.PathLike):
        write_file(target, to_bytes(modules, solid, level=level, workers=workers))
    elif hasattr(target, "write"):
        write_stream(target, to_bytes(modules, solid, level=level, workers=workers))
    else:
        raise TypeError(f"write() takes a path or a binary file first, not {type(target).__name__}")


def to_bytes(
    modules: Mapping[str, Module], solid: bool = False, *, level: int = 19, workers: int | None = None
) -> bytes:
    """A pack of these modules. Equal ones are stored once, and neither their order nor `workers` changes the result.

    By default each module can be read without the others. A `solid` pack is smaller, but is decompressed as a whole
    when it is opened. `level` is zstd's, from 1 (quick) to 22 (small). `workers` threads share the work; the default
    is one for each core.
    """
    from ._compression import compress, compress_each, in_threads, sample

    if not 1 <= operator.index(level) <= 22:
        raise Error(f"level is {level}, but it must be from 1 to 22")
    if workers is not None and operator.index(workers) < 1:
        raise Error(f"workers is {workers}, but it must be at least 1")
    numbers: dict[Module, int] = {}
    entries = [(name, numbers.setdefault(module, len(numbers))) for name, module in _sorted_entries(modules)]
    distinct = list(numbers)
    sizes = [module.nbytes for module in distinct]
    writer = StreamWriter(sample(distinct, sizes, _SURVEYED_BYTES))
    stored = in_threads(lambda chunk: [writer.encode(module) for module in chunk], distinct, sizes, workers)
    frames: list[bytes] = []
    if solid:
        _check_content(len(writer.shapes) + sum(map(len, stored)), "the modules of a solid pack take")
        shared = compress(b"".join([writer.shapes, *stored]), level)
    else:
        _check_content(max(map(len, stored), default=0), "a module takes")
        shared, frames = compress_each(writer.shapes, stored, level, workers)
        stored = frames
    index = _index(entries, [len(each) for each in stored])
    size = HEADER_SIZE + len(index) + len(shared) + sum(map(len, frames))
    if size >= _PACK_LIMIT:
        raise LimitError(f"the pack would take {size:,} bytes, but it must be smaller than 4 GiB")
    header = MAGIC + struct.pack("<6I", VERSION, size, bool(solid), len(entries), len(index), len(shared))
    return b"".join([header, struct.pack("<I", zlib.crc32(header)), index, shared, *frames])


def _check_content(size: int, what: str) -> None:
    if size >= SIZE_LIMIT:
        raise LimitError(f"{what} {size:,} bytes before compression, but that must be less than 1 GiB")


def _sorted_entries(modules: Mapping[str, Module]) -> list[tuple[bytes, Module]]:
    if not isinstance(modules, Mapping):
        raise TypeError(f"a pack is made of a mapping from names to modules, not of a {type(modules).__name__}")
    entries = []
    for name, module in modules.items():
        if not isinstance(module, Module):
            raise TypeError(f"{name!r} is a {type(module).__name__}, but it must be a Module; loads() makes one")
        entries.append((_encoded(name), module))
    return sorted(entries, key=operator.itemgetter(0))


def _encoded(name: str) -> bytes:
    """A name in UTF-8. The bytes of a file's name that are not UTF-8 stay what they were."""
    if not isinstance(name, str):
        raise TypeError(f"a module's name must be a str, not {name!r}")
    try:
        encoded = name.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        encoded = b""
    if not encoded or 0 in encoded or encoded.decode("utf-8", "surrogateescape") != name:
        raise Error(f"a module is named {name[:80]!r}, but a name must be text that is not empty and has no NUL")
    if len(encoded) > MAX_NAME:
        raise LimitError(f"the name {name[:80]!r}... takes {len(encoded):,} bytes, but the limit is {MAX_NAME:,}")
    return encoded


def _index(entries: list[tuple[bytes, int]], sizes: list[int]) -> bytes:
    offsets = [0, *accumulate(sizes)]
    pages: list[bytes] = []
    for start in range(0, len(entries), PAGE_ENTRIES):
        page, last_name, last_end = bytearray(), b"", 0
        for name, number in entries[start : start + PAGE_ENTRIES]:
            kept = len(os.path.commonprefix([name, last_name]))  # noqa: RUF071
            has_jump = offsets[number] != last_end
            page += _varints(kept, len(name) - kept) + name[kept:]
            page += _varints(2 * sizes[number] + 1, offsets[number]) if has_jump else _varints(2 * sizes[number])
            last_name, last_end = name, offsets[number + 1]
        pages.append(struct.pack("<I", zlib.crc32(page, len(pages))) + page)
    # An index that is too large for these is refused with the whole pack.
    bounds = [bound % _PACK_LIMIT for bound in accumulate(map(len, pages), initial=4 * len(pages) + 4)]
    return struct.pack(f"<{len(bounds)}I", *bounds) + b"".join(pages)


def _varints(*values: int) -> bytearray:
    encoded = bytearray()
    for value in values:
        while value > 127:
            encoded.append(value & 127 | 128)
            value >>= 7
        encoded.append(value)
    return encoded

"""The writer's use of zstd. Only writing a pack imports this."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

import zstandard

from .._support.batch import core_count, on_executor

_Item = TypeVar("_Item")

_CHUNK_BYTES = 1 << 18
# Opening a pack decompresses its dictionary, so that stays small however many modules there are.
_DICTIONARY_BYTES = 112 << 10
_TRAINING_BYTES = 1 << 22
_PIECE_BYTES = 1 << 14
_TRIAL_BYTES = 1 << 18  # For less than this, a dictionary may cost more than it saves.


def compress(content: bytes, level: int) -> bytes:
    return _compressor(level).compress(content)


def compress_each(shapes: bytes, streams: list[bytes], level: int, workers: int | None) -> tuple[bytes, list[bytes]]:
    """The shared frame, and a frame for each stream."""
    sizes = [len(stream) for stream in streams]

    def with_dictionary(dictionary: zstandard.ZstdCompressionDict | None) -> tuple[bytes, list[bytes]]:
        def work(chunk: list[bytes]) -> list[bytes]:
            return list(map(_compressor(level, dictionary).compress, chunk))

        shared = compress(shapes + dictionary.as_bytes() if dictionary else shapes, level)
        return shared, in_threads(work, streams, sizes, workers)

    dictionary = _train(streams, sizes, level)
    choices = [dictionary, None] if dictionary and sum(sizes) < _TRIAL_BYTES else [dictionary]
    return min(map(with_dictionary, choices), key=lambda frames: len(frames[0]) + sum(map(len, frames[1])))


def _compressor(level: int, dictionary: zstandard.ZstdCompressionDict | None = None) -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(level, dictionary, write_checksum=True, write_dict_id=False)


def _train(streams: list[bytes], sizes: list[int], level: int) -> zstandard.ZstdCompressionDict | None:
    if len(streams) < 2:
        return None
    # zstd needs several samples, so few or large streams are cut into pieces.
    step = min(_PIECE_BYTES, sum(sizes) // 8 + 1)
    chosen = sample(streams, sizes, _TRAINING_BYTES)
    pieces = [stream[start : start + step] for stream in chosen for start in range(0, len(stream), step)]
    samples: list[bytes | bytearray | memoryview] = [*sample(pieces, list(map(len, pieces)), _TRAINING_BYTES)]
    size = min(_DICTIONARY_BYTES, max(sum(sizes) // 3, 1024))
    try:
        dictionary = zstandard.train_dictionary(size, samples, k=1000, d=8, level=level, split_point=1.0, dict_id=1)
    except zstandard.ZstdError:
        return None  # There is too little to learn from.
    dictionary.precompute_compress(level)
    return dictionary


def sample(items: list[_Item], sizes: list[int], budget: int) -> list[_Item]:
    """Items from all over the list whose sizes reach the budget, in their order."""
    # Evenly spaced items could all be the same stage or variant, so take them in an order without a period.
    chosen = []
    for index in sorted(range(len(items)), key=lambda index: index * 0x9E3779B1 & 0xFFFFFFFF):
        if budget <= 0:
            break
        chosen.append(index)
        budget -= sizes[index]
    return [items[index] for index in sorted(chosen)]


def in_threads(
    work: Callable[[list[_Item]], list[bytes]], items: list[_Item], sizes: list[int], workers: int | None
) -> list[bytes]:
    """The result for each item. `work` gets several at a time."""
    chunks: list[list[_Item]] = []
    filled = _CHUNK_BYTES
    for item, size in zip(items, sizes, strict=True):
        if filled >= _CHUNK_BYTES:
            chunks.append([])
            filled = 0
        chunks[-1].append(item)
        filled += size
    workers = min(workers or core_count(), len(chunks))
    if workers <= 1:
        return [result for chunk in chunks for result in work(chunk)]
    with ThreadPoolExecutor(workers) as pool, closing(on_executor(pool, work, iter(chunks), workers)) as finished:
        return [result for _, results in finished for result in results]

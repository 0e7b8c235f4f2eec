"""How well the corpus compresses after canonicalizing."""

import zstandard

import spvfast

from . import corpus

PEER_FLAGS = ["--strip-debug", "--canonicalize-ids"]


def survivable_binaries():
    """spirv-opt's pass crashes on recursive pointer types, and is quadratic on large modules."""
    small = [data for data in corpus.binaries().values() if len(data) < 128 * 1024]
    return [data for data in small if not spvfast.loads(data).find(spvfast.Op.TypeForwardPointer)]


def compressed_size(binaries):
    return len(zstandard.ZstdCompressor(level=3).compress(b"".join(binaries)))

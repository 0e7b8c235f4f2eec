"""Modules written out as numbers, for what no assembler would produce."""

import struct

import numpy as np

import spvfast
from spvfast._native.binary.decode import mask_by_grammar_alone

MAGIC = 0x07230203


def instruction(opcode, *operands):
    """Operands are words, or bytes that become a terminated string."""
    words = []
    for operand in operands:
        if isinstance(operand, bytes):
            padded = operand + bytes(4 - len(operand) % 4)
            words += struct.unpack(f"<{len(padded) // 4}I", padded)
        else:
            words.append(int(operand))
    return [len(words) + 1 << 16 | opcode, *words]


def binary(*instructions, bound=100, version=0x00010600):
    words = [MAGIC, version, 0, bound, 0, *(word for words in instructions for word in words)]
    return struct.pack(f"<{len(words)}I", *words)


def spread_ids(module, factor):
    """The binary with every id multiplied by `factor`. A large one makes the ids too sparse for plain tables."""
    words = np.where(module.id_mask, module.words * np.uint32(factor), module.words)
    words[3] = module.bound * factor
    return words.tobytes()


def assert_fresh_index(module):
    """The index that a pass carried along is the one that decoding its result gives."""
    fresh = type(module)(module.to_bytes())
    assert np.array_equal(module.offsets, fresh.offsets)
    assert np.array_equal(module.id_mask, fresh.id_mask)
    for id in np.unique(fresh.words[fresh.id_mask]).tolist():
        carried, expected = module.definition(id), fresh.definition(id)
        assert (carried and carried.index) == (expected and expected.index), id


def assert_same_by_shapes_and_by_grammar(data):
    """The decoder reads most instructions by their opcodes' shapes, which must agree with the full grammar."""

    def outcome(read):
        try:
            return read(data)
        except spvfast.ParseError:
            return "refused"

    assert outcome(lambda data: spvfast.loads(data).id_mask.tobytes()) == outcome(mask_by_grammar_alone)

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvfast import Encoder, LimitError, Op, UnsupportedError, ValidationError
from spvfast._support.numbers import NumberType
from tests.support import corpus, spirv_tools


def test_literals_and_strings_are_those_of_spirv_as():
    text = """
        %1 = OpString "größe"
        %2 = OpString "four"
        %3 = OpTypeInt 8 1
        %4 = OpTypeInt 16 0
        %5 = OpTypeInt 64 1
        %6 = OpTypeFloat 16
        %7 = OpTypeFloat 32
        %8 = OpTypeFloat 64
        %9 = OpConstant %3 -2
        %10 = OpConstant %4 65535
        %11 = OpConstant %5 -5000000000
        %12 = OpConstant %6 -1.5
        %13 = OpConstant %7 0.1
        %14 = OpConstant %8 0.1"""
    expected = spirv_tools.assemble(text, "spv1.3")
    encoder = Encoder(version=(1, 3), generator=7 << 16)
    encoder.instruction(Op.String, 1, "größe")
    encoder.instruction(Op.String, 2, b"four")
    for id, *operands in [(3, 8, 1), (4, 16, 0), (5, 64, 1), (6, 16), (7, 32), (8, 64)]:
        encoder.instruction(Op.TypeInt if len(operands) == 2 else Op.TypeFloat, id, *operands)
    values = [np.int8(-2), np.uint16(65535), np.int64(-5_000_000_000), np.float16(-1.5), 0.1, np.float64(0.1)]
    for type_id, value in enumerate(values, 3):
        encoder.instruction(Op.Constant, type_id, type_id + 6, value)
    assert encoder.finish().to_bytes() == expected


def test_bulk_encoding_rebuilds_a_module(case):
    module = case("switch-64-bit-selector")
    encoder = Encoder(version=module.version, generator=module.generator)
    operands = np.delete(module.words, module.offsets)[5:]
    encoder.instructions(module.opcodes, operands, counts=(module.words[module.offsets] >> 16) - 1)
    assert encoder.to_bytes(bound=module.bound) == corpus.case("switch-64-bit-selector")


def test_bulk_encoding_takes_a_row_per_instruction():
    encoder = Encoder(generator=7 << 16)
    encoder.instructions(Op.TypeInt, [[1, 8, 0], [2, 16, 1]])
    assert encoder.finish().to_bytes() == spirv_tools.assemble("%1 = OpTypeInt 8 0 %2 = OpTypeInt 16 1", "spv1.0")


def test_an_instruction_holds_65535_words():
    encoder = Encoder()
    encoder.instruction(Op.TypeStruct, *[1] * 65534)
    with pytest.raises(LimitError, match="OpTypeStruct would take 65,536 words"):
        encoder.instruction(Op.TypeStruct, *[2] * 65535)
    with pytest.raises(LimitError):
        encoder.instructions(Op.TypeStruct, np.ones((1, 65535), np.uint32))
    assert encoder.finish().nbytes == 4 * (5 + 65535)


@pytest.mark.parametrize(
    "call",
    [
        lambda encoder: encoder.instruction(Op.Name, 1, "a\0b"),
        lambda encoder: encoder.instruction(Op.Name, 1, "\ud800"),
        lambda encoder: encoder.instruction(Op.Constant, 1, 2, 2**32),
        lambda encoder: encoder.instruction(Op.Constant, 1, 2, 1e39),
        lambda encoder: encoder.instruction(Op.Constant, 1, 2, None),
        lambda encoder: encoder.instruction(65536),
        lambda encoder: encoder.instructions([65536], [[1]]),
        lambda encoder: encoder.instructions([1, 2, 3], [[1], [2]]),
        lambda encoder: encoder.instructions(1, [1, 2, 3], counts=[1, 1]),
        lambda encoder: encoder.instructions(1, [[0.5]]),
    ],
)
def test_a_refused_call_appends_nothing(call):
    encoder = Encoder()
    with pytest.raises(ValidationError):
        call(encoder)
    assert len(encoder.finish()) == 0


def test_an_unknown_version_is_refused():
    with pytest.raises(UnsupportedError, match=r"\(1, 7\)"):
        Encoder(version=(1, 7))


@given(st.floats(-65504, 65504) | st.floats(-1e-4, 1e-4), st.sampled_from([np.float16, np.float32, np.float64]))
def test_floats_round_as_numpy_does(value, dtype):
    number_type, expected = NumberType("float", 8 * np.dtype(dtype).itemsize), dtype(value)
    bits = int.from_bytes(expected.tobytes(), "little")
    assert number_type.encode(value) == [bits & 0xFFFFFFFF, bits >> 32][: max(number_type.width // 32, 1)]
    assert number_type.decode(bits) == float(expected)


@pytest.mark.parametrize(
    ("declared", "number_type"),
    [
        ("16 BFloat16KHR", NumberType("float", 16, 0)),
        ("8 Float8E4M3EXT", NumberType("float", 8, 4214)),
        ("8 Float8E5M2EXT", NumberType("float", 8, 4215)),
    ],
)
def test_small_floats_have_the_bits_that_spirv_as_gives(assemble, declared, number_type):
    for value in [0.0, -1.5, 0.25, 448.0, 2.0**-9]:
        constant = assemble(f"%1 = OpTypeFloat {declared} %2 = OpConstant %1 {value}")[1]
        assert number_type.encode(value) == [constant.words[3]]
        assert constant.operands == (value,)
    assert math.isnan(number_type.decode(number_type.encode(math.nan)[0]))

"""Instructions and shapes that glslang does not write, against what the specification says that they give."""

import math
import operator

import numpy as np
import pytest

from tests.frontend.lifting import assembled, round_trip
from tests.support.vulkan import run_compute

IDS = range(16)


def results(data):
    return run_compute(round_trip(data), {0: np.zeros(16, np.uint32)})[0].tolist()


def fibonacci(steps):
    a, b = 1, 2
    for _ in range(steps):
        a, b = b, a + b
    return a, b


SHAPES = {
    "phis that feed each other in a loop of one block": (
        """OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %uint %u1 %entry %b %loop
        %b = OpPhi %uint %u2 %entry %a %loop
        %n = OpPhi %uint %u0 %entry %next %loop
        %next = OpIAdd %uint %n %u1
        %again = OpULessThan %bool %n %id
        OpLoopMerge %done %loop None
        OpBranchConditional %again %loop %done
        %done = OpLabel
        OpStore %out %a
        OpReturn""",
        lambda id: 1 + id % 2,
    ),
    "a phi that is read after the back edge has been given its next value": (
        """OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %uint %u1 %entry %b %latch
        %b = OpPhi %uint %u2 %entry %sum %latch
        %n = OpPhi %uint %u0 %entry %next %latch
        OpLoopMerge %done %latch None
        OpBranch %latch
        %latch = OpLabel
        %sum = OpIAdd %uint %a %b
        %next = OpIAdd %uint %n %u1
        %stop = OpUGreaterThanEqual %bool %n %id
        OpBranchConditional %stop %done %loop
        %done = OpLabel
        %last = OpPhi %uint %b %latch
        %product = OpIMul %uint %a %last
        OpStore %out %product
        OpReturn""",
        lambda id: math.prod(fibonacci(id)),
    ),
    "a value and a pointer from the only arm that does not return": (
        """%small = OpULessThan %bool %id %u3
        OpSelectionMerge %merge None
        OpBranchConditional %small %leave %stay
        %leave = OpLabel
        OpReturn
        %stay = OpLabel
        %square = OpIMul %uint %id %id
        %same = OpBitwiseOr %uint %id %u0
        %place = OpAccessChain %to_word %buffer %u0 %same
        OpBranch %merge
        %merge = OpLabel
        OpStore %place %square
        OpReturn""",
        lambda id: id * id if id >= 3 else 0,
    ),
    "a value for the continue construct from after a continue": (
        """OpBranch %loop
        %loop = OpLabel
        %n = OpPhi %uint %u0 %entry %next %latch
        %more = OpULessThan %bool %n %id
        OpLoopMerge %done %latch None
        OpBranchConditional %more %body %done
        %body = OpLabel
        OpSelectionMerge %never None
        OpSwitch %u0 %only
        %only = OpLabel
        %next = OpIAdd %uint %n %u3
        OpBranch %latch
        %never = OpLabel
        OpUnreachable
        %latch = OpLabel
        OpBranch %loop
        %done = OpLabel
        OpStore %out %n
        OpReturn""",
        lambda id: -(-id // 3) * 3,
    ),
    "a break from a loop through two switches": (
        """OpBranch %loop
        %loop = OpLabel
        %n = OpPhi %uint %id %entry %next %latch
        %low = OpBitwiseAnd %uint %n %u1
        %third = OpUMod %uint %n %u3
        OpLoopMerge %done %latch None
        OpBranch %outer
        %outer = OpLabel
        OpSelectionMerge %outer_end None
        OpSwitch %low %outer_end 1 %inner
        %inner = OpLabel
        OpSelectionMerge %inner_end None
        OpSwitch %third %inner_end 2 %found
        %found = OpLabel
        OpBranch %done
        %inner_end = OpLabel
        OpBranch %outer_end
        %outer_end = OpLabel
        OpBranch %latch
        %latch = OpLabel
        %next = OpIAdd %uint %n %u1
        OpBranch %loop
        %done = OpLabel
        OpStore %out %n
        OpReturn""",
        lambda id: id + (5 - id) % 6,
    ),
    "a fall-through into the default, which has a phi": (
        """OpSelectionMerge %merge None
        OpSwitch %id %default 3 %merge 1 %first 2 %first
        %first = OpLabel
        %is_one = OpIEqual %bool %id %u1
        OpBranchConditional %is_one %default %merge
        %default = OpLabel
        %from = OpPhi %uint %u7 %entry %u8 %first
        OpBranch %merge
        %merge = OpLabel
        %result = OpPhi %uint %u4 %entry %u5 %first %from %default
        OpStore %out %result
        OpReturn""",
        lambda id: {1: 8, 2: 5, 3: 4}.get(id, 7),
    ),
    "arms that meet before the merge, and a branch straight to it": (
        """%small = OpULessThan %bool %id %u4
        %tiny = OpULessThan %bool %id %u2
        %large = OpUGreaterThan %bool %id %u9
        %either = OpLogicalOr %bool %tiny %large
        OpSelectionMerge %merge None
        OpBranchConditional %small %left %right
        %left = OpLabel
        OpBranch %meet
        %right = OpLabel
        OpBranch %meet
        %meet = OpLabel
        %side = OpPhi %uint %u1 %left %u2 %right
        OpBranchConditional %either %merge %extra
        %extra = OpLabel
        %more = OpIAdd %uint %side %u4
        OpBranch %merge
        %merge = OpLabel
        %result = OpPhi %uint %side %meet %more %extra
        OpStore %out %result
        OpReturn""",
        lambda id: (1 if id < 4 else 2) + 4 * (2 <= id <= 9),
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_control_flow(name):
    body, expected = SHAPES[name]
    assert results(assembled(body)) == [expected(id) for id in IDS]


def test_a_switch_on_64_bits_looks_at_all_of_them():
    body = """%wide = OpUConvert %ulong %id
        %key = OpShiftLeftLogical %ulong %wide %far
        OpSelectionMerge %merge None
        OpSwitch %key %merge 0x100000000 %two 0x180000000 %three
        %two = OpLabel
        OpBranch %merge
        %three = OpLabel
        OpBranch %merge
        %merge = OpLabel
        %result = OpPhi %uint %u9 %entry %u2 %two %u3 %three
        OpStore %out %result
        OpReturn"""
    data = assembled(body, "%ulong = OpTypeInt 64 0 %far = OpConstant %uint 31", preamble="OpCapability Int64")
    assert results(data) == [9, 9, 2, 3] + [9] * 12


def on_pairs(instruction, values, operand_type, to_word):
    """The words that an instruction gives for each pair of four values, which it reads from the buffer."""
    body = f"""%i = OpShiftRightLogical %uint %id %u2
        %j = OpBitwiseAnd %uint %id %u3
        %at_i = OpAccessChain %to_word %buffer %u0 %i
        %at_j = OpAccessChain %to_word %buffer %u0 %j
        %word_i = OpLoad %uint %at_i
        %word_j = OpLoad %uint %at_j
        %a = OpBitcast {operand_type} %word_i
        %b = OpBitcast {operand_type} %word_j
        %result = {instruction} %a %b
        %word = {to_word}
        %k = OpIAdd %uint %id %u4
        %at_k = OpAccessChain %to_word %buffer %u0 %k
        OpStore %at_k %word
        OpReturn"""
    words = np.concatenate([values.view(np.uint32), np.zeros(16, np.uint32)])
    return run_compute(round_trip(assembled(body)), {0: words})[0][4:]


COMPARISONS = {
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}


@pytest.mark.parametrize("order", ["Ord", "Unord"])
@pytest.mark.parametrize("name", COMPARISONS)
def test_a_comparison_with_nan_is_true_exactly_if_it_is_unordered(name, order):
    values = np.float32([-1, 2, np.inf, np.nan])
    found = on_pairs(f"OpF{order}{name} %bool", values, "%float", "OpSelect %uint %result %u1 %u0")
    expected = [order == "Unord" if np.isnan([a, b]).any() else COMPARISONS[name](a, b) for a in values for b in values]
    assert found.tolist() == expected


@pytest.mark.parametrize(("name", "remainder"), [("Mod", np.mod), ("Rem", np.fmod)])
@pytest.mark.parametrize(("prefix", "ty", "dtype"), [("S", "%int", np.int32), ("F", "%float", np.float32)])
def test_mod_has_the_sign_of_the_divisor_and_rem_that_of_the_dividend(name, remainder, prefix, ty, dtype):
    values = dtype([-7, 7, -4, 16])
    found = on_pairs(f"Op{prefix}{name} {ty}", values, ty, "OpBitcast %uint %result")
    assert found.view(dtype).tolist() == remainder(values[:, None], values).ravel().tolist()


@pytest.mark.parametrize(
    ("instruction", "operand_type", "model"),
    [
        ("OpSDiv %uint", "%int", lambda a, b: np.trunc(a / b).astype(np.int32)),
        ("OpShiftRightLogical %int", "%int", lambda a, b: a.view(np.uint32) >> (b & 31)),
        ("OpExtInst %int %glsl UMax", "%int", lambda a, b: np.maximum(a.view(np.uint32), b.view(np.uint32))),
        ("OpIMul %uint", "%int", lambda a, b: a * b),
    ],
)
def test_the_opcode_and_not_the_type_gives_the_sign(instruction, operand_type, model):
    values = np.int32([-30, 7, -1, 3])
    found = on_pairs(instruction, values, operand_type, "OpIAdd %uint %result %u0")
    assert found.tolist() == model(values.repeat(4), np.tile(values, 4)).astype(np.uint32).tolist()


def test_composites_are_changed_and_copied_between_layouts():
    declarations = """%length = OpConstant %uint 20
        %Row = OpTypeArray %uint %length
        %Spaced = OpTypeArray %uint %length
        %Plain = OpTypeStruct %uint %Row
        %Laid = OpTypeStruct %uint %Spaced
        %empty = OpConstantNull %Plain
        %uvec4 = OpTypeVector %uint 4
        %zeros = OpConstantNull %uvec4"""
    annotations = (
        "OpDecorate %Spaced ArrayStride 16 OpMemberDecorate %Laid 0 Offset 0 OpMemberDecorate %Laid 1 Offset 16"
    )
    body = """%filled = OpCompositeInsert %Plain %id %empty 1 19
        %laid = OpCopyLogical %Laid %filled
        %back = OpCompositeExtract %uint %laid 1 19
        %lane = OpBitwiseAnd %uint %id %u3
        %vector = OpVectorInsertDynamic %uvec4 %zeros %back %lane
        %turned = OpVectorShuffle %uvec4 %zeros %vector 6 0xFFFFFFFF 1 4
        %result = OpVectorExtractDynamic %uint %turned %u0
        OpStore %out %result
        OpReturn"""
    data = assembled(body, declarations, annotations, version=4)
    assert results(data) == [id if id % 4 == 2 else 0 for id in IDS]

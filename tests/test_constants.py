import pytest

import spvfast
from spvfast import Op
from spvfast._constants import Evaluator
from tests.support import words

TYPES = """
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%int = OpTypeInt 32 1
%char = OpTypeInt 8 1
%ulong = OpTypeInt 64 0
%half = OpTypeFloat 16
%float = OpTypeFloat 32
%v2 = OpTypeVector %uint 2
%minus7 = OpSpecConstant %int -7
%two = OpSpecConstant %int 2
%zero = OpConstant %uint 0
%most = OpConstant %uint 0xFFFFFFFF
%large = OpConstant %float 1e10
%third = OpConstant %float 0.33333334
%pair = OpConstantComposite %v2 %most %zero
%vast = OpTypeArray %v2 %most
%nothing = OpConstantNull %vast
%undefined = OpUndef %v2
"""


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("%int SDiv %minus7 %two", -3),
        ("%int SRem %minus7 %two", -1),
        ("%int SMod %minus7 %two", 1),
        ("%uint UDiv %minus7 %two", 2**31 - 4),
        ("%int ShiftRightArithmetic %minus7 %two", -2),
        ("%int ShiftRightLogical %minus7 %two", 2**30 - 2),
        ("%uint IAdd %most %two", 1),
        ("%bool SLessThan %most %zero", True),
        ("%bool ULessThan %minus7 %two", False),
        ("%char SConvert %most", -1),
        ("%ulong SConvert %most", 2**64 - 1),
        ("%ulong UConvert %minus7", 2**32 - 7),
        ("%ulong Bitcast %pair", 2**32 - 1),
        ("%half FConvert %large", float("inf")),
        ("%float QuantizeToF16 %third", 1365 / 4096),
        ("%float ConvertSToF %minus7", -7.0),
        ("%v2 Not %pair", (0, 2**32 - 1)),
        ("%v2 CompositeExtract %nothing 4000000000", (0, 0)),
        ("%v2 VectorShuffle %undefined %pair 3 2", (0, 2**32 - 1)),
    ],
)
def test_operations(assemble, expression, expected):
    value = Evaluator(assemble(f"{TYPES}%100 = OpSpecConstantOp {expression}")).value(100)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("%int SDiv %two %zero", "%100 divides by zero"),
        ("%int ShiftLeftLogical %two %most", "shifts a number by as many bits"),
        ("%int ConvertFToS %large", "undefined result"),
        ("%uint CompositeExtract %pair 2", "takes a part that"),
        ("%uint CompositeExtract %undefined 0", "OpUndef"),
        ("%uint IAdd %100 %two", "in terms of itself"),
        ("%uint IAdd %99 %two", "%99 is not defined"),
        ("%uint IAdd %pair %two", "do not match"),
        ("%vast CompositeInsert %pair %nothing 5", "expand to more than"),
    ],
)
def test_what_has_no_value_says_why(assemble, expression, reason):
    with pytest.raises(spvfast.Error, match=reason):
        Evaluator(assemble(f"{TYPES}%100 = OpSpecConstantOp {expression}")).value(100)


@pytest.mark.parametrize("factor", [1, 100_000])
def test_lengths_follow_the_specialization(case, factor):
    module = spvfast.loads(words.spread_ids(case("reflect-spec-sized-arrays"), factor))
    lengths = [array.operands[1] for array in module.find(Op.TypeArray)]
    assert [Evaluator(module).integer(id) for id in lengths] == [3, 7]
    assert [Evaluator(module, {0: 5}).integer(id) for id in lengths] == [5, 11]
    assert [Evaluator(module).spec_ids(id) for id in lengths] == [{0}, {0}]


def test_the_builtin_overrides_the_local_size(case):
    module = case("dead-code-keeps-workgroup-size")
    main = module.find(Op.Function)[0].result_id
    assert Evaluator(module).workgroup_size(main) == (32, 2, 1)
    assert Evaluator(module, {5: 8}).workgroup_size(main) == (8, 2, 1)


def test_a_long_chain_of_many_spec_ids():
    count = 3000
    rows = [words.instruction(Op.Decorate, 2 * n, 1, n) for n in range(1, count + 1)]
    rows += [words.instruction(Op.TypeInt, 1, 32, 0)]
    for n in range(1, count + 1):
        rows += [words.instruction(Op.SpecConstant, 1, 2 * n, 1)]
        rows += [words.instruction(Op.SpecConstantOp, 1, 2 * n + 1, Op.IAdd, 2 * n, max(2 * n - 1, 2))]
    constants = Evaluator(spvfast.loads(words.binary(*rows)))
    assert constants.integer(2 * count + 1) == count + 1
    assert constants.spec_ids(2 * count + 1) == set(range(1, count + 1))

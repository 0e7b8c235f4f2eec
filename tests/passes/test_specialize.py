import pickle

import numpy as np
import pytest

import spvfast
from spvfast import Op, ValidationError
from spvfast.passes import Specialize
from tests.support import spirv_tools, suite, validity, words
from tests.support.tools import compile_glsl
from tests.support.vulkan import run_compute

EVERY_WIDTH = {0: -2, 1: 200, 2: -1.5, 3: 4294967298, 4: False}
SPEC_OPCODES = (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse, Op.SpecConstantComposite, Op.SpecConstantOp)


def shader(declarations="", body="", size="local_size_x = 1"):
    return spvfast.loads(
        compile_glsl(
            f"""#version 450
            layout({size}) in;
            layout(constant_id = 0) const int N = 4;
            layout(constant_id = 1) const int M = 2;
            layout(binding = 0) buffer Data {{ int data[]; }};
            {declarations}
            void main() {{ {body} }}"""
        )
    )


def test_defaults_of_every_width(case):
    module = case("set-spec-constants-of-every-width")
    after = Specialize(EVERY_WIDTH)(module)
    literals = [constant.words[3:].tolist() for constant in after.find(Op.SpecConstant)]
    assert literals == [[0xFFFFFFFE], [0xFFFFFFFE], [0xC8], [0xBE00], [2, 1], [1]]
    flag = "--set-spec-const-default-value=0:-2 1:200 2:-1.5 3:4294967298 4:false"
    assert after.to_bytes() == spirv_tools.optimize(module, flag)


def test_freezing_takes_just_those_that_are_given(case):
    module = case("set-spec-constants-of-every-width")
    after = Specialize(EVERY_WIDTH, freeze=True)(module)
    spirv_tools.validate(after)
    assert [constant.operands[0] for constant in after.find(Op.Constant)] == [-2, -2, 200, -1.5, 4294967298]
    assert len(after.find(Op.ConstantFalse)) == len(after.find(*SPEC_OPCODES)) == 1
    assert [decoration.operands[2] for decoration in after.find(Op.Decorate)] == [5]
    assert Specialize({}, freeze="all")(module).to_bytes() == spirv_tools.optimize(module, "--freeze-spec-const")


@pytest.mark.parametrize("factor", [1, 100_000])
def test_expressions_fold_as_far_as_they_can(case, factor):
    module = spvfast.loads(words.spread_ids(case("spec-constant-op-literal-operands"), factor))
    chosen = module.find(Op.SpecConstantOp)[-1].result_id
    for values, expected in [({3: 9, 4: True}, 14), ({4: False}, 5)]:
        assert Specialize(values, freeze=True)(module).definition(chosen).operands == (expected,)
    partly = Specialize({3: 9}, freeze=True)(module)
    assert [operation.result_id for operation in partly.find(Op.SpecConstantOp)] == [chosen]
    spirv_tools.validate(partly)
    words.assert_fresh_index(partly)


@pytest.mark.parametrize(("n", "m"), [(7, 3), (-7, 3), (2**31 - 1, 31)])
@pytest.mark.parametrize("freeze", [False, True, "all"])
def test_the_driver_computes_the_same(n, m, freeze):
    expressions = ["N + M", "N * N", "N / M", "N >> M", "N << M", "~N ^ M", "N < M ? N : -M", "int(uint(N) % uint(M))"]
    expressions += ["int(uint(N) > uint(M))", "(ivec2(N, M).yx * ivec2(3, 5)).y", "taps.length()"]
    module = shader("shared int taps[M + 1];", "".join(f"data[{i}] = {e};" for i, e in enumerate(expressions)))
    after = Specialize({"N": n, 1: m}, freeze)(module)
    assert bool(after.find(*SPEC_OPCODES)) == (not freeze)
    data = {0: np.zeros(len(expressions), np.int32)}
    expected = run_compute(module, data, specialization={0: np.int32(n), 1: np.int32(m)})[0]
    assert np.array_equal(run_compute(after, data)[0], expected)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize(
    ("source", "values", "message"),
    [
        (("shared int a[N];", "a[0] = 1;"), {0: 0}, r"SpecId 0 \('N'\) = 0, the length of the array type %\d+ is 0"),
        (("shared int a[N / M];", "a[0] = 1;"), {0: 1, 1: 2}, r"SpecId 0 .* = 1, SpecId 1 .* = 2, the length"),
        (("shared int a[N - M];", "a[0] = 1;"), {0: 1}, r"SpecId 0 .* = 1, SpecId 1 .* = 2, the length .* is -1"),
        (("", "data[0] = N / M;"), {1: 0}, r"SpecId 1 \('M'\) = 0, the divisor"),
        (("", "data[0] %= N - 4 * M;"), {0: 4, 1: 1}, r"SpecId 0 .* SpecId 1 .* the divisor"),
        (("", "", "local_size_y_id = 7"), {7: 0}, "SpecId 7 = 0, a workgroup size is 0"),
    ],
)
def test_a_zero_names_its_spec_ids(source, values, message, freeze):
    with pytest.raises(ValidationError, match=message):
        Specialize(values, freeze)(shader(*source))


def test_a_zero_in_local_size_id():
    source = "#version 450\nlayout(local_size_x_id = 2) in; void main() {}"
    with pytest.raises(ValidationError, match="SpecId 2 = 0, a workgroup size"):
        Specialize({2: 0})(spvfast.loads(compile_glsl(source, target="vulkan1.3")))


@pytest.mark.parametrize("freeze", [False, True])
def test_a_division_that_cannot_run_is_no_error(freeze):
    module = shader("void divide() { data[1] /= M; }", "if (M != 0) { data[0] /= M; divide(); }")
    spirv_tools.validate(Specialize({1: 0}, freeze)(module))


def test_a_zero_that_is_left_to_a_later_value_is_no_error():
    module = shader("layout(constant_id = 2) const int LATER = 0; shared int a[N + LATER - 4];", "a[0] = 1;")
    spirv_tools.validate(Specialize({0: 4}, freeze=True)(module))
    with pytest.raises(ValidationError, match="SpecId 2"):
        Specialize({0: 4}, freeze="all")(module)


def test_an_array_may_not_outgrow_its_place():
    module = shader("layout(binding = 1) buffer B { int first[N]; int last; };", "last = 1;")
    spirv_tools.validate(Specialize({0: 3}, freeze=True)(module), "vulkan1.1")
    with pytest.raises(ValidationError, match=r"SpecId 0 .* = 5, .* offset 16, .* ends at 20"):
        Specialize({0: 5}, freeze=True)(module)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("%all = OpCompositeConstruct %array %one %one", "SpecId 0 = 1, .* 2 constituents, but .* needs 1"),
        ("%none = OpUndef %array; %second = OpCompositeExtract %uint %none 1", "SpecId 0 = 1, .*index"),
    ],
)
def test_a_length_must_agree_with_its_uses(assemble, use, message):
    text = f"""OpCapability Shader; OpCapability Linkage; OpMemoryModel Logical GLSL450; OpDecorate %n SpecId 0
    %uint = OpTypeInt 32 0; %one = OpConstant %uint 1; %n = OpSpecConstant %uint 2; %array = OpTypeArray %uint %n
    %type = OpTypeFunction %uint; %f = OpFunction %uint None %type; %l = OpLabel; {use}; OpReturnValue %one"""
    module = assemble(f"{text}; OpFunctionEnd".replace(";", "\n"))
    spirv_tools.validate(Specialize({0: 2}, freeze=True)(module))
    with pytest.raises(ValidationError, match=message):
        Specialize({0: 1}, freeze=True)(module)


@pytest.mark.parametrize("bound", [1, 2**32 - 1])
def test_a_folded_vector_gets_new_parts_whatever_the_bound(assemble, bound):
    text = """OpDecorate %1 SpecId 0\n%2 = OpTypeInt 32 0\n%3 = OpTypeVector %2 2\n%1 = OpSpecConstant %2 1
    %4 = OpSpecConstantComposite %3 %1 %1\n%5 = OpSpecConstantOp %3 IAdd %4 %4"""
    binary = assemble(text).words.copy()
    binary[3] = bound
    after = Specialize({0: 4}, freeze=True)(spvfast.loads(binary))
    assert spirv_tools.disassemble(after).endswith("%6 = OpConstant %2 8\n%5 = OpConstantComposite %3 %6 %6\n")
    assert after.bound == max(bound, 7)


def test_a_spec_id_from_a_group(assemble):
    module = assemble(
        """OpDecorate %g SpecId 3\n%g = OpDecorationGroup\nOpGroupDecorate %g %1
        %2 = OpTypeInt 32 0\n%1 = OpSpecConstant %2 1"""
    )
    after = Specialize({3: 8}, freeze=True)(module)
    assert spirv_tools.disassemble(after) == "%2 = OpTypeInt 32 0\n%1 = OpConstant %2 8\n"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({9: 1}, "no specialization constant has SpecId 9; the module has SpecId 0, SpecId 1, SpecId 2"),
        ({"n": 1}, "no specialization constant is named 'n'"),
        ({1: 256}, "SpecId 1: 256 does not fit u8"),
        ({1: -1}, "does not fit u8"),
        ({0: 1.5}, "does not fit i16"),
        ({2: 70000.0}, "does not fit f16"),
        ({2: "1"}, "does not fit f16"),
        ({4: 2}, "does not fit bool"),
    ],
)
def test_bad_values(case, values, message):
    with pytest.raises(ValidationError, match=message):
        Specialize(values)(case("set-spec-constants-of-every-width"))


def test_options(case):
    module = case("set-spec-constants-of-every-width")
    lenient = Specialize({9: 1, "n": 1, np.uint8(1): np.int64(7), 4: np.False_}, missing="ignore")
    assert pickle.loads(pickle.dumps(lenient))(module) == Specialize({1: 7, 4: False})(module) != module
    assert repr(Specialize({1: 7}, "all")) == "Specialize({1: 7}, freeze='all', missing='error')"
    with pytest.raises(ValidationError, match="freeze must be"):
        Specialize({}, freeze="some")
    with pytest.raises(ValidationError, match="is given both 1 and 2"):
        Specialize({0: 1, "N": 2})(shader(body="data[0] = N;"))


def test_freezing_the_corpus():
    refused = []
    for name, data in validity.modules().items():
        try:
            after = Specialize(freeze="all")(spvfast.loads(data))
        except ValidationError as error:
            assert "SpecId" in str(error)
            refused.append(name)
            continue
        assert not after.find(Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse), name
        validity.assert_still_valid(data, after, name)
    assert refused == [name for name in validity.modules() if name.startswith("coopmat-perf/shmem")]


@pytest.mark.parametrize("freeze", [False, True])
def test_new_values_for_the_corpus(freeze):
    changed = 0
    for name, data in validity.modules().items():
        module = spvfast.loads(data)
        declared = spvfast.reflect(module).spec_constants[::2] if module.find(*SPEC_OPCODES) else []
        values = {c.id: not c.default if isinstance(c.default, bool) else c.default + 1 for c in declared}
        try:
            after = Specialize(values, freeze)(module)
        except ValidationError as error:
            assert "SpecId" in str(error)
            continue
        changed += after != module
        validity.assert_still_valid(data, after, name)
    assert changed > 70


@pytest.mark.parametrize(
    ("name", "blamed"),
    [
        ("array-stride-id-zero", "SpecId 0"),
        ("barrier-semantics", "SpecId 0"),
        ("constant-data-length", "SpecId"),
        ("derivative-group-size", "SpecId 0.* SpecId 1"),
        ("tensor-rank-zero", "SpecId 0"),
    ],
)
def test_freezing_never_gives_an_invalid_module(case, name, blamed):
    with pytest.raises(ValidationError, match=f"^with {blamed}"):
        Specialize(freeze="all")(case(f"freeze-{name}"))


def test_freezing_the_suite():
    refused = 0
    for name, data in suite.valid().items():
        try:
            after = Specialize(freeze="all")(spvfast.loads(data)).to_bytes()
        except ValidationError:
            refused += 1
            continue
        assert after == data or validity.is_valid(
            after, "vulkan1.3" if name in suite.valid("vulkan1.3") else "spv1.6"
        ), name
    assert 0 < refused < 60


def test_float_controls_are_respected(case):
    module = case("freeze-fconvert-float-controls")
    assert len(Specialize(freeze="all")(module).find(Op.SpecConstantOp)) == len(module.find(Op.SpecConstantOp)) == 2


def test_saturation_is_respected(case):
    module = case("freeze-saturated-conversion")
    after = Specialize({0: 256}, freeze=True)(module)
    assert 111 in [after.definition(store.operands[1]).operands[0] for store in after.find(Op.Store)]


def test_a_zero_divisor_that_only_dead_code_uses(case):
    after = Specialize(freeze="all")(case("freeze-guarded-zero-divisor"))
    assert not after.find(*SPEC_OPCODES)
    assert run_compute(after, {0: np.uint32([9, 9])})[0].tolist() == [5, 9]


def test_breaks_inside_nested_selections(case):
    after = case("freeze-nested-switch-breaks").apply(Specialize(freeze="all"), spvfast.passes.EliminateDead())
    assert run_compute(after, {0: np.arange(4, dtype=np.uint32)})[0].tolist() == [32, 113, 124, 126]

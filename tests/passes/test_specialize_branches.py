"""Frozen constants drop the branches that they decide, and the shader computes what it did before."""

import itertools
import random

import numpy as np
import pytest

import spvfast
from spvfast import Op
from spvfast.passes import Specialize
from tests.support import spirv_tools, validity, words
from tests.support.graphs import random_graph
from tests.support.tools import compile_glsl
from tests.support.vulkan import run_compute

PRELUDE = """#version 450
layout(local_size_x = 16) in;
layout(constant_id = 0) const bool A = false;
layout(constant_id = 1) const bool B = true;
layout(constant_id = 2) const int MODE = 1;
layout(constant_id = 3) const float LEVEL = 0.5;
layout(binding = 0) buffer Data { uint data[]; };
"""
TO_SSA = ("--ssa-rewrite", "--eliminate-dead-code-aggressive")
FORMS = {"as compiled": (), "phis": TO_SSA, "merged": ("--merge-return", *TO_SSA, "--merge-blocks")}


def shader(*bodies, flags=()):
    functions = "".join(f"uint f{n}(uint x) {{ {body} return x; }}\n" for n, body in enumerate(bodies))
    calls = "".join(f"x = f{n}(x) + i;" for n in range(len(bodies)))
    main = f"void main() {{ uint i = gl_GlobalInvocationID.x, x = data[i]; {calls} data[i] = x; }}"
    return compile_glsl(PRELUDE + functions + main, flags=flags)


def random_statements(rng, depth, in_loop=False, in_switch=False):
    def condition():
        moving = f"(x & {1 << rng.randrange(4)}u) == 0u"
        fixed = rng.choice(["A", "B", "!A", "MODE > 1", "LEVEL < 1.0", "A != B"])
        return rng.choice([fixed, fixed, moving, f"{fixed} && ++x > 9u", f"{fixed} || ++x > 9u"])

    def inner(loop=in_loop, switch=in_switch):
        return random_statements(rng, depth - 1, loop, switch)

    def switch():
        labels = rng.sample(["case 0:", "case 1:", "case 2:", "default:"], 3)
        cases = (f"{label} {inner(switch=True)} {rng.choice(['', 'break;', 'break;'])}" for label in labels)
        return f"switch ({rng.choice(['MODE', 'MODE', 'int(x & 3u)'])}) {{ {' '.join(cases)} }}"

    n = f"n{depth}"
    forms = [
        lambda: f"if ({condition()}) {{ {inner()} }}",
        lambda: f"if ({condition()}) {{ {inner()} }} else {{ {inner()} }}",
        lambda: f"for (int {n} = 0; {n} < 3; {n} += {condition()} ? 1 : 2) {{ {inner(loop=True)} }}",
        lambda: f"for (int {n} = 0; {condition()};) {{ if (++{n} > 2) break; {inner(loop=True)} }}",
        lambda: f"{{ int {n} = 0; do {{ if (++{n} > 2) break; {inner(loop=True)} }} while ({condition()}); }}",
        switch,
    ]
    jumps = ["return x;"] + ["break;"] * 2 * (in_loop or in_switch) + ["continue;"] * in_loop
    parts = [f"x = x * 3u + {rng.randrange(99)}u;"]
    parts += [rng.choice(forms)() for _ in range(rng.randrange(1, 3) if depth else 0)]
    parts += [f"if ({condition()}) {{ x ^= 5u; {rng.choice(jumps)} }}"] * rng.randrange(2)
    rng.shuffle(parts)
    return " ".join(parts) + rng.choice(jumps + [""] * 12)


def assert_same_results(before, after, values):
    data = np.arange(16, dtype=np.uint32)
    given = {key: np.float32(value) if key == 3 else np.int32(value) for key, value in values.items()}
    expected = run_compute(before, {0: data}, specialization=given)[0]
    assert np.array_equal(run_compute(after, {0: data})[0], expected)


def choices(module):
    return len(module.find(Op.BranchConditional, Op.Switch))


@pytest.mark.parametrize("form", FORMS)
def test_random_control_flow(form):
    rng = random.Random(form)
    bodies = [random_statements(rng, 2) for _ in range(8)]
    before = spvfast.loads(spirv_tools.optimize(shader(*bodies), *FORMS[form]))
    for n, (a, b, mode) in enumerate(itertools.product([False, True], [False, True], range(4))):
        values = {0: a, 1: b, 2: mode, 3: float(n % 3)}
        if n % 2:
            del values[rng.randrange(4)]
        after = Specialize(values, freeze=True)(before)
        validity.assert_still_valid(before, after, values)
        assert choices(after) < choices(before)
        if n % 5 == 0:
            assert_same_results(before, after, values)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("if (A) x += 1u; else x += 2u;", 0),
        ("if (!A) return 7u;", 0),
        ("if (LEVEL > 0.25) x += 1u;", 0),
        ("if (A && ++x > 3u) x += 1u;", 0),
        ("while (A) x += 1u;", 0),
        ("switch (MODE) { case 0: x += 1u; case 1: x += 2u; case 2: x += 4u; break; default: x = 0u; }", 0),
        ("switch (MODE) { case 0: x += 1u; }", 0),
        ("switch (MODE) { case 0: x = 0u; break; case 1: if (x > 3u) break; x += 9u; }", 2),
        ("do x += 1u; while (A);", 1),
        ("if (true) x += 1u; if (A) x = 0u;", 1),
    ],
)
def test_what_is_left_of_a_decided_branch(body, left):
    before = spvfast.loads(shader(body))
    after = Specialize(freeze="all")(before)
    assert choices(after) == left
    assert_same_results(before, after, {})


def test_debug_info_survives():
    body = "if (A) { uint y = x * 2u; x += y; } else { uint z = x * 3u; x += z; }"
    before = spvfast.loads(spirv_tools.optimize(shader(body, flags=["-gVS"]), *TO_SSA))
    after = Specialize({"A": True}, freeze=True)(before)
    assert choices(after) == 0
    spirv_tools.validate(after, "vulkan1.1")


def function(assemble, body, annotations="", check=True):
    module = assemble(
        f"""OpCapability Shader
        OpCapability Linkage
        OpCapability Int64
        OpMemoryModel Logical GLSL450
        {annotations}
        OpDecorate %spec SpecId 0
        OpDecorate %wide SpecId 1
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %long = OpTypeInt 64 1
        %type = OpTypeFunction %uint %bool
        %spec = OpSpecConstantTrue %bool
        %not = OpSpecConstantOp %bool LogicalNot %spec
        %wide = OpSpecConstant %long 0
        %1 = OpConstant %uint 1
        %2 = OpConstant %uint 2
        %3 = OpConstant %uint 3
        %f = OpFunction %uint None %type
        %moving = OpFunctionParameter %bool
        %entry = OpLabel
        {body.replace(";", chr(10))}
        OpFunctionEnd"""
    )
    if check:
        spirv_tools.validate(module)
    return module


def frozen(module, values):
    after = Specialize(values, freeze=True)(module)
    spirv_tools.validate(after)
    return after


def phi_values(module):
    return [phi.operands[::2] for phi in module.find(Op.Phi)]


def test_an_early_exit_takes_over_the_merge_instruction(assemble):
    body = """OpSelectionMerge %merge None; OpBranchConditional %spec %then %merge
    %then = OpLabel; OpBranchConditional %moving %merge %rest
    %rest = OpLabel; OpBranch %merge
    %merge = OpLabel; %x = OpPhi %uint %1 %entry %2 %then %3 %rest; OpReturnValue %x"""
    assert phi_values(frozen(function(assemble, body), {0: True})) == [(2, 3)]
    assert phi_values(frozen(function(assemble, body), {0: False})) == [(1,)]


def test_blocks_move_behind_their_new_dominators(assemble):
    body = """OpSelectionMerge %merge None; OpBranchConditional %spec %then %else
    %merge = OpLabel; %x = OpPhi %uint %1 %then %2 %else; OpReturnValue %x
    %then = OpLabel; OpBranch %merge
    %else = OpLabel; OpBranch %merge"""
    assert phi_values(frozen(function(assemble, body), {0: False})) == [(2,)]


def test_a_name_that_is_out_of_place_moves_with_its_block(assemble):
    body = """OpSelectionMerge %merge None; OpBranchConditional %spec %then %else
    %merge = OpLabel; OpName %else "in merge"; OpReturnValue %1
    %then = OpLabel; OpName %then "in then"; OpBranch %merge
    %else = OpLabel; OpBranch %merge"""
    after = Specialize({0: False}, freeze=True)(function(assemble, body, check=False))
    assert [name.operands[1] for name in after.find(Op.Name)] == ["in merge"]
    assert after.find(Op.BranchConditional) == []


@pytest.mark.parametrize(("selector", "expected"), [(-1, 1), (2**32 - 1, 2), (5, 3)])
def test_a_switch_on_64_bits(assemble, selector, expected):
    body = """OpSelectionMerge %merge None; OpSwitch %wide %merge -1 %a 4294967295 %b
    %a = OpLabel; OpBranch %merge
    %b = OpLabel; OpBranch %merge
    %merge = OpLabel; %x = OpPhi %uint %1 %a %2 %b %3 %entry; OpReturnValue %x"""
    assert phi_values(frozen(function(assemble, body), {1: selector})) == [(expected,)]


def test_a_loop_keeps_its_back_edge_when_its_continue_construct_never_ends(assemble):
    body = """OpBranch %outer
    %outer = OpLabel; OpLoopMerge %merge %next None; OpBranchConditional %moving %next %merge
    %next = OpLabel; OpBranch %inner
    %inner = OpLabel; OpLoopMerge %back %inner None; OpBranchConditional %spec %inner %back
    %back = OpLabel; OpBranch %outer
    %merge = OpLabel; OpReturnValue %1"""
    assert len(frozen(function(assemble, body), {0: True}).find(Op.LoopMerge)) == 2


@pytest.mark.parametrize("factor", [1, 1000])
def test_names_and_decorations_go_with_their_block(assemble, factor):
    annotations = """OpName %kept "kept"\nOpName %gone "gone"\nOpDecorate %gone NoContraction
    OpDecorate %group RelaxedPrecision\n%group = OpDecorationGroup\nOpGroupDecorate %group %kept %gone"""
    body = """OpSelectionMerge %merge None; OpBranchConditional %spec %then %else
    %then = OpLabel; %kept = OpIAdd %uint %1 %2; OpReturnValue %kept
    %else = OpLabel; %gone = OpIAdd %uint %1 %3; OpReturnValue %gone
    %merge = OpLabel; OpUnreachable"""
    after = frozen(spvfast.loads(words.spread_ids(function(assemble, body, annotations), factor)), {0: True})
    assert validity.names_in(after) == {"kept"}
    assert len(after.find(Op.GroupDecorate)[0].operands) == 2


def test_a_loop_with_two_entrances_is_left_alone(assemble):
    module = assemble(
        """OpDecorate %spec SpecId 0\n%bool = OpTypeBool\n%spec = OpSpecConstantTrue %bool
        %f = OpFunction %bool None %type\n%entry = OpLabel\nOpBranchConditional %spec %a %b
        %a = OpLabel\nOpBranch %b\n%b = OpLabel\nOpBranch %a\nOpFunctionEnd"""
    )
    assert [len(Specialize({0: flag}, freeze=True)(module).find(Op.Label)) for flag in (False, True)] == [3, 3]


def test_a_branch_to_nowhere_is_an_error(assemble):
    module = assemble(
        """OpDecorate %spec SpecId 0\n%bool = OpTypeBool\n%spec = OpSpecConstantTrue %bool
        %f = OpFunction %bool None %type\n%5 = OpLabel\nOpBranchConditional %spec %77 %77\nOpFunctionEnd"""
    )
    with pytest.raises(spvfast.ValidationError, match="%5 leads to %77"):
        Specialize(freeze="all")(module)


def test_random_graphs_stay_structured(assemble):
    rng, changed = random.Random(1), 0
    for _ in range(400):
        before = function(assemble, random_graph(rng), check=False)
        if spirv_tools.validation_error(before) is None:
            for flag, selector in itertools.product([False, True], [0, 1]):
                changed += choices(frozen(before, {0: flag, 1: selector})) < choices(before)
    assert changed > 300

"""What each stage does, and what it must leave alone."""

import pickle

import numpy as np
import pytest

import spvfast
from spvfast import Decoration, Op, passes
from spvfast.passes import Optimize
from tests.support import behaviour, spirv_tools, tangles
from tests.support.tools import compile_glsl
from tests.support.vulkan import run_compute

EXTENSIONS = ["EXT_control_flow_attributes", "EXT_nonuniform_qualifier", "KHR_shader_subgroup_arithmetic"]
HEAD = "#version 450\n" + "".join(f"#extension GL_{name} : require\n" for name in EXTENSIONS)
DATA = "layout(binding = 0) buffer Data { uint data[]; };"


def compiled(body, declarations=DATA, stage="comp", **options):
    return spvfast.loads(compile_glsl(f"{HEAD}{declarations}\nvoid main() {{ {body} }}", stage, **options))


def optimized(module, *arguments, **options):
    result = Optimize(*arguments, **options)(module)
    spirv_tools.validate(result, "vulkan1.3")
    return result


def count(module, *opcodes):
    return len(module.find(*opcodes))


def assert_same_results(before, after):
    data = {0: np.arange(1, 9, dtype=np.uint32)}
    assert np.array_equal(run_compute(after, data)[0], run_compute(before, data)[0])


def test_a_return_from_a_loop_in_a_switch_is_inlined():
    find = """uint find(uint x) { switch (x) { case 1: for (uint i = 0; i < 8; i++) if (data[i] > 3) return i; }
              return 99; }"""
    before = compiled("data[0] = find(data[0]) + find(data[1]);", DATA + find)
    after = optimized(before)
    assert count(after, Op.FunctionCall) == 0 and count(after, Op.Variable) == 1
    assert_same_results(before, after)


@pytest.mark.parametrize(
    ("body", "branches"),
    [
        ("if (x < 2) return 7; return x * x;", 0),
        ("if (x < 2) return 7; data[x]++; if (x > 2) return 8; data[7] += x; return x;", 6),
    ],
)
def test_an_early_return_leaves_no_switch_behind(body, branches):
    before = compiled("data[0] = f(data[0]) + f(data[1]) + f(data[3]);", f"{DATA} uint f(uint x) {{ {body} }}")
    after = optimized(before)
    assert (count(after, Op.Switch), count(after, Op.BranchConditional)) == (0, branches)
    assert_same_results(before, after)


def test_dont_inline_is_respected():
    text = spirv_tools.disassemble(compiled("data[0] = twice(data[1]);", DATA + "uint twice(uint x) { return 2 * x; }"))
    head, _, tail = text.rpartition(" None %")
    after = optimized(spvfast.loads(spirv_tools.assemble(f"{head} DontInline %{tail}", "vulkan1.1")))
    assert count(after, Op.FunctionCall) == 1


def test_a_discard_stays_out_of_a_continue_construct():
    declarations = "layout(location = 0) out float color; void stop() { if (gl_FragCoord.x > color) discard; }"
    after = optimized(compiled("color = 0; for (; color < 4; stop()) color += 1; stop();", declarations, "frag"))
    assert count(after, Op.FunctionCall) == 1


def test_a_doubling_call_tree_stays_small():
    before = spvfast.loads(tangles.doubling_call_tree(60))
    assert len(optimized(before)) < 30 * len(before)
    small = spvfast.loads(tangles.doubling_call_tree(5))
    assert count(optimized(small), Op.FunctionCall) == 0
    assert len(optimized(small, "size")) <= len(small)


@pytest.mark.parametrize("tangle", tangles.TANGLES)
def test_tangles_compute_the_same(tangle):
    before = spvfast.loads(tangle(12))
    assert_same_results(before, optimized(before))


@pytest.mark.parametrize(
    ("loop", "goal", "loops_left"),
    [
        ("[[unroll]] for (uint i = 0; i < 4; i++)", "speed", 0),
        ("[[unroll]] for (uint i = 0; i < 4; i++)", "size", 1),
        ("[[unroll]] for (uint i = 0; i < data[7]; i++)", "speed", 1),
        ("[[unroll]] for (uint i = 0; i < 3; i++) [[unroll]] for (uint j = 0; j < i; j++)", "speed", 0),
        ("[[dont_unroll]] for (uint i = 0; i < 1; i++)", "speed", 1),
        ("for (uint i = 0; i < 4; i++)", "speed", 1),
        ("for (uint i = 3; i < 4; i++)", "size", 0),
        ("for (uint i = 4; i < 4; i++)", "size", 0),
    ],
)
def test_unrolling(loop, goal, loops_left):
    before = compiled(f"uint sum = 1; {loop} {{ if (data[i] > 1) data[i] += sum; sum *= 3; }} data[7] = sum;")
    after = optimized(before, goal)
    assert count(after, Op.LoopMerge) == loops_left
    assert_same_results(before, after)


def test_structs_arrays_and_private_variables_become_values():
    declarations = DATA + "struct Pair { uvec2 a[2]; uint b; }; Pair held; void fill() { held.a[1].y = data[0]; }"
    before = compiled("fill(); held.b = 5; Pair copy = held; data[1] = copy.a[1].y * copy.b;", declarations)
    after = optimized(before)
    assert [count(after, opcode) for opcode in (Op.Variable, Op.Load, Op.Store)] == [1, 1, 1]
    assert_same_results(before, after)


def test_a_copy_of_a_uniform_array_is_read_in_place():
    declarations = DATA + "layout(binding = 1) uniform Table { uvec4 rows[40]; };"
    after = optimized(compiled("uvec4 copy[40] = rows; data[0] = copy[data[1]].y;", declarations, target="vulkan1.2"))
    assert count(after, Op.Variable) == 2 and len(after.functions[0].instructions) < 12


@pytest.mark.parametrize(
    ("qualifier", "body", "loads", "stores"),
    [
        ("", "a = 1; a = b; c = a + b;", 2, 2),  # The first store to `a` may be one to `b`.
        ("", "c = a + a;", 1, 1),
        ("", "a = 1; a = 2;", 0, 1),
        ("volatile", "a = 1; a = 2; c = a + a;", 2, 3),
        ("coherent", "a = 1; c = a + a;", 2, 2),
        ("", "c = a; barrier(); c = a;", 2, 2),
        ("", "c = a; atomicAdd(b, 1); c += a;", 3, 2),
    ],
)
def test_what_is_known_of_memory(qualifier, body, loads, stores):
    blocks = "".join(f"layout(binding = {n}) {qualifier} buffer B{n} {{ uint {'abc'[n]}; }};" for n in range(3))
    after = optimized(compiled(body, blocks))
    assert count(after, Op.Load) == loads and count(after, Op.Store) >= stores
    assert count(after, Op.Store) <= stores + ("a = b" in body)


@pytest.mark.parametrize(("arm", "is_flattened"), [("x * 2", True), ("dFdx(x)", False), ("subgroupAdd(x)", False)])
def test_what_needs_neighbours_keeps_its_branch(arm, is_flattened):
    body = f"float x = gl_FragCoord.x, y = 1; if (x > 3) y = {arm}; color = y;"
    after = optimized(compiled(body, "layout(location = 0) out float color;", "frag"))
    assert count(after, Op.BranchConditional) == (not is_flattened)


def decorated(module, decoration):
    targets = (each.operands[0] for each in module.find(Op.Decorate) if each.operands[1] == decoration)
    return [module.definition(target).opcode for target in targets]


def test_decorations_follow_their_values():
    declarations = """layout(binding = 0) uniform sampler2D images[]; layout(location = 0) out vec4 color;
    vec4 look(int i) { mediump vec4 v = texture(images[nonuniformEXT(i)], vec2(0));
    precise vec4 w = v * v + v; return w; }"""
    after = optimized(compiled("color = look(int(gl_FragCoord.x)) + look(int(gl_FragCoord.y));", declarations, "frag"))
    assert count(after, Op.FunctionCall) == 0
    assert decorated(after, Decoration.NonUniform).count(Op.Load) == 2
    assert sorted(decorated(after, Decoration.NoContraction)) == [Op.FAdd, Op.FAdd, Op.FMul, Op.FMul]
    assert decorated(after, Decoration.RelaxedPrecision).count(Op.FMul) == 2


def test_float_controls_stop_folding():
    module = compiled("float a = 0.1, b = 0.7; data[0] = floatBitsToUint(a + b);", target="vulkan1.2")
    text = spirv_tools.disassemble(module).replace(
        "OpCapability Shader", "OpCapability Shader\nOpCapability RoundingModeRTZ"
    )
    entry = module.find(Op.EntryPoint)[0].operands[1]
    text = text.replace("OpExecutionMode", f"OpExecutionMode %{entry} RoundingModeRTZ 32\nOpExecutionMode")
    assert count(optimized(module), Op.FAdd) == 0
    assert count(optimized(spvfast.loads(spirv_tools.assemble(text, "vulkan1.2", preserve_ids=True))), Op.FAdd) == 1


@pytest.mark.parametrize("number", [1, 7, 10, 13, 22])
def test_debug_information_does_not_change_the_code(number):
    module = spvfast.loads(behaviour.sample(number).binary)
    strip = spvfast.Pipeline(passes.StripDebug(), passes.StripNonSemantic())
    assert len(strip(module)) < len(module) * 0.9

    def code(result):
        return [instruction.opcode for function in result.functions for instruction in function.instructions]

    assert code(strip(optimized(module))) == code(optimized(strip(module)))


def test_debug_information_says_where_code_was_inlined_and_what_variables_hold():
    twice = "uint twice(uint x) { uint y = x * 2; return y; }"
    text = spirv_tools.disassemble(
        optimized(compiled("data[0] = twice(data[1]) + twice(data[2]);", DATA + twice, flags=["-gVS"]))
    )
    assert text.count("DebugInlinedAt") == 2 and text.count("DebugValue") >= 4 and "DebugDeclare" not in text


UNUSED = """layout(binding = 0) uniform Settings { vec4 first; vec4 second; vec4 third; };
layout(binding = 1) uniform sampler2D image; layout(constant_id = 0) const int N = 1;
layout(location = 0) in vec4 given; layout(location = 0) out vec4 color; layout(location = 1) out vec4 spare;"""


@pytest.mark.parametrize(
    ("options", "gone"),
    [
        ({}, set()),
        ({"keep_interface": False}, {"given", "spare"}),
        ({"keep_interface": "outputs"}, {"given"}),
        ({"keep_bindings": False}, {"image"}),
        ({"keep_spec_constants": False}, {"N"}),
    ],
)
def test_what_is_kept(options, gone):
    after = optimized(compiled("color = second;", UNUSED, "frag"), **options)
    names = {"given", "spare", "image", "N", "color"}
    assert names - {name.operands[1] for name in after.find(Op.Name)} == gone


def test_unused_members_go_only_for_size_and_keep_their_offsets():
    before = compiled("color = second;", UNUSED, "frag")
    for options, members in [({}, ["first", "second", "third"]), ({"keep_bindings": False}, ["second"])]:
        block = spvfast.reflect(optimized(before, "size", **options)).descriptors[0]
        assert list(block.dtype.names) == members and block.dtype.fields["second"][1] == 16


def test_options():
    step = Optimize("size", keep_bindings=False, stages=["simplify", "inline"])
    assert repr(pickle.loads(pickle.dumps(step))) == (
        "Optimize(goal='size', keep_interface=True, keep_bindings=False, keep_spec_constants=True, "
        "stages=('inline', 'simplify'))"
    )
    with pytest.raises(spvfast.ValidationError, match="'speed' and 'size'"):
        Optimize("small")
    with pytest.raises(spvfast.ValidationError, match="'ssa' is no stage"):
        Optimize(stages=["ssa"])

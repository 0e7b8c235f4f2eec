"""Each rule of simplification, on edge values. The judge is lavapipe, which gets the same numbers from a buffer."""

import itertools

import numpy as np
import pytest

import spvfast
from spvfast import Op
from spvfast.passes import Optimize
from tests.support.tools import compile_glsl
from tests.support.vulkan import run_compute

INTEGERS = [0, 1, 2, 31, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF]
# Subnormal numbers are left out, since a device may flush them or not.
FLOATS = (
    np.float32([0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 3e38, 16777216.0, np.inf, -np.inf, np.nan]).view(np.uint32).tolist()
)
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]

# `x` and `y` are known only at run time, and `a` and `b` are constants.
INTEGER_FORMS = [
    *(f"{left} {op} {right}" for op in "+-*&|^" for left, right in ["xa", "ax", "xx", "ab"]),
    *(f"(x {inner} a) {outer} b" for inner, outer in ["++", "+-", "-+", "--", "**", "&&", "||", "^^"]),
    *(f"{left} {op} (b & 31)" for op in ("<<", ">>") for left in "xa"),
    *(f"T({left} {op} {right})" for op in COMPARISONS for left, right in ["xa", "ax", "xx", "ab"]),
    *(f"T(!(x {op} a))" for op in COMPARISONS),
    *(f"T(mix(a, b, x < y) {op} a)" for op in COMPARISONS),
    *(f"({left} & 0xFFFF) {op} ((b & 3) | 1)" for op in "/%" for left in "xa"),
    *("(a - x) + b", "(a + x) - b", "x + -y", "-x + y", "x - -y", "-(-x)", "~~x", "-a", "~a"),
    *("min(a, b)", "max(a, b)", "clamp(a, min(b, T(2)), T(2))", "T(abs(int(a)))", "T(int(uint(x)))"),
]
FLOAT_FORMS = [
    *(f"{left} {op} {right}" for op in "+-*" for left, right in ["xa", "ax", "xx", "ab"]),
    *(f"T({left} {op} {right})" for op in COMPARISONS for left, right in ["xa", "xx", "ab"]),
    *(f"T(!(x {op} a))" for op in COMPARISONS),
    *("x / (a * a == 1 ? a : 1)", "x + -y", "-x + y", "x - -y", "-(-x)", "-a", "abs(a)", "floor(a)", "ceil(a)"),
    *("trunc(a)", "(vec2(x, y) * a).y", "T(floatBitsToInt(a))", "T(floatBitsToUint(a))"),
    *(f"{call} + 1" for call in ["min(a, 0.1)", "max(a, 0.1)", "clamp(a, -1, 0.1)"]),
    "dot(vec2(a, 2), vec2(3, b)) * T(abs(a) < 2 && abs(b) < 2 && a == trunc(a) && b == trunc(b) ? 1 : 0) > 0 ? 1 : 2",
]
TRUTH_FORMS = [
    *(f"{left} {op} {right}" for op in ("&&", "||", "==", "!=") for left, right in ["xa", "ax", "xx", "ab"]),
    *("!!x", "!(x == y)", "!(x != y)", "mix(a, b, x)", "mix(x, y, a)", "mix(y, y, x)", "mix(x, a, x)", "mix(a, x, x)"),
    *("mix(a, y, !x)", "mix(mix(a, y, x), b, x)", "mix(b, mix(y, a, x), x)", "any(bvec2(a, b))", "all(bvec2(a, b))"),
]
VECTOR_FORMS = [
    f"{vector}.{lane}"
    for vector in [
        "uvec4(x, a, y, b).wzyx",
        "uvec4(uvec2(x, y), uvec2(a, b)).zxxw",
        "(uvec4(uvec4(x, y, a, b).yzw, x) + uvec4(0))",
        "(uvec4(uvec3(x) ^ uvec3(a, b, y), 7) * uvec4(1))",
        "uvec4((uvec4(x, y, x, y) + a).wy, (uvec2(y, x) - b).yx)",
        "uvec4(uvec4(x, y, a, b)[a & 3], uvec2(a, b) << 1, a)",
    ]
    for lane in "xyzw"
]
KINDS = {
    "int": (INTEGERS, INTEGER_FORMS, "int({})", "uint({})"),
    "uint": (INTEGERS, INTEGER_FORMS + VECTOR_FORMS, "{}", "{}"),
    "float": (FLOATS, FLOAT_FORMS, "uintBitsToFloat({})", "floatBitsToUint({})"),
    "bool": ([0, 1], TRUTH_FORMS, "{} != 0", "uint({})"),
}


def shader(kind, pairs):
    """Invocation (i, j) takes edge values i and j for `x` and `y`. `pairs` are the bits of `a` and `b`, as GLSL."""
    edges, forms, read, write = KINDS[kind]
    results = "".join(f"{{ precise T r = {form}; results[at++] = {write.format('r')}; }}\n" for form in forms)
    calls = "".join(f"run({a}, {b});" for a, b in pairs)
    return compile_glsl(
        f"""#version 450
        #extension GL_EXT_spirv_intrinsics : require
        // SignedZeroInfNanPreserve, or the driver would simplify more than we do.
        spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);
        #define T {kind}
        layout(local_size_x = {len(edges)}, local_size_y = {len(edges)}) in;
        layout(binding = 0) readonly buffer Edges {{ uint edges[]; }};
        layout(binding = 1) buffer Results {{ uint results[]; }};
        uint at;
        void run(uint a_bits, uint b_bits) {{
            T x = {read.format("edges[gl_LocalInvocationID.x]")}, y = {read.format("edges[gl_LocalInvocationID.y]")};
            T a = {read.format("a_bits")}, b = {read.format("b_bits")};
            {results}
        }}
        void main() {{
            at = (gl_WorkGroupID.x * {len(edges) ** 2} + gl_LocalInvocationIndex) * {len(forms) * len(pairs)};
            {calls}
        }}"""
    )


def results_of(binary, kind, numbers, groups, pair_count):
    edges, forms, *_ = KINDS[kind]
    shape = (groups, len(edges) ** 2, pair_count, len(forms))
    words = run_compute(binary, {0: np.uint32(edges + numbers), 1: np.zeros(np.prod(shape), np.uint32)}, groups)[1]
    if kind == "float":
        words = np.where(np.isnan(words.view(np.float32)), 0x7FC00000, words)
    return words.reshape(shape)


@pytest.mark.parametrize("kind", KINDS)
def test_constants_give_what_run_time_values_do(kind):
    edges, forms, *_ = KINDS[kind]
    pairs = [(a, edges[(3 * n + step) % len(edges)]) for step in (0, 1) for n, a in enumerate(edges)]
    at = f"edges[{len(edges)} + 2 * gl_WorkGroupID.x"
    expected = results_of(shader(kind, [(at + "]", at + " + 1]")]), kind, [*itertools.chain(*pairs)], len(pairs), 1)
    before = spvfast.loads(shader(kind, [(f"{a}u", f"{b}u") for a, b in pairs]))
    after = Optimize()(before)
    assert not after.find(Op.FunctionCall)
    found = results_of(after, kind, [], 1, len(pairs))[0]
    wrong = np.argwhere(found != expected[:, :, 0].transpose(1, 0, 2))
    assert not {(forms[form], *map(hex, pairs[pair])) for _, pair, form in wrong}


@pytest.mark.parametrize(
    ("kind", "expression", "left"),
    [
        ("uint", "((x + a) + b) - a", {Op.IAdd: 1}),
        ("uint", "(x | x) * a - (x ^ x)", {}),
        ("uint", "uvec3(uvec4(x, a, b, x).wzy).x", {}),
        ("float", "-(-x) * a", {}),
        ("float", "x + (a - a)", {Op.FAdd: 1}),  # That turns -0 into 0.
        ("float", "x * (a - a)", {}),
        ("float", "mix(x, sin(x), a - a) + mix(sin(x), x, a)", {Op.FAdd: 1}),
        ("precise float", "x * (a - a)", {Op.FMul: 1}),
        ("float", "(x + a) + b", {Op.FAdd: 2}),
        ("float", "x * (a / 3)", {Op.FDiv: 1, Op.FMul: 1}),  # Devices may round a quotient either way.
        ("float", "x * sin(a)", {Op.ExtInst: 1, Op.FMul: 1}),
    ],
)
def test_what_is_left(kind, expression, left):
    source = f"""#version 450
    layout(binding = 0) buffer Data {{ {kind} given, result; }};
    void main() {{ {kind} x = given, a = 1, b = 2; result = {expression}; }}"""
    (function,) = Optimize()(spvfast.loads(compile_glsl(source))).functions
    frame = (Op.Function, Op.Label, Op.AccessChain, Op.Load, Op.Store, Op.Return, Op.FunctionEnd)
    opcodes = [instruction.opcode for instruction in function.instructions if instruction.opcode not in frame]
    assert {opcode: opcodes.count(opcode) for opcode in opcodes} == left

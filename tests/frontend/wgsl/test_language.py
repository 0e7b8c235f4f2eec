"""What texts mean. The expected values are worked out from the specification, which naga lacks in places."""

import numpy as np
import pytest

from spvfast import Capability, Op, UnsupportedError, frontend, ir
from tests.frontend.wgsl.reading import kernel, run, written
from tests.support.tools import run_python
from tests.support.vulkan import Sampler, Texture, Uniform, draw, run_compute
from tests.support.writing import capabilities, count

CONSTANTS = {
    "7 / 2": 3,
    "7 / 2.0": 3.5,
    "-7 % 3": -1,
    "(1 << 40) >> 38": 4,
    "9007199254740993 - 9007199254740992": 1,
    "1e300 / 1e299": 10,
    "(1.0 + 1e-12 - 1.0) * 1e12": 1,
    "(1f + 1e-12 - 1f) * 1e12": 0,
    "2147483647i + 2147483647i": -2,
    "(0u - 1u) >> 28": 15,
    "-2147483648 / 1073741824i": -2,
    "0x1.8p1 + 0x.8 + 0x1e+2 + .5e1 + 1.": 41.5,
    "u32(-2.5) + u32(7.9)": 7,
    "i32(3e10) >> 24": 127,
    "bitcast<u32>(1.0) >> 23": 127,
    "bitcast<f32>(0xc0000000)": -2,
    "sqrt(16) + exp(100.0) / exp(100.0)": 5,
    "max(1, 2.5) + abs(-2) + sign(-3)": 3.5,
    "mix(vec2(0), vec2(8), 0.25).y": 2,
    "dot(vec3(1, 2, 3), vec3(vec2(4), 1))": 15,
    "(mat2x2(1, 2, 3, 4) * vec2(1, 10)).y + determinant(transpose(mat2x2(1, 2, 3, 4)))": 40,
    "array(1, 2.5, 3)[1] + array(vec2(1), vec2(2, 7))[1].g": 9.5,
    "modf(-2.5).whole + frexp(8.0).fract + f32(frexp(vec2(8.0)).exp.x) + ldexp(1.5, 2)": 8.5,
    "countOneBits(-1) + firstLeadingBit(8) + extractBits(0xf0, 4, 4)": 34,
    "pack4x8unorm(vec4(1, 0, 0, 0)) + dot4U8Packed(0x0102, 0x0304)": 266,
    "select(1, 2, 3 > 2.5) + select(vec2(1), vec2(2), vec2(false, true)).x": 3,
    "false && 1 / 0 == 1 || true || array(1)[3] == 1": 1,
    "vec3().z + Pair().second + Pair(1, 2).second": 2,
}


def test_constant_expressions_are_folded_with_abstract_numbers():
    declarations = "struct Pair { first: f32, second: i32 }"
    declarations += "".join(f"const c{n} = {expression};" for n, expression in enumerate(CONSTANTS))
    body = "".join(f"out[{n}] = f32(c{n});" for n in range(len(CONSTANTS)))
    found = run(kernel(body, declarations, "f32"), np.zeros(len(CONSTANTS), np.float32))
    assert dict(zip(CONSTANTS, found, strict=True)) == pytest.approx(CONSTANTS, abs=1e-3)


BUMP = "var<private> p = 0; fn bump() -> i32 { p++; return p; }"
LONG_CHAIN = " else ".join(f"if out[0] == {n} {{ out[1] = {n * 2}; }}" for n in range(-300, 20))


@pytest.mark.parametrize(
    ("declarations", "body", "expected"),
    [
        ("", "for (var i = 0; i < 3; i++) { var z: i32; var k = 1; z++; k++; out[0] += z + k; }", [14, 6]),
        (BUMP, "p += bump(); out[0] = p; out[bump() - 1] -= bump();", [1, 3]),
        (BUMP, "if out[0] > 5 && bump() > 0 || bump() > 5 || out[1] > 5 || bump() > 0 { out[0] = p; }", [1, 6]),
        ("", "var i = 0; let p = &out[i]; i = 1; *p = 9; (*p)++;", [10, 6]),
        ("", "var v = vec2(1, 2); let p = &v; p.y += p[0]; out[0] = p.yx.x;", [3, 6]),
        ("fn set_to(p: ptr<storage, i32, read_write>, x: i32) { *p = x; }", "set_to(&out[1], 8);", [5, 8]),
        (
            "fn size(p: ptr<storage, array<i32>, read_write>) -> u32 { return arrayLength(p); }",
            "out[0] = i32(size(&out));",
            [2, 6],
        ),
        ("var<workgroup> w: array<atomic<i32>, 2>;", "out[0] = atomicAdd(&w[1], 3) + atomicLoad(&w[1]);", [3, 6]),
        ("const a = b + 1; fn f() -> T { return T(a); } alias T = i32; const b = 2;", "out[0] = f();", [3, 6]),
        ("fn f() -> i32 { let f = 2; let max = f; { let f = max * f; return f; } }", "out[0] = f();", [4, 6]),
        ("fn min(a: i32) -> i32 { return -a; } struct vec2 { x: i32 }", "out[0] = min(vec2(3).x);", [-3, 6]),
        (
            "",
            "var n = 0; loop { let m = n; n++; if m == 1 { continue; } out[0]++; continuing { break if m == 3; } }",
            [8, 6],
        ),
        (
            "",
            "switch u32(out[0]) { case 1, 2: { out[1] = 0; } case 4, default, 9 {} case 2 + 3 { out[1] = 1; } }",
            [5, 1],
        ),
        ("", LONG_CHAIN + " else { out[1] = -1; }", [5, 10]),
        ("", f"out[0] = 77; {LONG_CHAIN} else {{ out[1] = -1; }}", [77, -1]),
        ("", "var a: array<vec2<i32>,2>= array(vec2(8), vec2(1)); a[0].x >>= 1; out[0] = i32(a[1].x<a[0].x);", [1, 6]),
        ("", "out[0] = out[0] + 1 << 2 | 1 & out[1] + 1;", [25, 6]),
        ("/* a /* nested */ comment // */ const é = 1; // /*", "let 朝焼け = é;\u2028out[0]\u200e= 朝焼け;", [1, 6]),
        ("override a = 2; override b = a * 3; var<private> v = vec2(b, 1);", "out[0] = v.x;", [6, 6]),
        (
            "override n = 2u; var<workgroup> w: array<i32, n * 2>;",
            "w[3] = 4; out[0] = workgroupUniformLoad(&w)[3];",
            [4, 6],
        ),
        ("diagnostic(off, derivative_uniformity);", "@diagnostic(warning, my.rule) if true { out[0] = 1; }", [1, 6]),
    ],
    ids=range(21),
)
def test_statements(declarations, body, expected):
    assert run(kernel(body, declarations), np.int32([5, 6])) == expected


def test_an_index_that_a_condition_guards_is_read_only_in_a_branch():
    guarded, plain = (kernel(f"let i = out[0]; out[0] = i32(i < 2 && {right} > 0);") for right in ("out[i]", "i"))
    assert (count(written(guarded), Op.BranchConditional), count(written(plain), Op.BranchConditional)) == (1, 0)


def test_members_lie_where_the_specification_puts_them():
    text = """
        struct Inner { @align(32) a: u32 }
        struct Data { a: u32, b: vec3u, c: u32, @size(12) d: u32, e: array<Inner, 2>, f: mat2x2f, g: array<vec3u> }
        @group(0) @binding(0) var<storage, read_write> data: Data;
        @compute @workgroup_size(1) fn main() {
            data.a = 1; data.b.x = 2; data.c = 3; data.d = 4; data.e[1].a = 5; data.f[1].y = bitcast<f32>(1u << 30);
            data.g[1].x = 7;
        }"""
    found = run(text, np.zeros(48, np.uint32))
    assert {4 * n: word for n, word in enumerate(found) if word} == {
        0: 1,
        16: 2,
        28: 3,
        32: 4,
        96: 5,
        140: 2**30,
        160: 7,
    }


def test_a_uniform_buffer_can_be_packed_like_a_storage_buffer():
    declarations = "requires uniform_buffer_standard_layout; @group(0) @binding(1) var<uniform> u: array<i32, 4>;"
    module = frontend.parse_wgsl(kernel("out[0] = u[1];", declarations))
    assert module.block_layout is ir.BlockLayout.UniformStandard
    assert module.global_variables[0].ty.stride == 4


def test_overrides_by_id_and_name():
    text = kernel(
        "out[0] = height + i32(on);", "@id(7) override height = width * 2; override width = 3; override on: bool;"
    )
    assert run(text, np.int32([0]), overrides={"on": True}) == [7]
    assert run(text, np.int32([0]), overrides={"on": False, "width": 5}) == [10]
    assert run(text, np.int32([0]), overrides={"on": False, 7: 1}) == [1]
    with pytest.raises(UnsupportedError, match="give the overrides' values"):
        written(text)


def test_linear_indices():
    text = """
        struct Ids { @builtin(workgroup_index) group: u32, @builtin(global_invocation_id) id: vec3u }
        @group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
        @compute @workgroup_size(2, 3) fn main(@builtin(global_invocation_index) index: u32, ids: Ids) {
            out[index] = vec4(ids.id, ids.group);
        }"""
    found = run_compute(written(text), {0: np.zeros((48, 4), np.uint32)}, (2, 2, 2))[0].tolist()
    assert found == [[x, y, z, x // 2 + y // 3 * 2 + z * 4] for z in range(2) for y in range(6) for x in range(4)]


def test_a_textured_triangle_with_a_discard():
    text = """
        struct Varyings { @builtin(position) @invariant at: vec4f, @location(0) uv: vec2f, @location(1) scale: u32 }
        @group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(1) var nearest: sampler;
        @group(0) @binding(2) var<uniform> tint: vec4f;
        @vertex fn main(@builtin(vertex_index) index: u32) -> Varyings {
            let corner = array(vec2(-1.0), vec2(3, -1), vec2(-1, 3))[index];
            return Varyings(vec4(corner, 0, 1), corner / 2 + 0.5, 2);
        }"""
    fragment = """
        @fragment fn main(v: Varyings) -> @location(0) vec4f {
            if v.at.x > 2 { discard; }
            let image = picture;
            return textureSample(image, nearest, v.uv) * f32(v.scale) + tint * dpdx(v.at.x);
        }"""
    stages = written(text), written(text.replace("fn main", "fn unused") + fragment, entry_point="main")
    texels = np.uint8([[[255, 0, 0, 0], [0, 255, 0, 0], [0, 0, 255, 0]]])
    resources = {0: Texture(texels), 1: Sampler(), 2: Uniform(np.float32([0, 0, 0, 5]))}
    assert draw(*stages, resources, size=(3, 1))["color"][0].tolist() == [[2, 0, 0, 5], [0, 2, 0, 5], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "capability"),
    [
        ("enable f16; @fragment fn f(@location(0) a: vec2h) -> @location(0) f16 { return a.x * 2h; }", "Float16"),
        ("enable subgroups;" + kernel("out[0] = subgroupShuffle(i32(subgroupElect()), 1i);"), "GroupNonUniformShuffle"),
        (kernel("out[0] = i32(i64(out[1]) * 0x100000000li >> 40u);"), "Int64"),
        (
            "@fragment fn f(@builtin(barycentric) b: vec3f, @location(0) @interpolate(per_vertex) a: array<f32, 3>) {}",
            "FragmentBarycentricKHR",
        ),
        (
            kernel(
                "let a = coopLoad<coop_mat8x8<f32, A>>(&out[0], 8); let b = coopLoadT<coop_mat8x8<f32, B>>(&out);"
                "coopStore(coopMultiplyAdd(a, b, coop_mat8x8<f32, C>()) * 2.0, &out[64]);",
                "enable wgpu_cooperative_matrix;",
                "f32",
            ),
            "CooperativeMatrixKHR",
        ),
        (
            "@group(0) @binding(0) var t: binding_array<texture_2d<f32>, 4>;"
            "@group(0) @binding(1) var e: texture_external;"
            "@fragment fn f(@location(0) i: u32) -> @location(0) vec4f {"
            "return textureLoad(t[i], vec2(0), 0) + textureLoad(e, vec2(0)); }",
            "SampledImageArrayNonUniformIndexing",
        ),
    ],
    ids=range(6),
)
def test_extensions(text, capability):
    assert Capability[capability] in capabilities(written(text))


def test_a_depth_mode_is_passed_on():
    module = frontend.parse_wgsl("@fragment fn f() -> @builtin(frag_depth, greater) f32 { return 1; }")
    assert module.entry_points[0].early_depth_test is ir.EarlyDepthTest.GreaterEqual


@pytest.mark.parametrize(
    "saved", [lambda t: t.replace("\n", "\r\n"), lambda t: "\ufeff" + t, lambda t: t.encode("utf-8-sig")]
)
def test_a_text_gives_the_same_module_however_it_was_saved(saved):
    text = kernel("// Übung\nout[0] = 1;")
    assert written(saved(text), debug=True) == written(text, debug=True)


def test_long_texts_need_no_deep_stack():
    chain = "".join(f"const c{n} = c{n + 1} + 1;" for n in range(2000)) + "const c2000 = 0;"
    assert frontend.parse_wgsl(f"{chain} const_assert c0 == 2000; fn f(a: i32) {{ _ = a {'+ a' * 3000}; }}").functions


def test_the_reader_is_loaded_on_first_use_and_without_the_lifter_or_printer():
    script = """
import sys
from spvfast import frontend
loaded = lambda: [name for name in ("frontend._wgsl", "frontend._lift", "ir._wgsl") if "spvfast." + name in sys.modules]
print(loaded(), len(frontend.parse_wgsl("").functions), loaded())"""
    assert run_python("-c", script).stdout.strip() == b"[] 0 ['frontend._wgsl']"

"""Names, bindings and the spelling of what is printed."""

import re

import pytest

import spvfast
from examples.ir import cooperative_matmul, external_texture
from spvfast import ir
from tests.ir.wgsl.printing import accepted, glsl, lifted
from tests.support.tools import run_python

SAMPLERS = """
    layout(binding = 0) uniform sampler2D albedo;
    layout(binding = 4) uniform sampler2DShadow shadows[2];
    layout(set = 1, binding = 2) uniform texture2D separate;
    layout(set = 1, binding = 2) uniform sampler beside;
    layout(location = 0) out vec4 color;
    float shade(sampler2DShadow map) { return texture(map, gl_FragCoord.xyz); }
    void main() { color = texture(albedo, vec2(shade(shadows[1]))) + texture(sampler2D(separate, beside), vec2(0)); }
"""


def test_samplers_get_bindings_of_their_own():
    module = lifted(glsl(SAMPLERS, "frag"))
    text, report = ir.to_wgsl_with_report(module)
    assert text == accepted(module)
    assert report.samplers == {(0, 0): (0, 5), (0, 4): (0, 6), (1, 2): (1, 3)}
    assert sorted(re.findall(r"@group\((\d)\) @binding\((\d)\) var (.*?);", text)) == [
        ("0", "0", "albedo: texture_2d<f32>"),
        ("0", "4", "shadows: binding_array<texture_depth_2d, 2>"),
        ("0", "5", "albedo_sampler: sampler"),
        ("0", "6", "shadows_sampler: binding_array<sampler_comparison, 2>"),
        ("1", "2", "separate: texture_2d<f32>"),
        ("1", "3", "beside: sampler"),
    ]


def test_the_caller_can_place_the_samplers():
    module = lifted(glsl(SAMPLERS, "frag"))
    text, report = ir.to_wgsl_with_report(module, samplers={(0, 0): (0, 9), (1, 2): (3, 0), (5, 5): (0, 0)})
    assert report.samplers == {(0, 0): (0, 9), (0, 4): (0, 10), (1, 2): (3, 0)}
    assert "@group(3) @binding(0) var beside" in text
    with pytest.raises(spvfast.ValidationError, match=r"\(0, 4\), which is in use"):
        ir.to_wgsl(module, samplers={(0, 0): (0, 4)})
    with pytest.raises(spvfast.ValidationError, match=r"must be \(group, binding\)"):
        ir.to_wgsl(module, samplers={0: 1})


AWKWARD = [
    *("fn", "loop", "target", "self", "filter", "min", "f32", "vec4", "array", "select", "read_write", "function"),
    *("_", "__x", "_e3", "x_1", "x", "x", "9", "a.b", "é", "*/ }\nfn main() {", "main", "A", "is_nan", "value"),
]


def test_any_name_becomes_a_harmless_identifier():
    b = ir.Builder()
    record = ir.struct("min", [ir.StructMember(name, ir.f32) for name in AWKWARD])
    out, privates = b.storage("storage", record), [b.private(name, ir.f32) for name in AWKWARD]
    with b.compute():
        for index, (name, private) in enumerate(zip(AWKWARD, privates, strict=True)):
            local = b.var(b.min(private, out[index]), name=name)
            out[index] = b.select(b.is_nan(local), b.vec(local, 1.0, 2.0, 3.0)[index % 4], local)
    text = accepted(b.finish())
    assert text.isascii()
    assert text.count("fn main(") == 1
    assert {"target_", "min_1", "a_u002e_b"} <= set(re.findall(r"var (\w+)", text))


def test_entry_points_and_overrides_keep_their_names_where_they_can():
    b = ir.Builder()
    b.override("gain2", ir.f32, 1.5)
    b.private("pass1", ir.struct("main", x=ir.f32))
    for stage, name in [(b.vertex, "main"), (b.fragment, "main"), (b.compute, "pass1"), (b.compute, "a::loop")]:
        with stage(name):
            pass
    module = b.finish()
    assert ir.to_wgsl_with_report(module)[1].entry_points == ("main", "main_2", "pass1", "a_loop")
    assert re.findall(r"fn (\w+)", accepted(module)) == ["main", "main_2", "pass1", "a_loop"]
    assert "override gain2: f32 = 1.5f;" in accepted(module)


def test_interpolation_and_blending_are_kept():
    source = """
        layout(location = 0) noperspective centroid in vec2 a; layout(location = 1) sample in float b;
        layout(location = 0, index = 0) out vec4 color; layout(location = 0, index = 1) out vec4 weight;
        void main() { color = a.xyxy; weight = vec4(b); }"""
    text = accepted(lifted(glsl(source, "frag")))
    assert "@location(0) @interpolate(linear, centroid) a" in text
    assert "@location(1) @interpolate(perspective, sample) b" in text
    assert "@location(0) @blend_src(1) weight" in text


def test_immediates_keep_their_offsets():
    source = "layout(push_constant) uniform P { layout(offset = 16) float a; layout(offset = 32) float b[2]; };"
    text = accepted(lifted(glsl(source + "void main() { gl_Position = vec4(a, b[1], 0, 1); }", "vert")))
    assert "struct P {\n    @size(16) padding: u32,\n    @size(16) a: f32,\n    b: array<f32, 2>,\n}" in text


def test_cooperative_matrices_are_in_nagas_spelling():
    """wgpu's Python package cannot turn this extension on, so naga does not judge it here."""
    text = ir.to_wgsl(cooperative_matmul.build())
    assert text.startswith("enable f16;\nenable wgpu_cooperative_matrix;\n")
    assert "var total: coop_mat8x8<f32, C>;" in text
    assert re.findall(r"coopLoadT<(.*?>)>\(&(\w)", text) == [("coop_mat8x8<f16, A>", "a"), ("coop_mat8x8<f16, B>", "b")]
    assert "coopMultiplyAdd(" in text
    assert "coopStoreT(total, &c[" in text
    with pytest.raises(spvfast.UnsupportedError, match="cooperative matrices like coop_mat4x8"):
        b = ir.Builder()
        with b.function("f", {"m": ir.CooperativeMatrix(4, 8, ir.f32, ir.CooperativeRole.A)}):
            pass
        ir.to_wgsl(b.finish())


def test_an_external_texture_stays_one():
    text = ir.to_wgsl(external_texture.build())
    assert ": texture_external;" in text
    assert "textureSampleBaseClampToEdge(" in text


def test_a_long_chain_gives_short_lines():
    b = ir.Builder()
    out, step = b.storage("out", ir.u32), b.override("step", ir.u32, 1, id=0)
    for _ in range(2000):
        step = step ^ 5
    with b.compute():
        value = out.load()
        for _ in range(3000):
            value = value * 3 + step
        out.store(value)
    assert max(map(len, accepted(b.finish(), pipelines=False).splitlines())) < 160


def nested_ifs(depth):
    b = ir.Builder()
    out = b.storage("out", ir.u32)

    def nest(remaining):
        with b.if_(out.load() > remaining):
            nest(remaining - 1) if remaining > 1 else out.store(0)

    with b.compute():
        nest(depth)
    return b.finish()


def test_nesting_is_printed_up_to_the_limit_of_wgsl():
    assert accepted(nested_ifs(ir.MAX_NESTING - 1)).count("if ") == ir.MAX_NESTING - 1


def test_a_copy_of_exponentially_many_parts_is_refused():
    ty = ir.struct("Leaf", [ir.StructMember("m", ir.mat2x2f, row_major=True)])
    for _ in range(24):
        ty = ir.struct("Pair", a=ty, b=ty)
    b = ir.Builder()
    source, target = b.storage("source", ty), b.storage("target", ty)
    with b.compute():
        target.store(source.load())
    with pytest.raises(spvfast.LimitError, match="part by part"):
        ir.to_wgsl(b.finish())


def test_the_printer_is_loaded_on_first_use():
    script = "import sys; from spvfast import ir; print('spvfast.ir._wgsl' in sys.modules, ir.to_wgsl.__name__)"
    assert run_python("-c", script).stdout.split() == [b"False", b"to_wgsl"]

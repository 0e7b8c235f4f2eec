"""Shaders whose WGSL would be wrong, or fail in a pipeline, if it were printed word for word."""

import re
import warnings

import numpy as np
import pytest

from spvfast import LimitError, backend, ir
from tests.ir.wgsl.printing import accepted, assert_same_buffers, glsl, lifted
from tests.support.corpus import CASES, case
from tests.support.tools import compile_glsl
from tests.support.vulkan import Uniform, run_compute
from tests.support.webgpu import Picture, run_wgsl

SUBGROUPS = "".join(
    f"#extension GL_KHR_shader_subgroup_{name} : require\n" for name in ("ballot", "shuffle", "shuffle_relative")
)


def counting(size=64):
    return np.arange(size, dtype=np.uint32)


def words(text, resources, binding=0, **options):
    return np.frombuffer(run_wgsl(text, resources, **options)[binding], np.int32).tolist()


def glsl_case(name):
    source = (CASES / "glsl" / f"{name}.comp").read_text(encoding="utf-8")
    return compile_glsl(source, "comp")


@pytest.mark.parametrize(
    ("name", "first", "expected"),
    [
        ("atomics-on-struct-members", 0, [0, 1, 2, 3, 4, 5, 6, 7, -4, 77, 10, 11, 16, 4, 5, 9, 77]),
        ("ballot-prefix-count", 0, [0, 1, 1, 2]),
        ("memory-barrier-after-barrier", 4, [13, 12, 11, 10]),
        ("varying-shuffle-delta", 0, [0, 0, 4, 4]),
    ],
)
def test_a_case_gives_its_words_as_spirv_and_as_wgsl(name, first, expected):
    module = lifted(case(f"wgsl-{name}"))
    resources = {0: counting(), 1: Uniform(counting())} if name.startswith("atomics") else {0: counting()}
    written = run_compute(backend.write(module, backend.Options(version=(1, 3))), resources)[0]
    assert written.view(np.int32)[first : first + len(expected)].tolist() == expected
    assert words(ir.to_wgsl(module), resources)[first : first + len(expected)] == expected


def test_a_shuffle_by_a_varying_distance_computes_its_lane():
    text = accepted(lifted(case("wgsl-varying-shuffle-delta")))
    assert set(re.findall(r"subgroupShuffle\w*", text)) == {"subgroupShuffle"}


def test_a_helper_is_printed_for_depth_and_for_color():
    text = accepted(lifted(case("wgsl-depth-helper-shared-with-color")))
    assert "var albedo: texture_2d<f32>;" in text
    resources = {0: np.zeros(8, np.float32), 1: Picture("depth16unorm", np.uint16([[[65535]]])), 3: {}}
    resources |= {2: Picture("rgba8unorm", np.uint8([[[255, 51, 102, 153]]])), 4: {"compare": "less"}}
    found = np.frombuffer(run_wgsl(text, resources)[0], np.float32)
    np.testing.assert_allclose(found, [1, 0.2, 0.4, 0.6, 1, 1, 0, 0], atol=1e-6)


def test_a_helper_does_not_widen_the_access_of_a_storage_image_or_make_a_sampler_compare():
    b = ir.Builder()
    image_type = ir.Image(format=ir.StorageFormat.R32Float)
    source, target, depth = b.resource("source", image_type), b.resource("target", image_type), ir.Image()
    shadow, plain, compare = b.resource("shadow", depth), *(b.resource(n, ir.Sampler()) for n in ("plain", "compare"))
    with b.function("width", {"image": image_type, "unused": ir.Sampler()}, result=ir.u32) as width:
        b.return_(b.image_size(width.arguments[0]).x)
    with b.function("outer", {"image": image_type, "unused": ir.Sampler()}, result=ir.u32) as outer:
        b.return_(width(*outer.arguments))
    with b.compute():
        lit = b.sample(shadow, (0, 0), sampler=compare, depth_ref=0.5, level=0)
        b.image_store(target, b.vec(outer(source, plain), outer(target, compare)), lit)
    text = accepted(b.finish())
    assert "var source: texture_storage_2d<r32float, read>;" in text
    assert "var plain: sampler;" in text


def test_the_copies_of_a_function_are_limited():
    b = ir.Builder()
    color, depth, sampler = b.resource("a", ir.Image()), b.resource("b", ir.Image()), b.resource("c", ir.Sampler())
    with b.function("many", {f"image{n}": ir.Image() for n in range(7)}) as many:
        pass
    with b.compute():
        b.var(b.sample(depth, (0, 0), sampler=sampler, depth_ref=0.5, level=0))
        for mix in range(65):
            many(*(depth if mix >> bit & 1 else color for bit in range(7)))
    with pytest.raises(LimitError, match="'many' is given more than 64 mixes"):
        ir.to_wgsl(b.finish())


def test_a_barrier_for_other_workgroups_gives_a_warning():
    module = lifted(case("wgsl-device-scope-barrier"))
    with pytest.warns(RuntimeWarning, match="orders memory only within a workgroup"):
        ir.to_wgsl(module)
    assert len(ir.to_wgsl_with_report(module)[1].warnings) == 1
    plain = "layout(binding = 0) buffer B { uint x, y; }; void main() { x = 1; memoryBarrier(); barrier(); y = x; }"
    with warnings.catch_warnings(action="error"):
        assert "storageBarrier();" in ir.to_wgsl(lifted(glsl(plain)))


def test_a_loop_ends_after_its_callee_discards():
    text = accepted(lifted(case("wgsl-discard-in-callee-ends-loop")))
    assert re.search(r"discard;\s+discarded = true;", text)
    assert re.search(r"miss\w*\(\);\s+if discarded \{\s+return", text)


@pytest.mark.parametrize(
    "shader",
    [
        lambda: case("wgsl-point-size-one"),
        lambda: glsl("void set() { gl_PointSize = 1; } void main() { if (gl_VertexIndex > 0) set(); }", "vert"),
    ],
)
def test_a_point_size_of_one_is_left_out(shader):
    assert "-> @builtin(position) vec4<f32> {" in accepted(lifted(shader()))


def test_nan_differs_from_itself():
    resources = {0: counting(), 1: counting()}
    assert words(ir.to_wgsl(lifted(glsl_case("wgsl-not-equal-nan"))), resources, 1)[0] == 1


def test_an_override_drops_the_bits_that_it_shifts_out():
    resources = {0: np.uint32([0x1234567F]), 1: counting()}
    assert words(ir.to_wgsl(lifted(glsl_case("wgsl-override-shift"))), resources, 1)[0] == 0x12345670


@pytest.mark.parametrize("ty", [ir.i32, ir.u32], ids=str)
@pytest.mark.parametrize(("first", "second"), [(-(2**31), -1), (-7, 0), (2**31 - 1, 3), (-5, 33)])
def test_overrides_wrap_and_divide_as_the_run_time_does(ty, first, second):
    b = ir.Builder()
    out = b.storage("out", ir.Array(ty))
    x, y = b.override("x", ty, 1), b.override("y", ty, 1)

    def results(x, y):
        count = y.astype(ir.u32)
        bits = ((x > 0) & (y > 0) | (x < y)).astype(ty)
        return [x / y, x % y, x << count, x >> count, x * y, x + x, 0 - x, b.clamp(3, x, y), bits]

    derived = results(x, y)
    with b.compute():
        for index, value in enumerate([*derived, *results(x, y), *results(out[40], y), *results(out[40], out[41])]):
            out[index] = value
    given = np.int32([first, second]).view(np.int32 if ty is ir.i32 else np.uint32)
    buffer = np.zeros(42, given.dtype)
    buffer[40:] = given
    found = words(ir.to_wgsl(b.finish()), {0: buffer}, constants={"0": float(given[0]), "1": float(given[1])})
    assert found[:27] == found[27:36] * 3


def test_subgroup_ids_in_a_workgroup_of_several_rows():
    found = words(accepted(lifted(glsl_case("wgsl-subgroup-in-2d-workgroup"))), {0: counting(), 1: counting()}, 1)
    assert found == run_compute(glsl_case("wgsl-subgroup-in-2d-workgroup"), {0: counting(), 1: counting()})[1].tolist()


@pytest.mark.parametrize("rows", ["local_size_y = 3", "local_size_y = 3, local_size_y_id = 0"])
def test_a_flattened_workgroup_keeps_its_ids_masks_and_shuffles(rows):
    data = glsl(f"""{SUBGROUPS}
        layout(local_size_x = 4, {rows}, local_size_z = 2) in;
        layout(binding = 0) buffer Results {{ uvec4 results[24][8]; }};
        uint shuffled(uint x) {{ return subgroupShuffleDown(x, ~x & 1) * 100 + subgroupShuffleXor(x, x & 3); }}
        void main() {{
            uint i = gl_LocalInvocationIndex;
            results[i] = uvec4[](
                uvec4(gl_LocalInvocationID, gl_SubgroupID), uvec4(gl_GlobalInvocationID, shuffled(i)),
                gl_SubgroupEqMask, gl_SubgroupGeMask, gl_SubgroupGtMask, gl_SubgroupLeMask, gl_SubgroupLtMask,
                uvec4(gl_WorkGroupSize, subgroupBallotFindMSB(subgroupBallot(i % 3 == 0))));
        }}""")
    assert_same_buffers(data, {0: np.zeros(24 * 32, np.uint32)})

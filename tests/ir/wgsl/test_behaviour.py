"""Our WGSL, run through wgpu, does what the SPIR-V does on the same driver."""

import numpy as np
import pytest
from hypothesis import given, settings

from spvfast import backend, ir
from tests.ir.wgsl.printing import assert_same_buffers, glsl, lifted
from tests.support import spirv_tools
from tests.support.programs import WGSL_FEATURES, programs
from tests.support.vulkan import Sampler, Texture, Uniform, draw, run_compute
from tests.support.webgpu import draw_wgsl, run_wgsl

FEATURES = WGSL_FEATURES | {"row_major", "fall_through", "overrides", "f16", "f64", "int64"}
RANDOM = np.random.default_rng(9)
FLOATS = RANDOM.uniform(-4, 4, 256).astype(np.float32)
INTEGERS = RANDOM.integers(-(2**31), 2**31, 256, np.int32)


def zeros(dtype=np.float32):
    return np.zeros(256, dtype)


@settings(max_examples=10)
@given(programs(FEATURES, policy="Unchecked"))
def test_a_generated_program_gives_the_same_buffers(program):
    binary = backend.write(program.module, program.options(version=(1, 5)))
    expected = run_compute(binary, program.resources, specialization=program.overrides)
    constants = {str(id): float(value) for id, value in program.overrides.items()}
    found = run_wgsl(ir.to_wgsl(program.module), program.resources, constants=constants)
    program.check(found)
    assert found == {binding: contents.tobytes() for binding, contents in expected.items()}


MEMBERS = {
    "padded arrays": "float a; float b[3]; vec2 c[2]; vec3 d; float e;",
    "narrow matrices": "float a; mat2 b; mat3x2 c[2]; Inner d; Outer e;",
    "row-major matrices": "layout(row_major) mat4x3 a; layout(row_major) mat2x3 b[2]; layout(row_major) Inner c;",
    "arrays of structs": "Small a[3]; float b; Inner c[2][2]; Small d; float e;",
    "offsets out of order": "layout(offset = 64) vec4 a; layout(offset = 16) float b; layout(offset = 96) Small c;",
}


@pytest.mark.parametrize("members", MEMBERS)
@pytest.mark.parametrize(
    ("source", "target"),
    [("std140) uniform", "scalar) buffer"), ("scalar) buffer", "std140) buffer"), ("std430) buffer", "std430) buffer")],
)
def test_every_scalar_of_a_block_keeps_its_offset(members, source, target):
    """Whole members are copied between two layouts. The words between the scalars must stay as they were."""
    names = [declaration.split()[-1][0] for declaration in MEMBERS[members].split(";")[:-1]]
    data = glsl(f"""
        struct Small {{ float x; }};
        struct Inner {{ vec3 v; mat3x2 m; }};
        struct Outer {{ float x; Inner inner; }};
        layout(binding = 0, {target} Target {{ {MEMBERS[members]} }} target;
        layout(binding = 1, {source} Source {{ {MEMBERS[members]} }} source;
        void main() {{ {" ".join(f"target.{name} = source.{name};" for name in names)} }}""")
    assert_same_buffers(data, {0: -np.ones(256, np.float32), 1: Uniform(FLOATS) if "uniform" in source else FLOATS})


def test_parts_of_rearranged_members_are_reached_by_computed_indices():
    data = glsl("""
        layout(local_size_x = 2) in;
        layout(binding = 0, scalar) buffer Target { layout(row_major) mat2x3 rows; vec3 v[2]; float sums[]; };
        layout(binding = 1, scalar) uniform Loose { float first; vec3 odd; };
        layout(binding = 2, std140) uniform Source { mat3x2 narrow; layout(row_major) mat2x4 wide[2]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            rows[i] = odd * narrow[i + 1][i];
            rows[i][i] += wide[i][1 - i][i + 2];
            v[i][i + 1] = odd[i];
            sums[i] = dot(wide[1 - i][i], vec4(odd, first)) + sums.length();
        }""")
    found = run_wgsl(ir.to_wgsl(lifted(data)), {0: zeros(), 1: Uniform(FLOATS), 2: Uniform(FLOATS)})[0]
    # numpy is the judge, because lavapipe crashes on glslang's binary.
    first, odd, narrow, wide = FLOATS[0], FLOATS[1:4], FLOATS[:12].reshape(3, 4), FLOATS[12:44].reshape(2, 4, 4)
    expected = zeros()
    rows, v, sums = expected[:6].reshape(3, 2), expected[6:12].reshape(2, 3), expected[12:]
    for i in range(2):
        rows[:, i] = odd * narrow[i + 1, i]
        rows[i, i] += wide[i, i + 2, 1 - i]
        v[i, i + 1] = odd[i]
        sums[i] = wide[1 - i, :, i] @ [*odd, first] + len(sums)
    np.testing.assert_allclose(np.frombuffer(found, np.float32), expected, atol=1e-4)


def test_plain_scalars_that_are_used_as_atomics():
    data = glsl("""
        layout(local_size_x = 8) in;
        struct Cell { uint hits; int plain; uvec2 pair; };
        layout(binding = 0) buffer Cells { Cell copy[2]; Cell cells[2]; int winners; uint claimed; };
        shared uint total;
        void main() {
            uint i = gl_LocalInvocationIndex;
            if (i == 0) total = 5;
            memoryBarrierShared();
            barrier();
            atomicAdd(total, i);
            atomicMax(cells[i & 1].hits, i * 3);
            atomicOr(cells[1].pair[i & 1], 1u << i);
            if (atomicCompSwap(claimed, 0, 77) == 0) atomicAdd(winners, 1);
            memoryBarrierBuffer();
            barrier();
            if (i == 0) { copy = cells; cells[0] = Cell(total, -1, uvec2(2, 3)); }
        }""")
    assert_same_buffers(data, {0: zeros(np.uint32)})


@pytest.mark.parametrize("flags", [[], ["-O"]], ids=["plain", "optimized"])
def test_control_flow_and_pointer_arguments(flags):
    data = glsl("""
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Results { int results[]; };
        layout(binding = 1) readonly buffer Numbers { int numbers[]; };
        int stir(inout int a, out int b) { b = a >> 3; return a = a * 31 + 7; }
        void main() {
            uint id = gl_LocalInvocationIndex;
            int x = numbers[id], pair[2] = {1, 2};
            for (int i = 0; i < 6; i++, x += pair[1]) {
                switch ((x >> 4) & 7) {
                    case 0: case 5: x += 3;
                    default: x ^= i; if ((x & 2) == 0) continue;
                    case 1: x = stir(pair[x & 1], x) + x; break;
                    case 2: if (x > 0) break; x = -x;
                    case 3: x -= 11;
                }
                if (x < i) x++; else if (x < -i || pair[0] > x) x = ~x; else if (stir(x, pair[0]) < 0) break;
            }
            do { int old = pair[0]; pair[0] = pair[1]; pair[1] = old - (x - 5); x >>= 9; } while (x > 0);
            results[id] = x + pair[0] * 3 + pair[1];
        }""")
    assert_same_buffers(spirv_tools.optimize(data, *flags), {0: zeros(np.int32), 1: INTEGERS})


def test_the_functions_that_wgsl_lacks():
    data = glsl("""
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0, std430) buffer Results { mat4 a; mat3 b; mat2 c; mat2x4 d; vec4 e[8]; ivec4 f; };
        layout(binding = 1, std430) readonly buffer Numbers { mat4 m; vec4 u, v; };
        const float INFINITY = 1.0 / 0.0;
        vec2 limits = vec2(INFINITY, -1.0);
        void main() {
            a = inverse(m); b = inverse(mat3(m)); c = inverse(mat2(m)); d = outerProduct(u, v.xy);
            e[0] = mod(u, v);
            e[1] = modf(u, e[2]);
            e[3] = frexp(v, f);
            e[4] = vec4(normalize(u.x), reflect(u.y, 1.0), faceforward(u.z, v.x, v.y), refract(-1.0, sign(u.w), 0.5));
            e[5] = vec4(isinf(vec4(limits, u.x, -INFINITY)));
            e[6] = vec4(isnan(vec2(uintBitsToFloat(floatBitsToUint(u.x) | 0x7fc00000u), limits.x)), 1e-40, 0.1);
            e[7] = vec4(unpackFloat2x16(packFloat2x16(f16vec2(u.xy)) ^ 0x8000u), unpackDouble2x32(double(u.z)).yx >> 8);
            e[7].w += float(packDouble2x32(floatBitsToUint(v.xy)));
        }""")
    assert_same_buffers(data, {0: zeros(), 1: FLOATS}, tolerance=1e-4)


def test_subgroup_operations():
    extensions = ["vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "quad"]
    data = glsl(
        "".join(f"#extension GL_KHR_shader_subgroup_{name} : require\n" for name in extensions)
        + """layout(local_size_x = 8) in;
        layout(binding = 0) buffer Results { ivec4 results[8][4]; };
        layout(binding = 1) readonly buffer Numbers { int numbers[]; };
        void main() {
            uint id = gl_SubgroupInvocationID;
            int x = numbers[id];
            bool odd = (x & 1) != 0;
            results[id][0] = ivec4(subgroupMin(x), subgroupInclusiveAdd(x), subgroupExclusiveMul(x), subgroupXor(odd));
            results[id][1] = ivec4(subgroupBallot(odd).x, subgroupAny(odd), subgroupAllEqual(x), subgroupAllEqual(7));
            results[id][2] = ivec4(subgroupShuffleXor(odd, 3), subgroupQuadSwapDiagonal(x), subgroupBroadcast(x, 2), 0);
            if (id > 2) results[id][3].xy = ivec2(subgroupElect(), subgroupBroadcastFirst(x));
        }"""
    )
    assert_same_buffers(data, {0: zeros(np.int32), 1: INTEGERS})


def test_constants_wrap_as_at_run_time_where_wgsl_would_refuse_them():
    b = ir.Builder()
    out, large = b.storage("out", ir.Array(ir.i32, 256)), b.override("large", ir.i32, 2**31 - 1, id=1)
    with b.compute():
        x = out[100].load() - 77
        wide = x.astype(ir.u32).astype(ir.i64)
        values = [x << 33, x / 0, x % 0, large + large, x >> large.astype(ir.u32), x - (-(2**31)), x - (x - 3)]
        values += [b.math(ir.MathFunction.FloorMod, x, 5), (wide >> 31).astype(ir.i32), b.clamp(x, 5, 2)]
        for index, value in enumerate(values):
            out[index] = value
    assert_same_buffers(b.finish(), {0: zeros(np.int32)})


def test_a_load_is_not_moved_past_a_store():
    b = ir.Builder()
    out = b.storage("out", ir.Array(ir.i32, 256))
    with b.compute():
        index, old = out[0].load() & 7, out[1].load()
        element = out[index + 8]
        out[0], out[1] = index + 1, 5
        element.store(old + 1)
    assert_same_buffers(b.finish(), {0: INTEGERS})


def test_a_triangle_keeps_its_pixels():
    varyings = "layout(location = 0) {0} mat2 basis; layout(location = 2) flat {0} int tint[2];"
    vertex = glsl(
        varyings.format("out")
        + """void main() {
            vec2 corner = vec2[](vec2(-1, -0.9), vec2(-0.2, 1), vec2(0.9, -0.6))[gl_VertexIndex];
            gl_Position = vec4(corner, 0, 1);
            basis = mat2(corner * 0.5 + 0.5, corner.yx);
            tint = int[](2, 3);
        }""",
        "vert",
    )
    fragment = glsl(
        varyings.format("in")
        + """layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) out vec4 color;
        vec4 look(sampler2D image, vec2 at) { return texture(image, at); }
        void cut(float x) { if (x > 0.75) discard; }
        void main() {
            color = look(picture, basis[0]) * tint[0] + basis[1].xyxy * tint[1];
            for (float x = basis[0].x; x > 0.75;) cut(x);
        }""",
        "frag",
    )
    image = RANDOM.integers(1, 256, (4, 4, 4), np.uint8)
    expected = draw(vertex, fragment, {0: Texture(image, Sampler("LINEAR"))})["color"]
    assert 20 < expected.any(axis=2).sum() < 200
    text, report = ir.to_wgsl_with_report(lifted(fragment))
    found = draw_wgsl(ir.to_wgsl(lifted(vertex)), text, image, report.samplers[0, 0][1])
    np.testing.assert_allclose(found[::-1], expected, atol=1e-3)  # WebGPU's y axis points up.

"""A lifted shader runs on every device that its input runs on, and hardening leaves no way round its checks."""

import numpy as np
import pytest

import spvfast
from spvfast import LimitError
from spvfast.cli._harden import harden
from tests.frontend.lifting import (
    assembled,
    assert_same,
    compiled,
    declared,
    gained_capabilities,
    hardened,
    optimized,
    round_trip,
    run,
)
from tests.support import spirv_tools
from tests.support.interface import interface
from tests.support.tools import compile_glsl
from tests.support.vulkan import Storage, TexelBuffer, Uniform, run_compute
from tests.support.writing import READ_ZERO_SKIP_WRITE, RESTRICT

REWRITES = pytest.mark.parametrize(
    "rewrite", [round_trip, hardened, lambda data: hardened(data, RESTRICT)], ids=["write", "zero", "clamp"]
)
NARROW = """#extension GL_EXT_shader_16bit_storage : require
    #extension GL_EXT_shader_8bit_storage : require
    struct Cell { f16vec2 half2; int16_t s; uint16_t u; i8vec2 b; uint8_t c; };
    layout(binding = 2) buffer Cells { Cell cells[]; };
    layout(binding = 3) uniform Fixed { f16vec4 colors[16]; };
    void main() {
        put(vec2(cells[ID].half2)); put(int(cells[ID].s)); put(uint(cells[ID].u)); put(ivec2(cells[ID].b).y);
        put(uint(cells[ID].c)); put(vec4(colors[ID]));
        cells[16 + ID].half2 = f16vec2(reals[ID].xy);
        cells[16 + ID].s = int16_t(integers[ID].x); cells[16 + ID].u = cells[ID].u;
        cells[16 + ID].b = i8vec2(integers[ID].zw); cells[16 + ID].c = uint8_t(uint(integers[ID].y));
    }"""


@REWRITES
def test_narrow_types_are_moved_and_converted_without_their_arithmetic(rewrite):
    data = compiled(NARROW)
    assert not declared(data) & {"Float16", "Int16", "Int8"}
    assert not gained_capabilities(data, rewrite(data))
    halves = np.linspace(-9, 9, 192, dtype=np.float16)
    resources = {2: halves, 3: Uniform(halves)}
    assert_same(run(data, resources), run(rewrite(data), resources))


@REWRITES
def test_narrow_varyings_need_no_arithmetic_either(rewrite):
    """They are only validated, because lavapipe cannot compile the input."""
    head = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
    vertex = """layout(location = 0) out f16vec2 shade[2]; layout(location = 2) flat out int16_t id;
        void main() {
            vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
            gl_Position = vec4(4 * corner - 1, 0, 1);
            shade[0] = f16vec2(corner); shade[1] = f16vec2(1 - corner); id = int16_t(gl_VertexIndex - 7);
        }"""
    fragment = """layout(location = 0) in f16vec2 shade[2]; layout(location = 2) flat in int16_t id;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(vec2(shade[int(gl_FragCoord.x) & 1]), int(id), 1); }"""
    stages = [compiled(head + vertex, "vert"), compiled(head + fragment, "frag")]
    for stage in stages:
        assert not declared(stage) & {"Float16", "Int16"}
        assert not gained_capabilities(stage, rewrite(stage))
        assert interface(rewrite(stage)) == interface(stage)
        spirv_tools.validate(rewrite(stage), "vulkan1.2")


DESCRIPTORS = """#extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 2) uniform sampler2D textures[4];
    layout(binding = 3) buffer Each { int word; } buffers[4];
    vec4 corner(sampler2D image) { return textureLod(image, vec2(0), 0); }
    void main() { for (int i = 0; i < 4; i++) { put(corner(textures[TEXTURE])); put(buffers[BUFFER].word); } }"""


@pytest.mark.parametrize("prepare", [bytes, optimized])
@pytest.mark.parametrize(
    ("texture", "buffer", "kinds"),
    [("i", "i", []), ("nonuniformEXT(ID)", "i", ["SampledImage"]), ("i", "nonuniformEXT(ID)", ["StorageBuffer"])],
)
def test_an_index_is_non_uniform_only_where_the_input_says_so(prepare, texture, buffer, kinds):
    output = hardened(prepare(compiled(DESCRIPTORS.replace("TEXTURE", texture).replace("BUFFER", buffer))))
    spirv_tools.validate(output, "vulkan1.2")
    expected = {f"{kind}ArrayNonUniformIndexing" for kind in kinds} | {"ShaderNonUniform" for _ in kinds}
    assert {name for name in declared(output) if "NonUniform" in name} == expected


def test_a_read_only_image_stays_so_when_it_is_passed():
    """Without NonWritable, a fragment stage needs the feature fragmentStoresAndAtomics."""
    source = """#extension GL_EXT_shader_image_load_formatted : require
        layout(binding = 0) readonly uniform image2D image; layout(location = 0) out vec4 color;
        vec4 corner(readonly image2D any) { return imageLoad(any, ivec2(0)); }
        void main() { color = corner(image); }"""
    assert "NonWritable" in spirv_tools.disassemble(hardened(compiled(source, "frag")))


def test_a_buffer_block_stays_one_for_a_device_without_the_extension():
    source = """#version 450
        struct Pair { int a; int b; };
        layout(binding = 0) buffer Out { Pair first; int rest[]; }; layout(binding = 1) uniform In { Pair given; };
        void main() { first = given; rest[given.a] = rest.length(); }"""
    data = compile_glsl(source, target="vulkan1.0")
    output = hardened(data)
    spirv_tools.validate(output, "vulkan1.0")
    assert not declared(output, "OpExtension")
    assert run_compute(output, {0: np.zeros(4, np.int32), 1: Uniform(np.int32([1, 7, 0, 0]))})[0].tolist() == [
        1,
        7,
        0,
        2,
    ]


def test_a_broadcast_from_a_computed_lane_needs_no_shuffle():
    source = """#extension GL_KHR_shader_subgroup_ballot : require
        void main() { for (uint lane = 0; lane < 4; lane++) put(subgroupBroadcast(integers[ID].x, lane)); }"""
    data = compiled(source)
    assert not gained_capabilities(data, round_trip(data))
    assert_same(run(data), run(round_trip(data)))


@pytest.mark.parametrize("step", [3, -3])
def test_stepping_a_device_address_needs_no_64_bit_integers(step):
    declarations = f"""%far = OpTypePointer PhysicalStorageBuffer %uint %v2 = OpTypeVector %uint 2
        %step = OpConstant %int {step} %to_pair = OpTypePointer PushConstant %v2 %Push = OpTypeStruct %v2
        %to_push = OpTypePointer PushConstant %Push %push = OpVariable %to_push PushConstant"""
    body = """%at = OpAccessChain %to_pair %push %u0 %pair = OpLoad %v2 %at %base = OpBitcast %far %pair
        %moved = OpPtrAccessChain %far %base %step %word = OpLoad %uint %moved Aligned 4 OpStore %out %word OpReturn"""
    notes = "OpDecorate %far ArrayStride 4 OpDecorate %Push Block OpMemberDecorate %Push 0 Offset 0"
    preamble = 'OpCapability PhysicalStorageBufferAddresses OpExtension "SPV_KHR_physical_storage_buffer"'
    text = spirv_tools.disassemble(assembled(body, declarations, notes, preamble))
    data = spirv_tools.assemble(text.replace("Logical", "PhysicalStorageBuffer64"), "spv1.3")
    assert not gained_capabilities(data, round_trip(data))
    resources = {0: np.zeros(16, np.uint32), 1: np.arange(16, dtype=np.uint32)}
    found = run_compute(round_trip(data), resources, push_constants=lambda address: np.uint64(address(1) + 32))
    assert found[0][0] == 8 + step


def test_harden_keeps_the_inputs_choice_among_capabilities():
    source = "void main() { gl_FragDepth = gl_PrimitiveID; }"
    text = spirv_tools.disassemble(compiled(source, "frag")).replace("Capability Geometry", "Capability Tessellation")
    assert declared(hardened(spirv_tools.assemble(text, "spv1.5"))) == {"Shader", "Tessellation"}


def test_a_capability_that_the_input_left_out_is_said():
    text = spirv_tools.disassemble(compiled("void main() { gl_ClipDistance[0] = 1; }", "vert"))
    data = spirv_tools.assemble(text.replace("OpCapability ClipDistance", ""), "spv1.5")
    assert harden(spvfast.loads(data), READ_ZERO_SKIP_WRITE)[1] == [
        "the output declares capabilities that the input does not: ClipDistance"
    ]


@pytest.mark.parametrize(
    "use",
    [
        "%to = OpAccessChain %to_word %buffer %u0 %constant OpStore %to %u7",
        "%v = OpVectorInsertDynamic %v2 %blank %u7 %computed %x = OpCompositeExtract %uint %v 1 OpStore %out %x",
        "%x = OpVectorExtractDynamic %uint %sevens %computed OpStore %out %x",
    ],
)
def test_no_kind_of_64_bit_index_is_cut_short(use):
    declarations = """%long = OpTypeInt 64 1 %constant = OpConstant %long 0x100000001 %v2 = OpTypeVector %uint 2
        %blank = OpConstantNull %v2 %sevens = OpConstantComposite %v2 %u7 %u7"""
    body = f"%computed = OpBitwiseOr %long %constant %constant {use} OpReturn"
    data = assembled(body, declarations, preamble="OpCapability Int64")
    assert not run_compute(hardened(data), {0: np.zeros(16, np.uint32)})[0].any()


def test_writes_and_atomics_past_a_texel_buffer_are_guarded():
    source = """#version 460
        layout(binding = 0, r32i) uniform iimageBuffer texels; layout(binding = 1) buffer B { int at[2]; int seen[2]; };
        void main() {
            for (int i = 0; i < 2; i++) {
                imageStore(texels, at[i], ivec4(5));
                seen[i] = imageAtomicAdd(texels, at[i], 2);
            }
        }"""
    output = hardened(compile_glsl(source))
    resources = {0: TexelBuffer(np.zeros((4, 1), np.int32), storage=True), 1: Storage(np.int32([3, 4, -1, -1]))}
    found = run_compute(output, resources)
    assert (found[0].ravel().tolist(), found[1][2:].tolist()) == ([0, 0, 0, 7], [5, 0])
    # lavapipe checks texels itself, so only the code can show that we do.
    assert spirv_tools.disassemble(output).count("OpImageQuerySize") == 2


def test_a_minimum_against_the_sign_is_atomic_and_spares_helpers():
    source = "layout(binding = 2) buffer B { uint lowest; }; void main() { atomicMin(lowest, VALUE); }"

    def signed(value, stage):
        text = spirv_tools.disassemble(compiled(source.replace("VALUE", value), stage))
        return round_trip(spirv_tools.assemble(text.replace("OpAtomicUMin", "OpAtomicSMin"), "spv1.5"))

    assert run(signed("ID - 9", "comp"), {2: np.int32([3])})[2].tolist() == [-9]
    assert "HelperInvocation" in spirv_tools.disassemble(signed("1", "frag"))


def test_functions_that_take_arrays_of_descriptors_cannot_multiply_without_end():
    count = 9
    names = [f"t{n}" for n in range(count)]
    parameters = ", ".join(f"sampler2D {name}[1]" for name in names)
    source = "".join(f"layout(binding = {2 + n}) uniform sampler2D g{n}[1];" for n in range(count))
    source += f"void f0({parameters}) {{}}"
    rotated, swapped = ", ".join(names[1:] + names[:1]), ", ".join([names[1], names[0], *names[2:]])
    for level in range(1, 30):
        source += f"void f{level}({parameters}) {{ f{level - 1}({rotated}); f{level - 1}({swapped}); }}"
    source += f"void main() {{ f29({', '.join(f'g{n}' for n in range(count))}); }}"
    with pytest.raises(LimitError, match="instances of functions"):
        round_trip(compiled(source))

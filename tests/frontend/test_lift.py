"""What the lifted IR looks like, and what survives in the module that is written from it."""

import re

import pytest

import spvfast
from spvfast import frontend, ir
from tests.frontend.lifting import assembled, compiled, round_trip, shader
from tests.support import spirv_tools
from tests.support.interface import interface
from tests.support.tools import compile_glsl
from tests.support.words import spread_ids


def lift(data):
    return frontend.lift(spvfast.loads(data))


def written(data):
    """The valid text of a module after the round trip."""
    data = round_trip(data, debug=True)
    spirv_tools.validate(data, "vulkan1.3", scalar_layout=True)
    return spirv_tools.disassemble(data, spirv_tools.NO_HEADER | spirv_tools.FRIENDLY_NAMES)


def outline(block):
    """The statements of a block by class, with those that they hold, and without Emit."""
    kept = [statement for statement in block if not isinstance(statement, ir.Emit)]
    return [(type(s).__name__, *map(outline, ir.blocks(s))) if ir.blocks(s) else type(s).__name__ for s in kept]


def test_inputs_become_arguments_and_outputs_the_result():
    source = """
        layout(location = 2) centroid in vec2 at;
        layout(location = 5) flat in int unused;
        layout(location = 0, index = 1) out vec4 colour;
        void main() { colour = vec4(at, gl_FragCoord.zw); gl_FragDepth = 0; }"""
    module = lift(compiled(source, "frag"))
    (entry_point,) = module.entry_points
    assert (entry_point.name, entry_point.stage) == ("main", ir.ShaderStage.Fragment)
    assert {(a.name, a.ty, a.binding) for a in entry_point.function.arguments} == {
        ("at", ir.vec2f, ir.Location(2, sampling=ir.Sampling.Centroid)),
        ("unused", ir.i32, ir.Location(5, ir.Interpolation.Flat)),
        ("gl_FragCoord", ir.vec4f, ir.BuiltIn.Position),
    }
    outputs = {member.name: member.binding for member in entry_point.function.result.ty.members}
    assert outputs == {"colour": ir.Location(0, blend_src=1), "gl_FragDepth": ir.BuiltIn.FragDepth}
    assert not module.global_variables
    assert not module.functions


def test_built_ins_that_are_declared_but_never_written_stay_unwritten():
    text = written(compiled("void main() { gl_Position = vec4(1); }", "vert"))
    assert re.findall(r"BuiltIn (\w+)", text) == ["Position"]


def test_names_and_specialization_constants_are_kept():
    module = lift(shader("specialized.comp"))
    assert {
        o.id: (o.name, o.ty, module.global_expressions[o.init].value) for o in module.overrides if o.id is not None
    } == {
        0: ("COUNT", ir.i32, 3),
        1: ("SCALE", ir.f32, 0.5),
        2: ("FLIP", ir.bool_, False),
        7: ("UNUSED", ir.u32, 9),
    }
    assert {"TWICE", "MIXED"} <= {override.name for override in module.overrides}
    assert {"started", "scratch", "cursor"} <= {variable.name for variable in module.global_variables}
    assert {"own", "i"} <= {local.name for local in module.entry_points[0].function.local_variables}
    assert {(function.name, function.arguments[0].name) for function in module.functions} == {
        ("put", "x"),
        ("put", "v"),
    }
    blocks = {variable.ty.name: variable.ty for variable in module.global_variables if variable.binding}
    assert [member.name for member in blocks["Numbers"].members] == ["integers", "reals", "specials"]


def test_a_for_loop_comes_back_as_one_loop_with_one_test():
    data = compiled("void main() { for (int i = 0; i < integers[0].x; i++) results[0][i] = 1; }")
    (loop,) = [item for item in outline(lift(data).entry_points[0].function.body) if item != "Store"]
    assert loop == ("Loop", [("If", ["Break"], []), "Store"], ["Store"])


def test_only_precise_arithmetic_is_marked():
    source = "void main() { vec4 a = reals[ID]; precise float x = a.x * a.y + a.z; put(x); put(a.w * a.w - a.x); }"
    text = written(compiled(source))
    marked = re.findall(r"OpDecorate (%\w+) NoContraction", text)
    assert sorted(re.search(rf"{id} = (\w+)", text)[1] for id in marked) == ["OpFAdd", "OpFMul"]


@pytest.mark.parametrize(
    "memory_model", ["", "#extension GL_KHR_memory_scope_semantics : require\n#pragma use_vulkan_memory_model\n"]
)
def test_memory_qualifiers_survive_as_decorations_or_operands(memory_model):
    source = f"""{memory_model}
        layout(binding = 2) buffer A {{ int plain; coherent int seen; }} a;
        layout(binding = 3) volatile buffer B {{ int x; }} b;
        layout(binding = 4) writeonly buffer C {{ int x; }} c;
        layout(binding = 5, r32i) coherent readonly uniform iimage2D d;
        void main() {{ c.x = a.seen + b.x + imageLoad(d, ivec2(0)).x; }}"""
    found = set(re.findall(r"OpDecorate %([a-d]) (Coherent|Volatile|Non\w+able)", written(compiled(source))))
    needed = {("a", "Coherent"), ("b", "Volatile"), ("c", "NonReadable"), ("d", "Coherent"), ("d", "NonWritable")}
    assert found - {("b", "Coherent")} == needed


def test_an_atomic_that_releases_and_acquires_stands_between_barriers():
    source = """#extension GL_KHR_memory_scope_semantics : require
        void main() {
            atomicAdd(results[0][0], 1, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
        }"""
    assert re.findall("OpMemoryBarrier|OpAtomic", written(compiled(source))) == [
        "OpMemoryBarrier",
        "OpAtomic",
        "OpMemoryBarrier",
    ]


def test_a_non_uniform_descriptor_stays_marked():
    source = """#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 2) uniform sampler2D textures[];
        void main() { put(textureLod(textures[nonuniformEXT(ID)], vec2(0), 0)); }"""
    text = written(compiled(source))
    image = re.search(r"OpImageSampleExplicitLod %\w+ (%\w+)", text)[1]
    assert f"OpDecorate {image} NonUniform" in text


def test_execution_modes_attachments_and_printf_survive():
    source = """#extension GL_EXT_debug_printf : require
        layout(early_fragment_tests) in;
        layout(input_attachment_index = 3, binding = 1) uniform subpassInputMS before;
        layout(binding = 2, r32ui) uniform uimageBuffer counts;
        layout(location = 0) out vec4 colour;
        void main() {
            colour = subpassLoad(before, gl_SampleID);
            debugPrintfEXT("seen %u", imageAtomicAdd(counts, 1, 1));
        }"""
    data = compiled(source, "frag")
    assert interface(round_trip(data)) == interface(data)
    assert '"seen %u"' in written(data)
    assert "Invariant" in written(shader("triangle.vert"))


def test_cooperative_matrices_of_a_fixed_size_lift():
    source = """#version 460
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #define TILE(use) coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUse##use>
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { float data[]; };
        void main() {
            TILE(A) a; TILE(B) b;
            coopMatLoad(a, data, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
            coopMatLoad(b, data, 64, 8, gl_CooperativeMatrixLayoutColumnMajor);
            TILE(Accumulator) c = coopMatMulAdd(a, b, TILE(Accumulator)(0));
            coopMatStore(c * 2.0, data, 128, 8, gl_CooperativeMatrixLayoutRowMajor);
        }"""
    module = lift(data := compile_glsl(source, target="vulkan1.3"))
    loads = [node for node in module.entry_points[0].function.expressions if isinstance(node, ir.CooperativeLoad)]
    assert [(str(load.ty.role), load.row_major) for load in loads] == [("A", True), ("B", False)]
    assert "OpCooperativeMatrixMulAddKHR" in written(data)


def test_entry_points_share_functions_and_keep_their_own_interfaces():
    stages = [spvfast.loads(shader(name)) for name in ("triangle.vert", "varyings.frag", "control.comp")]
    data = spvfast.link(stages).to_bytes()
    written(data)
    assert interface(round_trip(data)) == interface(data)


def test_a_chain_of_calls_or_constants_may_be_deeper_than_pythons_stack():
    depth = 1500
    constants = " ".join(f"%c{n + 1} = OpSpecConstantOp %uvec2 IAdd %c{n} %c{n}" for n in range(depth))
    declarations = (
        "%uvec2 = OpTypeVector %uint 2 %s = OpSpecConstant %uint 1 %c0 = OpSpecConstantComposite %uvec2 %s %s"
    )
    calls = " ".join(
        f"%r{n} = OpFunctionCall %void %f{n} OpReturn OpFunctionEnd "
        f"%f{n} = OpFunction %void None %action %l{n} = OpLabel"
        for n in range(depth)
    )
    body = f"%x = OpCompositeExtract %uint %c{depth} 0 OpStore %out %x {calls} OpReturn"
    assert len(lift(assembled(body, f"{declarations} {constants}", "OpDecorate %s SpecId 0")).functions) == depth


def test_the_residency_of_a_sparse_read_is_asked_with_the_same_operands():
    """lavapipe crashes on these instructions unless the image really is sparse, so they are read and not run."""
    source = """#extension GL_ARB_sparse_texture2 : require
        layout(binding = 2) uniform sampler2D colours;
        layout(binding = 3) uniform sampler2DShadow depths;
        layout(binding = 4, r32i) uniform iimage2D counts;
        void main() {
            vec4 colour; ivec4 count;
            put(sparseTexelsResidentARB(sparseTextureLodARB(colours, vec2(1), 2, colour))); put(colour);
            put(sparseTexelsResidentARB(sparseTexelFetchARB(colours, ivec2(3), 4, colour))); put(colour);
            put(sparseTexelsResidentARB(sparseTextureGatherARB(depths, vec2(5), 6, colour))); put(colour);
            put(sparseTexelsResidentARB(sparseImageLoadARB(counts, ivec2(7), count))); put(count);
        }"""
    text = written(compiled(source))
    plain, sparse = (
        re.findall(rf"OpImage{kind}(\w*(?:Lod|Fetch|Gather|Read)) %\w+ %\w+ (.*)", text)
        for kind in ("(?!Sparse)", "Sparse")
    )
    assert plain == sparse
    assert [name for name, _ in sparse] == ["SampleExplicitLod", "Fetch", "DrefGather", "Read"]
    assert text.count("OpImageSparseTexelsResident") == 4


def test_the_numbers_of_ids_do_not_matter():
    data = shader("specialized.comp")
    assert round_trip(bytes(spread_ids(spvfast.loads(data), 100_000)), debug=True) == round_trip(data, debug=True)


def test_aliased_buffers_and_constants_that_share_a_spec_id_survive():
    annotations = "OpDecorate %buffer Aliased OpDecorate %a SpecId 4 OpDecorate %b SpecId 4"
    data = assembled("OpStore %out %a OpReturn", "%a = OpSpecConstant %uint 1 %b = OpSpecConstant %int 64", annotations)
    assert interface(round_trip(data)) == interface(data)
    assert "Aliased" in written(data)

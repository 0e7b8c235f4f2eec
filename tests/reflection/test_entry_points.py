import numpy as np
import pytest

import spvfast
from spvfast import BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass, ir, passes
from spvfast.reflection import Access, Format, Image, ShaderStage


def test_inputs_and_outputs(glsl):
    entry = glsl(
        """layout(location = 3) in mat3 basis;  layout(location = 0) in dvec3 far;
        layout(location = 2, component = 2) in ivec2 cell;  layout(location = 2) in int spare;
        layout(location = 1) out Surface { vec2 uv[2]; flat uint id; layout(location = 9) dvec4 wide; } surface;
        void main() { surface.id = gl_VertexIndex + cell.x; gl_Position = vec4(basis * vec3(far), 1); }""",
        "vert",
    ).entry_point()

    def summary(variables):
        return [(v.name, v.location, v.component, v.location_count, v.format, v.builtin) for v in variables]

    assert summary(entry.inputs) == [
        ("far", 0, 0, 2, Format.R64G64B64_SFLOAT, None),
        ("spare", 2, 0, 1, Format.R32_SINT, None),
        ("cell", 2, 2, 1, Format.R32G32_SINT, None),
        ("basis", 3, 0, 3, Format.R32G32B32_SFLOAT, None),
        ("gl_VertexIndex", None, 0, 0, Format.R32_SINT, BuiltIn.VertexIndex),
    ]
    assert [variable.name for variable in entry.inputs if not variable.used] == ["spare"]
    surface, per_vertex = entry.outputs
    assert summary(surface.members) == [
        ("uv", 1, 0, 2, Format.R32G32_SFLOAT, None),
        ("id", 3, 0, 1, Format.R32_UINT, None),
        ("wide", 9, 0, 2, Format.R64G64B64A64_SFLOAT, None),
    ]
    assert surface.members[1].qualifiers == (Decoration.Flat,)
    assert per_vertex.members[0].builtin == BuiltIn.Position
    assert entry.workgroup_size is None


def test_arrays_over_vertices_take_no_locations(glsl):
    entry = glsl(
        """layout(vertices = 3) out;  layout(location = 0) in mat2 a[];
        layout(location = 0) out vec4 b[];  layout(location = 1) patch out float c[2];  void main() {}""",
        "tesc",
    ).entry_point()
    found = [(v.name, v.arrayed, v.location_count) for v in entry.inputs + entry.outputs]
    assert found == [("a", True, 2), ("b", True, 1), ("c", False, 2)]
    assert entry.execution_modes == [(ExecutionMode.OutputVertices, (3,))]
    assert (entry.mode(ExecutionMode.OutputVertices), entry.mode(ExecutionMode.PointMode)) == ((3,), None)


def test_the_ids_in_a_mode_are_given_as_values(glsl):
    entry = glsl("layout(local_size_x_id = 0) in; void main() {}", target="vulkan1.3", spec_values={0: 6}).entry_point()
    assert entry.mode(ExecutionMode.LocalSizeId) == (6, 1, 1)


def test_choosing_among_entry_points_of_one_name(case):
    facts = spvfast.reflect(case("split-entry-points-same-name"))
    vertex = facts.entry_point("main", stage=ExecutionModel.Vertex)
    assert [block.size for block in vertex.push_constants] == [16]
    with pytest.raises(spvfast.ValidationError, match=r"2 entry points match.*'main' \(Fragment\)"):
        facts.entry_point("main")


@pytest.mark.parametrize("stage", [0, "vertex", ExecutionModel.Vertex, ShaderStage.VERTEX, ir.ShaderStage.Vertex])
def test_every_name_for_a_stage_chooses_it(case, stage):
    module = case("split-entry-points-same-name")
    assert spvfast.reflect(module).entry_point(stage=stage).stage is ExecutionModel.Vertex
    extracted = module.apply(passes.ExtractEntryPoint("main", stage))
    assert spvfast.reflect(extracted).entry_point().stage is ExecutionModel.Vertex


def test_a_stage_flag_is_not_taken_for_the_execution_model_of_its_number():
    models = [ExecutionModel(number) for number in (0, 1, 2, 3, 4, 5, 5364, 5365, 5313, 5315, 5316, 5317, 5314, 5318)]
    for flag, model in zip(ShaderStage, models, strict=True):
        assert repr(passes.Relocate(stage=flag)) == repr(passes.Relocate(stage=model))


@pytest.mark.parametrize("bits", [32, 64])
def test_kernel_arguments(assemble, bits):
    module = assemble(f"""
        %cl = OpExtInstImport "OpenCL.std"  OpMemoryModel Physical{bits} OpenCL  OpEntryPoint Kernel %main "blur"
        OpExecutionMode %main LocalSize 8 4 1
        OpName %source "source"  OpName %target "target"  OpName %options "options"
        OpDecorate %options FuncParamAttr ByVal  OpDecorate %source FuncParamAttr NoAlias
        OpDecorate %source FuncParamAttr NoWrite  OpDecorate %Packed CPacked
        %void = OpTypeVoid  %char = OpTypeInt 8 0  %int = OpTypeInt 32 0  %zero = OpConstant %int 0
        %float = OpTypeFloat 32  %v3 = OpTypeVector %float 3  %global = OpTypePointer CrossWorkgroup %float
        %Packed = OpTypeStruct %char %int  %Options = OpTypeStruct %char %v3 %Packed %int
        %by_value = OpTypePointer Function %Options  %slot = OpTypePointer Function %global
        %image = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
        %fn = OpTypeFunction %void %global %global %by_value %v3 %image
        %main = OpFunction %void None %fn
        %source = OpFunctionParameter %global  %target = OpFunctionParameter %global
        %options = OpFunctionParameter %by_value  %tint = OpFunctionParameter %v3  %out = OpFunctionParameter %image
        %entry = OpLabel  %kept = OpVariable %slot Function  OpStore %kept %target
        %value = OpExtInst %v3 %cl vloadn %zero %source 3
        %again = OpLoad %global %kept  %done = OpExtInst %void %cl vstoren %value %zero %again
        OpImageWrite %out %zero %tint  OpReturn  OpFunctionEnd""")
    entry = spvfast.reflect(module).entry_point()
    source, _, options, tint, out = entry.arguments
    assert [(a.index, a.name, a.storage_class, a.size, a.access) for a in entry.arguments] == [
        (0, "source", StorageClass.CrossWorkgroup, bits // 8, Access.READ),
        (1, "target", StorageClass.CrossWorkgroup, bits // 8, Access.WRITE),
        (2, "options", None, 48, Access.NONE),
        (3, None, None, 16, Access.NONE),
        (4, None, None, None, Access.WRITE),
    ]
    assert [str(attribute) for attribute in source.attributes] == ["NoAlias", "NoWrite"]
    assert [(member.offset, member.size) for member in options.type.members] == [(0, 1), (16, 12), (32, 5), (40, 4)]
    assert (options.dtype.itemsize, tint.dtype, out.dtype) == (48, np.dtype(("<f4", (3,))), None)
    assert isinstance(out.type, Image)
    assert entry.workgroup_size == (8, 4, 1)


def test_per_vertex_inputs_of_a_fragment_shader_are_arrayed(case):
    inputs = {found.name: found for found in spvfast.reflect(case("reflect-per-vertex-inputs")).entry_point().inputs}
    places = [
        (inputs[name].arrayed, inputs[name].location, inputs[name].location_count) for name in ["a", "b", "blk", "z"]
    ]
    assert places == [(True, 0, 1), (True, 1, 2), (True, 3, 3), (False, 6, 2)]
    assert [(member.location, member.location_count) for member in inputs["blk"].members] == [(3, 1), (4, 2)]

"""Each family of rules, on shaders of our own. `<right|wrong>` marks what tells the valid one from the invalid one."""

import re
from pathlib import Path

import pytest

import spvfast
from tests.support import spirv_tools
from tests.support.tools import ROOT
from tests.validation import shapes
from tests.validation.shader import shader


def case(rule, body="", **parts):
    return pytest.param(rule, {"body": body, **parts}, id=rule)


def varying(type, decorations, storage_class="Input", **parts):
    types = f"%p = OpTypePointer {storage_class} {type} %v = OpVariable %p {storage_class}"
    return {"interface": "%v", "decorations": decorations, "types": f"{parts.pop('types', '')} {types}", **parts}


def buffer(members, *layout, kind="Block", types=""):
    marks = " ".join(f"OpMemberDecorate %block {mark}" if mark[0].isdigit() else mark for mark in layout)
    return {
        "decorations": f"{marks} OpDecorate %block {kind} OpDecorate %v DescriptorSet 0 OpDecorate %v Binding 1",
        "types": f"{types} %block = OpTypeStruct {members} %p = OpTypePointer Uniform %block "
        "%v = OpVariable %p Uniform",
    }


IF = "OpSelectionMerge %end None OpBranchConditional %true %then %end %then = OpLabel"
LOOP = "OpBranch %loop %loop = OpLabel OpLoopMerge %end %next None OpBranchConditional %true %body %end %body = OpLabel"
END = "OpBranch %end %end = OpLabel"
SHARED = {"stage": "GLCompute", "types": "%p = OpTypePointer Workgroup %uint %v = OpVariable %p Workgroup"}
PAIR = "%pair = OpTypeArray %float %n2"
HELPER = "%f = OpFunction %void None %signature %b = OpLabel {} OpReturn OpFunctionEnd"
RAYS = {"capabilities": 'OpCapability RayQueryKHR OpExtension "SPV_KHR_ray_query"'}
DEBUG = {
    "capabilities": 'OpExtension "SPV_KHR_non_semantic_info"',
    "imports": '%info = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"',
    "debug": '%file = OpString "a.frag" %text = OpString "one\ntwo"',
    "types": "%source = OpExtInst %void %info DebugSource %file %text",
}

CASES = [
    case("section-order", types='<|OpName %main "late">'),
    case("function-layout", "<|OpReturn> %x = OpFNegate %float %half"),
    case("variable-position", "<|%late = OpVariable %p_float Function>"),
    case("undefined-id", "%x = OpFNegate %float <%half|%nothing>"),
    case("forward-reference", "%x = OpFNegate %float <%half|%y> %y = OpFNegate %float %half"),
    case("dominance", f"{IF} %x = OpFNegate %float %half {END} %y = OpFNegate %float <%half|%x>"),
    case("other-function", functions=HELPER.format("<|OpStore %local %half>")),
    case("capability", "%x = OpDPdxFine %float %half", capabilities="<OpCapability DerivativeControl|>"),
    case(
        "version",
        "%x = OpImageSampleImplicitLod %vec4 %picture %v2 <|Nontemporal>",
    ),
    case("client-capability", capabilities="OpCapability <Int64|Linkage>"),
    case("duplicate-type", types="%again = OpTypeVector %int 2 %more = OpTypeVector <%uint|%int> 2"),
    case("vector-size", types="%wide = OpTypeVector %uint <4|5>"),
    case("array-length", types="%array = OpTypeArray %float <%n1|%n0>"),
    case("composite-size", types="%c = OpConstantComposite %vec2 %half <%half|>"),
    case("composite-size", "%x = OpVectorShuffle %vec2 %v2 %v2 <0 3|>"),
    case("index-range", "%x = OpCompositeExtract %float %v3 <2|3>"),
    case("result-type", "%x = OpIAdd <%uint|%float> %n1 %n2"),
    case("operand-type", "%x = OpFAdd %vec2 %v2 <%v2|%v3>"),
    case("operand-type", "%x = OpExtInst %vec3 %glsl Cross %v3 <%v3|%v4>"),
    case("matrix-size", "%x = OpMatrixTimesVector %vec4 %m4 <%v4|%v3>"),
    case("conversion", "%x = OpBitcast %uint <%half|%v2>"),
    case("storage-class", types="%p = OpTypePointer Private %float %v = OpVariable %p <Private|Workgroup>"),
    case("read-only", "<%x = OpLoad %float %v|OpStore %v %half>", **varying("%float", "OpDecorate %v Location 0")),
    case("variable-pointer", "<|%x = OpSelect %p_float %true %local %local>"),
    case(
        "logical-pointer",
        "<|%x = OpUndef %holder %y = OpCompositeExtract %p_float %x 0>",
        types="%holder = OpTypeStruct %p_float",
    ),
    case("alignment", "%x = OpLoad %float %local Aligned <4|3>"),
    case("scope", "OpControlBarrier <%n2|%n1> %n2 %n0", stage="GLCompute"),
    case("semantics", "%x = OpAtomicIAdd %uint %v %n2 <%n0|%n2> %n1", **SHARED),
    case("coordinate-size", "%x = OpImageSampleImplicitLod %vec4 %picture <%v2|%half>"),
    case("image-operands", "%x = OpImageSampleImplicitLod %vec4 %picture %v2 <Bias|Lod> %half"),
    case(
        "stage",
        "%x = OpImageSample<ExplicitLod %vec4 %picture %v2 Lod %half|ImplicitLod %vec4 %picture %v2>",
        stage="Vertex",
    ),
    case("stage", "%x = OpFunctionCall %void %f", stage="Vertex", functions=HELPER.format("<|OpKill %c = OpLabel>")),
    case("parameter-count", "%x = OpFunctionCall %void %f <|%half>", functions=HELPER.format("")),
    case("recursion", "%x = OpFunctionCall %void %f", functions=HELPER.format("<|%y = OpFunctionCall %void %f>")),
    case("missing-merge", f"<OpSelectionMerge %end None|> OpBranchConditional %true %then %end %then = OpLabel {END}"),
    case("back-edge", f"{LOOP} OpBranch <%next|%loop> %next = OpLabel OpBranch %loop %end = OpLabel"),
    case(
        "construct-exit",
        f"{LOOP} OpBranch %next %next = OpLabel {IF.replace('%end', '%latch')} "
        "<OpBranch %latch|OpReturn> %latch = OpLabel OpBranch %loop %end = OpLabel",
    ),
    case(
        "fall-through",
        f"OpSelectionMerge %end None OpSwitch %n0 %end <1 %a 2 %b|2 %b 1 %a> "
        f"%a = OpLabel OpBranch %b %b = OpLabel {END}",
    ),
    case("phi-parents", f"{IF} {END} %x = OpPhi %float %half %then <%half %start|>"),
    case("missing-mode", modes="<OpExecutionMode %main OriginUpperLeft|>"),
    case("workgroup-size", stage="GLCompute", modes="OpExecutionMode %main LocalSize 8 <1|0> 1"),
    case(
        "interface", "%x = OpLoad %float %v", **varying("%float", "OpDecorate %v Location 0") | {"interface": "<%v|>"}
    ),
    case("missing-location", **varying("%float", "<OpDecorate %v Location 0|>")),
    case("interpolation", **varying("%uint", "OpDecorate %v Location 0 <OpDecorate %v Flat|>")),
    case("component", **varying("%vec2", "OpDecorate %v Location 0 OpDecorate %v Component <2|3>")),
    case(
        "location-overlap",
        **varying(
            "%mat4",
            "OpDecorate %v Location 0 OpDecorate %w Location <4|3>",
            types="%q = OpTypePointer Input %float %w = OpVariable %q Input",
        )
        | {"interface": "%v %w"},
    ),
    case("built-in-type", **varying("<%vec4|%vec3>", "OpDecorate %v BuiltIn FragCoord")),
    case("built-in-storage", **varying("%vec4", "OpDecorate %v BuiltIn FragCoord", "<Input|Output>")),
    case(
        "built-in-stage",
        "%x = OpLoad %int %v",
        stage="Vertex",
        **varying("%int", "OpDecorate %v BuiltIn <VertexIndex|LocalInvocationIndex>"),
    ),
    case("decoration-target", decorations="OpDecorate <%picture|%float> RelaxedPrecision"),
    case("duplicate-decoration", decorations="<|OpDecorate %texture Binding 1>"),
    case(
        "duplicate-decoration",
        decorations="OpDecorate %picture NonUniform <|OpDecorate %picture NonUniform>",
        capabilities='OpCapability ShaderNonUniform OpExtension "SPV_EXT_descriptor_indexing"',
    ),
    case("missing-layout", **buffer("%float", "<OpMemberDecorate %block 0 Offset 0|>")),
    case("member-offset", **buffer("%float %vec3", "0 Offset 0", "1 Offset <4|8>")),
    case("member-overlap", **buffer("%vec4 %float", "0 Offset 0", "1 Offset <16|12>")),
    case("array-stride", **buffer("%pair", "0 Offset 0", "OpDecorate %pair ArrayStride <16|4>", types=PAIR)),
    case("matrix-stride", **buffer("%mat4", "0 Offset 0", "0 ColMajor", "0 MatrixStride <16|20>")),
    case(
        "storage-only-type",
        "%x = <OpUConvert %short %n1|OpConvertFToU %short %half>",
        types="%short = OpTypeInt 16 0",
        capabilities="OpCapability StorageBuffer16BitAccess",
    ),
    case(
        "group-operation",
        "%x = OpGroupNonUniformIAdd %uint %n3 ClusteredReduce %n1 <%n2|>",
        capabilities="OpCapability GroupNonUniformClustered",
    ),
    case(
        "operand-type",
        "%x = OpRayQueryProceedKHR %bool <%v|%local>",
        types="%query = OpTypeRayQueryKHR %p = OpTypePointer Private %query %v = OpVariable %p Private",
        **RAYS,
    ),
    case(
        "matrix-size",
        "%a = OpUndef %A %c = OpUndef %C %x = OpCooperativeMatrixMulAddNV %C %a %a %c",
        stage="GLCompute",
        types="%A = OpTypeCooperativeMatrixNV %float %n3 %n2 %n2 "
        "%C = OpTypeCooperativeMatrixNV %uint %n3 <%n2|%n3> %n2",
        capabilities='OpCapability CooperativeMatrixNV OpExtension "SPV_NV_cooperative_matrix"',
    ),
    case(
        "mesh-size",
        "OpSetMeshOutputsEXT <%n2|%n3> %n1",
        stage="MeshEXT",
        version="spv1.4",
        interface="%texture",
        modes=" ".join(
            f"OpExecutionMode %main {mode}"
            for mode in ["LocalSize 1 1 1", "OutputPoints", "OutputVertices 2", "OutputPrimitivesEXT 2"]
        ),
        capabilities='OpCapability MeshShadingEXT OpExtension "SPV_EXT_mesh_shader"',
    ),
    case("debug-line", "%x = OpExtInst %void %info DebugLine %source %n1 <%n2|%n3> %n0 %n0", **DEBUG),
]


def choose(parts, is_wrong):
    return shader(**{name: re.sub(r"<(.*?)\|(.*?)>", rf"\{1 + is_wrong}", text) for name, text in parts.items()})


@pytest.mark.parametrize(("rule", "parts"), CASES)
def test_one_change_breaks_one_rule(rule, parts):
    right, wrong = choose(parts, False), choose(parts, True)
    spirv_tools.validate(right, "vulkan1.2")
    assert spirv_tools.validation_error(wrong, "vulkan1.2")
    assert spvfast.diagnose(spvfast.loads(right), "vulkan1.2") == []
    assert [finding.rule for finding in spvfast.diagnose(spvfast.loads(wrong), "vulkan1.2")] == [rule]


@pytest.mark.parametrize(
    ("option", "env", "parts"),
    [
        ("relax_block_layout", "vulkan1.0", buffer("%float %vec3", "0 Offset 0", "1 Offset 4")),
        ("scalar_block_layout", "vulkan1.2", buffer("%vec2 %vec3", "0 Offset 0", "1 Offset 8")),
        ("skip_block_layout", "vulkan1.2", buffer("%float", "0 Offset 1")),
        (
            "uniform_buffer_standard_layout",
            "vulkan1.2",
            buffer("%pair", "0 Offset 0", "OpDecorate %pair ArrayStride 4", types=PAIR),
        ),
        (
            "relax_logical_pointer",
            "spv1.3",
            {"types": "%p = OpTypePointer Private %p_float %v = OpVariable %p Private"},
        ),
        ("before_hlsl_legalization", "vulkan1.2", {"types": "%holder = OpTypeStruct %sampled"}),
        (
            "allow_localsizeid",
            "vulkan1.2",
            {"stage": "GLCompute", "modes": "OpExecutionModeId %main LocalSizeId %n1 %n1 %n1"},
        ),
    ],
)
def test_an_option_allows_what_spirv_vals_flag_does(option, env, parts):
    data = shader(version="spv1.0" if env == "vulkan1.0" else "spv1.3", **parts)
    assert spirv_tools.verdicts_in_a_child([(data, env, {}), (data, env, {option: True})]) == [False, True]
    assert spvfast.diagnose(spvfast.loads(data), env)
    spvfast.validate(spvfast.loads(data), env, **{option: True})


@pytest.mark.parametrize(
    ("limit", "needed", "text"),
    [
        ("max_control_flow_nesting_depth", 5, shapes.nested_selections(5)),
        ("max_switch_branches", 7, shapes.huge_switch(7)),
        ("max_struct_depth", 4, shapes.nested_structs_in_a_buffer(3)),
        ("max_global_variables", 2, shapes.nested_structs_in_a_buffer(3)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_limit_can_be_set(limit, needed, text):
    module = spvfast.assemble(text)
    spvfast.validate(module, **{limit: needed})
    assert [finding.rule for finding in spvfast.diagnose(module, **{limit: needed - 1})] == ["limit"]


@pytest.mark.parametrize("shape", shapes.AWKWARD, ids=lambda shape: shape.__name__)
def test_deep_and_long_modules_need_no_deep_stack(shape):
    spirv_tools.validate(spirv_tools.assemble(shape(20)), "vulkan1.3")
    limits = dict.fromkeys(["max_struct_depth", "max_switch_branches", "max_control_flow_nesting_depth"], 10**6)
    spvfast.validate(spvfast.assemble(shape(15_000)), "vulkan1.3", **limits)


def test_opencl_has_rules_of_its_own():
    kernel = """OpCapability Addresses OpCapability Kernel %cl = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical32 OpenCL OpEntryPoint Kernel %main "main" %void = OpTypeVoid %float = OpTypeFloat 32
        %uint = OpTypeInt 32 0 %half = OpConstant %float 0.5 %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature %b = OpLabel %x = OpExtInst {} %cl sqrt %half OpReturn OpFunctionEnd"""
    for text, env, rules in [
        (kernel.format("%float"), "opencl1.2", []),
        (kernel.format("%uint"), "opencl1.2", ["result-type"]),
        ("OpCapability Pipes " + kernel.format("%float"), "opencl1.2", ["client-capability"]),
        ("OpCapability Pipes " + kernel.format("%float"), "opencl2.0", []),
    ]:
        data = spirv_tools.assemble(text, "spv1.0")
        assert spirv_tools.accepts(data, env) == (not rules)
        assert [finding.rule for finding in spvfast.diagnose(spvfast.loads(data), env)] == rules


def test_the_manual_lists_every_rule():
    """Programs depend on these names, so the list pins them."""
    folder = Path(ROOT, "src/spvfast/_native/validate")
    texts = [path.read_text() for path in [*folder.glob("*.pxd"), *folder.glob("rules/*.rules")]]
    found = {
        name for text in texts for name in re.findall(r'(?:-- |refuse |, "|  ")([a-z][a-z-]+)(?: \S+-\S+)?:', text)
    }
    section = (ROOT / "docs/validation.md").read_text().partition("## The rules")[2].partition("\n## ")[0]
    listed = set(re.findall(r"`([a-z-]+)`", section))
    assert listed == found | {"parse", "too-many-findings"}

"""A valid shader, to which a test adds the few lines that it is about."""

from tests.support import spirv_tools

_MODES = {"Fragment": "OriginUpperLeft", "GLCompute": "LocalSize 1 1 1"}
_TEMPLATE = """
OpCapability Shader {capabilities}
%glsl = OpExtInstImport "GLSL.std.450" {imports}
OpMemoryModel Logical GLSL450
OpEntryPoint {stage} %main "main" {interface} {modes} {debug}
OpDecorate %texture DescriptorSet 0 OpDecorate %texture Binding 0 {decorations}
%void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool
%uint = OpTypeInt 32 0 %int = OpTypeInt 32 1 %float = OpTypeFloat 32
%vec2 = OpTypeVector %float 2 %vec3 = OpTypeVector %float 3 %vec4 = OpTypeVector %float 4 %mat4 = OpTypeMatrix %vec4 4
%true = OpConstantTrue %bool %half = OpConstant %float 0.5
%n0 = OpConstant %uint 0 %n1 = OpConstant %uint 1 %n2 = OpConstant %uint 2 %n3 = OpConstant %uint 3
%v2 = OpConstantNull %vec2 %v3 = OpConstantNull %vec3 %v4 = OpConstantNull %vec4 %m4 = OpConstantNull %mat4
%image = OpTypeImage %float 2D 0 0 0 1 Unknown %sampled = OpTypeSampledImage %image
%p_sampled = OpTypePointer UniformConstant %sampled %texture = OpVariable %p_sampled UniformConstant
%p_float = OpTypePointer Function %float {types}
%main = OpFunction %void None %signature
%start = OpLabel
%local = OpVariable %p_float Function
%picture = OpLoad %sampled %texture
{body}
OpReturn OpFunctionEnd {functions}
"""


def shader(body="", stage="Fragment", modes=None, version="spv1.3", **parts):
    """The bytes, from spirv-as. Ids have the names that the text gives them only if `debug` says so."""
    modes = f"OpExecutionMode %main {_MODES[stage]}" if modes is None and stage in _MODES else modes or ""
    empty = dict.fromkeys(["capabilities", "imports", "interface", "debug", "decorations", "types", "functions"], "")
    return spirv_tools.assemble(_TEMPLATE.format(body=body, stage=stage, modes=modes, **empty | parts), version)

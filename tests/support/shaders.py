"""A compute shader as assembly text, for tests that care about only a few of its lines."""

from . import spirv_tools


def compute_text(*, head="", interface="", modes="", notes="", declarations="", functions="", body=""):
    """Named ids such as %x also get an OpName, so that a test can tell which of them are left."""
    named = [line.split()[0] for line in f"{declarations}\n{functions}\n{body}".splitlines() if " = " in line]
    names = "\n".join(f'OpName {id} "{id[1:]}"' for id in named)
    return f"""
        OpCapability Shader
        {head}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" {interface}
        OpExecutionMode %main LocalSize 1 1 1
        {modes}
        {names}
        {notes}
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        {declarations}
        {functions}
        %main = OpFunction %void None %fn
        %entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd
    """


def compute_binary(environment="spv1.4", **parts):
    """Assembled by spirv-as, and known to be valid."""
    data = spirv_tools.assemble(compute_text(**parts), environment)
    spirv_tools.validate(data, environment)
    return data

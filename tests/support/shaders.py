"""Shaders for tests: those of the corpus by who made them, and a compute shader from only a few lines."""

from functools import cache

import spvfast
from spvfast import ExecutionModel, Op

from . import corpus, spirv_tools

# The registered numbers of their generators. Three of Slang's binaries have its number in the wrong half of the word.
PRODUCERS = {"glslang": (8, 13), "DXC": (14,), "Slang": (40,), "rust-gpu": (15,)}
_STAGES = {ExecutionModel.Vertex, ExecutionModel.Fragment, ExecutionModel.GLCompute}


@cache
def vulkan_shaders(producer):
    """The bytes of each that has only vertex, fragment and compute stages, by its relative path."""
    made = {path: data for path, data in corpus.binaries().items() if _generator(data) in PRODUCERS[producer]}
    return {path: data for path, data in made.items() if _stages(data) and _stages(data) <= _STAGES}


def _generator(data):
    word = int.from_bytes(data[8:12], "little")
    return word >> 16 or word


def _stages(data):
    return {entry_point.operands[0] for entry_point in spvfast.loads(data).find(Op.EntryPoint)}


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

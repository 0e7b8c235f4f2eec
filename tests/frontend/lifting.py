"""What the lifter's tests share."""

import re
from functools import cache
from pathlib import Path

import numpy as np

import spvfast
from spvfast import backend, frontend
from spvfast.cli._harden import harden
from spvfast.grammar import describe
from tests.support import spirv_tools
from tests.support.tools import ROOT, compile_glsl
from tests.support.vulkan import run_compute

SHADERS = Path(__file__).with_name("shaders")
_random = np.random.default_rng(9)
INTEGERS = _random.integers(-(2**31), 2**31, (16, 4), np.int32)
REALS = _random.uniform(-4, 4, (16, 4)).astype(np.float32)
SPECIALS = _random.choice(np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -2.5]), (16, 4))


def compiled(source, stage="comp"):
    """glslang's binary for a source without its #version. A compute shader also gets the prelude."""
    lines = source.splitlines(keepends=True)
    extensions = "".join(line for line in lines if line.lstrip().startswith("#"))
    rest = "".join(line for line in lines if not line.lstrip().startswith("#"))
    prelude = (SHADERS / "prelude.glsl").read_text() if stage == "comp" else ""
    return compile_glsl(f"#version 460\n{extensions}{prelude}{rest}", stage, "vulkan1.2")


@cache
def shader(name):
    return compiled((SHADERS / name).read_text(), name.rpartition(".")[2])


def optimized(data):
    return spirv_tools.optimize(data, "-O")


def round_trip(data, **options):
    module = spvfast.loads(data)
    return backend.write(frontend.lift(module), backend.Options(version=module.version, **options)).to_bytes()


def hardened(data, policy=backend.BoundsCheckPolicy.ReadZeroSkipWrite):
    return harden(spvfast.loads(data), policy)[0].to_bytes()


def declared(data, opcode="OpCapability"):
    return {str(each.operands[0]) for each in spvfast.loads(data).find(spvfast.Op[opcode.removeprefix("Op")])}


def gained_capabilities(before, after):
    """Those that only `after` declares, and that none of the others imply."""
    queue = list(declared(before))
    for name in queue:
        if name in spvfast.Capability.__members__:
            queue += [str(implied) for implied in describe(spvfast.Capability[name]).capabilities]
    return declared(after) - set(queue)


@cache
def named_in_the_manual(heading):
    """The code spans of one section of the page on lifting."""
    page = (ROOT / "docs" / "lifting.md").read_text(encoding="utf-8")
    return set(re.findall(r"`(\w+)`", page.split(f"# {heading}\n")[1].partition("\n#")[0]))


def assert_gains_only_what_the_manual_names(before, after, label):
    gained = gained_capabilities(before, after) | (declared(after, "OpExtension") - declared(before, "OpExtension"))
    assert gained <= named_in_the_manual("What the output can need"), label


def run(data, resources=None, **options):
    """The contents of every resource after one workgroup of a shader that has the prelude."""
    numbers = np.concatenate([array.view(np.uint32) for array in (INTEGERS, REALS, SPECIALS)])
    return run_compute(data, {0: np.zeros((16, 256), np.uint32), 1: numbers, **(resources or {})}, **options)


def assert_same(before, after):
    """Compare bits, so that NaN equals itself and 0.0 does not equal -0.0."""
    for key, contents in before.items():
        for old, new in (
            zip(contents, after[key], strict=True) if isinstance(contents, list) else [(contents, after[key])]
        ):
            if old is not None:
                np.testing.assert_array_equal(new.view(np.uint32), old.view(np.uint32), str(key))


def compute_text(body, declarations="", annotations="", preamble="", version=3):
    """A compute shader in assembly. It has the uint `%id` of the invocation, and `%out`, where its result goes."""
    return f"""
        OpCapability Shader
        {preamble}
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index {"%buffer" * (version >= 4)}
        OpExecutionMode %main LocalSize 16 1 1
        {annotations}
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %words ArrayStride 4
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %words = OpTypeRuntimeArray %uint
        %Block = OpTypeStruct %words
        %to_block = OpTypePointer StorageBuffer %Block
        %to_word = OpTypePointer StorageBuffer %uint
        %to_input = OpTypePointer Input %uint
        %buffer = OpVariable %to_block StorageBuffer
        %index = OpVariable %to_input Input
        {" ".join(f"%u{n} = OpConstant %uint {n}" for n in range(10))}
        {declarations}
        %main = OpFunction %void None %action
        %entry = OpLabel
        %id = OpLoad %uint %index
        %out = OpAccessChain %to_word %buffer %u0 %id
        {body}
        OpFunctionEnd
    """


def assembled(*parts, version=3, **named):
    return spirv_tools.assemble(compute_text(*parts, version=version, **named), f"spv1.{version}")

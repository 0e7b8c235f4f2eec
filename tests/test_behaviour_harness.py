"""The comparison on lavapipe accepts what spirv-opt does, and sees a wrong rewrite."""

import pytest

from tests.support import behaviour, glsl, spirv_tools
from tests.support.tools import compile_glsl


@pytest.mark.parametrize("number", range(5))
def test_spirv_opt_keeps_what_a_generated_program_does(number):
    sample = behaviour.sample(number)
    # The validation layer refuses the debug information that spirv-opt leaves between blocks.
    optimized = spirv_tools.optimize(sample.binary, "-O", "--strip-nonsemantic")
    assert optimized != sample.binary
    assert behaviour.difference(sample, optimized) is None


@pytest.mark.parametrize("number", [0, 6])
@pytest.mark.parametrize(("wrong", "complaint"), [("OpBitwiseOr", "differ"), ("OpFAdd", "Expected floating")])
def test_a_changed_operation_is_seen(number, wrong, complaint):
    sample = behaviour.sample(number)
    text = spirv_tools.disassemble(sample.binary).replace("OpBitwiseXor", wrong)
    assert complaint in behaviour.difference(sample, spirv_tools.assemble(text, f"spv1.{sample.binary[5]}"))


def test_a_seed_always_gives_the_same_program():
    assert glsl.program(7) == glsl.program(7) != glsl.program(8)


def test_the_ubershader_is_large_and_valid():
    uber = glsl.ubershader()
    fragment = compile_glsl(uber.fragment, "frag")
    assert len(fragment) > 100_000
    assert spirv_tools.disassemble(fragment).count(" SpecId ") == len(uber.values) == 69
    spirv_tools.validate(fragment, "vulkan1.1")

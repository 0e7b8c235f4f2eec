import pytest

import spvfast
from tests.support.tools import compile_glsl


@pytest.fixture
def glsl():
    """The reflection of what glslang makes of a shader."""

    def reflect(body, stage="comp", *, extensions="", spec_values=None, **options):
        enabled = "".join(f"#extension GL_{name} : require\n" for name in extensions.split())
        binary = compile_glsl(f"#version 460\n{enabled}{body}", stage, **options)
        return spvfast.reflect(spvfast.loads(binary), spec_values)

    return reflect

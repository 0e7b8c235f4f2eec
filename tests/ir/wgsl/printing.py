"""What the printer's tests share."""

import numpy as np

import spvfast
from spvfast import backend, frontend, ir
from tests.support.tools import compile_glsl
from tests.support.vulkan import run_compute
from tests.support.webgpu import compile_wgsl, make_pipelines, run_wgsl


def glsl(source, stage="comp"):
    return compile_glsl(f"#version 460\n#extension GL_EXT_scalar_block_layout : enable\n{source}", stage, "vulkan1.2")


def lifted(data):
    return frontend.lift(spvfast.loads(data))


def accepted(module, *, pipelines=True, **options):
    """The WGSL of a module, once naga has accepted it and made a pipeline of each entry point."""
    text = ir.to_wgsl_with_report(module, **options)[0]
    if "enable wgpu_ray_query;" in text:  # The wgpu package cannot turn it on, so our own reader must do.
        frontend.parse_wgsl(text)
    else:
        (make_pipelines if pipelines else compile_wgsl)(text)
    return text


def assert_same_buffers(shader, resources, *, tolerance=0):
    """Run a binary, or an IR module, as SPIR-V and as WGSL. With a tolerance, buffers are compared as f32."""
    is_binary = isinstance(shader, bytes)
    expected = run_compute(shader if is_binary else backend.write(shader, backend.Options(version=(1, 5))), resources)
    found = run_wgsl(ir.to_wgsl_with_report(lifted(shader) if is_binary else shader)[0], resources)
    assert expected[0].tobytes() != np.asarray(resources[0]).tobytes(), "the shader should have written something"
    for binding, contents in expected.items():
        old, new = (np.frombuffer(data, np.uint32) for data in (contents.tobytes(), found[binding]))
        differ = old != new
        np.testing.assert_allclose(
            *(words[differ].view(np.float32 if tolerance else np.uint32) for words in (new, old)),
            rtol=tolerance,
            atol=tolerance,
            err_msg=f"binding {binding}, words {np.flatnonzero(differ)}",
        )

"""What the reader's tests share."""

import numpy as np

from spvfast import backend, frontend
from tests.support import spirv_tools
from tests.support.vulkan import run_compute
from tests.support.webgpu import compile_wgsl


def written(text, **options):
    """The SPIR-V for a text, once spirv-val has accepted it."""
    module = frontend.parse_wgsl(text)
    spirv = backend.write(module, backend.Options(**{"version": (1, 5), **options}))
    spirv_tools.validate(spirv.to_bytes(), "vulkan1.2" if module.entry_points else "spv1.5")
    return spirv


def kernel(body, declarations="", scalar="i32"):
    """A compute shader with the buffer `out`."""
    buffer = f"@group(0) @binding(0) var<storage, read_write> out: array<{scalar}>;"
    return f"{declarations}\n{buffer}\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}"


def run(text, numbers, **options):
    """What the buffer at binding 0 holds after one workgroup."""
    return run_compute(written(text, **options), {0: np.asarray(numbers)})[0].tolist()


def naga_accepts(text):
    import wgpu

    try:
        compile_wgsl(text)
    except wgpu.GPUValidationError:
        return False
    return True

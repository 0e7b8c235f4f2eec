"""naga, as the judge of WGSL: the `wgpu` package on lavapipe."""

import re
from functools import cache

import numpy as np
import pytest

from . import lavapipe
from .vulkan import Uniform

_EXPERIMENTAL = {"ray-query", "cooperative-matrix"}  # The package has no way to turn these on.


@cache
def device():
    lavapipe.binding()
    adapter = pytest.importorskip("wgpu").gpu.request_adapter_sync()
    return adapter.request_device_sync(
        required_features=sorted(adapter.features - _EXPERIMENTAL), required_limits=adapter.limits
    )


def compile_wgsl(text):
    """Fails with naga's message unless it parses and validates."""
    return device().create_shader_module(code=text)


def _with_zeroed_workgroup_memory(text, entry_point):
    """WGSL promises it, but the package turns it off in naga."""
    zeroing = "".join(f"{name} = {ty}();" for name, ty in re.findall(r"var<workgroup> (\w+): (?!.*atomic)(.*);", text))
    return re.sub(rf"fn {entry_point}\([^{{]*{{", lambda head: f"{head[0]} {zeroing} workgroupBarrier();", text)


def run_wgsl(text, resources, *, entry_point="main", constants=None):
    """One workgroup, over buffers of group 0 given as `run_compute` takes them. Returns their bytes afterwards."""
    text = _with_zeroed_workgroup_memory(text, entry_point)
    gpu, buffers, layout, entries = device(), {}, [], []
    for binding, resource in resources.items():
        data = np.ascontiguousarray(resource if isinstance(resource, np.ndarray) else resource.data).tobytes()
        kind = "uniform" if isinstance(resource, Uniform) else "storage"
        if f"@binding({binding}) var<storage, read>" in text:
            kind = "read-only-storage"
        buffers[binding] = gpu.create_buffer_with_data(data=data, usage="UNIFORM|STORAGE|COPY_SRC")
        layout.append({"binding": binding, "visibility": "COMPUTE", "buffer": {"type": kind}})
        size = getattr(resource, "size", None) if not isinstance(resource, np.ndarray) else None
        entries.append({"binding": binding, "resource": {"buffer": buffers[binding], "size": size or len(data)}})
    group = gpu.create_bind_group_layout(entries=layout)
    pipeline = gpu.create_compute_pipeline(
        layout=gpu.create_pipeline_layout(bind_group_layouts=[group]),
        compute={"module": compile_wgsl(text), "entry_point": entry_point, "constants": constants or {}},
    )
    encoder = gpu.create_command_encoder()
    commands = encoder.begin_compute_pass()
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, gpu.create_bind_group(layout=group, entries=entries))
    commands.dispatch_workgroups(1)
    commands.end()
    gpu.queue.submit([encoder.finish()])
    return {binding: bytes(gpu.queue.read_buffer(buffer)) for binding, buffer in buffers.items()}

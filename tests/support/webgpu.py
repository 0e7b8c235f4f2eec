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


def draw_wgsl(vertex, fragment, image, sampler_binding, size=16):
    """The (size, size, 4) f32 pixels of one triangle. `image`, of bytes, is at binding 0 and is filtered linearly."""
    gpu = device()
    texture = gpu.create_texture(size=(*image.shape[1::-1], 1), format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST")
    gpu.queue.write_texture({"texture": texture}, image, {"bytes_per_row": image[0].nbytes}, texture.size)
    target = gpu.create_texture(size=(size, size, 1), format="rgba32float", usage="RENDER_ATTACHMENT|COPY_SRC")
    pipeline = gpu.create_render_pipeline(
        layout="auto",
        vertex={"module": compile_wgsl(vertex)},
        fragment={"module": compile_wgsl(fragment), "targets": [{"format": target.format}]},
    )
    resources = {
        0: texture.create_view(),
        sampler_binding: gpu.create_sampler(min_filter="linear", mag_filter="linear"),
    }
    entries = [{"binding": binding, "resource": resource} for binding, resource in resources.items()]
    encoder = gpu.create_command_encoder()
    color = {"view": target.create_view(), "load_op": "clear", "store_op": "store", "clear_value": (0, 0, 0, 0)}
    commands = encoder.begin_render_pass(color_attachments=[color])
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    commands.draw(3)
    commands.end()
    gpu.queue.submit([encoder.finish()])
    pixels = gpu.queue.read_texture({"texture": target}, {"bytes_per_row": size * 16}, target.size)
    return np.frombuffer(pixels, np.float32).reshape(size, size, 4)

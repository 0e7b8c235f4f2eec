"""naga, as the judge of WGSL: the `wgpu` package on lavapipe."""

import re
from functools import cache
from typing import NamedTuple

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


_ENTRY_POINT = re.compile(r"@(compute|vertex|fragment)\b.*\nfn (\w+)\(((?s:.*?))\)(?: -> (.*))? \{\n")
_VARYING = re.compile(r"(@location\((\d+)\)(?: @\w+\([^)]*\))*) (?:\w+: )?(?:vec(\d)<)?([fiu])(\d+)")
_KINDS = {"f": "float", "i": "sint", "u": "uint"}


def make_pipelines(text, constants=None):
    """Make a pipeline of each entry point that `to_wgsl` printed. Only then does naga fix the overrides."""
    gpu, shader, entry_points = device(), compile_wgsl(text), _ENTRY_POINT.findall(text)
    assert len(entry_points) == len(re.findall(r"^@(compute|vertex|fragment)\b", text, re.MULTILINE))
    for stage, name, parameters, result in entry_points:
        own = {"module": shader, "entry_point": name, "constants": constants or {}}
        if stage == "compute":
            gpu.create_compute_pipeline(layout="auto", compute=own)
            continue
        depth = {"format": "depth32float", "depth_write_enabled": True, "depth_compare": "less"}
        if stage == "vertex":
            stages = {"vertex": {**own, "buffers": _vertex_buffers(parameters)}}
        else:
            members = re.search(rf"struct {re.escape(result)} {{[^}}]*", text)
            targets = _targets(members[0] if members else result)
            stages = {"vertex": {"module": _vertex_stage_for(parameters)}, "fragment": {**own, "targets": targets}}
        gpu.create_render_pipeline(layout="auto", depth_stencil=depth, **stages)


def _vertex_buffers(parameters):
    attributes = [
        {"format": f"{_KINDS[kind]}32{size and 'x'}{size}", "offset": 0, "shader_location": int(location)}
        for _, location, size, kind, _ in _VARYING.findall(parameters)
    ]
    return [{"array_stride": 16, "attributes": attributes}]


def _vertex_stage_for(parameters):
    members = [
        f"{attributes} v{location}: {f'vec{size}<{kind}{bits}>' if size else kind + bits},"
        for attributes, location, size, kind, bits in _VARYING.findall(parameters)
    ]
    outputs = f"struct Out {{ @builtin(position) position: vec4f, {' '.join(members)} }}"
    return compile_wgsl(f"enable f16; {outputs} @vertex fn main() -> Out {{ return Out(); }}")


def _targets(outputs):
    formats = {int(location): f"r16{_KINDS[kind]}" for _, location, _, kind, _ in _VARYING.findall(outputs)}
    return [{"format": formats.get(n, "r8unorm"), "write_mask": 0} for n in range(max(formats, default=-1) + 1)]


def _with_zeroed_workgroup_memory(text, entry_point):
    """WGSL promises it, but the package turns it off in naga."""
    with_atomics = "|".join(["atomic", *re.findall(r"struct (\w+) \{[^}]*atomic", text)])
    plain = re.findall(rf"var<workgroup> (\w+) ?: (?!.*\b(?:{with_atomics})\b)(.*);", text)
    zeroing = "".join(f"{name} = {ty}();" for name, ty in plain)
    return re.sub(rf"fn {entry_point}\([^{{]*{{", lambda head: f"{head[0]} {zeroing} workgroupBarrier();", text)


class Picture(NamedTuple):
    """A 2D texture. `texels` is (rows, columns, channels)."""

    format: str
    texels: np.ndarray

    def view(self):
        gpu, size = device(), (*self.texels.shape[1::-1], 1)
        texture = gpu.create_texture(size=size, format=self.format, usage="TEXTURE_BINDING|COPY_DST")
        gpu.queue.write_texture({"texture": texture}, self.texels, {"bytes_per_row": self.texels[0].nbytes}, size)
        return texture.create_view()


def _bound(text, binding, resource):
    """The entry of the layout and the resource, for a buffer, a Picture, or a dict of a sampler's settings."""
    if isinstance(resource, Picture):
        return {"texture": {"sample_type": "depth" if "depth" in resource.format else "float"}}, resource.view()
    if isinstance(resource, dict):
        kind = "comparison" if "compare" in resource else "filtering"
        return {"sampler": {"type": kind}}, device().create_sampler(**resource)
    data = np.ascontiguousarray(resource if isinstance(resource, np.ndarray) else resource.data).tobytes()
    kind = "uniform" if isinstance(resource, Uniform) else "storage"
    if re.search(rf"@binding\({binding}\)[^;]*var<storage(, ?read)?>", text):
        kind = "read-only-storage"
    buffer = device().create_buffer_with_data(data=data, usage="UNIFORM|STORAGE|COPY_SRC")
    size = None if isinstance(resource, np.ndarray) else resource.size
    return {"buffer": {"type": kind}}, {"buffer": buffer, "size": size or len(data)}


def run_wgsl(text, resources, *, entry_point="main", constants=None):
    """One workgroup, over resources of group 0. Buffers are as `run_compute` takes them, and come back as bytes."""
    text = _with_zeroed_workgroup_memory(text, entry_point)
    gpu, bound = device(), {binding: _bound(text, binding, resource) for binding, resource in resources.items()}
    layout = [{"binding": binding, "visibility": "COMPUTE", **entry} for binding, (entry, _) in bound.items()]
    entries = [{"binding": binding, "resource": resource} for binding, (_, resource) in bound.items()]
    buffers = {binding: resource["buffer"] for binding, (entry, resource) in bound.items() if "buffer" in entry}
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
    target = gpu.create_texture(size=(size, size, 1), format="rgba32float", usage="RENDER_ATTACHMENT|COPY_SRC")
    pipeline = gpu.create_render_pipeline(
        layout="auto",
        vertex={"module": compile_wgsl(vertex)},
        fragment={"module": compile_wgsl(fragment), "targets": [{"format": target.format}]},
    )
    resources = {
        0: Picture("rgba8unorm", image).view(),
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

"""The parameters of an external texture, and its three operations as IR functions of its planes and parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from .. import ir

if TYPE_CHECKING:
    import numpy as np

PLANE = ir.Image()
_TRANSFER_FUNCTION = ir.struct("ExternalTextureTransferFn", a=ir.f32, b=ir.f32, g=ir.f32, k=ir.f32)
PARAMS = ir.struct(
    "ExternalTextureParams",
    space=ir.AddressSpace.Uniform,
    yuv_conversion_matrix=ir.mat4x4f,
    gamut_conversion_matrix=ir.mat3x3f,
    src_tf=_TRANSFER_FUNCTION,
    dst_tf=_TRANSFER_FUNCTION,
    sample_transform=ir.Matrix(3, 2),
    load_transform=ir.Matrix(3, 2),
    size=ir.vec2u,
    num_planes=ir.u32,
)
PARTS: dict[str, ir.Type] = {"plane0": PLANE, "plane1": PLANE, "plane2": PLANE, "params": PARAMS}


def external_texture_params_dtype() -> np.dtype[np.void]:
    """The layout of the uniform buffer that goes with each external texture.

    A matrix is an array of its columns. Those of ``gamut_conversion_matrix`` are padded to four numbers.
    """
    return _dtype(PARAMS)


def _dtype(ty: ir.Type) -> np.dtype[Any]:
    import numpy as np

    if isinstance(ty, ir.Struct):
        fields = {str(member.name): (_dtype(member.ty), member.offset) for member in ty.members}
        formats, offsets = map(list, zip(*fields.values(), strict=True))
        return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": ty.span})
    if isinstance(ty, ir.Matrix):
        return np.dtype((_dtype(ty.scalar), (ty.columns, ty.column.alignment // ty.scalar.width)))
    if isinstance(ty, ir.Vector):
        return np.dtype((_dtype(ty.scalar), (ty.size,)))
    return np.dtype({ir.f32: "<f4", ir.u32: "<u4"}[ty])  # type: ignore[index]


def _dimensions(b: ir.Builder, planes: Sequence[ir.Value], params: ir.Value) -> ir.Value:
    return b.select(b.any(params["size"] != 0), params["size"], b.image_size(planes[0]))


def _color(
    b: ir.Builder, planes: Sequence[ir.Value], params: ir.Value, read: Callable[[ir.Value], ir.Value]
) -> ir.Value:
    first = read(planes[0])
    with b.if_(params.num_planes == 1):
        b.return_(first)
    chroma = b.var(read(planes[1]).xy, name="chroma")
    with b.if_(params.num_planes != 2):
        chroma[1] = read(planes[2]).x
    source, target = params.src_tf, params.dst_tf
    encoded = (params.yuv_conversion_matrix * b.vec(first.x, chroma, 1.0)).xyz
    curve = b.pow((encoded + source.a - 1.0) / source.a, b.make(ir.vec3f, source.g))
    linear = params.gamut_conversion_matrix * b.select(encoded < source.k * source.b, encoded / source.k, curve)
    curve = target.a * b.pow(linear, b.make(ir.vec3f, 1.0 / target.g)) - (target.a - 1.0)
    return b.vec(b.select(linear < target.b, target.k * linear, curve), 1.0)


def _sample(b: ir.Builder, planes: Sequence[ir.Value], params: ir.Value, sampler: ir.Value, uv: ir.Value) -> ir.Value:
    transform = params.sample_transform
    point, corners = transform * b.vec(uv, 1.0), [transform * b.vec(side, side, 1.0) for side in (0.0, 1.0)]
    low, high = b.min(*corners), b.max(*corners)

    def read(plane: ir.Value) -> ir.Value:
        half = 0.5 / b.image_size(plane).astype(ir.f32)
        return b.sample(plane, b.min(b.max(point, low + half), high - half), sampler=sampler, level=0.0)

    return _color(b, planes, params, read)


def _load(b: ir.Builder, planes: Sequence[ir.Value], params: ir.Value, texel: ir.Value) -> ir.Value:
    inside = b.min(texel, _dimensions(b, planes, params) - 1)
    point = b.round(params.load_transform * b.vec(inside.astype(ir.f32), 1.0))
    full_size = b.image_size(planes[0]).astype(ir.f32)

    def read(plane: ir.Value) -> ir.Value:
        size = b.image_size(plane)
        scaled = point if plane is planes[0] else point * size.astype(ir.f32) / full_size
        return b.image_load(plane, b.min(scaled.astype(ir.u32), size - 1))

    return _color(b, planes, params, read)


_OPERATIONS: dict[type, tuple[str, Callable[..., ir.Value], dict[str, ir.Type], ir.Type]] = {
    ir.ImageQuery: ("external_texture_dimensions", _dimensions, {}, ir.vec2u),
    ir.ImageSample: ("external_texture_sample", _sample, {"sampler": ir.Sampler(), "uv": ir.vec2f}, ir.vec4f),
    ir.ImageLoad: ("external_texture_load", _load, {"texel": ir.vec2u}, ir.vec4f),
}


@cache
def operation(node_class: type, sampler: ir.Type | None) -> ir.Function:
    """The function that stands for a class of node. It uses nothing but its arguments, so it fits in any module."""
    name, compute, arguments, result = _OPERATIONS[node_class]
    b = ir.Builder()
    with b.function(name, PARTS | arguments | ({"sampler": sampler} if sampler else {}), result=result) as function:
        b.return_(compute(b, function.arguments[:3], *function.arguments[3:]))
    return b.finish().functions[0]

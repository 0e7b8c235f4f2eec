"""The types that WGSL predeclares, and those that its generators make from template arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

from ... import ir
from ...errors import ValidationError
from ...ir._wgsl_words import MESH_EXTENSION, RAY_EXTENSION, VERTEX_RETURN_EXTENSION
from . import syntax
from .source import Fault
from .values import spelled, with_scalar

T = TypeVar("T")
_Class, _Dimension, _Space = ir.ImageClass, ir.ImageDimension, ir.AddressSpace


class ReadOnly(NamedTuple):
    """A pointer type that cannot be written through. The IR's types have no access mode."""

    ty: ir.Pointer


Declared: TypeAlias = ir.Type | ReadOnly


class Resolver(Protocol):
    """What gives the meanings of template arguments."""

    def type_of(self, node: syntax.Expression) -> ir.Type: ...
    def length(self, node: syntax.Expression, role: str) -> int | ir.Pending: ...
    def enumerant(self, node: syntax.Expression, role: str, choices: Mapping[str, T]) -> T: ...
    def alignment(self, ty: ir.Type) -> int: ...
    def need(self, extension: str, feature: str) -> None: ...


VECTORS = {f"vec{size}": size for size in (2, 3, 4)}
MATRICES = {f"mat{columns}x{rows}": ir.Matrix(columns, rows) for columns in (2, 3, 4) for rows in (2, 3, 4)}
SPACES = {
    "function": _Space.Function,
    "private": _Space.Private,
    "workgroup": _Space.WorkGroup,
    "uniform": _Space.Uniform,
    "storage": _Space.Storage,
    "immediate": _Space.Immediate,
    "task_payload": _Space.TaskPayload,
    "push_constant": _Space.Immediate,  # What naga called it before version 28.
}
_BUFFER_ACCESS = {"read": False, "read_write": True}
_IMAGE_ACCESS = {
    "read": ir.StorageAccess.LOAD,
    "write": ir.StorageAccess.STORE,
    "read_write": ir.StorageAccess.READ_WRITE,
    "atomic": ir.StorageAccess.READ_WRITE,
}
_FORMATS = {texel.name.lower(): texel for texel in ir.StorageFormat if texel is not ir.StorageFormat.Unknown}
_SHAPES = {
    "1d": (_Dimension.D1, False),
    "2d": (_Dimension.D2, False),
    "2d_array": (_Dimension.D2, True),
    "3d": (_Dimension.D3, False),
    "cube": (_Dimension.Cube, False),
    "cube_array": (_Dimension.Cube, True),
    "multisampled_2d": (_Dimension.D2, False),
}
_SHORT_SCALARS = {"f": ir.f32, "h": ir.f16, "i": ir.i32, "u": ir.u32}

PLAIN_TYPES: dict[str, ir.Type] = {
    **{str(ty): ty for ty in (ir.bool_, ir.i32, ir.u32, ir.f32, ir.f16, ir.i64, ir.u64, ir.f64)},
    **{name + s: ir.Vector(size, ty) for name, size in VECTORS.items() for s, ty in _SHORT_SCALARS.items()},
    **{name + s: with_scalar(shape, _SHORT_SCALARS[s]) for name, shape in MATRICES.items() for s in "fh"},
    **{
        f"texture_depth_{shape}": ir.Image(dimension, _Class.Depth, ir.f32, arrayed, shape.startswith("multi"))
        for shape, (dimension, arrayed) in _SHAPES.items()
        if shape not in ("1d", "3d")
    },
    "texture_external": ir.Image(image_class=_Class.External),
    "sampler": ir.Sampler(),
    "sampler_comparison": ir.Sampler(comparison=True),
    "RayDesc": ir.RayDesc,
    "RayIntersection": ir.RayIntersection,
}


def is_sized_by_override(ty: ir.Type) -> bool:
    return isinstance(ty, ir.Array) and isinstance(ty.size, ir.Pending)


def check_constructible(ty: ir.Type, role: str) -> None:
    if not ty.is_constructible or is_sized_by_override(ty):
        raise ValidationError(f"{role} cannot be {spelled(ty)}; it must be plain data of a fixed size, without atomics")


def space_and_access(
    resolver: Resolver, space_node: syntax.Expression, *access: syntax.Expression
) -> tuple[ir.AddressSpace, bool]:
    """The address space of a variable or pointer, and whether it can be written."""
    space = resolver.enumerant(space_node, "an address space", SPACES)
    if space is _Space.TaskPayload:
        resolver.need(MESH_EXTENSION, "task_payload")
    if not access:
        return space, space not in (_Space.Storage, _Space.Uniform, _Space.Immediate)
    if space is not _Space.Storage:
        raise Fault(access[0].at, "only the address space `storage` takes an access mode")
    if access[1:]:
        raise Fault(access[1].at, "nothing follows the access mode")
    return space, resolver.enumerant(access[0], "an access mode", _BUFFER_ACCESS)


def _scalar(resolver: Resolver, node: syntax.Expression) -> ir.Scalar:
    ty = resolver.type_of(node)
    if not isinstance(ty, ir.Scalar):
        raise Fault(node.at, f"expected a scalar type, found {spelled(ty)}")
    return ty


def _numeric(resolver: Resolver, name: str, scalar: syntax.Expression) -> ir.Type:
    if name in VECTORS:
        return ir.shaped(_scalar(resolver, scalar), VECTORS[name])
    return with_scalar(MATRICES[name], _scalar(resolver, scalar))


def _array(resolver: Resolver, name: str, element: syntax.Expression, *count: syntax.Expression) -> ir.Type:
    base = resolver.type_of(element)
    size = resolver.length(count[0], "the length of an array") if count else None
    if name == "binding_array":
        return ir.BindingArray(base, size)
    if is_sized_by_override(base):
        raise Fault(element.at, "an array whose length is an override cannot be part of another type")
    alignment = resolver.alignment(base)
    return ir.Array(base, size, -(-base.byte_size // alignment) * alignment)


def _pointer(resolver: Resolver, name: str, *template: syntax.Expression) -> Declared:
    space, is_writable = space_and_access(resolver, template[0], *template[2:])
    pointer = ir.Pointer(resolver.type_of(template[1]), space)
    return pointer if is_writable else ReadOnly(pointer)


def _texture(resolver: Resolver, name: str, scalar: syntax.Expression) -> ir.Type:
    dimension, arrayed = _SHAPES[name.removeprefix("texture_")]
    return ir.Image(dimension, _Class.Sampled, _scalar(resolver, scalar), arrayed, "multisampled" in name)


def _storage_texture(resolver: Resolver, name: str, texel: syntax.Expression, access: syntax.Expression) -> ir.Type:
    dimension, arrayed = _SHAPES[name.removeprefix("texture_storage_")]
    texel_format = resolver.enumerant(texel, "a texel format", _FORMATS)
    mode = resolver.enumerant(access, "an access mode", _IMAGE_ACCESS)
    return ir.Image(dimension, arrayed=arrayed, format=texel_format, access=mode)


def _cooperative(resolver: Resolver, name: str, scalar: syntax.Expression, role: syntax.Expression) -> ir.Type:
    resolver.need("wgpu_cooperative_matrix", name)
    size, roles = int(name.rpartition("x")[2]), {role.to_wgsl(): role for role in ir.CooperativeRole}
    return ir.CooperativeMatrix(size, size, _scalar(resolver, scalar), resolver.enumerant(role, "a role", roles))


def _for_rays(resolver: Resolver, name: str, *flag: syntax.Expression) -> ir.Type:
    resolver.need(RAY_EXTENSION, name)
    if flag:
        resolver.need(
            VERTEX_RETURN_EXTENSION, resolver.enumerant(flag[0], "a flag", {"vertex_return": "vertex_return"})
        )
    return (ir.RayQuery if name == "ray_query" else ir.AccelerationStructure)(bool(flag))


class Generator(NamedTuple):
    make: Callable[..., Declared]
    form: str
    """Its template list, for errors. Brackets mark an optional argument."""

    def __call__(self, resolver: Resolver, name: str, template: Sequence[syntax.Expression]) -> Declared:
        most = self.form.count(",") + 1
        if not most - self.form.count("[") <= len(template) <= most:
            raise ValidationError(f"`{name}` is written {name}<{self.form}>")
        return self.make(resolver, name, *template)


GENERATORS = {
    **dict.fromkeys([*VECTORS, *MATRICES], Generator(_numeric, "type")),
    **dict.fromkeys(["array", "binding_array"], Generator(_array, "type[, length]")),
    "atomic": Generator(lambda resolver, _, scalar: ir.Atomic(_scalar(resolver, scalar)), "type"),
    "ptr": Generator(_pointer, "space, type[, access]"),
    **{f"texture_{shape}": Generator(_texture, "type") for shape in _SHAPES},
    **{f"texture_storage_{shape}": Generator(_storage_texture, "format, access") for shape in list(_SHAPES)[:4]},
    **dict.fromkeys(["coop_mat8x8", "coop_mat16x16"], Generator(_cooperative, "type, role")),
    **dict.fromkeys(["ray_query", "acceleration_structure"], Generator(_for_rays, "[vertex_return]")),
}

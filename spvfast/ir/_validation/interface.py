"""Validation of what an entry point takes and gives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spvfast.errors import LimitError, ValidationError

from .._inference.operators import expect, expect_instance
from .._nodes.bindings import Binding, BuiltIn, Interpolation, Location, Sampling, ShaderStage
from .._nodes.limits import MAX_LOCATIONS
from .._nodes.meshes import MeshStageInfo
from .._nodes.module import FunctionArgument, FunctionResult
from .._nodes.types import (
    Array,
    Scalar,
    Struct,
    Type,
    Vector,
    bool_,
    component_count,
    f32,
    i32,
    is_count,
    part_count,
    part_type,
    require,
    round_up,
    scalar_of,
    shaped,
    u32,
    vec2f,
    vec2u,
    vec3f,
    vec3u,
    vec4f,
    vec4u,
)

_VERTEX_IN, _VERTEX_OUT = (ShaderStage.Vertex, "input"), (ShaderStage.Vertex, "output")
_FRAGMENT_IN, _FRAGMENT_OUT = (ShaderStage.Fragment, "input"), (ShaderStage.Fragment, "output")
_TASK_IN, _TASK_OUT = (ShaderStage.Task, "input"), (ShaderStage.Task, "output")
_MESH_IN, _MESH_OUT = (ShaderStage.Mesh, "input"), (ShaderStage.Mesh, "output variable's member")
_MESH_VERTEX, _MESH_PRIMITIVE = (ShaderStage.Mesh, "vertex output"), (ShaderStage.Mesh, "primitive output")
_GROUP_IN = ((ShaderStage.Compute, "input"), _TASK_IN, _MESH_IN)
_ANY_IN = (_VERTEX_IN, _FRAGMENT_IN, *_GROUP_IN)
_WITH_LOCATIONS = (_VERTEX_IN, _VERTEX_OUT, _FRAGMENT_IN, _FRAGMENT_OUT, _MESH_VERTEX, _MESH_PRIMITIVE)

BUILT_INS: dict[BuiltIn, tuple[Type, tuple[tuple[ShaderStage, str], ...]]] = {
    BuiltIn[name]: (ty, places)
    for names, ty, places in [
        ("Position", vec4f, (_VERTEX_OUT, _FRAGMENT_IN, _MESH_VERTEX)),
        ("PointSize", f32, (_VERTEX_OUT, _MESH_VERTEX)),
        ("ClipDistances CullDistances", Array(f32, 1), (_VERTEX_OUT, _FRAGMENT_IN, _MESH_VERTEX)),
        ("VertexIndex InstanceIndex BaseVertex BaseInstance", u32, (_VERTEX_IN,)),
        ("DrawIndex", u32, (_VERTEX_IN, _TASK_IN, _MESH_IN)),
        ("ViewIndex", u32, (_VERTEX_IN, _FRAGMENT_IN, _TASK_IN, _MESH_IN)),
        ("Layer ViewportIndex", u32, (_VERTEX_OUT, _FRAGMENT_IN, _MESH_PRIMITIVE)),
        ("PrimitiveShadingRate", u32, (_VERTEX_OUT, _MESH_PRIMITIVE)),
        ("PrimitiveIndex", u32, (_FRAGMENT_IN, _MESH_PRIMITIVE)),
        ("ShadingRate SampleIndex", u32, (_FRAGMENT_IN,)),
        ("FragDepth", f32, (_FRAGMENT_OUT,)),
        ("FragStencilRef", u32, (_FRAGMENT_OUT,)),
        ("PointCoord SamplePosition", vec2f, (_FRAGMENT_IN,)),
        ("FrontFacing HelperInvocation", bool_, (_FRAGMENT_IN,)),
        ("SampleMask", u32, (_FRAGMENT_IN, _FRAGMENT_OUT)),
        ("Barycentric BarycentricNoPerspective", vec3f, (_FRAGMENT_IN,)),
        ("GlobalInvocationId LocalInvocationId WorkGroupId WorkGroupSize NumWorkGroups", vec3u, _GROUP_IN),
        ("LocalInvocationIndex NumSubgroups SubgroupId", u32, _GROUP_IN),
        ("DeviceIndex SubgroupSize SubgroupInvocationId", u32, _ANY_IN),
        ("SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask", vec4u, _ANY_IN),
        ("CullPrimitive", bool_, (_MESH_PRIMITIVE,)),
        ("PointIndex", u32, (_MESH_PRIMITIVE,)),
        ("LineIndices", vec2u, (_MESH_PRIMITIVE,)),
        ("TriangleIndices", vec3u, (_MESH_PRIMITIVE,)),
        ("MeshTaskSize", vec3u, (_TASK_OUT,)),
        ("Vertices Primitives VertexCount PrimitiveCount", u32, (_MESH_OUT,)),
    ]
    for name in names.split()
}
"""The usual type of each built-in, and where it may appear."""


def must_be_flat(ty: Type) -> bool:
    """Whether a varying of this type cannot be interpolated."""
    return any(scalar.is_integer or scalar.width == 8 for scalar in ty.scalars)


class InterfaceValidator:
    """Checks the inputs, or the outputs, of one entry point, one after another."""

    def __init__(self, stage: ShaderStage, direction: str) -> None:
        self._place = stage, direction
        self._taken: set[object] = set()

    def add_all(self, values: Iterable[FunctionArgument | FunctionResult]) -> None:
        """Check arguments or a result, each with a binding of its own or one on every member."""
        for value in values:
            if value.binding is None and isinstance(value.ty, Struct):
                for member in value.ty.members:
                    self.add(member.name, member.ty, member.binding)
            else:
                self.add(getattr(value, "name", None), value.ty, value.binding)

    def add_mesh(self, mesh: MeshStageInfo) -> None:
        """Check what a mesh stage gives for each vertex and for each primitive, which share the locations."""
        self._place = _MESH_VERTEX
        self.add_all([FunctionResult(mesh.vertex_output_type)])
        self._place = _MESH_PRIMITIVE
        self.add_all([FunctionResult(mesh.primitive_output_type)])

    def add(self, name: str | None, ty: Type, binding: Binding | None) -> None:
        """Check one input or output."""
        try:
            if isinstance(binding, BuiltIn):
                self._built_in(ty, binding)
            elif isinstance(binding, Location):
                self._location(ty, binding)
            else:
                raise ValidationError(f"its binding is {binding!r}; it needs a BuiltIn or a Location")
        except ValidationError as error:
            raise ValidationError(f"the {self._place[1]}{f' {name!r}' if name else ''}: {error}") from None

    def _built_in(self, ty: Type, built_in: BuiltIn) -> None:
        usual, places = BUILT_INS[built_in]
        allowed = " or ".join(f"{stage.name.lower()} {direction}" for stage, direction in places)
        require(self._place in places, f"{built_in.name} can only be a {allowed}")
        if isinstance(usual, Array):
            valid = isinstance(ty, Array) and ty.base is f32 and isinstance(ty.size, int)
            require(valid, f"{built_in.name} is {ty}; it must be an array of f32 of fixed length")
        elif scalar_of(usual) is u32:
            expect(built_in.name, ty, usual, shaped(i32, component_count(usual)))
        else:
            expect(built_in.name, ty, usual)
        require(built_in not in self._taken, f"{built_in.name} is bound twice")
        self._taken.add(built_in)

    def _location(self, ty: Type, binding: Location) -> None:
        stage = self._place[0]
        if self._place not in _WITH_LOCATIONS:
            where = " but in its vertices and primitives" * (stage is ShaderStage.Mesh)
            raise ValidationError(f"the {stage.name.lower()} stage has no locations{where}")
        if self._place != _FRAGMENT_IN and bool(binding.per_primitive) != (self._place == _MESH_PRIMITIVE):
            raise ValidationError("per_primitive is for a fragment input, and is needed on a mesh's primitive output")
        require(is_count(binding.location), f"the location is {binding.location!r}; it must be a count")
        expect_instance("the interpolation", binding.interpolation, Interpolation)
        expect_instance("the sampling", binding.sampling, Sampling)
        if binding.blend_src is not None:
            valid = self._place == _FRAGMENT_OUT and is_count(binding.blend_src, 0, 1)
            require(valid, f"blend_src is {binding.blend_src!r}; it is 0 or 1, and only for a fragment output")
        if binding.interpolation is Interpolation.PerVertex:
            valid = self._place == _FRAGMENT_IN and isinstance(ty, Array) and is_count(ty.size, 1, 3)
            require(valid, f"PerVertex is for a fragment input that is an array of up to 3, not {ty}")
            ty = part_type(ty)
        elif self._place == _FRAGMENT_IN and must_be_flat(ty):
            require(binding.interpolation is Interpolation.Flat, f"{ty} cannot be interpolated; it must be Flat")
        slots = {(*slot, binding.blend_src or 0) for slot in _slots(ty, binding)}
        if clash := slots & self._taken:
            raise ValidationError(f"location {min(clash)[0]} is already taken")
        self._taken |= slots


def _slots(ty: Type, binding: Location) -> Iterator[tuple[int, int]]:
    """Each (location, component) that a varying takes. Matrices and structs share no location."""
    location, first = binding.location, binding.component or 0
    is_plain = component_count(ty.base if isinstance(ty, Array) else ty)
    if binding.component is not None:
        require(is_plain and is_count(first, 0, 3), f"{ty} cannot be at component {first!r}")
    for leaf in _leaves(ty):
        words = 2 if leaf.scalar.width == 8 else 1
        count = words * component_count(leaf)
        if binding.component is not None and (first + count > 4 or first % words):
            raise ValidationError(f"{leaf} does not fit in a location from component {first}")
        if location >= MAX_LOCATIONS:
            raise LimitError(f"location {location} is needed; the limit is {MAX_LOCATIONS - 1}")
        whole = round_up(count, 4)
        yield from ((location + word // 4, word % 4) for word in range(first, first + (count if is_plain else whole)))
        location += whole // 4


def _leaves(ty: Type) -> Iterator[Scalar | Vector]:
    if isinstance(ty, Scalar | Vector) and ty.scalar.width > 1:
        yield ty
    elif not isinstance(ty, Vector) and (count := part_count(ty)):
        for index in range(count):
            yield from _leaves(part_type(ty, index))
    else:
        raise ValidationError(f"{ty} cannot have a location; it must hold a fixed number of 16- to 64-bit numbers")

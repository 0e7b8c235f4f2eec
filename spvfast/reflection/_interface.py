"""The inputs and outputs of a stage, and the locations that they take."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from ..errors import LimitError
from ._types import Array, Matrix, Pointer, Scalar, Struct, Type, Vector, innermost
from ._vulkan import Format, format_of

if TYPE_CHECKING:
    from ._source import Decorations, Source

MAX_LOCATIONS = 4096

_QUALIFIERS = (
    Decoration.Flat,
    Decoration.NoPerspective,
    Decoration.Centroid,
    Decoration.Sample,
    Decoration.Patch,
    Decoration.Invariant,
    Decoration.PerPrimitiveEXT,
    Decoration.PerVertexKHR,
    Decoration.PerTaskNV,
    Decoration.RelaxedPrecision,
)
# Where a variable is an array over the vertices or primitives, unless it is per patch.
_ARRAYED = {
    (ExecutionModel.TessellationControl, StorageClass.Input),
    (ExecutionModel.TessellationControl, StorageClass.Output),
    (ExecutionModel.TessellationEvaluation, StorageClass.Input),
    (ExecutionModel.Geometry, StorageClass.Input),
    (ExecutionModel.MeshNV, StorageClass.Output),
    (ExecutionModel.MeshEXT, StorageClass.Output),
}


@dataclass(frozen=True, slots=True)
class Variable:
    """An input or output, or one of the `members` of one that is a struct or block; those have the variable's `id`.

    If it is `arrayed`, its outermost array runs over vertices or primitives and takes no locations.
    """

    id: int
    name: str | None
    type: Type
    location: int | None
    component: int
    builtin: BuiltIn | int | None
    location_count: int
    index: int
    semantic: str | None
    qualifiers: tuple[Decoration, ...]
    used: bool
    arrayed: bool = False
    members: tuple[Variable, ...] = ()

    @property
    def format(self) -> Format:
        """The VkFormat of a scalar or vector, of a matrix's columns or of an array's elements."""
        scalar, count = _shape(innermost(self.type))
        if scalar is None or scalar.encoding is not None:
            return Format.UNDEFINED
        return format_of(scalar.kind, scalar.width, count)


def _shape(type: Type) -> tuple[Scalar | None, int]:
    """The component and length of a scalar, a vector or a matrix's column."""
    match type:
        case Scalar():
            return type, 1
        case Vector():
            return type.component, type.length
        case Matrix():
            return type.component, type.rows
        case Pointer():
            return Scalar("uint", 8 * type.size), 1
    return None, 1


def read_variable(source: Source, id: int, stage: int, storage_class: int, used: bool) -> Variable:
    type, decorations = source.types.of_variable(id), source.decorations(id)
    variable = _variable(id, source.name(id), type, decorations, used)
    if isinstance(struct := innermost(type), Struct):
        variable = replace(variable, name=variable.name or struct.name, members=_members(source, variable, struct))
    qualifiers = {qualifier for part in (variable, *variable.members) for qualifier in part.qualifiers}
    per_vertex = (stage, storage_class) in _ARRAYED or Decoration.PerVertexKHR in qualifiers
    if per_vertex and isinstance(type, Array) and Decoration.Patch not in qualifiers:
        variable = replace(variable, arrayed=True)
    if variable.location is None:
        return replace(variable, location_count=sum(member.location_count for member in variable.members))
    return replace(variable, location_count=_location_count(type_per_vertex(variable), id))


def _variable(id: int, name: str | None, type: Type, decorations: Decorations, used: bool) -> Variable:
    return Variable(
        id,
        name,
        type,
        location=decorations.value(Decoration.Location),
        component=decorations.value(Decoration.Component) or 0,
        builtin=decorations.value(Decoration.BuiltIn),
        location_count=0,
        index=decorations.value(Decoration.Index) or 0,
        semantic=decorations.value(Decoration.UserSemantic),
        qualifiers=tuple(qualifier for qualifier in _QUALIFIERS if qualifier in decorations),
        used=used,
    )


def _members(source: Source, owner: Variable, struct: Struct) -> tuple[Variable, ...]:
    """A member without a location of its own follows the one before it."""
    members, location, taken = [], owner.location, 0
    for index, declared in enumerate(struct.members):
        member = _variable(owner.id, declared.name, declared.type, source.decorations(struct.id, index), owner.used)
        location = location if member.location is None else member.location
        if location is not None and member.builtin is None:
            member = replace(member, location=location, location_count=_location_count(member.type, owner.id))
            location += member.location_count
        taken += member.location_count or 1
        _check_locations(taken, owner.id)
        members.append(member)
    return tuple(members)


def type_per_vertex(variable: Variable) -> Type:
    return variable.type.element if variable.arrayed and isinstance(variable.type, Array) else variable.type


def _location_count(type: Type, variable: int) -> int:
    if isinstance(type, Struct):
        count = 0
        for member in type.members:
            count += _location_count(member.type, variable)
            _check_locations(count, variable)
    elif isinstance(type, Array):
        count = (type.length or 1) * _location_count(type.element, variable)
    else:
        count = -(-_component_count(type) // 4) * (type.columns if isinstance(type, Matrix) else 1)
    _check_locations(count, variable)
    return max(count, 1)


def _component_count(type: Type) -> int:
    scalar, length = _shape(type)
    return length * (2 if scalar and scalar.width > 32 else 1)


def _check_locations(count: int, variable: int) -> None:
    if count > MAX_LOCATIONS:
        raise LimitError(f"the variable %{variable} takes more than {MAX_LOCATIONS} locations")


def components(variable: Variable) -> Iterator[tuple[int, int, Scalar | None, Variable]]:
    """Each location and component that a variable takes, with the scalar there and the variable or member."""
    type = type_per_vertex(variable)
    for part in variable.members if isinstance(type, Struct) else [variable]:
        if part.location is not None:
            for place, scalar in _places(type_per_vertex(part), 4 * part.location + part.component, part.id):
                yield *divmod(place, 4), scalar, part


def _places(type: Type, start: int, variable: int) -> Iterator[tuple[int, Scalar | None]]:
    """A place is four times the location, plus the component."""
    if isinstance(type, Struct):
        parts = [member.type for member in type.members]
    elif isinstance(type, Array):
        parts = [type.element] * (type.length or 1)
    elif isinstance(type, Matrix):
        parts = [Vector(type.component, type.rows)] * type.columns
    else:
        parts = []
        yield from ((start + step, _shape(type)[0]) for step in range(_component_count(type)))
    for part in parts:
        yield from _places(part, start, variable)
        start += 4 * _location_count(part, variable)

"""What the type of a mesh stage's output variable says about the mesh."""

from __future__ import annotations

from dataclasses import dataclass

from spvfast.errors import ValidationError

from .bindings import BuiltIn
from .enums import Choice
from .layout import struct
from .types import Array, Pending, Struct, StructMember, Type, require, u32

_PARTS = (BuiltIn.Vertices, BuiltIn.Primitives, BuiltIn.VertexCount, BuiltIn.PrimitiveCount)


class MeshOutputTopology(Choice):
    """The kind of a mesh's primitives. Each value is the built-in that gives the vertices of one."""

    Points = BuiltIn.PointIndex
    Lines = BuiltIn.LineIndices
    Triangles = BuiltIn.TriangleIndices


@dataclass(frozen=True, slots=True)
class MeshStageInfo:
    """The shape of a mesh stage's output. It follows from the type of the output variable: see :meth:`of`."""

    topology: MeshOutputTopology
    max_vertices: int | Pending
    max_primitives: int | Pending
    vertex_output_type: Struct
    primitive_output_type: Struct

    @classmethod
    def of(cls, ty: Type) -> MeshStageInfo:
        """Read a struct whose members are bound to ``Vertices``, ``Primitives``, ``VertexCount``, ``PrimitiveCount``.

        The first two are arrays of structs whose members have bindings, and the counts are u32.
        """
        parts = {member.binding: member.ty for member in ty.members} if isinstance(ty, Struct) else {}
        if not (isinstance(ty, Struct) and len(ty.members) == len(_PARTS) and parts.keys() == set(_PARTS)):
            names = ", ".join(part.name for part in _PARTS)
            raise ValidationError(f"a mesh's output is {ty}; it must be a struct of four members, bound to {names}")
        for count in _PARTS[2:]:
            require(parts[count] is u32, f"{count.name} is {parts[count]}; it must be u32")
        (max_vertices, vertex), (max_primitives, primitive) = (_elements(part, parts[part]) for part in _PARTS[:2])
        bindings = [member.binding for member in primitive.members]
        topologies = [topology for topology in MeshOutputTopology if topology.value in bindings]
        require(len(topologies) == 1, f"{primitive} needs exactly one of PointIndex, LineIndices and TriangleIndices")
        return cls(topologies[0], max_vertices, max_primitives, vertex, primitive)


def _elements(part: BuiltIn, ty: Type) -> tuple[int | Pending, Struct]:
    if not (isinstance(ty, Array) and ty.size is not None and isinstance(ty.base, Struct)):
        raise ValidationError(f"{part.name} is {ty}; it must be an array of structs that has a size")
    return ty.size, ty.base


def member_bound_to(ty: Type, binding: BuiltIn) -> int:
    """The index of the member of a struct that has this binding."""
    assert isinstance(ty, Struct)
    return [member.binding for member in ty.members].index(binding)


def mesh_output_type(vertices: Array, primitives: Array) -> Struct:
    """The usual type of an output variable: the two arrays, and then their counts."""
    parts = {"vertices": vertices, "primitives": primitives, "vertex_count": u32, "primitive_count": u32}
    members = [StructMember(*part, binding=binding) for part, binding in zip(parts.items(), _PARTS, strict=True)]
    return struct("MeshOutput", members)

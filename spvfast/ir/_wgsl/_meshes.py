"""The structs of a mesh stage's output variable, whose members carry their bindings in naga's spelling."""

from __future__ import annotations

from .._nodes.bindings import BuiltIn, Location
from .._nodes.meshes import MeshStageInfo
from .._nodes.module import EntryPoint
from .._nodes.types import Struct, StructMember, component_count
from .._validation.interface import BUILT_INS
from ._bindings import built_in_output, interpolation, location
from ._output import Output
from ._text import lacks


def declare_mesh_output(out: Output, entry_point: EntryPoint) -> None:
    """Spell the types of the entry point's output variable. This must come before any other use of them."""
    assert entry_point.mesh_output is not None
    whole = out.module.global_variables[entry_point.mesh_output].ty
    mesh = MeshStageInfo.of(whole)
    if all(member.binding is not BuiltIn.Position for member in mesh.vertex_output_type.members):
        raise lacks("mesh whose vertices have no position")
    assert isinstance(whole, Struct)
    for ty in mesh.vertex_output_type, mesh.primitive_output_type, whole:
        members = [
            f"{_attributes(out, member, entry_point)} {out.member_name(ty, index)}: {out.spell(member.ty)}"
            for index, member in enumerate(ty.members)
        ]
        out.spellings[ty] = out.struct(ty, members)


def _attributes(out: Output, member: StructMember, entry_point: EntryPoint) -> str:
    ty, binding = member.ty, member.binding
    if isinstance(binding, Location):
        if not component_count(ty):
            raise lacks(f"{ty} as a mesh's output; it has only scalars and vectors")
        return location(out, ty, binding) + interpolation(ty, binding)
    assert binding is not None
    if binding is BuiltIn.PointSize:
        raise lacks("PointSize output of a mesh")
    if component_count(ty) and ty is not BUILT_INS[binding][0]:
        raise lacks(f"{binding.name} output of type {ty} in a mesh")
    return built_in_output(out, ty, binding, entry_point)

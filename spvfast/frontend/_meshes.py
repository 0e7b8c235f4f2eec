"""The instructions of the task and mesh stages, and pointers into a mesh's outputs."""

from __future__ import annotations

from functools import partial

from .. import ir
from ..enums import Op
from ..ir import Operand, ScalarKind
from ._composites import indexed
from ._context import Context
from ._errors import Malformed, unsupported
from ._handlers import Form, Handlers
from ._interface import Split, Varying
from ._mesh_outputs import PRIMITIVE_COUNT, VERTEX_COUNT, MeshOutput

MESHES = Handlers()


def _place(f: Context, output: MeshOutput, varying: Varying, index: int | ir.Literal) -> Operand:
    """A pointer to a varying of the vertex or primitive that an id or a literal chooses."""
    array, member = output.places[varying]
    elements = f.add(ir.AccessIndex(f.add(output.variable), array))
    element = (
        f.add(ir.AccessIndex(elements, index.value)) if isinstance(index, ir.Literal) else indexed(f, elements, index)
    )
    return f.add(ir.AccessIndex(element, member))


def step_into(f: Context, output: MeshOutput, id: int) -> Operand | MeshOutput:
    """Follow one index of an access chain."""
    element = output.element
    if isinstance(element, Varying):
        return _place(f, output, element, id)
    if output.chosen is None:
        return output._replace(chosen=id)
    member = f.constants.number(id, "member index")
    if member not in range(len(element.members)):
        raise Malformed(f"{element.ty} has no member {member}")
    return _place(f, output, element.members[member], output.chosen)


def store_whole(f: Context, output: MeshOutput, value: Operand) -> None:
    """Store a block, or all of an array, one varying at a time."""
    elements: dict[int | ir.Literal, Operand] = {} if output.chosen is None else {output.chosen: value}
    if output.chosen is None:
        elements = {ir.Literal(ir.u32, n): f.part(value, n) for n in range(ir.part_count(f.type_of[value]) or 0)}
    for index, element in elements.items():
        if isinstance(output.element, Split):
            parts = {varying: f.part(element, n) for n, varying in enumerate(output.element.members)}
        else:
            parts = {output.element: element}
        for varying, part in parts.items():
            f.do(ir.Store(_place(f, output, varying, index), part))


@MESHES.lifts(Op.SetMeshOutputsEXT, form=Form.Statement)
def _set_counts(f: Context, vertices: int, primitives: int) -> None:
    """Every invocation runs this, and the first one's numbers count."""
    outputs = f.declarations.mesh_outputs.get(f.instance.function, set())
    if len(outputs) != 1:
        raise unsupported("way to set a mesh's counts in a function that stages with other outputs run too")
    variable = f.add(*outputs)
    counts = {VERTEX_COUNT: f.word(vertices, ScalarKind.Uint), PRIMITIVE_COUNT: f.word(primitives, ScalarKind.Uint)}
    is_first = f.binary(
        ir.BinaryOperator.Equal, f.built_in(ir.BuiltIn.LocalInvocationIndex, ir.u32), f.literal(ir.u32, 0)
    )
    with f.block() as first:
        for member, count in counts.items():
            f.do(ir.Store(f.add(ir.AccessIndex(variable, member)), count))
    f.nest(partial(ir.If, is_first), is_first, first)

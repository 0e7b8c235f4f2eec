"""The Output arrays of a mesh stage, gathered into the one workgroup variable that the IR has for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .. import ir
from ..enums import ExecutionMode, ExecutionModel, Op
from ..errors import Error
from ..ir._nodes.meshes import mesh_output_type
from ._constants import Constants
from ._errors import located, unsupported
from ._interface import InterfaceReader, Split, Varying

_TOPOLOGIES: dict[int, tuple[ir.BuiltIn, ir.Type]] = {
    ExecutionMode.OutputPoints: (ir.BuiltIn.PointIndex, ir.u32),
    ExecutionMode.OutputLinesEXT: (ir.BuiltIn.LineIndices, ir.vec2u),
    ExecutionMode.OutputTrianglesEXT: (ir.BuiltIn.TriangleIndices, ir.vec3u),
}
_INDICES = [binding for binding, _ in _TOPOLOGIES.values()]
MESH_MODES = {*_TOPOLOGIES, ExecutionMode.OutputVertices, ExecutionMode.OutputPrimitivesEXT}
VERTICES, PRIMITIVES, VERTEX_COUNT, PRIMITIVE_COUNT = range(4)
"""The members of the output variable."""


class MeshOutput(NamedTuple):
    """A pointer to an Output array of a mesh stage or, once one is ``chosen``, to an element."""

    variable: ir.GlobalRef
    element: Varying | Split
    places: dict[Varying, tuple[int, int]]
    """For each varying: `VERTICES` or `PRIMITIVES`, and its member in an element of that."""
    chosen: int | None = None
    """The id of the element's index."""


class MeshOutputs:
    """Reads the Output variables that mesh entry points list, and then makes a variable for each entry point."""

    def __init__(self, constants: Constants, interface: InterfaceReader) -> None:
        self._constants, self._interface, source = constants, interface, constants.source
        entry_points = [source.module[index] for index in source.entry_points]
        self._entry_points = [each for each in entry_points if each.operands[0] == ExecutionModel.MeshEXT]
        self.listed = {id for entry_point in self._entry_points for id in entry_point.operands[3:]}
        self._elements: dict[int, Varying | Split] = {}
        self._shared: dict[object, ir.GlobalRef] = {}
        self.pointers: dict[int, MeshOutput] = {}
        self.variables: dict[int, ir.GlobalRef] = {}
        """The output variable of each mesh entry point, by the number of its instruction."""

    def declare(self, id: int, type_id: int, initializer: int | None) -> None:
        elements = self._constants.types.elements
        if type_id not in elements or not (initializer is None or type(self._constants[initializer]) is ir.ZeroValue):
            raise unsupported("outputs of a mesh stage that are no arrays, or have an initializer other than zero")
        self._elements[id] = self._interface.variable(id, elements[type_id], is_input=False)

    def gather(self) -> None:
        for entry_point in self._entry_points:
            try:
                self.variables[entry_point.index] = self._variable(entry_point.operands[1], entry_point.operands[3:])
            except Error as error:
                raise located(error, self._constants.source.place(entry_point.index)) from None

    def _variable(self, function: int, listed: Sequence[int]) -> ir.GlobalRef:
        """Entry points with the same outputs and modes share one."""
        constants, elements = self._constants, {id: self._elements[id] for id in sorted(listed) if id in self._elements}
        varyings = [varying for id, element in elements.items() for varying in _touched(constants, id, element)]
        ty, places = _output_type(varyings, dict(constants.source.modes.get(function, ())))
        if (key := (ty, *elements)) not in self._shared:
            if not self.pointers.keys().isdisjoint(elements):
                raise unsupported("way to share some outputs among mesh stages whose other outputs differ")
            handle = constants.module.global_variables.append(ir.GlobalVariable("mesh", ir.AddressSpace.WorkGroup, ty))
            variable = self._shared[key] = ir.GlobalRef(handle)
            self.pointers.update({id: MeshOutput(variable, element, places) for id, element in elements.items()})
        return self._shared[key]


def _touched(constants: Constants, id: int, element: Varying | Split) -> list[Varying]:
    """The varyings of an Output array, without the built-ins of a block that no access chain leads to."""
    if isinstance(element, Varying):
        return [element]
    source, members, pointers = constants.source, set[int](), [(id, 0)]
    for pointer, depth in pointers:
        for user in source.module.uses(pointer):
            words = source.instructions[user.index]
            if words[0] in (Op.AccessChain, Op.InBoundsAccessChain) and len(words[4:]) + depth >= 2:
                members.add(constants.number(words[5 - depth], "member index"))
            elif words[0] in (Op.AccessChain, Op.InBoundsAccessChain) and len(pointers) < len(source.instructions):
                pointers.append((words[2], len(words[4:]) + depth))
            elif words[0] in (Op.Store, Op.CopyMemory, Op.CopyObject):
                return list(element.members)
    return [
        varying
        for index, varying in enumerate(element.members)
        if index in members or isinstance(varying.binding, ir.Location) or varying.binding is ir.BuiltIn.Position
    ]


def _output_type(
    varyings: list[Varying], modes: dict[int, list[int]]
) -> tuple[ir.Struct, dict[Varying, tuple[int, int]]]:
    """The type of the output variable, and the place of each varying in it."""
    topologies = [topology for mode, topology in _TOPOLOGIES.items() if mode in modes]
    if len(topologies) != 1 or not {ExecutionMode.OutputVertices, ExecutionMode.OutputPrimitivesEXT} <= modes.keys():
        raise unsupported("mesh stage without one topology, OutputVertices and OutputPrimitivesEXT")
    elements: tuple[list[ir.StructMember], ...] = [], []
    places = {}
    for varying in varyings:
        array = PRIMITIVES if varying.is_per_primitive or varying.binding in _INDICES else VERTICES
        places[varying] = array, len(elements[array])
        elements[array].append(ir.StructMember(varying.name, varying.ty, binding=varying.binding))
    # The IR needs these two even in a stage that never writes them.
    needed = (VERTICES, "position", ir.BuiltIn.Position, ir.vec4f), (PRIMITIVES, "indices", *topologies[0])
    for array, name, binding, ty in needed:
        if all(varying.binding is not binding for varying in varyings):
            elements[array].append(ir.StructMember(name, ty, binding=binding))
    vertices = ir.Array(ir.struct("Vertex", elements[VERTICES]), modes[ExecutionMode.OutputVertices][0])
    primitives = ir.Array(ir.struct("Primitive", elements[PRIMITIVES]), modes[ExecutionMode.OutputPrimitivesEXT][0])
    return mesh_output_type(vertices, primitives), places

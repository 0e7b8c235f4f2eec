"""Compare each graphics stage's inputs with the outputs of the stage before, by Vulkan's "Interface Matching"."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ..enums import Decoration
from ._entry_points import EntryPoint
from ._interface import Variable, components, type_per_vertex
from ._problems import Problem, called, stage_called
from ._resources import Access
from ._types import Array, Pointer, Scalar, Struct, Type, Vector, arrays_around
from ._vulkan import ShaderStage

_ORDER = (
    ShaderStage.TASK,
    ShaderStage.MESH,
    ShaderStage.VERTEX,
    ShaderStage.TESSELLATION_CONTROL,
    ShaderStage.TESSELLATION_EVALUATION,
    ShaderStage.GEOMETRY,
    ShaderStage.FRAGMENT,
)


class _End(NamedTuple):
    """One end of a connection between stages: a variable, or the member `part` of one."""

    entry: EntryPoint
    variable: Variable
    part: Variable

    @property
    def rate(self) -> str:
        qualifiers = self.variable.qualifiers + self.part.qualifiers
        if Decoration.Patch in qualifiers:
            return ", per patch"
        return ", per primitive" if Decoration.PerPrimitiveEXT in qualifiers else ""

    def is_reached(self, access: Access) -> bool:
        """Whether the stage's code may have this access to it."""
        variable = self.variable
        if not self.entry._access.get(variable.id, 0) & access:
            return False
        if self.part is variable:
            return True
        reached = self.entry._source.members_reached(variable.id, len(arrays_around(variable.type)))
        return reached is None or any(member is self.part for i, member in enumerate(variable.members) if i in reached)

    def __str__(self) -> str:
        return f"{called(self.part)} ({self.part.type}{self.rate})"


def graphics_stages(entries: list[EntryPoint]) -> list[list[EntryPoint]]:
    """The entry points of each graphics stage that is there, in the pipeline's order."""
    by_stage: dict[ShaderStage, list[EntryPoint]] = {}
    for entry in entries:
        by_stage.setdefault(entry.stage_flag, []).append(entry)
    if ShaderStage.MESH in by_stage and ShaderStage.VERTEX in by_stage:
        return []  # No pipeline has both.
    return [by_stage[stage] for stage in _ORDER if stage in by_stage]


def mismatches(entries: list[EntryPoint]) -> Iterator[Problem]:
    """At most one for each input. Where a stage comes twice, nobody knows which feeds which."""
    for producers, consumers in pairwise(graphics_stages(entries)):
        if len(producers) == len(consumers) == 1 and producers[0].stage_flag != ShaderStage.TASK:
            link = _Link(producers[0], consumers[0])
            yield from filter(None, map(link.first_problem, consumers[0].inputs))


class _Link:
    def __init__(self, producer: EntryPoint, consumer: EntryPoint) -> None:
        self._producer, self._consumer = producer, consumer
        self._given = {
            (location, component): (scalar, _End(producer, variable, part))
            for variable in _passed_through(producer) + producer.outputs
            for location, component, scalar, part in components(variable)
        }

    def first_problem(self, variable: Variable) -> Problem | None:
        starts: dict[int, tuple[int, int, _End]] = {}
        for location, component, scalar, part in components(variable):
            taken = _End(self._consumer, variable, part)
            starts.setdefault(id(part), (location, component, taken))
            given_scalar, given = self._given.get((location, component), (None, None))
            if given is None or (given_scalar, given.rate) != (scalar, taken.rate):
                return self._problem(location, component, taken, f"gives {given or 'nothing there'}")
        for location, component, taken in starts.values():
            if fault := _fault(self._given[location, component][1], taken):
                return self._problem(location, component, taken, fault)
        return None

    def _problem(self, location: int, component: int, taken: _End, fault: str) -> Problem:
        place = f"location {location}" + (f", component {component}" if component else "")
        message = f"{place}: {stage_called(self._consumer)} takes {taken}, but {stage_called(self._producer)} {fault}"
        stages = self._producer.stage_flag | self._consumer.stage_flag
        return Problem(message, stages, location=location, component=component)


def _passed_through(entry: EntryPoint) -> list[Variable]:
    """A passthrough geometry shader hands on these inputs without declaring outputs for them."""
    if entry.stage_flag != ShaderStage.GEOMETRY:
        return []
    return [variable for variable in entry.inputs if Decoration.PassthroughNV in entry._source.decorations(variable.id)]


def _fault(given: _End, taken: _End) -> str | None:
    """What is wrong between an input and the output that holds its first component."""
    output, input = given.part, taken.part
    if (output.location, output.component) != (input.location, input.component):
        return f"gives only a part of {given} there"
    if not _serves(type_per_vertex(output), type_per_vertex(input)):
        return f"gives {given}"
    counts = len(given.variable.members), len(taken.variable.members)
    if all(counts) and counts[0] != counts[1]:
        return f"gives it in a struct of {counts[0]} members, not of {counts[1]}"
    if taken.is_reached(Access.READ) and not _has_a_value(given):
        return f"never writes {given}"
    return None


def _has_a_value(given: _End) -> bool:
    source, id = given.entry._source, given.variable.id
    has_initializer = len(source.table.definition(id)) > 4
    return has_initializer or given.is_reached(Access.WRITE) or Decoration.PassthroughNV in source.decorations(id)


def _serves(output: Type, input: Type) -> bool:
    """A longer vector serves a shorter one, as in Vulkan 1.3. Any other two types must be equivalent."""
    if isinstance(output, Vector) and isinstance(input, Vector):
        return output.component == input.component and output.length >= input.length
    return _shape(output) == _shape(input)


def _shape(type: Type) -> object:
    """A type without its names and decorations. The limit on locations bounds its size."""
    match type:
        case Struct():
            return [_shape(member.type) for member in type.members]
        case Array():
            return _shape(type.element), type.length
        case Pointer():
            return Scalar("uint", 8 * type.size)
    return type

"""One pipeline layout for several stages, and what keeps them from working together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from .._constants import listing
from ..enums import Decoration, StorageClass
from ..errors import ValidationError
from ..module import Module
from ._entry_points import EntryPoint
from ._facts import Reflection
from ._interface import Variable, components
from ._resources import Access, Descriptor, blocks_of, descriptors_of
from ._types import Scalar
from ._vulkan import DescriptorType, ShaderStage

_Stage: TypeAlias = EntryPoint | Reflection | Module
_COMBINABLE = {DescriptorType.SAMPLER, DescriptorType.SAMPLED_IMAGE, DescriptorType.COMBINED_IMAGE_SAMPLER}
_VERTEX_STAGES = (
    ShaderStage.VERTEX,
    ShaderStage.TESSELLATION_CONTROL,
    ShaderStage.TESSELLATION_EVALUATION,
    ShaderStage.GEOMETRY,
)


@dataclass(frozen=True, slots=True)
class LayoutBinding:
    """VkDescriptorSetLayoutBinding, and the `descriptors` of the stages that it serves.

    `count` is the largest that any of them needs, or None if one is unbounded.
    """

    set: int
    binding: int
    kind: DescriptorType
    count: int | None
    stages: ShaderStage
    access: Access
    descriptors: tuple[Descriptor, ...]

    @property
    def name(self) -> str | None:
        """The first name that a stage gives it, an image's before a sampler's."""
        ordered = sorted(self.descriptors, key=lambda descriptor: descriptor.kind == DescriptorType.SAMPLER)
        return next(filter(None, (descriptor.name for descriptor in ordered)), None)

    @property
    def size(self) -> int | None:
        """The most bytes that any stage needs of a buffer."""
        return max((size for descriptor in self.descriptors if (size := descriptor.size) is not None), default=None)


class PushConstantRange(NamedTuple):
    """VkPushConstantRange."""

    stages: ShaderStage
    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class Problem:
    """A conflict at a `set` and `binding`, or a mismatch at a `location` and `component`."""

    message: str
    stages: ShaderStage
    set: int | None = None
    binding: int | None = None
    location: int | None = None
    component: int | None = None

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, slots=True)
class PipelineLayout:
    """`sets` has the bindings of each set that is in use. A binding in conflict has its first descriptor's kind."""

    sets: dict[int, list[LayoutBinding]]
    push_constants: list[PushConstantRange]
    conflicts: list[Problem]
    mismatches: list[Problem]

    def check(self) -> None:
        """Raise a ValidationError if there is a conflict or a mismatch."""
        if problems := self.conflicts + self.mismatches:
            raise ValidationError("; ".join(map(str, problems)))


def merge(stages: _Stage | Iterable[_Stage], *, include_unused: bool = False) -> PipelineLayout:
    """The layout that serves all these entry points. A module or its reflection stands for all that it has.

    Only the descriptors and push constants that an entry point uses count, unless `include_unused` is set.
    """
    entries = [
        entry for stage in ([stages] if isinstance(stages, _Stage) else stages) for entry in _entry_points(stage)
    ]
    slots: dict[tuple[int, int], list[tuple[EntryPoint, Descriptor]]] = {}
    for entry in entries:
        for descriptor in descriptors_of(entry._source) if include_unused else entry.descriptors:
            slots.setdefault((descriptor.set, descriptor.binding), []).append((entry, descriptor))
    layout = PipelineLayout({}, _push_constant_ranges(entries, include_unused), [], [])
    for slot, users in sorted(slots.items()):
        binding = _binding(users)
        layout.sets.setdefault(slot[0], []).append(binding)
        kinds = {descriptor.kind for descriptor in binding.descriptors}
        if len(kinds) > 1 and not kinds <= _COMBINABLE:
            layout.conflicts.append(_conflict(binding, users))
    for producer, consumer in _neighbours(entries):
        layout.mismatches.extend(_mismatches(producer, consumer))
    return layout


def _entry_points(stage: _Stage) -> list[EntryPoint]:
    if not isinstance(stage, _Stage):
        raise TypeError(f"merge() takes entry points, reflections or modules, not {type(stage).__name__}")
    if isinstance(stage, EntryPoint):
        return [stage]
    return (stage if isinstance(stage, Reflection) else Reflection(stage)).entry_points


def _binding(users: list[tuple[EntryPoint, Descriptor]]) -> LayoutBinding:
    descriptors = tuple(descriptor for _, descriptor in users)
    first, kinds = descriptors[0], {descriptor.kind for descriptor in descriptors}
    kind = DescriptorType.COMBINED_IMAGE_SAMPLER if len(kinds) > 1 and kinds <= _COMBINABLE else first.kind
    counts = [descriptor.count or 0 for descriptor in descriptors]
    stages, access = ShaderStage(0), Access.NONE
    for entry, descriptor in users:
        stages |= entry.stage_flag
        access |= descriptor.access
    count = max(counts) if all(counts) else None
    return LayoutBinding(first.set, first.binding, kind, count, stages, access, descriptors)


def _conflict(binding: LayoutBinding, users: list[tuple[EntryPoint, Descriptor]]) -> Problem:
    claims = dict.fromkeys(f"{found.kind} ({_called(found)}) in {_stage(entry)}" for entry, found in users)
    message = f"set {binding.set}, binding {binding.binding} must have one type, but it is {listing(claims, 8)}"
    return Problem(message, binding.stages, set=binding.set, binding=binding.binding)


def _push_constant_ranges(entries: list[EntryPoint], include_unused: bool) -> list[PushConstantRange]:
    """Vulkan wants whole words, and each stage in only one range."""
    spans: dict[ShaderStage, tuple[int, int]] = {}
    for entry in entries:
        for block in blocks_of(entry._source, StorageClass.PushConstant) if include_unused else entry.push_constants:
            start, end = block.offset // 4 * 4, -(-(block.offset + block.size) // 4) * 4
            known = spans.get(entry.stage_flag, (start, end))
            spans[entry.stage_flag] = min(start, known[0]), max(end, known[1])
    stages: dict[tuple[int, int], ShaderStage] = {}
    for stage, span in spans.items():
        stages[span] = stages.get(span, stage) | stage
    return [PushConstantRange(stages[start, end], start, end - start) for start, end in sorted(stages) if end > start]


def _neighbours(entries: list[EntryPoint]) -> Iterable[tuple[EntryPoint, EntryPoint]]:
    """Each graphics stage with the next. Where a stage comes twice, nobody knows which feeds which."""
    by_stage: dict[ShaderStage, list[EntryPoint]] = {}
    for entry in entries:
        by_stage.setdefault(entry.stage_flag, []).append(entry)
    if ShaderStage.MESH in by_stage and ShaderStage.VERTEX in by_stage:
        return []
    chain = [
        by_stage[stage] for stage in (*_VERTEX_STAGES, ShaderStage.MESH, ShaderStage.FRAGMENT) if stage in by_stage
    ]
    return [(first[0], second[0]) for first, second in pairwise(chain) if len(first) == len(second) == 1]


def _mismatches(producer: EntryPoint, consumer: EntryPoint) -> Iterator[Problem]:
    """At most one for each input."""
    written = {
        (location, component): (scalar, _rate(variable, part), part)
        for variable in producer.outputs
        for location, component, scalar, part in components(variable)
    }
    for variable in consumer.inputs:
        for location, component, scalar, part in components(variable):
            if fault := _fault(written.get((location, component)), scalar, _rate(variable, part)):
                place = f"location {location}" + (f", component {component}" if component else "")
                reader = f"{_stage(consumer)} takes {_called(part)} ({part.type}{_rate(variable, part)})"
                stages = producer.stage_flag | consumer.stage_flag
                message = f"{place}: {reader}, but {_stage(producer)} gives {fault}"
                yield Problem(message, stages, location=location, component=component)
                break


def _fault(output: tuple[Scalar | None, str, Variable] | None, scalar: Scalar | None, rate: str) -> str | None:
    if output is None:
        return "nothing there"
    return None if output[:2] == (scalar, rate) else f"{_called(output[2])} ({output[2].type}{output[1]})"


def _rate(variable: Variable, part: Variable) -> str:
    qualifiers = variable.qualifiers + part.qualifiers
    if Decoration.Patch in qualifiers:
        return ", per patch"
    return ", per primitive" if Decoration.PerPrimitiveEXT in qualifiers else ""


def _stage(entry: EntryPoint) -> str:
    return f"the {entry.stage} stage {entry.name!r}"


def _called(fact: Descriptor | Variable) -> str:
    return repr(fact.name) if fact.name else f"%{fact.id}"

"""One pipeline layout for several stages, and what keeps them from working together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .._support.wording import listing
from ..enums import StorageClass
from ..errors import ValidationError
from ..module import Module
from ._agreement import disagreements
from ._entry_points import EntryPoint
from ._facts import Reflection
from ._matching import mismatches
from ._problems import Problem, called, stage_called
from ._resources import Access, Descriptor, blocks_of, descriptors_of
from ._vulkan import DescriptorType, ShaderStage

_Stage: TypeAlias = EntryPoint | Reflection | Module
_COMBINABLE = {DescriptorType.SAMPLER, DescriptorType.SAMPLED_IMAGE, DescriptorType.COMBINED_IMAGE_SAMPLER}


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

    def to_dict(self) -> dict[str, Any]:
        """The layout and its problems as plain data, which `spvfast check --json` prints."""
        from ._plain_data import plain_layout

        return plain_layout(self)


def merge(stages: _Stage | Iterable[_Stage], *, include_unused: bool = False) -> PipelineLayout:
    """The layout that serves all these entry points. A module or its reflection stands for all that it has.

    Only the descriptors and push constants that an entry point lists or uses count, unless `include_unused` is set.
    """
    entries = [
        entry for stage in ([stages] if isinstance(stages, _Stage) else stages) for entry in _entry_points(stage)
    ]
    slots: dict[tuple[int, int], list[tuple[EntryPoint, Descriptor]]] = {}
    for entry in entries:
        for descriptor in descriptors_of(entry._source) if include_unused else _needed_descriptors(entry):
            slots.setdefault((descriptor.set, descriptor.binding), []).append((entry, descriptor))
    layout = PipelineLayout({}, _push_constant_ranges(entries, include_unused), [], [])
    for slot, users in sorted(slots.items()):
        binding = _binding(users)
        layout.sets.setdefault(slot[0], []).append(binding)
        if not _can_share({descriptor.kind for descriptor in binding.descriptors}):
            layout.conflicts.append(_conflict(binding, users))
    layout.conflicts.extend(disagreements(entries))
    layout.mismatches.extend(mismatches(entries))
    return layout


def _entry_points(stage: _Stage) -> list[EntryPoint]:
    if not isinstance(stage, _Stage):
        raise TypeError(f"merge() takes entry points, reflections or modules, not {type(stage).__name__}")
    if isinstance(stage, EntryPoint):
        return [stage]
    return (stage if isinstance(stage, Reflection) else Reflection(stage)).entry_points


def _can_share(kinds: set[DescriptorType]) -> bool:
    return len(kinds) == 1 or kinds <= _COMBINABLE


def _needed_descriptors(entry: EntryPoint) -> Iterator[Descriptor]:
    """glslang lists all that a shader declares, so what is only listed gives way to another kind in the same slot."""
    kinds = {(each.set, each.binding): each.kind for each in entry.descriptors if each.id in entry._access}
    for descriptor in entry.descriptors:
        kind = kinds.setdefault((descriptor.set, descriptor.binding), descriptor.kind)
        if descriptor.id in entry._access or _can_share({kind, descriptor.kind}):
            yield descriptor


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
    claims = dict.fromkeys(f"{found.kind} ({called(found)}) in {stage_called(entry)}" for entry, found in users)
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

"""Find where the stages of one pipeline read the same buffer, image, push constant or SpecId in different ways."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from ._entry_points import EntryPoint
from ._matching import graphics_stages
from ._overlap import first_clash, meaning_of
from ._problems import Problem, called, stage_called
from ._resources import Block, Descriptor
from ._specialization import SpecConstant, spec_constants_of
from ._types import Image
from ._vulkan import ShaderStage

_RAY_STAGES = (
    ShaderStage.RAYGEN
    | ShaderStage.ANY_HIT
    | ShaderStage.CLOSEST_HIT
    | ShaderStage.MISS
    | ShaderStage.INTERSECTION
    | ShaderStage.CALLABLE
)


def disagreements(entries: list[EntryPoint]) -> Iterator[Problem]:
    """At most one for each pair of stages and each thing that both use.

    Only stages that must belong to one pipeline are compared: the graphics stages that come once, and the ray-tracing
    stages. Since there may be very many of the latter, each is compared with the first that uses the same thing.
    """
    graphics = [_Stage(stage[0]) for stage in graphics_stages(entries) if len(stage) == 1]
    for first, second in combinations(graphics, 2):
        yield from filter(None, (_compare(first, second, key) for key in first.uses if key in second.uses))
    first_users: dict[_Key, _Stage] = {}
    for stage in (_Stage(entry) for entry in entries if entry.stage_flag & _RAY_STAGES):
        for key in stage.uses:
            if (first := first_users.setdefault(key, stage)) is not stage and (problem := _compare(first, stage, key)):
                yield problem


class _Key(NamedTuple):
    """A slot, a bank of push constants or a SpecId."""

    set: int | None = None
    binding: int | None = None
    bank: int | None = None
    spec_id: int | None = None

    def __str__(self) -> str:
        if self.bank is not None:
            return f"push constants in bank {self.bank}" if self.bank else "push constants"
        return f"set {self.set}, binding {self.binding}" if self.spec_id is None else f"SpecId {self.spec_id}"


class _Stage:
    def __init__(self, entry: EntryPoint) -> None:
        self.entry = entry

    @cached_property
    def uses(self) -> dict[_Key, Descriptor | Block | SpecConstant]:
        """A stage that declares a slot several times takes different views of it on purpose, so that is left out."""
        found: dict[_Key, list[Descriptor | Block | SpecConstant]] = {}
        for descriptor in self.entry.descriptors:
            if descriptor.id in self.entry._access:
                found.setdefault(_Key(descriptor.set, descriptor.binding), []).append(descriptor)
        for block in self.entry.push_constants:
            if block.id in self.entry._access:
                found.setdefault(_Key(bank=block.bank), []).append(block)
        for constant in spec_constants_of(self.entry._source):
            found[_Key(spec_id=constant.id)] = [constant]
        return {key: facts[0] for key, facts in found.items() if len(facts) == 1}


def _compare(first: _Stage, second: _Stage, key: _Key) -> Problem | None:
    difference = _difference(first.uses[key], second.uses[key])
    if difference is None:
        return None
    offset, ours, theirs = difference
    place = key if offset is None else f"{key}, byte {offset}"
    message = f"{place}: {stage_called(first.entry)} has {ours}, but {stage_called(second.entry)} has {theirs}"
    stages = first.entry.stage_flag | second.entry.stage_flag
    return Problem(message, stages, set=key.set, binding=key.binding, offset=offset, spec_id=key.spec_id)


def _difference(
    first: Descriptor | Block | SpecConstant, second: Descriptor | Block | SpecConstant
) -> tuple[int | None, str, str] | None:
    """The offset, if there is one, and what each stage has there."""
    if isinstance(first, SpecConstant) and isinstance(second, SpecConstant):
        if meaning_of(first.type) == meaning_of(second.type):
            return None
        return None, _constant_called(first), _constant_called(second)
    assert not isinstance(first, SpecConstant) and not isinstance(second, SpecConstant)
    if first == second:
        return None
    if isinstance(first, Descriptor) and isinstance(second, Descriptor):
        # The elements of an array of descriptors may be of different types, each for the stage that takes it.
        if first.count != 1 or second.count != 1:
            return None
        if first.image and second.image and _view(first.image) != _view(second.image):
            return None, f"{called(first)} ({first.image})", f"{called(second)} ({second.image})"
        if first.kind != second.kind:
            return None
    clash = first_clash(first, second)
    return clash and (max(clash[0].offset, clash[1].offset), str(clash[0]), str(clash[1]))


def _constant_called(constant: SpecConstant) -> str:
    return f"{constant.name!r} ({constant.type})" if constant.name else str(constant.type)


def _view(image: Image) -> object:
    """What the image view must be like. The sign of integer texels is left to each instruction."""
    return image.dim, image.arrayed, image.multisampled, image.component and image.component.kind == "float"

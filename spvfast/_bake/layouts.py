"""Check the variants of a program and find their layouts, without reflecting each of them.

A variant's interface is made of parts: what passes between its stages, its push constants, and each slot of a
descriptor set. Even where no two variants have the same interface, they have few different parts. So `merge` runs only
for a variant with a part that has not been seen.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

from .._native.reflect.scans import fingerprints
from ..module import Module
from ..reflection import merge, reflect

_Slot: TypeAlias = tuple[int, int] | None
_User: TypeAlias = tuple[int, int, int]
"""A stage's position, and the hashes of a resource's declaration and use there."""


class Binding(NamedTuple):
    set: int
    binding: int
    type: int
    descriptor_count: int
    stages: int
    size: int


class Layout(NamedTuple):
    bindings: tuple[Binding, ...]
    push_ranges: tuple[tuple[int, int, int], ...]
    """The stages, the offset and the size of each."""
    workgroup_sizes: tuple[tuple[int, int, int], ...]
    """For each stage; zeros if it has no workgroups."""


class Layouts:
    def __init__(self, include_unused: bool) -> None:
        self._include_unused = include_unused
        self._workgroup_sizes: dict[Hashable, tuple[tuple[int, int, int], ...]] = {}
        self._push_ranges: dict[Hashable, tuple[tuple[int, int, int], ...]] = {(): ()}
        self._bindings: dict[Hashable, Binding | None] = {}

    def find(self, modules: Sequence[Module]) -> Layout:
        """Raise a ValidationError if the stages do not work together."""
        stages, users = [], dict[_Slot, list[_User]]()
        for position, module in enumerate(modules):
            stage, resources = fingerprints(module)
            stages.append(stage)
            for slot, declaration, use in resources:
                users.setdefault(slot, []).append((position, declaration, use))
        between, pushed = tuple(stages), _part(users.pop(None, []))
        slots = {slot: _part(users[slot]) for slot in sorted(filter(None, users))}
        try:
            return self._put_together(between, pushed, slots)
        except KeyError:
            self._learn(modules, between, pushed, slots)
        return self._put_together(between, pushed, slots)

    def _put_together(self, between: Hashable, pushed: Hashable, slots: dict[tuple[int, int], Hashable]) -> Layout:
        bindings = tuple(filter(None, map(self._bindings.__getitem__, slots.values())))
        return Layout(bindings, self._push_ranges[pushed], self._workgroup_sizes[between])

    def _learn(
        self, modules: Sequence[Module], between: Hashable, pushed: Hashable, slots: dict[tuple[int, int], Hashable]
    ) -> None:
        entries = [reflect(module).entry_point() for module in modules]
        layout = merge(entries, include_unused=self._include_unused)
        layout.check()
        found = {
            (it.set, it.binding): Binding(
                it.set, it.binding, it.kind.value, it.count or 0, it.stages.value, it.size or 0
            )
            for bindings in layout.sets.values()
            for it in bindings
        }
        self._bindings |= {part: found.get(slot) for slot, part in slots.items()}
        self._push_ranges[pushed] = tuple((it.stages.value, it.offset, it.size) for it in layout.push_constants)
        self._workgroup_sizes[between] = tuple(entry.workgroup_size or (0, 0, 0) for entry in entries)


def _part(users: list[_User]) -> Hashable:
    """How a resource is used matters only where it is declared in different ways."""
    if len(users) == 1:
        return users[0][:2]
    if len({declaration for _, declaration, _ in users}) == 1:
        return tuple(user[:2] for user in users)
    return tuple(users)

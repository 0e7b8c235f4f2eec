"""A module's names, decorations and execution modes, which its views share with reflection and the lifter."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .._native.objects.structure import Notes
from ..enums import Decoration, Op

if TYPE_CHECKING:
    from ..module import Instruction, Module


class Lookups:
    """Each method is given the module anew, so that the two form no cycle."""

    def __init__(self) -> None:
        self._notes: Notes | None = None
        self._modes: dict[int, list[int]] | None = None  # By function.

    def notes(self, module: Module) -> Notes:
        self._notes = self._notes or Notes(module)
        return self._notes

    def modes_of(self, module: Module, function: int) -> list[Instruction]:
        if self._modes is None:
            modes: dict[int, list[int]] = {}
            for mode in module.find(Op.ExecutionMode, Op.ExecutionModeId):
                modes.setdefault(mode.operands[0], []).append(mode.index)
            self._modes = modes
        return [module[index] for index in self._modes.get(function, ())]

    def name_of(self, module: Module, id: int, member: int | None) -> str | None:
        return self.notes(module).name(module, *_subject(id, member))

    def decorations_of(self, module: Module, id: int, member: int | None) -> dict[Decoration | int, tuple[Any, ...]]:
        decorating = self.notes(module).decorating(module, *_subject(id, member))
        return gather(module[index].operands[start:] for index, start in decorating)


def _subject(id: int, member: int | None) -> tuple[int, int | None]:
    return operator.index(id), None if member is None else operator.index(member)


def gather(entries: Iterable[tuple[Any, ...]]) -> dict[Any, tuple[Any, ...]]:
    """From each distinct entry's first item to the others."""
    gathered: dict[Any, list[Any]] = {}
    for key, *parameters in dict.fromkeys(entries):
        gathered.setdefault(key, []).extend(parameters)
    return {key: tuple(parameters) for key, parameters in gathered.items()}

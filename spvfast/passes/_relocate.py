"""`Relocate`."""

from __future__ import annotations

from collections.abc import Mapping

from .._native.passes.interface import RelocateKernel
from .._support.stages import execution_model
from .._support.word_option import word
from .._support.wording import listing
from ..enums import Op, StorageClass
from ..errors import Error, LimitError, ValidationError
from ._options import copy_mapping, ignores_missing, name_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..module import Module
    from ..reflection import EntryPoint, Variable
    from ._options import Missing

_TARGET_TOO_HIGH, _MOVES_UNASKED, _COLLIDES = 1, 2, 3  # `RelocationFault` in relocate.pxd.
_SIDES = {StorageClass.Input: "input", StorageClass.Output: "output"}


class Relocate(RelocateKernel):
    """Move inputs and outputs to other locations, all at once.

    A key is a name, or the location at which a variable or a block's member starts. `stage` limits the moves to the
    entry points of that stage. Variables may come to share a location only if each has a key that asks for it, and
    never a component.
    """

    def __init__(
        self,
        inputs: Mapping[Any, int] | None = None,
        outputs: Mapping[Any, int] | None = None,
        *,
        stage: int | str | None = None,
        missing: Missing = "error",
    ) -> None:
        moves = {StorageClass.Input: _moves(inputs, "inputs"), StorageClass.Output: _moves(outputs, "outputs")}
        self._stage = None if stage is None else execution_model(stage)
        self._keys = [(side, key) for side in moves for key in moves[side]]
        rows = [
            (side, 0, moves[side][key], name_bytes(key))
            if isinstance(key, str)
            else (side, key, moves[side][key], None)
            for side, key in self._keys
        ]
        self._set_keys(rows, ignores_missing(missing), self._stage)
        inputs, outputs = moves.values()
        super().__init__(inputs=inputs, outputs=outputs, stage=self._stage, missing=missing)

    # The kernel calls the rest.

    def _absence(self, module: Module, number: int) -> ValidationError:
        side, key = self._keys[number]
        chosen = [entry for entry in _entry_points(module) if self._stage in (None, entry.stage)]
        variables = {each.id: each for entry in chosen for each in _variables(entry, side)}
        parts = [
            part for each in variables.values() for part in ([each] if each.location is not None else each.members)
        ]
        known = listing(_describe(part) for part in parts if part.location is not None)
        wanted = f"named {key!r}" if isinstance(key, str) else f"that starts at location {key}"
        return ValidationError(f"there is no {_SIDES[side]} {wanted}; the module has {known}")

    def _fault(
        self, module: Module, fault: int, index: int, parts: list[tuple[int, int | None]], location: int
    ) -> Error:
        position = [instruction.index for instruction in module.find(Op.EntryPoint)].index(index)
        entry = _entry_points(module)[position]
        variables = {each.id: (side, each) for side in _SIDES for each in _variables(entry, side)}
        side, first = variables[parts[0][0]]
        shown = [_describe(variables[id][1] if n is None else variables[id][1].members[n]) for id, n in parts]
        if fault == _TARGET_TOO_HIGH:
            return ValidationError(f"the new location of {shown[0]} would be {location}, which does not fit a word")
        if fault == _MOVES_UNASKED:
            return ValidationError(
                f"{shown[0]} would move to {location} unasked, since its location is part of the type of "
                f"%{first.id}, which another variable has too; give both the same move"
            )
        if fault == _COLLIDES:
            whose = f"the {_SIDES[side]}s of {entry.name!r}"
            return ValidationError(f"among {whose}, {shown[0]} and {shown[1]} would collide at location {location}")
        return LimitError(f"the variable %{first.id} takes too many locations")


def _moves(moves: Mapping[Any, int] | None, what: str) -> dict[int | str, int]:
    return {
        key if isinstance(key, str) else word(key, f"a location in {what}"): word(target, f"{key}'s new location")
        for key, target in copy_mapping(moves, what).items()
    }


def _entry_points(module: Module) -> list[EntryPoint]:
    from ..reflection import reflect  # It is slow to load, and only messages need it.

    return reflect(module).entry_points


def _variables(entry: EntryPoint, side: StorageClass) -> list[Variable]:
    return entry.inputs if side is StorageClass.Input else entry.outputs


def _describe(part: Variable) -> str:
    return f"{repr(part.name) if part.name else f'%{part.id}'} at {part.location}"

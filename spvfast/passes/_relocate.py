"""`Relocate`."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._constants import Table, listing
from .._native.chain import Pass
from .._native.flatten import FlattenDecorations
from .._support.numbers import word
from .._support.stages import execution_model
from ..enums import Decoration, Op
from ..errors import ValidationError
from ..module import Module
from ..reflection import EntryPoint, Variable, reflect
from ..reflection._interface import components
from ..reflection._types import Scalar, Struct, innermost
from ._decorating import Place, set_decorations
from ._options import Missing, copy_mapping, ignores_missing, require_module


class _Anchor(NamedTuple):
    """A Location decoration, on a variable or on a member of its block."""

    place: Place
    location: int
    part: Variable


class _Claim(NamedTuple):
    """A component of a location, and how far what takes it was asked to move."""

    component: int
    scalar: Scalar | None
    shift: int | None

    def collides_with(self, other: "_Claim") -> bool:
        if (self.shift or 0) == (other.shift or 0):
            return False  # They shared a location before.
        return self.component == other.component or self.scalar != other.scalar or None in (self.shift, other.shift)


class Relocate(Pass):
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
        self._moves = {"input": _moves(inputs, "inputs"), "output": _moves(outputs, "outputs")}
        self._stage = None if stage is None else execution_model(stage)
        self._ignore_missing = ignores_missing(missing)
        inputs, outputs = map(dict, self._moves.values())
        super().__init__(inputs=inputs, outputs=outputs, stage=self._stage, missing=missing)

    def __call__(self, module: Module) -> Module:
        entry_points = reflect(require_module(module, self)).entry_points
        plan = _Plan(module)
        for side, moves in self._moves.items():
            chosen = [entry for entry in entry_points if self._stage in (None, entry.stage)] if moves else []
            variables = {variable.id: variable for entry in chosen for variable in _variables(entry, side)}
            present = {key for variable in variables.values() for key in plan.move(variable, moves)}
            for key in () if self._ignore_missing else moves:
                if key not in present:
                    wanted = f"named {key!r}" if isinstance(key, str) else f"that starts at location {key}"
                    known = listing(_describe(a.part) for each in variables.values() for a in plan.anchors(each))
                    raise ValidationError(f"there is no {side} {wanted}; the module has {known}")
        changes = plan.changes()
        if not changes:
            return module
        for entry in entry_points:
            for side in self._moves:
                plan.check(_variables(entry, side), f"the {side}s of {entry.name!r}")
        return set_decorations(module, changes)


def _moves(moves: Mapping[Any, int] | None, what: str) -> dict[int | str, int]:
    return {
        key if isinstance(key, str) else word(key, f"a location in {what}"): word(target, f"{key}'s new location")
        for key, target in copy_mapping(moves, what).items()
    }


def _variables(entry: EntryPoint, side: str) -> list[Variable]:
    return entry.inputs if side == "input" else entry.outputs


def _describe(part: Variable) -> str:
    return f"{repr(part.name) if part.name else f'%{part.id}'} at {part.location}"


class _Plan:
    """How far each variable's decorations move."""

    def __init__(self, module: Module) -> None:
        rows = Table(FlattenDecorations()(module)).rows(Op.MemberDecorate)
        self._located = {(row[1], row[2]) for row in rows if row[3] == Decoration.Location}
        self._asked: dict[tuple[int, Place], int] = {}
        self._targets: dict[Place, int] = {}
        self._changed: set[Place] = set()

    def anchors(self, variable: Variable) -> Iterator[_Anchor]:
        if variable.location is not None:
            yield _Anchor((variable.id, Decoration.Location), variable.location, variable)
        struct = innermost(variable.type)
        for index, member in enumerate(variable.members):
            if isinstance(struct, Struct) and member.location is not None and (struct.id, index) in self._located:
                yield _Anchor((struct.id, index, Decoration.Location), member.location, member)

    def move(self, variable: Variable, moves: dict[int | str, int]) -> set[int | str | None]:
        """Returns the keys that would match the variable."""
        anchors = list(self.anchors(variable))
        if not anchors:
            return set()
        struct = innermost(variable.type)
        names = [variable.name, struct.name if isinstance(struct, Struct) else None]
        name = next((name for name in names if name and name in moves), None)
        first = min(anchor.location for anchor in anchors)
        for place, location, part in anchors:
            if part is not variable and part.name and part.name in moves:
                target = moves[part.name]
            elif name:
                target = moves[name] + location - first
            elif location in moves:
                target = moves[location]
            else:
                continue
            self._asked[variable.id, place] = target - location
            self._targets[place] = word(target, f"the new location of {_describe(part)}")
            if target != location:
                self._changed.add(place)
        return {*names, *(anchor.location for anchor in anchors), *(anchor.part.name for anchor in anchors)}

    def changes(self) -> dict[Place, int]:
        return {place: target for place, target in self._targets.items() if place in self._changed}

    def _shifts(self, variable: Variable) -> dict[int, int | None]:
        """By the identity of the variable and of each member, how far it is asked to move."""
        own: dict[int, int | None] = {}
        for place, location, part in self.anchors(variable):
            own[id(part)] = shift = self._asked.get((variable.id, place))
            if location + (shift or 0) != self._targets.get(place, location):
                raise ValidationError(
                    f"{_describe(part)} would move to {self._targets[place]} unasked, since its location is part of "
                    f"the type %{place[0]}, which another variable has too; give both the same move"
                )
        shift = None
        for part in (variable, *variable.members):
            shift = own.setdefault(id(part), shift)
        return own

    def check(self, variables: list[Variable], whose: str) -> None:
        taken: dict[tuple[int, bool, int], dict[_Claim, Variable]] = {}
        for variable in variables:
            shifts = self._shifts(variable)
            is_patch = any(Decoration.Patch in part.qualifiers for part in (variable, *variable.members))
            for location, component, scalar, part in components(variable):
                claim = _Claim(component, scalar, shifts[id(part)])
                target = location + (claim.shift or 0)
                claims = taken.setdefault((variable.index, is_patch, target), {})
                if other := next((other for held, other in claims.items() if claim.collides_with(held)), None):
                    raise ValidationError(
                        f"among {whose}, {_describe(other)} and {_describe(part)} would collide at location {target}"
                    )
                claims[claim] = part

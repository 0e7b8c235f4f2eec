"""`Rebind`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .._constants import listing
from .._native.chain import Pass
from .._support.numbers import word
from ..enums import Decoration
from ..errors import ValidationError
from ..module import Module
from ..reflection import Descriptor, reflect
from ._decorating import Place, set_decorations
from ._options import Missing, copy_mapping, ignores_missing, require_module

Slot: TypeAlias = tuple[int, int]
Key: TypeAlias = Slot | int | str


class _Move(NamedTuple):
    descriptor: Descriptor
    target: Slot
    key: Key | None
    """The key that decided it, if one did."""

    @property
    def source(self) -> Slot:
        return self.descriptor.set, self.descriptor.binding


class Rebind(Pass):
    """Move descriptors to other sets and bindings, all at once.

    `moves` maps a ``(set, binding)`` or a name to a new ``(set, binding)``, and a set's number to another. A name
    counts before a slot, and a slot before its set. Or it is a function that takes a reflected descriptor and returns
    its new slot, or None to leave it. Descriptors may come to share a slot only if each has a key that asks for it.
    """

    def __init__(
        self,
        moves: Mapping[Any, Sequence[int] | int] | Callable[[Descriptor], Sequence[int] | None],
        *,
        missing: Missing = "error",
    ) -> None:
        self._ignore_missing = ignores_missing(missing)
        self._function = moves if callable(moves) else None
        self._slots: dict[Key, Slot] = {}
        self._sets: dict[int, int] = {}
        for key, target in {} if callable(moves) else copy_mapping(moves, "the moves").items():
            if isinstance(key, str | tuple):
                self._slots[key if isinstance(key, str) else _slot(key, "a key")] = _slot(target, f"{key}'s target")
            else:
                self._sets[word(key, "a set")] = word(target, f"the target of the whole set {key}")
        checked = dict[Key, object]([*self._sets.items(), *self._slots.items()])
        super().__init__(self._function or checked, missing=missing)

    def __call__(self, module: Module) -> Module:
        descriptors = reflect(require_module(module, self)).descriptors
        if self._function:
            moves = [_Move(each, _chosen_slot(self._function, each), None) for each in descriptors]
        else:
            moves = self._listed_moves(descriptors)
        _check_collisions(moves)
        changes: dict[Place, int] = {}
        for move in moves:
            if move.target != move.source:
                changes[move.descriptor.id, Decoration.Binding] = move.target[1]
            if move.target[0] != move.source[0]:
                changes[move.descriptor.id, Decoration.DescriptorSet] = move.target[0]
        return set_decorations(module, changes) if changes else module

    def _listed_moves(self, descriptors: list[Descriptor]) -> list[_Move]:
        by_name = any(isinstance(key, str) for key in self._slots)
        own_names = {descriptor.name for descriptor in descriptors} if by_name else set()
        moves, present = [], set[Key]()
        for descriptor in descriptors:
            slot = descriptor.set, descriptor.binding
            keys = [*(_names(descriptor, own_names) if by_name else ()), slot]
            present.update(keys, [descriptor.set])
            key = next((key for key in keys if key in self._slots), None)
            target = (self._sets.get(slot[0], slot[0]), slot[1]) if key is None else self._slots[key]
            moves.append(_Move(descriptor, target, key))
        for key in () if self._ignore_missing else (*self._sets, *self._slots):
            if key not in present:
                wanted = "named" if isinstance(key, str) else "in set" if isinstance(key, int) else "at"
                known = listing(map(_describe, descriptors))
                raise ValidationError(f"there is no descriptor {wanted} {key!r}; the module has {known}")
        return moves


def _names(descriptor: Descriptor, own_names: set[str | None]) -> list[Key]:
    """Its name, and its block's unless some descriptor goes by that."""
    block = descriptor.block.name if descriptor.block else None
    return [name for name in (descriptor.name, None if block in own_names else block) if name]


def _slot(slot: object, what: str) -> Slot:
    match slot:
        case [set_number, binding]:
            return word(set_number, f"the set in {what}"), word(binding, f"the binding in {what}")
    raise ValidationError(f"{what} must be a (set, binding), not {slot!r}")


def _chosen_slot(function: Callable[[Descriptor], Sequence[int] | None], descriptor: Descriptor) -> Slot:
    slot = function(descriptor)
    if slot is None:
        return descriptor.set, descriptor.binding
    return _slot(slot, f"the function's result for {(descriptor.set, descriptor.binding)}")


def _describe(descriptor: Descriptor) -> str:
    slot = descriptor.set, descriptor.binding
    return f"{descriptor.name!r} at {slot}" if descriptor.name else f"%{descriptor.id} at {slot}"


def _check_collisions(moves: list[_Move]) -> None:
    """Descriptors from different slots may meet only if different keys send them there."""
    arrivals: dict[Slot, list[_Move]] = {}
    for move in moves:
        arrivals.setdefault(move.target, []).append(move)
    for target, arrived in arrivals.items():
        if all(move.source == arrived[0].source for move in arrived):
            continue
        keys = {move.key for move in arrived}
        if None in keys or len(keys) < len({(move.key, move.source) for move in arrived}):
            raise ValidationError(
                f"{listing(_describe(move.descriptor) for move in arrived)} would collide at {target}; "
                "move them apart, or give each its own key in a dict if they are to share the slot"
            )

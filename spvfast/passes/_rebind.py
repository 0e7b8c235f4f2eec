"""`Rebind`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .._native.passes.interface import RebindKernel
from .._support.word_option import word
from .._support.wording import listing
from ..errors import ValidationError
from ._options import copy_mapping, ignores_missing, name_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from ..module import Module
    from ..reflection import Descriptor
    from ._options import Missing

Slot: TypeAlias = tuple[int, int]
Key: TypeAlias = Slot | int | str
_Row: TypeAlias = tuple[int, int, int, int, int, bytes]

_BY_SET, _BY_SLOT, _BY_NAME, _BY_POSITION = range(4)  # `KeyKind` in rebind.pxd.


class Rebind(RebindKernel):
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
        ignore_missing = ignores_missing(missing)
        self._function = moves if callable(moves) else None
        slots: dict[Slot | str, Slot] = {}
        sets: dict[int, int] = {}
        for key, target in {} if callable(moves) else copy_mapping(moves, "the moves").items():
            if isinstance(key, str | tuple):
                slots[key if isinstance(key, str) else _slot(key, "a key")] = _slot(target, f"{key}'s target")
            else:
                sets[word(key, "a set")] = word(target, f"the target of the whole set {key}")
        self._keys: list[Key] = [*sets, *slots]
        rows = [(_BY_SET, old, 0, new, 0, b"") for old, new in sets.items()]
        self._set_keys(rows + [_row(*move) for move in slots.items()], ignore_missing, callable(moves))
        super().__init__(self._function or dict[Key, object]([*sets.items(), *slots.items()]), missing=missing)

    # The kernel calls the rest.

    def _ask(self, module: Module) -> list[_Row]:
        assert self._function is not None
        targets = {}
        for descriptor in _descriptors(module):
            old, new = (descriptor.set, descriptor.binding), self._function(descriptor)
            declaration = module.definition(descriptor.id)
            assert declaration is not None
            targets[declaration.index] = old if new is None else _slot(new, f"the function's result for {old}")
        return [(_BY_POSITION, position, 0, *targets[index], b"") for position, index in enumerate(sorted(targets))]

    def _absence(self, module: Module, number: int) -> ValidationError:
        key = self._keys[number]
        wanted = "named" if isinstance(key, str) else "in set" if isinstance(key, int) else "at"
        known = listing(map(_describe, _descriptors(module)))
        return ValidationError(f"there is no descriptor {wanted} {key!r}; the module has {known}")

    def _collision(self, module: Module, ids: list[int], target: Slot) -> ValidationError:
        wanted = set(ids)
        return ValidationError(
            f"{listing(_describe(each) for each in _descriptors(module) if each.id in wanted)} would collide at "
            f"{target}; move them apart, or give each its own key in a dict if they are to share the slot"
        )


def _row(key: Slot | str, target: Slot) -> _Row:
    return (_BY_NAME, 0, 0, *target, name_bytes(key)) if isinstance(key, str) else (_BY_SLOT, *key, *target, b"")


def _slot(slot: object, what: str) -> Slot:
    match slot:
        case [set_number, binding]:
            return word(set_number, f"the set in {what}"), word(binding, f"the binding in {what}")
    raise ValidationError(f"{what} must be a (set, binding), not {slot!r}")


def _descriptors(module: Module) -> list[Descriptor]:
    from ..reflection import reflect  # It is slow to load, and most runs never need it.

    return reflect(module).descriptors


def _describe(descriptor: Descriptor) -> str:
    slot = descriptor.set, descriptor.binding
    return f"{descriptor.name!r} at {slot}" if descriptor.name else f"%{descriptor.id} at {slot}"

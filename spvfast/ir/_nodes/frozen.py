"""Helpers for frozen dataclasses."""

from __future__ import annotations

from dataclasses import fields
from typing import Any, TypeVar

C = TypeVar("C", bound=type)


def freeze(node: object, *names: str) -> None:
    """Turn the lists among these fields into tuples, so that nothing can change a node that has been validated."""
    for name in names:
        if type(value := getattr(node, name)) is list:
            object.__setattr__(node, name, tuple(value))


def quick_init(cls: C) -> C:
    """Give a frozen, slotted dataclass with no defaults an ``__init__`` that sets its slots directly.

    The generated one looks each slot up through ``object.__setattr__``, which doubles the cost of the commonest nodes.
    """
    names: tuple[str, ...] = vars(cls)["__match_args__"]
    scope: dict[str, Any] = {f"set_{name}": vars(cls)[name].__set__ for name in names}
    exec(f"def __init__(self, {', '.join(names)}): {'; '.join(f'set_{name}(self, {name})' for name in names)}", scope)
    type.__setattr__(cls, "__init__", scope["__init__"])
    return cls


def loads_older_pickles(cls: C) -> C:
    """Let a frozen, slotted dataclass load a pickle from before its last fields were added. They get their defaults."""

    def set_state(self: Any, state: list[Any]) -> None:
        for index, field in enumerate(fields(self)):
            object.__setattr__(self, field.name, state[index] if index < len(state) else field.default)

    type.__setattr__(cls, "__setstate__", set_state)
    return cls

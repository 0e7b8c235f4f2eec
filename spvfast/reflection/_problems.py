"""What `merge` reports, and the words that its messages share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ._entry_points import EntryPoint
from ._interface import Variable
from ._resources import Block, Descriptor
from ._vulkan import ShaderStage


@dataclass(frozen=True)
class Problem:
    """Something that keeps stages from working together. The fields that do not apply to it are None.

    A mismatch is at a `location` and `component`. A conflict is at a `set` and `binding`, at a byte `offset` in that
    buffer or in the push constants, or about a `spec_id`.
    """

    message: str
    stages: ShaderStage
    set: int | None = None
    binding: int | None = None
    location: int | None = None
    component: int | None = None
    offset: int | None = None
    spec_id: int | None = None

    def __str__(self) -> str:
        return self.message

    def __setstate__(self, state: dict[str, Any] | list[Any]) -> None:
        """A pickle from version 0.1 holds a list of the first six fields."""
        vars(self).update(state if isinstance(state, dict) else vars(Problem(*state)))


def stage_called(entry: EntryPoint) -> str:
    return f"the {entry.stage} stage {entry.name!r}"


def called(fact: Descriptor | Block | Variable) -> str:
    return repr(fact.name) if fact.name else f"%{fact.id}"

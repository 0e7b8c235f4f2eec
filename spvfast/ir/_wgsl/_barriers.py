"""Barriers. WGSL has none that does not wait, so a memory barrier is written where the whole group is known to be."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from .._nodes import statements as s
from .._nodes.enums import Barrier
from .._nodes.walk import blocks
from ._scope import Scope
from ._text import INDENT, lacks

_NAMES = {Barrier.STORAGE: "storage", Barrier.WORK_GROUP: "workgroup", Barrier.TEXTURE: "texture"}
_JUMPS = (s.Break, s.Continue, s.Return, s.Kill)


def with_waiting_barriers(body: Sequence[s.Statement]) -> Sequence[s.Statement]:
    """``body`` with a control barrier in place of each memory barrier.

    All that reach a control barrier also run the straight line of code around it, so they can wait anywhere in that.
    """
    if s.MemoryBarrier not in map(type, body):
        return body
    lines: list[list[s.Statement]] = [[]]
    for statement in body:
        lines[-1].append(statement)
        if blocks(statement) or isinstance(statement, _JUMPS):
            lines.append([])
    result = []
    for line in lines:
        waits = {barrier.flags & Barrier.SUB_GROUP for barrier in line if isinstance(barrier, s.ControlBarrier)}
        result += [_waiting(item, waits) if isinstance(item, s.MemoryBarrier) else item for item in line]
    return result


def _waiting(fence: s.MemoryBarrier, waits: set[Barrier]) -> s.Statement:
    if not fence.flags:
        return s.Emit(0, 0)
    if Barrier.NONE in waits:
        return s.ControlBarrier(Barrier(fence.flags & ~Barrier.SUB_GROUP))
    if fence.flags & Barrier.SUB_GROUP in waits:
        return s.ControlBarrier(fence.flags)
    raise lacks("memory barrier that does not also wait for the workgroup")


def write_barrier(scope: Scope, node: s.ControlBarrier) -> None:
    """Write the calls for a barrier, but for those that have just been written."""
    if not node.flags & Barrier.SUB_GROUP:
        names = [name for flag, name in _NAMES.items() if node.flags & flag] or ["workgroup"]
    elif node.flags & (Barrier.STORAGE | Barrier.TEXTURE):
        raise lacks("subgroup barrier that orders buffers or images")
    else:
        names = ["subgroup"]
    recent = list(takewhile(lambda line: line.endswith("Barrier();"), reversed(scope.lines[-len(_NAMES) :])))
    for name in names:
        if f"{INDENT * scope.depth}{name}Barrier();" not in recent:
            scope.line(f"{name}Barrier();")

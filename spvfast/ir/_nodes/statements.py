"""Statements: a tree of blocks. A value leaves a block only through a local variable.

What follows ``Return``, ``Kill``, ``Break`` or ``Continue`` in a block is checked but never runs.
A ``result`` is the handle of a ``Result`` expression, in scope from that statement to the end of the block.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .arena import Handle
from .enums import AtomicFunction, Barrier, CollectiveOperation, GatherMode, SubgroupOperation
from .expressions import Operand
from .frozen import freeze, quick_init

if TYPE_CHECKING:
    from .module import Function


class Statement:
    """The base of all statement nodes."""

    __slots__ = ()


@quick_init
@dataclass(frozen=True, slots=True)
class Emit(Statement):
    """Compute, in order, the expressions numbered from ``start`` up to but not including ``stop``.

    The range may hold always-available expressions, which it passes over, but no ``Result``.
    """

    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class SourceLine(Statement):
    """What follows, up to the next of these in reading order, comes from this place in the user's source."""

    file: str
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


@dataclass(frozen=True, slots=True)
class Block(Statement):
    """Statements in a scope of their own."""

    body: tuple[Statement, ...]

    def __post_init__(self) -> None:
        freeze(self, "body")


@dataclass(frozen=True, slots=True)
class If(Statement):
    """Run ``accept`` if the bool ``condition`` is true, else ``reject``."""

    condition: Operand
    accept: tuple[Statement, ...]
    reject: tuple[Statement, ...] = ()

    def __post_init__(self) -> None:
        freeze(self, "accept", "reject")


@dataclass(frozen=True, slots=True)
class SwitchCase:
    """One case, or with ``value`` None the default. With ``fall_through`` it runs on into the next."""

    value: int | None
    body: tuple[Statement, ...]
    fall_through: bool = False

    def __post_init__(self) -> None:
        freeze(self, "body")


@dataclass(frozen=True, slots=True)
class Switch(Statement):
    """Run the case for ``selector``, an i32 or u32.

    The values differ, exactly one case is the default, and the last does not fall through.
    """

    selector: Operand
    cases: tuple[SwitchCase, ...]

    def __post_init__(self) -> None:
        freeze(self, "cases")


@dataclass(frozen=True, slots=True)
class Loop(Statement):
    """Run ``body``, then ``continuing``, then leave if the bool ``break_if`` is true, and otherwise repeat.

    ``continuing`` and ``break_if`` see what ``body`` emitted before its first ``Continue``; ``break_if`` also sees
    what ``continuing`` emitted. ``continuing`` holds no ``Return`` or ``Kill``, nor a jump aimed at this loop.
    """

    body: tuple[Statement, ...]
    continuing: tuple[Statement, ...] = ()
    break_if: Operand | None = None

    def __post_init__(self) -> None:
        freeze(self, "body", "continuing")


@dataclass(frozen=True, slots=True)
class Break(Statement):
    """Leave the innermost loop or switch."""


@dataclass(frozen=True, slots=True)
class Continue(Statement):
    """Go to the ``continuing`` block of the innermost loop."""


@dataclass(frozen=True, slots=True)
class Return(Statement):
    """Leave the function. One that has a result and runs off its end returns zero."""

    value: Operand | None = None


@dataclass(frozen=True, slots=True)
class Kill(Statement):
    """Discard the fragment and stop."""


@dataclass(frozen=True, slots=True)
class Demote(Statement):
    """Discard the fragment but run on as a helper, so that the neighbours' derivatives stay defined."""


@quick_init
@dataclass(frozen=True, slots=True)
class Store(Statement):
    """Write ``value`` where ``pointer`` points. An atomic takes its scalar."""

    pointer: Operand
    value: Operand


@dataclass(frozen=True, slots=True)
class Call(Statement):
    """Call an earlier function. ``result`` is there exactly if it returns a value.

    A pointer argument may point to any part of a variable. Two may share a variable only if neither is written.
    """

    function: Handle[Function]
    arguments: tuple[Operand, ...] = ()
    result: Operand | None = None

    def __post_init__(self) -> None:
        freeze(self, "arguments")


@dataclass(frozen=True, slots=True)
class ControlBarrier(Statement):
    """Wait for the workgroup, or with ``SUB_GROUP`` the subgroup, and order the memory named."""

    flags: Barrier


@dataclass(frozen=True, slots=True)
class MemoryBarrier(Statement):
    """Order the memory named without waiting. A stage without workgroups needs ``STORAGE`` or ``SUB_GROUP``."""

    flags: Barrier


@dataclass(frozen=True, slots=True)
class AtomicOperation(Statement):
    """A relaxed atomic on an ``Atomic``, or a plain scalar that could be one, in storage or workgroup memory.

    ``result``, which is optional, is the old value; for ``CompareExchange``, which alone has ``compare``, it is
    :func:`compare_exchange_result`. ``Load`` has no ``value`` and ``Store`` no ``result``. An f32 must not be in
    workgroup memory, and has only ``Add``, ``Subtract``, ``Exchange``, ``Load`` and ``Store``.
    """

    pointer: Operand
    fun: AtomicFunction
    value: Operand | None
    result: Operand | None = None
    compare: Operand | None = None


@dataclass(frozen=True, slots=True)
class ImageStore(Statement):
    """Write a 4-vector to a texel of a storage image, addressed as in ``ImageLoad``."""

    image: Operand
    coordinate: Operand
    array_index: Operand | None
    value: Operand
    sample: Operand | None = None


@dataclass(frozen=True, slots=True)
class ImageAtomic(Statement):
    """As :class:`AtomicOperation`, on a texel of a storage image of one 32- or 64-bit integer channel."""

    image: Operand
    coordinate: Operand
    array_index: Operand | None
    fun: AtomicFunction
    value: Operand | None
    result: Operand | None = None
    compare: Operand | None = None
    sample: Operand | None = None


@dataclass(frozen=True, slots=True)
class WorkGroupUniformLoad(Statement):
    """Load from workgroup memory between two barriers, so that every invocation gets the same value."""

    pointer: Operand
    result: Operand


@dataclass(frozen=True, slots=True)
class SubgroupElect(Statement):
    """``result`` is a bool, true in the first active invocation only."""

    result: Operand


@dataclass(frozen=True, slots=True)
class SubgroupBallot(Statement):
    """``result`` is a vec4<u32> with a bit for each active invocation whose ``predicate``, if any, is true."""

    predicate: Operand | None
    result: Operand


@dataclass(frozen=True, slots=True)
class SubgroupCollectiveOperation(Statement):
    """Combine a scalar or vector over the subgroup. ``result`` has its type.

    ``All`` and ``Any`` (of a bool) and ``AllEqual`` (of any scalar or vector) give a bool, and only ``Reduce``.
    ``And``, ``Or`` and ``Xor`` take integers or bools, the rest numbers. ``cluster_size``, a power of two, confines
    a ``Reduce`` that is not one of the three votes to groups of that many invocations.
    """

    op: SubgroupOperation
    collective_op: CollectiveOperation
    argument: Operand
    result: Operand
    cluster_size: int | None = None


@dataclass(frozen=True, slots=True)
class SubgroupGather(Statement):
    """Another invocation's scalar or vector ``argument``.

    ``index`` is a u32 invocation, mask or distance; ``BroadcastFirst`` and the quad swaps have none, and that of
    ``QuadBroadcast`` is a literal below 4.
    """

    mode: GatherMode
    argument: Operand
    index: Operand | None
    result: Operand


@dataclass(frozen=True, slots=True)
class CooperativeStore(Statement):
    """Write the cooperative matrix ``value`` to memory, addressed as in ``CooperativeLoad``."""

    pointer: Operand
    value: Operand
    stride: Operand
    row_major: bool = False


@dataclass(frozen=True, slots=True)
class RayQueryInitialize(Statement):
    """Start the ``RayQuery`` that ``query`` points to on the ray ``descriptor``, a ``RayDesc``.

    A query with ``vertex_return`` needs an acceleration structure that has it too.
    """

    query: Operand
    acceleration_structure: Operand
    descriptor: Operand


@dataclass(frozen=True, slots=True)
class RayQueryProceed(Statement):
    """Trace on. ``result`` is a bool: true if there is a candidate to decide on, and false if the ray is finished."""

    query: Operand
    result: Operand


@dataclass(frozen=True, slots=True)
class RayQueryGenerateIntersection(Statement):
    """Commit a hit at the f32 distance ``hit_t`` within the candidate, which is a box."""

    query: Operand
    hit_t: Operand


@dataclass(frozen=True, slots=True)
class RayQueryConfirmIntersection(Statement):
    """Commit the candidate, which is a triangle."""

    query: Operand


@dataclass(frozen=True, slots=True)
class RayQueryTerminate(Statement):
    """Finish the ray with what has been committed so far."""

    query: Operand


@dataclass(frozen=True, slots=True)
class Printf(Statement):
    """Print scalars and vectors through ``NonSemantic.DebugPrintf``, one for each ``%`` conversion in ``format``."""

    format: str
    arguments: tuple[Operand, ...] = ()

    def __post_init__(self) -> None:
        freeze(self, "arguments")

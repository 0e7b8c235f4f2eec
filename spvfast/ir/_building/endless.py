"""Finding loops that cannot end, which is what rebinding a Python name in place of a store leads to."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

from .._inference.typifier import Typifier
from .._nodes import expressions as e
from .._nodes import statements as s
from .._nodes.enums import AddressSpace, MemoryDecorations
from .._nodes.expressions import Expression, Operand
from .._nodes.types import Atomic
from .._nodes.walk import blocks, chain_root, operands, walk
from .._validation.analysis import RAY_QUERY_READS

_PLAIN_STATEMENTS = (s.Emit, s.SourceLine, s.Block, s.If, s.Switch, s.Loop, s.Break, s.Continue, s.Return, s.Kill)
_READ_ONLY = (AddressSpace.Uniform, AddressSpace.Immediate)
_READS_OF_UNTRACKED_STATE = (e.ImageLoad, e.CooperativeLoad, e.IsHelperInvocation, *RAY_QUERY_READS)


class _Exit(IntEnum):
    """When a statement leaves the loop: on a condition that is the same in every round, or on one that changes."""

    Never = 0
    Steady = 1
    Always = 2
    Changing = 3


class LoopStudy:
    """A loop whose own expressions are those from the number ``first`` on."""

    def __init__(self, typifier: Typifier, loop: s.Loop, first: int) -> None:
        self._typifier, self._loop, self._first = typifier, loop, first
        self._written: set[Expression] = set()
        self._has_other_effects = False
        self._steady: set[Operand] = set()
        for statement in walk([loop]):
            if isinstance(statement, s.Store):
                self._written.add(chain_root(typifier.nodes, statement.pointer))
            elif not isinstance(statement, _PLAIN_STATEMENTS):
                self._has_other_effects = True
                if isinstance(statement, s.Call):
                    self._written.update(chain_root(typifier.nodes, handle) for handle in statement.arguments)

    def cannot_end(self) -> bool:
        """Whether it may reach a second round, and nothing that it changes leads out of it."""
        last = () if self._loop.break_if is None else (s.If(self._loop.break_if, (s.Break(),)),)
        return self._way_out((*self._loop.body, *last), (s.Break, s.Return, s.Kill)) <= _Exit.Steady

    def _way_out(self, body: Iterable[s.Statement], exits: tuple[type, ...]) -> _Exit:
        return max((self._way_through(statement, exits) for statement in body), default=_Exit.Never)

    def _way_through(self, statement: s.Statement, exits: tuple[type, ...]) -> _Exit:
        if isinstance(statement, exits):
            return _Exit.Always
        if isinstance(statement, s.Loop | s.Switch):
            exits = (s.Return, s.Kill)
        arms = [self._way_out(block, exits) for block in blocks(statement)]
        if not any(arms) or isinstance(statement, s.Block):
            return max(arms, default=_Exit.Never)
        if not isinstance(statement, s.If) or self._changes(statement.condition):
            return _Exit.Changing
        if constant := self._typifier.constant(statement.condition):
            return arms[0 if constant.value else 1]
        return _Exit.Changing if _Exit.Changing in arms else max(min(arms), _Exit.Steady)

    def _changes(self, condition: Operand) -> bool:
        pending = [condition]
        seen: set[Operand] = set()
        while pending:
            handle = pending.pop()
            if handle < self._first or handle in seen or handle in self._steady:
                continue
            seen.add(handle)
            node = self._typifier.nodes[handle]
            if isinstance(node, (e.Result, *_READS_OF_UNTRACKED_STATE)):
                return True
            if isinstance(node, e.Load) and self._may_be_written(node.pointer):
                return True
            pending += operands(node)
        self._steady |= seen
        return False

    def _may_be_written(self, pointer: Operand) -> bool:
        ty, root = self._typifier.pointer(pointer), chain_root(self._typifier.nodes, pointer)
        if root in self._written or isinstance(ty.base, Atomic):
            return True
        if isinstance(root, e.GlobalRef) and ty.space not in _READ_ONLY:
            shared = self._typifier.module.global_variables[root.variable].memory is not MemoryDecorations.NONE
            return shared or self._has_other_effects
        return ty.space not in (*_READ_ONLY, AddressSpace.Function)

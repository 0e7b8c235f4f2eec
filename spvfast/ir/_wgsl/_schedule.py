"""Which expressions are needed, and which can be written inside the one that uses them."""

from __future__ import annotations

from collections.abc import Sequence

from .._nodes.enums import AtomicFunction
from .._nodes.expressions import ALWAYS_AVAILABLE, Compose, Operand
from .._nodes.statements import AtomicOperation, Call, Emit, Loop, Return, SourceLine, Statement
from .._nodes.types import HANDLE_TYPES, BindingArray, Pointer, Struct
from .._nodes.walk import blocks, operands
from .._validation.analysis import FunctionInfo

SUBSTITUTED = (Pointer, BindingArray, *HANDLE_TYPES)
"""The types of expressions that are never given a name, so that their text is repeated at each use."""


class Schedule:
    """A *run* is a stretch of a block in which no statement acts, so that a load may move within it."""

    def __init__(self, function: FunctionInfo, spreads_result: bool) -> None:
        self._nodes, self._types = function.function.expressions.values, function.types
        self._spreads_result = spreads_result
        self.uses = [0] * len(self._nodes)
        self._made_in = [-1] * len(self._nodes)
        self._used_in = [-2] * len(self._nodes)
        self._run = 0
        self._read_block(function.function.body)
        for handle in reversed(range(len(self._nodes))):
            if self.uses[handle] and type(node := self._nodes[handle]) not in ALWAYS_AVAILABLE:
                repeated = isinstance(self._types[handle], SUBSTITUTED) and not self.is_inline(handle)
                self._use(operands(node) * (1 + repeated), self._made_in[handle])

    def is_inline(self, handle: int) -> bool:
        return self.uses[handle] == 1 and self._used_in[handle] == self._made_in[handle]

    def returned_members(self, statement: Return) -> tuple[Operand, ...] | None:
        """The parts of the struct that an entry point composes only to return it."""
        node = None if statement.value is None or not self._spreads_result else self._nodes[statement.value]
        return node.components if isinstance(node, Compose) and isinstance(node.ty, Struct) else None

    def _use(self, handles: Sequence[int], run: int) -> None:
        for handle in handles:
            self.uses[handle] += 1
            self._used_in[handle] = run

    def _read_block(self, body: Sequence[Statement]) -> None:
        for statement in body:
            if isinstance(statement, Emit):
                self._made_in[statement.start : statement.stop] = [self._run] * (statement.stop - statement.start)
            elif not isinstance(statement, SourceLine):
                if not isinstance(statement, Loop):
                    self._use(self._operands(statement), self._run)
                for block in blocks(statement):
                    self._run += 1
                    self._read_block(block)
                if isinstance(statement, Loop):
                    self._use(operands(statement), self._run)
                self._run += 1

    def _operands(self, statement: Statement) -> Sequence[int]:
        """The operands, with twice the pointers that are written again after the statement has acted."""
        found = operands(statement)
        if isinstance(statement, Return):
            return self.returned_members(statement) or found
        if isinstance(statement, Call):
            return [*found, *(handle for handle in found if isinstance(self._types[handle], Pointer))]
        if isinstance(statement, AtomicOperation) and statement.fun is AtomicFunction.CompareExchange:
            return found * 2
        return found

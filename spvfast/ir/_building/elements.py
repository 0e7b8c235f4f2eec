"""Keeping an element that was read at once up to date when it is written through: ``v = x[0]; v.x = 1``."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from typing import TYPE_CHECKING

from .._nodes import expressions as e
from .._nodes.expressions import Expression, Operand
from .._nodes.module import LocalVariable
from .._nodes.statements import Emit, Statement, Store
from .._nodes.walk import operands, walk
from .recorder import OpenBlock
from .values import Scope, Value

if TYPE_CHECKING:
    from .emitter import Emitter

_EVERY_COMPONENT = frozenset(range(4))


@dataclass(slots=True)
class _Kept:
    """An element that lives in a hidden variable, because a block within its ``scope`` has written it."""

    element: Value
    scope: Scope
    variable: Operand
    loop: OpenBlock | None
    read_in_loop: frozenset[int]
    """The components that ``loop`` had read before the variable was made. Those reads see no later write."""


def _components(access: Expression | Statement | None) -> frozenset[int]:
    if isinstance(access, e.AccessIndex):
        return frozenset([access.index])
    return frozenset(access.pattern) if isinstance(access, e.Swizzle) else _EVERY_COMPONENT


class Elements:
    """The scalars and vectors of one function that were read by indexing a place, by the pointer to each."""

    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._kept: dict[Operand | None, _Kept] = {}
        self.vectors: dict[Operand, Value] = {}
        """The vector that each component was taken from."""

    def variable_of(self, element: Value) -> Operand | None:
        """The hidden variable that holds ``element``, if there is one and the element is still in scope."""
        kept = self._kept.get(element._place)
        return kept.variable if kept and kept.element is element and kept.scope.owner else None

    def reread(self, element: Value, written: Expression | None = None, *, certain: bool = True) -> None:
        """Read ``element`` again after a write through it: to the part that ``written`` accesses, or to all of it.

        The write is not ``certain`` where a function was only given a pointer to the element.
        """
        emitter, pointer = self._emitter, element._place
        if pointer is None:
            return
        if element._scope is emitter.scope:
            element._handle = emitter.emit(e.Load(pointer))
        else:
            kept = self._kept.get(pointer) or self._keep(element)
            if certain and kept.loop and kept.loop.scope.owner and kept.read_in_loop & _components(written):
                emitter.fail(
                    f"this {element.ty} was read before the loop, which uses it and then writes it, so every round "
                    "would start from the same value; index it inside the loop, or copy it with b.var"
                )
            emitter.add(Store(kept.variable, emitter.emit(e.Load(pointer))))
        if (vector := self.vectors.get(pointer)) is not None:
            self.reread(vector, emitter.nodes[pointer], certain=certain)

    def _keep(self, element: Value) -> _Kept:
        """Move ``element`` to a variable, which is the only way for a value to leave the block that is open."""
        emitter, handle = self._emitter, element._handle
        emitter.current()
        depth = next(depth for depth, block in enumerate(emitter.blocks) if block.scope is element._scope)
        inner = emitter.blocks[depth + 1 :]
        loop = next((block for block in inner if block.kind in ("loop", "for_range")), None)
        users = (user for user in self._nodes_in(loop) if handle in operands(user)) if loop else ()
        read_in_loop = frozenset().union(*map(_components, users))
        variable = emitter.leaf(e.LocalRef(emitter.function.local_variables.append(LocalVariable(None, element.ty))))
        statements = emitter.blocks[depth].statements
        end = len(statements)
        while end and not (isinstance(emit := statements[end - 1], Emit) and emit.start <= handle):
            end -= 1
        statements.insert(end, Store(variable, handle))
        kept = self._kept[element._place] = _Kept(element, element._scope, variable, loop, read_in_loop)
        element._scope = Scope(None)
        return kept

    def _nodes_in(self, loop: OpenBlock) -> Iterator[Expression | Statement]:
        """The expressions and statements that the open ``loop`` has so far."""
        emitter = self._emitter
        yield from emitter.nodes[loop.first :]
        for block in dropwhile(lambda outer: outer is not loop, emitter.blocks):
            yield from walk(block.body())
            for case in block.construct if block.kind == "switch" else ():
                yield from walk(case.body)

"""A function's statements while they grow.

In SPIR-V a value can be used wherever its definition dominates, in the IR only to the end of its block. So each
expression remembers its scope, and one that is needed outside it is kept in a local.
"""

from __future__ import annotations

from abc import ABC
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from .. import ir
from ..errors import LimitError
from ..ir import ALWAYS_AVAILABLE, Operand
from ._expressions import Expressions

Statements: TypeAlias = tuple[ir.Statement, ...]


class Scope:
    __slots__ = ("is_open",)

    def __init__(self) -> None:
        self.is_open = True


class Draft:
    """A block that can still change. An operand among its items is computed there, and a draft is spliced in."""

    __slots__ = ("items", "scope")

    def __init__(self, scope: Scope) -> None:
        self.items: list[Operand | ir.Statement | Nested | Draft] = []
        self.scope = scope


class Nested(NamedTuple):
    """A statement that holds blocks, made by calling ``make`` with them once they are final."""

    make: Callable[..., ir.Statement]
    drafts: Sequence[Draft]


class Body(Expressions, ABC):
    def __init__(self, module: ir.Module, function: ir.Function) -> None:
        super().__init__(ir.Typifier(module, function))
        self.function = function
        self._everywhere = Scope()
        self._top = self.draft = Draft(self._everywhere)
        self.prologue = self.gap()
        self.names: dict[Operand, str] = {}
        self.kept_in: dict[Operand, Operand] = {}
        """For a value, a local that holds it wherever SPIR-V could use it."""
        self._scopes: list[Scope] = []
        self._spilled: dict[Operand, ir.Store] = {}
        self._needed: list[Operand] = []
        self._depth = 0

    def add(self, node: ir.Expression) -> Operand:
        handle = self.typifier.append(node)
        if type(node) in ALWAYS_AVAILABLE:
            self._scopes.append(self._everywhere)
        else:
            self._scopes.append(self.draft.scope)
            self.draft.items.append(handle)
        return handle

    def do(self, statement: ir.Statement) -> None:
        self._needed += ir.operands(statement)
        self.draft.items.append(statement)

    def result(self, ty: ir.Type, make: Callable[[Operand], ir.Statement]) -> Operand:
        """Add the statement that ``make`` gives for a new result."""
        handle = self.add(ir.Result(ty))
        self.draft.items.pop()
        self.do(make(handle))
        self.draft.items.append(handle)
        return handle

    def nest(self, make: Callable[..., ir.Statement], operand: Operand | None, *drafts: Draft) -> None:
        if operand is not None:
            self._needed.append(operand)
        self.draft.items.append(Nested(make, drafts))

    def keep(self, value: Operand, label: str) -> None:
        """Have a value computed even if nothing uses it, which in the IR takes a name."""
        self._needed.append(value)
        self.names.setdefault(value, label)

    def local(self, ty: ir.Type, name: str | None = None, init: ir.Literal | None = None) -> Operand:
        """A pointer to a new local."""
        return self.add(ir.LocalRef(self.function.local_variables.append(ir.LocalVariable(name, ty, init))))

    def gap(self) -> Draft:
        """A place here that can be filled later."""
        self.draft.items.append(gap := Draft(self.draft.scope))
        return gap

    @contextmanager
    def filling(self, draft: Draft) -> Iterator[None]:
        outer, self.draft = self.draft, draft
        yield
        self.draft = outer

    @contextmanager
    def block(self) -> Iterator[Draft]:
        if self._depth >= ir.MAX_NESTING - 1:
            raise LimitError(f"control flow is nested more than {ir.MAX_NESTING - 1} deep, which is the limit")
        outer, self.draft = self.draft, Draft(Scope())
        self._depth += 1
        yield self.draft
        self._depth -= 1
        self.draft.scope.is_open = False
        self.draft = outer

    def reach(self, value: Operand) -> Operand:
        """An expression in scope here with that value."""
        if self._scopes[value].is_open:
            return value
        node = self.nodes[value]
        if isinstance(node, ir.Access | ir.AccessIndex) and self._is_place(node.base):
            return self.add(ir.map_operands(node, self.reach))
        if value not in self.kept_in:
            self.kept_in[value] = local = self.local(self.type_of[value], self.names.get(value))
            self._spilled[value] = ir.Store(local, value)
            self._needed.append(value)
        return self.add(ir.Load(self.kept_in[value]))

    def _is_place(self, value: Operand) -> bool:
        return isinstance(self.type_of[value], ir.Pointer | ir.BindingArray)

    def statements(self) -> Statements:
        """The finished body. Expressions that nothing needs stay in the arena, but are not emitted."""
        live = bytearray(len(self.nodes))
        for handle in self._needed:
            live[handle] = True
        for index in range(len(live) - 1, -1, -1):
            if live[index]:
                node = self.nodes[index]
                for operand in ir.operands(node):
                    live[operand] = True
                live[index] = type(node) is not ir.Result
        body = self._finish(self._top, live, [])
        return tuple(body[:-1] if body and body[-1] == ir.Return() else body)

    def _finish(self, draft: Draft, live: bytearray, done: list[ir.Statement]) -> list[ir.Statement]:
        start = stop = 0
        for item in draft.items:
            if isinstance(item, int):
                if live[item]:
                    if item != stop and not self._passes_over(stop, item, start < stop):
                        done += [ir.Emit(start, stop)] if start < stop else []
                        start = int(item)
                    stop = item + 1
                if item not in self._spilled:
                    continue
                item = self._spilled[item]
            done += [ir.Emit(start, stop)] if start < stop else []
            start = stop
            if isinstance(item, Nested):
                done.append(item.make(*[tuple(self._finish(inner, live, [])) for inner in item.drafts]))
            elif isinstance(item, Draft):
                self._finish(item, live, done)
            else:
                done.append(item)
        done += [ir.Emit(start, stop)] if start < stop else []
        return done

    def _passes_over(self, start: int, stop: int, is_open: bool) -> bool:
        """Whether an open Emit can grow over these expressions without computing any."""
        return is_open and start < stop and all(type(self.nodes[i]) in ALWAYS_AVAILABLE for i in range(start, stop))

"""The function under construction: its arena, its open blocks, and the Emit statements between them."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn, ParamSpec, TypeVar

from spvfast.errors import LimitError, ValidationError

from .._inference.typifier import Typifier
from .._nodes.expressions import Expression, Operand
from .._nodes.limits import MAX_NESTING
from .._nodes.module import Function, Module
from .._nodes.statements import Emit, If, SourceLine, Statement
from .values import Scope

P = ParamSpec("P")
T = TypeVar("T")

Body = tuple[Statement, ...]


@dataclass(slots=True)
class OpenIf(Statement):
    """An ``If`` that an else may still join. An arm is what computes its condition, the condition, and its body."""

    arms: list[tuple[Body, Operand, Body]] = field(default_factory=list)
    otherwise: Body | None = None

    def close(self) -> Body:
        """The nested ``If`` statements that it stands for."""
        rest = self.otherwise or ()
        for prelude, condition, body in reversed(self.arms):
            rest = (*prelude, If(condition, body, rest))
        return rest


@dataclass(slots=True)
class ShortCircuit(Statement):
    """The statements of an ``and_`` or ``or_``. They are kept apart, as they may be the condition of an ``elif_``."""

    statements: Body

    def close(self) -> Body:
        return self.statements


def closed(statements: list[Statement]) -> Body:
    """The statements as the IR holds them."""
    if {OpenIf, ShortCircuit}.isdisjoint(map(type, statements)):
        return tuple(statements)
    body: list[Statement] = []
    for statement in statements:
        if type(statement) is OpenIf or type(statement) is ShortCircuit:
            body += statement.close()
        else:
            body.append(statement)
    return tuple(body)


@dataclass(slots=True)
class OpenBlock:
    """A block that statements are being added to. ``kind`` is the name of the builder method that opened it."""

    kind: str
    scope: Scope
    depth: int
    construct: Any = None
    first: int = 0
    """The number of the first expression that was made in it."""
    statements: list[Statement] = field(default_factory=list)
    closed_to: str | None = None
    """Why no more statements can be added, if none can."""

    def body(self) -> Body:
        """Its statements as the IR holds them."""
        return closed(self.statements)


class Recorder:
    """Appends expressions and statements. Outside a function it holds a scratch one, in which constants fold."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.line: SourceLine | None = None
        self.blocks: list[OpenBlock] = []
        self.unentered: dict[weakref.ref[Any], str] = {}
        """The blocks that a method has returned and no ``with`` has entered, each with the name of that method."""
        self.root = self.scope = Scope(None)
        self.begin(Function(), None)

    def begin(self, function: Function, label: str | None) -> None:
        """Start on ``function``, which errors call ``label``; with no label it is the scratch function."""
        self.root.owner = None
        # Only an open function refers back to this, so that no cycle keeps a module once its builder is done.
        self.root = self.scope = Scope(self if label else None)  # type: ignore[arg-type]
        self.function, self.label = function, label
        self.typifier = Typifier(self.module, function)
        self.types, self.nodes, self.handles = self.typifier.types, self.typifier.nodes, function.expressions.handles
        self.unemitted: int | None = None

    def fail(self, message: object, kind: type[ValidationError] = ValidationError) -> NoReturn:
        """Raise a ValidationError that says where in the user's source the builder is."""
        place = " at ".join(str(part) for part in (self.label, self.line) if part)
        raise kind(f"{place}: {message}" if place else str(message)) from None

    def fail_for_lack_of_with(self, method: str) -> NoReturn:
        """Raise for a block that was asked for and not entered."""
        self.fail(f"b.{method}(...) does nothing without `with`; write `with b.{method}(...):` and indent its block")

    def check_entered(self, *, too_late: bool = False) -> None:
        """Raise for a block that can no longer be entered: one that was dropped or, if it is ``too_late``, any."""
        for opening in self.unentered:
            if too_late or opening() is None:
                self.fail_for_lack_of_with(self.unentered.pop(opening))

    def checked(self, rule: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call ``rule``, adding the place to any ValidationError."""
        try:
            return rule(*args, **kwargs)
        except ValidationError as error:
            self.fail(error)

    def leaf(self, node: Expression) -> Operand:
        """Append an expression that needs no Emit."""
        return self.checked(self.typifier.append, node)

    def current(self) -> OpenBlock:
        """The innermost block, with all that has been computed so far emitted."""
        if not self.blocks:
            self.fail("this needs a function; put it inside `with b.compute(...)`, b.function or the like")
        if self.unentered:
            self.check_entered()
        block = self.blocks[-1]
        if self.unemitted is not None:
            start, self.unemitted = self.unemitted, None
            if block.closed_to:
                self.fail(block.closed_to)
            block.statements.append(Emit(start, len(self.nodes)))
        return block

    def add(self, statement: Statement) -> None:
        """Append a statement that has been checked."""
        block = self.current()
        if block.closed_to:
            self.fail(block.closed_to)
        block.statements.append(statement)

    def move_to(self, line: SourceLine | None) -> None:
        """Say where in the user's source the next calls come from."""
        if self.blocks and line and line != self.line and not (block := self.current()).closed_to:
            block.statements.append(line)
        self.line = line

    @contextmanager
    def block(self, kind: str, construct: Any = None, *, levels: int = 1) -> Iterator[OpenBlock]:
        """Open a block ``levels`` deeper than this one. The values made in it go out of scope with it."""
        depth = self.current().depth + levels if self.blocks else 0
        if depth > MAX_NESTING:
            raise LimitError(f"{self.label}: blocks are nested more than {MAX_NESTING} deep, which is the limit")
        outer, block = self.scope, OpenBlock(kind, Scope(self.root.owner), depth, construct, len(self.nodes))
        if self.line and kind in ("function", "case"):
            block.statements.append(self.line)
        self.blocks.append(block)
        self.scope = block.scope
        try:
            yield block
            self.current()
        finally:
            block.scope.owner, self.scope, self.unemitted = None, outer, None
            self.blocks.pop()

"""Passes over the IR: each function is built anew, and a visitor may have other code built for any node."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

from spvfast.errors import ValidationError

from .._inference.operators import expect, expect_instance
from .._nodes import statements as s
from .._nodes.arena import Arena
from .._nodes.expressions import ALWAYS_AVAILABLE, Expression, Operand
from .._nodes.module import EntryPoint, ExpressionArena, Function, FunctionArgument, Module, growable_copy
from .._nodes.types import Struct, Type
from .._nodes.walk import OPERAND_FIELDS, blocks, find_nodes, map_operands, walk, with_blocks
from .._validation.analysis import FunctionInfo
from .._validation.interface import InterfaceValidator
from .._validation.module import validate
from .._validation.statement_rules import STATEMENT_RULES
from .builder import Builder
from .functions import OpenEntryPoint
from .recorder import Body
from .values import Operable, Value

Visitor: TypeAlias = "Callable[[Builder, Site], Operable | None]"


def rewrite(module: Module, visit: Visitor, *, builder: Builder | None = None) -> Module:
    """A copy of ``module`` in which ``visit(b, site)`` has had its say on every expression and statement.

    What it builds with ``b`` runs just before the node. A value that it returns takes the place of an expression, or
    of a statement that has a result. If it returns None the node stays, unless it has told the :class:`Site` otherwise.
    To use new globals or functions, declare them first with ``builder``, an ``ir.Builder(module)``. Only the code of
    ``module`` is visited.
    """
    info, b = validate(module), Builder(module) if builder is None else builder
    expect_instance("the builder", b, Builder)
    opened = b.finish()
    if not all(map(opened.entry_points.owns, module.entry_points.handles)) or not all(
        map(opened.functions.owns, module.functions.handles)
    ):
        raise ValidationError("the builder has not opened this module; make it with ir.Builder(module)")
    functions = {
        handle: FunctionRewriter(b, facts, visit).run()
        for handle, facts in zip(module.functions.handles, info.functions, strict=True)
    }
    entry_points = {
        handle: replace(entry_point, function=FunctionRewriter(b, facts, visit, entry_point).run())
        for (handle, entry_point), facts in zip(module.entry_points.items(), info.entry_points, strict=True)
    }
    changed = replace(
        opened, functions=opened.functions.copy(functions), entry_points=opened.entry_points.copy(entry_points)
    )
    result = _with_callees_first(growable_copy(changed))
    validate(result)
    return result


class Site:
    """The place of one ``node`` while its function is rewritten. Only :func:`rewrite` makes these.

    The handles in ``node`` are those of the old function, which ``info`` describes. :meth:`value` gives what one of
    them has become. ``entry_point`` is None in a function that is not one.
    """

    __slots__ = ("_handle", "_is_settled", "_rewriter", "entry_point", "info", "node")

    def __init__(self, rewriter: FunctionRewriter, node: Any, handle: Operand | None) -> None:
        self.node = node
        self.info = rewriter.info
        self.entry_point = rewriter.entry_point
        self._rewriter, self._handle, self._is_settled = rewriter, handle, False

    @property
    def ty(self) -> Type | None:
        """The type of the expression, or of the statement's result if it has one."""
        return None if self._handle is None else self.info.types[self._handle]

    def value(self, handle: Operand) -> Value:
        """An operand of the node, or any earlier expression in scope. A pointer gives the place that it points to."""
        return self._rewriter.value(handle)

    def keep(self, **changes: Any) -> Any:
        """Put the node here, so that more can follow it or a block can hold it. Returns its value if it has one.

        ``changes`` gives its fields new contents, and those that are operands take the builder's values.
        """
        self._is_settled = True
        self._rewriter.copy(self.node, self._handle, changes)
        return None if self._handle is None else self.value(self._handle)

    def remove(self) -> None:
        """Leave the statement out. One that has a result goes only if the visitor returns a value for it."""
        self._is_settled = True

    @contextmanager
    def at_start(self, block: int = 0) -> Iterator[None]:
        """Keep the statement, and put what is built in the ``with`` at the start of one of its :func:`blocks`."""
        if block not in range(len(blocks(self.node))):
            self._rewriter.emitter.fail(f"this {type(self.node).__name__} has no block {block!r} to add to")
        self._is_settled = True
        with closing(self._rewriter.nest(self.node, self._rewriter.mapped(self.node, {}))) as openings:
            for opened in openings:
                if opened == block:
                    yield


class FunctionRewriter:
    """Builds one function anew. With other ``arguments``, the visitor must replace each ``ArgumentRef`` that moves."""

    def __init__(
        self,
        builder: Builder,
        info: FunctionInfo,
        visit: Visitor,
        entry_point: EntryPoint | None = None,
        arguments: tuple[FunctionArgument, ...] | None = None,
    ) -> None:
        self.info, self.entry_point, self.emitter = info, entry_point, builder._emitter
        self._builder, self._visit, self._old = builder, visit, info.function
        self._arguments = list(self._old.arguments if arguments is None else arguments)
        self._copies: dict[int, Operand] = {}
        self._precise: set[Operand] = set()

    def run(self) -> Function:
        old, emitter = self._old, self.emitter
        names: dict[Operand, str] = {}
        function = replace(old, local_variables=old.local_variables.copy(), expressions=ExpressionArena())
        label = f"entry point {self.entry_point.name!r}" if self.entry_point else f"function {old.name!r}"
        emitter.line = None
        with self._builder._open(replace(function, named_expressions=names), label, self._open_entry_point()) as block:
            emitter.typifier.arguments = self._arguments
            for index in find_nodes(old.expressions, ALWAYS_AVAILABLE):
                self._expression(old.expressions.handles[index])
            self._statements(old.body)
        emitter.line = None
        names |= {
            self._copies[handle]: name for handle, name in old.named_expressions.items() if handle in self._copies
        }
        return replace(
            function,
            arguments=tuple(self._arguments),
            body=block.body(),
            named_expressions=names,
            precise_expressions=frozenset(self._precise),
        )

    def _open_entry_point(self) -> OpenEntryPoint | None:
        if self.entry_point is None:
            return None
        stage = self.entry_point.stage
        entry = OpenEntryPoint(stage, InterfaceValidator(stage, "input"), InterfaceValidator(stage, "output"))
        entry.input_rules.add_all(self._arguments)
        entry.arguments, entry.declared = self._arguments, {}
        for index, argument in enumerate(self._arguments):
            entry.declared[argument.binding] = (index,)
            if argument.binding is None and isinstance(argument.ty, Struct):
                entry.declared |= {member.binding: (index, n) for n, member in enumerate(argument.ty.members)}
        return entry

    def value(self, handle: Operand) -> Value:
        return self.emitter.value_or_place(self._copy_of(handle))

    def _copy_of(self, handle: Operand) -> Operand:
        if not self._old.expressions.owns(handle) or handle not in self._copies:
            self.emitter.fail(
                f"{handle!r} is not the handle of an expression that the old function has computed by here"
            )
        return self._copies[handle]

    def _expression(self, handle: Operand) -> None:
        """What nothing uses is left out, as the writer would leave it out."""
        if self.info.use_counts[handle] or handle in self._old.named_expressions:
            first = len(self.emitter.nodes)
            self._offer(self._old.expressions[handle], handle)
            if handle in self._old.precise_expressions:
                self._precise.update(self.emitter.handles[first:])

    def _statements(self, body: Body) -> None:
        nodes = self._old.expressions
        for statement in body:
            if isinstance(statement, s.Emit):
                for handle in nodes.handles[statement.start : statement.stop]:
                    if type(nodes[handle]) not in ALWAYS_AVAILABLE:
                        self._expression(handle)
            elif isinstance(statement, s.SourceLine):
                self.emitter.line = None
                self.emitter.move_to(statement)
            else:
                self._offer(statement, getattr(statement, "result", None))

    def _offer(self, node: Expression | s.Statement, handle: Operand | None) -> None:
        emitter, site = self.emitter, Site(self, node, handle)
        replacement = self._visit(self._builder, site)
        if replacement is None:
            if not site._is_settled:
                self.copy(node, handle, {})
            elif handle is not None and handle not in self._copies and self.info.use_counts[handle]:
                emitter.fail(f"the value of this {type(node).__name__} is used; to remove it, return another")
        elif handle is None:
            emitter.fail(f"the visitor returns {replacement!r} for a {type(node).__name__}, which has no value")
        else:
            ty = self.info.types[handle]
            new = self._copies[handle] = emitter.argument(replacement, ty)
            emitter.checked(expect, f"the replacement for a {type(node).__name__}", emitter.types[new], ty)

    def mapped(self, node: Any, changes: dict[str, Any]) -> Any:
        """``node`` with new handles. Its result, and a loop's condition, do not exist yet."""
        later = {name: None for name in ("result", "break_if") if getattr(node, name, None) is not None}
        new = map_operands(replace(node, **later) if later else node, self._copy_of)
        return (
            replace(new, **{name: self._field(new, name, each) for name, each in changes.items()}) if changes else new
        )

    def _field(self, node: Any, name: str, content: Any) -> Any:
        emitter, holds_blocks = self.emitter, bool(blocks(node))
        is_fixed = name in ("result", "break_if") or (holds_blocks and name not in OPERAND_FIELDS[type(node)])
        if is_fixed or name not in node.__match_args__:
            emitter.fail(f"a {type(node).__name__} has no field {name!r} that can be changed")
        old = getattr(node, name)
        if content is None or name not in OPERAND_FIELDS[type(node)]:
            return content
        if not isinstance(old, tuple):
            return emitter.operand(content) if old is None else emitter.argument(content, emitter.types[old])
        types = [emitter.types[handle] for handle in old]
        return tuple(
            map(emitter.argument, content, types) if len(content) == len(old) else map(emitter.operand, content)
        )

    def copy(self, node: Any, handle: Operand | None, changes: dict[str, Any]) -> None:
        emitter, new = self.emitter, self.mapped(node, changes)
        if handle is None:
            if blocks(node):
                for _ in self.nest(node, new):
                    pass
                return
            if type(new) in STATEMENT_RULES:
                emitter.checked(STATEMENT_RULES[type(new)], emitter.typifier, new)
            emitter.add(new)
        elif isinstance(node, s.Statement):
            self._copies[handle] = emitter.handle(emitter.statement(new))
        else:
            self._copies[handle] = emitter.leaf(new) if type(new) in ALWAYS_AVAILABLE else emitter.emit(new)

    def nest(self, old: s.Statement, new: s.Statement) -> Generator[int, None, None]:
        """Copy a statement that holds blocks. It yields the number of each block when that has just been opened."""
        emitter, bodies = self.emitter, list[Body]()
        emitter.current()
        if isinstance(old, s.Loop):
            # The continuing block sees what the body has computed, so it is opened within that.
            with emitter.block("for_range") as body:  # Like that, it is a loop whose continuing block is taken.
                yield 0
                self._statements(old.body)
                with emitter.block("continuing", levels=0) as continuing:
                    yield 1
                    self._statements(old.continuing)
            break_if = None if old.break_if is None else self._copy_of(old.break_if)
            emitter.add(s.Loop(body.body(), continuing.body(), break_if))
            return
        for number, statements in enumerate(blocks(old)):
            with emitter.block("case" if isinstance(old, s.Switch) else "block") as block:
                block.statements.clear()  # The old block has its own source lines.
                yield number
                self._statements(statements)
            bodies.append(block.body())
        emitter.add(with_blocks(new, bodies))


def _with_callees_first(module: Module) -> Module:
    """Old functions may now call those that were added after them."""
    calls = {
        handle: [statement.function for statement in walk(function.body) if isinstance(statement, s.Call)]
        for handle, function in module.functions.items()
    }
    if all(callee < caller for caller, callees in calls.items() for callee in callees):
        return module
    try:
        order = list(TopologicalSorter(calls).static_order())
    except CycleError as error:
        names = " and ".join(repr(module.functions[handle].name) for handle in error.args[1][1:])
        raise ValidationError(f"the rewritten code makes {names} recursive, which no function may be") from None
    functions = Arena[Function]()
    moved: dict[int, Any] = {}

    def renumbered(body: Body) -> Body:
        return tuple(
            replace(statement, function=moved[statement.function])
            if isinstance(statement, s.Call)
            else with_blocks(statement, list(map(renumbered, blocks(statement))))
            for statement in body
        )

    for handle in order:
        moved[handle] = functions.append(
            replace(module.functions[handle], body=renumbered(module.functions[handle].body))
        )
    entry_points = Arena(
        replace(entry, function=replace(entry.function, body=renumbered(entry.function.body)))
        for entry in module.entry_points
    )
    return replace(module, functions=functions, entry_points=entry_points)

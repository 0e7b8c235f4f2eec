"""The statements of a function's body."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ... import ir
from ...errors import Error, ValidationError
from ...ir._nodes.expressions import ALWAYS_AVAILABLE
from ...ir._validation.body import check_cases
from . import operators, syntax
from .expressions import Expressions
from .source import Fault
from .types import check_constructible, space_and_access
from .values import ABSTRACT_INT, Address, Constant, Reference, Value, concrete, converted, unified

Body: TypeAlias = tuple[ir.Statement, ...]

# The ways in which a statement can end, as bits. The specification calls a set of them its behavior.
NEXT, RETURN, _BREAK, _CONTINUE = 1, 2, 4, 8
_ONE = Constant(ir.Literal(ABSTRACT_INT, 1), is_abstract=True)
_ARMS_AT_ONCE = 16
"""Each `else if` is a level of nesting in the IR, so a long chain is cut into pieces of this length."""


def constant_value(reader: Expressions, node: syntax.Variable) -> Constant:
    """The value of a ``const``, at module scope or in a function."""
    value = initial_value(reader, node)
    assert node.value is not None
    if not isinstance(value, Constant):
        raise Fault(node.value.at, f"the value of the const `{node.name}` must be known before the shader runs")
    if value.name is not None or not isinstance(value.ty, ir.Array | ir.Struct):
        return value
    named = Constant(value.literal, value.is_abstract, node.name)
    named.node = value.node
    return named


def initial_value(reader: Expressions, node: syntax.Variable) -> Value:
    """What a declaration is set to, converted to its type if it names one."""
    assert node.value is not None
    if node.ty is None:
        return reader.value(node.value)
    return reader.typed(node.value, reader.declared(node.ty), f"the value of `{node.name}`")


def type_and_value(reader: Expressions, node: syntax.Variable) -> tuple[ir.Type, Value | None]:
    """The type of a ``var`` or an ``override``, and its first value if it has one."""
    if node.value:
        value = concrete(initial_value(reader, node))
        return value.ty, value
    if node.ty is None:
        raise Fault(node.at, f"`{node.name}` needs a type or a value")
    return reader.type_of(node.ty), None


def check_assertion(reader: Expressions, node: syntax.Assertion) -> None:
    condition = reader.typed(node.condition, ir.bool_, "the condition")
    if not isinstance(condition, Constant):
        raise Fault(node.condition.at, "the condition of const_assert must be known before the shader runs")
    if not condition.literal.value:
        raise Fault(node.condition.at, "this const_assert is false")


class Statements:
    """Each method that reads a statement gives the ways in which it can end."""

    def __init__(self, reader: Expressions, result: ir.Type | None) -> None:
        self._reader, self._code, self._result = reader, reader.code, result
        self._source = reader.scope.source
        self._hidden: dict[str, Value | None] = {}
        """The names that the innermost scope declares, each with the local meaning that it hides."""
        self._allowed = RETURN
        self._in_loop = False

    def declare(self, name: str, value: Value, at: int) -> None:
        if name in self._hidden:
            raise Fault(at, f"`{name}` is already declared in this scope")
        names = self._reader.local_names
        self._hidden[name] = names.get(name)
        names[name] = value

    def _open_scope(self) -> dict[str, Value | None]:
        outer, self._hidden = self._hidden, {}
        return outer

    def _close_scope(self, outer: dict[str, Value | None]) -> None:
        names = self._reader.local_names
        for name, hidden in self._hidden.items():
            if hidden is None:
                del names[name]
            else:
                names[name] = hidden
        self._hidden = outer

    def mark(self, at: int) -> None:
        """Say that what follows comes from this place."""
        self._code.add(ir.SourceLine(self._source.file, *self._source.position(at)))

    def sequence(self, statements: Sequence[syntax.Statement]) -> int:
        """Read statements into the open block and the open scope."""
        ends = NEXT
        for node in statements:
            self.mark(node.at)
            try:
                own = _READERS[type(node)](self, node) or NEXT
            except Error as error:
                raise Fault.of(error, node.at) from None
            if ends & NEXT:
                ends = ends & ~NEXT | own
        return ends

    def _scoped(self, node: syntax.Block) -> int:
        outer = self._open_scope()
        ends = self.sequence(node.statements)
        self._close_scope(outer)
        return ends

    def _block(self, node: syntax.Block) -> tuple[Body, int]:
        outer = self._code.open_block()
        ends = self._scoped(node)
        return self._code.close_block(outer), ends

    def _condition(self, node: syntax.Expression) -> ir.Operand:
        return self._code.handle(self._reader.typed(node, ir.bool_, "the condition"))

    def _variable(self, node: syntax.Variable) -> None:
        read = {"const": lambda node: constant_value(self._reader, node), "let": self._let, "var": self._var}
        self.declare(node.name, read[node.keyword](node), node.at)

    def _let(self, node: syntax.Variable) -> Value:
        code, value = self._code, initial_value(self._reader, node)
        if isinstance(value, Constant):
            value = concrete(value)
            return Value(value.ty, code.handle(value))
        if isinstance(value.ty, ir.BindingArray):
            raise ValidationError(f"a `let` cannot hold {value}; index it first")
        if value.ty.is_constructible and type(code.nodes[value.handle]) not in ALWAYS_AVAILABLE:
            names: Any = code.function.named_expressions
            names.setdefault(value.handle, node.name)
        return value

    def _var(self, node: syntax.Variable) -> Reference:
        code, reader = self._code, self._reader
        if node.template and space_and_access(reader, *node.template)[0] is not ir.AddressSpace.Function:
            raise Fault(node.template[0].at, "a variable in a function is in the address space `function`")
        ty, value = type_and_value(reader, node)
        if isinstance(ty, ir.RayQuery):
            return code.variable(node.name, ty)
        check_constructible(ty, "a variable in a function")
        # The IR sets a variable once for each call, which is enough unless a loop declares it again.
        is_set_once = not self._in_loop and (value is None or (isinstance(value, Constant) and not value.name))
        init = value.as_initializer if is_set_once and isinstance(value, Constant) else None
        variable = code.variable(node.name, ty, init)
        if not is_set_once:
            code.store(variable, value or Value(ty, code.leaf(ir.ZeroValue(ty), ty)))
        return variable

    def _assignment(self, node: syntax.Assignment) -> None:
        code, reader = self._code, self._reader
        if node.target is None:
            assert node.value is not None
            code.handle(reader.value(node.value))
            return
        place = self._writable(node.target)
        held = place.ty.base.scalar if isinstance(place.ty.base, ir.Atomic) else place.ty.base
        if node.operator == "=":
            assert node.value is not None
            value = reader.typed(node.value, held, "the value")
        elif node.value is not None:
            value = operators.binary(code, node.operator[:-1], code.load(place), reader.value(node.value))
        elif isinstance(held, ir.Scalar) and held.is_integer:
            value = operators.binary(code, node.operator[0], code.load(place), _ONE)
        else:
            raise ValidationError(f"{node.operator} takes an integer, not {held}")
        code.store(place, converted(value, held, "the result"))

    def _writable(self, target: syntax.Expression) -> Reference:
        place = self._reader.place(target)
        if isinstance(place, Reference):
            if place.is_writable:
                return place
            space = place.ty.space.name.lower()
            reason = "it must be declared `read_write`" if space == "storage" else f"{space} memory is read-only"
        elif isinstance(place, Address):
            reason = "it is a pointer, so write * before it"
        elif not isinstance(place, Constant) and isinstance(self._code.nodes[place.handle], ir.Swizzle):
            reason = "a swizzle is a value, so assign each component or the whole vector"
        else:
            reason = "only a `var` or a part of one can change"
        raise ValidationError(f"this cannot be assigned to; {reason}")

    def _jump(self, node: syntax.Jump) -> int:
        code = self._code
        if node.keyword == "discard":
            code.add(ir.Demote())
            return RETURN  # The invocation runs on, but its result is not used, so naga asks for no `return`.
        end, statement, place = _JUMPS[node.keyword]
        if not self._allowed & end:
            raise ValidationError(f"`{node.keyword}` must be in {place}, and cannot leave a `continuing` block")
        if end == RETURN and (node.value is None) != (self._result is None):
            raise ValidationError(f"the function returns {self._result or 'nothing'}, so `return` must give that")
        if node.value is not None and self._result is not None:
            statement = ir.Return(code.handle(self._reader.typed(node.value, self._result, "the returned value")))
        code.add(statement)
        return end

    def _if(self, node: syntax.If) -> int:
        code, arms = self._code, node.arms
        if len(arms) <= _ARMS_AT_ONCE:
            return self._arms(arms, lambda: self._scoped(node.otherwise) if node.otherwise else NEXT)
        unmatched, ends = code.variable(None, ir.bool_), 0
        true, false = (Constant(ir.Literal(ir.bool_, truth)) for truth in (True, False))
        code.store(unmatched, true)
        for start in range(0, len(arms), _ARMS_AT_ONCE):
            condition, outer = code.load(unmatched).handle, code.open_block()
            code.store(unmatched, false)
            if start + _ARMS_AT_ONCE < len(arms):
                ends |= self._arms(arms[start : start + _ARMS_AT_ONCE], lambda: code.store(unmatched, true))
            else:
                ends |= self._if(syntax.If(node.at, arms[start:], node.otherwise))
            code.add(ir.If(condition, code.close_block(outer)))
        return ends

    def _arms(self, arms: list[tuple[syntax.Expression, syntax.Block]], otherwise: Callable[[], int | None]) -> int:
        code, ends = self._code, 0
        opened: list[tuple[ir.Operand, Body, list[ir.Statement]]] = []
        for condition_node, block in arms:
            if opened:
                self.mark(condition_node.at)
            condition = self._condition(condition_node)
            body, own = self._block(block)
            ends |= own
            opened.append((condition, body, code.open_block()))
        ends |= otherwise() or 0
        for condition, body, outer in reversed(opened):
            code.add(ir.If(condition, body, code.close_block(outer)))
        return ends

    def _switch(self, node: syntax.Switch) -> int:
        selector, labels = self._labels(node)
        handle, cases, ends = self._code.handle(selector), [], 0
        outer, self._allowed = self._allowed, self._allowed | _BREAK
        for (*shared, last), (_, block) in zip(labels, node.cases, strict=True):
            body, own = self._block(block)
            cases += [*(ir.SwitchCase(label, (), fall_through=True) for label in shared), ir.SwitchCase(last, body)]
            ends |= own
        self._allowed = outer
        check_cases(selector.ty, tuple(cases))
        self._code.add(ir.Switch(handle, tuple(cases)))
        return ends & ~_BREAK | NEXT if ends & _BREAK else ends

    def _labels(self, node: syntax.Switch) -> tuple[Value, list[list[int | None]]]:
        """The selector and the labels of each case, all of one type."""
        nodes = [label for labels, _ in node.cases for label in labels if label]
        selector, *values = map(concrete, unified(list(map(self._reader.value, [node.selector, *nodes]))))
        if selector.ty not in (ir.i32, ir.u32):
            raise Fault(node.selector.at, f"the selector is {selector}; it must be i32 or u32")
        numbers = []
        for label, value in zip(nodes, values, strict=True):
            if not isinstance(value, Constant) or value.ty is not selector.ty:
                raise Fault(label.at, f"a case must be a constant of the selector's type, {selector}")
            numbers.append(value.literal.value)
        remaining = iter(numbers)
        return selector, [[next(remaining) if label else None for label in labels] for labels, _ in node.cases]

    def _loop(self, node: syntax.Loop) -> int:
        outer = self._open_scope()
        ends = self._repeat(lambda: self.sequence(node.body.statements), node.continuing, node.break_if)
        self._close_scope(outer)
        return ends

    def _for(self, node: syntax.For) -> int:
        def body() -> int:
            if node.condition is None:
                return self._scoped(node.body)
            self.mark(node.condition.at)
            self._code.add(ir.If(self._condition(node.condition), (), (ir.Break(),)))
            return _BREAK | self._scoped(node.body)

        outer = self._open_scope()
        self.sequence([node.start] if node.start else [])
        ends = self._repeat(body, syntax.Block(node.at, [node.update] if node.update else []), None)
        self._close_scope(outer)
        return ends

    def _repeat(self, body: Callable[[], int], last: syntax.Block | None, break_if: syntax.Expression | None) -> int:
        code, context = self._code, (self._allowed, self._in_loop)
        self._allowed, self._in_loop = self._allowed | _BREAK | _CONTINUE, True
        outer = code.open_block()
        ends = body()
        statements = code.close_block(outer)
        self._allowed = 0
        outer, names = code.open_block(), self._open_scope()
        self.sequence(last.statements if last else [])
        if break_if:
            self.mark(break_if.at)
        condition = self._condition(break_if) if break_if else None
        self._close_scope(names)
        code.add(ir.Loop(statements, code.close_block(outer), condition))
        self._allowed, self._in_loop = context
        can_leave = ends & _BREAK or (break_if and ends & (NEXT | _CONTINUE))
        # A loop without a way out is taken to go on to the next statement, which a function's result then needs.
        return ends & RETURN | NEXT if can_leave or not ends & RETURN else RETURN

    def _call(self, node: syntax.Call) -> None:
        self._reader.call(node, is_statement=True)


_JUMPS: dict[str, tuple[int, ir.Statement, str]] = {
    "break": (_BREAK, ir.Break(), "a loop or a switch"),
    "continue": (_CONTINUE, ir.Continue(), "a loop"),
    "return": (RETURN, ir.Return(), "a function"),
}
_READERS: dict[type, Callable[[Statements, Any], int | None]] = {
    syntax.Variable: Statements._variable,
    syntax.Assignment: Statements._assignment,
    syntax.Call: Statements._call,
    syntax.Jump: Statements._jump,
    syntax.Assertion: lambda statements, node: check_assertion(statements._reader, node),
    syntax.Block: Statements._scoped,
    syntax.If: Statements._if,
    syntax.Switch: Statements._switch,
    syntax.Loop: Statements._loop,
    syntax.For: Statements._for,
}

"""From the syntax of an expression or a type to its meaning."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NoReturn, TypeVar

from ... import ir
from ...errors import Error, UnsupportedError, ValidationError
from . import numeric, operators, rays, synchronization, syntax, textures
from .calls import Arguments, BuiltInFunction
from .code import Code
from .constructors import construct, construct_inferred
from .scope import Global, Meaning, ModuleScope, UserFunction
from .source import Fault
from .types import GENERATORS, MATRICES, PLAIN_TYPES, VECTORS, Declared, ReadOnly
from .values import Address, Constant, Reference, Value, converted, integer, number

T = TypeVar("T")

BUILT_IN_FUNCTIONS = {**numeric.FUNCTIONS, **textures.FUNCTIONS, **synchronization.FUNCTIONS, **rays.FUNCTIONS}
_INFERRED = frozenset({*VECTORS, *MATRICES, "array"})
_UNSUPPORTED = dict.fromkeys(["buffer", "bufferView", "bufferArrayView", "bufferLength"], "buffer_view")
"""The predeclared names that spvfast lacks, with the extension that each belongs to."""


class Expressions:
    """Reads the expressions of one function or, without ``in_function``, those at module scope."""

    def __init__(self, scope: ModuleScope, code: Code, *, in_function: bool) -> None:
        self.scope, self.code, self._in_function = scope, code, in_function
        self.local_names: dict[str, Value] = {}
        self.need = scope.need
        self._globals: dict[str, Value] = {}

    def value(self, node: syntax.Expression) -> Value:
        """The value of an expression. A variable is loaded."""
        try:
            result = _READERS[type(node)](self, node)
            return self.code.load(result) if isinstance(result, Reference) else result
        except Error as error:
            raise Fault.of(error, node.at) from None

    def place(self, node: syntax.Expression) -> Value:
        """As :meth:`value`, but a variable or a part of one stays a reference."""
        try:
            return _READERS[type(node)](self, node)
        except Error as error:
            raise Fault.of(error, node.at) from None

    def typed(self, node: syntax.Expression, ty: Declared, role: str) -> Value:
        """The value of an expression that must be a ``ty``."""
        value = self.value(node)
        try:
            return _checked(value, ty, role)
        except Error as error:
            raise Fault.of(error, node.at) from None

    def integer(self, node: syntax.Expression, role: str, low: int = 0, high: int = 2**32 - 1) -> int:
        """The value of a constant integer within bounds."""
        return _bounded(self.value(node), node.at, role, low, high)

    def length(self, node: syntax.Expression, role: str) -> int | ir.Pending:
        value = self.value(node)
        if isinstance(value, Constant):
            return _bounded(value, node.at, role, 1, 2**32 - 1)
        try:
            return self.scope.pending(self.code, value, role)
        except Error as error:
            raise Fault.of(error, node.at) from None

    def enumerant(self, node: syntax.Expression, role: str, choices: Mapping[str, T]) -> T:
        """One of the predeclared words that a template list takes."""
        if not isinstance(node, syntax.Name) or node.template or node.text not in choices:
            listed = f": {', '.join(choices)}" if len(choices) < 12 else _suggestion(getattr(node, "text", ""), choices)
            raise Fault(node.at, f"expected {role}{listed}")
        return choices[node.text]

    def variable(self, node: syntax.Expression, space: ir.AddressSpace, role: str) -> ir.Handle[ir.GlobalVariable]:
        """The variable at module scope that an attribute names."""
        meaning = self.scope.names.get(node.text) if isinstance(node, syntax.Name) and not node.template else None
        found = meaning.node if isinstance(meaning, Global) else None
        if not (isinstance(found, ir.GlobalRef) and self.scope.module.global_variables[found.variable].space is space):
            raise Fault(node.at, f"expected {role}")
        return found.variable

    def alignment(self, ty: ir.Type) -> int:
        while isinstance(ty, ir.Array):
            ty = ty.base
        return self.scope.alignments.get(ty, ty.alignment)

    def declared(self, node: syntax.Expression) -> Declared:
        """The type that an expression names."""
        if not isinstance(node, syntax.Name):
            raise Fault(node.at, "expected a type, found a value")
        try:
            meaning = self._meaning(node)
            if meaning is None:
                return self._predeclared_type(node)
        except Error as error:
            raise Fault.of(error, node.at) from None
        if not isinstance(meaning, ir.Type | ReadOnly):
            raise Fault(node.at, f"expected a type, but `{node.text}` is declared as something else")
        return meaning

    def type_of(self, node: syntax.Expression) -> ir.Type:
        declared = self.declared(node)
        return declared.ty if isinstance(declared, ReadOnly) else declared

    def _predeclared_type(self, node: syntax.Name) -> Declared:
        name = node.text
        if name in GENERATORS:
            return GENERATORS[name](self, name, node.template)
        if name not in PLAIN_TYPES:
            self._fail_to_find(name, "type")
        if node.template:
            raise ValidationError(f"`{name}` takes no template arguments")
        if ir.f16 in PLAIN_TYPES[name].scalars:
            self.need("f16", name)
        return PLAIN_TYPES[name]

    def _meaning(self, node: syntax.Name) -> Meaning | None:
        """What the text declares under a name."""
        meaning = self.local_names.get(node.text) or self.scope.names.get(node.text)
        if node.template and meaning is not None:
            raise ValidationError(f"`{node.text}` takes no template arguments; put a comparison in parentheses")
        return meaning

    def _fail_to_find(self, name: str, kind: str) -> NoReturn:
        if name in _UNSUPPORTED:
            raise UnsupportedError(f"`{name}` belongs to the extension {_UNSUPPORTED[name]}, which spvfast lacks")
        if name in BUILT_IN_FUNCTIONS or name in PLAIN_TYPES or name in GENERATORS:
            raise ValidationError(
                f"expected a {kind}, but `{name}` is a {'function' if name in BUILT_IN_FUNCTIONS else 'type'}"
            )
        known = [*self.local_names, *self.scope.names, *PLAIN_TYPES, *GENERATORS, *BUILT_IN_FUNCTIONS]
        raise ValidationError(f"there is no {kind} named `{name}`{_suggestion(name, known)}")

    def _number(self, node: syntax.Number) -> Value:
        constant = self.scope.literals.get(node.text)
        if constant is None:
            constant = self.scope.literals[node.text] = number(node.text)
            if constant.ty is ir.f16:
                self.need("f16", "the suffix h")
        return constant

    def _name(self, node: syntax.Name) -> Value:
        meaning = self._meaning(node)
        if isinstance(meaning, Value):
            return meaning
        if isinstance(meaning, Global):
            return self._globals.get(node.text) or self._global(node.text, meaning)
        if meaning is None:
            return rays.CONSTANTS.get(node.text) or self._fail_to_find(node.text, "value")
        kind = "function" if isinstance(meaning, UserFunction) else "type"
        raise ValidationError(f"expected a value, but `{node.text}` is a {kind}")

    def _global(self, name: str, meaning: Global) -> Value:
        if isinstance(meaning.node, ir.GlobalRef) and not self._in_function:
            raise ValidationError(f"the variable `{name}` can be used only in a function")
        ty, handle = meaning.ty, self.code.leaf(meaning.node, meaning.ty)
        self._globals[name] = (
            Reference(ty, handle, meaning.is_writable) if type(ty) is ir.Pointer else Value(ty, handle)
        )
        return self._globals[name]

    def _unary(self, node: syntax.Unary) -> Value:
        if node.operator == "&":
            return operators.address_of(self.place(node.operand))
        if node.operator == "*":
            return operators.indirection(self.value(node.operand))
        return operators.unary(self.code, node.operator, self.value(node.operand))

    def _operations(self, node: syntax.Operations) -> Value:
        result = self.value(node.first)
        for at, operator, operand in node.steps:
            try:
                if operator in ("&&", "||"):
                    result = operators.short_circuit(self.code, operator, result, partial(self.value, operand))
                else:
                    result = operators.binary(self.code, operator, result, self.value(operand))
            except Error as error:
                raise Fault.of(error, at) from None
        return result

    def _parts(self, node: syntax.Parts) -> Value:
        result = self.place(node.whole)
        for at, step in node.steps:
            try:
                if isinstance(step, str):
                    result = operators.member(self.code, result, step)
                else:
                    result = operators.element(self.code, result, self.value(step))
            except Error as error:
                raise Fault.of(error, at) from None
        return result

    def _call_for_value(self, node: syntax.Call) -> Value:
        result = self.call(node, is_statement=False)
        if result is None:
            raise ValidationError(f"`{node.callee.text}` returns nothing, so it cannot be part of an expression")
        return result

    def call(self, node: syntax.Call, *, is_statement: bool) -> Value | None:
        callee, name = node.callee, node.callee.text
        meaning = self._meaning(callee)
        function = BUILT_IN_FUNCTIONS.get(name) if meaning is None else meaning
        if is_statement and getattr(function, "must_use", True):
            if function is None and name not in PLAIN_TYPES and name not in GENERATORS:
                self._fail_to_find(name, "function")
            raise ValidationError(f"the result of `{name}` must be used; write `_ = {name}(...);` to drop it")
        if isinstance(function, BuiltInFunction | UserFunction):
            if not (self._in_function or getattr(function, "is_constant", False)):
                raise ValidationError(f"`{name}` can be called only in a function")
            return (
                self._call_user(node, function)
                if isinstance(function, UserFunction)
                else self._built_in(node, function)
            )
        if isinstance(function, Value | Global):
            raise ValidationError(f"`{name}` is a value here, so it cannot be called")
        if function is None and name in _INFERRED and not callee.template:
            return construct_inferred(self.code, name, list(map(self.value, node.arguments)))
        if function is None and name not in PLAIN_TYPES and name not in GENERATORS:
            self._fail_to_find(name, "function")
        return construct(self.code, self.type_of(callee), list(map(self.value, node.arguments)))

    def _built_in(self, node: syntax.Call, function: BuiltInFunction) -> Value | None:
        name, template = node.callee.text, node.callee.template
        if len(template) != function.has_template:
            raise ValidationError(f"`{name}` is written {name}{'<type>' * function.has_template}(...)")
        values = list(map(self.value, node.arguments))
        arguments = Arguments(name, node.at, values, [argument.at for argument in node.arguments])
        arguments.template = self.type_of(template[0]) if template else None
        try:
            result = function.lower(self.code, arguments)
            arguments.finish()
        except Error as error:
            raise Fault.of(error, arguments.place) from None
        return result

    def _call_user(self, node: syntax.Call, function: UserFunction) -> Value | None:
        name, count = node.callee.text, len(function.parameters)
        if function.handle is None:
            raise ValidationError(f"`{name}` is an entry point, so it cannot be called")
        if len(node.arguments) != count:
            raise ValidationError(f"`{name}` takes {count} argument{'s' * (count != 1)}, not {len(node.arguments)}")
        handles = []
        for argument, (parameter, ty) in zip(node.arguments, function.parameters, strict=True):
            handles.append(self.code.handle(self.typed(argument, ty, f"the argument `{parameter}` of `{name}`")))
        return self.code.run(ir.Call(function.handle, tuple(handles)))


def _checked(value: Value, ty: Declared, role: str) -> Value:
    result = converted(value, ty.ty if isinstance(ty, ReadOnly) else ty, role)
    if isinstance(result, Address) and result.is_writable == isinstance(ty, ReadOnly):
        found, needed = ("read_write", "read") if result.is_writable else ("read", "read_write")
        raise ValidationError(f"{role} has the access mode `{found}`; it must have `{needed}`")
    return result


def _bounded(value: Value, at: int, role: str, low: int, high: int) -> int:
    try:
        found = integer(value, role)
    except Error as error:
        raise Fault.of(error, at) from None
    if not low <= found <= high:
        raise Fault(at, f"{role} is {found}; it must be from {low} to {high}")
    return found


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name[:40], [word for word in known if len(word) <= 40][:2000], 1, 0.75)
    return f"; did you mean `{close[0]}`?" if close else ""


_READERS: dict[type, Callable[[Expressions, Any], Value]] = {
    syntax.Number: Expressions._number,
    syntax.Name: Expressions._name,
    syntax.Unary: Expressions._unary,
    syntax.Operations: Expressions._operations,
    syntax.Parts: Expressions._parts,
    syntax.Call: Expressions._call_for_value,
}

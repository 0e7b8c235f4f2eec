"""A module as text for people to read. It assumes nothing, since a module that is wrong is what one needs to see."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Iterator
from typing import Any

from spvfast._support.terminal import printable
from spvfast.errors import Error

from ._inference.typifier import Typifier
from ._nodes import expressions as e
from ._nodes import statements as s
from ._nodes.arena import Arena
from ._nodes.bindings import ResourceBinding
from ._nodes.module import Function, Module
from ._nodes.types import Array, BindingArray, Pointer, Struct, Type
from ._nodes.walk import OPERAND_FIELDS, blocks
from ._validation.module import validate

_INDENT = "    "
_NO_FUNCTION = Function()
# What a node with the wrong contents can raise when it is looked at.
_FAULTS = (Error, TypeError, AttributeError, LookupError, ValueError)


class _Line(str):
    """Text that is ready, among statements that are not."""

    __slots__ = ()


def dump(module: Module) -> str:
    """The module as text, with the number and type of each expression. The form is for reading, and may change.

    A module that does not validate is shown too, and its first fault follows in a comment.
    """
    if not isinstance(module, Module):
        raise TypeError(f"dump() takes an ir.Module, not {type(module).__name__}")
    try:
        lines = _ModuleText(module).lines()
    except _FAULTS:
        lines = [repr(module)]  # One of its arenas is none.
    try:
        validate(module)
    except _FAULTS as error:
        lines += ["", f"# Invalid: {error}"]
    return "".join(f"{printable(line)}\n" for line in lines)


def _or_repr(show: Callable[[Any], str], item: Any) -> str:
    try:
        return show(item)
    except _FAULTS:
        return repr(item)


def _label(kind: str, index: object, name: object) -> str:
    """The number stays in the label, as names need not differ and errors speak of numbers."""
    return f"{kind}{index}" + ("" if name is None else f".{name}" if str(name).isidentifier() else f".{name!r}")


class _ModuleText:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._structs: dict[Struct, str] = {}

    def lines(self) -> list[str]:
        module = self.module
        layout = [f"block_layout {self.show(module.block_layout)}"] * bool(module.block_layout)
        groups = [layout, self._declarations("constant", module.constants)]
        groups[-1] += _CodeText(self, None).global_expressions() + self._declarations("override", module.overrides)
        groups[-1] += self._declarations("global", module.global_variables)
        for handle, function in enumerate(module.functions):
            groups.append(self._function(f"function {_label('f', handle, getattr(function, 'name', None))}", function))
        for entry_point in module.entry_points:
            options = _or_repr(lambda entry: self.fields(entry, "name", "function"), entry_point)
            name = getattr(entry_point, "name", None)
            groups.append(self._function(f"entry_point({options}) {name!r}", getattr(entry_point, "function", None)))
        groups[1:1] = self._struct_definitions()
        return [line for group in groups if group for line in ("", *group)][1:]

    def _declarations(self, kind: str, arena: Arena[Any]) -> list[str]:
        return [f"{kind} {self.declaration(kind[0], index, item)}" for index, item in enumerate(arena)]

    def declaration(self, kind: str, index: int, item: Any) -> str:
        def show(item: Any) -> str:
            rest = self.fields(item, "name", "ty")
            return f"{_label(kind, index, item.name)}: {self.show(item.ty)}" + (f" ({rest})" if rest else "")

        return _or_repr(show, item)

    def _function(self, head: str, function: Any) -> list[str]:
        try:
            return _CodeText(self, function).function(head)
        except _FAULTS:
            return [f"{head} {function!r}"]

    def _struct_definitions(self) -> Iterator[list[str]]:
        done = 0
        while done < len(self._structs):  # Showing members can name more structs.
            for struct in list(self._structs)[done:]:
                members = [_INDENT + self.declaration("m", *each) for each in enumerate(struct.members)]
                yield [f"struct {self._structs[struct]} ({struct.span} bytes):", *members]
                done += 1

    def fields(self, item: Any, *left_out: str, show: Callable[[str, Any], str] | None = None) -> str:
        """Those without a default by position, and those that differ from their default by name."""
        parts = []
        for field in dataclasses.fields(item):
            value, is_required = getattr(item, field.name), field.default is dataclasses.MISSING
            if field.name not in left_out and (is_required or value != field.default):
                text = show(field.name, value) if show else self.show(value)
                parts.append(text if is_required else f"{field.name}={text}")
        return ", ".join(parts)

    def show(self, value: Any) -> str:
        if isinstance(value, Type):
            return self._type(value)
        if isinstance(value, enum.Enum):
            return str(value.name or value.value)
        if isinstance(value, e.Literal):
            return f"{self.show(value.ty)}{value.value if isinstance(value.value, tuple) else f'({value.value!r})'}"
        if isinstance(value, ResourceBinding):
            return f"({value.group}, {value.binding})"
        if isinstance(value, tuple):
            return f"({', '.join(map(self.show, value))})"
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return f"{type(value).__name__}({self.fields(value)})"
        return repr(value)

    def _type(self, ty: Type) -> str:
        if isinstance(ty, Struct):
            return self._structs.setdefault(ty, _label("s", len(self._structs), ty.name))
        if isinstance(ty, Pointer) and ty.is_defined:
            return f"ptr<{ty.space.name}, {self._type(ty.base)}>"
        if isinstance(ty, Array | BindingArray):
            return str(ty).replace(f"<{ty.base}", f"<{self._type(ty.base)}", 1)
        return str(ty)


class _CodeText:
    """The code of a function or, with None, the module's global expressions."""

    def __init__(self, text: _ModuleText, function: Function | None) -> None:
        self._text, self._module, self._function = text, text.module, function
        self._arena = function.expressions if function else text.module.global_expressions
        self._shown: set[int] = set()
        self._missing: list[int] = []
        try:
            self._types = Typifier(self._module, function).types
        except _FAULTS:
            self._types = self._arena._types  # Those before the first fault.

    def global_expressions(self) -> list[str]:
        return [f"default {self._definition(index)}" for index in range(len(self._arena))]

    def function(self, head: str) -> list[str]:
        text, function = self._text, self._function
        if function is None:
            return [f"{head} None"]
        result = "" if function.result is None else f" -> {_or_repr(text.fields, function.result)}"
        lines = [text.declaration("a", *each) for each in enumerate(function.arguments)]
        lines = [f"{head}({', '.join(lines)}){result}{' precise' * bool(function.precise)}:"]
        lines += [f"{_INDENT}local {text.declaration('l', *each)}" for each in enumerate(function.local_variables)]
        lines += self._body(function.body)
        for index in self._missing:
            if index not in self._shown:
                lines.append(f"{_INDENT}# Never computed: {self._definition(index)}")
        return lines

    def _body(self, body: tuple[s.Statement, ...]) -> Iterator[str]:
        """It keeps its own stack, since a module that is wrong may be nested without limit."""
        stack: list[tuple[int, object]] = [(1, statement) for statement in reversed(body)]
        while stack:
            depth, item = stack.pop()
            if isinstance(item, _Line):
                yield _INDENT * depth + item
                continue
            try:
                parts = self._statement(item)
            except _FAULTS:
                parts = [_Line(repr(item))]
            stack += [(depth + (not isinstance(part, _Line)), part) for part in reversed(parts)]

    def _statement(self, node: Any) -> list[object]:
        """Its own lines, and between them the statements that it holds."""
        if isinstance(node, s.Emit):
            emitted = (n for n in range(node.start, node.stop) if type(self._arena[n]) not in e.ALWAYS_AVAILABLE)
            return [_Line(self._definition(index)) for index in emitted]
        if not blocks(node):
            return [_Line(self._simple(node))]
        parts: list[object] = []
        for number, (head, body) in enumerate(zip(self._heads(node), blocks(node), strict=True)):
            if body or number == 0 or isinstance(node, s.Switch):
                parts += [_Line(f"{head}:"), *body]
        if isinstance(node, s.Loop) and node.break_if is not None:
            parts.append(_Line(f"break_if {self._operand(node.break_if)}"))
        return parts

    def _heads(self, node: s.Statement) -> list[str]:
        if isinstance(node, s.If):
            return [f"if {self._operand(node.condition)}", "else"]
        if isinstance(node, s.Switch):
            cases = [
                ("default" if c.value is None else f"case {c.value}") + ", falling through" * c.fall_through
                for c in node.cases
            ]
            return [f"switch {self._operand(node.selector)} {case}" for case in cases]
        return ["loop", "continuing"] if isinstance(node, s.Loop) else ["block"]

    def _simple(self, node: Any) -> str:
        if isinstance(node, s.SourceLine):
            return f"# {node}"
        if isinstance(node, s.Call):
            text = f"{self._reference('f', self._module.functions, node.function)}{self._operands(node.arguments)}"
        else:
            text = self._generic(node)
        result = getattr(node, "result", None)
        return text if result is None else f"{self._defined(result)} = {text}"

    def _generic(self, node: Any) -> str:
        def show(name: str, value: Any) -> str:
            if name not in OPERAND_FIELDS[type(node)] or value is None:
                return self._text.show(value)
            return self._operands(value) if isinstance(value, tuple) else self._operand(value)

        return f"{type(node).__name__}({self._text.fields(node, 'result', show=show)})"

    def _operands(self, handles: tuple[e.Operand, ...]) -> str:
        return f"({', '.join(map(self._operand, handles))})"

    def _operand(self, handle: Any) -> str:
        if not self._arena.owns(handle):
            return f"<foreign {handle!r}>"
        if self._function and type(self._arena[handle]) in e.ALWAYS_AVAILABLE:
            return _or_repr(self._expression, self._arena[handle])
        if handle not in self._shown:
            self._missing.append(handle)
        return f"%{handle}"

    def _reference(self, kind: str, items: Any, index: Any) -> str:
        is_known = items.owns(index) if isinstance(items, Arena) else index in range(len(items))
        return _label(kind, index, items[index].name) if is_known else f"<foreign {kind}{index!r}>"

    def _defined(self, index: int) -> str:
        self._shown.add(index)
        name = self._function.named_expressions.get(index) if self._function else None  # type: ignore[call-overload]
        ty = self._text.show(self._types[index]) if index in range(len(self._types)) else "?"
        return f"{_label('%', index, name)}: {ty}"

    def _definition(self, index: int) -> str:
        is_precise = self._function is not None and index in self._function.precise_expressions
        return f"{self._defined(index)} = {_or_repr(self._expression, self._arena[index])}{' precise' * is_precise}"

    def _expression(self, node: Any) -> str:
        module, function, operand = self._module, self._function or _NO_FUNCTION, self._operand
        match node:
            case e.Literal():
                return self._text.show(node)
            case e.ConstantRef(handle):
                return self._reference("c", module.constants, handle)
            case e.OverrideRef(handle):
                return self._reference("o", module.overrides, handle)
            case e.GlobalRef(handle):
                return self._reference("g", module.global_variables, handle)
            case e.LocalRef(handle):
                return self._reference("l", function.local_variables, handle)
            case e.ArgumentRef(index):
                return self._reference("a", function.arguments, index)
            case e.Binary(op, left, right):
                return f"{operand(left)} {op.value} {operand(right)}"
            case e.Unary(op, value):
                return f"{op.value}{operand(value)}"
            case e.Access(base, position):
                return f"{operand(base)}[{operand(position)}]"
            case e.AccessIndex(base, index):
                return f"{operand(base)}[{index!r}]"
            case e.Math(fun, arguments):
                return f"{fun.name}{self._operands(arguments)}"
        return self._generic(node)

"""Translate the rules' expressions, which have Python's syntax, to C.

Every value is a 64-bit number, and has a *kind*: "id", "number", or a table of the grammar such as "StorageClass".
The kind tells which enumerant a bare name means, and how a message shows the value.
"""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from ..constants import kind_names
from ..khronos import Record, member_name
from .reading import RuleError

_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.FloorDiv: "/",
    ast.Mod: "%",
    ast.Not: "!",
    ast.Invert: "~",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.And: "&&",
    ast.Or: "||",
}


class Code(NamedTuple):
    c: str
    kind: str = "number"
    word: int = 0
    """For an operand: where the instruction has it,"""
    position: int = 0
    """and its number in messages, which counts from 1 after the result."""


class Function(NamedTuple):
    c_name: str
    parameters: dict[str, str]
    kind: str


class Operands(NamedTuple):
    """All the words of the instruction from one on."""

    start: int


# What a name stands for. A callable is a function of one value.
Scope = dict[str, Code | Operands | Callable[[Code], Code]]


def parse(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError as error:
        raise RuleError(f"{error.msg} in {text!r}") from None


class Vocabulary:
    """All that an expression may name besides its local variables."""

    def __init__(self, grammar: Record, constants: dict[str, int]) -> None:
        self.constants = constants
        self.functions: dict[str, Function] = {}
        # A definition is translated when it is first used, so the order of the files does not matter.
        self.unseen: dict[str, Callable[[], Function]] = {}
        self.registers: dict[str, tuple[int, str]] = {}
        self.abbreviations: dict[str, ast.expr] = {}
        self.enumerants: dict[str, dict[str, int]] = {"id": {}, "number": {}}
        for table in grammar["tables"]:
            self.enumerants[table["name"]] = {_spelling(table, e["name"]): e["value"] for e in table["entries"]}
        self.enumerants["Kind"] = {name: number for number, name in enumerate(kind_names(grammar))}
        # A capability as a place in `Features`, and an execution model as a bit.
        self.enumerants["Feature"] = {name: place for place, name in enumerate(self.enumerants["Capability"])}
        self.enumerants["Stage"] = {name: 1 << bit for bit, name in enumerate(self.enumerants["ExecutionModel"])}

    def translate(self, node: ast.expr, scope: Scope, expected: str = "number") -> Code:
        match node:
            case ast.Constant(value=int() as value):
                return Code(f"{int(value)}ull")
            case ast.Constant(value=str() as text):
                return Code(f"{_hash_of(text)}ull")
            case ast.Name(id=name):
                return self._name(name, scope, expected)
            case ast.Attribute(value=ast.Name(id=kind), attr=name) if name in self.enumerants.get(kind, ()):
                return self._name(name, {}, kind)
            case ast.Attribute(value=subject, attr=name):
                return self.call(name, [subject], scope)
            case ast.Call(func=ast.Attribute(value=subject, attr=name), args=arguments):
                return self.call(name, [subject, *arguments], scope)
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self.call(name, arguments, scope)
            case ast.Subscript(value=operands, slice=index):
                return Code(f"word_or_0(w, n, {self._start(operands, scope)} + {self.translate(index, scope).c})", "id")
            case ast.UnaryOp(op=operator, operand=operand):
                code = self.translate(operand, scope, expected)
                return Code(f"({_OPERATORS[type(operator)]}(uint64_t){code.c})", code.kind)
            case ast.BinOp():
                return self._arithmetic(node, scope, expected)
            case ast.BoolOp(op=operator, values=values):
                return Code(f"({f' {_OPERATORS[type(operator)]} '.join(self.translate(v, scope).c for v in values)})")
            case ast.Compare(left=left, ops=operators, comparators=rights):
                pairs = zip([left, *rights], operators, rights, strict=False)
                return Code(f"({' && '.join(self._compare(*pair, scope) for pair in pairs)})")
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                first = self.translate(body, scope, expected)
                second = self.translate(otherwise, scope, first.kind)
                return Code(f"({self.translate(test, scope).c} ? {first.c} : {second.c})", first.kind)
        raise RuleError(f"{ast.unparse(node)!r} is no expression of the rules")

    def call(self, name: str, arguments: list[ast.expr], scope: Scope) -> Code:
        if name in self.enumerants:
            return Code(self.translate(arguments[0], scope, name).c, name)
        if name == "len":
            start = self._start(arguments[0], scope)
            return Code(f"(n > {start} ? n - {start}ull : 0)")
        if name == "at":
            return Code(str(_word_of(ast.unparse(arguments[0]), scope)))
        if callable(local := scope.get(name)):
            return local(self.translate(arguments[0], scope))
        function = self.function_named(name)
        return Code(f"{function.c_name}(v{self.arguments(function, arguments, scope)})", function.kind)

    def function_named(self, name: str) -> Function:
        if name in self.unseen:
            self.functions[name] = self.unseen.pop(name)()
        if name not in self.functions:
            raise RuleError(f"{name!r} is not defined")
        return self.functions[name]

    def arguments(self, function: Function, arguments: list[ast.expr], scope: Scope) -> str:
        if len(arguments) != len(function.parameters):
            raise RuleError(f"{function.c_name} takes {len(function.parameters)} arguments")
        pairs = zip(arguments, function.parameters.values(), strict=True)
        return "".join(f", {self.translate(argument, scope, kind).c}" for argument, kind in pairs)

    def _name(self, name: str, scope: Scope, expected: str) -> Code:
        if isinstance(local := scope.get(name), Code):
            return local
        if name in self.abbreviations:
            return self.translate(self.abbreviations[name], {}, expected)
        if name in self.registers:
            number, kind = self.registers[name]
            return Code(f"ask_register(v, {number})", kind)
        if name in self.constants:
            return Code(f"{self.constants[name]}ull", expected)
        if name in self.enumerants[expected]:
            return Code(f"{self.enumerants[expected][name]}ull", expected)
        return self.call(name, [], scope)

    def _start(self, node: ast.expr, scope: Scope) -> int:
        if not isinstance(operands := scope.get(ast.unparse(node)), Operands):
            raise RuleError(f"{ast.unparse(node)} is no list of operands")
        return operands.start

    def _arithmetic(self, node: ast.BinOp, scope: Scope, expected: str) -> Code:
        left = self.translate(node.left, scope, expected)
        right, operator = self.translate(node.right, scope, left.kind).c, _OPERATORS[type(node.op)]
        if operator in "/%":
            right = f"not_0({right})"
        return Code(f"((uint64_t){left.c} {operator} {right})", left.kind if operator in "&|" else "number")

    def _compare(self, left: ast.expr, operator: ast.cmpop, right: ast.expr, scope: Scope) -> str:
        is_enumerant = isinstance(left, ast.Name) and re.match("[A-Z].*[a-z]", left.id)
        code = self.translate(left, scope, self.translate(right, scope).kind if is_enumerant else "number")
        if not isinstance(operator, ast.In | ast.NotIn):
            return f"{code.c} {_OPERATORS[type(operator)]} {self.translate(right, scope, code.kind).c}"
        tests = " || ".join(f"{code.c} == {self.translate(each, scope, code.kind).c}" for each in self.members(right))
        return f"{'!' * isinstance(operator, ast.NotIn)}({tests})"

    def members(self, node: ast.expr) -> list[ast.expr]:
        """The members of a tuple, in which an abbreviation may stand for several."""
        node = self.abbreviations.get(node.id, node) if isinstance(node, ast.Name) else node
        return [each for part in node.elts for each in self.members(part)] if isinstance(node, ast.Tuple) else [node]


def _word_of(name: str, scope: Scope) -> int:
    if not isinstance(operand := scope.get(name), Code) or not operand.word:
        raise RuleError(f"{name} is no operand")
    return operand.word


def _hash_of(text: str) -> int:
    """The same number as `text` in questions.pxd gives."""
    state = 0
    for byte in text.encode():
        state = (state + byte) * 0x100000001B3 % 2**64
    return state


def _spelling(table: Record, name: str) -> str:
    return name if table["category"] == "InstructionSet" else member_name(table, name)

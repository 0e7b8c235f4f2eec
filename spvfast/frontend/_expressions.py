"""Making expressions, in a function or among a module's global ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from .. import ir
from ..ir import Operand, ScalarKind
from ._errors import Malformed, unsupported


def with_kind(ty: ir.Type, kind: ScalarKind, width: int = 0) -> ir.Type:
    """The scalar or vector type of the shape of ``ty`` and, unless another is given, of its width."""
    scalar = ir.scalar_of(ty)
    if isinstance(ty, ir.CooperativeMatrix):
        raise unsupported("such operation on cooperative matrices")
    if scalar is None:
        raise Malformed(f"an operand or the result is {ty}; it must be a scalar or vector")
    if scalar.kind is kind and width in (0, scalar.width):
        return ty
    return ir.shaped(ir.Scalar(kind, width or scalar.width), ir.component_count(ty))


def is_integer(ty: ir.Type) -> bool:
    scalar = ir.scalar_of(ty)
    return scalar is not None and scalar.is_integer


def wrapped(value: int, scalar: ir.Scalar) -> int:
    """The integer of that type which has the low bits of ``value``."""
    modulus = 1 << 8 * scalar.width
    value %= modulus
    return value - modulus if scalar.kind is ScalarKind.Sint and value >= modulus // 2 else value


def zero_of(ty: ir.Type) -> ir.Literal | ir.ZeroValue:
    scalar = ir.scalar_of(ty)
    return ir.ZeroValue(ty) if scalar is None else ir.literal(ty, False if scalar is ir.bool_ else 0)


class Expressions(ABC):
    """An arena with its types, and the few simplifications that keep lifted code readable."""

    def __init__(self, typifier: ir.Typifier) -> None:
        self.typifier = typifier
        self.nodes = typifier.nodes
        self.type_of = typifier.types

    @abstractmethod
    def value(self, id: int) -> Operand:
        """The expression for an id, in scope here."""

    def add(self, node: ir.Expression) -> Operand:
        return self.typifier.append(node)

    def literal(self, ty: ir.Type, value: Any) -> Operand:
        return self.add(ir.literal(ty, value))

    def binary(self, op: ir.BinaryOperator, left: Operand, right: Operand) -> Operand:
        return self.add(ir.Binary(op, left, right))

    def math(self, fun: ir.MathFunction, *arguments: Operand) -> Operand:
        return self.add(ir.Math(fun, arguments))

    def negation(self, condition: Operand) -> Operand:
        node = self.nodes[condition]
        if isinstance(node, ir.Unary) and node.op is ir.UnaryOperator.LogicalNot:
            return node.value
        return self.add(ir.Unary(ir.UnaryOperator.LogicalNot, condition))

    def cast(self, value: Operand, ty: ir.Type) -> Operand:
        """``value`` as a type that SPIR-V does not tell from its own: the other sign, or another device address."""
        found = self.type_of[value]
        if found is ty:
            return value
        if is_integer(found) and is_integer(ty) and with_kind(found, ScalarKind.Uint) is with_kind(ty, ScalarKind.Uint):
            return self.bitcast(value, ty)
        if ir.is_device_address(found) and ir.is_device_address(ty):
            return self.bitcast(value, ty)
        if isinstance(found, ir.CooperativeMatrix) and isinstance(ty, ir.CooperativeMatrix):
            raise unsupported(f"conversion of cooperative matrices, such as {found} to {ty}")
        raise Malformed(f"a value is {found} where {ty} is needed")

    def bitcast(self, value: Operand, ty: ir.Type) -> Operand:
        node = self.nodes[value]
        # An address converts only to and from some types, so the step between stays.
        if (
            isinstance(node, ir.As)
            and node.bitcast
            and (self.type_of[node.value] is ty or (ty.scalars and self.type_of[node.value].scalars))
        ):
            value = node.value
        if self.type_of[value] is ty:
            return value
        if self.type_of[value].byte_size == ty.byte_size and (folded := self._integer_literal(value, ty)):
            return self.add(folded)
        return self.add(ir.As(value, ty, bitcast=True))

    def convert(self, value: Operand, ty: ir.Type) -> Operand:
        if self.type_of[value] is ty:
            return value
        return self.add(self._integer_literal(value, ty) or ir.As(value, ty))

    def _integer_literal(self, value: Operand, ty: ir.Type) -> ir.Literal | None:
        """``value`` as a ``ty``, if it is a literal and both are integers of one shape."""
        node, scalar = self.nodes[value], ir.scalar_of(ty)
        if not (isinstance(node, ir.Literal) and is_integer(node.ty) and scalar and scalar.is_integer):
            return None
        if ir.component_count(node.ty) != ir.component_count(ty):
            return None
        parts = node.value
        return ir.Literal(ty, wrapped(parts, scalar) if ty is scalar else tuple(wrapped(n, scalar) for n in parts))

    def integer(self, id: int, kind: ScalarKind) -> Operand:
        """The value of an id, read as signed or unsigned whatever its type says."""
        value = self.value(id)
        return self.cast(value, with_kind(self.type_of[value], kind))

    def word(self, id: int, kind: ScalarKind | None = None) -> Operand:
        """The integer value of an id at 32 bits: of this kind, or else of its own. Higher bits are lost."""
        value = self.value(id)
        ty = self.type_of[value]
        if not (scalar := ir.scalar_of(ty)) or not scalar.is_integer:
            raise Malformed(f"%{id} is {ty}; it must be an integer")
        kind = kind or scalar.kind
        return self.convert(self.cast(value, with_kind(ty, kind)), with_kind(ty, kind, 4))

    def index(self, id: int) -> Operand:
        """As `word`, for an index or a coordinate. A 64-bit one that does not fit stays out of range."""
        value = self.value(id)
        ty = self.type_of[value]
        if ir.scalar_of(ty) in (ir.i32, ir.u32):
            return value
        if ir.scalar_of(ty) not in (ir.i64, ir.u64):
            return self.word(id)
        value = self.cast(value, with_kind(ty, ScalarKind.Uint))
        value = self.math(ir.MathFunction.Min, value, self.literal(self.type_of[value], 0xFFFFFFFF))
        return self.convert(value, with_kind(ty, ScalarKind.Uint, 4))

    def part(self, value: Operand, index: int) -> Operand:
        """A part of a composite value, without a new node if it was just put together."""
        node, ty = self.nodes[value], self.type_of[value]
        count = ir.part_count(ty)
        if count is None or index >= count:
            return self.add(ir.AccessIndex(value, index))
        if isinstance(node, ir.Compose):
            if len(node.components) == count:
                return node.components[index]
            for component in node.components:
                size = ir.component_count(self.type_of[component])
                if index < size:
                    return component if size == 1 else self.add(ir.AccessIndex(component, index))
                index -= size
        if isinstance(node, ir.Splat):
            return node.value
        if isinstance(node, ir.Swizzle):
            return self.add(ir.AccessIndex(node.vector, node.pattern[index]))
        if isinstance(node, ir.Literal):
            return self.add(ir.Literal(ir.part_type(ty, index), node.value[index]))
        if isinstance(node, ir.ZeroValue):
            return self.add(zero_of(ir.part_type(ty, index)))
        return self.add(ir.AccessIndex(value, index))

    def compose(self, ty: ir.Type, parts: list[Operand]) -> Operand:
        if isinstance(ty, ir.Vector) and len(parts) == ty.size:
            if len(set(parts)) == 1:
                return self.add(ir.Splat(ty.size, parts[0]))
            nodes = [node for part in parts if isinstance(node := self.nodes[part], ir.AccessIndex)]
            is_swizzle = len(nodes) == ty.size and len({node.base for node in nodes}) == 1
            if is_swizzle and isinstance(self.type_of[nodes[0].base], ir.Vector):
                return self.swizzle(nodes[0].base, [node.index for node in nodes])
        return self.add(ir.Compose(ty, tuple(parts)))

    def swizzle(self, vector: Operand, pattern: list[int]) -> Operand:
        """Some components of a vector; one alone is a scalar. A scalar counts as a vector of one."""
        ty = self.type_of[vector]
        if pattern == list(range(ir.component_count(ty))):
            return vector
        if len(pattern) == 1:
            return self.part(vector, pattern[0])
        node = self.nodes[vector]
        if isinstance(node, ir.Compose) and isinstance(ty, ir.Vector):
            first = node.components[0]
            if pattern == list(range(ir.component_count(self.type_of[first]))):
                return first
            if len(node.components) == ty.size:
                parts = [self.part(vector, index) for index in pattern]
                return self.add(ir.Compose(ir.Vector(len(pattern), ty.scalar), tuple(parts)))
        return self.add(ir.Swizzle(vector, tuple(pattern)))

    def splat(self, value: Operand, count: int) -> Operand:
        return value if count == 1 else self.add(ir.Splat(count, value))

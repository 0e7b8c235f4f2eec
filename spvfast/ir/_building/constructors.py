"""Calling a type, as in ``ir.vec4f(1, 2, 3, 4)`` and ``ir.f32(i)``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._nodes.enums import BinaryOperator, MathFunction
from .._nodes.expressions import ZeroValue
from .._nodes.module import Module
from .._nodes.types import Matrix, Scalar, Type, Vector, bool_, scalar_of
from .emitter import Emitter
from .values import Operable, Value, has_type


class ConstantEmitter(Emitter):
    """Folds constants that belong to no builder. An operation that involves a builder's value goes to that builder."""

    is_for_constants = True

    def value(self, operand: Any, hint: Type | None = None) -> Value:
        return Emitter.value(_owner([operand]) or self, operand, hint)

    def binary(self, op: BinaryOperator, left: Any, right: Any) -> Value:
        return Emitter.binary(_owner([left, right]) or self, op, left, right)

    def math(self, fun: MathFunction, *arguments: Operable) -> Value:
        return Emitter.math(_owner(arguments) or self, fun, *arguments)

    def part(self, whole: Value, index: Any) -> Value:
        return Emitter.part(_owner([index]) or self, whole, index)

    def compose(self, ty: Type | None, parts: Any, scalar: Type | None = None) -> Value:
        return Emitter.compose(_owner(parts) or self, ty, parts, scalar)


def _owner(operands: Iterable[object]) -> Emitter | None:
    """The emitter of the first value among these, or in sequences among them, that a builder has made."""
    for operand in operands:
        if isinstance(operand, Value) and not operand._emitter.is_for_constants:
            return operand._emitter
        if isinstance(operand, tuple | list) and (owner := _owner(operand)):
            return owner
    return None


def construct(ty: Type, parts: tuple[Any, ...], members: dict[str, Any]) -> Value:
    """See :meth:`Type.__call__`."""
    emitter = _owner([*parts, *members.values()]) or ConstantEmitter(Module())
    if not parts and not members:
        if scalar := scalar_of(ty):
            return emitter.value(False if scalar is bool_ else 0, ty)
        return emitter.portable(ZeroValue(ty), emitter.checked(emitter.typifier.infer, ZeroValue(ty)))
    if isinstance(ty, Scalar | Vector | Matrix):
        parts = tuple(part.astype(ty.scalar) if has_type(part) else part for part in parts)
        if (
            len(parts) == 1
            and not members
            and (isinstance(ty, Scalar) or not isinstance(parts[0], Value | int | float))
        ):
            return _whole(emitter, ty, parts[0])
    if isinstance(ty, Matrix) and len(parts) == 1 and isinstance(parts[0], Value):
        return _whole(emitter, ty, parts[0])
    if isinstance(ty, Matrix) and len(parts) == ty.columns * ty.rows:
        parts = tuple(parts[start : start + ty.rows] for start in range(0, len(parts), ty.rows))
    return emitter.make(ty, parts, members)


def _whole(emitter: Emitter, ty: Type, given: Operable) -> Value:
    value = emitter.value(given, ty)
    if value.ty is not ty:
        emitter.fail(f"{ty} cannot be made from {value.ty}")
    return value

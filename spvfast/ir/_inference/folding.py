"""Constant folding, with the results that the written shader would give."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from spvfast.errors import ValidationError

from .._nodes import expressions as e
from .._nodes.enums import BinaryOperator, MathFunction, RelationalFunction, ScalarKind, UnaryOperator
from .._nodes.expressions import Expression, Literal, Operand
from .._nodes.literals import FLOAT_FORMATS, INTEGER_RANGES, literal
from .._nodes.types import Matrix, Scalar, Type, Vector, bool_, component_count, f16, f32, f64, scalar_of
from .._nodes.walk import operands
from .fold_math import MATH, dot, transpose

_MANTISSA_BITS = {f16: 11, f32: 24, f64: 53}
_F16_MAX = 65504


def fold(
    node: Expression, ty: Type, constant: Callable[[Operand], Literal | None], wrap: bool = True
) -> Literal | None:
    """The literal that a well-typed ``node`` of type ``ty`` comes to, given the literal behind each operand.

    None if it must be left to the device: an operand is not constant, or the answer is undefined or too large.
    Without ``wrap``, that goes for an integer which overflows too.
    """
    if type(node) not in _FOLDERS:
        return None
    values = []
    for handle in operands(node):
        if (value := constant(handle)) is None:
            return None
        values.append(value)
    try:
        result = exact_value(node, *values)
        return literal(ty, _wrapped(ty, result) if wrap else result)
    except (ArithmeticError, ValueError):
        return None


def exact_value(node: Expression, *values: Literal) -> Any:
    """What ``node`` comes to for these operands, before it is rounded or wrapped to its type."""
    return _FOLDERS[type(node)](node, *values)


def _each(function: Callable[..., Any], *values: Any) -> Any:
    """Apply a function of scalars to each component. A scalar goes with every component of the others."""
    count = max((len(value) for value in values if type(value) is tuple), default=0)
    if not count:
        return function(*values)
    columns = [value if type(value) is tuple else (value,) * count for value in values]
    return tuple([_each(function, *parts) for parts in zip(*columns, strict=True)])


def _wrapped(ty: Type, value: Any) -> Any:
    scalar = scalar_of(ty)
    if scalar is None or not scalar.is_integer:
        return value
    low, high = INTEGER_RANGES[scalar].start, INTEGER_RANGES[scalar].stop
    return _each(lambda number: (number - low) % (high - low) + low, value)


def _divide(left: Any, right: Any) -> Any:
    if isinstance(left, float):
        return left / right
    quotient = abs(left) // abs(right or 1)
    return quotient if (left < 0) == (right < 0) else -quotient


def _modulo(left: Any, right: Any) -> Any:
    return math.fmod(left, right) if isinstance(left, float) else left - (right or 1) * _divide(left, right)


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _modulo,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "&": operator.and_,
    "^": operator.xor,
    "|": operator.or_,
    "&&": operator.and_,
    "||": operator.or_,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
_UNARY: dict[UnaryOperator, Callable[[Any], Any]] = {
    UnaryOperator.Negate: operator.neg,
    UnaryOperator.LogicalNot: operator.not_,
    UnaryOperator.BitwiseNot: operator.invert,
}


def _scalar(constant: Literal) -> Scalar:
    assert isinstance(constant.ty, Scalar | Vector | Matrix)
    return constant.ty.scalar


def _binary(node: e.Binary, left: Literal, right: Literal) -> Any:
    kinds = type(left.ty), type(right.ty)
    if node.op is BinaryOperator.Multiply and Matrix in kinds and Scalar not in kinds:
        return _product(left, right)
    second = right.value
    if node.op in (BinaryOperator.ShiftLeft, BinaryOperator.ShiftRight):
        second = _each(operator.mod, second, _scalar(left).width * 8)
    return _each(_BINARY[node.op.value], left.value, second)


def _product(left: Literal, right: Literal) -> Any:
    if isinstance(left.ty, Vector):
        return [dot(left.value, column) for column in right.value]
    rows = transpose(left.value)
    if isinstance(right.ty, Vector):
        return [dot(row, right.value) for row in rows]
    return [[dot(row, column) for row in rows] for column in right.value]


def _relational(node: e.Relational, value: Literal) -> Any:
    if node.fun in (RelationalFunction.All, RelationalFunction.Any):
        return (all if node.fun is RelationalFunction.All else any)(value.value)
    return _each(math.isnan if node.fun is RelationalFunction.IsNan else math.isinf, value.value)


def _select(node: e.Select, condition: Literal, accept: Literal, reject: Literal) -> Any:
    if condition.ty is bool_:
        return accept.value if condition.value else reject.value
    return _each(lambda test, first, second: first if test else second, condition.value, accept.value, reject.value)


def _components(constant: Literal) -> Any:
    return constant.value if isinstance(constant.ty, Vector) else (constant.value,)


def _compose(node: e.Compose, *parts: Literal) -> Any:
    if isinstance(node.ty, Vector):
        return tuple([component for part in parts for component in _components(part)])
    return tuple([part.value for part in parts])


def _round_toward_zero(number: int, bits: int) -> int:
    spare = max(0, number.bit_length() - bits)
    return number >> spare << spare


def _convert(number: Any, source: Scalar, target: Scalar) -> Any:
    if target is bool_:
        return number != 0
    if target.kind is ScalarKind.Float:
        # Rounding to 53 bits first could round twice, so keep a sticky bit instead.
        if target is f32 and isinstance(number, int) and (kept := _round_toward_zero(number, 52)) != number:
            number = kept | 1 << number.bit_length() - 52
        return float(number)
    if source.kind is not ScalarKind.Float:
        return int(number)
    low, high = INTEGER_RANGES[target].start, _round_toward_zero(INTEGER_RANGES[target][-1], _MANTISSA_BITS[source])
    if source is f16:
        low, high = max(low, -_F16_MAX), min(high, _F16_MAX)
    return 0 if math.isnan(number) else int(min(max(number, low), high))


def _bitcast(value: Literal, ty: Scalar | Vector) -> Any:
    source, target = _scalar(value), ty.scalar
    data = b"".join(
        (part % 256**source.width).to_bytes(source.width, "little")
        if source.is_integer
        else FLOAT_FORMATS[source].pack(part)
        for part in _components(value)
    )
    chunks = [data[start : start + target.width] for start in range(0, len(data), target.width)]
    parts = [int.from_bytes(c, "little") if target.is_integer else FLOAT_FORMATS[target].unpack(c)[0] for c in chunks]
    if any(map(math.isnan, parts)):
        raise ValidationError("a Python float does not keep the bits of a NaN")
    return tuple(parts) if component_count(ty) > 1 else parts[0]


def _as(node: e.As, value: Literal) -> Any:
    if not isinstance(node.ty, Scalar | Vector | Matrix):
        raise ValidationError("a device address has no literal")
    if node.bitcast and not isinstance(node.ty, Matrix):
        return _bitcast(value, node.ty)
    return _each(_convert, value.value, _scalar(value), node.ty.scalar)


def _math(node: e.Math, *arguments: Literal) -> Any:
    function, by_component = MATH[node.fun]
    if node.fun is MathFunction.ExtractBits:
        function = partial(function, signed=_scalar(arguments[0]).kind is ScalarKind.Sint)
    values = [argument.value for argument in arguments]
    return _each(function, *values) if by_component else function(*values)


_FOLDERS: dict[type, Callable[..., Any]] = {
    e.Compose: _compose,
    e.Splat: lambda node, value: (value.value,) * node.size,
    e.Swizzle: lambda node, vector: tuple([vector.value[index] for index in node.pattern]),
    e.Access: lambda node, base, index: base.value[index.value],
    e.AccessIndex: lambda node, base: base.value[node.index],
    e.Unary: lambda node, value: _each(_UNARY[node.op], value.value),
    e.Binary: _binary,
    e.Select: _select,
    e.Relational: _relational,
    e.Math: _math,
    e.As: _as,
}

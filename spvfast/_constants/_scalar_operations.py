"""SPIR-V's operations on one scalar each, from bits to bits."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal

from .._support.numbers import NumberType
from ..enums import Op
from ..errors import UnsupportedError, ValidationError
from ._table import bits_of


class NoValue(Exception):
    """The result is undefined, or depends on the device. The message continues the sentence "%7 ..."."""


def _quotient(a: int, b: int) -> int:
    return int(Fraction(a, b))


def _quantized(value: float) -> float:
    half = NumberType("float", 16)
    rounded = half.decode(_rounded(value, half))
    return math.copysign(0, value) if abs(rounded) < 2**-14 else rounded


def _same(value: float) -> float:
    return value


# By how they read their operands. A bool reads as an unsigned number of one bit.
_UNSIGNED: dict[int, Callable[..., Any]] = {
    Op.UConvert: _same,
    Op.ConvertUToF: _same,
    Op.SNegate: operator.neg,
    Op.Not: operator.invert,
    Op.IAdd: operator.add,
    Op.ISub: operator.sub,
    Op.IMul: operator.mul,
    Op.UDiv: operator.floordiv,
    Op.UMod: operator.mod,
    Op.ShiftLeftLogical: operator.lshift,
    Op.ShiftRightLogical: operator.rshift,
    Op.BitwiseOr: operator.or_,
    Op.BitwiseXor: operator.xor,
    Op.BitwiseAnd: operator.and_,
    Op.LogicalOr: operator.or_,
    Op.LogicalAnd: operator.and_,
    Op.LogicalNot: operator.not_,
    Op.LogicalEqual: operator.eq,
    Op.LogicalNotEqual: operator.ne,
    Op.IEqual: operator.eq,
    Op.INotEqual: operator.ne,
    Op.ULessThan: operator.lt,
    Op.ULessThanEqual: operator.le,
    Op.UGreaterThan: operator.gt,
    Op.UGreaterThanEqual: operator.ge,
}
_SIGNED: dict[int, Callable[..., Any]] = {
    Op.SConvert: _same,
    Op.ConvertSToF: _same,
    Op.SDiv: _quotient,
    Op.SRem: lambda a, b: a - b * _quotient(a, b),
    Op.SMod: operator.mod,
    Op.ShiftRightArithmetic: operator.rshift,
    Op.SLessThan: operator.lt,
    Op.SLessThanEqual: operator.le,
    Op.SGreaterThan: operator.gt,
    Op.SGreaterThanEqual: operator.ge,
}
_FLOAT_ARITHMETIC: dict[int, Callable[..., Any]] = {
    Op.FConvert: _same,
    Op.QuantizeToF16: _quantized,
    Op.ConvertFToS: math.trunc,
    Op.ConvertFToU: math.trunc,
    Op.FNegate: operator.neg,
    Op.FAdd: operator.add,
    Op.FSub: operator.sub,
    Op.FMul: operator.mul,
    Op.FDiv: operator.truediv,
    Op.FRem: math.fmod,
    Op.FMod: operator.mod,
}
# Ordered and unordered differ only on NaN, which devices need not honour.
_FLOAT_COMPARISONS: dict[int, Callable[..., Any]] = {
    Op[f"F{order}{name}"]: compare
    for order in ("Ord", "Unord")
    for name, compare in {
        "Equal": operator.eq,
        "NotEqual": operator.ne,
        "LessThan": operator.lt,
        "LessThanEqual": operator.le,
        "GreaterThan": operator.gt,
        "GreaterThanEqual": operator.ge,
    }.items()
}
_SHIFTS = (Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic)
_FUNCTIONS = _UNSIGNED | _SIGNED | _FLOAT_ARITHMETIC | _FLOAT_COMPARISONS

OPERATIONS = frozenset(_FUNCTIONS)
INEXACT = frozenset({*_FLOAT_ARITHMETIC, Op.ConvertUToF, Op.ConvertSToF} - {Op.FNegate})
"""Inside a function, devices may round these in different ways."""
DIVISIONS = (Op.UDiv, Op.SDiv, Op.UMod, Op.SRem, Op.SMod)


def compute(opcode: int, result: NumberType, operands: list[tuple[NumberType, int]]) -> int:
    """The bits of the result, from the type and the bits of each operand."""
    values = [_read(opcode, scalar, bits) for scalar, bits in operands]
    if opcode in _SHIFTS and operands[-1][1] >= result.width:
        raise NoValue(f"shifts a number of {result.width} bits by {operands[-1][1]}")
    if opcode in _FLOAT_COMPARISONS and not all(map(_is_ordinary, operands, values)):
        raise NoValue("compares a float that devices treat in different ways")
    try:
        value = _FUNCTIONS[opcode](*values)
        if result.kind == "float":
            return _rounded(value, result)
        if opcode in (Op.ConvertFToS, Op.ConvertFToU):
            NumberType("int" if opcode == Op.ConvertFToS else "uint", result.width).encode(value)
        return int(value) & (1 << result.width) - 1
    except ZeroDivisionError:
        raise NoValue("divides by zero") from None
    except (ValueError, OverflowError, TypeError):
        raise NoValue(f"is the undefined result of Op{Op(opcode)} on {', '.join(map(str, values))}") from None


def _read(opcode: int, scalar: NumberType, bits: int) -> int | float:
    kind: Literal["int", "uint", "float"] = "uint" if opcode in _UNSIGNED else "int" if opcode in _SIGNED else "float"
    if (kind == "float") != (scalar.kind == "float"):
        raise NoValue(f"gives Op{Op(opcode)} an operand of type {scalar}")
    value = scalar._replace(kind=kind).decode(bits)
    if kind == "float" and not isinstance(value, float):
        raise NoValue("uses a float of an unknown format")
    return value


def _is_ordinary(operand: tuple[NumberType, int], value: float) -> bool:
    """Neither NaN, infinite nor subnormal. Subnormal floats are the ones that are evenly spaced from zero on."""
    scalar, bits = operand
    magnitude = bits & (1 << scalar.width - 1) - 1
    return value == 0 or (math.isfinite(value) and abs(value) != magnitude * scalar.decode(1))


def _rounded(value: float, result: NumberType) -> int:
    try:
        return bits_of(result.encode(value), result)
    except UnsupportedError:
        raise NoValue("is a float of an unknown format") from None
    except ValidationError:
        return bits_of(result.encode(math.copysign(math.inf, value)), result)

"""The signature of each math function."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from spvfast.errors import ValidationError

from .._nodes.enums import MathFunction, ScalarKind
from .._nodes.layout import struct
from .._nodes.types import (
    Matrix,
    Struct,
    Type,
    Vector,
    component_count,
    i32,
    scalar_of,
    shaped,
    u32,
    vec2f,
    vec4f,
    vec4i,
    vec4u,
)
from .operators import FLOATS, INTEGERS, NUMBERS, SIGNED, expect_instance


def _short_name(ty: Type) -> str:
    return f"vec{ty.size}_{ty.scalar}" if isinstance(ty, Vector) else str(ty)


def modf_result(ty: Type) -> Struct:
    """The type of ``Modf`` of a ``ty``: a struct of ``fract`` and ``whole``."""
    return struct(f"modf_result_{_short_name(ty)}", fract=ty, whole=ty)


def frexp_result(ty: Type) -> Struct:
    """The type of ``Frexp`` of a ``ty``: a struct of ``fract`` and the i32 ``exp``."""
    return struct(f"frexp_result_{_short_name(ty)}", fract=ty, exp=_exponent(ty))


class _Domain(NamedTuple):
    """The types that a function's first argument may have."""

    description: str
    contains: Callable[[Type], bool]


def _values(description: str, kinds: frozenset[ScalarKind], widths: str = "1248", counts: str = "1234") -> _Domain:
    def contains(ty: Type) -> bool:
        scalar = scalar_of(ty)
        return bool(
            scalar and scalar.kind in kinds and str(scalar.width) in widths and str(component_count(ty)) in counts
        )

    return _Domain(description, contains)


def _exactly(expected: Type) -> _Domain:
    return _Domain(str(expected), lambda ty: ty is expected)


_Derive = Callable[[Any], Type]


def _same(ty: Type) -> Type:
    return ty


def _scalar(ty: Vector | Matrix) -> Type:
    return ty.scalar


def _exponent(ty: Type) -> Type:
    return shaped(i32, component_count(ty))


def _fixed(ty: Type) -> _Derive:
    return lambda _: ty


class Signature(NamedTuple):
    """The first argument's domain, and how the types of the other arguments and the result follow from its type."""

    domain: _Domain
    others: tuple[_Derive, ...] = ()
    result: _Derive = _same

    def alike(self) -> list[bool]:
        """For each argument, whether it has the type of the first."""
        return [True, *(derive is _same for derive in self.others)]


_FLOAT = _values("floats", FLOATS)
_SHORT_FLOAT = _values("f16 or f32 values", FLOATS, "24")
_FLOAT_VECTOR = _values("float vectors", FLOATS, counts="234")
_NUMBER = _values("numbers", NUMBERS)
_BITS = _values("i32 or u32 values", INTEGERS, "4")
_MATRIX = _Domain("a matrix", lambda ty: isinstance(ty, Matrix))
_SQUARE = _Domain("a square matrix", lambda ty: isinstance(ty, Matrix) and ty.columns == ty.rows)
_U32 = _fixed(u32)

SIGNATURES = {
    MathFunction[name]: signature
    for names, signature in {
        "Abs": Signature(_NUMBER),
        "Sign": Signature(_values("signed integers or floats", SIGNED)),
        "Min Max FloorMod": Signature(_NUMBER, (_same,)),
        "Clamp": Signature(_NUMBER, (_same, _same)),
        "Saturate Ceil Floor Round Fract Trunc Sqrt InverseSqrt Normalize": Signature(_FLOAT),
        "NMin NMax Step Reflect": Signature(_FLOAT, (_same,)),
        "NClamp Fma Mix SmoothStep FaceForward": Signature(_FLOAT, (_same, _same)),
        "Cos Cosh Sin Sinh Tan Tanh Acos Asin Atan Asinh Acosh Atanh": Signature(_SHORT_FLOAT),
        "Radians Degrees Exp Exp2 Log Log2": Signature(_SHORT_FLOAT),
        "Atan2 Pow": Signature(_SHORT_FLOAT, (_same,)),
        "Modf": Signature(_FLOAT, (), modf_result),
        "Frexp": Signature(_FLOAT, (), frexp_result),
        "Ldexp": Signature(_FLOAT, (_exponent,)),
        "QuantizeToF16": Signature(_values("f32 values", FLOATS, "4")),
        "Dot": Signature(_values("vectors of numbers", NUMBERS, counts="234"), (_same,), _scalar),
        "Dot4I8Packed": Signature(_exactly(u32), (_same,), _fixed(i32)),
        "Dot4U8Packed": Signature(_exactly(u32), (_same,)),
        "Outer": Signature(_FLOAT_VECTOR, (_same,)),
        "Cross": Signature(_values("vectors of three floats", FLOATS, counts="3"), (_same,)),
        "Length": Signature(_FLOAT, (), _scalar),
        "Distance": Signature(_FLOAT, (_same,), _scalar),
        "Refract": Signature(_FLOAT, (_same, _scalar)),
        "Inverse": Signature(_SQUARE),
        "Determinant": Signature(_SQUARE, (), _scalar),
        "Transpose": Signature(_MATRIX, (), lambda ty: Matrix(ty.rows, ty.columns, ty.scalar)),
        "CountOneBits ReverseBits CountTrailingZeros CountLeadingZeros": Signature(_BITS),
        "FirstTrailingBit FirstLeadingBit": Signature(_BITS),
        "ExtractBits": Signature(_BITS, (_U32, _U32)),
        "InsertBits": Signature(_BITS, (_same, _U32, _U32)),
        "Pack4x8snorm Pack4x8unorm": Signature(_exactly(vec4f), (), _U32),
        "Pack2x16snorm Pack2x16unorm Pack2x16float": Signature(_exactly(vec2f), (), _U32),
        "Pack4xI8 Pack4xI8Clamp": Signature(_exactly(vec4i), (), _U32),
        "Pack4xU8 Pack4xU8Clamp": Signature(_exactly(vec4u), (), _U32),
        "Unpack4x8snorm Unpack4x8unorm": Signature(_exactly(u32), (), _fixed(vec4f)),
        "Unpack2x16snorm Unpack2x16unorm Unpack2x16float": Signature(_exactly(u32), (), _fixed(vec2f)),
        "Unpack4xI8": Signature(_exactly(u32), (), _fixed(vec4i)),
        "Unpack4xU8": Signature(_exactly(u32), (), _fixed(vec4u)),
    }.items()
    for name in names.split()
}


@cache
def math_type(fun: MathFunction, *arguments: Type) -> Type:
    """The type of ``fun`` applied to arguments of these types."""
    expect_instance("the function", fun, MathFunction)
    domain, others, result = SIGNATURES[fun]
    if len(arguments) != 1 + len(others):
        raise ValidationError(f"{fun.name} takes {1 + len(others)} arguments, not {len(arguments)}")
    first, last = arguments[0], arguments[-1]
    if not domain.contains(first):
        raise ValidationError(f"{fun.name} takes {domain.description}, not {first}")
    if fun is MathFunction.Outer and isinstance(last, Vector) and last.scalar is scalar_of(first):
        return Matrix(last.size, component_count(first), last.scalar)
    expected = [first, *(derive(first) for derive in others)]
    if fun is MathFunction.Mix and last is scalar_of(first):
        expected[2] = last
    if list(arguments) != expected:
        found, needed = (", ".join(map(str, types)) for types in (arguments, expected))
        raise ValidationError(f"{fun.name} is given ({found}); it needs ({needed})")
    return result(first)

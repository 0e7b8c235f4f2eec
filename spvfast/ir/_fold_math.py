"""The math functions that constant folding knows, over Python numbers and tuples."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ._enums import MathFunction

_MASK = 0xFFFFFFFF


def dot(left: Any, right: Any) -> Any:
    """The sum of the products of the components."""
    return sum(a * b for a, b in zip(left, right, strict=True))


def transpose(matrix: Any) -> Any:
    """The rows of a tuple of columns."""
    return tuple(zip(*matrix, strict=True))


def _length(value: Any) -> float:
    return math.hypot(*value) if type(value) is tuple else math.fabs(value)


def _determinant(m: Any) -> Any:
    if len(m) == 1:
        return m[0][0]
    return sum((-1) ** i * m[i][0] * _determinant([c[1:] for c in m[:i] + m[i + 1 :]]) for i in range(len(m)))


def _clamp(value: Any, low: Any, high: Any) -> Any:
    return min(max(value, low), high)


def _smooth_step(low: float, high: float, value: float) -> Any:
    t = _clamp((value - low) / (high - low), 0.0, 1.0)
    return t * t * (3 - 2 * t)


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda value: math.copysign(rounding(value), value)


def _insert_bits(value: int, new: int, offset: int, count: int) -> int:
    offset = min(offset, 32)
    mask = (1 << min(count, 32 - offset)) - 1 << offset
    return value & ~mask | new << offset & mask


def _first_trailing_bit(value: int) -> int:
    return (value & -value).bit_length() - 1


_BY_COMPONENT: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name.lower()) for name in ("Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh", "Acos", "Asin")},
    **{name: getattr(math, name.lower()) for name in ("Atan", "Atan2", "Asinh", "Acosh", "Atanh", "Radians")},
    **{name: getattr(math, name.lower()) for name in ("Degrees", "Ldexp", "Exp", "Exp2", "Log", "Log2", "Pow", "Sqrt")},
    "Abs": abs,
    "Min": min,
    "Max": max,
    "Clamp": _clamp,
    "Saturate": lambda x: _clamp(x, 0.0, 1.0),
    "Sign": lambda x: (x > 0) - (x < 0),
    "FloorMod": lambda x, y: x % y,
    "Ceil": _whole(math.ceil),
    "Floor": _whole(math.floor),
    "Round": _whole(round),
    "Trunc": _whole(math.trunc),
    "Fract": lambda x: x - math.floor(x),
    "InverseSqrt": lambda x: 1 / math.sqrt(x),
    "Fma": lambda a, b, c: a * b + c,
    "Mix": lambda a, b, t: a * (1 - t) + b * t,
    "Step": lambda edge, x: float(x >= edge),
    "SmoothStep": _smooth_step,
    "CountOneBits": lambda x: (x & _MASK).bit_count(),
    "ReverseBits": lambda x: int(f"{x & _MASK:032b}"[::-1], 2),
    "FirstTrailingBit": _first_trailing_bit,
    "FirstLeadingBit": lambda x: (~x if x < 0 else x).bit_length() - 1,
    "CountTrailingZeros": lambda x: _first_trailing_bit(x | 1 << 32),
    "CountLeadingZeros": lambda x: 32 - (x & _MASK).bit_length(),
    "InsertBits": _insert_bits,
}
_WHOLE_VALUE: dict[str, Callable[..., Any]] = {
    "Dot": dot,
    "Outer": lambda column, row: [[a * b for a in column] for b in row],
    "Cross": lambda a, b: [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)],
    "Length": _length,
    "Distance": lambda a, b: math.dist(a, b) if type(a) is tuple else abs(a - b),
    "Normalize": lambda v: [x / _length(v) for x in v] if type(v) is tuple else v / abs(v),
    "Transpose": transpose,
    "Determinant": _determinant,
}

MATH = {
    **{MathFunction[name]: (function, True) for name, function in _BY_COMPONENT.items()},
    **{MathFunction[name]: (function, False) for name, function in _WHOLE_VALUE.items()},
}
"""Each function, and whether it is applied to one component at a time."""

"""The math functions for constant folding, over Python numbers and tuples."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any

from .._nodes.enums import MathFunction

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


def _extract_bits(value: int, offset: int, count: int, *, signed: bool) -> int:
    offset = min(offset, 32)
    count = min(count, 32 - offset)
    field = value >> offset & (1 << count) - 1
    return field - (1 << count) if signed and count and field >> count - 1 else field


def _inverse(m: Any) -> Any:
    def cofactor(column: int, row: int) -> Any:
        minor = [c[:row] + c[row + 1 :] for c in m[:column] + m[column + 1 :]]
        return (-1) ** (column + row) * _determinant(minor)

    return [[cofactor(row, column) / _determinant(m) for row in range(len(m))] for column in range(len(m))]


def _refract(incident: Any, normal: Any, ratio: float) -> Any:
    cosine = dot(normal, incident)
    k = 1 - ratio * ratio * (1 - cosine * cosine)
    return [
        0.0 if k < 0 else ratio * i - (ratio * cosine + math.sqrt(k)) * n for i, n in zip(incident, normal, strict=True)
    ]


def _split(function: Callable[[float], tuple[float, float]]) -> Callable[[Any], Any]:
    return lambda x: transpose(map(function, x)) if type(x) is tuple else function(x)


def _on_vectors(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function of two vectors and a third argument take scalars too."""

    def apply(first: Any, *others: Any) -> Any:
        if type(first) is tuple:
            return function(first, *others)
        return function((first,), (others[0],), *others[1:])[0]

    return apply


def _face_forward(normal: Any, incident: Any, reference: Any) -> Any:
    facing = dot(reference if type(reference) is tuple else (reference,), incident) < 0
    return [x if facing else -x for x in normal]


def _pack(layout: str, prepare: Callable[[Any], Any]) -> Callable[[Any], int]:
    return lambda vector: int.from_bytes(struct.pack(layout, *map(prepare, vector)), "little")


def _unpack(layout: str, scale: int | None = None) -> Callable[[int], Any]:
    def unpack(word: int) -> Any:
        parts = struct.unpack(layout, word.to_bytes(4, "little"))
        return parts if scale is None else tuple([max(part / scale, -1.0) for part in parts])

    return unpack


def _normalized(low: int, scale: int) -> Callable[[float], Any]:
    return lambda x: round(_clamp(x, low, 1) * scale)


def _quantize(value: float) -> Any:
    half = struct.unpack("<e", struct.pack("<e", value))[0]
    return half if abs(half) >= 2**-14 or math.isnan(half) else math.copysign(0.0, value)


def _ignoring_nan(choose: Callable[[float, float], float]) -> Callable[[float, float], float]:
    return lambda x, y: y if math.isnan(x) else x if math.isnan(y) else choose(x, y)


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
    "ExtractBits": _extract_bits,
    "NMin": _ignoring_nan(min),
    "NMax": _ignoring_nan(max),
    "NClamp": lambda x, low, high: _ignoring_nan(min)(_ignoring_nan(max)(x, low), high),
    "QuantizeToF16": _quantize,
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
    "Inverse": _inverse,
    "Modf": _split(math.modf),
    "Frexp": _split(math.frexp),
    "Reflect": _on_vectors(lambda i, n: [a - 2 * dot(n, i) * b for a, b in zip(i, n, strict=True)]),
    "Refract": _on_vectors(_refract),
    "FaceForward": _on_vectors(_face_forward),
    "Dot4I8Packed": lambda a, b: dot(*map(_unpack("4b"), (a, b))),
    "Dot4U8Packed": lambda a, b: dot(*map(_unpack("4B"), (a, b))),
    "Pack4x8snorm": _pack("4b", _normalized(-1, 127)),
    "Pack4x8unorm": _pack("4B", _normalized(0, 255)),
    "Pack2x16snorm": _pack("<2h", _normalized(-1, 32767)),
    "Pack2x16unorm": _pack("<2H", _normalized(0, 65535)),
    "Pack2x16float": _pack("<2e", float),
    "Pack4xI8": _pack("4B", lambda x: x & 255),
    "Pack4xU8": _pack("4B", lambda x: x & 255),
    "Pack4xI8Clamp": _pack("4b", lambda x: _clamp(x, -128, 127)),
    "Pack4xU8Clamp": _pack("4B", lambda x: min(x, 255)),
    "Unpack4x8snorm": _unpack("4b", 127),
    "Unpack4x8unorm": _unpack("4B", 255),
    "Unpack2x16snorm": _unpack("<2h", 32767),
    "Unpack2x16unorm": _unpack("<2H", 65535),
    "Unpack2x16float": _unpack("<2e"),
    "Unpack4xI8": _unpack("4b"),
    "Unpack4xU8": _unpack("4B"),
}

MATH = {
    **{MathFunction[name]: (function, True) for name, function in _BY_COMPONENT.items()},
    **{MathFunction[name]: (function, False) for name, function in _WHOLE_VALUE.items()},
}
"""Each function, and whether it is applied to one component at a time."""

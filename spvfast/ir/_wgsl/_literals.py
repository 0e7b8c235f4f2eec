"""Constants as text."""

from __future__ import annotations

import math
import struct
from typing import Any

from .._nodes.expressions import Literal
from .._nodes.literals import INTEGER_RANGES, is_finite
from .._nodes.types import Scalar, Type, Vector, bool_, f16, f32, f64, i32, i64, part_type, u32, u64
from ._output import Output
from ._text import Level, Term

_SUFFIXES = {i32: "i", u32: "u", i64: "li", u64: "lu", f16: "h", f32: "f", f64: "lf"}
_SINGLE = struct.Struct("<f")
_LARGEST_SINGLE = float.fromhex("0x1.fffffep127")


def literal_term(out: Output, literal: Literal) -> Term:
    text = _text(out, literal.ty, literal.value)
    return Term(text, Level.UNARY if text[0] == "-" else Level.PRIMARY, is_stable=True, is_fixed=True, value=literal)


def declare_constant(out: Output, name: str, literal: Literal) -> Term:
    """Give a literal a name at module scope. One that is not finite becomes a function."""
    term, ty = literal_term(out, literal), out.spell(literal.ty)
    if is_finite(literal.value):
        out.constants.append(f"const {name}: {ty} = {term};")
    else:
        name = out.helper(f"{name}_value", f"() -> {ty}", lambda: [f"return {term};"]) + "()"
    return term._replace(text=name, level=Level.PRIMARY)


def _text(out: Output, ty: Type, value: Any) -> str:
    spelling = out.spell(ty)
    if isinstance(ty, Scalar):
        return _scalar(out, ty, value)
    parts = [_text(out, part_type(ty, index), part) for index, part in enumerate(value)]
    return f"{spelling}({parts[0] if isinstance(ty, Vector) and len(set(parts)) == 1 else ', '.join(parts)})"


def _scalar(out: Output, ty: Scalar, value: Any) -> str:
    if ty is bool_:
        return "true" if value else "false"
    if ty.is_integer:
        # The minus sign is an operator, and the magnitude of the least integer is out of range.
        is_least = value < 0 and value == INTEGER_RANGES[ty].start
        return f"{ty}({value + 1} - 1)" if is_least else f"{value}{_SUFFIXES[ty]}"
    if math.isfinite(value):
        return repr(float(value) if ty is f64 else _shortest(value)) + _SUFFIXES[ty]
    function = out.helper("float_from_bits", "(bits: u32) -> f32", lambda: ["return bitcast<f32>(bits);"])
    text = f"{function}({int.from_bytes(_SINGLE.pack(value), 'little'):#x}u)"
    return text if ty is f32 else f"{ty}({text})"


def _shortest(value: float) -> float:
    """The number of fewest digits that rounds to the same f32."""
    for digits in range(6, 10):
        near = float(f"{value:.{digits}g}")
        if abs(near) <= _LARGEST_SINGLE and _SINGLE.pack(near) == _SINGLE.pack(value):
            return near
    return value

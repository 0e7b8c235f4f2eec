"""Python values as constants of a type."""

from __future__ import annotations

import math
import numbers
import struct
from typing import Any

from spvfast.errors import LimitError, ValidationError

from .expressions import Literal
from .limits import MAX_COMPONENTS
from .types import (
    Scalar,
    Type,
    Vector,
    bool_,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    part_count,
    part_type,
    u8,
    u16,
    u32,
    u64,
)

INTEGER_RANGES: dict[Type, range] = {
    **{ty: range(-(1 << ty.width * 8 - 1), 1 << ty.width * 8 - 1) for ty in (i8, i16, i32, i64)},
    **{ty: range(1 << ty.width * 8) for ty in (u8, u16, u32, u64)},
}
FLOAT_FORMATS: dict[Type, struct.Struct] = {
    f16: struct.Struct("<e"),
    f32: struct.Struct("<f"),
    f64: struct.Struct("<d"),
}


def literal(ty: Type, value: Any) -> Literal:
    """The constant of type ``ty`` for a number, or for nested sequences or a numpy array of its parts.

    Floats are rounded to the type, one number fills a vector, and a matrix is a sequence of columns.
    A number that is out of range or of the wrong kind is a ValidationError.
    """
    return Literal(ty, _convert(ty, value))


def _convert(ty: Type, value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(ty) is Scalar:
        return _convert_scalar(ty, value)
    count = composable_count(ty)
    if not isinstance(value, tuple | list):
        if isinstance(ty, Vector):
            return (_convert_scalar(ty.scalar, value),) * count
        raise ValidationError(f"a constant of type {ty} is a sequence of its {count} parts, not {value!r}")
    if len(value) != count:
        raise ValidationError(f"{ty} has {count} parts, but {len(value)} were given")
    return tuple([_convert(part_type(ty, index), part) for index, part in enumerate(value)])


def _convert_scalar(ty: Scalar, value: Any) -> bool | int | float:
    if isinstance(value, bool):
        if ty is bool_:
            return value
    elif ty in INTEGER_RANGES:
        if isinstance(value, int):
            if int(value) in INTEGER_RANGES[ty]:
                return int(value)
            raise ValidationError(f"{value} is out of range for {ty}")
    elif ty is not bool_ and isinstance(value, float | int | numbers.Real):
        packing = FLOAT_FORMATS[ty]
        try:
            return float(packing.unpack(packing.pack(float(value)))[0])
        except OverflowError:
            raise ValidationError(f"{value} is out of range for {ty}") from None
    raise ValidationError(f"the {type(value).__name__} {value!r} cannot be a constant of type {ty}")


def is_finite(value: Any) -> bool:
    """Whether a literal's value has no infinity or NaN."""
    return all(map(is_finite, value)) if type(value) is tuple else math.isfinite(value)


def composable_count(ty: Type) -> int:
    """The number of parts that a value of the composite ``ty`` is made from."""
    count = part_count(ty) if isinstance(ty, Type) and ty.is_constructible else None
    if count is None:
        raise ValidationError(f"a value of type {ty!r} cannot be made from parts")
    if count > MAX_COMPONENTS:
        raise LimitError(f"{ty} has {count} parts; the limit for making one value is {MAX_COMPONENTS}")
    return count


def check_literal(node: Literal) -> Type:
    """The type of ``node``, whose value must be in the form that :func:`literal` gives."""
    ty, value = node.ty, node.value
    if not (type(value) is int and type(ty) is Scalar and value in INTEGER_RANGES.get(ty, ())):
        _check_value(ty, value)
    return ty


def _check_value(ty: Type, value: Any) -> None:
    if type(ty) is Scalar:
        exact = _convert_scalar(ty, value)
        if type(exact) is not type(value) or (exact != value and not math.isnan(exact)):
            raise ValidationError(f"{value!r} is not exactly a value of {ty}; make it with ir.literal")
        return
    count = composable_count(ty)
    if type(value) is not tuple or len(value) != count:
        raise ValidationError(f"a constant of type {ty} is a tuple of its {count} parts, not {value!r}")
    for index, part in enumerate(value):
        _check_value(part_type(ty, index), part)

"""What an expression comes to, and the conversions that WGSL makes by itself.

The IR has no abstract numbers. An abstract integer is held as an i64 constant and an abstract float as an f64 one, so
the IR's rules give their types and fold them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from ... import ir
from ...errors import ValidationError
from ...ir._inference.math import frexp_result, modf_result

ABSTRACT_INT, ABSTRACT_FLOAT = ir.i64, ir.f64
_USUAL: dict[ir.Scalar | None, ir.Scalar] = {ABSTRACT_INT: ir.i32, ABSTRACT_FLOAT: ir.f32}
_SUFFIXES = {"i": ir.i32, "u": ir.u32, "f": ir.f32, "h": ir.f16, "li": ir.i64, "lu": ir.u64, "lf": ir.f64}
_INTEGER = re.compile(r"(0|[1-9][0-9]*|0[xX][0-9a-fA-F]+)(l?[iu])?")
_FLOAT = re.compile(
    r"((?:[0-9]*\.[0-9]+|[0-9]+\.)(?:[eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+|(?:0|[1-9][0-9]*)(?=[fhl]))(l?f|h)?"
)
_HEX_FLOAT = re.compile(r"(0[xX](?=\.?[0-9a-fA-F])[0-9a-fA-F]*+(?:\.[0-9a-fA-F]*+)?(?:[pP][+-]?[0-9]+)?)(l?f|h)?")


class Value:
    """A value that the shader computes. It is a pointer if that is its type."""

    __slots__ = ("handle", "ty")
    is_abstract = False

    def __init__(self, ty: ir.Type, handle: ir.Operand) -> None:
        self.ty, self.handle = ty, handle

    def __str__(self) -> str:
        return spelled(self.ty)


class Constant(Value):
    """The value of a const-expression. It has no handle: it enters a function only where that needs it."""

    __slots__ = ("conversions", "is_abstract", "literal", "name", "node")

    def __init__(self, literal: ir.Literal, is_abstract: bool = False, name: str | None = None) -> None:
        self.ty, self.literal, self.is_abstract, self.name = literal.ty, literal, is_abstract, name
        self.conversions: dict[ir.Type, Constant] = {}
        self.node: ir.Expression | None = None
        """What stands for it in a function, once that is known."""

    @property
    def as_initializer(self) -> ir.Literal | None:
        """The ``init`` of a variable that starts as it. The IR's variables start as zero without one."""
        return None if isinstance(self.node, ir.ZeroValue) else self.literal

    def __str__(self) -> str:
        return abstract_names(str(self.ty)) if self.is_abstract else spelled(self.ty)


class Address(Value):
    """A pointer, with the access mode that the IR's type leaves out."""

    __slots__ = ("is_writable",)
    ty: ir.Pointer

    def __init__(self, ty: ir.Pointer, handle: ir.Operand, is_writable: bool) -> None:
        self.ty, self.handle, self.is_writable = ty, handle, is_writable


class Reference(Address):
    """A variable or a part of one, which is loaded where a value is needed."""

    __slots__ = ()


class Component(Reference):
    """A reference into a vector, which has no address."""

    __slots__ = ()


def spelled(ty: ir.Type) -> str:
    if isinstance(ty, ir.Pointer):
        return f"ptr<{ty.space.name.lower()}, {ty.base}>"
    return str(ty)


def abstract_names(text: str) -> str:
    return text.replace(str(ABSTRACT_INT), "AbstractInt").replace(str(ABSTRACT_FLOAT), "AbstractFloat")


def number(text: str) -> Constant:
    """The value of a literal."""
    if text in ("true", "false"):
        return Constant(ir.Literal(ir.bool_, text == "true"))
    found = _INTEGER.fullmatch(text) or _FLOAT.fullmatch(text) or _HEX_FLOAT.fullmatch(text)
    if found is None:
        reason = "; an integer cannot start with 0" if text.isdigit() else ""
        raise ValidationError(f"`{text[:40]}` is not a number{reason}")
    digits, suffix = found.groups()
    ty = _SUFFIXES[suffix] if suffix else ABSTRACT_INT if found.re is _INTEGER else ABSTRACT_FLOAT
    try:
        value = int(digits, 0) if ty.is_integer else float.fromhex(digits) if found.re is _HEX_FLOAT else float(digits)
        if math.isfinite(value):
            return Constant(ir.literal(ty, value), not suffix)
    except (OverflowError, ValueError):
        pass
    raise ValidationError(f"{text[:40]} is out of range for {ty if suffix else abstract_names(str(ty))}")


def leaf_scalar(ty: ir.Type) -> ir.Scalar | None:
    """The scalar that a type is made of, if WGSL could have that type with an abstract one."""
    while isinstance(ty, ir.Array):
        ty = ty.base
    if isinstance(ty, ir.Struct):
        return leaf_scalar(ty.members[0].ty) if _is_built_in_result(ty) else None
    return ty.scalar if isinstance(ty, ir.Scalar | ir.Vector | ir.Matrix | ir.CooperativeMatrix) else None


def _is_built_in_result(ty: ir.Struct) -> bool:
    return str(ty.name).startswith(("modf_result_", "frexp_result_"))


@lru_cache(maxsize=1024)
def with_scalar(ty: ir.Type, scalar: ir.Scalar) -> ir.Type:
    """The type of the same shape, made of ``scalar``."""
    if isinstance(ty, ir.Array):
        return ir.Array(with_scalar(ty.base, scalar), ty.size)
    if isinstance(ty, ir.Struct):
        result = frexp_result if "exp" in ty.member_indices else modf_result
        return result(with_scalar(ty.members[0].ty, scalar))
    if isinstance(ty, ir.Matrix):
        return ir.Matrix(ty.columns, ty.rows, scalar)
    return ir.shaped(scalar, ir.component_count(ty))


def adapted(value: Value, scalar: ir.Scalar | None, *, abstract: bool = False) -> Value:
    """An abstract value as one of ``scalar``, if WGSL converts it by itself. Any other value is left as it is."""
    if not value.is_abstract or scalar is None:
        return value
    assert isinstance(value, Constant)
    if not abstract and (known := value.conversions.get(scalar)):
        return known
    if scalar is ir.bool_ or (scalar.is_integer and leaf_scalar(value.ty) is not ABSTRACT_INT):
        return value
    result = Constant(ir.literal(with_scalar(value.ty, scalar), value.literal.value), abstract, value.name)
    if not abstract:
        value.conversions[scalar] = result
    return result


def concrete(value: Value) -> Value:
    """An abstract integer as i32, and an abstract float as f32."""
    return adapted(value, _USUAL[leaf_scalar(value.ty)]) if value.is_abstract else value


def converted(value: Value, ty: ir.Type, role: str) -> Value:
    """``value`` as a ``ty``, which it must be or become by itself. ``role`` is what the error calls it."""
    result = adapted(value, leaf_scalar(ty)) if value.is_abstract else value
    if result.ty is not ty or result.is_abstract:
        convertible = 0 < ir.component_count(ty) == ir.component_count(value.ty)
        advice = f", so convert it with {ty}(...)" if convertible else ""
        raise ValidationError(f"{role} is {value}; it must be {spelled(ty)}{advice}")
    return result


def unified(values: Sequence[Value]) -> Sequence[Value]:
    """The values with the abstract ones brought to the scalar of the others. If all are abstract they stay so."""
    abstract = [value for value in values if value.is_abstract]
    if not abstract:
        return values
    if len(abstract) == len(values):
        if len({leaf_scalar(value.ty) for value in values}) == 1:
            return values
        return [adapted(value, ABSTRACT_FLOAT, abstract=True) for value in values]
    model = next(value for value in values if not value.is_abstract)
    results = [adapted(value, leaf_scalar(model.ty)) for value in values]
    for result in results:
        if result.is_abstract:
            raise ValidationError(f"{model} and {result} cannot be brought to one type; convert one of them")
    return results


def integer(value: Value, role: str) -> int:
    """The number that a const-expression of an integer type comes to."""
    if not isinstance(value, Constant):
        raise ValidationError(f"{role} must be a constant")
    if not (value.ty in (ir.i32, ir.u32) or (value.is_abstract and value.ty is ABSTRACT_INT)):
        raise ValidationError(f"{role} is {value}; it must be i32 or u32")
    return int(value.literal.value)


def components(constant: Constant) -> tuple[int | float, ...]:
    value = constant.literal.value
    return value if isinstance(value, tuple) else (value,)

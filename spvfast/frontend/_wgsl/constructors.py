"""Calls of types: zero values, conversions, and composites made from their parts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ... import ir
from ...errors import ValidationError
from .code import Code, zero_of
from .operators import cast
from .types import MATRICES, VECTORS, check_constructible
from .values import ABSTRACT_FLOAT, ABSTRACT_INT, Constant, Value, adapted, converted, unified, with_scalar

_MAX_ZERO_CONSTANT = 4 * 65532
"""A zero value of more bytes is no constant, since it may have more parts than a literal can."""


def zero(code: Code, ty: ir.Type) -> Value:
    node = ir.ZeroValue(ty)
    if ty.byte_size > _MAX_ZERO_CONSTANT or not ty.is_data:
        return Value(ty, code.leaf(node, ty))
    constant = Constant(ir.Literal(ty, zero_of(ty)))
    constant.node = None if ir.component_count(ty) else node
    return constant


def construct(code: Code, ty: ir.Type, arguments: Sequence[Value]) -> Value:
    """``ty(arguments)``."""
    check_constructible(ty, "a constructor's type")
    if not arguments:
        return zero(code, ty)
    first = arguments[0]
    if len(arguments) == 1 and type(first.ty) is type(ty) and isinstance(ty, ir.Scalar | ir.Vector | ir.Matrix):
        return cast(code, first, ty)
    if isinstance(ty, ir.Scalar):
        raise ValidationError(f"{ty} is made from one scalar, not from ({', '.join(map(str, arguments))})")
    if isinstance(ty, ir.Vector | ir.Matrix):
        parts = [adapted(argument, ty.scalar) for argument in arguments]
        for part in parts:
            if part.is_abstract or ir.scalar_of(part.ty) is not ty.scalar:
                raise ValidationError(f"{ty} cannot be made from {part}; its parts must be of {ty.scalar}")
        return _numeric(code, ty, parts)
    if len(arguments) != ir.part_count(ty):
        raise ValidationError(f"{ty} is made from {ir.part_count(ty) or 0} values, not {len(arguments)}")
    parts = [converted(part, ir.part_type(ty, index), f"value {index + 1}") for index, part in enumerate(arguments)]
    return _compose(code, ty, parts)


def construct_inferred(code: Code, name: str, arguments: Sequence[Value]) -> Value:
    """``vec3(...)``, ``mat2x2(...)`` or ``array(...)``, which take the type of their arguments."""
    if not arguments:
        if name not in VECTORS:
            raise ValidationError(f"{name}() has nothing to take its type from; write {name}<...>()")
        return Constant(ir.literal(ir.shaped(ABSTRACT_INT, VECTORS[name]), 0), is_abstract=True)
    parts = unified(arguments)
    if name == "array":
        check_constructible(parts[0].ty, "an element")
        return _compose(code, ir.Array(parts[0].ty, len(parts)), parts)
    if name in MATRICES:
        parts = [adapted(part, ABSTRACT_FLOAT, abstract=True) for part in parts]
    first = parts[0].ty
    if not isinstance(first, ir.Scalar | ir.Vector | ir.Matrix):
        raise ValidationError(f"a {name} cannot be made from {parts[0]}")
    shape = ir.shaped(ir.f32, VECTORS[name]) if name in VECTORS else MATRICES[name]
    ty = with_scalar(shape, first.scalar)
    assert isinstance(ty, ir.Vector | ir.Matrix)
    return parts[0] if len(parts) == 1 and first is ty else _numeric(code, ty, parts)


def _numeric(code: Code, ty: ir.Vector | ir.Matrix, parts: Sequence[Value]) -> Value:
    if isinstance(ty, ir.Vector):
        if len(parts) == 1 and parts[0].ty is ty.scalar:
            return code.apply(partial(ir.Splat, ty.size), parts[0])
    elif len(parts) == ty.columns * ty.rows:
        parts = [_compose(code, ty.column, parts[at : at + ty.rows]) for at in range(0, len(parts), ty.rows)]
    return _compose(code, ty, parts)


def _compose(code: Code, ty: ir.Type, parts: Sequence[Value]) -> Value:
    return code.apply(lambda *handles: ir.Compose(ty, handles), *parts)

"""Unary and binary operators, and the parts of values and of variables."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ... import ir
from ...errors import ValidationError
from ...ir._nodes.walk import find_nodes
from .code import Code
from .values import (
    ABSTRACT_INT,
    Address,
    Component,
    Constant,
    Reference,
    Value,
    adapted,
    components,
    concrete,
    converted,
    leaf_scalar,
    unified,
)

_BINARY = {operator.value: partial(ir.Binary, operator) for operator in ir.BinaryOperator}
_UNARY = {operator.value: partial(ir.Unary, operator) for operator in ir.UnaryOperator}
_SPREAD_SCALARS = frozenset("+-/%")
_NEED_THEIR_GUARD = frozenset(
    {ir.Access, ir.ImageLoad, ir.ImageSample, ir.ImageQuery, ir.Derivative, ir.CooperativeLoad}
)
"""The expressions that must not be computed where the left side of ``&&`` or ``||`` rules them out."""


def unary(code: Code, operator: str, operand: Value) -> Value:
    return code.apply(_UNARY[operator], operand)


def address_of(place: Value) -> Address:
    if not isinstance(place, Reference):
        raise ValidationError(f"& takes a variable or a part of one, but this is a value of type {place}")
    if isinstance(place, Component):
        raise ValidationError("a component of a vector has no address; take that of the vector")
    return Address(place.ty, place.handle, place.is_writable)


def indirection(pointer: Value) -> Reference:
    if not isinstance(pointer, Address):
        raise ValidationError(f"* takes a pointer, not {pointer}")
    return Reference(pointer.ty, pointer.handle, pointer.is_writable)


def binary(code: Code, operator: str, left: Value, right: Value) -> Value:
    """Any operator that computes both of its sides."""
    if operator in ("<<", ">>"):
        return _shift(code, operator, left, right)
    if left.is_abstract or right.is_abstract:
        left, right = unified((left, right))
    if left.ty is not right.ty and operator in _SPREAD_SCALARS:
        left, right = _spread(code, left, right.ty), _spread(code, right, left.ty)
    result = code.apply(_BINARY[operator], left, right)
    if type(result) is Constant and operator in "/%" and isinstance(right, Constant) and 0 in components(right):
        return code.undefined(result.ty, "this constant is divided by zero", result.is_abstract)
    return result


def _spread(code: Code, value: Value, beside: ir.Type) -> Value:
    if isinstance(beside, ir.Vector) and value.ty is beside.scalar:
        return code.apply(partial(ir.Splat, beside.size), value)
    return value


def _shift(code: Code, operator: str, value: Value, count: Value) -> Value:
    count = converted(count, ir.shaped(ir.u32, ir.component_count(value.ty) or 1), "the count of a shift")
    scalar = ir.scalar_of(value.ty)
    if scalar and isinstance(count, Constant) and max(components(count)) >= scalar.width * 8:
        return code.undefined(value.ty, f"the count of a shift of {value} must be below {scalar.width * 8}")
    return code.apply(_BINARY[operator], value, count)


def short_circuit(code: Code, operator: str, left: Value, read_right: Callable[[], Value]) -> Value:
    """``&&`` or ``||``. The right side gets a branch only if computing it anyway could be noticed."""
    left = converted(left, ir.bool_, f"the left side of {operator}")
    was_skipped, first_node = code.is_skipped, len(code.nodes)
    code.is_skipped |= isinstance(left, Constant) and left.literal.value == (operator == "||")
    outer = code.open_block()
    right = converted(read_right(), ir.bool_, f"the right side of {operator}")
    code.is_skipped = was_skipped
    code.flush()
    only_computes = all(type(statement) is ir.Emit for statement in code.statements)
    if only_computes and next(find_nodes(code.nodes[first_node:], _NEED_THEIR_GUARD), None) is None:
        outer += code.close_block(outer)
        return code.apply(_BINARY[operator], left, right)
    result = code.variable(None, ir.bool_)
    code.store(result, right)
    branch, condition = code.close_block(outer), code.handle(left)
    code.add(ir.Store(result.handle, condition))
    code.add(ir.If(condition, branch) if operator == "&&" else ir.If(condition, (), branch))
    return code.load(result)


def member(code: Code, whole: Value, name: str) -> Value:
    """A member of a struct, or components of a vector. A pointer is followed."""
    ty = whole.ty.base if isinstance(whole, Address) else whole.ty
    if isinstance(ty, ir.Struct):
        if name not in ty.member_indices:
            raise ValidationError(f"{ty} has no member `{name}`; it has {', '.join(list(ty.member_indices)[:20])}")
        return _fixed_part(code, whole, ty.member_indices[name])
    if not isinstance(ty, ir.Vector):
        raise ValidationError(f"{ty if isinstance(whole, Address) else whole} has no member `{name}`")
    letters = ("xyzw" if name[0] in "xyzw" else "rgba")[: ty.size]
    pattern = tuple(map(letters.find, name))
    if -1 in pattern or len(pattern) > 4:
        choices = f"`{'xyzw'[: ty.size]}` or of `{'rgba'[: ty.size]}`"
        raise ValidationError(f"a vec{ty.size} has no `{name}`; a swizzle is one to four of {choices}")
    if len(pattern) == 1:
        return _fixed_part(code, whole, pattern[0])
    vector = code.emit(ir.Load(whole.handle)) if isinstance(whole, Address) else whole
    return code.apply(lambda handle: ir.Swizzle(handle, pattern), vector)


def element(code: Code, whole: Value, index: Value) -> Value:
    """``whole[index]``. A pointer is followed."""
    ty = whole.ty.base if isinstance(whole, Address) else whole.ty
    if not isinstance(ty, ir.Array | ir.Vector | ir.Matrix | ir.BindingArray):
        raise ValidationError(f"{ty} cannot be indexed; only an array, a vector or a matrix can")
    if not (index.ty is ir.u32 or index.ty is ir.i32 or (index.is_abstract and index.ty is ABSTRACT_INT)):
        raise ValidationError(f"the index is {index}; it must be i32 or u32")
    if not isinstance(index, Constant):
        return _part(whole, code.emit(ir.Access(code.handle(whole), index.handle)))
    return _fixed_part(code, whole, 0 if code.is_skipped else index.literal.value)


def _fixed_part(code: Code, whole: Value, index: int) -> Value:
    if isinstance(whole, Constant):
        return code.apply(lambda handle: ir.AccessIndex(handle, index), whole)
    return _part(whole, code.emit(ir.AccessIndex(whole.handle, index)))


def _part(whole: Value, part: Value) -> Value:
    if not isinstance(whole, Address):
        return part
    assert isinstance(part.ty, ir.Pointer)
    kind = Component if type(whole.ty.base) is ir.Vector else Reference
    return kind(part.ty, part.handle, whole.is_writable)


def cast(code: Code, value: Value, ty: ir.Type) -> Value:
    """``value`` converted to a type of its shape. An abstract number must fit, but a float is clamped to an integer."""
    value = adapted(value, leaf_scalar(ty))
    if value.ty is ty and not value.is_abstract:
        return value
    return code.apply(lambda handle: ir.As(handle, ty), value)


def as_unsigned(code: Code, value: Value, role: str) -> Value:
    """An i32 or u32 as a u32."""
    value = concrete(value)
    return cast(code, value, ir.u32) if value.ty is ir.i32 else converted(value, ir.u32, role)

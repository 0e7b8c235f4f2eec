"""The types of operators and conversions. They depend on types alone."""

from __future__ import annotations

from functools import cache

from spvfast.errors import ValidationError

from .._nodes.enums import BinaryOperator, RelationalFunction, ScalarKind, UnaryOperator
from .._nodes.layout import is_device_address
from .._nodes.types import (
    CooperativeMatrix,
    Matrix,
    Type,
    Vector,
    bool_,
    component_count,
    scalar_of,
    shaped,
    u32,
    u64,
    vec2u,
)

BOOLS = frozenset({ScalarKind.Bool})
FLOATS = frozenset({ScalarKind.Float})
INTEGERS = frozenset({ScalarKind.Sint, ScalarKind.Uint})
SIGNED = frozenset({ScalarKind.Sint, ScalarKind.Float})
NUMBERS = INTEGERS | FLOATS
KIND_NAMES = {
    BOOLS: "bools",
    FLOATS: "floats",
    INTEGERS: "integers",
    SIGNED: "signed integers or floats",
    NUMBERS: "numbers",
    INTEGERS | BOOLS: "integers or bools",
    NUMBERS | BOOLS: "scalars or vectors",
}

_B = BinaryOperator
COMPARISONS = frozenset({_B.Equal, _B.NotEqual, _B.Less, _B.LessEqual, _B.Greater, _B.GreaterEqual})
SHIFTS = frozenset({_B.ShiftLeft, _B.ShiftRight})
_BINARY_KINDS = {
    **dict.fromkeys([_B.Add, _B.Subtract, _B.Multiply, _B.Divide, _B.Modulo, *COMPARISONS], NUMBERS),
    **dict.fromkeys([_B.Equal, _B.NotEqual], NUMBERS | BOOLS),
    **dict.fromkeys([_B.And, _B.InclusiveOr], INTEGERS | BOOLS),
    **dict.fromkeys([_B.ExclusiveOr, *SHIFTS], INTEGERS),
    **dict.fromkeys([_B.LogicalAnd, _B.LogicalOr], BOOLS),
}
_UNARY_KINDS = {UnaryOperator.Negate: SIGNED, UnaryOperator.LogicalNot: BOOLS, UnaryOperator.BitwiseNot: INTEGERS}


def kind_of(ty: Type) -> ScalarKind | None:
    """The kind of a scalar or vector, and None for any other type."""
    scalar = scalar_of(ty)
    return scalar.kind if scalar else None


def expect(role: str, found: Type, *allowed: Type) -> None:
    """Raise unless the type ``found`` for ``role`` is one of those ``allowed``."""
    if found not in allowed:
        raise ValidationError(f"{role} is {found}; it must be {' or '.join(map(str, allowed))}")


def expect_kind(role: str, found: Type, kinds: frozenset[ScalarKind]) -> None:
    """Raise unless ``found`` is a scalar or vector of one of these kinds."""
    if kind_of(found) not in kinds:
        raise ValidationError(f"{role} takes {KIND_NAMES[kinds]}, not {found}")


def expect_instance(role: str, found: object, kind: type) -> None:
    """Raise unless a field that is not an operand has the right Python type."""
    if not isinstance(found, kind):
        raise ValidationError(f"{role} is {found!r}; it must be of type {kind.__name__}")


def unary_type(op: UnaryOperator, value: Type) -> Type:
    """The type of ``op value``."""
    expect_instance("the operator", op, UnaryOperator)
    expect_kind(op.name, value, _UNARY_KINDS[op])
    return value


@cache
def binary_type(op: BinaryOperator, left: Type, right: Type) -> Type:
    """The type of ``left op right``."""
    expect_instance("the operator", op, BinaryOperator)
    count = component_count(left)
    if op is _B.Multiply and (product := _product_type(left, right)):
        return product
    if op in (_B.Add, _B.Subtract) and left is right and isinstance(left, Matrix | CooperativeMatrix):
        return left
    if op in SHIFTS and count and right is not shaped(u32, count):
        need = f"the count must be {shaped(u32, count)}"
    elif op is _B.Multiply and isinstance(left, CooperativeMatrix):
        need = "a cooperative matrix is scaled by its scalar, and multiplied by a multiply-add"
    elif op is _B.Multiply and Matrix in (type(left), type(right)):
        need = "the columns of the first must match the rows of the second, and their scalars must match"
    elif op not in SHIFTS and left is not right:
        need = "they must match"
    elif kind_of(left) not in _BINARY_KINDS[op]:
        need = f"it takes {KIND_NAMES[_BINARY_KINDS[op]]}"
    else:
        return shaped(bool_, count) if op in COMPARISONS else left
    raise ValidationError(f"cannot apply {op.value} to {left} and {right}; {need}")


def _product_type(left: Type, right: Type) -> Type | None:
    for scaled, factor in (left, right), (right, left):
        if isinstance(scaled, Vector | Matrix | CooperativeMatrix) and scaled.scalar is factor is not bool_:
            return scaled
    if isinstance(left, Matrix):
        if isinstance(right, Matrix) and right.column is Vector(left.columns, left.scalar):
            return Matrix(right.columns, left.rows, left.scalar)
        if right is Vector(left.columns, left.scalar):
            return left.column
    elif isinstance(right, Matrix) and left is right.column:
        return Vector(right.columns, right.scalar)
    return None


def select_type(condition: Type, accept: Type, reject: Type) -> Type:
    """The type of a ``Select``."""
    if accept is not reject:
        raise ValidationError(f"accept is {accept} but reject is {reject}; they must match")
    if not (accept.is_constructible and accept.is_data):
        raise ValidationError(f"values of type {accept} cannot be selected; use an if")
    expect("the condition", condition, *dict.fromkeys([bool_, shaped(bool_, component_count(accept) or 1)]))
    return accept


def relational_type(fun: RelationalFunction, value: Type) -> Type:
    """The type of a ``Relational``."""
    expect_instance("the function", fun, RelationalFunction)
    if fun in (RelationalFunction.IsNan, RelationalFunction.IsInf):
        expect_kind(fun.name, value, FLOATS)
        return shaped(bool_, component_count(value))
    if not (isinstance(value, Vector) and value.scalar is bool_):
        raise ValidationError(f"{fun.name} takes a vector of bools, not {value}")
    return bool_


def conversion_type(source: Type, target: Type, bitcast: bool) -> Type:
    """The type of an ``As``, which is ``target``."""
    expect_instance("the target", target, Type)
    if bitcast:
        if not _can_bitcast(source, target):
            raise ValidationError(
                f"cannot bitcast {source} to {target}; they must be numbers of the same total size, "
                "or a device address and u64, vec2<u32> or another address"
            )
    elif isinstance(source, Matrix) and isinstance(target, Matrix):
        expect("the target", target, Matrix(source.columns, source.rows, target.scalar))
    elif not 0 < component_count(source) == component_count(target):
        raise ValidationError(f"cannot convert {source} to {target}; they must be scalars, vectors or matrices alike")
    return target


def _can_bitcast(source: Type, target: Type) -> bool:
    if is_device_address(source) or is_device_address(target):
        return all(ty in (u64, vec2u) or (is_device_address(ty) and ty.is_data) for ty in (source, target))
    return kind_of(source) in NUMBERS and kind_of(target) in NUMBERS and source.byte_size == target.byte_size

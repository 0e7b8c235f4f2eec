"""Type inference: the one routine behind the builder, the validator and the writer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from spvfast.errors import ValidationError

from .._nodes import expressions as e
from .._nodes.arena import Arena, Handle
from .._nodes.enums import AddressSpace, CooperativeRole, DerivativeAxis, DerivativeControl
from .._nodes.expressions import Expression, Literal, Operand
from .._nodes.literals import check_literal, composable_count
from .._nodes.module import Function, FunctionArgument, LocalVariable, Module
from .._nodes.types import (
    Array,
    Atomic,
    CooperativeMatrix,
    Pointer,
    RayQuery,
    Scalar,
    Struct,
    Type,
    Vector,
    bool_,
    component_count,
    f32,
    i32,
    is_count,
    part_count,
    part_type,
    require,
    scalar_of,
    u32,
)
from .._nodes.walk import OPERAND_READERS, find_nodes
from . import images, rays
from .math import math_type
from .operators import (
    binary_type,
    conversion_type,
    expect,
    expect_instance,
    relational_type,
    select_type,
    unary_type,
)

T = TypeVar("T")

_REFERENCES = frozenset({e.ConstantRef, e.OverrideRef, e.ArgumentRef, e.GlobalRef, e.LocalRef})


class ExpressionError(ValidationError):
    """A rule that the expression numbered ``index`` breaks."""

    def __init__(self, index: int, kind: str, rule: str) -> None:
        super().__init__(index, kind, rule)
        self.index, self.kind, self.rule = index, kind, rule

    def __str__(self) -> str:
        return f"expression {self.index} ({self.kind}): {self.rule}"


class Typifier:
    """The types of a function's expressions or, with no function, of the module's ``global_expressions``.

    ``types`` runs parallel to the arena. Those that an earlier Typifier found are reused.
    """

    __slots__ = ("arguments", "expressions", "local_variables", "module", "nodes", "types")

    def __init__(self, module: Module, function: Function | None = None) -> None:
        self.module = module
        self.arguments: Sequence[FunctionArgument] = function.arguments if function else ()
        self.local_variables: Arena[LocalVariable] = function.local_variables if function else Arena()
        self.expressions = function.expressions if function else module.global_expressions
        self.nodes = self.expressions.values
        self.types = self.expressions._types
        if not self._is_current():
            self.types = self.expressions._types = []
        for index in range(len(self.types), len(self.nodes)):
            node = self.nodes[index]
            try:
                self.types.append(self.infer(node))
            except ValidationError as error:
                raise ExpressionError(index, type(node).__name__, str(error)) from None

    def _is_current(self) -> bool:
        """Whether the remembered types hold here. Nodes never change, so only what they refer to can have."""
        try:
            places = find_nodes(self.nodes[: len(self.types)], _REFERENCES)
            return all(RULES[type(self.nodes[i])](self, self.nodes[i]) is self.types[i] for i in places)
        except ValidationError:
            return False

    def _check_operands(self, node: Expression, index: int) -> None:
        if type(node) not in RULES:
            raise ValidationError(f"{node!r} is not an expression")
        operands = OPERAND_READERS[type(node)](node)
        if type(operands) is not tuple:
            raise ValidationError(f"its operands are {operands!r}; they must be a tuple")
        handles = self.expressions.handles
        for operand in operands:
            if not (type(operand) is Handle and 0 <= operand < index and handles[operand] is operand):
                raise ValidationError(f"the operand {operand!r} is not the handle of an earlier expression here")

    def infer(self, node: Expression) -> Type:
        """The type that ``node`` would have if it were appended. A ValidationError says which rule it breaks."""
        self._check_operands(node, len(self.types))
        try:
            return RULES[type(node)](self, node)
        except TypeError as error:  # The rules look fields up in tables, where a list cannot be a key.
            raise ValidationError(f"{node!r} is malformed: {error}") from error

    def append(self, node: Expression) -> Operand:
        """Add ``node`` to the arena and its type to ``types``, or change nothing and raise."""
        self.types.append(self.infer(node))
        return self.expressions.append(node)

    def constant(self, handle: Operand) -> Literal | None:
        """The literal that an expression is, or names."""
        node = self.nodes[handle]
        if type(node) is e.ConstantRef:
            return self.module.constants[node.constant].value
        return node if type(node) is Literal else None

    def pointer(self, handle: Operand) -> Pointer:
        """The type of an expression that must be a pointer."""
        ty = self.types[handle]
        if type(ty) is not Pointer:
            raise ValidationError(f"the pointer is {ty}, which is a value and not a place in memory")
        return ty


def owned(arena: Arena[T], handle: Handle[T], what: str) -> T:
    """The item that ``handle`` names, which must be from this arena."""
    if not arena.owns(handle):
        raise ValidationError(f"{handle!r} is not the handle of any {what}")
    return arena.values[handle]


def _constructible(typifier: Typifier, node: e.ZeroValue | e.Result) -> Type:
    if not (isinstance(node.ty, Type) and node.ty.is_constructible):
        raise ValidationError(f"there are no values of type {node.ty!r}")
    return node.ty


def _argument(typifier: Typifier, node: e.ArgumentRef) -> Type:
    count = len(typifier.arguments)
    require(is_count(node.index, 0, count - 1), f"there is no argument {node.index!r}; the function has {count}")
    return typifier.arguments[node.index].ty


def _global(typifier: Typifier, node: e.GlobalRef) -> Type:
    variable = owned(typifier.module.global_variables, node.variable, "global of this module")
    return variable.ty if variable.space is AddressSpace.Handle else Pointer(variable.ty, variable.space)


def _local(typifier: Typifier, node: e.LocalRef) -> Type:
    return Pointer(owned(typifier.local_variables, node.variable, "local of this function").ty, AddressSpace.Function)


def _compose(typifier: Typifier, node: e.Compose) -> Type:
    ty, count = node.ty, composable_count(node.ty)
    parts = [typifier.types[component] for component in node.components]
    if isinstance(ty, Vector):
        fits = len(parts) > 1 and all(scalar_of(part) is ty.scalar for part in parts)
        if not fits or sum(map(component_count, parts)) != count:
            raise ValidationError(f"{ty} cannot be made from ({', '.join(map(str, parts))})")
        return ty
    if len(parts) != count:
        raise ValidationError(f"{ty} has {count} parts, but {len(parts)} were given")
    for index, part in enumerate(parts):
        if part is not part_type(ty, index):
            raise ValidationError(f"part {index} of {ty} is given as {part}; it must be {part_type(ty, index)}")
    return ty


def _swizzle(typifier: Typifier, node: e.Swizzle) -> Type:
    ty = typifier.types[node.vector]
    if not isinstance(ty, Vector):
        raise ValidationError(f"only a vector can be swizzled, not {ty}")
    if not (type(node.pattern) is tuple and all(is_count(index, 0, ty.size - 1) for index in node.pattern)):
        raise ValidationError(f"the pattern is {node.pattern!r}; {ty} has components 0 to {ty.size - 1}")
    return Vector(len(node.pattern), ty.scalar)


def _part(base: Type, index: int | None) -> Type:
    """The type of part ``index`` of a value or behind a pointer; None is an index that is computed."""
    whole = base.base if type(base) is Pointer else base
    if index is not None:
        count = part_count(whole)
        if not is_count(index, 0, 2**31 - 1 if count is None else count - 1):
            raise ValidationError(f"index {index!r} is out of range for {whole}")
    elif type(whole) is Struct:
        raise ValidationError(f"the members of {whole} cannot be indexed by a value")
    part = whole.base if type(whole) is Array else part_type(whole, index or 0)
    return base.to(part) if type(base) is Pointer else part


def _access(typifier: Typifier, node: e.Access) -> Type:
    types = typifier.types
    base, index = types[node.base], types[node.index]
    if index is not u32 and index is not i32:
        expect("the index", index, i32, u32)
    if constant := typifier.constant(node.index):
        _part(base, constant.value)
    return _part(base, None)


def _access_index(typifier: Typifier, node: e.AccessIndex) -> Type:
    expect_instance("the index", node.index, int)
    return _part(typifier.types[node.base], node.index)


def value_behind(pointer: Pointer) -> Type:
    """The type that is loaded from, or stored through, ``pointer``."""
    base = pointer.base
    if base.is_constructible:
        return base
    if isinstance(base, Atomic):
        return base.scalar
    if isinstance(base, RayQuery):
        raise ValidationError(f"{base} cannot be loaded or stored; pass it by pointer")
    raise ValidationError(f"{base} cannot be loaded or stored whole: it is runtime-sized, or holds atomics or buffers")


def _array_length(typifier: Typifier, node: e.ArrayLength) -> Type:
    ty = typifier.pointer(node.pointer)
    if not (ty.space is AddressSpace.Storage and isinstance(ty.base, Array) and ty.base.size is None):
        raise ValidationError(f"only a runtime-sized array in a storage buffer has a length to ask for, not {ty}")
    return u32


def _derivative(typifier: Typifier, node: e.Derivative) -> Type:
    expect_instance("the axis", node.axis, DerivativeAxis)
    expect_instance("the control", node.control, DerivativeControl)
    ty = typifier.types[node.value]
    require(scalar_of(ty) is f32, f"a derivative takes f32 values, not {ty}")
    return ty


def check_tile(typifier: Typifier, matrix: Type, pointer: Operand, stride: Operand) -> Type:
    """Check the memory that a cooperative matrix is loaded from or stored to, and return the matrix's type."""
    if not isinstance(matrix, CooperativeMatrix):
        raise ValidationError(f"the tile is {matrix}; it must be a cooperative matrix")
    ty, place = typifier.pointer(pointer), typifier.nodes[pointer]
    shared = ty.space in (AddressSpace.Storage, AddressSpace.WorkGroup, AddressSpace.PhysicalStorage)
    require(shared, f"a tile cannot be in {ty.space.name} memory; it must be in Storage or WorkGroup")
    is_element = isinstance(place, e.Access | e.AccessIndex) and isinstance(typifier.pointer(place.base).base, Array)
    require(is_element, f"the pointer to {ty.base} must be to an element of an array: the first of the tile")
    expect(f"the element for {matrix}", ty.base, matrix.scalar)
    expect("the stride", typifier.types[stride], u32)
    return matrix


def _multiply_add(typifier: Typifier, node: e.CooperativeMultiplyAdd) -> Type:
    a, b, c = (
        _with_role(typifier.types[h], role) for h, role in zip((node.a, node.b, node.c), CooperativeRole, strict=True)
    )
    if (a.rows, a.columns, b.columns) != (c.rows, b.rows, c.columns):
        shapes = ", ".join(f"{matrix.rows} by {matrix.columns}" for matrix in (a, b, c))
        raise ValidationError(f"a, b and c are {shapes} (rows by columns); they must be M by K, K by N and M by N")
    if not a.scalar.is_integer == b.scalar.is_integer == c.scalar.is_integer:
        raise ValidationError(f"a, b and c hold {a.scalar}, {b.scalar} and {c.scalar}; all must be floats or integers")
    return c


def _with_role(ty: Type, role: CooperativeRole) -> CooperativeMatrix:
    if not (isinstance(ty, CooperativeMatrix) and ty.role is role):
        raise ValidationError(f"{role.name.lower()} is {ty}; it must be a cooperative matrix with role {role}")
    return ty


def _splat(typifier: Typifier, node: e.Splat) -> Type:
    ty = typifier.types[node.value]
    if not isinstance(ty, Scalar):
        raise ValidationError(f"only a scalar can be splatted, not {ty}")
    return Vector(node.size, ty)


RULES: dict[type, Callable[[Typifier, Any], Type]] = {
    Literal: lambda t, node: check_literal(node),
    e.ZeroValue: _constructible,
    e.ConstantRef: lambda t, node: owned(t.module.constants, node.constant, "constant of this module").ty,
    e.OverrideRef: lambda t, node: owned(t.module.overrides, node.override, "override of this module").ty,
    e.ArgumentRef: _argument,
    e.GlobalRef: _global,
    e.LocalRef: _local,
    e.Result: _constructible,
    e.Compose: _compose,
    e.Splat: _splat,
    e.Swizzle: _swizzle,
    e.Access: _access,
    e.AccessIndex: _access_index,
    e.Load: lambda t, node: value_behind(t.pointer(node.pointer)),
    e.ArrayLength: _array_length,
    e.Unary: lambda t, node: unary_type(node.op, t.types[node.value]),
    e.Binary: lambda t, node: binary_type(node.op, t.types[node.left], t.types[node.right]),
    e.Select: lambda t, node: select_type(t.types[node.condition], t.types[node.accept], t.types[node.reject]),
    e.Derivative: _derivative,
    e.Relational: lambda t, node: relational_type(node.fun, t.types[node.value]),
    e.Math: lambda t, node: math_type(node.fun, *[t.types[argument] for argument in node.arguments]),
    e.As: lambda t, node: conversion_type(t.types[node.value], node.ty, node.bitcast),
    e.ImageSample: images.sample_type,
    e.ImageLoad: images.load_type,
    e.ImageQuery: images.query_type,
    e.ImageQueryLod: images.query_lod_type,
    e.ImageResidency: images.residency_type,
    e.IsHelperInvocation: lambda t, node: bool_,
    e.CooperativeLoad: lambda t, node: check_tile(t, node.ty, node.pointer, node.stride),
    e.CooperativeMultiplyAdd: _multiply_add,
    e.RayQueryGetIntersection: rays.intersection_type,
    e.RayQueryVertexPositions: rays.vertex_positions_type,
    e.RayQueryGetProperty: rays.property_type,
}
"""For each class of expression, the function that checks a node whose operands are sound and gives its type."""

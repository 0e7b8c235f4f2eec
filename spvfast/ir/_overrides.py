"""Fixing the values of overrides."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from spvfast.errors import UnsupportedError, ValidationError

from ._inference.folding import fold
from ._inference.typifier import Typifier
from ._nodes.arena import Arena, Handle
from ._nodes.expressions import ConstantRef, Expression, Literal, Operand, OverrideRef
from ._nodes.literals import literal
from ._nodes.module import Constant, ExpressionArena, Function, Module, Override
from ._nodes.types import Array, BindingArray, Pending, Pointer, Scalar, Struct, Type, bool_
from ._nodes.walk import operands
from ._validation.module import validate


def evaluate_overrides(module: Module, given: Mapping[int, Literal]) -> list[Literal | None]:
    """The value of each override: the one ``given`` for its place, else its default, else None."""
    nodes, types = module.global_expressions, Typifier(module).types
    known: dict[Operand, Literal | None] = {}
    values: list[Literal | None] = []
    for place, override in enumerate(module.overrides):
        stack = [] if override.init is None else [override.init]
        while stack:
            node = nodes[stack[-1]]
            if waiting := [operand for operand in operands(node) if operand not in known]:
                stack += waiting
            elif isinstance(node, OverrideRef):
                known[stack.pop()] = values[node.override]
            else:
                handle = stack.pop()
                known[handle] = node if isinstance(node, Literal) else fold(node, types[handle], known.get)
        values.append(given.get(place) or (None if override.init is None else known[override.init]))
    return values


def substitute_overrides(module: Module, values: Mapping[Any, Any] | None = None) -> Module:
    """A module in which each override is a constant, and every ``Pending`` size a number.

    ``values`` is keyed by an override's id (an int, or its decimal digits) or name; the others take their defaults.
    An unknown key, and a value that is missing, not finite or out of range, is a ValidationError.
    Struct members keep their offsets, as they do under specialization constants.
    """
    types = validate(module).types
    fixed, constants = [], module.constants.copy()
    for override, value in zip(module.overrides, evaluate_overrides(module, _given(module, values or {})), strict=True):
        if value is None:
            reason = "has no default, and no value was given" if override.init is None else "has no defined value"
            raise ValidationError(f"override {_label(override)} {reason}")
        fixed.append(constants.append(Constant(override.name, value)))
    result = _Substitution(module, constants, fixed, types).run()
    validate(result)
    return result


def _label(override: Override) -> str:
    if override.name:
        return repr(override.name)
    return "derived from others" if override.id is None else f"with id {override.id}"


def _given(module: Module, values: Mapping[Any, Any]) -> dict[int, Literal]:
    places: dict[object, list[int]] = {}
    for place, override in enumerate(module.overrides):
        for key in {override.name, override.id, None if override.id is None else str(override.id)} - {None}:
            places.setdefault(key, []).append(place)
    given = {}
    for key, value in values.items():
        if key not in places:
            known = [_label(override) for override in module.overrides if override.name or override.id is not None]
            raise ValidationError(f"there is no override {key!r}; the module has {', '.join(known) or 'none'}")
        first = module.overrides[places[key][0]]
        for place in places[key if first.id is None else first.id]:
            try:
                given[place] = _pipeline_value(module.overrides[place].ty, value)
            except ValidationError as error:
                raise ValidationError(f"override {_label(module.overrides[place])}: {error}") from None
    return given


def _pipeline_value(ty: Scalar, value: Any) -> Literal:
    """As ``literal``, but with the looseness of pipelines, which pass every value as a number."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float) and not math.isfinite(value):
        raise ValidationError(f"{value} is not finite")
    if ty is bool_ and isinstance(value, numbers.Real):
        value = bool(value)
    elif ty.is_integer and isinstance(value, float) and value.is_integer():
        value = int(value)
    return literal(ty, value)


class _Substitution:
    def __init__(
        self, module: Module, constants: Arena[Constant], fixed: list[Handle[Constant]], types: tuple[Type, ...]
    ) -> None:
        self._module, self._constants, self._fixed = module, constants, fixed
        self._types: dict[Type, Type] = {}
        for ty in types:
            self._types[ty] = self._type(ty)
        for ty in types:
            if isinstance(ty, Pointer) and ty.is_forward and self._types[ty.base] is not ty.base:
                raise UnsupportedError(f"{ty.base} is behind a forward pointer, so an override cannot size its arrays")

    def _size(self, size: Any) -> Any:
        if not isinstance(size, Pending):
            return size
        count = self._constants[self._fixed[size.override]].value.value
        if count < 1:
            override = self._module.overrides[size.override]
            raise ValidationError(f"override {_label(override)} is {count}, but gives a size, which must be 1 or more")
        return count

    def _type(self, ty: Type) -> Type:
        if isinstance(ty, Array):
            base = self._types[ty.base]
            return Array(base, self._size(ty.size), 0 if ty.stride == ty.natural_stride else ty.stride)
        if isinstance(ty, BindingArray):
            return BindingArray(self._types[ty.base], self._size(ty.size))
        if isinstance(ty, Pointer) and not ty.is_forward:
            return Pointer(self._types[ty.base], ty.space)
        if isinstance(ty, Struct) and (members := tuple(map(self._retyped, ty.members))) != ty.members:
            return Struct(ty.name, members)
        return ty

    def _retyped(self, item: Any) -> Any:
        ty = getattr(item, "ty", None)
        return item if ty is None or self._types[ty] is ty else replace(item, ty=self._types[ty])

    def _expression(self, node: Expression) -> Any:
        return ConstantRef(self._fixed[node.override]) if isinstance(node, OverrideRef) else self._retyped(node)

    def _function(self, function: Function) -> Function:
        return replace(
            function,
            arguments=tuple(map(self._retyped, function.arguments)),
            result=self._retyped(function.result),
            local_variables=_mapped(function.local_variables, self._retyped),
            expressions=_mapped(function.expressions, self._expression),
        )

    def _entry_point(self, entry_point: Any) -> Any:
        size = tuple(map(self._size, entry_point.workgroup_size))
        return replace(entry_point, function=self._function(entry_point.function), workgroup_size=size)

    def run(self) -> Module:
        return replace(
            self._module,
            constants=self._constants,
            overrides=Arena(),
            global_expressions=ExpressionArena(),
            global_variables=_mapped(self._module.global_variables, self._retyped),
            functions=_mapped(self._module.functions, self._function),
            entry_points=_mapped(self._module.entry_points, self._entry_point),
        )


def _mapped(arena: Any, change: Callable[[Any], Any]) -> Any:
    return arena.copy({handle: change(item) for handle, item in arena.items()})

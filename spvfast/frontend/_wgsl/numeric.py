"""The built-in functions on numbers and bools."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache, partial

from ... import ir
from ...errors import ValidationError
from ...ir._inference.math import SIGNATURES, math_type
from ...ir._wgsl_words import MATH_FUNCTIONS
from .calls import Arguments, BuiltInFunction
from .code import Code
from .operators import binary
from .values import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    Constant,
    Value,
    adapted,
    components,
    concrete,
    leaf_scalar,
    unified,
    with_scalar,
)

_M = ir.MathFunction
_ONLY_VECTORS = frozenset({_M.Normalize, _M.FaceForward, _M.Reflect, _M.Refract})
_ANGLE_FACTORS = {_M.Radians: math.pi / 180, _M.Degrees: 180 / math.pi}
_DERIVATIVES = {"dpdx": ir.DerivativeAxis.X, "dpdy": ir.DerivativeAxis.Y, "fwidth": ir.DerivativeAxis.Width}
_CONTROLS = {"": ir.DerivativeControl.Any, "Coarse": ir.DerivativeControl.Coarse, "Fine": ir.DerivativeControl.Fine}


@lru_cache(maxsize=1024)
def _overload(fun: ir.MathFunction, ty: ir.Type, is_constant: bool) -> tuple[ir.Scalar, bool]:
    """The scalar that an abstract first argument becomes, and whether that is still abstract."""
    scalar = leaf_scalar(ty)
    if isinstance(ty, ir.Array | ir.Struct):
        return ir.f32, False

    def takes(candidate: ir.Scalar) -> bool:
        return SIGNATURES[fun].domain.contains(with_scalar(ty, candidate))

    if scalar is ABSTRACT_INT:
        if is_constant and takes(ABSTRACT_INT):
            return ABSTRACT_INT, True
        if integer := next(filter(takes, (ir.i32, ir.u32)), None):
            return integer, False
    # Every function that has both f16 and f32 forms has an abstract one, although the IR's f64 may lack it.
    return (ABSTRACT_FLOAT, True) if is_constant and takes(ir.f16) else (ir.f32, False)


def _math(fun: ir.MathFunction, code: Code, arguments: Arguments) -> Value:
    signature = SIGNATURES[fun]
    values = _typed(fun, arguments.all(1 + len(signature.others)))
    first = values[0]
    if not signature.domain.contains(with_scalar(first.ty, ir.f32) if _is_abstract_float(first) else first.ty):
        if fun in _ANGLE_FACTORS and ir.scalar_of(first.ty) is ir.f64:
            return binary(code, "*", first, Constant(ir.Literal(ir.f64, _ANGLE_FACTORS[fun])))
        raise ValidationError(f"{arguments.name} takes {signature.domain.description}, not {arguments.values[0]}")
    if fun in _ONLY_VECTORS and not isinstance(first.ty, ir.Vector):
        raise ValidationError(f"{arguments.name} takes vectors, not {first}")
    try:
        result = _apply(code, fun, values)
    except ValidationError as error:
        raise ValidationError(str(error).replace(fun.name, arguments.name, 1)) from None
    if fun is _M.Clamp and isinstance(result, Constant) and _are_reversed(*values[1:]):
        return code.undefined(result.ty, "the low bound of this clamp is above the high one", result.is_abstract)
    return result


def _is_abstract_float(value: Value) -> bool:
    return value.is_abstract and leaf_scalar(value.ty) is ABSTRACT_FLOAT


def _typed(fun: ir.MathFunction, values: Sequence[Value]) -> Sequence[Value]:
    """The arguments with the abstract ones converted as the function's overloads need them."""
    if not any(value.is_abstract for value in values):
        return values
    signature = SIGNATURES[fun]
    count = len(values) if fun is _M.Refract else sum(signature.alike())
    alike = unified(values[:count])
    if alike[0].is_abstract:
        scalar, stays = _overload(fun, alike[0].ty, all(isinstance(value, Constant) for value in values))
        alike = [adapted(value, scalar, abstract=stays) for value in alike]
    return [*alike, *(adapted(value, ir.i32 if fun is _M.Ldexp else ir.u32) for value in values[count:])]


def _apply(code: Code, fun: ir.MathFunction, values: Sequence[Value]) -> Value:
    first = values[0]
    if first.is_abstract and not SIGNATURES[fun].domain.contains(first.ty):
        # The function has no f64 form in the IR. Its f32 form checks the shapes, and folding works at any width.
        math_type(fun, *(with_scalar(value.ty, ir.f32) for value in values))
        return code.evaluate(ir.Math(fun, tuple(map(ir.Handle, range(len(values))))), values, first.ty)
    return code.apply(lambda *handles: ir.Math(fun, handles), *values)


def _are_reversed(low: Value, high: Value) -> bool:
    assert isinstance(low, Constant) and isinstance(high, Constant)
    return any(first > second for first, second in zip(components(low), components(high), strict=True))


def _select(code: Code, arguments: Arguments) -> Value:
    *choices, condition = arguments.all(3)
    reject, accept = unified(choices)
    if not ir.component_count(reject.ty):
        raise ValidationError(f"select takes scalars or vectors, not {reject}")
    if accept.ty is not reject.ty:
        raise ValidationError(f"select is given {reject} and {accept}; they must match")
    return code.apply(ir.Select, concrete(condition), accept, reject)


def _vote(fun: ir.RelationalFunction, code: Code, arguments: Arguments) -> Value:
    (value,) = arguments.all(1)
    return value if value.ty is ir.bool_ else code.apply(partial(ir.Relational, fun), value)


def _bitcast(code: Code, arguments: Arguments) -> Value:
    (value,), ty = arguments.all(1), arguments.template
    assert ty is not None
    if isinstance(value, Constant) and value.is_abstract and ir.scalar_of(value.ty) is ABSTRACT_INT:
        value = adapted(value, ir.i32 if min(components(value)) < 0 else ir.u32)
    value = concrete(value)
    make = partial(ir.As, ty=ty, bitcast=True)
    try:
        return code.apply(make, value)
    except ValidationError:  # Shaders make infinities and NaNs in this way, which no constant can hold.
        return code.emit(make(code.handle(value)))


def _derivative(axis: ir.DerivativeAxis, control: ir.DerivativeControl, code: Code, arguments: Arguments) -> Value:
    (value,) = arguments.all(1)
    return code.emit(ir.Derivative(axis, control, code.handle(adapted(value, ir.f32))))


def _array_length(code: Code, arguments: Arguments) -> Value:
    return code.emit(ir.ArrayLength(arguments.pointer("the array").handle))


FUNCTIONS = {
    **{name: BuiltInFunction(partial(_math, fun), is_constant=True) for name, fun in MATH_FUNCTIONS.items()},
    "select": BuiltInFunction(_select, is_constant=True),
    "all": BuiltInFunction(partial(_vote, ir.RelationalFunction.All), is_constant=True),
    "any": BuiltInFunction(partial(_vote, ir.RelationalFunction.Any), is_constant=True),
    "bitcast": BuiltInFunction(_bitcast, is_constant=True, has_template=True),
    "arrayLength": BuiltInFunction(_array_length),
    **{
        name + suffix: BuiltInFunction(partial(_derivative, axis, control))
        for name, axis in _DERIVATIVES.items()
        for suffix, control in _CONTROLS.items()
    },
}

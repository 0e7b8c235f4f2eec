"""Math functions: by name where WGSL has them, and as helper functions where it does not."""

from __future__ import annotations

from .._nodes.enums import MathFunction, ScalarKind
from .._nodes.expressions import Math
from .._nodes.types import Matrix, Scalar, Struct, Type, Vector, component_count, f16, f32, scalar_of, shaped
from .._wgsl_words import math_name
from ._operators import components, run_time_operands
from ._scope import Scope
from ._text import Term, binary, call, lacks

_M = MathFunction
# WGSL's forms of these already give the other operand for a NaN.
_SAME = {_M.NMin: _M.Min, _M.NMax: _M.Max, _M.NClamp: _M.Clamp}
_VECTOR_ARGUMENTS = {_M.Normalize: 1, _M.FaceForward: 3, _M.Reflect: 2, _M.Refract: 2}
"""The functions that WGSL has only for vectors, and how many of their arguments are those."""
_ORDERED_BOUNDS = {_M.Clamp: 1, _M.SmoothStep: 0}
"""Where the low bound is, of the functions that refuse constant bounds which are not in order."""
_LIMITED_LAST_ARGUMENT = {_M.ExtractBits: 32, _M.InsertBits: 32, _M.Ldexp: 16}
"""The functions that refuse a constant range of bits, or exponent, that goes past the type. These fit every type."""


def math_term(scope: Scope, node: Math, ty: Type) -> Term:
    function, arguments = _SAME.get(node.fun, node.fun), run_time_operands(scope, *node.arguments)
    types = [scope.types[argument] for argument in node.arguments]
    if function is _M.FloorMod:
        return _floor_mod(scope, ty, arguments)
    if isinstance(ty, Matrix) and function is _M.Outer:
        columns = ", ".join(f"column * row.{axis}" for axis in "xyzw"[: ty.columns])
        parameters = {"column": types[0], "row": types[1]}
        return call(scope.helper("outer_product", parameters, ty, f"return {ty}({columns});"), *arguments)
    if isinstance(ty, Matrix) and function is _M.Inverse:
        return call(scope.helper("inverse", {"m": ty}, ty, *_inverse(ty)), *arguments)
    if function is _M.Frexp and scalar_of(types[0]) is not f32:
        return _frexp(scope, types[0], ty, arguments[0])
    if isinstance(ty, Scalar) and function in _VECTOR_ARGUMENTS:
        count = _VECTOR_ARGUMENTS[function]
        widened = [call(str(Vector(2, ty)), argument, "0.0") for argument in arguments[:count]]
        return call(math_name(function), *widened, *arguments[count:]).suffixed(".x")
    if (low := _ORDERED_BOUNDS.get(function)) is not None and _may_be_reversed(*arguments[low : low + 2]):
        if function is _M.Clamp and not scope.runs:
            return call("min", call("max", *arguments[:2]), arguments[2])
        arguments[low] = scope.at_run_time(arguments[low])
    if function in _LIMITED_LAST_ARGUMENT and _may_be_too_large(function, arguments):
        arguments[-1] = scope.at_run_time(arguments[-1])
    result = call(math_name(function), *arguments)
    return from_built_in_struct(scope, scope.let(result), ty) if isinstance(ty, Struct) else result


def from_built_in_struct(scope: Scope, result: Term, ty: Struct) -> Term:
    """Copy a struct that a built-in function gave, since WGSL has no name for its type."""
    return call(scope.out.spell(ty), *(result.suffixed(f".{member.name}") for member in ty.members))


def _frexp(scope: Scope, source: Type, ty: Type, value: Term) -> Term:
    """naga makes the exponent as wide as the float, so only its f32 form works."""
    if scalar_of(source) is not f16:
        raise lacks("frexp of f64 that naga can compile")
    result = scope.let(call("frexp", call(str(shaped(f32, component_count(source))), value)))
    return call(scope.out.spell(ty), call(str(source), result.suffixed(".fract")), result.suffixed(".exp"))


def _may_be_reversed(low: Term, high: Term) -> bool:
    if not (low.value and high.value):
        return low.is_fixed and high.is_fixed
    first, second = low.value.value, high.value.value
    pairs = zip(first, second, strict=True) if isinstance(first, tuple) else [(first, second)]
    return not all(a < b for a, b in pairs)


def _may_be_too_large(function: MathFunction, arguments: list[Term]) -> bool:
    terms = arguments[-1:] if function is _M.Ldexp else arguments[-2:]
    if values := [term.value for term in terms if term.value]:
        return len(values) < len(terms) or sum(max(components(v)) for v in values) > _LIMITED_LAST_ARGUMENT[function]
    return all(term.is_fixed for term in terms)


def _floor_mod(scope: Scope, ty: Type, arguments: list[Term]) -> Term:
    scalar = scalar_of(ty)
    assert scalar is not None
    if scalar.kind is ScalarKind.Uint:
        return binary(arguments[0], "%", scope.at_run_time(arguments[1]))
    if scalar.kind is ScalarKind.Float:
        body = ["return x - y * floor(x / y);"]
    else:
        body = ["let rest = x % y;", f"return select(rest, rest + y, (rest != {ty}()) & ((rest ^ y) < {ty}()));"]
    return call(scope.helper("floor_mod", {"x": ty, "y": ty}, ty, *body), *arguments)


def _inverse(ty: Matrix) -> list[str]:
    """The adjugate over the determinant."""
    indices = range(ty.columns)
    minor_type = Matrix(ty.columns - 1, ty.rows - 1, ty.scalar) if ty.columns > 2 else None

    def cofactor(column: int, row: int) -> str:
        swizzle = "".join("xyzw"[index] for index in indices if index != row)
        minor = ", ".join(f"m[{index}].{swizzle}" for index in indices if index != column)
        return "-" * ((column + row) % 2) + (f"determinant({minor_type}({minor}))" if minor_type else minor)

    cofactors = [f"    {cofactor(row, column)}," for column in indices for row in indices]
    return [f"let adjugate = {ty}(", *cofactors, ");", "return adjugate * (1.0 / determinant(m));"]

"""Operators, conversions and selection."""

from __future__ import annotations

from .._inference.operators import COMPARISONS, SHIFTS, kind_of
from .._nodes import expressions as e
from .._nodes.enums import BinaryOperator, RelationalFunction, ScalarKind
from .._nodes.types import (
    Scalar,
    Type,
    Vector,
    bool_,
    component_count,
    f16,
    f32,
    f64,
    scalar_of,
    shaped,
    u32,
    u64,
    vec2f,
    vec2u,
)
from ._literals import literal_term
from ._scope import Scope
from ._text import Term, binary, call, unary

_DIVISIONS = (BinaryOperator.Divide, BinaryOperator.Modulo)
_LOGICAL = (BinaryOperator.LogicalAnd, BinaryOperator.LogicalOr)
_FLOAT_BITS = {f32: (u32, "0x7fffffffu", "0x7f800000u"), f64: (u64, "0x7ffffffffffffffflu", "0x7ff0000000000000lu")}


def run_time_operands(scope: Scope, *handles: int) -> list[Term]:
    """The operands of a computation that could fail if the compiler did it."""
    terms = scope.terms(*handles)
    return [scope.at_run_time(terms[0]), *terms[1:]] if all(term.is_fixed for term in terms) else terms


def unary_term(scope: Scope, node: e.Unary, ty: Type) -> Term:
    if scalar_of(ty) is bool_:
        return unary("!", scope.term(node.value))
    return unary(node.op.value, *run_time_operands(scope, node.value))


def binary_term(scope: Scope, node: e.Binary, ty: Type) -> Term:
    op, scalar = node.op, scalar_of(ty)
    if op is BinaryOperator.NotEqual and kind_of(scope.types[node.left]) is ScalarKind.Float:
        # naga's != is false for a NaN, and the IR's is true.
        return unary("!", binary(scope.term(node.left), "==", scope.term(node.right)))
    if op in COMPARISONS or op in _LOGICAL:
        symbol = op.value[0] if op in _LOGICAL and isinstance(ty, Vector) else op.value
        return binary(scope.term(node.left), symbol, scope.term(node.right))
    if scalar is bool_ and not scope.runs:  # naga has only the forms that short-circuit there.
        return binary(scope.term(node.left), op.value * 2, scope.term(node.right))
    left, right = run_time_operands(scope, node.left, node.right)
    if op in SHIFTS and right.is_fixed and scalar:
        right = _masked_count(scope, right, scope.types[node.right], scalar.width * 8)
        if op is BinaryOperator.ShiftLeft and not scope.runs:
            return _shift_of_override(left, right, scalar)
    elif op in _DIVISIONS and scalar and scalar.is_integer:
        right = _divisor(scope, right) if scope.runs else _divisor_of_override(left, right, scalar)
    return binary(left, op.value, right)


def _divisor(scope: Scope, divisor: Term) -> Term:
    """WGSL refuses a divisor that it finds to be zero before the shader runs, even in code that never does."""
    return divisor if divisor.value and 0 not in components(divisor.value) else scope.at_run_time(divisor)


def _divisor_of_override(dividend: Term, divisor: Term, scalar: Scalar) -> Term:
    """The divisor, or 1 where the division would stop the pipeline. That gives the results of the run time."""
    if divisor.value and divisor.value.value not in (0, -1):
        return divisor
    fails = binary(divisor, "==", Term("0"))
    if scalar.kind is ScalarKind.Sint:
        overflows = binary(binary(divisor, "==", Term("-1")), "&&", binary(dividend, "<", Term("-2147483647")))
        fails = binary(fails, "||", overflows)
    return call("select", divisor, call(str(scalar), "1"), fails)


def _shift_of_override(value: Term, count: Term, scalar: Scalar) -> Term:
    """A left shift that loses a bit would stop the pipeline, so those bits are cleared first."""
    kept = binary(value if scalar is u32 else call("u32", value), "&", binary(Term("0xffffffffu"), ">>", count))
    return binary(kept, "<<", count) if scalar is u32 else call(str(scalar), binary(kept, "<<", count))


def components(literal: e.Literal) -> tuple[int, ...]:
    return literal.value if isinstance(literal.value, tuple) else (literal.value,)


def _masked_count(scope: Scope, count: Term, ty: Type, bits: int) -> Term:
    """WGSL takes a count modulo the width only if it is computed at run time."""
    if count.value is None:
        return binary(count, "&", call(str(ty), f"{bits - 1}u"))
    masked = tuple(number % bits for number in components(count.value))
    if masked == components(count.value):
        return count
    return literal_term(scope.out, e.Literal(ty, masked if isinstance(ty, Vector) else masked[0]))


def select_term(scope: Scope, node: e.Select, ty: Type) -> Term:
    function = "select"
    if not component_count(ty):
        parameters = {"reject": ty, "accept": ty, "condition": bool_}
        function = scope.helper("choose", parameters, ty, "if condition {", "    return accept;", "}", "return reject;")
    return call(function, *scope.terms(node.reject, node.accept, node.condition))


def relational_term(scope: Scope, node: e.Relational, ty: Type) -> Term:
    value, source = scope.term(node.value), scope.types[node.value]
    if node.fun in (RelationalFunction.All, RelationalFunction.Any):
        return call(node.fun.name.lower(), value)
    # A comparison would not do: compilers may assume that there are no such values.
    count, scalar = component_count(source), f64 if scalar_of(source) is f64 else f32
    integer, magnitude, infinity = _FLOAT_BITS[scalar]
    bits, wide = shaped(integer, count), "x" if scalar_of(source) is scalar else f"{shaped(scalar, count)}(x)"
    label, test = ("is_nan", ">") if node.fun is RelationalFunction.IsNan else ("is_inf", "==")
    body = f"return (bitcast<{bits}>({wide}) & {bits}({magnitude})) {test} {bits}({infinity});"
    return call(scope.helper(label, {"x": source}, ty, body), value)


def conversion_term(scope: Scope, node: e.As, ty: Type) -> Term:
    source = scope.types[node.value]
    if source is ty:
        return scope.term(node.value)
    old, new = scalar_of(source), scalar_of(ty)
    if old and new and old.is_integer and new.is_integer and (old.width == new.width or not node.bitcast):
        # naga fails to convert some 64-bit constants once overrides have their values.
        value = scope.at_run_time(scope.term(node.value)) if old.width == 8 else scope.term(node.value)
        if old.width < new.width and old.kind is not new.kind:  # naga would extend by the sign of the target.
            value = call(str(shaped(Scalar(old.kind, new.width), component_count(ty))), value)
        return call(str(ty), value)
    can_fail = node.bitcast or new is not f32 or (old is not None and old.width == 8)
    (value,) = run_time_operands(scope, node.value) if can_fail else scope.terms(node.value)
    return _bitcast(scope, value, source, ty) if node.bitcast else call(scope.out.spell(ty), value)


def _bitcast(scope: Scope, value: Term, source: Type, target: Type) -> Term:
    """naga casts only between scalars of one width, so the others go by way of u32 words."""
    if component_count(source) == component_count(target):
        return value if source is target else call(f"bitcast<{target}>", value)
    old, new = scalar_of(source), scalar_of(target)
    assert old is not None and new is not None
    words = shaped(u32, source.byte_size // 4)
    if old.width != 4:
        return _bitcast(scope, _to_words(scope, value, source, old), words, target)
    value = scope.stable(_bitcast(scope, value, source, words))
    step = max(1, new.width // 4)
    pieces = [_slice(value, words, start, step) for start in range(0, component_count(words), step)]
    if new is f16:
        parts = [call(str(shaped(f16, 2)), call("unpack2x16float", scope.at_run_time(piece))) for piece in pieces]
    else:
        join = scope.helper("join_words", {"x": vec2u}, u64, "return u64(x.x) | (u64(x.y) << 32u);")
        parts = [_bitcast(scope, call(join, piece), u64, new) for piece in pieces]
    return parts[0] if len(parts) == 1 else call(str(target), *parts)


def _to_words(scope: Scope, value: Term, source: Type, scalar: Scalar) -> Term:
    value, step = scope.stable(value), 2 if scalar is f16 else 1
    pieces = [_slice(value, source, start, step) for start in range(0, component_count(source), step)]
    if scalar is f16:
        parts = [call("pack2x16float", call(str(vec2f), piece)) for piece in pieces]
    else:
        split = scope.helper("split_words", {"x": u64}, vec2u, "return vec2<u32>(u32(x), u32(x >> 32u));")
        parts = [call(split, _bitcast(scope, piece, scalar, u64)) for piece in pieces]
    return parts[0] if len(parts) == 1 else call(str(shaped(u32, source.byte_size // 4)), *parts)


def _slice(value: Term, ty: Type, start: int, count: int) -> Term:
    return value if count == component_count(ty) else value.suffixed("." + "xyzw"[start : start + count])

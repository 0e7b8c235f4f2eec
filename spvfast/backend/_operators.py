"""Operators and conversions, with the guards that define them for every operand."""

from __future__ import annotations

from functools import cache

from .. import ir
from ..enums import GLSLstd450, Op
from ..ir._nodes.literals import INTEGER_RANGES
from ..module import Id
from ._code import Code, sole_scalar, with_scalar

_SINT, _UINT, _FLOAT, _BOOL = ir.ScalarKind.Sint, ir.ScalarKind.Uint, ir.ScalarKind.Float, ir.ScalarKind.Bool
KINDS = (_SINT, _UINT, _FLOAT, _BOOL)
_B = ir.BinaryOperator

# For signed, unsigned, float and bool operands. None where there is no operator, or it takes more than one opcode.
_BINARY_OPCODES = {
    _B.Add: (Op.IAdd, Op.IAdd, Op.FAdd, None),
    _B.Subtract: (Op.ISub, Op.ISub, Op.FSub, None),
    _B.Multiply: (Op.IMul, Op.IMul, Op.FMul, None),
    _B.Divide: (None, None, Op.FDiv, None),
    _B.Modulo: (None, None, Op.FRem, None),
    _B.Equal: (Op.IEqual, Op.IEqual, Op.FOrdEqual, Op.LogicalEqual),
    _B.NotEqual: (Op.INotEqual, Op.INotEqual, Op.FUnordNotEqual, Op.LogicalNotEqual),
    _B.Less: (Op.SLessThan, Op.ULessThan, Op.FOrdLessThan, None),
    _B.LessEqual: (Op.SLessThanEqual, Op.ULessThanEqual, Op.FOrdLessThanEqual, None),
    _B.Greater: (Op.SGreaterThan, Op.UGreaterThan, Op.FOrdGreaterThan, None),
    _B.GreaterEqual: (Op.SGreaterThanEqual, Op.UGreaterThanEqual, Op.FOrdGreaterThanEqual, None),
    _B.And: (Op.BitwiseAnd, Op.BitwiseAnd, None, Op.LogicalAnd),
    _B.InclusiveOr: (Op.BitwiseOr, Op.BitwiseOr, None, Op.LogicalOr),
    _B.ExclusiveOr: (Op.BitwiseXor, Op.BitwiseXor, None, None),
    _B.LogicalAnd: (None, None, None, Op.LogicalAnd),
    _B.LogicalOr: (None, None, None, Op.LogicalOr),
    _B.ShiftLeft: (None, None, None, None),
    _B.ShiftRight: (None, None, None, None),
}
_PRODUCTS: dict[tuple[type, type], Op] = {
    (ir.Vector, ir.Scalar): Op.VectorTimesScalar,
    (ir.Matrix, ir.Scalar): Op.MatrixTimesScalar,
    (ir.CooperativeMatrix, ir.Scalar): Op.MatrixTimesScalar,
    (ir.Matrix, ir.Vector): Op.MatrixTimesVector,
    (ir.Vector, ir.Matrix): Op.VectorTimesMatrix,
    (ir.Matrix, ir.Matrix): Op.MatrixTimesMatrix,
}
# By width in bytes: the bits of precision, and the largest finite value that any integer could need.
_FLOAT_LIMITS = {2: (11, 65504), 4: (24, 2**64), 8: (53, 2**64)}


def unary(code: Code, node: ir.Unary, handle: int) -> Id:
    ty = code.types[handle]
    if node.op is ir.UnaryOperator.Negate:
        opcode = Op.FNegate if sole_scalar(ty).kind is _FLOAT else Op.SNegate
    else:
        opcode = Op.Not if node.op is ir.UnaryOperator.BitwiseNot else Op.LogicalNot
    return code.op(opcode, ty, code.ids[node.value])


@cache
def single_opcode(op: ir.BinaryOperator, left: ir.Type, right: ir.Type) -> Op | None:
    """The one instruction that computes `left op right`, if there is one."""
    kind = sole_scalar(left).kind
    if op is _B.Multiply and (left is not right or type(left) is ir.Matrix):
        return _PRODUCTS.get((type(left), type(right))) if kind is _FLOAT or type(left) is not ir.Vector else None
    return None if type(left) is ir.Matrix else _BINARY_OPCODES[op][KINDS.index(kind)]


def binary(code: Code, node: ir.Binary, handle: int) -> Id:
    ids, types, op = code.ids, code.types, node.op
    left, right, ty = ids[node.left], ids[node.right], types[handle]
    opcode = single_opcode(op, types[node.left], types[node.right])
    if opcode is not None:
        return code.emit(opcode, code.type_ids[ty], left, right)
    if op is _B.Multiply:
        return _scale(code, ty, right, left) if type(types[node.left]) is ir.Scalar else _scale(code, ty, left, right)
    if isinstance(ty, ir.Matrix):
        opcode = Op.FAdd if op is _B.Add else Op.FSub
        columns = zip(code.split(ty, left), code.split(ty, right), strict=True)
        return code.op(Op.CompositeConstruct, ty, *[code.op(opcode, ty.column, *pair) for pair in columns])
    known = known_components(code, node.right)
    if op in (_B.Divide, _B.Modulo):
        return divide(code, ty, left, right, known, remainder=op is _B.Modulo)
    return _shift(code, op, ty, left, right, known)


def known_components(code: Code, handle: int) -> tuple[int, ...]:
    """The components of a constant scalar or vector; none if it is computed."""
    value = code.literal(handle)
    return () if value is None else value if isinstance(value, tuple) else (value,)


def _scale(code: Code, ty: ir.Type, scaled: Id, factor: Id) -> Id:
    if opcode := single_opcode(_B.Multiply, ty, sole_scalar(ty)):
        return code.op(opcode, ty, scaled, factor)
    return code.op(Op.IMul, ty, scaled, code.splat(ty, factor))


def _shift(code: Code, op: ir.BinaryOperator, ty: ir.Type, value: Id, count: Id, known: tuple[int, ...]) -> Id:
    scalar, count_type = sole_scalar(ty), with_scalar(ty, ir.u32)
    if not known or max(known) >= 8 * scalar.width:
        count = code.op(Op.BitwiseAnd, count_type, count, code.constant(count_type, 8 * scalar.width - 1))
    right = Op.ShiftRightArithmetic if scalar.kind is _SINT else Op.ShiftRightLogical
    return code.op(Op.ShiftLeftLogical if op is _B.ShiftLeft else right, ty, value, count)


def divide(code: Code, ty: ir.Type, left: Id, right: Id, known: tuple[int, ...], *, remainder: bool) -> Id:
    """Integer division, in which a divisor that would leave the result undefined counts as 1."""
    scalar, bools = sole_scalar(ty), with_scalar(ty, ir.bool_)

    def equals(value: Id, number: int) -> Id:
        return code.op(Op.IEqual, bools, value, code.constant(ty, number))

    if code.context.options.emit_int_div_checks and (not known or 0 in known or -1 in known):
        undefined = equals(right, 0)
        if scalar.kind is _SINT:
            overflows = code.op(Op.LogicalAnd, bools, equals(left, INTEGER_RANGES[scalar][0]), equals(right, -1))
            undefined = code.op(Op.LogicalOr, bools, undefined, overflows)
        right = code.op(Op.Select, ty, undefined, code.constant(ty, 1), right)
    if scalar.kind is _UINT:
        return code.op(Op.UMod if remainder else Op.UDiv, ty, left, right)
    quotient = code.op(Op.SDiv, ty, left, right)
    # Vulkan leaves OpSRem undefined for negative operands.
    return code.op(Op.ISub, ty, left, code.op(Op.IMul, ty, right, quotient)) if remainder else quotient


def select(code: Code, node: ir.Select, handle: int) -> Id:
    operands = code.ids[node.condition], code.ids[node.accept], code.ids[node.reject]
    if code.types[node.condition] is ir.bool_:
        return code.select(code.types[handle], *operands)
    return code.op(Op.Select, code.types[handle], *operands)


def cast(code: Code, node: ir.As, _: int) -> Id:
    source, value = code.types[node.value], code.ids[node.value]
    if not node.bitcast or code.context.types.holds_widened(source):
        return convert(code, source, node.ty, value)
    if source is ir.u64 and isinstance(node.ty, ir.Pointer):
        return code.op(Op.ConvertUToPtr, node.ty, value)
    if node.ty is ir.u64 and isinstance(source, ir.Pointer):
        return code.op(Op.ConvertPtrToU, node.ty, value)
    return code.bitcast(node.ty, value)


def convert(code: Code, source: ir.Type, ty: ir.Type, value: Id) -> Id:
    """The number `value` of type `source` as a `ty` of the same shape."""
    if source is ty:
        return value
    types = code.context.types
    if types.holds_widened(ty):
        if sole_scalar(ty).is_integer:
            value = convert(code, source, types.wide(ty), value)
        return code.widen(ty, code.narrow(ty, value))
    if types.holds_widened(source):
        return convert(code, types.wide(source), ty, value)
    if isinstance(source, ir.Matrix) and isinstance(ty, ir.Matrix):
        columns = [code.op(Op.FConvert, ty.column, column) for column in code.split(source, value)]
        return code.op(Op.CompositeConstruct, ty, *columns)
    old, new = sole_scalar(source), sole_scalar(ty)
    if old.kind is _BOOL:
        return code.op(Op.Select, ty, value, code.constant(ty, 1), code.constant(ty, 0))
    if new.kind is _BOOL:
        return code.op(Op.INotEqual if old.is_integer else Op.FUnordNotEqual, ty, value, code.constant(source, 0))
    if new.kind is _FLOAT:
        return code.op((Op.ConvertSToF, Op.ConvertUToF, Op.FConvert)[KINDS.index(old.kind)], ty, value)
    if old.kind is _FLOAT:
        return _float_to_integer(code, source, ty, value)
    if old.width != new.width:
        resized = with_scalar(ty, ir.Scalar(old.kind, new.width))
        value = code.op(Op.SConvert if old.kind is _SINT else Op.UConvert, resized, value)
    return code.bitcast(ty, value)


def _float_to_integer(code: Code, source: ir.Type, ty: ir.Type, value: Id) -> Id:
    precision, largest = _FLOAT_LIMITS[sole_scalar(source).width]
    integers = INTEGER_RANGES[sole_scalar(ty)]
    lowest, highest = integers[0], integers[-1]
    inexact_bits = max(highest.bit_length() - precision, 0)
    bounds = max(lowest, -largest), min(highest >> inexact_bits << inexact_bits, largest)
    is_nan = code.op(Op.IsNan, with_scalar(ty, ir.bool_), value)
    value = code.op(Op.Select, source, is_nan, code.constant(source, 0.0), value)
    value = code.glsl(GLSLstd450.FClamp, source, value, *(code.constant(source, float(bound)) for bound in bounds))
    return code.op(Op.ConvertFToS if lowest else Op.ConvertFToU, ty, value)

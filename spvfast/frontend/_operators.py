"""Arithmetic, logic and conversions: what a specialization constant can be derived by, too.

In SPIR-V the opcode says how integers are read, and in the IR their type does, so operands are cast to suit.
"""

from __future__ import annotations

from .. import ir
from ..enums import Op
from ..ir import BinaryOperator as B
from ..ir import MathFunction as M
from ..ir import Operand, ScalarKind
from ._expressions import Expressions, is_integer, with_kind
from ._handlers import Handlers

OPERATORS = Handlers()
SIGNS = {"S": ScalarKind.Sint, "U": ScalarKind.Uint}
_ORDERINGS = {
    "LessThan": (B.Less, B.GreaterEqual),
    "LessThanEqual": (B.LessEqual, B.Greater),
    "GreaterThan": (B.Greater, B.LessEqual),
    "GreaterThanEqual": (B.GreaterEqual, B.Less),
}


def _binary(f: Expressions, ty: ir.Type, left: int, right: int, *, op: B) -> Operand:
    return f.binary(op, f.value(left), f.value(right))


def _either_sign(f: Expressions, ty: ir.Type, left: int, right: int, *, op: B) -> Operand:
    first, second = f.value(left), f.value(right)
    common = ty if is_integer(ty) else f.type_of[second if isinstance(f.nodes[first], ir.Literal) else first]
    return f.binary(op, f.cast(first, common), f.cast(second, common))


def _one_sign(f: Expressions, ty: ir.Type, left: int, right: int, *, op: B, kind: ScalarKind) -> Operand:
    return f.binary(op, f.integer(left, kind), f.integer(right, kind))


def _shift(f: Expressions, ty: ir.Type, base: int, count: int, *, op: B, kind: ScalarKind | None) -> Operand:
    shifted = f.cast(f.value(base), with_kind(ty, kind) if kind else ty)
    return f.binary(op, shifted, f.word(count, ScalarKind.Uint))


def _unordered(f: Expressions, ty: ir.Type, left: int, right: int, *, opposite: B) -> Operand:
    return f.negation(_binary(f, ty, left, right, op=opposite))


@OPERATORS.lifts(Op.FOrdNotEqual)
def _ordered_unequal(f: Expressions, ty: ir.Type, left: int, right: int) -> Operand:
    first, second = f.value(left), f.value(right)
    return f.binary(B.InclusiveOr, f.binary(B.Less, first, second), f.binary(B.Greater, first, second))


@OPERATORS.lifts(Op.FUnordEqual)
def _unordered_equal(f: Expressions, ty: ir.Type, left: int, right: int) -> Operand:
    return f.negation(_ordered_unequal(f, ty, left, right))


def math(f: Expressions, ty: ir.Type, *ids: int, fun: M, kind: ScalarKind | None = None) -> Operand:
    return f.math(fun, *[f.integer(id, kind) if kind else f.value(id) for id in ids])


def _unary(f: Expressions, ty: ir.Type, id: int, *, op: ir.UnaryOperator, kind: ScalarKind | None = None) -> Operand:
    return f.add(ir.Unary(op, f.integer(id, kind) if kind else f.value(id)))


def _relational(f: Expressions, ty: ir.Type, id: int, *, fun: ir.RelationalFunction) -> Operand:
    return f.add(ir.Relational(fun, f.value(id)))


def _derivative(
    f: Expressions, ty: ir.Type, id: int, *, axis: ir.DerivativeAxis, control: ir.DerivativeControl
) -> Operand:
    return f.add(ir.Derivative(axis, control, f.value(id)))


def _conversion(
    f: Expressions, ty: ir.Type, id: int, *, source: ScalarKind | None = None, target: ScalarKind | None = None
) -> Operand:
    return f.convert(f.integer(id, source) if source else f.value(id), with_kind(ty, target) if target else ty)


@OPERATORS.lifts(Op.Select)
def _select(f: Expressions, ty: ir.Type, condition: int, accept: int, reject: int) -> Operand:
    return f.add(ir.Select(f.value(condition), f.cast(f.value(accept), ty), f.cast(f.value(reject), ty)))


@OPERATORS.lifts(Op.Bitcast)
def _bitcast(f: Expressions, ty: ir.Type, id: int) -> Operand:
    value = f.value(id)
    if ir.is_device_address(ty) != ir.is_device_address(f.type_of[value]):
        integers = f.type_of[value] if ir.is_device_address(ty) else ty
        value = f.bitcast(value, with_kind(integers, ScalarKind.Uint))
    return f.bitcast(value, ty)


@OPERATORS.lifts(Op.ConvertPtrToU)
def _address_to_integer(f: Expressions, ty: ir.Type, address: int) -> Operand:
    return f.convert(f.bitcast(f.value(address), ir.u64), ty)


@OPERATORS.lifts(Op.ConvertUToPtr)
def _integer_to_address(f: Expressions, ty: ir.Type, id: int) -> Operand:
    return f.bitcast(f.convert(f.integer(id, ScalarKind.Uint), ir.u64), ty)


@OPERATORS.lifts(Op.BitCount)
def _bit_count(f: Expressions, ty: ir.Type, id: int) -> Operand:
    return f.convert(f.math(M.CountOneBits, f.value(id)), ty)


def _extract_bits(f: Expressions, ty: ir.Type, base: int, offset: int, count: int, *, kind: ScalarKind) -> Operand:
    field = f.word(offset, ScalarKind.Uint), f.word(count, ScalarKind.Uint)
    return f.math(M.ExtractBits, f.integer(base, kind), *field)


@OPERATORS.lifts(Op.BitFieldInsert)
def _insert_bits(f: Expressions, ty: ir.Type, base: int, bits: int, offset: int, count: int) -> Operand:
    field = f.word(offset, ScalarKind.Uint), f.word(count, ScalarKind.Uint)
    return f.math(M.InsertBits, f.value(base), f.value(bits), *field)


def _dot(
    f: Expressions, ty: ir.Type, left: int, right: int, packed: int | None = None, *, kinds: tuple[ScalarKind, ...]
) -> Operand:
    if packed is not None and kinds[0] is kinds[1]:
        fun = M.Dot4I8Packed if kinds[0] is ScalarKind.Sint else M.Dot4U8Packed
        return f.convert(math(f, ty, left, right, fun=fun, kind=ScalarKind.Uint), with_kind(ty, kinds[0]))
    vectors = []
    for id, kind in zip((left, right), kinds, strict=True):
        unpack = M.Unpack4xI8 if kind is ScalarKind.Sint else M.Unpack4xU8
        vector = f.integer(id, kind) if packed is None else f.math(unpack, f.integer(id, ScalarKind.Uint))
        vectors.append(f.convert(vector, with_kind(f.type_of[vector], kinds[0], ty.byte_size)))
    return f.math(M.Dot, *vectors)


def _register() -> None:
    add = OPERATORS.add
    for names, op in {
        "FAdd": B.Add,
        "FSub": B.Subtract,
        "FMul VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix": B.Multiply,
        "FDiv": B.Divide,
        "FRem": B.Modulo,
        "FOrdEqual LogicalEqual": B.Equal,
        "FUnordNotEqual LogicalNotEqual": B.NotEqual,
        "LogicalAnd": B.LogicalAnd,
        "LogicalOr": B.LogicalOr,
    }.items():
        for name in names.split():
            add(Op[name], _binary, op=op)
    for opcode, op in {
        Op.IAdd: B.Add,
        Op.ISub: B.Subtract,
        Op.IMul: B.Multiply,
        Op.IEqual: B.Equal,
        Op.INotEqual: B.NotEqual,
        Op.BitwiseAnd: B.And,
        Op.BitwiseOr: B.InclusiveOr,
        Op.BitwiseXor: B.ExclusiveOr,
    }.items():
        add(opcode, _either_sign, op=op)
    for name, (op, opposite) in _ORDERINGS.items():
        add(Op[f"FOrd{name}"], _binary, op=op)
        add(Op[f"FUnord{name}"], _unordered, opposite=opposite)
        for sign, kind in SIGNS.items():
            add(Op[f"{sign}{name}"], _one_sign, op=op, kind=kind)
    for sign, kind in SIGNS.items():
        add(Op[f"{sign}Div"], _one_sign, op=B.Divide, kind=kind)
        add(Op[f"{sign}Convert"], _conversion, source=kind, target=kind)
        add(Op[f"Convert{sign}ToF"], _conversion, source=kind)
        add(Op[f"ConvertFTo{sign}"], _conversion, target=kind)
        add(Op[f"BitField{sign}Extract"], _extract_bits, kind=kind)
        add(Op[f"{sign}Dot"], _dot, kinds=(kind, kind))
    for fun in ir.RelationalFunction:
        add(Op[fun.name], _relational, fun=fun)
    for axis, name in zip(ir.DerivativeAxis, ("DPdx", "DPdy", "Fwidth"), strict=True):
        for control in ir.DerivativeControl:
            add(Op[name + control.name.removeprefix("Any")], _derivative, axis=axis, control=control)


_register()
OPERATORS.add(Op.SUDot, _dot, kinds=(ScalarKind.Sint, ScalarKind.Uint))
OPERATORS.add(Op.FConvert, _conversion)
OPERATORS.add(Op.UMod, _one_sign, op=B.Modulo, kind=ScalarKind.Uint)
OPERATORS.add(Op.SRem, _one_sign, op=B.Modulo, kind=ScalarKind.Sint)
OPERATORS.add(Op.SMod, math, fun=M.FloorMod, kind=ScalarKind.Sint)
OPERATORS.add(Op.FMod, math, fun=M.FloorMod)
OPERATORS.add(Op.Dot, math, fun=M.Dot)
OPERATORS.add(Op.OuterProduct, math, fun=M.Outer)
OPERATORS.add(Op.Transpose, math, fun=M.Transpose)
OPERATORS.add(Op.QuantizeToF16, math, fun=M.QuantizeToF16)
OPERATORS.add(Op.BitReverse, math, fun=M.ReverseBits)
OPERATORS.add(Op.ShiftLeftLogical, _shift, op=B.ShiftLeft, kind=None)
OPERATORS.add(Op.ShiftRightLogical, _shift, op=B.ShiftRight, kind=ScalarKind.Uint)
OPERATORS.add(Op.ShiftRightArithmetic, _shift, op=B.ShiftRight, kind=ScalarKind.Sint)
OPERATORS.add(Op.FNegate, _unary, op=ir.UnaryOperator.Negate)
OPERATORS.add(Op.SNegate, _unary, op=ir.UnaryOperator.Negate, kind=ScalarKind.Sint)
OPERATORS.add(Op.Not, _unary, op=ir.UnaryOperator.BitwiseNot)
OPERATORS.add(Op.LogicalNot, _unary, op=ir.UnaryOperator.LogicalNot)

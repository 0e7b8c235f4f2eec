"""Math functions: most are one instruction, and the rest are short sequences."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from .. import ir
from ..enums import Capability, Op, PackedVectorFormat
from ..enums import GLSLstd450 as Glsl
from ..module import Id
from ._code import Code, sole_scalar, with_scalar
from ._operators import KINDS, divide, known_components

_M = ir.MathFunction

_INSTRUCTIONS: dict[ir.MathFunction, Glsl | Op] = {
    **{fun: Glsl[fun.name] for fun in _M if fun.name in Glsl.__members__},
    _M.Round: Glsl.RoundEven,
    _M.Inverse: Glsl.MatrixInverse,
    _M.Modf: Glsl.ModfStruct,
    _M.Frexp: Glsl.FrexpStruct,
    _M.FirstTrailingBit: Glsl.FindILsb,
    _M.Pack4x8snorm: Glsl.PackSnorm4x8,
    _M.Pack4x8unorm: Glsl.PackUnorm4x8,
    _M.Pack2x16snorm: Glsl.PackSnorm2x16,
    _M.Pack2x16unorm: Glsl.PackUnorm2x16,
    _M.Pack2x16float: Glsl.PackHalf2x16,
    _M.Unpack4x8snorm: Glsl.UnpackSnorm4x8,
    _M.Unpack4x8unorm: Glsl.UnpackUnorm4x8,
    _M.Unpack2x16snorm: Glsl.UnpackSnorm2x16,
    _M.Unpack2x16unorm: Glsl.UnpackUnorm2x16,
    _M.Unpack2x16float: Glsl.UnpackHalf2x16,
    _M.Outer: Op.OuterProduct,
    _M.Transpose: Op.Transpose,
    _M.QuantizeToF16: Op.QuantizeToF16,
    _M.CountOneBits: Op.BitCount,
    _M.ReverseBits: Op.BitReverse,
}
# For signed, unsigned and float arguments. None is the identity, or does not pass validation.
_BY_KIND = {
    _M.Abs: (Glsl.SAbs, None, Glsl.FAbs),
    _M.Sign: (Glsl.SSign, None, Glsl.FSign),
    _M.Min: (Glsl.SMin, Glsl.UMin, Glsl.FMin),
    _M.Max: (Glsl.SMax, Glsl.UMax, Glsl.FMax),
    _M.FirstLeadingBit: (Glsl.FindSMsb, Glsl.FindUMsb, None),
}


def math(code: Code, node: ir.Math, handle: int) -> Id:
    ty, arguments = code.types[handle], [code.ids[argument] for argument in node.arguments]
    if node.fun in _SEQUENCES:
        return _SEQUENCES[node.fun](code, node, ty, *arguments)
    if node.fun in _BY_KIND:
        return _by_kind(code, node.fun, ty, *arguments)
    instruction = _INSTRUCTIONS[node.fun]
    return (
        code.op(instruction, ty, *arguments) if isinstance(instruction, Op) else code.glsl(instruction, ty, *arguments)
    )


def _by_kind(code: Code, fun: ir.MathFunction, ty: ir.Type, *arguments: Id) -> Id:
    instruction = _BY_KIND[fun][KINDS.index(sole_scalar(ty).kind)]
    return arguments[0] if instruction is None else code.glsl(instruction, ty, *arguments)


def _is_signed(ty: ir.Type) -> bool:
    return sole_scalar(ty).kind is ir.ScalarKind.Sint


def _clamp(code: Code, _: ir.Math, ty: ir.Type, value: Id, low: Id, high: Id) -> Id:
    if not sole_scalar(ty).is_integer:
        return code.glsl(Glsl.FClamp, ty, value, low, high)
    # SClamp and UClamp are undefined if low > high.
    return _by_kind(code, _M.Min, ty, _by_kind(code, _M.Max, ty, value, low), high)


def _saturate(code: Code, _: ir.Math, ty: ir.Type, value: Id) -> Id:
    return code.glsl(Glsl.FClamp, ty, value, code.constant(ty, 0.0), code.constant(ty, 1.0))


def _floor_mod(code: Code, node: ir.Math, ty: ir.Type, left: Id, right: Id) -> Id:
    if not sole_scalar(ty).is_integer:
        return code.op(Op.FMod, ty, left, right)
    remainder = divide(code, ty, left, right, known_components(code, node.arguments[1]), remainder=True)
    if not _is_signed(ty):
        return remainder
    bools, zero = with_scalar(ty, ir.bool_), code.constant(ty, 0)
    signs_differ = code.op(Op.SLessThan, bools, code.op(Op.BitwiseXor, ty, remainder, right), zero)
    wraps = code.op(Op.LogicalAnd, bools, signs_differ, code.op(Op.INotEqual, bools, remainder, zero))
    return code.op(Op.Select, ty, wraps, code.op(Op.IAdd, ty, remainder, right), remainder)


def _mix(code: Code, node: ir.Math, ty: ir.Type, start: Id, end: Id, factor: Id) -> Id:
    return code.glsl(
        Glsl.FMix, ty, start, end, factor if code.types[node.arguments[2]] is ty else code.splat(ty, factor)
    )


def _sum_of_products(code: Code, ty: ir.Type, left: list[Id], right: list[Id]) -> Id:
    products = [code.op(Op.IMul, ty, *pair) for pair in zip(left, right, strict=True)]
    return reduce(lambda total, product: code.op(Op.IAdd, ty, total, product), products)


def _dot(code: Code, node: ir.Math, ty: ir.Type, left: Id, right: Id) -> Id:
    if not sole_scalar(ty).is_integer:
        return code.op(Op.Dot, ty, left, right)
    vector = code.types[node.arguments[0]]
    return _sum_of_products(code, ty, code.split(vector, left), code.split(vector, right))


def _bytes(code: Code, scalar: ir.Type, word: Id) -> list[Id]:
    opcode, word = Op.BitFieldSExtract if _is_signed(scalar) else Op.BitFieldUExtract, code.bitcast(scalar, word)
    return [code.op(opcode, scalar, word, code.u32[offset], code.u32[8]) for offset in range(0, 32, 8)]


def _packed_dot(code: Code, node: ir.Math, ty: ir.Type, left: Id, right: Id) -> Id:
    capabilities = Capability.DotProduct, Capability.DotProductInput4x8BitPacked
    if not all(map(code.context.target.allows, capabilities)):
        return _sum_of_products(code, ty, _bytes(code, ty, left), _bytes(code, ty, right))
    for capability in capabilities:
        code.require(node.fun.name, capability)
    packing = PackedVectorFormat.PackedVectorFormat4x8Bit
    return code.op(Op.SDot if _is_signed(ty) else Op.UDot, ty, left, right, packing)


def _unpack_bytes(code: Code, _: ir.Math, ty: ir.Type, word: Id) -> Id:
    return code.op(Op.CompositeConstruct, ty, *_bytes(code, sole_scalar(ty), word))


def _pack_bytes(code: Code, node: ir.Math, ty: ir.Type, vector: Id) -> Id:
    if node.fun is _M.Pack4xI8Clamp:
        vector = _clamp(code, node, ir.vec4i, vector, code.constant(ir.vec4i, -128), code.constant(ir.vec4i, 127))
    elif node.fun is _M.Pack4xU8Clamp:
        vector = code.glsl(Glsl.UMin, ir.vec4u, vector, code.constant(ir.vec4u, 255))
    word, *others = code.split(ir.vec4u, code.bitcast(ir.vec4u, vector))
    for index, byte in enumerate(others, 1):
        word = code.op(Op.BitFieldInsert, ty, word, byte, code.u32[8 * index], code.u32[8])
    return word


def _trailing_zeros(code: Code, _: ir.Math, ty: ir.Type, value: Id) -> Id:
    return code.glsl(Glsl.UMin, ty, code.constant(ty, 32), code.glsl(Glsl.FindILsb, ty, value))


def _leading_zeros(code: Code, _: ir.Math, ty: ir.Type, value: Id) -> Id:
    return code.op(Op.ISub, ty, code.constant(ty, 31), code.glsl(Glsl.FindUMsb, ty, value))


def _bit_field(code: Code, node: ir.Math, ty: ir.Type, *arguments: Id) -> Id:
    *values, offset, count = arguments
    offset = code.glsl(Glsl.UMin, ir.u32, offset, code.u32[32])
    count = code.glsl(Glsl.UMin, ir.u32, count, code.op(Op.ISub, ir.u32, code.u32[32], offset))
    extract = Op.BitFieldSExtract if _is_signed(ty) else Op.BitFieldUExtract
    return code.op(Op.BitFieldInsert if node.fun is _M.InsertBits else extract, ty, *values, offset, count)


_SEQUENCES: dict[ir.MathFunction, Callable[..., Id]] = {
    _M.Clamp: _clamp,
    _M.Saturate: _saturate,
    _M.FloorMod: _floor_mod,
    _M.Mix: _mix,
    _M.Dot: _dot,
    _M.CountTrailingZeros: _trailing_zeros,
    _M.CountLeadingZeros: _leading_zeros,
    **dict.fromkeys([_M.Dot4I8Packed, _M.Dot4U8Packed], _packed_dot),
    **dict.fromkeys([_M.Unpack4xI8, _M.Unpack4xU8], _unpack_bytes),
    **dict.fromkeys([_M.Pack4xI8, _M.Pack4xU8, _M.Pack4xI8Clamp, _M.Pack4xU8Clamp], _pack_bytes),
    **dict.fromkeys([_M.ExtractBits, _M.InsertBits], _bit_field),
}

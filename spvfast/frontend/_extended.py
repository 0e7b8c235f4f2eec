"""Extended instructions: GLSL.std.450 and printf."""

from __future__ import annotations

from .. import ir
from ..enums import GLSLstd450 as Glsl
from ..enums import NonSemanticDebugPrintf, Op
from ..ir import MathFunction as M
from ..ir import Operand, ScalarKind
from ._composites import pair
from ._context import Context
from ._errors import Malformed, unsupported, unsupported_member
from ._expressions import with_kind
from ._handlers import Form, Handlers
from ._memory import store
from ._operators import SIGNS, math

EXTENDED = Handlers()
_GLSL = Handlers()
_DEBUG_INFO = ("DebugInfo", "OpenCL.DebugInfo.100")
_RENAMED = {
    **{f"F{name}": M[name] for name in ("Abs", "Sign", "Min", "Max", "Clamp", "Mix")},
    "RoundEven": M.Round,
    "MatrixInverse": M.Inverse,
}
_PACKINGS = {
    "Snorm4x8": "4x8snorm",
    "Unorm4x8": "4x8unorm",
    "Snorm2x16": "2x16snorm",
    "Unorm2x16": "2x16unorm",
    "Half2x16": "2x16float",
}


@EXTENDED.lifts(Op.ExtInst, Op.ExtInstWithForwardRefsKHR, form=Form.Other)
def _extended(f: Context, type_id: int, id: int, import_id: int, instruction: int, *operands: int) -> Operand | None:
    name = f.source.imports.get(import_id)
    if name == "GLSL.std.450":
        if instruction not in _GLSL:
            raise unsupported_member("GLSL.std.450 instruction", Glsl, instruction)
        _GLSL[instruction].check(list(operands))
        ty = f.types[type_id]
        return f.cast(_GLSL[instruction].lift(f, ty, *operands), ty)
    if name is None:
        raise Malformed(f"%{import_id} is not an imported instruction set")
    if not name.startswith("NonSemantic.") and name not in _DEBUG_INFO:
        raise unsupported(f"instruction set {name!r}")
    if name == "NonSemantic.DebugPrintf" and instruction == NonSemanticDebugPrintf.DebugPrintf and operands:
        f.do(ir.Printf(f.source.string(operands[0]), tuple(map(f.value, operands[1:]))))
    return None


@_GLSL.lifts(Glsl.Ldexp)
def _scale(f: Context, ty: ir.Type, value: int, exponent: int) -> Operand:
    power = f.integer(exponent, ScalarKind.Sint)
    wide = f.type_of[power]
    if ir.scalar_of(wide) is ir.i64:
        power = f.math(M.Clamp, power, f.literal(wide, -(1 << 31)), f.literal(wide, (1 << 31) - 1))
    return f.math(M.Ldexp, f.value(value), f.convert(power, with_kind(wide, ScalarKind.Sint, 4)))


@_GLSL.lifts(Glsl.Refract)
def _refract(f: Context, ty: ir.Type, incident: int, normal: int, ratio: int) -> Operand:
    return f.math(M.Refract, f.value(incident), f.value(normal), f.convert(f.value(ratio), ir.scalar_of(ty) or ty))


@_GLSL.lifts(Glsl.PackDouble2x32, Glsl.UnpackDouble2x32)
def _repack(f: Context, ty: ir.Type, id: int) -> Operand:
    return f.bitcast(f.value(id), ty)


def _parts_as_struct(f: Context, ty: ir.Type, id: int, *, fun: M) -> Operand:
    parts = f.math(fun, f.value(id))
    return pair(f, ty, f.part(parts, 0), f.convert(f.part(parts, 1), ir.part_type(ty, -1)))


def _parts_by_pointer(f: Context, ty: ir.Type, id: int, pointer: int, *, fun: M) -> Operand:
    parts = f.math(fun, f.value(id))
    held = f.types[f.types.pointer(f.source.type_id_of(pointer) or 0).pointee]
    store(f, f.meaning(pointer), f.convert(f.part(parts, 1), held))
    return f.part(parts, 0)


def _register() -> None:
    for name, fun in {**{fun.name: fun for fun in M}, **_RENAMED}.items():
        if name in Glsl.__members__ and Glsl[name] not in _GLSL:
            _GLSL.add(Glsl[name], math, fun=fun)
    for sign, kind in SIGNS.items():
        for name in "Min", "Max", "Clamp":
            _GLSL.add(Glsl[sign + name], math, fun=M[name], kind=kind)
        _GLSL.add(Glsl[f"Find{sign}Msb"], math, fun=M.FirstLeadingBit, kind=kind)
    for theirs, ours in _PACKINGS.items():
        _GLSL.add(Glsl[f"Pack{theirs}"], math, fun=M[f"Pack{ours}"])
        _GLSL.add(Glsl[f"Unpack{theirs}"], math, fun=M[f"Unpack{ours}"], kind=ScalarKind.Uint)
    for fun in M.Modf, M.Frexp:
        _GLSL.add(Glsl[fun.name], _parts_by_pointer, fun=fun)
        _GLSL.add(Glsl[f"{fun.name}Struct"], _parts_as_struct, fun=fun)
    _GLSL.add(Glsl.SAbs, math, fun=M.Abs, kind=ScalarKind.Sint)
    _GLSL.add(Glsl.SSign, math, fun=M.Sign, kind=ScalarKind.Sint)
    _GLSL.add(Glsl.FindILsb, math, fun=M.FirstTrailingBit)


_register()

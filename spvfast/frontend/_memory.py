"""Variables, pointers, loads and stores."""

from __future__ import annotations

from .. import ir
from ..enums import Decoration, MemoryAccess, Op
from ..ir import BinaryOperator as B
from ..ir import Operand
from ..ir._nodes.types import HANDLE_TYPES
from ._composites import indexed, wide_product
from ._context import Context, Meaning
from ._errors import Malformed, unsupported
from ._handlers import Form, Handlers
from ._interface import Split
from ._mesh_outputs import MeshOutput
from ._meshes import step_into, store_whole
from ._qualifiers import COHERENT, VOLATILE
from ._source import number

MEMORY = Handlers()
_HINTS = int(MemoryAccess.Aligned | MemoryAccess.Nontemporal)
_COHERENT = int(MemoryAccess.MakePointerAvailable | MemoryAccess.MakePointerVisible | MemoryAccess.NonPrivatePointer)
_WITH_PARAMETER = int(MemoryAccess.Aligned | MemoryAccess.MakePointerAvailable | MemoryAccess.MakePointerVisible)


@MEMORY.lifts(Op.Variable, form=Form.Other)
def _variable(f: Context, type_id: int, id: int, storage: int, initializer: int | None = None) -> Operand:
    pointee = f.types.pointer(type_id).pointee
    ty = f.types[pointee]
    if isinstance(ty, (*HANDLE_TYPES, ir.BindingArray)):
        raise unsupported("local variables that hold images or samplers; legalize the module with spirv-opt first")
    constant = None if initializer is None else f.constants[initializer]
    local = f.local(ty, f.source.name(id), constant if isinstance(constant, ir.Literal) else None)
    if initializer is not None and not isinstance(constant, ir.Literal | ir.ZeroValue):
        store(f, local, f.value(initializer))
    return local


@MEMORY.lifts(Op.AccessChain, Op.InBoundsAccessChain, form=Form.Other)
def _access_chain(f: Context, type_id: int, id: int, base: int, *indices: int) -> Meaning:
    meaning = f.meaning(base)
    while isinstance(meaning, MeshOutput) and indices:
        meaning, indices = step_into(f, meaning, indices[0]), indices[1:]
    if isinstance(meaning, Split) and indices:
        member = f.constants.number(indices[0], "member index")
        if member not in range(len(meaning.members)):
            raise Malformed(f"{meaning.ty} has no member {member}")
        meaning, indices = meaning.members[member], indices[1:]
    for index in indices:
        meaning = indexed(f, f.operand(meaning), index)
    return meaning


@MEMORY.lifts(Op.PtrAccessChain, Op.InBoundsPtrAccessChain, form=Form.Other)
def _pointer_chain(f: Context, type_id: int, id: int, base: int, element: int, *indices: int) -> Meaning:
    pointer, step = f.value(base), f.constants.known.get(element)
    if not (isinstance(step, ir.Literal) and step.value == 0):
        ty = f.type_of[pointer]
        if not ir.is_device_address(ty):
            raise unsupported("arithmetic on pointers other than device addresses (capability VariablePointers)")
        stride = number(f.source.decorations(f.source.type_id_of(base) or 0), Decoration.ArrayStride)
        if stride is None:
            raise unsupported("arithmetic on a device address whose type has no ArrayStride")
        advance = _advance if f.declarations.has_64_bit_integers else _advance_by_halves
        pointer = f.bitcast(advance(f, pointer, f.integer(element, ir.ScalarKind.Sint), stride), ty)
    for index in indices:
        pointer = indexed(f, pointer, index)
    return pointer


def _advance(f: Context, address: Operand, count: Operand, stride: int) -> Operand:
    offset = f.binary(B.Multiply, f.bitcast(f.convert(count, ir.i64), ir.u64), f.literal(ir.u64, stride))
    return f.binary(B.Add, f.bitcast(address, ir.u64), offset)


def _advance_by_halves(f: Context, address: Operand, count: Operand, stride: int) -> Operand:
    """The same in two words, for a module whose device need not have 64-bit integers."""
    offset = wide_product(f, f.convert(count, ir.i32), f.literal(ir.i32, stride))
    halves, (low, high) = f.bitcast(address, ir.vec2u), (f.cast(half, ir.u32) for half in offset)
    total = f.binary(B.Add, f.part(halves, 0), low)
    carry = f.convert(f.binary(B.Less, total, low), ir.u32)
    return f.compose(ir.vec2u, [total, f.binary(B.Add, f.binary(B.Add, f.part(halves, 1), high), carry)])


def apply_access(f: Context, meaning: Meaning, mask: int) -> None:
    """Honour the memory operands of an access."""
    if unknown := mask & ~(_HINTS | _COHERENT | MemoryAccess.Volatile.value):
        raise unsupported(f"memory operand {MemoryAccess(unknown)}")
    if mask & ~_HINTS:
        f.require(meaning, COHERENT | (VOLATILE if mask & MemoryAccess.Volatile else 0))


def load(f: Context, meaning: Meaning) -> Operand:
    if isinstance(meaning, Split):
        return f.compose(meaning.ty, [load(f, member) for member in meaning.members])
    return f.load(meaning)


def store(f: Context, meaning: Meaning, value: Operand) -> None:
    if isinstance(meaning, Split):
        for index, member in enumerate(meaning.members):
            store(f, member, f.part(value, index))
    elif isinstance(meaning, MeshOutput):
        store_whole(f, meaning, value)
    else:
        place = f.operand(meaning)
        f.do(ir.Store(place, f.cast(value, f.typifier.pointer(place).base)))


@MEMORY.lifts(Op.Load, form=Form.Other)
def _load(f: Context, type_id: int, id: int, pointer: int, mask: int = 0, *parameters: int) -> Operand:
    meaning = f.meaning(pointer)
    if mask:
        apply_access(f, meaning, mask)
    return load(f, meaning)


@MEMORY.lifts(Op.Store, form=Form.Statement)
def _store(f: Context, pointer: int, value: int, mask: int = 0, *parameters: int) -> None:
    meaning = f.meaning(pointer)
    if mask:
        apply_access(f, meaning, mask)
    store(f, meaning, f.value(value))


@MEMORY.lifts(Op.CopyMemory, form=Form.Statement)
def _copy_memory(f: Context, target: int, source: int, mask: int = 0, *rest: int) -> None:
    source_mask = (*rest[(mask & _WITH_PARAMETER).bit_count() :], mask)[0]
    apply_access(f, f.meaning(target), mask)
    apply_access(f, f.meaning(source), source_mask)
    store(f, f.meaning(target), load(f, f.meaning(source)))


@MEMORY.lifts(Op.ArrayLength)
def _array_length(f: Context, ty: ir.Type, block: int, member: int) -> Operand:
    return f.convert(f.add(ir.ArrayLength(f.add(ir.AccessIndex(f.value(block), member)))), ty)

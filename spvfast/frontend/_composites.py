"""Putting composites together and taking them apart."""

from __future__ import annotations

from functools import partial, reduce

from .. import ir
from ..enums import Op
from ..errors import LimitError
from ..ir import BinaryOperator as B
from ..ir import Operand, ScalarKind
from ._context import Context, Meaning
from ._errors import Malformed, unsupported
from ._expressions import with_kind, zero_of
from ._handlers import Form, Handlers
from ._qualifiers import NON_UNIFORM, needs_of

COMPOSITES = Handlers()
_FEW_PARTS = 16
_UNDEFINED_COMPONENT = 0xFFFFFFFF
_MAX_COPY_PARTS = 1 << 16


@COMPOSITES.lifts(Op.CopyObject, form=Form.Other)
def _copy(f: Context, type_id: int, id: int, original: int) -> Meaning:
    return f.meaning(original)


@COMPOSITES.lifts(Op.CompositeConstruct)
def _construct(f: Context, ty: ir.Type, *ids: int) -> Operand:
    parts = [f.value(id) for id in ids]
    if isinstance(ty, ir.CooperativeMatrix):
        if [repr(f.typifier.constant(part)) for part in parts] != [repr(zero_of(ty.scalar))]:
            raise unsupported("cooperative matrices filled with anything but zero")
        return f.add(ir.ZeroValue(ty))
    if isinstance(ty, ir.Array) and isinstance(ty.size, ir.Pending):
        raise unsupported("constructors for arrays whose length is a specialization constant")
    if not isinstance(ty, ir.Vector) and len(parts) == ir.part_count(ty):
        parts = [f.cast(part, ir.part_type(ty, index)) for index, part in enumerate(parts)]
    return f.compose(ty, parts)


@COMPOSITES.lifts(Op.CompositeConstructReplicateEXT)
def _replicate(f: Context, ty: ir.Type, id: int) -> Operand:
    return _construct(f, ty, *[id] * min(ir.part_count(ty) or 1, _MAX_COPY_PARTS))


@COMPOSITES.lifts(Op.CompositeExtract)
def _extract(f: Context, ty: ir.Type, composite: int, *path: int) -> Operand:
    return reduce(f.part, path, _composite(f, composite))


def _composite(f: Context, id: int) -> Operand:
    value = f.value(id)
    if isinstance(f.type_of[value], ir.CooperativeMatrix):
        raise unsupported("access to the elements of a cooperative matrix")
    return value


@COMPOSITES.lifts(Op.CompositeInsert)
def _insert(f: Context, ty: ir.Type, part: int, composite: int, *path: int) -> Operand:
    return _replaced(f, _composite(f, composite), path, f.value(part))


def _replaced(f: Context, whole: Operand, path: tuple[int, ...], new: Operand) -> Operand:
    ty = f.type_of[whole]
    if not path:
        return f.cast(new, ty)
    count = ir.part_count(ty)
    if count is None or count > _FEW_PARTS:
        place = local = f.local(ty)
        for index in path:
            place = f.add(ir.AccessIndex(place, index))
        f.do(ir.Store(local, whole))
        f.do(ir.Store(place, new))
        return f.add(ir.Load(local))
    changed = _replaced(f, f.part(whole, path[0]), path[1:], new)
    return f.compose(ty, [changed if index == path[0] else f.part(whole, index) for index in range(count)])


@COMPOSITES.lifts(Op.VectorShuffle)
def _shuffle(f: Context, ty: ir.Type, left: int, right: int, *selectors: int) -> Operand:
    first, second = f.value(left), f.value(right)
    size = ir.component_count(f.type_of[first])
    pattern = [0 if selector == _UNDEFINED_COMPONENT else selector for selector in selectors]
    if left == right and size:
        pattern = [selector % size for selector in pattern]
    if all(selector < size for selector in pattern):
        return f.swizzle(first, pattern)
    if all(selector >= size for selector in pattern):
        return f.swizzle(second, [selector - size for selector in pattern])
    return f.compose(ty, [f.part(first, n) if n < size else f.part(second, n - size) for n in pattern])


def indexed(f: Context, base: Operand, id: int) -> Operand:
    """The part of a value, or a pointer to the part, that the id's value selects."""
    ty = f.type_of[base]
    whole = ty.base if isinstance(ty, ir.Pointer) else ty
    if isinstance(whole, ir.CooperativeMatrix):
        raise unsupported("access to the elements of a cooperative matrix")
    constant = f.constants.known.get(id)
    if not (isinstance(constant, ir.Literal) and type(constant.value) is int):
        element = f.add(ir.Access(base, f.index(id)))
        if isinstance(whole, ir.BindingArray):
            f.require(element, needs_of(f.source.decorations(id)) & NON_UNIFORM)
        return element
    if 0 <= constant.value < (ir.part_count(whole) or 1 << 31) or isinstance(whole, ir.Struct):
        return f.add(ir.AccessIndex(base, constant.value))
    # SPIR-V allows a constant index that is out of range, if it never runs. The IR allows it only if computed.
    index = f.literal(ir.u32, constant.value & 0xFFFFFFFF if -(1 << 31) <= constant.value < 1 << 32 else 0xFFFFFFFF)
    return f.add(ir.Access(base, f.add(ir.As(index, ir.i32, bitcast=True))))


@COMPOSITES.lifts(Op.VectorExtractDynamic)
def _extract_dynamic(f: Context, ty: ir.Type, vector: int, index: int) -> Operand:
    return indexed(f, f.value(vector), index)


@COMPOSITES.lifts(Op.VectorInsertDynamic)
def _insert_dynamic(f: Context, ty: ir.Type, vector: int, component: int, index: int) -> Operand:
    size = ir.component_count(ty)
    positions = f.literal(ir.Vector(size, ir.u32), list(range(size)))
    chosen = f.binary(B.Equal, positions, f.splat(f.cast(f.index(index), ir.u32), size))
    return f.add(ir.Select(chosen, f.splat(f.value(component), size), f.value(vector)))


@COMPOSITES.lifts(Op.CopyLogical)
def _copy_logical(f: Context, ty: ir.Type, id: int) -> Operand:
    return _relaid(f, f.value(id), ty, len(f.nodes) + _MAX_COPY_PARTS)


def _relaid(f: Context, value: Operand, ty: ir.Type, limit: int) -> Operand:
    """``value`` as a type that differs from its own only in names and layout."""
    found = f.type_of[value]
    if found is ty or not isinstance(ty, ir.Array | ir.Struct):
        return f.cast(value, ty)
    if len(f.nodes) > limit:
        raise LimitError(f"copying it takes more than {_MAX_COPY_PARTS} steps, which is the limit")
    count = ir.part_count(ty)
    if type(found) is not type(ty) or ir.part_count(found) != count:
        raise unsupported(f"way to copy {found} to {ty}, whose parts do not match")
    if isinstance(ty, ir.Array) and (count is None or count > _FEW_PARTS):
        return _relaid_in_a_loop(f, value, ty, limit)
    return f.compose(ty, [_relaid(f, f.part(value, n), ir.part_type(ty, n), limit) for n in range(count or 0)])


def _relaid_in_a_loop(f: Context, value: Operand, ty: ir.Array, limit: int) -> Operand:
    size = ty.size
    length = f.add(ir.OverrideRef(size.override)) if isinstance(size, ir.Pending) else f.literal(ir.u32, size)
    length = f.cast(length, ir.u32)
    source, target, counter = f.local(f.type_of[value]), f.local(ty), f.local(ir.u32, "index")
    f.do(ir.Store(source, value))
    f.do(ir.Store(counter, f.literal(ir.u32, 0)))
    with f.block() as body:
        index = f.add(ir.Load(counter))
        element = _relaid(f, f.add(ir.Load(f.add(ir.Access(source, index)))), ty.base, limit)
        f.do(ir.Store(f.add(ir.Access(target, index)), element))
        following = f.binary(B.Add, index, f.literal(ir.u32, 1))
        f.do(ir.Store(counter, following))
        done = f.binary(B.GreaterEqual, following, length)
    f.nest(partial(ir.Loop, break_if=done), done, body)
    return f.add(ir.Load(target))


def pair(f: Context, ty: ir.Type, first: Operand, second: Operand) -> Operand:
    """The struct that an instruction with two results gives."""
    if not isinstance(ty, ir.Struct) or len(ty.members) != 2:
        raise Malformed(f"its type is {ty}; it must be a struct of two members")
    return f.compose(ty, [f.cast(first, ty.members[0].ty), f.cast(second, ty.members[1].ty)])


@COMPOSITES.lifts(Op.IAddCarry)
def _add_with_carry(f: Context, ty: ir.Type, left: int, right: int) -> Operand:
    first = f.integer(left, ScalarKind.Uint)
    total = f.binary(B.Add, first, f.integer(right, ScalarKind.Uint))
    return pair(f, ty, total, f.convert(f.binary(B.Less, total, first), f.type_of[total]))


@COMPOSITES.lifts(Op.ISubBorrow)
def _subtract_with_borrow(f: Context, ty: ir.Type, left: int, right: int) -> Operand:
    first, second = f.integer(left, ScalarKind.Uint), f.integer(right, ScalarKind.Uint)
    borrow = f.convert(f.binary(B.Less, first, second), f.type_of[first])
    return pair(f, ty, f.binary(B.Subtract, first, second), borrow)


def _multiply_extended(f: Context, ty: ir.Type, left: int, right: int, *, kind: ScalarKind) -> Operand:
    return pair(f, ty, *wide_product(f, f.integer(left, kind), f.integer(right, kind)))


def wide_product(f: Context, first: Operand, second: Operand) -> tuple[Operand, Operand]:
    """The low and the high half of a product, by long multiplication. High halves carry the sign, if there is one."""
    whole = f.type_of[first]
    bits, unsigned = 4 * whole.byte_size // ir.component_count(whole), with_kind(whole, ScalarKind.Uint)
    half, mask = f.literal(with_kind(whole, ScalarKind.Uint, 4), bits), f.literal(whole, (1 << bits) - 1)
    add, times = partial(f.binary, B.Add), partial(f.binary, B.Multiply)

    def low(value: Operand) -> Operand:
        return f.binary(B.And, value, mask)

    def high(value: Operand) -> Operand:
        return f.binary(B.ShiftRight, value, half)

    carry = f.cast(high(f.cast(times(low(first), low(second)), unsigned)), whole)
    middle = add(times(high(first), low(second)), carry)
    other_middle = add(times(low(first), high(second)), low(middle))
    top = add(add(times(high(first), high(second)), high(middle)), high(other_middle))
    return times(first, second), top


COMPOSITES.add(Op.UMulExtended, _multiply_extended, kind=ScalarKind.Uint)
COMPOSITES.add(Op.SMulExtended, _multiply_extended, kind=ScalarKind.Sint)

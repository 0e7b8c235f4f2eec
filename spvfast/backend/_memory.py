"""Loads and stores, which convert between the flavour of the memory and the plain one of values."""

from __future__ import annotations

from collections.abc import Iterator

from .. import ir
from ..enums import Capability, Decoration, MemoryAccess, MemorySemantics, Op, Scope
from ..ir._validation.statement_rules import GROUP_SPACES
from ..module import Id
from ._access import INTO_SPILL, Path, Place, Root, chain, resolve
from ._code import Blocks, Code
from ._options import BoundsCheckPolicy
from ._types import EXPLICIT, PLAIN, STD140, Flavour

_LOAD, _STORE = Op.Load, Op.Store
_FUNCTION, _PHYSICAL = ir.AddressSpace.Function, ir.AddressSpace.PhysicalStorage
_SHARED_SPACES = frozenset({ir.AddressSpace.Storage, ir.AddressSpace.WorkGroup, _PHYSICAL})
_VOLATILE = ir.MemoryDecorations.VOLATILE
_AGGREGATES, _SIMPLE = (ir.Array, ir.Struct), (ir.Scalar, ir.Vector)


def load(code: Blocks, place: Place) -> Id:
    root, steps = place
    if not steps and root.space is _FUNCTION:
        return code.emit(_LOAD, code.type_ids[root.ty], root.id)
    path = resolve(code, place)
    if type(path.ty) in _AGGREGATES and _goes_by_parts(code, path):
        return _load_by_parts(code, place, path.ty)
    value = (
        _read(code, path)
        if path.condition is None
        else code.guarded(path.ty, path.condition, lambda: _read(code, path))
    )
    if not path.rest:
        return value
    temporary = spill_root(code.variable(path.ty), path.ty, root.policy)
    code.builder.store(temporary.id, value)
    return load(code, (temporary, path.rest))


def store(code: Blocks, place: Place, value: Id) -> None:
    root, steps = place
    if not steps and root.space is _FUNCTION:
        code.emit(_STORE, root.id, value)
        return
    path = resolve(code, place)
    if type(path.ty) in _AGGREGATES and _goes_by_parts(code, path):
        _store_by_parts(code, place, path.ty, value)
    elif path.condition is None:
        _write(code, path, value)
    else:
        with code.only_if(path.condition):
            _write(code, path, value)


def spill_root(variable: Id, ty: ir.Type, policy: BoundsCheckPolicy) -> Root:
    """A variable that holds a value so that it can be indexed."""
    return Root(variable, ty, _FUNCTION, policy, adjustment=INTO_SPILL)


def _read(code: Blocks, path: Path) -> Id:
    ty = path.ty
    if type(ty) is ir.Atomic:
        return code.op(Op.AtomicLoad, ty, chain(code, path), *atomic_operands(code, path.root, ty.scalar))
    if type(ty) in _SIMPLE and path.root.is_simple:
        return code.emit(_LOAD, code.type_ids[ty], chain(code, path))
    is_narrow = _is_narrow(code, path)
    if path.first_column is not None or (is_narrow and type(ty) is ir.Matrix):
        return code.op(Op.CompositeConstruct, ty, *[_read(code, column) for column in _columns(code, path)])
    pointer, operands = chain(code, path), memory_operands(code, path, writing=False)
    if is_narrow:
        return code.widen(ty, code.emit(_LOAD, code.context.types.id(ty, EXPLICIT), pointer, *operands))
    if path.flavour is not STD140 and type(ty) not in _AGGREGATES:
        return code.emit(_LOAD, code.type_ids[ty], pointer, *operands)
    value = code.emit(_LOAD, code.context.types.id(ty, path.flavour, path.block), pointer, *operands)
    return _convert(code, value, ty, path.flavour, path.block, to_plain=True)


def _is_narrow(code: Code, path: Path) -> bool:
    """Whether the memory has scalars that are narrower than those of the value."""
    types = code.context.types
    return bool(types.widened) and path.root.flavour is not PLAIN and types.holds_widened(path.ty)


def _columns(code: Code, path: Path) -> Iterator[Path]:
    first = path.first_column or 0
    for index in range(first, first + (ir.part_count(path.ty) or 0)):
        column = Path(path.root)
        column.ty, column.flavour, column.block = ir.part_type(path.ty), PLAIN, None
        column.indices = [*path.indices, code.u32[index]]
        yield column


def _write(code: Blocks, path: Path, value: Id) -> None:
    ty, is_narrow = path.ty, _is_narrow(code, path)
    if is_narrow and type(ty) is ir.Matrix:
        for column, part in zip(_columns(code, path), code.split(ty, value), strict=True):
            _write(code, column, part)
        return
    pointer = chain(code, path)
    if type(ty) is ir.Atomic:
        code.emit(Op.AtomicStore, pointer, *atomic_operands(code, path.root, ty.scalar), value)
    else:
        value = (
            code.narrow(ty, value) if is_narrow else _convert(code, value, ty, path.flavour, path.block, to_plain=False)
        )
        code.emit(_STORE, pointer, value, *memory_operands(code, path, writing=True))


def memory_operands(code: Code, path: Path, *, writing: bool) -> tuple[int, ...]:
    """Volatility, the alignment of a device address, and what makes an access visible in the Vulkan memory model."""
    root, context = path.root, code.context
    if root.space is not _PHYSICAL and not root.memory and not context.vulkan_memory_model:
        return ()
    mask, parameters = MemoryAccess.Volatile if root.memory & _VOLATILE else MemoryAccess.NONE, []
    if root.space is _PHYSICAL:
        mask |= MemoryAccess.Aligned
        parameters.append(8 if context.types.holds_address[path.ty] else max(s.width for s in path.ty.scalars))
    if context.vulkan_memory_model and (root.memory or root.space in _SHARED_SPACES):
        mask |= MemoryAccess.NonPrivatePointer
        if root.memory:
            mask |= MemoryAccess.MakePointerAvailable if writing else MemoryAccess.MakePointerVisible
            parameters.append(_scope(code, root))
    return (mask, *parameters) if mask else ()


def _scope(code: Code, root: Root) -> Id:
    return code.u32[Scope.Workgroup] if root.space in GROUP_SPACES else code.context.device_scope


def atomic_operands(code: Code, root: Root, scalar: ir.Scalar) -> tuple[Id, Id]:
    """The scope and semantics of a relaxed atomic."""
    if scalar.width == 8:
        code.require(f"an atomic on {scalar}", Capability.Int64Atomics)
    volatile = code.context.vulkan_memory_model and root.memory & _VOLATILE
    return _scope(code, root), code.u32[int(MemorySemantics.Volatile) if volatile else 0]


def _copies_logically(code: Code, flavour: Flavour) -> bool:
    return flavour is EXPLICIT and code.context.target.version >= (1, 4)


def _goes_by_parts(code: Code, path: Path) -> bool:
    converts = path.flavour is not PLAIN and not _copies_logically(code, path.flavour)
    return (converts and code.context.types.holds_long_array[path.ty]) or _is_narrow(code, path)


def _load_by_parts(code: Blocks, place: Place, ty: ir.Type) -> Id:
    root, steps = place
    if not isinstance(ty, ir.Array):
        members = [load(code, (root, (*steps, index))) for index in range(ir.part_count(ty) or 0)]
        return code.op(Op.CompositeConstruct, ty, *members)
    array = code.variable(ty)
    with code.each_index(ty) as index:
        element = load(code, (root, (*steps, index)))
        code.builder.store(code.element(array, ty, index), element)
    return code.op(Op.Load, ty, array)


def _store_by_parts(code: Blocks, place: Place, ty: ir.Type, value: Id) -> None:
    root, steps = place
    if not isinstance(ty, ir.Array):
        for number, member in enumerate(code.split(ty, value)):
            store(code, (root, (*steps, number)), member)
        return
    array = code.variable(ty)
    code.builder.store(array, value)
    with code.each_index(ty) as index:
        store(code, (root, (*steps, index)), code.op(Op.Load, ty.base, code.element(array, ty, index)))


def _convert(code: Code, value: Id, ty: ir.Type, flavour: Flavour, block: Decoration | None, *, to_plain: bool) -> Id:
    """A value of the memory's flavour as a plain one, or the other way."""
    if flavour is PLAIN or (flavour is EXPLICIT and type(ty) not in _AGGREGATES):
        return value
    context = code.context
    result_type = code.type_ids[ty] if to_plain else context.types.id(ty, flavour, block)
    if _copies_logically(code, flavour):
        return code.builder.copy_logical(result_type, value)
    key = ty, flavour, block, to_plain
    if key not in context.converters:
        context.converters[key] = _write_converter(Blocks(context), *key)
    return code.builder.function_call(result_type, context.converters[key], value)


def _write_converter(code: Blocks, ty: ir.Type, flavour: Flavour, block: Decoration | None, to_plain: bool) -> Id:
    """A function that takes a value apart and puts it together in the other flavour."""
    types, function = code.context.types, code.builder.new_id()
    source, result = types.id(ty, flavour, block), types.id(ty)
    if not to_plain:
        source, result = result, source
    code.context.names.invent(function, f"{types.label(ty)}_{'from' if to_plain else 'to'}_{flavour.name.lower()}")
    (whole,) = code.begin_function(function, result, [source])

    def part(index: int, part_type: ir.Type, part_flavour: Flavour) -> Id:
        value = code.builder.composite_extract(types.id(part_type, part_flavour if to_plain else PLAIN), whole, index)
        return _convert(code, value, part_type, part_flavour, None, to_plain=to_plain)

    def columns(matrix: ir.Matrix, first: int) -> list[Id]:
        return [part(first + column, matrix.column, PLAIN) for column in range(matrix.columns)]

    def member(index: int, declared: ir.StructMember) -> Id:
        if isinstance(declared.ty, ir.Matrix) and types.split_columns(declared, flavour):
            return code.op(Op.CompositeConstruct, declared.ty, *columns(declared.ty, index))
        return part(index, declared.ty, types.member_flavour(declared, flavour))

    if isinstance(ty, ir.Struct):
        parts = list(map(member, types.twin_indices[ty] if flavour is STD140 else range(len(ty.members)), ty.members))
    elif isinstance(ty, ir.Matrix):
        parts = columns(ty, 0)
    else:
        parts = [part(index, ir.part_type(ty), flavour) for index in range(ir.part_count(ty) or 0)]
    code.builder.return_value(code.builder.composite_construct(result, *parts))
    code.builder.function_end()
    return function

"""The built-in functions in which invocations act together: atomics, barriers, subgroups and cooperative matrices."""

from __future__ import annotations

from functools import partial

from ... import ir
from ...errors import ValidationError
from ...ir._wgsl_words import ATOMIC_NAMES
from .calls import RESULT, Arguments, BuiltInFunction
from .code import Code
from .operators import as_unsigned, element
from .values import Address, Constant, Value, concrete

_A, _G, _S, _Scan = ir.AtomicFunction, ir.GatherMode, ir.SubgroupOperation, ir.CollectiveOperation
_ATOMICS = {**{fun: fun.name for fun in _A}, **ATOMIC_NAMES, _A.CompareExchange: "CompareExchangeWeak"}
_BARRIERS = {
    "storageBarrier": ir.Barrier.STORAGE,
    "workgroupBarrier": ir.Barrier.WORK_GROUP,
    "textureBarrier": ir.Barrier.TEXTURE,
    "subgroupBarrier": ir.Barrier.SUB_GROUP,
}
_COLLECTIVES = {
    **{f"subgroup{op.name}": (op, _Scan.Reduce) for op in _S if op is not _S.AllEqual},
    **{f"subgroupInclusive{op.name}": (op, _Scan.InclusiveScan) for op in (_S.Add, _S.Mul)},
    **{f"subgroupExclusive{op.name}": (op, _Scan.ExclusiveScan) for op in (_S.Add, _S.Mul)},
}
_GATHERS = {f"q{mode.name[1:]}" if mode.name.startswith("Quad") else f"subgroup{mode.name}": mode for mode in _G}
_BROADCASTS = (_G.Broadcast, _G.QuadBroadcast)
_SHUFFLES = (_G.Shuffle, _G.ShuffleXor, _G.ShuffleUp, _G.ShuffleDown)


def _atomic(fun: ir.AtomicFunction, code: Code, arguments: Arguments) -> Value | None:
    pointer = arguments.pointer("the atomic")
    cell = pointer.ty.base
    if not isinstance(cell, ir.Atomic):
        raise ValidationError(f"{arguments.name} needs a pointer to an atomic, not to {cell}")
    if not (pointer.is_writable or fun is _A.Load):
        raise ValidationError(f"{arguments.name} writes, so its variable must be `read_write`")
    compare = code.handle(arguments.take("the value to compare", cell.scalar)) if fun is _A.CompareExchange else None
    value = None if fun is _A.Load else code.handle(arguments.take("the value", cell.scalar))
    return code.run(ir.AtomicOperation(pointer.handle, fun, value, RESULT, compare))


def _barrier(flags: ir.Barrier, code: Code, arguments: Arguments) -> None:
    code.run(ir.ControlBarrier(flags))


def _uniform_load(code: Code, arguments: Arguments) -> Value | None:
    return code.run(ir.WorkGroupUniformLoad(arguments.pointer("the variable").handle, RESULT))


def _ballot(code: Code, arguments: Arguments) -> Value | None:
    predicate = code.handle(arguments.take("the predicate", ir.bool_)) if arguments else None
    return code.run(ir.SubgroupBallot(predicate, RESULT))


def _collective(
    op: ir.SubgroupOperation, scan: ir.CollectiveOperation, code: Code, arguments: Arguments
) -> Value | None:
    return code.run(ir.SubgroupCollectiveOperation(op, scan, code.handle(arguments.take("a value")), RESULT))


def _gather(mode: ir.GatherMode, code: Code, arguments: Arguments) -> Value | None:
    value, lane = concrete(arguments.take("a value")), None
    if mode in _BROADCASTS or mode in _SHUFFLES:
        index = as_unsigned(code, arguments.take("the lane"), f"the lane of {arguments.name}")
        if mode in _BROADCASTS and not isinstance(index, Constant):
            raise ValidationError(f"the lane of {arguments.name} must be a constant; subgroupShuffle takes any")
        lane = code.handle(index)
    return code.run(ir.SubgroupGather(mode, code.handle(value), lane, RESULT))


def _tile(code: Code, arguments: Arguments, matrix: ir.Type | None) -> tuple[ir.Operand, ir.Operand, bool]:
    """The first element, the stride, and whether rows lie together. A pointer to an array means its first element."""
    if not isinstance(matrix, ir.CooperativeMatrix):
        raise ValidationError(f"{arguments.name} takes a cooperative matrix, not {matrix}")
    first: Value = arguments.pointer("the first element")
    if isinstance(first, Address) and isinstance(first.ty.base, ir.Array):
        first = element(code, first, Constant(ir.Literal(ir.u32, 0)))
    row_major = arguments.name.endswith("T")
    packed = Constant(ir.Literal(ir.u32, matrix.columns if row_major else matrix.rows))
    stride = as_unsigned(code, arguments.take("the stride"), "the stride") if arguments else packed
    return first.handle, code.handle(stride), row_major


def _cooperative_load(code: Code, arguments: Arguments) -> Value:
    tile = _tile(code, arguments, arguments.template)
    assert isinstance(arguments.template, ir.CooperativeMatrix)
    return code.emit(ir.CooperativeLoad(arguments.template, *tile))


def _cooperative_store(code: Code, arguments: Arguments) -> None:
    matrix = arguments.take("the matrix")
    first, stride, row_major = _tile(code, arguments, matrix.ty)
    code.run(ir.CooperativeStore(first, matrix.handle, stride, row_major))


def _multiply_add(code: Code, arguments: Arguments) -> Value:
    return code.emit(ir.CooperativeMultiplyAdd(*map(code.handle, arguments.all(3))))


FUNCTIONS = {
    **{f"atomic{name}": BuiltInFunction(partial(_atomic, fun), must_use=False) for fun, name in _ATOMICS.items()},
    **{name: BuiltInFunction(partial(_barrier, flags), must_use=False) for name, flags in _BARRIERS.items()},
    **{name: BuiltInFunction(partial(_collective, *operation)) for name, operation in _COLLECTIVES.items()},
    **{name: BuiltInFunction(partial(_gather, mode)) for name, mode in _GATHERS.items()},
    "workgroupUniformLoad": BuiltInFunction(_uniform_load),
    "subgroupBallot": BuiltInFunction(_ballot),
    "subgroupElect": BuiltInFunction(lambda code, arguments: code.run(ir.SubgroupElect(RESULT))),
    **dict.fromkeys(["coopLoad", "coopLoadT"], BuiltInFunction(_cooperative_load, has_template=True)),
    **dict.fromkeys(["coopStore", "coopStoreT"], BuiltInFunction(_cooperative_store, must_use=False)),
    "coopMultiplyAdd": BuiltInFunction(_multiply_add),
}

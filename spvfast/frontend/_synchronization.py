"""Barriers and atomics. The IR has fewer scopes and orderings than SPIR-V, so each takes the next stronger one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .. import ir
from ..enums import MemorySemantics as Semantics
from ..enums import Op, Scope
from ..ir import AtomicFunction as A
from ..ir import Barrier, Operand, ScalarKind
from ._context import Context, Texel
from ._errors import unsupported_member
from ._expressions import with_kind
from ._handlers import Form, Handlers
from ._images import image_type, texel_position
from ._qualifiers import VOLATILE

SYNCHRONIZATION = Handlers()
_MEMORIES = {
    Semantics.UniformMemory: Barrier.STORAGE,
    Semantics.WorkgroupMemory: Barrier.WORK_GROUP,
    Semantics.ImageMemory: Barrier.TEXTURE,
    Semantics.OutputMemory: Barrier.WORK_GROUP,  # That is where the outputs of a mesh stage are.
}
_BOTH_WAYS = Semantics.AcquireRelease | Semantics.SequentiallyConsistent
_NARROW_SCOPES = (Scope.Subgroup, Scope.Invocation)


def _flags(f: Context, scope_id: int, semantics_id: int) -> Barrier:
    """The barrier that orders that memory at that scope, or a wider one. ``STORAGE`` makes it the device's."""
    scope, semantics = f.constants.number(scope_id, "scope"), f.constants.number(semantics_id, "memory semantics")
    flags = Barrier(sum({flag for memory, flag in _MEMORIES.items() if semantics & memory}))
    if Barrier.TEXTURE in flags and scope != Scope.Workgroup:
        flags |= Barrier.STORAGE
    return flags


@SYNCHRONIZATION.lifts(Op.ControlBarrier, form=Form.Statement)
def _control_barrier(f: Context, execution_id: int, scope: int, semantics: int) -> None:
    execution, flags = f.constants.number(execution_id, "scope"), _flags(f, scope, semantics)
    if execution == Scope.Subgroup:
        is_wide = flags and f.constants.number(scope, "scope") not in _NARROW_SCOPES
        flags |= Barrier.SUB_GROUP | (Barrier.STORAGE if is_wide else 0)
    elif execution != Scope.Workgroup:
        raise unsupported_member("barrier with the execution scope", Scope, execution)
    f.do(ir.ControlBarrier(flags))


@SYNCHRONIZATION.lifts(Op.MemoryBarrier, form=Form.Statement)
def _memory_barrier(f: Context, scope: int, semantics: int) -> None:
    if flags := _flags(f, scope, semantics):
        is_narrow = f.constants.number(scope, "scope") in _NARROW_SCOPES
        f.do(ir.MemoryBarrier(flags | Barrier.SUB_GROUP if is_narrow else flags))


_Make = Callable[..., ir.Statement]


def _target(f: Context, pointer: int, semantics: int) -> tuple[_Make, ir.Type]:
    """What makes the statement for an atomic at this pointer, and the type that is there."""
    meaning = f.meaning(pointer)
    make: _Make
    if isinstance(meaning, Texel):
        place = f.reach(meaning.image)
        image = image_type(f, place)
        sample = f.index(meaning.sample) if image.multisampled else None
        make = partial(ir.ImageAtomic, place, *texel_position(f, place, meaning.coordinate), sample=sample)
        ty: ir.Type = image.scalar
    else:
        place = f.operand(meaning)
        make, ty = partial(ir.AtomicOperation, place), f.typifier.pointer(place).base
    if semantics & Semantics.Volatile:
        f.require(place, VOLATILE)
    return make, ty


def _atomic(
    f: Context,
    ty: ir.Type | None,
    pointer: int,
    scope: int,
    semantics_id: int,
    *operands: int,
    fun: A,
    kind: ScalarKind | None = None,
) -> Operand | None:
    """The IR's atomics are relaxed, so a release becomes a barrier before one, and an acquire a barrier after it."""
    semantics = f.constants.number(semantics_id, "memory semantics")
    make, held = _target(f, pointer, semantics)
    values = [f.cast(f.value(id), held) for id in operands[fun is A.CompareExchange :]]
    if not values and fun is not A.Load:
        values = [f.literal(held, 1)]
    operation = partial(make, fun, values[0] if values else None, compare=values[1] if len(values) > 1 else None)
    if semantics & (Semantics.Release | _BOTH_WAYS):
        _memory_barrier(f, scope, semantics_id)
    result = None
    if ty is None:
        f.do(operation())
    elif fun is A.CompareExchange:
        result = f.part(f.result(ir.compare_exchange_result(held), operation), 0)
    elif kind is not None and with_kind(held, kind) is not held:
        result = _against_the_sign(f, make, ir.MathFunction[fun.name], values[0], with_kind(held, kind))
    else:
        result = f.result(held, operation)
    if semantics & (Semantics.Acquire | _BOTH_WAYS):
        _memory_barrier(f, scope, semantics_id)
    return result


def _against_the_sign(f: Context, make: _Make, fun: ir.MathFunction, value: Operand, ty: ir.Type) -> Operand:
    """The minimum or maximum of memory that is read as a ``ty``. The IR goes by the memory's type, so this retries."""
    held = f.type_of[value]
    old = f.local(held, "old")
    f.do(ir.Store(old, f.result(held, partial(make, A.Load, None))))
    with f.block() as body:
        expected = f.add(ir.Load(old))
        new = f.cast(f.math(fun, f.cast(expected, ty), f.cast(value, ty)), held)
        outcome = f.result(ir.compare_exchange_result(held), partial(make, A.CompareExchange, new, compare=expected))
        f.do(ir.Store(old, f.part(outcome, 0)))
        done = f.part(outcome, 1)
        if f.instance.function in f.declarations.fragment_functions:
            # The atomics of a helper invocation have no effect, so it would never succeed.
            done = f.binary(ir.BinaryOperator.LogicalOr, done, f.built_in(ir.BuiltIn.HelperInvocation, ir.bool_))
    f.nest(partial(ir.Loop, break_if=done), done, body)
    return f.add(ir.Load(old))


@SYNCHRONIZATION.lifts(Op.AtomicStore, form=Form.Statement)
def _atomic_store(f: Context, pointer: int, scope: int, semantics: int, value: int) -> None:
    _atomic(f, None, pointer, scope, semantics, value, fun=A.Store)


def _register() -> None:
    for names, fun in {
        "Load": A.Load,
        "Exchange": A.Exchange,
        "CompareExchange": A.CompareExchange,
        "IAdd IIncrement FAddEXT": A.Add,
        "ISub IDecrement": A.Subtract,
        "And": A.And,
        "Or": A.InclusiveOr,
        "Xor": A.ExclusiveOr,
    }.items():
        for name in names.split():
            SYNCHRONIZATION.add(Op[f"Atomic{name}"], _atomic, fun=fun)
    for fun in A.Min, A.Max:
        SYNCHRONIZATION.add(Op[f"AtomicS{fun.name}"], _atomic, fun=fun, kind=ScalarKind.Sint)
        SYNCHRONIZATION.add(Op[f"AtomicU{fun.name}"], _atomic, fun=fun, kind=ScalarKind.Uint)


_register()

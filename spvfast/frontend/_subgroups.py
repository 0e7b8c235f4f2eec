"""What the invocations of a subgroup do together: votes, shuffles, reductions, helpers and cooperative matrices."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from .. import ir
from ..enums import CooperativeMatrixLayout, CooperativeMatrixOperands, GroupOperation, Op, Scope
from ..ir import BinaryOperator as B
from ..ir import CollectiveOperation, GatherMode, Operand, ScalarKind
from ..ir import MathFunction as M
from ..ir import SubgroupOperation as S
from ._context import Context
from ._errors import unsupported, unsupported_member
from ._handlers import Form, Handlers
from ._memory import apply_access

SUBGROUPS = Handlers()
_COLLECTIVES: dict[int, CollectiveOperation] = {
    **{GroupOperation[operation.name]: operation for operation in CollectiveOperation},
    GroupOperation.ClusteredReduce: CollectiveOperation.Reduce,
}
_COUNTED: dict[int, ir.BuiltIn] = {
    GroupOperation.InclusiveScan: ir.BuiltIn.SubgroupLeMask,
    GroupOperation.ExclusiveScan: ir.BuiltIn.SubgroupLtMask,
}
_SWAPS = (GatherMode.QuadSwapX, GatherMode.QuadSwapY, GatherMode.QuadSwapDiagonal)


def _check_scope(f: Context, id: int) -> None:
    if (scope := f.constants.number(id, "scope")) != Scope.Subgroup:
        raise unsupported_member("group operations of the scope", Scope, scope)


@SUBGROUPS.lifts(Op.DemoteToHelperInvocation, form=Form.Statement)
def _demote(f: Context) -> None:
    f.do(ir.Demote())


@SUBGROUPS.lifts(Op.IsHelperInvocationEXT)
def _is_helper(f: Context, ty: ir.Type) -> Operand:
    return f.add(ir.IsHelperInvocation())


@SUBGROUPS.lifts(Op.GroupNonUniformElect)
def _elect(f: Context, ty: ir.Type, scope: int) -> Operand:
    _check_scope(f, scope)
    return f.result(ir.bool_, ir.SubgroupElect)


@SUBGROUPS.lifts(Op.GroupNonUniformBallot)
def _ballot(f: Context, ty: ir.Type, scope: int, predicate: int) -> Operand:
    _check_scope(f, scope)
    return f.result(ir.vec4u, partial(ir.SubgroupBallot, f.value(predicate)))


def _vote(f: Context, ty: ir.Type, scope: int, id: int, *, op: S) -> Operand:
    _check_scope(f, scope)
    return f.result(ir.bool_, partial(ir.SubgroupCollectiveOperation, op, CollectiveOperation.Reduce, f.value(id)))


def _collective(
    f: Context, ty: ir.Type, scope: int, operation: int, id: int, *cluster: int, op: S, kind: ScalarKind | None = None
) -> Operand:
    _check_scope(f, scope)
    if operation not in _COLLECTIVES:
        raise unsupported_member("group operation", GroupOperation, operation)
    value = f.integer(id, kind) if kind else f.value(id)
    size = f.constants.number(cluster[0], "cluster size") if cluster else None
    make = partial(ir.SubgroupCollectiveOperation, op, _COLLECTIVES[operation], value, cluster_size=size)
    return f.result(f.type_of[value], make)


def _gather(f: Context, ty: ir.Type, scope: int, id: int, index: int | None = None, *, mode: GatherMode) -> Operand:
    _check_scope(f, scope)
    value, lane = f.value(id), None if index is None else f.word(index, ScalarKind.Uint)
    if mode is GatherMode.Broadcast and lane is not None and index not in f.constants.known:
        # SPIR-V promises that the index is uniform. This lets the writer see that too, and keep the broadcast.
        lane = f.result(ir.u32, partial(ir.SubgroupGather, GatherMode.BroadcastFirst, lane, None))
    return f.result(f.type_of[value], partial(ir.SubgroupGather, mode, value, lane))


@SUBGROUPS.lifts(Op.GroupNonUniformQuadSwap)
def _quad_swap(f: Context, ty: ir.Type, scope: int, id: int, direction_id: int) -> Operand:
    if (direction := f.constants.number(direction_id, "direction")) not in range(len(_SWAPS)):
        raise unsupported(f"quad swap in the direction {direction}")
    return _gather(f, ty, scope, id, mode=_SWAPS[direction])


def _masked(f: Context, ballot: int, mask: ir.BuiltIn | None) -> Operand:
    """The bits of a ballot that are in that mask, or else those that stand for an invocation at all."""
    if mask is None:
        halves = (f.built_in(half, ir.vec4u) for half in (ir.BuiltIn.SubgroupLtMask, ir.BuiltIn.SubgroupGeMask))
        return f.binary(B.And, f.value(ballot), f.binary(B.InclusiveOr, *halves))
    return f.binary(B.And, f.value(ballot), f.built_in(mask, ir.vec4u))


@SUBGROUPS.lifts(Op.GroupNonUniformInverseBallot)
def _inverse_ballot(f: Context, ty: ir.Type, scope: int, ballot: int) -> Operand:
    _check_scope(f, scope)
    own = f.binary(B.NotEqual, _masked(f, ballot, ir.BuiltIn.SubgroupEqMask), f.literal(ir.vec4u, 0))
    return f.add(ir.Relational(ir.RelationalFunction.Any, own))


@SUBGROUPS.lifts(Op.GroupNonUniformBallotBitExtract)
def _ballot_bit(f: Context, ty: ir.Type, scope: int, ballot: int, index: int) -> Operand:
    _check_scope(f, scope)
    lane = f.word(index, ScalarKind.Uint)
    word = f.add(ir.Access(f.value(ballot), f.binary(B.ShiftRight, lane, f.literal(ir.u32, 5))))
    return f.convert(f.binary(B.And, f.binary(B.ShiftRight, word, lane), f.literal(ir.u32, 1)), ir.bool_)


@SUBGROUPS.lifts(Op.GroupNonUniformBallotBitCount)
def _ballot_count(f: Context, ty: ir.Type, scope: int, operation: int, ballot: int) -> Operand:
    _check_scope(f, scope)
    counts = f.math(M.CountOneBits, _masked(f, ballot, _COUNTED.get(operation)))
    return f.convert(reduce(partial(f.binary, B.Add), [f.part(counts, word) for word in range(4)]), ty)


def _ballot_find(f: Context, ty: ir.Type, scope: int, ballot: int, *, is_lowest: bool) -> Operand:
    """A word without bits gives all ones, which loses as an unsigned minimum and as a signed maximum."""
    _check_scope(f, scope)
    bits = f.value(ballot) if is_lowest else _masked(f, ballot, None)
    found = f.math(M.FirstTrailingBit if is_lowest else M.FirstLeadingBit, bits)
    lanes = f.binary(B.InclusiveOr, found, f.literal(ir.vec4u, [0, 32, 64, 96]))
    lanes = lanes if is_lowest else f.cast(lanes, ir.vec4i)
    return f.convert(reduce(partial(f.math, M.Min if is_lowest else M.Max), [f.part(lanes, n) for n in range(4)]), ty)


def _tile(f: Context, pointer: int, layout_id: int, stride: int | None, mask: int) -> tuple[Operand, Operand, bool]:
    layout = f.constants.number(layout_id, "matrix layout")
    if layout not in (CooperativeMatrixLayout.RowMajorKHR, CooperativeMatrixLayout.ColumnMajorKHR) or stride is None:
        raise unsupported_member("cooperative matrix layout", CooperativeMatrixLayout, layout)
    apply_access(f, f.meaning(pointer), mask)
    return f.value(pointer), f.cast(f.index(stride), ir.u32), layout == CooperativeMatrixLayout.RowMajorKHR


@SUBGROUPS.lifts(Op.CooperativeMatrixLoadKHR)
def _load_matrix(
    f: Context, ty: ir.CooperativeMatrix, pointer: int, layout: int, stride: int | None = None, mask: int = 0, *_: int
) -> Operand:
    return f.add(ir.CooperativeLoad(ty, *_tile(f, pointer, layout, stride, mask)))


@SUBGROUPS.lifts(Op.CooperativeMatrixStoreKHR, form=Form.Statement)
def _store_matrix(
    f: Context, pointer: int, matrix: int, layout: int, stride: int | None = None, mask: int = 0, *_: int
) -> None:
    place, step, row_major = _tile(f, pointer, layout, stride, mask)
    f.do(ir.CooperativeStore(place, f.value(matrix), step, row_major))


@SUBGROUPS.lifts(Op.CooperativeMatrixMulAddKHR)
def _multiply_add(f: Context, ty: ir.Type, a: int, b: int, c: int, mask: int = 0) -> Operand:
    matrices = f.value(a), f.value(b), f.value(c)
    result = f.add(ir.CooperativeMultiplyAdd(*matrices))
    scalars = [next(iter(f.type_of[matrix].scalars)) for matrix in (*matrices, result)]
    if differences := mask ^ sum(1 << bit for bit, scalar in enumerate(scalars) if scalar.kind is ScalarKind.Sint):
        raise unsupported(f"{CooperativeMatrixOperands(differences)} other than as the matrices' types imply")
    return result


def _register() -> None:
    def add(name: str, function: Callable[..., Operand], **options: object) -> None:
        SUBGROUPS.add(Op[f"GroupNonUniform{name}"], function, **options)

    for op in S.All, S.Any, S.AllEqual:
        add(op.name, _vote, op=op)
    for op in S.Add, S.Mul:
        add(f"I{op.name}", _collective, op=op)
        add(f"F{op.name}", _collective, op=op)
    for op in S.Min, S.Max:
        for prefix, kind in ("S", ScalarKind.Sint), ("U", ScalarKind.Uint), ("F", None):
            add(prefix + op.name, _collective, op=op, kind=kind)
    for op in S.And, S.Or, S.Xor:
        add(f"Bitwise{op.name}", _collective, op=op)
        add(f"Logical{op.name}", _collective, op=op)
    for mode in set(GatherMode) - set(_SWAPS):
        add(mode.name, _gather, mode=mode)
    add("BallotFindLSB", _ballot_find, is_lowest=True)
    add("BallotFindMSB", _ballot_find, is_lowest=False)


_register()

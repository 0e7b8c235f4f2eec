"""What a subgroup does together: votes, reductions, exchanges and cooperative matrices."""

from __future__ import annotations

from .. import ir
from ..enums import Capability, CooperativeMatrixLayout, CooperativeMatrixOperands, GroupOperation, Op, Scope
from ..grammar import describe
from ..module import Id
from ._access import chain, resolve
from ._code import sole_scalar
from ._function import FunctionCode
from ._memory import memory_operands
from ._operators import KINDS

_S, _G = ir.SubgroupOperation, ir.GatherMode
_VOTES = {_S.All: Op.GroupNonUniformAll, _S.Any: Op.GroupNonUniformAny, _S.AllEqual: Op.GroupNonUniformAllEqual}
# For signed, unsigned, float and bool arguments.
_REDUCTIONS = {
    _S.Add: ("IAdd", "IAdd", "FAdd", None),
    _S.Mul: ("IMul", "IMul", "FMul", None),
    _S.Min: ("SMin", "UMin", "FMin", None),
    _S.Max: ("SMax", "UMax", "FMax", None),
    _S.And: ("BitwiseAnd", "BitwiseAnd", None, "LogicalAnd"),
    _S.Or: ("BitwiseOr", "BitwiseOr", None, "LogicalOr"),
    _S.Xor: ("BitwiseXor", "BitwiseXor", None, "LogicalXor"),
}
_QUAD_DIRECTIONS = {_G.QuadSwapX: 0, _G.QuadSwapY: 1, _G.QuadSwapDiagonal: 2}
_GATHERS = {
    _G.BroadcastFirst: Op.GroupNonUniformBroadcastFirst,
    _G.Broadcast: Op.GroupNonUniformShuffle,  # OpGroupNonUniformBroadcast would need a constant or uniform index.
    _G.Shuffle: Op.GroupNonUniformShuffle,
    _G.ShuffleXor: Op.GroupNonUniformShuffleXor,
    _G.ShuffleUp: Op.GroupNonUniformShuffleUp,
    _G.ShuffleDown: Op.GroupNonUniformShuffleDown,
    _G.QuadBroadcast: Op.GroupNonUniformQuadBroadcast,
    **dict.fromkeys(_QUAD_DIRECTIONS, Op.GroupNonUniformQuadSwap),
}
_SIGNED_OPERANDS = (
    CooperativeMatrixOperands.MatrixASignedComponentsKHR,
    CooperativeMatrixOperands.MatrixBSignedComponentsKHR,
    CooperativeMatrixOperands.MatrixCSignedComponentsKHR | CooperativeMatrixOperands.MatrixResultSignedComponentsKHR,
)


def _operate(
    code: FunctionCode, opcode: Op, result: int, *operands: int | None, capability: Capability | None = None
) -> None:
    code.require(f"Op{opcode}", capability or describe(opcode).capabilities[0])
    code.ids[result] = code.op(opcode, code.types[result], code.u32[Scope.Subgroup], *operands)


def elect(code: FunctionCode, node: ir.SubgroupElect) -> None:
    _operate(code, Op.GroupNonUniformElect, node.result)


def ballot(code: FunctionCode, node: ir.SubgroupBallot) -> None:
    _operate(
        code, Op.GroupNonUniformBallot, node.result, code.optional(node.predicate) or code.constant(ir.bool_, True)
    )


def collective(code: FunctionCode, node: ir.SubgroupCollectiveOperation) -> None:
    argument = code.ids[node.argument]
    if node.op in _VOTES:
        return _operate(code, _VOTES[node.op], node.result, argument)
    opcode = Op[f"GroupNonUniform{_REDUCTIONS[node.op][KINDS.index(sole_scalar(code.types[node.argument]).kind)]}"]
    if node.cluster_size is None:
        _operate(code, opcode, node.result, GroupOperation[node.collective_op.name], argument)
    else:
        operands = GroupOperation.ClusteredReduce, argument, code.u32[node.cluster_size]
        _operate(code, opcode, node.result, *operands, capability=Capability.GroupNonUniformClustered)


def gather(code: FunctionCode, node: ir.SubgroupGather) -> None:
    index = code.u32[_QUAD_DIRECTIONS[node.mode]] if node.mode in _QUAD_DIRECTIONS else code.optional(node.index)
    _operate(code, _GATHERS[node.mode], node.result, code.ids[node.argument], index)


def _tile_layout(code: FunctionCode, node: ir.CooperativeLoad | ir.CooperativeStore) -> tuple[Id, Id]:
    layout = CooperativeMatrixLayout.RowMajorKHR if node.row_major else CooperativeMatrixLayout.ColumnMajorKHR
    return code.u32[layout], code.ids[node.stride]


def cooperative_load(code: FunctionCode, node: ir.CooperativeLoad, _: int) -> Id:
    path = resolve(code, code.places[node.pointer])
    operands = *_tile_layout(code, node), *memory_operands(code, path, writing=False)
    return code.guarded(
        node.ty, path.condition, lambda: code.op(Op.CooperativeMatrixLoadKHR, node.ty, chain(code, path), *operands)
    )


def cooperative_store(code: FunctionCode, node: ir.CooperativeStore) -> None:
    path = resolve(code, code.places[node.pointer])
    operands = *_tile_layout(code, node), *memory_operands(code, path, writing=True)
    with code.only_if(path.condition):
        code.emit(Op.CooperativeMatrixStoreKHR, chain(code, path), code.ids[node.value], *operands)


def multiply_add(code: FunctionCode, node: ir.CooperativeMultiplyAdd, handle: int) -> Id:
    matrices = node.a, node.b, node.c
    is_signed = [sole_scalar(code.types[matrix]).kind is ir.ScalarKind.Sint for matrix in matrices]
    mask = sum(bit for bit, signed in zip(_SIGNED_OPERANDS, is_signed, strict=True) if signed)
    operands = [code.ids[matrix] for matrix in matrices]
    return code.op(Op.CooperativeMatrixMulAddKHR, code.types[handle], *operands, mask or None)

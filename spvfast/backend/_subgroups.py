"""What a subgroup does together: votes, reductions, exchanges and cooperative matrices."""

from __future__ import annotations

from itertools import accumulate

from .. import ir
from ..enums import Capability, CooperativeMatrixLayout, CooperativeMatrixOperands, GroupOperation, Op, Scope
from ..grammar import describe
from ..module import Id
from ._access import UNCHECKED, Path, Place, chain, resolve, runtime_length
from ._code import sole_scalar
from ._function import FunctionCode
from ._memory import memory_operands
from ._operators import KINDS
from ._types import PLAIN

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
    _G.Broadcast: Op.GroupNonUniformShuffle,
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
    opcode = Op.GroupNonUniformBroadcast if _can_broadcast(code, node) else _GATHERS[node.mode]
    _operate(code, opcode, node.result, code.ids[node.argument], index)
    if node.mode is _G.BroadcastFirst:
        code.subgroup_uniform.add(node.result)


def _can_broadcast(code: FunctionCode, node: ir.SubgroupGather) -> bool:
    """OpGroupNonUniformBroadcast takes a constant index, or from SPIR-V 1.5 a uniform one. A shuffle takes any."""
    target, index = code.context.target, node.index
    if node.mode is not _G.Broadcast or index is None or not target.allows(Capability.GroupNonUniformBallot):
        return False
    source = code.nodes[index]
    if code.literal(index) is not None or (
        isinstance(source, ir.OverrideRef) and code.context.overrides.constant(source.override)
    ):
        return True
    return target.version >= (1, 5) and (index in code.subgroup_uniform or not code.info.non_uniform[index])


def _tile_layout(code: FunctionCode, node: ir.CooperativeLoad | ir.CooperativeStore) -> tuple[Id, Id]:
    layout = CooperativeMatrixLayout.RowMajorKHR if node.row_major else CooperativeMatrixLayout.ColumnMajorKHR
    return code.u32[layout], code.ids[node.stride]


def _tile_path(code: FunctionCode, node: ir.CooperativeLoad | ir.CooperativeStore, matrix: ir.Type) -> Path:
    """The path to a tile's first element. Under either policy, its condition is that the whole tile is in range."""
    assert isinstance(matrix, ir.CooperativeMatrix)
    place = code.places[node.pointer]
    path = resolve(code, place)
    if path.root.policy is UNCHECKED or (room := _elements_from(code, place, path)) is None:
        return path
    lines, line = (matrix.rows, matrix.columns) if node.row_major else (matrix.columns, matrix.rows)
    fits = code.op(Op.UGreaterThanEqual, ir.bool_, room, code.u32[line])
    path.condition = code.both(path.condition, fits)
    if lines > 1:
        # Dividing the room, unlike multiplying the stride, cannot overflow.
        widest = code.op(Op.UDiv, ir.u32, code.op(Op.ISub, ir.u32, room, code.u32[line]), code.u32[lines - 1])
        path.condition = code.both(path.condition, code.op(Op.ULessThanEqual, ir.bool_, code.ids[node.stride], widest))
    return path


def _elements_from(code: FunctionCode, place: Place, path: Path) -> Id | None:
    """How many scalars lie between the end of `path` and that of its array. Arrays of arrays count as one array."""
    root, steps = place
    wholes = list(accumulate(steps[:-1], ir.part_type, initial=root.ty))
    room = code.u32[1]
    for array, index in zip(reversed(wholes), reversed(path.indices), strict=False):
        if not isinstance(array, ir.Array):
            break
        if array.size is None and not root.block:
            return None
        length = runtime_length(code, path) if array.size is None else code.context.types.length(array.size)
        after = code.op(Op.ISub, ir.u32, code.op(Op.ISub, ir.u32, length, index), code.u32[1])
        each = array.stride if root.flavour is not PLAIN else array.base.byte_size
        room = code.op(Op.IAdd, ir.u32, room, code.op(Op.IMul, ir.u32, after, code.u32[each // path.ty.byte_size]))
        if not isinstance(array.size, int):
            break
    return room


def cooperative_load(code: FunctionCode, node: ir.CooperativeLoad, _: int) -> Id:
    path = _tile_path(code, node, node.ty)
    operands = *_tile_layout(code, node), *memory_operands(code, path, writing=False)
    return code.guarded(
        node.ty, path.condition, lambda: code.op(Op.CooperativeMatrixLoadKHR, node.ty, chain(code, path), *operands)
    )


def cooperative_store(code: FunctionCode, node: ir.CooperativeStore) -> None:
    path = _tile_path(code, node, code.types[node.value])
    operands = *_tile_layout(code, node), *memory_operands(code, path, writing=True)
    with code.only_if(path.condition):
        code.emit(Op.CooperativeMatrixStoreKHR, chain(code, path), code.ids[node.value], *operands)


def multiply_add(code: FunctionCode, node: ir.CooperativeMultiplyAdd, handle: int) -> Id:
    matrices = node.a, node.b, node.c
    is_signed = [sole_scalar(code.types[matrix]).kind is ir.ScalarKind.Sint for matrix in matrices]
    mask = sum(bit for bit, signed in zip(_SIGNED_OPERANDS, is_signed, strict=True) if signed)
    operands = [code.ids[matrix] for matrix in matrices]
    return code.op(Op.CooperativeMatrixMulAddKHR, code.types[handle], *operands, mask or None)

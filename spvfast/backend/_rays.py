"""Ray queries.

SPIR-V leaves a query undefined when its steps come in the wrong order. With tracking, each query has a second variable
that says how far it is, and a step that is out of order does nothing or gives zero.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from functools import reduce

from .. import ir
from ..enums import Capability, Op
from ..ir import RayFlags, RayProperty
from ..ir import RayIntersectionKind as Kind
from ..module import Id
from ._function import FunctionCode
from ._images import descriptor
from ._types import TRACKER


class _State(enum.IntEnum):
    Unstarted = 0
    Finished = 1
    Started = 2
    AtCandidate = 3


_GETTERS = {
    "t": Op.RayQueryGetIntersectionTKHR,
    "instance_custom_data": Op.RayQueryGetIntersectionInstanceCustomIndexKHR,
    "instance_index": Op.RayQueryGetIntersectionInstanceIdKHR,
    "sbt_record_offset": Op.RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR,
    "geometry_index": Op.RayQueryGetIntersectionGeometryIndexKHR,
    "primitive_index": Op.RayQueryGetIntersectionPrimitiveIndexKHR,
    "barycentrics": Op.RayQueryGetIntersectionBarycentricsKHR,
    "front_face": Op.RayQueryGetIntersectionFrontFaceKHR,
    "object_to_world": Op.RayQueryGetIntersectionObjectToWorldKHR,
    "world_to_object": Op.RayQueryGetIntersectionWorldToObjectKHR,
}
_OF_THE_RAY = {
    RayProperty.Flags: Op.RayQueryGetRayFlagsKHR,
    RayProperty.TMin: Op.RayQueryGetRayTMinKHR,
    RayProperty.WorldOrigin: Op.RayQueryGetWorldRayOriginKHR,
    RayProperty.WorldDirection: Op.RayQueryGetWorldRayDirectionKHR,
}
_IN_OBJECT_SPACE = {
    RayProperty.ObjectOrigin: Op.RayQueryGetIntersectionObjectRayOriginKHR,
    RayProperty.ObjectDirection: Op.RayQueryGetIntersectionObjectRayDirectionKHR,
}
_SKIPS = RayFlags.SKIP_TRIANGLES | RayFlags.SKIP_AABBS
# A ray may have at most one flag of each set.
_EXCLUSIVE_FLAGS = (
    _SKIPS,
    RayFlags.SKIP_TRIANGLES | RayFlags.CULL_BACK_FACING | RayFlags.CULL_FRONT_FACING,
    RayFlags.FORCE_OPAQUE | RayFlags.FORCE_NO_OPAQUE | RayFlags.CULL_OPAQUE | RayFlags.CULL_NO_OPAQUE,
)


class _Query:
    """A query's variable. Its tracker, if it has one, holds the `_State` and the bits of the ray's tmax."""

    def __init__(self, code: FunctionCode, handle: int) -> None:
        root = code.places[handle][0]
        self.code, self.id, self.tracker = code, root.id, root.tracker

    def tracked(self, index: int) -> Id:
        return self.code.op(Op.CompositeExtract, ir.u32, self.code.op(Op.Load, TRACKER, self.tracker), index)

    def has_reached(self, state: _State) -> Id | None:
        code = self.code
        return self.tracker and code.op(Op.UGreaterThanEqual, ir.bool_, self.tracked(0), code.u32[int(state)])

    def track(self, state: Id, tmax: Id) -> None:
        self.code.emit(Op.Store, self.tracker, self.code.op(Op.CompositeConstruct, TRACKER, state, tmax))

    def get(self, opcode: Op, ty: ir.Type, committed: bool) -> Id:
        return self.code.op(opcode, ty, self.id, self.code.u32[int(committed)])

    def kind(self, committed: bool) -> Id:
        code = self.code

        def read() -> Id:
            number = self.get(Op.RayQueryGetIntersectionTypeKHR, ir.u32, committed)
            if committed:
                return number
            is_triangle = code.op(Op.IEqual, ir.bool_, number, code.u32[0])
            return code.op(Op.Select, ir.u32, is_triangle, code.u32[int(Kind.TRIANGLE)], code.u32[int(Kind.AABB)])

        return code.guarded(ir.u32, self.has_reached(_State.Finished if committed else _State.AtCandidate), read)

    def is_kind(self, kind: Id, wanted: Kind | None) -> Id:
        """With None, whether there is an intersection at all."""
        code = self.code
        return code.op(Op.IEqual if wanted else Op.INotEqual, ir.bool_, kind, code.u32[int(wanted or Kind.NONE)])


def _all(code: FunctionCode, conditions: list[Id]) -> Id:
    return reduce(lambda first, second: code.op(Op.LogicalAnd, ir.bool_, first, second), conditions)


def _is_sound(code: FunctionCode, flags: Id, tmin: Id, tmax: Id, origin: Id, direction: Id) -> Id:
    """Whether Vulkan defines what a ray does."""
    bools = ir.Vector(3, ir.bool_)
    conditions = [code.op(Op.FOrdLessThanEqual, ir.bool_, *pair) for pair in ((code.zero(ir.f32), tmin), (tmin, tmax))]
    for vector in origin, direction:
        is_odd = code.op(Op.LogicalOr, bools, code.op(Op.IsNan, bools, vector), code.op(Op.IsInf, bools, vector))
        conditions.append(code.op(Op.LogicalNot, ir.bool_, code.op(Op.Any, ir.bool_, is_odd)))
    for exclusive in _EXCLUSIVE_FLAGS:
        count = code.op(Op.BitCount, ir.u32, code.op(Op.BitwiseAnd, ir.u32, flags, code.u32[int(exclusive)]))
        conditions.append(code.op(Op.ULessThanEqual, ir.bool_, count, code.u32[1]))
    return _all(code, conditions)


def _known_flags(code: FunctionCode, ray: int) -> int | None:
    node, whole = code.nodes[ray], code.literal(ray)
    flags: int | None = code.literal(node.components[0]) if isinstance(node, ir.Compose) else whole and whole[0]
    return flags


def initialize(code: FunctionCode, node: ir.RayQueryInitialize) -> None:
    query, scene = _Query(code, node.query), descriptor(code, node.acceleration_structure)
    flags, mask, tmin, tmax, origin, direction = code.split(ir.RayDesc, code.ids[node.descriptor])
    if (known := _known_flags(code, node.descriptor)) is None or known & _SKIPS:
        code.require("a ray that may skip triangles or boxes", Capability.RayTraversalPrimitiveCullingKHR)
    starts = query.tracker and code.both(scene.condition, _is_sound(code, flags, tmin, tmax, origin, direction))
    with code.only_if(starts):
        code.emit(Op.RayQueryInitializeKHR, query.id, scene.id, flags, mask, origin, tmin, direction, tmax)
    if starts:
        state = code.op(Op.Select, ir.u32, starts, code.u32[int(_State.Started)], code.u32[int(_State.Unstarted)])
        query.track(state, code.bitcast(ir.u32, tmax))


def proceed(code: FunctionCode, node: ir.RayQueryProceed) -> None:
    query = _Query(code, node.query)

    def step() -> Id:
        goes_on = code.op(Op.RayQueryProceedKHR, ir.bool_, query.id)
        if query.tracker:
            states = code.u32[int(_State.AtCandidate)], code.u32[int(_State.Finished)]
            query.track(code.op(Op.Select, ir.u32, goes_on, *states), query.tracked(1))
        return goes_on

    code.ids[node.result] = code.guarded(ir.bool_, query.has_reached(_State.Started), step)


def confirm(code: FunctionCode, node: ir.RayQueryConfirmIntersection) -> None:
    query = _Query(code, node.query)
    with code.only_if(query.tracker and query.is_kind(query.kind(committed=False), Kind.TRIANGLE)):
        code.emit(Op.RayQueryConfirmIntersectionKHR, query.id)


def generate(code: FunctionCode, node: ir.RayQueryGenerateIntersection) -> None:
    query, hit_t = _Query(code, node.query), code.ids[node.hit_t]

    def is_in_range() -> Id:
        is_hit, tmax = query.is_kind(query.kind(committed=True), None), code.bitcast(ir.f32, query.tracked(1))
        limit = code.choose(ir.f32, is_hit, lambda: query.get(_GETTERS["t"], ir.f32, committed=True), tmax)
        tmin = code.op(_OF_THE_RAY[RayProperty.TMin], ir.f32, query.id)
        return _all(code, [code.op(Op.FOrdLessThanEqual, ir.bool_, *pair) for pair in ((tmin, hit_t), (hit_t, limit))])

    is_box = query.tracker and query.is_kind(query.kind(committed=False), Kind.AABB)
    with code.only_if(is_box and code.guarded(ir.bool_, is_box, is_in_range)):
        code.emit(Op.RayQueryGenerateIntersectionKHR, query.id, hit_t)


def terminate(code: FunctionCode, node: ir.RayQueryTerminate) -> None:
    query = _Query(code, node.query)
    with code.only_if(query.has_reached(_State.AtCandidate)):
        code.emit(Op.RayQueryTerminateKHR, query.id)


def intersection(code: FunctionCode, node: ir.RayQueryGetIntersection, handle: int) -> Id:
    """Only the members that the function takes from it are read."""
    query, members, used = _Query(code, node.query), ir.RayIntersection.members, code.used_members(handle)
    kind = query.kind(node.committed)
    parts = [kind, *(code.zero(member.ty) for member in members[1:])]
    of_triangles = {"barycentrics", "front_face"} | (set() if node.committed else {"t"})
    for wanted in None, Kind.TRIANGLE:
        indices = [
            index
            for index in range(1, len(members))
            if (members[index].name in of_triangles) == bool(wanted) and (used is None or index in used)
        ]
        if indices:
            condition, before = query.is_kind(kind, wanted), code.label
            with code.only_if(condition):
                values = [query.get(_GETTERS[str(members[i].name)], members[i].ty, node.committed) for i in indices]
                inside = code.label
            for index, value in zip(indices, values, strict=True):
                parts[index] = code.op(Op.Phi, members[index].ty, (value, inside), (parts[index], before))
    return code.op(Op.CompositeConstruct, ir.RayIntersection, *parts)


def _if_kind(query: _Query, ty: ir.Type, committed: bool, wanted: Kind | None, read: Callable[[], Id]) -> Id:
    return query.code.guarded(ty, query.is_kind(query.kind(committed), wanted), read)


def vertex_positions(code: FunctionCode, node: ir.RayQueryVertexPositions, handle: int) -> Id:
    code.require("the positions of a triangle's vertices", Capability.RayQueryPositionFetchKHR)
    query, ty = _Query(code, node.query), code.types[handle]
    opcode = Op.RayQueryGetIntersectionTriangleVertexPositionsKHR
    return _if_kind(query, ty, node.committed, Kind.TRIANGLE, lambda: query.get(opcode, ty, node.committed))


def get_property(code: FunctionCode, node: ir.RayQueryGetProperty, handle: int) -> Id:
    query, ty, wanted = _Query(code, node.query), code.types[handle], node.property
    if wanted in _OF_THE_RAY:
        return code.guarded(ty, query.has_reached(_State.Finished), lambda: code.op(_OF_THE_RAY[wanted], ty, query.id))
    if wanted in _IN_OBJECT_SPACE:
        opcode = _IN_OBJECT_SPACE[wanted]
        return _if_kind(query, ty, node.committed, None, lambda: query.get(opcode, ty, node.committed))
    opcode = Op.RayQueryGetIntersectionCandidateAABBOpaqueKHR
    return _if_kind(query, ty, False, Kind.AABB, lambda: code.op(opcode, ty, query.id))

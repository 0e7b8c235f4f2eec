"""Ray queries. SPIR-V has an instruction for each fact about an intersection, and the IR one struct."""

from __future__ import annotations

from .. import ir
from ..enums import Op
from ..ir import Operand, RayProperty, ScalarKind
from ._context import Context
from ._errors import unsupported
from ._handlers import Form, Handlers

RAYS = Handlers()
_MEMBERS = {
    "T": "t",
    "InstanceCustomIndex": "instance_custom_data",
    "InstanceId": "instance_index",
    "InstanceShaderBindingTableRecordOffset": "sbt_record_offset",
    "GeometryIndex": "geometry_index",
    "PrimitiveIndex": "primitive_index",
    "Barycentrics": "barycentrics",
    "FrontFace": "front_face",
    "ObjectToWorld": "object_to_world",
    "WorldToObject": "world_to_object",
}
_PROPERTIES = {
    "RayFlags": RayProperty.Flags,
    "RayTMin": RayProperty.TMin,
    "WorldRayOrigin": RayProperty.WorldOrigin,
    "WorldRayDirection": RayProperty.WorldDirection,
    "IntersectionObjectRayOrigin": RayProperty.ObjectOrigin,
    "IntersectionObjectRayDirection": RayProperty.ObjectDirection,
    "IntersectionCandidateAABBOpaque": RayProperty.IsAabbOpaque,
}


@RAYS.lifts(Op.RayQueryInitializeKHR, form=Form.Statement)
def _initialize(
    f: Context, query: int, scene: int, flags: int, mask: int, origin: int, tmin: int, direction: int, tmax: int
) -> None:
    if any("OpacityMicromap" in name for name in f.types.capabilities):
        raise unsupported("opacity micromaps")
    integers = [f.integer(id, ScalarKind.Uint) for id in (flags, mask)]
    ray = f.compose(ir.RayDesc, [*integers, *map(f.value, (tmin, tmax, origin, direction))])
    f.do(ir.RayQueryInitialize(f.value(query), f.value(scene), ray))


@RAYS.lifts(Op.RayQueryProceedKHR)
def _proceed(f: Context, ty: ir.Type, query: int) -> Operand:
    pointer = f.value(query)
    return f.result(ir.bool_, lambda result: ir.RayQueryProceed(pointer, result))


@RAYS.lifts(Op.RayQueryGenerateIntersectionKHR, form=Form.Statement)
def _generate(f: Context, query: int, hit_t: int) -> None:
    f.do(ir.RayQueryGenerateIntersection(f.value(query), f.value(hit_t)))


@RAYS.lifts(Op.RayQueryConfirmIntersectionKHR, form=Form.Statement)
def _confirm(f: Context, query: int) -> None:
    f.do(ir.RayQueryConfirmIntersection(f.value(query)))


@RAYS.lifts(Op.RayQueryTerminateKHR, form=Form.Statement)
def _terminate(f: Context, query: int) -> None:
    f.do(ir.RayQueryTerminate(f.value(query)))


def _is_committed(f: Context, which: int | None) -> bool:
    return which is not None and bool(f.constants.number(which, "choice of an intersection"))


def _member(f: Context, ty: ir.Type, query: int, which: int, *, name: str) -> Operand:
    intersection = f.add(ir.RayQueryGetIntersection(f.value(query), _is_committed(f, which)))
    return f.part(intersection, ir.RayIntersection.member_indices[name])


@RAYS.lifts(Op.RayQueryGetIntersectionTypeKHR)
def _kind(f: Context, ty: ir.Type, query: int, which: int) -> Operand:
    kind = _member(f, ty, query, which, name="kind")
    if _is_committed(f, which):
        return kind
    # SPIR-V numbers candidates on their own: 0 is a triangle and 1 a box.
    return f.convert(f.binary(ir.BinaryOperator.Equal, kind, f.literal(ir.u32, ir.RayIntersectionKind.AABB)), ir.u32)


@RAYS.lifts(Op.RayQueryGetIntersectionTriangleVertexPositionsKHR)
def _vertex_positions(f: Context, ty: ir.Type, query: int, which: int) -> Operand:
    corners = f.add(ir.RayQueryVertexPositions(f.value(query), _is_committed(f, which)))
    return corners if f.type_of[corners] is ty else f.compose(ty, [f.part(corners, index) for index in range(3)])


def _property(f: Context, ty: ir.Type, query: int, which: int | None = None, *, wanted: RayProperty) -> Operand:
    return f.add(ir.RayQueryGetProperty(f.value(query), wanted, _is_committed(f, which)))


def _register() -> None:
    for theirs, ours in _MEMBERS.items():
        RAYS.add(Op[f"RayQueryGetIntersection{theirs}KHR"], _member, name=ours)
    for theirs, wanted in _PROPERTIES.items():
        RAYS.add(Op[f"RayQueryGet{theirs}KHR"], _property, wanted=wanted)


_register()

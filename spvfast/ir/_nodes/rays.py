"""The structs and numbers that ray queries take and give."""

from __future__ import annotations

import enum

from .enums import Choice
from .layout import struct
from .types import Matrix, bool_, f32, u32, vec2f, vec3f


class RayFlags(enum.IntFlag):
    """The bits of a ``RayDesc``'s ``flags``."""

    NONE = 0
    FORCE_OPAQUE = 0x1
    FORCE_NO_OPAQUE = 0x2
    TERMINATE_ON_FIRST_HIT = 0x4
    SKIP_CLOSEST_HIT_SHADER = 0x8
    CULL_BACK_FACING = 0x10
    CULL_FRONT_FACING = 0x20
    CULL_OPAQUE = 0x40
    CULL_NO_OPAQUE = 0x80
    SKIP_TRIANGLES = 0x100
    SKIP_AABBS = 0x200


class RayIntersectionKind(enum.IntEnum):
    """The ``kind`` of a ``RayIntersection``. Only a committed one is ``GENERATED``, and only a candidate ``AABB``."""

    NONE = 0
    TRIANGLE = 1
    GENERATED = 2
    AABB = 3


class RayProperty(Choice):
    """See :class:`RayQueryGetProperty`."""

    Flags = enum.auto()
    TMin = enum.auto()
    WorldOrigin = enum.auto()
    WorldDirection = enum.auto()
    ObjectOrigin = enum.auto()
    ObjectDirection = enum.auto()
    IsAabbOpaque = enum.auto()


RayDesc = struct("RayDesc", flags=u32, cull_mask=u32, tmin=f32, tmax=f32, origin=vec3f, dir=vec3f)
RayIntersection = struct(
    "RayIntersection",
    kind=u32,
    t=f32,
    instance_custom_data=u32,
    instance_index=u32,
    sbt_record_offset=u32,
    geometry_index=u32,
    primitive_index=u32,
    barycentrics=vec2f,
    front_face=bool_,
    object_to_world=Matrix(4, 3),
    world_to_object=Matrix(4, 3),
)

"""The rules for ray queries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvfast.errors import ValidationError

from .._nodes import expressions as e
from .._nodes import statements as s
from .._nodes.expressions import Operand
from .._nodes.rays import RayDesc, RayIntersection, RayProperty
from .._nodes.types import AccelerationStructure, Array, Pointer, RayQuery, Type, bool_, f32, require, u32, vec3f
from .operators import expect, expect_instance

if TYPE_CHECKING:
    from .typifier import Typifier

_PROPERTY_TYPES = {RayProperty.Flags: u32, RayProperty.TMin: f32, RayProperty.IsAabbOpaque: bool_}


def query_of(typifier: Typifier, handle: Operand) -> RayQuery:
    """The type of the ray query that an expression must point to."""
    ty = typifier.types[handle]
    if not (isinstance(ty, Pointer) and isinstance(ty.base, RayQuery)):
        raise ValidationError(f"the query is {ty}; it must be a variable that holds a ray_query")
    return ty.base


def intersection_type(typifier: Typifier, node: e.RayQueryGetIntersection) -> Type:
    query_of(typifier, node.query)
    expect_instance("committed", node.committed, bool)
    return RayIntersection


def vertex_positions_type(typifier: Typifier, node: e.RayQueryVertexPositions) -> Type:
    require(query_of(typifier, node.query).vertex_return, "the positions of vertices need a query with vertex_return")
    expect_instance("committed", node.committed, bool)
    return Array(vec3f, 3)


def property_type(typifier: Typifier, node: e.RayQueryGetProperty) -> Type:
    query_of(typifier, node.query)
    expect_instance("the property", node.property, RayProperty)
    expect_instance("committed", node.committed, bool)
    return _PROPERTY_TYPES.get(node.property, vec3f)


def check_initialize(typifier: Typifier, node: s.RayQueryInitialize) -> None:
    query, scene = query_of(typifier, node.query), typifier.types[node.acceleration_structure]
    allowed = [AccelerationStructure(True)] if query.vertex_return else map(AccelerationStructure, (False, True))
    expect("the acceleration structure", scene, *allowed)
    expect("the descriptor", typifier.types[node.descriptor], RayDesc)


def check_proceed(typifier: Typifier, node: s.RayQueryProceed) -> Type:
    query_of(typifier, node.query)
    return bool_


def check_generate(typifier: Typifier, node: s.RayQueryGenerateIntersection) -> None:
    query_of(typifier, node.query)
    expect("hit_t", typifier.types[node.hit_t], f32)


def check_decision(typifier: Typifier, node: s.RayQueryConfirmIntersection | s.RayQueryTerminate) -> None:
    query_of(typifier, node.query)

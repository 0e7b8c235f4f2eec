"""The builder's ray queries."""

from __future__ import annotations

import math
from typing import Any

from .._nodes import expressions as e
from .._nodes import statements as s
from .._nodes.rays import RayDesc, RayFlags, RayProperty
from .._nodes.types import RayQuery, f32
from .flow import FlowMethods
from .values import Operable, Value

_LATER: Any = None


class RayMethods(FlowMethods):
    """Ray queries. A query is a variable, and the scene is a ``resource`` of the type ``AccelerationStructure``."""

    def ray_query(self, *, vertex_return: bool = False, name: str | None = None) -> Value:
        """A local variable for one ray at a time."""
        return self.var(RayQuery(vertex_return), name=name)

    def ray(
        self,
        origin: Operable,
        direction: Operable,
        *,
        tmin: Operable = 0.0,
        tmax: Operable = math.inf,
        flags: Operable = RayFlags.NONE,
        cull_mask: Operable = 0xFF,
    ) -> Value:
        """A ``RayDesc``: the points ``origin + t * direction`` for ``t`` from ``tmin`` to ``tmax``."""
        return self._emitter.compose(RayDesc, (flags, cull_mask, tmin, tmax, origin, direction))

    def ray_query_initialize(self, query: Value, scene: Value, ray: Operable) -> None:
        """Start ``query`` on a ray that :meth:`ray` describes."""
        emitter = self._emitter
        operands = emitter.pointer(query), emitter.operand(scene), emitter.operand(ray, RayDesc)
        emitter.statement(s.RayQueryInitialize(*operands))

    def ray_query_proceed(self, query: Value) -> Value:
        """Trace on. The result is true if there is a candidate to decide on, and false if the ray is finished."""
        result: Value = self._emitter.statement(s.RayQueryProceed(self._emitter.pointer(query), _LATER))
        return result

    def ray_query_confirm(self, query: Value) -> None:
        """Commit the candidate, which is a triangle."""
        self._emitter.statement(s.RayQueryConfirmIntersection(self._emitter.pointer(query)))

    def ray_query_generate(self, query: Value, hit_t: Operable) -> None:
        """Commit a hit at the distance ``hit_t`` within the candidate, which is a box."""
        emitter = self._emitter
        emitter.statement(s.RayQueryGenerateIntersection(emitter.pointer(query), emitter.operand(hit_t, f32)))

    def ray_query_terminate(self, query: Value) -> None:
        """Finish the ray with what has been committed so far."""
        self._emitter.statement(s.RayQueryTerminate(self._emitter.pointer(query)))

    def ray_query_intersection(self, query: Value, *, committed: bool = True) -> Value:
        """The ``RayIntersection`` that is committed, or else the candidate. Its ``kind`` is 0 if there is none."""
        return self._emitter.expression(e.RayQueryGetIntersection(self._emitter.pointer(query), committed))

    def ray_query_vertex_positions(self, query: Value, *, committed: bool = True) -> Value:
        """The three corners of that intersection's triangle. The query and its scene need ``vertex_return``."""
        return self._emitter.expression(e.RayQueryVertexPositions(self._emitter.pointer(query), committed))

    def ray_query_property(self, query: Value, property: RayProperty, *, committed: bool = False) -> Value:
        """Something of the ray that an intersection lacks; see :class:`RayQueryGetProperty`."""
        return self._emitter.expression(e.RayQueryGetProperty(self._emitter.pointer(query), property, committed))

"""Ray queries, in naga's spelling. It has them only as variables of the function that uses them."""

from __future__ import annotations

from typing import Any

from .._nodes import expressions as e
from .._nodes import statements as s
from .._nodes.module import Function
from .._nodes.types import Type
from .._nodes.walk import walk
from .._wgsl_words import RAY_QUERY_READS
from ._scope import Scope
from ._text import Term, call

STEPS = (
    s.RayQueryInitialize,
    s.RayQueryProceed,
    s.RayQueryGenerateIntersection,
    s.RayQueryConfirmIntersection,
    s.RayQueryTerminate,
)


def read_term(scope: Scope, node: e.RayQueryGetIntersection | e.RayQueryVertexPositions, ty: Type) -> Term:
    return call(RAY_QUERY_READS[type(node), node.committed], f"&{scope.place(node.query).text}")


def step_term(scope: Scope, node: Any) -> Term:
    arguments: list[Term | str] = [f"&{scope.place(node.query).text}"]
    if isinstance(node, s.RayQueryInitialize):
        arguments += [*scope.resource(node.acceleration_structure).texts, scope.term(node.descriptor)]
    elif isinstance(node, s.RayQueryGenerateIntersection):
        arguments.append(scope.term(node.hit_t))
    return call(f"r{type(node).__name__[1:]}", *arguments)


def reads_unfinished_ray(function: Function) -> bool:
    """Whether a committed intersection is read in a loop that traces on, and that does not start the ray itself."""
    nodes = function.expressions.values
    for loop in (statement for statement in walk(function.body) if isinstance(statement, s.Loop)):
        inside = list(walk([loop]))
        kinds = set(map(type, inside))
        if s.RayQueryProceed in kinds and s.RayQueryInitialize not in kinds:
            computed = (node for emit in inside if isinstance(emit, s.Emit) for node in nodes[emit.start : emit.stop])
            if any(getattr(node, "committed", False) for node in computed):
                return True
    return False

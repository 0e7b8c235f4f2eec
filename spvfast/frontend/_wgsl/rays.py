"""naga's built-in functions and constants for ray queries."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ... import ir
from ...errors import ValidationError
from ...ir._wgsl_words import RAY_QUERY_READS
from .calls import RESULT, Arguments, BuiltInFunction
from .code import Code
from .values import Constant, Value

CONSTANTS = {
    prefix + name: Constant(ir.Literal(ir.u32, int(value)))
    for prefix, choices in (("RAY_FLAG_", ir.RayFlags), ("RAY_QUERY_INTERSECTION_", ir.RayIntersectionKind))
    for name, value in choices.__members__.items()
}


def _query(arguments: Arguments) -> ir.Operand:
    pointer = arguments.pointer("the query")
    if not isinstance(pointer.ty.base, ir.RayQuery):
        raise ValidationError(f"{arguments.name} needs a pointer to a ray_query, not to {pointer.ty.base}")
    return pointer.handle


def _initialize(code: Code, arguments: Arguments) -> None:
    query, scene = _query(arguments), code.handle(arguments.take("an acceleration structure"))
    code.run(ir.RayQueryInitialize(query, scene, code.handle(arguments.take("the ray", ir.RayDesc))))


def _generate(code: Code, arguments: Arguments) -> None:
    code.run(ir.RayQueryGenerateIntersection(_query(arguments), code.handle(arguments.take("the distance", ir.f32))))


def _step(make: Callable[[ir.Operand], ir.Statement]) -> BuiltInFunction:
    return BuiltInFunction(lambda code, arguments: code.run(make(_query(arguments))), must_use=False)


def _read(
    make: Callable[[ir.Operand, bool], ir.Expression], committed: bool, code: Code, arguments: Arguments
) -> Value:
    return code.emit(make(_query(arguments), committed))


FUNCTIONS = {
    "rayQueryInitialize": BuiltInFunction(_initialize, must_use=False),
    "rayQueryGenerateIntersection": BuiltInFunction(_generate, must_use=False),
    "rayQueryProceed": _step(partial(ir.RayQueryProceed, result=RESULT)),
    "rayQueryConfirmIntersection": _step(ir.RayQueryConfirmIntersection),
    "rayQueryTerminate": _step(ir.RayQueryTerminate),
    **{name: BuiltInFunction(partial(_read, *read)) for read, name in RAY_QUERY_READS.items()},
}

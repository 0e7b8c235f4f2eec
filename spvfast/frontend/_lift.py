"""`lift`."""

from __future__ import annotations

from collections.abc import Iterator

from .. import ir
from ..enums import ExecutionModel, Op
from ..errors import Error, UnsupportedError
from ..module import Module
from ._declarations import Declarations
from ._errors import Malformed, located, public, unsupported, unsupported_member
from ._functions import STAGES, lift_entry_point, lift_function
from ._source import Source, SourceFunction


def lift(module: Module) -> ir.Module:
    """The vertex, fragment and compute shaders of a Vulkan module as a valid IR module.

    It has the same interface and, wherever SPIR-V defines it, the same behaviour. What the IR cannot express is an
    `UnsupportedError` that names it. A module that is surely invalid gives a `ValidationError`.
    """
    if not isinstance(module, Module):
        raise TypeError(f"lift() takes a spvfast.Module, not {type(module).__name__}")
    try:
        lifted = _lift(module)
        ir.validate(lifted)
    except Error as error:
        raise public(error) from None
    return lifted


def _lift(module: Module) -> ir.Module:
    _check_stages(module)
    source = Source(module)
    declarations = Declarations(source)
    for index in source.entry_points:
        place = index
        try:
            for function in _callees_first(declarations, source.instructions[index][2]):
                place = function.start
                lift_function(declarations, function)
                place = index
            lift_entry_point(declarations, index)
        except Error as error:
            raise located(error, source.place(place)) from None
    return declarations.finish()


def _check_stages(module: Module) -> None:
    entry_points = module.find(Op.EntryPoint)
    if not entry_points:
        raise UnsupportedError("the module has no entry point; link a library into a shader before lifting it")
    for entry_point in entry_points:
        model, _, name = entry_point.operands[:3]
        if model not in STAGES:
            raise located(unsupported_member("execution model", ExecutionModel, model), f"entry point {name!r}")


def _callees_first(declarations: Declarations, root: int) -> Iterator[SourceFunction]:
    """The functions that ``root`` calls and that are not lifted yet. The caller lifts each before the next comes."""

    def function_of(id: int) -> SourceFunction:
        function = declarations.source.functions.get(id)
        if function is None:
            raise Malformed(f"%{id} is not a function")
        if not function.blocks:
            raise unsupported(f"imported functions, such as %{id}; link the module first")
        return function

    path = {root: iter(function_of(root).callees)}
    while path:
        current = next(reversed(path))
        callee = next((id for id in path[current] if id not in declarations.functions), None)
        if callee in path:
            raise Malformed(f"the function %{callee} is recursive, which no shader may be")
        if callee is not None:
            path[callee] = iter(function_of(callee).callees)
        elif path.popitem()[0] != root:
            yield function_of(current)

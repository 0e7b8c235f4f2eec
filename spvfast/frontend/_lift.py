"""`lift`."""

from __future__ import annotations

from .. import ir
from ..enums import ExecutionModel, Op
from ..errors import Error, UnsupportedError
from ..module import Module
from ._calls import callees_first
from ._declarations import Declarations
from ._errors import located, public, unsupported_member
from ._functions import STAGES, lift_entry_point, lift_function
from ._source import Source


def lift(module: Module) -> ir.Module:
    """The vertex, fragment, compute, task and mesh shaders of a Vulkan module as a valid IR module.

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
            for instance in callees_first(declarations, source.instructions[index][2]):
                place = source.functions[instance.function].start
                lift_function(declarations, instance)
                place = index
            lift_entry_point(declarations, index)
        except Error as error:
            raise located(error, source.place(place)) from None
    lifted = declarations.finish()
    # Types and constants refer to each other. That cycle would keep the input's words until a full collection.
    vars(declarations.types).clear()
    return lifted


def _check_stages(module: Module) -> None:
    entry_points = module.find(Op.EntryPoint)
    if not entry_points:
        raise UnsupportedError("the module has no entry point; link a library into a shader before lifting it")
    for entry_point in entry_points:
        model, _, name = entry_point.operands[:3]
        if model not in STAGES:
            raise located(unsupported_member("execution model", ExecutionModel, model), f"entry point {name!r}")

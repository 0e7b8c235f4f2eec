"""What a decoration or a memory operand asks of memory, and how the IR's variables carry it.

SPIR-V can qualify a member, a parameter or a single access. The IR qualifies only whole globals, so each of those
becomes a need of the global behind it. `qualified` is the one place where a need is met, found idle or refused.
"""

from __future__ import annotations

from dataclasses import replace

from .. import ir
from ..enums import Decoration
from ._errors import unsupported
from ._source import Decorations

COHERENT, VOLATILE, ALIASED = map(int, ir.MemoryDecorations)
NON_UNIFORM = 1 << 8
"""Invocations may differ on which descriptor of an array they mean."""

_NEEDS = {
    Decoration.Coherent: COHERENT,
    Decoration.Volatile: VOLATILE,
    Decoration.Aliased: ALIASED,
    Decoration.NonUniform: NON_UNIFORM,
}
_Space = ir.AddressSpace
_IDLE = {
    # Nothing but the invocation itself can change these, and the IR refuses arguments that alias.
    **dict.fromkeys([_Space.Function, _Space.Private, _Space.Immediate], COHERENT | VOLATILE | ALIASED),
    # Workgroup memory is always coherent, and only workgroup blocks, which are refused, can overlap.
    _Space.WorkGroup: COHERENT | ALIASED,
    _Space.TaskPayload: COHERENT | ALIASED,
    # The writer declares that any device address may alias.
    _Space.PhysicalStorage: ALIASED,
}


def needs_of(decorations: Decorations) -> int:
    return sum(need for decoration, need in _NEEDS.items() if decoration in decorations) if decorations else 0


def memory_in(space: ir.AddressSpace, needs: int) -> ir.MemoryDecorations:
    """The needs that mean something for memory in this space."""
    return ir.MemoryDecorations(needs & ~(_IDLE.get(space, 0) | NON_UNIFORM))


def check_address(needs: int) -> None:
    if memory := memory_in(_Space.PhysicalStorage, needs):
        raise unsupported(f"{_spelled(memory)} memory behind a device address")


def qualified(variable: ir.GlobalVariable, needs: int) -> ir.GlobalVariable:
    """The variable with all that its decorations and its uses need."""
    is_array = isinstance(variable.ty, ir.BindingArray)
    element, memory = ir.part_type(variable.ty) if is_array else variable.ty, memory_in(variable.space, needs)
    is_storage_image = isinstance(element, ir.Image) and element.image_class is ir.ImageClass.Storage
    if memory and variable.space is _Space.Handle and not is_storage_image:
        raise unsupported(f"{_spelled(memory)} on a {element}, only on storage images")
    if not (memory or is_array):
        return variable
    return replace(variable, memory=memory, is_indexed_uniformly=is_array and not needs & NON_UNIFORM)


def _spelled(memory: ir.MemoryDecorations) -> str:
    return " and ".join(str(flag.name).capitalize() for flag in memory)

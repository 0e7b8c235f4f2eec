"""Which 8- and 16-bit types a module only moves about and converts.

A device can allow them in buffers and between stages without having arithmetic for them. SPIR-V then allows nothing
but loads, stores and conversions, so the writer holds every other value of such a type at 32 bits.
"""

from __future__ import annotations

from collections.abc import Iterator

from .. import ir
from ..enums import Capability
from ..ir._validation.statement_rules import GROUP_SPACES

ARITHMETIC_CAPABILITIES = {
    **dict.fromkeys([ir.i8, ir.u8], Capability.Int8),
    **dict.fromkeys([ir.i16, ir.u16], Capability.Int16),
    ir.f16: Capability.Float16,
}
_OWN_SPACES = (ir.AddressSpace.Function, ir.AddressSpace.Private)
_MOVES = ir.ALWAYS_AVAILABLE | {
    *(ir.Access, ir.AccessIndex, ir.Compose, ir.Splat, ir.Swizzle, ir.Select, ir.Result),
    *(ir.Call, ir.Return),
}


def storage_only_scalars(module: ir.Module, info: ir.ModuleInfo) -> frozenset[ir.Scalar]:
    """The narrow scalars for which the module needs no arithmetic capability."""
    narrow = ARITHMETIC_CAPABILITIES.keys() & info.types
    if not narrow:
        return frozenset()
    computed = {scalar for ty in set(_computed_types(module, info)) for scalar in ty.scalars}
    needed = {ARITHMETIC_CAPABILITIES.get(scalar) for scalar in computed}
    return frozenset(scalar for scalar in narrow if ARITHMETIC_CAPABILITIES[scalar] not in needed)


def _computed_types(module: ir.Module, info: ir.ModuleInfo) -> Iterator[ir.Type]:
    """The types that must keep their width. Workgroup memory is too scarce to widen, and the host sizes overrides."""
    yield from (variable.ty for variable in module.global_variables if variable.space in GROUP_SPACES)
    # spirv-val counts what lies behind a device address as part of it, in each operation on the address.
    yield from (ty.base for ty in info.types if isinstance(ty, ir.Pointer) and ir.is_device_address(ty))
    yield from (override.ty for override in module.overrides)
    yield from info.global_expression_types
    yield from (ty for ty in info.types if isinstance(ty, ir.CooperativeMatrix))
    for facts in info.functions + info.entry_points:
        types, named = facts.types, facts.function.named_expressions
        for handle, node in facts.function.expressions.items():
            if (facts.use_counts[handle] or handle in named) and not _only_moves(node, types):
                yield from (types[operand] for operand in (handle, *ir.operands(node)))
        for statement in ir.walk(facts.function.body):
            if not _only_moves(statement, types):
                yield from (types[operand] for operand in ir.operands(statement))


def _only_moves(node: ir.Expression | ir.Statement, types: list[ir.Type]) -> bool:
    if isinstance(node, ir.Load | ir.Store) and isinstance(pointer := types[node.pointer], ir.Pointer):
        return pointer.space in _OWN_SPACES or not isinstance(pointer.base, ir.Array | ir.Struct)
    if type(node) is not ir.As:
        return type(node) in _MOVES
    old, new = ir.scalar_of(types[node.value]), ir.scalar_of(node.ty)
    if old is None or new is None or ir.bool_ in (old, new):
        return False
    return old.is_integer == new.is_integer and (old.width == new.width or not node.bitcast)

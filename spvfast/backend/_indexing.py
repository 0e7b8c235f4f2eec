"""Access and AccessIndex, on places and on values."""

from __future__ import annotations

from .. import ir
from ..enums import GLSLstd450, Op
from ..module import Id
from ._access import READ_ZERO_SKIP_WRITE, UNCHECKED, Place, resolve, runtime_length
from ._function import FunctionCode
from ._memory import load, spill_root

NO_VALUE = Id(0)
"""Stands in `ids` for an expression that is only a place."""

_PHYSICAL = ir.AddressSpace.PhysicalStorage
_CONSTANTS = (ir.Literal, ir.ConstantRef)


def access(code: FunctionCode, node: ir.Access, handle: int) -> Id:
    base, index = node.base, node.index
    if type(code.nodes[index]) in _CONSTANTS:
        return _index(code, base, code.literal(index), handle)
    if base not in code.places or (place := code.places[base])[0].space is _PHYSICAL:
        return _index(code, base, code.ids[index], handle)
    root, steps = place
    if type(root.ty) is ir.BindingArray and not steps and not root.is_indexed_uniformly:
        root = root._replace(non_uniform=code.info.non_uniform[index])
    code.places[handle] = root, (*steps, code.ids[index])
    return NO_VALUE


def access_index(code: FunctionCode, node: ir.AccessIndex, handle: int) -> Id:
    return _index(code, node.base, node.index, handle)


def _index(code: FunctionCode, base: int, step: int, handle: int) -> Id:
    if base not in code.places and type(code.types[base]) is not ir.Pointer:
        return _index_value(code, base, step, handle)
    root, steps = code.places[base]
    place = code.places[handle] = root, (*steps, step)
    if root.space is _PHYSICAL and code.is_needed_as_value(handle):
        return code.op(Op.AccessChain, code.types[handle], root.id, *resolve(code, place, clamp=True).indices)
    return NO_VALUE


def _index_value(code: FunctionCode, base: int, step: int, handle: int) -> Id:
    whole, ty = code.types[base], code.types[handle]
    if base not in code.spilled:
        if type(step) is int and ir.part_count(whole):
            return code.op(Op.CompositeExtract, ty, code.ids[base], step)
        if isinstance(whole, ir.Vector):
            return _component(code, whole, code.ids[base], Id(step))
    root, steps = code.spilled.get(base) or _spill(code, base)
    place = root, (*steps, step)
    if isinstance(ty, ir.Scalar | ir.Pointer):
        return load(code, place)
    code.spilled[handle] = place
    return load(code, place) if code.is_needed_as_value(handle) else NO_VALUE


def _component(code: FunctionCode, ty: ir.Vector, vector: Id, index: Id) -> Id:
    policy, in_range = code.policies.index, None
    if policy is READ_ZERO_SKIP_WRITE:
        in_range = code.op(Op.ULessThan, ir.bool_, index, code.u32[ty.size])
    if policy is not UNCHECKED:
        index = code.glsl(GLSLstd450.UMin, ir.u32, index, code.u32[ty.size - 1])
    return code.or_zero(ty.scalar, in_range, code.op(Op.VectorExtractDynamic, ty.scalar, vector, index))


def _spill(code: FunctionCode, base: int) -> Place:
    """Only memory can be indexed by a value, so put the value in a variable."""
    ty, value = code.types[base], code.ids[base]
    is_constant = code.literal(base) is not None
    if base not in code.spill_variables:
        code.spill_variables[base] = code.variable(ty, value if is_constant else None)
    if not is_constant:
        # At every access, since an earlier store may be in a branch that did not run.
        code.builder.store(code.spill_variables[base], value)
    return spill_root(code.spill_variables[base], ty, code.policies.index), ()


def array_length(code: FunctionCode, node: ir.ArrayLength, _: int) -> Id:
    path = resolve(code, code.places[node.pointer])
    return code.or_zero(ir.u32, path.condition, runtime_length(code, path))

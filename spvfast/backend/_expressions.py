"""Which function writes which expression."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import ir
from ..enums import Capability, Op
from ..ir._nodes.walk import find_nodes
from ..module import Id
from . import _images, _indexing, _math, _operators, _rays, _subgroups
from ._access import Place
from ._function import FunctionCode
from ._memory import load

_DERIVATIVES = {ir.DerivativeAxis.X: "DPdx", ir.DerivativeAxis.Y: "DPdy", ir.DerivativeAxis.Width: "Fwidth"}


def _load(code: FunctionCode, node: ir.Load, _: int) -> Id:
    # A place that is let go after its only use does not live long enough to cost a garbage collection.
    pointer = node.pointer
    is_last_use = code.info.use_counts[pointer] == 1 and pointer in code.places
    return load(code, code.places.pop(pointer) if is_last_use else code.places[pointer])


def _binary(code: FunctionCode, node: ir.Binary, handle: int) -> Id:
    """One instruction, for most. Operands are let go after their only use, as places are in `_load`."""
    ids, types, counts, left, right = code.ids, code.types, code.info.use_counts, node.left, node.right
    opcode = _operators.single_opcode(node.op, types[left], types[right])
    if opcode is None or code.named:
        return _operators.binary(code, node, handle)
    first = ids.pop(left) if counts[left] == 1 else ids[left]
    return code.emit(opcode, code.type_ids[types[handle]], first, ids.pop(right) if counts[right] == 1 else ids[right])


def _compose(code: FunctionCode, node: ir.Compose, _: int) -> Id:
    return code.op(Op.CompositeConstruct, node.ty, *[code.ids[part] for part in node.components])


def _swizzle(code: FunctionCode, node: ir.Swizzle, handle: int) -> Id:
    return code.op(Op.VectorShuffle, code.types[handle], code.ids[node.vector], code.ids[node.vector], *node.pattern)


def _select(code: FunctionCode, node: ir.Select, handle: int) -> Id:
    ty = code.types[handle]
    if isinstance(ty, ir.Matrix | ir.Array | ir.Struct) and code.context.target.version < (1, 4):
        return code.choose(ty, code.ids[node.condition], lambda: code.ids[node.accept], code.ids[node.reject])
    return _operators.select(code, node, handle)


def _derivative(code: FunctionCode, node: ir.Derivative, handle: int) -> Id:
    name = _DERIVATIVES[node.axis]
    if node.control is not ir.DerivativeControl.Any:
        code.require(f"a {node.control.name.lower()} derivative", Capability.DerivativeControl)
        name += node.control.name
    return code.op(Op[name], code.types[handle], code.ids[node.value])


def _is_helper_invocation(code: FunctionCode, *_: object) -> Id:
    code.require("IsHelperInvocation", Capability.DemoteToHelperInvocation)
    code.context.target.require_extension("SPV_EXT_demote_to_helper_invocation", None)  # No version took this in.
    return code.op(Op.IsHelperInvocationEXT, ir.bool_)


_WRITERS: dict[type, Callable[[FunctionCode, Any, int], Id]] = {
    ir.Compose: _compose,
    ir.Splat: lambda code, node, handle: code.splat(code.types[handle], code.ids[node.value]),
    ir.Swizzle: _swizzle,
    ir.Access: _indexing.access,
    ir.AccessIndex: _indexing.access_index,
    ir.Load: _load,
    ir.ArrayLength: _indexing.array_length,
    ir.Unary: _operators.unary,
    ir.Binary: _binary,
    ir.Select: _select,
    ir.Derivative: _derivative,
    ir.Relational: lambda code, node, handle: code.op(Op[node.fun.name], code.types[handle], code.ids[node.value]),
    ir.Math: _math.math,
    ir.As: _operators.cast,
    ir.ImageSample: _images.sample,
    ir.ImageLoad: _images.load,
    ir.ImageQuery: _images.query,
    ir.ImageQueryLod: _images.query_lod,
    ir.ImageResidency: _images.residency,
    ir.IsHelperInvocation: _is_helper_invocation,
    ir.CooperativeLoad: _subgroups.cooperative_load,
    ir.CooperativeMultiplyAdd: _subgroups.multiply_add,
    ir.RayQueryGetIntersection: _rays.intersection,
    ir.RayQueryVertexPositions: _rays.vertex_positions,
    ir.RayQueryGetProperty: _rays.get_property,
}
_ALWAYS_AVAILABLE: dict[type, Callable[[FunctionCode, Any], Id | Place]] = {
    ir.Literal: lambda code, node: code.constant(node.ty, node.value),
    ir.ZeroValue: lambda code, node: code.zero(node.ty),
    ir.ConstantRef: lambda code, node: code.context.constants.named[node.constant],
    ir.OverrideRef: lambda code, node: code.context.overrides.value(code.override_code, node.override),
    ir.ArgumentRef: lambda code, node: code.arguments[node.index],
    ir.GlobalRef: lambda code, node: (code.context.globals[node.variable], ()),
    ir.LocalRef: lambda code, node: code.locals[node.variable],
}


def write_always_available(code: FunctionCode) -> None:
    """Give a value or a place to each expression that needs no Emit. This goes in the function's first block."""
    counts = code.info.use_counts
    for handle in find_nodes(code.nodes, ir.ALWAYS_AVAILABLE):
        if counts[handle]:
            code.current, node = handle, code.nodes[handle]
            result = _ALWAYS_AVAILABLE[type(node)](code, node)
            if isinstance(result, tuple):
                code.places[handle] = result
            else:
                code.ids[handle] = result


def emit(code: FunctionCode, statement: ir.Emit) -> None:
    nodes, ids, counts, named = code.nodes, code.ids, code.info.use_counts, code.named
    for handle in range(statement.start, statement.stop):
        node = nodes[handle]
        writer = _WRITERS.get(type(node))
        if writer and (counts[handle] or handle in named):
            code.current = handle
            ids[handle] = writer(code, node, handle)

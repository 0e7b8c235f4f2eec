"""From an expression to its text."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._inference.folding import fold
from .._nodes import expressions as e
from .._nodes.enums import DerivativeAxis, DerivativeControl
from .._nodes.types import Matrix, Pointer, Scalar, Type, Vector, bool_, part_count, scalar_of
from .._nodes.walk import operands
from . import _images, _operators, _rays
from ._globals import Resource
from ._literals import literal_term
from ._math import math_term
from ._memory import load
from ._places import Place
from ._scope import Scope
from ._text import Term, call, lacks

_DERIVATIVES = {DerivativeAxis.X: "dpdx", DerivativeAxis.Y: "dpdy", DerivativeAxis.Width: "fwidth"}
_CANNOT_FAIL = frozenset({e.Compose, e.Splat, e.Swizzle, e.Access, e.AccessIndex, e.Select, e.As})
"""The classes whose text may still be a constant to WGSL, if their operands are."""
_ABSENT = {
    e.ImageResidency: "sparse images",
    e.ImageQueryLod: "query of the level of detail",
    e.IsHelperInvocation: "test for helper invocations",
    e.RayQueryGetProperty: "way to read a ray's own flags, origin, direction or start, or whether a box is opaque",
}


def translate(scope: Scope, handle: int) -> Term | Place | Resource:
    """What an expression means, given the meanings of its operands. It may write lines that have no effects."""
    node, ty = scope.nodes[handle], scope.types[handle]
    kind = type(node)
    if kind in _ABSENT:
        raise lacks(_ABSENT[kind])
    if ty.is_constructible:
        scope.out.spell(ty)
    meanings = [scope.meaning(operand) for operand in operands(node)]
    if not all(type(meaning) is Term and meaning.is_fixed for meaning in meanings):
        return _TRANSLATORS[kind](scope, node, ty)
    if isinstance(ty, Scalar | Vector | Matrix) and (value := fold(node, ty, lambda h: scope.term(h).value)):
        return literal_term(scope.out, value)
    term = _TRANSLATORS[kind](scope, node, ty)
    assert isinstance(term, Term)
    return term._replace(is_fixed=kind in _CANNOT_FAIL or scalar_of(ty) is bool_)


def takes_derivatives(node: e.Expression) -> bool:
    if isinstance(node, e.ImageSample):
        return node.level is None and node.ddx is None and node.gather is None and not node.clamp_to_edge
    return isinstance(node, e.Derivative)


def _index(scope: Scope, node: e.Access) -> Term:
    """The index, hidden from the compiler if that might find it out of range and refuse the shader."""
    index, whole = scope.term(node.index), scope.types[node.base]
    count = part_count(whole.base if isinstance(whole, Pointer) else whole)
    in_range = index.value is not None and 0 <= index.value.value < (count or 2**31)
    return scope.var(index) if index.is_fixed and not in_range else index


def _access(scope: Scope, node: e.Access, ty: Type) -> Term | Place | Resource:
    base, index = scope.meaning(node.base), _index(scope, node)
    if isinstance(base, Resource):
        return base.element(index.text)
    if isinstance(base, Term):
        return Term(base.suffixed(f"[{index}]").text)
    part = base.part(scope.out, index.text)
    # A place that has a form is written once for each of its parts.
    return part if part.form is None else base.part(scope.out, scope.stable(index).text)


def _access_index(scope: Scope, node: e.AccessIndex, ty: Type) -> Term | Place | Resource:
    base = scope.meaning(node.base)
    if isinstance(base, Term):
        return base.suffixed(scope.out.part_suffix(scope.types[node.base], node.index))
    return base.element(node.index) if isinstance(base, Resource) else base.part(scope.out, node.index)


def _swizzle(scope: Scope, node: e.Swizzle, ty: Type) -> Term:
    return scope.term(node.vector).suffixed("." + "".join("xyzw"[index] for index in node.pattern))


def _derivative(scope: Scope, node: e.Derivative, ty: Type) -> Term:
    control = "" if node.control is DerivativeControl.Any else node.control.name
    return call(_DERIVATIVES[node.axis] + control, scope.term(node.value))


def tile_pointer(scope: Scope, handle: e.Operand) -> str:
    """The address of the first element of a cooperative matrix."""
    element = scope.nodes[handle]
    assert isinstance(element, e.Access | e.AccessIndex)
    if scope.place(element.base).form is not None:
        raise lacks("cooperative matrices in arrays that are padded or atomic")
    return f"&{scope.place(handle).text}"


def _cooperative_load(scope: Scope, node: e.CooperativeLoad, ty: Type) -> Term:
    function = f"coopLoad{'T' * node.row_major}<{scope.out.spell(ty)}>"
    return call(function, tile_pointer(scope, node.pointer), scope.term(node.stride))


_TRANSLATORS: dict[type, Callable[[Scope, Any, Type], Term | Place | Resource]] = {
    e.Compose: lambda scope, node, ty: call(scope.out.spell(ty), *scope.terms(*node.components)),
    e.Splat: lambda scope, node, ty: call(scope.out.spell(ty), scope.term(node.value)),
    e.Swizzle: _swizzle,
    e.Access: _access,
    e.AccessIndex: _access_index,
    e.Load: lambda scope, node, ty: load(scope, scope.place(node.pointer)),
    e.ArrayLength: lambda scope, node, ty: call("arrayLength", f"&{scope.place(node.pointer).text}"),
    e.Unary: _operators.unary_term,
    e.Binary: _operators.binary_term,
    e.Select: _operators.select_term,
    e.Relational: _operators.relational_term,
    e.As: _operators.conversion_term,
    e.Math: math_term,
    e.Derivative: _derivative,
    e.ImageSample: _images.sample_term,
    e.ImageLoad: _images.load_term,
    e.ImageQuery: _images.query_term,
    e.RayQueryGetIntersection: _rays.read_term,
    e.RayQueryVertexPositions: _rays.read_term,
    e.CooperativeLoad: _cooperative_load,
    e.CooperativeMultiplyAdd: lambda scope, node, ty: call("coopMultiplyAdd", *scope.terms(node.a, node.b, node.c)),
}

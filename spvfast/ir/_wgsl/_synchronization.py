"""Atomics and subgroup operations. A function that returns a term gives the statement's result."""

from __future__ import annotations

from .._nodes import statements as s
from .._nodes.enums import CollectiveOperation, GatherMode, SubgroupOperation
from .._nodes.types import Type, Vector, bool_, component_count, scalar_of, shaped, u32
from .._validation.statement_rules import compare_exchange_result
from .._wgsl_words import ATOMIC_NAMES
from ._math import from_built_in_struct
from ._memory import load
from ._scope import Scope
from ._text import Term, binary, call, lacks, named
from ._usage import needs_lane

_MAX_LANES = 128
_LANE_STEPS = {GatherMode.ShuffleXor: "^", GatherMode.ShuffleUp: "-", GatherMode.ShuffleDown: "+"}
_GATHERS = {
    **{mode: f"subgroup{mode.name}" for mode in GatherMode},
    **{mode: f"q{mode.name[1:]}" for mode in GatherMode if mode.name.startswith("Quad")},
    GatherMode.Broadcast: "subgroupShuffle",  # WGSL's broadcast needs a constant index.
}


def atomic(scope: Scope, node: s.AtomicOperation) -> Term:
    pointer = f"&{scope.place(node.pointer).text}"
    if node.compare is None or node.value is None:
        return call(f"atomic{ATOMIC_NAMES.get(node.fun, node.fun.name)}", pointer, *scope.terms(node.value))
    # WGSL has only the weak form, which may fail although the values are equal.
    expected = scope.term(node.compare)
    attempt = call("atomicCompareExchangeWeak", pointer, expected, scope.term(node.value))
    result = scope.var(attempt)
    with scope.braces(f"while !{result}.exchanged && {binary(result.suffixed('.old_value'), '==', expected)}"):
        scope.line(f"{result} = {attempt};")
    return from_built_in_struct(scope, result, compare_exchange_result(scope.types[node.value]))


def uniform_load(scope: Scope, node: s.WorkGroupUniformLoad) -> Term:
    place = scope.place(node.pointer)
    is_component = place.text[-2:] in (".x", ".y", ".z", ".w") or place.text.endswith("]")
    if place.form is None and not is_component:  # A component of a vector has no address.
        return call("workgroupUniformLoad", f"&{place.text}")
    scope.line("workgroupBarrier();")
    value = scope.let(load(scope, place))
    scope.line("workgroupBarrier();")
    return value


def elect(scope: Scope, node: s.SubgroupElect) -> Term:
    return binary(call("subgroupExclusiveAdd", "1u"), "==", Term("0u"))  # naga has no subgroupElect.


def ballot(scope: Scope, node: s.SubgroupBallot) -> Term:
    return call("subgroupBallot", "true" if node.predicate is None else scope.term(node.predicate))


def collective(scope: Scope, node: s.SubgroupCollectiveOperation) -> Term:
    value, ty = scope.term(node.argument), scope.types[node.argument]
    if node.cluster_size is not None:
        raise lacks("clustered subgroup operations")
    if node.op in (SubgroupOperation.All, SubgroupOperation.Any):
        return call(f"subgroup{node.op.name}", value)
    if node.op is SubgroupOperation.AllEqual:
        value = scope.stable(value)
        same = binary(value, "==", _across("subgroupBroadcastFirst", ty, value))
        return call("subgroupAll", call("all", same) if isinstance(ty, Vector) else same)
    scan = "" if node.collective_op is CollectiveOperation.Reduce else node.collective_op.name.removesuffix("Scan")
    if scan and node.op not in (SubgroupOperation.Add, SubgroupOperation.Mul):
        raise lacks(f"subgroup scan of {node.op.name}")
    return _across(f"subgroup{scan}{node.op.name}", ty, value)


def gather(scope: Scope, node: s.SubgroupGather) -> Term:
    index = scope.terms(node.index)
    if node.mode is GatherMode.QuadBroadcast and index[0].value:
        index = [Term(f"{index[0].value.value}u")]
    elif index and not (index[0].value and index[0].value.value < _MAX_LANES):
        index = [scope.at_run_time(index[0])]
    function = _GATHERS[node.mode]
    if needs_lane(scope.nodes, node):
        function, index = "subgroupShuffle", [binary(named(scope.out.lane), _LANE_STEPS[node.mode], index[0])]
    return _across(function, scope.types[node.argument], scope.term(node.argument), *index)


def _across(function: str, ty: Type, value: Term, *others: Term) -> Term:
    """Call a subgroup function. Those take no bools, which go as 0 and 1."""
    if scalar_of(ty) is not bool_:
        return call(function, value, *others)
    return call(str(ty), call(function, call(str(shaped(u32, component_count(ty))), value), *others))

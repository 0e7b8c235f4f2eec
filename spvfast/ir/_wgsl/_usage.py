"""What WGSL's types must say and the IR's need not: which scalars are atomic, and how images are used."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from spvfast.errors import LimitError

from .._nodes.enums import Barrier, GatherMode, ImageClass
from .._nodes.expressions import (
    Access,
    AccessIndex,
    ArgumentRef,
    ConstantRef,
    Expression,
    GlobalRef,
    ImageLoad,
    ImageSample,
    Literal,
    Operand,
    OverrideRef,
    ZeroValue,
)
from .._nodes.statements import (
    AtomicOperation,
    Call,
    ControlBarrier,
    ImageAtomic,
    ImageStore,
    Kill,
    MemoryBarrier,
    RayQueryConfirmIntersection,
    RayQueryGenerateIntersection,
    RayQueryInitialize,
    RayQueryProceed,
    RayQueryTerminate,
    Statement,
    SubgroupBallot,
    SubgroupCollectiveOperation,
    SubgroupElect,
    SubgroupGather,
)
from .._nodes.types import HANDLE_TYPES, Image, Pointer, Sampler, Struct, Type
from .._nodes.walk import find_nodes, walk
from .._validation.analysis import RAY_QUERY_READS, FunctionInfo, ModuleInfo
from ._layout import ANY_ELEMENT
from ._text import lacks

Holder: TypeAlias = int | tuple[FunctionInfo, int]
"""What holds an image or sampler: a global, or an argument of a function."""


class Role(enum.Flag):
    NONE = 0
    LOADED = enum.auto()
    STORED = enum.auto()
    ATOMIC = enum.auto()
    DEPTH = enum.auto()
    COMPARES = enum.auto()
    FILTERS = enum.auto()


Variant: TypeAlias = tuple[Role, ...]
"""The roles that decide the types of a function's arguments. The function is printed once for each variant."""

MAX_VARIANTS = 64
_SHUFFLES_BY_DISTANCE = (GatherMode.ShuffleXor, GatherMode.ShuffleUp, GatherMode.ShuffleDown)
_QUERY_STEPS = (RayQueryProceed, RayQueryGenerateIntersection, RayQueryConfirmIntersection, RayQueryTerminate)
_SUBGROUP_STATEMENTS = (SubgroupElect, SubgroupBallot, SubgroupCollectiveOperation, SubgroupGather)


class Trait(enum.Flag):
    """What a function, or one that it calls, does."""

    NONE = 0
    STOPS = enum.auto()
    USES_SUBGROUP = enum.auto()
    WAITS_FOR_SUBGROUP = enum.auto()
    NEEDS_LANE = enum.auto()
    ORDERS_BUFFERS = enum.auto()


def needs_lane(nodes: Sequence[Expression], gather: SubgroupGather) -> bool:
    """Whether a shuffle's distance may differ between lanes, for which WGSL leaves the result open."""
    if gather.index is None or gather.mode not in _SHUFFLES_BY_DISTANCE:
        return False
    return not isinstance(nodes[gather.index], Literal | ZeroValue | ConstantRef | OverrideRef)


class Usage:
    """A global gets the roles that any function needs of it, and an argument those of what is passed for it."""

    def __init__(self, info: ModuleInfo) -> None:
        self.atomics: defaultdict[int, set[tuple[int, ...]]] = defaultdict(set)
        self.traits: defaultdict[FunctionInfo, Trait] = defaultdict(lambda: Trait.NONE)
        self.variants: defaultdict[FunctionInfo, dict[Variant, None]] = defaultdict(dict)
        self.roles: defaultdict[Holder, Role] = defaultdict(lambda: Role.NONE)
        self._calls: defaultdict[FunctionInfo, list[Call]] = defaultdict(list)
        self.own_queries: defaultdict[FunctionInfo, list[int]] = defaultdict(list)
        """The private ray queries that each function declares as its own, since naga has no others."""
        self._query_owners: dict[int, FunctionInfo] = {}
        self._functions = info.functions
        for function in *info.functions, *info.entry_points:
            self._read_statements(function)
            self._read_expressions(function)
        for function in reversed((*info.functions, *info.entry_points)):
            self._pass_variants_on(function)

    def variant_called(self, caller: FunctionInfo, variant: Variant, call: Call) -> Variant:
        """The variant of the callee that this variant of ``caller`` calls."""
        found = []
        for argument in call.arguments:
            ty, roles = caller.types[argument], Role.NONE
            if isinstance(ty, HANDLE_TYPES):
                holder = self._holder(caller, argument)
                roles = _deciding(ty, variant[holder[1]] if isinstance(holder, tuple) else self.roles[holder])
            found.append(roles)
        return tuple(found)

    def _pass_variants_on(self, function: FunctionInfo) -> None:
        variants, arguments = self.variants[function], function.function.arguments
        if not variants:
            variants[tuple(self.roles[function, index] for index in range(len(arguments)))] = None
        if len(variants) > MAX_VARIANTS:
            name = function.function.name
            raise LimitError(f"function {name!r} is given more than {MAX_VARIANTS} mixes of image and sampler types")
        for variant in variants:
            for call in self._calls[function]:
                self.variants[self._functions[call.function]][self.variant_called(function, variant, call)] = None

    def _holder(self, function: FunctionInfo, handle: Operand) -> Holder:
        root = function.root(handle)
        assert isinstance(root, GlobalRef | ArgumentRef)
        return root.variable if isinstance(root, GlobalRef) else (function, root.index)

    def _read_expressions(self, function: FunctionInfo) -> None:
        nodes = function.function.expressions.values
        for index in find_nodes(nodes, frozenset({ImageSample, ImageLoad, *RAY_QUERY_READS})):
            node = nodes[index]
            if isinstance(node, RAY_QUERY_READS):
                self._claim_query(function, node.query)
            elif isinstance(node, ImageLoad):
                self.roles[self._holder(function, node.image)] |= Role.LOADED
            elif isinstance(node, ImageSample):
                sampler = self._holder(function, node.image if node.sampler is None else node.sampler)
                self.roles[sampler] |= Role.FILTERS if node.depth_ref is None else Role.COMPARES
                self.roles[self._holder(function, node.image)] |= Role.NONE if node.depth_ref is None else Role.DEPTH

    def _read_statements(self, function: FunctionInfo) -> None:
        for statement in walk(function.function.body):
            if isinstance(statement, AtomicOperation):
                self._mark_atomic(function, statement.pointer)
            elif isinstance(statement, ImageStore | ImageAtomic):
                role = Role.STORED if isinstance(statement, ImageStore) else Role.ATOMIC
                self.roles[self._holder(function, statement.image)] |= role
            elif isinstance(statement, Call):
                self._read_call(function, statement)
            elif isinstance(statement, RayQueryInitialize):
                self._claim_query(function, statement.query, starts=True)
            elif isinstance(statement, _QUERY_STEPS):
                self._claim_query(function, statement.query)
            elif trait := _trait(function, statement):
                self.traits[function] |= trait

    def _claim_query(self, function: FunctionInfo, query: Operand, *, starts: bool = False) -> None:
        """A private query can be a local of the one function that uses it, if that starts it before anything else."""
        root = function.root(query)
        if not isinstance(root, GlobalRef):
            return
        if starts and root.variable not in self._query_owners:
            self._query_owners[root.variable] = function
            self.own_queries[function].append(root.variable)
        if self._query_owners.get(root.variable) is not function:
            raise lacks("ray query that several functions, or several calls, share")

    def _read_call(self, caller: FunctionInfo, call: Call) -> None:
        callee = self._functions[call.function]
        self._calls[caller].append(call)
        self.traits[caller] |= self.traits[callee]
        for index, argument in enumerate(call.arguments):
            if isinstance(caller.types[argument], HANDLE_TYPES):
                # To naga, passing an image reads it.
                self.roles[self._holder(caller, argument)] |= self.roles[callee, index] | Role.LOADED

    def _mark_atomic(self, function: FunctionInfo, pointer: Operand) -> None:
        nodes, steps = function.function.expressions.values, []
        node = nodes[pointer]
        while isinstance(node, Access | AccessIndex):
            whole = function.types[node.base]
            in_struct = isinstance(whole, Pointer) and isinstance(whole.base, Struct)
            steps.append(node.index if in_struct else ANY_ELEMENT)
            node = nodes[node.base]
        if isinstance(node, GlobalRef):
            self.atomics[node.variable].add(tuple(reversed(steps)))


def _trait(function: FunctionInfo, statement: Statement) -> Trait | None:
    if isinstance(statement, Kill):
        return Trait.STOPS
    if isinstance(statement, _SUBGROUP_STATEMENTS):
        by_lane = isinstance(statement, SubgroupGather) and needs_lane(function.function.expressions.values, statement)
        return Trait.USES_SUBGROUP | Trait.NEEDS_LANE if by_lane else Trait.USES_SUBGROUP
    if isinstance(statement, ControlBarrier) and statement.flags & Barrier.SUB_GROUP:
        return Trait.WAITS_FOR_SUBGROUP
    if isinstance(statement, ControlBarrier | MemoryBarrier) and not statement.flags & Barrier.SUB_GROUP:
        return Trait.ORDERS_BUFFERS if statement.flags & Barrier.STORAGE else None
    return None


def _deciding(ty: Type, roles: Role) -> Role:
    """Those of the roles that make a difference to the WGSL type."""
    if isinstance(ty, Image) and ty.image_class is ImageClass.Storage:
        return roles
    may_compare = Role.COMPARES in roles or (isinstance(ty, Sampler) and ty.comparison)
    return roles & (Role.DEPTH | Role.COMPARES | Role.FILTERS if may_compare else Role.DEPTH)

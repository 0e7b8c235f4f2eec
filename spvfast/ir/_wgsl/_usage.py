"""What WGSL's types must say and the IR's need not: which scalars are atomic, and how images are used."""

from __future__ import annotations

import enum
from collections import defaultdict
from typing import TypeAlias

from .._nodes.expressions import Access, AccessIndex, ArgumentRef, GlobalRef, ImageLoad, ImageSample, Operand
from .._nodes.statements import AtomicOperation, Call, ImageAtomic, ImageStore, Kill
from .._nodes.types import Pointer, Struct
from .._nodes.walk import find_nodes, walk
from .._validation.analysis import FunctionInfo, ModuleInfo
from .._validation.module import HANDLE_TYPES
from ._layout import ANY_ELEMENT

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


class Usage:
    """An argument and all that is passed for it must have one type, so they share their roles."""

    def __init__(self, info: ModuleInfo) -> None:
        self.atomics: defaultdict[int, set[tuple[int, ...]]] = defaultdict(set)
        self.killers: set[FunctionInfo] = set()
        """The functions that may stop the invocation."""
        self._roles: defaultdict[Holder, Role] = defaultdict(lambda: Role.NONE)
        self._leaders: dict[Holder, Holder] = {}
        self._functions = info.functions
        for function in *info.functions, *info.entry_points:
            self._read_statements(function)
            self._read_expressions(function)

    def roles(self, holder: Holder) -> Role:
        return self._roles[self._leader(holder)]

    def _leader(self, holder: Holder) -> Holder:
        while holder in self._leaders:
            parent = self._leaders[holder]
            self._leaders[holder] = self._leaders.get(parent, parent)
            holder = self._leaders[holder]
        return holder

    def _holder(self, function: FunctionInfo, handle: Operand) -> Holder:
        root = function.root(handle)
        assert isinstance(root, GlobalRef | ArgumentRef)
        return self._leader(root.variable if isinstance(root, GlobalRef) else (function, root.index))

    def _read_expressions(self, function: FunctionInfo) -> None:
        nodes = function.function.expressions.values
        for index in find_nodes(nodes, frozenset({ImageSample, ImageLoad})):
            node = nodes[index]
            if isinstance(node, ImageLoad):
                self._roles[self._holder(function, node.image)] |= Role.LOADED
            elif isinstance(node, ImageSample):
                sampler = self._holder(function, node.image if node.sampler is None else node.sampler)
                self._roles[sampler] |= Role.FILTERS if node.depth_ref is None else Role.COMPARES
                self._roles[self._holder(function, node.image)] |= Role.NONE if node.depth_ref is None else Role.DEPTH

    def _read_statements(self, function: FunctionInfo) -> None:
        for statement in walk(function.function.body):
            if isinstance(statement, AtomicOperation):
                self._mark_atomic(function, statement.pointer)
            elif isinstance(statement, ImageStore | ImageAtomic):
                role = Role.STORED if isinstance(statement, ImageStore) else Role.ATOMIC
                self._roles[self._holder(function, statement.image)] |= role
            elif isinstance(statement, Kill):
                self.killers.add(function)
            elif isinstance(statement, Call):
                self._read_call(function, statement)

    def _read_call(self, caller: FunctionInfo, call: Call) -> None:
        callee = self._functions[call.function]
        if callee in self.killers:
            self.killers.add(caller)
        for index, argument in enumerate(call.arguments):
            if isinstance(caller.types[argument], HANDLE_TYPES):
                given, taken = self._holder(caller, argument), self._leader((callee, index))
                self._roles[taken] |= self._roles[given] | Role.LOADED  # To naga, passing an image reads it.
                if given != taken:
                    self._leaders[given] = taken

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

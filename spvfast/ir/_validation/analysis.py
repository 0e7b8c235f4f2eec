"""What validation learns about a module, for those who write it out."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from .._nodes.arena import Handle
from .._nodes.bindings import BuiltIn, ShaderStage
from .._nodes.enums import AddressSpace, ImageClass, StorageAccess
from .._nodes.expressions import (
    ArgumentRef,
    CooperativeLoad,
    Derivative,
    Expression,
    GlobalRef,
    ImageLoad,
    ImageQueryLod,
    ImageSample,
    IsHelperInvocation,
    Load,
    Operand,
    RayQueryGetIntersection,
    RayQueryGetProperty,
    RayQueryVertexPositions,
    Result,
)
from .._nodes.module import Function, GlobalVariable, Module
from .._nodes.types import Image, Pointer, Type
from .._nodes.walk import chain_root, operands


class Use(enum.IntFlag):
    """What is done to a variable. ``QUERY`` needs the variable but not its contents."""

    NONE = 0
    READ = 1
    WRITE = 2
    QUERY = 4
    ATOMIC = 8


GlobalUses = dict[Handle[GlobalVariable], Use]
_FEW_GLOBALS = 32
_UNIFORM_BUILT_INS = frozenset({BuiltIn.WorkGroupId, BuiltIn.WorkGroupSize, BuiltIn.NumWorkGroups})
RAY_QUERY_READS = (RayQueryGetIntersection, RayQueryVertexPositions, RayQueryGetProperty)
_ALWAYS_VARYING = (
    Result,
    Derivative,
    ImageSample,
    ImageQueryLod,
    IsHelperInvocation,
    CooperativeLoad,
    *RAY_QUERY_READS,
)


@dataclass(eq=False)
class FunctionInfo:
    """Facts about one function. The lists run parallel to its expressions."""

    module: Module = field(repr=False)
    function: Function
    types: list[Type] = field(repr=False)
    """The type of each expression."""
    use_counts: list[int] = field(repr=False)
    """How many times each expression is an operand of a statement or an emitted expression."""
    global_uses: GlobalUses = field(default_factory=dict)
    """Every global that it, or a function it calls, refers to."""
    argument_uses: list[Use] = field(default_factory=list)
    """What it, or a function it calls, does through each pointer or image argument."""
    callees: dict[Handle[Function], None] = field(default_factory=dict)
    """The functions that it calls directly, as an ordered set."""
    barred_stages: dict[ShaderStage, str] = field(default_factory=dict)
    """The stages that cannot run it, each with the reason."""

    def _inherit_global_uses(self, functions: list[FunctionInfo]) -> None:
        """Add those of its callees, which are among ``functions``, to its own ``global_uses``.

        A long table waits until it is asked for, since one for each function of a call chain takes quadratic time.
        """
        tables = [vars(functions[callee]).get("global_uses") for callee in self.callees]
        if all(table is not None and len(table) <= _FEW_GLOBALS for table in tables):
            for table in tables:
                _merge(self.global_uses, table or {})
        else:
            vars(self)["_deferred"] = vars(self).pop("global_uses"), functions

    def _gather_global_uses(self) -> GlobalUses:
        own, functions = vars(self)["_deferred"]
        uses, seen, stack = dict(own), set[int](), list(reversed(self.callees))
        while stack:
            if (callee := stack.pop()) not in seen:
                seen.add(callee)
                info = functions[callee]
                if "global_uses" in vars(info):
                    _merge(uses, info.global_uses)
                else:
                    _merge(uses, vars(info)["_deferred"][0])
                    stack += reversed(info.callees)
        return uses

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "global_uses":
                raise AttributeError(f"'FunctionInfo' object has no attribute {name!r}")
            self.global_uses = self._gather_global_uses()
            return self.global_uses

    def root(self, handle: Operand) -> Expression:
        """The node that a chain of accesses starts from: for a logical pointer, a global, local or argument."""
        return chain_root(self.function.expressions.values, handle)

    @cached_property
    def non_uniform(self) -> list[bool]:
        """Whether each expression may differ between invocations. For a pointer or image: whether its place may."""
        varying: list[bool] = []
        for node in self.function.expressions:
            varying.append(any(varying[operand] for operand in operands(node)) or self._is_source(node))
        return varying

    def _is_source(self, node: Expression) -> bool:
        if isinstance(node, ArgumentRef):
            return self.function.arguments[node.index].binding not in _UNIFORM_BUILT_INS
        if isinstance(node, Load):
            return not self._is_read_only(node.pointer)
        if isinstance(node, ImageLoad):
            image = self.types[node.image]
            return isinstance(image, Image) and image.image_class in (ImageClass.Storage, ImageClass.Subpass)
        return isinstance(node, _ALWAYS_VARYING)

    def _is_read_only(self, pointer: Operand) -> bool:
        ty, root = self.types[pointer], self.root(pointer)
        assert isinstance(ty, Pointer)
        if ty.space is AddressSpace.Storage and isinstance(root, GlobalRef):
            return not self.module.global_variables[root.variable].access & StorageAccess.STORE
        return ty.space in (AddressSpace.Uniform, AddressSpace.Immediate)


def _merge(uses: GlobalUses, others: GlobalUses) -> None:
    for variable, use in others.items():
        if uses.setdefault(variable, use) is not use:
            uses[variable] |= use


@dataclass(frozen=True, eq=False)
class ModuleInfo:
    """What :func:`validate` returns. ``functions`` and ``entry_points`` run parallel to the module's."""

    functions: tuple[FunctionInfo, ...]
    entry_points: tuple[FunctionInfo, ...]
    global_expression_types: list[Type] = field(repr=False)
    types: tuple[Type, ...] = field(repr=False)
    """Every type in the module, each after its parts, except behind a forward pointer."""

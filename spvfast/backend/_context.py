"""What all parts of the writer share while one module is written."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .. import ir
from ..builder import Builder
from ..enums import Decoration, Scope, StorageClass
from ..errors import LimitError
from ..module import Id
from ._constants import Constants
from ._names import Names
from ._options import Options
from ._overrides import Overrides
from ._target import Target
from ._types import TRACKER, Flavour, Types

if TYPE_CHECKING:
    from ._access import Root

# Calls that reorder their pointers can need exponentially many.
_SPARE_CLONES, _CLONES_PER_FUNCTION = 4096, 16


class HandleParameter(NamedTuple):
    """What a callee must know of an image or sampler. If it `is_guarded`, a bool follows: whether it was in range."""

    is_guarded: bool = False
    non_uniform: bool = False
    memory: ir.MemoryDecorations = ir.MemoryDecorations.NONE


class PlaceParameter(NamedTuple):
    """A pointer into a global, which SPIR-V cannot pass. Each None among the steps is passed as a u32."""

    root: Root
    steps: tuple[int | None, ...]


Signature = tuple[HandleParameter | PlaceParameter | None, ...]
"""What sets one clone of a function apart, for each argument."""


class Context:
    def __init__(self, module: ir.Module, options: Options, namer: ir.Namer | None) -> None:
        self.module = module
        self.info = ir.validate(module)
        self.options = options
        self.builder = Builder(version=options.version)
        self.target = Target(self.builder, options)
        self.names = Names(self.builder, namer)
        self.types = Types(self)
        self.constants = Constants(self)
        self.overrides = Overrides(self)
        self.vulkan_memory_model = False
        self.globals: dict[int, Root] = {}
        self.converters: dict[tuple[ir.Type, Flavour, Decoration | None, bool], Id] = {}
        self.clones: dict[int, dict[Signature, Id]] = {}
        self.unwritten: list[tuple[ir.Handle[ir.Function], Signature]] = []
        self._clone_count = 0

    def release(self) -> None:
        """Let go of everything. Its parts refer back to it, so they would keep the IR until a full collection."""
        for part in self.types, self.constants, self.overrides, self:
            vars(part).clear()

    @cached_property
    def glsl(self) -> Id:
        return self.builder.ext_inst_import("GLSL.std.450")

    @property
    def device_scope(self) -> Id:
        """The widest scope. Under the Vulkan memory model Device would need another feature."""
        return self.constants.u32[Scope.QueueFamily if self.vulkan_memory_model else Scope.Device]

    def variable(self, storage_class: StorageClass, ty: ir.Type, initializer: Id | None = None) -> Id:
        """A variable of the plain flavour."""
        variable = self.builder.variable(self.types.pointer(storage_class, ty), storage_class, initializer)
        self.allow_aliasing(variable, ty, Decoration.AliasedPointer)
        return variable

    def tracker(self, storage_class: StorageClass, ty: ir.Type) -> Id | None:
        """A new variable to go with one of this type, if that is a ray query that is tracked."""
        return self.variable(storage_class, TRACKER, self.constants.null(TRACKER)) if self.is_tracked(ty) else None

    def is_tracked(self, ty: ir.Type) -> bool:
        return type(ty) is ir.RayQuery and self.options.ray_query_initialization_tracking

    def allow_aliasing(self, holder: Id, ty: ir.Type, decoration: Decoration) -> None:
        """Whatever holds device addresses must say whether they may alias."""
        while isinstance(ty, ir.Array):
            ty = ty.base
        if ir.is_device_address(ty):
            self.builder.decorate(holder, decoration)

    def clone(self, function: ir.Handle[ir.Function], signature: Signature) -> Id:
        """The id of the function for this signature. A new one joins `unwritten`."""
        clones = self.clones.setdefault(function, {})
        if signature not in clones:
            self._clone_count += 1
            if self._clone_count > (limit := _SPARE_CLONES + _CLONES_PER_FUNCTION * len(self.module.functions)):
                raise LimitError(f"pointers to different places need more clones of functions than the limit, {limit}")
            clones[signature] = self.builder.new_id()
            self.unwritten.append((function, signature))
        return clones[signature]

"""A module and what it declares. All of it is frozen or append-only: change it with ``dataclasses.replace``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .arena import Arena, Handle
from .bindings import Binding, EarlyDepthTest, ResourceBinding, ShaderStage
from .enums import AddressSpace, BlockLayout, MemoryDecorations, StorageAccess
from .expressions import Expression, Literal, Operand
from .frozen import freeze, loads_older_pickles
from .statements import Statement
from .types import Pending, Scalar, Type


class ExpressionArena(Arena[Expression]):
    """An arena of expressions that remembers the types a ``Typifier`` found, so that none is inferred twice."""

    __slots__ = ("_types",)

    def __init__(self, values: Iterable[Expression] = ()) -> None:
        super().__init__(values)
        self._types: list[Type] = []


@dataclass(frozen=True, slots=True)
class Constant:
    """A literal with a name."""

    name: str | None
    value: Literal

    @property
    def ty(self) -> Type:
        """The type of its value."""
        return self.value.ty


@dataclass(frozen=True, slots=True)
class Override:
    """A scalar that is fixed when the pipeline is made: a specialization constant, whose SpecId is ``id``.

    ``init``, in the module's ``global_expressions``, is its default. One whose ``init`` uses earlier overrides
    is derived from them. SPIR-V cannot give such a one a SpecId, so if it has an ``id`` the writer needs the
    overrides' values. Overrides that share an ``id`` are given one value.
    """

    name: str | None
    ty: Scalar
    id: int | None = None
    init: Operand | None = None


@loads_older_pickles
@dataclass(frozen=True, slots=True)
class GlobalVariable:
    """A variable outside any function. ``Uniform``, ``Storage`` and ``Handle`` ones have a ``binding``.

    Only ``Private`` ones have an ``init``, and start as zero without it. ``access`` is for storage buffers, and for a
    storage image it narrows the access of its type. ``memory`` is for buffers, storage images and workgroup memory,
    and ``input_attachment_index`` is for subpass inputs.

    ``is_indexed_uniformly`` promises that all invocations choose the same element of a binding array. Without the
    promise, the writer marks an index ``NonUniform`` unless it can prove that.
    """

    name: str | None
    space: AddressSpace
    ty: Type
    binding: ResourceBinding | None = None
    init: Literal | None = None
    access: StorageAccess = StorageAccess.READ_WRITE
    memory: MemoryDecorations = MemoryDecorations.NONE
    input_attachment_index: int | None = None
    is_indexed_uniformly: bool = False


@dataclass(frozen=True, slots=True)
class LocalVariable:
    """A value or a ``RayQuery``. A value is set to ``init``, or else zero, once for each call of its function."""

    name: str | None
    ty: Type
    init: Literal | None = None


@dataclass(frozen=True, slots=True)
class FunctionArgument:
    """A value, pointer, image or sampler. An entry point's has a ``binding``, or is a struct whose members do."""

    name: str | None
    ty: Type
    binding: Binding | None = None


@dataclass(frozen=True, slots=True)
class FunctionResult:
    """A constructible type. An entry point's has a ``binding``, or is a struct whose members do."""

    ty: Type
    binding: Binding | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    """A signature, and a body over its own locals and expressions. ``named_expressions`` gives debug names.

    In a ``precise`` function the device must not fuse or reorder float arithmetic; in any other, only that of the
    ``precise_expressions``.
    """

    name: str | None = None
    arguments: tuple[FunctionArgument, ...] = ()
    result: FunctionResult | None = None
    local_variables: Arena[LocalVariable] = field(default_factory=Arena)
    expressions: ExpressionArena = field(default_factory=ExpressionArena)
    body: tuple[Statement, ...] = field(default=(), repr=False)
    named_expressions: Mapping[Operand, str] = field(default_factory=dict, repr=False)
    precise: bool = False
    precise_expressions: frozenset[Operand] = field(default=frozenset(), repr=False)

    def __post_init__(self) -> None:
        freeze(self, "arguments", "body")


@loads_older_pickles
@dataclass(frozen=True, slots=True, eq=False)
class EntryPoint:
    """A function that a pipeline can run. No two have the same name and stage.

    ``workgroup_size`` is for the compute, task and mesh stages, and ``early_depth_test`` for the fragment stage.
    ``invariant_position`` makes the ``Position`` that it gives the same in every pipeline that computes it alike.

    A mesh stage has a ``mesh_output``: a workgroup variable of a type that :meth:`MeshStageInfo.of` accepts. What
    that holds when every invocation has returned is the mesh. A task stage returns ``MeshTaskSize``, the numbers of
    mesh workgroups to start. ``task_payload`` is the one ``TaskPayload`` global that either stage may use.
    """

    name: str
    stage: ShaderStage
    function: Function
    workgroup_size: tuple[int | Pending, ...] = (1, 1, 1)
    early_depth_test: EarlyDepthTest | None = None
    invariant_position: bool = False
    mesh_output: Handle[GlobalVariable] | None = None
    task_payload: Handle[GlobalVariable] | None = None

    def __post_init__(self) -> None:
        freeze(self, "workgroup_size")


@dataclass(frozen=True, eq=False)
class Module:
    """A shader module. A function calls only earlier ones, so there is no recursion.

    ``global_expressions`` holds the defaults of overrides, and needs no ``Emit``: scalar ``Literal``,
    ``OverrideRef``, ``Unary``, ``Binary``, ``Select``, ``As`` and ``Math`` nodes.
    """

    constants: Arena[Constant] = field(default_factory=Arena)
    overrides: Arena[Override] = field(default_factory=Arena)
    global_expressions: ExpressionArena = field(default_factory=ExpressionArena)
    global_variables: Arena[GlobalVariable] = field(default_factory=Arena)
    functions: Arena[Function] = field(default_factory=Arena)
    entry_points: Arena[EntryPoint] = field(default_factory=Arena)
    block_layout: BlockLayout = BlockLayout.Standard

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_validated"}

    def __setstate__(self, state: dict[str, object]) -> None:
        """What validation found is no part of a pickle. An older pickle has it, in a form that may be outdated."""
        vars(self).update(state)
        vars(self).pop("_validated", None)

    def all_functions(self) -> list[Function]:
        """The functions, and then those of the entry points."""
        return [*self.functions, *(entry_point.function for entry_point in self.entry_points)]


def growable_copy(module: Module) -> Module:
    """A module that can grow without changing this one, and that accepts the same handles."""
    arenas: dict[str, Any] = {name: arena.copy() for name, arena in vars(module).items() if isinstance(arena, Arena)}
    return replace(module, **arenas)

"""Views of a module's sections, entry points, functions and blocks. None of them copies an instruction."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

from ._native.objects.module import Instruction
from ._native.objects.operands import Id
from ._native.objects.structure import Outline, branch_targets
from ._support.lookups import gather
from .enums import ExecutionMode, ExecutionModel, Op
from .errors import ValidationError

if TYPE_CHECKING:
    from .module import Module

__all__ = ["Block", "EntryPoint", "Function", "Sections"]

T = TypeVar("T")
_BRANCHES = (Op.Branch, Op.BranchConditional, Op.Switch)


class _Lazy(Sequence[T]):
    """A sequence whose items are made when they are asked for."""

    __slots__ = ("_make", "_numbers")

    def __init__(self, make: Callable[[int], T], numbers: Sequence[int]) -> None:
        self._make, self._numbers = make, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[T]:
        return map(self._make, self._numbers)

    @overload
    def __getitem__(self, key: int) -> T: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[T]: ...
    def __getitem__(self, key: int | slice) -> T | Sequence[T]:
        return _Lazy(self._make, self._numbers[key]) if isinstance(key, slice) else self._make(self._numbers[key])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        rest = [f"and {len(self) - 8:,} more"] if len(self) > 8 else []
        return f"[{', '.join([*map(repr, self[:8]), *rest])}]"


class Sections(NamedTuple):
    """Every instruction, in the sections of the specification's logical layout. Lines go with what follows them."""

    capabilities: Sequence[Instruction]
    extensions: Sequence[Instruction]
    imports: Sequence[Instruction]
    memory_model: Sequence[Instruction]
    entry_points: Sequence[Instruction]
    execution_modes: Sequence[Instruction]
    sources: Sequence[Instruction]
    """Strings, and the source language and text."""
    names: Sequence[Instruction]
    processes: Sequence[Instruction]
    annotations: Sequence[Instruction]
    globals: Sequence[Instruction]
    """Types, constants and global variables."""
    function_declarations: Sequence[Instruction]
    function_definitions: Sequence[Instruction]
    graphs: Sequence[Instruction]


@dataclass(frozen=True, slots=True, repr=False)
class _Part(ABC):
    """The function or block with this number, counted through the whole module."""

    module: Module
    _number: int

    def __hash__(self) -> int:
        return self._number

    def __iter__(self) -> Iterator[Instruction]:
        return iter(self.instructions)

    @property
    @abstractmethod
    def instructions(self) -> Sequence[Instruction]: ...


class Function(_Part):
    """From an ``OpFunction`` to its ``OpFunctionEnd``. Iterating over it gives all those instructions."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<Function %{self.id}{'' if self.name is None else f' {self.name!r}'}, {len(self.blocks):,} blocks>"

    @property
    def instruction(self) -> Instruction:
        """The ``OpFunction``."""
        return self.instructions[0]

    @property
    def instructions(self) -> Sequence[Instruction]:
        """All of them, with the lines that stand between blocks."""
        outline = self.module._structure.outline
        return _span(self.module, outline.function_starts[self._number], outline.function_stops[self._number])

    @property
    def id(self) -> Id:
        """Its result id."""
        return self.instruction.id

    @property
    def name(self) -> str | None:
        """Its debug name, if it has one."""
        return self.module.name_of(self.id)

    @property
    def return_type(self) -> Id:
        """The id of the type that it returns."""
        return self.instruction.type_id

    @property
    def parameters(self) -> list[Instruction]:
        """Its ``OpFunctionParameter`` instructions."""
        header = _span(self.module, self.instruction.index, self.blocks[0].label.index) if self.blocks else self
        return [instruction for instruction in header if instruction.opcode is Op.FunctionParameter]

    @property
    def variables(self) -> list[Instruction]:
        """The instructions that declare its local variables."""
        return self.blocks[0]._leading(Op.Variable, Op.UntypedVariableKHR) if self.blocks else []

    @property
    def blocks(self) -> Sequence[Block]:
        """In the module's order, so the entry block is the first. A declaration has none."""
        first_blocks = self.module._structure.outline.first_blocks
        return _Lazy(partial(Block, self.module), range(first_blocks[self._number], first_blocks[self._number + 1]))


class Block(_Part):
    """From an ``OpLabel`` to its terminator. Iterating over it gives all those instructions."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<Block %{self.id}, {len(self.instructions):,} instructions>"

    @property
    def label(self) -> Instruction:
        """The ``OpLabel``."""
        return self.module[self.module._structure.outline.block_starts[self._number]]

    @property
    def instructions(self) -> Sequence[Instruction]:
        """All of them, the label and the terminator too."""
        outline = self.module._structure.outline
        return _span(self.module, outline.block_starts[self._number], outline.block_stops[self._number])

    @property
    def id(self) -> Id:
        """The id of its label."""
        return self.label.id

    @property
    def function(self) -> Function:
        """The function that it is part of."""
        return Function(self.module, bisect_right(self.module._structure.outline.first_blocks, self._number) - 1)

    @property
    def phis(self) -> list[Instruction]:
        """Its ``OpPhi`` instructions."""
        return self._leading(Op.Phi)

    @property
    def merge(self) -> Instruction | None:
        """Its ``OpSelectionMerge`` or ``OpLoopMerge``, if it is a header."""
        index = self.module._structure.outline.block_merges[self._number]
        return self.module[index] if index else None

    @property
    def terminator(self) -> Instruction:
        """Its last instruction: in a valid module, a branch, a return or the like."""
        return self.module[self.module._structure.outline.block_stops[self._number] - 1]

    @property
    def successors(self) -> list[Block]:
        """The blocks that it may branch to, in the terminator's order and once each."""
        found = filter(None, map(self.module.definition, dict.fromkeys(branch_targets(self.terminator))))
        return [block for label in found if label.opcode is Op.Label and (block := self.module.block_of(label))]

    @property
    def predecessors(self) -> list[Block]:
        """The blocks that may branch to it, in the module's order and once each."""
        branches = [
            user for user in self.module.uses(self.id) if user.opcode in (Op.Branch, Op.BranchConditional, Op.Switch)
        ]
        return [block for branch in branches if (block := self.module.block_of(branch))]

    @property
    def _body_start(self) -> int:
        return self.module._structure.outline.block_bodies[self._number]

    def _leading(self, *opcodes: Op) -> list[Instruction]:
        return [found for found in self.module[self.label.index + 1 : self._body_start] if found.opcode in opcodes]


@dataclass(frozen=True, slots=True, repr=False)
class EntryPoint:
    """An ``OpEntryPoint``, with what belongs to it."""

    instruction: Instruction

    def __repr__(self) -> str:
        return f"<EntryPoint {self.execution_model} {self.name!r}>"

    @property
    def execution_model(self) -> ExecutionModel | int:
        """Its stage; a plain int if the grammar lacks it."""
        model: ExecutionModel | int = self.instruction.operands[0]
        return model

    @property
    def name(self) -> str:
        """The name by which a pipeline asks for it."""
        return str(self.instruction.operands[2])

    @property
    def function(self) -> Function:
        """The function that it starts in."""
        id = self.instruction.operands[1]
        function = self.instruction.module.function_of(id)
        if function is None or function.id != id:
            raise ValidationError(f"entry point {self.name!r} names %{id}, but that is not a function")
        return function

    @property
    def interface(self) -> tuple[Id, ...]:
        """The global variables that it lists."""
        return self.instruction.operands[3:]

    @property
    def execution_modes(self) -> dict[ExecutionMode | int, tuple[Any, ...]]:
        """The parameters of each of its modes. Those of a mode that is given several times follow one another."""
        return gather(mode.operands[1:] for mode in self._modes)

    @property
    def _modes(self) -> list[Instruction]:
        module = self.instruction.module
        return module._lookups.modes_of(module, self.instruction.operands[1])


class _Structure:
    """The tables behind the views of one module. It is given the module anew, so that the two form no cycle."""

    def __init__(self, module: Module) -> None:
        self.outline = Outline(module)
        self._entry_points: list[int] | None = None

    def sections(self, module: Module) -> Sections:
        return Sections(*[_span(module, start, stop) for start, stop in pairwise(self.outline.section_starts)])

    def functions(self, module: Module) -> Sequence[Function]:
        return _Lazy(partial(Function, module), range(len(self.outline.function_starts)))

    def entry_points(self, module: Module) -> Sequence[EntryPoint]:
        if self._entry_points is None:
            self._entry_points = [instruction.index for instruction in module.find(Op.EntryPoint)]
        return _Lazy(partial(_entry_point_at, module), self._entry_points)

    def function_of(self, module: Module, item: int | Instruction) -> Function | None:
        number = _enclosing(module, item, self.outline.function_starts, self.outline.function_stops)
        return None if number is None else Function(module, number)

    def block_of(self, module: Module, item: int | Instruction) -> Block | None:
        number = _enclosing(module, item, self.outline.block_starts, self.outline.block_stops)
        return None if number is None else Block(module, number)


def _entry_point_at(module: Module, index: int) -> EntryPoint:
    return EntryPoint(module[index])


def _span(module: Module, start: int, stop: int) -> Sequence[Instruction]:
    return _Lazy(module.__getitem__, range(start, stop))


def _enclosing(module: Module, item: int | Instruction, starts: Sequence[int], stops: Sequence[int]) -> int | None:
    instruction = item if isinstance(item, Instruction) else module.definition(item)
    if instruction is None:
        return None
    if instruction.module is not module and instruction.module != module:
        raise ValidationError(f"{instruction!r} is part of another module")
    number = bisect_right(starts, instruction.index) - 1
    return number if number >= 0 and instruction.index < stops[number] else None

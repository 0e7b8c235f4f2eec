"""The input as plain lists of words, which Python reads several times faster than `Instruction` views."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from ..enums import Decoration, Op
from ..module import Module
from ._errors import Malformed, located, spelled, unsupported, unsupported_member

Words: TypeAlias = list[int]
"""An instruction, with its opcode alone in the first word."""
Decorations: TypeAlias = Mapping[int, tuple[Any, ...]]

_UNDERSTOOD = """
    SpecId Block BufferBlock RowMajor ColMajor ArrayStride MatrixStride Offset BuiltIn NoPerspective Flat Centroid
    Sample PerVertexKHR Invariant Location Component Index Binding DescriptorSet InputAttachmentIndex Aliased Volatile
    Coherent NonWritable NonReadable NoContraction NonUniform PerPrimitiveEXT
"""
# Promises and hints: code that ignores them is still right.
_DISPENSABLE = """
    RelaxedPrecision GLSLShared GLSLPacked Restrict RestrictPointer AliasedPointer Uniform UniformId
    NoSignedWrap NoUnsignedWrap Alignment AlignmentId UserSemantic UserTypeGOOGLE CounterBuffer
"""
_DECORATIONS = frozenset(Decoration[name] for name in (_UNDERSTOOD + _DISPENSABLE).split())
_WITHOUT_MEANING = frozenset(
    Op[name]
    for name in """Nop Line NoLine Source SourceContinued SourceExtension ModuleProcessed Capability Extension String
        Name MemberName Decorate DecorateId DecorateString MemberDecorate MemberDecorateString MemberDecorateIdEXT
        DecorationGroup GroupDecorate GroupMemberDecorate TypeFunction""".split()  # noqa: SIM905
)
_BRANCHES = frozenset({Op.Branch, Op.BranchConditional, Op.Switch})
_TERMINATORS = _BRANCHES | {Op.Return, Op.ReturnValue, Op.Kill, Op.TerminateInvocation, Op.Unreachable}
_TERMINATORS |= {Op.EmitMeshTasksEXT}
_STRUCTURAL = _TERMINATORS | {Op.Label, Op.SelectionMerge, Op.LoopMerge, Op.FunctionParameter, Op.FunctionEnd}
_SET_APART = _WITHOUT_MEANING | _STRUCTURAL | {Op.Phi, Op.Undef, Op.FunctionCall}
_FIRST_EXTENSION_OPCODE = 4096
_NO_DECORATIONS: Decorations = {}


@dataclass(slots=True)
class BasicBlock:
    """The numbers of a block's instructions."""

    label: int
    merge: int | None
    terminator: int
    phis: list[int] = field(default_factory=list)
    body: list[int] = field(default_factory=list)


@dataclass(slots=True)
class SourceFunction:
    """A function's instructions by number. The first block is the entry."""

    id: int
    start: int
    parameters: list[int] = field(default_factory=list)
    blocks: dict[int, BasicBlock] = field(default_factory=dict)
    callees: dict[int, None] = field(default_factory=dict)


class Mode(NamedTuple):
    mode: int
    operands: list[int]


class Source:
    """A module sorted into declarations and functions. Reading it refuses the decorations that the IR lacks."""

    def __init__(self, module: Module) -> None:
        self.module = module
        words = module.words.tolist()
        self.instructions: list[Words] = [words[a:b] for a, b in pairwise([*module.offsets.tolist(), len(words)])]
        for instruction in self.instructions:
            instruction[0] &= 0xFFFF
        self.declarations: list[int] = []
        self.functions: dict[int, SourceFunction] = {}
        self.entry_points: list[int] = []
        self.modes: dict[int, list[Mode]] = {}
        self.imports: dict[int, str] = {}
        self._outline, self._notes = module._structure.outline, module._lookups.notes(module)
        self.named = {id for id, _ in self._notes.subjects(named=True)}
        self.decorated = self._checked_decorations()
        self._read()

    def place(self, index: int) -> str:
        instruction = self.module[index]
        result = "" if instruction.result_id is None else f"%{int(instruction.result_id)} = "
        return f"word {instruction.offset} ({result}{spelled(Op, instruction.opcode)})"

    def name(self, id: int, member: int | None = None) -> str | None:
        return (self.module.name_of(id, member) or None) if id in self.named else None

    def decorations(self, id: int, member: int | None = None) -> Decorations:
        return self.module.decorations_of(id, member) if id in self.decorated else _NO_DECORATIONS

    def string(self, id: int) -> str:
        found = self.module.definition(id)
        if found is None or found.opcode != Op.String:
            raise Malformed(f"%{id} is not an OpString")
        return str(found.operands[0])

    def type_id_of(self, id: int) -> int | None:
        found = self.module.definition(id)
        return None if found is None else found.result_type

    def _malformed(self, index: int, message: str) -> Exception:
        return located(Malformed(message), self.place(index))

    def _checked_decorations(self) -> set[int]:
        """The ids that have decorations, or whose members do."""
        subjects = self._notes.subjects(named=False)
        decorating = (each for subject in subjects for each in self._notes.decorating(self.module, *subject))
        for index, start in sorted(decorating):
            if (decoration := self.instructions[index][1 + start]) not in _DECORATIONS:
                raise located(unsupported_member("decoration", Decoration, decoration), self.place(index))
        return {id for id, _ in subjects}

    def _read(self) -> None:
        at = 0
        for number, start in enumerate(self._outline.function_starts):
            self._read_declarations(at, start)
            at = self._outline.function_stops[number]
            self._read_function(number, start, at)
        self._read_declarations(at, len(self.instructions))

    def _read_declarations(self, start: int, stop: int) -> None:
        for index in range(start, stop):
            words = self.instructions[index]
            if words[0] in _WITHOUT_MEANING:
                continue
            if words[0] == Op.ExtInstImport:
                self.imports[words[1]] = self.module[index].operands[0]
            elif words[0] == Op.EntryPoint:
                self.entry_points.append(index)
            elif words[0] in (Op.ExecutionMode, Op.ExecutionModeId):
                self.modes.setdefault(words[1], []).append(Mode(words[2], words[3:]))
            elif words[0] in _SET_APART and words[0] != Op.Undef:
                raise self._malformed(index, "it must be in a function")
            else:
                self.declarations.append(index)

    def _read_function(self, number: int, start: int, stop: int) -> None:
        outline, id = self._outline, self.instructions[start][2]
        if self.instructions[stop - 1][0] != Op.FunctionEnd:
            raise Malformed(f"the function %{id} has no OpFunctionEnd; the file may be truncated")
        function = self.functions[id] = SourceFunction(id, start)
        at = start + 1
        for block in range(outline.first_blocks[number], outline.first_blocks[number + 1]):
            self._read_between_blocks(function, at, outline.block_starts[block])
            at = outline.block_stops[block]
            self._read_block(function, outline.block_starts[block], outline.block_merges[block] or None, at - 1)
        self._read_between_blocks(function, at, stop - 1)

    def _read_between_blocks(self, function: SourceFunction, start: int, stop: int) -> None:
        for index in range(start, stop):
            opcode = self.instructions[index][0]
            if opcode == Op.FunctionParameter:
                function.parameters.append(index)
            elif opcode == Op.Undef:
                self.declarations.append(index)
            elif opcode not in _WITHOUT_MEANING and opcode not in (Op.ExtInst, Op.ExtInstWithForwardRefsKHR):
                raise self._malformed(index, "it is in a function but not in a block")

    def _read_block(self, function: SourceFunction, start: int, merge: int | None, terminator: int) -> None:
        label, last = self.instructions[start][1], self.instructions[terminator][0]
        if last not in _TERMINATORS:
            if last >= _FIRST_EXTENSION_OPCODE:  # It may well be a terminator.
                raise located(unsupported_member("instruction", Op, last), self.place(terminator))
            message = f"the block %{label} ends in {spelled(Op, last)}; it needs a branch or return"
            raise self._malformed(terminator, message)
        block = function.blocks[label] = BasicBlock(label, merge, terminator)
        for index in range(start + 1, merge or terminator):
            words = self.instructions[index]
            if words[0] not in _SET_APART:
                block.body.append(index)
            elif words[0] == Op.FunctionCall:
                block.body.append(index)
                function.callees[words[3]] = None
            elif words[0] == Op.Phi:
                block.phis.append(index)
            elif words[0] == Op.Undef:
                self.declarations.append(index)
            elif words[0] in _STRUCTURAL:
                raise self._malformed(index, "it cannot stand in the middle of a block")


def number(decorations: Decorations, decoration: Decoration) -> int | None:
    """The one parameter of a decoration, or None without that decoration."""
    parameters = decorations.get(decoration)
    if parameters is not None and len(set(parameters)) != 1:
        raise unsupported(f"way to give the decoration {decoration} all the values {parameters}")
    return None if parameters is None else int(parameters[0])

"""The input as plain lists of words, which Python reads several times faster than `Instruction` views."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from ..enums import Decoration, Op
from ..errors import Error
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
_DECORATION_WORD = {
    **dict.fromkeys([Op.Decorate, Op.DecorateId, Op.DecorateString], 2),
    **dict.fromkeys([Op.MemberDecorate, Op.MemberDecorateString, Op.MemberDecorateIdEXT], 3),
}
_WITHOUT_MEANING = frozenset(
    Op[name]
    for name in """Nop Line NoLine Source SourceContinued SourceExtension ModuleProcessed Capability Extension String
        DecorationGroup TypeFunction""".split()  # noqa: SIM905
)
_BRANCHES = frozenset({Op.Branch, Op.BranchConditional, Op.Switch})
_TERMINATORS = _BRANCHES | {Op.Return, Op.ReturnValue, Op.Kill, Op.TerminateInvocation, Op.Unreachable}
_TERMINATORS |= {Op.EmitMeshTasksEXT}
_FIRST_EXTENSION_OPCODE = 4096
_NO_DECORATIONS: Decorations = {}


@dataclass(slots=True)
class BasicBlock:
    """The numbers of a block's instructions."""

    label: int
    phis: list[int] = field(default_factory=list)
    body: list[int] = field(default_factory=list)
    merge: int | None = None
    terminator: int = 0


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
        self.declarations: list[int] = []
        self.functions: dict[int, SourceFunction] = {}
        self.entry_points: list[int] = []
        self.modes: dict[int, list[Mode]] = {}
        self.imports: dict[int, str] = {}
        self.named: set[int] = set()
        self.decorated: set[int] = set()
        self._function: SourceFunction | None = None
        self._block: BasicBlock | None = None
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

    def _read(self) -> None:
        for index, words in enumerate(self.instructions):
            words[0] = opcode = words[0] & 0xFFFF
            block = self._block
            try:
                if block is not None and opcode not in _SORTERS:
                    block.body.append(index)
                else:
                    _SORTERS.get(opcode, Source._declaration)(self, index, words)
            except Error as error:
                raise located(error, self.place(index)) from None
        if self._function is not None:
            raise Malformed(f"the function %{self._function.id} has no OpFunctionEnd; the file may be truncated")

    def _declaration(self, index: int, words: Words) -> None:
        if self._function is None:
            self.declarations.append(index)
        elif words[0] not in (Op.ExtInst, Op.ExtInstWithForwardRefsKHR):
            raise Malformed("it is in a function but not in a block")

    def _decoration(self, index: int, words: Words) -> None:
        decoration = words[_DECORATION_WORD[Op(words[0])]]
        if decoration not in _DECORATIONS:
            raise unsupported_member("decoration", Decoration, decoration)
        self.decorated.add(words[1])

    def _import(self, index: int, words: Words) -> None:
        self.imports[words[1]] = self.module[index].operands[0]

    def _mode(self, index: int, words: Words) -> None:
        self.modes.setdefault(words[1], []).append(Mode(words[2], words[3:]))

    def _function_start(self, index: int, words: Words) -> None:
        if self._function is not None or words[2] in self.functions:
            raise Malformed("it is inside another function, or has the id of one")
        self._function = self.functions[words[2]] = SourceFunction(words[2], index)

    def _open_function(self) -> SourceFunction:
        if self._function is None:
            raise Malformed("it must be in a function")
        if self._block is not None:
            last = self.instructions[self._block.body[-1]][0] if self._block.body else Op.Label
            if last >= _FIRST_EXTENSION_OPCODE:  # It may well be a terminator.
                raise unsupported_member("instruction", Op, last)
            raise Malformed(f"the block %{self._block.label} ends in {spelled(Op, last)}; it needs a branch or return")
        return self._function

    def _function_end(self, index: int, words: Words) -> None:
        self._open_function()
        self._function = None

    def _label(self, index: int, words: Words) -> None:
        blocks = self._open_function().blocks
        if words[1] in blocks:
            raise Malformed("another block has this label")
        self._block = blocks[words[1]] = BasicBlock(words[1])

    def _open_block(self) -> BasicBlock:
        if self._block is None:
            raise Malformed("it must be in a block")
        return self._block

    def _merge(self, index: int, words: Words) -> None:
        self._open_block().merge = index

    def _terminator(self, index: int, words: Words) -> None:
        self._open_block().terminator = index
        self._block = None

    def _call(self, index: int, words: Words) -> None:
        self._open_block().body.append(index)
        assert self._function is not None
        self._function.callees[words[3]] = None


_SORTERS: dict[int, Callable[[Source, int, Words], object]] = {
    **dict.fromkeys(_WITHOUT_MEANING, lambda source, index, words: None),
    **dict.fromkeys(_DECORATION_WORD, Source._decoration),
    **dict.fromkeys(_TERMINATORS, Source._terminator),
    **dict.fromkeys([Op.Name, Op.MemberName], lambda source, index, words: source.named.add(words[1])),
    **dict.fromkeys([Op.ExecutionMode, Op.ExecutionModeId], Source._mode),
    **dict.fromkeys([Op.SelectionMerge, Op.LoopMerge], Source._merge),
    Op.GroupDecorate: lambda source, index, words: source.decorated.update(words[2:]),
    Op.GroupMemberDecorate: lambda source, index, words: source.decorated.update(words[2::2]),
    Op.Undef: lambda source, index, words: source.declarations.append(index),
    Op.ExtInstImport: Source._import,
    Op.EntryPoint: lambda source, index, words: source.entry_points.append(index),
    Op.Function: Source._function_start,
    Op.FunctionParameter: lambda source, index, words: source._open_function().parameters.append(index),
    Op.FunctionEnd: Source._function_end,
    Op.Label: Source._label,
    Op.Phi: lambda source, index, words: source._open_block().phis.append(index),
    Op.FunctionCall: Source._call,
}


def number(decorations: Decorations, decoration: Decoration) -> int | None:
    """The one parameter of a decoration, or None without that decoration."""
    parameters = decorations.get(decoration)
    if parameters is not None and len(set(parameters)) != 1:
        raise unsupported(f"way to give the decoration {decoration} all the values {parameters}")
    return None if parameters is None else int(parameters[0])

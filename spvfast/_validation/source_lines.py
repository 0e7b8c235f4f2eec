"""Find the line of source code that an instruction came from, by OpLine or by the non-semantic DebugLine."""

from bisect import bisect_right
from collections import defaultdict

from ..enums import Op
from ..module import Instruction, Module
from ..validation import SourceLine

_DEBUG_SOURCE, _DEBUG_SOURCE_CONTINUED, _DEBUG_LINE, _DEBUG_NO_LINE = 35, 102, 103, 104
_LONGEST_TEXT = 240


class SourceLines:
    """It takes any module, so an operand that is not what it should be only means that there is no line."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._texts: dict[int, list[str]] = defaultdict(list)
        self._lines: dict[int, list[str]] = {}
        # From each of these indices on, instructions come from this file and line, or from none.
        self._starts = [0]
        self._places: list[tuple[int, int] | None] = [None]
        self._last_file = 0
        self._debug_sets = {
            each.result_id
            for each in module.find(Op.ExtInstImport)
            if each.operands[0].startswith("NonSemantic.Shader.DebugInfo.")
        }
        opcodes = (Op.Source, Op.SourceContinued, Op.Line, Op.NoLine, Op.Label, Op.FunctionEnd)
        for instruction in module.find(*opcodes, *[Op.ExtInst] * bool(self._debug_sets)):
            self._read(instruction)

    def line_of(self, index: int) -> SourceLine | None:
        place = self._places[bisect_right(self._starts, index) - 1]
        if place is None or (name := self._operand_of(place[0], Op.String, 0)) is None:
            return None
        file, line = place
        if file not in self._lines:
            self._lines[file] = _numbered_lines("".join(self._texts[file]))
        text = self._lines[file][line - 1][:_LONGEST_TEXT] if 0 < line <= len(self._lines[file]) else None
        return SourceLine(str(name)[:_LONGEST_TEXT], line, text or None)

    def _read(self, instruction: Instruction) -> None:
        match instruction.opcode, instruction.operands:
            case Op.Source, (_, _, file, text):
                self._start_text(file, text)
            case Op.SourceContinued, (text,):
                self._texts[self._last_file].append(text)
            case Op.Line, (file, line, _):
                self._move_to(instruction, (file, line))
            case Op.NoLine | Op.Label | Op.FunctionEnd, _:
                self._move_to(instruction, None)
            case Op.ExtInst, (imported, number, *operands) if imported in self._debug_sets:
                self._read_debug(instruction, number, operands)

    def _read_debug(self, instruction: Instruction, number: int, operands: list[int]) -> None:
        if number == _DEBUG_SOURCE and len(operands) == 2:
            self._start_text(operands[0], str(self._operand_of(operands[1], Op.String, 0) or ""))
        elif number == _DEBUG_SOURCE_CONTINUED and operands:
            self._texts[self._last_file].append(str(self._operand_of(operands[0], Op.String, 0) or ""))
        elif number == _DEBUG_LINE and len(operands) > 1:
            file, line = self._operand_of(operands[0], Op.ExtInst, 2), self._operand_of(operands[1], Op.Constant, 0)
            self._move_to(instruction, (file, line) if isinstance(file, int) and isinstance(line, int) else None)
        elif number == _DEBUG_NO_LINE:
            self._move_to(instruction, None)

    def _start_text(self, file: int, text: str) -> None:
        self._last_file, self._texts[file] = file, [text]

    def _move_to(self, instruction: Instruction, place: tuple[int, int] | None) -> None:
        self._starts.append(instruction.index)
        self._places.append(place)

    def _operand_of(self, id: int, opcode: Op, position: int) -> object:
        definition = self._module.definition(id)
        operands = definition.operands if definition and definition.opcode is opcode else ()
        return operands[position] if position < len(operands) else None


def _numbered_lines(text: str) -> list[str]:
    """For SPIR-V 1.0, glslang puts comments about its options and a `#line 1` before the source."""
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    has_preamble = text.startswith("// OpModuleProcessed") and "#line 1" in lines
    return lines[lines.index("#line 1") + 1 :] if has_preamble else lines

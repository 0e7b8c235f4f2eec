"""Changes to a few instructions of a module, as raw words."""

from array import array

from ..errors import LimitError
from ..module import Instruction, Module

MAX_OPERANDS = 0xFFFE
_BOUND_WORD = 3


class Patch:
    """Takes rows in the form of `Table`'s.

    Unlike an `Editor`, it writes exactly the words that it is given, such as a NaN's, and can move whole blocks.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self._rows: dict[int, list[list[int]]] = {}
        self._bound = 0

    def replace(self, instruction: Instruction, *rows: list[int]) -> None:
        self._rows[instruction.offset] = list(rows)

    def remove(self, instruction: Instruction) -> None:
        self.replace(instruction)

    def new_id(self) -> int:
        if not self._bound:
            self._bound = int(self.module.words.max(where=self.module.id_mask, initial=0)) + 1
        if self._bound >= 2**32 - 1:
            raise LimitError("the module's highest id leaves no room for new ones; apply CompactIds first")
        self._bound += 1
        return self._bound - 1

    def finish(self) -> Module:
        if not self._rows:
            return self.module
        words = memoryview(self.module).cast("I")
        out, start = array("I"), 0
        for offset, rows in sorted(self._rows.items()):
            out.frombytes(words[start:offset].cast("B"))
            for opcode, *operands in rows:
                if len(operands) > MAX_OPERANDS:
                    raise LimitError(f"word {offset}: the instruction would have more than {MAX_OPERANDS:,} operands")
                out.extend([len(operands) + 1 << 16 | opcode, *operands])
            start = offset + (words[offset] >> 16)
        out.frombytes(words[start:].cast("B"))
        out[_BOUND_WORD] = max(out[_BOUND_WORD], self._bound)
        return Module(out)

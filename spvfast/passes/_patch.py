"""Changes to a few instructions of a module, as raw words."""

from array import array
from collections.abc import Iterable

from .._native.optimize.patch import patched
from ..errors import LimitError
from ..module import Instruction, Module, loads

MAX_OPERANDS = 0xFFFE


class Patch:
    """Takes rows in the form of `Table`'s.

    Unlike an `Editor`, it writes exactly the words that it is given, such as a NaN's, and can move whole blocks.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self._replacements: dict[int, tuple[int, bytes]] = {}
        self._bound = 0

    def replace(self, instruction: Instruction, *rows: list[int]) -> None:
        self.replace_span(range(instruction.index, instruction.index + 1), rows)

    def replace_span(self, indices: range, rows: Iterable[list[int]]) -> None:
        """No other change may fall within it."""
        words = array("I")
        for opcode, *operands in rows:
            if len(operands) > MAX_OPERANDS:
                where = f"word {self.module[indices.start].offset}"
                raise LimitError(f"{where}: the instruction would have more than {MAX_OPERANDS:,} operands")
            words.extend([len(operands) + 1 << 16 | opcode, *operands])
        self._replacements[indices.start] = indices.stop, words.tobytes()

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
        return loads(patched(self.module, self._replacements, self._bound)) if self._replacements else self.module

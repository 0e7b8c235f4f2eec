"""A module's raw words, for code that reads a few instructions without the cost of typed operands."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from .._native.objects.module import Instruction
from .._support.numbers import NumberType
from ..enums import BuiltIn, Decoration, Op

if TYPE_CHECKING:
    from ..module import Module

BOOL = NumberType("uint", 1)
"""Stands for OpTypeBool. Compare with `is`."""


class Table:
    """Instructions as lists: the opcode without the word count, then the other words."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._words = memoryview(module).cast("I")
        self._scalar_types: dict[int, NumberType | None] = {}

    def row(self, instruction: Instruction) -> list[int]:
        start = instruction.offset
        row = self._words[start : start + (self._words[start] >> 16)].tolist()
        row[0] &= 0xFFFF
        return row

    def rows(self, *opcodes: int) -> Iterator[list[int]]:
        return map(self.row, self.module.find(*opcodes))

    def definition(self, id: int) -> list[int]:
        """An undefined id reads as OpNop."""
        instruction = self.module.definition(id)
        return self.row(instruction) if instruction else [Op.Nop]

    def scalar_type(self, type_id: int) -> NumberType | None:
        """None for any other type, and for numbers of more than 64 bits."""
        if type_id not in self._scalar_types:
            self._scalar_types[type_id] = _scalar_type(self.definition(type_id))
        return self._scalar_types[type_id]

    @cached_property
    def spec_ids(self) -> dict[int, int]:
        """The SpecId of each id that has one."""
        return self._decorated(Decoration.SpecId)

    @cached_property
    def workgroup_size_builtin(self) -> int | None:
        """The constant that is decorated WorkgroupSize. OpenCL has a variable there, which does not count."""
        for id, builtin in self._decorated(Decoration.BuiltIn).items():
            if builtin == BuiltIn.WorkgroupSize and self.definition(id)[0] not in _NOT_CONSTANTS:
                return id
        return None

    def _decorated(self, decoration: int) -> dict[int, int]:
        return self.module._lookups.notes(self.module).numbers(self.module, decoration)


_NOT_CONSTANTS = (Op.Variable, Op.UntypedVariableKHR, Op.DecorationGroup, Op.Nop)


def _scalar_type(row: list[int]) -> NumberType | None:
    if row[0] == Op.TypeInt and 0 < row[2] <= 64:
        return NumberType("int" if row[3] else "uint", row[2])
    if row[0] == Op.TypeFloat and 0 < row[2] <= 64:
        return NumberType("float", row[2], row[3] if len(row) > 3 else None)
    return BOOL if row[0] == Op.TypeBool else None


def bits_of(words: list[int], scalar: NumberType) -> int:
    """The bits of a literal, without its sign extension."""
    return sum(word << 32 * place for place, word in enumerate(words[:2])) & (1 << scalar.width) - 1

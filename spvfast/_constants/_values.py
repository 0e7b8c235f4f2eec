"""Constant values, and the operations that take composites apart and put them together."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._support.numbers import NumberType
from ..enums import Op
from ..errors import LimitError
from . import _scalar_operations as scalars
from ._scalar_operations import NoValue
from ._table import BOOL, Table


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Value:
    """A scalar has `bits`, a composite has `parts` or `repeated`, and one with neither those nor `unknown` is null."""

    type: int
    bits: int | None = None
    parts: tuple[Value, ...] | None = None
    repeated: Value | None = None
    unknown: str | None = None
    """Why there is no value. A composite may be known although some of its parts are not."""


COMPOSITE_OPERATIONS = frozenset(
    {Op.CompositeExtract, Op.CompositeInsert, Op.VectorShuffle, Op.Select, Op.Bitcast, Op.CopyObject, Op.Any, Op.All}
    | {Op.CompositeConstruct}
)
ID_OPERANDS: dict[int, int] = {Op.CompositeExtract: 1, Op.CompositeInsert: 2, Op.VectorShuffle: 2}
"""How many operands come before the literals, where there are any."""

_COUNTABLE_TYPES = (Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeStruct)
_UNDEFINED_COMPONENT = 0xFFFFFFFF
_DECIDING_OPERAND: dict[int, int] = {Op.LogicalAnd: 0, Op.LogicalOr: 1, Op.IMul: 0, Op.BitwiseAnd: 0}


class Algebra:
    """Operations on the values of one module. `lengths` holds the values of array lengths, by id."""

    def __init__(self, table: Table, lengths: dict[int, Value]) -> None:
        self._table = table
        self._lengths = lengths
        self._types: dict[int, list[int]] = {}
        self._most_parts = self._parts_left = (1 << 20) + table.module.nbytes

    def spend(self, parts: int) -> None:
        """A few words can describe a vast composite, so all that is spelled out counts against a limit."""
        if parts > self._parts_left:
            raise LimitError(f"the module's constants expand to more than {self._most_parts:,} values")
        self._parts_left -= parts

    @contextmanager
    def refunding(self) -> Iterator[None]:
        """For values that are handed out, not kept."""
        parts_left = self._parts_left
        try:
            yield
        finally:
            self._parts_left = parts_left

    def type_row(self, type_id: int) -> list[int]:
        if type_id not in self._types:
            self._types[type_id] = self._table.definition(type_id)
        return self._types[type_id]

    def null(self, type_id: int) -> Value:
        return Value(type_id, bits=0 if self._table.scalar_type(type_id) else None)

    def part_count(self, value: Value) -> int:
        if value.parts is not None:
            return len(value.parts)
        row = self.type_row(value.type)
        if row[0] in (Op.TypeVector, Op.TypeMatrix):
            return row[3]
        if row[0] == Op.TypeStruct:
            return len(row) - 2
        length = self._lengths.get(row[3]) if row[0] == Op.TypeArray else None
        if length is None or length.bits is None:
            raise NoValue(f"needs the parts of a value of type %{value.type}, whose number is not known")
        return length.bits

    def part(self, value: Value, index: int) -> Value:
        if value.unknown:
            return value
        if index >= self.part_count(value):
            raise NoValue(f"takes part {index} of a composite that has {self.part_count(value)}")
        if value.parts is not None:
            return value.parts[index]
        row = self.type_row(value.type)
        return value.repeated or self.null(row[2 + index] if row[0] == Op.TypeStruct else row[2])

    def parts(self, value: Value) -> list[Value]:
        count = self.part_count(value)
        self.spend(count)
        return [self.part(value, index) for index in range(count)]

    def operate(self, opcode: int, type_id: int, operands: list[Value], literals: list[int]) -> Value:
        """The result of an instruction. Raises NoValue."""
        match opcode, operands:
            case Op.CopyObject, [value]:
                return value
            case Op.CompositeExtract, [value]:
                for index in literals:
                    value = self.part(value, index)
                return value
            case Op.CompositeInsert, [new, composite]:
                return self._insert(new, composite, literals)
            case Op.VectorShuffle, [first, second]:
                return self._shuffle(type_id, first, second, literals)
            case Op.Select, [condition, accept, reject] if condition.bits is not None:
                return accept if condition.bits else reject
            case Op.CompositeConstruct, _ if self.type_row(type_id)[0] == Op.TypeVector:
                return Value(type_id, parts=tuple(part for value in operands for part in self._components(value)))
            case Op.CompositeConstruct, _:
                return Value(type_id, parts=tuple(operands))
            case Op.Bitcast, [value]:
                return self._bitcast(type_id, value)
            case Op.Any | Op.All, [value]:
                flags = [self._scalar(part)[1] for part in self._components(value)]
                return Value(type_id, bits=int(any(flags) if opcode == Op.Any else all(flags)))
        return self._componentwise(opcode, type_id, operands)

    def _insert(self, new: Value, composite: Value, path: list[int]) -> Value:
        outer = []
        for index in path:
            if self.type_row(composite.type)[0] not in _COUNTABLE_TYPES:
                raise NoValue(f"inserts into a value of type %{composite.type}, whose parts are not known")
            if composite.unknown:
                composite = Value(composite.type, repeated=composite)
            outer.append((composite, index))
            composite = self.part(composite, index)
        for composite, index in reversed(outer):
            parts = self.parts(composite)
            parts[index] = new
            new = Value(composite.type, parts=tuple(parts))
        return new

    def _shuffle(self, type_id: int, first: Value, second: Value, picks: list[int]) -> Value:
        both = Value(type_id, parts=(*self.parts(first), *self.parts(second)))
        undefined = Value(0, unknown="OpVectorShuffle leaves a component undefined")
        parts = (undefined if pick == _UNDEFINED_COMPONENT else self.part(both, pick) for pick in picks)
        return Value(type_id, parts=tuple(parts))

    def _bitcast(self, type_id: int, value: Value) -> Value:
        sources = [self._scalar(part) for part in self._components(value)]
        targets = [(part.type, self._scalar(part)[0].width) for part in self._components(self.null(type_id))]
        bits = "".join(f"{bits:0{scalar.width}b}" for scalar, bits in reversed(sources))
        if len(bits) != sum(width for _, width in targets):
            raise NoValue("is an OpBitcast between types of different sizes")
        ends = [len(bits) - place * width for place, (_, width) in enumerate(targets)]
        parts = [Value(id, int(bits[end - width : end], 2)) for (id, width), end in zip(targets, ends, strict=True)]
        return self._gather(type_id, parts)

    def _componentwise(self, opcode: int, type_id: int, operands: list[Value]) -> Value:
        results = self._components(self.null(type_id))
        columns = [self._components(operand) for operand in operands]
        if not columns or any(len(column) != len(results) for column in columns):
            raise NoValue("has operands that do not match its type")
        rows = zip(results, *columns, strict=True)
        return self._gather(type_id, [self._component(opcode, result, list(row)) for result, *row in rows])

    def _component(self, opcode: int, result: Value, operands: list[Value]) -> Value:
        if opcode == Op.Select and len(operands) == 3 and operands[0].bits is not None:
            return operands[1 if operands[0].bits else 2]
        if opcode in _DECIDING_OPERAND and any(operand.bits == _DECIDING_OPERAND[opcode] for operand in operands):
            return Value(result.type, bits=_DECIDING_OPERAND[opcode])
        for operand in operands:
            if operand.unknown:
                return Value(result.type, unknown=operand.unknown)
        if opcode not in scalars.OPERATIONS:
            raise NoValue("has operands that do not match its opcode")
        bits = scalars.compute(opcode, self._scalar(result)[0], [self._scalar(operand) for operand in operands])
        return Value(result.type, bits=bits)

    def _components(self, value: Value) -> list[Value]:
        return self.parts(value) if self.type_row(value.type)[0] == Op.TypeVector else [value]

    def _gather(self, type_id: int, parts: list[Value]) -> Value:
        return Value(type_id, parts=tuple(parts)) if self.type_row(type_id)[0] == Op.TypeVector else parts[0]

    def _scalar(self, value: Value) -> tuple[NumberType, int]:
        scalar = self._table.scalar_type(value.type)
        if scalar is None or value.bits is None:
            raise NoValue(f"needs a number where there is none ({value.unknown or f'type %{value.type}'})")
        return scalar, value.bits

    def python_scalar(self, value: Value) -> bool | int | float:
        scalar, bits = self._scalar(value)
        return bool(bits) if scalar is BOOL else scalar.decode(bits)

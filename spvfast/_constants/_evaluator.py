"""Evaluate a module's constants on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from .._support.wording import listing
from ..enums import ExecutionMode, Op
from ..errors import LimitError, ValidationError
from . import _scalar_operations as scalars
from ._scalar_operations import NoValue
from ._spec_constants import SpecConstants
from ._table import BOOL, Table, bits_of
from ._values import COMPOSITE_OPERATIONS, ID_OPERANDS, Algebra, Value

if TYPE_CHECKING:
    from ..module import Module

PythonValue: TypeAlias = bool | int | float | tuple["PythonValue", ...]
T = TypeVar("T")

_BOOLEANS: dict[int, int] = {Op.ConstantTrue: 1, Op.SpecConstantTrue: 1, Op.ConstantFalse: 0, Op.SpecConstantFalse: 0}
_COMPOSITES = (Op.ConstantComposite, Op.SpecConstantComposite)
_REPLICATES = (Op.ConstantCompositeReplicateEXT, Op.SpecConstantCompositeReplicateEXT)
_NEED_LENGTHS = (Op.ConstantNull, Op.Undef, *_REPLICATES)
_OPERATIONS = scalars.OPERATIONS | COMPOSITE_OPERATIONS
_MAX_NESTING = 255  # SPIR-V's own limit on the depth of structures.
_FEW_SPEC_IDS = 64
_CYCLIC = Value(0, unknown="a constant is defined in terms of itself")


class Constants:
    """A module's constants when its specialization constants have `values`, by SpecId or name, or else their defaults.

    Nothing is read until it is asked for, and every answer is kept.
    """

    def __init__(
        self, module: Module, values: Mapping[Any, object] | None = None, *, ignore_missing: bool = False
    ) -> None:
        self.table = Table(module)
        self.declared = SpecConstants(self.table)
        self.given_bits = self.declared.encode(values, ignore_missing=ignore_missing) if values else {}
        self._operations: frozenset[int] = frozenset()
        self._values: dict[int, Value] = {}
        self._spec_ids: dict[int, frozenset[int] | None] = {}
        self.algebra = Algebra(self.table, self._values)

    def include_function_bodies(self) -> None:
        """Also evaluate the ordinary instructions whose result is the same on every device. Call this first."""
        self._operations = _OPERATIONS - scalars.INEXACT

    @property
    def computed_opcodes(self) -> tuple[int, ...]:
        """Those whose value follows from their operands."""
        return Op.SpecConstantOp, *_COMPOSITES, *_REPLICATES, *self._operations

    def assume(self, id: int, value: Value) -> None:
        """Take this for the value of `id`. What has already been computed from it stays as it is."""
        self._values[id] = value

    def evaluate(self, id: int) -> Value:
        """The exact value. Where there is none, it says why in `unknown`."""
        return _bottom_up(id, self._values, self._inputs, self._compute, _CYCLIC)

    def integer(self, id: int) -> int:
        """The value of an integer constant, such as an array's length."""
        value = self.evaluate(id)
        scalar = self.table.scalar_type(value.type)
        if value.bits is None or scalar is None or scalar is BOOL or scalar.kind == "float":
            raise self._no_value(id, "an integer constant", value.unknown or f"it has the type %{value.type}")
        return int(scalar.decode(value.bits))

    def value(self, id: int) -> PythonValue:
        """A bool, an int or a float; for a composite, a tuple of such values."""
        seen: dict[Value, PythonValue] = {}

        def convert(value: Value, depth: int) -> PythonValue:
            if value.unknown:
                raise self._no_value(id, "a constant", value.unknown)
            if value.bits is not None:
                return self.algebra.python_scalar(value)
            if depth > _MAX_NESTING:
                raise LimitError(f"the constant is nested more than {_MAX_NESTING} deep")
            if value not in seen:
                seen[value] = tuple([convert(part, depth + 1) for part in self.algebra.parts(value)])
            return seen[value]

        try:
            exact = self.evaluate(id)
            with self.algebra.refunding():
                return convert(exact, 0)
        except NoValue as reason:
            raise self._no_value(id, "a constant", f"it {reason}") from None
        except LimitError as error:
            raise LimitError(f"%{id}: {error}") from None

    def _no_value(self, id: int, needed: str, reason: str) -> ValidationError:
        spec_ids = listing(map(self.declared.describe, sorted(self.spec_ids(id))))
        cause = f"; it depends on {spec_ids}" if self.spec_ids(id) else ""
        return ValidationError(f"%{id} must be {needed} with a known value, but {reason}{cause}")

    def spec_ids(self, id: int) -> frozenset[int]:
        """The SpecIds that a constant is computed from."""
        few = _bottom_up(id, self._spec_ids, self._operand_ids, self._few_spec_ids, frozenset())
        if few is not None:
            return few
        reached, pending = {id}, [id]
        while pending:
            fresh = set(self._operand_ids(pending.pop())) - reached
            reached |= fresh
            pending += fresh
        return frozenset(self.table.spec_ids[id] for id in reached if id in self.table.spec_ids)

    def _few_spec_ids(self, id: int) -> frozenset[int] | None:
        """None for many: a large set for each link of a chain would take quadratic memory."""
        if self.table.definition(id)[0] in (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse):
            return frozenset([self.table.spec_ids[id]] if id in self.table.spec_ids else [])
        found: frozenset[int] = frozenset()
        for operand in self._operand_ids(id):
            more = self._spec_ids[operand]
            if more is None or len(found := found | more if found else more) > _FEW_SPEC_IDS:
                return None
        return found

    def workgroup_size(self, function: int) -> tuple[int, int, int] | None:
        """The size for the entry point with this function: from WorkgroupSize, LocalSizeId or LocalSize.

        WorkgroupSize holds for the whole module, so ask only about stages that have workgroups.
        """
        if (builtin := self.table.workgroup_size_builtin) is not None:
            match self.value(builtin):
                case (int(x), int(y), int(z)):
                    return x, y, z
            raise ValidationError(f"%{builtin} is the WorkgroupSize, so it must be a vector of three integers")
        match self._size_modes.get(function):
            case [ExecutionMode.LocalSizeId, x, y, z, *_]:
                return self.integer(x), self.integer(y), self.integer(z)
            case [_, x, y, z, *_]:
                return x, y, z
        return None

    def workgroup_size_ids(self, function: int) -> list[int]:
        """The constants that `workgroup_size` reads: one vector, three scalars or none."""
        if (builtin := self.table.workgroup_size_builtin) is not None:
            return [builtin]
        mode, *ids = self._size_modes.get(function, [0])
        return ids[:3] if mode == ExecutionMode.LocalSizeId else []

    @cached_property
    def _size_modes(self) -> dict[int, list[int]]:
        rows = self.table.rows(Op.ExecutionMode, Op.ExecutionModeId)
        return {row[1]: row[2:] for row in rows if row[2] in (ExecutionMode.LocalSize, ExecutionMode.LocalSizeId)}

    def _operation(self, row: list[int]) -> tuple[int, list[int], list[int]] | None:
        """The opcode, the operand ids and the literals."""
        if row[0] == Op.SpecConstantOp and row[3] in _OPERATIONS:
            opcode, operands = row[3], row[4:]
        elif row[0] in self._operations:
            opcode, operands = row[0], row[3:]
        else:
            return None
        split = ID_OPERANDS.get(opcode, len(operands))
        return opcode, operands[:split], operands[split:]

    def _operand_ids(self, id: int) -> list[int]:
        row = self.table.definition(id)
        if operation := self._operation(row):
            return operation[1]
        return row[3:] if row[0] in _COMPOSITES or row[0] in _REPLICATES else []

    def _inputs(self, id: int) -> list[int]:
        """The operands, and the result's type. A type leads on to the lengths of the arrays in it."""
        row = self.table.definition(id)
        if row[0] in (Op.TypeArray, Op.TypeStruct):
            return row[2:]
        return row[1:2] + self._operand_ids(id) if row[0] in _NEED_LENGTHS else self._operand_ids(id)

    def _compute(self, id: int) -> Value:
        row = self.table.definition(id)
        opcode, type_id = row[0], row[1] if len(row) > 2 and row[2] == id else 0
        scalar = self.table.scalar_type(type_id)
        if opcode in _BOOLEANS and scalar is BOOL:
            return Value(type_id, bits=self.given_bits.get(id, _BOOLEANS[opcode]))
        if opcode in (Op.Constant, Op.SpecConstant) and scalar:
            return Value(type_id, bits=self.given_bits.get(id, bits_of(row[3:], scalar)))
        if opcode == Op.ConstantNull:
            return self.algebra.null(type_id)
        if opcode in _COMPOSITES:
            return Value(type_id, parts=tuple(self._values[part] for part in row[3:]))
        if opcode in _REPLICATES:
            return Value(type_id, repeated=self._values[row[3]])
        if operation := self._operation(row):
            opcode, operands, literals = operation
            try:
                result = self.algebra.operate(opcode, type_id, [self._values[id] for id in operands], literals)
            except NoValue as reason:
                return Value(type_id, unknown=f"%{id} {reason}")
            return Value(type_id, unknown=result.unknown) if result.unknown else result
        opcode = row[3] if opcode == Op.SpecConstantOp else opcode
        what = f"comes from Op{Op.from_u32(opcode) or opcode}" if opcode != Op.Nop else "is not defined"
        return Value(type_id, unknown=f"%{id} {what}")


def _bottom_up(
    root: int, results: dict[int, T], inputs: Callable[[int], list[int]], compute: Callable[[int], T], cyclic: T
) -> T:
    """Fill in `results` for `root` and all that it needs. While an id is under way its result is `cyclic`."""
    if root in results:
        return results[root]
    results[root] = cyclic
    path: list[tuple[int, Iterator[int]]] = [(root, iter(inputs(root)))]
    try:
        while path:
            id, remaining = path[-1]
            for needed in remaining:
                if needed not in results:
                    results[needed] = cyclic
                    path.append((needed, iter(inputs(needed))))
                    break
            else:
                results[id] = compute(id)
                path.pop()
    finally:
        for id, _ in path:
            del results[id]
    return results[root]

"""The values of a module's constants, as Python values, and the specialization constants that they depend on."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from .._native.objects.operands import Id
from .._native.objects.structure import ConstantValues, NoValue
from .._support.wording import listing
from ..enums import ExecutionMode, Op
from ..errors import LimitError, ValidationError
from ._spec_constants import SpecConstants
from ._table import BOOL, Table

if TYPE_CHECKING:
    from ..module import Module

PythonValue: TypeAlias = bool | int | float | tuple["PythonValue", ...]

_DERIVED = (
    *(Op.ConstantComposite, Op.SpecConstantComposite, Op.SpecConstantOp),
    *(Op.ConstantCompositeReplicateEXT, Op.SpecConstantCompositeReplicateEXT),
)
_FEW_SPEC_IDS = 64
_NO_SPEC_IDS = frozenset[int]()


class Evaluator:
    """A module's constants when its specialization constants have `values`, by SpecId or name, or else their defaults.

    Threads may share it.
    """

    def __init__(self, module: Module, values: Mapping[Any, object] | None = None) -> None:
        self.table = Table(module)
        self.declared = SpecConstants(self.table)
        self.given_bits = self.declared.encode(values) if values else {}
        self._values = ConstantValues(module, self.given_bits)

    def bits(self, id: int) -> int | None:
        """The bits of a scalar. None for a composite, and for anything that has no known value."""
        return self._values.bits(id)

    def integer(self, id: int) -> int:
        """The value of an integer constant, such as an array's length."""
        value = self._expand(id, "an integer constant")
        if type(value) is not int or self._scalar_kind(id) == "float":  # A float of an unknown format reads as bits.
            raise self._no_value(id, "an integer constant", f"it has the type %{self.table.definition(id)[1]}")
        return value

    def value(self, id: int) -> PythonValue:
        """A bool, an int or a float; for a composite, a tuple of such values."""
        return self._expand(id, "a constant")

    def _scalar_kind(self, id: int) -> str | None:
        scalar = self.table.scalar_type(self.table.definition(id)[1])
        return scalar.kind if scalar else None

    def _expand(self, id: int, needed: str) -> PythonValue:
        try:
            value: PythonValue = self._values.expand(id, self._python_scalar)
        except NoValue as reason:
            raise self._no_value(id, needed, str(reason)) from None
        except LimitError as error:
            raise LimitError(f"%{id}: {error}") from None
        return value

    def _python_scalar(self, type_id: int, bits: int) -> bool | int | float:
        scalar = self.table.scalar_type(type_id)
        if scalar is None:
            raise NoValue(f"it needs a number of up to 64 bits, which the type %{type_id} is not")
        return bool(bits) if scalar is BOOL else scalar.decode(bits)

    def _no_value(self, id: int, needed: str, reason: str) -> ValidationError:
        spec_ids = listing(map(self.declared.describe, sorted(self.spec_ids(id))))
        cause = f"; it depends on {spec_ids}" if self.spec_ids(id) else ""
        return ValidationError(f"%{id} must be {needed} with a known value, but {reason}{cause}")

    def spec_ids(self, id: int) -> frozenset[int]:
        """The SpecIds that a constant is computed from."""
        if (few := self._few_spec_ids.get(id, _NO_SPEC_IDS)) is not None:
            return few
        reached, pending = {id}, [id]
        while pending:
            fresh = set(self._operand_ids.get(pending.pop(), ())) - reached
            reached |= fresh
            pending += fresh
        return frozenset(self.table.spec_ids[id] for id in reached if id in self.table.spec_ids)

    @cached_property
    def _operand_ids(self) -> dict[int, list[int]]:
        derived = self.table.module.find(*_DERIVED) if self.table.spec_ids else []
        return {each.id: [id for id in each.operands if isinstance(id, Id)] for each in derived}

    @cached_property
    def _few_spec_ids(self) -> dict[int, frozenset[int] | None]:
        """None stands for many: a large set for each link of a chain would take quadratic memory."""
        known: dict[int, frozenset[int] | None] = {id: frozenset([spec]) for id, spec in self.table.spec_ids.items()}
        for id, operands in self._operand_ids.items():
            found: frozenset[int] | None = _NO_SPEC_IDS
            for operand in operands:
                more = known.get(operand, _NO_SPEC_IDS)
                if found is None or more is None or len(found := found | more if found else more) > _FEW_SPEC_IDS:
                    found = None
            known[id] = found
        return known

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

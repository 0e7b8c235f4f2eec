"""The specialization constants that a module declares, and the values that users give them."""

import numbers
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from .._support.numbers import BitPattern, NumberType
from .._support.wording import listing
from ..enums import Op
from ..errors import UnsupportedError, ValidationError
from ._table import BOOL, Table, bits_of


class SpecConstant(NamedTuple):
    """One declaration with a SpecId. Several may share it."""

    spec_id: int
    result_id: int
    name: str | None
    scalar: NumberType
    default_bits: int

    @property
    def is_bool(self) -> bool:
        return self.scalar is BOOL

    @property
    def default(self) -> bool | int | float:
        return bool(self.default_bits) if self.is_bool else self.scalar.decode(self.default_bits)

    def __str__(self) -> str:
        return f"SpecId {self.spec_id}" + (f" ({self.name!r})" if self.name else "")

    def encode(self, value: object) -> int:
        """The bits of `value` in this constant's type."""
        if getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", None) == 0:
            value = bool(value)
        if self.is_bool:
            if not isinstance(value, numbers.Integral) or int(value) not in (0, 1):
                raise ValidationError(f"{self}: {value!r} does not fit bool, which needs true, false, 1 or 0")
            return int(value)
        if isinstance(value, BitPattern) and self.scalar.kind == "int" and value < 1 << self.scalar.width:
            return int(value)
        try:
            return bits_of(self.scalar.encode(value), self.scalar)
        except (ValidationError, UnsupportedError) as error:
            raise type(error)(f"{self}: {error}") from None


class SpecConstants:
    """Look-up by SpecId or name."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @cached_property
    def by_spec_id(self) -> dict[int, list[SpecConstant]]:
        """In order of SpecId, and then of declaration."""
        table = self._table
        rows = list(table.rows(Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse))
        found: dict[int, list[SpecConstant]] = {}
        for opcode, type_id, id, *literal in rows:
            if id not in table.spec_ids:
                continue
            scalar = table.scalar_type(type_id)
            if scalar is None or (scalar is BOOL) == (opcode == Op.SpecConstant):
                needed = "a number type of up to 64 bits" if opcode == Op.SpecConstant else "bool"
                raise ValidationError(f"the specialization constant %{id} has the type %{type_id}, but needs {needed}")
            bits = int(opcode == Op.SpecConstantTrue) if scalar is BOOL else bits_of(literal, scalar)
            spec_id, name = table.spec_ids[id], table.module.name_of(id) or None
            found.setdefault(spec_id, []).append(SpecConstant(spec_id, id, name, scalar, bits))
        return dict(sorted(found.items()))

    @cached_property
    def _by_name(self) -> dict[str | None, dict[int, None]]:
        found: dict[str | None, dict[int, None]] = {}
        for spec_id, declarations in self.by_spec_id.items():
            for declaration in declarations:
                found.setdefault(declaration.name, {})[spec_id] = None
        return found

    def describe(self, spec_id: int) -> str:
        """As in ``SpecId 3 ('radius')``."""
        declarations = self.by_spec_id.get(spec_id, ())
        return str(next((declaration for declaration in declarations if declaration.name), f"SpecId {spec_id}"))

    def resolve(self, values: Mapping[Any, object], *, ignore_missing: bool = False) -> dict[int, object]:
        """The same values by SpecId, from keys that are SpecIds or names."""
        resolved: dict[int, object] = {}
        for key, value in values.items():
            spec_id = self._spec_id(key)
            if spec_id is None:
                if ignore_missing:
                    continue
                wanted = f"is named {key!r}" if isinstance(key, str) else f"has SpecId {key}"
                known = listing(map(self.describe, self.by_spec_id))
                raise ValidationError(f"no specialization constant {wanted}; the module has {known}")
            if spec_id in resolved and resolved[spec_id] != value:
                raise ValidationError(f"{self.describe(spec_id)} is given both {resolved[spec_id]!r} and {value!r}")
            resolved[spec_id] = value
        return resolved

    def _spec_id(self, key: object) -> int | None:
        if isinstance(key, numbers.Integral):
            return int(key) if int(key) in self.by_spec_id else None
        if not isinstance(key, str):
            raise ValidationError(f"a specialization constant is chosen by its SpecId or its name, not by {key!r}")
        spec_ids = self._by_name.get(key, {})
        if len(spec_ids) > 1:
            raise ValidationError(f"the SpecIds {listing(spec_ids)} are all named {key!r}; choose by SpecId")
        return next(iter(spec_ids), None)

    def encode(self, values: Mapping[Any, object], *, ignore_missing: bool = False) -> dict[int, int]:
        """The bits that these values give each declaration, by its result id."""
        return {
            declaration.result_id: declaration.encode(value)
            for spec_id, value in self.resolve(values, ignore_missing=ignore_missing).items()
            for declaration in self.by_spec_id[spec_id]
        }

"""The arguments of a call to a built-in function, which its handler takes one by one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ... import ir
from ...errors import ValidationError
from .code import Code
from .values import Address, Value, converted

RESULT: Any = None
"""Stands for a statement's result, which `Code.run` makes once it knows the type."""


class Arguments:
    """``place`` is the offset of the argument that was last taken, at which an error points."""

    def __init__(self, name: str, at: int, values: Sequence[Value], offsets: Sequence[int]) -> None:
        self.name, self.values, self.place = name, values, at
        self.template: ir.Type | None = None
        self._at, self._offsets, self._taken = at, offsets, 0

    def __bool__(self) -> bool:
        """Whether any is left."""
        return self._taken < len(self.values)

    def take(self, role: str, ty: ir.Type | None = None) -> Value:
        """The next one, which must be a ``ty`` if that is given."""
        if not self:
            self.place = self._at
            raise ValidationError(f"{self.name} needs {role} as argument {self._taken + 1}")
        value, self.place = self.values[self._taken], self._offsets[self._taken]
        self._taken += 1
        return value if ty is None else converted(value, ty, f"{role} of {self.name}")

    def pointer(self, role: str) -> Address:
        value = self.take(role)
        if not isinstance(value, Address):
            raise ValidationError(f"{role} of {self.name} is {value}; it must be a pointer, so write & before it")
        return value

    def all(self, count: int) -> Sequence[Value]:
        """All of them, which must be so many."""
        if len(self.values) != count:
            raise ValidationError(f"{self.name} takes {count} argument{'s' * (count != 1)}, not {len(self.values)}")
        self._taken = count
        return self.values

    def finish(self) -> None:
        """Check that none is left. Errors point at the call again from here on."""
        if self:
            self.place = self._offsets[self._taken]
            raise ValidationError(f"{self.name} takes {self._taken} arguments here, not {len(self.values)}")
        self.place = self._at


class BuiltInFunction(NamedTuple):
    lower: Callable[[Code, Arguments], Value | None]
    must_use: bool = True
    is_constant: bool = False
    """Whether it can be called outside a function."""
    has_template: bool = False

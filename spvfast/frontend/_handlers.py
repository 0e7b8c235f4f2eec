"""Tables from an opcode to the function that lifts it, whose parameters are the instruction's operands."""

from __future__ import annotations

import enum
from collections.abc import Callable
from functools import cache, partial
from inspect import Parameter, signature
from typing import Any, NamedTuple, TypeVar

from ._errors import Malformed, unsupported

F = TypeVar("F", bound=Callable[..., Any])


class Form(enum.Enum):
    """What a handler takes between the context and the operands. Its value is the number of those parameters."""

    Statement = 0
    """Nothing: the instruction has no result."""
    Value = 1
    """The result's type. An integer that the handler gives may have the other sign."""
    Other = 2
    """The ids of the result's type and of the result, which may be void, a pointer, or nothing that the IR has."""


class Handler(NamedTuple):
    lift: Callable[..., Any]
    form: Form
    counts: range
    """How many operands it takes."""

    def check(self, operands: list[int]) -> None:
        if len(operands) < self.counts.start:
            raise Malformed(f"it has {len(operands)} operands; it needs {self.counts.start}")
        if len(operands) not in self.counts:
            raise unsupported(f"form of this instruction with {len(operands)} operands")


@cache
def _positional_counts(function: Callable[..., Any]) -> tuple[int, int]:
    parameters = [p for p in signature(function).parameters.values() if p.kind is not Parameter.KEYWORD_ONLY]
    variadic = parameters[-1].kind is Parameter.VAR_POSITIONAL
    return sum(p.default is Parameter.empty for p in parameters) - variadic, 1 << 17 if variadic else len(parameters)


class Handlers(dict[int, Handler]):
    """One such table."""

    def add(self, opcode: int, function: Callable[..., Any], form: Form = Form.Value, /, **options: Any) -> None:
        """Have ``function`` lift this opcode, with these keyword arguments."""
        least, most = _positional_counts(function)
        leading = 1 + form.value
        lift = partial(function, **options) if options else function
        self[int(opcode)] = Handler(lift, form, range(least - leading, most - leading + 1))

    def lifts(self, *opcodes: int, form: Form = Form.Value) -> Callable[[F], F]:
        """`add` as a decorator."""

        def register(function: F) -> F:
            for opcode in opcodes:
                self.add(opcode, function, form)
            return function

        return register

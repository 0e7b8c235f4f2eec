"""Pieces of WGSL text, and the parentheses that they need."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from typing import NamedTuple

from spvfast.errors import UnsupportedError

from .._nodes.expressions import Literal

INDENT = "    "


def lacks(feature: str, advice: str = "") -> UnsupportedError:
    return UnsupportedError(f"WGSL has no {feature}" + (f"; {advice}" if advice else ""))


def option(name: str) -> str:
    """Advice that names an option of the printer, for Python and for the command."""
    return f"{name}=True (--{name.replace('_', '-')}) leaves it out"


class Level(enum.IntEnum):
    """How loosely an expression binds. WGSL gives the operators at the last level no order among themselves."""

    PRIMARY = 0
    UNARY = 1
    PRODUCT = 2
    SUM = 3
    LOOSE = 4


class Term(NamedTuple):
    """An expression as text."""

    text: str
    level: Level = Level.PRIMARY
    is_stable: bool = False
    """Whether it is cheap, and means the same wherever it is repeated."""
    is_fixed: bool = False
    """Whether it is known before the shader runs. WGSL makes an error of such a value's overflow or bad index."""
    value: Literal | None = None

    def within(self, level: Level) -> str:
        """The text for a place that takes nothing looser than ``level``."""
        return self.text if self.level <= level else f"({self.text})"

    def suffixed(self, suffix: str) -> Term:
        """A member, element or swizzle, by a suffix that is itself stable."""
        return Term(self.within(Level.PRIMARY) + suffix, is_stable=self.is_stable, is_fixed=self.is_fixed)

    def __str__(self) -> str:
        return self.text


def named(name: str) -> Term:
    return Term(name, is_stable=True)


def call(function: str, *arguments: Term | str) -> Term:
    # In "f(a < b, c > d)" WGSL would see a template list.
    texts = (f"({a})" if isinstance(a, Term) and a.level is Level.LOOSE and " < " in a.text else a for a in arguments)
    return Term(f"{function}({', '.join(map(str, texts))})")


def unary(operator: str, value: Term) -> Term:
    return Term(operator + value.within(Level.PRIMARY), Level.UNARY)


_PRODUCT = (Level.PRODUCT, Level.UNARY, Level.PRODUCT)
_SUM = (Level.SUM, Level.PRODUCT, Level.SUM)
_LEVELS = {
    **dict.fromkeys("*/%", _PRODUCT),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], (Level.SUM, Level.SUM, Level.LOOSE)),
}
"""For each operator: the loosest left operand, the loosest right operand, and the level of the result."""


def binary(left: Term, operator: str, right: Term) -> Term:
    first, second, result = _LEVELS.get(operator, (Level.UNARY, Level.UNARY, Level.LOOSE))
    return Term(f"{left.within(first)} {operator} {right.within(second)}", result)


def braced(head: str, lines: Iterable[str]) -> str:
    return "\n".join([head + " {", *(INDENT + line for line in lines), "}"])

"""The syntax tree. Each node's ``at`` is its offset in the text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias


@dataclass(slots=True)
class Number:
    """A literal, which may also be ``true`` or ``false``."""

    at: int
    text: str


@dataclass(slots=True)
class Name:
    """A value, function, type or enumerant, with its template arguments."""

    at: int
    text: str
    template: Sequence[Expression] = ()


@dataclass(slots=True)
class Call:
    at: int
    callee: Name
    arguments: Sequence[Expression]


@dataclass(slots=True)
class Unary:
    at: int
    operator: str
    operand: Expression


@dataclass(slots=True)
class Operations:
    """Binary operators that apply from left to right. They are a list, so that a long sum is not a deep tree."""

    at: int
    first: Expression
    steps: list[tuple[int, str, Expression]]


@dataclass(slots=True)
class Parts:
    """A value followed by the names of members and by indices."""

    at: int
    whole: Expression
    steps: list[tuple[int, str | Expression]]


Expression: TypeAlias = Number | Name | Call | Unary | Operations | Parts


@dataclass(slots=True)
class Attribute:
    at: int
    name: str
    arguments: Sequence[Expression]


@dataclass(slots=True)
class Variable:
    """A ``var``, ``let``, ``const`` or ``override``. Only a ``var`` has a template."""

    at: int
    keyword: str
    name: str
    ty: Name | None
    value: Expression | None
    template: Sequence[Expression] = ()
    attributes: Sequence[Attribute] = ()


@dataclass(slots=True)
class Assignment:
    """``operator`` is ``=``, a compound one, ``++`` or ``--``. The target of ``_ = value`` is None."""

    at: int
    target: Expression | None
    operator: str
    value: Expression | None


@dataclass(slots=True)
class Jump:
    """A ``break``, ``continue``, ``discard`` or ``return``."""

    at: int
    keyword: str
    value: Expression | None = None


@dataclass(slots=True)
class Assertion:
    at: int
    condition: Expression


@dataclass(slots=True)
class Block:
    at: int
    statements: list[Statement]


@dataclass(slots=True)
class If:
    at: int
    arms: list[tuple[Expression, Block]]
    otherwise: Block | None


@dataclass(slots=True)
class Switch:
    """Each case has its labels, among which None is ``default``."""

    at: int
    selector: Expression
    cases: list[tuple[list[Expression | None], Block]]


@dataclass(slots=True)
class Loop:
    at: int
    body: Block
    continuing: Block | None
    break_if: Expression | None


@dataclass(slots=True)
class For:
    """A ``for``, or with only a condition a ``while``."""

    at: int
    start: Statement | None
    condition: Expression | None
    update: Statement | None
    body: Block


Statement: TypeAlias = Variable | Assignment | Call | Jump | Assertion | Block | If | Switch | Loop | For


@dataclass(slots=True)
class Field:
    """A member of a struct, a parameter, or without a name a function's result."""

    at: int
    name: str
    ty: Name
    attributes: Sequence[Attribute]


@dataclass(slots=True)
class Struct:
    at: int
    name: str
    members: list[Field]


@dataclass(slots=True)
class Alias:
    at: int
    name: str
    ty: Name


@dataclass(slots=True)
class Function:
    at: int
    name: str
    attributes: Sequence[Attribute]
    parameters: list[Field]
    result: Field | None
    body: Block


@dataclass(slots=True)
class Declaration:
    """Something at module scope. ``mentions`` has each name in it that is not local, with its first offset."""

    node: Variable | Struct | Alias | Function | Assertion
    mentions: dict[str, int]


@dataclass(slots=True)
class Unit:
    """``enabled`` and ``required`` have the names that the directives list, each with its offset."""

    enabled: dict[str, int] = field(default_factory=dict)
    required: dict[str, int] = field(default_factory=dict)
    declarations: list[Declaration] = field(default_factory=list)

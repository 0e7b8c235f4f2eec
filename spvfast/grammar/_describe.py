"""Look-ups in `grammar.json`, which is read on first use."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from .. import enums
from .._support.enum_base import MaskEnum, ValueEnum
from ..enums import Capability
from ..errors import Error


@dataclass(frozen=True, slots=True)
class Operand:
    """An operand of an instruction, or a parameter of an enumerant."""

    kind: str
    """``"IdRef"``, ``"LiteralString"`` and so on, or the name of an enum."""
    quantifier: Literal["", "?", "*"]
    """Exactly one, at most one, or any number."""
    name: str


@dataclass(frozen=True, slots=True)
class Description:
    """The grammar's entry for an opcode, an enumerant or an extended instruction."""

    name: str
    """The grammar's spelling."""
    value: int
    aliases: tuple[str, ...]
    operands: tuple[Operand, ...]
    """An instruction's operands, result type and result id included, or an enumerant's parameters."""
    capabilities: tuple[Capability, ...]
    """Any one of these enables it. For a capability: those that it implies."""
    extensions: tuple[str, ...]
    """Any one of these enables it before `version`."""
    version: tuple[int, int] | None
    """The first version that has it without an extension, or None if none has."""
    last_version: tuple[int, int] | None
    """The last version that has it, or None if it is current."""
    group: str | None
    """The specification's section for an opcode, such as ``"Arithmetic"``."""


def describe(member: ValueEnum | MaskEnum) -> Description:
    """The grammar's entry for a member of any enum: ``describe(Op.Load).operands``."""
    if not isinstance(member, ValueEnum | MaskEnum):
        raise TypeError(f"describe() needs a member of a SPIR-V enum, such as Op.Load, not {member!r}")
    try:
        return _descriptions(type(member).__name__)[member]
    except KeyError:
        raise Error(f"{member!r} is not a single member; describe its bits one at a time") from None


def instruction_set(import_name: str) -> type[ValueEnum] | None:
    """The enum of the set that ``OpExtInstImport`` names so, or None if the grammar lacks it."""
    for table in _tables().values():
        known = table.get("import_name")
        if known and (import_name == known or (known.endswith(".") and import_name.startswith(known))):
            enum: type[ValueEnum] = getattr(enums, table["name"])
            return enum
    return None


def generator_name(generator: int) -> str | None:
    """The registered name of the tool in a header's generator word, or None."""
    name: str | None = _grammar()["generators"].get(str(generator >> 16))
    return name


@cache
def _grammar() -> Any:
    return json.loads(Path(__file__).with_name("grammar.json").read_bytes())


@cache
def _tables() -> dict[str, Any]:
    return {table["name"]: table for table in _grammar()["tables"]}


@cache
def _descriptions(table: str) -> dict[int, Description]:
    return {entry["value"]: _description(entry) for entry in _tables()[table]["entries"]}


def _description(entry: dict[str, Any]) -> Description:
    return Description(
        name=entry["name"],
        value=entry["value"],
        aliases=tuple(entry.get("aliases", ())),
        operands=tuple(Operand(*operand) for operand in entry.get("operands", ())),
        capabilities=tuple(Capability[name] for name in entry.get("capabilities", ())),
        extensions=tuple(entry.get("extensions", ())),
        version=_version(entry.get("version", "1.0")),
        last_version=_version(entry.get("last_version", "None")),
        group=None if entry.get("class") == "@exclude" else entry.get("class"),
    )


def _version(text: str) -> tuple[int, int] | None:
    major, _, minor = text.partition(".")
    return (int(major), int(minor)) if minor else None

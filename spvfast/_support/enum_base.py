"""What the enums have in common, and how one is built from a table of the grammar."""

from __future__ import annotations

from enum import IntEnum, IntFlag
from functools import reduce
from operator import or_
from types import new_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


def _member_name(enum_name: str, spelling: str) -> str:
    if enum_name == "Op":
        return spelling.removeprefix("Op")
    if spelling == "None":
        return "NONE"
    return enum_name + spelling if spelling[:1].isdigit() else spelling


class ValueEnum(IntEnum):
    """An enum whose operand holds one member. Members are always true, even those numbered 0."""

    @classmethod
    def from_u32(cls, value: int) -> Self | None:
        """The member with this number, or None."""
        return cls._value2member_map_.get(value)  # type: ignore[return-value]

    @classmethod
    def from_str(cls, name: str) -> Self | None:
        """The member that the grammar spells so (``"2D"``, ``"None"``, ``"OpLoad"``, any alias), or None."""
        return cls.__members__.get(_member_name(cls.__name__, name))

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return self._name_


class MaskEnum(IntFlag):
    """An enum whose operand holds any combination of members."""

    @classmethod
    def from_u32(cls, value: int) -> Self | None:
        """The member or combination with these bits, or None if one of them has no name."""
        named_bits = reduce(or_, map(int, cls.__members__.values()))
        return None if int(value) & ~named_bits else cls(int(value))

    @classmethod
    def from_str(cls, name: str) -> Self | None:
        """The member that the grammar spells so, or the combination ``"A|B"``, or None."""
        members = [cls.__members__.get(_member_name(cls.__name__, part)) for part in name.split("|")]
        return None if None in members else cls(reduce(or_, filter(None, members), 0))

    def __str__(self) -> str:
        return self._name_ or (hex(self) if self else "NONE")


def build_enum(module: str, name: str, is_mask: bool, import_name: str, entries: list[tuple[str, int]]) -> type:
    """`entries` holds the grammar's spellings with their values. An alias comes after the entry that it stands for."""
    members = {_member_name(name, spelling): value for spelling, value in entries}
    body = {"__module__": module, "__doc__": _docstring(name, is_mask, import_name)}

    def fill(namespace: dict[str, Any]) -> None:
        namespace.update(body | members if is_mask else body)

    enum = new_class(name, (MaskEnum if is_mask else ValueEnum,), exec_body=fill)
    if not is_mask:
        _add_members(enum, members)
    return enum


def _docstring(name: str, is_mask: bool, import_name: str) -> str:
    if name == "Op":
        return "The opcodes, named without their ``Op`` prefix."
    if import_name:
        return f"The instructions of the extended set ``{import_name}``."
    return f"The bits of a ``{name}`` mask." if is_mask else f"The values of a ``{name}`` operand."


def _add_members(enum: Any, members: dict[str, int]) -> None:
    """A class body would do the same, but takes ten times as long: for `Op`, as long as Python takes to start."""
    by_value, by_name, names = enum._value2member_map_, enum._member_map_, enum._member_names_
    for name, value in members.items():
        if value not in by_value:
            member = by_value[value] = int.__new__(enum, value)
            member.__dict__ = {"_value_": value, "_name_": name, "__objclass__": enum, "_sort_order_": len(names)}
            names.append(name)
        by_name[name] = by_value[value]
        type.__setattr__(enum, name, by_value[value])

"""What all the generated enums have in common."""

from enum import IntEnum, IntFlag
from functools import reduce
from operator import or_
from typing import Self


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

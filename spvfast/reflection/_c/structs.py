"""Write C structs whose size and offsets are exactly the ones given, on every compiler."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..._support.c_text import Names, is_identifier, words_of


class CType(NamedTuple):
    name: str
    size: int
    alignment: int
    lengths: str = ""
    """What follows the declared name, such as ``[4][4]``."""

    def declare(self, name: str) -> str:
        return f"{self.name} {name}{self.lengths}"

    def times(self, count: int) -> CType:
        return self._replace(size=self.size * count, lengths=f"[{count}]{self.lengths}")


class Field(NamedTuple):
    """`name` is any text. The fields of a struct are in order of their offsets, and do not overlap."""

    name: str
    type: CType
    offset: int
    remark: str = ""


class Typedefs:
    """The types of one header. Structs with the same name and fields are one type, whichever program has them."""

    def __init__(self, names: Names, lines: list[str]) -> None:
        self._names, self._lines = names, lines
        self._structs: dict[tuple[str, tuple[Field, ...], int], CType] = {}
        self._named: set[tuple[str, CType]] = set()

    def struct(self, prefix: str, name: str, fields: list[Field], size: int) -> CType:
        """Declare it unless that has been done, and see to it that it has a name with this prefix."""
        key = name, tuple(fields), size
        type = self._structs.get(key)
        if type is None:
            type = self._structs[key] = self._declare(self._names.claim(f"{prefix}_{name}"), fields, size)
        elif (prefix, type) not in self._named:
            self.alias(f"{prefix}_{name}", type)
        self._named.add((prefix, type))
        return type

    def alias(self, name: str, type: CType) -> None:
        self._lines += [f"typedef {type.declare(self._names.claim(name))};", ""]

    def _declare(self, name: str, fields: list[Field], size: int) -> CType:
        natural = alignment = max(field.type.alignment for field in fields)
        while size % alignment or any(field.offset % min(alignment, field.type.alignment) for field in fields):
            alignment //= 2
        scope = Names(self._names)
        members = list(zip(_member_names(fields, scope), fields, strict=True))
        lines = [f"typedef struct {name} {{", *_body(members, size, scope), f"}} {name};"]
        if alignment < natural:  # Else the compiler would add padding that the shader does not have.
            lines = [f"#pragma pack(push, {alignment})", *lines, "#pragma pack(pop)"]
        lines += [f"SPVFAST_ASSERT(offsetof({name}, {member}) == {field.offset});" for member, field in members]
        self._lines += [*lines, f"SPVFAST_ASSERT(sizeof({name}) == {size});", ""]
        return CType(name, size, alignment)


def _member_names(fields: list[Field], scope: Names) -> list[str]:
    """A name that C allows stays as it is, so those are handed out first."""
    exact = [
        scope.claim(field.name) if is_identifier(field.name) and field.name not in scope else "" for field in fields
    ]
    return [name or scope.claim(_mended(field.name)) for name, field in zip(exact, fields, strict=True)]


def _mended(name: str) -> str:
    name = words_of(name)
    if not re.match("[A-Za-z]", name):
        return f"f{name}"
    return name if is_identifier(name) else f"{name}_"


def _body(members: list[tuple[str, Field]], size: int, scope: Names) -> list[str]:
    lines, end = [], 0

    def pad_to(offset: int) -> None:
        if offset > end:
            lines.append(f"    uint8_t {scope.claim(f'_pad{end}')}[{offset - end}];")

    for name, field in members:
        pad_to(field.offset)
        lines.append(f"    {field.type.declare(name)};" + (f" /* {field.remark} */" if field.remark else ""))
        end = field.offset + field.type.size
    pad_to(size)
    return lines

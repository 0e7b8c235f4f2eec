"""Lay two declarations of one buffer over each other, and find the first place where they disagree.

Stages often declare only what they need, and pad over the rest. So two members of different types clash only if both
stages use them, and a member that has moved clashes only if one stage does.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..errors import LimitError
from ._resources import Block, Descriptor
from ._types import Array, Matrix, Member, Scalar, Struct, Type, Vector, arrays_around, innermost

MAX_FIELDS = 1 << 16
_ENDLESS = 1 << 64
_ADDRESSES = {"pointer", ("int", 32, None), ("int", 64, None)}


class Field(NamedTuple):
    """A member that is no struct.

    A matrix, or an array that is no run of scalars, has a `stride`, and its first element's fields as `parts`.
    """

    name: str | None
    type: Type
    offset: int
    end: int
    used: bool
    row_major: bool
    stride: int | None
    parts: list[Field]

    def __str__(self) -> str:
        order = "row-major " if self.row_major and isinstance(self.type, Matrix) else ""
        return f"{repr(self.name) if self.name else 'a member'} ({order}{self.type}) at {self.offset}"


def meaning_of(scalar: Scalar) -> object:
    """Signed and unsigned integers share their bits, and compilers mix them freely."""
    return scalar.kind.removeprefix("u"), scalar.width, scalar.encoding


def first_clash(first: Descriptor | Block, second: Descriptor | Block) -> tuple[Field, Field] | None:
    ours, theirs = _Flattener(first).block(), _Flattener(second).block()
    if _is_raw(ours) or _is_raw(theirs):
        return None
    # HLSL's compilers call row-major what glslang calls column-major, so the order counts only within one tool.
    same_tool = first._source.module.generator >> 16 == second._source.module.generator >> 16
    return _first_clash(ours, theirs, same_tool)


def _is_raw(fields: list[Field]) -> bool:
    """Whether it is nothing but words, as HLSL's ByteAddressBuffer is."""
    type = fields[0].type if len(fields) == 1 else None
    return isinstance(type, Array) and type.length is None and type.element == Scalar("uint", 32)


def _first_clash(ours: list[Field], theirs: list[Field], same_tool: bool) -> tuple[Field, Field] | None:
    our_names, their_names = ({field.name: field for field in fields if field.name} for fields in (ours, theirs))
    for one, other in _overlapping(ours, theirs):
        if one.used and other.used and not _fit(one, other, same_tool):
            return one, other
        if _has_moved(one, their_names) or _has_moved(other, our_names):
            return one, other
        if one.used and other.used and (clash := _first_clash(one.parts, other.parts, same_tool)):
            return clash
    return None


def _overlapping(ours: list[Field], theirs: list[Field]) -> Iterator[tuple[Field, Field]]:
    i = j = 0
    while i < len(ours) and j < len(theirs):
        if ours[i].offset < theirs[j].end and theirs[j].offset < ours[i].end:
            yield ours[i], theirs[j]
        if ours[i].end <= theirs[j].end:
            i += 1
        else:
            j += 1


def _has_moved(field: Field, others: dict[str, Field]) -> bool:
    namesake = others.get(field.name or "")
    return namesake is not None and namesake.offset != field.offset and (field.used or namesake.used)


def _fit(one: Field, other: Field, same_tool: bool) -> bool:
    """Whether both read their common bytes alike, apart from what their elements hold."""
    if same_tool and type(one.type) is type(other.type) is Matrix and one.row_major != other.row_major:
        return False
    if one.stride and other.stride:
        return (one.offset, one.stride) == (other.offset, other.stride)
    if (one.stride or other.stride) and not (_is_run(one.type) or _is_run(other.type)):
        return False
    meanings = _meanings(one) | _meanings(other)
    # An address may be declared as a pointer in one stage, and as integers in another.
    return len(meanings) == 1 or ("pointer" in meanings and meanings <= _ADDRESSES)


def _is_run(type: Type) -> bool:
    """An array of scalars without gaps may stand for any value that is made of such scalars."""
    return isinstance(type, Array) and isinstance(type.element, Scalar) and type.stride == type.element.size


def _meanings(field: Field) -> set[object]:
    if field.parts:
        return set().union(*map(_meanings, field.parts))
    element = innermost(field.type)
    scalar = element.component if isinstance(element, Vector) else element
    return {meaning_of(scalar) if isinstance(scalar, Scalar) else "pointer"}


class _Flattener:
    def __init__(self, resource: Descriptor | Block) -> None:
        self._resource = resource
        self._count = 0

    def block(self) -> list[Field]:
        resource, struct = self._resource, self._resource.block
        if struct is None:
            return []
        reached = resource._source.members_reached(resource.id, len(arrays_around(resource.type)))
        start = resource.base_offset if isinstance(resource, Block) else 0
        fields = []
        for index, member in enumerate(struct.members):
            fields += self._member(member, member.name, start, reached is None or index in reached)
        return sorted(fields, key=_offset_of)

    def _member(self, member: Member, name: str | None, start: int, used: bool) -> list[Field]:
        if member.offset is None:
            return []
        return self._value(member.type, member, name, start + member.offset, used)

    def _value(self, type: Type, member: Member, name: str | None, offset: int, used: bool) -> list[Field]:
        """`member` holds the value, maybe inside arrays, and tells how its matrices are laid out."""
        self._count += 1
        if self._count > MAX_FIELDS:
            raise LimitError(f"the block %{self._resource.id} has more than {MAX_FIELDS:,} members, nested ones too")
        stride, size, parts = None, type.size, []
        if isinstance(type, Struct):
            for inner in type.members:
                parts += self._member(inner, name and inner.name and f"{name}.{inner.name}", offset, used)
            return sorted(parts, key=_offset_of)
        if _is_run(type):
            size = size or _ENDLESS
        elif isinstance(type, Array):
            stride, size = type.stride, size if type.length else _ENDLESS
            parts = self._value(type.element, member, name and f"{name}[0]", offset, used)
        elif isinstance(type, Matrix):
            count, length = (type.rows, type.columns) if member.row_major else (type.columns, type.rows)
            stride, size = member.matrix_stride, count * (member.matrix_stride or 0)
            parts = self._value(Vector(type.component, length), member, name and f"{name}[0]", offset, used)
        if parts and size and size != _ENDLESS:
            size -= max(offset + (stride or 0) - parts[-1].end, 0)  # A later member may use the last gap.
        return [Field(name, type, offset, offset + size, used, member.row_major, stride, parts)] if size else []


def _offset_of(field: Field) -> int:
    return field.offset

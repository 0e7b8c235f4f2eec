"""Choose the C type for each of a shader's types."""

from __future__ import annotations

from typing import NamedTuple

from ..._support.c_text import words_of
from ...errors import UnsupportedError, ValidationError
from .._type_reader import laid_out_size
from .._types import Array, Matrix, Member, Pointer, Scalar, Struct, Type, Vector, innermost
from .structs import CType, Field, Typedefs

# What DXC puts before the names that the author wrote.
_DXC_PREFIXES = ("type.", "ConstantBuffer.", "PushConstant.", "in.var.", "out.var.")


def plain_name(name: str | None) -> str:
    """A name from a module as letters, digits and single underscores. It may be empty, or start with a digit."""
    name = name or ""
    for prefix in _DXC_PREFIXES:
        name = name.removeprefix(prefix)
    return words_of(name)


class RuntimeArray(NamedTuple):
    name: str
    offset: int
    stride: int
    element: CType | None


class _Place(NamedTuple):
    """The member that holds a value, and the name for a struct there that has none of its own."""

    member: Member
    name: str


class TypeMapper:
    """The types of one program. Where a value takes no bytes, its C type is None, since C has no such type."""

    def __init__(self, typedefs: Typedefs, prefix: str, warnings: list[str]) -> None:
        self._typedefs, self._prefix, self._warnings = typedefs, prefix, warnings
        self._structs: dict[tuple[Struct, int, int], CType | None] = {}
        self.referenced: list[tuple[Struct, str]] = []
        """The structs behind the pointers that have been met, each with a name to fall back on."""

    def struct(self, struct: Struct, fallback: str, *, size: int | None = None, shift: int = 0) -> CType | None:
        """`size` pads it to an array's stride, and `shift` puts padding before it."""
        size = shift + laid_out_size(struct) if size is None else size
        if (struct, size, shift) not in self._structs:
            name = plain_name(struct.name) or fallback
            fields = self._fields(struct, name, shift, size)
            type = self._typedefs.struct(self._prefix, name, fields, size) if fields else None
            self._structs[struct, size, shift] = type
        return self._structs[struct, size, shift]

    def runtime_array(self, struct: Struct, fallback: str) -> RuntimeArray | None:
        """The one that the struct ends in. C++ has no flexible members, so it is no part of the C struct."""
        type: Type = struct
        offset = 0
        while isinstance(type, Struct) and type.members:
            index, member = max(enumerate(type.members), key=lambda item: (item[1].offset or 0, item[0]))
            type, offset = member.type, offset + (member.offset or 0)
        if not isinstance(type, Array) or type.length is not None:
            return None
        name = plain_name(member.name) or f"f{index}"
        place = _Place(member, f"{fallback}_{name}")
        return RuntimeArray(name, offset, type.stride or 0, self._element(type.element, type.stride, place))

    def _fields(self, struct: Struct, name: str, shift: int, size: int) -> list[Field]:
        sized = [(shift + (member.offset or 0), i, member) for i, member in enumerate(struct.members) if member.size]
        sized.sort()
        fields = []
        for (offset, index, member), limit in zip(sized, [*(row[0] for row in sized[1:]), size], strict=False):
            label = member.name or f"f{index}"
            place = _Place(member, f"{name}_{plain_name(label) or index}")
            parts = self._parts(member.type, label, offset, place, limit - offset)
            if parts is None:
                self._warnings.append(f"{label!r} of {name} runs into the member after it, so it is left as padding")
            fields += parts or []
        return fields

    def _parts(self, type: Type, label: str, offset: int, place: _Place, room: int) -> list[Field] | None:
        """The fields for a value, or None if it does not fit in `room` bytes.

        Direct3D's layout puts a member in the gap after the last element of an array, so that element is split off.
        """
        array = _as_array(type, place.member)
        size = type.size if array is None else array.size
        if (size or 0) <= room:
            mapped = self._value(type, place)
            return [Field(label, mapped, offset, _remark(type, place.member))] if mapped else []
        if array is None or not array.length or not array.stride:
            return None
        start = (array.length - 1) * array.stride
        last = (
            self._parts(array.element, f"{label}_last", offset + start, place, room - start) if start < room else None
        )
        if last is None or start == 0:
            return last
        element = self._element(array.element, array.stride, place)
        others = [Field(label, element.times(array.length - 1), offset, _remark(type, place.member))] if element else []
        return others + last

    def _value(self, type: Type, place: _Place) -> CType | None:
        if isinstance(type, Scalar):
            return _scalar(type)
        if isinstance(type, Vector):
            return _scalar(type.component).times(type.length)
        if isinstance(type, Struct):
            return self.struct(type, place.name)
        if isinstance(type, Pointer):
            if type.target and isinstance(target := innermost(type.target), Struct):
                self.referenced.append((target, f"{place.name}_target"))
            return _scalar(Scalar("uint", 8 * type.size))
        if array := _as_array(type, place.member):
            element = self._element(array.element, array.stride, place)
            return element.times(array.length) if element and array.length else None
        raise UnsupportedError(f"{place.name} has the type {type}, for which C has no type")

    def _element(self, type: Type, stride: int | None, place: _Place) -> CType | None:
        """C packs the elements of an array, so a gap between them becomes part of the element, as in a dtype."""
        if isinstance(type, Struct) and stride and stride >= laid_out_size(type):
            return self.struct(type, place.name, size=stride)
        value = self._value(type, place)
        if value is None or value.size == stride:
            return value
        if stride is None or stride < value.size:
            found = "no stride" if stride is None else f"the stride {stride}"
            raise ValidationError(f"{place.name} has {found}, but its elements take {value.size} bytes")
        name = words_of(f"{value.name.removeprefix(self._prefix).removesuffix('_t')}{value.lengths} stride{stride}")
        return self._typedefs.struct(self._prefix, name, [Field("value", value, 0)], stride)


def _as_array(type: Type, member: Member) -> Array | None:
    """In memory, a matrix is an array of its columns, or of its rows."""
    if isinstance(type, Matrix):
        count, length = (type.rows, type.columns) if member.row_major else (type.columns, type.rows)
        return Array(Vector(type.component, length), count, member.matrix_stride)
    return type if isinstance(type, Array) else None


def _scalar(scalar: Scalar) -> CType:
    if scalar.kind == "bool" or scalar.width not in (8, 16, 32, 64):
        raise UnsupportedError(f"C has no type with the layout of {scalar}")
    size = scalar.width // 8
    if scalar.kind == "float" and not _is_only_bits(scalar):
        return CType("float" if size == 4 else "double", size, size)
    return CType(f"{'int' if scalar.kind == 'int' else 'uint'}{scalar.width}_t", size, size)


def _is_only_bits(scalar: Scalar) -> bool:
    return scalar.kind == "float" and (scalar.width < 32 or scalar.encoding is not None)


def _remark(type: Type, member: Member) -> str:
    """What the C type does not tell."""
    element, remarks = innermost(type), []
    scalar = element.component if isinstance(element, Vector | Matrix) else element
    if isinstance(element, Matrix):
        remarks.append("[row][column]" if member.row_major else "[column][row]")
    if isinstance(scalar, Scalar) and _is_only_bits(scalar):
        remarks.append(f"the bits of {scalar}")
    if isinstance(element, Pointer):
        remarks.append("a device address")
    return ", ".join(remarks)

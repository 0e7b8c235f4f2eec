"""numpy dtypes with a shader's exact offsets and strides."""

import operator
from typing import Any, TypeAlias

import numpy as np

from ..errors import LimitError, UnsupportedError, ValidationError
from ._type_reader import laid_out_size
from ._types import Array, Matrix, Member, Pointer, Scalar, Struct, Type, Vector

DType: TypeAlias = np.dtype[Any]

_MAX_ITEM_SIZE = (1 << 31) - 1
_MAX_AXES = 32


def scalar_dtype(scalar: Scalar) -> DType:
    """Floats that numpy lacks, such as bfloat16, are unsigned integers that hold their bits."""
    if scalar.kind == "bool":
        return np.dtype(bool)
    if scalar.width not in (8, 16, 32, 64):
        raise UnsupportedError(f"numpy has no number of {scalar.width} bits")
    lacking = scalar.kind == "float" and (scalar.encoding is not None or scalar.width == 8)
    return np.dtype(f"<{'u' if lacking else scalar.kind[0]}{scalar.size}")


def struct_dtype(struct: Struct, length: int) -> DType:
    """`length` is for the runtime array that the struct may end in."""
    size = laid_out_size(struct)
    formats, offsets = [], []
    for index, member in enumerate(struct.members):
        formats.append(_dtype(member.type, member, length, f"member {index} of the struct %{struct.id}"))
        offsets.append(member.offset or 0)
        size = max(size, offsets[-1] + formats[-1].itemsize)
    _check_size(size, f"the struct %{struct.id}")
    return np.dtype({"names": _field_names(struct), "formats": formats, "offsets": offsets, "itemsize": size})


def sized_dtype(struct: Struct, length: int) -> DType:
    if operator.index(length) < 0:
        raise ValidationError(f"the runtime array of the struct %{struct.id} cannot have {length} elements")
    if not _ends_in_runtime_array(struct):
        raise ValidationError(f"the struct %{struct.id} has no runtime array to give a length; use its dtype")
    return struct_dtype(struct, operator.index(length))


def shifted_dtype(struct: Struct, shift: int) -> DType:
    """The struct's dtype behind `shift` bytes of padding."""
    if not shift:
        return struct.dtype
    _check_size(shift + struct.dtype.itemsize, f"the struct %{struct.id}")
    return _padded(struct.dtype, shift, shift + struct.dtype.itemsize)


def _padded(element: DType, shift: int, size: int) -> DType:
    """A value that is no struct becomes the field `value` of one."""
    fields = element.fields or {"value": (element, 0)}
    formats, offsets = [field[0] for field in fields.values()], [field[1] + shift for field in fields.values()]
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size})


def value_dtype(type: Type, place: str) -> DType:
    """For a value that is in no struct."""
    return _dtype(type, Member(None, type, 0, type.size), 0, place)


def _ends_in_runtime_array(type: Type) -> bool:
    while isinstance(type, Struct) and type.members:
        type = max(reversed(type.members), key=lambda member: member.offset or 0).type
    return isinstance(type, Array) and type.length is None


def _field_names(struct: Struct) -> list[str]:
    """Members without a name of their own get numpy's: f0, f1, ..."""
    first_with: dict[str | None, int] = {}
    for index, member in enumerate(struct.members):
        first_with.setdefault(member.name, index)
    names = []
    for index, member in enumerate(struct.members):
        name = member.name
        if name is None or first_with[name] != index:
            name = f"f{index}"
            while name in first_with:
                name += "_"
        names.append(name)
    return names


def _dtype(type: Type, member: Member, length: int, place: str) -> DType:
    match type:
        case Scalar() if type.size:
            return scalar_dtype(type)
        case Vector() if type.size:
            return np.dtype((scalar_dtype(type.component), (type.length,)))
        case Pointer():
            return np.dtype(f"<u{type.size}")
        case Struct():
            return struct_dtype(type, length) if length and _ends_in_runtime_array(type) else type.dtype
        case Matrix():
            outer, inner = (type.rows, type.columns) if member.row_major else (type.columns, type.rows)
            line = _dtype(Vector(type.component, inner), member, 0, place)
            return _repeated(line, outer, member.matrix_stride, place)
        case Array():
            return _repeated(_dtype(type.element, member, 0, place), type.length or length, type.stride, place)
    raise ValidationError(f"{place} has the type {type}, which has no layout in memory")


def _repeated(element: DType, count: int, stride: int | None, place: str) -> DType:
    """numpy packs the elements of a field, so any gap between them must become part of the element."""
    if stride is None or stride < element.itemsize:
        found = "no stride" if stride is None else f"the stride {stride}"
        raise ValidationError(f"{place} has {found}, but its elements take {element.itemsize} bytes")
    _check_size(max(count, 1) * stride, place)
    if stride > element.itemsize:
        element = _padded(element, 0, stride)
    if element.ndim >= _MAX_AXES - 1:
        raise LimitError(f"{place} has arrays nested more than {_MAX_AXES - 1} deep, which numpy cannot hold")
    return np.dtype((element.base, (count, *element.shape)))


def _check_size(size: int, place: str) -> None:
    if size > _MAX_ITEM_SIZE:
        raise LimitError(f"{place} takes {size:,} bytes, but a numpy dtype holds less than 2 GiB")

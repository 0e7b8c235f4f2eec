"""Specialization constants, and the arguments with which Vulkan sets them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _constants
from ..errors import ValidationError
from ._types import Scalar

if TYPE_CHECKING:
    import numpy as np

    from ._source import Source


@dataclass(frozen=True, slots=True)
class SpecConstant:
    """One SpecId. `default` is the module's value, and `value` the one that reflection was asked to use."""

    id: int
    name: str | None
    type: Scalar
    default: bool | int | float
    value: bool | int | float

    @property
    def dtype(self) -> np.dtype[Any]:
        """The numpy dtype of its value."""
        from ._dtypes import scalar_dtype

        return scalar_dtype(self.type)

    @property
    def size(self) -> int:
        """The size of its map entry. A bool is a VkBool32."""
        return -(-self.type.width // 8)


class MapEntry(NamedTuple):
    """VkSpecializationMapEntry."""

    constant_id: int
    offset: int
    size: int


class SpecializationInfo(NamedTuple):
    """VkSpecializationInfo's pMapEntries and pData."""

    entries: list[MapEntry]
    data: bytes


def spec_constants_of(source: Source) -> list[SpecConstant]:
    """Of several declarations with one SpecId, the first gives the type and default, and the first with a name that."""
    constants, found = source.constants, []
    for spec_id, declarations in constants.declared.by_spec_id.items():
        first = declarations[0]
        name = next((declaration.name for declaration in declarations if declaration.name), None)
        given = first._replace(default_bits=constants.given_bits.get(first.result_id, first.default_bits))
        found.append(SpecConstant(spec_id, name, _type_of(first), first.default, given.default))
    return found


def _type_of(declaration: _constants.SpecConstant) -> Scalar:
    return Scalar("bool", 32) if declaration.is_bool else Scalar(*declaration.scalar)


def specialization_info(source: Source, values: Mapping[Any, object]) -> SpecializationInfo:
    declared = source.constants.declared
    entries, data = [], bytearray()
    for spec_id, value in sorted(declared.resolve(values).items()):
        declarations = declared.by_spec_id[spec_id]
        encodings = {_encode(declaration, value) for declaration in declarations}
        if len(encodings) > 1:
            types = " and as ".join(sorted({str(_type_of(declaration)) for declaration in declarations}))
            raise ValidationError(
                f"{declared.describe(spec_id)} is declared as {types}, in which {value!r} has different bytes;"
                " one map entry cannot serve them all"
            )
        encoded = encodings.pop()
        data += bytes(-len(data) % len(encoded))
        entries.append(MapEntry(spec_id, len(data), len(encoded)))
        data += encoded
    return SpecializationInfo(entries, bytes(data))


def _encode(declaration: _constants.SpecConstant, value: object) -> bytes:
    return declaration.encode(value).to_bytes(-(-_type_of(declaration).width // 8), "little")

"""The types of a shader's interface, with their memory layout.

`size` is in bytes, up to the last one that belongs to the value. It is None where the module gives no layout.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ..enums import AccessQualifier, Dim, ImageFormat, Op, StorageClass

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, slots=True)
class Scalar:
    """A number or a bool. `encoding` is the FPEncoding of a float that is not IEEE's."""

    kind: Literal["bool", "int", "uint", "float"]
    width: int
    encoding: int | None = None

    @property
    def size(self) -> int | None:
        """Its bytes. A bool has no size."""
        return None if self.kind == "bool" else -(-self.width // 8)

    def __str__(self) -> str:
        from .._support.numbers import NumberType

        return "bool" if self.kind == "bool" else str(NumberType(self.kind, self.width, self.encoding))


@dataclass(frozen=True, slots=True)
class Vector:
    """A vector of `length` scalars."""

    component: Scalar
    length: int

    @property
    def size(self) -> int | None:
        """Its bytes, without any padding after it."""
        return self.component.size and self.component.size * self.length

    def __str__(self) -> str:
        return f"vec{self.length}<{self.component}>"


@dataclass(frozen=True, slots=True)
class Matrix:
    """Its stride and order, and so its size, belong to the `Member` that holds it."""

    component: Scalar
    columns: int
    rows: int

    @property
    def size(self) -> None:
        """None, since its size belongs to the member that holds it."""
        return None

    def __str__(self) -> str:
        return f"mat{self.columns}x{self.rows}<{self.component}>"


@dataclass(frozen=True, slots=True)
class Array:
    """`length` is None for a runtime array, whose size is 0. `spec_ids` are those that the length depends on."""

    element: Type
    length: int | None
    stride: int | None
    spec_ids: frozenset[int] = frozenset()

    @property
    def size(self) -> int | None:
        """Its stride times its length, or None without a stride."""
        return None if self.stride is None else self.stride * (self.length or 0)

    def __str__(self) -> str:
        return f"array<{self.element}>" if self.length is None else f"array<{self.element}, {self.length}>"


@dataclass(frozen=True, slots=True)
class Member:
    """A member of a struct. `offset` counts from the start of that struct.

    `matrix_stride` and `row_major` apply to a matrix, or to the matrices in an array.
    """

    name: str | None
    type: Type
    offset: int | None
    size: int | None
    matrix_stride: int | None = None
    row_major: bool = False
    read_only: bool = False
    write_only: bool = False

    @property
    def array_stride(self) -> int | None:
        """The stride of the outermost array, if the member is one."""
        return self.type.stride if isinstance(self.type, Array) else None


@dataclass(frozen=True, eq=False, repr=False)
class _Declared:
    """A type that is known by its declaration, so that comparing it never follows a cycle or a deep nest."""

    _origin: tuple[object, int] = field(kw_only=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Declared) and self._origin == other._origin

    def __hash__(self) -> int:
        return hash(self._origin[1])


@dataclass(frozen=True, eq=False, repr=False)
class Struct(_Declared):
    """A struct or block. `spec_ids` are those that the lengths of the arrays in it depend on."""

    id: int
    name: str | None
    members: tuple[Member, ...]
    size: int | None
    spec_ids: frozenset[int] = frozenset()

    def __getitem__(self, key: str | int) -> Member:
        """A member by name or position."""
        return self._by_name[key] if isinstance(key, str) else self.members[key]

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    def __contains__(self, key: object) -> bool:
        """Whether it has this member, or one of this name."""
        if isinstance(key, Member):
            return key in self._member_set
        return isinstance(key, str) and key in self._by_name

    @cached_property
    def _by_name(self) -> dict[str | None, Member]:
        """Of several members with one name, the first counts."""
        return {member.name: member for member in reversed(self.members)}

    @cached_property
    def _member_set(self) -> frozenset[Member]:
        return frozenset(self.members)

    @cached_property
    def offset(self) -> int:
        """Where the lowest member starts."""
        return min((member.offset or 0 for member in self.members), default=0)

    @cached_property
    def read_only(self) -> bool:
        """Whether every member is declared so."""
        return {member.read_only for member in self.members} == {True}

    @cached_property
    def write_only(self) -> bool:
        """Whether every member is declared so."""
        return {member.write_only for member in self.members} == {True}

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """A structured dtype with the shader's offsets and strides. A runtime array has no elements in it."""
        from ._dtypes import struct_dtype

        return struct_dtype(self, 0)

    def dtype_for(self, length: int) -> np.dtype[Any]:
        """The same, with `length` elements in the runtime array."""
        from ._dtypes import sized_dtype

        return sized_dtype(self, length)

    def __str__(self) -> str:
        return self.name or f"%{self.id}"

    def __repr__(self) -> str:
        return f"<Struct %{self.id} {self.name!r}, {len(self.members)} members, size {self.size}>"


@dataclass(frozen=True, eq=False, repr=False)
class Pointer(_Declared):
    """A buffer reference, or a kernel's pointer. `stride` is the distance between the things that it can index."""

    storage_class: StorageClass | int
    size: int
    stride: int | None
    _follow: Callable[[], Type] | None = field(kw_only=True)

    @property
    def target(self) -> Type | None:
        """What it points at, or None if it is untyped. Following targets may lead back to where one started."""
        return self._follow() if self._follow else None

    def __str__(self) -> str:
        target = self.target
        if target is None:
            return "ptr"
        return "ptr<...>" if isinstance(innermost(target), Pointer) else f"ptr<{target}>"

    def __repr__(self) -> str:
        return f"<Pointer to {self.storage_class}>"


@dataclass(frozen=True, slots=True)
class Image:
    """An image, `combined` with a sampler or not. `depth` and `sampled` are None where the module leaves them open."""

    component: Scalar | None
    dim: Dim | int
    depth: bool | None
    arrayed: bool
    multisampled: bool
    sampled: bool | None
    format: ImageFormat | int
    access_qualifier: AccessQualifier | int | None = None
    combined: bool = False

    @property
    def size(self) -> None:
        """None, since it is a handle."""
        return None

    def __str__(self) -> str:
        shape = str(self.dim).removeprefix("Dim") + "MS" * self.multisampled + "Array" * self.arrayed
        texel = self.component if self.format == ImageFormat.Unknown else self.format
        return f"{'sampler' if self.combined else 'image'}{shape}" + (f"<{texel}>" if texel else "")


@dataclass(frozen=True, slots=True)
class Opaque:
    """Any other type, such as a sampler, an acceleration structure or void."""

    opcode: Op

    @property
    def size(self) -> None:
        """None, since it is not data."""
        return None

    def __str__(self) -> str:
        return self.opcode.name.removeprefix("Type")


Type: TypeAlias = Scalar | Vector | Matrix | Array | Struct | Pointer | Image | Opaque


def arrays_around(type: Type) -> list[Array]:
    """The type itself if it is an array, then its element if that is one, and so on."""
    arrays = []
    while isinstance(type, Array):
        arrays.append(type)
        type = type.element
    return arrays


def innermost(type: Type) -> Type:
    """What is left of a type without the arrays around it."""
    while isinstance(type, Array):
        type = type.element
    return type

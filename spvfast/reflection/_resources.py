"""Descriptors, and the blocks that need none: push constants and shader records."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Any, TypeAlias

from .._support.enum_base import MaskEnum
from ..enums import Decoration, ImageFormat, StorageClass
from ..errors import Error, LimitError, UnsupportedError, ValidationError
from ._type_reader import MAX_LENGTH, laid_out_size
from ._types import Image, Member, Struct, Type, arrays_around, innermost
from ._vulkan import DescriptorType

if TYPE_CHECKING:
    import numpy as np

    from ._source import Source

DescriptorRow: TypeAlias = tuple[int, int, int, str | None, int]
"""Variable, set, binding, kind and count, as the native scan gives them."""

_KINDS = dict(DescriptorType.__members__)


class Access(MaskEnum):
    """What code does with a resource's contents. Asking for a size is none of these."""

    NONE = 0
    READ = 1
    WRITE = 2
    ATOMIC = 4


class _Resource:
    """A light view of a variable. The one from an entry point tells that entry point's `access`."""

    __slots__ = ("_access", "_source", "id")

    id: int
    _source: Source
    _access: int | None

    @property
    def type(self) -> Type:
        """The variable's type, with any arrays of descriptors around it."""
        return self._source.types.of_variable(self.id)

    @property
    def name(self) -> str | None:
        """The variable's name, else its block's, else None."""
        name = self._source.name(self.id)
        if name is None and isinstance(element := innermost(self.type), Struct):
            return element.name
        return name

    @property
    def used(self) -> bool:
        """Whether an entry point lists it, or mentions it in its own code or in a function that it calls."""
        return self._access is not None or self.id in self._source.access

    @property
    def access(self) -> Access:
        """What the entry point that it came from does with it; if it came from the module, what they all do."""
        return Access(self._source.access.get(self.id, 0) if self._access is None else self._access)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Resource) and self.id == other.id and self._source == other._source

    def __hash__(self) -> int:
        return hash(self.id)


class Descriptor(_Resource):
    """A variable with a binding. `count` is how many descriptors it takes, or None if that is unbounded."""

    __slots__ = ("binding", "count", "kind", "set")

    def __init__(self, source: Source, row: DescriptorRow, access: int | None = None) -> None:
        self.id, self.set, self.binding, kind, count = row
        self._source = source
        self._access = access
        if kind is None:
            raise self._misfit()
        self.kind = _KINDS[kind]
        self.count = count or self._evaluated_count()

    def _misfit(self) -> Error:
        held = f"%{self._source.types.held_by(self.id)} ({self.type})"
        if self._source.table.definition(self.id)[3] == StorageClass.UniformConstant:
            # SPIR-V allows any type here, such as OpenGL's structs of samplers.
            return UnsupportedError(f"the variable %{self.id} has a binding, but no Vulkan descriptor holds a {held}")
        return ValidationError(
            f"the variable %{self.id} has a binding, but no descriptor in its storage class can hold its type {held}"
        )

    def _evaluated_count(self) -> int | None:
        if self.id not in self._source.unusual_ids:
            return None
        count = prod(array.length or 0 for array in arrays_around(self.type))
        if count > MAX_LENGTH:
            raise LimitError(f"the variable %{self.id} takes more than {MAX_LENGTH:,} descriptors")
        return count or None

    @property
    def count_spec_ids(self) -> frozenset[int]:
        """The SpecIds that `count` depends on."""
        return frozenset[int]().union(*(array.spec_ids for array in arrays_around(self.type)))

    @property
    def block(self) -> Struct | None:
        """A buffer's struct."""
        element = innermost(self.type)
        return element if isinstance(element, Struct) else None

    @property
    def members(self) -> tuple[Member, ...]:
        """The members of a buffer's struct."""
        return block.members if (block := self.block) else ()

    @property
    def size(self) -> int | None:
        """The bytes that a buffer needs before any runtime array, not rounded up."""
        return laid_out_size(block) if (block := self.block) else None

    @property
    def size_spec_ids(self) -> frozenset[int]:
        """The SpecIds that the lengths of the arrays in a buffer depend on."""
        return block.spec_ids if (block := self.block) else frozenset()

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """A buffer's structured dtype, in which a runtime array has no elements."""
        return block.dtype if (block := self.block) else None

    def dtype_for(self, length: int) -> np.dtype[Any]:
        """A buffer's dtype with `length` elements in its runtime array."""
        if block := self.block:
            return block.dtype_for(length)
        raise ValidationError(f"the variable %{self.id} is a {self.kind}, but only a buffer has a dtype")

    @property
    def image(self) -> Image | None:
        """The type of an image, texel buffer or input attachment."""
        element = innermost(self.type)
        return element if isinstance(element, Image) else None

    @property
    def image_format(self) -> ImageFormat | int | None:
        """The format that an image declares, or None for any other descriptor."""
        return image.format if (image := self.image) else None

    @property
    def input_attachment_index(self) -> int | None:
        """The index of an input attachment, or None for any other descriptor."""
        index: int | None = self._source.decorations(self.id).value(Decoration.InputAttachmentIndex)
        return index

    @property
    def read_only(self) -> bool:
        """Whether it is declared so, as a whole or member by member."""
        declared = Decoration.NonWritable in self._source.decorations(self.id)
        return declared or bool((block := self.block) and block.read_only)

    @property
    def write_only(self) -> bool:
        """Whether it is declared so, as a whole or member by member."""
        declared = Decoration.NonReadable in self._source.decorations(self.id)
        return declared or bool((block := self.block) and block.write_only)

    @property
    def aliases(self) -> list[Descriptor]:
        """The module's other descriptors with the same set and binding."""
        rows = self._source.rows_by_slot[self.set, self.binding]
        return [Descriptor(self._source, row) for row in rows if row[0] != self.id]

    def __repr__(self) -> str:
        count = "" if self.count == 1 else f"[{self.count or ''}]"
        return f"<Descriptor {self.name!r}: set {self.set}, binding {self.binding}, {self.kind}{count}>"


class Block(_Resource):
    """A block of push constants or a shader record. `offset` and `size` are the range that its members cover."""

    __slots__ = ()

    def __init__(self, source: Source, id: int, access: int | None = None) -> None:
        self.id = id
        self._source = source
        self._access = access

    @property
    def block(self) -> Struct:
        """Its struct."""
        struct = innermost(self.type)
        if not isinstance(struct, Struct):
            raise ValidationError(f"the variable %{self.id} must hold a struct, but it holds {struct}")
        return struct

    @property
    def members(self) -> tuple[Member, ...]:
        """The members of its struct."""
        return self.block.members

    @property
    def bank(self) -> int:
        """Its BankNV, else 0."""
        return self._source.decorations(self.id).value(Decoration.BankNV) or 0

    @property
    def base_offset(self) -> int:
        """Its MemberOffsetNV, else 0: how far the whole struct is moved. `offset` and `dtype` include it."""
        return self._source.decorations(self.id).value(Decoration.MemberOffsetNV) or 0

    @property
    def offset(self) -> int:
        """Where its lowest member starts."""
        return self.base_offset + self.block.offset

    @property
    def size(self) -> int:
        """The bytes from `offset` to the end of its highest member."""
        return laid_out_size(self.block) - self.block.offset

    @property
    def size_spec_ids(self) -> frozenset[int]:
        """The SpecIds that the lengths of the arrays in it depend on."""
        return self.block.spec_ids

    @property
    def dtype(self) -> np.dtype[Any]:
        """Its fields have the shader's offsets, so the range is the bytes from `offset` on."""
        from ._dtypes import shifted_dtype

        return shifted_dtype(self.block, self.base_offset)

    def __repr__(self) -> str:
        return f"<Block {self.name!r}: offset {self.offset}, size {self.size}>"


def descriptors_of(source: Source, access: dict[int, int] | None = None) -> list[Descriptor]:
    """All of them, or those that `access` has; by set, then binding, then order of declaration."""
    rows = source.descriptor_rows
    if access is None:
        found = [Descriptor(source, row) for row in rows]
    else:
        used = [rows[position] for position in _positions_among(source.descriptor_positions, access)]
        found = [Descriptor(source, row, access[row[0]]) for row in used]
    if len(found) > 1:
        found.sort(key=_slot_number)
    return found


def _slot_number(descriptor: Descriptor) -> int:
    return descriptor.set << 32 | descriptor.binding


def blocks_of(source: Source, storage_class: StorageClass, access: dict[int, int] | None = None) -> list[Block]:
    """All of them, or those that `access` has, in order of declaration."""
    ids = source.block_ids
    if access is not None:
        ids = [ids[position] for position in _positions_among(source.block_positions, access)]
    ids = [id for id in ids if source.table.definition(id)[3] == storage_class]
    return [Block(source, id, access[id] if access else None) for id in ids]


def _positions_among(positions: dict[int, int], access: dict[int, int]) -> list[int]:
    """This takes time for what one entry point uses, not for all that the module declares."""
    return sorted(positions[id] for id in access if id in positions)

"""Where the members of a struct go, and whether Vulkan allows them there."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from .enums import AddressSpace, BlockLayout
from .types import Array, Matrix, Pointer, Struct, StructMember, Type, Vector, bool_, require, round_up


def struct(
    name: str | None,
    members: Mapping[str, Type] | Iterable[StructMember] = (),
    /,
    *,
    space: AddressSpace = AddressSpace.Storage,
    **named: Type,
) -> Struct:
    """A struct with each member at the first offset that ``space`` allows: ``struct("Light", at=vec3f, power=f32)``.

    Give ``StructMember`` objects for bindings or row-major matrices; one's ``offset`` is the least it will get.
    For ``AddressSpace.Uniform``, nested arrays and structs are put on 16-byte boundaries, and array strides grow
    to multiples of 16.
    """
    listed = [StructMember(*item) for item in members.items()] if isinstance(members, Mapping) else list(members)
    rules = LayoutRules(BlockLayout.Standard, space)
    placed, end = [], 0
    for member in listed + [StructMember(*item) for item in named.items()]:
        valid = isinstance(member, StructMember) and isinstance(member.ty, Type) and member.ty.is_data
        require(valid, f"a struct cannot hold {getattr(member, 'ty', member)!r}")
        member = rules.with_strides(member)
        alignment = rules.alignment(member.ty, member)
        placed.append(replace(member, offset=round_up(max(end, member.offset), alignment)))
        end = placed[-1].offset + member.byte_size
        if not isinstance(member.ty, Vector):
            end = round_up(end, alignment)
    return Struct(name, tuple(placed))


def required_layout(ty: Type, space: AddressSpace) -> BlockLayout | None:
    """The lowest ``BlockLayout`` under which a buffer in ``space`` can hold ``ty``, or None if there is none."""
    return next((layout for layout in BlockLayout if LayoutRules(layout, space).fault(ty) is None), None)


class LayoutRules:
    """Vulkan's rules for offsets and strides in one kind of buffer. ``owner`` is the member that a type sits in."""

    def __init__(self, layout: BlockLayout, space: AddressSpace) -> None:
        self._layout = layout
        self._std140 = space is AddressSpace.Uniform and layout < BlockLayout.UniformStandard
        self._sound: set[Struct] = set()
        self._extents: dict[Struct, int] = {}
        self._alignments: dict[Struct, int] = {}

    def with_strides(self, member: StructMember) -> StructMember:
        """``member`` with its array and matrix strides raised to the least that these rules allow."""
        if self._std140 and member.row_major and not member.matrix_stride:
            member = replace(member, matrix_stride=round_up(member.effective_matrix_stride, 16))
        return replace(member, ty=self._strided(member.ty, member))

    def _strided(self, ty: Type, owner: StructMember) -> Type:
        if not isinstance(ty, Array):
            return ty
        base = self._strided(ty.base, owner)
        size = replace(owner, ty=base).byte_size
        stride = size if ty.stride == ty.natural_stride else max(size, ty.stride)
        return Array(base, ty.size, round_up(stride, self.alignment(ty, owner)))

    def alignment(self, ty: Type, owner: StructMember) -> int:
        """What the offset of a ``ty`` must be a multiple of, leaving aside the relaxed rule for vectors."""
        if isinstance(ty, Struct):
            if ty not in self._alignments:
                self._alignments[ty] = max(self.alignment(member.ty, member) for member in ty.members)
            natural = self._alignments[ty]
        elif isinstance(ty, Array):
            natural = self.alignment(ty.base, owner)
        elif isinstance(ty, Matrix):
            natural = self.alignment(owner.major_vector or ty.column, owner)
            if self._is_split(owner):
                return natural
        else:
            return ty.scalar.width if isinstance(ty, Vector) and self._layout is BlockLayout.Scalar else ty.alignment
        return round_up(natural, 16) if self._std140 else natural

    def _is_split(self, owner: StructMember) -> bool:
        """Whether the writer declares this matrix as separate columns, because std140 forbids its stride."""
        stride, vector = owner.effective_matrix_stride, owner.major_vector
        return self._std140 and not owner.row_major and vector is not None and vector.alignment == stride < 16

    def _extent(self, ty: Type, owner: StructMember) -> int:
        """The bytes from the start of a ``ty`` to the end of its last scalar."""
        if isinstance(ty, Struct):
            if ty not in self._extents:
                self._extents[ty] = max(member.offset + self._extent(member.ty, member) for member in ty.members)
            return self._extents[ty]
        if isinstance(ty, Array):
            return ty.byte_size - ty.stride + self._extent(ty.base, owner)
        if isinstance(ty, Matrix):
            whole = replace(owner, ty=ty).byte_size
            if owner.row_major:
                return whole - owner.effective_matrix_stride + ty.columns * ty.scalar.width
            return whole
        return ty.byte_size

    def fault(self, ty: Type) -> str | None:
        """Why a buffer cannot hold ``ty``, or None. What device addresses point to is not looked at."""
        if bool_ in ty.scalars:
            return f"{ty} holds a bool, which has no size in a buffer; use u32"
        return self._fault(ty, StructMember(None, ty))

    def _fault(self, ty: Type, owner: StructMember) -> str | None:
        if isinstance(ty, Struct):
            return self._struct_fault(ty)
        if isinstance(ty, Array):
            alignment, extent = self.alignment(ty, owner), self._extent(ty.base, owner)
            if ty.stride % alignment or ty.stride < extent:
                return f"{ty} has stride {ty.stride}; it must be a multiple of {alignment} and at least {extent}"
            return self._fault(ty.base, owner)
        if isinstance(ty, Matrix):
            stride, alignment = owner.effective_matrix_stride, self.alignment(ty, owner)
            least = (owner.major_vector or ty.column).byte_size
            if stride % alignment or stride < least:
                return f"{ty} has matrix stride {stride}; it must be a multiple of {alignment} and at least {least}"
        return None

    def _struct_fault(self, ty: Struct) -> str | None:
        if ty in self._sound:
            return None
        free = 0
        for index, member in sorted(enumerate(ty.members), key=lambda item: item[1].offset):
            if fault := self._offset_fault(member, free) or self._fault(member.ty, member):
                return f"member {member.name or index!r} of {ty}: {fault}"
            free = member.offset + self._extent(member.ty, member)
            if isinstance(member.ty, Struct | Array | Matrix) and self._layout is not BlockLayout.Scalar:
                free = round_up(free, self.alignment(member.ty, member))
            if not member.ty.is_sized:
                free = 2**32
        self._sound.add(ty)
        return None

    def _offset_fault(self, member: StructMember, free: int) -> str | None:
        ty, offset = member.ty, member.offset
        alignment = self.alignment(ty, member)
        if isinstance(ty, Vector) and BlockLayout.Standard < self._layout < BlockLayout.Scalar:
            alignment = ty.scalar.width
            if offset % 16 and offset % 16 + ty.byte_size > 16:
                return f"{ty} at offset {offset} straddles a 16-byte boundary"
        if offset % alignment:
            return f"{ty} is at offset {offset}; it must be at a multiple of {alignment}"
        if offset < free:
            return f"offset {offset} overlaps the member before it or its padding; the first free byte is {free}"
        return None


def is_device_address(ty: Type) -> bool:
    """Whether ``ty`` is a pointer into ``PhysicalStorage``."""
    return isinstance(ty, Pointer) and ty.space is AddressSpace.PhysicalStorage

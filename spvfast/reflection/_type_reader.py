"""Make types out of a module's declarations, and refuse those that make no sense."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from .._native.reflect.scans import MAX_TYPE_DEPTH
from ..enums import AddressingModel, Decoration, Op
from ..errors import LimitError, ValidationError
from ._types import Array, Image, Matrix, Member, Opaque, Pointer, Scalar, Struct, Type, Vector, innermost

if TYPE_CHECKING:
    from ..module import Instruction
    from ._source import Source

MAX_LENGTH = (1 << 31) - 1
MAX_SIZE = (1 << 32) - 1
_MAX_COMPONENTS = 1 << 16


class _Entry(NamedTuple):
    type: Type
    depth: int = 1
    spec_ids: frozenset[int] = frozenset()
    # In OpenCL C, whose layout is implied and not written in decorations.
    c_size: int | None = None
    c_alignment: int = 1


class TypeReader:
    """Each type is made once. Pointers are followed only on demand, so their cycles and chains cost no stack."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._entries: dict[int, _Entry] = {}

    def read(self, id: int, user: int) -> Type:
        """The type with this id, which `user` refers to."""
        return self._entry(id, (user,)).type

    def of_variable(self, id: int) -> Type:
        return self.read(self.held_by(id), id)

    def held_by(self, id: int) -> int:
        """The id of the type of a variable's contents."""
        definition = self._source.table.definition
        opcode, pointer_id, _, _, *rest = definition(id)
        pointer = definition(pointer_id)
        if opcode == Op.Variable and pointer[0] == Op.TypePointer:
            return pointer[3]
        if opcode == Op.UntypedVariableKHR and pointer[0] == Op.TypeUntypedPointerKHR and rest:
            return rest[0]
        found = "is not defined" if pointer[0] == Op.Nop else "does not say what the variable holds"
        raise ValidationError(f"the variable %{id} needs a pointer type, but its type %{pointer_id} {found}")

    @cached_property
    def _addressing(self) -> int | None:
        return next((row[1] for row in self._source.table.rows(Op.MemoryModel)), None)

    @property
    def _has_c_layout(self) -> bool:
        return self._addressing in (AddressingModel.Physical32, AddressingModel.Physical64)

    def _entry(self, id: int, path: tuple[int, ...]) -> _Entry:
        """`path` is the id that asked, and then the types that are being read."""
        entry = self._entries.get(id)
        if entry is None and id in path[1:]:
            raise ValidationError(f"the type %{id} contains itself (in %{path[-1]}); only a pointer may lead back")
        if len(path) - 1 + (entry.depth if entry else 1) > MAX_TYPE_DEPTH:
            raise LimitError(f"the type %{path[1]} is nested more than {MAX_TYPE_DEPTH} deep, at %{id}")
        if entry is None:
            entry = self._make(id, (*path, id))
            if (size := entry.type.size or 0) > MAX_SIZE:
                raise LimitError(f"the type %{id} takes {size:,} bytes; reflection needs less than 4 GiB")
            entry = self._entries.setdefault(id, entry)
        return entry

    def _make(self, id: int, path: tuple[int, ...]) -> _Entry:
        declaration = self._source.module.definition(id)
        if declaration is None or not str(declaration.opcode).startswith("Type"):
            found = "is not defined" if declaration is None else f"comes from Op{declaration.opcode}"
            raise ValidationError(f"%{path[-2]} needs %{id} to be a type, but it {found}")
        match declaration.opcode:
            case Op.TypeBool:
                return _Entry(Scalar("bool", 32))
            case Op.TypeInt | Op.TypeFloat:
                return self._number(id)
            case Op.TypeVector | Op.TypeVectorIdEXT | Op.TypeMatrix:
                return self._vector_or_matrix(declaration, path)
            case Op.TypeArray | Op.TypeRuntimeArray:
                return self._array(declaration, path)
            case Op.TypeStruct:
                return self._struct(declaration, path)
            case Op.TypePointer | Op.TypeUntypedPointerKHR:
                return self._pointer(declaration, id)
            case Op.TypeImage | Op.TypeSampledImage:
                return self._image(declaration, path)
        return _Entry(Opaque(Op(declaration.opcode)))

    def _number(self, id: int) -> _Entry:
        opcode, _, width, *rest = self._source.table.definition(id)
        if not 0 < width <= _MAX_COMPONENTS:
            raise ValidationError(f"the type %{id} has {width} bits, but a number needs 1 to {_MAX_COMPONENTS}")
        if opcode == Op.TypeInt:
            scalar = Scalar("int" if rest[0] else "uint", width)
        else:
            scalar = Scalar("float", width, rest[0] if rest else None)
        return _Entry(scalar, c_size=scalar.size, c_alignment=scalar.size or 1)

    def _vector_or_matrix(self, declaration: Instruction, path: tuple[int, ...]) -> _Entry:
        part_id, count, *_ = declaration.operands
        part = self._entry(part_id, path)
        if declaration.opcode == Op.TypeVectorIdEXT:
            count = self._source.constants.integer(count)
        if not 0 < count <= _MAX_COMPONENTS:
            raise ValidationError(f"the type %{path[-1]} has {count} parts, but needs 1 to {_MAX_COMPONENTS}")
        if declaration.opcode == Op.TypeMatrix:
            if isinstance(part.type, Vector):
                return _Entry(Matrix(part.type.component, count, part.type.length), part.depth + 1)
        elif isinstance(part.type, Scalar):
            size = part.c_size and part.c_size * (4 if count == 3 else count)
            return _Entry(Vector(part.type, count), part.depth + 1, c_size=size, c_alignment=size or 1)
        needed = "vectors" if declaration.opcode == Op.TypeMatrix else "scalars"
        raise ValidationError(f"the type %{path[-1]} must be made of {needed}, but %{part_id} is none")

    def _array(self, declaration: Instruction, path: tuple[int, ...]) -> _Entry:
        element = self._entry(declaration.operands[0], path)
        length, spec_ids = None, frozenset[int]()
        if declaration.opcode == Op.TypeArray:
            length, spec_ids = self._length(path[-1], declaration.operands[1])
        stride = self._source.decorations(path[-1]).value(Decoration.ArrayStride)
        if stride is None and self._has_c_layout:
            stride = element.c_size
        array = Array(element.type, length, stride, spec_ids)
        return _Entry(array, element.depth + 1, _union(spec_ids, element.spec_ids), array.size, element.c_alignment)

    def _length(self, array: int, constant: int) -> tuple[int, frozenset[int]]:
        constants = self._source.constants
        try:
            length, spec_ids = constants.integer(constant), constants.spec_ids(constant)
        except ValidationError as error:
            raise ValidationError(f"the length of the array %{array}: {error}") from None
        if not 0 < length <= MAX_LENGTH:
            causes = "".join(f", from {constants.declared.describe(spec_id)}" for spec_id in sorted(spec_ids)[:8])
            message = f"the array %{array} has the length {length} (%{constant}{causes}), but needs 1 to {MAX_LENGTH:,}"
            raise ValidationError(message) if length <= 0 else LimitError(message)
        return length, spec_ids

    def _struct(self, declaration: Instruction, path: tuple[int, ...]) -> _Entry:
        id = path[-1]
        parts = [self._entry(part, path) for part in declaration.operands]
        members = [self._member(id, index, part.type) for index, part in enumerate(parts)]
        size, alignment = _end_of(members), 1
        if size is None and self._has_c_layout and all(part.c_size is not None for part in parts):
            members, size, alignment = _c_layout(members, parts, Decoration.CPacked in self._source.decorations(id))
        spec_ids = _union(*(part.spec_ids for part in parts))
        struct = Struct(id, self._source.name(id), tuple(members), size, spec_ids, _origin=(self._source, id))
        return _Entry(struct, max((part.depth for part in parts), default=0) + 1, spec_ids, size, alignment)

    def _member(self, struct: int, index: int, type: Type) -> Member:
        decorations = self._source.decorations(struct, index)
        size, element = type.size, innermost(type)
        stride, row_major = None, False
        if isinstance(element, Matrix):
            stride, row_major = decorations.value(Decoration.MatrixStride), Decoration.RowMajor in decorations
            if stride is not None and element is type:
                size = stride * (element.rows if row_major else element.columns)
        return Member(
            self._source.name(struct, index),
            type,
            decorations.value(Decoration.Offset),
            size,
            stride,
            row_major,
            read_only=Decoration.NonWritable in decorations,
            write_only=Decoration.NonReadable in decorations,
        )

    def _pointer(self, declaration: Instruction, id: int) -> _Entry:
        storage_class, *target = declaration.operands
        size = 4 if self._addressing == AddressingModel.Physical32 else 8
        follow = partial(self.read, target[0], id) if declaration.opcode == Op.TypePointer else None
        stride = self._source.decorations(id).value(Decoration.ArrayStride)
        pointer = Pointer(storage_class, size, stride, _follow=follow, _origin=(self._source, id))
        return _Entry(pointer, c_size=size, c_alignment=size)

    def _image(self, declaration: Instruction, path: tuple[int, ...]) -> _Entry:
        part_id, *traits = declaration.operands
        part = self._entry(part_id, path)
        if declaration.opcode == Op.TypeSampledImage:
            if not isinstance(part.type, Image):
                raise ValidationError(f"the sampled image type %{path[-1]} needs an image, but %{part_id} is none")
            return _Entry(replace(part.type, combined=True), part.depth + 1)
        dim, depth, arrayed, multisampled, sampled, format, *qualifier = traits
        image = Image(
            part.type if isinstance(part.type, Scalar) else None,
            dim,
            {0: False, 1: True}.get(depth),
            bool(arrayed),
            bool(multisampled),
            {1: True, 2: False}.get(sampled),
            format,
            qualifier[0] if qualifier else None,
        )
        return _Entry(image, part.depth + 1)


def _union(*sets: frozenset[int]) -> frozenset[int]:
    """One of the sets itself if the others add nothing, so that many types can share it."""
    largest = max(sets, key=len, default=frozenset[int]())
    others = [other for other in set(sets) if other is not largest and not other <= largest]
    return largest.union(*others) if others else largest


def _end_of(members: list[Member]) -> int | None:
    end = 0
    for member in members:
        if member.offset is None or member.size is None:
            return None
        end = max(end, member.offset + member.size)
    return end


def _c_layout(members: list[Member], parts: list[_Entry], packed: bool) -> tuple[list[Member], int, int]:
    """The members with offsets, and the struct's size and alignment."""
    placed, end, struct_alignment = [], 0, 1
    for member, part in zip(members, parts, strict=True):
        alignment = 1 if packed else part.c_alignment
        offset = end + -end % alignment
        placed.append(replace(member, offset=offset))
        end = offset + (part.c_size or 0)
        struct_alignment = max(struct_alignment, alignment)
    return placed, end + -end % struct_alignment, struct_alignment


def laid_out_size(struct: Struct) -> int:
    """The struct's size, or an error that says which member has no layout."""
    if struct.size is not None:
        return struct.size
    index, member = next(
        (index, member) for index, member in enumerate(struct.members) if member.offset is None or member.size is None
    )
    if member.offset is not None and isinstance(member.type, Struct):
        return laid_out_size(member.type)
    lack = "Offset" if member.offset is None else _lack_of(member.type)
    raise ValidationError(f"member {index} of the struct %{struct.id} has no {lack}, which its layout needs")


def _lack_of(type: Type) -> str:
    if isinstance(type, Array | Matrix):
        return "ArrayStride" if isinstance(type, Array) else "MatrixStride"
    return "type with a size"

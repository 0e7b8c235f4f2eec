"""SPIR-V types for IR types. An array or struct has one for each flavour of memory that holds it."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar

from .. import ir
from ..enums import Capability, Decoration, Dim, ImageFormat, Scope, StorageClass
from ..errors import LimitError
from ..grammar import describe
from ..ir._nodes.limits import MAX_MEMBERS
from ..module import Id
from ._narrow import ARITHMETIC_CAPABILITIES, storage_only_scalars

if TYPE_CHECKING:
    from ._context import Context

K = TypeVar("K")
V = TypeVar("V")

TRACKER = ir.vec2u
"""The type of the variable that says how far a ray query is."""
MAX_UNROLLED = 64
"""Arrays longer than this are handled by a loop where each element needs code."""


class Flavour(enum.IntEnum):
    PLAIN = 0
    """No layout, which Vulkan forbids outside buffers: values, and Function, Private and Workgroup memory."""
    EXPLICIT = 1
    """Offsets and strides, for buffers."""
    STD140 = 2
    """The same bytes, with each matrix whose stride a uniform buffer forbids declared as its columns."""
    VARYING = 3
    """No layout, but the scalars that plain types widen keep their own width: inputs and outputs."""


PLAIN, EXPLICIT, STD140, VARYING = Flavour

_STORAGE_CLASSES = {
    ir.AddressSpace.Function: StorageClass.Function,
    ir.AddressSpace.Private: StorageClass.Private,
    ir.AddressSpace.WorkGroup: StorageClass.Workgroup,
    ir.AddressSpace.Uniform: StorageClass.Uniform,
    ir.AddressSpace.Storage: StorageClass.StorageBuffer,
    ir.AddressSpace.Immediate: StorageClass.PushConstant,
    ir.AddressSpace.Handle: StorageClass.UniformConstant,
    ir.AddressSpace.PhysicalStorage: StorageClass.PhysicalStorageBuffer,
    ir.AddressSpace.TaskPayload: StorageClass.TaskPayloadWorkgroupEXT,
}
_SCALAR_CAPABILITIES = {
    **ARITHMETIC_CAPABILITIES,
    **dict.fromkeys([ir.i64, ir.u64], Capability.Int64),
    ir.f64: Capability.Float64,
}
# By the scalar's width in bytes.
_STORAGE_BUFFER_ACCESS = {1: Capability.StorageBuffer8BitAccess, 2: Capability.StorageBuffer16BitAccess}
_NARROW_ACCESS = {
    ir.AddressSpace.Storage: _STORAGE_BUFFER_ACCESS,
    ir.AddressSpace.PhysicalStorage: _STORAGE_BUFFER_ACCESS,
    ir.AddressSpace.Uniform: {
        1: Capability.UniformAndStorageBuffer8BitAccess,
        2: Capability.UniformAndStorageBuffer16BitAccess,
    },
    ir.AddressSpace.Immediate: {1: Capability.StoragePushConstant8, 2: Capability.StoragePushConstant16},
}
BUFFER_SPACES = frozenset(_NARROW_ACCESS)
_AGGREGATES = (ir.Struct, ir.Array, ir.BindingArray)
_DIMENSIONS = {
    ir.ImageDimension.D1: Dim.Dim1D,
    ir.ImageDimension.D2: Dim.Dim2D,
    ir.ImageDimension.D3: Dim.Dim3D,
    ir.ImageDimension.Cube: Dim.Cube,
    ir.ImageDimension.Buffer: Dim.Buffer,
}


class Memo(dict[K, V]):
    """A table that fills itself, so that a hit costs no call."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        value = self[key] = self._compute(key)
        return value


def _parts(ty: ir.Type) -> list[ir.Type]:
    """The types directly within an array or struct."""
    if isinstance(ty, ir.Struct):
        return [member.ty for member in ty.members]
    return [ty.base] if isinstance(ty, ir.Array | ir.BindingArray) else []


def _image_capabilities(image: ir.Image) -> list[Capability]:
    stored = image.image_class is ir.ImageClass.Storage
    needs = {
        Capability.Image1D if stored else Capability.Sampled1D: image.dimension is ir.ImageDimension.D1,
        Capability.ImageBuffer if stored else Capability.SampledBuffer: image.dimension is ir.ImageDimension.Buffer,
        Capability.ImageCubeArray if stored else Capability.SampledCubeArray: (
            image.dimension is ir.ImageDimension.Cube and image.arrayed
        ),
        Capability.InputAttachment: image.image_class is ir.ImageClass.Subpass,
        Capability.StorageImageMultisample: stored and image.multisampled,
        Capability.ImageMSArray: stored and image.multisampled and image.arrayed,
        Capability.Int64ImageEXT: image.scalar.width == 8,
    }
    of_format = describe(ImageFormat[image.format.spirv_name]).capabilities
    return [*(capability for capability, needed in needs.items() if needed), *of_format]


class Types:
    """Declares types, with their layout, names and capabilities, as they are first asked for."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._builder = context.builder
        self._ids: dict[tuple[ir.Type, Flavour, Decoration | None], Id] = {}
        self.storage_classes = dict(_STORAGE_CLASSES)
        self.blocks = dict.fromkeys(BUFFER_SPACES, Decoration.Block)
        if context.options.version < (1, 3) and not context.options.use_storage_buffer_class:
            self.storage_classes[ir.AddressSpace.Storage] = StorageClass.Uniform
            self.blocks[ir.AddressSpace.Storage] = Decoration.BufferBlock
        self.widened = storage_only_scalars(context.module, context.info)
        """The scalars whose plain flavour has 32 bits."""
        self.narrow_values: dict[Id, Id] = {}
        """For a value that was widened, what it was before."""
        self._undefined_pointers: list[tuple[ir.Pointer, Id]] = []
        self._depth = 0
        self.plain: Memo[ir.Type, Id] = Memo(self.id)
        self.pointers: Memo[tuple[StorageClass, ir.Type, Flavour, Decoration | None], Id] = Memo(
            lambda key: self._builder.type_pointer(key[0], self.id(*key[1:]))
        )
        self.holds_address: Memo[ir.Type, bool] = Memo(
            lambda ty: isinstance(ty, ir.Pointer) or any(self.holds_address[part] for part in _parts(ty))
        )
        self.holds_long_array: Memo[ir.Type, bool] = Memo(self._holds_long_array)
        self._has_twin: Memo[ir.Struct, bool] = Memo(
            lambda ty: any(self.member_flavour(member, STD140) is STD140 for member in ty.members)
        )
        self.twin_indices: Memo[ir.Struct, list[int]] = Memo(
            lambda ty: [0, *accumulate(self.split_columns(member, STD140) or 1 for member in ty.members)]
        )
        """For each member of a struct, the index of its first member in the std140 twin."""

    def _holds_long_array(self, ty: ir.Type) -> bool:
        if isinstance(ty, ir.Array) and not (isinstance(ty.size, int) and ty.size <= MAX_UNROLLED):
            return True
        return any(self.holds_long_array[part] for part in _parts(ty))

    def flavour_in(self, space: ir.AddressSpace, ty: ir.Type) -> Flavour:
        """The flavour of a variable. It is STD140 only if the type really has a twin."""
        if space is ir.AddressSpace.Uniform and self._context.module.block_layout < ir.BlockLayout.UniformStandard:
            return self.member_flavour(ir.StructMember(None, ty.base if type(ty) is ir.BindingArray else ty), STD140)
        return EXPLICIT if space in BUFFER_SPACES else PLAIN

    def member_flavour(self, member: ir.StructMember, outer: Flavour) -> Flavour:
        if outer is not STD140:
            return outer
        if member.matrix:
            return STD140 if not member.row_major and member.effective_matrix_stride < 16 else EXPLICIT
        ty = member.ty
        while isinstance(ty, ir.Array):
            ty = ty.base
        return STD140 if isinstance(ty, ir.Struct) and self._has_twin[ty] else EXPLICIT

    def split_columns(self, member: ir.StructMember, outer: Flavour) -> int:
        """How many members a matrix becomes in its struct's twin, or 0 if the member stays whole."""
        return member.ty.columns if type(member.ty) is ir.Matrix and self.member_flavour(member, outer) is STD140 else 0

    def pointer(self, storage_class: StorageClass, ty: ir.Type) -> Id:
        """A pointer to the plain flavour of `ty`."""
        return self.pointers[storage_class, ty, PLAIN, None]

    def id(self, ty: ir.Type, flavour: Flavour = PLAIN, block: Decoration | None = None) -> Id:
        """The type in one flavour. With `block`, the struct that is a whole buffer, which has an id of its own."""
        if flavour is VARYING or (flavour is not STD140 and not isinstance(ty, _AGGREGATES)):
            if not self.holds_widened(ty):
                flavour = PLAIN
            elif flavour is PLAIN:
                return self.id(self.wide(ty))
            else:
                flavour = VARYING
        if isinstance(ty, ir.Struct) and not ty.is_sized:
            block = block or Decoration.Block
        key = ty, flavour, block if isinstance(ty, ir.Struct | ir.BindingArray) else None
        if key not in self._ids:
            self._depth += 1
            self._ids[key] = _DECLARERS[type(ty)](self, *key)
            # The struct behind a forward pointer may be one that is being declared, so it waits for the outermost.
            while self._depth == 1 and self._undefined_pointers:
                self._define_address(*self._undefined_pointers.pop())
            self._depth -= 1
        return self._ids[key]

    def holds_widened(self, ty: ir.Type) -> bool:
        return not self.widened.isdisjoint(ty.scalars)

    def wide(self, ty: ir.Type) -> ir.Type:
        """The type in which values of a scalar, vector or matrix type are held."""
        if not self.holds_widened(ty):
            return ty
        (scalar,) = ty.scalars
        wide = ir.Scalar(scalar.kind, 4)
        return replace(ty, scalar=wide) if isinstance(ty, ir.Vector | ir.Matrix) else wide

    def require_narrow_access(self, ty: ir.Type, space: ir.AddressSpace) -> None:
        capabilities = _NARROW_ACCESS.get(space, {})
        if self.blocks.get(space) is Decoration.BufferBlock:
            capabilities = {**capabilities, 1: Capability.UniformAndStorageBuffer8BitAccess}
        for scalar in sorted(ty.scalars, key=str):
            if capability := capabilities.get(scalar.width):
                self._context.target.require(f"{scalar} in {space.name} memory", capability)

    def require_widened(self) -> None:
        """A narrow type that no buffer or varying holds still needs some capability to be declared at all."""
        target = self._context.target
        for scalar in sorted(self.widened, key=str):
            enough = {capabilities[scalar.width] for capabilities in _NARROW_ACCESS.values()}
            enough |= {Capability.StorageInputOutput16} if scalar.width == 2 else set()
            if (scalar, VARYING, None) in self._ids and enough.isdisjoint(target.capabilities):
                target.require(scalar, ARITHMETIC_CAPABILITIES[scalar])

    def wrapper(self, ty: ir.Type, flavour: Flavour, kind: Decoration, name: str) -> Id:
        """A new Block whose one member is a buffer that is no struct."""
        block = self._builder.type_struct(self.id(ty, flavour), id=self._builder.new_id())
        self._builder.decorate(block, kind)
        self._lay_out(block, 0, ir.StructMember(None, ty), flavour)
        self._context.names.invent(block, f"{name}_block")
        self._context.names.member(block, 0, name)
        return block

    def label(self, ty: ir.Type) -> str:
        """What to call a type within the name of something else."""
        if isinstance(ty, ir.Struct):
            return self._context.names.of(ir.NameKey.Type(ty))
        return str(ty).replace(" ", "_")

    def _scalar(self, ty: ir.Scalar, *_: object) -> Id:
        if ty in _SCALAR_CAPABILITIES and ty not in self.widened:
            self._context.target.require(ty, _SCALAR_CAPABILITIES[ty])
        if ty.is_integer:
            return self._builder.type_int(8 * ty.width, int(ty.kind is ir.ScalarKind.Sint))
        return self._builder.type_bool() if ty is ir.bool_ else self._builder.type_float(8 * ty.width)

    def _matrix(self, ty: ir.Matrix, flavour: Flavour, _: object) -> Id:
        column = self.id(ty.column, EXPLICIT)
        if flavour is not STD140:
            return self._builder.type_matrix(column, ty.columns)
        twin = self._builder.type_struct(*[column] * ty.columns, id=self._builder.new_id())
        self._context.names.invent(twin, f"std140_{ty}")
        self._lay_out_columns(twin, 0, ir.StructMember(None, ty), "")
        return twin

    def _cooperative_matrix(self, ty: ir.CooperativeMatrix, *_: object) -> Id:
        self._context.target.require(ty, Capability.VulkanMemoryModel)
        self._context.target.require(ty, Capability.CooperativeMatrixKHR)
        numbers = (Scope.Subgroup, ty.rows, ty.columns, ty.role.to_spirv())
        scope, rows, columns, use = (self._context.constants.u32[int(number)] for number in numbers)
        return self._builder.type_cooperative_matrix_khr(self.id(ty.scalar), scope, rows, columns, use)

    def _atomic(self, ty: ir.Atomic, *_: object) -> Id:
        return self.id(ty.scalar)

    def _pointer(self, ty: ir.Pointer, *_: object) -> Id:
        if ty.space is not ir.AddressSpace.PhysicalStorage:
            return self.pointer(self.storage_classes[ty.space], ty.base)
        self._context.target.require("a device address", Capability.PhysicalStorageBufferAddresses)
        if not ty.is_forward:
            return self._define_address(ty, None)
        pointer = self._builder.new_id()
        self._builder.type_forward_pointer(pointer, StorageClass.PhysicalStorageBuffer)
        self._undefined_pointers.append((ty, pointer))
        return pointer

    def _define_address(self, ty: ir.Pointer, pointer: Id | None) -> Id:
        self.require_narrow_access(ty.base, ty.space)
        return self._builder.type_pointer(StorageClass.PhysicalStorageBuffer, self.id(ty.base, EXPLICIT), id=pointer)

    def length(self, size: int | ir.Pending) -> Id:
        """The constant for the length of an array."""
        if isinstance(size, ir.Pending):
            return self._context.overrides.size(size)
        return self._context.constants.u32[size]

    def _repeated(self, element: Id, size: int | ir.Pending | None, own_id: Id | None = None) -> Id:
        if size is None:
            return self._builder.type_runtime_array(element, id=own_id)
        return self._builder.type_array(element, self.length(size), id=own_id)

    def _array(self, ty: ir.Array, flavour: Flavour, _: object) -> Id:
        if flavour in (PLAIN, VARYING):
            return self._repeated(self.id(ty.base, flavour), ty.size)
        array = self._repeated(self.id(ty.base, flavour), ty.size, self._builder.new_id())
        self._builder.decorate(array, Decoration.ArrayStride, ty.stride)
        if flavour is STD140:
            self._context.names.invent(array, f"std140_{self.label(ty)}")
        return array

    def _binding_array(self, ty: ir.BindingArray, flavour: Flavour, block: Decoration | None) -> Id:
        if ty.size is None:
            self._context.target.require(ty, Capability.RuntimeDescriptorArray)
        return self._repeated(self.id(ty.base, flavour, block), ty.size)

    def _struct(self, ty: ir.Struct, flavour: Flavour, block: Decoration | None) -> Id:
        names, member_types, first_indices = self._context.names, list[Id](), []
        for member in ty.members:
            first_indices.append(len(member_types))
            if columns := self.split_columns(member, flavour):
                member_types += [self.id(ir.part_type(member.ty), EXPLICIT)] * columns
            else:
                member_types.append(self.id(member.ty, self.member_flavour(member, flavour)))
        if len(member_types) > MAX_MEMBERS:
            raise LimitError(
                f"with its matrices split, {ty} has {len(member_types)} members; the limit is {MAX_MEMBERS}"
            )
        struct = self._builder.type_struct(*member_types, id=self._builder.new_id())
        if block:
            self._builder.decorate(struct, block)
        if flavour is STD140:
            names.invent(struct, f"std140_{self.label(ty)}")
        else:
            names.give(struct, ir.NameKey.Type(ty))
        for number, (member, index) in enumerate(zip(ty.members, first_indices, strict=True)):
            name = names.of(ir.NameKey.StructMember(ty, number))
            if self.split_columns(member, flavour):
                self._lay_out_columns(struct, index, member, f"{name}_")
            else:
                names.member(struct, index, name)
                self._lay_out(struct, index, member, self.member_flavour(member, flavour))
        return struct

    def _lay_out(self, struct: Id, index: int, member: ir.StructMember, flavour: Flavour) -> None:
        decorate = self._builder.member_decorate
        if flavour in (EXPLICIT, STD140):
            decorate(struct, index, Decoration.Offset, member.offset)
        if flavour is EXPLICIT and member.matrix:
            decorate(struct, index, Decoration.RowMajor if member.row_major else Decoration.ColMajor)
            decorate(struct, index, Decoration.MatrixStride, member.effective_matrix_stride)

    def _lay_out_columns(self, struct: Id, first: int, member: ir.StructMember, prefix: str) -> None:
        for column in range(ir.part_count(member.ty) or 0):
            offset = member.offset + column * member.effective_matrix_stride
            self._builder.member_decorate(struct, first + column, Decoration.Offset, offset)
            self._context.names.member(struct, first + column, f"{prefix}col{column}")

    def _acceleration_structure(self, ty: ir.AccelerationStructure, *_: object) -> Id:
        self._context.target.require(ty, Capability.RayQueryKHR, Capability.RayTracingKHR)
        return self._builder.type_acceleration_structure_khr()

    def _ray_query(self, ty: ir.RayQuery, *_: object) -> Id:
        self._context.target.require(ty, Capability.RayQueryKHR)
        return self._builder.type_ray_query_khr()

    def _image(self, ty: ir.Image, *_: object) -> Id:
        for capability in _image_capabilities(ty):
            self._context.target.require(ty, capability)
        kind = ty.image_class
        return self._builder.type_image(
            self.id(ty.scalar),
            Dim.SubpassData if kind is ir.ImageClass.Subpass else _DIMENSIONS[ty.dimension],
            int(kind is ir.ImageClass.Depth),
            int(ty.arrayed),
            int(ty.multisampled),
            2 if kind in (ir.ImageClass.Storage, ir.ImageClass.Subpass) else 1,
            ImageFormat[ty.format.spirv_name],
        )


_DECLARERS: dict[type, Callable[[Types, Any, Flavour, Decoration | None], Id]] = {
    ir.Scalar: Types._scalar,
    ir.Vector: lambda types, ty, *_: types._builder.type_vector(types.id(ty.scalar, EXPLICIT), ty.size),
    ir.Matrix: Types._matrix,
    ir.CooperativeMatrix: Types._cooperative_matrix,
    ir.Atomic: Types._atomic,
    ir.Pointer: Types._pointer,
    ir.Array: Types._array,
    ir.BindingArray: Types._binding_array,
    ir.Struct: Types._struct,
    ir.Image: Types._image,
    ir.AccelerationStructure: Types._acceleration_structure,
    ir.RayQuery: Types._ray_query,
    ir.Sampler: lambda types, *_: types._builder.type_sampler(),
    ir.CombinedImageSampler: lambda types, ty, *_: types._builder.type_sampled_image(types.id(ty.image)),
}

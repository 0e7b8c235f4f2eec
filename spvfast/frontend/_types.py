"""SPIR-V's types as the IR's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from .. import ir
from ..enums import Decoration, Dim, FPEncoding, ImageFormat, Op, Scope, StorageClass
from ..errors import Error, ValidationError
from ..ir._nodes.types import HANDLE_TYPES
from ._errors import Malformed, unsupported, unsupported_member
from ._handlers import Form, Handlers
from ._qualifiers import check_address, needs_of
from ._source import Source, Words, number

SPACES: dict[int, ir.AddressSpace] = {
    StorageClass.Function: ir.AddressSpace.Function,
    StorageClass.Private: ir.AddressSpace.Private,
    StorageClass.Workgroup: ir.AddressSpace.WorkGroup,
    StorageClass.Uniform: ir.AddressSpace.Uniform,
    StorageClass.StorageBuffer: ir.AddressSpace.Storage,
    StorageClass.PushConstant: ir.AddressSpace.Immediate,
    StorageClass.UniformConstant: ir.AddressSpace.Handle,
    StorageClass.TaskPayloadWorkgroupEXT: ir.AddressSpace.TaskPayload,
}
_DIMENSIONS: dict[int, ir.ImageDimension] = {
    Dim.Dim1D: ir.ImageDimension.D1,
    Dim.Dim2D: ir.ImageDimension.D2,
    Dim.Dim3D: ir.ImageDimension.D3,
    Dim.Cube: ir.ImageDimension.Cube,
    Dim.Buffer: ir.ImageDimension.Buffer,
    Dim.SubpassData: ir.ImageDimension.D2,
}
_FORMATS = {int(ImageFormat[f.spirv_name]): f for f in ir.StorageFormat if f is not ir.StorageFormat.Bgra8Unorm}
_COLOUR_READS = [op for op in Op if re.fullmatch("Image(Sparse)?(Fetch|Gather|Sample(Proj)?..plicitLod)", op.name)]
_TAKING = (Op.Load, Op.CopyObject, Op.SampledImage, Op.Image)
_MAX_ORIGINS = 64
TYPES = Handlers()


class PointerType(NamedTuple):
    storage: int
    pointee: int


class Types:
    """The types declared so far. One that the IR lacks is an error only where it is used."""

    def __init__(self, source: Source, length: Callable[[int], int | ir.Pending]) -> None:
        self.source = source
        self.length = length
        self.known: dict[int, ir.Type] = {}
        self.failures: dict[int, Error] = {}
        self.pointers: dict[int, PointerType] = {}
        self.elements: dict[int, int] = {}
        """For an array, the id of its element's type."""
        self.needs: dict[int, int] = {}
        """For a struct or an array, what its members at any depth need of the memory that holds them."""
        self.voids: set[int] = set()
        self.forward: set[int] = set()
        self.addressed: list[ir.Type] = []
        """What device addresses point to."""

    def __getitem__(self, id: int) -> ir.Type:
        return self.known.get(id) or self._missing(id)

    def _missing(self, id: int) -> ir.Type:
        if id in self.failures:
            raise self.failures[id].with_traceback(None)
        if id in self.pointers:
            raise unsupported("pointers as values, other than device addresses (capability VariablePointers)")
        if id not in self.forward:
            raise Malformed(f"%{id} is not a type of values that is declared before this")
        declaration = self.source.module.definition(id)
        pointee = declaration.operands[-1] if declaration and declaration.opcode == Op.TypePointer else 0
        self.known[id] = ir.Pointer(self.known[pointee]) if pointee in self.known else ir.Pointer.forward()
        return self.known[id]

    def pointer(self, id: int) -> PointerType:
        if id not in self.pointers:
            raise self.failures.get(id) or Malformed(f"%{id} is not a pointer type")
        return self.pointers[id]

    def element(self, id: int) -> int:
        """The id of a type without the arrays around it."""
        for _ in range(64):
            id = self.elements.get(id, id)
        return id

    def declare(self, words: Words) -> None:
        handler, id = TYPES[words[0]], words[1]
        handler.check(words[1:])
        if (ty := handler.lift(self, *words[1:])) is not None:
            self.known[id] = ty

    @cached_property
    def capabilities(self) -> set[str]:
        return {str(each.operands[0]) for each in self.source.module.find(Op.Capability)}

    @cached_property
    def read_as_colour(self) -> set[int]:
        """The image types from which some instruction takes all four components."""
        module, found = self.source.module, set()
        for read in module.find(*_COLOUR_READS):
            # OpSampledImage may give the image another Depth operand, so the types on the way to the variable count.
            for origin in self.origins(read.operands[0]):
                type_id = self.source.type_id_of(origin) or 0
                declaration = module.definition(type_id)
                is_combined = declaration is not None and declaration.opcode == Op.TypeSampledImage
                found.add(declaration.operands[0] if declaration and is_combined else type_id)
        return found

    def origins(self, id: int) -> Iterator[int]:
        """The id of an image or an array of descriptors, and then each id that it was merely taken from."""
        for _ in range(_MAX_ORIGINS):
            yield id
            definition = self.source.module.definition(id)
            if definition is None or definition.opcode not in _TAKING:
                return
            id = int(definition.operands[0])

    def count(self, id: int, role: str) -> int:
        length = self.length(id)
        if isinstance(length, ir.Pending):
            raise unsupported(f"cooperative matrices whose {role} is a specialization constant")
        return length

    def scalar(self, id: int) -> ir.Scalar:
        if not isinstance(ty := self[id], ir.Scalar):
            raise Malformed(f"%{id} is {ty}; it must be a scalar type")
        return ty


def _declares(*opcodes: int) -> Callable[[Callable[..., ir.Type | None]], Callable[..., ir.Type | None]]:
    return TYPES.lifts(*opcodes, form=Form.Statement)


_declares(Op.TypeVoid)(lambda types, id: types.voids.add(id))
_declares(Op.TypeBool)(lambda types, id: ir.bool_)
_declares(Op.TypeSampler)(lambda types, id: ir.Sampler())
_declares(Op.TypeVector)(lambda types, id, scalar, size: ir.Vector(size, types.scalar(scalar)))
_declares(Op.TypeForwardPointer)(lambda types, id, storage: types.forward.add(id))


@_declares(Op.TypeAccelerationStructureKHR)
def _acceleration_structure(types: Types, id: int) -> ir.Type:
    return ir.AccelerationStructure(vertex_return="RayQueryPositionFetchKHR" in types.capabilities)


@_declares(Op.TypeRayQueryKHR)
def _ray_query(types: Types, id: int) -> ir.Type:
    return ir.RayQuery(vertex_return="RayQueryPositionFetchKHR" in types.capabilities)


@_declares(Op.TypeInt)
def _integer(types: Types, id: int, width: int, signed: int) -> ir.Type:
    if width not in (8, 16, 32, 64):
        raise unsupported(f"{width}-bit integers")
    return ir.Scalar(ir.ScalarKind.Sint if signed else ir.ScalarKind.Uint, width // 8)


@_declares(Op.TypeFloat)
def _float(types: Types, id: int, width: int, encoding: int | None = None) -> ir.Type:
    if encoding is not None:
        raise unsupported_member("floats of the encoding", FPEncoding, encoding)
    if width not in (16, 32, 64):
        raise unsupported(f"{width}-bit floats")
    return ir.Scalar(ir.ScalarKind.Float, width // 8)


@_declares(Op.TypeMatrix)
def _matrix(types: Types, id: int, column: int, columns: int) -> ir.Type:
    if not isinstance(ty := types[column], ir.Vector):
        raise Malformed(f"its column is {ty}; it must be a vector")
    return ir.Matrix(columns, ty.size, ty.scalar)


@_declares(Op.TypeArray, Op.TypeRuntimeArray)
def _array(types: Types, id: int, element: int, length: int | None = None) -> ir.Type:
    types.elements[id], types.needs[id] = element, types.needs.get(element, 0)
    base, size = types[element], None if length is None else types.length(length)
    if isinstance(base, ir.BindingArray):
        raise unsupported("arrays of arrays of descriptors")
    is_buffer = {Decoration.Block, Decoration.BufferBlock} & types.source.decorations(element).keys()
    stride = number(types.source.decorations(id), Decoration.ArrayStride) or 0
    if isinstance(base, HANDLE_TYPES) or (is_buffer and not base.is_sized):
        return ir.BindingArray(base, size)
    return ir.Array(base, size, stride)


@_declares(Op.TypeStruct)
def _struct(types: Types, id: int, *member_types: int) -> ir.Type:
    if not member_types:
        raise unsupported("structs without members")
    source, members, has_offsets = types.source, [], True
    for index, type_id in enumerate(member_types):
        decorations = source.decorations(id, index)
        types.needs[id] = types.needs.get(id, 0) | needs_of(decorations) | types.needs.get(type_id, 0)
        offset = number(decorations, Decoration.Offset)
        has_offsets &= offset is not None
        member = ir.StructMember(source.name(id, index), types[type_id], offset or 0)
        if member.matrix is not None:
            stride, row_major = number(decorations, Decoration.MatrixStride), Decoration.RowMajor in decorations
            member = ir.StructMember(member.name, member.ty, member.offset, None, stride, row_major)
        if isinstance(member.ty, (*HANDLE_TYPES, ir.BindingArray)):
            raise unsupported("structs that hold images or samplers; legalize the module with spirv-opt first")
        members.append(member)
    return ir.Struct(source.name(id), tuple(members)) if has_offsets else ir.struct(source.name(id), members)


@_declares(Op.TypePointer)
def _pointer(types: Types, id: int, storage: int, pointee: int) -> ir.Type | None:
    types.pointers[id] = PointerType(storage, pointee)
    if storage != StorageClass.PhysicalStorageBuffer:
        return None
    promised = types.known.pop(id, None)
    base = types[pointee]
    check_address(types.needs.get(pointee, 0))
    types.addressed.append(base)
    if isinstance(promised, ir.Pointer) and not promised.is_defined:
        if not isinstance(base, ir.Struct):
            raise unsupported(f"forward pointers to {base}, only to structs")
        promised.define(base)
    return promised or ir.Pointer(base)


@_declares(Op.TypeImage)
def _image(
    types: Types, id: int, texel: int, dim: int, depth: int, arrayed: int, multi: int, sampled: int, texel_format: int
) -> ir.Type:
    if dim not in _DIMENSIONS:
        raise unsupported_member("image dimension", Dim, dim)
    if texel_format not in _FORMATS:
        raise unsupported_member("image format", ImageFormat, texel_format)
    if sampled not in (1, 2):
        raise unsupported("images that are not known to be sampled or storage ones")
    scalar, stored = types.scalar(texel), ir.StorageFormat.Unknown
    if dim == Dim.SubpassData:
        image_class = ir.ImageClass.Subpass
    elif sampled == 2:
        image_class, stored = ir.ImageClass.Storage, _FORMATS[texel_format]
    # Vulkan ignores the Depth operand, whereas a depth image of the IR gives only one component.
    elif depth == 1 and scalar is ir.f32 and dim not in (Dim.Dim3D, Dim.Buffer) and id not in types.read_as_colour:
        image_class = ir.ImageClass.Depth
    else:
        image_class = ir.ImageClass.Sampled
    image = ir.Image(_DIMENSIONS[dim], image_class, scalar, bool(arrayed), bool(multi), stored)
    if image.scalar.is_integer != scalar.is_integer or image.scalar.width != scalar.width:
        raise ValidationError(f"an image of format {stored.name} holds {image.scalar}, not {scalar}")
    return image


@_declares(Op.TypeSampledImage)
def _sampled_image(types: Types, id: int, image_type: int) -> ir.Type:
    if not isinstance(image := types[image_type], ir.Image):
        raise Malformed(f"%{image_type} is {image}; it must be an image type")
    # GLSL's samplerBuffer is declared so, but its descriptor is a plain texel buffer.
    return image if image.dimension is ir.ImageDimension.Buffer else ir.CombinedImageSampler(image)


@_declares(Op.TypeCooperativeMatrixKHR)
def _cooperative_matrix(types: Types, id: int, scalar: int, scope: int, rows: int, columns: int, use: int) -> ir.Type:
    component = types.scalar(scalar)
    if types.count(scope, "scope") != Scope.Subgroup:
        raise unsupported("cooperative matrices of any scope but Subgroup")
    if (role := types.count(use, "use")) not in range(len(ir.CooperativeRole)):
        raise unsupported(f"cooperative matrices of the use {role}")
    return ir.CooperativeMatrix(
        types.count(columns, "size"), types.count(rows, "size"), component, ir.CooperativeRole(role)
    )

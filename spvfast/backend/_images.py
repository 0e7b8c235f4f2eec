"""Sampling, reading, writing and querying images."""

from __future__ import annotations

from typing import NamedTuple

from .. import ir
from ..enums import Capability, Decoration, GLSLstd450, ImageOperands, Op
from ..ir._inference.images import image_of
from ..module import Id
from ._access import READ_ZERO_SKIP_WRITE, UNCHECKED, Root, chain, resolve
from ._code import sole_scalar
from ._function import FunctionCode
from ._operators import convert

# By whether there is a depth to compare with, and whether the level is explicit.
_SAMPLES = {
    (False, False): Op.ImageSampleImplicitLod,
    (False, True): Op.ImageSampleExplicitLod,
    (True, False): Op.ImageSampleDrefImplicitLod,
    (True, True): Op.ImageSampleDrefExplicitLod,
}
_Operands = dict[ImageOperands, list[Id]]


class Descriptor(NamedTuple):
    """A loaded image or sampler. If `condition` is false its index was out of range, and another stands in."""

    id: Id
    ty: ir.Type
    root: Root
    condition: Id | None

    @property
    def image(self) -> ir.Image:
        return image_of(self.ty)


def marked(code: FunctionCode, value: Id, non_uniform: bool) -> Id:
    if non_uniform:
        code.builder.decorate(value, Decoration.NonUniform)
    return value


def descriptor(code: FunctionCode, handle: int) -> Descriptor:
    path = resolve(code, code.places[handle])
    value = marked(code, code.op(Op.Load, path.ty, chain(code, path)), path.root.non_uniform)
    return Descriptor(value, path.ty, path.root, path.condition)


def _without_sampler(code: FunctionCode, texture: Descriptor) -> Descriptor:
    if texture.ty is texture.image:
        return texture
    image = marked(code, code.op(Op.Image, texture.image, texture.id), texture.root.non_uniform)
    return texture._replace(id=image, ty=texture.image)


def _image(code: FunctionCode, handle: int) -> Descriptor:
    return _without_sampler(code, descriptor(code, handle))


def _with_sampler(code: FunctionCode, texture: Descriptor, handle: int | None) -> Descriptor:
    if handle is None:
        return texture
    sampler, ty = descriptor(code, handle), ir.CombinedImageSampler(texture.image)
    combined = code.op(Op.SampledImage, ty, _without_sampler(code, texture).id, sampler.id)
    marked(code, combined, texture.root.non_uniform or sampler.root.non_uniform)
    return Descriptor(combined, ty, texture.root, code.both(texture.condition, sampler.condition))


def _flatten(operands: _Operands) -> list[int]:
    """The mask, and then the operands in the order of their bits."""
    return [sum(operands), *(value for bit in sorted(operands) for value in operands[bit])] if operands else []


def coordinates(code: FunctionCode, coordinate: int, array_index: int | None) -> tuple[ir.Type, Id]:
    """The coordinate with the layer as its last component, and its type."""
    ty, value = code.types[coordinate], code.ids[coordinate]
    if array_index is None:
        return ty, value
    layer = convert(code, code.types[array_index], sole_scalar(ty), code.ids[array_index])
    ty = ir.shaped(sole_scalar(ty), ir.component_count(ty) + 1)
    return ty, code.op(Op.CompositeConstruct, ty, value, layer)


def _sample_operands(code: FunctionCode, node: ir.ImageSample) -> _Operands:
    offset = ImageOperands.ConstOffset
    if node.offset is not None and code.literal(node.offset) is None:
        code.require("a computed offset", Capability.ImageGatherExtended)
        offset = ImageOperands.Offset
    if node.min_level is not None:
        code.require("min_level", Capability.MinLod)
    given = {
        ImageOperands.Bias: [node.bias],
        ImageOperands.Lod: [node.level],
        ImageOperands.Grad: [node.ddx, node.ddy],
        offset: [node.offset],
        ImageOperands.MinLod: [node.min_level],
    }
    return {bit: ids for bit, handles in given.items() if (ids := [code.ids[h] for h in handles if h is not None])}


def _clamp_to_edge(code: FunctionCode, texture: Descriptor, coordinate: Id) -> Id:
    size = _size(code, _without_sampler(code, texture), None)[1]
    half = code.op(Op.FDiv, ir.vec2f, code.constant(ir.vec2f, 0.5), code.op(Op.ConvertUToF, ir.vec2f, size))
    far = code.op(Op.FSub, ir.vec2f, code.constant(ir.vec2f, 1.0), half)
    return code.glsl(GLSLstd450.FClamp, ir.vec2f, coordinate, half, far)


def _read(code: FunctionCode, opcode: Op, ty: ir.Type, written: ir.Type, *operands: int) -> Id:
    """A texel of the type `written`, or its first component; or if `ty` is bool, whether it is resident."""
    if ty is ir.bool_:
        code.require("ImageResidency", Capability.SparseResidency)
        sparse = Op[opcode.name.replace("Image", "ImageSparse")]
        both = code.op(sparse, ir.struct(None, residency=ir.u32, texel=written), *operands)
        return code.op(Op.ImageSparseTexelsResident, ty, code.op(Op.CompositeExtract, ir.u32, both, 0))
    texel = code.op(opcode, written, *operands)
    return texel if written is ty else code.op(Op.CompositeExtract, ty, texel, 0)


def residency(code: FunctionCode, node: ir.ImageResidency, handle: int) -> Id:
    read = code.nodes[node.read]
    assert isinstance(read, ir.ImageSample | ir.ImageLoad)
    return sample(code, read, handle) if isinstance(read, ir.ImageSample) else load(code, read, handle)


def sample(code: FunctionCode, node: ir.ImageSample, handle: int) -> Id:
    ty, texture, operands = code.types[handle], descriptor(code, node.image), _sample_operands(code, node)
    arguments = [coordinates(code, node.coordinate, node.array_index)[1]]
    if node.clamp_to_edge:
        arguments = [_clamp_to_edge(code, texture, arguments[0])]
        operands[ImageOperands.Lod] = [code.constant(ir.f32, 0.0)]
    compares = node.depth_ref is not None
    if node.depth_ref is not None:
        arguments.append(code.ids[node.depth_ref])
    elif node.gather is not None:
        arguments.append(code.u32[node.gather])
    if node.gather is None:
        opcode = _SAMPLES[compares, ImageOperands.Lod in operands or ImageOperands.Grad in operands]
    else:
        opcode = Op.ImageDrefGather if compares else Op.ImageGather
    texture = _with_sampler(code, texture, node.sampler)
    written = ir.shaped(texture.image.scalar, 1 if compares and node.gather is None else 4)
    texel = _read(code, opcode, ty, written, texture.id, *arguments, *_flatten(operands))
    return code.or_zero(ty, texture.condition, texel)


def query_lod(code: FunctionCode, node: ir.ImageQueryLod, _: int) -> Id:
    code.require("a level-of-detail query", Capability.ImageQuery)
    texture = _with_sampler(code, descriptor(code, node.image), node.sampler)
    levels = code.op(Op.ImageQueryLod, ir.vec2f, texture.id, code.ids[node.coordinate])
    return code.or_zero(ir.vec2f, texture.condition, levels)


def _ask(code: FunctionCode, opcode: Op, ty: ir.Type, texture: Descriptor, *operands: Id) -> Id:
    code.require(f"asking for the extent of {texture.ty}", Capability.ImageQuery)
    return code.op(opcode, ty, texture.id, *operands)


def _size(code: FunctionCode, texture: Descriptor, level: Id | None) -> tuple[ir.Type, Id]:
    """The size with the number of layers as its last component, and its type."""
    image = texture.image
    ty = ir.shaped(ir.u32, (2 if image.dimension is ir.ImageDimension.Cube else image.coordinates) + image.arrayed)
    if image.has_levels:
        return ty, _ask(code, Op.ImageQuerySizeLod, ty, texture, level or code.u32[0])
    return ty, _ask(code, Op.ImageQuerySize, ty, texture)


def query(code: FunctionCode, node: ir.ImageQuery, handle: int) -> Id:
    ty, texture = code.types[handle], _image(code, node.image)
    if node.query is ir.ImageQueryKind.NumLevels:
        value = _ask(code, Op.ImageQueryLevels, ty, texture)
    elif node.query is ir.ImageQueryKind.NumSamples:
        value = _ask(code, Op.ImageQuerySamples, ty, texture)
    else:
        whole, value = _size(code, texture, code.optional(node.level))
        if node.query is ir.ImageQueryKind.NumLayers:
            value = code.op(Op.CompositeExtract, ty, value, ir.component_count(whole) - 1)
        elif isinstance(ty, ir.Vector) and whole is not ty:
            value = code.op(Op.VectorShuffle, ty, value, value, *range(ty.size))
        elif whole is not ty:
            value = code.op(Op.CompositeExtract, ty, value, 0)
    return code.or_zero(ty, texture.condition, value)


def _texel_operands(code: FunctionCode, texture: Descriptor, sample: Id | None, *, writing: bool) -> _Operands:
    operands: _Operands = {} if sample is None else {ImageOperands.Sample: [sample]}
    if texture.image.image_class is not ir.ImageClass.Storage:
        return operands
    if texture.image.format.spirv_name == "Unknown":
        formatless = Capability.StorageImageWriteWithoutFormat if writing else Capability.StorageImageReadWithoutFormat
        code.require(f"{'writing' if writing else 'reading'} {texture.image}", formatless)
    if code.context.vulkan_memory_model:
        operands[ImageOperands.NonPrivateTexel] = []
        if texture.root.memory:
            coherence = ImageOperands.MakeTexelAvailable if writing else ImageOperands.MakeTexelVisible
            operands[coherence] = [code.context.device_scope]
        if texture.root.memory & ir.MemoryDecorations.VOLATILE:
            operands[ImageOperands.VolatileTexel] = []
    return operands


class _TexelCheck:
    """Clamps each operand of a load, and under ReadZeroSkipWrite also gathers whether none had to be."""

    def __init__(self, code: FunctionCode, texture: Descriptor) -> None:
        self.code, self.texture, self.condition = code, texture, texture.condition

    def below(self, ty: ir.Type, value: Id, limit: Id) -> Id:
        code = self.code
        if code.policies.image_load is READ_ZERO_SKIP_WRITE:
            self.condition = code.both(self.condition, _is_below(code, ty, value, limit))
        return code.glsl(GLSLstd450.UMin, ty, value, code.op(Op.ISub, ty, limit, code.constant(ty, 1)))

    def counted(self, value: Id | None, count: Op) -> Id | None:
        return value and self.below(ir.u32, value, _ask(self.code, count, ir.u32, self.texture))

    def coordinate(self, value: Id, level: Id | None) -> Id:
        ty, size = _extent(self.code, self.texture, level)
        return self.below(ty, value, size)


def _extent(code: FunctionCode, texture: Descriptor, level: Id | None) -> tuple[ir.Type, Id]:
    """What each component of a texel's coordinate must be below, and the type of that."""
    ty, size = _size(code, texture, level)
    if texture.image.dimension is not ir.ImageDimension.Cube:
        return ty, size
    width, height, *cubes = code.split(ty, size)
    faces = code.op(Op.IMul, ir.u32, *cubes, code.u32[6]) if cubes else code.u32[6]
    return ir.vec3u, code.op(Op.CompositeConstruct, ir.vec3u, width, height, faces)


def _is_below(code: FunctionCode, ty: ir.Type, value: Id, limit: Id) -> Id:
    count = ir.component_count(ty)
    inside = code.op(Op.ULessThan, ir.shaped(ir.bool_, count), value, limit)
    return inside if count == 1 else code.op(Op.All, ir.bool_, inside)


def texel_exists(code: FunctionCode, node: ir.ImageStore | ir.ImageAtomic, coordinate: Id) -> Id | None:
    """The condition for changing a texel. Every device drops a stray write to an image, but not to a texel buffer."""
    is_buffer = image_of(code.types[node.image]).dimension is ir.ImageDimension.Buffer
    if code.policies.image_load is UNCHECKED or not (is_buffer or isinstance(node, ir.ImageAtomic)):
        return None
    texture = _image(code, node.image)
    ty, size = _extent(code, texture, None)
    inside = _is_below(code, ty, coordinate, size)
    if node.sample is None:
        return inside
    samples = _ask(code, Op.ImageQuerySamples, ir.u32, texture)
    return code.both(inside, _is_below(code, ir.u32, code.ids[node.sample], samples))


def load(code: FunctionCode, node: ir.ImageLoad, handle: int) -> Id:
    ty, texture = code.types[handle], _image(code, node.image)
    level, sample, check = code.optional(node.level), code.optional(node.sample), _TexelCheck(code, texture)
    if node.coordinate is None:
        coordinate = code.constant(ir.vec2i, 0)
    else:
        coordinate = coordinates(code, node.coordinate, node.array_index)[1]
        if code.policies.image_load is not UNCHECKED:
            level, sample = check.counted(level, Op.ImageQueryLevels), check.counted(sample, Op.ImageQuerySamples)
            coordinate = check.coordinate(coordinate, level)
    operands = _texel_operands(code, texture, sample, writing=False)
    if level is not None:
        operands[ImageOperands.Lod] = [level]
    is_read = texture.image.image_class in (ir.ImageClass.Storage, ir.ImageClass.Subpass)
    written = ir.shaped(texture.image.scalar, 4)
    opcode = Op.ImageRead if is_read else Op.ImageFetch
    texel = _read(code, opcode, ty, written, texture.id, coordinate, *_flatten(operands))
    return code.or_zero(ty, check.condition, texel)


def store(code: FunctionCode, node: ir.ImageStore) -> None:
    texture, coordinate = _image(code, node.image), coordinates(code, node.coordinate, node.array_index)[1]
    operands = _texel_operands(code, texture, code.optional(node.sample), writing=True)
    with code.only_if(code.both(texture.condition, texel_exists(code, node, coordinate))):
        code.emit(Op.ImageWrite, texture.id, coordinate, code.ids[node.value], *_flatten(operands))

"""Sampling, reading, writing and measuring images."""

from __future__ import annotations

from itertools import product
from typing import Any

from .. import ir
from ..enums import ImageOperands as Io
from ..enums import Op
from ..ir import BinaryOperator as B
from ..ir import ImageQueryKind as Query
from ..ir import Operand, ScalarKind
from ._composites import pair
from ._context import Context, Sampled, Texel
from ._errors import Malformed, unsupported
from ._expressions import with_kind, zero_of
from ._handlers import Form, Handlers
from ._qualifiers import COHERENT, VOLATILE

IMAGES = Handlers()
_PARAMETER_COUNTS = {
    **dict.fromkeys([Io.Bias, Io.Lod], 1),
    Io.Grad: 2,
    **dict.fromkeys([Io.ConstOffset, Io.Offset, Io.ConstOffsets, Io.Sample, Io.MinLod], 1),
    **dict.fromkeys([Io.MakeTexelAvailable, Io.MakeTexelVisible], 1),
}
_COHERENT = Io.MakeTexelAvailable | Io.MakeTexelVisible | Io.NonPrivateTexel
_ANY_ACCESS = _COHERENT | Io.VolatileTexel | Io.SignExtend | Io.ZeroExtend | Io.Nontemporal
_OFFSETS = Io.ConstOffset | Io.Offset
_SAMPLING = int(_ANY_ACCESS | _OFFSETS | Io.Bias | Io.Lod | Io.Grad | Io.MinLod)
_GATHERING = int(_ANY_ACCESS | _OFFSETS | Io.ConstOffsets)
_FETCHING = int(_ANY_ACCESS | _OFFSETS | Io.Lod | Io.Sample)
_STORING = int(_ANY_ACCESS | Io.Sample)


def image_type(f: Context, image: Operand) -> ir.Image:
    ty = f.type_of[image]
    ty = ty.image if isinstance(ty, ir.CombinedImageSampler) else ty
    if not isinstance(ty, ir.Image):
        raise Malformed(f"its image is {ty}")
    return ty


def _options(f: Context, image: Operand, words: tuple[int, ...], allowed: int) -> dict[Io, tuple[int, ...]]:
    """The parameters of each image operand that has any. The others take effect here."""
    if not words or not words[0]:
        return {}
    mask, position, options = Io(words[0] & allowed), 1, {}
    if unknown := words[0] & ~allowed:
        raise unsupported(f"image operand {Io(unknown)} on this instruction")
    for option, count in _PARAMETER_COUNTS.items():
        if option in mask:
            options[option] = words[position : position + count]
            position += count
    if position != len(words):
        raise Malformed(f"its image operands have {len(words) - 1} parameters; {mask} needs {position - 1}")
    if mask & (_COHERENT | Io.VolatileTexel):
        f.require(image, COHERENT | (VOLATILE if Io.VolatileTexel in mask else 0))
    if mask & (Io.ZeroExtend if image_type(f, image).scalar.kind is ScalarKind.Sint else Io.SignExtend):
        raise unsupported("image operand SignExtend or ZeroExtend against the sign of the image's type")
    return options


@IMAGES.lifts(Op.SampledImage, form=Form.Other)
def _sampled_image(f: Context, type_id: int, id: int, image: int, sampler: int) -> Sampled:
    return Sampled(f.value(image), f.value(sampler))


def _image_and_sampler(f: Context, id: int) -> tuple[Operand, Operand | None]:
    meaning = f.meaning(id)
    if isinstance(meaning, Sampled):
        return f.reach(meaning.image), f.reach(meaning.sampler)
    return f.operand(meaning), None


@IMAGES.lifts(Op.Image, form=Form.Other)
def _image(f: Context, type_id: int, id: int, sampled_image: int) -> Operand:
    return _image_and_sampler(f, sampled_image)[0]


def _real(f: Context, id: int) -> Operand:
    value = f.value(id)
    return f.convert(value, with_kind(f.type_of[value], ScalarKind.Float, 4))


def _leading(f: Context, vector: Operand, count: int) -> Operand:
    return f.swizzle(vector, list(range(count)))


def _layer(f: Context, coordinate: Operand) -> Operand:
    """The layer that a float selects."""
    node = f.nodes[coordinate]
    if isinstance(node, ir.As) and not node.bitcast and f.type_of[node.value] in (ir.i32, ir.u32):
        return node.value
    return f.convert(f.math(ir.MathFunction.Round, coordinate), ir.i32)


def _position(f: Context, image: Operand, id: int, reference: int | None, projective: bool) -> dict[str, Any]:
    """The fields of an ``ImageSample`` that SPIR-V packs into the coordinate."""
    ty, packed = image_type(f, image), _real(f, id)
    coordinate, depth = _leading(f, packed, ty.coordinates), None if reference is None else _real(f, reference)
    if projective:
        divisor = f.part(packed, ty.coordinates)
        coordinate = f.binary(B.Divide, coordinate, f.splat(divisor, ty.coordinates))
        depth = None if depth is None else f.binary(B.Divide, depth, divisor)
    layer = _layer(f, f.part(packed, ty.coordinates)) if ty.arrayed else None
    return {"coordinate": coordinate, "array_index": layer, "depth_ref": depth}


def _offset(f: Context, options: dict[Io, tuple[int, ...]]) -> Operand | None:
    ids = options.get(Io.ConstOffset) or options.get(Io.Offset)
    if ids is None:
        return None
    constant = f.constants.known.get(ids[0])
    value = f.add(constant) if isinstance(constant, ir.Literal) else f.word(ids[0], ScalarKind.Sint)
    return f.convert(value, with_kind(f.type_of[value], ScalarKind.Sint, 4))


def _as_result(f: Context, texel: Operand, ty: ir.Type) -> Operand:
    """The sparse instructions give a struct. Its residency code is opaque, so here it is 1 or 0."""
    if isinstance(ty, ir.Struct):
        code = f.convert(f.add(ir.ImageResidency(texel)), ir.part_type(ty))
        return pair(f, ty, code, _as_result(f, texel, ir.part_type(ty, -1)))
    return f.convert(_leading(f, texel, ir.component_count(ty)), ty)


def _sample(
    f: Context, ty: ir.Type, sampled_image: int, coordinate: int, *words: int, compares: bool, projective: bool
) -> Operand:
    image, sampler = _image_and_sampler(f, sampled_image)
    options = _options(f, image, words[compares:], _SAMPLING)
    fields = _position(f, image, coordinate, words[0] if compares and words else None, projective)
    for option, names in (Io.Bias, "bias"), (Io.Lod, "level"), (Io.Grad, "ddx ddy"), (Io.MinLod, "min_level"):
        fields.update(zip(names.split(), [_real(f, id) for id in options.get(option, ())], strict=False))
    return _as_result(f, f.add(ir.ImageSample(image, sampler, offset=_offset(f, options), **fields)), ty)


def _gather(
    f: Context, ty: ir.Type, sampled_image: int, coordinate: int, choice: int, *words: int, compares: bool
) -> Operand:
    image, sampler = _image_and_sampler(f, sampled_image)
    options = _options(f, image, words, _GATHERING)
    fields = _position(f, image, coordinate, choice if compares else None, projective=False)
    fields["gather"] = 0 if compares else f.constants.number(choice, "component to gather")
    if Io.ConstOffsets not in options:
        return _as_result(f, f.add(ir.ImageSample(image, sampler, offset=_offset(f, options), **fields)), ty)
    if isinstance(ty, ir.Struct):
        raise unsupported("sparse gather with ConstOffsets")
    # Each offset gives the texel at its own origin, which is the last of the four that a plain gather takes.
    offsets = f.value(options[Io.ConstOffsets][0])
    table = f.typifier.constant(offsets)
    offsets = offsets if table is None else f.add(table)
    gathers = [
        f.add(ir.ImageSample(image, sampler, offset=f.convert(f.part(offsets, n), ir.vec2i), **fields))
        for n in range(4)
    ]
    return _as_result(f, f.compose(f.type_of[gathers[0]], [f.part(texels, 3) for texels in gathers]), ty)


def texel_position(f: Context, image: Operand, id: int) -> tuple[Operand, Operand | None]:
    """The coordinate and the layer. Those of a cube stay together."""
    ty, packed = image_type(f, image), f.index(id)
    has_layer = ty.arrayed and ty.dimension is not ir.ImageDimension.Cube
    return _leading(f, packed, ty.coordinates), f.part(packed, ty.coordinates) if has_layer else None


def _integer(f: Context, options: dict[Io, tuple[int, ...]], option: Io) -> Operand | None:
    return f.index(options[option][0]) if option in options else None


@IMAGES.lifts(Op.ImageFetch, Op.ImageRead, Op.ImageSparseFetch, Op.ImageSparseRead)
def _read(f: Context, ty: ir.Type, image_id: int, position: int, *words: int) -> Operand:
    image = f.value(image_id)
    kind, options = image_type(f, image), _options(f, image, words, _FETCHING)
    sample, level = _integer(f, options, Io.Sample), _integer(f, options, Io.Lod)
    if kind.image_class is ir.ImageClass.Subpass:
        # Vulkan allows only (0, 0) here.
        return _as_result(f, f.add(ir.ImageLoad(image, None, sample=sample)), ty)
    coordinate, layer = texel_position(f, image, position)
    if (offset := _offset(f, options)) is not None:
        coordinate = f.binary(B.Add, coordinate, f.cast(offset, f.type_of[coordinate]))
    if kind.has_levels and level is None:
        level = f.literal(ir.i32, 0)
    elif kind.dimension is ir.ImageDimension.Buffer:
        level = None
    return _as_result(f, f.read(ir.ImageLoad(image, coordinate, layer, sample, level), image), ty)


@IMAGES.lifts(Op.ImageWrite, form=Form.Statement)
def _write(f: Context, image_id: int, position: int, texel_id: int, *words: int) -> None:
    image, texel = f.value(image_id), f.value(texel_id)
    scalar, options = image_type(f, image).scalar, _options(f, image, words, _STORING)
    texel = f.convert(texel, with_kind(f.type_of[texel], scalar.kind, scalar.width))
    if missing := 4 - ir.component_count(f.type_of[texel]):
        texel = f.compose(ir.Vector(4, scalar), [texel, f.add(zero_of(ir.shaped(scalar, missing)))])
    f.do(ir.ImageStore(image, *texel_position(f, image, position), texel, _integer(f, options, Io.Sample)))


@IMAGES.lifts(Op.ImageTexelPointer, form=Form.Other)
def _texel_pointer(f: Context, type_id: int, id: int, image: int, coordinate: int, sample: int) -> Texel:
    return Texel(f.value(image), coordinate, sample)


@IMAGES.lifts(Op.ImageQuerySize, Op.ImageQuerySizeLod)
def _size(f: Context, ty: ir.Type, image_id: int, level: int | None = None) -> Operand:
    image = f.value(image_id)
    size = f.add(ir.ImageQuery(image, Query.Size, None if level is None else f.index(level)))
    if image_type(f, image).arrayed:
        layers = f.add(ir.ImageQuery(image, Query.NumLayers))
        size = f.compose(with_kind(ty, ScalarKind.Uint, 4), [size, layers])
    return f.convert(size, ty)


def _count(f: Context, ty: ir.Type, image: int, *, query: Query) -> Operand:
    return f.convert(f.add(ir.ImageQuery(f.value(image), query)), ty)


@IMAGES.lifts(Op.ImageQueryLod)
def _level_of_detail(f: Context, ty: ir.Type, sampled_image: int, coordinate: int) -> Operand:
    image, sampler = _image_and_sampler(f, sampled_image)
    position = _leading(f, _real(f, coordinate), image_type(f, image).coordinates)
    return f.convert(f.add(ir.ImageQueryLod(image, sampler, position)), ty)


@IMAGES.lifts(Op.ImageSparseTexelsResident)
def _is_resident(f: Context, ty: ir.Type, code: int) -> Operand:
    return f.convert(f.value(code), ty)


def _register() -> None:
    for sparse, compares in product(("", "Sparse"), ("", "Dref")):
        IMAGES.add(Op[f"Image{sparse}{compares}Gather"], _gather, compares=bool(compares))
        for projective, level in product(("", "Proj"), ("Implicit", "Explicit")):
            opcode = Op[f"Image{sparse}Sample{projective}{compares}{level}Lod"]
            IMAGES.add(opcode, _sample, compares=bool(compares), projective=bool(projective))
    IMAGES.add(Op.ImageQueryLevels, _count, query=Query.NumLevels)
    IMAGES.add(Op.ImageQuerySamples, _count, query=Query.NumSamples)


_register()

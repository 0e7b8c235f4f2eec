"""The rules for sampling, loading and querying images."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvfast.errors import ValidationError

from .._nodes.enums import ImageClass, ImageDimension, ImageQueryKind, StorageAccess
from .._nodes.expressions import ImageLoad, ImageQuery, ImageQueryLod, ImageResidency, ImageSample, Operand
from .._nodes.types import (
    CombinedImageSampler,
    Image,
    Sampler,
    Type,
    bool_,
    f32,
    i32,
    is_count,
    require,
    shaped,
    u32,
    vec2f,
)
from .operators import expect, expect_instance

if TYPE_CHECKING:
    from .typifier import Typifier

_SAMPLE_OPTIONS = ("level", "bias", "ddx", "ddy", "min_level", "depth_ref", "offset", "gather")


def image_of(ty: Type) -> Image:
    """The image that ``ty`` is, or combines with a sampler."""
    image = ty.image if isinstance(ty, CombinedImageSampler) else ty
    if not isinstance(image, Image):
        raise ValidationError(f"the image is {ty}; it must be a texture")
    return image


def _operand(typifier: Typifier, role: str, handle: Operand | None, image: Image, needed: bool, *allowed: Type) -> None:
    """Check an operand that is there exactly if the image has a use for it."""
    if (handle is not None) != needed:
        raise ValidationError(f"{image} {'needs the operand' if needed else 'takes no'} {role}")
    if handle is not None:
        expect(f"the {role}", typifier.types[handle], *allowed)


def _sampled_image(typifier: Typifier, node: ImageSample | ImageQueryLod) -> Image:
    ty = typifier.types[node.image]
    image = image_of(ty)
    require(image.has_levels or image.image_class is ImageClass.External, f"{image} cannot be sampled; load from it")
    if node.sampler is None:
        require(isinstance(ty, CombinedImageSampler), f"{image} needs a sampler")
    else:
        sampler = typifier.types[node.sampler]
        require(isinstance(sampler, Sampler), f"the sampler is {sampler}; it must be a sampler")
    expect("the coordinate", typifier.types[node.coordinate], shaped(f32, image.coordinates))
    return image


def sample_type(typifier: Typifier, node: ImageSample) -> Type:
    """The type of an ``ImageSample``."""
    image = _sampled_image(typifier, node)
    _operand(typifier, "array_index", node.array_index, image, image.arrayed, i32, u32)
    given = {name for name in _SAMPLE_OPTIONS if getattr(node, name) is not None}
    gradient = shaped(f32, image.coordinates)
    expected = {"ddx": gradient, "ddy": gradient, "offset": shaped(i32, image.coordinates)}
    for name in sorted(given - {"gather"}):
        expect(f"the {name}", typifier.types[getattr(node, name)], expected.get(name, f32))
    _check_sample_options(node, image, given)
    if node.offset is not None and node.gather is None:
        require(typifier.constant(node.offset), "the offset must be a literal; only a gather can compute it")
    if node.gather is None and (node.depth_ref is not None or image.image_class is ImageClass.Depth):
        return f32
    return shaped(image.scalar, 4)


def _check_sample_options(node: ImageSample, image: Image, given: set[str]) -> None:
    levels = given & {"level", "bias", "ddx"}
    require(len(levels) < 2, "only one of level, bias and gradients can choose the level")
    require(("ddx" in given) == ("ddy" in given), "ddx and ddy go together")
    require(not given >= {"level", "min_level"}, "an exact level takes no min_level")
    require("offset" not in given or image.dimension is not ImageDimension.Cube, f"{image} takes no offset")
    if "depth_ref" in given:
        valid = image.scalar is f32 and image.dimension is not ImageDimension.D3
        require(valid, f"{image} cannot be compared with a depth; it must be f32 and not 3D")
    if "gather" in given:
        require(image.dimension in (ImageDimension.D2, ImageDimension.Cube), f"a gather needs 2D or cube, not {image}")
        require(not levels and "min_level" not in given, "a gather reads level 0, and takes no level")
        last = 0 if "depth_ref" in given or image.image_class is ImageClass.Depth else 3
        require(is_count(node.gather, 0, last), f"the component to gather is {node.gather!r}; it must be 0 to {last}")
    if node.clamp_to_edge:
        flat = image.dimension is ImageDimension.D2 and not image.arrayed and image.scalar is f32
        require(flat and image.image_class is not ImageClass.Depth, f"clamp_to_edge needs a 2D f32 image, not {image}")
        require(not given, f"clamp_to_edge takes no {', '.join(sorted(given))}")
    else:
        require(image.image_class is not ImageClass.External, "an external texture is sampled only with clamp_to_edge")


def check_texel(
    typifier: Typifier, image: Image, coordinate: Operand | None, array_index: Operand | None, sample: Operand | None
) -> None:
    """Check the operands that name one texel."""
    cube, count = image.dimension is ImageDimension.Cube, image.coordinates
    require(not cube or image.image_class is ImageClass.Storage, f"{image} can only be sampled")
    needs_coordinate = image.image_class is not ImageClass.Subpass
    _operand(typifier, "coordinate", coordinate, image, needs_coordinate, shaped(i32, count), shaped(u32, count))
    _operand(typifier, "array_index", array_index, image, image.arrayed and not cube, i32, u32)
    _operand(typifier, "sample", sample, image, image.multisampled, i32, u32)


def load_type(typifier: Typifier, node: ImageLoad) -> Type:
    """The type of an ``ImageLoad``."""
    image = image_of(typifier.types[node.image])
    require(image.access & StorageAccess.LOAD, f"{image} cannot be read")
    check_texel(typifier, image, node.coordinate, node.array_index, node.sample)
    _operand(typifier, "level", node.level, image, image.has_levels, i32, u32)
    return f32 if image.image_class is ImageClass.Depth else shaped(image.scalar, 4)


def query_type(typifier: Typifier, node: ImageQuery) -> Type:
    """The type of an ``ImageQuery``."""
    image = image_of(typifier.types[node.image])
    expect_instance("the query", node.query, ImageQueryKind)
    possible = {
        ImageQueryKind.Size: True,
        ImageQueryKind.NumLevels: image.has_levels,
        ImageQueryKind.NumLayers: image.arrayed,
        ImageQueryKind.NumSamples: image.multisampled,
    }
    require(possible[node.query] and image.image_class is not ImageClass.Subpass, f"{image} has no {node.query.name}")
    is_size = node.query is ImageQueryKind.Size
    if node.level is not None:
        _operand(typifier, "level", node.level, image, is_size and image.has_levels, i32, u32)
    return shaped(u32, 2 if image.dimension is ImageDimension.Cube else image.coordinates) if is_size else u32


def query_lod_type(typifier: Typifier, node: ImageQueryLod) -> Type:
    """The type of an ``ImageQueryLod``."""
    image = _sampled_image(typifier, node)
    require(image.has_levels, f"{image} has no levels")
    return vec2f


def residency_type(typifier: Typifier, node: ImageResidency) -> Type:
    """The type of an ``ImageResidency``."""
    read = typifier.nodes[node.read]
    if not isinstance(read, ImageSample | ImageLoad):
        raise ValidationError(f"the read is a {type(read).__name__}; it must be an ImageSample or an ImageLoad")
    image = image_of(typifier.types[read.image])
    require(image.image_class not in (ImageClass.Subpass, ImageClass.External), f"{image} cannot be sparse")
    return bool_

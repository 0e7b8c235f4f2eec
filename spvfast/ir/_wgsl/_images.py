"""Sampling, loading, storing and querying images."""

from __future__ import annotations

from .._inference.images import image_of
from .._nodes.enums import ImageDimension, ImageQueryKind
from .._nodes.expressions import ImageLoad, ImageQuery, ImageSample, Operand
from .._nodes.statements import ImageAtomic, ImageStore
from .._nodes.types import Image, Type, f32, vec4f
from .._wgsl_words import ATOMIC_NAMES
from ._globals import is_depth
from ._scope import Scope
from ._text import Term, binary, call, lacks

_OFFSETS = range(-8, 8)


def _image(scope: Scope, handle: Operand) -> tuple[str, Image, bool]:
    """The text and type of an image, and whether it is declared as a depth image."""
    resource, image = scope.resource(handle), image_of(scope.types[handle])
    return str(resource.image), image, is_depth(image, resource.roles)


def _as_color(depth: Term) -> Term:
    return call(str(vec4f), depth, "0.0", "0.0", "1.0")


def sample_term(scope: Scope, node: ImageSample, ty: Type) -> Term:
    text, image, depth = _image(scope, node.image)
    sampler = str(scope.resource(node.image if node.sampler is None else node.sampler).sampler)
    first: list[Term | str] = [text, sampler, *scope.terms(node.coordinate, node.array_index, node.depth_ref)]
    offset = [] if node.offset is None else [_offset(scope.term(node.offset))]
    if node.clamp_to_edge:
        return call("textureSampleBaseClampToEdge", *first)
    if node.gather is not None:
        if depth and node.gather:
            raise lacks("gather of a depth image's green, blue or alpha")
        function = "textureGather" if node.depth_ref is None else "textureGatherCompare"
        return call(function, *([] if depth else [str(node.gather)]), *first, *offset)
    suffix, level = _depth_level(scope, node) if depth else _color_level(scope, node, image)
    if node.min_level is not None:
        raise lacks("minimum level of detail in a sample")
    texel = call(f"textureSample{suffix}", *first, *level, *offset)
    return _as_color(texel) if depth and ty is vec4f else texel


def _offset(offset: Term) -> Term:
    if offset.value is None:
        raise lacks("texel offsets that are not constant")
    numbers = offset.value.value if isinstance(offset.value.value, tuple) else (offset.value.value,)
    if not all(number in _OFFSETS for number in numbers):
        raise lacks(f"texel offsets outside {_OFFSETS[0]} to {_OFFSETS[-1]}")
    return call(str(offset.value.ty), *map(str, numbers))


def _color_level(scope: Scope, node: ImageSample, image: Image) -> tuple[str, list[Term]]:
    if image.scalar is not f32:
        raise lacks("sampling of integer images")
    if node.bias is not None and image.dimension is ImageDimension.D1:
        raise lacks("bias in a sample of a 1D image")
    choices = {"Level": node.level, "Bias": node.bias, "Grad": node.ddx}
    suffix = next((name for name, operand in choices.items() if operand is not None), "")
    return suffix, scope.terms(node.level, node.bias, node.ddx, node.ddy)


def _depth_level(scope: Scope, node: ImageSample) -> tuple[str, list[Term]]:
    if node.bias is not None or node.ddx is not None:
        raise lacks("bias or gradients in a sample of a depth image")
    if node.level is None:
        return "" if node.depth_ref is None else "Compare", []
    level = scope.term(node.level).value
    if node.depth_ref is not None:
        if level is None or level.value != 0:
            raise lacks("depth comparison at a level other than 0")
        return "CompareLevel", []
    if level is None or not (float(level.value).is_integer() and 0 <= level.value < 2**31):
        raise lacks("sample of a depth image at a level that may be fractional")
    return "Level", [Term(f"{int(level.value)}i")]


def load_term(scope: Scope, node: ImageLoad, ty: Type) -> Term:
    text, _, depth = _image(scope, node.image)
    texel = call("textureLoad", text, *scope.terms(node.coordinate, node.array_index, node.sample, node.level))
    return _as_color(texel) if depth and ty is vec4f else texel


def query_term(scope: Scope, node: ImageQuery, ty: Type) -> Term:
    function = "textureDimensions" if node.query is ImageQueryKind.Size else f"texture{node.query.name}"
    return call(function, _image(scope, node.image)[0], *scope.terms(node.level))


def write_store(scope: Scope, node: ImageStore) -> None:
    operands = scope.terms(node.coordinate, node.array_index, node.value)
    scope.line(f"{call('textureStore', _image(scope, node.image)[0], *operands)};")


def write_atomic(scope: Scope, node: ImageAtomic, result_is_used: bool) -> None:
    text, image, _ = _image(scope, node.image)
    if result_is_used:
        raise lacks("image atomics that give the old value")
    name = ATOMIC_NAMES.get(node.fun)
    if name is None or (image.scalar.width == 8 and name not in ("Min", "Max")):
        raise lacks(f"atomic {node.fun.name} on an image of {image.scalar}")
    *texel, value = scope.terms(node.coordinate, node.array_index, node.value)
    if name == "Sub":
        name, value = "Add", binary(call(str(image.scalar)), "-", scope.at_run_time(value))
    scope.line(f"{call(f'textureAtomic{name}', text, *texel, value)};")

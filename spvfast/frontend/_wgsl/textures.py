"""The built-in functions on textures."""

from __future__ import annotations

from functools import partial
from typing import Any

from ... import ir
from ...errors import ValidationError
from ...ir._wgsl_words import ATOMIC_NAMES
from .calls import Arguments, BuiltInFunction
from .code import Code
from .operators import cast
from .values import Constant, Value, concrete, integer

_ZERO = Constant(ir.Literal(ir.f32, 0.0))
_COLOR, _DEPTH = frozenset({ir.ImageClass.Sampled}), frozenset({ir.ImageClass.Depth})
_SAMPLED_CLASSES = {
    "textureSample": _COLOR | _DEPTH,
    "textureSampleLevel": _COLOR | _DEPTH,
    "textureSampleBias": _COLOR,
    "textureSampleGrad": _COLOR,
    "textureSampleCompare": _DEPTH,
    "textureSampleCompareLevel": _DEPTH,
    "textureSampleBaseClampToEdge": _COLOR | {ir.ImageClass.External},
    "textureGather": _COLOR | _DEPTH,
    "textureGatherCompare": _DEPTH,
}


def _texture(arguments: Arguments) -> tuple[ir.Operand, ir.Image]:
    texture = arguments.take("a texture")
    if not isinstance(texture.ty, ir.Image):
        raise ValidationError(f"{arguments.name} needs a texture here, not {texture}")
    return texture.handle, texture.ty


def _index(arguments: Arguments, role: str, count: int = 1) -> Value:
    """An integer, or a vector of them, of either sign."""
    value = concrete(arguments.take(role))
    signed, unsigned = ir.shaped(ir.i32, count), ir.shaped(ir.u32, count)
    if value.ty is not signed and value.ty is not unsigned:
        raise ValidationError(f"{role} of {arguments.name} is {value}; it must be {signed} or {unsigned}")
    return value


def _optional_index(code: Code, arguments: Arguments, role: str, is_needed: bool) -> ir.Operand | None:
    return code.handle(_index(arguments, role)) if is_needed else None


def _sample(code: Code, arguments: Arguments) -> Value:
    name, options = arguments.name, dict[str, Any]()
    has_component = name == "textureGather" and bool(arguments) and not isinstance(arguments.values[0].ty, ir.Image)
    if name.startswith("textureGather"):
        options["gather"] = integer(arguments.take("the component"), "the component") if has_component else 0
    texture, image = _texture(arguments)
    if image.image_class not in _SAMPLED_CLASSES[name] or not (image.scalar is ir.f32 or has_component):
        raise ValidationError(f"{name} cannot read a {image}")
    if name == "textureGather" and has_component == (image.image_class is ir.ImageClass.Depth):
        raise ValidationError("textureGather takes a component first for a color texture, and none for a depth texture")
    sampler = arguments.take("the sampler", ir.Sampler(comparison="Compare" in name)).handle
    point = ir.shaped(ir.f32, image.coordinates)
    coordinate = code.handle(arguments.take("the coordinates", point))
    layer = _optional_index(code, arguments, "the array index", image.arrayed)
    options |= {option: code.handle(value) for option, value in _sampling_operands(code, arguments, image).items()}
    if name.endswith("ClampToEdge"):
        options["clamp_to_edge"] = True
    elif arguments:
        offset = arguments.take("the offset", ir.shaped(ir.i32, image.coordinates))
        if not isinstance(offset, Constant):
            raise ValidationError(f"the offset of {name} must be a constant")
        options["offset"] = code.handle(offset)
    arguments.finish()
    return code.emit(ir.ImageSample(texture, sampler, coordinate, layer, **options))


def _sampling_operands(code: Code, arguments: Arguments, image: ir.Image) -> dict[str, Value]:
    """The operands that the function's name announces, by their fields in an ImageSample."""
    name = arguments.name
    if "Compare" in name:
        reference = arguments.take("the depth reference", ir.f32)
        return {"depth_ref": reference, "level": _ZERO} if name.endswith("Level") else {"depth_ref": reference}
    if name.endswith("Level"):
        if image.image_class is ir.ImageClass.Depth:
            return {"level": cast(code, _index(arguments, "the level"), ir.f32)}
        return {"level": arguments.take("the level", ir.f32)}
    if name.endswith("Grad"):
        return {axis: arguments.take(f"the {axis}", ir.shaped(ir.f32, image.coordinates)) for axis in ("ddx", "ddy")}
    return {"bias": arguments.take("the bias", ir.f32)} if name.endswith("Bias") else {}


def _texel(code: Code, arguments: Arguments) -> tuple[ir.Image, tuple[ir.Operand, ir.Operand, ir.Operand | None]]:
    """The texture's type, and the texture, coordinates and layer that name a texel."""
    texture, image = _texture(arguments)
    coordinate = code.handle(_index(arguments, "the coordinates", image.coordinates))
    return image, (texture, coordinate, _optional_index(code, arguments, "the array index", image.arrayed))


def _load(code: Code, arguments: Arguments) -> Value:
    image, texel = _texel(code, arguments)
    sample = _optional_index(code, arguments, "the sample index", image.multisampled)
    level = _optional_index(code, arguments, "the level", image.has_levels)
    arguments.finish()
    return code.emit(ir.ImageLoad(*texel, sample, level))


def _store(code: Code, arguments: Arguments) -> None:
    image, texel = _texel(code, arguments)
    value = code.handle(arguments.take("the value", ir.shaped(image.scalar, 4)))
    arguments.finish()
    code.run(ir.ImageStore(*texel, value))


def _atomic(fun: ir.AtomicFunction, code: Code, arguments: Arguments) -> None:
    image, texel = _texel(code, arguments)
    value = code.handle(arguments.take("the value", image.scalar))
    arguments.finish()
    code.run(ir.ImageAtomic(*texel, fun, value))


def _query(kind: ir.ImageQueryKind, code: Code, arguments: Arguments) -> Value:
    texture, _ = _texture(arguments)
    level = _optional_index(code, arguments, "the level", kind is ir.ImageQueryKind.Size and bool(arguments))
    return code.emit(ir.ImageQuery(texture, kind, level))


FUNCTIONS = {
    **dict.fromkeys(_SAMPLED_CLASSES, BuiltInFunction(_sample)),
    "textureLoad": BuiltInFunction(_load),
    "textureStore": BuiltInFunction(_store, must_use=False),
    **{
        "textureDimensions" if kind is ir.ImageQueryKind.Size else f"texture{kind.name}": BuiltInFunction(
            partial(_query, kind)
        )
        for kind in ir.ImageQueryKind
    },
    **{
        f"textureAtomic{name}": BuiltInFunction(partial(_atomic, fun), must_use=False)
        for fun, name in ATOMIC_NAMES.items()
        if name != "Sub"
    },
}

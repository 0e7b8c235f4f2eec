"""naga accepts all that is printed, and the rest is refused by name."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import pytest

import spvfast
from spvfast import ir
from tests.ir.wgsl.printing import accepted, glsl, lifted
from tests.support.programs.mild import mild_jumble
from tests.support.shaders import PRODUCERS, vulkan_shaders
from tests.support.tools import ROOT


def is_printed(module):
    try:
        return bool(accepted(module))
    except spvfast.UnsupportedError as error:
        assert "WGSL has no " in str(error)
        return False


@pytest.mark.parametrize("producer", PRODUCERS)
def test_a_producers_shaders_are_printed_as_the_manual_says(producer):
    outcomes = []
    for data in vulkan_shaders(producer).values():
        try:
            module = lifted(data)
        except spvfast.UnsupportedError:
            continue
        outcomes.append(is_printed(module))
    assert sum(outcomes) >= 0.75 * len(outcomes)
    row = f"| {producer} | {len(outcomes)} | {sum(outcomes)} |"
    assert row in (ROOT / "docs" / "wgsl.md").read_text(encoding="utf-8"), row


@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_random_modules_are_accepted_or_refused():
    assert sum(is_printed(module) for seed in range(50) if (module := mild_jumble(seed, 20))) > 8


SCALARS = [ir.bool_, ir.f16, ir.f32, ir.f64, ir.i32, ir.u32, ir.i64, ir.u64]
PLAIN = [ir.shaped(scalar, count) for scalar in SCALARS for count in (1, 2, 3, 4)]
TYPES = [*PLAIN, *(ir.Matrix(*shape, scalar) for shape in [(2, 2), (4, 4), (2, 3)] for scalar in SCALARS[1:4])]


def every_operation(ty):
    """Each node that takes a `ty` first, as a function of the handle of a value of any type."""
    others = [ty, ty.scalar, ir.u32, ir.shaped(ir.i32, ir.component_count(ty) or 1)]
    tails = [(), *((other,) for other in others), *((ty, other) for other in others[:2]), (ir.u32,) * 2]
    for fun, tail in product(ir.MathFunction, dict.fromkeys([*tails, (ty, ir.u32, ir.u32)])):
        yield lambda value, fun=fun, tail=tail: ir.Math(fun, tuple(map(value, (ty, *tail))))
    for op, other in product(ir.BinaryOperator, {*others, ir.shaped(ir.u32, ir.component_count(ty) or 1)}):
        yield lambda value, op=op, other=other: ir.Binary(op, value(ty), value(other))
    for target, bitcast in product(TYPES, (False, True)):
        yield lambda value, target=target, bitcast=bitcast: ir.As(value(ty), target, bitcast)
    for kind, choices in (ir.Unary, ir.UnaryOperator), (ir.Relational, ir.RelationalFunction):
        yield from (lambda value, kind=kind, choice=choice: kind(choice, value(ty)) for choice in choices)


@pytest.mark.parametrize("operands", ["arguments", "zeros"])
@pytest.mark.parametrize("scalar", SCALARS, ids=str)
def test_every_operation_on_every_type_is_accepted(scalar, operands):
    """Zeros are constants at which many operations fail, if the compiler gets to do them."""
    function = ir.Function("f", tuple(ir.FunctionArgument("x", ty) for ty in TYPES))
    typifier, stores = ir.Typifier(ir.Module(), function), []
    values = {
        ty: typifier.append(ir.ZeroValue(ty) if operands == "zeros" else ir.ArgumentRef(index))
        for index, ty in enumerate(TYPES)
    }
    for ty in TYPES:
        for make in every_operation(ty) if ty.scalar is scalar else ():
            node = make(values.get)
            if scalar is ir.f64 and getattr(node, "fun", None) is ir.MathFunction.Frexp:
                continue
            with suppress(spvfast.ValidationError):
                result = typifier.append(node)
                local = function.local_variables.append(ir.LocalVariable("y", typifier.types[result]))
                stores.append(ir.Store(typifier.append(ir.LocalRef(local)), result))
    assert len(stores) > 40
    accepted(ir.Module(functions=ir.Arena([replace(function, body=(ir.Emit(0, len(function.expressions)), *stores))])))


OUT = "layout(location = 0) out vec4 color;"
BUFFER = "layout(binding = 9) buffer Out { vec4 color; };"


@pytest.mark.parametrize(
    ("feature", "stage", "declarations", "body"),
    [
        ("PointSize output", "vert", "", "gl_PointSize = 2;"),
        ("PointCoord input", "frag", OUT, "color.xy = gl_PointCoord;"),
        ("Component", "frag", "layout(location = 0, component = 2) in float x;" + OUT, "color.x = x;"),
        ("precise", "frag", OUT, "precise float x = gl_FragCoord.x * 3 + 1; color.x = x;"),
        ("texel buffers", "comp", "layout(binding = 0) uniform samplerBuffer t;", "color = texelFetch(t, 0);"),
        (
            "format Unknown",
            "comp",
            "layout(binding = 0) uniform writeonly image2D t;",
            "imageStore(t, ivec2(0), color);",
        ),
        ("integer images", "comp", "layout(binding = 0) uniform usampler2D t;", "color = textureLod(t, color.xy, 0);"),
        (
            "level other than 0",
            "comp",
            "layout(binding = 0) uniform sampler2DShadow t;",
            "color.x = textureLod(t, color.xyz, 1);",
        ),
        (
            "offsets outside",
            "comp",
            "layout(binding = 0) uniform sampler2D t;",
            "color = textureGatherOffset(t, color.xy, ivec2(9));",
        ),
        (
            "old value",
            "comp",
            "layout(binding = 0, r32i) uniform iimage2D t;",
            "color.x = imageAtomicAdd(t, ivec2(0), 1);",
        ),
        ("stride of 4 bytes", "comp", "layout(binding = 0, std430) uniform U { float a[4]; };", "color.x = a[1];"),
        ("aliased resources", "comp", "layout(binding = 9) buffer Other { float x; };", "color.y = x;"),
        ("bind group 8", "comp", "layout(set = 8, binding = 0) buffer Far { float x; };", "color.y = x;"),
        ("memory barrier", "comp", "", "color.x = 1; memoryBarrierBuffer(); color.y = 1;"),
        ("sized by an override", "comp", "layout(constant_id = 0) const int N = 2;", "float a[N]; color.x = a[1];"),
    ],
)
def test_what_wgsl_lacks_is_named(feature, stage, declarations, body):
    module = lifted(glsl(f"{BUFFER * (stage == 'comp')} {declarations} void main() {{ {body} }}", stage))
    with pytest.raises(spvfast.UnsupportedError, match=f"^(global|entry point) '.*': WGSL has no .*{feature}"):
        ir.to_wgsl(module)


def test_an_unused_resource_is_kept_if_it_can_be():
    source = "layout(binding = 0) uniform samplerBuffer texels; layout(binding = 1) uniform texture2D kept;"
    text = accepted(lifted(glsl(source + "void main() {}")))
    assert "@binding(1) var kept: texture_2d<f32>;" in text
    assert "texels" not in text

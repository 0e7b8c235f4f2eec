"""naga accepts all that is printed, and the rest is refused by name."""

import os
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

# The driver takes seconds over the largest shaders, and the tests' device has limits that a few go past.
LARGEST_PIPELINE = 2**30 if os.environ.get("SPVFAST_EVERY_PIPELINE") else 4000
PAST_THE_DEVICE = ("frag_array_input.spv", "localsize.spv")


def is_printed(module, pipelines):
    try:
        return bool(accepted(module, pipelines=pipelines))
    except spvfast.UnsupportedError as error:
        assert "WGSL has no " in str(error)
        return False


@pytest.mark.parametrize("producer", PRODUCERS)
def test_a_producers_shaders_are_printed_as_the_manual_says(producer):
    outcomes = []
    for name, data in vulkan_shaders(producer).items():
        try:
            module = lifted(data)
        except spvfast.UnsupportedError:
            continue
        outcomes.append(is_printed(module, len(data) < LARGEST_PIPELINE and not name.endswith(PAST_THE_DEVICE)))
    assert sum(outcomes) >= 0.75 * len(outcomes)
    row = f"| {producer} | {len(outcomes)} | {sum(outcomes)} |"
    assert row in (ROOT / "docs" / "wgsl.md").read_text(encoding="utf-8"), row


@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_random_modules_are_accepted_or_refused():
    assert sum(is_printed(module, pipelines=False) for seed in range(50) if (module := mild_jumble(seed, 20))) > 8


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


def kept(typifier, value):
    """A store of the value to a new variable."""
    local = typifier.local_variables.append(ir.LocalVariable("y", typifier.types[value]))
    return ir.Store(typifier.append(ir.LocalRef(local)), value)


def from_override(typifier, ty):
    """A `ty` of zeros that are known when the pipeline is made."""
    if not isinstance(ty, ir.Scalar):
        part = from_override(typifier, ir.part_type(ty))
        return typifier.append(ir.Compose(ty, (part,) * ir.part_count(ty)))
    module, given = typifier.module, ir.u32 if ty in (ir.i64, ir.u64) else ty
    default = module.global_expressions.append(ir.literal(given, False if ty is ir.bool_ else 0))
    value = typifier.append(ir.OverrideRef(module.overrides.append(ir.Override(None, given, init=default))))
    return typifier.append(ir.As(value, ty))


OPERANDS = {
    "arguments": lambda typifier, ty: typifier.append(ir.ArgumentRef(TYPES.index(ty))),
    "zeros": lambda typifier, ty: typifier.append(ir.ZeroValue(ty)),
    "overrides": from_override,
}


@pytest.mark.parametrize("operands", OPERANDS)
@pytest.mark.parametrize("scalar", SCALARS, ids=str)
def test_every_operation_on_every_type_is_accepted(scalar, operands):
    """Zeros are constants at which many operations fail, if the compiler gets to do them."""
    function = ir.Function("f", tuple(ir.FunctionArgument("x", ty) for ty in TYPES if operands == "arguments"))
    module, stores = ir.Module(), []
    typifier = ir.Typifier(module, function)
    values = {ty: OPERANDS[operands](typifier, ty) for ty in TYPES}
    for ty in TYPES:
        for make in every_operation(ty) if ty.scalar is scalar else ():
            node = make(values.get)
            if scalar is ir.f64 and getattr(node, "fun", None) is ir.MathFunction.Frexp:
                continue
            with suppress(spvfast.ValidationError):
                stores.append(kept(typifier, typifier.append(node)))
    assert len(stores) > 40
    function = replace(function, body=(ir.Emit(0, len(function.expressions)), *stores))
    if operands == "arguments":
        module.functions.append(function)
    else:
        module.entry_points.append(ir.EntryPoint("main", ir.ShaderStage.Compute, function))
    accepted(module)


@pytest.mark.parametrize("scalar", SCALARS[:6], ids=str)
def test_every_operation_in_an_override_makes_a_pipeline_or_is_refused(scalar):
    def derived(makers):
        module = ir.Module()
        typifier = ir.Typifier(module)

        def value(ty):
            if not isinstance(ty, ir.Scalar):
                raise spvfast.ValidationError("an override is a scalar")
            default = typifier.append(ir.literal(ty, True if ty is ir.bool_ else 1))
            return typifier.append(ir.OverrideRef(module.overrides.append(ir.Override(None, ty, init=default))))

        for make in makers:
            init = typifier.append(make(value))
            module.overrides.append(ir.Override(None, typifier.types[init], init=init))
        main = ir.Function("main")
        uses = ir.Typifier(module, main)
        body = [kept(uses, uses.append(ir.OverrideRef(handle))) for handle in module.overrides.handles]
        module.entry_points.append(ir.EntryPoint("main", ir.ShaderStage.Compute, replace(main, body=body)))
        return module

    printable = []
    for make in every_operation(scalar):
        with suppress(spvfast.ValidationError, spvfast.UnsupportedError):
            ir.to_wgsl(derived([make]))
            printable.append(make)
    assert len(printable) > 5 or scalar is ir.f64
    accepted(derived(printable))


OUT = "layout(location = 0) out vec4 color;"
BUFFER = "layout(binding = 9) buffer Out { vec4 color; };"


@pytest.mark.parametrize(
    ("feature", "stage", "declarations", "body"),
    [
        ("PointSize output other than 1", "vert", "", "gl_PointSize = 2;"),
        ("PointSize", "vert", "", "gl_PointSize = 1; if (gl_VertexIndex > 0) gl_PointSize += 1;"),
        ("BaseVertex input.*drop_base_vertex", "vert", "", "gl_Position.x = gl_BaseVertex;"),
        ("memory barrier", "comp", "", "barrier(); if (color.x > 0) return; memoryBarrierShared();"),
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

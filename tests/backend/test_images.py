"""Sampling, loading, storing and querying: every kind of image is valid, and what lavapipe can bind is right."""

import itertools

import numpy as np
import pytest

from spvfast import Capability, Decoration, Op, ValidationError, ir
from spvfast.ir import Image, ImageClass, ImageDimension, StorageAccess, StorageFormat, shaped
from tests.support.vulkan import Sampler, StorageImage, TexelBuffer, Texture, draw, run_compute
from tests.support.writing import READ_ZERO_SKIP_WRITE, capabilities, count, decorations, names, policies, written

LEVELS = [np.arange(size * size, dtype=np.float32).reshape(size, size, 1) + 100 * n for n, size in enumerate((4, 2, 1))]


def all_images():
    classes = [kind for kind in ImageClass if kind is not ImageClass.External]
    for fields in itertools.product(ImageDimension, classes, [ir.f32, ir.i32], [False, True], [False, True]):
        try:
            yield Image(*fields)
        except ValidationError:
            continue


def use_every_way(b, texture, image, sampler):
    """Tries every operation, and leaves it to the builder to say which the image has."""
    n, layer = image.coordinates, {"array_index": 1} if image.arrayed else {}
    point, texel, offset = (b.var(shaped(scalar, n)).load() for scalar in (ir.f32, ir.u32, ir.i32))
    levels = [{}, {"level": 1}, {"bias": 1, "min_level": 1}, {"ddx": point, "ddy": point}, {"gather": 0}]
    extras = [{}, {"depth_ref": 0.5}, {"offset": b.literal(1, offset.ty)}, {"offset": offset}]
    cube, sample = image.dimension is ImageDimension.Cube, {"sample": 1} if image.multisampled else {}
    where = ({} if cube else layer) | sample
    operations = [
        *(
            lambda o=level | extra: b.sample(texture, point, sampler=sampler, **layer, **o)
            for level in levels
            for extra in extras
        ),
        lambda: b.sample(texture, point, sampler=sampler, clamp_to_edge=True),
        lambda: b.image_lod(texture, point, sampler=sampler),
        lambda: b.image_load(texture, texel, **where),
        lambda: b.image_load(texture, **sample),
        lambda: b.image_store(texture, texel, 1, **where),
        *(
            lambda query=query: query(texture)
            for query in (b.image_size, b.image_levels, b.image_layers, b.image_samples)
        ),
    ]
    done = 0
    for operation in operations:
        try:
            result = operation()
        except ValidationError:
            continue
        done += 1
        if result is not None:
            b.var(result)
    assert done, image


@pytest.mark.parametrize("version", [(1, 0), (1, 6)])
def test_every_operation_on_every_image_is_valid(version):
    b = ir.Builder()
    sampler = b.resource("sampler", ir.Sampler())
    with b.fragment():
        index = b.input(0, ir.u32)
        for image in all_images():
            attachment = {"input_attachment_index": 0} if image.image_class is ImageClass.Subpass else {}
            use_every_way(b, b.resource("image", image, **attachment), image, sampler)
            if (
                image.image_class in (ImageClass.Sampled, ImageClass.Depth)
                and image.dimension is not ImageDimension.Buffer
            ):
                combined = b.resource("combined", ir.BindingArray(ir.CombinedImageSampler(image), 2))
                use_every_way(b, combined[index], image, sampler if image.arrayed else None)
    written(b.finish(), version)
    spirv = written(
        b.finish(), version, **policies(image_load=READ_ZERO_SKIP_WRITE, binding_array=READ_ZERO_SKIP_WRITE)
    )
    opcodes = "SampleImplicitLod SampleDrefExplicitLod Gather DrefGather Fetch Read Write QueryLod QuerySamples"
    assert all(count(spirv, Op[f"Image{name}"]) for name in opcodes.split())


def test_each_storage_format_declares_what_it_needs():
    basic = [f"R{c}32{kind}" for c in ("", "gba") for kind in ("Uint", "Sint", "Float")]
    basic += ["Rgba16Uint", "Rgba16Sint", "Rgba16Float", "Rgba8Unorm", "Rgba8Snorm", "Rgba8Uint", "Rgba8Sint"]
    expected = {
        **dict.fromkeys(basic, frozenset()),
        **dict.fromkeys(["R64Uint", "R64Sint"], frozenset({Capability.Int64, Capability.Int64ImageEXT})),
        **dict.fromkeys(["Unknown", "Bgra8Unorm"], frozenset({Capability.StorageImageWriteWithoutFormat})),
    }
    for texel_format in StorageFormat:
        b = ir.Builder()
        image = b.resource("image", Image(image_class=ImageClass.Storage, format=texel_format))
        with b.compute():
            b.image_store(image, (0, 0), 1)
        wanted = expected.get(texel_format.name, {Capability.StorageImageExtendedFormats})
        assert capabilities(written(b.finish(), (1, 0))) == wanted, texel_format


def test_access_is_a_decoration_and_not_part_of_the_type():
    b = ir.Builder()
    for access in StorageAccess.LOAD, StorageAccess.STORE:
        b.resource(access.name, Image(image_class=ImageClass.Storage, format=StorageFormat.R32Float, access=access))
    spirv = written(b.finish(), debug=True)
    assert count(spirv, Op.TypeImage) == 1
    assert Decoration.NonWritable in decorations(spirv, names(spirv)["LOAD"])
    assert Decoration.NonReadable in decorations(spirv, names(spirv)["STORE"])


def results_of(b, values, resources):
    """Finish the open compute shader's module by calling the result."""
    out = b.storage("out", ir.Array(ir.f32), group=1, binding=0)
    scalars = [part for value in values for part in ([value] if isinstance(value.ty, ir.Scalar) else value)]
    for index, scalar in enumerate(scalars):
        out[index] = scalar.astype(ir.f32)
    memory = {(1, 0): np.zeros(len(scalars), np.float32)}
    return lambda: run_compute(written(b.finish()), resources | memory)[1, 0].tolist()


def test_levels_gradients_offsets_gathers_and_edges():
    b = ir.Builder()
    texture, sampler = b.resource("texture", Image()), b.resource("sampler", ir.Sampler())
    linear = b.resource("linear", ir.CombinedImageSampler(Image()))
    with b.compute():
        moved = b.var((1, 1), ir.vec2i).load()
        values = [
            b.sample(texture, (0.9, 0.1), sampler=sampler, level=1).x,
            b.sample(texture, (0.9, 0.1), sampler=sampler, ddx=(1.0, 0.0), ddy=(0.0, 1.0)).x,
            b.sample(texture, (0.1, 0.1), sampler=sampler, level=0, offset=(2, 1)).x,
            b.sample(texture, (0.25, 0.25), sampler=sampler, gather=0),
            b.sample(texture, (0.25, 0.25), sampler=sampler, gather=0, offset=moved),
            b.sample(linear, (1.0, 0.125), level=0).x,
            b.sample(linear, (1.0, 0.125), clamp_to_edge=True).x,
            b.sample(linear, (0.95, 0.125), sampler=sampler, level=0).x,
            b.image_load(linear, (0, 1), level=1).x,
            b.image_size(texture, level=1),
            b.image_levels(linear),
        ]
        run = results_of(b, values, {0: Texture(LEVELS), 1: Sampler(), 2: Texture(LEVELS, Sampler("LINEAR", "REPEAT"))})
    assert run() == [101, 200, 6, *(4, 5, 1, 0), *(9, 10, 6, 5), 1.5, 3, 3, 102, 2, 2, 3]


def test_layers_volumes_cubes_and_depth():
    b = ir.Builder()
    sampler, comparing = b.resource("sampler", ir.Sampler()), b.resource("comparing", ir.Sampler(comparison=True))
    rows, volume = (
        b.resource("rows", Image(ImageDimension.D1, arrayed=True)),
        b.resource("volume", Image(ImageDimension.D3)),
    )
    cubes = b.resource("cubes", Image(ImageDimension.Cube, arrayed=True))
    depth = b.resource("depth", Image(image_class=ImageClass.Depth))
    with b.compute():
        values = [
            b.sample(rows, 0.9, sampler=sampler, array_index=2, level=0).x,
            b.image_load(rows, b.literal(1, ir.u32), array_index=1).x,
            b.image_size(rows),
            b.image_layers(rows),
            b.image_load(volume, (1, 2, 1)).x,
            b.image_size(volume),
            b.sample(cubes, (0.0, -1.0, 0.0), sampler=sampler, array_index=1, level=0).x,
            b.image_size(cubes),
            b.image_layers(cubes),
            b.image_load(depth, (1, 0)),
            b.sample(depth, (0.1, 0.5), sampler=sampler, level=0),
            *(b.sample(depth, (u, 0.5), sampler=comparing, level=0, depth_ref=0.5) for u in (0.1, 0.9)),
            b.sample(depth, (0.5, 0.5), sampler=comparing, gather=0, depth_ref=0.5),
        ]
        numbers = np.arange(24, dtype=np.float32)
        resources = {
            0: Sampler(),
            1: Sampler(compare="LESS"),
            2: Texture(numbers[:12].reshape(3, 4, 1), view="1D_ARRAY"),
            3: Texture(numbers.reshape(2, 3, 4, 1), view="3D"),
            4: Texture(numbers[:12].reshape(12, 1, 1, 1), view="CUBE_ARRAY"),
            5: Texture(np.float32([[[0.25], [0.75]]]), format="D32_SFLOAT"),
        }
        run = results_of(b, values, resources)
    assert run() == [11, 5, 4, 3, 21, *(4, 3, 2), 9, *(1, 1), 2, 0.75, 0.25, 0, 1, *(0, 1, 1, 0)]


def test_stores_reach_layers_and_texel_buffers():
    b = ir.Builder()
    stored = {"image_class": ImageClass.Storage, "format": StorageFormat.Rgba32Sint}
    layers = b.resource("layers", Image(arrayed=True, **stored))
    texels = b.resource("texels", Image(ImageDimension.Buffer, **stored))
    with b.compute():
        b.image_store(layers, (1, 0), b.image_load(texels, 0) * 2, array_index=1)
        b.image_store(texels, 1, b.image_size(texels).astype(ir.i32))
    resources = {0: StorageImage(np.zeros((2, 1, 2, 4), np.int32), view="2D_ARRAY")}
    found = run_compute(
        written(b.finish()), resources | {1: TexelBuffer(np.int32([[1, 2, 3, -4], [0] * 4]), storage=True)}
    )
    assert found[0].reshape(4, 4).tolist() == [[0] * 4] * 3 + [[2, 4, 6, -8]]
    assert found[1][1].tolist() == [2] * 4


def test_derivatives_choose_the_level():
    b = ir.Builder()
    texture = b.resource("texture", ir.CombinedImageSampler(Image()))
    with b.vertex():
        b.output(ir.BuiltIn.Position, b.vec(b.input(0, ir.vec2f), 0.0, 1.0))
    with b.fragment():
        uv = b.input(ir.BuiltIn.Position).xy / 2.0
        slopes = [f(uv.x * 2.0 - uv.y * 6.0, control=c) for c in ir.DerivativeControl for f in (b.ddx, b.ddy, b.fwidth)]
        summary = b.dot(b.vec(*(sum(slopes[axis::3]) for axis in range(3))), (1.0, 10.0, 100.0))
        b.output(
            0, b.vec(b.sample(texture, uv).x, b.sample(texture, uv, bias=1).x, b.image_lod(texture, uv).y, summary)
        )
    spirv, corners = written(b.finish()), np.float32([[-1, -1], [3, -1], [-1, 3]])
    found = draw(spirv, spirv, {0: Texture(LEVELS, Sampler())}, attributes={0: corners}, size=(2, 2))["color"]
    np.testing.assert_allclose(found[0, 1], [101, 200, 1, 3 * (1 - 30 + 400)], atol=0.1)

"""External textures on lavapipe, against a numpy model of the conversion."""

import numpy as np
import pytest

from examples.ir import external_texture
from spvfast import Decoration, Op, ValidationError, backend, ir
from spvfast.backend import BindingTarget, ExternalTextureBindings
from tests.support.vulkan import Sampler, Texture, Uniform, run_compute
from tests.support.writing import READ_ZERO_SKIP_WRITE, decorations, names, policies, valid_from, written

EXTERNAL = ir.Image(image_class=ir.ImageClass.External)
WIDTH, HEIGHT = 8, 4
BT709 = [[1.164, 0, 1.793, -0.973], [1.164, -0.213, -0.533, 0.301], [1.164, 2.112, 0, -1.133], [0, 0, 0, 1]]
GAMUT = [[0.82, 0.18, 0], [0.03, 0.97, 0], [0.02, 0.07, 0.91]]


def planes_of(count):
    """RGBA, NV12 or three-plane YUV, with chroma at half the size. Planes that a format lacks are dummies."""
    random = np.random.default_rng(count)
    luma = random.integers(16, 236, (HEIGHT, WIDTH, 4 if count == 1 else 1), np.uint8)
    return [luma, *(random.integers(100, 156, (HEIGHT // 2, WIDTH // 2, n), np.uint8) for n in (1 + (count == 2), 1))]


def params_of(count, size=(0, 0), sample=((1, 0, 0), (0, 1, 0)), load=((1, 0, 0), (0, 1, 0))):
    params = np.zeros((), backend.external_texture_params_dtype())
    params["yuv_conversion_matrix"] = np.transpose(BT709)
    params["gamut_conversion_matrix"][:, :3] = np.transpose(GAMUT)
    params["src_tf"], params["dst_tf"] = (1.099, 0.018, 1 / 0.45, 4.5), (1.055, 0.0031308, 2.4, 12.92)
    params["sample_transform"], params["load_transform"] = np.transpose(sample), np.transpose(load)
    params["size"], params["num_planes"] = size, count
    return params


def color(texels, params):
    """What the planes' texels, from 0 to 255, stand for."""
    if params["num_planes"] == 1:
        return texels[0] / 255
    yuv = np.concatenate(texels)[:3] / 255
    e = (BT709 @ np.append(yuv, 1))[:3]
    a, b, g, k = params["src_tf"].item()
    m = GAMUT @ np.where(e < k * b, e / k, (abs(e + a - 1) / a) ** g)
    a, b, g, k = params["dst_tf"].item()
    return np.append(np.where(m < b, k * m, a * abs(m) ** (1 / g) - (a - 1)), 1)


def sampled(planes, params, uv):
    transform = params["sample_transform"].T
    corners, texels = np.array([transform @ (0, 0, 1), transform @ (1, 1, 1)]), []
    for plane in planes:
        size = np.array(plane.shape[1::-1])
        point = np.clip(transform @ (*uv, 1), corners.min(0) + 0.5 / size, corners.max(0) - 0.5 / size)
        x, y = (point * size).astype(int)
        texels.append(plane[y, x])
    return color(texels, params)


def loaded(planes, params, texel):
    size = params["size"] if params["size"].any() else np.array([WIDTH, HEIGHT])
    point = np.rint(params["load_transform"].T @ (*np.minimum(np.int32(texel).view(np.uint32), size - 1), 1))
    scaled = [(point * plane.shape[1::-1] / (WIDTH, HEIGHT)).astype(int) for plane in planes]
    return color([plane[y, x] for plane, (x, y) in zip(planes, scaled, strict=True)], params)


def bound(bindings, planes, params):
    resources = [*map(Texture, planes), Uniform(params)]
    return {
        (t.descriptor_set, t.binding): r for t, r in zip([*bindings.planes, bindings.params], resources, strict=True)
    }


def test_the_parameters_have_the_layout_that_hosts_fill():
    dtype = backend.external_texture_params_dtype()
    assert dtype.itemsize == 208
    assert [dtype.fields[name][1] for name in dtype.names] == [0, 64, 112, 128, 144, 168, 192, 200]


@pytest.mark.parametrize("count", [1, 2, 3], ids=["RGBA", "NV12", "three planes"])
def test_the_example_converts_a_frame(count):
    spirv, report = backend.write_with_report(external_texture.build(), backend.Options(version=(1, 3)))
    planes, params = planes_of(count), params_of(count)
    resources = {0: np.zeros((HEIGHT, WIDTH, 4), np.float32), 1: Sampler()}
    found = run_compute(spirv, resources | bound(report.external_textures[0, 2], planes, params))[0]
    expected = [[loaded(planes, params, (x, y)) for x in range(WIDTH)] for y in range(HEIGHT)]
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_cropped_and_turned_frame_is_clamped_to_its_own_edges(count):
    uvs = [(-1.0, -1.0), (0.3, 0.6), (0.9, 0.1), (1.0, 1.0), (2.0, 0.4)]
    texels = [(0, 0), (1, 2), (3, 3), (50, 1), (-1, -1)]
    b = ir.Builder()
    out, sampler, frame = b.storage("out", ir.Array(ir.vec4f)), b.resource("s", ir.Sampler()), b.resource("f", EXTERNAL)
    with b.compute():
        colors = [b.sample(frame, uv, sampler=sampler) for uv in uvs] + [b.image_load(frame, texel) for texel in texels]
        for index, value in enumerate([*colors, b.image_size(frame).xyxy.astype(ir.f32)]):
            out[index] = value
    planes = planes_of(count)
    params = params_of(count, (4, 4), sample=((0, -0.5, 0.75), (1, 0, 0)), load=((0, -1, 5), (1, 0, 0)))
    options = backend.Options(version=(1, 5), **policies(image_load=READ_ZERO_SKIP_WRITE))
    spirv, report = backend.write_with_report(b.finish(), options)
    resources = {0: np.zeros((11, 4), np.float32), 1: Sampler(address="REPEAT")}
    found = run_compute(spirv, resources | bound(report.external_textures[0, 2], planes, params))[0]
    expected = [sampled(planes, params, uv) for uv in uvs] + [loaded(planes, params, texel) for texel in texels]
    np.testing.assert_allclose(found, [*expected, [4] * 4], atol=2e-3)


def two_frames():
    b = ir.Builder()
    out, first = b.storage("out", ir.vec2u, binding=2), b.resource("tex", EXTERNAL, binding=0)
    second = b.resource("other", EXTERNAL, binding=3)
    with b.function("inner", {"scale": ir.u32, "video": EXTERNAL, "shift": ir.u32}, result=ir.vec2u) as inner:
        scale, video, shift = inner.arguments
        total = b.var(ir.vec2u, name="total")
        with b.for_range(scale), b.switch(shift), b.default():
            total += b.let("extent", b.image_size(video)) + shift
        b.return_(total)
    with b.function("outer", {"a": EXTERNAL, "b": EXTERNAL}, result=ir.vec2u) as outer:
        b.return_(inner(100, outer.arguments[0], 0) + inner(1, outer.arguments[1], 1))
    with b.compute():
        out.store(outer(first, second))
    return b.finish()


def test_textures_pass_through_calls_and_take_the_next_free_bindings():
    valid_from((1, 0), two_frames())
    spirv, report = backend.write_with_report(two_frames())
    first, second = report.external_textures[0, 0], report.external_textures[0, 3]
    assert [[target.binding for target in (*b.planes, b.params)] for b in (first, second)] == [
        [0, 1, 4, 5],
        [3, 6, 7, 8],
    ]
    resources = bound(first, planes_of(3), params_of(3)) | bound(second, planes_of(3), params_of(3, (20, 30)))
    assert run_compute(spirv, resources | {2: np.zeros(2, np.uint32)})[2].tolist() == [821, 431]


def test_the_parts_are_named_by_their_keys_and_bound_by_the_map():
    module = two_frames()
    targets = ExternalTextureBindings(((1, 9), (1, 8), (2, 7)), BindingTarget(3, 0))
    spirv, table = written(module, debug=True, binding_map={(0, 0): targets}), ir.Namer().name_module(module)
    named, key = names(spirv), ir.NameKey
    parts = [named[table[key.ExternalTextureGlobalVariable(1, part)]] for part in ir.ExternalTextureNameKey]
    found = [
        (*decorations(spirv, p)[Decoration.DescriptorSet], *decorations(spirv, p)[Decoration.Binding]) for p in parts
    ]
    assert found == [(1, 9), (1, 8), (2, 7), (3, 0)]
    inner = next(function for function in spirv.functions if function.name == "inner")
    video = [table[key.ExternalTextureFunctionArgument(0, 1, part)] for part in ir.ExternalTextureNameKey]
    assert video == ["video_plane0_", "video_plane1_", "video_plane2_", "video_params"]
    assert [spirv.name_of(parameter.result_id) for parameter in inner.parameters] == ["scale", *video, "shift"]
    assert (named["total"].opcode, named["extent"].opcode) == (Op.Variable, Op.FunctionCall)


def test_four_targets_for_an_ordinary_resource_are_refused():
    targets = ExternalTextureBindings(((1, 0), (1, 1), (1, 2)), (1, 3))
    with pytest.raises(ValidationError, match="four targets, but global 'out'"):
        written(two_frames(), binding_map={(0, 2): targets})


def test_neighbouring_textures_take_free_bindings_in_turn():
    b = ir.Builder()
    for binding in 1, 0, 9:
        b.resource("frame", ir.Image(image_class=ir.ImageClass.External), binding=binding)
    b.storage("between", ir.f32, binding=3)
    b.storage("elsewhere", ir.f32, group=1, binding=2)
    bound = backend.write_with_report(b.finish())[1].external_textures.values()
    numbers = [[target.binding for target in (*texture.planes, texture.params)] for texture in bound]
    assert numbers == [[1, 2, 4, 5], [0, 6, 7, 8], [9, 10, 11, 12]]


def test_the_report_names_keys_of_the_module_that_was_given():
    b = ir.Builder()
    frame = b.resource("frame", ir.Image(image_class=ir.ImageClass.External))
    with b.function("clear", {"place": ir.Pointer(ir.u32, ir.AddressSpace.Function)}) as clear:
        clear.arguments[0].store(0)
    with b.function("outer") as outer:
        clear(b.var(b.image_size(frame)).x)
    with b.compute():
        clear(b.var(ir.vec2u).y)
        outer()
    module, key = b.finish(), ir.NameKey
    spirv, report = backend.write_with_report(module, backend.Options(debug=True))
    added = {key.EntryPointOobLocal(0, ir.u32): "oob", key.FunctionOobLocal(outer.handle, ir.u32): "oob_1"}
    assert report.names == ir.Namer().name_module(module) | added
    assert {names(spirv)[name].opcode for name in added.values()} == {Op.Variable}
    assert backend.write_with_report(module)[1].names == {}

import runpy

import numpy as np
import pytest

from examples.ir import (
    bindless,
    cooperative_matmul,
    external_texture,
    pointer_argument,
    reduce,
    saxpy,
    std140_uniform,
    triangle,
)
from spvfast import backend
from tests.support import spirv_tools
from tests.support.tools import ROOT
from tests.support.vulkan import Sampler, Texture, Uniform, draw, run_compute
from tests.support.writing import valid_from

PATHS = sorted((ROOT / "examples" / "ir").glob("*.py"))
RNG = np.random.default_rng(0)


def written(example, **options):
    return backend.write(example.build(), backend.Options(version=(1, 6), **options))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_script_prints_valid_assembly(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    text = capsys.readouterr().out
    assert "OpEntryPoint" in text
    minor = int(text.split("Version: 1.")[1][0])
    spirv_tools.validate(spirv_tools.assemble(text, f"spv1.{minor}"), "vulkan1.3")


@pytest.mark.parametrize("policy", backend.BoundsCheckPolicy)
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_valid_under_every_policy(path, policy):
    module = runpy.run_path(str(path))["build"]()
    lowest = (1, 3) if path.stem == "cooperative_matmul" else (1, 0)
    valid_from(lowest, module, bounds_check_policies=backend.BoundsCheckPolicies.all(policy))


def test_saxpy():
    x, y = RNG.integers(-99, 99, (2, 100)).astype(np.float32)
    out = run_compute(written(saxpy), {0: x, 1: y}, 2, push_constants=np.float32(2.5))
    np.testing.assert_array_equal(out[1], 2.5 * x + y)


def test_triangle():
    module, texels = written(triangle), RNG.random((16, 16, 4), np.float32)
    color = draw(module, module, {0: Texture(texels), 1: Sampler()}, entry_points=("vertex_main", "fragment_main"))[
        "color"
    ]
    y, x = (np.mgrid[:16, :16] + 0.5) / 8 - 1
    inside = np.abs(x) < (y + 1) / 2
    np.testing.assert_array_equal(color, texels * inside[..., None])


def test_reduce():
    values = RNG.integers(0, 1000, 1000, np.uint32)
    assert run_compute(written(reduce), {0: values, 1: np.zeros(1, np.uint32)}, 16)[1] == values.sum()


def test_std140_uniform():
    bare, sprite = np.arange(6, dtype=np.float32), np.arange(10, 26, dtype=np.float32)
    sprite.view(np.uint32)[6] = 2
    out = run_compute(written(std140_uniform), {0: Uniform(bare), 1: Uniform(sprite), 2: np.zeros((4, 2), np.float32)})
    transform, frame = sprite[:6].reshape(3, 2), sprite[12:].reshape(2, 2)
    expected = [[1, 2, 3] @ bare.reshape(3, 2), [1, 2, 3] @ transform, [1, 2] @ frame, transform[2]]
    np.testing.assert_array_equal(out[2], expected)


def test_cooperative_matmul():
    m, k, n = 16, 32, 24
    a, b = RNG.integers(-8, 8, (m, k)).astype(np.float16), RNG.integers(-8, 8, (k, n)).astype(np.float16)
    resources = {0: a, 1: b, 2: np.zeros((m, n), np.float32)}
    out = run_compute(written(cooperative_matmul), resources, (n // 8, m // 8, 1), push_constants=np.uint32([n, k]))
    np.testing.assert_array_equal(out[2], a.astype(np.float32) @ b)


@pytest.mark.parametrize("count", [4, None])
def test_bindless(count):
    choices = np.uint32([3, 0, 2, 1, 1, 3, 0, 2])
    tints, texels = RNG.integers(1, 99, (2, 4, 4)).astype(np.float32)
    textures = [Texture(texel.reshape(1, 1, 4)) for texel in texels]
    resources = {0: choices, 1: np.zeros((8, 4), np.float32), 2: list(tints), 3: Sampler(), 4: textures}
    spirv = backend.write(bindless.build(count), backend.Options(version=(1, 6)))
    np.testing.assert_array_equal(run_compute(spirv, resources)[1], (tints * texels)[choices])


def test_external_texture():
    texels, params = RNG.random((4, 6, 4), np.float32), np.zeros(52, np.float32)
    params[36:42] = [1, 0, 0, 1, 0, 0]  # sample_transform
    params.view(np.uint32)[50] = 1  # num_planes
    planes = dict.fromkeys([2, 3, 4], Texture(texels))
    out = run_compute(written(external_texture), {0: np.zeros_like(texels), 1: Sampler(), **planes, 5: Uniform(params)})
    np.testing.assert_array_equal(out[0], texels)


@pytest.mark.parametrize(("index", "values"), [(2, [1, 2, 6, 4]), (4, [1, 2, 3, 4])])
def test_pointer_argument(index, values):
    checks = backend.BoundsCheckPolicies(index=backend.BoundsCheckPolicy.ReadZeroSkipWrite)
    out = run_compute(written(pointer_argument, bounds_check_policies=checks), {0: np.int32([index, 100, 1, 2, 3, 4])})
    assert out[0].tolist() == [index, 100 + sum(values), *values]

"""`spvfast bake` against SPIRV-Tools in this process, on as many threads as bake has workers.

The peer specializes, optimises, strips and validates each variant's fragment stage. It is too slow to do them all, so
it does a random sample, and its time is scaled up. It does not trim, reflect, compress or write anything. bake does.
"""

import itertools
import json
import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from spvfast._support.batch import core_count
from spvfast.cli import main
from tests.support import spirv_tools
from tests.support.glsl import ubershader
from tests.support.optimizing import peer_variant, small_family
from tests.support.tools import compile_glsl

SAMPLE = 200
BOTH = [False, True]


def layered(layers):
    """10,240 variants of a vertex and a fragment stage. Beyond the first nine layers, every other one is on."""
    uber = ubershader(layers)
    matrix = {"SHADOWS": BOTH, "ALPHA_TEST": BOTH, "LIGHTS": [1, 2, 3, 4, 8], "FLAGS": [11]}
    matrix |= {f"LAYER{number}": BOTH if number < 9 else [number % 2 == 0] for number in range(layers)}
    stages = [compile_glsl(uber.vertex, "vert"), compile_glsl(uber.fragment, "frag")]
    return stages, {uber.spec_ids[name]: values for name, values in matrix.items()}


def small():
    """10,368 variants of a small fragment stage, where fixed costs weigh most. Most come out the same as others."""
    return [small_family().binary], small_family().values | {6: list(range(9)), 7: list(range(12))}


def write_recipe(folder, stages, matrix):
    for number, data in enumerate(stages):
        (folder / f"{number}.spv").write_bytes(data)
    lines = ["[programs.uber]", f"stages = {[f'{number}.spv' for number in range(len(stages))]}"]
    lines += [f"constants.{spec_id} = {json.dumps(values)}" for spec_id, values in matrix.items()]
    (folder / "shaders.toml").write_text("\n".join(lines))
    return folder / "shaders.toml"


@pytest.mark.parametrize("workers", sorted({1, core_count()}))
@pytest.mark.parametrize("shader", [lambda: layered(9), lambda: layered(32), small], ids=["medium", "large", "small"])
def test_bake(best_times, report, tmp_path, shader, workers):
    stages, matrix = shader()
    recipe, count = write_recipe(tmp_path, stages, matrix), math.prod(map(len, matrix.values()))
    sample = random.Random(0).sample(list(itertools.product(*matrix.values())), SAMPLE)

    def ours():
        assert main(["bake", str(recipe), "-q", "-j", str(workers)]) == 0

    def peer_makes(values):
        optimized = peer_variant(stages[-1], dict(zip(matrix, values, strict=True)), "--strip-debug", "--compact-ids")
        spirv_tools.validate(optimized, "vulkan1.3")

    def peer():
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(peer_makes, sample))

    our_time, sample_time = best_times(ours, peer, rounds=2)
    peer_time = sample_time * count / SAMPLE
    job = f"bake / SPIRV-Tools, {count:,} variants of {len(stages[-1]) // 1024} KB, -j {workers}"
    figure = f"{peer_time / our_time:.3g}x ({our_time:.3g} s against {peer_time:.3g} s)"
    report(job, figure, ">= 30x", peer_time >= 30 * our_time)

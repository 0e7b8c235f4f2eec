"""The optimiser and `variants` against spirv-opt -O."""

from functools import cache

import pytest

import spvfast
from bench import peers
from bench.populations import POPULATIONS, vulkan_binaries
from bench.test_core import rewrite_all
from spvfast import passes
from tests.support import corpus, spirv_tools, validity
from tests.support.optimizing import AS_SPIRV_OPT, large_family, peer_variant, small_family

VARIANTS = 24


@cache
def optimisable(binaries):
    """Those that the peer takes."""
    found = []
    for data in binaries:
        try:
            spirv_tools.optimize(data, "-O")
        except spirv_tools.Rejected:
            continue
        found.append(data)
    return found


def modules_of(population):
    if population in POPULATIONS:
        small = (data for data in POPULATIONS[population]() if len(data) < 128 << 10)
        return optimisable(tuple(data for data in small if validity.is_valid(data, "vulkan1.3")))
    return [data for data in optimisable(tuple(vulkan_binaries())) if population == "all" or len(data) < corpus.SMALL]


@pytest.mark.parametrize("population", ["all", "small", *POPULATIONS])
def test_optimize(race, population):
    binaries = modules_of(population)
    ours, peer = rewrite_all(binaries, passes.Optimize(**AS_SPIRV_OPT)), peers.optimize_all(binaries, "-O")
    race(
        f"Optimize / spirv-opt -O, {population}",
        ours,
        peer,
        must={"all": 50, "small": 35}.get(population, 25),
        rounds=2,
    )


@pytest.mark.parametrize("shader", [small_family, large_family])
def test_variants(race, shader):
    uber = shader()
    choices, optimize = uber.choices(VARIANTS), passes.Optimize(**AS_SPIRV_OPT)
    race(
        f"{VARIANTS} variants / spirv-opt, {len(uber.binary) // 1024} KB",
        lambda: spvfast.variants(spvfast.loads(uber.binary), choices, optimize, workers=1),
        lambda: [peer_variant(uber.binary, values) for values in choices],
        must=100,
        rounds=3,
    )

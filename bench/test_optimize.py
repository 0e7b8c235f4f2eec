"""The optimiser and `variants` against spirv-opt -O."""

from functools import cache
from itertools import compress

import numpy as np
import pytest

import spvfast
from bench import peers
from bench.populations import POPULATIONS, vulkan_binaries
from bench.test_core import rewrite_all
from spvfast import passes
from tests.support import corpus, spirv_tools, validity
from tests.support.optimizing import AS_SPIRV_OPT, family_with_a_sized_array, large_family, peer_variant, small_family
from tests.support.tangles import TANGLES, huge_switch

# The numbers under which Khronos lists them. rust-gpu writes through rspirv.
PRODUCERS = {"glslang": (8, 13), "DXC": (14,), "Slang": (40,), "rust-gpu": (15, 27)}


@cache
def survivors(population):
    """The modules under 128 KB on which the peer does the whole job. It crashes on some, so a child tries them."""
    binaries = [data for data in POPULATIONS.get(population, vulkan_binaries)() if len(data) < 128 << 10]
    verdicts = spirv_tools.verdicts_in_a_child([(data,) for data in binaries], peers.whole_job)
    return list(compress(binaries, verdicts))


def modules_of(population):
    if population == "small":
        return [data for data in survivors("all") if len(data) < corpus.SMALL]
    return survivors(population)


@pytest.mark.parametrize("population", ["all", "small", *POPULATIONS])
def test_optimize(race, population):
    binaries = modules_of(population)
    ours, peer = rewrite_all(binaries, passes.Optimize(**AS_SPIRV_OPT)), peers.optimize_all(binaries, "-O")
    race(
        f"Optimize / spirv-opt -O, {population}",
        ours,
        peer,
        must={"all": 50, "small": 35}.get(population, 25),
        rounds=3,
    )


@pytest.mark.parametrize(
    ("shader", "count", "must"),
    [
        (small_family, None, 100),
        (small_family, 96, 100),
        (large_family, 96, 100),
        (family_with_a_sized_array, None, None),
    ],
)
def test_variants(race, shader, count, must):
    """Without a `count`, it makes every variant. With one, it draws that many at random."""
    uber, optimize = shader(), passes.Optimize(**AS_SPIRV_OPT)
    choices = uber.choices(count) if count else uber.all_choices()
    race(
        f"{len(choices)} variants / spirv-opt, {shader.__name__.replace('_', ' ')}, {len(uber.binary) / 1000:.0f} KB",
        lambda: spvfast.variants(spvfast.loads(uber.binary), choices, optimize, workers=1),
        lambda: [peer_variant(uber.binary, values) for values in choices],
        must=must,
        rounds=2 if shader is large_family else 9,
    )


@pytest.mark.parametrize("population", ["all", "small", *POPULATIONS])
def test_the_whole_job(race, population):
    binaries, check = modules_of(population), passes.Validate("vulkan1.3")
    ours = rewrite_all(
        binaries, check, passes.Optimize(**AS_SPIRV_OPT), passes.StripDebug(), passes.CompactIds(), check
    )
    job = f"the whole job / SPIRV-Tools, {population} ({len(binaries)} modules)"
    must = {"all": 35, "small": 23}.get(population, 17.5)
    race(job, ours, lambda: list(map(peers.whole_job, binaries)), must=must, rounds=3)


def instructions_in_functions(module):
    stripped = module.apply(passes.StripDebug(), passes.StripNonSemantic())
    return sum(len(function.instructions) for function in stripped.functions)


@pytest.mark.parametrize("producer", PRODUCERS)
def test_size(report, producer):
    modules = [spvfast.loads(data) for data in corpus.binaries().values() if validity.is_valid(data, "vulkan1.3")]
    modules = [module for module in modules if module.generator >> 16 in PRODUCERS[producer]]
    fast, small = passes.Optimize(**AS_SPIRV_OPT), passes.Optimize("size", **AS_SPIRV_OPT)
    ours = np.array([instructions_in_functions(fast(module)) for module in modules])
    theirs = np.array([instructions_in_functions(spvfast.loads(spirv_tools.optimize(each, "-O"))) for each in modules])
    ratio, near = ours.sum() / theirs.sum(), np.mean(ours <= 1.15 * theirs)
    report(f"instructions / spirv-opt -O, {len(modules)} from {producer}", f"{ratio:.3f}x", "<= 1.02x", ratio <= 1.02)
    report(f"within 1.15x of spirv-opt -O, {producer}", f"{near:.1%}", ">= 95%", near >= 0.95)
    ratio = sum(small(each).nbytes for each in modules) / sum(
        len(spirv_tools.optimize(each, "-Os")) for each in modules
    )
    report(f"bytes / spirv-opt -Os, {producer}", f"{ratio:.3f}x", "<= 1x", ratio <= 1)


# An OpSwitch cannot hold 100,000 cases.
STEPS = [
    (tangle, size) for tangle in TANGLES for size in (100, 1000, 10_000) if (tangle, size) != (huge_switch, 10_000)
]


@pytest.mark.parametrize(("tangle", "size"), STEPS)
def test_growth(growth, tangle, size):
    small, large = (rewrite_all([tangle(count)], passes.Optimize()) for count in (size, 10 * size))
    job = f"Optimize, {tangle.__name__.replace('_', ' ')}, {size:,} to {10 * size:,}"
    growth(job, small, large, most=15, rounds=5)

"""Whatever the optimiser makes of a valid module is valid, and an invalid one gives a result or an Error."""

import itertools
import random
from contextlib import suppress

import pytest

import spvfast
from spvfast.passes import Optimize, Specialize
from spvfast.passes._optimize import STAGES
from tests.support import corpus, spirv_tools, suite, validity, words
from tests.support.graphs import called_graph
from tests.support.tangles import TANGLES

# Many modules of the suite have no entry point, so only without these two stages are their functions worked on.
KEEPING_FUNCTIONS = Optimize(stages=set(STAGES) - {"inline", "eliminate"})
VARIANTS = {"usual": Optimize(), "smallest": Optimize("size", False, False, False), "keeping": KEEPING_FUNCTIONS}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_corpus(variant):
    for name, data in validity.modules().items():
        if validity.is_valid(data, "spv1.6"):
            validity.assert_still_valid(data, VARIANTS[variant](spvfast.loads(data)), name)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_suite(variant):
    for name, data in suite.valid().items():
        validity.assert_still_valid(data, VARIANTS[variant](spvfast.loads(data)), name)


def test_the_invalid_modules_of_the_suite():
    results = 0
    for data, step in itertools.product(suite.invalid().values(), [*VARIANTS.values(), Specialize(freeze="all")]):
        with suppress(spvfast.Error):
            results += len(spvfast.loads(step(spvfast.loads(data)).to_bytes())) > 0
    assert results > 10_000


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_alone(stage):
    for name in corpus.case_names():
        data = corpus.case(name)
        if validity.is_valid(data, "spv1.6"):
            validity.assert_still_valid(data, Optimize(stages=[stage])(spvfast.loads(data)), name)


def test_control_flow_that_no_compiler_writes():
    binaries = [
        data for seed in range(3400, 4000) if validity.is_valid(data := called_graph(random.Random(seed)), "spv1.6")
    ]
    assert len(binaries) > 250
    for data, flag in itertools.product(binaries, [False, True]):
        frozen = Specialize({0: flag, 1: flag}, freeze=True)(spvfast.loads(data))
        for result in (frozen, Optimize()(frozen), Optimize()(spvfast.loads(data))):
            spirv_tools.validate(result)


@pytest.mark.parametrize("tangle", TANGLES)
def test_tangles(tangle):
    spirv_tools.validate(Optimize()(spvfast.loads(tangle(40))), "vulkan1.3")


def test_the_corpus_gives_the_same_bytes_whatever_came_before_and_however_it_is_numbered():
    binaries = [data for data in corpus.binaries().values() if len(data) < 1 << 16][::3]
    pipeline = spvfast.Pipeline(Optimize(), spvfast.passes.CompactIds())
    results = pipeline.map(binaries, workers=1)
    assert pipeline.map(binaries[::-1], workers=2)[::-1] == results
    assert pipeline.map([words.spread_ids(spvfast.loads(data), 97) for data in binaries], workers=1) == results


def test_new_ids_do_not_pass_the_limit():
    module = spvfast.loads(TANGLES[0](3))
    crowded = spvfast.passes.RemapIds({1: 4194302})(module)
    spirv_tools.validate(crowded, "vulkan1.3")
    spirv_tools.validate(Optimize()(crowded), "vulkan1.3")

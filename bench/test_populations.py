"""The main jobs on modules that are unlike the corpus. None may fall below half its ratio on the corpus."""

import pytest

from bench import peers
from bench.populations import POPULATIONS
from bench.test_core import load_all, rewrite_all
from spvfast import passes

SHIPPED = ("after spirv-opt --canonicalize-ids", "after -O")


@pytest.fixture(params=POPULATIONS)
def population(request):
    return request.param


def test_loads(race, population):
    binaries = POPULATIONS[population]()
    must = 16 if population in SHIPPED else 12.5
    race(f"loads / spvBinaryParse, {population}", load_all(binaries), peers.parse_all(binaries), must=must, rounds=15)


def test_strip_and_compact(race, population):
    binaries = POPULATIONS[population]()
    ours = rewrite_all(binaries, passes.StripDebug(), passes.CompactIds())
    peer = peers.optimize_all(binaries, "--strip-debug", "--compact-ids")
    race(f"strip + compact / spirv-opt, {population}", ours, peer, must=40 if population in SHIPPED else 22.5)

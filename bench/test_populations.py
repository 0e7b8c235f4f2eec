"""The main jobs on modules that are unlike the corpus. None may fall below half its ratio on the corpus."""

import pytest

from bench import peers
from bench.conftest import select
from bench.populations import POPULATIONS
from bench.test_core import load_all, rewrite_all
from spvfast import passes

SHIPPED = ("after spirv-opt --canonicalize-ids", "after -O")
# Shipped shaders stay far below these ids. The row has no target, and shows what the hash tables cost.
WORST_CASE = "ids up to 4 million"

pytestmark = [pytest.mark.parametrize("population", POPULATIONS), pytest.mark.parametrize("part", ["all", "small"])]


def test_loads(race, population, part):
    binaries = select(POPULATIONS[population](), part)
    ours, peer = load_all(binaries), peers.parse_all(binaries)
    must = 16 if population in SHIPPED else None if population == WORST_CASE else 12.5
    race(f"loads / spvBinaryParse, {population}", ours, peer, must=must, part=part, rounds=15)


def test_strip_and_compact(race, population, part):
    binaries = select(POPULATIONS[population](), part)
    ours = rewrite_all(binaries, passes.StripDebug(), passes.CompactIds())
    peer = peers.optimize_all(binaries, "--strip-debug", "--compact-ids")
    must = 40 if population in SHIPPED else None if population == WORST_CASE else 22.5
    race(f"strip + compact / spirv-opt, {population}", ours, peer, must=must, part=part)

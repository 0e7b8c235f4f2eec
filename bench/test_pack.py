"""How small packs are, and how quickly they are read."""

from functools import cache

import pytest
import zstandard

import spvfast
from bench import peers
from bench.populations import POPULATIONS
from spvfast import pack, passes
from tests.support import corpus
from tests.support.tools import ROOT, run_python

# The bytes that SMOL-V with zstd 19 takes for the same modules, as separate frames with a trained dictionary and as one
# stream, and the most that a pack may take of that. These were measured once: SMOL-V is not among the judges.
SMOL_V = {"sascha-willems": ([186_582, 152_420], 0.82), "renderling": ([216_951, 211_848], 0.45)}
MODES = ["separate", "solid"]


def numbered(modules):
    return {str(number): module for number, module in enumerate(dict.fromkeys(modules))}


@cache
def shipped(folder):
    """The distinct modules of a part of the corpus, stripped and compacted."""
    ship = spvfast.Pipeline(passes.StripDebug(), passes.CompactIds())
    return numbered(ship(spvfast.loads(data)) for path, data in corpus.binaries().items() if path.startswith(folder))


@pytest.mark.parametrize("solid", [False, True], ids=MODES)
@pytest.mark.parametrize("folder", SMOL_V)
def test_size(report, folder, solid):
    sizes, most = SMOL_V[folder]
    size = len(pack.to_bytes(shipped(folder), solid))
    figure = f"{size / sizes[solid]:.2f} ({size:,} bytes against {sizes[solid]:,})"
    report(f"{MODES[solid]} pack of {folder} / SMOL-V + zstd", figure, f"<= {most}", size <= most * sizes[solid])


@pytest.mark.parametrize("population", POPULATIONS)
def test_size_of_other_forms(report, population):
    modules = numbered(map(spvfast.loads, POPULATIONS[population]()))
    size, plain = len(pack.to_bytes(modules, True)), len(zstandard.compress(b"".join(modules.values()), 19))
    report(f"solid pack / zstd, {population}", f"{size / plain:.2f} ({size:,} bytes against {plain:,})")


def race_unpacking(race, job, modules, solid):
    data = pack.to_bytes(modules, solid)

    def unpack():
        with pack.open(data) as found:
            for name in modules:
                found[name]

    peer = peers.parse_all([module.to_bytes() for module in modules.values()])
    race(f"unpack, {MODES[solid]}, {job} / spvBinaryParse", unpack, peer, must=1)


@pytest.mark.parametrize("solid", [False, True], ids=MODES)
def test_unpack(race, binaries, part, solid):
    race_unpacking(race, part, numbered(map(spvfast.loads, binaries)), solid)


@pytest.mark.parametrize("population", POPULATIONS)
def test_unpack_other_forms(race, population):
    race_unpacking(race, population, numbered(map(spvfast.loads, POPULATIONS[population]())), False)


MEMORY = """
import sys, spvfast.pack, zstandard
from pathlib import Path

def private_kilobytes():
    return int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0])

before = private_kilobytes()
modules = spvfast.pack.open(sys.argv[1])
modules["shaders/777.spv"]
print(private_kilobytes() - before)
"""


def test_one_of_many(growth, report, tmp_path):
    """Each entry is a module of its own: a real shader with another generator word."""
    originals = [module.to_bytes() for module in shipped("sascha-willems").values() if module.nbytes < corpus.SMALL]

    def reader_of(count):
        path, variants = tmp_path / f"{count}.pack", {}
        for number in range(count):
            data = originals[number % len(originals)]
            variants[f"shaders/{number}.spv"] = spvfast.loads(data[:8] + number.to_bytes(4, "little") + data[12:])
        pack.write(path, variants, level=9)

        def read_one():
            with pack.open(path) as modules:
                modules["shaders/777.spv"]

        return read_one

    growth(
        "open a pack and read one module, 100,000 entries / 1,000",
        reader_of(1000),
        reader_of(100_000),
        most=2,
        rounds=25,
    )
    large, small = (
        int(run_python("-c", MEMORY, tmp_path / f"{count}.pack", cwd=ROOT).stdout) for count in (100_000, 1000)
    )
    report(
        "memory for that, besides the mapped file", f"{large:,} KB against {small:,} KB", "<= 2x", large <= 2 * small
    )

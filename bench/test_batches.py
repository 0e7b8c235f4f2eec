"""Threads, the command, and starting up."""

import hashlib
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from timeit import repeat, timeit

import pytest

import spvfast
from bench import populations
from spvfast import passes
from tests.support import corpus
from tests.support.tools import ROOT, installed

FLAGS = ["--strip-debug", "--compact-ids"]
SAMPLE = ROOT / "examples" / "shaders" / "blur.comp.spv"
STRIP_ONE = f"import spvfast; spvfast.load({str(SAMPLE)!r}).apply(spvfast.passes.StripDebug()).to_bytes()"


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], cwd=ROOT, check=True)


def chain_named(name):
    if name == "strip + dead code + canonical ids":
        return spvfast.Pipeline(passes.StripDebug(), passes.EliminateDead(), passes.CanonicalizeIds())
    check = passes.Validate(env="vulkan1.3")
    return spvfast.Pipeline(check, passes.Optimize(), passes.StripDebug(), passes.CanonicalizeIds(), check)


@pytest.fixture(params=["strip + dead code + canonical ids", "the whole job"])
def batch(request):
    """A name, a pipeline, and 5,000 mixed modules for it."""
    binaries = populations.vulkan_binaries() if request.param == "the whole job" else corpus.binaries().values()
    return request.param, chain_named(request.param), list(islice(cycle(binaries), 5000))


def hash_on_threads(workers, block=bytes(1 << 20)):
    """Work that shares nothing, which shows what two threads can gain on this machine."""
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(hashlib.sha256, [block] * 64))


def test_two_threads(report, batch):
    name, pipeline, inputs = batch
    jobs = [partial(pipeline.map, inputs, workers=count) for count in (1, 2)]
    jobs += [partial(hash_on_threads, count) for count in (1, 2)]
    rounds = [[timeit(job, number=1) for job in jobs] for _ in range(9)]
    one, two, hashing_one, hashing_two = map(min, zip(*rounds, strict=True))
    ours, hashing = one / two, hashing_one / hashing_two
    figure = f"{ours / hashing:.0%} ({ours:.2f}x against {hashing:.2f}x)"
    report(f"gain from two threads / hashing's, {name}", figure, ">= 90%", ours >= 0.9 * hashing)


def test_share_of_the_gil(report, batch):
    """On empty modules, nearly all that is left of a batch is its work in Python. Freeing results is the host's."""
    name, pipeline, inputs = batch
    tiny = [spvfast.Encoder().to_bytes(bound=1)] * len(inputs)
    held = min(repeat(partial(spvfast.Pipeline(passes.CompactIds()).map, tiny, workers=1), number=1, repeat=9))
    whole = min(repeat(partial(pipeline.map, inputs, workers=1), number=1, repeat=5))
    report(f"share of the time that holds the GIL, {name}", f"at most {held / whole:.1%}")


@pytest.mark.parametrize("count", [1, 10, 20, 40, None], ids=lambda count: f"{count or 'all'} files")
def test_the_command(race, tmp_path, count):
    folder = corpus.folder()
    if count:
        folder = tmp_path / "in"
        folder.mkdir()
        names = list(corpus.binaries())
        for number, name in enumerate(names[:: len(names) // count][:count]):
            shutil.copy(corpus.FOLDER / name, folder / f"{number}.spv")
    (tmp_path / "peer").mkdir()
    (tmp_path / "files").write_text("".join(f"{path}\n" for path in folder.rglob("*.spv")))
    call = f'"{installed("bin/spirv-opt")}" --skip-validation {" ".join(FLAGS)} "$path" -o "peer/$((n++)).spv"'
    loop = partial(
        subprocess.run, ["bash", "-ec", f"while read path; do {call}; done <files"], cwd=tmp_path, check=True
    )
    ours = python("-m", "spvfast", "opt", "-q", *FLAGS, folder, "-o", tmp_path / "ours")
    race(
        f"spvfast opt / a spirv-opt per file, {count or 'all'} files", ours, loop, must=None if count else 10, rounds=4
    )


def test_two_processes(race, tmp_path):
    def reflect(jobs):
        return python("-m", "spvfast", "reflect", "-q", "--json", corpus.folder(), "-o", tmp_path, "-j", jobs)

    race("spvfast reflect --json on the corpus, -j 2 / -j 1", reflect("2"), reflect("1"), rounds=3)


def test_start_up(race):
    race("import and strip one module / import numpy", python("-c", STRIP_ONE), python("-c", "import numpy"), must=2)


STARTS = {
    "val": 2.5,
    "opt --strip-debug -o -": 2.5,
    "opt -O -o -": 2.5,
    "opt --specialize RADIUS:4 -o -": 2.5,
    "opt --rebind 0=2 -o -": 2.5,
    "reflect --json": 5,
}


@pytest.mark.parametrize("command", STARTS)
def test_starting_the_command(growth, monkeypatch, command):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # An installed package has its byte code.
    script = Path(sys.executable).with_name("spvfast")
    ours = partial(python(script, *command.split(), SAMPLE), stdout=subprocess.DEVNULL)
    job = f"spvfast {command.removesuffix(' -o -')} / python -c pass"
    growth(job, python("-c", "pass"), ours, most=STARTS[command], rounds=30)

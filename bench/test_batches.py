"""Threads, the command, and starting up."""

import shutil
import subprocess
import sys
from collections import deque
from functools import partial

import pytest

import spvfast
from spvfast import passes
from tests.support import corpus
from tests.support.tools import ROOT, installed

FLAGS = ["--strip-debug", "--compact-ids"]
SAMPLE = ROOT / "examples" / "shaders" / "blur.comp.spv"
STRIP_ONE = f"import spvfast; spvfast.load({str(SAMPLE)!r}).apply(spvfast.passes.StripDebug()).to_bytes()"


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], cwd=ROOT, check=True)


def test_two_threads(race):
    ship = spvfast.Pipeline(passes.StripDebug(), passes.EliminateDead(), passes.CompactIds())
    inputs = list(corpus.binaries().values()) * 80

    def drain(workers):
        deque(ship.imap(inputs, workers=workers), maxlen=0)

    race("two threads / one", partial(drain, 2), partial(drain, 1), must=1.6, rounds=4)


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

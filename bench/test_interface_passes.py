import contextlib

import pytest

import spvfast
from bench import peers
from spvfast import passes
from tests.support import corpus

RACES = {
    "rebind": (passes.Rebind({0: 9}, missing="ignore"), ["--switch-descriptorset=0:9"]),
    "freeze": (
        passes.Specialize(freeze="all"),
        ["--freeze-spec-const", "--fold-spec-const-op-composite", "--eliminate-dead-branches"],
    ),
    "flatten decorations": (passes.FlattenDecorations(), ["--flatten-decorations"]),
    "trim capabilities": (passes.TrimCapabilities(), ["--trim-capabilities"]),
}


@pytest.mark.parametrize("job", RACES)
def test_against_spirv_opt(race, job):
    step, flags = RACES[job]
    binaries = []
    for data in corpus.binaries().values():
        with contextlib.suppress(spvfast.ValidationError):  # Some shaders divide by zero at their defaults.
            step(spvfast.loads(data))
            binaries.append(data)

    def ours():
        for data in binaries:
            step(spvfast.loads(data)).to_bytes()

    race(f"{job} / spirv-opt", ours, peers.optimize_all(binaries, *flags), must=25, rounds=3)

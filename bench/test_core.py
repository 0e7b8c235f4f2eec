import pytest

import spvfast
from bench import limits, peers
from spvfast import passes


def rewrite_all(binaries, *chain):
    pipeline, loads = spvfast.Pipeline(*chain), spvfast.loads

    def run():
        for data in binaries:
            pipeline(loads(data)).to_bytes()

    return run


def load_all(binaries):
    def run(loads=spvfast.loads):
        for data in binaries:
            loads(data)

    return run


def test_loads(race, binaries, part):
    race("loads / spvBinaryParse", load_all(binaries), peers.parse_all(binaries), must=25, part=part, rounds=15)


def test_strip_and_compact(race, binaries, part):
    ours = rewrite_all(binaries, passes.StripDebug(), passes.CompactIds())
    peer = peers.optimize_all(binaries, "--strip-debug", "--compact-ids")
    race("strip + compact / spirv-opt", ours, peer, must=45, part=part)


def test_iteration(race, binaries, part):
    modules = [spvfast.loads(data) for data in binaries]

    def read_opcodes():
        for module in modules:
            for instruction in module:
                instruction.opcode  # noqa: B018

    race("Python loop over .opcode / spvBinaryParse", read_opcodes, peers.parse_all(binaries), must=1, part=part)


@pytest.mark.parametrize("limit", ["walk", "copy"])
def test_limits(race, binaries, part, tmp_path, limit):
    job = {"walk": "a bare walk over the word counts", "copy": "memcpy"}[limit]
    race(f"{job} / spvBinaryParse", limits.run_all(limit, binaries, tmp_path), peers.parse_all(binaries), part=part)

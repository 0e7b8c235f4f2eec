import spvfast
from bench import peers
from bench.conftest import select
from bench.test_core import rewrite_all
from spvfast import passes
from tests.support import corpus, spirv_tools
from tests.support.compression import PEER_FLAGS, compressed_size, survivable_binaries

DEAD_FLAGS = ["--eliminate-dead-functions", "--eliminate-dead-variables", "--eliminate-dead-const"]


def test_strip_dead_code_and_compact(race, binaries, part):
    ours = rewrite_all(binaries, passes.StripDebug(), passes.EliminateDead(), passes.CompactIds())
    peer = peers.optimize_all(binaries, "--strip-debug", *DEAD_FLAGS, "--compact-ids")
    race("strip + dead code + compact / spirv-opt", ours, peer, must=35, part=part)


def test_strip_and_canonicalize(race, part):
    binaries = select(survivable_binaries(), part)
    ours = rewrite_all(binaries, passes.StripDebug(), passes.CanonicalizeIds())
    race("strip + canonicalize / spirv-opt", ours, peers.optimize_all(binaries, *PEER_FLAGS), must=15, part=part)


def test_deduplicate(race):
    binaries = survivable_binaries()
    peer = peers.optimize_all(binaries, "--remove-duplicates")
    race("deduplicate / spirv-opt", rewrite_all(binaries, passes.Deduplicate()), peer, rounds=3)


def test_size_without_dead_code(report):
    step = passes.EliminateDead(keep_interface=False, keep_bindings=False, keep_spec_constants=False)
    ours = sum(step(spvfast.loads(data)).nbytes for data in corpus.binaries().values())
    theirs = sum(len(spirv_tools.optimize(data, *DEAD_FLAGS)) for data in corpus.binaries().values())
    report("size without dead code / spirv-opt's", _share(ours, theirs), "<= 100%", ours <= theirs)


def test_compressed_size(report):
    binaries, chain = survivable_binaries(), spvfast.Pipeline(passes.StripDebug(), passes.CanonicalizeIds())
    ours = compressed_size(chain(spvfast.loads(data)).to_bytes() for data in binaries)
    theirs = compressed_size(spirv_tools.optimize(data, *PEER_FLAGS) for data in binaries)
    report("zstd size, strip + canonicalize / spirv-opt's", _share(ours, theirs), "<= 100%", ours <= theirs)


def _share(ours, theirs):
    return f"{ours / theirs:.1%} ({ours:,} against {theirs:,} bytes)"

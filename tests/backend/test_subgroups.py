"""Subgroup operations on lavapipe, against numpy."""

import numpy as np
import pytest

from spvfast import Capability, UnsupportedError, ir
from spvfast.ir import GatherMode
from spvfast.ir import SubgroupOperation as S
from tests.support.writing import assert_results, capabilities, evaluate, valid_from, written

UFUNCS = {S.Add: np.add, S.Mul: np.multiply, S.Min: np.minimum, S.Max: np.maximum}
BITWISE = {S.And: np.bitwise_and, S.Or: np.bitwise_or, S.Xor: np.bitwise_xor}


@pytest.fixture(scope="module")
def size():
    return evaluate(lambda b, _: b.input(ir.BuiltIn.SubgroupSize), np.uint32([0])).item()


@pytest.mark.parametrize("dtype", ["int32", "uint32", "float32", "bool", "int64", "uint16"])
def test_reductions_and_scans(dtype, size):
    x = np.random.default_rng(0).integers(-2, 4, (size, 2)).astype(dtype)
    ufuncs = {"f": UFUNCS, "b": BITWISE}.get(x.dtype.kind, UFUNCS | BITWISE)

    def compute(b, x):
        found = {}
        for op in ufuncs:
            found[op, "all"], found[op, "pairs"] = b.subgroup_reduce(op, x), b.subgroup_reduce(op, x, cluster_size=2)
            found[op, "inclusive"], found[op, "exclusive"] = (
                b.subgroup_scan(op, x),
                b.subgroup_scan(op, x, inclusive=False),
            )
        return found

    found, expected = evaluate(compute, x, workgroup_size=size), {}
    for op, ufunc in ufuncs.items():
        scan = ufunc.accumulate(x, dtype=dtype)
        found[op, "exclusive"] = found[op, "exclusive"][1:]
        expected |= {(op, "all"): scan[-1], (op, "inclusive"): scan, (op, "exclusive"): scan[:-1]}
        expected[op, "pairs"] = ufunc(x[::2], x[1::2]).repeat(2, axis=0)
    assert_results(found, expected)


def test_votes_and_ballots(size):
    lanes = np.arange(size, dtype=np.uint32)

    def compute(b, lane):
        found = {(op, limit): b.subgroup_reduce(op, lane < limit) for op in (S.All, S.Any) for limit in (0, 2, 999)}
        found |= {"equal": b.subgroup_reduce(S.AllEqual, lane / 999), "unequal": b.subgroup_reduce(S.AllEqual, lane)}
        return found | {
            "elect": b.subgroup_elect(),
            "odd": b.subgroup_ballot(lane % 2 == 1),
            "active": b.subgroup_ballot(),
        }

    expected = {(op, n): vote(lanes < n) for op, vote in ((S.All, all), (S.Any, any)) for n in (0, 2, 999)}
    expected |= {"equal": True, "unequal": False, "elect": lanes == 0}
    expected |= {"odd": [(1 << lanes[1::2]).sum(), 0, 0, 0], "active": [2**size - 1, 0, 0, 0]}
    assert_results(evaluate(compute, lanes, workgroup_size=size), expected)


def test_gathers(size):
    lanes = np.arange(size, dtype=np.uint32)
    sources = {
        GatherMode.BroadcastFirst: (None, 0 * lanes),
        GatherMode.Broadcast: (2, 0 * lanes + 2),
        GatherMode.Shuffle: ("reversed", lanes[::-1]),
        GatherMode.ShuffleXor: (3, lanes ^ 3),
        GatherMode.ShuffleUp: (1, lanes - 1),
        GatherMode.ShuffleDown: (1, lanes + 1),
        GatherMode.QuadBroadcast: (2, lanes // 4 * 4 + 2),
        GatherMode.QuadSwapX: (None, lanes ^ 1),
        GatherMode.QuadSwapY: (None, lanes ^ 2),
        GatherMode.QuadSwapDiagonal: (None, lanes ^ 3),
    }
    assert set(sources) == set(GatherMode)

    def compute(b, lane):
        indices = {mode: size - 1 - lane if index == "reversed" else index for mode, (index, _) in sources.items()}
        return {mode: b.subgroup_gather(mode, lane.astype(ir.f32), index) for mode, index in indices.items()}

    for mode, found in evaluate(compute, lanes, workgroup_size=size).items():
        source = sources[mode][1]
        assert found[source < size].tolist() == source[source < size].tolist(), mode


@pytest.mark.parametrize(
    ("operation", "capability"),
    [
        (lambda b: b.subgroup_elect(), ""),
        (lambda b: b.subgroup_ballot(), "Ballot"),
        (lambda b: b.subgroup_reduce(S.Any, True), "Vote"),
        (lambda b: b.subgroup_scan(S.Add, 1), "Arithmetic"),
        (lambda b: b.subgroup_reduce(S.Add, 1, cluster_size=4), "Clustered"),
        (lambda b: b.subgroup_gather(GatherMode.Broadcast, 1, 0), "Ballot"),
        (lambda b: b.subgroup_gather(GatherMode.Broadcast, 1, b.var(ir.u32)), "Shuffle"),
        (lambda b: b.subgroup_gather(GatherMode.ShuffleUp, 1, 1), "ShuffleRelative"),
        (lambda b: b.subgroup_gather(GatherMode.QuadSwapX, 1), "Quad"),
    ],
)
def test_each_needs_its_own_capability_and_version(operation, capability):
    b = ir.Builder()
    with b.compute():
        operation(b)
    valid_from((1, 3), b.finish())
    assert capabilities(written(b.finish())) == {Capability[f"GroupNonUniform{capability}"]}
    with pytest.raises(UnsupportedError, match=r"entry point 'main', Subgroup\w+ statement: .* needs SPIR-V 1\.3"):
        written(b.finish(), (1, 2))

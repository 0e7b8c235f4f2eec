import numpy as np
import pytest

import spvfast
from spvfast import Op
from spvfast.passes import CanonicalizeIds, CompactIds, RemapIds, StripDebug
from tests.support import corpus, spirv_tools, validity
from tests.support.compression import PEER_FLAGS, compressed_size, survivable_binaries
from tests.support.shaders import compute_binary
from tests.support.tools import run_spvfast
from tests.support.words import assert_fresh_index, binary, instruction, spread_ids

CANONICALIZE = CanonicalizeIds()


def shuffled(module):
    return RemapIds(np.random.default_rng(1).permutation(module.bound + 5) + 1)(module)


def assert_canonical(module, label=""):
    result = CANONICALIZE(module)
    assert CompactIds()(result) == CompactIds()(module), label
    assert CANONICALIZE(result) == result == CANONICALIZE(shuffled(module)), label
    return result


def test_the_corpus_stays_valid_and_its_numbering_makes_no_difference():
    for path, data in validity.modules().items():
        validity.assert_still_valid(data, assert_canonical(spvfast.loads(data), path), path)


def test_the_corpus_compresses_a_tenth_better_than_with_spirv_opt():
    files = survivable_binaries()
    ours = compressed_size(spvfast.loads(data).apply(StripDebug(), CANONICALIZE).to_bytes() for data in files)
    assert ours <= 0.9 * compressed_size(spirv_tools.optimize(data, *PEER_FLAGS) for data in files)


@pytest.mark.parametrize("name", corpus.case_names())
def test_cases_give_the_same_however_sparse_their_ids(case, name):
    result = assert_canonical(case(name))
    validity.assert_still_valid(case(name), result)
    assert_fresh_index(result)
    assert CANONICALIZE(spvfast.loads(spread_ids(case(name), 100_000))) == result


def test_a_declaration_has_the_same_id_whatever_stands_before_it():
    common = "%float = OpTypeFloat 32\n%v4 = OpTypeVector %float 4\n%half = OpConstant %float 0.5"
    ids = []
    for extra in ("", "%bool = OpTypeBool\n%true = OpConstantTrue %bool\n"):
        result = CANONICALIZE(
            spvfast.loads(compute_binary(declarations=extra + common, body="%x = OpFNegate %float %half"))
        )
        ids.append([found.result_id for found in result.find(Op.TypeFloat, Op.TypeVector, Op.Constant, Op.FNegate)])
    assert ids[0] == ids[1]


@pytest.mark.parametrize("inside", [[], [instruction(Op.Function, 1, 2, 0, 1)]], ids=["declarations", "code"])
def test_many_equal_instructions_get_distinct_ids_under_a_modest_bound(inside):
    twins = [instruction(Op.Undef, 1, id) for id in range(3, 60_000)]
    result = assert_canonical(spvfast.loads(binary(instruction(Op.TypeBool, 1), *inside, *twins, bound=60_000)))
    assert result.bound < 2 * 60_000


def test_undefined_ids_stay_apart():
    assert_canonical(spvfast.loads(binary(instruction(Op.Store, 9, 8), instruction(Op.Undef, 8, 3))))


def test_the_flag_is_spirv_opts(case):
    name = "canonical-ids-with-debug-scope"
    output = run_spvfast("opt", "--canonicalize-ids", "-o", "-", stdin=corpus.case(name)).stdout
    assert output == CANONICALIZE(case(name)).to_bytes() != corpus.case(name)

import pickle

import numpy as np
import pytest

import spvfast
from spvfast import ValidationError
from spvfast.passes import CompactIds, RemapIds
from tests.support import corpus, spirv_tools
from tests.support.words import assert_fresh_index

TYPES = "%{0} = OpTypeInt 32 0  %{1} = OpTypeVector %{0} 2  %{2} = OpTypePointer Private %{1}"


def test_compact_ids_numbers_by_first_appearance(assemble):
    before = assemble('OpName %7 "late" ' + TYPES.format(900_000, 30, 7))
    assert CompactIds()(before) == assemble('OpName %1 "late" ' + TYPES.format(2, 3, 1))


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        ({}, (1, 2, 3)),
        ({1: 2, 2: 1, 50: 3}, (2, 1, 3)),
        ({2: 4_000_000}, (1, 4_000_000, 3)),
        (np.array([0, 3, 1, 2], np.uint32), (3, 1, 2)),
        ([0, 9], (9, 2, 3)),
    ],
)
def test_remap_moves_all_ids_at_once(assemble, mapping, expected):
    result = RemapIds(mapping)(assemble(TYPES.format(1, 2, 3)))
    assert result == assemble(TYPES.format(*expected))
    assert_fresh_index(result)


def test_remap_takes_sparse_ids_by_their_own_numbers(assemble):
    assert RemapIds({900_000: 1})(assemble(TYPES.format(900_000, 2, 3))) == assemble(TYPES.format(1, 2, 3))


def test_remap_may_point_an_undefined_id_at_a_defined_one(assemble):
    text = "%1 = OpTypeInt 64 0  %2 = OpTypePointer Private %{}"
    assert RemapIds({9: 1})(assemble(text.format(9))) == assemble(text.format(1))


def test_a_shuffle_of_the_corpus_compacts_as_the_original_does():
    random = np.random.default_rng(0)
    for name, data in list(corpus.binaries().items())[::10]:
        module = spvfast.loads(data)
        shuffled = RemapIds(np.r_[0, 1 + random.permutation(module.bound)])(module)
        spirv_tools.validate(shuffled)
        assert shuffled != module, name
        assert CompactIds()(shuffled) == CompactIds()(module), name


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({1: 3}, "would define id 3 twice: both 1 and 3"),
        ({1: 7, 2: 7}, "would define id 7 twice"),
        ({2: 0}, "maps id 2 to 0"),
        ({2: 2**32 - 1}, "ids range"),
        ({2: 2**32}, "ids range"),
        ({-1: 4}, "ids range"),
        ({1: 1.5}, "needs integers"),
        ([[1, 2]], "flat array"),
    ],
)
def test_a_bad_mapping_is_refused(assemble, mapping, cause):
    with pytest.raises(ValidationError, match=cause):
        RemapIds(mapping)(assemble(TYPES.format(1, 2, 3)))


def test_the_pass_keeps_its_own_copy_of_the_mapping(assemble):
    mapping = {1: 9}
    remap = RemapIds(mapping)
    mapping[1] = 8
    assert repr(remap) == "RemapIds({1: 9})"
    assert pickle.loads(pickle.dumps(remap))(assemble(TYPES.format(1, 2, 3))) == assemble(TYPES.format(9, 2, 3))

"""A chain of passes leaves the index for later. Nobody should be able to tell."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import spvfast
from spvfast import Op, passes
from tests.support import corpus, shapes, spirv_tools
from tests.support.tools import ROOT
from tests.support.words import assert_fresh_index, spread_ids

SAMPLE = spvfast.load(ROOT / "examples" / "shaders" / "blur.comp.spv")
SHIP = spvfast.Pipeline(passes.StripDebug(), passes.CompactIds())
FIRST_USES = {
    "len": len,
    "iter": lambda module: [instruction.opcode for instruction in module],
    "item": lambda module: str(module[-3]),
    "find": lambda module: module.find(Op.Store),
    "definition": lambda module: module.definition(9),
    "uses": lambda module: module.uses(9),
    "id_mask": lambda module: module.id_mask.tolist(),
    "offsets": lambda module: module.offsets.tolist(),
    "opcodes": lambda module: module.opcodes.tolist(),
    "functions": lambda module: [len(function.blocks) for function in module.functions],
    "decorations": lambda module: [module.decorations_of(id) for id in range(1, module.bound)],
    "disassemble": spvfast.disassemble,
    "reflect": lambda module: spvfast.reflect(module).to_dict(),
    "edit": lambda module: module.edit().finish(),
    "link": lambda module: spvfast.link([module]),
    "native pass": passes.CanonicalizeIds(),
    "Python pass": passes.TrimCapabilities(),
    "Specialize": passes.Specialize({}, freeze="all"),
    "batch": lambda module: spvfast.Pipeline(passes.EliminateDead()).map([module]),
    "pickle": lambda module: pickle.loads(pickle.dumps(module)),
}


@pytest.mark.parametrize("use", FIRST_USES.values(), ids=FIRST_USES)
def test_any_first_use_gives_what_a_loaded_module_does(use):
    expected = use(spvfast.loads(SHIP(SAMPLE).to_bytes()))
    sparse = spread_ids(SAMPLE, 100_003)
    for result in [SHIP(SAMPLE), SHIP(spvfast.loads(sparse)), *SHIP.map([SAMPLE, SAMPLE.to_bytes(), sparse])]:
        assert use(result) == expected


def test_the_corpus_compacts_alike_at_the_end_of_a_chain_and_within_it():
    within = spvfast.Pipeline(passes.StripDebug(), passes.CompactIds(), passes.StripDebug())
    for name, data in corpus.binaries().items():
        carried = within(spvfast.loads(data))
        assert carried == SHIP(spvfast.loads(data)), name
        assert_fresh_index(carried)


@pytest.mark.parametrize("size", [5000, 100_000, 1_500_000])
def test_threads_may_all_be_the_first_to_ask(size):
    data = shapes.ordinary(size)
    expected = spvfast.loads(spirv_tools.optimize(data, "--strip-debug", "--compact-ids"))
    with ThreadPoolExecutor(4) as pool:
        for result in [SHIP(spvfast.loads(data)) for _ in range(10)]:
            words = result.words
            for offsets in pool.map(lambda module: module.offsets, [result] * 4):
                assert (offsets == expected.offsets).all()
            assert (words[5:] == expected.words[5:]).all()

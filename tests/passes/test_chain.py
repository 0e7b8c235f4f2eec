import spvfast
from spvfast import passes
from tests.support import validity

WHOLE_CHAIN = spvfast.Pipeline(
    passes.StripDebug(),
    passes.StripNonSemantic(),
    passes.FlattenDecorations(),
    passes.Specialize(freeze=True),
    passes.Deduplicate(),
    passes.EliminateDead(keep_interface=False, keep_bindings=False, keep_spec_constants=False),
    passes.TrimCapabilities(),
    passes.CanonicalizeIds(),
    passes.CompactIds(),
)


def test_the_corpus_stays_valid_through_the_whole_chain():
    for path, data in validity.modules().items():
        validity.assert_still_valid(data, WHOLE_CHAIN(spvfast.loads(data)), path)

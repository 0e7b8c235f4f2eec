import pickle

import pytest

import spvfast
from spvfast import ValidationError
from spvfast.passes import RenameEntryPoint
from tests.support import corpus, spirv_tools, words


@pytest.mark.parametrize("name", ["", "abc", "abcd", "größe::main"])
@pytest.mark.parametrize("factor", [1, 100_000])
def test_only_the_name_changes(case, name, factor):
    text = corpus.case_text("split-entry-points-same-name").replace('%vert "main"', f'%vert "{name}"')
    expected = spvfast.loads(spirv_tools.assemble(text, "spv1.4"))
    step = pickle.loads(pickle.dumps(RenameEntryPoint("main", name, "vertex")))
    after = step(spvfast.loads(words.spread_ids(case("split-entry-points-same-name"), factor)))
    assert after.to_bytes() == words.spread_ids(expected, factor)
    words.assert_fresh_index(after)


def test_refusals(case, assemble):
    module = case("split-entry-points-same-name")
    with pytest.raises(ValidationError, match="give the stage too"):
        RenameEntryPoint("main", "x")(module)
    with pytest.raises(ValidationError, match=r"no entry point 'other'; the module has 'main' \(Fragment\)"):
        RenameEntryPoint("other", "x")(module)
    assert RenameEntryPoint("other", "x", missing="ignore")(module) == module
    with pytest.raises(ValidationError, match="another of the same stage"):
        RenameEntryPoint("a", "b")(assemble('OpEntryPoint Vertex %1 "a"\nOpEntryPoint Vertex %2 "b"'))
    with pytest.raises(spvfast.LimitError):
        RenameEntryPoint("main", "x" * 300_000, "vertex")(module)

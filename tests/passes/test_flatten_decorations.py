import pytest

import spvfast
from spvfast import Op
from spvfast.passes import FlattenDecorations
from tests.support import spirv_tools, validity, words


@pytest.mark.parametrize("factor", [1, 100_000])
def test_the_same_bytes_as_spirv_opt(case, factor):
    module = case("rebind-through-decoration-group")
    expected = spvfast.loads(spirv_tools.optimize(module, "--flatten-decorations"))
    after = FlattenDecorations()(spvfast.loads(words.spread_ids(module, factor)))
    assert after.to_bytes() == words.spread_ids(expected, factor)
    words.assert_fresh_index(after)


def test_every_form_of_decoration_and_no_repeats(assemble):
    module = assemble(
        """OpName %9 "group"\nOpDecorate %1 Flat\nOpDecorate %9 Flat\nOpDecorateString %9 UserSemantic "a"
        OpDecorateId %8 UniformId %3\n%9 = OpDecorationGroup\n%8 = OpDecorationGroup
        OpGroupDecorate %9 %1\nOpGroupMemberDecorate %9 %2 4\nOpGroupDecorate %8 %1"""
    )
    assert spirv_tools.disassemble(FlattenDecorations()(module)).splitlines() == [
        "OpDecorate %1 Flat",
        'OpDecorateString %1 UserSemantic "a"',
        "OpMemberDecorate %2 4 Flat",
        'OpMemberDecorateString %2 4 UserSemantic "a"',
        "OpDecorateId %1 UniformId %3",
    ]


def test_a_vast_expansion_is_refused():
    decorations = [words.instruction(Op.Decorate, 1, 30, n) for n in range(2000)]
    group = [words.instruction(Op.DecorationGroup, 1), words.instruction(Op.GroupDecorate, 1, *range(2, 60_000))]
    with pytest.raises(spvfast.LimitError):
        FlattenDecorations()(spvfast.loads(words.binary(*decorations, *group)))


def test_the_corpus():
    changed = 0
    for name, data in validity.modules().items():
        after = FlattenDecorations()(spvfast.loads(data))
        assert not after.find(Op.DecorationGroup, Op.GroupDecorate, Op.GroupMemberDecorate)
        validity.assert_still_valid(data, after, name)
        if after.to_bytes() != data:
            changed += 1
            expected = spirv_tools.disassemble(spirv_tools.optimize(data, "--flatten-decorations")).splitlines()
            ours = spirv_tools.disassemble(after).splitlines()
            assert {line for line in ours if "Decorate" in line} == {line for line in expected if "Decorate" in line}
    assert changed > 20

import random
from itertools import pairwise

import numpy as np
import pytest

import spvfast
from spvfast._diff import hunks
from spvfast._diff._align import align
from spvfast.cli import main
from tests.support import corpus, spirv_tools
from tests.support.tools import run_spvfast

SHADER = """OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpName %main "main"
OpName %x "x"
OpName %y "x"
%void = OpTypeVoid
%fn = OpTypeFunction %void
%uint = OpTypeInt 32 0
%ptr = OpTypePointer Function %uint
%one = OpConstant %uint 1
%main = OpFunction %void None %fn
%entry = OpLabel
%x = OpVariable %ptr Function
%y = OpVariable %ptr Function
%a = OpIAdd %uint %one %one
%b = OpIMul %uint %a %a
%c = OpISub %uint %b %a
OpStore %x %b
OpStore %y %c
OpReturn
OpFunctionEnd
"""


def renumbered(module):
    table = np.array([0, *random.Random(0).sample(range(1, 9 * module.bound), module.bound - 1)], np.uint32)
    words = module.words.copy()
    words[module.id_mask] = table[words[module.id_mask]]
    words[3] *= 9
    return spvfast.loads(words)


def changes(old, new):
    return [line for line in hunks(old, renumbered(new), 3) if line[0] in "+-"]


def test_numbering_makes_no_difference():
    for data in [*map(corpus.case, corpus.case_names()), *list(corpus.binaries().values())[5::20]]:
        assert changes(spvfast.loads(data), spvfast.loads(data)) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("%b = OpIMul", "%b = OpUDiv", ["-%11 = OpIMul %uint %10 %10", "+%11 = OpUDiv %uint %10 %10"]),
        ("%uint %b %a", "%uint %a %b", ["-%12 = OpISub %uint %11 %10", "+%12 = OpISub %uint %10 %11"]),
        ("%uint 1", "%uint 2", ["-%8 = OpConstant %uint 1", "+%8 = OpConstant %uint 2"]),
        ("%fn = ", "%bool = OpTypeBool\n%fn = ", ["+%bool = OpTypeBool"]),
        ("%b = ", "%new = OpIMul %uint %one %a\n%b = ", ["+%13 = OpIMul %uint %uint_1 %10"]),
        ("OpStore %x %b\n", "", ["-OpStore %x %11"]),
        ('OpName %main "main"', 'OpName %main "start"', ['-OpName %1 "main"', '+OpName %1 "start"']),
        (
            "%fn = OpTypeFunction %void\n%uint = OpTypeInt 32 0",
            "%uint = OpTypeInt 32 0\n%fn = OpTypeFunction %void",
            ["-%5 = OpTypeFunction %void", "+%5 = OpTypeFunction %void"],
        ),
    ],
)
def test_only_what_changed_is_shown(assemble, before, after, expected):
    assert changes(assemble(SHADER), assemble(SHADER.replace(before, after))) == expected


def test_any_other_operand_is_a_difference():
    module, draw = spvfast.loads(corpus.case("line-outside-blocks")), random.Random(1)
    results = {each.offset + 1 + bool(each.result_type) for each in module if each.result_id}
    for at in set(np.flatnonzero(module.id_mask).tolist()) - results:
        words = module.words.copy()
        words[at] = draw.choice([id for id in range(1, module.bound) if id != words[at]])
        assert changes(module, spvfast.loads(words)), at


def test_alignment_pairs_equal_items_in_order():
    draw = random.Random(2)
    for size, variety in [(0, 1), (30, 3), (300, 2), (300, 200), (5000, 4), (5000, 3000)]:
        old = [draw.randrange(variety) for _ in range(size)]
        new = [item for item in old if draw.random() < 0.9]
        pairs = align(old, new)
        assert all(old[old_at] == new[new_at] for old_at, new_at in pairs)
        assert all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(pairs))
        assert len(pairs) >= len(new) // 3


def test_the_command_prints_a_unified_diff_and_tells_by_its_exit_code(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.spv").write_bytes(spirv_tools.assemble(SHADER))
    (tmp_path / "same.spvasm").write_text(SHADER)
    (tmp_path / "new.spvasm").write_text("; Version: 1.3\n" + SHADER + 'OpSourceExtension "\x1b[2J"')
    assert (main(["diff", "old.spv", "same.spvasm"]), capsys.readouterr().out) == (0, "")
    assert main(["diff", "old.spv", "new.spvasm", "-U1"]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "--- old.spv",
        "+++ new.spvasm",
        "@@ -1,2 +1,2 @@",
        "-; Version: 1.6",
        "+; Version: 1.3",
        " OpCapability Shader",
        "@@ -23,1 +23,2 @@",
        " OpFunctionEnd",
        '+OpSourceExtension "\\x1b[2J"',
    ]


def test_a_bad_input_is_named(tmp_path):
    (tmp_path / "empty.spv").touch()
    result = run_spvfast("diff", "-", tmp_path / "empty.spv", stdin=spirv_tools.assemble(SHADER))
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"empty.spv: word 0" in result.stderr

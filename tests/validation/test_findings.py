"""What the validator says, and the ways to ask it."""

import json
import pickle

import pytest

import spvfast
from spvfast import InvalidModuleError, passes
from spvfast._validation.settings import DESCRIPTOR_LAYOUTS, LIMITS, SWITCHES
from spvfast.validation import Options
from tests.support.tools import compile_glsl, run_python, run_spvfast
from tests.support.words import binary, instruction, spread_ids
from tests.validation.shader import shader

VALID = shader()
WRONG_SUM = shader("%sum = OpFAdd %vec2 %v2 %v3", debug='OpName %sum "sum" OpName %v2 "uv" OpName %v3 "normal"')
UNCHECKED = shader(
    "%x = OpExtInst %void %notes 7",
    capabilities='OpExtension "SPV_KHR_non_semantic_info"',
    imports='%notes = OpExtInstImport "NonSemantic.Notes"',
)


def test_a_finding_shows_the_instruction_with_names_and_types():
    module = spvfast.loads(WRONG_SUM)
    (finding,) = spvfast.diagnose(module)
    (add,) = module.find(spvfast.Op.FAdd)
    assert finding[:3] == ("error", "operand-type", add.offset)
    assert finding.message == "operand 2 is %normal, of type vec3<f32>, but it must be of the same type as the result"
    assert finding.instruction == "%sum = OpFAdd %v2float %uv %normal"
    assert set(finding.ids) == {add.result_id, add.result_type, *add.operands}


def test_sparse_ids_are_shown_as_the_module_has_them():
    module = spvfast.loads(spread_ids(spvfast.loads(shader("%sum = OpFAdd %vec2 %v2 %v3")), 10_000))
    (add,) = module.find(spvfast.Op.FAdd)
    assert spvfast.diagnose(module)[0].message.startswith(f"operand 2 is %{add.operands[1]},")
    with pytest.raises(InvalidModuleError, match=f"%{add.operands[1]},"):
        module.apply(passes.StripDebug(), passes.Validate())


def test_each_cause_gives_one_finding():
    body = """%a = OpIAdd %float %n1 %n1 %b = OpIAdd %uint %a %a OpStore %local %a
        %c = OpFAdd %float %nothing %nothing %d = OpFAdd %float %c %nothing %e = OpDPdxFine %float %half
        %f = OpDPdxFine %float %e %g = OpCopyObject %five %many"""
    module = spvfast.loads(shader(body, types="%five = OpTypeVector %float 5 %many = OpConstantNull %five"))
    rules = [finding.rule for finding in spvfast.diagnose(module)]
    assert rules == ["vector-size", "result-type", "undefined-id", "capability"]


def test_an_unknown_instruction_may_define_any_id():
    module = spvfast.loads(shader("%a = OpFNegate %float %half %b = OpFNegate %float %a"))
    words = module.words.copy()
    words[module.find(spvfast.Op.FNegate)[0].offset] |= 0xF000
    assert [finding.rule for finding in spvfast.diagnose(spvfast.loads(words))] == ["unknown-opcode"]


def test_a_vuid_is_given_for_vulkan():
    parts = {"decorations": "OpDecorate %v BuiltIn FragCoord", "interface": "%v"}
    module = spvfast.loads(shader(types="%p = OpTypePointer Input %vec3 %v = OpVariable %p Input", **parts))
    assert [finding.vuid for finding in spvfast.diagnose(module, "vulkan1.2")] == ["VUID-FragCoord-FragCoord-04212"]
    module = spvfast.loads(shader(types="%five = OpTypeVector %float 5"))
    assert spvfast.diagnose(module, "vulkan1.2")[0].vuid == "VUID-StandaloneSpirv-None-12295"
    assert spvfast.diagnose(module, "spv1.6")[0].vuid is None


@pytest.mark.parametrize(("flag", "target"), [("-g", "vulkan1.0"), ("-g", "vulkan1.1"), ("-gVS", "vulkan1.1")])
def test_a_finding_has_its_line_of_source(flag, target):
    source = "#version 450\nshared float a, b;\nvoid main() {\n    a = 1.0;\n    b = a * 3.0;\n}\n"
    module = spvfast.loads(compile_glsl(source, target=target, flags=[flag]))
    words = module.words.copy()
    words[module.find(spvfast.Op.FMul)[0].offset] -= spvfast.Op.FMul - spvfast.Op.IMul
    (finding,) = spvfast.diagnose(spvfast.loads(words))
    assert finding.source[1:] == (5, "    b = a * 3.0;")
    assert str(finding).endswith(":5: b = a * 3.0;")


def test_text_from_the_module_cannot_command_a_terminal():
    module = spvfast.loads(
        shader("OpLine %file 1 1 %x = OpIAdd %float %n1 %n1", debug='%file = OpString "a\x1b[2J\nb"')
    )
    shown = str(spvfast.diagnose(module)[0])
    assert "\x1b" not in shown
    assert shown.count("\n") == 2


def test_what_has_no_rule_is_a_note_and_fails_only_when_strict():
    module = spvfast.loads(UNCHECKED)
    assert [finding[:2] for finding in spvfast.diagnose(module)] == [("unchecked", "unchecked")]
    spvfast.validate(module)
    with pytest.raises(InvalidModuleError, match="no rules for instruction 7"):
        spvfast.validate(module, strict=True)


def test_findings_past_a_thousand_are_counted():
    findings = spvfast.diagnose(spvfast.loads(shader(" ".join(f"%x{i} = OpIAdd %float %n1 %n1" for i in range(1200)))))
    assert len(findings) == 1001
    assert findings[-1].message == "200 more errors are not listed"


def test_work_out_of_proportion_to_the_module_is_refused():
    group = [instruction(spvfast.Op.Decorate, 1, spvfast.Decoration.RelaxedPrecision)] * 3000
    targets = range(3, 3003)
    annotations = [
        *group,
        instruction(spvfast.Op.DecorationGroup, 1),
        instruction(spvfast.Op.GroupDecorate, 1, *targets),
    ]
    values = [instruction(spvfast.Op.TypeBool, 2), *(instruction(spvfast.Op.Undef, 2, id) for id in targets)]
    with pytest.raises(spvfast.LimitError, match="more steps"):
        spvfast.validate(spvfast.loads(binary(*annotations, *values, bound=3003)))


def test_the_error_and_the_pass_pickle():
    check = pickle.loads(pickle.dumps(passes.Validate("vulkan1.2", scalar_block_layout=True)))
    assert repr(check) == "Validate(env='vulkan1.2', scalar_block_layout=True)"
    with pytest.raises(spvfast.ValidationError) as raised:
        check(spvfast.loads(WRONG_SUM))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.rule, error.offset, str(error)) == ("operand-type", error.findings[0].offset, str(raised.value))


def test_the_pass_runs_in_a_batch():
    pipeline = spvfast.Pipeline(passes.Validate("vulkan1.2"), passes.StripDebug(), passes.Validate("vulkan1.2"))
    good, bad = pipeline.map([VALID, WRONG_SUM], on_error="return")
    assert good.to_bytes() == VALID
    assert isinstance(bad, InvalidModuleError)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"env": "vulkan 1.3"}, spvfast.Error, "did you mean 'vulkan1.3'"),
        ({"scalar_layout": True}, TypeError, "did you mean 'scalar_block_layout'"),
        ({"strict": "no"}, TypeError, "True or False"),
        ({"max_id_bound": -1}, spvfast.Error, "from 0 to"),
        ({"image_descriptor_layout": (32, 3)}, spvfast.Error, "power of two"),
    ],
)
def test_a_wrong_setting_is_explained(arguments, kind, message):
    with pytest.raises(kind, match=message):
        spvfast.validate(spvfast.loads(VALID), **arguments)


def test_the_typed_options_are_the_real_ones():
    assert set(Options.__annotations__) == {"strict", *SWITCHES, *LIMITS, *DESCRIPTOR_LAYOUTS}


def test_the_command_is_silent_about_a_valid_module():
    result = run_spvfast("val", "--target-env", "vulkan1.2", stdin=VALID)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_the_command_imports_little_for_a_valid_module():
    program = (
        "import sys; from spvfast.cli import main; print(main(['val']), {'numpy', 'spvfast.enums'} & set(sys.modules))"
    )
    assert run_python("-c", program, stdin=VALID).stdout == b"0 set()\n"


def test_the_command_judges_a_tree(tmp_path):
    for name, data in {"good": VALID, "bad": WRONG_SUM, "cut": VALID[:-8] + b"\0\0\5\0", "noted": UNCHECKED}.items():
        (tmp_path / f"{name}.spv").write_bytes(data)
    result = run_spvfast("val", tmp_path, "--json", "-j", "2")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    found = [(row["valid"], [finding["rule"] for finding in row["findings"]]) for row in rows]
    assert found == [(False, ["operand-type"]), (False, ["parse"]), (True, []), (True, ["unchecked"])]
    assert result.returncode == 1
    assert f"{tmp_path / 'bad.spv'}: word ".encode() in run_spvfast("val", tmp_path).stdout
    assert [run_spvfast("val", tmp_path / "noted.spv", *flag).returncode for flag in ([], ["--strict"])] == [0, 1]


def test_the_command_refuses_an_unknown_environment():
    result = run_spvfast("val", "--target-env", "vulkan13", stdin=VALID)
    assert result.returncode == 2
    assert b"did you mean 'vulkan1.3'" in result.stderr


def test_opt_validates_only_when_asked():
    assert run_spvfast("opt", "--strip-debug", stdin=WRONG_SUM).returncode == 0
    result = run_spvfast("opt", "--strip-debug", "--validate", stdin=WRONG_SUM)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"the input is invalid for spv1.6: word " in result.stderr
    assert result.stderr.endswith(b"\n    %sum = OpFAdd %v2float %uv %normal\n")


def test_opt_names_the_pass_after_which_the_module_is_invalid():
    """Canonical ids are far apart, so they break a tight limit on the bound."""
    flags = ["--strip-debug", "--canonicalize-ids", "--compact-ids", "--max-id-bound", "100"]
    assert run_spvfast("opt", *flags, "--validate", stdin=VALID).returncode == 0
    result = run_spvfast("opt", *flags, "--validate-after-all", stdin=VALID)
    assert b"the result of --canonicalize-ids is invalid" in result.stderr

"""A command line that was written for spirv-opt."""

import re

import pytest

import spvfast
from spvfast import Op, passes
from spvfast.cli import main
from tests.support import spirv_tools
from tests.support.optimizing import AS_SPIRV_OPT, small_family
from tests.support.tools import run_tool


@pytest.fixture
def opt(tmp_path):
    def run(*flags, data=None):
        (tmp_path / "in.spv").write_bytes(data or small_family().binary)
        assert main(["opt", *flags, str(tmp_path / "in.spv"), "-o", str(tmp_path / "out.spv")]) == 0
        return spvfast.load(tmp_path / "out.spv")

    return run


_LISTED = """--wrap-opkill --eliminate-dead-branches --merge-return --inline-entry-points-exhaustive
--eliminate-dead-functions --private-to-local --scalar-replacement=0 --eliminate-local-single-block
--eliminate-local-single-store --convert-local-access-chains --eliminate-local-multi-store --ssa-rewrite
--ccp --loop-unroll --redundancy-elimination --combine-access-chains --simplify-instructions
--scalar-replacement --vector-dce --eliminate-dead-inserts --if-conversion --copy-propagate-arrays
--reduce-load-size --merge-blocks --cfg-cleanup --eliminate-dead-members --unify-const
--remove-unused-interface-variables --eliminate-dead-code-aggressive"""
LISTED = _LISTED.split()


@pytest.mark.parametrize(("flag", "goal"), [("-O", "speed"), ("-Os", "size"), ("--legalize-hlsl", "speed")])
def test_recipes(opt, flag, goal):
    assert opt(flag) == passes.Optimize(goal, **AS_SPIRV_OPT)(spvfast.loads(small_family().binary))


def test_each_flag_alone_and_all_together(opt):
    for flag in LISTED:
        spirv_tools.validate(opt(flag), "vulkan1.1")
    together = opt(*LISTED)
    assert not together.find(Op.FunctionCall)
    assert together.nbytes <= len(spirv_tools.optimize(small_family().binary, *LISTED))


def test_every_flag_of_spirv_opt_works_or_names_something_near(capsys):
    flags = re.findall(r"^  (--[\w-]+)", run_tool("spirv-opt", "--help").stdout.decode(), re.M)
    assert len(flags) > 70
    for flag in set(flags) - {"--version"}:
        try:
            main(["opt", flag, "1:2", "missing.spv", "-o", "x"])
        except SystemExit:
            said = capsys.readouterr().err
            assert "not supported" not in said or "The nearest feature" in said, flag


def test_what_is_preserved(opt):
    def declarations(module):
        return sorted(each.operands[1:] for each in module.find(Op.Decorate) if each.operands[1] in (1, 30, 33))

    frozen = spirv_tools.optimize(small_family().binary, "--freeze-spec-const", "--fold-spec-const-op-composite")
    assert declarations(opt("-O", data=frozen)) == declarations(spvfast.loads(spirv_tools.optimize(frozen, "-O")))
    everything = ["--preserve-interface", "--preserve-bindings", "--preserve-spec-constants"]
    assert declarations(opt("-O", *everything, data=frozen)) == declarations(spvfast.loads(frozen))


def test_a_configuration_file(opt, tmp_path, capsys):
    config = tmp_path / "flags.txt"
    config.write_bytes(
        b"\xef\xbb\xbf# Ours.\r\n--ssa-rewrite --ccp  # Twice is no harm.\r\n\r\n--scalar-replacement=100\r\n"
    )
    assert opt(f"-Oconfig={config}") == opt("--ssa-rewrite", "--ccp", "--scalar-replacement") != opt()
    config.write_text(f"-Oconfig={config.as_posix()}")
    with pytest.raises(SystemExit):
        opt(f"-Oconfig={config}")
    assert "includes itself" in capsys.readouterr().err


def test_compile_optimises(tmp_path):
    source = """@group(0) @binding(0) var<storage, read_write> data: u32;
    fn twice(x: u32) -> u32 { return 2 * x; }
    @compute @workgroup_size(1) fn main() { data = twice(data); }"""
    (tmp_path / "a.wgsl").write_text(source)
    assert main(["compile", "-O", str(tmp_path / "a.wgsl"), "-o", str(tmp_path / "a.spv")]) == 0
    spirv_tools.validate(module := spvfast.load(tmp_path / "a.spv"), "vulkan1.0")
    assert len(module.functions) == 1


def test_the_input_is_validated_unless_that_is_turned_off(opt, tmp_path, capsys):
    module = spvfast.loads(small_family().binary)
    editor = module.edit()
    editor.remove(module.find(Op.MemoryModel)[0])
    (tmp_path / "bad.spv").write_bytes(invalid := editor.finish().to_bytes())
    assert main(["opt", "-O", str(tmp_path / "bad.spv"), "-o", str(tmp_path / "never.spv")]) == 1
    assert "OpMemoryModel" in capsys.readouterr().err and not (tmp_path / "never.spv").exists()
    assert opt("-O", "--skip-validation", data=invalid).nbytes < len(invalid)

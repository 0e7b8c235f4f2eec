import pytest

import spvfast
from spvfast import passes
from spvfast.cli import main
from tests.support import corpus, spirv_tools
from tests.support.tools import ROOT, compile_glsl

WIDTHS = "set-spec-constants-of-every-width"
GROUP = "rebind-through-decoration-group"


@pytest.fixture
def opt(tmp_path):
    def run(data, *flags):
        (tmp_path / "in.spv").write_bytes(data)
        code = main(["opt", str(tmp_path / "in.spv"), *flags, "-o", str(tmp_path / "out.spv")])
        return (tmp_path / "out.spv").read_bytes() if code == 0 else code

    return run


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        (WIDTHS, "--set-spec-const-default-value=0:-2 1:200  2:-1.5 3:4294967298 4:false"),
        (WIDTHS, "--set-spec-const-default-value=0:0xFFFE 2:0x1.8p3"),
        (WIDTHS, "--freeze-spec-const"),
        (GROUP, "--flatten-decorations"),
        ("reflect-spec-sized-arrays", "--switch-descriptorset=0:4"),
        ("reflect-spec-sized-arrays", "--switch-descriptorset=3:4"),
    ],
)
def test_spirv_opts_flags_mean_the_same(opt, name, flag):
    assert opt(corpus.case(name), flag) == spirv_tools.optimize(corpus.case(name), flag)


@pytest.mark.parametrize(
    ("name", "flags", "step"),
    [
        (GROUP, "--rebind 1:0=1:4 --rebind 1:4=1:0", passes.Rebind({(1, 0): (1, 4), (1, 4): (1, 0)})),
        (GROUP, "--rebind other=2:0,1=3,7=8 --missing ignore", passes.Rebind({"other": (2, 0), 1: 3})),
        (WIDTHS, "--specialize 1:7,4=false", passes.Specialize({1: 7, 4: False}, freeze=True)),
        (WIDTHS, "--trim-capabilities --fold-spec-const-op-composite", spvfast.Pipeline()),
        (GROUP, "--rename-entry-point main=a::b", passes.RenameEntryPoint("main", "a::b")),
        ("split-entry-points-same-name", "--relocate-output 1=0 --stage Vertex", passes.Relocate(outputs={1: 0})),
    ],
)
def test_a_flag_is_its_pass(opt, case, name, flags, step):
    assert opt(corpus.case(name), *flags.split()) == step(case(name)).to_bytes()


def test_relocate_input(opt):
    module = spvfast.load(ROOT / "examples/shaders/mesh.vert.spv")
    assert opt(module.to_bytes(), "--relocate-input", "0=9") == passes.Relocate({0: 9})(module).to_bytes()


def test_eliminate_dead_branches(opt):
    data = compile_glsl(
        "#version 450\nshared int x; void main() { if (false) x = 1; while (true) if (++x > 3) break; }"
    )
    after = opt(data, "--eliminate-dead-branches")
    spirv_tools.validate(after, "vulkan1.1")
    assert len(spvfast.loads(after).find(spvfast.Op.BranchConditional)) == 1


@pytest.mark.parametrize(
    "flag",
    [
        "--rebind=0:1",
        "--rebind=0:1=2",
        "--rebind=0=1,0=2",
        "--rebind=",
        "--specialize=1:many",
        "--specialize=1:1e999",
        "--rename-entry-point=main",
        "--relocate-input=0=99999999999",
    ],
)
def test_a_value_that_cannot_be_read_is_bad_usage(opt, flag):
    with pytest.raises(SystemExit, match="2"):
        opt(corpus.case(GROUP), flag)


def test_a_key_that_matches_nothing_is_bad_input(opt, capsys):
    assert opt(corpus.case(GROUP), "--rebind", "5:5=0:0") == 1
    assert "the module has 'as_uint' at (1, 0)" in capsys.readouterr().err

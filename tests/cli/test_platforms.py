"""What tends to go wrong on Windows. These need no judge, and run everywhere."""

import os
import shutil

import pytest

import spvfast
from spvfast import Op
from spvfast.cli import _arguments, main
from tests.support.tools import ROOT, run_spvfast
from tests.support.words import binary, instruction

SHADERS = ROOT / "examples" / "shaders"
# A pipe in text mode would change the line ends, and would end at the 0x1A.
AWKWARD = binary(instruction(Op.SourceExtension, b"\r\n\n\x1a\r"))


def test_pipes_carry_bytes_unchanged():
    assert run_spvfast("opt", stdin=AWKWARD).stdout == AWKWARD


def test_text_has_the_same_line_ends_everywhere(tmp_path):
    printed = run_spvfast("dis", SHADERS / "blur.comp.spv").stdout
    assert main(["dis", str(SHADERS / "blur.comp.spv"), "-o", str(tmp_path / "text")]) == 0
    assert (tmp_path / "text").read_bytes() == printed
    assert b"\n" in printed and b"\r" not in printed


def test_paths_with_spaces_and_other_scripts(tmp_path):
    source = tmp_path / "my shaders" / "海 é"
    source.mkdir(parents=True)
    (source / "空.spv").write_bytes(AWKWARD)
    (tmp_path / "list").write_text(f'"{source.parent}"\n', encoding="utf-8")
    assert run_spvfast("opt", f"@{tmp_path / 'list'}", "-o", tmp_path / "out").returncode == 0
    assert (tmp_path / "out" / "海 é" / "空.spv").read_bytes() == AWKWARD
    assert run_spvfast("pack", source.parent, "-o", tmp_path / "pack").returncode == 0
    with spvfast.pack.open(tmp_path / "pack") as pack:
        assert list(pack) == ["海 é/空.spv"]


def test_the_null_device_takes_output():
    assert main(["opt", str(SHADERS / "blur.comp.spv"), "-o", os.devnull]) == 0


def test_wildcards_are_expanded_where_the_shell_leaves_them(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(_arguments, "_SHELL_EXPANDS_WILDCARDS", False)
    folder = shutil.copytree(SHADERS, tmp_path / "[1]")
    assert main(["opt", str(folder / "mesh.*.sp?"), "-o", str(tmp_path / "out")]) == 0
    assert sorted(os.listdir(tmp_path / "out")) == ["mesh.frag.spv", "mesh.vert.spv"]
    assert main(["opt", str(folder / "*.absent"), "-o", str(tmp_path / "out")]) == 1
    assert "*.absent: no file matches" in capsys.readouterr().err


@pytest.mark.parametrize("obstacle", ["open", "read-only"])
def test_a_file_that_may_not_be_replaceable_stays_whole(tmp_path, obstacle):
    """Windows refuses both. Either way the file is whole, the exit code tells which it is, and nothing is left over."""
    target = tmp_path / "shader.spv"
    target.write_bytes(AWKWARD)
    target.chmod(0o444 if obstacle == "read-only" else 0o644)
    with open(target if obstacle == "open" else os.devnull, "rb"):
        result = run_spvfast("opt", "--strip-debug", target, "-o", target)
    assert (result.returncode, target.read_bytes() == AWKWARD) in [(0, False), (1, True)]
    assert result.returncode == 0 or b"shader.spv" in result.stderr
    assert os.listdir(tmp_path) == ["shader.spv"]

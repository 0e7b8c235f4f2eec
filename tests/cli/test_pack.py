"""`spvfast pack` and `spvfast unpack`."""

import os
import shutil
import sys

import pytest

import spvfast
from spvfast import pack
from tests.support.tools import ROOT, posix_only, run_spvfast

SHADERS = ROOT / "examples" / "shaders"
BLUR = spvfast.load(SHADERS / "blur.comp.spv")


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def run(tmp_path):
    (tmp_path / "in" / "ü b").mkdir(parents=True)
    shutil.copy(SHADERS / "blur.comp.spv", tmp_path / "in")
    shutil.copy(SHADERS / "mesh.vert.spv", tmp_path / "in" / "ü b")
    # Only Linux takes a name that is not Unicode.
    odd_name = os.fsdecode(b"latin\xe9.spv") if sys.platform == "linux" else "latin.spv"
    shutil.copy(SHADERS / "mesh.frag.spv", tmp_path / "in" / odd_name)
    return lambda *arguments, **options: run_spvfast(*arguments, cwd=tmp_path, **options)


@pytest.mark.parametrize("flags", [[], ["--solid", "--level", "3", "-j", "2"]])
def test_a_tree_comes_back(run, tmp_path, flags):
    assert b"3 files: " in run("pack", "in", "-o", "a.pack", *flags).stderr
    assert pack.open(tmp_path / "a.pack").solid == bool(flags)
    assert run("unpack", "a.pack", "-o", "out").returncode == 0
    assert tree(tmp_path / "out") == tree(tmp_path / "in")


def test_pipes_names_and_the_list(run, tmp_path):
    data = run("pack", "in", "-o", "-").stdout
    assert run("unpack", "-", "blur.comp.spv", "-o", "-", stdin=data).stdout == BLUR.to_bytes()
    assert run("unpack", "-", "--list", stdin=data).stdout.decode().splitlines()[::2] == [
        "blur.comp.spv",
        "ü b/mesh.vert.spv",
    ]
    assert run("unpack", "-", "-o", "-", stdin=data).returncode == 2
    result = run("unpack", "-", "blur.comp.spv", "blur", "-o", "out", stdin=data)
    assert (result.returncode, (tmp_path / "out").exists()) == (1, False)
    assert b"<stdin>: the pack has no module named 'blur'" in result.stderr


def test_if_changed(run, tmp_path):
    for command, output in [(["pack", "in", "-o", "a.pack"], "a.pack"), (["unpack", "a.pack"], "blur.comp.spv")]:
        run(*command)
        os.utime(tmp_path / output, (0, 0))
        assert run(*command, "--if-changed").returncode == 0
        assert (tmp_path / output).stat().st_mtime == 0


def test_one_bad_input_leaves_the_old_pack(run, tmp_path):
    (tmp_path / "a.pack").write_bytes(b"old")
    (tmp_path / "in" / "bad.spv").write_bytes(b"text")
    result = run("pack", "in", "-o", "a.pack")
    assert (result.returncode, (tmp_path / "a.pack").read_bytes()) == (1, b"old")
    assert b"bad.spv: word 0" in result.stderr
    assert b"no pack was written" in result.stderr


def test_inputs_that_clash(run):
    assert b"would both be named 'blur.comp.spv'" in run("pack", "in", SHADERS, "-o", "a.pack").stderr
    assert b"would overwrite the input" in run("pack", "in/blur.comp.spv", "-o", "in/blur.comp.spv").stderr


@posix_only
def test_nothing_is_written_outside_the_folder(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "link").symlink_to(tmp_path / "in")
    (tmp_path / "out" / "dangling").symlink_to(tmp_path / "new")
    bad = ["../up", "a/../../up", str(tmp_path / "absolute"), "link/x", "link/new/x", "dangling", "..", "a/", "./good"]
    pack.write(tmp_path / "out" / "a.pack", dict.fromkeys([*bad, "a.pack", "good", "good/below", "x" * 999], BLUR))
    before = tree(tmp_path)
    result = run("unpack", "out/a.pack", "-o", "out")
    assert (result.returncode, result.stderr.count(b"is not a path within out")) == (1, len(bad))
    assert b"would overwrite the pack itself" in result.stderr
    assert tree(tmp_path) == {**before, "out/good": BLUR.to_bytes()}


def test_a_name_does_not_steer_the_terminal(run, tmp_path):
    pack.write(tmp_path / "a.pack", {"../\x1b[2J": BLUR})
    for result in [run("unpack", "a.pack", "--list"), run("unpack", "a.pack")]:
        assert b"[2J" in result.stdout + result.stderr
        assert b"\x1b" not in result.stdout + result.stderr


def test_a_cut_pack_is_named(run, tmp_path):
    (tmp_path / "a.pack").write_bytes(pack.to_bytes({"a": BLUR})[:-1])
    result = run("unpack", "a.pack")
    assert result.returncode == 1
    assert result.stderr.startswith(b"spvfast: a.pack: the pack is truncated")

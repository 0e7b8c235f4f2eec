"""Trees, -j, --if-changed and @FILE mean the same on every command."""

import os
import shutil
from pathlib import Path

import pytest

import spvfast
from spvfast.cli import main
from tests.support import spirv_tools
from tests.support.tools import ROOT, posix_only, run_python, run_spvfast

SHADERS = ROOT / "examples" / "shaders"
BLUR, VERTEX = SHADERS / "blur.comp.spv", SHADERS / "mesh.vert.spv"
SWAP = ["--rebind", "0:0=0:1,0:1=0:0"]  # Doing this twice undoes it.


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/deep").mkdir(parents=True)
    shutil.copy(BLUR, "in/a.spv")
    shutil.copy(VERTEX, "in/deep/b.vert.spv")


def slashed(text):
    return text.replace(os.sep, "/")


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def bindings(path):
    return [found.name for found in spvfast.reflect(spvfast.load(path)).descriptors]


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        ("opt --strip-debug", ".spv"),
        ("dis", ".spvasm"),
        ("cfg", ".dot"),
        ("info", ".info.txt"),
        ("reflect", ".txt"),
        ("reflect --json", ".json"),
        ("harden", ".spv"),
        ("wgsl", ".wgsl"),
    ],
)
def test_a_tree_gives_what_each_file_gives_and_current_outputs_are_left_alone(command, suffix):
    assert main([*command.split(), "in", "-o", "out"]) == 0
    for name in "a", "deep/b.vert":
        assert main([*command.split(), str(Path(f"in/{name}.spv")), "-o", "single"]) == 0
        assert Path(f"out/{name}{suffix}").read_bytes() == Path("single").read_bytes()
    current, stale = Path(f"out/a{suffix}"), Path(f"out/deep/b.vert{suffix}")
    stale.write_bytes(bytes(stale.stat().st_size))
    for path in current, "single":
        os.utime(path, (1, 1))
    assert main([*command.split(), "in", "-o", "out", "--if-changed"]) == 0
    assert main([*command.split(), str(Path("in/deep/b.vert.spv")), "-o", "single", "--if-changed"]) == 0
    assert (current.stat().st_mtime, os.stat("single").st_mtime) == (1, 1)
    assert stale.read_bytes() == Path("single").read_bytes()


def test_a_tree_of_text_is_assembled():
    for path in Path("in").rglob("*.spv"):
        path.with_suffix(".spvasm").write_text(spirv_tools.disassemble(path.read_bytes()))
    assert main(["as", "in", "-o", "out", "--target-env", "spv1.3"]) == 0
    for name in "a.spv", "deep/b.vert.spv":
        expected = spirv_tools.assemble(Path(f"in/{name}asm").read_text(), "spv1.3")
        assert Path(f"out/{name}").read_bytes()[12:] == expected[12:]


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("command", ["reflect --format c", "opt --specialize RADIUS:3 --missing ignore", "check"])
@posix_only
def test_worker_processes_give_the_same_files_and_messages(command, method):
    for number in range(40):
        shutil.copy(BLUR, f"in/{number}.spv")
    Path("in/bad.spv").write_bytes(b"nothing here")
    program = f"import multiprocessing as m, spvfast.cli as c; m.set_start_method({method!r}); exit(c.main())"
    results = [run_python("-c", program, *command.split(), "in", "-q", "-j", jobs, "-o", jobs) for jobs in "12"]
    assert [result.returncode for result in results] == [1, 1]
    assert results[0].stderr == results[1].stderr and b"in/bad.spv: word 0" in results[0].stderr
    assert files_in("1") == files_in("2") and len(files_in("2")) == 42


def test_text_is_joined_under_headings(capsys):
    assert main(["dis", "in"]) == 0
    printed = capsys.readouterr().out
    assert [line for line in slashed(printed).splitlines() if "in/" in line] == ["; in/a.spv", "; in/deep/b.vert.spv"]
    assert main(["dis", "in", "-o", "all.txt"]) == 0
    assert Path("all.txt").read_text() == printed


def test_link_takes_a_folder_and_not_its_own_output():
    assert main(["link", "in/a.spv", "in/deep/b.vert.spv", "-o", "expected.spv"]) == 0
    assert main(["link", "in", "-o", "in/all.spv"]) == 0
    os.utime("in/all.spv", (1, 1))
    assert main(["link", "in", "-o", "in/all.spv", "--if-changed"]) == 0
    assert (Path("in/all.spv").read_bytes(), os.stat("in/all.spv").st_mtime) == (Path("expected.spv").read_bytes(), 1)


def test_diff_compares_trees(capsys):
    assert main(["opt", "in", "--canonicalize-ids", "-o", "new"]) == main(["diff", "in", "new"]) == 0
    assert main(["opt", "in/a.spv", *SWAP, "-o", "new/a.spv"]) == 0
    os.rename("new/deep/b.vert.spv", "new/c.spv")
    assert main(["diff", "in", "new"]) == 1
    lines = [line for line in slashed(capsys.readouterr().out).splitlines() if line.startswith(("Only", "---"))]
    assert lines == ["--- in/a.spv", "Only in new: c.spv", "Only in in: deep/b.vert.spv"]


@pytest.mark.parametrize("pattern", ["*.spv", "**/*.spv", "*/*.spv", "deep/**/b.*", "**/d*/**/[bc].*", "./**/.*"])
def test_a_pattern_finds_what_pathlib_finds(pattern):
    Path("in/deep/deeper/.hidden").mkdir(parents=True)
    for name in "deeper/c.spv", "deeper/b.bin", "deeper/.hidden/.d.spv":
        shutil.copy(BLUR, f"in/deep/{name}")
    assert main(["opt", "in", "--glob", pattern, "-o", "out"]) == 0
    assert set(files_in("out")) == {
        path.relative_to("in").as_posix() for path in Path("in").glob(pattern) if path.is_file()
    }


@posix_only
def test_links_to_folders_are_followed_but_not_in_circles():
    shutil.copytree("in/deep", "elsewhere")
    for link, target in ("in/linked", "../elsewhere"), ("in/deep/up", ".."), ("in/results", "../out"), ("in/no", "no"):
        os.symlink(target, link)
    for _ in range(2):
        assert main(["opt", "in", "-o", "out"]) == 0
        assert set(files_in("out")) == {"a.spv", "deep/b.vert.spv", "linked/b.vert.spv"}


DENY_A_FOLDER = """
import sys
from spvfast.cli import main

def deny(name, arguments):  # File modes would not keep out root, who often runs the tests.
    if name == "os.scandir" and "deep" in str(arguments[0]):
        raise PermissionError(13, "Permission denied", arguments[0])

sys.addaudithook(deny)
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("opt -o out", {"a.spv"}),
        ("split -o out", {"a/main.spv"}),
        ("link -o out/all.spv", set()),
        ("info -o out/all.txt", set()),
    ],
)
def test_an_unreadable_folder_is_a_failure(command, written):
    os.mkdir("out")
    result = run_python("-c", DENY_A_FOLDER, *command.split(), "in")
    assert result.returncode == 1 and "in/deep/: Permission denied" in slashed(result.stderr.decode())
    assert set(files_in("out")) == written


def test_an_unreadable_folder_that_the_pattern_does_not_enter_is_no_failure():
    assert run_python("-c", DENY_A_FOLDER, "opt", "in", "--glob", "*.spv", "-o", "out").returncode == 0


@posix_only
def test_in_place_a_file_gets_the_passes_once_however_it_is_reached():
    shutil.copy(BLUR, "in/deep/b.vert.spv")
    os.symlink("a.spv", "in/z.spv")
    os.symlink("deep", "in/same")
    os.link("in/a.spv", "in/hard.spv")
    assert main(["opt", "in", *SWAP, "-o", "in", "-j1"]) == 0
    assert [bindings(f"in/{name}.spv") for name in ("a", "z", "hard", "deep/b.vert")] == [["Target", "Source"]] * 4
    assert os.path.islink("in/z.spv")


def test_an_output_that_is_another_input_is_refused(capsys):
    Path("in/in").mkdir()
    shutil.copy(VERTEX, "in/in/a.spv")
    before = files_in(".")
    assert main(["opt", "in", "-o", "."]) == 1
    assert "in/in/a.spv would overwrite the input in/a.spv" in slashed(capsys.readouterr().err)
    assert files_in(".") == before


@pytest.mark.parametrize(
    "text",
    [
        "--strip-debug\nin/a b's.spv\n-o\nout.spv\n",
        "\ufeff# A comment's quote is no matter.\r\n\r\n--strip-debug\t\"in/a b's.spv\"  -o out.spv\r\n",
        pytest.param("--strip-debug in/a\\ b\\'s.spv @more", marks=posix_only),
    ],
    ids=["one on each line", "from Windows", "from Ninja"],
)
def test_arguments_come_from_a_file(text):
    shutil.copy(BLUR, "in/a b's.spv")
    Path("arguments").write_bytes(text.encode())
    Path("more").write_text("-o out.spv")
    assert main(["opt", "@arguments", "--compact-ids"]) == 0
    assert Path("out.spv").read_bytes() == spirv_tools.optimize(BLUR.read_bytes(), "--strip-debug", "--compact-ids")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"@arguments", b"includes itself"),
        (b"in\n-o 'out", b"line 2: no closing quotation"),
        ("in -o out".encode("utf-16"), b"must be text in UTF-8"),
        (b"\n", b"no input is given"),
    ],
)
def test_a_bad_file_of_arguments_is_explained(data, message):
    Path("arguments").write_bytes(data)
    result = run_spvfast("info", "@arguments")
    assert result.returncode == 2 and message in result.stderr


def test_a_shader_whose_name_starts_with_an_at_sign_is_an_input():
    for name in "@a.spv", "a.spv":
        shutil.copy(BLUR, name)
    assert main(["opt", "@a.spv", "-o", "@out.spv"]) == 0
    assert Path("@out.spv").read_bytes() == BLUR.read_bytes()

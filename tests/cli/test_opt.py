import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import corpus, spirv_tools
from tests.support.tools import ROOT, posix_only, run_spvfast
from tests.support.words import binary, instruction

SAMPLE = ROOT / "examples" / "shaders" / "blur.comp.spv"
FLAGS = ["--strip-debug", "--compact-ids"]


@pytest.fixture
def shipped():
    return spirv_tools.optimize(SAMPLE.read_bytes(), *FLAGS)


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "in" / "deep.spv").mkdir(parents=True)
    for name in ("a.spv", "deep.spv/b.spv", "c.bin"):
        shutil.copy(SAMPLE, tmp_path / "in" / name)
    return tmp_path / "in"


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("flags", [FLAGS, FLAGS[::-1], [*FLAGS, "--target-env=vulkan1.1", "--skip-validation"]])
def test_passes_run_in_the_order_of_their_flags(flags):
    result = run_spvfast("opt", flags[0], "-", *flags[1:], "-o", "-", stdin=SAMPLE.read_bytes())
    assert (result.stdout, result.stderr) == (spirv_tools.optimize(SAMPLE.read_bytes(), *flags[:2]), b"")


def test_a_file_or_a_tree_is_rewritten_in_place(tree, shipped):
    assert run_spvfast("opt", *FLAGS, tree / "c.bin", "-o", tree / "c.bin").returncode == 0
    assert run_spvfast("opt", *FLAGS, ".", "-o", ".", cwd=tree).returncode == 0
    assert files_in(tree) == dict.fromkeys(["a.spv", "deep.spv/b.spv", "c.bin"], shipped)


def test_a_tree_is_mirrored_and_an_earlier_output_is_no_input(tree, shipped):
    for _ in range(2):
        result = run_spvfast("opt", *FLAGS, tree, "-o", tree / "out")
        assert files_in(tree / "out") == {"a.spv": shipped, "deep.spv/b.spv": shipped}
    saved = 2 * (SAMPLE.stat().st_size - len(shipped))
    assert result.stderr.startswith(b"2 files: ")
    assert f"{saved:,} saved".encode() in result.stderr


def test_glob_and_several_files(tree, tmp_path, shipped):
    run_spvfast("opt", *FLAGS, tree, SAMPLE, "--glob", "*.bin", "-o", tmp_path / "out")
    assert files_in(tmp_path / "out") == {"c.bin": shipped, SAMPLE.name: shipped}


def test_the_corpus_is_rewritten(tmp_path):
    assert run_spvfast("opt", *FLAGS, corpus.folder(), "-o", tmp_path).returncode == 0
    assert files_in(tmp_path).keys() == corpus.binaries().keys()


@posix_only
def test_bad_files_are_named_and_the_rest_are_done(tree, tmp_path, shipped):
    (tree / "0\x1b[31m.spv").write_bytes(SAMPLE.read_bytes()[:102])
    (tree / "dangling.spv").symlink_to("nowhere")
    result = run_spvfast("opt", *FLAGS, tree, "-o", tmp_path / "out")
    assert result.returncode == 1
    assert rb"0\x1b[31m.spv: word 25" in result.stderr
    assert b"dangling.spv: the file cannot be read" in result.stderr
    assert files_in(tmp_path / "out") == {"a.spv": shipped, "deep.spv/b.spv": shipped}


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--loop-fusion", "a.spv", "-o", "x"], 2, b"is not supported. The nearest feature: --loop-unroll"),
        (["--strip-debg", "a.spv", "-o", "x"], 2, b"Did you mean --strip-debug?"),
        (["absent.spv", "-o", "x"], 1, b"absent.spv: No such file"),
        (["a.spv", "-o", "absent/x"], 1, b"absent/x: No such file"),
        (["-", "-o", "c.bin"], 1, b"<stdin>: word 0: the input is empty"),
        ([".", "-o", "c.bin"], 1, b"needs a directory"),
        ([".", "-o", "x", "--glob", "*.none"], 1, b"no file in . matches *.none"),
        ([".", "-o", "x", "--glob", "../*"], 2, b"within the directory"),
        (["."], 2, b"-o names"),
        (["a.spv", "deep.spv/../a.spv", "-o", "x"], 1, b"would both be written"),
        ([".", "-o", "x", "-j0"], 2, b"at least 1"),
        (["a.spv", "-o", "x", "--symbol", "code"], 2, b"needs --format c"),
        (["a.spv", "-o", "x", "--format", "c", "--symbol", "class"], 2, b"no name that a C"),
        (["a.spv", "-o", "x", "--format", "c", "--symbol", "a[]; int b"], 2, b"no name that a C"),
        ([".", "-o", "x", "--format", "c", "--symbol", "code"], 2, b"put {name} in --symbol"),
    ],
)
def test_a_failure_is_explained_and_changes_nothing(tree, arguments, code, message):
    before = files_in(tree)
    result = run_spvfast("opt", *arguments, cwd=tree)
    assert (result.returncode, files_in(tree)) == (code, before)
    assert message in result.stderr


def test_if_changed_leaves_a_current_output_alone(tree, tmp_path, shipped):
    run_spvfast("opt", *FLAGS, tree, "-o", tmp_path / "out")
    current, stale = tmp_path / "out" / "a.spv", tmp_path / "out" / "deep.spv" / "b.spv"
    os.utime(current, (1, 1))
    stale.write_bytes(bytes(len(shipped)))
    run_spvfast("opt", *FLAGS, tree, "-o", tmp_path / "out", "--if-changed")
    assert (current.stat().st_mtime, stale.read_bytes()) == (1, shipped)


@posix_only
def test_the_c_array_compiles_to_the_same_bytes(tmp_path, shipped):
    shutil.copy(SAMPLE, tmp_path / '2d "blur"é.spv')
    run_spvfast("opt", *FLAGS, '2d "blur"é.spv', "--format", "c", "-o", "blur.h", cwd=tmp_path)
    program = "int main(void) { return !fwrite(shader_2d_blur_spv, sizeof shader_2d_blur_spv, 1, stdout); }"
    (tmp_path / "main.c").write_text(f'#include <stdio.h>\n#include "blur.h"\n{program}\n')
    subprocess.run(["cc", "-Wall", "-Werror", "main.c"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"], capture_output=True, check=True).stdout == shipped


@posix_only
def test_a_terminal_gets_a_progress_bar(tree, tmp_path):
    reader, terminal = os.openpty()
    subprocess.run([sys.executable, "-m", "spvfast", "opt", tree, "-o", tmp_path / "out"], stderr=terminal, cwd=ROOT)
    assert b"] 1/2" in os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)


INTERRUPT_THE_SECOND_WRITE = """
import os, signal, sys
from spvfast.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda name, args: name == "os.rename" and "b.spv" in args[1] and signal.raise_signal(signal.SIGINT))
sys.exit(main())
"""


def test_ctrl_c_leaves_no_partial_file(tree, tmp_path, shipped):
    command = [sys.executable, "-c", INTERRUPT_THE_SECOND_WRITE, "opt", *FLAGS, tree, "-o", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, cwd=ROOT)
    assert result.returncode == 128 + signal.SIGINT
    assert files_in(tmp_path / "out") == {"a.spv": shipped}


def test_info_summarises_each_file_and_keeps_names_as_text(tmp_path):
    (tmp_path / "odd.spv").write_bytes(binary(instruction(15, 5, 1, b"\x1b[2J\xff")))
    result = run_spvfast("info", "absent.spv", SAMPLE, tmp_path / "odd.spv")
    assert result.returncode == 1
    for fact in (b"SPIR-V 1.3", b"Glslang", b"main (GLCompute)", b"GLSL.std.450", rb"\x1b[2J\udcff (GLCompute)"):
        assert fact in result.stdout


@posix_only
def test_arrays_from_different_folders_fit_one_program(tmp_path):
    for folder in ("sky", "sea"):
        (tmp_path / "in" / folder).mkdir(parents=True)
        shutil.copy(SAMPLE, tmp_path / "in" / folder / "main.spv")
    run_spvfast("opt", "in", "--format", "c", "-o", ".", cwd=tmp_path)
    program = "int main(void) { return sky_main_spv[0] != sea_main_spv[0]; }"
    (tmp_path / "main.c").write_text(f'#include "sky/main.spv.h"\n#include "sea/main.spv.h"\n{program}\n')
    subprocess.run(["cc", "-fsyntax-only", "main.c"], cwd=tmp_path, check=True)


@posix_only
def test_every_input_gets_its_own_array_and_a_header_may_be_included_twice(tmp_path):
    names = ["a/x.spv", "a_x.spv", "天空.frag.spv", "海.frag.spv", "plain.spv"]
    for size, name in enumerate(names):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(binary(*[instruction(0)] * size))
    result = run_spvfast("opt", "in", "--format", "c", "-o", ".", "-q", cwd=tmp_path)
    symbols = [re.search(r"(\w+)\[\]", (tmp_path / f"{name}.h").read_text())[1] for name in names]
    assert symbols[2:] == ["u5929u7a7a_frag_spv", "u6d77_frag_spv", "plain_spv"]
    assert all(symbol.encode() in result.stderr for symbol in symbols[:2])
    lines = [f'#include "{name}.h"' for name in names * 2]
    lines += [f'_Static_assert(sizeof {symbol} == {20 + 4 * size}, "");' for size, symbol in enumerate(symbols)]
    (tmp_path / "main.c").write_text("\n".join(lines))
    subprocess.run(["cc", "-fsyntax-only", "main.c"], cwd=tmp_path, check=True)


@posix_only
def test_two_arrays_of_one_name_do_not_pass_for_one(tmp_path):
    for name, flags in ("a.h", []), ("b.h", FLAGS):
        run_spvfast("opt", *flags, SAMPLE, "--format", "c", "--symbol", "code", "-o", tmp_path / name)
    (tmp_path / "main.c").write_text('#include "a.h"\n#include "b.h"\n')
    assert (
        b"redefinition" in subprocess.run(["cc", "-fsyntax-only", "main.c"], cwd=tmp_path, capture_output=True).stderr
    )


def test_a_symbol_for_a_batch_is_a_template(tree, tmp_path):
    run_spvfast("opt", tree, "--format", "c", "--symbol", "g_{name}", "-o", tmp_path / "out")
    assert "g_deep_spv_b[]" in (tmp_path / "out" / "deep.spv" / "b.spv.h").read_text()


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_a_key_that_no_file_of_a_batch_has_is_named(tmp_path, jobs):
    for number in range(20):
        shutil.copytree(SAMPLE.parent, tmp_path / "in" / str(number))
    flags = """--rebind 0:1=3:0,albedo=2:5,Camera=2:6,albdo=2:7,9:9=2:8,7=8 --specialize LIT:false,0:1,LTI:1,9:1
        --relocate-input uv=8,0=9,vu=10,7=11 --rename-entry-point main=go --rename-entry-point go=run
        --rename-entry-point mian=x --extract-entry-point run --strip-debug --set-spec-const-default-value RADIUS:3"""
    result = run_spvfast("opt", "in", *flags.split(), "--missing", "ignore", "-o", "out", "-q", jobs, cwd=tmp_path)
    assert result.returncode == 0
    assert re.findall(r"warning: (.*) matched nothing", result.stderr.decode()) == [
        *["--rebind albdo", "--rebind 9:9", "--rebind 7", "--specialize LTI", "--specialize 9"],
        *["--relocate-input vu", "--relocate-input 7", "--rename-entry-point mian"],
        "--set-spec-const-default-value RADIUS",
    ]


def test_a_path_that_looks_like_a_flag_follows_two_dashes(tmp_path, shipped):
    shutil.copy(SAMPLE, tmp_path / "-O.spv")
    assert run_spvfast("opt", *FLAGS, "--", "-O.spv", cwd=tmp_path).stdout == shipped


def test_an_empty_output_path_is_refused(tree, tmp_path):
    """As from an unset shell variable. It must not mean the current folder."""
    result = run_spvfast("opt", tree, "-o", "", cwd=tmp_path)
    assert result.returncode == 2 and b"-o is empty" in result.stderr


@posix_only
def test_files_need_no_standard_streams(tmp_path, shipped):
    result = run_spvfast("opt", *FLAGS, SAMPLE, "-o", tmp_path / "out.spv", preexec_fn=lambda: os.closerange(0, 3))
    assert result.returncode == 0 and (tmp_path / "out.spv").read_bytes() == shipped

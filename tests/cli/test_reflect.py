import json

import pytest

import spvfast
from spvfast.cli import main
from tests.support import corpus
from tests.support.tools import ROOT, run_spvfast

BLUR = ROOT / "examples" / "shaders" / "blur.comp.spv"


def test_the_tables_show_each_kind_of_fact():
    lines = [" ".join(line.split()) for line in run_spvfast("reflect", BLUR).stdout.decode().splitlines()]
    for expected in [
        "entry point main (GLCompute)",
        "workgroup size: 64 x 1 x 1",
        "0 0 Source STORAGE_BUFFER 1 Source 0 read",
        "0 1 Target STORAGE_BUFFER 1 Target 0 write",
        "size Size 0 4 read",
        "0 RADIUS i32 2 2",
        "0 0 source array<f32> array stride 4",
    ]:
        assert expected in lines


def test_json_is_to_dict_under_the_given_values():
    data = corpus.case("reflect-spec-sized-arrays")
    printed = json.loads(run_spvfast("reflect", "--json", "--specialize", "0:5", stdin=data).stdout)
    assert printed == spvfast.reflect(spvfast.loads(data), {0: 5}).to_dict()
    assert [(found["count"], found["size"]) for found in printed["descriptors"]] == [(5, None), (1, 176)]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_names_never_reach_the_terminal_as_control_characters(flags):
    data = BLUR.read_bytes()
    for name in b"main", b"Source", b"source", b"RADIUS", b"Size":
        data = data.replace(name, b"\x1b\n\x7f\xff\xc2\x9b"[: len(name)])
    result = run_spvfast("reflect", *flags, stdin=data)
    assert result.returncode == 0
    assert result.stdout.decode("ascii").replace("\n", "").isprintable()
    assert result.stdout.count(b"\n") == run_spvfast("reflect", *flags, BLUR).stdout.count(b"\n")


def test_a_bad_file_is_named_and_the_others_are_still_shown(tmp_path):
    (tmp_path / "bad.spv").write_bytes(b"nothing here")
    result = run_spvfast("reflect", tmp_path / "bad.spv", BLUR)
    assert result.returncode == 1
    assert b"bad.spv" in result.stderr
    assert b"RADIUS" in result.stdout
    assert run_spvfast("reflect", tmp_path / "bad.spv", "-o", tmp_path / "out.txt").returncode == 1
    assert not (tmp_path / "out.txt").exists()
    assert run_spvfast("reflect", "--json", BLUR, BLUR).returncode == 2


def test_the_tables_can_be_made_for_real_files(tmp_path):
    paths = [str(corpus.folder() / name) for name in list(corpus.binaries())[::4]]
    assert main(["reflect", *paths, "-o", str(tmp_path / "all.txt")]) == 0
    assert set(paths) <= set((tmp_path / "all.txt").read_text(encoding="utf-8").splitlines())

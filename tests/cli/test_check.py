import json
import shutil
from pathlib import Path

import pytest

import spvfast
from spvfast.cli import main
from tests.support import corpus
from tests.support.tools import ROOT, compile_glsl

SHADERS = ROOT / "examples" / "shaders"
MESH = [str(SHADERS / f"mesh.{stage}.spv") for stage in ("vert", "frag")]


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code, printed = main(["check", *arguments]), capsys.readouterr()
        return code, [" ".join(line.split()) for line in printed.out.splitlines()], printed.err.splitlines()

    return run


@pytest.fixture
def disagreeing(tmp_path):
    for stage in "vert", "frag":
        source = (corpus.CASES / "glsl" / f"stages-disagree.{stage}").read_text()
        (tmp_path / f"bad.{stage}.spv").write_bytes(compile_glsl(source, stage))
    return "bad.vert.spv", "bad.frag.spv"


def test_stages_that_agree_give_their_layout(check):
    code, lines, complaints = check(*MESH)
    assert (code, complaints) == (0, [])
    assert "0 0 camera UNIFORM_BUFFER 1 80 VERTEX+FRAGMENT" in lines
    assert "1 0 albedo COMBINED_IMAGE_SAMPLER 1 FRAGMENT" in lines
    assert "0 64 VERTEX" in lines


def test_all_four_faults_are_found(check, disagreeing):
    code, _, complaints = check(*disagreeing)
    assert code == 1
    places = [line.split(": ")[1] for line in complaints]
    assert places == ["set 0, binding 0, byte 0", "push constants, byte 0", "SpecId 0", "location 2"]


def test_json_has_the_layout_and_the_faults(check, disagreeing):
    assert check(*disagreeing, "--json", "-o", "report.json")[0] == 1
    report = json.loads(Path("report.json").read_text())
    assert [(row["name"], row["kind"], row["stages"]) for row in report["bindings"]] == [
        ("scene", "UNIFORM_BUFFER", ["VERTEX", "FRAGMENT"])
    ]
    assert [(row["offset"], row["size"]) for row in report["push_constants"]] == [(0, 20), (0, 32)]
    assert [row["spec_id"] for row in report["conflicts"]] == [None, None, 0]
    assert [row["location"] for row in report["mismatches"]] == [2]


@pytest.mark.parametrize(
    "names", ["a.vert.spv a.frag.spv", "a_vs.spv a_ps.spv", "vert.spv frag.spv", "a.b.vert.glsl.spv a.b.frag.glsl.spv"]
)
def test_in_a_tree_the_files_of_one_name_are_a_program(check, disagreeing, names):
    shutil.copytree(SHADERS, "tree")
    for old, new in zip(disagreeing, names.split(), strict=True):
        shutil.move(old, f"tree/{new}")
    code, lines, complaints = check("tree")
    assert (code, len(complaints)) == (1, 4)
    assert "tree/mesh.frag.spv tree/mesh.vert.spv" in lines
    assert check("tree", "--json", "-o", "out")[0] == 1
    assert len(list(Path("out").iterdir())) == 3
    assert json.loads(Path("out/mesh.layout.json").read_text())["conflicts"] == []


def test_what_was_not_compared_is_said(check, disagreeing):
    code, _, complaints = check(*disagreeing, MESH[1])
    assert code == 0 and "2 Fragment stages, so they are not compared" in complaints[0]


def test_entry_points_can_be_chosen(check):
    Path("both.spv").write_bytes(corpus.case("merge-unequal-interface-types"))
    assert check("both.spv")[0] == 1
    assert check("both.spv", "--entry-point", "vertex")[0] == 0
    assert check("both.spv", "--entry-point", "vertx")[::2] == (1, ["spvfast: there is no entry point 'vertx'"])


def test_a_constant_is_given_to_the_stages_that_have_it(check):
    Path("sized.spv").write_bytes(corpus.case("reflect-spec-sized-arrays"))
    Path("plain.spv").write_bytes(spvfast.load(MESH[0]).apply(spvfast.passes.Rebind({0: 5})).to_bytes())
    assert "0 0 SAMPLER 5 COMPUTE" in check("sized.spv", "plain.spv", "--include-unused", "--specialize", "0:5")[1]
    assert check("sized.spv", "--specialize", "TYPO:5")[0] == 1
    assert check(".", "--specialize", "0:5,TYPO:5")[::2] == (
        0,
        ["spvfast: warning: --specialize TYPO matched nothing in any file"],
    )


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("library", "no entry point")])
def test_a_file_that_is_no_stage_is_named(check, name, cause):
    Path("library").write_bytes(corpus.case("link-array-types-b"))
    code, lines, [complaint] = check(MESH[0], name)
    assert (code, lines) == (1, []) and complaint.startswith(f"spvfast: {name}: ") and cause in complaint

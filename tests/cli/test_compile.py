from pathlib import Path

import numpy as np
import pytest

import spvfast
from spvfast.cli import main
from tests.support import spirv_tools
from tests.support.tools import ROOT, run_spvfast
from tests.support.vulkan import run_compute

SCALE = (ROOT / "examples" / "shaders" / "scale.wgsl").read_text(encoding="utf-8")


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        Path("in.wgsl").write_text(text, encoding="utf-8")
        assert main(["compile", "in.wgsl", "-o", "out.spv", *flags]) == 0
        return Path("out.spv").read_bytes()

    return run


@pytest.mark.parametrize(
    ("flags", "factor"),
    [([], 5), (["--fix-overrides"], 2), (["--override", "factor=0.5"], 0.5), (["--override", "0=3"], 3)],
)
def test_an_override_is_a_specialization_constant_unless_it_is_fixed(compiled, flags, factor):
    found = run_compute(compiled(SCALE, *flags), {0: np.float32([1, 4])}, specialization={0: np.float32(5)})
    assert found[0].tolist() == [factor, 4 * factor]


@pytest.mark.parametrize(
    ("flags", "expected"), [([], 2), (["--out-of-range=zero"], 0), (["--out-of-range=unchecked"], 77)]
)
def test_the_bounds_policy(compiled, flags, expected):
    text = """
        struct Data { result: u32, pair: array<u32, 2>, canary: u32 }
        @group(0) @binding(0) var<storage, read_write> data: Data;
        @compute @workgroup_size(1) fn main() { data.result = data.pair[data.result]; }"""
    assert run_compute(compiled(text, *flags), {0: np.uint32([2, 1, 2, 77])})[0][0] == expected


def test_the_entry_point_and_the_version(compiled):
    text = "@compute @workgroup_size(1) fn plain() {} @compute @workgroup_size(1) fn wide() { _ = subgroupAdd(1); }"
    for flags, version, names in [
        ([], (1, 3), ["plain", "wide"]),
        (["-e", "plain"], (1, 0), ["plain"]),
        (["--entry-point", "wide", "--target-env", "vulkan1.2"], (1, 5), ["wide"]),
    ]:
        module = spvfast.loads(compiled(text, *flags))
        assert (module.version, [entry.name for entry in module.entry_points]) == (version, names)


def test_debug_information_has_the_lines_and_the_text(compiled):
    data = compiled("\ufeff" + SCALE, "-g")
    spirv_tools.validate(data, "vulkan1.0")
    text = spirv_tools.disassemble(data)
    assert 'OpString "in.wgsl"' in text and "OpSource WGSL" in text and "numbers[id.x] *= factor;" in text
    assert text[: text.index("OpFMul")].rpartition("OpLine")[2].split()[1:3] == ["8", "9"]


def test_an_error_shows_its_line_and_writes_nothing(tmp_path):
    result = run_spvfast("compile", "-o", tmp_path / "out.spv", stdin=b"fn f() {\n\tlet x = 1u + 1i; // \x1b[2J\n}")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert result.stderr.decode().splitlines() == [
        "<stdin>:2:13: cannot apply + to u32 and i32; they must match",
        "    2 |     let x = 1u + 1i; // \\x1b[2J",
        "      |                ^",
    ]


def test_a_tree_goes_on_after_a_bad_file(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    for name, text in {"bad": "enable magic;", "deep/good": SCALE + " " * 2**16}.items():
        (tmp_path / "in" / f"{name}.wgsl").write_text(text)
    result = run_spvfast("compile", "in", "-o", "out", "-j", "2", cwd=tmp_path)
    assert result.returncode == 1 and b"bad.wgsl:1:8: spvfast lacks the extension `magic`" in result.stderr
    assert [path.name for path in tmp_path.glob("out/**/*.spv")] == ["good.spv"]


def test_what_cannot_be_checked_or_run_is_said(compiled, capfd):
    compiled("@group(0) @binding(0) var all_of: binding_array<texture_2d<f32>>;")
    errors = capfd.readouterr().err
    assert "there is no entry point" in errors and "binding_array has no length" in errors

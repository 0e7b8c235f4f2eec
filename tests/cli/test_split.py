import shutil

from spvfast import Op
from tests.support import corpus, spirv_tools
from tests.support.shaders import compute_text
from tests.support.tools import run_python, run_spvfast
from tests.support.validity import friendly_text
from tests.support.words import binary, instruction


def with_entry_points(*names):
    entries = "\n".join(f'OpEntryPoint GLCompute %main "{name}"' for name in names)
    return spirv_tools.assemble(compute_text().replace('OpEntryPoint GLCompute %main "main"', entries))


def test_equal_names_are_told_apart_by_stage(tmp_path):
    data = corpus.case("split-entry-points-same-name")
    result = run_spvfast("split", "-o", "parts", "--rename", "go", stdin=data, cwd=tmp_path)
    assert result.stdout.split() == [b"parts/main.fragment.spv", b"parts/main.vertex.spv"]
    for stage in ("Fragment", "Vertex"):
        part = (tmp_path / "parts" / f"main.{stage.lower()}.spv").read_bytes()
        spirv_tools.validate(part, "vulkan1.2")
        (entry,) = [line.split() for line in friendly_text(part).splitlines() if "OpEntryPoint" in line]
        assert (entry[1], entry[3]) == (stage, '"go"')


def test_every_name_becomes_its_own_safe_file(tmp_path):
    files = {
        "a::b::main": "a_b_main.glcompute.spv",
        "A/b/main": "A_b_main.glcompute.2.spv",
        "../../up": "_up.spv",
        "": "_.spv",
        "NUL": "_NUL.spv",
        "-rf": "_rf.spv",
        "x" * 400: "x" * 120 + ".spv",
    }
    assert run_spvfast("split", "-o", tmp_path / "out", stdin=with_entry_points(*files)).returncode == 0
    assert {path.name for path in tmp_path.rglob("*")} == {"out", *files.values()}
    for name, file in files.items():
        assert f'"{name}"' in friendly_text((tmp_path / "out" / file).read_bytes())


def test_the_input_is_not_overwritten(tmp_path):
    data = with_entry_points("other", "main")
    (tmp_path / "main.spv").write_bytes(data)
    result = run_spvfast("split", "main.spv", cwd=tmp_path)
    assert result.returncode == 1 and b"would overwrite the input" in result.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"main.spv": data}


def test_a_module_without_entry_points_is_an_error(tmp_path):
    result = run_spvfast("split", stdin=corpus.case("link-array-types-b"), cwd=tmp_path)
    assert result.returncode == 1 and b"no entry point" in result.stderr


def test_standard_output_is_no_folder(tmp_path):
    result = run_spvfast("split", "-o", "-", stdin=corpus.case("split-entry-points-same-name"), cwd=tmp_path)
    assert result.returncode == 2 and not list(tmp_path.iterdir())


def test_two_entry_points_of_one_name_and_stage_are_found_before_anything_is_written(tmp_path):
    result = run_spvfast("split", stdin=with_entry_points("first", "twice", "twice"), cwd=tmp_path)
    assert result.returncode == 1 and b"'twice'" in result.stderr and not list(tmp_path.iterdir())


def test_each_module_of_a_tree_gets_a_folder(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    for name in "a.spv", "deep/b.spv", "...spv":
        (tmp_path / "in" / name).write_bytes(with_entry_points("one", "two"))
    (tmp_path / "in" / "bad.spv").write_bytes(b"nothing here")
    result = run_spvfast("split", "in", "-o", "out", cwd=tmp_path)
    assert result.returncode == 1 and b"bad.spv" in result.stderr
    expected = [f"out/{folder}/{part}.spv" for folder in ("...spv.parts", "a", "deep/b") for part in ("one", "two")]
    assert result.stdout.decode().split() == expected
    assert all((tmp_path / path).is_file() for path in expected)


PEAK_MEMORY = """
import re, sys
from spvfast.cli import main
assert main(["split", "-q", "-j2", "-o", sys.argv[1]]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def test_parts_are_not_kept_in_memory(tmp_path):
    def peak_kilobytes(count):
        """Each part has a megabyte of source text."""
        entries = [instruction(Op.EntryPoint, 5, 1, b"entry%d" % number) for number in range(count)]
        text = [instruction(Op.SourceExtension, b"x" * 250_000)] * 4
        function = instruction(Op.Function, 2, 1, 0, 3), instruction(Op.FunctionEnd)
        return int(run_python("-c", PEAK_MEMORY, tmp_path, stdin=binary(*entries, *text, *function), check=True).stdout)

    assert peak_kilobytes(100) - peak_kilobytes(10) < 30_000
    assert (tmp_path / "entry99.spv").stat().st_size > 1_000_000
    shutil.rmtree(tmp_path)

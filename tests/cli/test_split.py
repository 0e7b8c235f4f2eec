from tests.support import corpus, spirv_tools
from tests.support.shaders import compute_text
from tests.support.tools import run_spvfast
from tests.support.validity import friendly_text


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

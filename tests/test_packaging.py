import shutil
import subprocess
import sys
import tomllib

import spvfast
from tests.support.tools import ROOT


def test_an_unbuilt_checkout_says_how_to_build_it(tmp_path):
    shutil.copytree(ROOT / "spvfast", tmp_path / "spvfast", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    # Without site-packages, where an editable install would supply the extensions.
    result = subprocess.run([sys.executable, "-ES", "-c", "import spvfast"], cwd=tmp_path, capture_output=True)
    assert b"Run `pip install -e .`" in result.stderr


def test_the_version_is_that_of_the_metadata():
    assert spvfast.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


TYPED_PROGRAM = """
import spvfast
from spvfast import BuiltIn, Op, passes

module = spvfast.load("a.spv").apply(passes.StripDebug(keep_names=True))
reveal_type(BuiltIn.from_u32(0))
reveal_type(module.find(Op.Name, spvfast.Op.Line)[0].result_id)
BuiltIn.Positon
passes.StripDebug(keep=True)
"""


def test_a_type_checker_sees_the_names_that_load_lazily(tmp_path):
    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", tmp_path / "program.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "spvfast.enums.BuiltIn | None" in report
    assert "Id | None" in report
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["8", "9"], report

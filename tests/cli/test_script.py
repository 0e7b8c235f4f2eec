"""The `spvfast` script ends its process without Python's usual cleaning up, which must lose nothing."""

import pytest

from tests.support.tools import ROOT, run_python, run_spvfast

SHADER = ROOT / "examples" / "shaders" / "blur.comp.spv"


def run_script(*arguments, before=""):
    return run_python("-c", f"{before}\nimport sys\nfrom spvfast.__main__ import run\nsys.exit(run())", *arguments)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["dis", SHADER], 0),
        (["opt", "-O", SHADER, "-o", "-"], 0),
        (["val", "--target-env", "opencl1.2", SHADER], 1),
        (["val", "missing.spv"], 1),
        (["opt", "--rebind"], 2),
        (["opt", "--help"], 0),
    ],
)
def test_it_says_what_a_run_that_ends_in_the_usual_way_does(arguments, code, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    found, expected = run_script(*arguments), run_spvfast(*arguments)
    assert found.stdout or found.stderr
    assert (found.returncode, found.stdout, found.stderr) == (code, expected.stdout, expected.stderr)


def test_a_handler_for_the_exit_is_still_called_and_finds_the_real_gettext():
    handler = "import atexit; atexit.register(lambda: print(__import__('gettext').NullTranslations.__name__))"
    assert run_script("val", SHADER, before=handler).stdout.split() == [b"NullTranslations"]

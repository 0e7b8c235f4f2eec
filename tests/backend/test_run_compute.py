"""The example that takes a kernel from numpy arrays to numpy arrays, run as a user runs it."""

from tests.support import lavapipe
from tests.support.tools import ROOT, run_python


def test_saxpy_runs_on_the_device_that_is_found(monkeypatch, tmp_path):
    for name, value in lavapipe.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
    result = run_python(ROOT / "examples" / "run_compute.py", cwd=tmp_path)
    assert result.returncode == 0, result.stderr.decode()
    assert b"100,000 results agree with numpy" in result.stdout
    assert b"Validation Error" not in result.stdout

"""Where the independent judges are. `scripts/test` installs them; without them, the tests that need them skip."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from .recording import recorded

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("SPVFAST_TOOLS", ROOT / ".tools" / "judges"))
HEADERS = Path(os.environ.get("SPVFAST_HEADERS", ROOT / ".tools" / "headers"))
TEST_DATA = Path(os.environ.get("SPVFAST_TEST_DATA", ROOT.parent / "shared"))

# A process gets one C++ runtime. The judges need theirs, which is newer than the system's that numpy would load.
for runtime in TOOLS.glob("lib/libstdc++.so.6"):
    ctypes.CDLL(str(runtime))

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's signals, links, file names or tools")


def installed(relative, prefix=TOOLS):
    """The path of a file from conda-forge."""
    path = prefix / relative
    if not path.exists():
        pytest.skip(f"{path} is missing; scripts/test installs it where micromamba or conda exists")
    return path


def run_tool(name, *arguments, stdin=b"", check=True):
    """Run a judge such as spirv-link or glslang."""
    command = [installed(f"bin/{name}"), *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
    assert not check or result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
    return result


def run_python(*arguments, stdin=b"", **options):
    """Run a fresh interpreter that imports this checkout's spvfast."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=120, **options)


def run_spvfast(*arguments, stdin=b"", **options):
    """Run the command as a user does. Whatever happens, there must be no traceback."""
    result = run_python("-m", "spvfast", *arguments, stdin=stdin, **options)
    assert b"Traceback" not in result.stderr, result.stderr.decode(errors="replace")
    return result


@recorded
def compile_glsl(source, stage="comp", target="vulkan1.1", flags=()):
    """The binary that glslang makes of a shader."""
    with TemporaryDirectory() as folder:
        output = Path(folder) / "shader.spv"
        options = ["--target-env", target, "--stdin", "-S", stage, *flags]
        run_tool("glslang", "-V", *options, "-o", output, stdin=source.encode())
        return output.read_bytes()

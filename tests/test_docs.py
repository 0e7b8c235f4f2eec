"""Every Python and shell block of the manual runs, page by page, in a scratch folder with a copy of examples/."""

import os
import re
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest

from spvfast.cli import main
from tests.support import lavapipe
from tests.support.tools import ROOT, installed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LANGUAGES = ("python", "sh", "text", "json", "cython", "c")
# These set up or run the tests themselves, and CI runs them.
SET_UP = re.compile(r"^(pip install \S+( && |$)|scripts/.*)", re.MULTILINE)


def program_of(page):
    """One script, so that each block sees the names and files of those before it."""
    parts = []
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        assert language in LANGUAGES, f"a block of {page.name} is marked {language!r}"
        if language == "python":
            parts.append(code)
        elif language == "sh":
            parts.append(f"__import__('subprocess').run(['bash', '-ec', {SET_UP.sub('', code)!r}], check=True)")
    return "\n".join(parts)


def outputs_of(page):
    """A text block that directly follows code shows what that prints. A line of three dots leaves something out."""
    for before, block in pairwise(BLOCK.finditer(page.read_text(encoding="utf-8"))):
        if before[1] in ("python", "sh") and block[1] == "text" and block.start() - before.end() <= 2:
            yield from re.split(r"^ *\.\.\.\n", block[2], flags=re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path):
    program = program_of(page)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    command = tmp_path / "bin" / "spvfast"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m spvfast "$@"\n')
    command.chmod(0o755)
    folders = [command.parent, os.path.dirname(sys.executable), os.environ["PATH"]]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    if re.search(r"spirv-\w+ |glslang ", program):
        folders.append(installed("bin"))
    if "run_compute" in program:
        environment |= lavapipe.environment()
    environment["PATH"] = os.pathsep.join(map(str, folders))
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    for shown in outputs_of(page):
        assert shown in (result.stdout + result.stderr).decode(errors="replace")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!https?:)([^)#]+)", re.sub("`[^`]*`", "", prose))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_command_lines_for_users_of_other_tools_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, sample in [("a.spv", "blur.comp.spv"), ("b.spv", "mesh.vert.spv"), ("a.wgsl", "scale.wgsl")]:
        shutil.copy(ROOT / "examples" / "shaders" / sample, name)
    lines = re.findall(r"\| `spvfast ([^`]+)` \|", (ROOT / "docs" / "from-other-tools.md").read_text(encoding="utf-8"))
    assert len(lines) > 20
    assert [line for line in lines if main(line.split()) != 0] == ["diff a.spv b.spv"]  # They do differ.

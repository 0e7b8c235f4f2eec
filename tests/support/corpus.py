"""Real third-party modules, read in place from beside the checkout, and our own cases."""

from functools import cache

import pytest

from . import spirv_tools
from .tools import ROOT, TEST_DATA

FOLDER = TEST_DATA / "corpus"
CASES = ROOT / "tests" / "cases"
SMALL = 8192


def folder():
    if not FOLDER.is_dir():
        pytest.skip(f"the third-party corpus is not at {FOLDER}; scripts/fetch_test_data.py downloads it")
    return FOLDER


@cache
def binaries():
    """The bytes of each binary, by its relative path."""
    return _read("*.spv")


@cache
def texts():
    """The bytes of each assembly text, by its relative path."""
    return _read("*.spvasm")


def _read(pattern):
    files = {path.relative_to(FOLDER).as_posix(): path.read_bytes() for path in sorted(folder().rglob(pattern))}
    assert files
    return files


def case_text(name):
    return (CASES / f"{name}.spvasm").read_text(encoding="utf-8")


def case(name):
    """The binary that spirv-as makes of a case, for the version that its first line states."""
    text = case_text(name)
    return spirv_tools.assemble(text, text.partition("\n")[0].removeprefix("; target-env: "))


def case_names():
    return sorted(path.stem for path in CASES.glob("*.spvasm"))

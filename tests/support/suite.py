"""The modules of SPIRV-Tools' unit tests, with spirv-val's verdicts. They are read in place, like the corpus."""

import tarfile
from functools import cache

import pytest

from .tools import TEST_DATA

FOLDER = TEST_DATA / "suites"


def folder():
    if not FOLDER.is_dir():
        pytest.skip(f"the third-party suites are not at {FOLDER}")
    return FOLDER


@cache
def _files():
    if not (path := folder() / "validation.tar.xz").exists():
        pytest.skip(f"the validation suite is not at {path}")
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def _with_verdict(verdict, environment):
    head, *rows = (line.split("\t") for line in _files()["verdicts.tsv"].decode().splitlines())
    return {row[0]: _files()[row[0]] for row in rows if row[head.index(environment)] == verdict}


@cache
def valid(environment="spv1.6"):
    """The bytes of each module that is valid for "spv1.6" or "vulkan1.3", by path."""
    return _with_verdict("valid", environment)


@cache
def invalid(environment="spv1.6"):
    return _with_verdict("invalid", environment)

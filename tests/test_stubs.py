"""The stubs are what type checkers and the pin of the public API know of the native code, so they must be true."""

import re
import subprocess
import sys

from tests.support import stubs
from tests.support.tools import ROOT

# Constructors have the test below. The rest exists only for type checkers.
UNSEEN = re.compile(r"\.(__init__|__new__) is inconsistent|\.(Data|__buffer__|_error) is not present at runtime")


def test_stubtest_finds_no_difference():
    options = ["--concise", "--ignore-missing-stub", "--ignore-disjoint-bases"]
    command = [sys.executable, "-m", "mypy.stubtest", "spvfast._native", *options]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert report.stderr == ""
    assert [line for line in report.stdout.splitlines() if not UNSEEN.search(line)] == []


def test_constructors_take_what_their_stubs_say():
    declared, real = stubs.constructors(), stubs.source_constructors()
    assert "keep_names=False" in declared["StripDebug"]
    assert declared == {name: real.get(name) for name in declared}

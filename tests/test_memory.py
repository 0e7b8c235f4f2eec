"""What modules hold, and what the library leaves behind in its host."""

import sys

import pytest

from tests.support.tools import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it asks glibc how much memory is in use")

IN_USE = """
import ctypes, spvfast
from spvfast import passes

class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "arena a b c mapped d e used f g".split()]

mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Heap
in_use = lambda: mallinfo().used + mallinfo().mapped
"""
HELD = """
from tests.support import shapes
from tests.support.words import spread_ids

sample = spvfast.load("examples/shaders/blur.comp.spv")
large = spvfast.loads(shapes.ordinary(2_000_000))
padding = f'OpSourceExtension "{"x" * 200_000}" OpName'
bloated = spvfast.assemble(spvfast.disassemble(sample).replace("OpName", padding, 10))
canonical, far = passes.CanonicalizeIds(), spread_ids(sample, 1_000_003)

def asked(module):
    module.definition(9), len(module)
    return module

MAKERS = {
    "loaded": lambda: spvfast.loads(bytearray(sample)),
    "canonical": lambda: asked(canonical(sample)),
    "large canonical": lambda: asked(canonical(large)),
    "far ids": lambda: asked(spvfast.loads(bytearray(far))),
    "small result": lambda: asked(passes.StripDebug()(bloated)),
    "batch": lambda: asked(spvfast.Pipeline(passes.StripDebug(), canonical).map([bloated], workers=1)[0]),
}
for name, make in MAKERS.items():
    size = make().nbytes
    before = in_use()
    held = [make() for _ in range(20)]
    print(name, (in_use() - before) // 20, 3 * size + 1000, sep=":")
    del held
"""
FREED = """
import spvfast, sys
from tests.support.operations import resident

before = resident("VmRSS")
blocks = [bytes([n]) * 2_000_000 for n in range(100)]
last = bytes([1]) * 2_000_000
del blocks
print(resident("VmRSS") - before)
"""


def test_a_held_module_costs_at_most_three_times_its_bytes(monkeypatch):
    monkeypatch.setenv("PYTHONMALLOC", "malloc")
    rows = [line.split(":") for line in run_python("-c", IN_USE + HELD, check=True).stdout.decode().splitlines()]
    assert len(rows) == 6
    assert [row for row in rows if not 0 < int(row[1]) <= int(row[2])] == []


def test_memory_that_the_host_frees_goes_back_to_the_system():
    assert int(run_python("-c", FREED, check=True).stdout) < 10_000_000

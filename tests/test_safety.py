"""Mutated input, leaks and failed allocations. CI also runs the mutations under AddressSanitizer."""

import sys
from random import Random

import pytest

from tests.support import fuzz_targets
from tests.support.tools import run_python

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="asks glibc and /proc")


def mutate_text(data, random):
    tokens = data.split(b" ")
    odd = [b'"', b"\\", b"!0", b"%", b"=", b"-0x1p", b"\xff", b"1e999", b"%4294967295", b"|", b"", b"\0"]
    tokens[random.randrange(len(tokens))] = random.choice(tokens if random.randrange(2) else odd)
    return b" ".join(tokens)


@pytest.mark.parametrize(("name", "runs"), [("binary", 1000), ("assembly", 4000), ("linker", 4000)])
def test_mutated_input_gives_a_sound_result_or_an_error(name, runs):
    target, random = fuzz_targets.TARGETS[name], Random(0)
    mutate = mutate_text if name == "assembly" else fuzz_targets.mutate_words
    seeds = fuzz_targets.seeds(target)
    for _ in range(runs):
        data = random.choice(seeds)
        for _ in range(random.randint(1, 3)):
            data = mutate(data, random)
        target(data)


LEAK = """
import ctypes, gc, sys, spvfast
from spvfast import passes
from tests.support import corpus
from tests.support.words import binary, instruction, spread_ids

class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f used g h".split()]

def in_use():
    sys._clear_type_cache()  # It holds on to the names of attributes that were looked up.
    gc.collect()
    ask = ctypes.CDLL(None).mallinfo2
    ask.restype = Heap
    return ask().used + ask().mapped + 32 * sys.getallocatedblocks()

text = corpus.case_text("dead-code-keeps-workgroup-size")
module = spvfast.assemble(text)
data, sparse, opaque = module.to_bytes(), spread_ids(module, 100_000), binary(instruction(60000, 1))
ship = spvfast.Pipeline(
    passes.StripDebug(), passes.EliminateDead(), passes.Deduplicate(), passes.CanonicalizeIds(), passes.CompactIds()
)
strip, compact = passes.StripDebug(), passes.CompactIds()
collide, absent = passes.RemapIds({1: 2}), passes.ExtractEntryPoint("absent")
quick = [
    lambda: spvfast.loads(data).uses(1),
    lambda: spvfast.loads(data[:-4] + bytes(4)),
    lambda: spvfast.loads(sparse + sparse[20:]),
    lambda: ship(module).to_bytes(),
    lambda: len(ship(spvfast.loads(sparse))),
    lambda: len(module.apply(strip, compact)),
    lambda: ship(spvfast.loads(opaque)),
    lambda: collide(module),
    lambda: absent(module),
    lambda: module[5].operands,
    lambda: spvfast.disassemble(module),
    lambda: spvfast.disassemble(spvfast.loads(opaque)),
    lambda: spvfast.assemble(text),
    lambda: spvfast.assemble('OpName %a "open'),
    lambda: spvfast.link([module]),
    lambda: spvfast.link([module, module]),
]
slow = [
    lambda: ship.map([data, opaque, b"", sparse], workers=1, on_error="return"),
    lambda: spvfast.reflect(module).to_dict(),
    lambda: module.edit().finish(),
    lambda: spvfast.Builder().type_int(32, "wrong"),
    lambda: module.apply(passes.Specialize({5: 2}, freeze=True), passes.TrimCapabilities()).words,
]

def run(rounds):
    for call in (quick * 100 + slow) * rounds:
        try:
            call()
        except spvfast.Error:
            pass
    return (len(quick) * 100 + len(slow)) * rounds

run(5)
before = in_use()
calls = run(670)
print(calls, in_use() - before)
"""


@on_linux
def test_a_million_calls_leak_nothing():
    calls, growth = map(int, run_python("-c", LEAK, check=True).stdout.split())
    assert calls > 1_000_000
    # The smallest block, lost on each of the rarest calls, would be 21 KB.
    assert growth < 16_000


STARVE = """
import resource, spvfast
from tests.support import shapes
from tests.support.operations import OPERATIONS, resident

def use_up_free_memory():
    # The heap has holes, which would serve a request whatever the limit.
    held = []
    resource.setrlimit(resource.RLIMIT_AS, (resident("VmSize"), -1))
    try:
        while True:
            held.append(bytes(60_000))
    except MemoryError:
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    return held

data = shapes.ordinary(4_000_000)
for name, operation in OPERATIONS.items():
    given, outcomes = operation.prepare(data), set()
    operation.run(operation.prepare(shapes.ordinary(2000)))
    ballast = use_up_free_memory()
    for megabytes in (1, 6, 10, 14, 20, 400):
        resource.setrlimit(resource.RLIMIT_AS, (resident("VmSize") + megabytes * 1_000_000, -1))
        try:
            operation.run(given)
            outcomes.add("done")
        except MemoryError:
            outcomes.add("starved")
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    del ballast
    print(name, *sorted(outcomes))
"""


@on_linux
def test_a_failed_allocation_is_a_memory_error(monkeypatch):
    # Otherwise glibc keeps freed blocks, and serves later requests from them whatever the limit.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")
    lines = run_python("-c", STARVE, check=True).stdout.decode().splitlines()
    assert len(lines) >= 20
    assert [line for line in lines if not line.endswith(" done starved")] == []

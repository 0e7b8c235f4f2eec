"""Threads share modules, passes and reflection. On a free-threaded Python they really run at the same time."""

import re
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import spvfast
from spvfast import passes
from tests.support import shapes, words
from tests.support.tools import ROOT, run_python

THREADS = 8
SHIP = spvfast.Pipeline(passes.StripDebug(), passes.EliminateDead(), passes.CanonicalizeIds())
JOBS = [
    lambda module: SHIP(module).to_bytes(),
    lambda module: [len(module.uses(instruction.id)) for instruction in module if instruction.result_id],
    lambda module: [instruction.operands for instruction in module],
    lambda module: [module.value_of(constant.id) for constant in module.find(spvfast.Op.Constant)],
    lambda module: [block.id for function in module.functions for block in function.blocks],
    lambda module: (module.opcodes.tolist(), module.offsets.tolist(), hash(module)),
    lambda module: spvfast.reflect(module).to_dict(),
    lambda module: spvfast.assemble(spvfast.disassemble(module)).to_bytes(),
]


def fresh_modules():
    """Each builds its tables on first use: a pass's result has no index yet, and sparse ids have no table."""
    loaded = [spvfast.load(path) for path in sorted((ROOT / "examples" / "shaders").glob("*.spv"))]
    loaded.append(spvfast.loads(shapes.ordinary(20_000)))
    sparse = [spvfast.loads(words.spread_ids(module, 1000)) for module in loaded]
    return [*loaded, *sparse, *map(passes.CompactIds(), sparse)]


def test_threads_that_share_modules_and_passes_get_what_one_thread_gets():
    expected = [[job(module) for job in JOBS] for module in fresh_modules()]
    together = threading.Barrier(THREADS, timeout=60)

    def work(module, first):
        together.wait()
        results = {number % len(JOBS): JOBS[number % len(JOBS)](module) for number in range(first, first + len(JOBS))}
        return [results[number] for number in range(len(JOBS))]

    with ThreadPoolExecutor(THREADS) as pool:
        for module, wanted in zip(fresh_modules(), expected, strict=True):
            assert list(pool.map(work, [module] * THREADS, range(THREADS))) == [wanted] * THREADS


def test_no_native_function_takes_the_gil_just_to_return():
    """Cython does that in a `nogil` function that has a Python variable, even if only its error path uses it."""
    sources = list((ROOT / "build" / "cython").rglob("*.c"))
    if not sources:
        pytest.skip("the extensions were not built in this checkout")
    last_steps = re.compile(r"__pyx_L0:;\s*__pyx_gilstate_save = __Pyx_PyGILState_Ensure")
    assert [path.name for path in sources if last_steps.search(path.read_text())] == []


EVERY_EXTENSION = """
import importlib, pkgutil, sys, spvfast._native as native
names = [found.name for found in pkgutil.walk_packages(native.__path__, "spvfast._native.")]
print(len([importlib.import_module(name) for name in names]) > 20, getattr(sys, "_is_gil_enabled", lambda: True)())
"""


def test_no_extension_turns_the_gil_on():
    has_gil = not sysconfig.get_config_var("Py_GIL_DISABLED")
    assert run_python("-c", EVERY_EXTENSION, check=True).stdout.decode().split() == ["True", str(has_gil)]

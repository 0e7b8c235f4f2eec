"""Ten times the module may take fifteen times as long, and memory stays a small multiple of its size."""

import sys
from functools import cache, partial

import pytest

from tests.support import shapes
from tests.support.operations import OPERATIONS, SLOW_OPERATIONS
from tests.support.tools import run_python
from tests.support.words import binary, instruction

MEGABYTE = 1_000_000
MOST = 15
BOUNDED = [name for name, operation in OPERATIONS.items() if operation.memory]
ordinary = cache(lambda megabytes: shapes.ordinary(megabytes * MEGABYTE))


def runs(name, *binaries):
    operation = (OPERATIONS | SLOW_OPERATIONS)[name]
    return [partial(operation.run, operation.prepare(data)) for data in binaries]


@pytest.mark.parametrize(("name", "size"), [(name, 1) for name in OPERATIONS] + [(name, 10) for name in BOUNDED])
def test_time_by_size(growth, name, size):
    growth(f"{name}, {size} to {10 * size} MB", *runs(name, ordinary(size), ordinary(10 * size)), most=MOST, rounds=5)


@pytest.mark.parametrize("shape", shapes.AWKWARD, ids=lambda shape: shape.__name__)
@pytest.mark.parametrize("name", OPERATIONS)
def test_time_on_awkward_shapes(growth, name, shape):
    label = f"{name}, {shape.__name__.replace('_', ' ')}, 10,000 to 100,000"
    growth(label, *runs(name, shape(10_000), shape(100_000)), most=MOST, rounds=5)


@pytest.mark.parametrize("shape", [shapes.ordinary, *shapes.AWKWARD], ids=lambda shape: shape.__name__)
@pytest.mark.parametrize("name", SLOW_OPERATIONS)
def test_time_of_the_ir(growth, name, shape):
    size = MEGABYTE if shape is shapes.ordinary else 10_000
    label = f"{name}, {shape.__name__.replace('_', ' ')}, {size:,} to {10 * size:,}"
    growth(label, *runs(name, shape(size), shape(10 * size)), most=MOST, rounds=2)


@pytest.mark.parametrize(("id", "bound"), [(3_999_999, 4_000_000), (1, 0xFFFFFFFF)], ids=["high id", "huge bound"])
@pytest.mark.parametrize("name", ["loads", "strip + dead code + compact", "strip + canonicalize", "disassemble"])
def test_time_of_a_tiny_module_with_huge_numbers(growth, name, id, bound):
    def repeated(id, bound):
        data = binary(instruction(17, 1), instruction(14, 0, 1), instruction(19, id), bound=bound)
        return lambda: [OPERATIONS[name].run(data) for _ in range(1000)]

    growth(f"{name}, id {id} and bound {bound} against 1 and 2", repeated(1, 2), repeated(id, bound), most=MOST)


MEASURED = {f"{size} MB": partial(ordinary, size) for size in (1, 10, 100)}
MEASURED |= {shape.__name__.replace("_", " "): partial(shape, 100_000) for shape in shapes.AWKWARD}


@pytest.fixture(scope="module", params=MEASURED)
def file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / request.param
    path.write_bytes(MEASURED[request.param]())
    yield path
    path.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("name", BOUNDED)
def test_memory(report, file, name):
    result = run_python("-m", "tests.support.operations", name, file, check=True)
    size, most = file.stat().st_size, OPERATIONS[name].memory
    taken = max(int(result.stdout) - MEGABYTE, 0) / size
    report(f"{name}, memory, {file.name}", f"1 MB + {taken:.2f}x the module", f"<= {most}x", taken <= most)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("name", [name for name in OPERATIONS | SLOW_OPERATIONS if name not in BOUNDED])
def test_memory_that_need_only_be_linear(report, tmp_path, name):
    def taken(megabytes):
        given = (OPERATIONS | SLOW_OPERATIONS)[name].prepare(ordinary(megabytes))
        (tmp_path / "input").write_bytes(given.encode() if isinstance(given, str) else given)
        return int(run_python("-m", "tests.support.operations", name, tmp_path / "input", check=True).stdout)

    small, large = taken(1), taken(10)
    figure = f"{large / small:.3g}x ({large / MEGABYTE:.0f} MB against {small / MEGABYTE:.0f} MB)"
    report(f"{name}, memory, 1 to 10 MB", figure, f"<= {MOST}x", large <= MOST * small)

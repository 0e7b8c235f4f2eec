import itertools
import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

import spvfast
from spvfast import Op, ParseError, Pipeline, UnsupportedError
from spvfast.passes import CompactIds, Pass, StripDebug
from tests.support import spirv_tools
from tests.support.tools import ROOT, run_python
from tests.support.words import binary, instruction

PATHS = sorted((ROOT / "examples" / "shaders").glob("*.spv"))
SHIP = Pipeline(StripDebug(), CompactIds())
OPAQUE = binary(instruction(60000, 1))


@cache
def shipped():
    return [spvfast.loads(spirv_tools.optimize(path.read_bytes(), "--strip-debug", "--compact-ids")) for path in PATHS]


def unchanged(module):
    return module


def test_any_function_is_a_pass_and_sees_the_work_so_far():
    seen = []
    pipeline = Pipeline(
        StripDebug(), lambda module: seen.append(module.find(Op.Name)) or module, Pipeline(CompactIds())
    )
    assert pipeline(spvfast.load(PATHS[0])) == shipped()[0]
    assert seen == [[]]


def test_a_subclass_of_a_native_pass_is_not_bypassed():
    class Refusing(StripDebug):
        def __call__(self, module):
            raise UnsupportedError("no")

    with pytest.raises(UnsupportedError):
        Pipeline(Refusing()).map(PATHS)


def test_common_slips_are_explained():
    with pytest.raises(TypeError, match=r"such as StripDebug\(\)"):
        Pipeline(StripDebug)
    with pytest.raises(TypeError, match="returned NoneType"):
        spvfast.load(PATHS[0]).apply(lambda module: None)
    with pytest.raises(TypeError, match="iterable"):
        SHIP.map(str(PATHS[0]))
    with pytest.raises(spvfast.Error, match="'raise' or 'return'"):
        SHIP.imap(PATHS, on_error="ignore")


def test_repr_and_pickle_keep_the_options():
    pipeline = pickle.loads(pickle.dumps(Pipeline(StripDebug(keep_names=True), CompactIds())))
    assert repr(pipeline) == "Pipeline(StripDebug(keep_names=True), CompactIds())"


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("pipeline", [SHIP, Pipeline(SHIP, unchanged)], ids=["native", "mixed"])
def test_map_takes_paths_buffers_and_modules_in_order(pipeline, workers):
    forms = [str, lambda path: path, lambda path: path.read_bytes(), spvfast.load, lambda path: np.fromfile(path, "u4")]
    inputs = [form(path) for form in forms for path in PATHS] * 40
    assert pipeline.map(iter(inputs), workers=workers) == shipped() * 200


def test_a_reused_buffer_is_read_when_it_is_handed_over():
    def refill(buffer):
        for path in PATHS * 20:
            buffer[:] = path.read_bytes()
            yield buffer

    assert SHIP.map(refill(bytearray()), workers=2) == shipped() * 20


@pytest.mark.parametrize("pipeline", [SHIP, Pipeline(unchanged, SHIP)], ids=["native", "mixed"])
def test_failures_are_reported_per_input(pipeline, tmp_path):
    inputs = [
        b"junk",
        PATHS[0],
        OPAQUE,
        tmp_path / "absent.spv",
        bytearray(),
        PATHS[0].read_bytes()[:-8] + bytes(8),
    ] * 9
    results = pipeline.map(inputs, workers=2, on_error="return")[-6:]
    assert [type(results[i]) for i in (0, 2, 4, 5)] == [ParseError, UnsupportedError, ParseError, ParseError]
    assert results[1] == shipped()[0]
    assert isinstance(results[3], spvfast.Error)
    assert "No such file" in str(results[3])
    assert results[3].__notes__ == [f"in input 51, {str(inputs[3])!r}"]


def test_raising_yields_the_results_before_the_failure(tmp_path):
    results = SHIP.imap([*PATHS, OPAQUE, b""], workers=2)
    assert list(itertools.islice(results, len(PATHS))) == shipped()
    with pytest.raises(UnsupportedError):
        next(results)
    with pytest.raises(FileNotFoundError):
        SHIP.map([tmp_path / "absent.spv"])


def test_imap_reads_only_a_little_ahead():
    counter = itertools.count()
    endless = (PATHS[0] for _ in counter)
    assert len(list(itertools.islice(SHIP.imap(endless, workers=2), 500))) == 500
    assert next(counter) < 600


def test_threads_that_share_a_module_and_a_pipeline_get_the_same_bytes():
    data = binary(
        *[instruction(Op.Name, id, b"x") for id in range(9000, 0, -1)], instruction(Op.TypeVoid, 77), bound=9001
    )
    module = spvfast.loads(data)
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: (SHIP(module).to_bytes(), len(module.uses(77))), range(200)))
    assert results == {(binary(instruction(Op.TypeVoid, 1), bound=2), 1)}


def check_executor(executor):
    results = SHIP.map([*PATHS, spvfast.load(PATHS[0]), b"junk"] * 10, executor=executor, on_error="return")
    assert results[-5:-1] == [*shipped(), shipped()[0]]
    assert isinstance(results[-1], ParseError)


def test_a_process_pool_is_an_executor():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_executor(pool)


def test_a_dask_cluster_is_an_executor():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        check_executor(client.get_executor())


def test_dask_never_takes_one_batch_for_an_earlier_one(tmp_path):
    distributed = pytest.importorskip("distributed")
    path = tmp_path / "changing.spv"
    with distributed.Client(processes=False, protocol="inproc://", dashboard_address=None) as client:
        executor, submit, held = client.get_executor(), client.submit, []
        # A cluster forgets a task some time after its last future has gone. This makes that time long.
        client.submit = lambda *arguments, **options: held.append(submit(*arguments, **options)) or held[-1]
        with pytest.raises(FileNotFoundError):
            SHIP.map([path] * 20, executor=executor)
        for source, expected in zip(PATHS, shipped(), strict=True):
            path.write_bytes(source.read_bytes())
            assert SHIP.map([path] * 20, executor=executor) == [expected] * 20


WAIT_ON_A_PIPE = """
import signal, sys, spvfast
signal.signal(signal.SIGALRM, signal.default_int_handler)
results = spvfast.Pipeline().imap(sys.argv[1:], workers=2)
next(results)
signal.setitimer(signal.ITIMER_REAL, 0.1)
next(results)
"""


def test_ctrl_c_ends_a_batch_that_waits_on_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert b"KeyboardInterrupt" in run_python("-c", WAIT_ON_A_PIPE, PATHS[0], tmp_path / "pipe").stderr


class Repeat(Pass):
    """It hands nothing to Pass.__init__."""

    def __init__(self, step, times):
        self.steps = [step] * times

    def __call__(self, module):
        return module.apply(*self.steps)


def test_a_plain_subclass_of_pass_pickles_with_its_state():
    assert pickle.loads(pickle.dumps(Pipeline(Repeat(SHIP, 2)))).map(PATHS) == shipped()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda module: module.apply([StripDebug()]), "one per argument"),
        (lambda module: module.save(None), "takes a path or a binary file"),
        (lambda _: spvfast.loads(PATHS[0]), "takes a path or a file"),
        (lambda module: SHIP.map(bytearray(module)), "a single bytearray"),
        (lambda module: SHIP.map([module], workers=1.5), "integer"),
    ],
)
def test_an_argument_of_the_wrong_type_is_explained(call, message):
    with pytest.raises(TypeError, match=message):
        call(spvfast.load(PATHS[0]))


SMALL_STACK = """
import threading, spvfast
from spvfast import passes

module = spvfast.load("examples/shaders/blur.comp.spv")
ship = spvfast.Pipeline(passes.StripDebug(), passes.EliminateDead(), passes.CanonicalizeIds(), passes.CompactIds())
work = lambda: print(spvfast.assemble(spvfast.disassemble(ship(module))).digest())
work()
threading.stack_size(32768)
threading.Thread(target=work).start()
"""


def test_a_thread_with_the_smallest_stack_gets_the_same_result():
    on_main, on_thread = run_python("-c", SMALL_STACK, check=True).stdout.split()
    assert on_main == on_thread

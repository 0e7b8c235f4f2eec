"""`pytest bench` times spvfast and its peer in turns, and ends with the table of ratios. A missed target fails it."""

import gc
import time
from dataclasses import dataclass

import pytest

from tests.support import corpus

ROUNDS = 7


@dataclass
class Row:
    job: str
    figure: str
    target: str
    met: bool


ROWS: list[Row] = []


@pytest.fixture(params=["all", "small", "large"])
def part(request):
    """Which modules of the corpus to time. A few large ones are half its bytes, so they are also timed apart."""
    return request.param


@pytest.fixture
def binaries(part):
    return select(corpus.binaries().values(), part)


def select(files, part):
    return [data for data in files if part == "all" or (len(data) < corpus.SMALL) == (part == "small")]


@pytest.fixture
def best_times(benchmark):
    """The best time of each of two functions, which take turns so that both meet the same noise."""

    def measure(ours, other, rounds=ROUNDS):
        other_times = []

        def run_other():
            gc.collect()
            start = time.perf_counter()
            other()
            other_times.append(time.perf_counter() - start)

        benchmark.pedantic(ours, setup=run_other, rounds=rounds)
        return benchmark.stats.stats.min, min(other_times)

    return measure


@pytest.fixture
def race(benchmark, best_times):
    """Report how many times faster `ours` is than `peer`. With `part`, small modules need two thirds of `must`."""

    def run(job, ours, peer, *, must=None, part=None, rounds=ROUNDS):
        our_time, peer_time = best_times(ours, peer, rounds)
        ratio = peer_time / our_time
        must = must and {"small": must * 2 / 3, "large": None}.get(part, must)
        benchmark.extra_info.update(job=job, part=part, ratio=ratio)
        figure = f"{ratio:.3g}x ({our_time * 1000:.3g} ms against {peer_time * 1000:.4g} ms)"
        label = f"{job}, {part}" if part else job
        ROWS.append(Row(label, figure, f">= {must:.3g}x" if must else "", not must or ratio >= must))

    return run


@pytest.fixture
def growth(best_times):
    """Report how many times longer `large` takes than `small`."""

    def run(job, small, large, *, most, rounds=3):
        large_time, small_time = best_times(large, small, rounds)
        ratio = large_time / small_time
        figure = f"{ratio:.3g}x ({large_time * 1000:.4g} ms against {small_time * 1000:.3g} ms)"
        ROWS.append(Row(job, figure, f"<= {most:g}x", ratio <= most))

    return run


@pytest.fixture
def report():
    """Add a figure that is not a ratio of times."""
    return lambda job, figure, target="", met=True: ROWS.append(Row(job, figure, target, met))


def pytest_sessionfinish(session):
    """A target that is missed fails the run."""
    if session.exitstatus == pytest.ExitCode.OK and not all(row.met for row in ROWS):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ratios")
    job_width = max((len(row.job) for row in ROWS), default=0)
    for row in ROWS:
        verdict = "" if row.met else "MISSED"
        terminalreporter.line(f"{row.job:{job_width}}  {row.figure:42}  {row.target:9} {verdict}".rstrip())

"""Lifting and writing back: the corpus against spirv-opt, and how the time grows."""

import pytest

import spvfast
from spvfast import backend, frontend
from tests.support import shapes, spirv_tools
from tests.support.shaders import PRODUCERS, vulkan_shaders
from tests.support.tools import compile_glsl


def round_trip(data):
    module = spvfast.loads(data)
    return backend.write(frontend.lift(module), backend.Options(version=module.version)).to_bytes()


def lifts(data):
    try:
        return bool(round_trip(data))
    except spvfast.UnsupportedError:
        return False


def test_corpus(race, benchmark, report):
    """No peer lifts and writes in this process. The nearest job is spirv-opt's, which also rewrites every function."""
    files = [data for producer in PRODUCERS for data in vulkan_shaders(producer).values() if lifts(data)]
    race(
        "lift + write / spirv-opt -O",
        lambda: [round_trip(data) for data in files],
        lambda: [spirv_tools.optimize(data, "-O") for data in files],
        rounds=2,
    )
    seconds, size = benchmark.stats.stats.min, sum(map(len, files))
    report(
        "lift + write", f"{len(files)} modules, {size / 1e6:.1f} MB: {seconds:.2f} s, {size / 1e6 / seconds:.2f} MB/s"
    )


def branches(count):
    """One function of loops and selections, in SSA form."""
    statement = "for (int i = 0; i < d[{0}]; i++) {{ if (x > i) x ^= d[i]; else if (x == {0}) break; x += i; }}\n"
    body = "".join(statement.format(n) for n in range(count))
    source = (
        f"#version 450\nlayout(binding = 0) buffer B {{ int d[]; }};\nvoid main() {{ int x = d[0];\n{body} d[0] = x; }}"
    )
    return spirv_tools.optimize(compile_glsl(source), "--ssa-rewrite", "--eliminate-dead-code-aggressive")


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        (shapes.ordinary, 100_000),
        (branches, 100),
        (shapes.call_chain, 1000),
        (shapes.call_chain_with_globals, 1000),
        (shapes.many_types, 5000),
    ],
)
def test_growth(growth, shape, size):
    small, large = shape(size), shape(10 * size)
    growth(f"lift + write: ten times {shape.__name__}", lambda: round_trip(small), lambda: round_trip(large), most=12)

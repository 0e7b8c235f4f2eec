"""Printing WGSL: the corpus, against writing the same modules as SPIR-V, and how the time grows."""

from contextlib import suppress

import pytest

import spvfast
from spvfast import backend, frontend, ir
from tests.support.shaders import PRODUCERS, vulkan_shaders


def test_corpus(race):
    modules = []
    for data in (data for producer in PRODUCERS for data in vulkan_shaders(producer).values()):
        with suppress(spvfast.UnsupportedError):
            ir.to_wgsl(module := frontend.lift(spvfast.loads(data)))
            modules.append(module)
    options = backend.Options(version=(1, 6))
    race(
        f"to_wgsl / backend.write, {len(modules)} modules",
        lambda: [ir.to_wgsl(module) for module in modules],
        lambda: [backend.write(module, options) for module in modules],
        rounds=2,
    )


def one_expression(count):
    b = ir.Builder()
    out = b.storage("out", ir.u32)
    with b.compute():
        value = out.load()
        for step in range(count):
            value = value * 3 + step
        out.store(value)
    return b.finish()


def atomic_members(count):
    b = ir.Builder()
    counters = b.storage("counters", ir.struct("Counters", [ir.StructMember("same", ir.u32)] * count))
    with b.compute():
        for index in range(count):
            b.atomic(ir.AtomicFunction.Add, counters[index], 1)
    return b.finish()


def falling_cases(count):
    b = ir.Builder()
    out = b.storage("out", ir.u32)
    with b.compute(), b.switch(out.load()):
        for label in range(count):
            with b.case(label, fall_through=label < count - 1):
                out.store(out + label)
    return b.finish()


def call_chain(count):
    b, previous = ir.Builder(), lambda: None
    for index in range(count):
        own = b.private(f"global{index}", ir.u32)
        with b.function(f"link{index}") as link:
            own.store(index)
            previous()
        previous = link
    with b.compute():
        previous()
    return b.finish()


@pytest.mark.parametrize(
    ("shape", "size"), [(one_expression, 3000), (atomic_members, 1500), (falling_cases, 1500), (call_chain, 200)]
)
def test_growth(growth, shape, size):
    small, large = shape(size), shape(10 * size)
    growth(f"to_wgsl: ten times {shape.__name__}", lambda: ir.to_wgsl(small), lambda: ir.to_wgsl(large), most=12)

import numpy as np
import pytest

from spvfast import ValidationError, backend, ir
from tests.support.vulkan import run_compute


@pytest.fixture(scope="module")
def module():
    """Each of `width` invocations writes gain * (2 * width + 1), through a shared array of that length."""
    b = ir.Builder()
    width, gain = b.override("width", ir.u32, 2, id=7), b.override("gain", ir.f32)
    enabled = b.override("enabled", ir.bool_, True)
    shared = b.workgroup("shared", ir.Array(ir.f32, b.length_from(2 * width + 1)))
    out = b.storage("out", ir.Array(ir.f32))
    with b.compute(workgroup_size=width), b.if_(enabled):
        lane = b.input(ir.BuiltIn.LocalInvocationIndex)
        shared[2 * lane + 2] = gain * shared.size.astype(ir.f32)
        out[lane] = shared[2 * lane + 2]
    return b.finish()


def run(module, **options):
    return run_compute(backend.write(module), {0: np.zeros(4, np.float32)}, **options)[0].tolist()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"gain": 1}, [5, 5, 0, 0]),
        ({0: 0.5, "width": 3.0}, [3.5, 3.5, 3.5, 0]),
        ({"0": np.float32(2), "7": 1}, [6, 0, 0, 0]),
        ({"gain": 1, "enabled": 0}, [0, 0, 0, 0]),
    ],
)
def test_substitution(module, values, expected):
    fixed = ir.substitute_overrides(module, values)
    assert len(fixed.overrides) == 0 < len(module.overrides)
    assert run(fixed) == expected


def test_specialization_gives_the_same(module):
    assert run(module, specialization={0: np.float32(0.5), 7: np.uint32(3)}) == [3.5, 3.5, 3.5, 0]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "'gain' has no default"),
        ({"gain": float("nan")}, "'gain': nan is not finite"),
        ({"gain": 1e39}, "out of range for f32"),
        ({"gain": 1, "width": -1}, "'width': -1 is out of range for u32"),
        ({"gain": 1, "width": 1.5}, "cannot be a constant of type u32"),
        ({"gain": 1, "width": 0}, "'width' is 0, but gives a size"),
        ({"gian": 1}, "no override 'gian'; the module has 'width', 'gain', 'enabled'"),
    ],
)
def test_bad_values(module, values, message):
    with pytest.raises(ValidationError, match=message):
        ir.substitute_overrides(module, values)


def test_overrides_that_share_an_id_get_one_value():
    module = ir.Module(overrides=ir.Arena([ir.Override("a", ir.u32, 0), ir.Override("b", ir.i32, 0)]))
    constants = ir.substitute_overrides(module, {"a": 5}).constants
    assert [constant.value for constant in constants] == [ir.Literal(ir.u32, 5), ir.Literal(ir.i32, 5)]


def test_a_long_chain_of_derived_overrides():
    b = ir.Builder()
    value = b.override("start", ir.u32, 0)
    for _ in range(3000):
        value += 1
    assert ir.substitute_overrides(b.finish(), {"start": 5}).constants[-1].value.value == 3005

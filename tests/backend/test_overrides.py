"""Overrides, as specialization constants and substituted. Both ways must give what Python computes."""

from dataclasses import replace

import numpy as np
import pytest

from spvfast import BuiltIn, Decoration, Op, UnsupportedError, ValidationError, ir
from tests.support.vulkan import run_compute
from tests.support.writing import count, decorated, decorations, names, valid_from, written


def deriving():
    b = ir.Builder()
    out = b.storage("out", ir.Array(ir.f32))
    n, scale = b.override("n", ir.i32, 7, id=3), b.override("scale", ir.f32, 0.5, id=1)
    flag, byte = b.override("flag", ir.bool_, True, id=0), b.override("byte", ir.u8, 200, id=9)
    integers = [
        n / 2,
        n % 4,
        100 / (n + 5),
        (n.astype(ir.u32) >> 28),
        b.clamp(abs(n), 1, 6),
        b.select(flag & (n > 0), n, -1),
    ]
    others = [byte.astype(ir.i32), scale * n.astype(ir.f32) + 1.0, (scale * 8.0).astype(ir.i32) + n]
    with b.compute():
        for index, value in enumerate(integers + others):
            out[index] = value.astype(ir.f32)
    return b.finish()


DEFAULTS = [3, 3, 8, 0, 6, 7, 200, 4.5, 11]
CHANGED = [-2, -1, 100, 15, 5, -1, 255, -9, 11]


@pytest.mark.parametrize("version", [(1, 0), (1, 6)])
def test_specialization_constants_follow_the_pipeline(version):
    spirv, out = written(deriving(), version), {0: np.zeros(9, np.float32)}
    assert run_compute(spirv, out)[0].tolist() == DEFAULTS
    values = {3: np.int32(-5), 1: np.float32(2), 0: False, 9: np.uint8(255)}
    assert run_compute(spirv, out, specialization=values)[0].tolist() == CHANGED


def test_substituted_values_leave_no_specialization_constant():
    out = {0: np.zeros(9, np.float32)}
    for values, expected in ({}, DEFAULTS), ({3: -5, "scale": 2, "flag": False, "9": 255}, CHANGED):
        spirv = written(deriving(), overrides=values)
        assert run_compute(spirv, out)[0].tolist() == expected
        assert not decorated(spirv, Decoration.SpecId)
    with pytest.raises(ValidationError, match="no override 'm'"):
        written(deriving(), overrides={"m": 1})


def test_each_has_its_id_and_name():
    valid_from((1, 0), deriving())
    spirv = written(deriving(), debug=True)
    ids = {name: decorations(spirv, names(spirv)[name]) for name in ("n", "scale", "flag", "byte")}
    assert ids == {name: {Decoration.SpecId: (i,)} for name, i in (("n", 3), ("scale", 1), ("flag", 0), ("byte", 9))}


def sized(default=4, second_size=None, derive=lambda b, n: b.max(n, 1) * 2):
    b = ir.Builder()
    out, n = b.storage("out", ir.Array(ir.u32)), b.override("n", ir.i32, default)
    shared = b.workgroup("shared", ir.Array(ir.u32, b.length_from(derive(b, n))))
    with b.compute(workgroup_size=(n, 2)):
        i = b.input(ir.BuiltIn.LocalInvocationIndex)
        shared[i] = i + b.input(ir.BuiltIn.WorkGroupSize).x * 100
        b.barrier()
        out[i] = shared[shared.size - 1 - i]
    if second_size:
        with b.compute("second", workgroup_size=second_size):
            pass
    return b.finish()


@pytest.mark.parametrize(("version", "default"), [((1, 0), 4), ((1, 5), None), ((1, 6), 4), ((1, 3), 0), ((1, 6), 0)])
def test_overrides_size_workgroups_and_arrays(version, default):
    spirv = written(sized(default), version)
    found = run_compute(spirv, {0: np.zeros(8, np.uint32)}, specialization={0: np.int32(3)})[0]
    assert found.tolist() == [305, 304, 303, 302, 301, 300, 0, 0]
    built_ins = [decorations(spirv, target)[Decoration.BuiltIn][0] for target in decorated(spirv, Decoration.BuiltIn)]
    assert (BuiltIn.WorkgroupSize in built_ins, count(spirv, Op.ExecutionModeId)) == (
        version < (1, 6),
        version == (1, 6),
    )


def test_two_workgroup_sizes_need_1_6_or_one_entry_point_or_values():
    module = sized(second_size=64)
    with pytest.raises(UnsupportedError, match=r"entry point 'main': a workgroup size from overrides.* SPIR-V 1\.6"):
        written(module, (1, 5))
    written(module, (1, 6))
    written(module, (1, 0), entry_point="main")
    written(module, (1, 0), overrides={})


def test_a_size_that_takes_float_arithmetic_needs_values():
    module = sized(derive=lambda b, n: (n.astype(ir.f32) * 2.0).astype(ir.i32))
    with pytest.raises(UnsupportedError, match=r"global 'shared': .* give the overrides' values"):
        written(module)
    assert run_compute(written(module, overrides={"n": 1}), {0: np.zeros(2, np.uint32)})[0].tolist() == [101, 100]


@pytest.mark.parametrize("scalar", [ir.u32, ir.f32], ids=str)
def test_a_long_chain_of_derivations_needs_no_deep_stack(scalar):
    b = ir.Builder()
    out, value = b.storage("out", scalar), b.override("start", scalar, 1)
    for _ in range(2000):
        value = value + value
    with b.compute():
        out.store(value)
    spirv = written(b.finish(), entry_point="main")
    assert count(spirv, Op.FAdd if scalar is ir.f32 else Op.SpecConstantOp) == 2000


def test_a_derived_override_with_an_id_needs_the_values():
    b = ir.Builder()
    out, tripled = b.storage("out", ir.u32), b.override("base", ir.u32, 2) * 3
    result = tripled + 1
    with b.compute():
        out.store(result)
    module = b.finish()
    with_id = {module.overrides.handles[1]: replace(module.overrides[1], id=7)}
    module = replace(module, overrides=module.overrides.copy(with_id))
    for options in {}, {"entry_point": "main"}:
        with pytest.raises(UnsupportedError, match="cannot take its default from other overrides"):
            written(module, **options)
    for values, expected in ({}, 7), ({7: 10}, 11):
        assert run_compute(written(module, overrides=values), {0: np.uint32([0])})[0] == expected

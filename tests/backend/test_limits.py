"""Limits of SPIR-V that a valid IR module can pass only once it is written."""

import pytest

from spvfast import LimitError, Op, backend, ir
from spvfast.backend import _write
from tests.support.writing import written


def test_the_id_bound(monkeypatch):
    b = ir.Builder()
    with b.compute():
        b.var(ir.f32)
    bound = written(b.finish()).bound
    monkeypatch.setattr(_write, "_MAX_BOUND", bound)  # Four million ids would take minutes.
    written(b.finish())
    monkeypatch.setattr(_write, "_MAX_BOUND", bound - 1)
    with pytest.raises(LimitError, match=f"needs {bound} ids"):
        written(b.finish())


def test_the_globals_of_one_entry_point():
    b = ir.Builder()
    with b.compute():
        for _ in range(49_001):
            b.private("flag", ir.bool_).store(True)
    with pytest.raises(LimitError, match=r"entry point 'main': it uses 49001 globals; from SPIR-V 1\.4"):
        backend.write(b.finish(), backend.Options(version=(1, 4)))


def uniform_of(*last):
    """4,095 matrices that are split into four columns each, and then `last`."""
    types = [ir.Matrix(4, 2)] * 4095 + list(last)
    b = ir.Builder()
    b.uniform("wide", ir.struct("Wide", [ir.StructMember(None, ty) for ty in types], space=ir.AddressSpace.Uniform))
    return b.finish()


def test_the_members_of_a_struct_whose_matrices_are_split():
    [struct] = backend.write(uniform_of(ir.Matrix(3, 2))).find(Op.TypeStruct)
    assert len(struct.operands) == 16_383
    with pytest.raises(LimitError, match=r"global 'wide': .* Wide has 16384 members; the limit is 16383"):
        backend.write(uniform_of(ir.Matrix(4, 2)))


def call_with(count):
    """A pointer that takes two indices, and then `count` numbers."""
    b = ir.Builder()
    grid = b.storage("grid", ir.Array(ir.Array(ir.u32, 2), 2))
    numbers = {f"n{index}": ir.u32 for index in range(count)}
    with b.function("f", {"cell": ir.Pointer(ir.u32, ir.AddressSpace.Storage), **numbers}) as callee:
        callee.arguments[0].store(1)
    with b.compute():
        callee(grid[1][1], *range(count))
    return b.finish()


def test_the_arguments_of_a_clone():
    written(call_with(253))
    with pytest.raises(LimitError, match=r"'main', Call statement: .* 256 arguments; the limit is 255"):
        written(call_with(254))

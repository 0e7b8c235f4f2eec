"""Atomics, barriers and workgroup memory."""

import numpy as np
import pytest

from spvfast import BuiltIn, Capability, Decoration, MemorySemantics, Op, Scope, StorageClass, UnsupportedError, ir
from spvfast.backend import WorkgroupZeroing
from spvfast.ir import Array, AtomicFunction, Barrier
from tests.support.vulkan import StorageImage, run_compute
from tests.support.writing import capabilities, count, decorated, decorations, dtype_of, valid_from, written

MODELS = {
    AtomicFunction.Add: np.add,
    AtomicFunction.Subtract: np.subtract,
    AtomicFunction.Exchange: lambda _, new: new,
    AtomicFunction.And: np.bitwise_and,
    AtomicFunction.InclusiveOr: np.bitwise_or,
    AtomicFunction.ExclusiveOr: np.bitwise_xor,
    AtomicFunction.Min: np.minimum,
    AtomicFunction.Max: np.maximum,
}


@pytest.mark.parametrize(
    ("scalar", "where"),
    [
        (ir.i32, "workgroup"),
        (ir.u32, "image"),
        (ir.i32, "image"),
        *((t, "buffer") for t in (ir.u32, ir.i64, ir.u64, ir.f32)),
    ],
    ids=str,
)
def test_every_atomic_gives_the_old_value_and_leaves_the_new(scalar, where):
    models = dict(list(MODELS.items())[:3]) if scalar is ir.f32 else MODELS
    old, new = np.array([-6, 13]).astype(dtype_of(scalar))
    b = ir.Builder()
    out = b.storage("out", Array(scalar))
    if where == "image":
        texel_format = ir.StorageFormat.R32Sint if scalar is ir.i32 else ir.StorageFormat.R32Uint
        cell = b.resource("cell", ir.Image(image_class=ir.ImageClass.Storage, format=texel_format))
    else:
        cell = (b.storage if where == "buffer" else b.workgroup)("cell", ir.Atomic(scalar))

    def atomic(fun, *value, **compare):
        if where == "image":
            return b.image_atomic(fun, cell, (0, 0), *value, **compare)
        return b.atomic(fun, cell, *value, **compare)

    found, expected = [], []
    with b.compute():
        for fun, model in models.items():
            atomic(AtomicFunction.Store, old.item())
            found += [atomic(fun, new.item()), atomic(AtomicFunction.Load)]
            expected += [old, model(old, new)]
        for compare, results in [] if scalar is ir.f32 else [(2, [1, 0, 1]), (1, [1, 1, 5])]:
            atomic(AtomicFunction.Store, 1)
            found += [*atomic(AtomicFunction.CompareExchange, 5, compare=compare), atomic(AtomicFunction.Load)]
            expected += results
        for index, value in enumerate(found):
            out[index] = value.astype(scalar)
    valid_from((1, 0), b.finish())
    memory = np.zeros((1, 1, 1), dtype_of(scalar))
    resources = {0: np.zeros(len(found), memory.dtype), 1: StorageImage(memory) if where == "image" else memory}
    assert run_compute(written(b.finish()), resources)[0].tolist() == expected


def with_barrier(flags, method="barrier"):
    b = ir.Builder()
    with b.compute():
        getattr(b, method)(Barrier(flags))
    return b.finish()


@pytest.mark.parametrize("method", ["barrier", "memory_barrier"])
def test_every_set_of_barrier_flags_is_valid(method):
    for flags in range(16):
        valid_from((1, 3) if flags & Barrier.SUB_GROUP else (1, 0), with_barrier(flags, method))
    with pytest.raises(UnsupportedError, match=r"Barrier statement: a subgroup barrier needs SPIR-V 1\.3"):
        written(with_barrier(Barrier.SUB_GROUP, method), (1, 2))


@pytest.mark.parametrize(
    ("flags", "execution", "memory", "ordered"),
    [
        (Barrier.NONE, Scope.Workgroup, Scope.Workgroup, "None"),
        (Barrier.WORK_GROUP, Scope.Workgroup, Scope.Workgroup, "AcquireRelease|WorkgroupMemory"),
        (Barrier.SUB_GROUP, Scope.Subgroup, Scope.Subgroup, "AcquireRelease|WorkgroupMemory"),
        (Barrier.STORAGE | Barrier.TEXTURE, Scope.Workgroup, Scope.Device, "AcquireRelease|UniformMemory|ImageMemory"),
    ],
)
def test_a_barrier_orders_what_it_names(flags, execution, memory, ordered):
    spirv = written(with_barrier(flags))
    (barrier,) = spirv.find(Op.ControlBarrier)
    assert list(map(spirv.value_of, barrier.operands)) == [execution, memory, MemorySemantics.from_str(ordered)]


def test_a_uniform_load_gives_every_invocation_the_value_of_one():
    b = ir.Builder()
    out, shared = b.storage("out", Array(ir.u32)), b.workgroup("shared", ir.u32)
    with b.compute(workgroup_size=32):
        i = b.input(ir.BuiltIn.LocalInvocationIndex)
        with b.if_(i == 31):
            shared.store(7)
        out[i] = b.workgroup_uniform_load(shared)
        shared.store(9)
    assert run_compute(written(b.finish()), {0: np.zeros(32, np.uint32)})[0].tolist() == [7] * 32


def reading_stale_memory():
    """Each workgroup reports what it finds, and leaves something else for the next."""
    b = ir.Builder()
    out = b.storage("out", Array(ir.u32))
    shared = b.workgroup("shared", ir.struct("Shared", counter=ir.Atomic(ir.u32), items=Array(ir.u32, 16)))
    b.workgroup("unused", ir.u32)
    with b.function("peek", {"i": ir.u32}, result=ir.u32) as peek:
        b.return_(shared.items[peek.arguments[0]] + shared.counter)
    with b.compute(workgroup_size=16):
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        out[i] = peek(i % 16)
        b.barrier()
        shared.items[i % 16] = 5
        b.atomic_add(shared.counter, 1)
    return b.finish()


@pytest.mark.parametrize("mode", list(WorkgroupZeroing), ids=lambda mode: mode.name)
def test_workgroup_memory_starts_as_zero_unless_that_is_switched_off(mode):
    valid_from((1, 0), reading_stale_memory(), zero_initialize_workgroup_memory=mode)
    spirv = written(reading_stale_memory(), zero_initialize_workgroup_memory=mode)
    assert run_compute(spirv, {0: np.ones(64, np.uint32)}, 4)[0].any() == (mode is WorkgroupZeroing.NONE)
    shared = [v for v in spirv.find(Op.Variable) if v.operands[0] == StorageClass.Workgroup]
    assert [len(variable.operands) for variable in shared] == [1 + (mode is WorkgroupZeroing.Native)] * 2
    assert count(spirv, Op.ControlBarrier) == 1 + (mode is WorkgroupZeroing.Polyfill)


def test_zeroing_reuses_the_invocation_index_and_costs_nothing_without_workgroup_memory():
    def built_ins(uses_memory):
        b = ir.Builder()
        shared = b.workgroup("shared", ir.i32)
        with b.compute():
            if uses_memory:
                shared.store(b.input(ir.BuiltIn.LocalInvocationIndex, ir.i32))
        spirv = written(b.finish())
        return [decorations(spirv, variable)[Decoration.BuiltIn] for variable in decorated(spirv, Decoration.BuiltIn)]

    assert (built_ins(True), built_ins(False)) == ([(BuiltIn.LocalInvocationIndex,)], [])


def test_wide_and_float_atomics_declare_what_they_need_only_when_used():
    def needs(scalar, method):
        b = ir.Builder()
        cell = b.storage("cell", ir.Atomic(scalar))
        with b.compute():
            getattr(b, method)(cell, 1)
        return capabilities(written(b.finish()))

    assert needs(ir.u64, "atomic_add") == {Capability.Int64, Capability.Int64Atomics}
    assert needs(ir.f32, "atomic_sub") == {Capability.AtomicFloat32AddEXT}
    assert needs(ir.f32, "atomic_exchange") == set()


@pytest.mark.parametrize("name", ["Coherent", "Volatile", "Aliased"])
def test_memory_decorations(name):
    b = ir.Builder()
    data = b.storage("data", ir.u32, memory=ir.MemoryDecorations[name.upper()])
    with b.compute():
        data += 1
    spirv = written(b.finish())
    (variable,) = spirv.find(Op.Variable)
    assert set(decorations(spirv, variable)) == {Decoration.DescriptorSet, Decoration.Binding, Decoration[name]}

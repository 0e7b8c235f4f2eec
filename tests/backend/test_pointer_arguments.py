"""Pointers to elements and members as arguments: stand-in variables for locals, and clones for other memory."""

import numpy as np
import pytest

from spvfast import Capability, LimitError, Op, ValidationError, ir
from spvfast.ir import AddressSpace, Array, Pointer
from tests.support.vulkan import Storage, Uniform, run_compute
from tests.support.writing import (
    READ_ZERO_SKIP_WRITE,
    RESTRICT,
    UNCHECKED,
    capabilities,
    count,
    names,
    policies,
    valid_from,
    written,
)

PAIR = ir.struct("Pair", tag=ir.u32, items=Array(ir.u32, 3))


def define_bump(b, space):
    """A function that adds 100 through its pointer, and returns what was there."""
    with b.function("bump", {"place": Pointer(ir.u32, space)}, result=ir.u32) as bump:
        (place,) = bump.arguments
        before = place.load()
        place += 100
        b.return_(before)
    return bump


@pytest.mark.parametrize("space", ["Function", "Private", "WorkGroup", "Storage"])
@pytest.mark.parametrize(
    ("policy", "index", "seen", "items"),
    [(UNCHECKED, 1, 2, [1, 102, 3]), (RESTRICT, 3, 3, [1, 2, 103]), (READ_ZERO_SKIP_WRITE, 3, 0, [1, 2, 3])],
)
def test_elements_and_members_in_every_space(space, policy, index, seen, items):
    b = ir.Builder()
    data, out = b.storage("data", PAIR), b.storage("out", ir.u32)
    variable = {"Private": b.private("private", PAIR), "WorkGroup": b.workgroup("shared", PAIR)}.get(space, data)
    bump = define_bump(b, AddressSpace[space])
    with b.function("outer", {"pair": Pointer(PAIR, AddressSpace[space]), "i": ir.u32}, result=ir.u32) as outer:
        pair, i = outer.arguments
        bump(pair.tag)
        b.return_(bump(pair.items[i]))
    with b.compute():
        variable = b.var(PAIR) if space == "Function" else variable
        variable.store(data)
        out.store(outer(variable, out))
        data.store(variable)
    options = policies(index=policy, buffer=policy)
    valid_from((1, 0), b.finish(), **options)
    spirv = written(b.finish(), **options)
    found = run_compute(spirv, {0: np.uint32([7, 1, 2, 3, 999]), 1: np.uint32([index])})
    assert (found[0].tolist(), found[1].item()) == ([107, *items, 999], seen)
    assert not capabilities(spirv) & {Capability.VariablePointers, Capability.VariablePointersStorageBuffer}


def test_a_stand_in_starts_from_zero_at_every_call_out_of_range():
    b = ir.Builder()
    data, bump = b.storage("data", Array(ir.u32)), define_bump(b, AddressSpace.Function)
    with b.compute():
        local = b.var([1, 2], Array(ir.u32, 2))
        for i in range(3):
            data[i] = bump(local[data[i]])
    spirv = written(b.finish(), **policies(index=READ_ZERO_SKIP_WRITE))
    assert run_compute(spirv, {0: np.uint32([1, 5, 5])})[0].tolist() == [2, 0, 0]


def test_stand_ins_are_named_by_their_keys_one_for_each_type():
    b = ir.Builder()
    data = b.storage("data", ir.vec2u)
    word, real = Pointer(ir.u32, AddressSpace.Function), Pointer(ir.f32, AddressSpace.Function)
    with b.function("swap", {"x": word, "y": word, "scale": real}) as swap:
        x, y, _ = swap.arguments
        old = x.load()
        x.store(y)
        y.store(old)
    with b.function("helper") as helper:
        swap(b.var(PAIR).tag, b.var(ir.u32), b.var(ir.f32))
    with b.compute():
        first, second, scales = b.var(data), b.var(data * 10), b.var(ir.vec2f)
        swap(first[0], second[1], scales[0])
        swap(first[1], second[0], scales[1])
        helper()
        data.store(first)
    spirv = written(b.finish(), debug=True)
    assert run_compute(spirv, {0: np.uint32([1, 2])})[0].tolist() == [20, 10]

    namer = ir.Namer()
    namer.name_module(b.finish())
    key = ir.NameKey
    expected = [namer.assign(key.EntryPointOobLocal(0, ir.u32), "oob"), namer.name("oob")]
    expected += [
        namer.assign(k, "oob") for k in (key.EntryPointOobLocal(0, ir.f32), key.FunctionOobLocal(helper.handle, ir.u32))
    ]
    assert [name for name in names(spirv) if name.startswith("oob")] == expected


def test_shared_memory_is_never_copied_so_atomics_stay_atomic():
    b = ir.Builder()
    totals, bins = b.storage("totals", Array(ir.u32)), b.workgroup("bins", Array(ir.Atomic(ir.u32), 2))
    with b.function("count", {"bin": Pointer(ir.Atomic(ir.u32), AddressSpace.WorkGroup)}) as count_in:
        b.atomic_add(*count_in.arguments, 1)
    with b.compute(workgroup_size=64):
        i = b.input(ir.BuiltIn.LocalInvocationIndex)
        count_in(bins[(i % 4 == 0).astype(ir.u32)])
        b.barrier()
        totals[i % 2] = bins[i % 2]
    assert run_compute(written(b.finish()), {0: np.zeros(2, np.uint32)})[0].tolist() == [48, 16]


def test_pointers_into_uniform_buffers_and_to_runtime_arrays():
    b = ir.Builder()
    frames = b.uniform("frames", Array(ir.struct("Frame", m=ir.mat2x2f), 2))
    out = b.storage("out", Array(ir.f32))
    arguments = {"m": Pointer(ir.mat2x2f, AddressSpace.Uniform), "out": Pointer(Array(ir.f32), AddressSpace.Storage)}
    with b.function("last_gets", arguments) as last_gets:
        matrix, target = last_gets.arguments
        target[target.size - 1] = matrix[1].x + matrix.load()[0].y
    with b.compute():
        last_gets(frames[1].m, out)
    resources = {0: Uniform(np.arange(8, dtype=np.float32)), 1: Storage(np.zeros(4, np.float32), size=12)}
    assert run_compute(written(b.finish()), resources)[1].tolist() == [0, 0, 11, 0]


def test_one_clone_serves_every_element_of_one_array():
    b = ir.Builder()
    first, second, bump = b.storage("first", PAIR), b.storage("second", PAIR), define_bump(b, AddressSpace.Storage)
    with b.compute():
        for place in first.items[0], first.items[2], first.items[first.tag], first.tag, second.tag:
            bump(place)
    assert count(written(b.finish()), Op.Function) == 1 + 3


def test_clones_that_would_multiply_without_end_are_refused():
    b = ir.Builder()
    variables = [b.private(f"v{i}", ir.u32) for i in range(8)]
    arguments, callee = {f"p{i}": Pointer(ir.u32, AddressSpace.Private) for i in range(8)}, None
    for _ in range(40):
        with b.function("shuffle", arguments) as function:
            if callee:
                first, second, *rest = function.arguments
                callee(second, first, *rest)
                callee(second, *rest, first)
        callee = function
    with b.compute():
        callee(*variables)
    with pytest.raises(LimitError, match=r"function 'shuffle', Call statement: .* more clones"):
        written(b.finish())


def test_aliased_arguments_are_refused():
    b = ir.Builder()
    word = Pointer(ir.u32, AddressSpace.Function)
    with b.function("copy", {"target": word, "source": word}) as copy:
        copy.arguments[0].store(copy.arguments[1])
    with pytest.raises(ValidationError, match=r"arguments 0 and 1 of 'copy'.*alias"):
        with b.compute():
            pair = b.var(PAIR)
            copy(pair.tag, pair.items[0])
        written(b.finish())

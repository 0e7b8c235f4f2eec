"""Buffers reached through their addresses."""

import numpy as np
import pytest

from spvfast import Capability, MemoryAccess, Op, UnsupportedError, ir
from spvfast.backend import WorkgroupZeroing
from spvfast.ir import Array, Pointer
from tests.support.vulkan import run_compute
from tests.support.writing import READ_ZERO_SKIP_WRITE, RESTRICT, UNCHECKED, capabilities, policies, valid_from, written

DATA = ir.struct("Data", count=ir.Atomic(ir.u32), fixed=Array(ir.u32, 2), items=Array(ir.u32))


def pushing(*keys):
    return lambda address: np.uint64([address(key) for key in keys])


def test_a_buffer_is_read_and_written_through_its_address():
    b = ir.Builder()
    addresses = b.immediate("addresses", ir.struct("Addresses", source=Pointer(Array(ir.u32)), target=Pointer(DATA)))
    with b.compute(workgroup_size=4):
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        addresses.target.items[i] = addresses.source[i] * 2
        b.atomic_add(addresses.target.count, 1)
    valid_from((1, 0), b.finish())
    spirv = written(b.finish())
    found = run_compute(spirv, {0: np.uint32([1, 2, 3, 4]), 1: np.zeros(7, np.uint32)}, push_constants=pushing(0, 1))
    assert found[1].tolist() == [4, 0, 0, 2, 4, 6, 8]
    assert capabilities(spirv) == {Capability.PhysicalStorageBufferAddresses}
    assert [tuple(store.operands[2:]) for store in spirv.find(Op.Store)] == [(MemoryAccess.Aligned, 4)]
    with pytest.raises(UnsupportedError, match=r"global 'addresses': .* PhysicalStorageBufferAddresses"):
        written(b.finish(), capabilities=[])


@pytest.mark.parametrize("version", [(1, 0), (1, 6)])
def test_a_linked_list_is_built_and_walked(version):
    link = Pointer.forward()
    node = ir.struct("Node", next=link, weights=ir.vec2f)
    link.define(node)
    b = ir.Builder()
    base, out = b.immediate("base", ir.u64), b.storage("out", ir.vec2f)
    with b.function("weights", {"node": link}, result=ir.vec2f) as weights:
        b.return_(weights.arguments[0].load().weights)
    with b.compute():
        nodes = [(base + 16 * index).bitcast(link) for index in range(3)]
        # It ends at real memory, because lavapipe runs a loop's loads once more after the last invocation has left.
        end = base + 48
        for index, following in enumerate([nodes[2], end.bitcast(link), nodes[1]]):
            nodes[index].store(b.make(node, following, (10.0**index, index)))
        current = b.var(nodes[0])
        with b.while_(lambda: current.load().bitcast(ir.u64) != end):
            out += weights(current.load())
            current.store(current.load().next)
    resources = {0: np.zeros(2, np.float32), 1: np.zeros(8, np.uint64)}
    assert run_compute(written(b.finish(), version), resources, push_constants=pushing(1))[0].tolist() == [111, 3]


@pytest.mark.parametrize(
    ("policy", "expected"), [(UNCHECKED, [999, 999]), (RESTRICT, [11, 11]), (READ_ZERO_SKIP_WRITE, [0, 11])]
)
def test_arrays_of_known_length_are_checked_and_an_address_that_escapes_is_clamped(policy, expected):
    b = ir.Builder()
    data, out = b.immediate("data", Pointer(DATA)), b.storage("out", Array(ir.u32))
    with b.compute():
        fixed, index = data.load().fixed, out[0]
        escaped = b.var(b.address_of(fixed[index]))
        out[0], out[1] = fixed[index], escaped.load().load()
    resources = {0: np.uint32([2, 0]), 1: np.uint32([0, 10, 11, 999])}
    found = run_compute(written(b.finish(), **policies(buffer=policy)), resources, push_constants=pushing(1))
    assert found[0].tolist() == expected


@pytest.mark.parametrize("zeroing", [WorkgroupZeroing.Native, WorkgroupZeroing.Polyfill])
def test_variables_that_hold_addresses_start_as_null(zeroing):
    address = Pointer(ir.u32)
    holder = ir.struct("Holder", few=Array(address, 2), many=Array(address, 65))
    b = ir.Builder()
    out, private, shared = (
        b.storage("out", Array(ir.vec2u)),
        b.private("private", holder),
        b.workgroup("shared", address),
    )
    with b.function("nothing", result=address) as nothing:
        pass
    with b.compute():
        local = b.var(Array(address, 3))
        for index, value in enumerate([private.few[1], private.many[64], shared.load(), local[2], nothing()]):
            out[index] = value.bitcast(ir.vec2u)
    valid_from((1, 0), b.finish(), zero_initialize_workgroup_memory=zeroing)
    spirv = written(b.finish(), zero_initialize_workgroup_memory=zeroing)
    assert not run_compute(spirv, {0: np.ones(10, np.uint32)})[0].any()


def test_a_long_ring_of_forward_pointers_needs_no_deep_stack():
    pointers = [Pointer.forward() for _ in range(1200)]
    for pointer, following in zip(pointers, pointers[1:] + pointers[:1], strict=True):
        pointer.define(ir.struct("Link", next=following))
    b = ir.Builder()
    b.immediate("start", pointers[0])
    assert len(written(b.finish()).find(Op.TypeForwardPointer)) == 1200


@pytest.mark.parametrize("space", [ir.AddressSpace.Function, ir.AddressSpace.Private])
def test_an_element_that_holds_an_address_can_be_passed_by_pointer(space):
    address, b = ir.Pointer(ir.u32), ir.Builder()
    given, slots = b.immediate("given", address), ir.Array(address, 2)
    with b.function("fill", {"slot": ir.Pointer(address, space)}) as fill:
        fill.arguments[0].store(given)
    with b.compute():
        held = b.var(slots) if space is ir.AddressSpace.Function else b.private("held", slots)
        fill(held[1])
        held[1].store(7)
    resources = {0: np.zeros(1, np.uint32)}
    found = run_compute(written(b.finish(), (1, 5)), resources, push_constants=lambda of: np.uint64(of(0)))
    assert found[0].tolist() == [7]

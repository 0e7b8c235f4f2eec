"""Cooperative matrices, and the Vulkan memory model that they bring to the whole module."""

import numpy as np
import pytest

from examples.ir import cooperative_matmul
from spvfast import (
    Capability,
    CooperativeMatrixOperands,
    Decoration,
    ImageOperands,
    MemoryAccess,
    MemoryModel,
    MemorySemantics,
    Op,
    Scope,
    UnsupportedError,
    ir,
)
from spvfast.ir import Array, CooperativeMatrix, CooperativeRole
from tests.support import lavapipe
from tests.support.vulkan import Storage, StorageImage, run_compute
from tests.support.writing import READ_ZERO_SKIP_WRITE, capabilities, decorated, dtype_of, policies, valid_from, written

TILE = CooperativeMatrix(8, 8, ir.f32, CooperativeRole.C)


@pytest.fixture
def _device():
    if not lavapipe.device().has("cooperativeMatrix"):
        pytest.skip("lavapipe has cooperative matrices only with 256-bit vectors")


@pytest.mark.usefixtures("_device")
def test_a_tiled_product_equals_numpys():
    m, n, k = 16, 24, 32
    random = np.random.default_rng(0)
    a, b = (random.uniform(-1, 1, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    resources = {0: a, 1: b, 2: np.zeros((m, n), np.float32)}
    spirv = written(cooperative_matmul.build(), (1, 6))
    found = run_compute(spirv, resources, (n // 8, m // 8, 1), push_constants=np.uint32([n, k]))[2]
    np.testing.assert_allclose(found, a.astype(np.float32) @ b.astype(np.float32), atol=1e-4)


@pytest.mark.usefixtures("_device")
@pytest.mark.parametrize(("narrow", "wide"), [(ir.f16, ir.f16), (ir.i8, ir.i32), (ir.u8, ir.u32)], ids=str)
def test_layouts_signs_sums_and_scaling(narrow, wide):
    b = ir.Builder()
    inputs, out = b.storage("inputs", Array(narrow)), b.storage("out", Array(wide))
    tiles = [CooperativeMatrix(8, 8, wide if role is CooperativeRole.C else narrow, role) for role in CooperativeRole]
    with b.compute(workgroup_size=8):
        left = b.cooperative_load(tiles[0], inputs[0], 8, row_major=True)
        right = b.cooperative_load(tiles[1], inputs[64], 8)
        before = b.cooperative_load(tiles[2], out[0], 8, row_major=True)
        product = b.cooperative_multiply_add(left, right, before)
        b.cooperative_store(product * 3 - before + 2 * product + b.zero(tiles[2]), out[0], 8)
    x, y = np.random.default_rng(1).integers(-3, 4, (2, 8, 8)).astype(dtype_of(narrow))
    start = np.arange(64).reshape(8, 8).astype(dtype_of(wide))
    spirv = written(b.finish())
    expected = 5 * (x.astype(start.dtype) @ y.T.astype(start.dtype) + start) - start
    assert run_compute(spirv, {0: np.stack([x, y]), 1: start})[1].T.tolist() == expected.tolist()
    (multiply,) = spirv.find(Op.CooperativeMatrixMulAddKHR)
    assert list(multiply.operands[3:]) == ([CooperativeMatrixOperands(15)] if narrow is ir.i8 else [])


@pytest.mark.usefixtures("_device")
def test_a_tile_that_starts_out_of_range_reads_zero_and_is_not_written():
    b = ir.Builder()
    data = b.storage("data", Array(ir.f32))
    with b.compute(workgroup_size=8):
        b.cooperative_store(b.cooperative_load(TILE, data[0], 8), data[128], 8)
        b.cooperative_store(b.cooperative_load(TILE, data[128], 8), data[64], 8)
    memory = Storage(np.float32([1, 2, 999]).repeat(64), size=512)
    assert run_compute(written(b.finish()), {0: memory})[0][::64].tolist() == [1, 1, 1]
    spirv = written(b.finish(), **policies(buffer=READ_ZERO_SKIP_WRITE))
    assert run_compute(spirv, {0: memory})[0][::64].tolist() == [1, 0, 999]


def test_the_type_lists_rows_first_and_its_role():
    b = ir.Builder()
    with b.compute():
        b.var(CooperativeMatrix(columns=16, rows=4, scalar=ir.f16, role=CooperativeRole.B))
    spirv = written(b.finish())
    (ty,) = spirv.find(Op.TypeCooperativeMatrixKHR)
    assert list(map(spirv.value_of, ty.operands[1:])) == [Scope.Subgroup, 4, 16, 1]


def beside_other_memory_operations():
    b = ir.Builder()
    volatile, coherent = ir.MemoryDecorations.VOLATILE, ir.MemoryDecorations.COHERENT
    data, counter = b.storage("data", Array(ir.f32), memory=coherent), b.storage("counter", ir.u32, memory=volatile)
    texels = ir.Image(image_class=ir.ImageClass.Storage, format=ir.StorageFormat.R32Uint)
    image, shared = b.resource("image", texels, memory=coherent), b.workgroup("shared", Array(ir.f32, 64))
    with b.function("stage") as stage:
        b.cooperative_store(b.cooperative_load(TILE, data[0], 8), shared[0], 8)
    with b.compute(workgroup_size=8):
        i = b.input(ir.BuiltIn.LocalInvocationIndex)
        stage()
        b.atomic_add(counter, 1)
        b.image_store(image, b.vec(i, 0), i)
        b.barrier(ir.Barrier.STORAGE | ir.Barrier.WORK_GROUP | ir.Barrier.TEXTURE)
        data[i] = shared[63 - i] + (counter + b.image_load(image, b.vec(7 - i, 0)).x).astype(ir.f32)
    with b.compute("plain"):
        data[0] = 1.0
    return b.finish()


def test_the_vulkan_memory_model_keeps_barriers_atomics_and_coherence_working():
    valid_from((1, 3), beside_other_memory_operations())
    spirv = written(beside_other_memory_operations(), entry_point="main")
    assert Capability.VulkanMemoryModelDeviceScope not in capabilities(spirv)
    assert not decorated(spirv, Decoration.Coherent) + decorated(spirv, Decoration.Volatile)
    (atomic,), (_, barrier) = spirv.find(Op.AtomicIAdd), spirv.find(Op.ControlBarrier)
    assert list(map(spirv.value_of, atomic.operands[1:3])) == [Scope.QueueFamily, MemorySemantics.Volatile]
    assert MemorySemantics.MakeAvailable | MemorySemantics.MakeVisible in MemorySemantics(
        spirv.value_of(barrier.operands[2])
    )
    non_private = MemoryAccess.NonPrivatePointer
    assert {store.operands[2] for store in spirv.find(Op.Store)} == {
        non_private,
        non_private | MemoryAccess.MakePointerAvailable,
    }
    loads = {load.operands[1] for load in spirv.find(Op.Load) if len(load.operands) > 1}
    assert loads == {non_private, non_private | MemoryAccess.MakePointerVisible | MemoryAccess.Volatile}
    (write,), (read,) = spirv.find(Op.ImageWrite), spirv.find(Op.ImageRead)
    assert write.operands[3] == ImageOperands.NonPrivateTexel | ImageOperands.MakeTexelAvailable
    assert read.operands[2] == ImageOperands.NonPrivateTexel | ImageOperands.MakeTexelVisible


@pytest.mark.usefixtures("_device")
def test_a_kernel_that_mixes_them_runs():
    resources = {0: np.arange(64, dtype=np.float32), 1: np.uint32([0]), 2: StorageImage(np.zeros((1, 8, 1), np.uint32))}
    found = run_compute(written(beside_other_memory_operations()), resources)[0]
    assert found[:8].tolist() == [63 - i + 8 + 7 - i for i in range(8)]


def test_an_entry_point_without_them_keeps_the_ordinary_model():
    spirv = written(beside_other_memory_operations(), (1, 0), entry_point="plain")
    assert [model.operands[1] for model in spirv.find(Op.MemoryModel)] == [MemoryModel.GLSL450]
    assert len(decorated(spirv, Decoration.Coherent)) == 1


def test_a_target_that_lacks_them_is_refused():
    with pytest.raises(UnsupportedError, match=r"function 'stage', expression \d+ \(CooperativeLoad\): .* SPIR-V 1\.3"):
        written(beside_other_memory_operations(), (1, 2))
    with pytest.raises(UnsupportedError, match="needs the capability CooperativeMatrixKHR"):
        written(beside_other_memory_operations(), capabilities=[Capability.VulkanMemoryModel])


def test_the_example_takes_the_tile_size_of_the_device():
    spirv = written(cooperative_matmul.build(16, 32), (1, 6))
    sides = [side for matrix in spirv.find(Op.TypeCooperativeMatrixKHR) for side in matrix.operands[2:4]]
    assert [spirv.definition(side).operands[0] for side in sides] == [16] * 6
    assert next(iter(spirv.find(Op.ExecutionMode))).operands[2:] == (32, 1, 1)

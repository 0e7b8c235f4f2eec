"""Each policy on each kind of access. Every index out of range lands on a canary, which Unchecked must hit."""

import numpy as np
import pytest

from spvfast import GLSLstd450, Op, UnsupportedError, backend, ir
from spvfast.ir import Array
from tests.support.vulkan import Sampler, Storage, StorageImage, TexelBuffer, Texture, Uniform, run_compute
from tests.support.writing import READ_ZERO_SKIP_WRITE, RESTRICT, UNCHECKED, count, policies, valid_from, written

CANARY = 999
CHECKING = [RESTRICT, READ_ZERO_SKIP_WRITE]
each_policy = pytest.mark.parametrize("policy", list(backend.BoundsCheckPolicy), ids=lambda policy: policy.name)
each_checking_policy = pytest.mark.parametrize("policy", CHECKING, ids=lambda policy: policy.name)


def pick(policy, unchecked, restrict, read_zero_skip_write):
    return {UNCHECKED: unchecked, RESTRICT: restrict, READ_ZERO_SKIP_WRITE: read_zero_skip_write}[policy]


class Probe:
    """A kernel that takes its indices from a buffer, and reports numbers in another."""

    def __init__(self):
        self.b = ir.Builder()
        self.indices = self.b.storage("indices", Array(ir.i32), group=1, binding=0)
        self._reports, self._count = self.b.storage("reports", Array(ir.u32), group=1, binding=1), 0

    def report(self, *values):
        for value in values:
            self._reports[self._count] = value.astype(ir.u32)
            self._count += 1

    def run(self, indices, resources=None, **options):
        valid_from((1, 0), self.b.finish(), **options)
        own = {(1, 0): np.int32(indices), (1, 1): np.full(max(self._count, 1), 12345, np.uint32)}
        self.after = run_compute(written(self.b.finish(), **options), own | (resources or {}))
        return self.after[1, 1].tolist()[: self._count]


def four_and_canaries():
    return Storage(np.uint32([10, 11, 12, 13, *[CANARY] * 4]), size=16)


@each_policy
@pytest.mark.parametrize("size", [None, 4], ids=["runtime", "fixed"])
@pytest.mark.parametrize("element", [ir.u32, ir.Atomic(ir.u32)], ids=str)
def test_reads_and_writes_of_a_buffer(policy, size, element):
    probe = Probe()
    data = probe.b.storage("data", Array(element, size))
    with probe.b.compute():
        probe.report(data[probe.indices[0]], data[probe.indices[1]])
        data[probe.indices[0]] = 1
        data[probe.indices[1]] = 2
    assert probe.run([1, 4], {0: four_and_canaries()}, **policies(buffer=policy)) == [11, pick(policy, CANARY, 13, 0)]
    assert probe.after[0].tolist()[:5] == [10, 1, 12, *pick(policy, [13, 2], [2, CANARY], [13, CANARY])]
    spirv = written(probe.b.finish(), **policies(buffer=policy))
    assert count(spirv, Op.AtomicLoad) == count(spirv, Op.AtomicStore) == (0 if element is ir.u32 else 2)


@each_policy
def test_a_literal_index_into_a_runtime_array_is_checked(policy):
    probe = Probe()
    data = probe.b.storage("data", ir.struct("Data", head=ir.u32, items=Array(ir.u32)))
    with probe.b.compute():
        probe.report(data.items[2], data.items[3], data.items.size)
    assert probe.run([0], {0: four_and_canaries()}, **policies(buffer=policy)) == [13, pick(policy, CANARY, 13, 0), 3]


@each_checking_policy
def test_a_negative_index_is_out_of_range(policy):
    probe = Probe()
    data = probe.b.storage("data", Array(ir.u32))
    with probe.b.compute():
        probe.report(data[probe.indices[0]], data[probe.indices[1]])
    assert probe.run([-1, -(2**31)], {0: four_and_canaries()}, **policies(buffer=policy)) == pick(
        policy, 0, [13] * 2, [0] * 2
    )


@each_policy
def test_atomics(policy):
    probe = Probe()
    b, data = probe.b, probe.b.storage("data", Array(ir.Atomic(ir.u32)))
    with b.compute():
        probe.report(b.atomic_add(data[probe.indices[0]], 5))
        probe.report(*b.atomic_compare_exchange(data[probe.indices[1]], 0, 7))
    expected = pick(policy, [CANARY, CANARY, 0], [13, 18, 0], [0, 0, 0])
    assert probe.run([4, 5], {0: four_and_canaries()}, **policies(buffer=policy)) == expected
    assert probe.after[0].tolist()[3:5] == pick(policy, [13, CANARY + 5], [18, CANARY], [13, CANARY])


@each_policy
def test_every_level_of_a_nested_chain(policy):
    probe = Probe()
    row = ir.struct("Row", cells=Array(ir.vec2u, 2), guard=ir.vec2u)
    data = probe.b.storage("data", Array(row))
    with probe.b.compute():
        for start in range(0, 12, 3):
            i, j, k = (probe.indices[start + offset] for offset in range(3))
            probe.report(data[i].cells[j][k])
        data[i].cells[j] = (0, 0)
    memory = np.arange(1, 19, dtype=np.uint32)
    found = probe.run([1, 0, 1, 0, 0, 0, 0, 2, 1, 2, 0, 0], {0: Storage(memory, size=48)}, **policies(buffer=policy))
    assert found == [8, 1, *pick(policy, [6, 13], [4, 7], [0, 0])]
    assert np.flatnonzero(probe.after[0] == 0).tolist() == pick(policy, [12, 13], [6, 7], [])


@each_policy
def test_a_uniform_array(policy):
    probe = Probe()
    data = probe.b.uniform("data", ir.struct("Data", items=Array(ir.vec4u, 2), canary=ir.vec4u))
    with probe.b.compute():
        probe.report(data.items[probe.indices[0]].y)
    memory = Uniform(np.uint32([1, 2, 3, 4, 5, 6, 7, 8, *[CANARY] * 4]))
    assert probe.run([2], {0: memory}, **policies(buffer=policy)) == [pick(policy, CANARY, 6, 0)]


@each_checking_policy
def test_a_computed_column_of_a_split_matrix_follows_the_buffer_policy(policy):
    probe = Probe()
    data = probe.b.uniform("data", Array(ir.struct("Item", m=ir.mat2x2f), 2))
    with probe.b.compute():
        one, five = probe.indices[0], probe.indices[1]
        probe.report(data[one].m[one].y, data[one].m[five].x, data[five].m[0].x)
    found = probe.run([1, 5], {0: Uniform(np.arange(1, 9, dtype=np.float32))}, **policies(buffer=policy))
    assert found == [8, *pick(policy, None, [7, 5], [0, 0])]


@each_policy
def test_workgroup_memory_follows_the_index_policy(policy):
    probe = Probe()
    shared = probe.b.workgroup("shared", ir.struct("Shared", items=Array(ir.u32, 2), canary=ir.u32))
    with probe.b.compute():
        shared.store(probe.b.make(shared.ty, (10, 11), CANARY))
        probe.b.barrier()
        probe.report(shared.items[probe.indices[0]])
        shared.items[probe.indices[1]] = 1
        probe.b.barrier()
        probe.report(shared.items[probe.indices[2]], shared.canary)
    other = RESTRICT if policy is UNCHECKED else UNCHECKED
    expected = pick(policy, [CANARY, 11, 1], [11, 1, CANARY], [0, 11, CANARY])
    assert probe.run([2, 2, 1], **policies(index=policy, buffer=other)) == expected


@each_checking_policy
def test_locals_and_values(policy):
    probe = Probe()
    b = probe.b
    table, private = b.constant("table", [(1, 2), (3, 4)], Array(ir.vec2u, 2)), b.private("private", ir.vec2u, (5, 6))
    with b.compute():
        one, five = probe.indices[0], probe.indices[1]
        local, vector = b.var(table), b.vec(one, five)
        probe.report(table[five].x, table[one][five], local[five].y, private[five], vector[five], vector[one])
        local[five] = (8, 9)
        probe.report(local[1].x)
    assert probe.run([1, 5], **policies(index=policy)) == pick(
        policy, None, [3, 4, 4, 6, 5, 5, 8], [0, 0, 0, 0, 0, 5, 3]
    )


@each_policy
def test_a_local_array_is_checked_in_the_instructions(policy):
    """lavapipe clamps these by itself, so results cannot tell Restrict from Unchecked."""
    b = ir.Builder()
    index = b.storage("index", ir.u32)
    with b.compute():
        local = b.var(Array(ir.u32, 4))
        index.store(local[index] + local[3])
    spirv = written(b.finish(), **policies(index=policy))
    minima = [i for i in spirv.find(Op.ExtInst) if i.operands[1] == GLSLstd450.UMin]
    assert [spirv.value_of(minimum.operands[3]) for minimum in minima] == pick(policy, [], [3], [])
    assert [spirv.value_of(test.operands[1]) for test in spirv.find(Op.ULessThan)] == pick(policy, [], [], [4])


@each_checking_policy
def test_image_loads(policy):
    probe = Probe()
    b = probe.b
    layers = b.resource("layers", ir.Image(scalar=ir.u32, arrayed=True))
    stored = b.resource("stored", ir.Image(image_class=ir.ImageClass.Storage, format=ir.StorageFormat.R32Uint))
    texels = b.resource("texels", ir.Image(ir.ImageDimension.Buffer, scalar=ir.u32))
    with b.compute():
        zero, one, far, negative = (probe.indices[i] for i in range(4))
        for x, layer, level in (
            (one, one, zero),
            (far, zero, zero),
            (negative, zero, zero),
            (zero, far, zero),
            (one, zero, far),
        ):
            texel = b.image_load(layers, b.vec(x, zero), array_index=layer, level=level)
            probe.report(texel.x, texel.w)
        probe.report(b.image_load(stored, b.vec(zero, far)).x, b.image_load(texels, far).x)
    base = np.arange(1, 9, dtype=np.uint32).reshape(2, 2, 2, 1)
    resources = {0: Texture([base, np.uint32([20, 21]).reshape(2, 1, 1, 1)], view="2D_ARRAY"), 1: StorageImage(base[0])}
    found = probe.run([0, 1, 9, -1], resources | {2: TexelBuffer(base[0, 0])}, **policies(image_load=policy))
    # Out of range lavapipe itself gives an alpha of 1, so the zero there comes from the check.
    assert found == [6, 1, *pick(policy, None, [2, 1, 2, 1, 5, 1, 20, 1, 3, 2], [0] * 10)]


def test_an_unchecked_image_load_differs_from_both_policies():
    probe = Probe()
    texture = probe.b.resource("texture", ir.Image(scalar=ir.u32))
    with probe.b.compute():
        probe.report(*probe.b.image_load(texture, probe.b.vec(probe.indices[0], 0)).xw)
    assert probe.run([9], {0: Texture(np.uint32([[[7]]]))}) not in ([7, 1], [0, 0])


@each_policy
def test_binding_arrays(policy):
    """The host binds one more descriptor than the shader declares, and that one is the canary."""
    probe = Probe()
    b, image = probe.b, ir.Image(image_class=ir.ImageClass.Storage, format=ir.StorageFormat.R32Uint)
    buffers = b.storage("buffers", ir.BindingArray(ir.struct("Data", items=Array(ir.u32)), 2))
    textures, images = (
        b.resource("textures", ir.BindingArray(ir.Image(), 2)),
        b.resource("images", ir.BindingArray(image, 2)),
    )
    sampler = b.resource("sampler", ir.Sampler())
    with b.function("width", {"texture": ir.Image()}, result=ir.u32) as width:
        b.return_(b.image_size(*width.arguments).x)
    with b.compute():
        i = probe.indices[0]
        probe.report(buffers[i].items[0], buffers[i].items.size, width(textures[i]))
        probe.report(b.sample(textures[i], (0.5, 0.5), sampler=sampler, level=0).x)
        buffers[i].items[0] = 1
        b.image_store(images[i], (0, 0), 2)
        probe.report(b.image_atomic(ir.AtomicFunction.Add, images[i], (0, 0), 3))
    values = [10, 11, CANARY]
    resources = {
        0: [np.full(size, value, np.uint32) for size, value in enumerate(values, 1)],
        1: [Texture(np.full((1, size, 1), value, np.float32)) for size, value in enumerate(values, 1)],
        2: [StorageImage(np.uint32([[[value]]])) for value in values],
        3: Sampler(),
    }
    found = probe.run([2], resources, **policies(binding_array=policy))
    assert found == pick(policy, [CANARY, 3, 3, CANARY, 2], [11, 2, 2, 11, 2], [0] * 5)
    assert [buffer[0] for buffer in probe.after[0]] == pick(policy, [10, 11, 1], [10, 1, CANARY], values)
    assert [image.item() for image in probe.after[2]] == pick(policy, [10, 11, 5], [10, 5, CANARY], values)


def test_a_binding_array_of_unknown_length_needs_one_from_the_binding_map():
    b = ir.Builder()
    textures, index = b.resource("textures", ir.BindingArray(ir.Image())), b.storage("index", ir.u32)
    with b.compute():
        index.store(b.image_size(textures[index]).x)
    with pytest.raises(UnsupportedError, match=r"entry point 'main', expression \d+ .*binding_array_size"):
        written(b.finish(), **policies(binding_array=RESTRICT))
    spirv = written(
        b.finish(), binding_map={(0, 0): backend.BindingTarget(0, 0, 2)}, **policies(binding_array=RESTRICT)
    )
    resources = {0: [Texture(np.zeros((1, width, 1), np.float32)) for width in (3, 4)], 1: np.uint32([7])}
    assert run_compute(spirv, resources)[1] == 4


@each_policy
def test_an_array_that_an_override_sizes(policy):
    b = ir.Builder()
    data = b.storage("data", Array(ir.u32, b.length_from(b.override("length", ir.i32, 8))))
    with b.compute():
        data[5] = 1
    spirv = written(b.finish(), **policies(buffer=policy))
    found = run_compute(spirv, {0: np.zeros(8, np.uint32)}, specialization={0: np.int32(4)})[0]
    assert np.flatnonzero(found).tolist() == pick(policy, [5], [3], [])

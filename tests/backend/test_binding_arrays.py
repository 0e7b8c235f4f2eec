"""Binding arrays. No judge notices a missing NonUniform, so the decoration is asserted directly."""

import numpy as np
import pytest

from spvfast import Capability, Decoration, Op, ir
from spvfast.ir import BindingArray, Image, ImageClass, ImageDimension, StorageFormat
from tests.support.vulkan import Sampler, Texture, Uniform, run_compute
from tests.support.writing import capabilities, decorated, extensions, valid_from, written

DATA = ir.struct("Data", m=ir.mat2x2f)
ORDER = np.uint32([2, 0, 1, 1, 0, 2, 2, 1])


def marked(spirv):
    return sorted(str(instruction.opcode) for instruction in decorated(spirv, Decoration.NonUniform))


@pytest.mark.parametrize("size", [3, None])
def test_each_invocation_gets_its_own_resources(size):
    b = ir.Builder()
    order, out = b.storage("order", ir.Array(ir.u32)), b.storage("out", ir.Array(ir.vec4f))
    textures, samplers = b.resource("t", BindingArray(Image(), size)), b.resource("s", BindingArray(ir.Sampler(), size))
    combined = b.resource("combined", BindingArray(ir.CombinedImageSampler(Image()), size))
    uniforms, buffers = b.uniform("uniforms", BindingArray(DATA, size)), b.storage("buffers", BindingArray(DATA, size))
    with b.function("outside", {"texture": Image(), "sampler": ir.Sampler()}, result=ir.f32) as outside:
        texture, sampler = outside.arguments
        b.return_(b.sample(texture, (1.25, 0.5), sampler=sampler, level=0).x)
    with b.compute(workgroup_size=8):
        i = b.input(ir.BuiltIn.LocalInvocationIndex)
        n = order[i]
        whole = uniforms[n].load().m[1].y + uniforms[n].m[n % 2].x
        out[i] = b.vec(outside(textures[n], samplers[n]), b.image_load(combined[n], (1, 0)).x, whole, buffers[n].m[0].y)
    valid_from((1, 0), b.finish())
    texels = np.arange(1, 7, dtype=np.float32).reshape(3, 1, 2, 1)
    matrices = np.arange(12, dtype=np.float32).reshape(3, 2, 2)
    resources = {
        0: ORDER,
        1: np.zeros((8, 4), np.float32),
        2: [Texture(texel) for texel in texels],
        3: [Sampler(address=mode) for mode in ("REPEAT", "CLAMP_TO_EDGE", "CLAMP_TO_BORDER")],
        4: [Texture(texel, Sampler()) for texel in texels],
        5: [Uniform(matrix) for matrix in matrices],
        6: list(-matrices),
    }
    spirv = written(b.finish(), (1, 5))
    by_index = [
        [[1, 4, 0][n], 2 * n + 2, matrices[n, 1, 1] + matrices[n, n % 2, 0], -matrices[n, 0, 1]] for n in range(3)
    ]
    assert run_compute(spirv, resources)[1].tolist() == [by_index[n] for n in ORDER]
    assert (Capability.RuntimeDescriptorArray in capabilities(spirv)) == (size is None)
    assert marked(spirv) == [*["AccessChain"] * 7, "Image", *["Load"] * 3, "SampledImage"]


def sampling(index_of):
    b = ir.Builder()
    textures, sampler = b.resource("textures", BindingArray(Image(), 4)), b.resource("sampler", ir.Sampler())
    chosen, out = b.uniform("chosen", ir.u32), b.storage("out", ir.vec4f)
    with b.compute():
        out.store(b.sample(textures[index_of(b, chosen)], (0.5, 0.5), sampler=sampler, level=0))
    return written(b.finish(), (1, 0))


def test_only_a_non_uniform_index_is_decorated_and_only_a_computed_one_needs_a_capability():
    dynamic = {Capability.SampledImageArrayDynamicIndexing}
    literal = sampling(lambda b, chosen: 1)
    assert (marked(literal), capabilities(literal)) == ([], set())
    uniform = sampling(lambda b, chosen: chosen + b.input(ir.BuiltIn.WorkGroupId).x)
    assert (marked(uniform), capabilities(uniform)) == ([], dynamic)
    varying = sampling(lambda b, chosen: chosen + b.input(ir.BuiltIn.GlobalInvocationId).x)
    assert marked(varying) == ["AccessChain", "Load", "SampledImage"]
    assert capabilities(varying) == dynamic | {
        Capability.ShaderNonUniform,
        Capability.SampledImageArrayNonUniformIndexing,
    }
    assert "SPV_EXT_descriptor_indexing" in extensions(varying)


STORED = {"image_class": ImageClass.Storage, "format": StorageFormat.R32Float}
KINDS = {
    "StorageImage": (Image(**STORED), (0, 0)),
    "StorageTexelBuffer": (Image(ImageDimension.Buffer, **STORED), 0),
    "UniformTexelBuffer": (Image(ImageDimension.Buffer), 0),
    "InputAttachment": (Image(image_class=ImageClass.Subpass), None),
    "UniformBuffer": (DATA, None),
    "StorageBuffer": (DATA, None),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_descriptor_declares_its_own_capability(kind):
    b, (element, coordinate) = ir.Builder(), KINDS[kind]
    declare = {"UniformBuffer": b.uniform, "StorageBuffer": b.storage}.get(kind, b.resource)
    array = declare("array", BindingArray(element), **({"input_attachment_index": 0} if "Input" in kind else {}))
    with b.fragment():
        chosen = array[b.input(0, ir.u32)]
        b.output(0, chosen.m[0] if element is DATA else b.image_load(chosen, coordinate))
    valid_from((1, 0), b.finish())
    spirv = written(b.finish())
    assert {Capability[f"{kind}ArrayNonUniformIndexing"], Capability.RuntimeDescriptorArray} <= capabilities(spirv)
    assert [block.opcode for block in decorated(spirv, Decoration.Block)] == [Op.TypeStruct] * (element is DATA)
    assert not decorated(spirv, Decoration.ArrayStride)

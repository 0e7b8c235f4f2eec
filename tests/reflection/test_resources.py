import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import spvfast
from spvfast import Dim, ImageFormat, Op, passes
from spvfast.reflection import DescriptorType, Format, Pointer, Reflection, ShaderStage, merge
from tests.support import corpus, lavapipe, validity, words


def test_every_kind_of_descriptor(glsl):
    facts = glsl(
        """
        layout(binding = 0) uniform sampler a;
        layout(binding = 1) uniform sampler2D b[2][3];
        layout(binding = 2) uniform textureCube c[];
        layout(binding = 3, rgba16f) readonly uniform image3D d;
        layout(binding = 4) uniform samplerBuffer e;
        layout(binding = 5, r32ui) writeonly uniform uimageBuffer f;
        layout(binding = 6) uniform G { int g; };
        layout(binding = 7) readonly buffer H { int x; } h[4];
        layout(set = 1, binding = 0, input_attachment_index = 3) uniform subpassInput i;
        layout(set = 1, binding = 1) uniform accelerationStructureEXT j;
        void main() { textureQueryLevels(samplerCube(c[g], a)); }""",
        "frag",
        extensions="EXT_nonuniform_qualifier EXT_ray_query",
        target="vulkan1.2",
    )
    assert [(d.name, d.set, d.binding, d.kind.name, d.count) for d in facts.descriptors] == [
        ("a", 0, 0, "SAMPLER", 1),
        ("b", 0, 1, "COMBINED_IMAGE_SAMPLER", 6),
        ("c", 0, 2, "SAMPLED_IMAGE", None),
        ("d", 0, 3, "STORAGE_IMAGE", 1),
        ("e", 0, 4, "UNIFORM_TEXEL_BUFFER", 1),
        ("f", 0, 5, "STORAGE_TEXEL_BUFFER", 1),
        ("G", 0, 6, "UNIFORM_BUFFER", 1),
        ("h", 0, 7, "STORAGE_BUFFER", 4),
        ("i", 1, 0, "INPUT_ATTACHMENT", 1),
        ("j", 1, 1, "ACCELERATION_STRUCTURE_KHR", 1),
    ]
    named = {descriptor.name: descriptor for descriptor in facts.descriptors}
    assert (named["d"].image_format, named["d"].image.dim) == (ImageFormat.Rgba16f, Dim.Dim3D)
    assert named["i"].input_attachment_index == 3
    assert [name for name, descriptor in named.items() if descriptor.read_only] == ["d", "h"]
    assert [name for name, descriptor in named.items() if descriptor.write_only] == ["f"]


def test_the_enums_have_vulkans_numbers():
    vulkan = lavapipe.binding()
    newer_than_the_binding = [DescriptorType.TENSOR_ARM]
    for prefix, members in ("DESCRIPTOR_TYPE", DescriptorType), ("FORMAT", Format):
        for member in members:
            assert getattr(vulkan, f"VK_{prefix}_{member.name}", None) == member or member in newer_than_the_binding
    for stage in ShaderStage:
        names = [f"VK_SHADER_STAGE_{stage.name}_BIT{suffix}" for suffix in ("", "_KHR", "_EXT")]
        assert stage in [getattr(vulkan, name, None) for name in names]


def test_aliases_and_a_set_from_a_decoration_group(case):
    as_uint, as_float, other = spvfast.reflect(case("rebind-through-decoration-group")).descriptors
    assert [(d.name, d.set, d.binding) for d in (as_uint, as_float, other)] == [
        ("as_uint", 1, 0),
        ("as_float", 1, 0),
        ("other", 1, 4),
    ]
    assert as_uint.kind == DescriptorType.STORAGE_BUFFER
    assert (as_uint.aliases, as_float.aliases, other.aliases) == ([as_float], [as_uint], [])


def test_member_offsets_from_a_decoration_group(assemble):
    module = assemble("""
        OpDecorate %at_8 Offset 8  %at_8 = OpDecorationGroup  OpGroupMemberDecorate %at_8 %block 0
        %float = OpTypeFloat 32  %block = OpTypeStruct %float
        %pointer = OpTypePointer PushConstant %block  %push = OpVariable %pointer PushConstant""")
    [push] = spvfast.reflect(module).push_constants
    assert (push.offset, push.size) == (8, 4)


def test_a_push_constant_range_covers_its_members_and_no_more(case):
    [push] = spvfast.reflect(case("reflect-push-constant-range")).push_constants
    assert (push.offset, push.size) == (16, 28)
    assert [(member.offset, member.size) for member in push.members] == [(32, 12), (16, 8), (24, 4)]
    assert [field[1] for field in push.dtype.fields.values()] == [32, 16, 24]
    assert push.dtype.itemsize == 44


def test_buffer_references_may_form_a_cycle(case):
    facts = spvfast.reflect(case("reflect-recursive-buffer-reference"))
    [push] = facts.push_constants
    first, second = (member.type.target for member in push.members)
    assert (push.size, first.size, first.name) == (16, 20, "Node")
    assert first is second is first[0].type.element.target
    assert isinstance(first[0].type.element, Pointer)
    assert [field[1] for field in first.dtype.fields.values()] == [0, 16]
    assert [type["size"] for type in facts.to_dict()["types"] if type["kind"] == "struct"] == [16, 20]


def test_a_shader_record(glsl):
    source = "layout(shaderRecordEXT) buffer Record { vec4 tint; uint index; }; void main() {}"
    facts = glsl(source, "rchit", extensions="EXT_ray_tracing", target="vulkan1.2")
    assert [(block.name, block.size) for block in facts.shader_records] == [("Record", 20)]
    assert facts.descriptors == facts.push_constants == []


def test_an_untyped_variable_has_its_data_type(assemble):
    module = assemble("""
        OpDecorate %buffer Binding 2  OpMemberDecorate %block 0 Offset 4
        %float = OpTypeFloat 32  %block = OpTypeStruct %float
        %pointer = OpTypeUntypedPointerKHR StorageBuffer
        %buffer = OpUntypedVariableKHR %pointer StorageBuffer %block""")
    [buffer] = spvfast.reflect(module).descriptors
    assert (buffer.set, buffer.binding, buffer.kind, buffer.size) == (0, 2, DescriptorType.STORAGE_BUFFER, 8)


def without_names(data):
    if isinstance(data, dict):
        return {key: without_names(value) for key, value in data.items() if key != "name" or "stage" in data}
    return [without_names(item) for item in data] if isinstance(data, list) else data


def test_on_the_corpus_stripping_changes_only_names():
    for name, module in validity.modules().items():
        module = spvfast.loads(module)
        facts = spvfast.reflect(module)
        data = facts.to_dict()
        assert json.loads(json.dumps(data, allow_nan=False)) == data, name
        stripped = spvfast.reflect(module.apply(passes.StripDebug(), passes.CompactIds()))
        assert without_names(stripped.to_dict()) == without_names(data), name
        assert all(descriptor.name is None for descriptor in stripped.descriptors), name
        for descriptor in facts.descriptors:
            assert descriptor.block is None or descriptor.dtype.itemsize == descriptor.size, name


def test_the_names_that_stripping_can_keep_are_all_that_reflection_needs():
    for name, data in list(corpus.binaries().items())[::8]:
        module = spvfast.loads(data)
        kept = module.apply(passes.StripDebug(keep_names=True))
        assert spvfast.reflect(kept).to_dict() == spvfast.reflect(module).to_dict(), name


def test_sparse_ids_change_nothing_but_the_ids():
    for data in list(corpus.binaries().values())[::20]:
        module = spvfast.loads(data)
        dense, sparse = spvfast.reflect(module), spvfast.reflect(spvfast.loads(words.spread_ids(module, 20_000)))
        assert sparse.to_dict() == dense.to_dict()
        assert [descriptor.id for descriptor in sparse.descriptors] == [20_000 * d.id for d in dense.descriptors]
        assert all(sparse.module.definition(d.id).opcode == Op.Variable for d in sparse.descriptors)


def test_facts_can_cross_to_another_process(case):
    facts = spvfast.reflect(case("reflect-spec-sized-arrays"), {0: 5})
    assert pickle.loads(pickle.dumps(facts)).to_dict() == facts.to_dict()
    assert [descriptor.size for descriptor in pickle.loads(pickle.dumps(facts.descriptors))] == [None, 176]


def every_fact(facts):
    resources = facts.descriptors + facts.push_constants
    variables = [variable for entry in facts.entry_points for variable in entry.inputs + entry.outputs]
    return [facts, *facts.entry_points, *resources, *variables, *(fact.type for fact in resources + variables)]


@pytest.mark.parametrize("name", ["reflect-recursive-buffer-reference", "split-entry-points-same-name"])
def test_facts_about_equal_modules_are_equal(case, name):
    first, second = (every_fact(spvfast.reflect(case(name))) for _ in range(2))
    assert first == second == pickle.loads(pickle.dumps(first))
    assert set(first) == set(second)
    assert merge(first[0]) == merge(second[0].module) == merge(first[0].entry_points)


def test_facts_differ_with_the_module_and_the_specialization(glsl):
    source = "layout(constant_id = 3) const int N = 2; layout(binding = 0) buffer B { int a[N]; }; void main() {}"
    module = glsl(source).module
    by_name, by_id, other = (every_fact(spvfast.reflect(module, values)) for values in ({"N": 5}, {3: 5}, {3: 6}))
    assert by_name == by_id
    assert not set(by_id) & set(other)
    assert not set(every_fact(spvfast.reflect(module))) & set(every_fact(glsl(source.replace("= 2", "= 4"))))


def test_a_struct_tells_which_members_it_has(glsl):
    block = glsl("layout(binding = 0) buffer B { int a; float b; }; void main() {}").descriptors[0].block
    assert [member.name for member in block] == ["a", "b"]
    assert ("b" in block, block["b"] in block, "c" in block) == (True, True, False)


def test_threads_can_share_facts():
    module = spvfast.loads(corpus.binaries()["spirv-reflect/hlsl/cbuffer.spv"])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            shared = [facts for _ in range(10) for facts in [spvfast.reflect(module)] * 4]
            results = list(pool.map(Reflection.to_dict, shared))
    finally:
        sys.setswitchinterval(interval)
    assert results == [spvfast.reflect(module).to_dict()] * 40


def test_member_offset_moves_a_block_of_push_constants(case):
    facts = spvfast.reflect(case("reflect-push-member-offset-nv"))
    [push] = facts.push_constants
    assert (push.offset, push.size, push.base_offset, push.bank) == (64, 4, 64, 0)
    assert (push.dtype.fields["f0"][1], push.dtype.itemsize) == (64, 68)
    assert merge(facts).push_constants[0][1:] == (64, 4)


def test_push_constants_in_different_banks_do_not_overlap(glsl):
    source = "layout(push_constant, bank = %d) uniform P { %s p; }; void main() { float value = p; }"
    vertex = glsl(source % (1, "float"), "vert", extensions="NV_push_constant_bank")
    assert vertex.push_constants[0].bank == 1
    for bank, count in (1, 1), (2, 0):
        fragment = glsl(source % (bank, "int"), "frag", extensions="NV_push_constant_bank")
        assert len(merge([vertex, fragment]).conflicts) == count


def test_a_struct_of_samplers_is_unsupported_and_not_invalid(case):
    with pytest.raises(spvfast.UnsupportedError, match="no Vulkan descriptor"):
        spvfast.reflect(case("reflect-struct-of-opaque-types"))


def test_bytes_are_not_a_module():
    with pytest.raises(TypeError, match="loads"):
        spvfast.reflect(b"")


def test_arguments_of_the_wrong_type_are_named(case):
    module = case("reflect-spec-sized-arrays")
    with pytest.raises(TypeError, match="dict by SpecId or name, not list"):
        spvfast.reflect(module, [5])
    with pytest.raises(TypeError, match="dict by SpecId or name, not list"):
        spvfast.reflect(module).specialization_info([5])
    with pytest.raises(TypeError, match=r"merge\(\) takes .* not str"):
        merge(["mesh.vert.spv"])

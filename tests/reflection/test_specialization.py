import struct

import numpy as np
import pytest

import spvfast
from spvfast import passes
from tests.support import corpus, spirv_tools
from tests.support.vulkan import run_compute


@pytest.mark.parametrize(("values", "samplers", "length", "size"), [(None, 3, 7, 112), ({0: 5}, 5, 11, 176)])
def test_lengths_and_sizes_follow_the_specialization(case, values, samplers, length, size):
    array, block = spvfast.reflect(case("reflect-spec-sized-arrays"), values).descriptors
    weights = block.members[0].type
    assert (array.count, weights.length, block.size, block.dtype.itemsize) == (samplers, length, size, size)
    assert array.count_spec_ids == weights.spec_ids == block.size_spec_ids == {0}
    assert block.count_spec_ids == array.size_spec_ids == set()


@pytest.mark.parametrize("name", ["test_32bit", "test_64bit", "ssbo_array"])
def test_lengths_are_those_that_spirv_opt_folds_to(name):
    data = corpus.binaries()[f"spirv-reflect/spec_constants/{name}.spv"]
    folded = spirv_tools.optimize(data, "--freeze-spec-const", "--fold-spec-const-op-composite")
    ours, theirs = (spvfast.reflect(spvfast.loads(binary)).descriptors for binary in (data, folded))
    assert [descriptor.size for descriptor in ours] == [descriptor.size for descriptor in theirs]
    assert any(descriptor.size_spec_ids for descriptor in ours)


def test_the_workgroup_size_built_in_overrides_the_mode(case):
    module = case("dead-code-keeps-workgroup-size").apply(passes.EliminateDead())
    entry = spvfast.reflect(module).entry_point()
    assert entry.workgroup_size == (32, 2, 1)
    assert entry.workgroup_size_spec_ids == ({5}, set(), set())
    assert spvfast.reflect(module, {5: 8}).entry_point().workgroup_size == (8, 2, 1)


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.3"], ids=["WorkgroupSize", "LocalSizeId"])
def test_a_workgroup_size_from_constants(glsl, target):
    source = "layout(local_size_x = 4, local_size_y_id = 7) in; void main() {}"
    entry = glsl(source, target=target, spec_values={7: 9}).entry_point()
    assert (entry.workgroup_size, entry.workgroup_size_spec_ids) == ((4, 9, 1), (set(), {7}, set()))


def test_one_constant_for_each_spec_id(case):
    constants = spvfast.reflect(case("set-spec-constants-of-every-width"), {1: 200}).spec_constants
    assert [(c.id, c.name, c.dtype, c.size, c.default, c.value) for c in constants] == [
        (0, None, np.int16, 2, 1, 1),
        (1, None, np.uint8, 1, 1, 200),
        (2, None, np.float16, 2, 1.0, 1.0),
        (3, None, np.uint64, 8, 1, 1),
        (4, None, np.bool_, 4, True, True),
        (5, None, np.int16, 2, 1, 1),
    ]


def test_specialization_info_packs_every_width(case):
    facts = spvfast.reflect(case("set-spec-constants-of-every-width"))
    entries, data = facts.specialization_info({4: False, 3: 4294967298, 2: -1.5, 1: 200, 0: -2})
    assert entries == [(0, 0, 2), (1, 2, 1), (2, 4, 2), (3, 8, 8), (4, 16, 4)]
    assert data == struct.pack("@hBeQI", -2, 200, -1.5, 4294967298, 0)
    assert facts.specialization_info({}) == facts.specialization_info() == ([], b"")


def test_the_driver_reads_the_specialization_info(glsl):
    facts = glsl(
        """layout(constant_id = 9) const bool ON = false; layout(constant_id = 2) const double SCALE = 1;
        layout(constant_id = 5) const int SHIFT = 0; layout(binding = 0) buffer B { float result; };
        void main() { result = ON ? float(SCALE) + SHIFT : 0; }""",
        spec_values={"ON": True, 2: 0.5, "SHIFT": -3},
    )
    entries, data = facts.specialization_info()
    raw = {id: np.frombuffer(data, f"u{size}", 1, offset)[0] for id, offset, size in entries}
    assert run_compute(facts.module, {0: np.zeros(1, np.float32)}, specialization=raw)[0] == -2.5


def test_one_spec_id_in_two_types(assemble):
    facts = spvfast.reflect(
        assemble("""OpName %b "second"  OpDecorate %a SpecId 0  OpDecorate %b SpecId 0
        %int = OpTypeInt 32 1  %float = OpTypeFloat 32  %a = OpSpecConstant %int 1  %b = OpSpecConstant %float 1""")
    )
    assert [constant.name for constant in facts.spec_constants] == ["second"]
    with pytest.raises(spvfast.ValidationError, match="declared as f32 and as i32"):
        facts.specialization_info({"second": 2})


@pytest.mark.parametrize(
    ("values", "message"),
    [({7: 1}, "SpecId 7"), ({"n": 1}, "named 'n'"), ({0: -1}, "does not fit"), ({0: 0}, "length 0.*SpecId 0")],
)
def test_wrong_values_are_refused_at_once(case, values, message):
    with pytest.raises(spvfast.ValidationError, match=message):
        spvfast.reflect(case("reflect-spec-sized-arrays"), values)


def test_a_default_that_json_lacks_is_text(assemble):
    module = assemble("OpDecorate %a SpecId 0  %float = OpTypeFloat 32  %a = OpSpecConstant %float -0x1p+128")
    assert spvfast.reflect(module).to_dict()["spec_constants"][0]["default"] == "-inf"

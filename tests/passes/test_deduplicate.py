import numpy as np
import pytest

import spvfast
from spvfast import Op
from spvfast.passes import Deduplicate
from tests.support import corpus, spirv_tools, validity
from tests.support.shaders import compute_binary, compute_text
from tests.support.tools import compile_glsl, run_spvfast
from tests.support.validity import assert_still_valid, friendly_text, names_in
from tests.support.vulkan import run_compute
from tests.support.words import assert_fresh_index, spread_ids

TWINS = "%a = OpTypeStruct %uint %uint\n%b = OpTypeStruct %uint %uint"


def merged(data, **options):
    result = Deduplicate(**options)(spvfast.loads(data))
    assert_still_valid(data, result)
    assert_fresh_index(result)
    return result


def survivors(**parts):
    return names_in(merged(compute_binary("spv1.5", **parts)))


def test_the_corpus_stays_valid_and_is_merged_in_one_go():
    for path, data in validity.modules().items():
        result = Deduplicate()(spvfast.loads(data))
        assert_still_valid(data, result, path)
        assert Deduplicate()(result) == result, path


def test_reflection_of_the_corpus_is_the_same_if_names_are_kept():
    for path, data in corpus.binaries().items():
        module = spvfast.loads(data)
        result = Deduplicate(keep_names=True)(module)
        assert result == module or descriptors(result) == descriptors(module), path


def descriptors(module):
    return [(d.set, d.binding, d.kind, d.name, d.size, d.dtype) for d in spvfast.reflect(module).descriptors]


@pytest.mark.parametrize("name", corpus.case_names())
def test_cases_stay_valid_however_sparse_their_ids(case, name):
    sparse = Deduplicate()(spvfast.loads(spread_ids(case(name), 100_000)))
    assert sparse.words[5:].tobytes() == spread_ids(merged(corpus.case(name)), 100_000)[20:]


def test_merging_carries_on_into_what_is_built_from_the_merged():
    left = survivors(
        declarations="""
            %three = OpConstant %uint 3
            %three_again = OpConstant %uint 3
            %a = OpTypeArray %uint %three
            %b = OpTypeArray %uint %three_again
            %p_a = OpTypePointer Function %a
            %p_b = OpTypePointer Function %b
            %fn_a = OpTypeFunction %void %p_a
            %fn_b = OpTypeFunction %void %p_b
            %all_a = OpConstantComposite %a %one %one %three
            %all_b = OpConstantComposite %b %one %one %three_again""",
        body="%x = OpVariable %p_b Function %all_b",
    )
    assert left == {"three", "a", "p_a", "fn_a", "all_a", "x"}


GROUP = "OpDecorate %g RelaxedPrecision\n%g = OpDecorationGroup\n"


@pytest.mark.parametrize(
    ("notes", "are_equal"),
    [
        ("", True),
        ("OpDecorate %a Block", False),
        ("OpDecorate %a Block\nOpDecorate %b Block", True),
        ("OpMemberDecorate %a 0 NonWritable\nOpMemberDecorate %b 1 NonWritable", False),
        ("OpMemberDecorate %a 1 Offset 4\nOpMemberDecorate %b 1 Offset 8", False),
        ("OpMemberDecorate %a 0 Flat\nOpMemberDecorate %a 1 Patch\nOpMemberDecorate %b 1 Patch\n"
         "OpMemberDecorate %b 0 Flat", True),
        ('OpMemberDecorateString %a 0 UserSemantic "x"\n' + 'OpMemberDecorateString %b 0 UserSemantic "x"\n' * 2, True),
        (GROUP + "OpGroupMemberDecorate %g %b 1 %a 1", True),
        (GROUP + "OpGroupMemberDecorate %g %b 1\nOpGroupMemberDecorate %g %a 1", True),
        (GROUP + "OpGroupMemberDecorate %g %b 1 %a 0", False),
        (GROUP + "OpGroupMemberDecorate %g %a 1\nOpMemberDecorate %b 1 RelaxedPrecision", True),
    ],
)  # fmt: skip
def test_decorations_are_part_of_a_type(notes, are_equal):
    result = merged(compute_binary(head="OpCapability Tessellation", notes=notes, declarations=TWINS))
    assert names_in(result) == ({"a"} if are_equal else {"a", "b"})
    assert ("%a 1" in friendly_text(result)) == ("%a 1" in notes)


def test_constants_are_compared_by_their_bits_and_their_spec_id():
    left = survivors(
        notes="OpDecorate %first SpecId 1\nOpDecorate %second SpecId 2\nOpDecorate %first_again SpecId 1",
        declarations="""
            %float = OpTypeFloat 32
            %zero = OpConstant %float 0
            %minus_zero = OpConstant %float -0.0
            %integer_zero = OpConstant %uint 0
            %first = OpSpecConstant %uint 1
            %second = OpSpecConstant %uint 1
            %first_again = OpSpecConstant %uint 1
            %free = OpSpecConstant %uint 1
            %also_free = OpSpecConstant %uint 1""",
    )
    assert left == {"float", "zero", "minus_zero", "integer_zero", "first", "second", "free", "also_free"}


def ring(name, payloads):
    """Structs that each point to the next, and the last to the first."""
    lines = [f"OpTypeForwardPointer %p_{name}{i} PhysicalStorageBuffer" for i in range(len(payloads))]
    for i, payload in enumerate(payloads):
        lines.append(f"%{name}{i} = OpTypeStruct {payload} %p_{name}{(i + 1) % len(payloads)}")
    lines += [f"%p_{name}{i} = OpTypePointer PhysicalStorageBuffer %{name}{i}" for i in range(len(payloads))]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("first", "second", "structs"),
    [("u", "u", 1), ("uf", "fu", 2), ("uuf", "uuuf", 7), ("u" * 50 + "f", "u" * 51 + "f", 103)],
)
def test_recursive_types_merge_only_if_they_are_equal_all_the_way_round(first, second, structs):
    types = {"u": "%uint", "f": "%float"}
    rings = ring("a", [types[letter] for letter in first]) + ring("b", [types[letter] for letter in second])
    data = compute_binary(
        "spv1.5", head="OpCapability PhysicalStorageBufferAddresses", declarations=f"%float = OpTypeFloat 32\n{rings}"
    )
    assert len(merged(data).find(Op.TypeStruct)) == len(merged(data).find(Op.TypeForwardPointer)) == structs


def test_a_logical_copy_between_merged_types_becomes_a_plain_one():
    data = compute_binary(declarations=TWINS, body="%x = OpUndef %a\n%y = OpCopyLogical %b %x")
    assert "OpCopyObject %a %x" in friendly_text(merged(data))


def test_repeated_settings_go_as_with_spirv_opt():
    text = compute_text(
        head='OpCapability Shader\n%x = OpExtInstImport "GLSL.std.450"\n%y = OpExtInstImport "GLSL.std.450"',
        notes="OpDecorate %one RelaxedPrecision\nOpDecorate %one RelaxedPrecision",
        body="%least = OpExtInst %uint %y UMin %one %one",
    )
    data = spirv_tools.assemble(text)
    output = run_spvfast("opt", "--remove-duplicates", "-o", "-", stdin=data).stdout
    assert output[20:] == spirv_tools.optimize(data, "--remove-duplicates")[20:] != data[20:]


def test_names_can_keep_types_apart():
    assert names_in(merged(compute_binary(declarations=TWINS), keep_names=True)) == {"a", "b"}


def test_the_buffers_are_the_same_afterwards():
    source = """#version 450
        layout(binding = 0, std430) buffer A { uint a[2]; };
        layout(binding = 1, std430) buffer B { uint b[2]; };
        layout(binding = 2, std140) buffer C { uint c[2]; };
        void main() { b = a; c = a; }"""
    data = compile_glsl(source, target="vulkan1.2")
    result = merged(data)
    assert len(result.find(Op.TypeStruct)) == 2
    for module in (data, result):
        out = run_compute(module, {0: np.uint32([7, 9]), 1: np.zeros(2, np.uint32), 2: np.zeros(8, np.uint32)})
        assert (out[1].tolist(), out[2].tolist()) == ([7, 9], [7, 0, 0, 0, 9, 0, 0, 0])


def test_a_bitcast_between_types_that_merge_becomes_a_copy(case):
    merged = Deduplicate()(case("deduplicate-bitcast-to-same-type"))
    spirv_tools.validate(merged, "vulkan1.2")
    assert merged.find(Op.CopyObject)
    assert all(cast.result_type != merged.definition(cast.operands[0]).result_type for cast in merged.find(Op.Bitcast))

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spvfast
from spvfast import Decoration, LimitError, Op, ParseError, UnsupportedError, passes
from tests.support import corpus, instances, spirv_tools
from tests.support.tools import ROOT
from tests.support.words import (
    assert_fresh_index,
    assert_same_by_shapes_and_by_grammar,
    binary,
    instruction,
    spread_ids,
)

SAMPLE = (ROOT / "examples" / "shaders" / "blur.comp.spv").read_bytes()
UINT = instruction(Op.TypeInt, 1, 32, 0)
ULONG = instruction(Op.TypeInt, 2, 64, 0)


def test_corpus_is_written_back_unchanged_and_its_ids_are_the_judges():
    for name, data in corpus.binaries().items():
        module = spvfast.loads(data)
        assert module.words.tobytes() == module.to_bytes() == data, name
        assert module.id_mask.tolist() == spirv_tools.id_mask(data), name


def test_ids_of_every_opcode_and_enumerant_are_the_judges():
    unjudged = []
    for name, data in instances.instances().items():
        try:
            assert spvfast.loads(data).id_mask.tolist() == spirv_tools.id_mask(data), name
        except spirv_tools.Rejected:
            unjudged.append(name)
    # SPIRV-Tools cannot parse the one kind of operand that these have.
    assert all("Init" in name for name in unjudged)
    assert len(unjudged) <= 3
    assert {spvfast.loads(data)[-1].opcode for data in instances.instances().values()} == set(Op)


def test_every_instruction_reads_alike_by_its_shape_also_with_a_word_too_many_or_too_few():
    room = instruction(Op.Nop) * 40  # Near a module's end, the decoder leaves more to the grammar.
    for data in instances.instances().values():
        module = spvfast.loads(data)
        before, (head, *operands) = module.words[5 : module[-1].offset].tolist(), module[-1].words.tolist()
        earlier = [head, *operands]
        if module[-1].result_id:
            earlier[2 if module[-1].result_type else 1] = 4000
        for changed in (operands, operands[:-1], [*operands, 1], [*operands, 0]):
            # After one that is sound, since the decoder remembers the latest instruction set.
            last = instruction(head & 0xFFFF, *changed)
            assert_same_by_shapes_and_by_grammar(binary(before, earlier, last, room, bound=5000))


@pytest.mark.parametrize("length", range(70))
def test_strings_of_every_length_end_where_the_judge_says(length):
    text = b"x" * length
    users = [instruction(Op.EntryPoint, 5, 1, text, *range(2, 2 + count)) for count in (0, 1, 16, 17)]
    users += [instruction(Op.String, 30, text), instruction(Op.Name, 1, text), instruction(Op.MemberName, 1, 0, text)]
    data = binary(*users, instruction(Op.Nop) * 40)
    assert spvfast.loads(data).id_mask.tolist() == spirv_tools.id_mask(data)


@pytest.mark.parametrize("count", [*range(1, 70), 600])
def test_id_zero_is_found_in_any_word(count):
    for place in range(0, count, 1 + count // 70):
        members = [int(member != place) for member in range(count)]
        with pytest.raises(ParseError, match="id 0") as caught:
            spvfast.loads(binary(instruction(Op.TypeStruct, 2, *members)))
        assert caught.value.offset == 7 + place


@pytest.mark.parametrize("name", corpus.case_names())
def test_ids_of_the_cases_are_the_judges_however_sparse(name):
    data = corpus.case(name)
    expected = spirv_tools.id_mask(data)
    assert spvfast.loads(data).id_mask.tolist() == expected
    assert spvfast.loads(spread_ids(spvfast.loads(data), 100_003)).id_mask.tolist() == expected


def test_big_endian_is_written_back_little_endian():
    assert spvfast.loads(np.frombuffer(SAMPLE, "<u4").byteswap().tobytes()).to_bytes() == SAMPLE


@pytest.mark.parametrize("bound", [0, 1, 20, 24_608, 0xFFFFFFFF])
def test_the_bound_is_only_a_hint(bound):
    words = np.frombuffer(SAMPLE, np.uint32).copy()
    words[3] = bound
    module = spvfast.loads(words)
    assert (module.bound, module.to_bytes()) == (bound, words.tobytes())
    assert module.apply(passes.CompactIds()).to_bytes() == spirv_tools.optimize(SAMPLE, "--compact-ids")


@pytest.mark.parametrize("high", [24_607, 4_000_000, 0xFFFFFFFF])
def test_sparse_ids_are_found_under_their_own_numbers(high):
    data = binary(
        instruction(Op.TypeInt, high, 32, 0), instruction(Op.TypePointer, 7, 6, high), instruction(Op.Name, 9, b"")
    )
    module = spvfast.loads(data)
    assert module.to_bytes() == data
    assert module.definition(high) == module[0]
    assert module.uses(high) == [module[1]]
    assert module.uses(9) == [module[2]]
    assert module[1].operands[1] == high
    assert module.definition(1) is module.definition(9) is None


def test_unaligned_strided_and_mutable_buffers_are_copied():
    words = np.frombuffer(SAMPLE, np.uint32)
    mutable = bytearray(SAMPLE)
    buffers = [memoryview(b"x" + SAMPLE)[1:], np.repeat(words, 2)[::2], words.astype(">u4"), mutable]
    modules = [spvfast.loads(buffer) for buffer in buffers]
    mutable[:] = bytes(len(mutable))
    assert [module.to_bytes() for module in modules] == [SAMPLE] * 4


def test_an_array_of_another_width_is_named_as_the_cause():
    with pytest.raises(spvfast.Error, match="8 bytes each"):
        spvfast.loads(np.frombuffer(SAMPLE, np.uint32).astype(np.int64))


OPAQUE = {
    "unknown opcode 60000": [instruction(60000, 1, 2)],
    "OpDecorate": [instruction(Op.Decorate, 1, 40000, 1)],
    "OpLoad": [instruction(Op.Load, 1, 5, 6, 1 << 30, 1)],
    "OpReturn": [instruction(Op.Return, 1)],
    "OpName": [instruction(Op.Name, 1, b"x", 0x41414141, 1)],
    "OpConstant": [instruction(Op.Constant, 1, 5, 1, 1)],
    "OpSwitch": [instruction(Op.Switch, 50, 51, 1, 52)],
    "OpSpecConstantOp": [instruction(Op.SpecConstantOp, 1, 5, 60000, 1)],
    "Vendor.set": [instruction(Op.ExtInstImport, 4, b"Vendor.set"), instruction(Op.ExtInst, 1, 5, 4, 1, 1)],
    "OpExtInst 999": [instruction(Op.ExtInstImport, 4, b"GLSL.std.450"), instruction(Op.ExtInst, 1, 5, 4, 999, 1)],
}


@pytest.mark.parametrize("named", OPAQUE)
def test_words_outside_the_grammar_are_kept_but_never_renumbered(named):
    data = binary(UINT, *OPAQUE[named])
    module = spvfast.loads(data)
    assert module.to_bytes() == data
    assert not module.id_mask[-1]
    assert module[-1].operands[-1] == module.words[-1]
    for renumber in (passes.CompactIds(), passes.RemapIds({1: 9})):
        with pytest.raises(UnsupportedError, match=named):
            renumber(module)


def test_an_unknown_non_semantic_set_holds_only_ids():
    data = binary(
        instruction(Op.ExtInstImport, 4, b"NonSemantic.New"), UINT, instruction(Op.ExtInst, 1, 5, 4, 77, 1, 4)
    )
    assert spvfast.loads(data).id_mask.tolist() == spirv_tools.id_mask(data)


BROKEN = [
    (b"", 0, "empty"),
    (SAMPLE[:12], 3, "header needs 5 words"),
    (SAMPLE[:-2], len(SAMPLE) // 4 - 1, "multiple of 4"),
    (b"\x7fELF" + bytes(40), 0, "magic number is 0x464c457f, but SPIR-V's is 0x07230203$"),
    (b"; SPIR-V\nOpCapability Shader\n", 0, "looks like text"),
    ("OpCapability Shader".encode("utf-16"), 0, "looks like text"),
    (binary(UINT)[:-4], 5, "OpTypeInt claims 4 words, but only 3 remain"),
    (binary(UINT) + bytes(4), 9, "word count 0"),
    (binary([3 << 16 | Op.Name, 1, 0x41414141], UINT), 5, "OpName has an unterminated string"),
    (binary(instruction(Op.Name, 1)), 5, "OpName is missing an operand.*LiteralString"),
    (binary(UINT, instruction(Op.IAdd, 1, 2, 3)), 9, "OpIAdd is missing an operand"),
    (binary(instruction(Op.Label)), 5, "missing an operand"),
    (binary(instruction(Op.Decorate, 1, Decoration.Binding)), 5, "missing an operand"),
    (binary(instruction(Op.Load, 1, 2, 3, 2)), 5, "missing an operand"),
    (binary(instruction(Op.Phi, 1, 2, 3, 4, 5)), 5, "missing an operand"),
    (binary(ULONG, instruction(Op.Constant, 2, 3, 1)), 9, "missing an operand"),
    (binary(instruction(Op.TypeVoid, 0)), 6, "id 0"),
    (binary(UINT, instruction(Op.TypePointer, 2, 6, 0)), 12, "id 0"),
    (binary(instruction(Op.TypePointer, 9_000_000, 6, 0)), 8, "id 0"),
    (binary(UINT, ULONG, UINT), 13, "id 1 is defined twice.*word 5"),
    (binary(*[instruction(Op.TypeVoid, 9_000_000)] * 2), 7, "id 9000000 is defined twice"),
]


@pytest.mark.parametrize(("data", "offset", "cause"), BROKEN, ids=[cause for *_, cause in BROKEN])
def test_broken_input_names_the_cause_and_the_word(data, offset, cause):
    with pytest.raises(ParseError, match=f"^word {offset}: .*{cause}") as raised:
        spvfast.loads(data)
    assert raised.value.offset == offset


def test_a_gibibyte_is_refused_before_it_is_read(tmp_path):
    with pytest.raises(LimitError, match="1 GiB"):
        spvfast.loads(np.broadcast_to(np.uint32(0), 1 << 28))
    with (tmp_path / "huge.spv").open("wb") as file:
        file.truncate(1 << 30)
    with pytest.raises(LimitError, match="1 GiB"):
        spvfast.load(tmp_path / "huge.spv")


@given(st.integers(0, len(SAMPLE)))
def test_a_truncated_module_loads_only_if_it_ends_between_instructions(size):
    if size // 4 in [*spvfast.loads(SAMPLE).offsets, len(SAMPLE) // 4] and size % 4 == 0:
        assert spvfast.loads(SAMPLE[:size]).nbytes == size
    else:
        with pytest.raises(ParseError):
            spvfast.loads(SAMPLE[:size])


WORDS = (
    st.integers(0, 100)
    | st.integers(0, 2**32 - 1)
    | st.builds(lambda n, op: n << 16 | op, st.integers(0, 9), st.sampled_from(Op))
)


@given(st.dictionaries(st.integers(1, len(SAMPLE) // 4 - 1), WORDS, min_size=1, max_size=3))
def test_a_mutated_module_is_refused_or_has_a_sound_index(changes):
    words = np.frombuffer(SAMPLE, np.uint32).copy()
    words[list(changes)] = list(changes.values())
    assert_same_by_shapes_and_by_grammar(words.tobytes())
    with contextlib.suppress(ParseError, UnsupportedError):
        module = spvfast.loads(words)
        assert module.to_bytes() == words.tobytes()
        with contextlib.suppress(spirv_tools.Rejected):
            assert module.id_mask.tolist() == spirv_tools.id_mask(words.tobytes())
        assert_fresh_index(module.apply(passes.CompactIds(), passes.StripDebug()))

import re

import pytest

import spvfast
from spvfast import Op, disassemble, loads
from tests.support import corpus, spirv_tools
from tests.support.instances import instances
from tests.support.spirv_tools import COLOR, COMMENT, FRIENDLY_NAMES, INDENT, NESTED_INDENT, NO_HEADER, SHOW_BYTE_OFFSET
from tests.support.tools import ROOT
from tests.support.words import binary, instruction, spread_ids

HANDLE_UNKNOWN = 1 << 10


def plain(module, **options):
    return disassemble(module, indent=False, header=False, **options)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, FRIENDLY_NAMES | INDENT),
        ({"friendly_names": False, "indent": False, "header": False}, NO_HEADER),
        ({"comment": True, "nested_indent": True}, FRIENDLY_NAMES | INDENT | COMMENT | NESTED_INDENT),
    ],
)
def test_the_corpus_reads_as_in_spirv_dis(options, flags):
    wrong = [
        name
        for name, data in corpus.binaries().items()
        if disassemble(loads(data), **options) != spirv_tools.disassemble(data, flags)
    ]
    assert wrong == []


@pytest.mark.parametrize("name", corpus.case_names())
def test_cases_read_as_in_spirv_dis_with_dense_and_with_sparse_ids(name):
    dense = corpus.case(name)
    for data in (dense, spread_ids(loads(dense), 1_000_003)):
        assert disassemble(loads(data)) == spirv_tools.disassemble(data, FRIENDLY_NAMES | INDENT)
        assert disassemble(loads(data), False, offsets=True) == spirv_tools.disassemble(data, INDENT | SHOW_BYTE_OFFSET)
        assert disassemble(loads(data), False, comment=True) == spirv_tools.disassemble(data, INDENT | COMMENT)


def test_every_opcode_enumerant_and_extended_instruction_reads_as_in_spirv_dis():
    wrong, judged = {}, 0
    for name, data in instances().items():
        text = plain(loads(data))
        assert spvfast.assemble(plain(loads(data), friendly_names=False), None, True).to_bytes()[20:] == data[20:], name
        try:
            expected = spirv_tools.disassemble(data, NO_HEADER | FRIENDLY_NAMES)
        except spirv_tools.Rejected:
            continue
        judged += 1
        if text != expected:
            wrong[name] = text.splitlines()[-1], expected.splitlines()[-1]
    assert wrong == {}
    assert judged > 0.97 * len(instances())


def test_awkward_names_stay_apart(case):
    module = case("text-names-and-strings")
    text = disassemble(module)
    results = re.findall(r"(?m)^ *%(\w+) = ", text)
    assert len(set(results)) == len(results) == 15
    assert spvfast.assemble(text).to_bytes()[12:] == module.to_bytes()[12:]


@pytest.mark.parametrize(
    "text",
    [
        'OpName %9 "2"\nOpName %8 "2_0"\n%2 = OpLabel\n%9 = OpLabel\n%8 = OpLabel',
        '%2 = OpString ""\nOpName %9 "2"\nOpName %2 "late"\n%9 = OpLabel',
        'OpName %1 "a"\nOpName %1 "b"\nOpName %2 "a_1"\nOpName %3 "a"\nOpName %4 "a"\nOpName %5 "a_0"',
        'OpName %1 "float"\n%2 = OpTypeFloat 32\n%3 = OpTypePointer Private %4\n%4 = OpTypeStruct %3',
        '%1 = OpTypeOpaque ""\n%2 = OpTypeInt 24 1\n%3 = OpConstant %2 -5\n%4 = OpConstant %2 -5',
        "".join(f'OpName %{id} "{"long" * id}"\n' for id in range(1, 400)),
        f'OpName %3 "1" OpName %1 "{"x" * 257}" OpName %1 "b" OpName %2 "{"x" * 257}" %2 = OpTypeBool',
    ],
    ids=["numbers", "late", "suffixes", "forward", "types", "long", "too long"],
)
def test_clashing_names_are_resolved_as_in_spirv_dis(assemble, text):
    module = assemble(text)
    assert plain(module) == spirv_tools.disassemble(module, NO_HEADER | FRIENDLY_NAMES)


def test_a_name_does_not_take_the_number_of_an_undefined_id(assemble):
    assert plain(assemble('OpName %1 "2"\nOpStore %1 %2')) == 'OpName %2 "2"\nOpStore %2 %2_0\n'


def test_many_equal_names_get_suffixes_in_order():
    names = [instruction(Op.Name, id, b"x") for id in range(1, 100_001)]
    lines = plain(loads(binary(*names, bound=100_001))).splitlines()
    assert lines == ['OpName %x "x"', *(f'OpName %x_{suffix} "x"' for suffix in range(99_999))]


@pytest.mark.parametrize(
    "make", [lambda id: (Op.TypePointer, id, 6, id - 1), lambda id: (Op.TypeArray, id, id - 1, id - 1)]
)
def test_a_chain_of_types_gives_text_of_linear_size(make):
    chain = [instruction(*make(id)) for id in range(2, 20_000)]
    module = loads(binary(instruction(Op.TypeBool, 1), *chain, bound=20_000))
    text = plain(module)
    assert max(map(len, text.splitlines())) < 3 * 300
    assert spvfast.assemble(text).to_bytes()[20:] == module.to_bytes()[20:]


UNKNOWN = {
    "opcode 9999 is unknown": [instruction(9999, 1, 2)],
    "OpCapability has the unknown Capability 9999": [instruction(Op.Capability, 9999)],
    "OpStore has the unknown MemoryAccess 1073741824": [instruction(Op.Store, 1, 2, 1 << 30 | 1)],
    "OpExtInst has the unknown GLSLstd450 999": [
        instruction(Op.ExtInstImport, 1, b"GLSL.std.450"),
        instruction(Op.ExtInst, 2, 3, 1, 999, 4),
    ],
    "OpCapability has operands that": [instruction(Op.Capability, 1, 2)],
    "OpExtInst uses an unknown instruction set": [
        instruction(Op.ExtInstImport, 1, b"Vendor.set"),
        instruction(Op.ExtInst, 2, 3, 1, 1, 4),
    ],
}


@pytest.mark.parametrize("message", UNKNOWN)
def test_unknown_instructions_are_refused_or_kept_as_raw_words(message):
    data = binary(*UNKNOWN[message])
    with pytest.raises(spvfast.UnsupportedError, match=rf"word \d+: {message}.*--handle-unknown-opcodes"):
        disassemble(loads(data))
    text = disassemble(loads(data), friendly_names=False, handle_unknown_opcodes=True)
    assert spvfast.assemble(text, preserve_ids=True).to_bytes()[20:] == data[20:]


@pytest.mark.parametrize("message", list(UNKNOWN)[:4])
def test_unknown_instructions_read_as_in_spirv_dis(message):
    data = binary(instruction(Op.Name, 8, b"x" * 60), *UNKNOWN[message], instruction(Op.TypeVoid, 9))
    expected = spirv_tools.disassemble(data, FRIENDLY_NAMES | INDENT | SHOW_BYTE_OFFSET | HANDLE_UNKNOWN)
    assert disassemble(loads(data), offsets=True, handle_unknown_opcodes=True) == expected
    expected = spirv_tools.disassemble(data, FRIENDLY_NAMES | INDENT | COMMENT | HANDLE_UNKNOWN)
    assert disassemble(loads(data), comment=True, handle_unknown_opcodes=True) == expected


def test_nesting_goes_with_the_other_options():
    data = (ROOT / "examples" / "shaders" / "blur.comp.spv").read_bytes()
    assert plain(loads(data), nested_indent=True) == spirv_tools.disassemble(
        data, FRIENDLY_NAMES | NO_HEADER | NESTED_INDENT
    )
    expected = spirv_tools.disassemble(data, INDENT | NESTED_INDENT | COMMENT | SHOW_BYTE_OFFSET | COLOR)
    assert disassemble(loads(data), False, offsets=True, color=True, comment=True, nested_indent=True) == expected


def test_deep_nesting_stops_at_a_thousand_spaces():
    blocks = [[*instruction(Op.Label, id), *instruction(Op.BranchConditional, 1, id + 1, 3)] for id in range(3, 2000)]
    text = plain(loads(binary(instruction(Op.Function, 1, 2, 0, 1), *blocks)), nested_indent=True)
    indents = [len(spaces) for spaces in re.findall(r"= ( *)OpLabel", text)]
    assert indents == [min(4 * depth, 1000) for depth in range(len(blocks))]


@pytest.mark.parametrize(
    "instructions",
    [
        [instruction(Op.TypeInt, 1, 128, 0), instruction(Op.Constant, 1, 2, 1, 2, 3, 4)],
        [instruction(Op.TypeInt, 1, 16, 1), instruction(Op.Constant, 1, 2, 0xFFFF)],
        [instruction(Op.TypeFloat, 1, 16), instruction(Op.Constant, 1, 2, 0x13C00)],
        [instruction(Op.TypeFloat, 1, 24), instruction(Op.Constant, 1, 2, 7)],
        [instruction(Op.TypeVoid, 1), instruction(Op.Constant, 1, 2, 7, 8)],
        [
            instruction(Op.TypeInt, 1, 40, 0),
            instruction(Op.Undef, 1, 2),
            instruction(Op.Switch, 2, 3, 0, 256, 4, 1, 0, 5),
        ],
        [instruction(Op.EntryPoint, 5, 1, 0x41410041, 2, 3)],
    ],
)
def test_literals_that_text_cannot_hold_become_immediates(instructions):
    data = binary(*instructions)
    text = disassemble(loads(data), friendly_names=False)
    assert " !0x" in text
    assert spirv_tools.assemble(text, preserve_ids=True)[20:] == data[20:]
    assert spvfast.assemble(text, preserve_ids=True).to_bytes()[20:] == data[20:]


def test_strings_that_are_not_utf8_survive():
    data = binary(instruction(Op.String, 1, b'caf\xe9 "\\\r\n\x1b'))
    assert spvfast.assemble(disassemble(loads(data))).to_bytes()[20:] == data[20:]


@pytest.mark.parametrize("factor", [1, 1_000_003])
def test_an_instruction_prints_as_its_line(case, factor):
    for name in ("switch-64-bit-selector", "opencl-std-literal-operands", "text-names-and-strings"):
        data = spread_ids(case(name), factor)
        assert "".join(f"{each}\n" for each in loads(data)) == spirv_tools.disassemble(data)
    assert str(loads(binary(instruction(9999, 1, 2)))[0]) == "OpUnknown(9999, 3) 1 2"


def test_bytes_are_not_taken_for_a_module():
    with pytest.raises(TypeError, match="takes a Module, not bytes"):
        disassemble(binary())

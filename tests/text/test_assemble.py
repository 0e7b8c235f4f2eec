import contextlib
import pickle
import random

import pytest

import spvfast
from spvfast import AssemblyError, assemble, disassemble, loads
from tests.support import corpus, spirv_tools
from tests.support.instances import instances


def same_words(module, data):
    """The generator word aside."""
    ours = module.to_bytes()
    return ours[:8] + ours[12:] == data[:8] + data[12:]


@pytest.mark.parametrize("preserve_ids", [False, True])
def test_the_corpus_gives_the_words_of_spirv_as(preserve_ids):
    wrong = [
        name
        for name, text in corpus.texts().items()
        if not same_words(assemble(text, (1, 6), preserve_ids), spirv_tools.assemble(text, "spv1.6", preserve_ids))
    ]
    assert wrong == []


def test_the_corpus_survives_a_round_trip():
    for name, data in corpus.binaries().items():
        again = assemble(disassemble(loads(data), friendly_names=False), preserve_ids=True).to_bytes()
        assert again[:8] + again[20:] == data[:8] + data[20:], name


@pytest.mark.parametrize("name", corpus.case_names())
def test_cases_give_the_words_of_spirv_as(name):
    text = corpus.case_text(name)
    assert same_words(assemble(text), spirv_tools.assemble(text))


def test_every_opcode_enumerant_and_extended_instruction_gives_the_words_of_spirv_as():
    judged = 0
    for name, data in instances().items():
        text = disassemble(loads(data))
        with contextlib.suppress(spirv_tools.Rejected):
            assert same_words(assemble(text), spirv_tools.assemble(text)), name
            judged += 1
    assert judged > 0.97 * len(instances())


@pytest.mark.parametrize("preserve_ids", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "; only a comment",
        "OpNop OpNop;no blank\n\n\tOpReturn",
        "%a\n=\nOpTypeInt\n32 ; width\n0",
        "%b = OpTypeVoid %1 = OpTypeBool %c = OpTypeSampler %3 = OpLabel %d = OpLabel",
        "%010 = OpLabel %0x20 = OpLabel %1x = OpLabel %4294967296 = OpLabel OpStore %8 %32 %4000000 = OpLabel",
        'OpCapability StorageUniformBufferBlock16 OpDecorateStringGOOGLE %1 HlslSemanticGOOGLE "x"',
        "OpStore %1 %2 MakePointerAvailable|None|Aligned|Aligned 4 %3",
        "OpLine %1 0x10 010",
        'OpName %1 "a"b"c" OpName %1 "\\\\" OpName %1 "\\a;b\n" OpName %1 "abc" OpName %1 "OpNop"',
        "OpCapability !1",
        "!0x00020011 1 !0x00020011 !2 OpNop",
        "OpCapability Shader !0x00020011 2",
        "%1 = OpLoad !7 %2 2 4",
        '%1 = OpTypeInt !32 1 %2 = OpConstant %1 -1 OpDecorate %1 !9999 1.5 -3 "text" %2',
        "%1 = OpTypeInt 64 0 %2 = OpConstant %1 !1 !2",
        "OpUnknown(999, 4) %a 1.5 !3 OpUnknown ( 17 , 2 ) 1",
        '%1 = OpExtInstImport "NonSemantic.Mine" %2 = OpExtInst %3 %1 13 %4 %5',
        "".join(f"%name_{number} = OpLabel %{number * 5000} = OpLabel\n" for number in range(1, 3000)),
    ],
    ids=lambda text: text[:30],
)
def test_unusual_text_gives_the_words_of_spirv_as(text, preserve_ids):
    assert same_words(assemble(text, preserve_ids=preserve_ids), spirv_tools.assemble(text, "spv1.6", preserve_ids))


def test_the_blanks_around_an_equals_sign_are_optional():
    assert assemble("%a=OpTypeStruct %b=OpTypeStruct %a") == assemble("%a = OpTypeStruct\n%b = OpTypeStruct %a")


@pytest.mark.parametrize(
    ("text", "given", "version"),
    [
        ("; SPIR-V\n; Version: 1.3\nOpNop", None, (1, 3)),
        ("\ufeff\r\n  ; Version: 1.0\r\nOpNop", None, (1, 0)),
        ("; Version: 1.3\nOpNop", (1, 1), (1, 1)),
        ("OpNop\n; Version: 1.3", None, (1, 6)),
        ("; Version: 1.30\nOpNop", None, (1, 6)),
    ],
)
def test_the_version_is_the_given_one_else_the_header_comments(text, given, version):
    assert assemble(text, given).version == version


def test_a_version_that_does_not_exist_is_refused():
    with pytest.raises(spvfast.UnsupportedError, match="no SPIR-V version"):
        assemble("", version=(2, 0))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" = ", "\t=\t").replace("\nOp", "\n\tOp"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
    ],
    ids=["crlf", "cr", "tabs", "mark", "no last newline"],
)
def test_the_way_a_file_is_saved_changes_nothing(save):
    text = corpus.case_text("text-names-and-strings")  # One of its strings spans two lines.
    for saved in (save(text), save(text).encode(), bytearray(save(text).encode())):
        assert same_words(assemble(saved), spirv_tools.assemble(text))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1", "cp1252"])
def test_another_encoding_is_named_as_the_cause(encoding):
    with pytest.raises(AssemblyError, match="must be UTF-8.*" + ("UTF-16" if "utf" in encoding else "Latin-1")):
        assemble('OpName %1 "größe"'.encode(encoding))


GLSL = '%s = OpExtInstImport "GLSL.std.450"\n'


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ("OpNop\n  OpCapabilty Shader", 2, 3, "'OpCapabilty' is no opcode; did you mean OpCapability?"),
        ("opcapability Shader", 1, 1, "found 'opcapability'; did you mean OpCapability?"),
        ("%1 = TypeVoid", 1, 6, "found 'TypeVoid'; did you mean OpTypeVoid?"),
        ("OpCapability Shadr", 1, 14, "needs a name from Capability, but found 'Shadr'; did you mean Shader?"),
        ("OpCapability 1", 1, 14, "a raw value is written !1"),
        ("OpStore %1 %2 Volatile|Alined 4", 1, 24, "found 'Alined'; did you mean Aligned?"),
        ("OpStore %1 %2 Volatile| Aligned 4", 1, 15, "without spaces, but found 'Volatile|'"),
        (GLSL + "%1 = OpExtInst %2 %s Sqr %3", 2, 22, "found 'Sqr'; did you mean Sqrt?"),
        (GLSL + "%1 = OpExtInst %2 %s Pow %3", 2, 1, "OpExtInst ends too early: it needs a further operand, an id"),
        ("%1 = OpExtInst %2 %s Sqrt %3", 1, 22, "must be that of an OpExtInstImport"),
        ('%s = OpExtInstImport "GLSL"\n%1 = OpExtInst %2 %s Sqrt %3', 2, 22, "unknown instruction set"),
        ("%1 = OpSpecConstantOp %2 OpIAdd %3 %4", 1, 26, "found 'OpIAdd'; did you mean IAdd?"),
        ("%1 = OpSpecConstantOp %2 IAd %3 %4", 1, 26, "found 'IAd'; did you mean IAdd?"),
        (
            "%1 = OpTypeInt 32\n%2 = OpTypeVoid",
            1,
            1,
            "OpTypeInt ends too early: it needs a further operand, an integer",
        ),
        ("%1 = OpTypeInt 32 0 1", 1, 21, "OpTypeInt takes no more operands, but found '1'"),
        ("OpTypeVoid", 1, 1, "'OpTypeVoid' has a result"),
        ("%1 = OpNop", 1, 1, "OpNop has no result, but one is assigned to '%1'"),
        ("%1 =", 1, 5, "found the end of the text"),
        ("%a = OpLabel\n%a = OpLabel", 2, 1, "'%a' is defined a second time"),
        ('OpName %1 "é" OpName 1 "x"', 1, 22, "OpName needs an id such as %1, but found '1'"),
        ("%a.b = OpLabel", 1, 1, "'%a.b' is no id"),
        ("OpBranch %", 1, 10, "'%' is no id"),
        ("OpName %1 main", 1, 11, "needs a string in double quotes, but found 'main'"),
        ('OpName %1 "main\nOpNop', 1, 11, "does not end with a double quote"),
        ('OpName %1 "main\\"', 1, 11, "does not end with a double quote"),
        ('OpName %1 "', 1, 11, "does not end with a double quote"),
        ('OpName %1 "a""', 1, 11, "does not end with a double quote"),
        ("%1 = OpTypeInt 8 1\n%2 = OpConstant %1 128", 2, 20, "'128' does not fit an integer from -128 to 127"),
        ("%1 = OpTypeFloat 32\n%2 = OpConstant %1 1.5f", 2, 20, "needs a float of 32 bits"),
        ("%2 = OpConstant %1 1", 1, 20, "the type of '1' must be defined above"),
        ("OpSwitch %1 %2 3 %4", 1, 16, "the type of '3' must be defined above"),
        ("OpNop\nOpStore !0 %1\nOpNop", 2, 1, "OpStore has id 0"),
        ("OpNop\nOpNop\n!0x00090011 1", 3, 1, "OpCapability claims 9 words"),
        ("OpDecorate %1 !11 Position", 1, 19, "only numbers, strings and ids may stand, but found 'Position'"),
        ("OpUnknown(999, 3) 1", 1, 1, "word count"),
        ("OpUnknown 999", 1, 11, "OpUnknown(opcode, word count)"),
        ("%1 = !5", 1, 1, "raw words cannot be assigned to '%1'"),
        ("OpNop\n%1 = OpTypeStruct" + " %2" * 65534, 2, 1, "at most 65,535 words"),
        ("OpNop\n\0", 2, 1, "byte 0x00"),
        ('OpName %1 "\ud800"', 1, 12, "UTF-8 has no encoding for"),
        ("OpNop\n\x1b[2J{x}", 2, 1, r"found '\x1b[2J{x}'"),
        (b"\x03\x02\x23\x07" + bytes(16), 1, 1, "this is a SPIR-V binary"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_bad_text_is_refused_with_its_place(text, line, column, message):
    with pytest.raises(AssemblyError) as caught:
        assemble(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert message in str(error)
    assert (error.line, error.column) == (line, column)


def test_id_zero_cannot_be_preserved():
    with pytest.raises(AssemblyError, match="line 1, column 10: '%0' cannot keep its number"):
        assemble("OpBranch %0", preserve_ids=True)


def test_mutated_text_gives_a_module_that_spirv_as_agrees_with_or_an_assembly_error():
    draw, compared = random.Random(3), 0
    texts = [corpus.case_text(name).split("\n") for name in corpus.case_names()]
    words = [word for lines in texts for line in lines if line[:1] != ";" for word in line.split()]
    extras = ["!1", "!0", "!0x00030016", '"', "\\", "|", "%", "=", "OpUnknown(5,2)", "-", ";", "%4294967295"]
    for _ in range(1500):
        lines = [line.split(" ") for line in draw.choice(texts) if line and line[0] != ";"]
        line = draw.choice(lines)
        at = draw.randrange(len(line) + 1)
        line[at : at + draw.randrange(2)] = [draw.choice(draw.choice([words, extras]))][: draw.randrange(4)]
        text, preserve_ids = "\n".join(map(" ".join, lines)), draw.random() < 0.3
        with contextlib.suppress(AssemblyError, spirv_tools.Rejected):
            module = assemble(text, preserve_ids=preserve_ids)
            assert module.to_bytes()[20:] == spirv_tools.assemble(text, "spv1.6", preserve_ids)[20:], line
            compared += 1
    assert compared > 150

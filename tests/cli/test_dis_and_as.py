import struct
import sys

import pytest

from spvfast import Op
from spvfast.cli import main
from spvfast.cli._as import ENVIRONMENTS
from tests.support import corpus, spirv_tools
from tests.support.tools import ROOT, run_spvfast, run_tool
from tests.support.words import binary, instruction

EVERY_KIND = """; Version: 1.3
OpCapability Shader
%set = OpExtInstImport "GLSL.std.450"
OpName %7 "a\\"
name that is long enough to push the comments of the lines below it"
OpDecorate %7 FPMaxErrorDecorationINTEL 0.1
%float = OpTypeFloat 32
%7 = OpConstant %float 1.5
%sum = OpSpecConstantOp %float FAdd %7 %7
%sine = OpExtInst %float %set Sin %7
%value = OpLoad %float %7 Volatile|Aligned 4
"""


@pytest.fixture
def shader(tmp_path):
    path = tmp_path / "shader.spv"
    path.write_bytes(spirv_tools.assemble(EVERY_KIND))
    return path


@pytest.fixture
def command(capsysbinary):
    """Run in this process: the exit code, standard output and standard error."""
    return lambda *arguments: (main(list(map(str, arguments))), *capsysbinary.readouterr())


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--raw-id",
        "--no-indent",
        "--no-header",
        "--offsets",
        "--color",
        "--comment",
        "--comment --nested-indent --color --offsets",
        "--color --offsets --no-indent --raw-id",
        "--color --no-color",
        "-o -",
        "--handle-unknown-opcodes",
    ],
)
def test_dis_prints_what_spirv_dis_does(command, shader, flags):
    assert command("dis", shader, *flags.split()) == (0, run_tool("spirv-dis", shader, *flags.split()).stdout, b"")


def test_the_last_color_flag_decides(command, shader):
    assert command("dis", shader, "--no-color", "--color")[1] == run_tool("spirv-dis", shader, "--color").stdout


def test_a_file_gets_no_color(command, shader, tmp_path):
    assert command("dis", "--color", shader, "-o", tmp_path / "ours") == (0, b"", b"")
    run_tool("spirv-dis", "--color", shader, "-o", tmp_path / "theirs")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


@pytest.mark.parametrize("flags", [[], ["--no-color"]])
def test_a_terminal_gets_color_but_no_escapes_from_the_module(command, shader, monkeypatch, flags):
    shader.write_bytes(binary(instruction(Op.String, 1, 'a\x1b[2J\x1b[0m"\u009b\r\tb\r\né'.encode() + b"\xff")))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    output = command("dis", shader, *flags)[1].decode()
    assert 'a\\x1b[2J\\x1b[0m\\"\\x9b\\r\tb\r\né\\udcff' in output
    assert ("\x1b[34m" in output) == (not flags)


def test_unknown_opcodes_need_their_flag(command, shader):
    shader.write_bytes(binary(instruction(9999, 1, 2)))
    code, output, complaint = command("dis", shader)
    assert (code, output) == (1, b"")
    assert b"shader.spv: word 5: opcode 9999 is unknown; --handle-unknown-opcodes" in complaint
    flag = "--handle-unknown-opcodes"
    assert command("dis", shader, flag)[1] == run_tool("spirv-dis", shader, flag).stdout


def words_of(data):
    return struct.unpack(f"<{len(data) // 4}I", data)


@pytest.mark.parametrize(
    "spell",
    [
        lambda data: ", ".join(f"{word:#010x}" for word in words_of(data)),
        lambda data: "\r\n".join(f"{word:08X}" for word in words_of(data)),
        lambda data: "x07230203," + ",".join(f"x{word:x}" for word in words_of(data)[1:]),
        lambda data: " ".join(f"{byte:#x}," for byte in data),
        lambda data: data.hex(" "),
        lambda data: data.hex(" ", 4),
        lambda data: data.hex(),
        lambda data: data.hex("\n", -30),  # As by xxd -p, whose lines end within a word.
    ],
)
def test_hex_text_reads_as_in_spirv_dis(command, shader, spell):
    shader.write_text(spell(shader.read_bytes()))
    assert command("dis", shader) == (0, run_tool("spirv-dis", shader).stdout, b"")


def test_hex_text_may_come_with_the_braces_of_a_c_array(command, shader):
    expected = run_tool("spirv-dis", shader).stdout
    shader.write_text("\ufeff{\n" + ",".join(map(hex, words_of(shader.read_bytes()))) + "\n}\n", encoding="utf-8")
    assert command("dis", shader) == (0, expected, b"")


@pytest.mark.parametrize("form", [["-x"], ["--vn", "blur"]])
def test_hex_text_as_glslang_writes_it(command, tmp_path, form):
    source = ROOT / "examples" / "shaders" / "blur.comp"
    run_tool("glslang", "-V", source, "-o", tmp_path / "blur.spv")
    run_tool("glslang", "-V", *form, source, "-o", tmp_path / "blur.h")
    assert command("dis", tmp_path / "blur.h") == (0, run_tool("spirv-dis", tmp_path / "blur.spv").stdout, b"")


def test_our_own_c_array_is_hex_text(command, shader, tmp_path):
    command("opt", shader, "--format", "c", "-o", tmp_path / "shader.h")
    assert command("dis", tmp_path / "shader.h") == (0, run_tool("spirv-dis", shader).stdout, b"")


@pytest.mark.parametrize("token", ["0xg1", "0x123456789", "123456789"])
def test_bad_hex_text_is_refused_with_its_place(command, shader, token):
    shader.write_text(f"0x07230203, 0x00010000, {token}")
    code, _, complaint = command("dis", shader)
    assert code == 1
    assert f"word 2: the hex text has '{token}'".encode() in complaint


@pytest.mark.parametrize("flags", ["", "--preserve-numeric-ids", *(f"--target-env={name}" for name in ENVIRONMENTS)])
def test_as_writes_what_spirv_as_does(command, tmp_path, flags):
    source = tmp_path / "shader.spvasm"
    source.write_bytes(EVERY_KIND.encode())
    code, ours, _ = command("as", source, "-o", "-", *flags.split())
    theirs = run_tool("spirv-as", source, "-o", "-", *flags.split()).stdout
    assert (code, ours[:8], ours[12:]) == (0, theirs[:8], theirs[12:])


def test_the_commands_work_in_a_pipe(tmp_path):
    data = corpus.case("text-names-and-strings")
    text = run_spvfast("dis", stdin=data).stdout
    assert run_spvfast("as", "-", stdin=text, cwd=tmp_path).returncode == 0
    assert (tmp_path / "out.spv").read_bytes()[12:] == data[12:]


def test_bad_text_names_its_place_and_leaves_the_output_alone(command, shader, tmp_path):
    source, before = tmp_path / "bad.spvasm", shader.read_bytes()
    source.write_text("OpNop\nOpCapability Shadr\n")
    code, _, complaint = command("as", source, "-o", shader)
    assert (code, shader.read_bytes()) == (1, before)
    assert complaint.startswith(f"spvfast: {source}: line 2, column 14: ".encode())
    assert complaint.endswith(b"did you mean Shader?\n")


def test_strings_that_are_not_utf8_need_their_flag(command, tmp_path):
    source = tmp_path / "latin.spvasm"
    source.write_bytes(b'OpName %1 "caf\xe9"')
    code, _, complaint = command("as", source, "-o", "-")
    assert code == 1
    assert b"line 1, column 15" in complaint
    assert b"--keep-bytes" in complaint
    assert command("as", source, "-o", "-", "--keep-bytes")[1][12:] == spirv_tools.assemble(source.read_bytes())[12:]

"""`spvfast reflect --format c`. The compilers are the judges, and the offsets come from the layout rules."""

import re
import subprocess

import pytest

import spvfast
from spvfast.cli import main
from spvfast.reflection._c import Header
from tests.support import corpus, spirv_tools
from tests.support.tools import ROOT, compile_glsl

SHADERS = ROOT / "examples" / "shaders"
COMPILERS = ["gcc -xc -std=c99", "gcc -xc -std=gnu17", "g++ -xc++ -std=c++11", "g++ -xc++ -std=gnu++20"]


def compiles(text, *facts, compilers=COMPILERS, check=True):
    """Each of the facts is a constant expression that must be true."""
    program = text + "".join(f"\nSPVFAST_ASSERT({fact});" for fact in facts) + "\n"
    for compiler in compilers:
        command = [*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "-"]
        result = subprocess.run(command, input=program.encode(), capture_output=True)
        if result.returncode:
            assert not check, result.stderr.decode()[:3000]
            return False
    return True


@pytest.fixture
def header(tmp_path):
    def make(data, *flags):
        (tmp_path / "s.spv").write_bytes(data)
        assert main(["reflect", str(tmp_path / "s.spv"), "--format", "c", "-o", str(tmp_path / "s.h"), *flags]) == 0
        return (tmp_path / "s.h").read_text(encoding="ascii")

    return make


def shader(declarations, stage="comp"):
    names = "scalar_block_layout", "buffer_reference", "shader_explicit_arithmetic_types"
    extensions = "".join(f"#extension GL_EXT_{name} : require\n" for name in names)
    return compile_glsl(f"#version 460\n{extensions}{declarations}\nvoid main() {{}}", stage, "vulkan1.2")


def test_the_header_of_every_corpus_module_compiles(tmp_path):
    assert main(["reflect", str(corpus.folder()), "--format", "c", "-q", "-o", f"{tmp_path}/"]) == 0
    headers = sorted(tmp_path.rglob("*.h"))
    assert len(headers) == len(corpus.binaries())
    assert sum(path.read_text().count("offsetof") for path in headers) > 3000
    compiles("".join(f'#include "{path}"\n' for path in headers * 2))


def test_one_header_for_the_whole_corpus_compiles(tmp_path):
    assert main(["reflect", str(corpus.folder()), "--format", "c", "-o", str(tmp_path / "all.h")]) == 0
    compiles((tmp_path / "all.h").read_text(), compilers=COMPILERS[1:3])


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_assertions_notice_a_wrong_layout(header, compiler):
    text = header((SHADERS / "mesh.vert.spv").read_bytes())
    assert not compiles(text.replace("light[3]", "light[4]"), compilers=[compiler], check=False)


def test_bindings_locations_and_constants(header):
    source = """layout(set = 2, binding = 5) uniform sampler2D maps[3];  layout(constant_id = 7) const double gain = 1;
        layout(push_constant) uniform P { layout(offset = 16) vec2 uv; } push;
        layout(location = 3, component = 2) in ivec2 cell;  layout(location = 1) out B { vec4 a; mat2 b; vec2 c; };"""
    expected = {"MAPS_SET": 2, "MAPS_BINDING": 5, "MAPS_COUNT": 3, "MAPS_TYPE": 1, "MAPS_STAGES": 1, "STAGE": 1}
    expected |= {"GAIN_SPEC_ID": 7, "GAIN_SPEC_SIZE": 8, "PUSH_OFFSET": 16, "PUSH_SIZE": 8, "OUT_C_LOCATION": 4}
    expected |= {"IN_CELL_LOCATION": 3, "IN_CELL_COMPONENT": 2, "IN_CELL_FORMAT": 102}
    text = header(shader(source, "vert"), "--symbol", "sky")
    compiles(text, "offsetof(sky_P, uv) == 16", *(f"SKY_{name} == {value}" for name, value in expected.items()))


MEMBERS = """struct Light { vec3 color; };
    layout(%s, binding = 0) buffer B {
        float16_t h; float f[2]; mat3 m; layout(row_major) mat2x3 r; Light lights[2]; double d; int8_t i; vec3 rest[];
    };"""


@pytest.mark.parametrize(
    ("rule", "offsets"),
    [
        ("std140", [32, 48 + 32 + 4, 96 + 32 + 4, 160, 176, 184, 192, 16]),
        ("std430", [8, 16 + 32 + 4, 64 + 16 + 4, 112, 128, 136, 144, 16]),
        ("scalar", [8, 12 + 24 + 4, 48 + 16 + 4, 84, 96, 104, 108, 12]),
    ],
)
def test_each_element_is_where_the_layout_rule_puts_it(header, rule, offsets):
    gap = {"std140": [".value"] * 3, "std430": ["", ".value", ""], "scalar": [""] * 3}[rule]
    paths = [f"f[1]{gap[0]}", f"m[2]{gap[1]}[1]", f"r[2]{gap[2]}[1]", "lights[1].color", "d", "i"]
    places = [*(f"offsetof(s_B, {path})" for path in paths), "S_B_REST_OFFSET", "sizeof(s_B_rest_element)"]
    facts = [f"{place} == {offset}" for place, offset in zip(places, offsets, strict=True)]
    compiles(header(shader(MEMBERS % rule)), "sizeof(s_B) == S_B_REST_OFFSET", *facts)


def test_structs_behind_addresses_are_declared(header):
    text = header(corpus.case("reflect-recursive-buffer-reference"))
    compiles(text, "sizeof(s_Node) == 20", "offsetof(s_Node, f1) == 16", "sizeof(s_push_constants) == 16")


def test_member_offset_is_padding(header):
    compiles(header(corpus.case("reflect-push-member-offset-nv")), "offsetof(s_push_constants, f0) == 64")


def test_a_member_in_the_gap_after_an_array_as_direct3d_puts_it(header):
    text = spirv_tools.disassemble(shader("layout(binding = 0) uniform U { float a[3]; float b; mat2 m; float c; };"))
    data = spirv_tools.assemble(text.replace("Offset 48", "Offset 36").replace("Offset 96", "Offset 88"))
    places = {"a[1].value": 16, "a_last": 32, "b": 36, "m[0].value": 64, "m_last": 80, "c": 88}
    compiles(header(data), *(f"offsetof(s_U, {path}) == {offset}" for path, offset in places.items()))


def test_an_array_that_has_grown_into_the_next_member_is_left_out_with_a_warning(header, capsys):
    data = shader("layout(constant_id = 0) const int N = 2; layout(binding = 0) buffer B { int a[N]; int b; };")
    compiles(header(data, "--specialize", "N:9"), "offsetof(s_B, b) == 8")
    assert "warning: 'a' of B runs into the member after it" in capsys.readouterr().err


AWKWARD_NAMES = [
    *[
        "class",
        "int",
        "uint8_t",
        "NULL",
        "INT32_MAX",
        "offsetof",
        "linux",
        "near",
        "_Upper",
        "a__b",
        "a_b",
        "a.b",
        "a b",
    ],
    *["", "", "f13", "2d", "_pad4", "_", "天空", "海", "*/ x /*", "a\\", "??/", "\n#error", "s_U", "S_U_SET", "s_int"],
]


def test_names_stay_valid_and_distinct(header):
    count = len(AWKWARD_NAMES)
    members = "".join(f"vec2 m{i}; float gap{i};" for i in range(count))
    blocks = "".join(f"layout(binding = {i + 1}) uniform B{i} {{ float x; }} v{i};" for i in range(count))
    module = spvfast.loads(shader(f"layout(binding = 0) uniform U {{ {members} }}; {blocks}"))
    editor = module.edit()
    for instruction in module.find(spvfast.Op.Name, spvfast.Op.MemberName):
        if found := re.fullmatch(r"[mBv](\d+)", instruction.operands[-1]):
            editor.set_operand(instruction, -1, AWKWARD_NAMES[int(found[1])])
    editor.set_operand(module.find(spvfast.Op.EntryPoint)[0], 2, 'a"\\??/\n*/é')
    text = header(editor.finish().to_bytes())
    compiles(text, "offsetof(s_U, a_b) == 160", "offsetof(s_U, class_) == 0", "sizeof S_ENTRY_POINT == 12")
    assert len(set(re.findall(r"offsetof\(s_U, (\w+)\)", text))) == 2 * count
    assert sorted(map(int, re.findall(r"_BINDING (\d+)u", text))) == list(range(count + 1))


def test_programs_in_one_header_share_their_types():
    stages = [spvfast.reflect(spvfast.load(SHADERS / f"mesh.{stage}.spv")) for stage in ("vert", "frag")]
    header = Header()
    for prefix in "day", "night":
        header.add_program(prefix, stages)
    header.define("day_camera", {"SET": 9})
    text = header.text() + "night_Camera *same_type(day_Camera *camera) { return camera; }"
    facts = "DAY_CAMERA_STAGES == 17", "DAY_CAMERA_SET == 0", "DAY_CAMERA_2_SET == 9", "NIGHT_MAIN_VERTEX_STAGE == 1"
    compiles(text, *facts)
    assert text.count("float exposure;") == 1

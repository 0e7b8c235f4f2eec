"""`spvfast bake`. What its header says is read by compiling it, and compared with a full reflection of the pack."""

import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import spvfast
from spvfast import passes
from spvfast.cli import main
from spvfast.reflection import merge
from tests.support import corpus, spirv_tools
from tests.support.glsl import ubershader
from tests.support.tools import ROOT, TOOLS, compile_glsl, installed
from tests.support.validity import names_in
from tests.support.vulkan import Sampler, Texture, Uniform, draw, run_compute

SHADERS = ROOT / "examples" / "shaders"
MESH = '[programs.mesh]\nstages = ["mesh.vert.spv", "mesh.frag.spv"]\n'
OUTPUTS = ["shaders.d", "shaders.h", "shaders.pack"]
PRINT_VARIANT = r"""
#include <stdio.h>
#include "shaders.h"
static void print(const spvbake_variant *v) {
    if (!v) { puts("null"); return; }
    printf("[[");
    for (uint32_t i = 0; i < v->stage_count; i++) {
        const spvbake_stage *s = v->stages + i;
        printf("%s[%u,\"%s\",\"%s\",%u]", i ? "," : "", s->stage, s->module, s->entry_point, s->workgroup_size[0]);
    }
    printf("],[");
    for (uint32_t i = 0; i < v->layout->binding_count; i++) {
        const spvbake_binding *b = v->layout->bindings + i;
        printf("%s[%u,%u,%u,%u,%u,%u]", i ? "," : "", b->set, b->binding, b->type, b->count, b->stages, b->size);
    }
    printf("],[");
    for (uint32_t i = 0; i < v->layout->push_range_count; i++) {
        const spvbake_push_range *r = v->layout->push_ranges + i;
        printf("%s[%u,%u,%u]", i ? "," : "", r->stages, r->offset, r->size);
    }
    puts("]]");
}
"""


@pytest.fixture
def bake(capsys, tmp_path, monkeypatch):
    """Bake a recipe in a folder that has the example shaders. Returns the exit code and the lines of standard error."""
    monkeypatch.chdir(tmp_path)
    for path in SHADERS.glob("*.spv"):
        Path(path.name).write_bytes(path.read_bytes())

    def run(recipe, *options):
        Path("shaders.toml").write_bytes(recipe if isinstance(recipe, bytes) else recipe.encode())
        return main(["bake", "shaders.toml", "-q", *options]), capsys.readouterr().err.splitlines()

    return run


def save_glsl(name, text):
    Path(f"{name}.spv").write_bytes(compile_glsl(f"#version 450\n{text}", name.rpartition(".")[2]))


def look_up(program, *value_lists, compiler="gcc -xc -std=c99 -pedantic"):
    """What a C program finds: for each list of values, the stages, the bindings and the push ranges, or None."""
    calls = [
        f"{{ {program}_constants c = {{{json.dumps(values)[1:-1]}}}; print({program}_find(c)); }}"
        if values
        else f"print({program}_find());"
        for values in value_lists
    ]
    Path("find.c").write_text(PRINT_VARIANT + "int main(void) {\n" + "\n".join(calls) + "\nreturn 0; }\n")
    subprocess.run([*compiler.split(), "-Wall", "-Wextra", "-Werror", "find.c", "-o", "find"], check=True)
    return list(map(json.loads, subprocess.run(["./find"], capture_output=True, check=True).stdout.splitlines()))


def modules_of(found):
    with spvfast.pack.open("shaders.pack") as shaders:
        return [shaders[stage[1]] for stage in found[0]]


def assert_layout_is_that_of_the_modules(found, **options):
    modules = modules_of(found)
    layout = merge(modules, **options)
    layout.check()
    bindings = [binding for bindings in layout.sets.values() for binding in bindings]
    assert found[1] == [[it.set, it.binding, it.kind, it.count or 0, it.stages, it.size or 0] for it in bindings]
    assert found[2] == [list(each) for each in layout.push_constants]
    for module, (stage, _, name, width) in zip(modules, found[0], strict=True):
        entry = spvfast.reflect(module).entry_point()
        assert (stage, name, width) == (entry.stage_flag, entry.name, (entry.workgroup_size or [0])[0])
        spirv_tools.validate(module, "vulkan1.3")


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99 -pedantic", "g++ -xc++ -std=c++11"])
def test_the_header_finds_each_variant_and_its_layout(bake, compiler):
    assert bake(MESH + "constants.LIT = [false, true]") == (0, [])
    unlit, lit = look_up("mesh", [False], [True], compiler=compiler)
    assert unlit[1:] == [[[0, 0, 6, 1, 0x1, 80], [1, 0, 1, 1, 0x10, 0]], [[0x1, 0, 64]]]
    assert lit[1:] == [[[0, 0, 6, 1, 0x11, 80], [1, 0, 1, 1, 0x10, 0]], [[0x1, 0, 64]]]
    attributes = [
        [it.location for it in spvfast.reflect(modules_of(it)[0]).entry_point().inputs] for it in (unlit, lit)
    ]
    assert attributes == [[0, 2], [0, 1, 2]]
    assert not any(names_in(module) for module in modules_of(lit))


def test_the_variants_of_an_ubershader_draw_what_its_specializations_do(bake):
    uber, rng = ubershader(layers=2), np.random.default_rng(0)
    originals = compile_glsl(uber.vertex, "vert"), compile_glsl(uber.fragment, "frag")
    for name, data in zip("vf", originals, strict=True):
        Path(name).write_bytes(data)
    both = [False, True]
    matrix = {"SKINNED": both, "SHADOWS": both, "LIGHTS": [0, 2], "FLAGS": [0, 31], "LAYER0": both, "LAYER1": both}
    recipe = '[programs.uber]\nstages = ["f", "v"]\ncompact_locations = true\n[programs.uber.constants]\nMODE1 = 2\n'
    recipe += "".join(f"{key} = {json.dumps(values)}\n" for key, values in matrix.items())
    assert bake(recipe, "-j", "2") == (0, [])
    first = [Path(name).read_bytes() for name in OUTPUTS]
    assert bake(recipe, "-j", "1") == (0, [])
    assert [Path(name).read_bytes() for name in OUTPUTS] == first

    def noise(*shape):
        return rng.uniform(0.1, 1, shape).astype(np.float32)

    frame, corners = noise(256), np.float32([[-1, -1, 0.5], [3, -1, 0.5], [-1, 3, 0.5]])
    frame[:16], frame[39::12] = np.eye(4).ravel(), 9  # The view, and the radius of each light.
    resources = {0: Uniform(frame), 1: Uniform(noise(24)), (2, 0): np.eye(4, dtype=np.float32)}
    resources[2] = Texture(noise(4, 4, 1), Sampler(compare="LESS"), format="D32_SFLOAT")
    resources |= {(1, number): Texture(noise(4, 4, 4), Sampler("LINEAR")) for number in range(2)}
    attributes = {location: noise(3, 4) for location in range(7)} | {0: corners, 5: np.zeros((3, 4), np.uint32)}
    choices = list(product(*matrix.values()))
    for number, (values, found) in enumerate(zip(choices, look_up("uber", *choices), strict=True)):
        assert_layout_is_that_of_the_modules(found)
        if number % 21 == 0:
            defaults = passes.Specialize(dict(zip(matrix, values, strict=True), MODE1=2), missing="ignore")
            given = [defaults(spvfast.loads(data)) for data in originals]
            before, after = (draw(*it, resources, attributes=attributes)["color"] for it in (given, modules_of(found)))
            assert before.all()
            np.testing.assert_allclose(after, before, rtol=1e-4)


def test_constants_of_every_kind_size_the_workgroup_the_arrays_and_the_blocks(bake):
    save_glsl(
        "sum.comp",
        """layout(local_size_x_id = 7) in;
        layout(constant_id = 1) const int COUNT = 1; layout(constant_id = 2) const float GAIN = 1;
        layout(binding = 0) buffer Sums { float sums[COUNT]; };
        layout(binding = 1) buffer More { float more; } others[COUNT];
        void main() { sums[COUNT - 1] = GAIN * gl_WorkGroupSize.x + others[COUNT - 1].more; }""",
    )
    code, notes = bake(
        'programs.sum.stages = "sum.comp.spv"\n[programs.sum.constants]\n7 = [2, 4]\nCOUNT = [1, 3]\nGAIN = [0.1, -2]'
    )
    assert (code, notes) == (
        0,
        ["spvfast: warning: COUNT sizes Sums of sum, whose C struct fits only the first variant"],
    )
    small, large, absent = look_up("sum", [2, 1, 0.1], [4, 3, -2], [3, 1, 0.1])
    assert (small[0][0][3], small[1]) == (2, [[0, 0, 7, 1, 0x20, 4], [0, 1, 7, 1, 0x20, 4]])
    assert (large[0][0][3], large[1]) == (4, [[0, 0, 7, 1, 0x20, 12], [0, 1, 7, 3, 0x20, 4]])
    assert absent is None
    results = run_compute(modules_of(large)[0], {0: np.zeros(3, np.float32), 1: list(np.float32([[1], [2], [3]]))})
    assert results[0].tolist() == [0, 0, -5]


def test_excluded_variants_are_not_found_and_equal_ones_are_stored_once(bake):
    Path("uber.spv").write_bytes(compile_glsl((corpus.CASES / "glsl" / "uber.frag").read_text(), "frag"))
    recipe = '[programs.p]\nstages = ["uber.spv"]\nconstants = { LIT = [false, true], N_LIGHTS = [1, 2, 4] }\n'
    assert bake(recipe + "exclude = [{ LIT = true, N_LIGHTS = [1, 4] }]") == (0, [])
    found = look_up("p", *product([False, True], [1, 2, 4]))
    assert found[0] == found[1] == found[2] != found[4]
    assert (found[3], found[5]) == (None, None)
    assert "#define P_VARIANT_COUNT 2u" in Path("shaders.h").read_text()


def test_a_program_can_have_its_own_settings(bake):
    recipe = f"solid = true\nstrip = false\n{MESH}keep_bindings = true\ntrim = false\nconstants.LIT = [false, true]\n"
    assert bake(recipe + '[programs.blur]\nstages = ["blur.comp.spv"]\nstrip = true\ngoal = "size"') == (0, [])
    unlit, lit = look_up("mesh", [False], [True])
    assert unlit[1:] == lit[1:]
    assert unlit[0][0] == lit[0][0]
    assert "world_normal" in names_in(modules_of(unlit)[0])
    assert_layout_is_that_of_the_modules(unlit, include_unused=True)
    assert not names_in(modules_of(look_up("blur", [])[0])[0])
    assert spvfast.pack.open("shaders.pack").solid


def test_a_file_can_hold_several_stages(bake):
    vertex, fragment, compute = (spvfast.load(f"{name}.spv") for name in ("mesh.vert", "mesh.frag", "blur.comp"))
    spvfast.link([fragment, vertex]).save("both.spv")
    spvfast.link([vertex, passes.RenameEntryPoint("main", "blur")(compute)]).save("mixed.spv")
    assert (
        bake('programs.a.stages = ["both.spv"]\nprograms.b.stages = [{ file = "mixed.spv", entry_point = "blur" }]')[0]
        == 0
    )
    for name, stages in ("a", [0x1, 0x10]), ("b", [0x20]):
        [found] = look_up(name, [])
        assert [stage[0] for stage in found[0]] == stages
        assert_layout_is_that_of_the_modules(found)


def test_only_outputs_that_change_are_written(bake):
    def written_by(gain):
        save_glsl("a.frag", f"layout(location = 0) out float color; void main() {{ color = {gain}; }}")
        assert bake('programs.a.stages = ["a.frag.spv"]', "-o", "new/folder") == (0, [])
        fresh = [name for name in OUTPUTS if Path("new/folder", name).stat().st_mtime > 1]
        for name in OUTPUTS:
            os.utime(Path("new/folder", name), (1, 1))
        return fresh

    assert [written_by(gain) for gain in ("1.0", "2.0 - 1.0", "2.0")] == [OUTPUTS, [], ["shaders.pack"]]


def test_make_reads_the_depfile(bake):
    odd = Path("a b#c$d.spv")
    odd.write_bytes(Path("blur.comp.spv").read_bytes())
    assert bake(f'programs.a.stages = ["{odd}"]') == (0, [])
    Path("Makefile").write_text("shaders.pack:\n\ttrue\ninclude shaders.d\n")
    assert subprocess.run(["make", "-q"]).returncode == 0
    os.utime(odd, (2**32, 2**32))
    assert subprocess.run(["make", "-q"], capture_output=True).returncode == 1


@pytest.mark.parametrize(
    ("vertex", "fragment", "complaint"),
    [
        (
            "layout(location = 0) out float fog; void main() { if (!ON) fog = 1.0; }",
            "layout(location = 0) in float fog; void main() { color = fog; }",
            "never writes 'fog'",
        ),
        (
            "layout(location = 0) out Block { float a; float b; } v; void main() { v.a = 1.0; if (!ON) v.b = 1.0; }",
            "layout(location = 0) in Block { float a; float b; } v; void main() { color = v.a + v.b; }",
            "never writes 'b'",
        ),
        (
            "layout(binding = 0) uniform U { float a; float b; }; void main() { gl_PointSize = a + b; }",
            "layout(binding = 0) uniform U { float a; int c; }; void main() { color = a; if (ON) color += c; }",
            "set 0, binding 0, byte 4",
        ),
        (
            "layout(binding = 0) uniform U { float a; }; void main() { if (ON) gl_PointSize = a; }",
            "layout(binding = 0) uniform sampler2D map; void main() { color = texture(map, vec2(0)).x; }",
            "set 0, binding 0 must have one type",
        ),
        (
            "void main() {}",
            "layout(binding = 0) uniform U { float a[ON ? N - 1 : N]; }; void main() { color = a[0]; }",
            "a.frag.spv: with ",
        ),
    ],
)
def test_a_fault_of_only_some_variants_is_told_once_and_nothing_is_written(bake, vertex, fragment, complaint):
    head = "layout(constant_id = 0) const bool ON = false; layout(constant_id = 1) const int N = 1;"
    save_glsl("a.vert", f"{head} layout(constant_id = 2) const int OTHER = 0; {vertex}")
    save_glsl("a.frag", f"{head} layout(location = 0) out float color; {fragment}")
    code, [line] = bake(
        '\n[programs.a]\nstages = ["a.vert.spv", "a.frag.spv"]\nconstants = { ON = [false, true], OTHER = [1, 2] }'
    )
    assert code == 1
    assert line.startswith("spvfast: shaders.toml:2: programs.a: for ON = true, OTHER = 1: ")
    assert complaint in line
    assert not any(map(os.path.exists, OUTPUTS))


LONG_LIST = '[programs.mesh]\nstages = [\n  "mesh.vert.spv",\n  { file = "mesh.frag.spv" },\n]\n\n# A comment.\n'
BLUR = '[programs.blur]\nstages = ["blur.comp.spv"]\n'
MISTAKES = {
    "": ": it lists no program",
    "[program.mesh]": ":1: program: there is no such key here; did you mean programs?",
    "[[programs]]\nname = 'a'": ":1: programs: it must be a table, not a list",
    "level = 23\n" + MESH: ":1: level: zstd's levels are from 1 to 22",
    "\ntarget_env = 'vulkan9'\n" + MESH: ":2: target_env: ",
    MESH + "solid = true": ":3: programs.mesh.solid: there is no such key here",
    MESH + "goal = 'fast'": ':3: programs.mesh.goal: it must be "speed" or "size", not "fast"',
    "compact_locations = true\n" + MESH + "trim = false": ":4: programs.mesh.trim: compact_locations = true needs",
    LONG_LIST + "strip = 'no'\ntrim = true": ':8: programs.mesh.strip: it must be true or false, not "no"',
    LONG_LIST.replace("frag", "farg"): ":2: programs.mesh.stages[1]: mesh.farg.spv: No such file",
    MESH.replace("mesh.frag.spv", "shaders.toml"): ":2: programs.mesh.stages[1]: shaders.toml: word 0",
    MESH.replace("mesh.frag", "blur.comp"): ":2: programs.mesh.stages: no pipeline consists of these stages: vertex, c",
    MESH.replace("mesh.frag", "mesh.vert"): ":2: programs.mesh.stages: no pipeline consists of these stages",
    MESH.replace("mesh.frag", "sub\\mesh.frag"): ":2: unescaped '\\' in a string",
    "programs.a.stages = [{file = 'blur.comp.spv', entry_point = 'Main'}]": ":1: programs.a.stages[0]: blur.comp",
    "[programs.mesh]": ":1: programs.mesh: it needs its stages",
    "[programs.'2 d']": ':1: programs."2 d": the name starts',
    MESH + MESH.replace("s.mesh", "s.Mesh"): ":3: programs.Mesh: in C, its macros would have the same names",
    MESH
    + "constants.lit = true": ":3: programs.mesh.constants.lit: no stage has this specialization constant; did you",
    MESH + "constants.LIT = [True]": ":3: invalid value in `constants.LIT = [True]`",
    MESH + "constants.LIT = []": ":3: programs.mesh.constants.LIT: it needs at least one value",
    MESH + "constants.LIT = [1, true]": ":3: programs.mesh.constants.LIT[1]: the list already has the value true",
    MESH + "constants.LIT = true\nconstants.1 = false": ":4: programs.mesh.constants.1: it is the same constant as LIT",
    BLUR + "[programs.blur.constants]\nRADIUS = [1, 1.5]": ":4: programs.blur.constants.RADIUS[1]: ",
    BLUR + "constants.RADIUS = 4294967296": ":3: programs.blur.constants.RADIUS: ",
    BLUR + "constants.RADIUS = '1..4'": ":3: programs.blur.constants.RADIUS: it must be true, false or a finite number",
    BLUR + "constants.RADIUS = [1]\nexclude = [{RADIUS = 2}]": ":4: programs.blur.exclude[0].RADIUS: 2 is not among",
    BLUR + "constants.RADIUS = [1]\nexclude = [{RADIUS = 1}]": ":4: programs.blur.exclude: it leaves no variant",
    MESH.encode("utf-16"): ": it holds zero bytes, so it is a binary or UTF-16",
    f"{MESH}# café".encode("latin-1"): ":3: the text is not in UTF-8",
}


@pytest.mark.parametrize("recipe", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_by_its_key_and_line(bake, recipe):
    code, [line] = bake(recipe)
    assert code == 1
    assert line.startswith(f"spvfast: shaders.toml{MISTAKES[recipe]}")
    assert not any(map(os.path.exists, OUTPUTS))


def test_an_invalid_shader_is_refused(bake):
    text = spirv_tools.disassemble(spvfast.load("blur.comp.spv")).replace("OpFAdd", "OpIAdd")
    Path("blur.comp.spv").write_bytes(spirv_tools.assemble(text, "spv1.3"))
    code, [line] = bake(BLUR)
    assert code == 1
    assert line.startswith("spvfast: shaders.toml:2: programs.blur.stages[0]: blur.comp.spv: ")
    assert "OpIAdd" in line


def test_too_many_variants_are_refused(bake):
    uber = ubershader(layers=20)
    Path("f").write_bytes(compile_glsl(uber.fragment, "frag"))
    constants = "".join(f"constants.LAYER{number} = [false, true]\n" for number in range(20))
    code, [line] = bake(f"[programs.a]\nstages = ['f']\n{constants}")
    assert code == 1
    assert line.endswith(":1: programs.a: it brings the number of variants to 1,048,576, but the limit is 1,000,000")


def test_a_recipe_saved_on_windows_gives_the_same_outputs(bake):
    results = []
    for recipe in MESH, "\ufeff" + MESH.replace("\n", "\r\n"):
        assert bake(recipe) == (0, [])
        results.append([Path(name).read_bytes() for name in OUTPUTS])
    assert results[0] == results[1]


def test_the_cmake_example_builds_and_reads_a_variant(tmp_path):
    cmake = Path(pytest.importorskip("cmake").CMAKE_BIN_DIR, "cmake")
    ninja = Path(pytest.importorskip("ninja").BIN_DIR, "ninja")
    installed("include/zstd.h")
    command = tmp_path / "spvfast"
    command.write_text(f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec "{sys.executable}" -m spvfast "$@"\n')
    command.chmod(0o755)
    build = tmp_path / "build here"
    settings = {"CMAKE_MAKE_PROGRAM": ninja, "CMAKE_PREFIX_PATH": TOOLS, "SPVFAST": command}
    settings["CMAKE_C_FLAGS"] = "-Wall -Wextra -Werror"

    def run(*words):
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    run(cmake, "-S", ROOT / "examples/cmake", "-B", build, "-G", "Ninja", *(f"-D{k}={v}" for k, v in settings.items()))
    run(cmake, "--build", build)
    with spvfast.pack.open(build / "shaders.pack") as shaders:
        names = "mesh/0.vertex.spv", "mesh/1.fragment.spv"
        modules = [f"{name}: {shaders[name].nbytes // 4} words, starting with 0x7230203" for name in names]
    bindings = ["set 0, binding 0: type 6, stages 0x1", "set 1, binding 0: type 1, stages 0x10"]
    assert run(build / "show_variant", build / "shaders.pack").splitlines() == modules + bindings
    assert "no work to do" in run(cmake, "--build", build)

import pickle

import pytest

import spvfast
from spvfast.reflection import Access, DescriptorType, Problem, ShaderStage, merge
from tests.support import corpus
from tests.support.tools import compile_glsl

BOTH = ShaderStage.VERTEX | ShaderStage.FRAGMENT


def test_stages_share_a_layout(glsl):
    vertex = glsl(
        """layout(binding = 0) uniform Camera { mat4 view; };  layout(set = 2, binding = 1) uniform texture2D maps[2];
        layout(binding = 5) buffer Spare { int spare; };  layout(push_constant) uniform P { vec4 shift; };
        void main() { gl_Position = view * shift * texelFetch(maps[1], ivec2(0), 0); }""",
        "vert",
        extensions="EXT_samplerless_texture_functions",
    )
    fragment = glsl(
        """layout(binding = 0) uniform Camera { mat4 view; vec4 fog; };  layout(location = 0) out vec4 color;
        layout(set = 2, binding = 1) uniform sampler2D maps[4];
        layout(push_constant) uniform P { layout(offset = 16) vec2 uv; };
        void main() { color = fog * texture(maps[3], uv); }""",
        "frag",
    )
    layout = merge([vertex.entry_point(), fragment.module])
    found = [(b.set, b.binding, b.name, b.kind, b.count, b.size) for group in layout.sets.values() for b in group]
    assert found == [
        (0, 0, "Camera", DescriptorType.UNIFORM_BUFFER, 1, 80),
        (2, 1, "maps", DescriptorType.COMBINED_IMAGE_SAMPLER, 4, None),
    ]
    assert (layout.sets[0][0].stages, layout.sets[0][0].access) == (BOTH, Access.READ)
    assert layout.push_constants == [(ShaderStage.VERTEX, 0, 16), (ShaderStage.FRAGMENT, 16, 8)]
    layout.check()
    everything = merge([vertex, fragment], include_unused=True)
    assert [(b.binding, b.stages) for b in everything.sets[0]] == [(0, BOTH), (5, ShaderStage.VERTEX)]


def test_equal_push_constant_ranges_become_one_of_whole_words(glsl):
    source = "layout(push_constant) uniform P { layout(offset = 6) int16_t a; int16_t b; }; void main() { int x = a; }"
    stages = [glsl(source, stage, extensions="EXT_shader_explicit_arithmetic_types") for stage in ("vert", "frag")]
    assert merge(stages).push_constants == [(BOTH, 4, 8)]


def test_two_kinds_in_one_slot_conflict_only_if_both_are_used(glsl):
    vertex = glsl("layout(set = 1, binding = 2) uniform U { vec4 u; }; void main() { gl_Position = u; }", "vert")
    fragment = "layout(set = 1, binding = 2) buffer S { int s; }; void main() { %s }"
    assert merge([vertex, glsl(fragment % "", "frag")]).conflicts == []
    layout = merge([vertex, glsl(fragment % "s = 1;", "frag")])
    assert [(problem.set, problem.binding, problem.stages) for problem in layout.conflicts] == [(1, 2, BOTH)]
    with pytest.raises(spvfast.ValidationError, match=r"UNIFORM_BUFFER \('U'\) in the Vertex.*STORAGE_BUFFER \('S'\)"):
        layout.check()


@pytest.mark.parametrize(
    ("output", "input", "place"),
    [
        ("0) out vec3 a", "0) in vec3 b", None),
        ("0) out vec4 a", "0) in vec2 b", None),
        ("0) out A { vec2 x; mat2 y; } a", "0) in B { vec2 x; mat2 y; } b", None),
        ("0) out A { vec2 x; } a", "0) in vec2 b", None),
        ("0) out vec2 a", "0) in vec3 b", (0, 2)),
        ("0) out vec4 a", "0) in float b", (0, 0)),
        ("0) out vec4 a", "0, component = 2) in vec2 b", (0, 2)),
        ("0) out mat2 a", "0) in vec2 b[2]", (0, 0)),
        ("0) out vec4 a[2]", "0) in vec2 b[2]", (0, 0)),
        ("0) out vec2 a[3]", "0) in vec2 b[2]", (0, 0)),
        ("0) out A { vec2 x; int y; } a", "0) in B { vec2 x; } b", (0, 0)),
        ("0) out vec3 a", "1) in vec3 b", (1, 0)),
        ("0) out int a", "0) flat in uint b", (0, 0)),
        ("0) out float a", "0, component = 1) in float b", (0, 1)),
        ("2) out vec2 a[2]", "2) in vec2 b[3]", (4, 0)),
        ("0) out A { vec2 x; int y; } a", "0) in B { vec2 x; float y; } b", (1, 0)),
    ],
)
def test_an_input_needs_an_output_of_its_type(glsl, output, input, place):
    vertex = glsl(f"layout(location = {output}; void main() {{}}", "vert")
    fragment = glsl(f"layout(location = {input}; void main() {{}}", "frag")
    found = [(problem.location, problem.component) for problem in merge([fragment, vertex]).mismatches]
    assert found == ([place] if place else [])


def test_each_stage_is_checked_against_the_one_before(glsl):
    sources = {
        "vert": "layout(location = 0) out vec2 a;",
        "tesc": "layout(vertices = 3) out; layout(location = 0) in vec2 a[]; layout(location = 0) patch out int b;",
        "tese": "layout(triangles) in; layout(location = 0) in int b[]; layout(location = 0) out vec4 c;",
        "frag": "layout(location = 0) in vec4 c;",
    }
    [problem] = merge(glsl(source + "void main() {}", stage) for stage, source in sources.items()).mismatches
    assert problem.stages == ShaderStage.TESSELLATION_CONTROL | ShaderStage.TESSELLATION_EVALUATION
    assert "per patch" in str(problem)


def test_on_the_corpus_an_image_and_a_sampler_in_one_slot_are_combined():
    combined = 0
    for name, data in corpus.binaries().items():
        module = spvfast.loads(data)
        assert merge([module]).conflicts == [], name
        bindings = [binding for group in merge([module], include_unused=True).sets.values() for binding in group]
        pair = {DescriptorType.SAMPLER, DescriptorType.SAMPLED_IMAGE}
        shared = [binding for binding in bindings if {d.kind for d in binding.descriptors} == pair]
        assert all(binding.kind == DescriptorType.COMBINED_IMAGE_SAMPLER for binding in shared), name
        combined += bool(shared)
    assert combined == 74


def test_what_an_entry_point_only_lists_is_in_the_layout(case):
    facts = spvfast.reflect(case("merge-listed-resources"))
    layout, entry = merge(facts), facts.entry_point()
    assert [(b.binding, b.access) for b in layout.sets[0]] == [(0, Access.WRITE), (1, Access.NONE)]
    assert layout.push_constants == [(ShaderStage.COMPUTE, 0, 4)]
    assert (entry.descriptors, entry.push_constants) == (facts.descriptors, facts.push_constants)
    assert all(resource.used for resource in facts.descriptors + facts.push_constants)


def test_what_is_only_listed_gives_way_within_a_stage_but_not_between_stages(glsl):
    uniform, storage = "layout(binding = 0) uniform U { vec4 u; };", "layout(binding = 0) buffer S { int s; };"
    vertex = glsl(storage + uniform + "void main() { gl_Position = u; }", "vert", target="vulkan1.2")
    layout = merge(vertex)
    assert (layout.sets[0][0].kind, layout.conflicts) == (DescriptorType.UNIFORM_BUFFER, [])
    assert len(merge([vertex, glsl(storage + "void main() {}", "frag", target="vulkan1.2")]).conflicts) == 1


def test_equal_components_are_not_enough_for_a_match(case):
    assert [problem.location for problem in merge(case("merge-unequal-interface-types")).mismatches] == [0, 1]


def test_all_four_faults_of_two_stages_that_disagree():
    sources = {stage: (corpus.CASES / "glsl" / f"stages-disagree.{stage}").read_text() for stage in ("vert", "frag")}
    modules = [spvfast.loads(compile_glsl(text, stage)) for stage, text in sources.items()]
    for stages in modules, [module.apply(spvfast.passes.StripDebug()) for module in modules]:
        layout = merge(stages)
        found = [(problem.set, problem.binding, problem.offset, problem.spec_id) for problem in layout.conflicts]
        assert found == [(0, 0, 0, None), (None, None, 0, None), (None, None, None, 0)]
        [unwritten] = layout.mismatches
        assert unwritten.location == 2 and "never writes" in unwritten.message


@pytest.mark.parametrize(
    ("output", "write", "input", "read", "locations"),
    [
        ("float a", "", "float b", "b", [0]),
        ("float a", "", "float b", "0", []),
        ("float a", "float copy = a;", "float b", "b", [0]),
        ("float a", "modf(1.5 + gl_VertexIndex, a);", "float b", "b", []),
        ("A { float x; float y; } a", "a.x = 1;", "A { float x; float y; } b", "b.y", [1]),
        ("A { float x; float y; } a", "a.x = 1;", "A { float x; float y; } b", "b.x", []),
    ],
)
def test_an_input_that_is_read_needs_an_output_that_is_written(glsl, output, write, input, read, locations):
    vertex = glsl(f"layout(location = 0) out {output}; void main() {{ {write} }}", "vert")
    fragment = glsl(f"layout(location = 0) in {input}; void main() {{ gl_FragDepth = {read}; }}", "frag")
    assert [problem.location for problem in merge([vertex, fragment]).mismatches] == locations


def test_a_passthrough_geometry_shader_gives_its_inputs(glsl):
    source = "layout(triangles) in; layout(location = 0, passthrough) in vec2 a[]; void main() {}"
    geometry = glsl(source, "geom", extensions="NV_geometry_shader_passthrough")
    fragment = glsl("layout(location = 0) in vec2 a; void main() { gl_FragDepth = a.x; }", "frag")
    assert merge([geometry, fragment]).mismatches == []


@pytest.mark.parametrize(
    ("first", "first_use", "second", "second_use", "offset"),
    [
        ("vec4 a; vec4 b;", "a.x + b.x", "vec4 a;", "a.x", None),
        ("vec4 a; vec4 b;", "a.x", "vec4 b; vec4 a;", "a.x", 0),
        ("mat4 a; mat4 b; mat4 c;", "a[0].x", "mat4 a; mat4 c;", "c[0].x", 64),
        ("vec4 a;", "a.x", "layout(offset = 16) vec4 a;", "a.x", None),
        ("mat4 a;", "a[0].x", "ivec4 pad[4]; float b;", "b", None),
        ("float a;", "a", "int b;", "b", 0),
        ("uint a;", "a", "int a;", "a", None),
        ("vec4 a;", "a.x", "vec3 a; float w;", "a.x + w", None),
        ("mat4 a;", "a[0].x", "vec4 a[4];", "a[0].x", None),
        ("mat4 a;", "a[0].x", "float b[16];", "b[0]", None),
        ("mat4 a;", "a[0].x", "layout(row_major) mat4 a;", "a[0].x", 0),
        ("vec2 a[4];", "a[1].x", "vec2 a[2];", "a[1].x", None),
        ("vec2 a[4];", "a[1].x", "vec4 a[2];", "a[1].x", 0),
        ("Pair a[2];", "a[1].x", "Swapped a[2];", "a[1].x", 0),
        ("float f; Pair a;", "a.x", "float f; Swapped a;", "a.x", 4),
        ("Pair a[];", "a[1].x", "uint words[];", "words[3]", None),
    ],
)
def test_stages_must_agree_on_the_bytes_that_they_use(glsl, first, first_use, second, second_use, offset):
    source = """struct Pair { float x; float y; };  struct Swapped { float y; float x; };
        layout(binding = 3) readonly buffer B { %s };  void main() { float value = %s; }"""
    stages = [glsl(source % (first, first_use), "vert"), glsl(source % (second, second_use), "frag")]
    expected = [] if offset is None else [(3, offset)]
    assert [(problem.binding, problem.offset) for problem in merge(stages).conflicts] == expected


@pytest.mark.parametrize(
    ("stages", "count"), [("vert frag", 1), ("rgen rmiss", 1), ("comp comp", 0), ("vert comp", 0), ("frag frag", 0)]
)
def test_only_stages_of_one_pipeline_must_agree(glsl, stages, count):
    source = "layout(binding = 0) uniform sampler%s image; void main() { textureSize(image, 0); }"
    options = {"extensions": "EXT_ray_tracing", "target": "vulkan1.2"}
    facts = [
        glsl(source % shape, stage, **options) for shape, stage in zip(("2D", "Cube"), stages.split(), strict=True)
    ]
    assert len(merge(facts).conflicts) == count


def test_the_programs_of_real_samples_have_no_conflict():
    programs = {}
    for name, data in corpus.binaries().items():
        if name.startswith(("sascha-willems", "rust-gpu-examples")):
            entries = spvfast.reflect(spvfast.loads(data)).entry_points
            graphics = [entry for entry in entries if entry.stage_flag != ShaderStage.COMPUTE]
            programs.setdefault(name.partition(".")[0], []).extend(graphics)
    assert sum(len(stages) > 1 for stages in programs.values()) > 100
    assert {name for name, stages in programs.items() if merge(stages).conflicts} == set()


def test_a_problem_that_version_0_1_pickled_still_loads():
    stored = (
        b"ccopy_reg\n_reconstructor\np0\n(cspvfast.reflection._merge\nProblem\np1\nc__builtin__\nobjec"
        b"t\np2\nNtp3\nRp4\n(lp5\nVwhy\np6\nacspvfast.reflection._vulkan\nShaderStage\np7\n(I1\ntp8\nRp9\naN"
        b"aNaI2\naI1\nab."
    )
    assert pickle.loads(stored) == Problem("why", ShaderStage.VERTEX, location=2, component=1)
    assert pickle.loads(pickle.dumps(problem := Problem("why", BOTH, spec_id=3))) == problem

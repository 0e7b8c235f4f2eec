import pytest

import spvfast
from spvfast.reflection import Access, DescriptorType, ShaderStage, merge
from tests.support import corpus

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
        ("0) out vec2 a", "0) in vec3 b", (0, 2)),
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

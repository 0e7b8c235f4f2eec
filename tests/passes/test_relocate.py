import pickle

import pytest

import spvfast
from spvfast import ValidationError
from spvfast.passes import Relocate
from tests.support import spirv_tools, words
from tests.support.tools import compile_glsl

VERTEX = """#version 450
layout(location = {position}) in vec3 position;
layout(location = {model}) in mat4 model;
layout(location = {uv}, component = 0) in vec2 uv;
layout(location = {lod}, component = 2) in float lod;
out Varying {{ layout(location = {color}) vec4 color; layout(location = {depth}) float depth; }} varyings;
void main() {{ varyings.color = model * vec4(position, lod); varyings.depth = uv.x; }}"""


def vertex(**moved):
    locations = {"position": 0, "model": 1, "uv": 5, "lod": 5, "color": 0, "depth": 1} | moved
    return spvfast.loads(compile_glsl(VERTEX.format(**locations), "vert"))


@pytest.mark.parametrize(
    ("step", "moved"),
    [
        (Relocate({0: 5, 5: 0}), {"position": 5, "uv": 0, "lod": 0}),
        (Relocate({"lod": 7, 5: 6}), {"uv": 6, "lod": 7}),
        (Relocate({"model": 6}, {0: 1, 1: 0}), {"model": 6, "color": 1, "depth": 0}),
        (Relocate(outputs={"Varying": 4}), {"color": 4, "depth": 5}),
        (Relocate(outputs={"depth": 9}, stage="vertex"), {"depth": 9}),
        (Relocate({0: 9}, stage="fragment", missing="ignore"), {}),
    ],
)
def test_the_result_is_what_glslang_makes_of_the_new_locations(step, moved):
    assert pickle.loads(pickle.dumps(step))(vertex()) == vertex(**moved)


def test_sparse_ids():
    spread = spvfast.loads(words.spread_ids(vertex(), 100_000))
    assert Relocate({0: 9})(spread).to_bytes() == words.spread_ids(vertex(position=9), 100_000)


@pytest.mark.parametrize(
    "step", [Relocate({0: 4}), Relocate({1: 2}), Relocate({0: 8, "uv": 8}), Relocate(outputs={0: 1})]
)
def test_collisions_count_every_location_that_a_variable_takes(step):
    with pytest.raises(ValidationError, match="would collide at location"):
        step(vertex())


def test_sharing_a_location_must_be_asked_for():
    with pytest.raises(ValidationError, match="would collide at location 5"):
        Relocate({"lod": 5})(vertex(lod=6))
    assert Relocate({"lod": 5, "uv": 5})(vertex(lod=6)) == vertex()


def test_the_array_over_vertices_takes_no_locations():
    source = """#version 450
    layout(triangles) in; layout(points, max_vertices = 1) out;
    layout(location = 0) in vec4 a[]; layout(location = %d) in vec4 b[];
    void main() { gl_Position = a[0] + b[0]; }"""
    assert Relocate({7: 1})(spvfast.loads(compile_glsl(source % 7, "geom"))).to_bytes() == compile_glsl(
        source % 1, "geom"
    )


def test_a_block_type_that_an_input_and_an_output_share(assemble):
    text = """OpEntryPoint Vertex %main "main" %in %out\nOpMemberDecorate %block 0 Location {}
    %float = OpTypeFloat 32\n%block = OpTypeStruct %float
    %p = OpTypePointer Input %block\n%q = OpTypePointer Output %block
    %in = OpVariable %p Input\n%out = OpVariable %q Output\n%main = OpFunction %float None %type"""
    assert Relocate({0: 1}, {0: 1})(assemble(text.format(0))) == assemble(text.format(1))
    with pytest.raises(ValidationError, match="another variable has too"):
        Relocate({0: 1})(assemble(text.format(0)))


def test_a_location_from_a_group(assemble):
    module = assemble(
        """OpEntryPoint Vertex %main "main" %1 %2
        OpDecorate %g Location 0\n%g = OpDecorationGroup\nOpGroupDecorate %g %1 %2
        %float = OpTypeFloat 32\n%p = OpTypePointer Input %float\n%q = OpTypePointer Output %float
        %1 = OpVariable %p Input\n%2 = OpVariable %q Output\n%main = OpFunction %float None %type"""
    )
    assert "OpDecorate %1 Location 0\nOpDecorate %2 Location 3" in spirv_tools.disassemble(Relocate({}, {0: 3})(module))


@pytest.mark.parametrize("key", [2, "normal"])
def test_a_key_that_matches_nothing(key):
    with pytest.raises(ValidationError, match=r"there is no input .* the module has .*'position' at 0"):
        Relocate({key: 9})(vertex())


def test_a_patch_may_not_come_to_share_a_location_with_a_vertex(case):
    with pytest.raises(spvfast.ValidationError, match="would collide at location 0"):
        Relocate(outputs={1: 0}, inputs={1: 0})(case("relocate-onto-patch"))

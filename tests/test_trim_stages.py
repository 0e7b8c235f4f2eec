"""What `trim_stages` removes and keeps. spirv-val, the validation layer and lavapipe are the judges."""

import os
import random
import re

import numpy as np
import pytest

import spvfast
from spvfast import Op, passes
from spvfast.reflection import DescriptorType, merge
from tests.support import corpus, fuzz_targets, glsl, spirv_tools
from tests.support.tools import compile_glsl
from tests.support.validity import assert_still_valid, names_in
from tests.support.vulkan import Sampler, Texture, Uniform, draw
from tests.support.words import assert_fresh_index, spread_ids

CORNER = "vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1)"
QUALIFIER = re.compile(r"@(\d+)(?:\.(\d))?")


def shader(stage, text, target="vulkan1.1", flags=()):
    """@2 is short for a location, and @2.1 for a location and a component."""
    text = QUALIFIER.sub(lambda at: f"layout(location = {at[1]}{f', component = {at[2]}' if at[2] else ''})", text)
    return spvfast.loads(compile_glsl(f"#version 460\n{text}", stage, target, flags))


def trimmed(*modules, **options):
    results = spvfast.trim_stages(modules, **options)
    for before, after in zip(modules, results, strict=True):
        assert_fresh_index(after)
        assert_still_valid(before, after)
    assert len(merge(results).mismatches) <= len(merge(modules).mismatches)
    return results


def interface(module):
    """The locations of the inputs and of the outputs, by name."""
    entry = spvfast.reflect(module).entry_point()
    return tuple(
        {it.name: it.location for it in side if it.location is not None} for side in (entry.inputs, entry.outputs)
    )


def pixels(vertex, fragment, **options):
    attributes = {location: np.random.default_rng(location).integers(1, 9, (3, 4)) for location in range(6)}
    color = draw(vertex, fragment, attributes={at: np.float32(it) for at, it in attributes.items()}, **options)["color"]
    assert len(np.unique(color)) > 4
    return color


def assert_same_pixels(before, after, **options):
    np.testing.assert_array_equal(pixels(*before, **options), pixels(*after, **options))


def reader(declarations, value):
    return shader("frag", f"{declarations} @0 out vec4 color; void main() {{ color = vec4({value}); }}")


@pytest.mark.parametrize(("target", "flags"), [("vulkan1.0", []), ("vulkan1.3", []), ("vulkan1.3", ["-gVS"])])
def test_an_unread_output_goes_with_the_code_and_inputs_that_only_it_needed(target, flags):
    text = f"""
        @0 in vec4 paint; @1 in vec4 normal; @2 in vec4 tangent; @3 in vec4 never;
        @0 out vec4 lit; @1 out vec4 bent; @3 out vec4 painted;
        vec4 saved;
        vec4 shine(vec4 direction) {{ return normalize(direction); }}
        void bend() {{ bent = sin(saved); }}
        void main() {{
            vec4 turned = shine(normal); lit = turned; saved = tangent; bend();
            painted = paint; gl_Position = {CORNER};
        }}"""
    stages = shader("vert", text, target, flags), reader("@0 in vec4 lit; @3 in vec4 painted;", "painted")
    vertex, fragment = trimmed(*stages)
    assert interface(vertex) == ({"paint": 0}, {"painted": 3})
    assert interface(fragment) == ({"painted": 3}, {"color": 0})
    assert len(vertex.functions) == 1
    assert not re.search(" (Normalize|Sin) ", spirv_tools.disassemble(vertex))
    assert_same_pixels(stages, (vertex, fragment))


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.3"])
def test_an_unread_output_that_its_own_stage_reads_back_becomes_private(target):
    text = f"""@0 in vec4 a; @0 flat out vec4 first[2]; @2 out vec4 second;
        void main() {{ first[1] = a; first[1].y = 3.0; second = first[1] * 2.0; gl_Position = {CORNER}; }}"""
    stages = shader("vert", text, target), reader("@2 in vec4 second;", "second")
    results = trimmed(*stages)
    assert interface(results[0]) == ({"a": 0}, {"second": 2})
    assert_same_pixels(stages, results)


PARTS = {
    "member": ("@0 ~ Block { vec4 p; vec4 q; } v;", "v.p = a; v.q = b;", "v.q"),
    "located member": ("~ Block { @5 vec4 p; @2 vec4 q; } v;", "v.p = a; v.q = b;", "v.q"),
    "struct": ("struct S { mat2 p; vec4 q; }; @1 ~ S v;", "v.p = mat2(a); v.q = b;", "v.q"),
    "element": ("@1 ~ vec4 v[3];", "v[0] = a; v[2] = b;", "v[2]"),
    "column": ("@1 ~ mat2x4 v;", "v[0] = a; v[1] = b;", "v[1]"),
    "shared location": ("@1.0 ~ vec2 p; @1.2 ~ vec2 q;", "p = a.xy; q = b.xy;", "q, q"),
    "component": ("@1.1 ~ vec3 v;", "v.x = a.x; v.y = b.x; v.z = a.y;", "v.y"),
    "swizzle": ("@1 ~ vec4 v;", "v.xw = a.xy; v.yz = b.xy;", "v.zy, v.yz"),
    "wide component": ("@1 flat ~ dvec4 v;", "v.x = a.x; v.w = a.y; v.z = b.x;", "float(v.z) + gl_FragCoord"),
    "element of member": ("@0 ~ Block { vec4 p[2]; vec4 q[2]; } v;", "v.q[0] = a; v.q[1] = b;", "v.q[1]"),
}


@pytest.mark.parametrize("part", PARTS)
def test_a_store_to_an_unread_part_goes(part):
    declaration, stores, value = PARTS[part]
    main = f"void main() {{ {stores} gl_Position = {CORNER}; }}"
    vertex = shader("vert", f"@0 in vec4 a; @1 in vec4 b; {declaration.replace('~', 'out')} {main}")
    stages = vertex, reader(declaration.replace("~", "in"), value)
    results = trimmed(*stages, compact_locations=True)
    assert interface(results[0])[0] == {"b": 1}
    assert_same_pixels(stages, results)


@pytest.mark.parametrize(
    ("stores", "value"),
    [
        ("v[0] = a; v[1] = b;", "v[int(gl_FragCoord.x) % 2]"),
        ("v[1] = b; v[gl_VertexIndex % 2] = a;", "v[1]"),
        ("v = vec4[](a, b);", "v[1]"),
        ("v[0] = a; v[1] = b;", "interpolateAtCentroid(v[0]) + v[1].x"),
        ("v[1] = b; modf(a, v[0]);", "v[0] + v[1]"),
    ],
)
def test_a_store_that_may_be_read_stays(stores, value):
    text = f"@0 in vec4 a; @1 in vec4 b; @0 out vec4 v[2]; void main() {{ {stores} gl_Position = {CORNER}; }}"
    stages = shader("vert", text), reader("@0 in vec4 v[2];", value)
    results = trimmed(*stages)
    assert interface(results[0])[0] == {"a": 0, "b": 1}
    assert_same_pixels(stages, results)


def test_trimming_runs_backwards_through_all_five_stages():
    def passing(index, output):
        return f"keep_out{output} = keep{index}; drop_out{output} = drop{index};"

    arrays = "@1 in vec4 drop[]; @4 in vec4 keep[];"
    outputs = "@1 out vec4 drop_out; @4 out vec4 keep_out;"
    stages = [
        shader("vert", f"@1 in vec4 drop; @4 in vec4 keep; {outputs} void main() {{ {passing('', '')} }}"),
        shader(
            "tesc",
            f"""layout(vertices = 3) out; {arrays} @1 out vec4 drop_out[]; @4 out vec4 keep_out[];
            @6 patch out float unread; @7 patch out float scale;
            void main() {{ {passing("[0]", "[gl_InvocationID]")} unread = scale = gl_TessLevelOuter[0] = 1.0; }}""",
        ),
        shader(
            "tese",
            f"""layout(triangles) in; {arrays} {outputs} @7 patch in float scale;
            void main() {{ {passing("[1]", "")} gl_Position = vec4(scale); }}""",
        ),
        shader(
            "geom",
            f"""layout(triangles) in; layout(points, max_vertices = 1) out; {arrays} {outputs}
            void main() {{ {passing("[2]", "")} gl_Position = gl_in[0].gl_Position; EmitVertex(); }}""",
        ),
        reader("@1 in vec4 drop; @4 in vec4 keep;", "keep"),
    ]
    results = trimmed(*stages, compact_locations=True)
    assert [interface(module) for module in results] == [
        ({"keep": 4}, {"keep_out": 0}),
        ({"keep": 0}, {"keep_out": 0, "scale": 1}),
        ({"keep": 0, "scale": 1}, {"keep_out": 0}),
        ({"keep": 0}, {"keep_out": 0}),
        ({"keep": 0}, {"color": 0}),
    ]
    assert "gl_TessLevelOuter" in names_in(results[1])
    assert spvfast.trim_stages(stages[::-1], compact_locations=True) == results[::-1]


def test_a_control_stage_keeps_an_output_that_its_invocations_share():
    control = shader(
        "tesc",
        """layout(vertices = 3) out; @0 out float shared_[]; @1 out float given[];
        void main() { shared_[gl_InvocationID] = 1.0; barrier(); given[gl_InvocationID] = shared_[0]; }""",
    )
    evaluation = shader("tese", "layout(triangles) in; @1 in float given[]; void main() { gl_PointSize = given[0]; }")
    assert trimmed(control, evaluation) == [control, evaluation]


def test_a_mesh_stage_loses_unread_outputs_of_vertices_and_primitives():
    mesh = shader(
        "mesh",
        f"""#extension GL_EXT_mesh_shader : require
        layout(local_size_x = 3) in; layout(triangles, max_vertices = 3, max_primitives = 1) out;
        @0 out vec4 unread[]; @1 perprimitiveEXT out vec4 face[]; @2 out vec4 read[];
        void main() {{
            uint i = gl_LocalInvocationIndex; SetMeshOutputsEXT(3, 1);
            gl_MeshVerticesEXT[i].gl_Position = {CORNER.replace("gl_VertexIndex", "i")};
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            unread[i] = face[0] = vec4(7); read[i] = vec4(i);
        }}""",
        "vulkan1.3",
    )
    stages = mesh, reader("@2 in vec4 read;", "read")
    results = trimmed(*stages, compact_locations=True)
    assert interface(results[0]) == ({}, {"read": 0})
    before, after = (draw(*each, count=1, is_mesh=True)["color"] for each in (stages, results))
    assert before.any()
    np.testing.assert_array_equal(before, after)


def test_built_ins_transform_feedback_and_side_effects_stay():
    vertex = shader(
        "vert",
        """@0 in vec4 a; @1 in vec4 b; @2 in vec4 c; @3 in vec4 d;
        layout(location = 0, xfb_offset = 0) out vec4 captured; @1 out vec4 unread;
        layout(binding = 0) buffer Log { vec4 last; };
        vec4 logged() { last = c; return vec4(1); }
        void main() { captured = a; gl_PointSize = b.x; unread = logged() + d; }""",
    )
    result, _ = trimmed(vertex, reader("", "1"))
    assert interface(result) == ({"a": 0, "b": 1, "c": 2}, {"captured": 0})


def test_an_unread_input_that_asks_for_sample_shading_stays():
    stages = shader("vert", "@0 sample out float v; void main() { v = 1.0; }"), reader("@0 sample in float v;", "1")
    assert trimmed(*stages) == list(stages)


def test_an_array_that_a_pipeline_can_lengthen_keeps_its_room():
    length = "layout(constant_id = 0) const int N = 1;"
    vertex = shader("vert", f"{length} @2 out float v[N]; @9 out float w; void main() {{ v[N - 1] = w = 1.0; }}")
    results = trimmed(vertex, reader(f"{length} @2 in float v[N]; @9 in float w;", "v[0] + w"), compact_locations=True)
    assert interface(results[0])[1] == {"v": 2, "w": 9}


def test_sparse_ids_give_the_same_result():
    uber = glsl.ubershader(layers=1)
    stages = [spvfast.loads(compile_glsl(uber.vertex, "vert")), reader("@2 in vec2 uv;", "uv, uv")]
    sparse = trimmed(*(spvfast.loads(spread_ids(module, 100_000)) for module in stages))
    compact = passes.CompactIds()
    assert list(map(compact, sparse)) == list(map(compact, trimmed(*stages))) != list(map(compact, stages))


def corpus_pipelines():
    """Files that differ only in the name of a graphics stage, where they make a whole pipeline."""
    groups = {}
    for path, data in corpus.binaries().items():
        if found := re.fullmatch(r"(.*)\.(vert|tesc|tese|geom|task|mesh|frag)\.spv", path):
            groups.setdefault(found[1], {})[found[2]] = spvfast.loads(data)
    return {
        name: list(stages.values())
        for name, stages in groups.items()
        if len(stages) > 1 and ("tesc" in stages) == ("tese" in stages) and not {"vert", "mesh"} <= set(stages)
    }


def test_the_pipelines_of_the_corpus_stay_valid_and_matched():
    pipelines, removed = corpus_pipelines(), 0
    for number, (name, stages) in enumerate(pipelines.items()):
        results = trimmed(*stages, compact_locations=number % 2 == 1)
        assert spvfast.trim_stages(results) == results, name
        removed += sum(
            len(before.find(Op.Variable)) - len(after.find(Op.Variable))
            for before, after in zip(stages, results, strict=True)
        )
    assert len(pipelines) > 200
    assert removed > 100


def random_scene(stages):
    """Options for `draw`, or None for stages that take more than floats, uniform buffers and plain textures."""
    rng, layout = np.random.default_rng(0), merge(stages)
    entries = [spvfast.reflect(module).entry_point() for module in stages]

    def noise(*shape):
        return rng.uniform(-1, 1, shape).astype(np.float32)

    text = "".join(map(spirv_tools.disassemble, stages))
    # A loop could take its count from the noise.
    if len(stages) != 2 or layout.mismatches or re.search(r"OpLoopMerge|OpCapability (?!Shader)|OpExtension", text):
        return None
    if re.search(r"OpTypeImage \S+ (?!2D [02] 0 0 1)", text) or len(entries[1].outputs) != 1:
        return None
    attributes = [each for each in entries[0].inputs if each.location is not None]
    if any("SFLOAT" not in each.format.name or each.location_count != 1 for each in attributes + entries[1].outputs):
        return None
    makers = {
        DescriptorType.UNIFORM_BUFFER: lambda: Uniform(noise(4096)),
        DescriptorType.COMBINED_IMAGE_SAMPLER: lambda: Texture(noise(4, 4, 4), Sampler()),
        DescriptorType.SAMPLED_IMAGE: lambda: Texture(noise(4, 4, 4)),
        DescriptorType.SAMPLER: Sampler,
    }
    bindings = [binding for bindings in layout.sets.values() for binding in bindings]
    if any(binding.kind not in makers or binding.count != 1 for binding in bindings):
        return None
    return {
        "resources": {(binding.set, binding.binding): makers[binding.kind]() for binding in bindings},
        "attributes": {each.location: noise(60, 4) for each in attributes},
        "count": 60 if attributes else 3,
        "push_constants": np.zeros(32, np.float32) if "OpConvert" in text else noise(32),
        "entry_points": [entry.name for entry in entries],
    }


def test_pairs_of_the_corpus_keep_their_pixels():
    drawn, most = 0, None if os.environ.get("SPVFAST_LONG_TESTS") else 8
    for name, given in corpus_pipelines().items():
        stages = sorted(given, key=lambda module: module.find(Op.EntryPoint)[0].operands[0])
        results = spvfast.trim_stages(stages, compact_locations=True)
        if results != stages and drawn != most and (scene := random_scene(stages)):
            before, after = (draw(*each, **scene)["color"] for each in (stages, results))
            np.testing.assert_allclose(before, after, rtol=1e-4, atol=1e-5, err_msg=name)
            drawn += bool(before.any())
    assert drawn >= 8


def test_a_damaged_stage_gives_a_module_or_an_error():
    rng, uber = random.Random(0), glsl.ubershader(layers=1)
    originals = [compile_glsl(uber.vertex, "vert"), *(module.to_bytes() for module in fuzz_targets.NEIGHBOURS)]
    for _ in range(1000):
        data = rng.choice(originals)
        for _ in range(rng.randint(1, 4)):
            data = fuzz_targets.mutate_words(data, rng)
        with fuzz_targets.refusals:
            fuzz_targets.run_trimming(spvfast.loads(data))


@pytest.mark.parametrize("seed", range(4))
def test_random_stages_keep_their_pixels(seed):
    rng = random.Random(seed)
    declarations = "@1 ~ vec4 p; @3 ~ vec4 q[2]; @6 ~ Block { vec4 r; mat2x4 s; } v; @11.0 ~ vec2 t; @11.2 ~ vec2 u;"
    vectors = ["p", "q[0]", "q[1]", "v.r", "v.s[0]", "v.s[1]"]
    scalars = [f"{name}.{axis}" for name in vectors for axis in "xyzw"] + ["t.x", "t.y", "u.x", "u.y"]
    rng.shuffle(scalars)
    sources = [f"a{number}.{axis}" for number in range(6) for axis in "xyzw"]
    stores = [
        f"{name} = {rng.choice(sources)} + {rng.choice(['1.0', '2.0', *scalars[:n][:2]])};"
        for n, name in enumerate(scalars)
    ]
    inputs = "".join(f"@{number} in vec4 a{number};" for number in range(6))
    main = f"void main() {{ {' '.join(stores)} gl_Position = {CORNER}; }}"
    value = f"{rng.choice(scalars)}, {rng.choice(scalars)}, {rng.choice(vectors)}.{rng.choice(['wx', 'yz'])}"
    stages = [
        shader("vert", inputs + declarations.replace("~", "out") + main),
        reader(declarations.replace("~", "in"), value),
    ]
    if seed % 2:
        stages = [spvfast.loads(spirv_tools.optimize(module, "-O")) for module in stages]
    results = trimmed(*stages, compact_locations=True)
    assert len(results[0].find(Op.Store)) < len(stages[0].find(Op.Store))
    assert_same_pixels(stages, results)


def test_modules_that_make_no_pipeline_are_refused():
    vertex, fragment = shader("vert", "void main() {}"), reader("", "1")
    for modules, message in [
        ([vertex, vertex], "modules 0 and 1 are a Vertex and a Vertex stage"),
        ([fragment, shader("tesc", "layout(vertices = 3) out; void main() {}")], "TessellationControl and a Fragment"),
        ([vertex, shader("comp", "void main() {}")], "module 1 is a GLCompute shader"),
        ([spvfast.link([vertex, fragment])], "2 entry points.*ExtractEntryPoint"),
    ]:
        with pytest.raises(spvfast.ValidationError, match=message):
            spvfast.trim_stages(modules)
    with pytest.raises(TypeError, match="list of modules"):
        spvfast.trim_stages(vertex)
    with pytest.raises(TypeError, match="not bytes"):
        spvfast.trim_stages([vertex.to_bytes()])
    assert spvfast.trim_stages([]) == []

"""Ray queries and mesh stages, both ways. wgpu cannot turn them on here, so printed text is read back and run."""

import numpy as np
import pytest

import spvfast
from spvfast import Capability, Op, frontend, ir
from tests.backend.test_meshes import expected as drawn_by_a_vertex_stage
from tests.frontend.lifting import assert_same, compiled, run
from tests.frontend.wgsl.reading import written
from tests.support.scenes import Scene
from tests.support.validity import modules
from tests.support.vulkan import draw, run_compute

SCENE = Scene(np.float32([[[0, 0, 2], [4, 0, 2], [0, 4, 2]]]), np.float32([[[10, 0, 1], [11, 1, 9]]]), (0, 0, 1))
BOTH_WAYS = pytest.mark.parametrize(
    "passed", [lambda text: text, lambda text: ir.to_wgsl(frontend.parse_wgsl(text))], ids=["read", "printed and read"]
)
RAYS = """
    enable wgpu_ray_query, wgpu_ray_query_vertex_return;
    @group(0) @binding(0) var scene: acceleration_structure<vertex_return>;
    @group(0) @binding(1) var<storage, read_write> rays: array<RayDesc>;
    @group(0) @binding(2) var<storage, read_write> hits: array<vec3f>;
    fn trace(through: acceleration_structure<vertex_return>, ray: RayDesc) -> vec3f {
        var query: ray_query<vertex_return>;
        rayQueryInitialize(&query, through, ray);
        while rayQueryProceed(&query) {
            if rayQueryGetCandidateIntersection(&query).kind == RAY_QUERY_INTERSECTION_AABB {
                rayQueryGenerateIntersection(&query, 5);
                rayQueryTerminate(&query);
            } else {
                rayQueryConfirmIntersection(&query);
            }
        }
        let hit: RayIntersection = rayQueryGetCommittedIntersection(&query);
        return vec3(f32(hit.kind), hit.t, getCommittedHitVertexPositions(&query)[2].y);
    }
    @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
        rays[i] = RayDesc(RAY_FLAG_NONE, 0xff, 0.1, 100, vec3(array(1, 5, 10.5)[i], 0.5, 0), vec3(0, 0, 1));
        hits[i] = trace(scene, rays[i]);
    }"""
MESH = """
    enable wgpu_mesh_shader;
    struct Vertex { @builtin(position) at: vec4f, @location(0) color: vec4f }
    struct Primitive {
        @builtin(triangle_indices) corners: vec3u,
        @location(1) @per_primitive tint: f32,
    }
    struct Mesh {
        @builtin(vertex_count) vertex_count: u32,
        @builtin(primitive_count) primitive_count: u32,
        @builtin(vertices) vertices: array<Vertex, 3>,
        @builtin(primitives) primitives: array<Primitive, 1>,
    }
    var<task_payload> tint: f32;
    var<workgroup> shape: Mesh;
    @task @payload(tint) @workgroup_size(1) fn task() -> @builtin(mesh_task_size) vec3u {
        tint = 0.25;
        return vec3(1);
    }
    @mesh(shape) @payload(tint) @workgroup_size(3) fn mesh(@builtin(local_invocation_index) i: u32) {
        let corner = array(vec2(-1, -1), vec2(1, -0.5), vec2(0, 1))[i];
        shape.vertices[i] = Vertex(vec4(corner, 0, 1), vec4(f32(i), 1, 0, 1));
        if i == 0 {
            shape.vertex_count = 3;
            shape.primitive_count = 1;
            shape.primitives[0] = Primitive(vec3(0, 1, 2), tint);
        }
    }
    @fragment fn fragment(vertex: Vertex, @location(1) @per_primitive factor: f32) -> @location(0) vec4f {
        return vertex.color * factor;
    }"""


@BOTH_WAYS
def test_rays_hit_a_triangle_miss_and_hit_a_box(passed):
    resources = {0: SCENE, 1: np.zeros(36, np.float32), 2: np.zeros((3, 4), np.float32)}
    assert run_compute(written(passed(RAYS)), resources)[2][:, :3].tolist() == [[1, 3, 4], [0, 0, 0], [2, 5, 0]]


@BOTH_WAYS
def test_a_task_and_a_mesh_draw_a_triangle(passed):
    mesh, fragment, task = (
        written(passed(MESH.replace(f"fn {name}(", "fn main(")), entry_point="main")
        for name in ("mesh", "fragment", "task")
    )
    found = draw(mesh, fragment, task=task, is_mesh=True, count=1)["color"]
    np.testing.assert_allclose(found, drawn_by_a_vertex_stage(0.25), atol=1e-6)


def test_what_is_printed_has_nagas_spelling():
    rays, mesh = (ir.to_wgsl(frontend.parse_wgsl(text)) for text in (RAYS, MESH))
    for spelling in "enable wgpu_ray_query;", "var query: ray_query<vertex_return>;", "rayQueryProceed(&query)":
        assert spelling in rays
    assert "struct RayIntersection" not in rays
    for spelling in (
        "@mesh(shape) @payload(tint)",
        "var<task_payload> tint",
        "@builtin(vertices) vertices: array<Vertex, 3>",
    ):
        assert spelling in mesh


@pytest.mark.parametrize(
    ("text", "need"),
    [
        (RAYS.replace("wgpu_ray_query,", ""), "needs `enable wgpu_ray_query;`"),
        (RAYS.replace("Terminate(&query)", "Terminate(&hits)"), "a pointer to a ray_query"),
        (MESH.replace("@mesh(shape)", "@mesh(tint)"), "the var<workgroup> that holds the mesh"),
        (MESH.replace("@location(1) @per_primitive tint", "@location(1) tint"), "per_primitive"),
        (MESH.replace("shape.vertex_count = 3", "tint = 3"), "can only read the payload"),
    ],
    ids=range(5),
)
def test_mistakes_are_named(text, need):
    with pytest.raises(frontend.WgslError, match=need):
        frontend.parse_wgsl(text)


def glsl_rays(functions):
    head = "#extension GL_EXT_ray_query : require\nlayout(binding = 2) uniform accelerationStructureEXT scene;\n"
    start = "rayQueryInitializeEXT(query, scene, 0, 0xFF, vec3(0.5 + ID, 0.5, 0), 0.25, vec3(0, 0, 1), 100);"
    return compiled(head + functions.replace("START", start))


def test_glslangs_private_query_becomes_a_local():
    data = glsl_rays("""
        void trace() {
            rayQueryEXT query; START
            while (rayQueryProceedEXT(query)) if (ID < 2) rayQueryConfirmIntersectionEXT(query);
            put(rayQueryGetIntersectionTypeEXT(query, true));
        }
        void main() { trace(); trace(); }""")
    text = ir.to_wgsl(frontend.lift(spvfast.loads(data)))
    assert "    var query: ray_query;" in text
    assert_same(run(data, {2: SCENE}), run(written(text).to_bytes(), {2: SCENE}))


@pytest.mark.parametrize(
    ("functions", "feature"),
    [
        (
            "rayQueryEXT query; void go() { rayQueryProceedEXT(query); } void main() { START go(); }",
            "several functions",
        ),
        (
            "void go(rayQueryEXT query) { START } void main() { rayQueryEXT q; go(q); }",
            "pointer arguments to ray_query",
        ),
        ("void main() { rayQueryEXT query; START put(rayQueryGetRayTMinEXT(query)); }", "a ray's own flags"),
    ],
)
def test_what_naga_cannot_spell_is_named(functions, feature):
    with pytest.raises(spvfast.UnsupportedError, match=feature):
        ir.to_wgsl(frontend.lift(spvfast.loads(glsl_rays(functions))))


def test_reading_an_unfinished_ray_gives_a_warning():
    text = RAYS.replace("&query, 5", "&query, rayQueryGetCommittedIntersection(&query).t")
    with pytest.warns(RuntimeWarning, match="'trace' reads the committed intersection of an unfinished ray"):
        ir.to_wgsl(frontend.parse_wgsl(text))


def test_the_corpus_is_printed_and_read_back():
    printed = 0
    for data in modules().values():
        module = spvfast.loads(data)
        if {Capability.RayQueryKHR, Capability.MeshShadingEXT} & {
            each.operands[0] for each in module.find(Op.Capability)
        }:
            try:
                text = ir.to_wgsl_with_report(frontend.lift(module))[0]
            except spvfast.UnsupportedError:
                continue
            printed += bool(written(text))
    assert printed >= 17

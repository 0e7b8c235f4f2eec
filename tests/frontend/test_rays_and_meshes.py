"""Ray queries and the task and mesh stages do the same on lavapipe before and after lifting."""

import numpy as np
import pytest

import spvfast
from spvfast import Capability, ExecutionModel, Op
from spvfast.cli._harden import harden
from tests.frontend.lifting import assert_same, compiled, gained_capabilities, hardened, optimized, round_trip, run
from tests.support import spirv_tools
from tests.support.scenes import Scene
from tests.support.tools import ROOT
from tests.support.validity import modules
from tests.support.vulkan import draw
from tests.support.writing import READ_ZERO_SKIP_WRITE

REWRITES = pytest.mark.parametrize(
    "rewrite", [round_trip, hardened, lambda data: round_trip(optimized(data))], ids=["write", "harden", "optimized"]
)
RAYS = """#extension GL_EXT_ray_query : require
    #extension GL_EXT_ray_tracing_position_fetch : require
    layout(binding = 2) uniform accelerationStructureEXT scene;
    void decide(rayQueryEXT query) {
        uint kind = rayQueryGetIntersectionTypeEXT(query, false);
        put(kind); put(rayQueryGetIntersectionTypeEXT(query, true));
        put(rayQueryGetIntersectionObjectRayOriginEXT(query, false));
        if (kind == gl_RayQueryCandidateIntersectionAABBEXT) {
            put(rayQueryGetIntersectionCandidateAABBOpaqueEXT(query));
            rayQueryGenerateIntersectionEXT(query, 5);
        } else if (ID != 1) {
            put(rayQueryGetIntersectionTEXT(query, false));
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    void main() {
        rayQueryEXT query;
        rayQueryInitializeEXT(query, scene, 0, 0xFF, vec3(0.5 + ID, 0.5, 0), 0.25, vec3(0, 0, 1), 100);
        while (rayQueryProceedEXT(query)) decide(query);
        cursor = 100;
        uint kind = rayQueryGetIntersectionTypeEXT(query, true);
        put(kind); put(rayQueryGetRayTMinEXT(query)); put(rayQueryGetWorldRayOriginEXT(query));
        if (kind == gl_RayQueryCommittedIntersectionNoneEXT) return;
        put(rayQueryGetIntersectionTEXT(query, true)); put(rayQueryGetIntersectionInstanceCustomIndexEXT(query, true));
        put(rayQueryGetIntersectionInstanceIdEXT(query, true));
        put(rayQueryGetIntersectionPrimitiveIndexEXT(query, true));
        put(rayQueryGetIntersectionObjectToWorldEXT(query, true)[3]);
        put(rayQueryGetIntersectionWorldToObjectEXT(query, true)[3]);
        if (kind != gl_RayQueryCommittedIntersectionTriangleEXT) return;
        vec3 corners[3];
        rayQueryGetIntersectionTriangleVertexPositionsEXT(query, true, corners);
        put(corners[2]); put(rayQueryGetIntersectionBarycentricsEXT(query, true));
        put(rayQueryGetIntersectionFrontFaceEXT(query, true));
    }"""


@REWRITES
def test_rays_hit_and_miss_alike(rewrite):
    scene = Scene(np.float32([[[0, 0, 2], [4, 0, 2], [0, 4, 2]]]), np.float32([[[10, 0, 1], [11, 1, 9]]]), (0, 0, 1))
    data = compiled(RAYS)
    before = run(data, {2: scene})
    assert before[0][[0, 1, 2, 5, 10], 100].tolist() == [1, 0, 1, 0, 2]
    assert_same(before, run(rewrite(data), {2: scene}))
    assert gained_capabilities(data, rewrite(data)) <= {"ImageQuery"}


HEAD = """#extension GL_EXT_mesh_shader : require
    struct Payload { float tint; uint turns[2]; };
"""
TASK = """layout(local_size_x = 2) in; taskPayloadSharedEXT Payload payload;
    int start(uint groups) { if (groups > 0) EmitMeshTasksEXT(groups, 1, 1); return 1; }
    void main() {
        payload.tint = 0.5; payload.turns[gl_LocalInvocationIndex] = gl_LocalInvocationIndex;
        start(0); start(2);
        payload.tint = 9;
        EmitMeshTasksEXT(1, 1, 1);
    }"""
MESH = """layout(local_size_x = 3) in; layout(triangles, max_vertices = 3, max_primitives = 2) out;
    taskPayloadSharedEXT Payload payload;
    layout(location = 0) out Corner { vec4 color; flat int number; } corners[];
    layout(location = 2) perprimitiveEXT out float tint[];
    void corner(uint i, float side) {
        gl_MeshVerticesEXT[i].gl_Position = vec4(side * vec2(i & 1, i >> 1), 0, 1);
        corners[i].color = vec4(i, 1, side, 1); corners[i].number = 3;
    }
    void main() {
        SetMeshOutputsEXT(3, 2);
        corner(gl_LocalInvocationIndex, 1 - 2.0 * payload.turns[gl_WorkGroupID.x]);
        if (gl_LocalInvocationIndex == 2) return;
        gl_PrimitiveTriangleIndicesEXT[gl_LocalInvocationIndex] = uvec3(0, 1, 2 - gl_LocalInvocationIndex);
        gl_MeshPrimitivesEXT[gl_LocalInvocationIndex].gl_PrimitiveID = 4;
        tint[gl_LocalInvocationIndex] = payload.tint + gl_LocalInvocationIndex;
    }"""
FRAGMENT = """layout(location = 0) in Corner { vec4 color; flat int number; };
    layout(location = 2) perprimitiveEXT in float tint; layout(location = 0) out vec4 pixel;
    void main() { pixel = color * tint * number; }"""


@pytest.mark.parametrize("rewrite", [round_trip, hardened])
def test_a_task_and_a_mesh_draw_the_same_triangles(rewrite):
    stages = [compiled(HEAD + source, stage) for source, stage in ((MESH, "mesh"), (FRAGMENT, "frag"), (TASK, "task"))]
    before = draw(*stages[:2], task=stages[2], is_mesh=True, count=1)
    assert set(before["color"][..., 2].round(3).ravel().tolist()) == {-1.5, 0, 1.5}
    mesh, fragment, task = map(rewrite, stages)
    assert_same(before, draw(mesh, fragment, task=task, is_mesh=True, count=1))
    assert not any(gained_capabilities(stage, rewrite(stage)) for stage in stages)


def test_harden_says_when_a_mesh_may_outgrow_workgroup_memory():
    source = """layout(local_size_x = 1) in; layout(points, max_vertices = 256, max_primitives = 1) out;
        layout(location = 0) out vec4 wide[][8]; void main() {}"""
    (warning,) = harden(spvfast.loads(compiled(HEAD + source, "mesh")), READ_ZERO_SKIP_WRITE)[1]
    assert "pass through workgroup memory" in warning


def test_the_corpus_lifts_as_the_manual_says():
    stages = {ExecutionModel[name] for name in ("Vertex", "Fragment", "GLCompute", "TaskEXT", "MeshEXT")}
    lifted, refused = 0, []
    for path, data in modules().items():
        module = spvfast.loads(data)
        declared = {each.operands[0] for each in module.find(Op.Capability)}
        models = {each.operands[0] for each in module.find(Op.EntryPoint)}
        if declared & {Capability.RayQueryKHR, Capability.MeshShadingEXT} and models <= stages:
            try:
                spirv_tools.validate(hardened(data), "vulkan1.3")
                lifted += 1
            except spvfast.UnsupportedError as error:
                refused.append(f"{path}: {error}")
    assert all("DescriptorHeapEXT" in reason for reason in refused), refused
    assert lifted >= 9 * len(refused)
    assert f"{lifted} of the {lifted + len(refused)}" in (ROOT / "docs" / "lifting.md").read_text(encoding="utf-8")

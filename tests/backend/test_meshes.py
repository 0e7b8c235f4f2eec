"""Task and mesh stages on lavapipe. A vertex stage that draws the same triangle is the judge."""

import numpy as np
import pytest

from spvfast import Capability, Decoration, UnsupportedError, ValidationError, backend, ir
from spvfast.ir import BuiltIn
from tests.support import spirv_tools
from tests.support.tools import compile_glsl
from tests.support.vulkan import draw
from tests.support.writing import RESTRICT, capabilities, decorated, policies, valid_from, written

CORNERS = [(-1.0, -1.0, 0.0, 1.0), (1.0, -0.5, 0.0, 1.0), (0.0, 1.0, 0.0, 1.0)]
VERTEX = {"position": BuiltIn.Position, "color": (0, ir.vec4f)}
PRIMITIVE = {"indices": BuiltIn.TriangleIndices, "tint": (1, ir.f32)}


def fragment_stage():
    b = ir.Builder()
    with b.fragment():
        b.output(0, b.input(0, ir.vec4f) * b.input(ir.Location(1, per_primitive=True), ir.f32))
    return written(b.finish(), (1, 4))


def expected(tint, flip=1):
    vertex = f"""#version 450
        layout(location = 0) in vec4 at; layout(location = 0) out vec4 color;
        void main() {{ gl_Position = at * vec4(1, {flip}, 1, 1); color = vec4(gl_VertexIndex, 1, 0, 1); }}"""
    fragment = f"""#version 450
        layout(location = 0) in vec4 color; layout(location = 0) out vec4 pixel;
        void main() {{ pixel = color * {tint}; }}"""
    stages = compile_glsl(vertex, "vert"), compile_glsl(fragment, "frag")
    color = draw(*stages, attributes={0: np.float32(CORNERS)})["color"]
    assert color.any()
    return color


def mesh_stage(*, size=2, counts=(3, 1), indices=(0, 1, 2), has_payload=False):
    b = ir.Builder()
    out = b.mesh_output("out", vertex=VERTEX, primitive=PRIMITIVE, max_vertices=3, max_primitives=1)
    payload = b.task_payload("tint", ir.f32) if has_payload else None
    corners = b.constant("corners", CORNERS, ir.Array(ir.vec4f, 3))
    with b.mesh(output=out, payload=payload, workgroup_size=size):
        with b.if_(b.input(BuiltIn.LocalInvocationIndex) != size - 1):
            b.return_()
        if counts:
            out.vertex_count, out.primitive_count = counts
        with b.for_range(3) as i:
            out.vertices[i].position = corners[i]
            out.vertices[i].color = b.vec(i.astype(ir.f32), 1.0, 0.0, 1.0)
        out.primitives[0] = (indices, 0.5 if payload is None else payload)
    return b.finish()


def drawn(module, task=None, **options):
    return draw(written(module, (1, 4), **options), fragment_stage(), is_mesh=True, count=1, task=task)["color"]


@pytest.mark.parametrize("size", [1, 2, 8])
def test_a_triangle_is_drawn_by_fewer_or_more_invocations_than_it_has_vertices(size):
    np.testing.assert_allclose(drawn(mesh_stage(size=size)), expected(0.5), atol=1e-6)


@pytest.mark.parametrize("groups", [0, 1])
def test_a_task_stage_starts_the_mesh_and_gives_it_a_payload(groups):
    b = ir.Builder()
    tint = b.task_payload("tint", ir.f32)
    with b.task(payload=tint, workgroup_size=2):
        b.output(BuiltIn.MeshTaskSize, (groups, 1, 1))
        with b.if_(b.input(BuiltIn.LocalInvocationIndex) == 0):
            b.return_()
        tint += 0.25
    valid_from((1, 4), b.finish())
    found = drawn(mesh_stage(has_payload=True), written(b.finish(), (1, 4)))
    np.testing.assert_allclose(found, expected(0.25) * groups, atol=1e-6)


def test_counts_and_indices_that_are_too_high_are_clamped():
    found = drawn(mesh_stage(counts=(99, 99), indices=(0, 1, 77)), **policies(index=RESTRICT))
    np.testing.assert_allclose(found, expected(0.5), atol=1e-6)


def test_the_position_can_be_flipped():
    np.testing.assert_allclose(drawn(mesh_stage(), adjust_coordinate_space=True), expected(0.5, -1), atol=1e-6)


def test_a_mesh_without_counts_draws_nothing():
    assert not drawn(mesh_stage(counts=None), zero_initialize_workgroup_memory=backend.WorkgroupZeroing.NONE).any()


@pytest.mark.parametrize("indices", [BuiltIn.PointIndex, BuiltIn.LineIndices, BuiltIn.TriangleIndices])
def test_every_topology_and_built_in_is_valid(indices):
    """They are not run: on some processors, lavapipe cannot compile a CullPrimitive that is computed."""
    b = ir.Builder()
    vertex = {"at": BuiltIn.Position, "size": BuiltIn.PointSize, "clip": (BuiltIn.ClipDistances, ir.Array(ir.f32, 2))}
    of_primitives = BuiltIn.Layer, BuiltIn.ViewportIndex, BuiltIn.PrimitiveIndex, BuiltIn.CullPrimitive
    primitive = {each.name: each for each in (indices, *of_primitives)} | {"id": (3, ir.i32)}
    out = b.mesh_output("out", vertex=vertex, primitive=primitive, max_vertices=8, max_primitives=4)
    with b.mesh(output=out, workgroup_size=(b.override("width", ir.i32, 2), 2), invariant_position=True):
        b.barrier()
    valid_from((1, 4), b.finish(), **policies(index=RESTRICT))
    spirv = written(b.finish(), (1, 4), entry_point="main")
    assert capabilities(spirv) == {Capability.MeshShadingEXT, Capability.ClipDistance}
    assert (len(decorated(spirv, Decoration.PerPrimitiveEXT)), len(decorated(spirv, Decoration.Invariant))) == (5, 1)
    assert ir.MeshStageInfo.of(out.ty).topology.value is indices
    with pytest.raises(UnsupportedError, match=r"needs SPIR-V 1\.4"):
        written(b.finish(), (1, 3))


def test_a_maximum_from_an_override_needs_its_value():
    b = ir.Builder()
    most = b.override("most", ir.u32, 3)
    with b.mesh(output=b.mesh_output("out", vertex=VERTEX, primitive=PRIMITIVE, max_vertices=most, max_primitives=1)):
        pass
    assert "OutputVertices 9" in spirv_tools.disassemble(written(b.finish(), (1, 4), overrides={"most": 9}))
    with pytest.raises(UnsupportedError, match="give the overrides' values"):
        written(b.finish(), (1, 4))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"primitive": {"cull": BuiltIn.CullPrimitive}}, "needs exactly one of PointIndex"),
        ({"vertex": {"layer": BuiltIn.Layer}}, "Layer can only be a .*mesh primitive output"),
        ({"vertex": {"tint": (1, ir.f32)}}, "location 1 is already taken"),
        ({"vertex": {"color": ir.vec4f}}, "must be a BuiltIn, or a binding and a type"),
    ],
)
def test_a_wrong_output_is_refused(changes, message):
    with pytest.raises(ValidationError, match=message):
        ir.Builder().mesh_output(
            "out", **{"vertex": VERTEX, "primitive": PRIMITIVE, **changes}, max_vertices=3, max_primitives=1
        )


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("mesh", "can only read the payload 'tint'"),
        ("compute", "which is not its task_payload"),
        ("task", "must return the built-in MeshTaskSize"),
    ],
)
def test_a_stage_that_breaks_its_rules_is_refused(stage, message):
    b = ir.Builder()
    tint = b.task_payload("tint", ir.f32)
    out = b.mesh_output("out", vertex=VERTEX, primitive=PRIMITIVE, max_vertices=3, max_primitives=1)
    with getattr(b, stage)(**{"mesh": {"output": out, "payload": tint}, "task": {"payload": tint}}.get(stage, {})):
        tint.store(1.0)
    with pytest.raises(ValidationError, match=message):
        b.finish()

"""WGSL's words for what the IR has, which its printer and its reader share."""

from __future__ import annotations

from typing import Any

from ._nodes.bindings import BuiltIn
from ._nodes.enums import AtomicFunction, MathFunction
from ._nodes.expressions import RayQueryGetIntersection, RayQueryVertexPositions

_KEYWORDS = """
    alias break case const const_assert continue continuing default diagnostic discard else enable false fn for if
    let loop override requires return struct switch true var while
"""
_RESERVED = """
    NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast
    catch class co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast
    consteval constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit
    export extends extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl
    implements import inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut
    mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null nullptr of
    operator package packoffset partition pass patch pixelfragment precise precision premerge priv protected pub public
    readonly ref regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm
    static static_assert static_cast std subroutine super target template this thread_local throw trait try type
    typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual volatile wgsl where with
    writeonly yield
"""


def math_name(function: MathFunction) -> str:
    """What WGSL calls a function, if it has it."""
    return "smoothstep" if function is MathFunction.SmoothStep else function.name[0].lower() + function.name[1:]


KEYWORDS = frozenset((_KEYWORDS + _RESERVED).split())
_NOT_IN_WGSL = ("NMin", "NMax", "NClamp", "FloorMod", "Outer", "Inverse")
MATH_FUNCTIONS = {math_name(function): function for function in MathFunction if function.name not in _NOT_IN_WGSL}
ATOMIC_NAMES = {
    AtomicFunction.Add: "Add",
    AtomicFunction.Subtract: "Sub",
    AtomicFunction.And: "And",
    AtomicFunction.ExclusiveOr: "Xor",
    AtomicFunction.InclusiveOr: "Or",
    AtomicFunction.Min: "Min",
    AtomicFunction.Max: "Max",
}
MESH_EXTENSION = "wgpu_mesh_shader"
RAY_EXTENSION, VERTEX_RETURN_EXTENSION = "wgpu_ray_query", "wgpu_ray_query_vertex_return"
_MESH_BUILT_INS = {
    BuiltIn.MeshTaskSize: "mesh_task_size",
    BuiltIn.Vertices: "vertices",
    BuiltIn.Primitives: "primitives",
    BuiltIn.VertexCount: "vertex_count",
    BuiltIn.PrimitiveCount: "primitive_count",
    BuiltIn.CullPrimitive: "cull_primitive",
    BuiltIn.PointIndex: "point_index",
    BuiltIn.LineIndices: "line_indices",
    BuiltIn.TriangleIndices: "triangle_indices",
}
BUILT_IN_NAMES = {
    BuiltIn.Position: "position",
    BuiltIn.ClipDistances: "clip_distances",
    BuiltIn.VertexIndex: "vertex_index",
    BuiltIn.InstanceIndex: "instance_index",
    BuiltIn.DrawIndex: "draw_index",
    BuiltIn.ViewIndex: "view_index",
    BuiltIn.FragDepth: "frag_depth",
    BuiltIn.FrontFacing: "front_facing",
    BuiltIn.SampleIndex: "sample_index",
    BuiltIn.SampleMask: "sample_mask",
    BuiltIn.PrimitiveIndex: "primitive_index",
    BuiltIn.GlobalInvocationId: "global_invocation_id",
    BuiltIn.LocalInvocationId: "local_invocation_id",
    BuiltIn.LocalInvocationIndex: "local_invocation_index",
    BuiltIn.WorkGroupId: "workgroup_id",
    BuiltIn.NumWorkGroups: "num_workgroups",
    BuiltIn.NumSubgroups: "num_subgroups",
    BuiltIn.SubgroupId: "subgroup_id",
    BuiltIn.SubgroupSize: "subgroup_size",
    BuiltIn.SubgroupInvocationId: "subgroup_invocation_id",
    **_MESH_BUILT_INS,
}
BUILT_IN_EXTENSIONS = {
    **{each: BUILT_IN_NAMES[each] for each in (BuiltIn.ClipDistances, BuiltIn.DrawIndex, BuiltIn.PrimitiveIndex)},
    **dict.fromkeys(_MESH_BUILT_INS, MESH_EXTENSION),
}
"""What must be enabled for a built-in."""

RAY_QUERY_READS: dict[tuple[Any, bool], str] = {
    (RayQueryGetIntersection, True): "rayQueryGetCommittedIntersection",
    (RayQueryGetIntersection, False): "rayQueryGetCandidateIntersection",
    (RayQueryVertexPositions, True): "getCommittedHitVertexPositions",
    (RayQueryVertexPositions, False): "getCandidateHitVertexPositions",
}
"""The function for each class of node, by whether it reads the committed intersection."""

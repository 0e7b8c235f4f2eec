"""Ray queries on lavapipe, against what plain geometry says."""

import math

import numpy as np
import pytest

from spvfast import Capability, Op, ValidationError, ir
from spvfast.ir import RayFlags, RayProperty
from spvfast.ir import RayIntersectionKind as Kind
from tests.support.scenes import Scene
from tests.support.vulkan import run_compute
from tests.support.writing import READ_ZERO_SKIP_WRITE, capabilities, count, policies, valid_from, written

CORNERS = [[0, 0, 2], [4, 0, 2], [0, 4, 2]]
SCENE = Scene(np.float32([CORNERS]), boxes=np.float32([[[10, 0, 1], [11, 1, 9]]]), offset=(0, 0, 1))
HIT, MISS, IN_BOX, UP = (1.0, 2.0, 0.0), (3.0, 3.0, 0.0), (10.5, 0.5, 0.0), (0.0, 0.0, 1.0)
BOTH_WAYS = pytest.mark.parametrize("tracking", [True, False], ids=["tracked", "untracked"])


def traced(steps, origins, *, vertex_return=False, **options):
    """For each origin, the numbers that `steps(b, scene, origin)` gives."""
    b = ir.Builder()
    scene = b.resource("scene", ir.AccelerationStructure(vertex_return))
    starts, out = b.storage("starts", ir.Array(ir.vec4f)), b.storage("out", ir.Array(ir.Array(ir.f32, 16)))
    with b.compute():
        row = b.input(ir.BuiltIn.GlobalInvocationId).x
        values = steps(b, scene, starts[row].xyz)
        scalars = [part for value in values for part in (value if isinstance(value.ty, ir.Vector) else [value])]
        for index, scalar in enumerate(scalars):
            out[row][index] = scalar.astype(ir.f32)
    resources = {0: SCENE, 1: np.float32([[*each, 0] for each in origins]), 2: np.zeros((len(origins), 16), "f4")}
    return run_compute(written(b.finish(), (1, 4), **options), resources, len(origins))[2][:, : len(scalars)].tolist()


@BOTH_WAYS
def test_a_ray_hits_and_misses(tracking):
    def steps(b, scene, origin):
        query = b.ray_query()
        b.ray_query_initialize(query, scene, b.ray(origin, UP, flags=RayFlags.FORCE_OPAQUE))
        b.ray_query_proceed(query)
        hit = b.ray_query_intersection(query)
        return [
            hit.kind,
            hit.t,
            hit.instance_custom_data,
            hit.barycentrics,
            hit.object_to_world[3],
            hit.world_to_object[3],
        ]

    assert traced(steps, [HIT, MISS], ray_query_initialization_tracking=tracking) == [
        [Kind.TRIANGLE, 3, 7, 0.25, 0.5, 0, 0, 1, 0, 0, -1],
        [0] * 11,
    ]


@BOTH_WAYS
def test_candidates_are_confirmed_and_generated(tracking):
    def steps(b, scene, origin):
        query, seen = b.ray_query(), b.var(ir.u32)
        b.ray_query_initialize(query, scene, b.ray(origin, UP, tmax=100.0))
        with b.while_(lambda: b.ray_query_proceed(query)):
            seen.store(b.ray_query_intersection(query, committed=False).kind)
            with b.if_(seen == Kind.AABB):
                b.ray_query_generate(query, 5.0)
            with b.else_():
                b.ray_query_confirm(query)
        hit = b.ray_query_intersection(query)
        return [seen.load(), hit.kind, hit.t, hit.instance_index]

    found = traced(steps, [HIT, IN_BOX, (20, 20, 0)], ray_query_initialization_tracking=tracking)
    assert found == [[Kind.TRIANGLE, Kind.TRIANGLE, 3, 0], [Kind.AABB, Kind.GENERATED, 5, 1], [0, 0, 0, 0]]


def test_the_ray_and_the_corners_can_be_asked_for():
    def steps(b, scene, origin):
        query = b.ray_query(vertex_return=True)
        b.ray_query_initialize(query, scene, b.ray(origin, UP, tmin=0.5, flags=RayFlags.SKIP_AABBS))
        b.ray_query_proceed(query)
        wanted = RayProperty.TMin, RayProperty.Flags, RayProperty.WorldOrigin, RayProperty.ObjectOrigin
        corners = b.ray_query_vertex_positions(query, committed=False)
        return [*(b.ray_query_property(query, each) for each in wanted), corners[1]]

    assert traced(steps, [HIT], vertex_return=True) == [[0.5, RayFlags.SKIP_AABBS, *HIT, 1, 2, -1, *CORNERS[1]]]


@pytest.mark.parametrize(
    "unsound",
    [
        {"tmin": -1.0},
        {"tmin": 4.0, "tmax": math.nan},
        {"direction": (0.0, math.inf, 1.0)},
        {"flags": RayFlags.FORCE_OPAQUE | RayFlags.CULL_NO_OPAQUE},
        None,
    ],
    ids=str,
)
def test_a_query_that_is_not_started_soundly_finds_nothing(unsound):
    def steps(b, scene, origin):
        query = b.ray_query()
        if unsound:
            b.ray_query_initialize(query, scene, b.ray(origin, **{"direction": UP, **unsound}))
        goes_on = b.ray_query_proceed(query)
        b.ray_query_confirm(query)
        b.ray_query_terminate(query)
        return [goes_on, b.ray_query_intersection(query).kind]

    assert traced(steps, [HIT]) == [[0, 0]]


@pytest.mark.parametrize(("origin", "hit_t", "kind"), [(IN_BOX, 5.0, Kind.GENERATED), (IN_BOX, 11.0, 0), (HIT, 5.0, 0)])
def test_a_hit_is_generated_only_in_a_box_and_within_the_ray(origin, hit_t, kind):
    def steps(b, scene, start):
        query = b.ray_query()
        b.ray_query_initialize(query, scene, b.ray(start, UP, tmax=10.0))
        with b.while_(lambda: b.ray_query_proceed(query)):
            b.ray_query_generate(query, hit_t)
        return [b.ray_query_intersection(query).kind]

    assert traced(steps, [origin]) == [[kind]]


@BOTH_WAYS
@pytest.mark.parametrize("space", [ir.AddressSpace.Function, ir.AddressSpace.Private])
def test_a_query_and_a_scene_are_passed_to_functions(space, tracking):
    b = ir.Builder()
    scene, out = b.resource("scene", ir.AccelerationStructure()), b.storage("out", ir.f32)
    query = b.private("query", ir.RayQuery())
    with b.function("trace", {"query": ir.Pointer(ir.RayQuery(), space), "scene": scene.ty}) as trace:
        b.ray_query_initialize(*trace.arguments, b.ray(HIT, UP, flags=RayFlags.FORCE_OPAQUE))
        b.ray_query_proceed(trace.arguments[0])
    with b.compute():
        query = query if space is ir.AddressSpace.Private else b.ray_query()
        trace(query, scene)
        out.store(b.ray_query_intersection(query).t)
    valid_from((1, 0), b.finish())
    spirv = written(b.finish(), (1, 5), ray_query_initialization_tracking=tracking)
    assert run_compute(spirv, {0: SCENE, 1: np.float32([0])})[1] == 3
    assert capabilities(spirv) == {Capability.RayQueryKHR}
    assert (count(spirv, Op.RayQueryGetIntersectionTKHR), count(spirv, Op.RayQueryGetIntersectionFrontFaceKHR)) == (
        1,
        0,
    )


def test_a_scene_is_chosen_from_an_array():
    b = ir.Builder()
    scenes = b.resource("scenes", ir.BindingArray(ir.AccelerationStructure(), 2))
    with b.compute():
        b.ray_query_initialize(b.ray_query(), scenes[b.input(ir.BuiltIn.LocalInvocationIndex)], b.ray(HIT, UP))
    spirv = written(b.finish(), (1, 5), **policies(binding_array=READ_ZERO_SKIP_WRITE))
    assert capabilities(spirv) == {Capability.RayQueryKHR, Capability.ShaderNonUniform}


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, scene, query: query.load(), "cannot be loaded or stored"),
        (lambda b, scene, query: b.ray_query_proceed(b.var(1)), "must be a variable that holds a ray_query"),
        (lambda b, scene, query: b.ray_query_vertex_positions(query), "need a query with vertex_return"),
        (
            lambda b, scene, query: b.ray_query_initialize(b.ray_query(vertex_return=True), scene, b.ray(HIT, UP)),
            "must be acceleration_structure<vertex_return>",
        ),
        (lambda b, scene, query: b.ray_query_initialize(query, scene, b.var(1)), "must be RayDesc"),
    ],
)
def test_misuse_is_refused(misuse, message):
    b = ir.Builder()
    scene = b.resource("scene", ir.AccelerationStructure())
    with b.compute(), pytest.raises(ValidationError, match=message):
        misuse(b, scene, b.ray_query())

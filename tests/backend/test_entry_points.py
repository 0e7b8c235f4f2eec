"""Inputs, outputs, execution modes and the interface list."""

from itertools import product

import numpy as np
import pytest

from spvfast import BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass, ir
from spvfast.ir import Interpolation, Location, Sampling, ShaderStage
from spvfast.ir._validation.interface import BUILT_INS
from tests.support.vulkan import draw, run_compute
from tests.support.writing import ENVIRONMENTS, capabilities, count, decorated, decorations, names, valid_from, written

UPPER_LEFT = np.float32([[-1, -1], [1, -1], [-1, 1]])


@pytest.mark.parametrize("built_in", list(ir.BuiltIn), ids=lambda built_in: built_in.name)
def test_every_built_in_is_valid_wherever_it_may_be(built_in):
    usual, places = BUILT_INS[built_in]
    signed = [ir.shaped(ir.i32, ir.component_count(usual))] if ir.scalar_of(usual) is ir.u32 else []
    for (stage, direction), ty in product(places, [usual, *signed]):
        b, options = ir.Builder(), {}
        if stage is ir.ShaderStage.Mesh:
            options["output"] = mesh_output(b, direction, built_in, ty)
        with getattr(b, stage.name.lower())(**options):
            if direction == "input":
                b.var(b.input(built_in, ty))
            elif direction == "output":
                b.output(built_in, ty)
            if stage is ir.ShaderStage.Task and direction == "input":
                b.output(ir.BuiltIn.MeshTaskSize, (1, 1, 1))
        lowest = (1, 3) if built_in.name in ("NumSubgroups", "SubgroupId") else (1, 0)
        valid_from((1, 4) if stage in (ir.ShaderStage.Task, ir.ShaderStage.Mesh) else lowest, b.finish())


def mesh_output(b, direction, built_in, ty):
    elements = {"vertex": {"Position": ir.BuiltIn.Position}, "primitive": {"indices": ir.BuiltIn.PointIndex}}
    if (element := direction.split()[0]) in elements:
        is_indices = built_in.name in ("PointIndex", "LineIndices", "TriangleIndices")
        elements[element]["indices" if is_indices else built_in.name] = built_in, ty
    return b.mesh_output("out", **elements, max_vertices=3, max_primitives=1)


def test_compute_built_ins_have_their_values():
    built_ins = ["GlobalInvocationId", "LocalInvocationId", "WorkGroupId", "WorkGroupSize", "NumWorkGroups"]
    b = ir.Builder()
    out = b.storage("out", ir.Array(ir.vec4u))
    with b.compute(workgroup_size=(2, 3, 1)), b.if_(b.all(b.input(ir.BuiltIn.GlobalInvocationId) == (3, 8, 0))):
        for index, name in enumerate(built_ins):
            out[index] = b.vec(b.input(ir.BuiltIn[name]), b.input(ir.BuiltIn.LocalInvocationIndex))
    spirv = written(b.finish())
    found = run_compute(spirv, {0: np.zeros((5, 4), np.uint32)}, (4, 5, 1))[0]
    assert found.tolist() == [[3, 8, 0, 5], [1, 2, 0, 5], [1, 2, 0, 5], [2, 3, 1, 5], [4, 5, 1, 5]]
    assert len(decorated(spirv, Decoration.BuiltIn)) == 5


def varying_decorations(stage, direction, binding, ty=ir.f32):
    b = ir.Builder()
    with getattr(b, stage)():
        getattr(b, direction)(binding, ty, name="varying")
    spirv = written(b.finish(), debug=True)
    (variable,) = (v for v in spirv.find(Op.Variable) if v.operands[0] != StorageClass.Function)
    return decorations(spirv, variable), capabilities(spirv)


def test_interpolation_is_declared_only_between_stages():
    location, binding = {Decoration.Location: (3,)}, Location(3, Interpolation.Linear, Sampling.Sample)
    between = location | {Decoration.NoPerspective: (), Decoration.Sample: ()}, {Capability.SampleRateShading}
    assert (
        varying_decorations("vertex", "output", binding) == varying_decorations("fragment", "input", binding) == between
    )
    assert varying_decorations("vertex", "input", binding) == (location, set())
    assert varying_decorations("fragment", "output", binding) == (location, set())


@pytest.mark.parametrize(
    ("direction", "binding", "ty", "expected"),
    [
        ("input", Location(0, sampling=Sampling.Centroid, component=2), ir.vec2f, {"Centroid": (), "Component": (2,)}),
        ("input", Location(0, Interpolation.PerVertex), ir.Array(ir.vec2f, 3), {"PerVertexKHR": ()}),
        ("input", Location(0, Interpolation.Flat), ir.struct("Pair", m=ir.mat2x2f, n=ir.i32), {"Flat": ()}),
        ("output", Location(0, blend_src=1, invariant=True), ir.vec4f, {"Index": (1,), "Invariant": ()}),
        ("input", ir.BuiltIn.Position, ir.vec4f, {"BuiltIn": (BuiltIn.FragCoord,)}),
        ("input", ir.BuiltIn.SampleIndex, ir.u32, {"BuiltIn": (BuiltIn.SampleId,), "Flat": ()}),
    ],
)
def test_the_decorations_of_a_fragment_stage(direction, binding, ty, expected):
    found = varying_decorations("fragment", direction, binding, ty)[0]
    assert {str(key): value for key, value in found.items() if key != Decoration.Location} == expected


def drawing(fragment, varying=ir.f32, **options):
    b = ir.Builder()
    with b.vertex():
        b.output(ir.BuiltIn.Position, b.vec(b.input(0, ir.vec2f), 0.5, 1.0))
        b.output(1, b.literal(3, varying))
    with b.fragment():
        fragment(b, b.output(0, b.vec(b.input(1, varying).astype(ir.f32), 0.0, 0.0, 1.0)))
    spirv = written(b.finish(), **options)
    return spirv, draw(spirv, spirv, attributes={0: UPPER_LEFT}, size=(4, 4))


def test_y_is_flipped_only_when_asked():
    plain, flipped = (
        drawing(lambda *_: None, adjust_coordinate_space=flag)[1]["color"][..., 0] for flag in (False, True)
    )
    assert plain[[0, 3], 1].tolist() == [3, 0]
    assert flipped[[0, 3], 1].tolist() == [0, 3]


def test_every_return_sends_the_outputs_and_clamps_the_depth():
    def fragment(b, color):
        depth = b.output(ir.BuiltIn.FragDepth, 0.25)
        with b.if_(b.input(ir.BuiltIn.Position).x < 1.0):
            color[1] = 7.0
            depth.store(5.0)
            b.return_()

    spirv, drawn = drawing(fragment, clamp_frag_depth=True)
    assert drawn["color"][0, :2, 1].tolist() == [7, 0]
    assert drawn["depth"][0, :2].tolist() == [1, 0.25]
    # The viewport clamps too, so look for the instructions.
    assert (count(spirv, Op.ExtInst), count(drawing(fragment)[0], Op.ExtInst)) == (2, 0)


@pytest.mark.parametrize(
    ("method", "version", "opcode"),
    [
        ("discard", (1, 5), Op.Kill),
        ("discard", (1, 6), Op.TerminateInvocation),
        ("demote", (1, 0), Op.DemoteToHelperInvocation),
    ],
)
def test_discarded_fragments_leave_no_color(method, version, opcode):
    def fragment(b, color):
        with b.if_(b.input(ir.BuiltIn.Position).x < 1.0):
            getattr(b, method)()
        if method == "demote":
            color[0] = -3.0 * b.ddx(b.is_helper_invocation().astype(ir.f32), control=ir.DerivativeControl.Fine)

    spirv, drawn = drawing(fragment, version=version)
    assert drawn["color"][0, :2, 0].tolist() == [0, 3]
    assert count(spirv, opcode) == 1


def test_the_sample_mask_is_declared_as_an_array():
    def fragment(b, color):
        covered = b.input(ir.BuiltIn.SampleMask)
        b.output(ir.BuiltIn.SampleMask, b.select(b.input(ir.BuiltIn.Position).x < 1.0, covered, 0))

    assert drawing(fragment)[1]["color"][0, :2, 0].tolist() == [3, 0]


@pytest.mark.parametrize("narrow", [ir.f16, ir.i16], ids=str)
def test_16_bit_varyings_can_travel_as_32_bit_ones(narrow):
    spirv, drawn = drawing(lambda *_: None, narrow, use_storage_input_output_16=False)
    assert drawn["color"][0, 0, 0] == 3
    assert Capability.StorageInputOutput16 not in capabilities(spirv)
    assert Capability.StorageInputOutput16 in varying_decorations("vertex", "input", 0, narrow)[1]


@pytest.mark.parametrize("has_own", [False, True])
def test_a_point_size_is_added_only_where_there_is_none(has_own):
    b = ir.Builder()
    with b.vertex(invariant_position=True):
        b.output(ir.BuiltIn.Position, ir.vec4f)
        if has_own:
            b.output(ir.BuiltIn.PointSize, 4.0)
    spirv = written(b.finish(), force_point_size=True)
    position, size = decorated(spirv, Decoration.BuiltIn)
    assert Decoration.Invariant in decorations(spirv, position)
    (store,) = (store for store in spirv.find(Op.Store) if store.operands[0] == size.result_id)
    assert has_own or spirv.value_of(store.operands[1]) == 1.0
    assert len(decorated(written(b.finish()), Decoration.BuiltIn)) == 1 + has_own


@pytest.mark.parametrize(
    ("test", "mode"),
    [
        ("Force", "EarlyFragmentTests"),
        ("GreaterEqual", "DepthGreater"),
        ("LessEqual", "DepthLess"),
        ("Unchanged", "DepthUnchanged"),
    ],
)
def test_depth_modes(test, mode):
    b = ir.Builder()
    with b.fragment(early_depth_test=ir.EarlyDepthTest[test]):
        b.output(ir.BuiltIn.FragDepth, 0.5)
    modes = {instruction.operands[1] for instruction in written(b.finish()).find(Op.ExecutionMode)}
    assert modes == {ExecutionMode.OriginUpperLeft, ExecutionMode.DepthReplacing, ExecutionMode[mode]}


def test_a_struct_argument_is_reassembled_from_one_variable_for_each_member():
    members = [
        ir.StructMember("at", ir.vec4f, binding=Location(2)),
        ir.StructMember("n", ir.u32, binding=ir.BuiltIn.VertexIndex),
    ]
    expressions = ir.ExpressionArena()
    position = expressions.append(ir.AccessIndex(expressions.append(ir.ArgumentRef(0)), 0))
    function = ir.Function(
        arguments=(ir.FunctionArgument("vertex", ir.struct("Vertex", members)),),
        result=ir.FunctionResult(ir.vec4f, ir.BuiltIn.Position),
        expressions=expressions,
        body=(ir.Emit(0, 2), ir.Return(position)),
    )
    module = ir.Module(entry_points=ir.Arena([ir.EntryPoint("main", ShaderStage.Vertex, function)]))
    named = names(written(module, debug=True))
    assert [named[name].opcode for name in ("at", "n", "vertex")] == [Op.Variable, Op.Variable, Op.CompositeConstruct]
    assert not {"at", "n", "Position"} & set(names(written(module, debug=True, label_varyings=False)))


@pytest.mark.parametrize("version", ENVIRONMENTS)
def test_from_1_4_the_interface_lists_the_globals_that_callees_use(version):
    b = ir.Builder()
    used, shared = b.storage("used", ir.u32), b.workgroup("shared", ir.u32)
    b.storage("unused", ir.u32)
    with b.function("copy") as copy:
        used.store(shared)
    with b.compute():
        copy()
        used += 1
    spirv = written(b.finish(), version, debug=True)
    listed = sorted(map(spirv.name_of, spirv.entry_points[0].interface))
    assert listed == ["LocalInvocationIndex", *["shared", "used"] * (version >= (1, 4))]

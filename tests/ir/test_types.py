import gc
import pickle
import re
import weakref

import numpy as np
import pytest

from spvfast import CooperativeMatrixUse, LimitError, ValidationError, ir
from spvfast.ir import Array, BlockLayout, Matrix, StructMember, Vector, f32, vec2f, vec3f
from tests.support import spirv_tools
from tests.support.tools import compile_glsl

STORAGE, UNIFORM = ir.AddressSpace.Storage, ir.AddressSpace.Uniform


def test_equal_types_are_one_object():
    assert Array(vec3f, np.int64(2)) is Array(Vector(3, f32), size=2, stride=16)
    assert ir.struct("A", x=f32) is ir.Struct("A", [StructMember("x", f32)])
    assert ir.struct("A", x=f32) is not ir.struct("B", x=f32)
    assert pickle.loads(pickle.dumps(Array(ir.struct("A", x=f32)))) is Array(ir.struct("A", x=f32))


def linked_node():
    link = ir.Pointer.forward()
    node = ir.struct("Node", value=f32, next=link)
    link.define(node)
    return node


def test_a_struct_can_hold_its_own_address():
    node = linked_node()
    assert node.members[1].ty is ir.Pointer(node)
    assert (node.members[1].offset, node.span) == (8, 16)
    copy = pickle.loads(pickle.dumps(node))
    assert copy.members[1].ty.base is copy


def test_unused_types_are_freed():
    reference = weakref.ref(linked_node())
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Vector(5, f32), "2 to 4 components, not 5"),
        (lambda: Matrix(2, 2, ir.i32), "holds floats, not i32"),
        (lambda: ir.Scalar(ir.ScalarKind.Float, 1), "no scalar"),
        (lambda: ir.Atomic(ir.u16), "not u16"),
        (lambda: Array(f32, 0), "at least 1"),
        (lambda: Array(Array(f32), 2), "fixed size"),
        (lambda: Array(ir.Sampler(), 2), "not sampler"),
        (lambda: ir.struct("S"), "no members"),
        (lambda: ir.struct("S", a=Array(f32), b=f32), "only the last member"),
        (lambda: ir.struct("S", a=float), "cannot hold"),
        (lambda: ir.Struct("S", [StructMember("a", f32, row_major=True)]), "for matrices"),
        (lambda: ir.Image(ir.ImageDimension.D3, arrayed=True), "neither layers"),
        (lambda: ir.Image(ir.ImageDimension.Cube, multisampled=True), "only 2D"),
        (lambda: ir.CombinedImageSampler(ir.Image(format=ir.StorageFormat.R32Uint)), "cannot be combined"),
        (lambda: ir.BindingArray(ir.Image(image_class=ir.ImageClass.External)), "external textures"),
        (lambda: ir.CooperativeMatrix(8, 8, f32, 0), "must be a CooperativeRole"),
        (lambda: ir.Pointer(ir.Image(), STORAGE), "cannot hold"),
    ],
)
def test_impossible_types_are_refused(make, message):
    with pytest.raises(ValidationError, match=message):
        make()


def test_types_have_limits():
    with pytest.raises(LimitError, match="nested 65 deep"):
        ty = f32
        for _ in range(100_000):
            ty = Array(ty, 1)
    with pytest.raises(LimitError, match="bytes"):
        Array(ir.vec4f, 2**28)


def test_a_shared_struct_is_looked_at_once():
    ty = ir.u8
    for _ in range(30):
        ty = ir.struct("Pair", left=ty, right=ty)
    assert ir.required_layout(ty, STORAGE) is BlockLayout.Standard


def test_cooperative_roles():
    a, b, c = ir.CooperativeRole
    assert (a, b, c) == (0, 1, 2) and a < b < c and len({a, b, c}) == 3
    uses = CooperativeMatrixUse
    assert [role.to_spirv() for role in (a, b, c)] == [uses.MatrixAKHR, uses.MatrixBKHR, uses.MatrixAccumulatorKHR]
    assert [role.to_wgsl() for role in (a, b, c)] == [str(role) for role in (a, b, c)] == ["A", "B", "C"]


GLSL_MEMBERS = {
    "float a": f32,
    "vec3 b": vec3f,
    "float c": f32,
    "vec2 d": vec2f,
    "float e[3]": Array(f32, 3),
    "float f": f32,
    "Inner g": ir.struct("Inner", x=vec2f, y=f32),
    "float h": f32,
    "mat3 i": ir.mat3x3f,
    "layout(row_major) mat2x3 j": Matrix(2, 3),
    "layout(row_major) mat4x2 k[2]": Array(Matrix(4, 2), 2),
    "double l": ir.f64,
    "dvec3 m": Vector(3, ir.f64),
    "vec3 n[2]": Array(vec3f, 2),
    "float o": f32,
}


@pytest.mark.parametrize(("space", "block"), [(STORAGE, "std430) buffer"), (UNIFORM, "std140) uniform")])
def test_offsets_are_glslangs(space, block):
    source = f"""#version 450
        struct Inner {{ vec2 x; float y; }};
        layout(binding = 0, {block} Block {{ {"; ".join(GLSL_MEMBERS)}; }};
        void main() {{ float unused = a; }}"""
    text = spirv_tools.disassemble(compile_glsl(source))
    block_id = re.search(r"OpDecorate (%\w+) Block", text)[1]
    offsets = [int(offset) for offset in re.findall(rf"OpMemberDecorate {block_id} \d+ Offset (\d+)", text)]
    members = [StructMember(None, ty, row_major="row_major" in glsl) for glsl, ty in GLSL_MEMBERS.items()]
    ty = ir.struct("Block", members, space=space)
    assert [member.offset for member in ty.members] == offsets
    assert ir.required_layout(ty, space) is BlockLayout.Standard


def placed(*members):
    return ir.Struct("S", [StructMember(None, *member) for member in members])


@pytest.mark.parametrize(
    ("ty", "space", "needed"),
    [
        (Array(f32, 4), STORAGE, BlockLayout.Standard),
        (Array(f32, 4), UNIFORM, BlockLayout.UniformStandard),
        (Array(Matrix(3, 2), 2), UNIFORM, BlockLayout.UniformStandard),
        (placed((f32, 0), (Matrix(3, 2), 8)), UNIFORM, BlockLayout.Standard),
        (placed((f32, 0), (vec3f, 4)), STORAGE, BlockLayout.Relaxed),
        (placed((vec2f, 0), (vec3f, 8)), STORAGE, BlockLayout.Scalar),
        (Array(vec3f, 2, stride=12), STORAGE, BlockLayout.Scalar),
        (placed((ir.mat3x3f, 0, None, 12)), STORAGE, BlockLayout.Scalar),
        (placed((vec2f, 0), (f32, 4)), STORAGE, None),
        (placed((f32, 2)), STORAGE, None),
        (ir.bool_, STORAGE, None),
    ],
)
def test_required_layout(ty, space, needed):
    assert ir.required_layout(ty, space) is needed


def test_every_role_is_true_and_prints_as_its_name():
    assert [f"{role}" for role in ir.CooperativeRole if role] == ["A", "B", "C"]


def test_a_location_that_was_pickled_before_it_had_per_primitive_loads():
    location = ir.Location.__new__(ir.Location)
    location.__setstate__([3, ir.Interpolation.Flat, ir.Sampling.Center, None, None, True])
    assert location == ir.Location(3, ir.Interpolation.Flat, invariant=True)

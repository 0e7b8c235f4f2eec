"""Type flavours and std140 twins: every scalar is read from, or written to, its place in real buffer bytes."""

import copy
import itertools
import pickle

import numpy as np
import pytest

from spvfast import Decoration, Op, StorageClass, ValidationError, backend, ir
from spvfast.ir import AddressSpace, Array, Matrix, StructMember
from tests.support.vulkan import Uniform, run_compute
from tests.support.writing import count, decorated, dtype_of, names, valid_from, written


def uniform_struct(name, **members):
    return ir.struct(name, space=AddressSpace.Uniform, **members)


def leaves(ty, offset=0, owner=None, path=()):
    """The path, byte offset and type of each scalar, worked out from the IR's layout alone."""
    if isinstance(ty, ir.Scalar):
        return [(path, offset, ty)]
    if isinstance(ty, Matrix):
        width, natural = ty.scalar.width, (2 if ty.rows == 2 else 4) * ty.scalar.width
        stride = (owner and owner.matrix_stride) or natural
        across, down = (width, stride) if owner and owner.row_major else (stride, width)
        cells = itertools.product(range(ty.columns), range(ty.rows))
        return [((*path, column, row), offset + column * across + row * down, ty.scalar) for column, row in cells]
    if isinstance(ty, ir.Struct):
        parts = [(member.ty, member.offset, member) for member in ty.members]
    else:
        stride = ty.stride if isinstance(ty, Array) else ty.scalar.width
        parts = [(ir.part_type(ty), index * stride, owner) for index in range(ty.size)]
    return [
        leaf for i, (part, at, holder) in enumerate(parts) for leaf in leaves(part, offset + at, holder, (*path, i))
    ]


def numbered_bytes(ty):
    """A buffer whose nth scalar is n, with a filler in all padding."""
    data = np.full(-(-ty.byte_size // 16) * 16, 0x55, np.uint8)
    for number, (_, offset, scalar) in enumerate(leaves(ty), 1):
        data[offset : offset + scalar.width] = np.array([number], dtype_of(scalar)).view(np.uint8)
    return data


def read_every_way(ty, space=AddressSpace.Uniform, **builder_options):
    """Copies each scalar out after loading at each depth, with literal and with computed indices."""
    b = ir.Builder(**builder_options)
    source = b.immediate("source", ty) if space is AddressSpace.Immediate else b.uniform("source", ty, binding=0)
    out, zero = b.storage("out", Array(ir.f32), binding=1), b.storage("zero", ir.u32, binding=2)
    expected, loaded = [], {}
    with b.compute():
        base = zero.load()

        def follow(value, path, computed):
            for index in path:
                value = value[base + index if computed and not isinstance(value.ty, ir.Struct) else index]
            return value

        for number, (path, _, _) in enumerate(leaves(ty), 1):
            for depth, computed in [*((depth, False) for depth in range(len(path))), (len(path) - 1, True), (0, True)]:
                if (key := (path[:depth], computed)) not in loaded:
                    loaded[key] = follow(source, path[:depth], computed).load()
                out[len(expected)] = follow(loaded[key], path[depth:], computed).astype(ir.f32)
                expected.append(number)
    return b.finish(), expected


def assert_reads_its_bytes(ty, version=(1, 5), space=AddressSpace.Uniform, **builder_options):
    module, expected = read_every_way(ty, space, **builder_options)
    resources = {0: Uniform(numbered_bytes(ty)), 1: np.zeros(len(expected), np.float32), 2: np.uint32([0])}
    pushed = numbered_bytes(ty) if space is AddressSpace.Immediate else b""
    assert run_compute(written(module, version), resources, push_constants=pushed)[1].tolist() == expected
    return module


ALL_MATRICES = [Matrix(c, r, scalar) for scalar in (ir.f16, ir.f32, ir.f64) for c in (2, 3, 4) for r in (2, 3, 4)]
INNER = uniform_struct("Inner", before=ir.f32, m=Matrix(3, 2), after=ir.vec2f)
SHAPES = {
    "bare": Matrix(3, 2),
    "bare f16": Matrix(2, 3, ir.f16),
    "array": Array(Matrix(2, 2), 3),
    "padded array": Array(Matrix(3, 2), 2, 32),
    "array of arrays": Array(Array(Matrix(2, 2, ir.f16), 2, 16), 2),
    "member": INNER,
    "struct in struct": uniform_struct("Outer", first=ir.u32, inner=INNER, m=Matrix(2, 2), last=ir.i32),
    "array of structs": Array(INNER, 2, 48),
    "array in struct": uniform_struct("Frames", frames=Array(Matrix(4, 2), 2), tail=Matrix(2, 4, ir.f16), end=ir.f16),
    "beside whole matrices": ir.struct(
        "Mixed",
        [
            StructMember("split", ir.mat2x2f),
            StructMember("padded", Array(ir.mat2x2f, 2), matrix_stride=16),
            StructMember("rows", Matrix(2, 3), row_major=True),
            StructMember("narrow_rows", Matrix(3, 2), row_major=True),
        ],
        space=AddressSpace.Uniform,
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_std140_shapes(name):
    valid_from((1, 0), assert_reads_its_bytes(SHAPES[name]))


@pytest.mark.parametrize("scalar", [ir.f16, ir.f32, ir.f64], ids=str)
def test_every_matrix_in_a_uniform_buffer(scalar):
    members = {f"m{i}": matrix for i, matrix in enumerate(ALL_MATRICES) if matrix.scalar is scalar}
    assert_reads_its_bytes(uniform_struct("All", **members), (1, 0))


def test_push_constants_need_no_twin():
    spirv = written(assert_reads_its_bytes(INNER, space=AddressSpace.Immediate), debug=True)
    assert not any(name.startswith("std140") for name in names(spirv))


def test_a_device_with_the_scalar_layout_needs_no_twin():
    members = StructMember("a", ir.f32), StructMember("v", ir.vec3f, 4), StructMember("m", ir.mat2x2f, 16)
    module = assert_reads_its_bytes(ir.Struct("Packed", members), block_layout=ir.BlockLayout.Scalar)
    assert not any(name.startswith("std140") for name in names(written(module, debug=True)))


def test_twins_and_their_converters_are_named():
    spirv = written(read_every_way(SHAPES["array in struct"])[0], debug=True)
    assert {"std140_Frames", "std140_mat4x2_f32_", "Frames_from_std140_"} <= set(names(spirv))
    assert {"col3", "tail_col0", "tail_col1", "end"} <= {name.operands[2] for name in spirv.find(Op.MemberName)}
    assert any(name.startswith("std140_array_mat4x2_f32_") and "u0020" not in name for name in names(spirv))


LONG = ir.struct("Long", head=ir.u32, items=Array(ir.u32, 65, 8))
ROWS = ir.struct("Rows", [StructMember("m", Array(Matrix(2, 3), 2), matrix_stride=8, row_major=True)])


@pytest.mark.parametrize("version", [(1, 0), (1, 4), (1, 6)])
@pytest.mark.parametrize("ty", [SHAPES["struct in struct"], LONG, ROWS], ids=str)
def test_whole_values_pass_through_every_kind_of_memory(ty, version):
    b = ir.Builder()
    source, target = b.storage("source", ty), b.storage("target", Array(ty))
    shared, private = b.workgroup("shared", ty), b.private("private", ty)
    with b.compute():
        shared.store(source)
        private.store(shared)
        target[1] = b.var(private)
    spirv, data = written(b.finish(), version), numbered_bytes(ty)[: ty.byte_size]
    found = run_compute(spirv, {0: data, 1: np.full((2, len(data)), 0x55, np.uint8)})[1]
    assert found[1].tolist() == data.tolist()
    assert (found[0] == 0x55).all()
    assert bool(count(spirv, Op.CopyLogical)) == (version >= (1, 4))


def test_a_long_array_of_twins_is_converted_by_a_loop():
    b = ir.Builder()
    source, target = b.uniform("source", Array(ir.mat2x2f, 100)), b.storage("target", ir.mat2x2f)
    with b.compute():
        target.store(source.load()[98])
    valid_from((1, 0), b.finish())
    spirv, data = written(b.finish()), np.arange(400, dtype=np.float32)
    assert len(spirv) < 200
    assert run_compute(spirv, {0: Uniform(data), 1: data[:4]})[1].tolist() == [392, 393, 394, 395]


def test_a_struct_is_its_own_block_and_can_be_nested_too():
    b = ir.Builder()
    whole, nested = b.storage("whole", INNER), b.storage("nested", Array(INNER, 2))
    with b.compute():
        nested[1] = whole
    spirv = written(b.finish(), debug=True)
    assert [len(block.operands) for block in decorated(spirv, Decoration.Block)] == [3, 1]


def test_indexing_a_value_stores_it_again_outside_the_branch():
    b = ir.Builder()
    data = b.storage("data", Array(ir.u32))
    with b.compute():
        value = b.make(Array(ir.u32, 3), data[0], data[1], data[2])
        with b.if_(data[0] == 0):
            data[3] = value[data[0]]
        data[4] = value[data[0]]
    assert run_compute(written(b.finish()), {0: np.uint32([2, 5, 7, 0, 0])})[0].tolist() == [2, 5, 7, 0, 7]


def test_each_adjustment_gives_its_result_type():
    b = ir.Builder()
    frames, index = b.uniform("frames", Array(ir.mat2x2f, 2)), b.storage("index", ir.u32)
    textures = b.resource("textures", ir.BindingArray(ir.Image(), 2))
    with b.compute():
        by_value = frames[index].load()[index]
        index.store(b.image_size(textures[index]).x + by_value.x.astype(ir.u32))
    spirv = written(b.finish())
    pointers = [spirv.definition(chain.result_type).operands for chain in spirv.find(Op.AccessChain)]
    assert {(storage_class, spirv.definition(pointee).opcode) for storage_class, pointee in pointers} == {
        (StorageClass.StorageBuffer, Op.TypeInt),
        (StorageClass.Uniform, Op.TypeStruct),
        (StorageClass.Function, Op.TypeFloat),
        (StorageClass.UniformConstant, Op.TypeImage),
    }


def test_adjustments_are_values():
    adjustment = backend.AccessTypeAdjustment
    function, handles = (adjustment.IntroducePointer(c) for c in (StorageClass.Function, StorageClass.UniformConstant))
    assert function == adjustment.IntroducePointer(StorageClass.Function)
    assert len({adjustment.NONE, adjustment.UseStd140CompatType, function, handles}) == 4
    assert repr(handles) == "AccessTypeAdjustment.IntroducePointer(StorageClass.UniformConstant)"
    with pytest.raises(ValidationError, match="StorageClass"):
        adjustment.IntroducePointer("Function")


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_adjustments_survive_copying_and_can_be_matched(protocol):
    adjustment = backend.AccessTypeAdjustment
    for fixed in adjustment.NONE, adjustment.UseStd140CompatType:
        assert pickle.loads(pickle.dumps(fixed, protocol)) is copy.deepcopy(fixed) is fixed
        assert (isinstance(fixed, adjustment.IntroducePointer), fixed.storage_class) == (False, None)
    match pickle.loads(pickle.dumps(adjustment.IntroducePointer(StorageClass.UniformConstant), protocol)):
        case adjustment.IntroducePointer(storage_class):
            assert storage_class is StorageClass.UniformConstant
        case other:
            pytest.fail(f"{other!r} did not match")

"""Write IR for spirv-val and lavapipe to judge."""

import numpy as np

from spvfast import Capability, Decoration, Op, backend, ir

from . import spirv_tools
from .vulkan import run_compute

ENVIRONMENTS = {
    (1, 0): "vulkan1.0",
    (1, 1): "vulkan1.1",
    (1, 2): "vulkan1.1",
    (1, 3): "vulkan1.1",
    (1, 4): "vulkan1.1spv1.4",
    (1, 5): "vulkan1.2",
    (1, 6): "vulkan1.3",
}
UNCHECKED, RESTRICT, READ_ZERO_SKIP_WRITE = backend.BoundsCheckPolicy


def written(module, version=(1, 3), **options):
    """The module as SPIR-V that spirv-val has accepted for the oldest Vulkan that takes this version."""
    spirv = backend.write(module, backend.Options(version=version, **options))
    environment = ENVIRONMENTS[version] if module.entry_points else f"spv{version[0]}.{version[1]}"
    spirv_tools.validate(spirv.to_bytes(), environment, module.block_layout is ir.BlockLayout.Scalar)
    return spirv


def valid_from(lowest, module, **options):
    for version in ENVIRONMENTS:
        if version >= lowest:
            written(module, version, debug=version[1] % 2 == 0, **options)


def policies(**chosen):
    """The option that sets these bounds check policies."""
    return {"bounds_check_policies": backend.BoundsCheckPolicies(**chosen)}


def capabilities(spirv):
    return {instruction.operands[0] for instruction in spirv.find(Op.Capability)} - {Capability.Shader}


def extensions(spirv):
    return {instruction.operands[0] for instruction in spirv.find(Op.Extension)}


def names(spirv):
    """From each OpName to the instruction that it names."""
    return {name.operands[1]: spirv.definition(name.operands[0]) for name in spirv.find(Op.Name)}


def decorated(spirv, decoration):
    """The instructions that have a decoration."""
    return [spirv.definition(i.operands[0]) for i in spirv.find(Op.Decorate) if i.operands[1] == decoration]


def decorations(spirv, instruction):
    """From each of an instruction's decorations to its parameters."""
    found = [i.operands for i in spirv.find(Op.Decorate) if i.operands[0] == instruction.result_id]
    return {Decoration(operands[1]): tuple(operands[2:]) for operands in found}


def count(spirv, opcode):
    return int((spirv.opcodes == opcode).sum())


def scalar_type(dtype):
    dtype = np.dtype(dtype)
    return ir.bool_ if dtype.kind == "b" else getattr(ir, f"{dtype.kind}{8 * dtype.itemsize}")


def dtype_of(scalar):
    return np.dtype(bool if scalar is ir.bool_ else f"{scalar.kind.value}{scalar.width}")


def _in_memory(scalar):
    return ir.u32 if scalar is ir.bool_ else scalar


def _scalars(value):
    return [value] if isinstance(value.ty, ir.Scalar) else [scalar for part in value for scalar in _scalars(part)]


def _shape(ty):
    return () if isinstance(ty, ir.Scalar) else (ir.part_count(ty), *_shape(ir.part_type(ty)))


def _read(b, binding, array, row):
    scalar, shape = scalar_type(array.dtype), array.shape[1:]
    buffer, size = b.storage(f"in{binding}", ir.Array(_in_memory(scalar)), binding=binding), array[0].size
    parts = [buffer[row * size + index].astype(scalar) for index in range(size)]
    if len(shape) == 2:
        columns = [b.vec(*parts[start : start + shape[1]]) for start in range(0, size, shape[1])]
        return b.make(ir.Matrix(*shape, scalar), *columns)
    return b.vec(*parts) if shape else parts[0]


def evaluate(compute, *arrays, version=(1, 3), workgroup_size=1, specialization=None, **options):
    """Run `compute(b, *values)` on lavapipe for each row of the arrays, which are of scalars, vectors or matrices.

    It returns a value or a dict of them, and the result is likewise an array or a dict of them.
    """
    b, rows, shapes = ir.Builder(), len(arrays[0]), {}
    resources = {i: array.astype(dtype_of(_in_memory(scalar_type(array.dtype)))) for i, array in enumerate(arrays)}
    with b.compute(workgroup_size=workgroup_size):
        row = b.input(ir.BuiltIn.GlobalInvocationId).x
        results = compute(b, *(_read(b, binding, array, row) for binding, array in enumerate(arrays)))
        by_type = {}
        for key, value in (results if isinstance(results, dict) else {None: results}).items():
            parts = _scalars(value)
            gathered = by_type.setdefault(parts[0].ty, [])
            shapes[key] = parts[0].ty, slice(len(gathered), len(gathered) + len(parts)), _shape(value.ty)
            gathered += parts
        bindings = {scalar: len(arrays) + index for index, scalar in enumerate(by_type)}
        for scalar, parts in by_type.items():
            out = b.storage(f"out_{scalar}", ir.Array(_in_memory(scalar)), binding=bindings[scalar])
            resources[bindings[scalar]] = np.full((rows, len(parts)), 77, dtype_of(_in_memory(scalar)))
            for index, part in enumerate(parts):
                out[row * len(parts) + index] = part.astype(_in_memory(scalar))
    spirv = written(b.finish(), version, **options)
    buffers = run_compute(spirv, resources, rows // workgroup_size, specialization=specialization)
    found = {
        key: buffers[bindings[scalar]][:, columns].astype(dtype_of(scalar)).reshape(rows, *shape)
        for key, (scalar, columns, shape) in shapes.items()
    }
    return found if isinstance(results, dict) else found[None]


def assert_results(found, expected, rtol=0.0, atol=0.0):
    """Compare two dicts of arrays. Integers and bools must be equal, whatever the tolerance."""
    assert found.keys() == expected.keys()
    for key, array in found.items():
        wanted = np.broadcast_to(expected[key], array.shape)
        if array.dtype.kind == "f":
            np.testing.assert_allclose(array.astype(float), wanted.astype(float), rtol, atol, err_msg=str(key))
        else:
            np.testing.assert_array_equal(array, wanted, err_msg=str(key))

"""Build a shader that takes the square root of each number in a buffer: `python build_compute_shader.py OUT.spv`."""

import sys

import spvfast
from spvfast import (
    AddressingModel,
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    FunctionControl,
    MemoryModel,
    StorageClass,
)


def build() -> spvfast.Module:
    b = spvfast.Builder(version=(1, 3))
    b.capability(Capability.Shader)
    b.memory_model(AddressingModel.Logical, MemoryModel.GLSL450)
    void, u32, f32 = b.type_void(), b.type_int(32, 0), b.type_float(32)
    uvec3 = b.type_vector(u32, 3)

    invocation = b.variable(b.type_pointer(StorageClass.Input, uvec3), StorageClass.Input)
    b.decorate(invocation, Decoration.BuiltIn, BuiltIn.GlobalInvocationId)

    array = b.type_runtime_array(f32)
    b.decorate(array, Decoration.ArrayStride, 4)
    block = b.type_struct(array)
    b.decorate(block, Decoration.Block)
    b.member_decorate(block, 0, Decoration.Offset, 0)
    numbers = b.variable(b.type_pointer(StorageClass.StorageBuffer, block), StorageClass.StorageBuffer)
    b.decorate(numbers, Decoration.DescriptorSet, 0)
    b.decorate(numbers, Decoration.Binding, 0)
    b.name(numbers, "numbers")

    main = b.function(void, FunctionControl.NONE, b.type_function(void))
    b.label()
    index = b.composite_extract(u32, b.load(uvec3, invocation), 0)
    with b.if_(b.u_less_than(b.type_bool(), index, b.array_length(u32, numbers, 0))):
        element = b.access_chain(b.type_pointer(StorageClass.StorageBuffer, f32), numbers, b.constant(u32, 0), index)
        b.store(element, b.glsl.sqrt(f32, b.load(f32, element)))
    b.return_()
    b.function_end()

    b.entry_point(ExecutionModel.GLCompute, main, "main")  # `finish` lists `invocation` in its interface.
    b.execution_mode(main, ExecutionMode.LocalSize, 64, 1, 1)
    return b.finish()


if __name__ == "__main__":
    build().save(sys.argv[1])

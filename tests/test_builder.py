import inspect
import math
import random
import re

import numpy as np
import pytest

import spvfast
from spvfast import (
    AddressingModel,
    Builder,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    FPEncoding,
    FunctionControl,
    GLSLstd450,
    Id,
    MemoryAccess,
    MemoryModel,
    MemorySemantics,
    Op,
    OpenCLstd,
    Scope,
    StorageClass,
    ValidationError,
)
from tests.support import corpus, spirv_tools


def body(module):
    return module.to_bytes()[20:]


def open_function(b):
    void = b.type_void()
    function = b.function(void, FunctionControl.NONE, b.type_function(void))
    b.label()
    return function


def close_function(b):
    b.return_()
    b.function_end()


def test_sections_are_ordered_whatever_the_order_of_calls(assemble):
    b = Builder(version=(1, 3))
    main = open_function(b)
    f32 = b.type_float(32)
    root = b.glsl.sqrt(f32, b.constant(f32, 2.0))
    local = b.variable(b.type_pointer(StorageClass.Function, f32), StorageClass.Function)
    b.decorate(local, Decoration.RelaxedPrecision)
    b.name(local, "root")
    b.store(local, root, MemoryAccess.Aligned, 4)
    b.execution_mode(main, ExecutionMode.LocalSize, 8, 1, 1)
    b.entry_point(ExecutionModel.GLCompute, main, "main")
    close_function(b)
    b.memory_model(AddressingModel.Logical, MemoryModel.GLSL450)
    b.capability(Capability.Shader)
    module = b.finish()
    spirv_tools.validate(module, "vulkan1.1")
    assert (module.version, module.bound) == ((1, 3), 11)
    assert body(module) == body(
        assemble("""
            OpCapability Shader
            %7 = OpExtInstImport "GLSL.std.450"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %3 "main"
            OpExecutionMode %3 LocalSize 8 1 1
            OpName %10 "root"
            OpDecorate %10 RelaxedPrecision
            %1 = OpTypeVoid
            %2 = OpTypeFunction %1
            %5 = OpTypeFloat 32
            %6 = OpConstant %5 2
            %9 = OpTypePointer Function %5
            %3 = OpFunction %1 None %2
            %4 = OpLabel
            %10 = OpVariable %9 Function
            %8 = OpExtInst %5 %7 Sqrt %6
            OpStore %10 %8 Aligned 4
            OpReturn
            OpFunctionEnd""")
    )


def test_every_instruction_has_a_method_with_a_real_signature():
    b = Builder()
    for enum, methods, prefix in [(Op, b, "Op"), (GLSLstd450, b.glsl, ""), (OpenCLstd, b.opencl, "")]:
        by_letters = {name.replace("_", ""): name for name in dir(methods) if name[0] != "_"}
        for member in enum:
            method = getattr(methods, by_letters[member.name.lower().replace("_", "")])
            assert method.__doc__.startswith(f"``{prefix}{member.name}``")
    assert list(inspect.signature(b.i_add).parameters) == ["result_type", "operand_1", "operand_2", "id"]


def test_types_and_constants_are_shared_unless_given_an_id():
    b = Builder()
    f32 = b.type_float(32)
    assert f32 == b.type_float(32) != b.type_float(64)
    assert b.constant(f32, 1) == b.constant(f32, 1.0) != b.constant(f32, 2.0)
    assert b.constant(f32, 0.0) != b.constant(f32, -0.0)
    assert b.constant(f32, math.nan) == b.constant(f32, math.nan)
    assert b.spec_constant(f32, 1.0) != b.spec_constant(f32, 1.0)
    distinct = b.type_struct(f32, id=b.new_id())
    assert distinct != b.type_struct(f32) == b.type_struct(f32)
    b.capability(Capability.Shader)
    b.capability(Capability.Shader)
    assert len(b.finish().find(Op.Capability)) == 1


@pytest.mark.parametrize(
    ("declaration", "value", "text"),
    [
        ((Op.TypeInt, 8, 1), -128, "OpTypeInt 8 1\n%2 = OpConstant %1 -128"),
        ((Op.TypeInt, 32, 1), -1, "OpTypeInt 32 1\n%2 = OpConstant %1 -1"),
        ((Op.TypeInt, 32, 0), np.uint32(7), "OpTypeInt 32 0\n%2 = OpConstant %1 7"),
        ((Op.TypeInt, 64, 0), 2**64 - 1, "OpTypeInt 64 0\n%2 = OpConstant %1 0xFFFFFFFFFFFFFFFF"),
        ((Op.TypeFloat, 16), 0.5, "OpTypeFloat 16\n%2 = OpConstant %1 0.5"),
        ((Op.TypeFloat, 16, FPEncoding.BFloat16KHR), 1.5, "OpTypeFloat 16 BFloat16KHR\n%2 = OpConstant %1 1.5"),
        ((Op.TypeFloat, 32), 0.1, "OpTypeFloat 32\n%2 = OpConstant %1 0.1"),
        ((Op.TypeFloat, 32), -math.inf, "OpTypeFloat 32\n%2 = OpConstant %1 -0x1p+128"),
        ((Op.TypeFloat, 64), 0.1, "OpTypeFloat 64\n%2 = OpConstant %1 0.1"),
    ],
)
def test_a_literal_takes_its_type_s_form(assemble, declaration, value, text):
    b = Builder()
    b.constant(b.emit(*declaration), value)
    assert body(b.finish()) == body(assemble("%1 = " + text))


def test_forward_references_pairs_and_scopes(assemble):
    b = Builder()
    open_function(b)
    entry, merge, u64 = b.current_label, b.new_id(), b.type_int(64, 0)
    b.switch(one := b.constant(u64, 1), merge, (2**40, merge))
    b.label(id=merge)
    assert b.type_of(b.phi(u64, (one, entry))) == u64
    b.memory_barrier(Scope.Workgroup, MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory)
    close_function(b)
    assert body(b.finish()) == body(
        assemble("""
            %1 = OpTypeVoid
            %2 = OpTypeFunction %1
            %6 = OpTypeInt 64 0
            %7 = OpConstant %6 1
            %9 = OpTypeInt 32 0
            %10 = OpConstant %9 2
            %11 = OpConstant %9 264
            %3 = OpFunction %1 None %2
            %4 = OpLabel
            OpSwitch %7 %5 1099511627776 %5
            %5 = OpLabel
            %8 = OpPhi %6 %7 %4
            OpMemoryBarrier %10 %11
            OpReturn
            OpFunctionEnd""")
    )


def test_opencl_literals_and_a_line_before_a_function(assemble):
    b = Builder()
    void = b.type_void()
    signature, vector = b.type_function(void), b.type_vector(b.type_float(32), 4)
    b.line(b.string("a.cl"), 3, 1)
    b.function(void, FunctionControl.NONE, signature)
    b.label()
    nothing = b.undef(vector)
    b.opencl.sqrt(vector, b.opencl.vloadn(vector, nothing, nothing, 4))
    close_function(b)
    assert body(b.finish()) == body(
        assemble("""
            %9 = OpExtInstImport "OpenCL.std"
            %5 = OpString "a.cl"
            %1 = OpTypeVoid
            %2 = OpTypeFunction %1
            %3 = OpTypeFloat 32
            %4 = OpTypeVector %3 4
            %8 = OpUndef %4
            OpLine %5 3 1
            %6 = OpFunction %1 None %2
            %7 = OpLabel
            %10 = OpExtInst %4 %9 vloadn %8 %8 4
            %11 = OpExtInst %4 %9 sqrt %10
            OpReturn
            OpFunctionEnd""")
    )


def test_a_function_may_be_written_in_the_middle_of_another_and_declarations_come_first():
    b = Builder()
    outer = open_function(b)
    inner = open_function(b)
    close_function(b)
    declared = b.function(b.type_void(), FunctionControl.NONE, b.type_function(b.type_void()))
    b.function_end()
    b.function_call(b.type_void(), inner)
    close_function(b)
    module = b.finish()
    assert [function.result_id for function in module.find(Op.Function)] == [declared, inner, outer]
    assert [instruction.opcode for instruction in module[-4:]] == [Op.Label, Op.FunctionCall, Op.Return, Op.FunctionEnd]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b, t, x: b.emit(Op.IAdd, t, x), "OpIAdd: operand 3 is missing; it must be an Id"),
        (lambda b, t, x: b.emit(Op.IAdd, t, x, x, x), "takes no more operands"),
        (lambda b, t, x: b.i_add(t, x, 1), "operand 3 is 1, but it must be an Id; constant() makes one"),
        (lambda b, t, x: b.i_add(x, x, x), "that is an OpConstant and the result type must be a type"),
        (lambda b, t, x: b.i_add(t, t, x), "that is an OpTypeInt and it must be a value"),
        (lambda b, t, x: b.store(t, x), "that is an OpTypeInt and it must be a value"),
        (lambda b, t, x: b.glsl.s_abs(t, t), "that is an OpTypeInt and it must be a value"),
        (lambda b, t, x: b.type_vector(x, 2), "that is an OpConstant and it must be a type"),
        (lambda b, t, x: b.type_array(x, t), "that is an OpConstant and it must be a type"),
        (lambda b, t, x: b.type_array(t, t), "that is an OpTypeInt and it must be a value"),
        (lambda b, t, x: b.branch(x), "that is an OpConstant and it must be an OpLabel"),
        (lambda b, t, x: b.phi(t, (b.current_label, x)), "that is an OpLabel and it must be a value"),
        (lambda b, t, x: b.function_call(t, x), "that is an OpConstant and it must be an OpFunction"),
        (lambda b, t, x: b.function(t, FunctionControl.NONE, t), "it must be an OpTypeFunction"),
        (lambda b, t, x: b.constant_true(t), "is an OpTypeInt, but it must be an OpTypeBool"),
        (lambda b, t, x: b.constant_composite(t, x), "it must be a composite type"),
        (lambda b, t, x: b.i_add(t, x, Id(999)), "no such id"),
        (lambda b, t, x: b.i_add(t, x, x, id=x), "already defined, by an OpConstant"),
        (lambda b, t, x: b.type_vector(t, x), "must be a literal integer"),
        (lambda b, t, x: b.type_vector(t, -1), "must be a literal integer"),
        (lambda b, t, x: b.type_pointer(Decoration.Block, t), "must be a member of StorageClass"),
        (lambda b, t, x: b.capability(999_999), "must be a member of Capability"),
        (lambda b, t, x: b.decorate(x, Decoration.Binding), "operand 3 is missing"),
        (lambda b, t, x: b.decorate(x, Decoration.Block, 0), "takes no more operands"),
        (lambda b, t, x: b.load(t, x, None, 4), "operand 3 is None"),
        (lambda b, t, x: b.load(t, x, 1 << 30), "bit 30 of MemoryAccess has no meaning"),
        (lambda b, t, x: b.constant(t, -1), "-1 does not fit u32"),
        (lambda b, t, x: b.constant(t, 2**32), "does not fit u32"),
        (lambda b, t, x: b.constant(t, 0.5), "does not fit u32"),
        (lambda b, t, x: b.constant(b.type_void(), 0), "must be an integer or floating-point type"),
        (lambda b, t, x: b.name(x, "a\0b"), "zero character"),
        (lambda b, t, x: b.name(x, 3), "must be a str"),
        (lambda b, t, x: b.glsl.f_max(t, x, 1.0), "OpExtInst FMax: operand 5 is 1.0"),
        (lambda b, t, x: b.ext_inst(t, "GLSL.std.450", OpenCLstd.sqrt, x), "must be a member of GLSLstd450"),
        (lambda b, t, x: b.atomic_i_add(t, x, Scope.Device, Scope.Device, x), "or a member of MemorySemantics"),
        (lambda b, t, x: b.spec_constant_op(t, Op.IAdd, x), "operand 4 is missing"),
        (lambda b, t, x: b.label(), "is still open"),
        (lambda b, t, x: b.function_parameter(t), "before the function's first block"),
        (lambda b, t, x: b.emit(0xFFF0), "no opcode 65520"),
        (lambda b, t, x: b.type_struct(*[t] * 70_000), "at most 65,535"),
    ],
)
def test_a_wrong_call_raises_and_changes_nothing(call, message):
    def build(fails):
        b = Builder()
        open_function(b)
        u32 = b.type_int(32, 0)
        five = b.constant(u32, 5)
        if fails:
            with pytest.raises(spvfast.Error, match=re.escape(message)):
                call(b, u32, five)
        close_function(b)
        return b.finish()

    assert build(fails=True) == build(fails=False)


def test_code_needs_an_open_block():
    b = Builder()
    with pytest.raises(ValidationError, match="belongs in a function"):
        b.return_()
    open_function(b)
    b.return_()
    with pytest.raises(ValidationError, match="no block is open"):
        b.nop()


def test_finish_names_what_is_missing_and_may_be_tried_again():
    b = Builder()
    open_function(b)
    b.branch(later := b.new_id())
    with pytest.raises(ValidationError, match="function %3 is still open"):
        b.finish()
    b.function_end()
    with pytest.raises(ValidationError, match="OpBranch uses %5, which nothing defines"):
        b.finish()
    open_function(b)
    b.branch(later)
    b.label(id=later)
    close_function(b)
    assert b.finish().definition(later).opcode is Op.Label


def test_every_valid_corpus_module_can_be_rebuilt_call_by_call():
    rebuilt = 0
    for name, data in corpus.binaries().items():
        if len(data) > 4 * corpus.SMALL or spirv_tools.validation_error(data):
            continue
        module = spvfast.loads(data)
        b = Builder(version=module.version)
        for _ in range(int(module.words[module.id_mask].max())):
            b.new_id()
        for instruction in module:
            result_type = [instruction.result_type] if instruction.result_type else []
            b.emit(instruction.opcode, *result_type, *instruction.operands, id=instruction.result_id)
        result = b.finish()
        assert spirv_tools.validation_error(result) is None, name
        assert {i.words.tobytes() for i in result} == {i.words.tobytes() for i in module}, name
        rebuilt += 1
    assert rebuilt > 800


def test_a_composite_constant_must_fit_its_type():
    b = Builder()
    u32, f32 = b.type_int(32, 0), b.type_float(32)
    one, half = b.constant(u32, 1), b.constant(f32, 0.5)
    with pytest.raises(ValidationError, match="it has 3 parts and 2 are given"):
        b.constant_composite(b.type_vector(u32, 3), one, one)
    with pytest.raises(ValidationError, match="it has 1 parts and 2 are given"):
        b.spec_constant_composite(b.type_struct(u32), one, one)
    with pytest.raises(ValidationError, match=f"its parts have the type %{u32} and %{half} has %{f32}"):
        b.constant_composite(b.type_vector(u32, 2), one, half)
    mixed = b.constant_composite(b.type_struct(u32, f32), one, half)
    assert b.finish().value_of(mixed) == (1, 0.5)


def test_bools_and_numpy_integers(assemble):
    b = Builder(generator=np.uint32(7))
    boolean = b.emit(np.uint32(Op.TypeBool))
    assert b.constant(boolean, True) == b.constant_true(boolean)
    b.spec_constant(boolean, False)
    b.type_pointer(np.uint32(StorageClass.Private), boolean)
    text = "%1 = OpTypeBool\n%2 = OpConstantTrue %1\n%3 = OpSpecConstantFalse %1\n%4 = OpTypePointer Private %1"
    assert body(b.finish()) == body(assemble(text))
    assert b.finish().generator == 7


@pytest.mark.parametrize("seed", range(12))
def test_interfaces_over_random_call_graphs(seed):
    """Odd seeds have recursion, which is invalid but must end."""
    rng, b = random.Random(seed), Builder(version=(1, 4))
    void, u32 = b.type_void(), b.type_int(32, 0)
    variables = [b.variable(b.type_pointer(StorageClass.Private, u32), StorageClass.Private) for _ in range(150)]
    functions, mentions = [b.new_id() for _ in range(40)], {}
    for number, function in enumerate(functions):
        callees = rng.choices(functions if seed % 2 else functions[:number], k=rng.randrange(3) if number else 0)
        used = rng.sample(variables, rng.choice([0, 0, 1, 20, 40]))
        mentions[function] = {*callees, *used}
        b.function(void, FunctionControl.NONE, b.type_function(void), id=function)
        b.label()
        for callee in callees:
            b.function_call(void, callee)
        for variable in used:
            b.load(u32, variable)
        close_function(b)
    for function in rng.sample(functions, 20):
        b.entry_point(ExecutionModel.GLCompute, function, f"f{function}")
    for entry in b.finish().entry_points:
        reached = {entry.function.id}
        for _ in functions:
            reached = reached.union(*(mentions.get(id, ()) for id in reached))
        assert sorted(entry.interface) == sorted(reached.intersection(variables))

import re

import numpy as np
import pytest

import spvfast
from spvfast import BuiltIn, Decoration, Id, MemorySemantics, Op, Scope, StorageClass, ValidationError
from tests.support import corpus, lavapipe, spirv_tools
from tests.support.tools import run_python
from tests.support.vulkan import run_compute

TWO_ENTRY_POINTS = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %10 "calls"
    OpEntryPoint GLCompute %20 "idle"
    OpExecutionMode %10 LocalSize 1 1 1
    OpExecutionMode %20 LocalSize 1 1 1
    %1 = OpTypeVoid
    %2 = OpTypeFunction %1
    %10 = OpFunction %1 None %2
    %11 = OpLabel
    %12 = OpFunctionCall %1 %30
    OpReturn
    OpFunctionEnd
    %20 = OpFunction %1 None %2
    %21 = OpLabel
    OpReturn
    OpFunctionEnd
    %30 = OpFunction %1 None %2
    %31 = OpLabel
    OpReturn
    OpFunctionEnd"""
# One block that is its loop's header, body and continue target, and in which %22 goes from 1 to 10.
LOOP = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %10 "main"
    OpExecutionMode %10 LocalSize 1 1 1
    %1 = OpTypeVoid
    %2 = OpTypeFunction %1
    %3 = OpTypeInt 32 0
    %4 = OpTypeBool
    %5 = OpConstant %3 0
    %6 = OpConstant %3 1
    %7 = OpConstant %3 10
    %10 = OpFunction %1 None %2
    %11 = OpLabel
    OpBranch %20
    %20 = OpLabel
    %21 = OpPhi %3 %5 %11 %22 %20
    %22 = OpIAdd %3 %21 %6
    %23 = OpULessThan %4 %22 %7
    OpLoopMerge %30 %20 None
    OpBranchConditional %23 %20 %30
    %30 = OpLabel
    %31 = OpPhi %3 %22 %20
    OpReturn
    OpFunctionEnd"""


@pytest.mark.parametrize(
    ("version", "environment", "listed", "extensions"),
    [("1.0", "vulkan1.0", 1, 1), ("1.3", "vulkan1.1", 1, 0), ("1.4", "vulkan1.2", 2, 0), ("1.6", "vulkan1.3", 2, 0)],
)
def test_new_globals_are_listed_as_the_version_wants(assemble, version, environment, listed, extensions):
    module = assemble(TWO_ENTRY_POINTS, f"spv{version}")
    editor = module.edit()
    u32 = editor.type_int(32, 0)
    index = editor.add_global(u32, StorageClass.Input, name="index")
    editor.decorate(index, Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
    buffer = editor.add_storage_buffer(u32)
    with editor.at_start(module.function_of(30)):
        position = editor.load(u32, index)
        editor.store(buffer.element(position), position)
    result = editor.finish()
    spirv_tools.validate(result, environment)
    assert [entry.interface for entry in result.entry_points] == [(index, buffer.variable)[:listed], ()]
    assert len(result.sections.extensions) == extensions


def test_buffers_take_free_bindings_and_refuse_taken_ones(assemble):
    editor = assemble(TWO_ENTRY_POINTS, "spv1.0").edit()
    u16 = editor.type_int(16, 0)
    first = editor.add_storage_buffer(u16, set=2, binding=0, name="first")
    module = editor.finish()
    spirv_tools.validate(module, "vulkan1.0")
    editor = module.edit()
    added = [editor.add_storage_buffer(u16, **place) for place in [{}, {}, {"set": 2}]]
    assert [(buffer.set, buffer.binding) for buffer in added] == [(3, 0), (3, 1), (2, 1)]
    with pytest.raises(ValidationError, match=f"set 2, binding 0 is taken by %{first.variable} .'first'"):
        editor.add_storage_buffer(u16, set=2, binding=0)
    with pytest.raises(ValidationError, match="need a stride="):
        editor.add_storage_buffer(editor.type_struct(u16))
    with pytest.raises(spvfast.UnsupportedError, match="OpenCL kernel"):
        assemble("OpMemoryModel Physical64 OpenCL\n%1 = OpTypeInt 32 0").edit().add_storage_buffer(Id(1))


@pytest.mark.parametrize(
    ("model", "scope"),
    [
        ("OpMemoryModel Logical GLSL450", Scope.Device),
        ("OpCapability VulkanMemoryModel\nOpMemoryModel Logical Vulkan", Scope.QueueFamily),
        (
            "OpCapability VulkanMemoryModel\nOpCapability VulkanMemoryModelDeviceScope\nOpMemoryModel Logical Vulkan",
            Scope.Device,
        ),
    ],
)
def test_the_atomic_scope_suits_the_memory_model(assemble, model, scope):
    module = assemble(TWO_ENTRY_POINTS.replace("OpMemoryModel Logical GLSL450", model))
    editor = module.edit()
    u32 = editor.type_int(32, 0)
    with editor.at_start(module.functions[0]):
        pointer = editor.add_storage_buffer(u32).element(0)
        editor.atomic_i_increment(u32, pointer, editor.atomic_scope, MemorySemantics.Relaxed)
    assert editor.atomic_scope is scope
    spirv_tools.validate(editor.finish(), "vulkan1.3")


@pytest.mark.parametrize(("version", "environment"), [("spv1.0", "vulkan1.0"), ("spv1.6", "vulkan1.3")])
def test_debug_printf(assemble, version, environment):
    module = assemble(LOOP, version)
    editor = module.edit()
    with editor.after(module.definition(22)):
        with pytest.raises(ValidationError, match="takes 2 value"):
            editor.debug_printf("%u of %u", Id(22))
        editor.debug_printf("%u0%%", Id(22))
    spirv_tools.validate(editor.finish(), environment)
    text = spirv_tools.disassemble(editor.finish())
    assert '%32 = OpString "%u0%%"' in text
    assert '%33 = OpExtInstImport "NonSemantic.DebugPrintf"' in text
    assert "OpExtInst %1 %33 DebugPrintf %32 %22" in text.replace("%33 1 ", "%33 DebugPrintf ")


def test_conditions_within_a_loop_of_one_block_compute_the_right_thing(assemble):
    module = assemble(LOOP, "spv1.3")
    editor = module.edit()
    u32, boolean, step = Id(3), Id(4), Id(22)
    out = editor.add_storage_buffer(u32)

    def above(limit):
        return editor.u_greater_than(boolean, step, editor.constant(u32, limit))

    def add(slot, value):
        editor.atomic_i_add(u32, out.element(slot), editor.atomic_scope, MemorySemantics.Relaxed, value)

    with editor.at_end(module.block_of(20)):
        skipped = editor.current_label
        with editor.if_(above(7)):
            taken = editor.current_label
        add(0, editor.phi(u32, (step, taken), (Id(5), skipped)))
    with editor.after(module.definition(step)), editor.if_(above(2)):  # This splits the block further up.
        add(1, Id(6))
        with editor.if_(above(8)):
            add(2, step)
        with editor.if_(above(99)):
            editor.return_()
    with editor.at_end(module.block_of(30)):
        add(3, Id(31))
    result = run_compute(editor.finish(), {0: np.zeros(4, np.uint32)})
    assert result[0].tolist() == [8 + 9 + 10, 8, 9 + 10, 10]


def test_a_failed_condition_is_taken_back(assemble):
    module = assemble(LOOP)
    editor = module.edit()
    with editor.after(module.definition(23)):
        with pytest.raises(ValidationError, match="must be the Id of a bool"), editor.if_(Id(22)):
            pass
        with pytest.raises(ZeroDivisionError), editor.if_(Id(23)):
            editor.constant(Id(3), 1 // 0)
        assert editor.current_label == 20
    assert spirv_tools.disassemble(editor.finish()) == spirv_tools.disassemble(module)


def test_splitting_every_block_keeps_the_corpus_valid():
    split = 0
    for number, (name, data) in enumerate(corpus.binaries().items()):
        module = spvfast.loads(data)
        is_delicate = b"DebugInfo" in data or module.find(Op.SampledImage, Op.LoopMerge)
        if len(data) > 2 * corpus.SMALL or number % (1 if is_delicate else 8):
            continue
        editor = module.edit()
        condition = editor.constant_true(editor.type_bool())
        for block in [block for function in module.functions for block in function.blocks]:
            images = [editor.after(found) for found in block if found.opcode is Op.SampledImage]
            for place in [editor.at_end(block), editor.at_start(block), *images]:
                with place, editor.if_(condition):
                    split += 1
        assert spirv_tools.validation_error(editor.finish()) is None, name
    assert split > 5000


@pytest.mark.parametrize(("width", "length", "stride"), [(32, 3, 16), (32, 2, 8), (16, 4, 8), (8, 3, 4)])
def test_a_buffer_of_vectors_is_laid_out_as_std430(assemble, width, length, stride):
    editor = assemble(LOOP, "spv1.0").edit()
    scalar = editor.type_int(width, 0)
    buffer = editor.add_storage_buffer(editor.type_vector(scalar, length), set=np.uint32(2), binding=np.int64(1))
    with pytest.raises(ValidationError, match=f"the stride is {width // 8}, but it must be a multiple"):
        editor.add_storage_buffer(buffer.element_type, stride=width // 8)
    with pytest.raises(ValidationError, match="cannot hold bools"):
        editor.add_storage_buffer(editor.type_bool(), stride=4)
    spirv_tools.validate(editor.finish(), "vulkan1.0")
    assert f"ArrayStride {stride}\n" in spirv_tools.disassemble(editor.finish())
    assert (buffer.set, buffer.binding) == (2, 1)


def test_the_validation_layer_shows_what_is_printed(assemble, monkeypatch):
    lavapipe.binding()  # Skips without the layer. Its settings count once per process, hence a new one.
    module = assemble(LOOP, "spv1.3")
    editor = module.edit()
    with editor.after(module.definition(22)):
        editor.debug_printf("step %u: %.1f%%", Id(22), editor.convert_u_to_f(editor.type_float(32), Id(22)))
    program = "import sys, tests.support.tools, tests.support.vulkan as v; v.run_compute(sys.stdin.buffer.read(), {})"
    monkeypatch.setenv("VK_LAYER_PRINTF_ENABLE", "1")
    monkeypatch.setenv("VK_LAYER_PRINTF_TO_STDOUT", "1")
    result = run_python("-c", program, stdin=editor.finish().to_bytes())
    printed = re.findall(r"step \d+: \S+?%", result.stdout.decode())
    assert printed == [f"step {n}: {n}.0%" for n in range(1, 11)], result.stderr.decode()

"""Edits must cost O(module + edits), and the builder about a microsecond an instruction."""

import pytest

import spvfast
from spvfast import (
    AddressingModel,
    Capability,
    ExecutionMode,
    ExecutionModel,
    FunctionControl,
    MemoryModel,
    Op,
    StorageClass,
)

STEPS = 20  # Instructions per function.


def build(function_count):
    b = spvfast.Builder()
    b.capability(Capability.Shader)
    b.capability(Capability.Linkage)
    b.memory_model(AddressingModel.Logical, MemoryModel.GLSL450)
    u32 = b.type_int(32, 0)
    one, signature = b.constant(u32, 1), b.type_function(u32, u32)
    for _ in range(function_count):
        b.function(u32, FunctionControl.NONE, signature)
        value = b.function_parameter(u32)
        b.label()
        for _ in range(STEPS):
            value = b.i_add(u32, value, one)
        b.return_value(b.not_(u32, value))
        b.function_end()
    return b.finish()


def insert(editor, target):
    with editor.before(target):
        editor.not_(target.result_type, editor.constant(target.result_type, target.index))


def change_operand(editor, target):
    editor.set_operand(target, 0, editor.constant(target.result_type, 1))


def forward_and_remove(editor, target):
    editor.replace_uses(target.result_id, target.operands[0])
    editor.remove(target)


def split_block(editor, target):
    with editor.before(target), editor.if_(editor.constant_true(editor.type_bool())):
        editor.nop()


@pytest.mark.parametrize("edit", [insert, change_operand, forward_and_remove, split_block])
def test_growth(growth, edit):
    def job(function_count):
        data = build(function_count).to_bytes()

        def run():
            editor = spvfast.loads(data).edit()
            for target in editor.module.find(Op.Not):
                edit(editor, target)
            editor.finish()

        return run

    growth(f"10x the edits on 10x the module: {edit.__name__.replace('_', ' ')}", job(2_000), job(20_000), most=15)


def test_entry_points_that_share_a_deep_chain_of_calls(growth):
    def job(count):
        b = spvfast.Builder(version=(1, 4))
        void, u32, callee = b.type_void(), b.type_int(32, 0), None
        pointer = b.type_pointer(StorageClass.Private, u32)
        variables = [b.variable(pointer, StorageClass.Private) for _ in range(4)]
        for number in range(count):
            function = b.function(void, FunctionControl.NONE, b.type_function(void))
            b.label()
            b.load(u32, variables[number % 4])
            if callee:
                b.function_call(void, callee)
            b.return_()
            b.function_end()
            callee = function
        b.execution_mode(callee, ExecutionMode.LocalSize, 1, 1, 1)
        for number in range(count):
            b.entry_point(ExecutionModel.GLCompute, callee, f"entry{number}")

        def run():
            editor = b.finish().edit()
            assert not any(entry_point.descriptors for entry_point in spvfast.reflect(editor.module).entry_points)
            for entry_point in editor.module.entry_points:
                assert len(entry_point.interface) == 4 and entry_point.execution_modes
                editor.remove(entry_point)
            editor.finish()

        return run

    growth("10x the entry points over 10x the calls: list, reflect and remove", job(2_000), job(20_000), most=15)


@pytest.mark.parametrize("opcode", [Op.Phi, Op.Switch, Op.TypeStruct], ids=str)
def test_setting_each_operand_of_one_instruction(growth, opcode):
    def job(count):
        b = spvfast.Builder()
        u32, void = b.type_int(32, 0), b.type_void()
        one = b.constant(u32, 1)
        b.type_struct(*[u32] * (2 * count))
        b.function(void, FunctionControl.NONE, b.type_function(void))
        label = b.label()
        b.phi(u32, *[(one, label)] * count)
        b.switch(one, label, *[(case, label) for case in range(count)])
        b.function_end()
        [target] = b.finish().find(opcode)

        def run():
            editor = target.module.edit()
            for position, value in enumerate(target.operands):
                editor.set_operand(target, position, value)
            editor.finish()

        return run

    growth(f"set_operand on each operand of an Op{opcode}, 30,000 / 3,000 pairs", job(3_000), job(30_000), most=15)


def test_builder(benchmark, report):
    count = len(benchmark.pedantic(build, (5_000,), rounds=5))
    report("Builder, per instruction", f"{benchmark.stats.stats.min / count * 1e9:.0f} ns")

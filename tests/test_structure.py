import gc
import re
import weakref

import pytest

import spvfast
from spvfast import Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, Op, passes
from tests.support import corpus, spirv_tools, words

SHADER = """
    OpCapability Shader
    OpCapability Linkage
    OpExtension "SPV_KHR_storage_buffer_storage_class"
    %1 = OpExtInstImport "GLSL.std.450"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %20 "main" %11
    OpExecutionMode %20 LocalSize 8 4 1
    %2 = OpString "a.comp"
    OpName %20 "shade"
    OpName %5 "Pair"
    OpMemberName %5 1 "second"
    OpModuleProcessed "by hand"
    OpDecorate %12 RelaxedPrecision
    OpDecorate %12 Location 3
    %12 = OpDecorationGroup
    OpGroupDecorate %12 %11
    OpGroupMemberDecorate %12 %5 1
    OpDecorate %11 Location 3
    OpMemberDecorate %5 1 Offset 4
    OpDecorate %15 FuncParamAttr Zext
    OpDecorate %15 FuncParamAttr NoAlias
    OpLine %2 1 1
    %3 = OpTypeVoid
    %4 = OpTypeInt 32 1
    %5 = OpTypeStruct %4 %4
    %6 = OpConstant %4 -7
    %7 = OpConstantComposite %5 %6 %6
    %8 = OpTypeFunction %3
    %9 = OpTypePointer Input %4
    %10 = OpTypePointer Function %4
    %11 = OpVariable %9 Input
    %13 = OpTypeFunction %3 %4
    %14 = OpFunction %3 None %13
    %15 = OpFunctionParameter %4
    OpFunctionEnd
    %20 = OpFunction %3 None %8
    %21 = OpLabel
    %22 = OpVariable %10 Function
    OpSelectionMerge %24 None
    OpSwitch %6 %24 22 %23 2 %23
    %23 = OpLabel
    OpBranch %24
    %24 = OpLabel
    %25 = OpPhi %4 %6 %21 %6 %23
    OpReturn
    OpFunctionEnd"""


def ids(parts):
    return [part.result_id if isinstance(part, spvfast.Instruction) else part.id for part in parts]


def test_sections_hold_every_instruction_in_order(assemble):
    module = assemble(SHADER)
    assert [len(section) for section in module.sections] == [2, 1, 1, 1, 1, 1, 1, 3, 1, 9, 11, 3, 11, 0]
    assert [instruction for section in module.sections for instruction in section] == list(module)
    assert module.sections.globals[0].opcode is Op.Line


@pytest.mark.parametrize("factor", [1, 1000])
def test_functions_blocks_and_edges(assemble, factor):
    module = spvfast.loads(words.spread_ids(assemble(SHADER), factor))
    declared, main = module.functions
    entry, case, merge = main.blocks
    assert (ids(declared.parameters), list(declared.blocks), declared.name) == ([15 * factor], [], None)
    assert (main.id, main.name, main.return_type) == (20 * factor, "shade", 3 * factor)
    assert (main.parameters, ids(main.variables), ids(merge.phis)) == ([], [22 * factor], [25 * factor])
    assert [instruction.opcode for instruction in case] == [Op.Label, Op.Branch]
    assert (entry.merge.opcode, entry.terminator.opcode, case.merge) == (Op.SelectionMerge, Op.Switch, None)
    assert [block.successors for block in main.blocks] == [[merge, case], [merge], []]
    assert [block.predecessors for block in main.blocks] == [[], [entry], [entry, case]]
    assert module.block_of(25 * factor) == module.block_of(merge.terminator) == merge
    assert module.function_of(25 * factor) == merge.function == main
    assert module.block_of(15 * factor) is module.function_of(6 * factor) is module.block_of(999_999) is None


def test_entry_points(assemble):
    module = assemble(SHADER)
    (entry,) = module.entry_points
    assert (entry.name, entry.execution_model, entry.interface) == ("main", ExecutionModel.GLCompute, (11,))
    assert entry.function == module.functions[1]
    assert entry.execution_modes == {ExecutionMode.LocalSize: (8, 4, 1)}
    with pytest.raises(spvfast.ValidationError, match="'a' names %1, but that is not a function"):
        _ = assemble('OpEntryPoint Vertex %1 "a"').entry_points[0].function


def test_names_decorations_and_values(assemble):
    module = assemble(SHADER)
    grouped = {Decoration.RelaxedPrecision: (), Decoration.Location: (3,)}
    assert [module.name_of(5), module.name_of(5, 0), module.name_of(5, 1)] == ["Pair", None, "second"]
    assert module.decorations_of(11) == grouped
    assert module.decorations_of(5, 1) == grouped | {Decoration.Offset: (4,)}
    assert module.decorations_of(5) == module.decorations_of(-1) == module.decorations_of(2**40) == {}
    attributes = (FunctionParameterAttribute.Zext, FunctionParameterAttribute.NoAlias)
    assert module.decorations_of(15) == {Decoration.FuncParamAttr: attributes}
    assert (module.value_of(6), module.value_of(7)) == (-7, (-7, -7))
    with pytest.raises(spvfast.ValidationError, match="%25 must be a constant"):
        module.value_of(25)


def test_lines_stay_wherever_they_stand(case):
    module = case("line-outside-blocks")
    assert [len(function.blocks) for function in module.functions] == [1, 2]
    assert [len(function.parameters) for function in module.functions] == [1, 0]
    assert [block.terminator.opcode for block in module.functions[1].blocks] == [Op.Branch, Op.Return]
    assert len(module.functions[1].blocks[1].phis) == 1
    assert module.edit().finish() == module
    lines = re.compile(r"^(%\d+ = OpString|OpLine|OpNoLine).*\n", re.MULTILINE)
    expected, count = lines.subn("", spirv_tools.disassemble(module))
    assert (count, spirv_tools.disassemble(module.apply(passes.StripDebug()))) == (9, expected)


def test_broken_structure_gives_views_of_what_is_there(assemble):
    module = assemble("""
        %9 = OpLabel
        OpFunctionEnd
        %1 = OpFunction %2 None %3
        %4 = OpLabel
        %5 = OpLabel
        OpBranch %2
        %6 = OpFunction %2 None %3
        %7 = OpLabel""")
    assert [ids(function.blocks) for function in module.functions] == [[4, 5], [7]]
    for block in [block for function in module.functions for block in function.blocks]:
        assert (block.successors, block.predecessors, block.phis, block.merge) == ([], [], [], None)
    assert sum(map(len, module.sections)) == len(module)


def test_views_do_not_keep_their_module_alive(assemble):
    module = assemble(SHADER)
    assert module.functions[1].name
    gone = weakref.ref(module)
    gc.disable()
    try:
        del module
        assert gone() is None
    finally:
        gc.enable()


def test_the_corpus_has_the_blocks_and_edges_that_its_disassembly_shows():
    for name, data in list(corpus.binaries().items())[::5]:
        module, text = spvfast.loads(data), spirv_tools.disassemble(data)
        blocks = [block for function in module.functions for block in function.blocks]
        assert ids(blocks) == list(map(int, re.findall(r"^%(\d+) = OpLabel$", text, re.MULTILINE))), name
        branches = re.findall(r"^Op(?:Branch|BranchConditional %\d+|Switch %\d+) (.*)", text, re.MULTILINE)
        targets = [list(dict.fromkeys(map(int, re.findall(r"%(\d+)", line)))) for line in branches]
        assert [ids(block.successors) for block in blocks if block.successors] == targets, name
        assert sum(len(block.predecessors) for block in blocks) == sum(map(len, targets)), name

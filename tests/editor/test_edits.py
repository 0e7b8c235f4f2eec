import contextlib

import pytest

import spvfast
from spvfast import Capability, Decoration, FunctionControl, Id, Op, StorageClass, ValidationError
from tests.support import corpus, spirv_tools, words
from tests.support.tools import compile_glsl

SHADER = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %20 "main" %9
    OpExecutionMode %20 LocalSize 1 1 1
    OpName %9 "unused"
    OpName %23 "sum"
    OpDecorate %23 RelaxedPrecision
    %1 = OpTypeVoid
    %2 = OpTypeFunction %1
    %3 = OpTypeInt 32 0
    %4 = OpConstant %3 4
    %5 = OpTypePointer Function %3
    %6 = OpTypeArray %3 %4
    %8 = OpTypePointer Private %6
    %9 = OpVariable %8 Private
    %20 = OpFunction %1 None %2
    %21 = OpLabel
    %22 = OpVariable %5 Function
    %23 = OpIAdd %3 %4 %4
    OpSelectionMerge %25 None
    OpSwitch %23 %25 1 %24
    %24 = OpLabel
    OpBranch %25
    %25 = OpLabel
    %26 = OpPhi %3 %4 %21 %23 %24
    %27 = OpPhi %3 %4 %21 %4 %24
    OpStore %22 %26
    OpReturn
    OpFunctionEnd"""
U32, FOUR, SUM = Id(3), Id(4), Id(23)


@pytest.fixture
def module(assemble):
    return assemble(SHADER)


@pytest.fixture
def editor(module):
    return module.edit()


@pytest.fixture
def expect(editor, assemble):
    """The result is valid, and is the shader with these changes to its text. A "+" in one stands for the old text."""

    def check(changes):
        text = SHADER
        for old, new in changes.items():
            assert text.count(old) == 1, old
            text = text.replace(old, new.replace("+", f"\n{old}\n"))
        result = editor.finish()
        assert spirv_tools.disassemble(result) == spirv_tools.disassemble(assemble(text))
        spirv_tools.validate(result)

    return check


def test_insertions_keep_the_order_of_the_calls(module, editor, expect):
    for place, write in [(editor.after, editor.i_sub), (editor.before, editor.i_mul), (editor.after, editor.u_div)]:
        with place(module.definition(SUM)):
            write(U32, FOUR, FOUR)
    expect({"%23 = OpIAdd %3 %4 %4": "%29 = OpIMul %3 %4 %4 + %28 = OpISub %3 %4 %4\n%30 = OpUDiv %3 %4 %4"})


def test_code_goes_to_the_nearest_place_where_it_may_stand(module, editor, expect):
    entry, _, last = module.functions[0].blocks
    with editor.at_start(module.functions[0]):
        editor.not_(U32, FOUR)
    with editor.at_end(entry):
        editor.not_(U32, SUM)
    with editor.after(last.phis[0]):
        editor.not_(U32, Id(26))
        editor.phi(U32, (SUM, entry.id), (SUM, Id(24)))
        editor.variable(Id(5), StorageClass.Function)
    expect(
        {
            "%22 = OpVariable %5 Function": "+ %32 = OpVariable %5 Function\n%28 = OpNot %3 %4",
            "OpSelectionMerge %25 None": "%29 = OpNot %3 %23 +",
            "%27 = OpPhi %3 %4 %21 %4 %24": "%31 = OpPhi %3 %23 %21 %23 %24 + %30 = OpNot %3 %26",
        }
    )


def test_declarations_are_found_or_added_in_their_sections(module, editor, expect):
    assert (editor.type_int(32, 0), editor.constant(U32, 4), editor.type_array(U32, FOUR)) == (3, 4, 6)
    editor.capability(Capability.Shader)
    with editor.before(module.definition(SUM)):
        editor.glsl.u_max(U32, FOUR, editor.constant(U32, 5))
        editor.capability(Capability.Int64)
        editor.extension("SPV_KHR_non_semantic_info")
    with editor.before(module.find(Op.Name)[0]):
        editor.name(FOUR, "four")
    expect(
        {
            "OpCapability Shader": """+ OpCapability Int64
                OpExtension "SPV_KHR_non_semantic_info"
                %29 = OpExtInstImport "GLSL.std.450" """,
            'OpName %9 "unused"': 'OpName %4 "four" +',
            "%9 = OpVariable %8 Private": "+ %28 = OpConstant %3 5",
            "%23 = OpIAdd %3 %4 %4": "%30 = OpExtInst %3 %29 UMax %4 %28 +",
        }
    )


def test_a_decorated_or_removed_declaration_is_not_handed_out(assemble):
    module = assemble("""
        OpDecorate %2 ArrayStride 16
        %1 = OpTypeFloat 32
        %2 = OpTypeRuntimeArray %1
        %3 = OpConstant %1 1""")
    editor = module.edit()
    editor.remove(module.definition(3))
    assert (editor.type_runtime_array(Id(1)), editor.constant(Id(1), 1.0)) == (4, 5)


def test_a_replacement_under_the_same_id_keeps_uses_names_and_decorations(module, editor, expect):
    with editor.replace(module.definition(SUM)) as id:
        editor.i_mul(U32, FOUR, FOUR, id=id)
    with editor.replace(module.definition(26)) as id:
        editor.copy_object(U32, FOUR, id=id)
    with editor.replace(module.find(Op.Switch)[0]):
        editor.switch(editor.not_(U32, SUM), Id(25), (2, Id(24)))
    expect(
        {
            "OpIAdd": "OpIMul",
            "%26 = OpPhi %3 %4 %21 %23 %24": "",
            "OpStore %22 %26": "%26 = OpCopyObject %3 %4 +",
            "OpSelectionMerge %25 None": "%28 = OpNot %3 %23 +",
            "OpSwitch %23 %25 1": "OpSwitch %28 %25 2",
        }
    )


def test_operands_change_and_a_global_moves_ahead_of_what_needs_it(module, editor, expect):
    editor.set_operand(module.definition(6), 1, editor.constant(U32, 9))
    editor.set_operand(module.definition(20), 0, FunctionControl.Inline)
    editor.set_operand(module.definition(SUM), 0, Id(28))
    editor.set_operand(module.definition(SUM), -1, Id(28))
    editor.set_operands(module.find(Op.Decorate)[0], [SUM, Decoration.NoUnsignedWrap])
    expect(
        {
            "%6 = OpTypeArray %3 %4": "%28 = OpConstant %3 9\n%6 = OpTypeArray %3 %28",
            "%1 None %2": "%1 Inline %2",
            "OpIAdd %3 %4 %4": "OpIAdd %3 %28 %28",
            "RelaxedPrecision": "NoUnsignedWrap",
        }
    )


def test_a_value_computed_from_the_old_one_can_take_over_its_uses(module, editor, expect):
    with editor.after(module.definition(SUM)):
        editor.replace_uses(SUM, editor.not_(U32, SUM))
    expect({"%23 = OpIAdd %3 %4 %4": "+ %28 = OpNot %3 %23", "OpSwitch %23": "OpSwitch %28", "%21 %23": "%21 %28"})


def test_a_removed_definition_takes_its_names_decorations_and_listings_along(module, editor, expect):
    editor.remove(module.definition(9))
    editor.remove(module.definition(SUM))
    with pytest.raises(ValidationError, match="%23 has been removed, but an OpSwitch still uses it"):
        editor.finish()
    with editor.at_start(module.block_of(24)):
        editor.not_(U32, SUM)
    editor.replace_uses(SUM, FOUR)
    gone = ['OpName %9 "unused"', 'OpName %23 "sum"', "OpDecorate %23 RelaxedPrecision", "%9 = OpVariable %8 Private"]
    expect(
        dict.fromkeys([*gone, "%23 = OpIAdd %3 %4 %4"], "")
        | {'"main" %9': '"main"', "OpSwitch %23": "OpSwitch %4", "%21 %23": "%21 %4"}
        | {"%24 = OpLabel": "+ %28 = OpNot %3 %4"}
    )


def test_a_removed_block_leaves_the_phis_and_takes_new_code_along(module, editor, expect):
    with editor.at_start(module.block_of(24)):
        editor.name(editor.not_(U32, SUM), "doomed")
    editor.remove(module.block_of(24))
    editor.set_operands(module.find(Op.Switch)[0], [SUM, Id(25)])
    gone = dict.fromkeys(["%24 = OpLabel", "OpBranch %25", " 1 %24", " %23 %24", " %4 %24"], "")
    expect(gone)


def test_a_removed_entry_point_and_function_leave_nothing_behind(module, editor):
    editor.remove(module.entry_points[0])
    editor.remove(module.functions[0])
    sizes = {name: len(section) for name, section in editor.finish().sections._asdict().items() if section}
    assert sizes == {"capabilities": 1, "memory_model": 1, "names": 1, "globals": 8}


def test_a_removed_id_leaves_its_decoration_groups(assemble):
    text = "%1 = OpDecorationGroup\nOpGroupDecorate %1 {} %3\nOpGroupMemberDecorate %1 {} %3 1\n{}\n%3 = OpTypeStruct"
    module = assemble(text.format("%2", "%2 3", "%2 = OpTypeStruct"))
    editor = module.edit()
    editor.remove(module.definition(2))
    assert editor.finish() == assemble(text.format("", "", ""))


def test_a_new_function_can_be_written_where_it_is_first_needed(module, editor, expect):
    with editor.before(module.find(Op.Store)[0]):
        helper = editor.function(Id(1), FunctionControl.NONE, Id(2))
        editor.label()
        editor.return_()
        editor.function_end()
        editor.function_call(Id(1), helper)
    expect(
        {
            "OpStore %22 %26": "%30 = OpFunctionCall %1 %28 +",
            "OpFunctionEnd": "+ %28 = OpFunction %1 None %2\n%29 = OpLabel\nOpReturn\nOpFunctionEnd",
        }
    )


def failing_within(place):
    def edit(editor, module):
        with place(editor, module):
            editor.name(editor.variable(Id(5), StorageClass.Function), "lost")
            editor.i_add(U32, editor.not_(U32, FOUR), 1)

    return edit


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (failing_within(lambda e, m: e.after(m.definition(SUM))), "must be an Id"),
        (failing_within(lambda e, m: e.replace(m.definition(SUM))), "must be an Id"),
        (failing_within(lambda e, m: e.after(m.find(Op.Return)[0])), "no block is open"),
        (lambda e, m: e.not_(U32, FOUR), "say where"),
        (lambda e, m: e.set_operand(m.definition(SUM), 1, "x"), "must be an Id"),
        (lambda e, m: e.set_operand(m.definition(SUM), 2, FOUR), "none at position 2"),
        (lambda e, m: e.set_operand(m.definition(FOUR), 0, -1), "does not fit u32"),
        (lambda e, m: e.set_result_type(m.find(Op.Store)[0], U32), "has no result type"),
        (lambda e, m: e.replace_uses(SUM, 4), "needs two Ids"),
        (lambda e, m: e.remove(m.apply(spvfast.passes.StripDebug())[0]), "another module"),
        (lambda e, m: e.constant(U32, 1, id=SUM), "already defined"),
    ],
)
def test_a_failed_edit_leaves_the_editor_usable_and_the_source_untouched(module, editor, expect, edit, message):
    original = bytes(bytearray(module))
    with pytest.raises(ValidationError, match=message):
        edit(editor, module)
    editor.set_operand(module.find(Op.Store)[0], 1, SUM)
    expect({"OpStore %22 %26": "OpStore %22 %23"})
    assert module.to_bytes() == original


def test_an_instruction_is_replaced_only_once(module, editor):
    editor.remove(module.find(Op.Store)[0])
    with pytest.raises(ValidationError, match="removed or replaced already"), editor.replace(module.find(Op.Store)[0]):
        pass


@pytest.mark.parametrize("bound", [1, 28_000, 0xFFFFFFFF])
def test_sparse_ids_and_wrong_bounds(module, bound):
    data = bytearray(words.spread_ids(module, 1000))
    data[12:16] = bound.to_bytes(4, "little")
    sparse = spvfast.loads(data)
    editor = sparse.edit()
    editor.remove(sparse.definition(23_000))
    editor.replace_uses(Id(23_000), editor.constant(editor.type_int(32, 0), 8))
    result = editor.finish()
    assert (result.find(Op.Switch)[0].operands[0], result.value_of(27_001)) == (27_001, 8)
    assert (result.name_of(23_000), result.name_of(9000), result.bound) == (None, "unused", max(bound, 27_002))
    words.assert_fresh_index(result)


def test_unknown_instructions_stay_and_keep_their_ids():
    unknown = words.instruction(0xFFF0, 1, 50)
    editor = spvfast.loads(words.binary(words.instruction(Op.TypeBool, 1), unknown, bound=51)).edit()
    with pytest.raises(spvfast.UnsupportedError, match="unknown opcode 65520"):
        editor.replace_uses(Id(1), Id(1))
    editor.type_void()
    expected = words.binary(words.instruction(Op.TypeBool, 1), unknown, words.instruction(Op.TypeVoid, 51), bound=52)
    assert editor.finish().to_bytes() == expected


def test_a_long_chain_of_types_in_the_wrong_order_is_sorted():
    b = spvfast.Builder()
    ids = [b.new_id() for _ in range(100_000)]
    for outer, inner in zip(ids, [*ids[1:], b.type_bool()], strict=True):
        b.type_struct(inner, id=outer)
    assert [instruction.result_id for instruction in b.finish()[1:]] == ids[::-1]


def test_an_edit_changes_nothing_else_in_the_corpus():
    for name, data in corpus.binaries().items():
        editor = spvfast.loads(data).edit()
        editor.module_processed("edited")
        edited = editor.finish()
        editor = edited.edit()
        editor.remove(edited.sections.processes[-1])
        assert editor.finish().to_bytes() == data, name


def test_editing_a_module_that_lacks_any_one_instruction_raises_only_our_errors(module):
    edited = 0
    for missing in module:
        broken = spvfast.loads(module.to_bytes().replace(missing.words.tobytes(), b"", 1))
        editor = broken.edit()
        condition = editor.constant_true(editor.type_bool())
        for instruction in broken:
            with contextlib.suppress(spvfast.Error), editor.after(instruction), editor.if_(condition):
                editor.nop()
        with contextlib.suppress(spvfast.Error):
            edited += len(editor.finish().find(Op.Nop)) > 0
    assert edited > len(module) // 2


def test_debug_info_lets_go_of_what_is_removed():
    source = """#version 450
        layout(binding = 0) buffer Data { uint kept; }; shared uint first; shared uint second;
        void idle() {}
        void main() { uint local = 1; first = 2; second = 3; kept = 4; idle(); }"""
    module = spvfast.loads(compile_glsl(source, target="vulkan1.3", flags=["-gVS"]))
    editor = module.edit()
    for found in module.find(Op.Variable, Op.Function):
        if module.name_of(found.result_id) in ("local", "first", "second", "idle("):
            editor.remove(module.function_of(found) if found.opcode is Op.Function else found)
            for user in module.uses(found.result_id):
                if user.opcode in (Op.Store, Op.FunctionCall):
                    editor.remove(user)
    spirv_tools.validate(editor.finish(), "vulkan1.3")
    before, after = spirv_tools.disassemble(module), spirv_tools.disassemble(editor.finish())
    assert (before.count(" DebugDeclare "), after.count(" DebugDeclare ")) == (1, 0)
    assert after.count(" DebugGlobalVariable ") == before.count(" DebugGlobalVariable ") == 3
    assert after.count(" DebugInfoNone") == before.count(" DebugInfoNone") + 1


def test_a_constant_changes_its_type_and_its_parts_one_after_the_other(assemble):
    types = "%1 = OpTypeInt 32 0\n%2 = OpTypeVector %1 2\n%3 = OpTypeVector %1 3\n%4 = OpConstant %1 4\n"
    editor = assemble(types + "%5 = OpConstantComposite %2 %4 %4").edit()
    editor.set_result_type(editor.module[-1], Id(3))
    editor.set_operands(editor.module[-1], [FOUR] * 3)
    assert editor.finish() == assemble(types + "%5 = OpConstantComposite %3 %4 %4 %4")


def test_a_place_of_the_wrong_kind_is_a_type_error(module):
    with pytest.raises(TypeError, match="takes a function or a block, not <EntryPoint"):
        module.edit().at_start(module.entry_points[0])
    with pytest.raises(TypeError, match="takes a block, not <Function"):
        module.edit().at_end(module.functions[0])


CASES = range(100)


def wide_switch(literal=lambda case: case, value=lambda case: "%4"):
    """The shader, with a switch and a phi of a hundred cases."""
    targets = " ".join(f"{literal(case)} %{100 + case}" for case in CASES)
    blocks = "".join(f"%{100 + case} = OpLabel OpBranch %25 " for case in CASES)
    values = " ".join(f"{value(case)} %{100 + case}" for case in CASES)
    start, stop = SHADER.index("OpSwitch"), SHADER.index("OpStore")
    code = f"OpSwitch %23 %25 {targets} {blocks} %25 = OpLabel %26 = OpPhi %3 {values} %4 %21 "
    return SHADER[:start] + code + SHADER[stop:]


def test_each_operand_of_a_long_instruction_can_be_set(assemble):
    editor = assemble(wide_switch()).edit()
    [switch], [phi] = editor.module.find(Op.Switch), editor.module.find(Op.Phi)
    for case in CASES:
        editor.set_operand(phi, 2 * case, SUM)
        editor.set_operand(switch, 2 + 2 * case, 1000 + case)
    assert editor.finish() == assemble(wide_switch(literal=lambda case: 1000 + case, value=lambda case: "%23"))
    editor.set_operand(phi, -4, FOUR)
    editor.set_operand(phi, -6, FOUR)
    assert editor.finish().find(Op.Phi)[0].operands[-8::2] == (SUM, FOUR, FOUR, FOUR)


def test_a_long_instruction_refuses_a_wrong_operand_at_once(assemble):
    editor = assemble(wide_switch()).edit()
    [switch], [phi] = editor.module.find(Op.Switch), editor.module.find(Op.Phi)
    for position in 100, 102:
        editor.set_operand(phi, position, SUM)
        editor.set_operand(switch, position, 2**32 - position)
    before = editor.finish()
    wrong = [
        (phi, 105, SUM),
        (phi, 104, U32),
        (phi, 104, Id(9999)),
        (phi, 104, 4),
        (switch, 104, 2**32),
        (switch, 104, -1),
    ]
    for instruction, position, value in wrong:
        with pytest.raises(ValidationError):
            editor.set_operand(instruction, position, value)
    assert editor.finish() == before


def test_a_long_switch_keeps_its_changes_when_its_selector_goes(assemble):
    editor = assemble(wide_switch()).edit()
    [switch] = editor.module.find(Op.Switch)
    for case in CASES:
        editor.set_operand(switch, 2 + 2 * case, 1000 + case)
    editor.replace_uses(SUM, FOUR)
    editor.remove(editor.module.definition(SUM))
    operands = editor.finish().find(Op.Switch)[0].operands
    assert (operands[0], operands[2::2]) == (FOUR, tuple(range(1000, 1100)))

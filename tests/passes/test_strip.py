import pytest

import spvfast
from spvfast import Op
from spvfast.passes import CompactIds, StripDebug, StripNonSemantic
from tests.support import corpus, spirv_tools
from tests.support.tools import compile_glsl
from tests.support.words import assert_fresh_index, binary, instruction, spread_ids


def imports(module):
    return [imported.operands[0] for imported in module.find(Op.ExtInstImport)]


def strings(module):
    return [string.operands[0] for string in module.find(Op.String)]


def comparable(data):
    """spirv-opt rewrites some line instructions even with no pass, and leaves debug-info imports behind."""
    unchanged = spirv_tools.optimize(data)[20:] == data[20:]
    return unchanged and not any("DebugInfo" in name for name in imports(spvfast.loads(data)))


def test_corpus_gives_the_bytes_of_spirv_opt_or_else_a_valid_module():
    compared = 0
    for name, data in corpus.binaries().items():
        stripped = StripDebug()(spvfast.loads(data))
        result = CompactIds()(stripped)
        if comparable(data):
            assert stripped.to_bytes() == spirv_tools.optimize(data, "--strip-debug"), name
            assert result.to_bytes() == spirv_tools.optimize(data, "--strip-debug", "--compact-ids"), name
            compared += 1
        else:
            spirv_tools.validate(result)
        assert_fresh_index(result)
    assert compared >= 1100


def test_strip_non_semantic_removes_what_spirv_opt_does():
    for name, data in corpus.binaries().items():
        result = StripNonSemantic()(spvfast.loads(data))
        if not comparable(data):
            spirv_tools.validate(result)
            continue
        expected = spvfast.loads(spirv_tools.optimize(data, "--strip-nonsemantic"))
        # This one has no other debug instructions, so its format string goes too.
        assert result == (
            StripDebug()(expected) if name.endswith("examples/debugprintf/toon.vert.spv") else expected
        ), name


def test_debug_info_sets_go_with_their_imports():
    with_debug_info = 0
    for name, text in corpus.texts().items():
        if b"DebugInfo" in text:
            module = spvfast.loads(spirv_tools.assemble(text))
            stripped = StripDebug()(module)
            assert not any("DebugInfo" in imported for imported in imports(stripped)), name
            assert not strings(stripped), name
            assert_fresh_index(stripped)
            assert spirv_tools.validation_error(module) or not spirv_tools.validation_error(stripped), name
            with_debug_info += 1
    assert with_debug_info >= 6


@pytest.mark.parametrize("name", corpus.case_names())
def test_cases_stay_valid_however_sparse_their_ids(case, name):
    module = case(name)
    result = module.apply(StripDebug(), CompactIds())
    spirv_tools.validate(result)
    sparse = StripDebug()(spvfast.loads(spread_ids(module, 100_000)))
    assert sparse.words[5:].tobytes() == spread_ids(StripDebug()(module), 100_000)[20:]
    assert CompactIds()(sparse) == result


@pytest.mark.parametrize(
    "name", ["opencl-std-literal-operands", "spec-constant-op-literal-operands", "switch-64-bit-selector"]
)
def test_literals_stay_when_ids_shift(case, name):
    without_string = corpus.case_text(name).replace('%gap = OpString "gap"', "")
    assert case(name).apply(StripDebug(), CompactIds()).to_bytes() == spirv_tools.assemble(without_string, "spv1.0")


def test_lines_go_wherever_they_stand(case):
    lines = corpus.case_text("line-outside-blocks").splitlines()
    kept = [line for line in lines if not line.startswith(("OpLine", "OpNoLine", "%file"))]
    expected = spirv_tools.assemble("\n".join(kept), "spv1.0")
    assert case("line-outside-blocks").apply(StripDebug(), CompactIds()).to_bytes() == expected


def test_printf_keeps_its_string_until_it_goes_too(case):
    module = case("strip-debug-keeps-printf-string")
    stripped = StripDebug()(module)
    assert strings(stripped) == ["count=%u"]
    assert not stripped.find(Op.Source, Op.Name, Op.Line, Op.ModuleProcessed)
    bare = StripNonSemantic()(stripped)
    assert not bare.find(Op.String, Op.ExtInst, Op.ExtInstImport)
    assert bare == module.apply(StripNonSemantic(), StripDebug())


def test_hlsl_reflection_goes_with_its_extensions(assemble):
    module = assemble("""
        OpCapability Shader
        OpExtension "SPV_GOOGLE_decorate_string"
        OpExtension "SPV_GOOGLE_hlsl_functionality1"
        OpExtension "SPV_GOOGLE_user_type"
        OpExtension "SPV_KHR_multiview"
        OpMemoryModel Logical GLSL450
        OpDecorateString %1 UserSemantic "POSITION"
        OpMemberDecorateString %2 0 UserTypeGOOGLE "buffer"
        OpDecorateId %1 CounterBuffer %2
        OpDecorate %2 Block
        %1 = OpTypeFloat 32
        %2 = OpTypeStruct %1""")
    result = StripNonSemantic()(module)
    assert result.to_bytes() == spirv_tools.optimize(module, "--strip-nonsemantic")
    assert len(result) == len(module) - 6


def test_a_string_that_an_unknown_instruction_may_use_stays():
    module = spvfast.loads(
        binary(instruction(Op.String, 1, b"a"), instruction(Op.String, 2, b"b"), instruction(60000, 2))
    )
    assert strings(StripDebug()(module)) == ["b"]


def test_keep_names_keeps_only_those_of_the_interface():
    module = spvfast.loads(
        compile_glsl("""#version 450
            layout(constant_id = 1) const int COUNT = 2;
            struct Light { float power; };
            struct Hidden { float secret; };
            layout(binding = 0) buffer Scene { Light lights[]; } scene;
            shared Hidden hidden;
            float helper(float argument) { return argument + hidden.secret; }
            void main() { float local = helper(1.0); scene.lights[COUNT].power = local; }""")
    )
    names = {name.operands[-1] for name in StripDebug(keep_names=True)(module).find(Op.Name, Op.MemberName)}
    assert names == {"COUNT", "Light", "power", "Scene", "lights", "scene"}


def test_a_semantic_that_plain_op_decorate_gives_goes_with_its_extension(case):
    stripped = StripNonSemantic()(case("strip-semantic-by-decorate"))
    spirv_tools.validate(stripped, "vulkan1.1")
    assert "UserSemantic" not in spirv_tools.disassemble(stripped)


@pytest.mark.parametrize(("statement", "stays"), [("", False), ('debugPrintfEXT("x");', True)])
def test_the_extension_for_non_semantic_sets_stays_only_for_a_user(statement, stays):
    source = f"#version 450\n#extension GL_EXT_debug_printf : enable\nvoid main() {{ {statement} }}"
    stripped = StripDebug()(spvfast.loads(compile_glsl(source, flags=["-gVS"])))
    spirv_tools.validate(stripped, "vulkan1.1")
    assert ("SPV_KHR_non_semantic_info" in spirv_tools.disassemble(stripped)) == stays

import pickle

import pytest

import spvfast
from spvfast import ExecutionModel, Op
from spvfast.passes import EliminateDead, ExtractEntryPoint
from tests.support import corpus, spirv_tools, validity
from tests.support.tools import run_spvfast
from tests.support.validity import assert_still_valid, friendly_text
from tests.support.words import assert_fresh_index, spread_ids

CASE = "split-entry-points-same-name"


def test_each_entry_point_of_the_corpus_comes_out_valid_with_its_own_descriptors():
    for path, data in validity.modules().items():
        module = spvfast.loads(data)
        entries = module.find(Op.EntryPoint)
        if len(entries) < 2 and path.endswith(".spv"):
            continue
        for position, entry in enumerate(entries[:6]):
            stage, _, name = entry.operands[:3]
            result = ExtractEntryPoint(name, stage, "renamed")(module)
            assert_still_valid(data, result, path)
            assert [left.operands[2] for left in result.find(Op.EntryPoint)] == ["renamed"]
            if len(entries) > 1 and stage != ExecutionModel.Kernel:
                listed = spvfast.reflect(module).entry_points[position].descriptors
                kept = {d.id for d in spvfast.reflect(result).descriptors}
                assert {d.id for d in listed if d.access} <= kept <= {d.id for d in listed}, path


@pytest.mark.parametrize("stage", [ExecutionModel.Vertex, "Vertex", "vertex", 0])
def test_the_stage_picks_among_equal_names(case, stage):
    step = pickle.loads(pickle.dumps(ExtractEntryPoint("main", stage)))
    result = case(CASE).apply(step, EliminateDead())
    assert_still_valid(case(CASE), result)
    assert_fresh_index(result)
    (entry,) = result.find(Op.EntryPoint)
    assert [str(result.definition(id).operands[0]) for id in entry.operands[3:]] == ["Output", "Output", "PushConstant"]
    assert (len(result.find(Op.Function)), len(result.find(Op.Variable))) == (2, 3)
    assert not result.find(Op.ExecutionMode)
    assert "Location 0" not in friendly_text(result)


def test_sparse_ids_keep_their_numbers(case):
    step = ExtractEntryPoint("main", "Fragment", "a much longer name")
    sparse = step(spvfast.loads(spread_ids(case(CASE), 100_000)))
    assert sparse.words[5:].tobytes() == spread_ids(step(case(CASE)), 100_000)[20:]


def test_exports_and_the_workgroup_size_of_other_stages_go(assemble):
    module = assemble("""
        OpCapability Shader
        OpCapability Linkage
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "compute"
        OpEntryPoint Vertex %main "vertex"
        OpDecorate %size BuiltIn WorkgroupSize
        OpDecorate %helper LinkageAttributes "helper" Export
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %v3 = OpTypeVector %uint 3
        %one = OpConstant %uint 1
        %size = OpConstantComposite %v3 %one %one %one
        %helper = OpFunction %void None %fn
        %start = OpLabel
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %fn
        %entry = OpLabel
        OpReturn
        OpFunctionEnd""")
    compute, vertex = (friendly_text(ExtractEntryPoint(name)(module)) for name in ("compute", "vertex"))
    assert "WorkgroupSize" in compute and "WorkgroupSize" not in vertex
    assert "Export" not in compute + vertex


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["other"], r"no entry point 'other'; the module has 'main' \(Fragment\), 'main' \(Vertex\)"),
        (["main", "Geometry"], r"no entry point 'main' \(Geometry\)"),
        (["main"], "2 entry points match 'main', so give the stage too"),
        (["main", "pixel"], "'pixel' is no stage; those are Vertex"),
        (["main", "Vertex", "a\0b"], "zero character"),
    ],
)
def test_a_bad_choice_says_what_there_is(case, arguments, message):
    with pytest.raises(spvfast.ValidationError, match=message):
        ExtractEntryPoint(*arguments)(case(CASE))


def test_a_missing_entry_point_can_be_ignored(case):
    assert ExtractEntryPoint("other", missing="ignore")(case(CASE)) == case(CASE)


def test_the_flag_takes_a_stage():
    flags = ["--extract-entry-point", "main", "--stage", "Fragment"]
    output = run_spvfast("opt", *flags, "-o", "-", stdin=corpus.case(CASE)).stdout
    spirv_tools.validate(output, "vulkan1.2")
    assert "Vertex" not in friendly_text(output)

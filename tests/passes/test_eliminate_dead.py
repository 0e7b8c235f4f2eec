import pickle

import numpy as np
import pytest

import spvfast
from spvfast import Op
from spvfast.passes import EliminateDead, StripDebug
from tests.support import corpus, spirv_tools, validity
from tests.support.shaders import compute_binary
from tests.support.tools import compile_glsl, run_spvfast
from tests.support.validity import assert_still_valid, friendly_text, names_in
from tests.support.vulkan import run_compute
from tests.support.words import assert_fresh_index, binary, instruction, spread_ids

RUTHLESS = EliminateDead(keep_interface=False, keep_bindings=False, keep_spec_constants=False)
PEER_FLAGS = ["--eliminate-dead-functions", "--eliminate-dead-variables", "--eliminate-dead-const"]


def cleaned(data, step=RUTHLESS):
    result = step(spvfast.loads(data))
    assert_still_valid(data, result)
    assert_fresh_index(result)
    return result


def survivors(step=RUTHLESS, **parts):
    return names_in(cleaned(compute_binary(**parts), step))


def test_the_corpus_stays_valid_and_is_cleaned_in_one_go():
    for path, data in validity.modules().items():
        for step in (EliminateDead(), RUTHLESS):
            result = step(spvfast.loads(data))
            assert_still_valid(data, result, path)
            assert step(result) == result, path


def test_the_corpus_ends_up_no_larger_than_with_spirv_opt():
    files = corpus.binaries().values()
    ours = sum(RUTHLESS(spvfast.loads(data)).nbytes for data in files)
    assert ours <= sum(len(spirv_tools.optimize(data, *PEER_FLAGS)) for data in files)


@pytest.mark.parametrize("name", corpus.case_names())
def test_cases_stay_valid_however_sparse_their_ids(case, name):
    result = cleaned(corpus.case(name))
    sparse = RUTHLESS(spvfast.loads(spread_ids(case(name), 100_000)))
    assert spvfast.passes.CompactIds()(sparse) == spvfast.passes.CompactIds()(result)
    assert all(id % 100_000 == 0 or id > sparse.bound - 3 for id in sparse.words[sparse.id_mask])  # But for new ones.


def test_workgroup_size_is_a_root():
    result = cleaned(corpus.case("dead-code-keeps-workgroup-size"))
    assert spvfast.reflect(result).entry_points[0].workgroup_size == (32, 2, 1)
    assert "SpecId 5" in friendly_text(result)
    assert not result.find(Op.Name, Op.Variable, Op.TypePointer)
    assert "RelaxedPrecision" not in friendly_text(result)


def test_a_decoration_keeps_its_operand_but_not_a_counter_buffer():
    result = cleaned(corpus.case("dead-code-decorate-id"), EliminateDead(keep_bindings=False))
    assert "UniformId %uint_2" in friendly_text(result)
    assert "CounterBuffer" not in friendly_text(result)
    assert len(result.find(Op.Variable)) == len(result.find(Op.EntryPoint)[0].operands[3:]) == 1
    assert "CounterBuffer" in friendly_text(cleaned(corpus.case("dead-code-decorate-id"), EliminateDead()))


UNUSED = {
    "interface": "%input %buffer %push %private",
    "notes": """
        OpDecorate %input BuiltIn LocalInvocationIndex
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        OpDecorate %spec SpecId 0""",
    "declarations": """
        %seven = OpConstant %uint 7
        %spec = OpSpecConstant %uint 3
        %Block = OpTypeStruct %uint
        %p_input = OpTypePointer Input %uint
        %p_buffer = OpTypePointer StorageBuffer %Block
        %p_push = OpTypePointer PushConstant %Block
        %p_private = OpTypePointer Private %uint
        %input = OpVariable %p_input Input
        %buffer = OpVariable %p_buffer StorageBuffer
        %push = OpVariable %p_push PushConstant
        %private = OpVariable %p_private Private
        %unlisted = OpVariable %p_private Private""",
    "functions": "%helper = OpFunction %void None %fn\n%start = OpLabel\nOpReturn\nOpFunctionEnd",
    "body": "%sum = OpIAdd %uint %one %one",
}
KEPT_BY = {
    "keep_interface": {"input", "p_input"},
    "keep_bindings": {"Block", "buffer", "p_buffer", "push", "p_push"},
    "keep_spec_constants": {"spec"},
}


@pytest.mark.parametrize("option", KEPT_BY)
def test_each_keep_option_keeps_its_own_kind(option):
    step = EliminateDead(**{name: name == option for name in KEPT_BY})
    assert survivors(step, **UNUSED) == KEPT_BY[option]
    assert repr(pickle.loads(pickle.dumps(step))) == repr(step)


def test_the_keep_options_are_on_by_default():
    assert survivors(EliminateDead(), **UNUSED) == set().union(*KEPT_BY.values())


@pytest.mark.parametrize("flag", PEER_FLAGS)
def test_a_flag_of_spirv_opt_removes_what_it_does_there(flag):
    data = compute_binary(**UNUSED)
    expected = spirv_tools.optimize(data, flag)
    assert len(expected) < len(data)
    assert run_spvfast("opt", flag, "-o", "-", stdin=data).stdout[20:] == expected[20:]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ([], ["keep_interface", "keep_bindings", "keep_spec_constants"]),
        (["--no-keep-bindings", "--no-keep-interface"], ["keep_spec_constants"]),
        (["--no-keep-spec-constants", "--preserve-bindings"], ["keep_interface", "keep_bindings"]),
    ],
)
def test_the_command_takes_the_keep_options(flags, kept):
    result = run_spvfast("opt", "--eliminate-dead", *flags, "-o", "-", stdin=compute_binary(**UNUSED))
    assert names_in(result.stdout) == set().union(*(KEPT_BY[option] for option in kept))


def test_exports_are_roots_and_unused_imports_are_not():
    left = survivors(
        head='OpCapability Linkage\n%glsl = OpExtInstImport "GLSL.std.450"',
        notes="""
            OpDecorate %exported LinkageAttributes "a" Export
            OpDecorate %shared LinkageAttributes "b" Export
            OpDecorate %imported LinkageAttributes "c" Import""",
        declarations="%pointer = OpTypePointer Private %uint\n%shared = OpVariable %pointer Private",
        functions="""
            %imported = OpFunction %void None %fn
            OpFunctionEnd
            %exported = OpFunction %void None %fn
            %start = OpLabel
            OpReturn
            OpFunctionEnd""",
    )
    assert left == {"exported", "start", "shared", "pointer"}
    assert not cleaned(compute_binary(head='%glsl = OpExtInstImport "GLSL.std.450"')).find(Op.ExtInstImport)


def test_a_value_that_only_feeds_itself_round_a_loop_goes():
    left = survivors(
        declarations="%bool = OpTypeBool",
        body="""
            OpBranch %loop
            %loop = OpLabel
            %idle = OpPhi %uint %one %entry %more_idle %next
            %count = OpPhi %uint %one %entry %counted %next
            %done = OpULessThan %bool %one %count
            OpLoopMerge %end %next None
            OpBranchConditional %done %end %next
            %next = OpLabel
            %more_idle = OpIAdd %uint %idle %one
            %step = OpIMul %uint %one %one
            %counted = OpIAdd %uint %count %step
            OpBranch %loop
            %end = OpLabel""",
    )
    assert left == {"bool", "loop", "count", "done", "next", "step", "counted", "end"}


@pytest.mark.parametrize(
    ("line", "notes", "stays"),
    [
        ("OpLoad %uint %cell", "", False),
        ("OpLoad %uint %cell Aligned 4", "", False),
        ("OpLoad %uint %cell Volatile", "", True),
        ("OpLoad %uint %cell", "OpDecorate %cell Volatile", True),
        ("OpAtomicIIncrement %uint %cell %two %zero", "", True),
        ("OpExtInst %float %glsl Sin %half", "", False),
        ("OpExtInst %float %glsl Modf %half %whole", "", True),
        ("OpExtInst %void %other 1 %one", "", True),
    ],
)
def test_an_unused_result_stays_only_for_its_side_effect(line, notes, stays):
    left = survivors(
        head="""
            OpExtension "SPV_KHR_non_semantic_info"
            %glsl = OpExtInstImport "GLSL.std.450"
            %other = OpExtInstImport "NonSemantic.Other" """,
        interface="%cell",
        notes=notes,
        declarations="""
            %zero = OpConstant %uint 0
            %two = OpConstant %uint 2
            %float = OpTypeFloat 32
            %half = OpConstant %float 0.5
            %p_cell = OpTypePointer Workgroup %uint
            %p_whole = OpTypePointer Function %float
            %cell = OpVariable %p_cell Workgroup""",
        body=f"%whole = OpVariable %p_whole Function\n%result = {line}",
    )
    assert ("result" in left) == stays


def test_an_opencl_store_through_an_extended_instruction_stays(assemble):
    module = assemble("""
        OpCapability Addresses
        OpCapability Kernel
        %std = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical32 OpenCL
        OpEntryPoint Kernel %main "main"
        %void = OpTypeVoid
        %float = OpTypeFloat 32
        %pointer = OpTypePointer CrossWorkgroup %float
        %fn = OpTypeFunction %void %float %pointer
        %main = OpFunction %void None %fn
        %x = OpFunctionParameter %float
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        %a = OpExtInst %float %std sincos %x %out
        %b = OpExtInst %float %std tan %x
        OpReturn
        OpFunctionEnd""")
    text = friendly_text(cleaned(module))
    assert " sincos " in text and " tan " not in text


def test_groups_lose_their_dead_targets_and_pass_on_their_roots():
    data = compute_binary(
        notes="""
            OpDecorate %relaxed RelaxedPrecision
            OpDecorate %idle Restrict
            OpDecorate %sized BuiltIn WorkgroupSize
            %relaxed = OpDecorationGroup
            %idle = OpDecorationGroup
            %sized = OpDecorationGroup
            OpGroupDecorate %relaxed %dead %live
            OpGroupDecorate %idle %dead
            OpGroupDecorate %sized %size
            OpGroupMemberDecorate %relaxed %Dead 0 %Live 1 %Dead 1""",
        declarations="""
            %v3 = OpTypeVector %uint 3
            %size = OpConstantComposite %v3 %one %one %one
            %Dead = OpTypeStruct %uint %uint
            %Live = OpTypeStruct %uint %uint
            %null = OpConstantNull %Live
            %pointer = OpTypePointer Function %Live""",
        body="%dead = OpVariable %pointer Function\n%live = OpVariable %pointer Function\nOpStore %live %null",
    )
    lists = [line.split()[2:] for line in friendly_text(cleaned(data)).splitlines() if line.startswith("OpGroup")]
    assert lists == [["%live"], ["%size"], ["%Live", "1"]]
    assert "Restrict" not in friendly_text(cleaned(data))


def test_recursive_types_stay_or_go_as_a_whole(case):
    module = case("reflect-recursive-buffer-reference")
    assert cleaned(module, EliminateDead()).find(Op.TypeForwardPointer)
    unused = compute_binary(
        "spv1.5",
        head="OpCapability PhysicalStorageBufferAddresses",
        declarations="""
            OpTypeForwardPointer %link PhysicalStorageBuffer
            %Node = OpTypeStruct %link
            %link = OpTypePointer PhysicalStorageBuffer %Node""",
    )
    assert not cleaned(unused).find(Op.TypeForwardPointer, Op.TypeStruct, Op.TypePointer)


def test_a_payload_that_is_named_by_its_location_stays():
    source = """#version 460
        #extension GL_NV_ray_tracing : require
        layout(binding = 0) uniform accelerationStructureNV scene;
        layout(location = 3) rayPayloadNV vec4 payload;
        void main() { traceNV(scene, 0, 255, 0, 0, 0, vec3(0), 0.0, vec3(1), 9.0, 3); }"""
    assert "payload" in names_in(cleaned(compile_glsl(source, "rgen")))


def test_the_line_of_a_dead_function_does_not_pass_to_the_next():
    function = "OpLine %file 7 0\n%helper = OpFunction %void None %fn\n%start = OpLabel\nOpReturn\nOpFunctionEnd"
    assert not cleaned(compute_binary(modes='%file = OpString "a"', functions=function)).find(Op.Line)


SHADER = """#version 450
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Data { uint values[]; };
    layout(binding = 1) buffer Counter { uint calls; };
    layout(binding = 2) buffer Idle { uint idle; };
    shared float never_read[8];
    uint never_called(uint x) { return x * idle; }
    uint counted() { return atomicAdd(calls, 1u); }
    void main() {
        uint i = gl_GlobalInvocationID.x;
        float unused;
        sin(float(values[i])) * 3.0;
        counted();
        for (uint k = 0u; k < i; k++) values[i] += k + 1u;
    }"""


@pytest.mark.parametrize("flags", [[], ["-gVS"]], ids=["plain", "debug info"])
def test_the_buffers_are_the_same_afterwards(flags):
    data = compile_glsl(SHADER, flags=["--keep-uncalled", *flags])
    result = cleaned(data)
    assert len(result.find(Op.Function)) == 2 and " Sin " not in friendly_text(result)
    assert [descriptor.binding for descriptor in spvfast.reflect(result).descriptors] == [0, 1]
    for module in (data, result):
        out = run_compute(module, {0: np.full(4, 10, np.uint32), 1: np.zeros(1, np.uint32), 2: np.zeros(1, np.uint32)})
        assert (out[0].tolist(), out[1].tolist()) == ([10, 11, 13, 16], [4])


def test_debug_info_keeps_no_code_alive():
    checked = 0
    for path, data in validity.modules().items():
        if b"DebugInfo" in data:
            module = spvfast.loads(data)
            assert len(module.apply(RUTHLESS, StripDebug()).find(Op.Function, Op.Variable, Op.Load)) == len(
                module.apply(StripDebug(), RUTHLESS).find(Op.Function, Op.Variable, Op.Load)
            ), path
            checked += 1
    assert checked >= 8


def test_debug_info_of_an_inlined_function_outlives_it():
    data = compute_binary(
        head='%debug = OpExtInstImport "OpenCL.DebugInfo.100"',
        modes='%name = OpString "inlined"',
        declarations="""
            %source = OpExtInst %void %debug DebugSource %name
            %unit = OpExtInst %void %debug DebugCompilationUnit 1 4 %source HLSL
            %type = OpExtInst %void %debug DebugTypeFunction FlagIsPublic %void
            %about = OpExtInst %void %debug DebugFunction %name %type %source 1 1 %unit %name None 1 %inlined""",
        functions="%inlined = OpFunction %void None %fn\n%start = OpLabel\nOpReturn\nOpFunctionEnd",
        body="%scope = OpExtInst %void %debug DebugScope %about",
    )
    result = cleaned(data)
    assert names_in(result) == {"source", "unit", "type", "about", "scope"}
    assert "DebugInfoNone" in friendly_text(result)


def test_an_unknown_instruction_is_refused_by_name():
    with pytest.raises(spvfast.UnsupportedError, match=r"EliminateDead .* unknown opcode 60000"):
        EliminateDead()(spvfast.loads(binary(instruction(60000, 1))))


def test_an_unknown_kind_is_refused():
    with pytest.raises(spvfast.ValidationError, match="functions, variables, constants"):
        EliminateDead(only="types")


def test_an_initializer_that_other_workgroup_blocks_see_stays(case):
    module = case("dead-code-aliased-workgroup-initializer")
    for step in (EliminateDead(keep_interface=False), spvfast.passes.ExtractEntryPoint("main")):
        assert len(step(module).find(Op.Variable)) == 3

import numpy as np
import pytest

import spvfast
from spvfast import LinkageType, LinkError, Op, link
from spvfast.passes import RenameEntryPoint
from tests.support import corpus, spirv_tools, validity
from tests.support.shaders import compute_text
from tests.support.tools import compile_glsl, run_spvfast, run_tool
from tests.support.validity import friendly_text
from tests.support.vulkan import run_compute
from tests.support.words import assert_fresh_index, binary, instruction, spread_ids

CASES = ["link-array-types-a", "link-array-types-b"]


def library(notes, declarations="", functions="", environment="spv1.3"):
    text = f"""
        OpCapability Addresses
        OpCapability Kernel
        OpCapability Linkage
        OpExtension "SPV_KHR_linkonce_odr"
        OpMemoryModel Physical32 OpenCL
        {notes}
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %fn = OpTypeFunction %uint
        %p_uint = OpTypePointer CrossWorkgroup %uint
        {declarations}
        {functions}"""
    return spvfast.loads(spirv_tools.assemble(text, environment))


def defining(name, value=1, linkage="Export", **options):
    function = "%f = OpFunction %uint None %fn\n%start = OpLabel\nOpReturnValue %value\nOpFunctionEnd"
    notes = f'OpDecorate %f LinkageAttributes "{name}" {linkage}'
    return library(notes, f"%value = OpConstant %uint {value}", function, **options)


def importing(name, result="%uint", parameters=(), declarations=""):
    lines = "\n".join(f"%x{i} = OpFunctionParameter {type}" for i, type in enumerate(parameters))
    signature = (
        "" if (result, parameters) == ("%uint", ()) else f"%sig = OpTypeFunction {result} {' '.join(parameters)}"
    )
    function = f"%f = OpFunction {result} None {'%sig' if signature else '%fn'}\n{lines}\nOpFunctionEnd"
    return library(f'OpDecorate %f LinkageAttributes "{name}" Import', f"{declarations}\n{signature}", function)


def linked(modules, environment="spv1.6", **options):
    result = link(modules, **options)
    spirv_tools.validate(result, environment)
    assert_fresh_index(result)
    return result


def linkages(module):
    return [line.split()[3:] for line in friendly_text(module).splitlines() if "LinkageAttributes" in line]


@pytest.mark.parametrize("order", [1, -1])
def test_equal_types_merge_and_decorated_ones_stay_apart(case, order):
    result = linked([case(name) for name in CASES[::order]], "vulkan1.1")
    assert (len(result.find(Op.TypeArray)), len(result.find(Op.TypeStruct))) == (3, 2)
    out = run_compute(result, {0: np.zeros(3, np.uint32), 1: np.arange(40, 52, dtype=np.uint32)})
    assert out[0].tolist() == [40, 0, 0]
    assert "ArrayStride 16" in friendly_text(result)


def test_sparse_ids_make_no_difference(case):
    assert link([spread_ids(case(name), 100_000) for name in CASES]) == link([case(name) for name in CASES])


@pytest.mark.parametrize("flags", [[], ["--create-library"], ["--allow-partial-linkage"]])
def test_the_command_keeps_the_instructions_that_spirv_link_does(tmp_path, flags):
    paths = [tmp_path / name for name in CASES]
    for path in paths:
        path.write_bytes(corpus.case(path.name))
    assert run_spvfast("link", *flags, *paths, cwd=tmp_path).returncode == 0
    ours = spvfast.load(tmp_path / "out.spv")
    theirs = spvfast.loads(run_tool("spirv-link", *flags, *paths, "-o", "-").stdout)
    spirv_tools.validate(ours)
    assert linkages(ours) == linkages(theirs)
    for opcode in (Op.Function, Op.Variable, Op.TypeStruct, Op.TypeFunction, Op.Load, Op.EntryPoint):
        assert len(ours.find(opcode)) == len(theirs.find(opcode))


def test_the_command_names_the_files(tmp_path):
    for name in ("a.spv", "b.spv"):
        defining("twice").save(tmp_path / name)
    result = run_spvfast("link", "a.spv", "b.spv", cwd=tmp_path)
    assert result.returncode == 1 and b"'twice' is exported by both a.spv and b.spv" in result.stderr
    assert not (tmp_path / "out.spv").exists()


def test_a_corpus_module_and_its_twin_link_to_a_valid_module_with_one_set_of_types():
    for path, data in validity.modules().items():
        if len(data) > 30_000:
            continue  # The judge would take a minute.
        module = spvfast.loads(data)
        result = link([twin_of(module), module], create_library=True, allow_partial_linkage=True)
        validity.assert_still_valid(data, result, path)
        assert len(result.find(Op.TypeStruct)) <= len(module.find(Op.TypeStruct)), path


def twin_of(module):
    """The same, with other names for its entry points and no exports."""
    editor = module.edit()
    for decorate in module.find(Op.Decorate):
        if decorate.operands[-1] is LinkageType.Export:
            editor.remove(decorate)
    renames = [RenameEntryPoint(e.name, f"{e.name}_twin", e.execution_model) for e in module.entry_points]
    return editor.finish().apply(*renames)


MAIN = """#version 450
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Data { uint values[]; };
    uint scaled(uint x) {BODY}
    void main() { values[gl_GlobalInvocationID.x] = scaled(values[gl_GlobalInvocationID.x]); }"""
HELPER = """#version 450
    layout(binding = 1) buffer Factors { uint factors[]; };
    uint scaled(uint x) { return x * factors[gl_GlobalInvocationID.x] + gl_LocalInvocationIndex; }
    void main() { scaled(0u); }"""


def with_linkage(data, linkage):
    """glslang's module, with `scaled` imported, or exported in place of the entry point."""
    lines = friendly_text(data).splitlines()
    if linkage == "Import":
        start = next(i for i, line in enumerate(lines) if line.startswith("%scaled_u1_ = "))
        del lines[start + 2 : -1]
    else:
        lines = [line for line in lines if not line.startswith(("OpEntryPoint", "OpExecutionMode"))]
    first = next(i for i, line in enumerate(lines) if line.startswith("OpDecorate"))
    lines.insert(first, f'OpDecorate %scaled_u1_ LinkageAttributes "scaled" {linkage}')
    return spirv_tools.assemble("\n".join(["OpCapability Linkage", *lines]), f"spv1.{data[5]}")


@pytest.mark.parametrize(
    "targets", [("vulkan1.1", "vulkan1.1"), ("vulkan1.2", "vulkan1.2"), ("vulkan1.1", "vulkan1.2")]
)
def test_linked_code_computes_what_one_shader_does_with_the_variables_of_both(targets):
    whole = compile_glsl(MAIN.replace("uint scaled(uint x) {BODY}", "\n".join(HELPER.splitlines()[1:3])))
    main = with_linkage(compile_glsl(MAIN.replace("BODY", "return x;"), target=targets[0]), "Import")
    helper = with_linkage(compile_glsl(HELPER, target=targets[1]), "Export")
    for module in (whole, linked([main, helper], targets[1], use_highest_version=True)):
        out = run_compute(module, {0: np.uint32([1, 2, 3, 4]), 1: np.uint32([10, 20, 30, 40])})
        assert out[0].tolist() == [10, 41, 92, 163]


def counting(name, layout):
    source = f"""#version 450
        layout({layout}) in;
        layout(binding = 0) buffer Data {{ uint count; }};
        void main() {{ atomicAdd(count, gl_WorkGroupSize.y); }}"""
    return compile_glsl(source, flags=["-e", name, "--source-entrypoint", "main"])


def test_each_entry_point_keeps_its_workgroup_size():
    result = linked([counting("two", "local_size_x = 2"), counting("five", "local_size_x = 5")], "vulkan1.1")
    for name, size in {"two": 2, "five": 5}.items():
        assert run_compute(result, {0: np.zeros(1, np.uint32)}, entry_point=name)[0].tolist() == [size]


def test_a_specializable_workgroup_size_must_be_that_of_all():
    flexible = counting("flexible", "local_size_x_id = 0")
    assert "WorkgroupSize" in friendly_text(linked([flexible, counting("too", "local_size_x_id = 0")], "vulkan1.1"))
    with pytest.raises(LinkError, match=r"WorkgroupSize constant of module 1 would override .* of module 0"):
        link([counting("fixed", "local_size_x = 2"), flexible])


def test_unresolved_imports_can_stay_and_become_one():
    modules = [importing("absent"), importing("absent"), importing("present"), defining("present")]
    assert linkages(linked(modules, allow_partial_linkage=True)) == [['"absent"', "Import"]]
    both = linked(modules, allow_partial_linkage=True, create_library=True)
    assert linkages(both) == [['"absent"', "Import"], ['"present"', "Export"]]


def test_opencl_built_ins_are_not_symbols():
    notes = 'OpDecorate %v BuiltIn WorkDim\nOpDecorate %v LinkageAttributes "dims" Import'
    module = library(notes, "%p = OpTypePointer Input %uint\n%v = OpVariable %p Input")
    assert linkages(linked([module, module])) == [['"dims"', "Import"]]


@pytest.mark.parametrize(("last", "winner"), [("LinkOnceODR", 1), ("Export", 2)])
def test_one_definition_serves_for_link_once(last, winner):
    result = linked([defining("f", 1, "LinkOnceODR"), importing("f"), defining("f", 2, last)], create_library=True)
    assert len(result.find(Op.Function)) == 1
    assert f"OpReturnValue %uint_{winner}" in friendly_text(result)


def test_linkage_comes_through_a_group():
    notes = 'OpDecorate %g LinkageAttributes "v" Import\n%g = OpDecorationGroup\nOpGroupDecorate %g %v'
    variable = "%v = OpVariable %p_uint CrossWorkgroup"
    result = linked([library(notes, variable), library('OpDecorate %v LinkageAttributes "v" Export', variable)])
    assert len(result.find(Op.Variable)) == 1 and not linkages(result)


def test_a_variable_moves_ahead_of_the_initializer_that_imports_it():
    user = library(
        'OpDecorate %v LinkageAttributes "v" Import',
        """%v = OpVariable %p_uint CrossWorkgroup
        %pp = OpTypePointer CrossWorkgroup %p_uint
        %address = OpVariable %pp CrossWorkgroup %v""",
    )
    variable = "%nine = OpConstant %uint 9\n%v = OpVariable %p_uint CrossWorkgroup %nine"
    result = linked([user, library('OpDecorate %v LinkageAttributes "v" Export', variable)])
    first, second = result.find(Op.Variable)
    assert second.operands[1] == first.result_id


def test_initializers_that_need_each_other_are_refused():
    def pointing(own, other):
        return library(
            f'OpDecorate %own LinkageAttributes "{own}" Export\nOpDecorate %other LinkageAttributes "{other}" Import',
            """%other = OpVariable %p_uint CrossWorkgroup
            %address = OpSpecConstantOp %uint ConvertPtrToU %other
            %own = OpVariable %p_uint CrossWorkgroup %address""",
        )

    with pytest.raises(LinkError, match="depends on itself"):
        link([pointing("a", "b"), pointing("b", "a")])


def test_recursive_types_match_whichever_is_declared_forward():
    def mutual(first, second, linkage):
        members = {"A": "%uint %pB", "B": "%float %pA"}
        return library(
            f'OpDecorate %v LinkageAttributes "list" {linkage}',
            f"""OpTypeForwardPointer %p{second} CrossWorkgroup
            %{first} = OpTypeStruct {members[first]}
            %p{first} = OpTypePointer CrossWorkgroup %{first}
            %{second} = OpTypeStruct {members[second]}
            %p{second} = OpTypePointer CrossWorkgroup %{second}
            %v = OpVariable %pA CrossWorkgroup""",
        )

    result = linked([mutual("A", "B", "Import"), mutual("B", "A", "Export")])
    assert (len(result.find(Op.TypeStruct)), len(result.find(Op.Variable))) == (2, 1)


def shader(environment="spv1.3", **parts):
    return spirv_tools.assemble(compute_text(**parts), environment)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [defining("g"), importing("f")], r"'f' is imported by module 1, but none .*\(module 0, module 1\)"),
        (lambda: [defining("f"), defining("g"), defining("f")], "'f' is exported by both module 0 and module 2"),
        (lambda: [importing("f", "%float"), defining("f")], "module 0 imports the symbol 'f' .* module 1 .* return"),
        (lambda: [importing("f", "%uint", ["%uint"]), defining("f")], r"1 parameter\(s\) against 0"),
        (lambda: [shader(), shader()], "GLCompute entry point 'main' is in both module 0 and module 1"),
        (lambda: [shader(), defining("f")], "module 0 .* Logical GLSL450, but module 1 has Physical32 OpenCL"),
        (lambda: [defining("f"), defining("g", environment="spv1.4")], "module 0 is SPIR-V 1.3, but module 1 is 1.4"),
        (list, "nothing to link"),
    ],
)
def test_a_link_error_names_the_symbol_and_the_modules(make, message):
    with pytest.raises(LinkError, match=message):
        link(make())


def test_a_version_that_lacks_what_a_module_uses_is_refused():
    old = shader(notes="OpDecorate %Data BufferBlock", declarations="%Data = OpTypeStruct %uint")
    with pytest.raises(LinkError, match=r"old uses the BufferBlock decoration, which SPIR-V 1.6 no longer has"):
        link([old, binary()], use_highest_version=True, names=["old", "new"])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {
                "head": "OpCapability SampledBuffer",
                "declarations": "%image = OpTypeImage %uint Buffer 0 0 0 1 Unknown\n%both = OpTypeSampledImage %image",
            },
            "a sampled image of the dimension Buffer",
        ),
        (
            {
                "declarations": "%bool = OpTypeBool\n%true = OpConstantTrue %bool",
                "body": "OpSelectionMerge %next None\nOpBranchConditional %true %next %next\n%next = OpLabel",
            },
            "a conditional branch whose two targets are the same",
        ),
    ],
)
def test_what_spirv_val_forbids_from_1_6_on_is_refused(parts, message):
    old = bytes(shader(**parts))
    assert spirv_tools.validation_error(old) is None
    assert spirv_tools.validation_error(old[:4] + binary()[4:8] + old[8:])
    with pytest.raises(LinkError, match=message):
        link([old, binary()], use_highest_version=True)


def test_a_buffer_that_does_not_load_is_named():
    with pytest.raises(spvfast.ParseError) as caught:
        link([binary(), b""], names=["good", "empty"])
    assert caught.value.__notes__ == ["in empty"]


def test_scripts_for_spirv_link_need_no_change(tmp_path):
    (tmp_path / "in.spv").write_bytes(bytes(shader()))
    result = run_spvfast("link", "--target-env", "spv1.6", "--verify-ids", "in.spv", "-o", "-", cwd=tmp_path)
    assert result.stdout == link([shader()]).to_bytes()


def test_an_unknown_instruction_is_refused_with_its_module():
    with pytest.raises(spvfast.UnsupportedError, match=r"module 1: .* unknown opcode 60000"):
        link([binary(), binary(instruction(60000, 1))])


def test_an_interface_lists_each_variable_once_in_a_version_that_demands_it():
    old = shader(
        interface="%index %index",
        notes="OpDecorate %index BuiltIn LocalInvocationIndex",
        declarations="%pointer = OpTypePointer Input %uint\n%index = OpVariable %pointer Input",
    )
    assert len(linked([old, binary()], use_highest_version=True).find(Op.EntryPoint)[0].operands[3:]) == 1


def test_equal_blocks_of_built_ins_become_one(case):
    linked = spvfast.link([case("link-per-vertex-a"), case("link-per-vertex-b")])
    spirv_tools.validate(linked, "vulkan1.2")
    assert len(linked.find(Op.Variable)) == 1


def test_a_version_in_which_an_input_is_no_longer_valid_is_refused(case):
    modules = [case("link-raises-laid-out-local-a"), case("link-raises-laid-out-local-b")]
    with pytest.raises(LinkError, match=r"valid for vulkan1\.2, but linked as SPIR-V 1\.5 .*needless-layout"):
        link(modules, use_highest_version=True)


def with_a_variable(head, body, storage_class, decorations):
    """A vertex shader's half, whose function uses a variable of its own."""
    held = "%block" if storage_class == "PushConstant" else "%uint"
    text = f"""OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450 {head} {decorations}
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
        %void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 %block = OpTypeStruct %uint
        %pointer = OpTypePointer {storage_class} {held} %v = OpVariable %pointer {storage_class}
        {body.format(f"%b = OpLabel %x = OpLoad {held} %v")} OpReturn OpFunctionEnd"""
    return spvfast.loads(spirv_tools.assemble(text, "spv1.4"))


@pytest.mark.parametrize(
    ("storage_class", "decorations", "rule"),
    [("Input", "OpDecorate %v Location 0", "location-overlap"), ("PushConstant", "", "push-constants")],
)
def test_variables_that_clash_in_one_entry_point_are_refused(storage_class, decorations, rule):
    function = "%f = OpFunction %void None %signature"
    program = with_a_variable(
        'OpEntryPoint Vertex %main "main" %v OpDecorate %f LinkageAttributes "f" Import',
        function + " OpFunctionEnd %main = OpFunction %void None %signature {} %y = OpFunctionCall %void %f",
        *(storage_class, decorations),
    )
    helper = with_a_variable('OpDecorate %f LinkageAttributes "f" Export', function + " {}", storage_class, decorations)
    with pytest.raises(LinkError, match=rule):
        link([program, helper])

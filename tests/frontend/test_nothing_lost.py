"""All that can qualify a shader is carried, refused, or among the hints that the manual lists."""

import re

import pytest

import spvfast
from spvfast import Decoration, ExecutionMode, MemoryAccess, UnsupportedError
from spvfast.grammar import describe
from tests.frontend.lifting import assembled, compiled, compute_text, named_in_the_manual, round_trip
from tests.support import spirv_tools

HINTS = named_in_the_manual("What is dropped")
MEMORY_QUALIFIERS = ("Coherent", "Volatile", "Aliased")
# Each has a meaning only on some kinds of id. The corpus tests compare them there, as part of the interface.
INTERFACE = """SpecId Block BufferBlock RowMajor ColMajor ArrayStride MatrixStride Offset BuiltIn NoPerspective Flat
    Centroid Sample PerVertexKHR Invariant Location Component Index Binding DescriptorSet InputAttachmentIndex
    NonWritable NonReadable PerPrimitiveEXT"""


def with_parameters(member):
    """The member's number and a 1 for each parameter, as words that spirv-as takes whatever its grammar is."""
    return " ".join(f"!{word}" for word in [int(member), *(1 for _ in describe(member).operands)])


def raw(opcode, target, member):
    return f"!{(3 + len(describe(member).operands)) << 16 | opcode} {target} {with_parameters(member)}"


def text_after(data):
    """The text of the module after lifting and writing, or None if it is refused."""
    try:
        return spirv_tools.disassemble(round_trip(data), spirv_tools.NO_HEADER | spirv_tools.FRIENDLY_NAMES)
    except UnsupportedError:
        return None


def test_every_decoration_in_the_grammar_is_accounted_for():
    def is_accepted(decoration):
        try:
            return text_after(assembled("OpReturn", "", raw(spvfast.Op.Decorate, "%id", decoration))) is not None
        except spvfast.ParseError:
            return False

    accepted = {decoration.name for decoration in Decoration if is_accepted(decoration)}
    assert accepted - HINTS == {*INTERFACE.split(), *MEMORY_QUALIFIERS, "NoContraction", "NonUniform"} - HINTS
    assert "RelaxedPrecision" in accepted


def test_every_execution_mode_is_carried_or_refused():
    carried = set()
    for mode in ExecutionMode:
        text = f"""OpCapability Shader OpCapability StencilExportEXT OpExtension "SPV_EXT_shader_stencil_export"
            OpMemoryModel Logical GLSL450 OpEntryPoint Fragment %main "main" %depth %stencil
            OpExecutionMode %main OriginUpperLeft {raw(spvfast.Op.ExecutionMode, "%main", mode)}
            OpDecorate %depth BuiltIn FragDepth OpDecorate %stencil BuiltIn FragStencilRefEXT
            %void = OpTypeVoid %action = OpTypeFunction %void %float = OpTypeFloat 32 %int = OpTypeInt 32 1
            %to_float = OpTypePointer Output %float %to_int = OpTypePointer Output %int
            %depth = OpVariable %to_float Output %stencil = OpVariable %to_int Output
            %far = OpConstant %float 1 %one = OpConstant %int 1
            %main = OpFunction %void None %action %entry = OpLabel
            OpStore %depth %far OpStore %stencil %one OpReturn OpFunctionEnd"""
        after = text_after(spirv_tools.assemble(text))
        # The modes of other stages make the module invalid.
        if after is not None and mode.name not in ("LocalSize", "LocalSizeId"):
            assert re.search(rf"OpExecutionMode \S+ {mode.name}\b", after), mode
            carried.add(mode)
    assert len(carried) >= 7


@pytest.mark.parametrize("operand", sorted({bit for bit in MemoryAccess.__members__.values() if bit}), ids=str)
def test_every_memory_operand_is_carried_refused_or_a_hint(operand):
    parameters = ["%u1" if each.kind.startswith("Id") else "!4" for each in describe(operand).operands]
    store = f"!{(4 + len(parameters)) << 16 | spvfast.Op.Store} %out %id !{int(operand)} {' '.join(parameters)}"
    after = text_after(assembled(f"OpNoLine {store} OpReturn"))
    if after is not None and operand.name not in HINTS:
        assert ("Volatile" if operand is MemoryAccess.Volatile else "Coherent") in after


PLACES = {
    "variable": "OpDecorate %deep {}",
    "member": "OpMemberDecorate %Outer 0 {}",
    "member in an array in a member": "OpMemberDecorate %Inner 0 {}",
    "member, by a group": "OpDecorate %group {} %group = OpDecorationGroup OpGroupMemberDecorate %group %Inner 0",
    "parameter": "OpDecorate %inner {}",
    "parameter of a caller": "OpDecorate %outer {}",
}


@pytest.mark.parametrize("storage", ["StorageBuffer", "Uniform", "Workgroup"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("qualifier", MEMORY_QUALIFIERS)
def test_a_memory_qualifier_reaches_its_variable_from_anywhere(qualifier, place, storage):
    layout = """OpDecorate %Outer Block OpDecorate %deep DescriptorSet 0 OpDecorate %deep Binding 1
        OpMemberDecorate %Outer 0 Offset 0 OpMemberDecorate %Inner 0 Offset 0 OpDecorate %Inners ArrayStride 16"""
    declarations = f"""%Inner = OpTypeStruct %uint %Inners = OpTypeArray %Inner %u2 %Outer = OpTypeStruct %Inners
        %to_outer = OpTypePointer {storage} %Outer %to_uint = OpTypePointer {storage} %uint
        %deep = OpVariable %to_outer {storage} %reader = OpTypeFunction %uint %to_outer
        %read = OpFunction %uint None %reader %inner = OpFunctionParameter %to_outer %1 = OpLabel
        %at = OpAccessChain %to_uint %inner %u0 %u1 %u0 %word = OpLoad %uint %at OpReturnValue %word OpFunctionEnd
        %relay = OpFunction %uint None %reader %outer = OpFunctionParameter %to_outer %2 = OpLabel
        %relayed = OpFunctionCall %uint %read %outer OpReturnValue %relayed OpFunctionEnd"""
    notes = PLACES[place].format(qualifier) + " " + layout * (storage != "Workgroup")
    after = text_after(
        assembled("%x = OpFunctionCall %uint %relay %deep OpStore %out %x OpReturn", declarations, notes)
    )
    is_idle = storage == "Workgroup" and qualifier != "Volatile"
    assert len(re.findall(rf"OpDecorate \S+ {qualifier}", after)) == (not is_idle)


def test_an_image_parameter_passes_its_qualifiers_to_the_image():
    source = """#extension GL_EXT_shader_image_load_formatted : require
        layout(binding = 2) uniform uimage2D plain;
        uint first(coherent uimage2D image) { return imageLoad(image, ivec2(0)).x; }
        void main() { put(first(plain)); }"""
    assert re.search(r"OpDecorate \S+ Coherent", text_after(compiled(source)))


@pytest.mark.parametrize(
    ("declaration", "read"),
    [
        ("layout(binding = 2) volatile buffer B { int x; };", "int unused = x;"),
        ("layout(binding = 2, r32i) volatile uniform iimage2D x;", "imageLoad(x, ivec2(0));"),
    ],
)
def test_a_volatile_read_stays_though_nothing_uses_it(declaration, read):
    data = spirv_tools.optimize(compiled(f"{declaration} void main() {{ {read} }}"), "--eliminate-local-single-store")
    pattern = r"OpImageRead|OpLoad %int \S+ Volatile"
    assert re.search(pattern, text_after(data))


def test_a_nested_member_behind_a_device_address_is_refused():
    declarations = """%Inner = OpTypeStruct %uint %Outer = OpTypeStruct %Inner %v2 = OpTypeVector %uint 2
        %far = OpTypePointer PhysicalStorageBuffer %Outer %nowhere = OpConstantNull %v2"""
    notes = "OpMemberDecorate %Outer 0 Offset 0 OpMemberDecorate %Inner 0 Offset 0 OpMemberDecorate %Inner 0 Volatile"
    with pytest.raises(UnsupportedError, match="Volatile memory behind a device address"):
        round_trip(assembled("%p = OpBitcast %far %nowhere OpReturn", declarations, notes))


def test_a_volatile_texture_is_refused():
    declarations = """%Image = OpTypeImage %float 2D 0 0 0 1 Unknown %to_image = OpTypePointer UniformConstant %Image
        %image = OpVariable %to_image UniformConstant"""
    with pytest.raises(UnsupportedError, match="Volatile on a texture_2d"):
        round_trip(assembled("OpReturn", declarations, "OpDecorate %image Binding 1 OpDecorate %image Volatile"))


def test_no_contraction_stays_on_a_built_in_function():
    body = """%x = OpConvertUToF %float %id %y = OpExtInst %float %glsl FMix %x %x %x
        %bits = OpBitcast %uint %y OpStore %out %bits OpReturn"""
    after = text_after(spirv_tools.assemble(compute_text(body, "", "OpDecorate %y NoContraction"), "spv1.3"))
    assert f"OpDecorate {re.search(r'(%[0-9]+) = OpExtInst %float', after)[1]} NoContraction" in after

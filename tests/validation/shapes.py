"""Valid shaders of any size, in the shapes on which a validator is apt to take quadratic time."""

_TYPES = """%void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
%true = OpConstantTrue %bool %one = OpConstant %uint 1 %pointer = OpTypePointer Private %uint
%counter = OpVariable %pointer Private"""


def _function(name, body=""):
    return f"%{name} = OpFunction %void None %signature %{name}_start = OpLabel {body} OpReturn OpFunctionEnd\n"


def _shader(functions, entries=("main",), decorations="", types=""):
    points = "".join(f'OpEntryPoint GLCompute %{name} "{name}" %counter\n' for name in entries)
    modes = "".join(f"OpExecutionMode %{name} LocalSize 1 1 1\n" for name in entries)
    return (
        f"OpCapability Shader OpMemoryModel Logical GLSL450 {points}{modes}{decorations} {_TYPES} {types} {functions}"
    )


def nested_selections(count):
    opening = "".join(
        f"OpSelectionMerge %m{i} None OpBranchConditional %true %b{i} %m{i} %b{i} = OpLabel\n" for i in range(count)
    )
    closing = "".join(f"OpBranch %m{i} %m{i} = OpLabel\n" for i in reversed(range(count)))
    return _shader(_function("main", opening + closing))


def nested_loops(count):
    opening = "".join(
        f"OpBranch %h{i} %h{i} = OpLabel OpLoopMerge %m{i} %c{i} None\n"
        f"OpBranchConditional %true %b{i} %m{i} %b{i} = OpLabel\n"
        for i in range(count)
    )
    closing = "".join(
        f"OpBranch %c{i} %c{i} = OpLabel OpBranch %h{i} %m{i} = OpLabel\n" for i in reversed(range(count))
    )
    return _shader(_function("main", opening + closing))


def huge_switch(count):
    listed = " ".join(f"{i} %c{i}" for i in range(count))
    cases = "".join(f"%c{i} = OpLabel OpBranch %merge\n" for i in range(count))
    phi = "%chosen = OpPhi %uint %one %main_start " + " ".join(f"%one %c{i}" for i in range(count))
    body = f"OpSelectionMerge %merge None OpSwitch %one %merge {listed} {cases} %merge = OpLabel {phi}"
    return _shader(_function("main", body))


def nested_structs_in_a_buffer(count):
    offsets = "".join(f"OpMemberDecorate %s{i} 0 Offset 0\n" for i in range(count + 1))
    structs = "%s0 = OpTypeStruct %uint " + "".join(f"%s{i + 1} = OpTypeStruct %s{i}\n" for i in range(count))
    variable = f"%block = OpTypePointer PushConstant %s{count} %constants = OpVariable %block PushConstant"
    return _shader(_function("main"), decorations=f"{offsets} OpDecorate %s{count} Block", types=structs + variable)


def entry_points_on_one_call_chain(count):
    names = [f"entry{i}" for i in range(count)]
    entries = "".join(_function(name, f"%{name}_call = OpFunctionCall %void %f0") for name in names)
    chain = "".join(_function(f"f{i}", f"%call{i} = OpFunctionCall %void %f{i + 1}") for i in range(count))
    return _shader(entries + chain + _function(f"f{count}", "OpStore %counter %one"), names)


AWKWARD = [nested_selections, nested_loops, huge_switch, nested_structs_in_a_buffer, entry_points_on_one_call_chain]

"""Random structured control flow, as assembly whose instructions end with semicolons."""

import itertools
import re

from . import spirv_tools

_CALLER = """OpCapability Shader; OpCapability Linkage; OpCapability Int64; OpMemoryModel Logical GLSL450
OpDecorate %g LinkageAttributes "g" Export; OpDecorate %spec SpecId 0; OpDecorate %wide SpecId 1
%bool = OpTypeBool; %uint = OpTypeInt 32 0; %long = OpTypeInt 64 1; %type = OpTypeFunction %uint %bool
%spec = OpSpecConstantTrue %bool; %not = OpSpecConstantOp %bool LogicalNot %spec; %wide = OpSpecConstant %long 0
%1 = OpConstant %uint 1; %2 = OpConstant %uint 2; %shared = OpTypePointer Workgroup %uint
%seen = OpVariable %shared Workgroup; %g = OpFunction %uint None %type; %given = OpFunctionParameter %bool
%first = OpLabel; %result = OpFunctionCall %uint %f %given; OpReturnValue %result; OpFunctionEnd
%f = OpFunction %uint None %type; %moving = OpFunctionParameter %bool; %entry = OpLabel;"""


def random_graph(rng):
    """Blocks with early exits and orders that no compiler produces. spirv-val sorts out the valid ones."""
    blocks, labels = {}, (f"%b{n}" for n in itertools.count())

    def condition():
        return rng.choice(["%spec", "%spec", "%not", "%moving"])

    def region(label, end, exits, depth):
        for _ in range(rng.randrange(3) if depth else rng.randrange(2)):
            after, a, b, c = itertools.islice(labels, 4)
            kind = rng.choice(["if", "loop", "switch", "exit"] if depth else ["exit"])
            if kind == "exit":
                blocks[label] = (
                    "",
                    f"OpBranchConditional {condition()}",
                    rng.sample([rng.choice([end, *exits]), after], 2),
                )
            elif kind == "loop":
                blocks[label] = f"OpLoopMerge {after} {c} None", f"OpBranchConditional {condition()}", [a, after]
                region(a, c, [after, c], depth - 1)
                region(c, b, [b], 0)
                blocks[b] = "", f"OpBranchConditional {condition()}", rng.sample([label, after], 2)
            else:
                other = rng.choice([b, after])
                inner = exits if kind == "if" else [after, *exits[-2:]]
                branch = f"OpBranchConditional {condition()}" if kind == "if" else "OpSwitch %wide"
                blocks[label] = f"OpSelectionMerge {after} None", branch, [a, other]
                region(a, rng.choice([after, other]), inner, depth - 1)
                if other == b:
                    region(b, after, inner, depth - 1)
            label = after
        blocks[label] = rng.choice(
            [("", "OpBranch", [rng.choice([end] * 4 + exits)])] * 7 + [("", "OpReturnValue %1", [])]
        )

    region("%start", "%end", [], 2)
    blocks["%end"] = "", "OpReturnValue %2", []
    text = "OpBranch %start"
    for label, (merge, branch, targets) in blocks.items():
        sources = [source for source in blocks if label in blocks[source][2]] + ["%entry"] * (label == "%start")
        phi = f"{label}_x = OpPhi %uint {' '.join(f'%1 {source}' for source in sources)}" * bool(sources)
        text += f";{label} = OpLabel;{phi};{merge};{branch} {(' 0 ' if 'Switch' in branch else ' ').join(targets)}"
    return text


def called_graph(rng):
    """A library that calls such a function, some of whose blocks store their phis."""
    storing = re.sub(
        r"(%\w+_x) = OpPhi[^;]*;",
        lambda phi: phi[0] + f"OpStore %seen {phi[1]};" * (rng.random() < 0.3),
        random_graph(rng),
    )
    return spirv_tools.assemble(f"{_CALLER}{storing}; OpFunctionEnd".replace(";", "\n"))

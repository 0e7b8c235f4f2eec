"""Random control flow and random buffer layouts, of which a fair part is valid. Mutants seldom reach those rules."""

_HEAD = """OpCapability Shader OpCapability Float64 OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
"""
_TYPES = """%void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
%condition = OpUndef %bool %selector = OpUndef %uint %n2 = OpConstant %uint 2 %n3 = OpConstant %uint 3
"""
_MAIN = "%main = OpFunction %void None %signature\n"


def control_flow(rng):
    """The text of a structured function in which up to two targets have then been changed."""
    flow = _Flow(rng)
    last = flow.statements(flow.new_block(), 3, [])
    flow.blocks[last] += ["OpReturn"]
    places = [(block, at) for block in flow.blocks for at, part in enumerate(block) if isinstance(part, int)]
    for block, at in rng.sample(places, min(len(places), rng.randrange(3))):
        block[at] = rng.randrange(1, len(flow.blocks))
    blocks = [[f"%b{number} = OpLabel", *flow.blocks[number]] for number in flow.order]
    body = "\n".join(" ".join(f"%b{part}" if isinstance(part, int) else part for part in block) for block in blocks)
    return f"{_HEAD}{_TYPES}{_MAIN}{body}\nOpFunctionEnd"


class _Flow:
    def __init__(self, rng):
        self.rng, self.blocks, self.order = rng, [], []

    def new_block(self):
        self.blocks.append([])
        return len(self.blocks) - 1

    def statements(self, block, depth, exits):
        """Fill blocks from this one on, and return the last, which has no terminator yet."""
        self.order.append(block)
        for _ in range(self.rng.choice([0, 1, 1, 2]) if depth else 0):
            after = self.new_block()
            self.rng.choice([self.selection, self.loop, self.switch, self.leave])(block, after, depth - 1, exits)
            self.order.append(block := after)
        return block

    def arm(self, block, after, depth, exits):
        last = self.statements(block, depth, exits)
        target = self.rng.choice([after] * 4 + exits)
        self.blocks[last] += ["OpReturn"] if self.rng.random() < 0.1 else ["OpBranch", target]

    def leave(self, block, after, depth, exits):
        self.blocks[block] += ["OpBranchConditional %condition", after, exits[-1]] if exits else ["OpBranch", after]

    def selection(self, block, after, depth, exits):
        arms = [self.new_block() for _ in range(self.rng.randint(1, 2))]
        self.blocks[block] += ["OpSelectionMerge", after, "None OpBranchConditional %condition", *[*arms, after][:2]]
        for arm in arms:
            self.arm(arm, after, depth, exits)

    def switch(self, block, after, depth, exits):
        cases = [self.new_block() for _ in range(self.rng.randint(1, 4))]
        listed = [part for number, case in enumerate(cases) for part in (str(number), case)]
        default = self.rng.choice([after, *cases])
        self.blocks[block] += ["OpSelectionMerge", after, "None OpSwitch %selector", default, *listed]
        for case, following in zip(cases, [*cases[1:], after], strict=True):
            self.arm(case, self.rng.choice([after, following]), depth, exits)

    def loop(self, block, after, depth, exits):
        header, body, latch = self.new_block(), self.new_block(), self.new_block()
        self.blocks[block] += ["OpBranch", header]
        self.order.append(header)
        self.blocks[header] += ["OpLoopMerge", after, latch, "None OpBranchConditional %condition", body, after]
        self.arm(body, latch, depth, [latch, after])
        last = self.statements(latch, min(depth, self.rng.randrange(2)), [])
        self.blocks[last] += self.rng.choice([["OpBranch", header], ["OpBranchConditional %condition", header, after]])


def buffer_layout(rng):
    """The text of a module with one buffer, whose offsets and strides are nearly right by one set of rules."""
    layout = _Layout(rng)
    block, _ = layout.struct(2)
    storage_class, kind = rng.choice([("Uniform", "Block"), ("Uniform", "BufferBlock"), ("PushConstant", "Block")])
    binding = "OpDecorate %v DescriptorSet 0 OpDecorate %v Binding 0" * (storage_class == "Uniform")
    variable = f"%pointer = OpTypePointer {storage_class} {block} %v = OpVariable %pointer {storage_class}"
    decorations = "\n".join([*layout.decorations, f"OpDecorate {block} {kind} {binding}\n"])
    types = "\n".join([*layout.types.values(), variable, ""])
    return f"{_HEAD}{decorations}{_TYPES}{types}{_MAIN}%b = OpLabel OpReturn OpFunctionEnd"


class _Layout:
    def __init__(self, rng):
        self.rng, self.decorations, self.types = rng, [], {}

    def padded(self, size):
        step = self.rng.choice([4, 8, 16, 16, 16, 16, 32])
        return max(-(-size // step) * step + self.rng.choice([0] * 30 + [-4, 4, -16]), 0)

    def declare(self, name, text):
        self.types.setdefault(name, f"{name} = {text}")
        return name

    def vector(self, width, count):
        scalar = self.declare(f"%f{width}", f"OpTypeFloat {8 * width}")
        return scalar if count == 1 else self.declare(f"%f{width}x{count}", f"OpTypeVector {scalar} {count}")

    def member(self, depth, marks):
        """A type and its size. `marks` gets the decorations that the member needs."""
        rng = self.rng
        kind, width, rows, columns = (
            rng.randrange(6 if depth else 4),
            rng.choice([4, 4, 8]),
            *rng.choices([2, 3, 4], k=2),
        )
        if kind < 3:
            count = rng.choice([1, rows])
            return self.vector(width, count), width * count
        if kind == 3:
            name = self.declare(f"%m{width}{rows}{columns}", f"OpTypeMatrix {self.vector(width, rows)} {columns}")
            order, vectors, length = rng.choice([("ColMajor", columns, rows), ("RowMajor", rows, columns)])
            stride = self.padded(width * length)
            marks += [order, f"MatrixStride {stride}"]
            return name, stride * (vectors - 1) + width * length
        if kind == 4:
            return self.struct(depth - 1)
        element, size = self.member(depth - 1, marks)
        stride, count = self.padded(size), rng.choice([2, 3])
        name = self.declare(f"%a{len(self.types)}", f"OpTypeArray {element} %n{count}")
        self.decorations.append(f"OpDecorate {name} ArrayStride {stride}")
        return name, stride * (count - 1) + size

    def struct(self, depth):
        members, end = [], 0
        for _ in range(self.rng.randint(1, 3)):
            marks = []
            name, size = self.member(depth, marks)
            offset = self.padded(end)
            members.append((name, [*marks, f"Offset {offset}"]))
            end = offset + size
        name = self.declare(f"%s{len(self.types)}", f"OpTypeStruct {' '.join(name for name, _ in members)}")
        self.decorations += [
            f"OpMemberDecorate {name} {i} {mark}" for i, (_, marks) in enumerate(members) for mark in marks
        ]
        return name, end

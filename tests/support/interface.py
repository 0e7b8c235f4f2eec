"""What a pipeline sees of a module, read from spirv-dis's text so that nothing of spvfast takes part."""

import re
from collections import defaultdict
from math import prod

from . import spirv_tools

QUALIFIERS = ("Flat", "NoPerspective", "Centroid", "Sample", "PerVertexKHR", "Component", "Index")
SHOWN_MODES = ("EarlyFragmentTests", "DepthGreater", "DepthLess", "DepthUnchanged")


def interface(data):
    """Plain data that is equal for two modules exactly if one can stand in for the other."""
    return Reader(data).interface()


class Reader:
    def __init__(self, data):
        self.defined, self.decorations = {}, defaultdict(dict)
        self.entry_points, self.modes = [], defaultdict(dict)
        text = spirv_tools.disassemble(data).partition(" = OpFunction ")[0]
        for line in re.findall(r'(?:"(?:[^"\\]|\\.)*"|[^"\n])+', text, re.DOTALL):
            self.read(*re.findall(r'"(?:[^"\\]|\\.)*"|\S+', line, re.DOTALL))

    def read(self, first, *rest):
        if rest[:1] == ("=",):
            self.defined[first] = rest[1:]
        elif first == "OpDecorate":
            self.decorations[rest[0]][rest[1]] = rest[2:]
        elif first == "OpMemberDecorate":
            self.decorations[rest[0], int(rest[1])][rest[2]] = rest[3:]
        elif first == "OpGroupDecorate":
            for target in rest[1:]:
                self.decorations[target] |= self.decorations[rest[0]]
        elif first == "OpGroupMemberDecorate":
            for target, member in zip(rest[1::2], rest[2::2], strict=True):
                self.decorations[target, int(member)] |= self.decorations[rest[0]]
        elif first == "OpEntryPoint":
            self.entry_points.append(rest)
        elif first in ("OpExecutionMode", "OpExecutionModeId"):
            self.modes[rest[0]][rest[1]] = rest[2:]

    def number(self, target, decoration, default=None):
        found = self.decorations[target].get(decoration)
        return default if found is None else int(found[0])

    def interface(self):
        variables = {id: words for id, words in self.defined.items() if words[0] == "OpVariable"}
        descriptors = [self.descriptor(id) for id in variables if "Binding" in self.decorations[id]]
        blocks = [self.layout(self.pointee(id)) for id, words in variables.items() if words[2] == "PushConstant"]
        constants = [id for id in self.defined if "SpecId" in self.decorations[id]]
        return {
            "descriptors": sorted(descriptors, key=repr),
            "push constants": sorted(blocks, key=repr),
            "spec constants": sorted({(self.size(id), self.defined[self.defined[id][1]]) for id in constants}),
            "entry points": {(entry[0], entry[2]): self.entry_point(*entry) for entry in self.entry_points},
        }

    def pointee(self, variable):
        return self.defined[self.defined[variable][1]][2]

    def size(self, id):
        """A length, or what it depends on."""
        opcode, _, *operands = self.defined[id]
        if "SpecId" in self.decorations[id]:
            return f"SpecId {self.number(id, 'SpecId')} = {operands[0] if operands else opcode}"
        return "derived" if opcode == "OpSpecConstantOp" else int(operands[0])

    def descriptor(self, variable):
        storage, ty, count = self.defined[variable][2], self.pointee(variable), 1
        if self.defined[ty][0] in ("OpTypeArray", "OpTypeRuntimeArray"):
            _, ty, *length = self.defined[ty]
            count = self.size(length[0]) if length else None
        if storage == "UniformConstant":
            kind = self.handle(ty), self.number(variable, "InputAttachmentIndex")
        else:
            kind = "StorageBuffer" if "BufferBlock" in self.decorations[ty] else storage, self.layout(ty)
        return self.number(variable, "DescriptorSet", 0), self.number(variable, "Binding"), count, kind

    def handle(self, ty):
        opcode, *operands = self.defined[ty]
        if opcode == "OpTypeSampledImage":
            image = self.handle(operands[0])
            return image if "Buffer" in image else ("combined", image)
        if opcode != "OpTypeImage":
            return opcode
        texel, dim, _, arrayed, multisampled, sampled, stored = operands[:7]
        return self.defined[texel], dim, arrayed, multisampled, sampled, stored if sampled == "2" else None

    def layout(self, ty, start=0, owner=None, repeats=(), seen=()):
        """Each scalar's offset and type, with the strides and lengths of the arrays that it lies in."""
        opcode, *operands = self.defined[ty]
        if opcode == "OpTypeStruct":
            parts = [
                self.layout(member, start + self.number((ty, index), "Offset"), (ty, index), repeats, seen)
                for index, member in enumerate(operands)
            ]
            return [scalar for part in parts for scalar in part]
        if opcode in ("OpTypeArray", "OpTypeRuntimeArray"):
            repeat = self.number(ty, "ArrayStride"), self.size(operands[1]) if operands[1:] else None
            return self.layout(operands[0], start, owner, (*repeats, repeat), seen)
        if opcode == "OpTypePointer":
            is_block = self.defined[operands[1]][0] == "OpTypeStruct" and len(seen) < 2
            return [(start, "address", repeats, self.layout(operands[1], seen=(*seen, ty)) if is_block else None)]
        shape = []
        while opcode in ("OpTypeMatrix", "OpTypeVector"):
            shape.append(int(operands[1]))
            opcode, *operands = self.defined[operands[0]]
        width, rows = int(operands[0]) // 8, shape[-1] if shape else 1
        steps = self.number(owner, "MatrixStride", 0), width
        across, down = steps[::-1] if len(shape) == 2 and "RowMajor" in self.decorations[owner] else steps
        offsets = [start + n // rows * across + n % rows * down for n in range(prod(shape))]
        return [(offset, opcode, *operands, repeats) for offset in offsets]

    def entry_point(self, model, function, name, *listed):
        modes = self.modes[function]
        facts = {"modes": {mode for mode in modes if mode in SHOWN_MODES}, "Input": set(), "Output": set()}
        if model == "GLCompute":
            facts["workgroup"] = self.workgroup(modes)
        for variable in listed:
            if (storage := self.defined[variable][2]) in facts:
                # How the first stage's inputs and the last one's outputs are interpolated means nothing.
                is_end = (model, storage) in [("Vertex", "Input"), ("Fragment", "Output")]
                shown = QUALIFIERS[5:] if is_end else QUALIFIERS
                self.locations(self.pointee(variable), self.decorations[variable], None, shown, facts[storage])
        return facts

    def workgroup(self, modes):
        for id, words in self.defined.items():
            if self.decorations[id].get("BuiltIn") == ("WorkgroupSize",) and words[0] != "OpVariable":
                return [self.size(part) for part in words[2:]]
        return (
            [self.size(id) for id in modes["LocalSizeId"]]
            if "LocalSizeId" in modes
            else [*map(int, modes["LocalSize"])]
        )

    def locations(self, ty, decorations, location, shown, found):
        """Add what lies at each location, and return the next one."""
        opcode, *operands = self.defined[ty]
        location = int(decorations["Location"][0]) if "Location" in decorations else location
        inherited = {key: value for key, value in decorations.items() if key in shown and value != ("0",)}
        if "BuiltIn" in decorations:
            return location
        if opcode == "OpTypeStruct":
            for index, member in enumerate(operands):
                location = self.locations(member, inherited | self.decorations[ty, index], location, shown, found)
        elif opcode in ("OpTypeArray", "OpTypeMatrix"):
            for _ in range(self.size(operands[1]) if opcode == "OpTypeArray" else int(operands[1])):
                location = self.locations(operands[0], inherited, location, shown, found)
        else:
            scalar, count = (operands[0], int(operands[1])) if opcode == "OpTypeVector" else (ty, 1)
            if self.defined[scalar][0] == "OpTypeInt":
                inherited.pop("Flat", None)  # Integers are never interpolated.
            found.add((location, self.defined[scalar], count, *sorted(inherited.items())))
            location += 2 if int(self.defined[scalar][1]) * count > 128 else 1
        return location

"""SPIRV-Reflect's own expected output is the judge of descriptors, block layouts and interface variables."""

import math
import re

import pytest
import yaml

import spvfast
from spvfast.reflection import Array, DescriptorType, Matrix, Pointer, Scalar, Struct, Vector
from tests.support import corpus

NO_LOCATION = 0xFFFFFFFF
ROW_MAJOR = 0x4

# Every way in which we answer otherwise on purpose. Anything else must be equal, and each of these must occur.
DIFFERENCES = {
    "rounded": "It rounds the size of a struct up to 16 bytes; we give the bytes that a buffer really needs.",
    "storage size": "It gives 0 as the size of every storage buffer; we give the size before any runtime array.",
    "runtime array": "It gives a runtime array no length or stride, and sometimes its element's size; ours has size 0.",
    "array of pointers": "It describes an array that holds buffer references as empty; we give length and stride.",
    "inner stride": "It has one stride for an array of arrays, the innermost; we give each level its own.",
    "spec length": "It gives the id of an OpSpecConstantOp as a length; we evaluate it (see test_specialization).",
    "pointer to number": "It describes a pointer to a number as that number; we have a Pointer with a target.",
    "push size": "Its push-constant size counts from byte 0; ours counts from the offset, as Vulkan's does.",
    "repeated SpecId": "It lists a SpecId once for each declaration; we list it once.",
    "block name": "It gives an unnamed variable no name; we give its block's.",
    "member location": "It gives 0 to members without a Location; we count on from the block's, or give None.",
    "member name": "It drops the names of the members of inputs and outputs.",
    "arrayed members": "It leaves the members of an array of blocks blank.",
}


class Judge:
    def __init__(self):
        self.faults, self.excuses = [], set()

    def same(self, place, ours, theirs, excuses=None):
        """`excuses` maps differences to whether they explain this one."""
        if ours != theirs:
            fitting = [name for name, fits in (excuses or {}).items() if fits]
            self.excuses.update(fitting[:1])
            if not fitting:
                self.faults.append(f"{place}: {ours!r} against {theirs!r}")

    def conclude(self, *expected):
        assert self.faults == []
        assert self.excuses == set(expected) <= set(DIFFERENCES)


@pytest.fixture(scope="module")
def pairs():
    paths = sorted((corpus.folder() / "spirv-reflect").rglob("*.spv.yaml"))
    assert len(paths) == 107
    return [(path.name, spvfast.reflect(spvfast.load(path.with_suffix(""))), expected(path)) for path in paths]


def expected(path):
    text = re.sub(r"(?m)^(\s*\w+_count: \d+),$", r"\1", path.read_text())  # Not YAML: some counts end in a comma.
    return yaml.load(text, yaml.CSafeLoader)["module"]


def by_id(theirs):
    return {item["spirv_id"]: item for item in theirs or ()}


def unwrap(type):
    arrays = []
    while isinstance(type, Array):
        arrays.append(type)
        type = type.element
    return arrays, type


def lengths(type):
    return [array.length or 0 for array in unwrap(type)[0]]


def numeric(type):
    """Scalar width, signedness, vector length and matrix columns."""
    match unwrap(type)[1]:
        case Scalar(kind, width) if kind != "bool":
            return width, kind == "int", 0, 0
        case Vector(component, length):
            return *numeric(component)[:2], length, 0
        case Matrix(component, columns, rows):
            return *numeric(component)[:2], rows, columns
    return 0, 0, 0, 0


def their_numeric(theirs):
    traits = theirs["numeric"]
    return *traits["scalar"].values(), traits["vector"]["component_count"], traits["matrix"]["column_count"]


def rounded(size):
    return size + -size % 16


def holds_pointer(type):
    element = unwrap(type)[1]
    return isinstance(element, Pointer) or any(holds_pointer(member.type) for member in getattr(element, "members", ()))


def test_descriptors(pairs):
    judge = Judge()
    for name, facts, module in pairs:
        theirs = by_id(module["descriptor_bindings"])
        assert {descriptor.id for descriptor in facts.descriptors} == set(theirs), name
        for ours in facts.descriptors:
            other, place = theirs[ours.id], f"{name} {ours}"
            judge.same(place, (ours.set, ours.binding), (other["set"], other["binding"]))
            judge.same(place, (ours.kind, ours.used), (other["descriptor_type"], other["accessed"]))
            judge.same(place, ours.input_attachment_index or 0, other["input_attachment_index"])
            judge.same(place, lengths(ours.type), other["array"]["dims"])
            judge.same(place, ours.count or 0, math.prod(other["array"]["dims"]))
            block_name = {"block name": not other["name"] and ours.name == other["type_description"]["type_name"]}
            judge.same(place, ours.name, other["name"] or None, block_name)
            if image := ours.image:
                depth, sampled = [False, True, None].index(image.depth), [None, True, False].index(image.sampled)
                traits = [image.dim, depth, image.arrayed, image.multisampled, sampled, ours.image_format]
                judge.same(place, traits, list(other["image"].values()))
    judge.conclude("block name")


def compare_members(judge, place, struct, theirs):
    for ours, other in zip(struct.members, theirs["members"] or (), strict=True):
        if other == ["recursive"]:
            continue
        here = f"{place}.{ours.name}"
        arrays, element = unwrap(ours.type)
        judge.same(here, (ours.name, ours.offset), (other["name"] or None, other["offset"]))
        judge.same(here, ours.matrix_stride or 0, other["numeric"]["matrix"]["stride"])
        judge.same(here, ours.row_major, bool(other["decorations"] & ROW_MAJOR))
        target = element.target if isinstance(element, Pointer) else element
        number = {"pointer to number": numeric(target) == their_numeric(other)}
        judge.same(here, numeric(element), their_numeric(other), number)
        blank = {
            "runtime array": arrays and arrays[0].length is None and not other["array"]["dims"],
            "array of pointers": arrays and holds_pointer(element) and not other["array"]["dims"],
        }
        spec = {"spec length": any(array.spec_ids for array in arrays) and min(other["array"]["dims"], default=0) > 100}
        inner = {"inner stride": arrays and arrays[-1].stride == other["array"]["stride"]}
        rounding = {"rounded": isinstance(ours.type, Struct) and rounded(ours.size) == other["size"]}
        judge.same(here, lengths(ours.type), other["array"]["dims"], blank | spec)
        judge.same(here, ours.array_stride or 0, other["array"]["stride"], blank | inner)
        judge.same(here, ours.size, other["size"], blank | rounding)
        if isinstance(target, Struct) and other["members"]:
            compare_members(judge, here, target, other)


def test_block_layouts(pairs):
    judge = Judge()
    for name, facts, module in pairs:
        theirs = by_id(module["descriptor_bindings"])
        for ours in facts.descriptors:
            if ours.block:
                other = theirs[ours.id]["block"]
                storage = ours.kind == DescriptorType.STORAGE_BUFFER and other["size"] == 0
                excuses = {"storage size": storage, "rounded": rounded(ours.size) == other["size"]}
                judge.same(f"{name} {ours}", ours.size, other["size"], excuses)
                compare_members(judge, f"{name} {ours.name}", ours.block, other)
        for ours, other in zip(facts.push_constants, module["push_constants"] or (), strict=True):
            judge.same(f"{name} {ours}", ours.offset, other["offset"])
            excuses = {
                "push size": ours.offset + ours.size == other["size"],
                "array of pointers": holds_pointer(ours.type) and other["size"] == 0,
            }
            judge.same(f"{name} {ours}", ours.size, other["size"], excuses)
            compare_members(judge, f"{name} {ours.name}", ours.block, other)
    judge.conclude(
        *("rounded", "storage size", "runtime array", "array of pointers", "inner stride", "spec length"),
        *("pointer to number", "push size"),
    )


def compare_variable(judge, place, ours, other, owner=None):
    place = f"{place} {ours.name}"
    is_block = bool(ours.members) and ours.name == other["type_description"]["type_name"]
    judge.same(place, ours.name, other["name"] or None, {"member name": owner, "block name": is_block})
    location = None if other["location"] == NO_LOCATION else other["location"]
    judge.same(place, ours.location, location, {"member location": owner and location == 0})
    judge.same(place, ours.semantic, other["semantic"])
    blank = {"arrayed members": owner and isinstance(owner.type, Array) and their_numeric(other) == (0, 0, 0, 0)}
    described = [ours.format, lengths(ours.type), numeric(ours.type)]
    judge.same(place, described, [other["format"], other["array"]["dims"], their_numeric(other)], blank)
    if not ours.members:
        # A member that is no built-in keeps the 0 that it started with.
        none = -1 if owner is None or other["built_in"] == -1 else 0
        judge.same(place, none if ours.builtin is None else ours.builtin, other["built_in"], blank)
    assert len(getattr(unwrap(ours.type)[1], "members", ())) == other["member_count"], place
    for member, other_member in zip(ours.members, other["members"] or (), strict=False):
        compare_variable(judge, place, member, other_member, ours)


def test_interface_variables(pairs):
    judge = Judge()
    for name, facts, module in pairs:
        entry = facts.entry_points[0]
        stage = [module[key] for key in ("entry_point_name", "spirv_execution_model", "shader_stage")]
        judge.same(name, [entry.name, entry.stage, entry.stage_flag], stage)
        for variables, key in (entry.inputs, "input_variables"), (entry.outputs, "output_variables"):
            theirs = by_id(module[key])
            assert {variable.id for variable in variables} == set(theirs), name
            for variable in variables:
                compare_variable(judge, name, variable, theirs[variable.id])
    judge.conclude("block name", "member location", "member name", "arrayed members")


def test_specialization_constants(pairs):
    judge = Judge()
    for name, facts, module in pairs:
        ours = [(constant.id, constant.name) for constant in facts.spec_constants]
        theirs = sorted(
            (other["constant_id"], other["name"] or None) for other in module["specialization_constants"] or ()
        )
        judge.same(name, ours, theirs, {"repeated SpecId": ours == list(dict.fromkeys(theirs))})
    judge.conclude("repeated SpecId")

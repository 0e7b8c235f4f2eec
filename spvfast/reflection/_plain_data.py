"""Reflection as dicts and lists, in the shape that docs/reflection.md describes.

Types are listed once and referred to by position, so cycles end and shared types do not multiply. No SPIR-V id
appears, so renumbering a module changes nothing here.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from enum import Enum, Flag
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

from ._types import Array, Image, Matrix, Pointer, Scalar, Struct, Type, Vector

if TYPE_CHECKING:
    from ._entry_points import EntryPoint
    from ._facts import Reflection
    from ._interface import Variable
    from ._merge import PipelineLayout
    from ._resources import Block, Descriptor

Data: TypeAlias = dict[str, Any]

_DESCRIPTOR = (
    "name set binding kind count count_spec_ids size size_spec_ids image_format input_attachment_index"
    " read_only write_only used access type"
)
_BLOCK = "name offset size size_spec_ids used access type bank base_offset"
_VARIABLE = "name location component builtin format location_count index semantic qualifiers arrayed used type"
_MEMBER = "name offset size array_stride matrix_stride row_major read_only write_only type"
_TYPES: dict[type, str] = {
    Scalar: "width encoding",
    Vector: "component length",
    Matrix: "component columns rows",
    Array: "element length stride spec_ids",
    Struct: "name size",
    Pointer: "storage_class stride target",
    Image: "component dim depth arrayed multisampled sampled format access_qualifier combined",
}


def plain_data(facts: Reflection) -> Data:
    return _Writer(facts).module()


def plain_layout(layout: PipelineLayout) -> Data:
    def rows(facts: Iterable[object], names: str) -> list[Data]:
        return [{name: _plain(getattr(fact, name)) for name in names.split()} for fact in facts]

    return {
        "bindings": rows(chain(*layout.sets.values()), "set binding name kind count size stages access"),
        "push_constants": rows(layout.push_constants, "stages offset size"),
        "conflicts": rows(layout.conflicts, "message stages set binding offset spec_id"),
        "mismatches": rows(layout.mismatches, "message stages location component"),
    }


def _plain(value: object) -> Any:
    """Any fact but a type."""
    if isinstance(value, Enum):
        return [bit.name for bit in value] if isinstance(value, Flag) else value.name
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)  # JSON has no such numbers.
    if isinstance(value, frozenset | tuple):
        return sorted(value) if isinstance(value, frozenset) else [_plain(item) for item in value]
    return value


class _Writer:
    def __init__(self, facts: Reflection) -> None:
        self._facts = facts
        self._types: list[Type] = []
        self._type_positions: dict[Type, int] = {}
        self._positions = {
            resource.id: position
            for resources in (facts.descriptors, facts.push_constants)
            for position, resource in enumerate(resources)
        }

    def module(self) -> Data:
        facts = self._facts
        data: Data = {
            "entry_points": [self._entry_point(entry) for entry in facts.entry_points],
            "descriptors": [self._fields(descriptor, _DESCRIPTOR) for descriptor in facts.descriptors],
            "aliases": self._aliases(),
            "push_constants": [self._fields(block, _BLOCK) for block in facts.push_constants],
            "shader_records": [self._fields(block, _BLOCK) for block in facts.shader_records],
            "spec_constants": [self._fields(spec, "id name default value size type") for spec in facts.spec_constants],
        }
        data["types"] = [self._type(type) for type in self._types]  # The list grows while it is read.
        return data

    def _aliases(self) -> list[list[int]]:
        slots: dict[tuple[int, int], list[int]] = {}
        for position, descriptor in enumerate(self._facts.descriptors):
            slots.setdefault((descriptor.set, descriptor.binding), []).append(position)
        return [positions for positions in slots.values() if len(positions) > 1]

    def _entry_point(self, entry: EntryPoint) -> Data:
        return self._fields(entry, "name stage workgroup_size workgroup_size_spec_ids") | {
            "execution_modes": [self._fields(mode, "mode operands") for mode in entry.execution_modes],
            "descriptors": [self._use(descriptor, "set binding access") for descriptor in entry.descriptors],
            "push_constants": [self._use(block, "offset size") for block in entry.push_constants],
            "inputs": [self._variable(variable) for variable in entry.inputs],
            "outputs": [self._variable(variable) for variable in entry.outputs],
            "arguments": [
                self._fields(argument, "name size storage_class attributes access type") for argument in entry.arguments
            ],
        }

    def _use(self, resource: Descriptor | Block, names: str) -> Data:
        return {"index": self._positions.get(resource.id)} | self._fields(resource, names)

    def _variable(self, variable: Variable) -> Data:
        return self._fields(variable, _VARIABLE) | {"members": [self._variable(part) for part in variable.members]}

    def _type(self, type: Type) -> Data:
        data = {"kind": type.kind if isinstance(type, Scalar) else type.__class__.__name__.lower()}
        data |= self._fields(type, _TYPES.get(type.__class__, "opcode"))
        if isinstance(type, Struct):
            return data | {"members": [self._fields(member, _MEMBER) for member in type.members]}
        return data

    def _fields(self, fact: object, names: str) -> Data:
        return {name: self._value(getattr(fact, name)) for name in names.split()}

    def _value(self, value: object) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if not isinstance(value, Type):
            return _plain(value)
        if value not in self._type_positions:
            self._type_positions[value] = len(self._types)
            self._types.append(value)
        return self._type_positions[value]

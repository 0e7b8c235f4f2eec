"""The module that is being reflected, and the tables that all its facts share. Each is made on first use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._constants import Constants, Table
from .._native.access import AccessGraph
from .._native.resources import scan_resources
from ..enums import Decoration, Op
from ..module import Module
from ._type_reader import TypeReader

if TYPE_CHECKING:
    from ._resources import DescriptorRow


class Decorations(dict[int, tuple[Any, ...]]):
    """The operands of each decoration of one id or member."""

    def value(self, decoration: Decoration) -> Any:
        """The first operand, or None without the decoration."""
        return next(iter(self.get(decoration, ())), None)


_NO_DECORATIONS = Decorations()


class Source:
    def __init__(self, module: Module, spec_values: Mapping[Any, object] | None) -> None:
        self.module = module
        self.spec_values = dict(spec_values) if spec_values else None
        self.descriptor_rows, self.block_ids, self.unusual_ids = scan_resources(module)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.module, self.spec_values)

    @cached_property
    def constants(self) -> Constants:
        return Constants(self.module, self.spec_values)

    @cached_property
    def table(self) -> Table:
        return self.constants.table

    @cached_property
    def types(self) -> TypeReader:
        return TypeReader(self)

    @cached_property
    def graph(self) -> AccessGraph:
        return AccessGraph(self.module)

    @cached_property
    def rows_by_id(self) -> dict[int, DescriptorRow]:
        return {row[0]: row for row in self.descriptor_rows}

    @cached_property
    def rows_by_slot(self) -> dict[tuple[int, int], list[DescriptorRow]]:
        rows: dict[tuple[int, int], list[DescriptorRow]] = {}
        for row in self.descriptor_rows:
            rows.setdefault(row[1:3], []).append(row)
        return rows

    @cached_property
    def access(self) -> dict[int, int]:
        """The access bits of each variable that any entry point uses."""
        return self.graph.variables_of(*(row[2] for row in self.table.rows(Op.EntryPoint)))

    @cached_property
    def modes(self) -> dict[int, list[tuple[Any, ...]]]:
        """By function, each execution mode followed by its operands."""
        modes: dict[int, list[tuple[Any, ...]]] = {}
        for instruction in self.module.find(Op.ExecutionMode, Op.ExecutionModeId):
            operands = instruction.operands
            modes.setdefault(operands[0], []).append(operands[1:])
        return modes

    def in_order(self, access: dict[int, int]) -> list[tuple[int, int]]:
        """The items, in the order in which the module declares the variables."""
        definition = self.module.definition
        return sorted(access.items(), key=lambda item: getattr(definition(item[0]), "index", 0))

    def name(self, id: int, member: int | None = None) -> str | None:
        return self._names.get((id, member)) or None

    def decorations(self, id: int, member: int | None = None) -> Decorations:
        return self._decorations.get((id, member), _NO_DECORATIONS)

    @cached_property
    def _names(self) -> dict[tuple[int, int | None], str]:
        names = {(i.operands[0], None): i.operands[1] for i in self.module.find(Op.Name)}
        return names | {i.operands[:2]: i.operands[2] for i in self.module.find(Op.MemberName)}

    @cached_property
    def _decorations(self) -> dict[tuple[int, int | None], Decorations]:
        found: dict[tuple[int, int | None], Decorations] = {}
        for instruction in self.module.find(Op.Decorate, Op.DecorateId, Op.DecorateString):
            id, decoration, *rest = instruction.operands
            found.setdefault((id, None), Decorations())[decoration] = tuple(rest)
        for instruction in self.module.find(Op.MemberDecorate, Op.MemberDecorateString):
            id, member, decoration, *rest = instruction.operands
            found.setdefault((id, member), Decorations())[decoration] = tuple(rest)
        for opcode, group, *rest in self.table.rows(Op.GroupDecorate, Op.GroupMemberDecorate):
            keys = (
                [(id, None) for id in rest] if opcode == Op.GroupDecorate else zip(rest[::2], rest[1::2], strict=False)
            )
            for key in keys:
                found.setdefault(key, Decorations()).update(found.get((group, None), {}))
        return found

    def parameter_attributes(self, id: int) -> tuple[Any, ...]:
        return ()

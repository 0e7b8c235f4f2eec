"""The module that is being reflected, and the tables that all its facts share. Each is made on first use."""

from __future__ import annotations

import threading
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


class Source:
    def __init__(self, module: Module, spec_values: Mapping[Any, object] | None) -> None:
        self.module = module
        self.spec_values = dict(spec_values) if spec_values else None
        self.descriptor_rows, self.block_ids, self.unusual_ids = scan_resources(module)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.module, self.spec_values)

    @cached_property
    def _of_this_thread(self) -> threading.local:
        return threading.local()

    @property
    def constants(self) -> Constants:
        """An evaluator keeps its unfinished work among its results, so threads do not share one."""
        state = vars(self._of_this_thread)
        if not state:
            state["constants"] = Constants(self.module, self.spec_values)
        constants: Constants = state["constants"]
        return constants

    @cached_property
    def table(self) -> Table:
        return Table(self.module)

    @cached_property
    def types(self) -> TypeReader:
        return TypeReader(self)

    @cached_property
    def graph(self) -> AccessGraph:
        return AccessGraph(self.module)

    @cached_property
    def descriptor_positions(self) -> dict[int, int]:
        return {row[0]: position for position, row in enumerate(self.descriptor_rows)}

    @cached_property
    def block_positions(self) -> dict[int, int]:
        return {id: position for position, id in enumerate(self.block_ids)}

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

    def name(self, id: int, member: int | None = None) -> str | None:
        """Compilers give an empty name to what has none."""
        return self.module.name_of(id, member) or None

    def decorations(self, id: int, member: int | None = None) -> Decorations:
        return Decorations(self.module.decorations_of(id, member))

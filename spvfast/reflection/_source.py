"""The module that is being reflected, and the tables that all its facts share. Each is made on first use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._constants import Evaluator, Table
from .._native.reflect.access import AccessGraph
from .._native.reflect.scans import scan_resources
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


def checked_values(values: Mapping[Any, object]) -> dict[Any, object]:
    if not isinstance(values, Mapping):
        raise TypeError(f"specialization values must be a dict by SpecId or name, not {type(values).__name__}")
    return dict(values)


class Source:
    """Two are equal if their modules are, and the bits of their specialization constants."""

    def __init__(self, module: Module, spec_values: Mapping[Any, object] | None) -> None:
        self.module = module
        self.spec_values = None if spec_values is None else checked_values(spec_values) or None
        self.descriptor_rows, self.block_ids, self.unusual_ids = scan_resources(module)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.module, self.spec_values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Source):
            return NotImplemented
        return self is other or self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @cached_property
    def _identity(self) -> tuple[bytes, frozenset[tuple[int, int]]]:
        """A digest, so that comparing each of many facts does not read the whole module again."""
        from hashlib import sha256

        given_bits = self.constants.given_bits if self.spec_values else {}
        return sha256(self.module.to_bytes()).digest(), frozenset(given_bits.items())

    @cached_property
    def constants(self) -> Evaluator:
        return Evaluator(self.module, self.spec_values)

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
        """The access bits of each variable that any entry point lists or mentions."""
        entry_points = [declaration.operands for declaration in self.module.find(Op.EntryPoint)]
        listed = {id: 0 for operands in entry_points for id in operands[3:]}
        return listed | self.graph.variables_of(*(operands[1] for operands in entry_points))

    def members_reached(self, variable: int, depth: int) -> frozenset[int] | None:
        """The positions of the members that code reaches in a variable's struct, or None if it may reach any.

        `depth` is the number of arrays around the struct.
        """
        if variable not in self._members_reached:
            self._members_reached[variable] = self._find_members_reached(variable, depth)
        return self._members_reached[variable]

    @cached_property
    def _members_reached(self) -> dict[int, frozenset[int] | None]:
        return {}

    def _find_members_reached(self, variable: int, depth: int) -> frozenset[int] | None:
        positions, seen, pointers = set(), {variable}, [(variable, depth)]
        for pointer, arrays_left in pointers:  # The list grows while it is read.
            for user in self.module.uses(pointer):
                if user.opcode in (Op.AccessChain, Op.InBoundsAccessChain, Op.CopyObject):
                    indices = user.operands[1:]
                    if len(indices) > arrays_left:
                        positions.add(self.constants.integer(indices[arrays_left]))
                    elif user.result_id and user.result_id not in seen:
                        seen.add(user.result_id)
                        pointers.append((user.result_id, arrays_left - len(indices)))
                elif user.opcode is Op.ArrayLength:
                    positions.add(user.operands[1])
                elif user.opcode is Op.Variable or self.module.function_of(user):
                    return None
        return frozenset(positions)

    def name(self, id: int, member: int | None = None) -> str | None:
        """Compilers give an empty name to what has none."""
        return self.module.name_of(id, member) or None

    def decorations(self, id: int, member: int | None = None) -> Decorations:
        return Decorations(self.module.decorations_of(id, member))

"""Change the numbers in decorations."""

from collections.abc import Mapping
from typing import TypeAlias

from .._constants import Table
from .._native.flatten import FlattenDecorations
from ..enums import Decoration, Op
from ..errors import ValidationError
from ..module import Module
from ._patch import Patch

Place: TypeAlias = tuple[int, ...]
"""An id and a decoration, with a member's index between them if it is on one."""


def set_decorations(module: Module, values: Mapping[Place, int]) -> Module:
    """Give each place its value. An id that lacks the decoration, but has another that is listed, gains it."""
    table = Table(module)
    decorations = {place[-1] for place in values}
    groups = {row[1] for row in table.rows(Op.DecorationGroup)}
    if groups and any(row[1] in groups and row[2] in decorations for row in table.rows(Op.Decorate)):
        return set_decorations(FlattenDecorations()(module), values)
    patch, lacking, neighbours = Patch(module), dict(values), {}
    for instruction in module.find(Op.Decorate, Op.MemberDecorate):
        opcode, *operands = table.row(instruction)
        if (place := tuple(operands[:-1])) in values:
            patch.replace(instruction, [opcode, *place, values[place]])
            lacking.pop(place, None)
            neighbours[place[0]] = instruction, [opcode, *place, values[place]]
    for place, value in lacking.items():
        if place[0] not in neighbours:
            raise ValidationError(f"%{place[0]} has a {Decoration(place[-1])} that is not an OpDecorate with one value")
        instruction, row = neighbours[place[0]]
        patch.replace(instruction, [Op.Decorate, *place, value], row)
    return patch.finish()

"""Places in memory, whose WGSL type may differ from that of the values in them.

A ``Form`` says how it differs. Memory with no form holds its values as they are.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .._nodes.types import Type, part_type
from ._output import Output


class Place(NamedTuple):
    text: str
    ty: Type
    form: Form | None = None

    def part(self, out: Output, index: int | str) -> Place:
        """A member, element, column or component, by a number or by the text of an expression."""
        if self.form is None:
            return Place(self.text + out.part_suffix(self.ty, index), _part_type(self.ty, index))
        return self.form.part(out, self, index)


def _part_type(ty: Type, index: int | str) -> Type:
    return part_type(ty, index if isinstance(index, int) else 0)


class Form:
    def part(self, out: Output, place: Place, index: int | str) -> Place:
        raise NotImplementedError


class AtomicCell(Form):
    """A scalar that is declared ``atomic``."""


@dataclass(frozen=True)
class Members(Form):
    """A struct, with the suffix that leads to each member."""

    suffixes: tuple[str, ...]
    forms: tuple[Form | None, ...]

    def part(self, out: Output, place: Place, index: int | str) -> Place:
        assert isinstance(index, int)
        return Place(place.text + self.suffixes[index], part_type(place.ty, index), self.forms[index])


@dataclass(frozen=True)
class Scattered(Form):
    """A vector or matrix, in memory that is never written, whose parts are members of a struct."""

    suffixes: tuple[str, ...]

    def part(self, out: Output, place: Place, index: int | str) -> Place:
        texts = [place.text + suffix for suffix in self.suffixes]
        text = texts[index] if isinstance(index, int) else f"{place.ty}({', '.join(texts)})[{index}]"
        return Place(text, part_type(place.ty))


@dataclass(frozen=True)
class Elements(Form):
    """An array. ``suffix`` leads into the struct that pads each element to the stride."""

    form: Form | None
    suffix: str = ""

    def part(self, out: Output, place: Place, index: int | str) -> Place:
        return Place(f"{place.text}[{index}]{self.suffix}", _part_type(place.ty, index), self.form)


@dataclass(frozen=True)
class Rows(Form):
    """A row-major matrix. Memory holds ``transpose``, in the form ``form``."""

    transpose: Type
    form: Form | None

    def part(self, out: Output, place: Place, index: int | str) -> Place:
        return Place(place.text, part_type(place.ty), _Column(self, index))


@dataclass(frozen=True)
class _Column(Form):
    """A column of a row-major matrix: one component of each row."""

    rows: Rows
    column: int | str

    def part(self, out: Output, place: Place, index: int | str) -> Place:
        return Place(place.text, self.rows.transpose, self.rows.form).part(out, index).part(out, self.column)

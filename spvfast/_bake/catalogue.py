"""The finished variants of a program, with each module and each variant kept once."""

from __future__ import annotations

from typing import NamedTuple

from ..module import Module
from .layouts import Layout
from .recipe import Choice, Program
from .variants import Variant


class Entry(NamedTuple):
    """A variant whose modules are given by their names in the pack."""

    modules: tuple[str, ...]
    layout: Layout


class Catalogue:
    def __init__(self, program: Program, first_choice: Choice) -> None:
        self.program, self.first_choice = program, first_choice
        self.entries: dict[Entry, int] = {}
        """The different variants, with their numbers."""
        self.numbers: dict[int, int] = {}
        """The number of the entry for each place in the matrix that is not excluded."""
        self._names: dict[bytes, str] = {}
        self._endings = [f"{str(stage.kind.name).lower()}.spv" for stage in program.stages]

    def add(self, place: int, variant: Variant) -> None:
        entry = Entry(tuple(map(self._name_of, variant.binaries, self._endings)), variant.layout)
        self.numbers[place] = self.entries.setdefault(entry, len(self.entries))

    def _name_of(self, binary: bytes, ending: str) -> str:
        return self._names.get(binary) or self._names.setdefault(
            binary, f"{self.program.name}/{len(self._names)}.{ending}"
        )

    def modules(self) -> dict[str, Module]:
        return {name: Module(binary) for binary, name in self._names.items()}

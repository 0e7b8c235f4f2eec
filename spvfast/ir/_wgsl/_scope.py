"""The state in which the expressions and statements of one function are written."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._nodes.expressions import Expression
from .._nodes.types import Type
from ._globals import Resource
from ._output import Output
from ._places import Place
from ._text import INDENT, Level, Term, lacks, named

MAX_DEPTH = 127
MAX_INLINE = 100
"""Longer text gets a name. That keeps lines readable and the time linear, and bounds the nesting of expressions."""


class Scope:
    """``meanings`` runs parallel to the expressions. ``reference`` gives that of one which is always available."""

    def __init__(
        self,
        out: Output,
        nodes: Sequence[Expression],
        types: Sequence[Type],
        reference: Callable[[Any], Term | Place | Resource],
    ) -> None:
        self.out, self.nodes, self.types, self._reference = out, nodes, types, reference
        self.meanings: list[Term | Place | Resource | None] = [None] * len(nodes)
        self.lines: list[str] = []
        self.depth = 1
        self.runs = True
        """False for the initializers of overrides, which are computed when the pipeline is made."""
        self._spare_number = len(nodes)

    def meaning(self, handle: int) -> Term | Place | Resource:
        meaning = self.meanings[handle]
        if meaning is None:
            meaning = self.meanings[handle] = self._reference(self.nodes[handle])
        return meaning

    def term(self, handle: int) -> Term:
        meaning = self.meaning(handle)
        assert isinstance(meaning, Term)
        return meaning

    def terms(self, *handles: int | None) -> list[Term]:
        return [self.term(handle) for handle in handles if handle is not None]

    def place(self, handle: int) -> Place:
        meaning = self.meaning(handle)
        assert isinstance(meaning, Place)
        return meaning

    def resource(self, handle: int) -> Resource:
        meaning = self.meaning(handle)
        assert isinstance(meaning, Resource)
        return meaning

    def line(self, text: str) -> None:
        self.lines.append(INDENT * self.depth + text)

    @contextmanager
    def indented(self) -> Iterator[None]:
        if self.depth == MAX_DEPTH:
            raise lacks(f"braces nested more than {MAX_DEPTH} deep")
        self.depth += 1
        yield
        self.depth -= 1

    @contextmanager
    def braces(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        with self.indented():
            yield
        self.line("}")

    def temporary(self) -> str:
        """A new name, of a shape that the Namer never gives."""
        self._spare_number += 1
        return f"_e{self._spare_number}"

    def let(self, term: Term, name: str | None = None) -> Term:
        name = name or self.temporary()
        self.line(f"let {name} = {term};")
        return term._replace(text=name, level=Level.PRIMARY, is_stable=True)

    def var(self, term: Term) -> Term:
        """A copy in a variable, whose value no compiler treats as a constant."""
        name = self.temporary()
        self.line(f"var {name} = {term};")
        return named(name)

    def stable(self, term: Term) -> Term:
        return term if term.is_stable else self.let(term)

    def at_run_time(self, term: Term) -> Term:
        """``term`` in a form that makes what is computed from it wrap or overflow, and not fail to compile."""
        return self.var(term) if term.is_fixed else term

    def helper(self, label: str, parameters: dict[str, Type], result: Type, *body: str) -> str:
        listed = ", ".join(f"{name}: {self.out.spell(ty)}" for name, ty in parameters.items())
        return self.out.helper(label, f"({listed}) -> {self.out.spell(result)}", lambda: body)

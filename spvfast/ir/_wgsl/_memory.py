"""Loads and stores. Memory that has a form is copied part by part."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from spvfast.errors import LimitError

from .._nodes.types import Array, Matrix, Type, part_count
from ._places import AtomicCell, Place, Rows
from ._scope import Scope
from ._text import Term, call, named

MAX_PARTS = 20_000
"""Structs within structs can have a number of parts that is exponential in the size of the module."""


def load(scope: Scope, place: Place) -> Term:
    return Term(place.text) if place.form is None else _Copy(scope, place.ty).load(place)


def store(scope: Scope, place: Place, value: Term) -> None:
    _Copy(scope, place.ty).store(place, value)


class _Copy:
    def __init__(self, scope: Scope, ty: Type) -> None:
        self._scope, self._out, self._ty = scope, scope.out, ty
        self._parts_seen = 0

    def load(self, place: Place) -> Term:
        form = place.form
        if form is None:
            return Term(place.text)
        if isinstance(form, AtomicCell):
            return call("atomicLoad", f"&{place.text}")
        if isinstance(form, Rows):
            return call("transpose", self.load(Place(place.text, form.transpose, form.form)))
        spelling = self._out.spell(place.ty)
        if not isinstance(place.ty, Array):
            return call(spelling, *(self.load(place.part(self._out, index)) for index in self._indices(place.ty)))
        copy = self._scope.temporary()
        self._scope.line(f"var {copy}: {spelling};")
        with self._each_element(place.ty) as index:
            self._scope.line(f"{copy}[{index}] = {self.load(place.part(self._out, index))};")
        return named(copy)

    def store(self, place: Place, value: Term) -> None:
        form = place.form
        if form is None:
            self._scope.line(f"{place.text} = {value};")
        elif isinstance(form, AtomicCell):
            self._scope.line(f"{call('atomicStore', f'&{place.text}', value)};")
        elif isinstance(form, Rows):
            assert isinstance(place.ty, Matrix)
            self.store(Place(place.text, form.transpose, form.form), call("transpose", self._scope.at_run_time(value)))
        elif isinstance(place.ty, Array):
            value = self._scope.stable(value)
            with self._each_element(place.ty) as counter:
                self.store(place.part(self._out, counter), value.suffixed(f"[{counter}]"))
        else:
            value = self._scope.stable(value)
            for index in self._indices(place.ty):
                self.store(place.part(self._out, index), value.suffixed(self._out.part_suffix(place.ty, index)))

    def _indices(self, ty: Type) -> range:
        indices = range(part_count(ty) or 0)
        self._parts_seen += len(indices)
        if self._parts_seen > MAX_PARTS:
            raise LimitError(f"{self._ty} would be copied part by part, and has more than {MAX_PARTS} parts")
        return indices

    @contextmanager
    def _each_element(self, ty: Array) -> Iterator[str]:
        index = self._scope.temporary()
        with self._scope.braces(f"for (var {index} = 0u; {index} < {ty.size}u; {index}++)"):
            yield index

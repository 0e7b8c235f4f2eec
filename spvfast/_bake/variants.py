"""Make the finished modules of each variant."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from .. import passes
from .._trim_stages import trim_stages
from .._variants import Template
from ..errors import Error
from ..module import Module
from ..pipeline import Pipeline
from .layouts import Layout, Layouts
from .recipe import Choice, Program

_Modules: TypeAlias = tuple[Module, ...]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_REMEMBERED = 512


class Variant(NamedTuple):
    binaries: tuple[bytes, ...]
    layout: Layout


class Baker:
    """The work of `in_parallel`. An item is the position of a program, and one of its choices."""

    def __init__(self, programs: list[Program]) -> None:
        self._programs = programs
        self._current: tuple[int, _Steps] | None = None

    def __call__(self, items: list[tuple[int, Choice]]) -> list[Variant | Error]:
        outcomes: list[Variant | Error] = []
        for position, choice in items:
            try:
                if self._current is None or self._current[0] != position:
                    self._current = position, _Steps(self._programs[position])
                outcomes.append(self._current[1].make(choice))
            except Error as error:
                outcomes.append(error)
        return outcomes


def _remembering(step: _Function) -> _Function:
    return cast(_Function, lru_cache(_REMEMBERED)(step))


class _Steps:
    """Many variants share a stage, or come out the same, so each step remembers its recent results."""

    def __init__(self, program: Program) -> None:
        self._program, self._settings = program, (settings := program.settings)
        self._trims = settings.trim and program.is_graphics
        # Compact ids make modules with the same code equal.
        optimize = passes.Optimize(settings.goal, keep_bindings=settings.keep_bindings), passes.CompactIds()
        strip = [passes.StripDebug(), passes.StripNonSemantic(), passes.CompactIds()] if settings.strip else []
        self._templates = [Template(stage.module, optimize) for stage in program.stages]
        self._optimize, self._strip = Pipeline(*optimize), Pipeline(*strip, settings.validator())
        self._layouts = Layouts(include_unused=settings.keep_bindings)
        self._axes = [
            [axis for axis, constant in enumerate(program.constants) if constant.spec_ids[position] is not None]
            for position in range(len(program.stages))
        ]
        self._specialized, self._finished = _remembering(self._specialize), _remembering(self._finish)
        self._tidied, self._shipped = _remembering(self._tidy), _remembering(self._ship)

    def make(self, choice: Choice) -> Variant:
        own_choices = (tuple(map(choice.__getitem__, axes)) for axes in self._axes)
        return self._finished(tuple(map(self._specialized, range(len(self._axes)), own_choices)))

    def _specialize(self, position: int, choice: Choice) -> Module:
        constants = map(self._program.constants.__getitem__, self._axes[position])
        values = {it.spec_ids[position]: it.values[index] for it, index in zip(constants, choice, strict=True)}
        try:
            return self._templates[position](values)
        except Error as error:
            raise Error(f"{self._program.stages[position].path}: {error}") from None

    def _finish(self, modules: _Modules) -> Variant:
        if self._trims:
            *earlier, last = trim_stages(modules)
            modules = (*self._tidied(tuple(earlier)), last)
            if self._settings.compact_locations:
                modules = tuple(trim_stages(modules, compact_locations=True))
        layout = self._layouts.find(modules)
        return Variant(tuple(map(self._shipped, range(len(modules)), modules)), layout)

    def _tidy(self, modules: _Modules) -> _Modules:
        """Remove the branches that trimming has emptied in the last stage. That may free more of its inputs."""
        if not modules:
            return ()
        *earlier, last = trim_stages([*modules[:-1], self._optimize(modules[-1])])
        return (*self._tidied(tuple(earlier)), last)

    def _ship(self, position: int, module: Module) -> bytes:
        try:
            return self._strip(module).to_bytes()
        except Error as error:
            raise Error(f"{self._program.stages[position].path} is invalid once it is specialized: {error}") from None

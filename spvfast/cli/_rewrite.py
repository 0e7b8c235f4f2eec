"""The job of `spvfast opt`: run the passes, and write a binary or a C array."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from itertools import groupby

from ..errors import Error
from ..module import Module
from ..pipeline import Pipeline
from ._batch import Job, Outcome, Product, Source, is_batch
from ._io import load_input
from ._optimizer_flags import is_optimizer_flag, optimizer_for, validates_input
from ._pass_flags import PASS_FLAGS
from ._validator_flags import validation_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._missing_keys import Watch


class _Leg:
    """Passes that run as one chain. The `watch` sees each module as the first of them gets it."""

    def __init__(self, watch: Watch | None, passes: list[Callable[[Module], Module]]) -> None:
        self.watch, self.passes = watch, passes


class _Details:
    """`matches` has the keys that this module has matched, each with the position of its leg."""

    def __init__(self, size: int, matches: set[tuple[int, object]]) -> None:
        self.size, self.matches = size, matches


class Rewrite(Job):
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._legs = _legs(arguments)
        self._as_c, self._symbol = arguments.format == "c", arguments.symbol
        self._symbols: dict[Source, str] = {}
        self._matches: set[tuple[int, object]] = set()
        self._bytes_before = self._bytes_after = 0
        if is_batch(arguments):
            from .._support.batch import is_native

            self.is_native = all(is_native(Pipeline(*leg.passes)._passes) for leg in self._legs)

    def plan(self, sources: list[Source]) -> list[Source]:
        if self._as_c:
            from ._c_output import symbols_for

            self._symbols = symbols_for(sources, self._symbol, "{name}_spv")
        return sources

    def output_name(self, source: Source) -> str:
        return f"{source.name}.h" if self._as_c else source.name

    def make(self, source: Source) -> Product:
        module = load_input(source.path).apply(*(step for leg in self._legs for step in leg.passes))
        return self._product(source, module, set())

    def make_each(self, sources: list[Source]) -> list[Outcome]:
        """A chain of native passes runs on all these files while the GIL is released once."""
        from .._support.batch import run_chunk

        modules: list[Any] = [source.path for source in sources]
        matches: list[set[tuple[int, object]]] = [set() for _ in sources]
        for position, leg in enumerate(self._legs):
            for module, found in zip(modules, matches, strict=True):
                if leg.watch and isinstance(module, Module):
                    found.update((position, key) for key in leg.watch.match(module))
            modules = run_chunk(Pipeline(*leg.passes)._passes, modules)
        rows = zip(sources, modules, matches, strict=True)
        return [row[1] if isinstance(row[1], Error) else self._product(*row) for row in rows]

    def _product(self, source: Source, module: Module, matches: set[tuple[int, object]]) -> Product:
        details = _Details(module.nbytes, matches)
        if not self._as_c:
            return Product(module.to_bytes(), details=details)
        from ._c_output import c_array

        return Product(c_array(module, self._symbols[source]), details=details)

    def record(self, source: Source, product: Product) -> None:
        assert isinstance(product.details, _Details)
        self._bytes_before += source.size or product.details.size
        self._bytes_after += product.details.size
        self._matches |= product.details.matches

    def closing_notes(self) -> list[str]:
        watches = [(position, leg.watch) for position, leg in enumerate(self._legs) if leg.watch]
        return [watch.warning(key) for at, watch in watches for key in watch.keys if (at, key) not in self._matches]

    def totals(self) -> str:
        before, after = self._bytes_before, self._bytes_after
        return f"{before:,} -> {after:,} bytes, {before - after:,} saved ({(before - after) / (before or 1):.1%})"


def _legs(arguments: argparse.Namespace) -> list[_Leg]:
    validates = arguments.validate or arguments.validate_after_all
    legs = [_Leg(None, [validation_of("the input", arguments)] if validates or validates_input(arguments) else [])]
    for flag, run in groupby(arguments.passes, key=lambda given: "-O" if is_optimizer_flag(given[0]) else given[0]):
        if flag == "-O":
            flags = [each for each, _ in run]
            legs[-1].passes.append(optimizer_for(flags, arguments))
            if arguments.validate_after_all:
                legs[-1].passes.append(validation_of(f"the result of {' '.join(flags)}", arguments))
            continue
        values = [value for _, value in run]
        step = PASS_FLAGS[flag].make(values, arguments)
        if arguments.missing == "ignore" and is_batch(arguments):
            from ._missing_keys import watch_for

            if watch := watch_for(flag, values, arguments.stage):
                legs.append(_Leg(watch, []))
        legs[-1].passes.append(step)
        if arguments.validate_after_all:
            legs[-1].passes.append(validation_of(f"the result of {flag}", arguments))
    if validates and arguments.passes and not arguments.validate_after_all:
        legs[-1].passes.append(validation_of("the output", arguments))
    return legs

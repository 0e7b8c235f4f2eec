"""Many specializations of one module."""

import operator
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, NoReturn, TypeAlias

from ._support.batch import Passes, core_count, run_chunk
from .errors import Error
from .module import Module
from .passes._optimize import Optimize
from .passes._options import require_module
from .passes._specialize import Specialize
from .pipeline import Pipeline

_Pass: TypeAlias = Callable[[Module], Module]
_Choice: TypeAlias = tuple[int, Mapping[Any, object]]

_MOST_PER_TASK = 64


def variants(
    module: Module,
    choices: Iterable[Mapping[Any, object]],
    then: _Pass | Iterable[_Pass] | None = None,
    workers: int | None = None,
) -> list[Module]:
    """For each dict of values: ``Specialize(values, freeze="all")``, and then the pass or passes `then`.

    If those start with `Optimize`, the module is optimised once beforehand, so that each variant has only what its
    values make possible left to do. The work runs on `workers` threads (default: one per core).
    """
    require_module(module, "variants()")
    if isinstance(choices, Mapping):
        raise TypeError("choices is a single dict, but it must be an iterable of them")
    if workers is not None and operator.index(workers) < 1:
        raise Error(f"workers is {workers}, but it must be at least 1")
    template = Template(module, Pipeline(*([] if then is None else [then] if callable(then) else then))._passes)
    numbered, workers = list(enumerate(choices)), workers or core_count()
    size = min(_MOST_PER_TASK, 1 + len(numbered) // (4 * workers))
    make, tasks = partial(_make_each, template), [numbered[at : at + size] for at in range(0, len(numbered), size)]
    if workers == 1 or len(tasks) < 2:
        return list(chain.from_iterable(map(make, tasks)))
    with ThreadPoolExecutor(workers, thread_name_prefix="spvfast") as pool:
        return list(chain.from_iterable(pool.map(make, tasks)))


class Template:
    """A module after the work that all its variants share. Calling it with values gives one of them."""

    def __init__(self, module: Module, passes: Passes) -> None:
        optimize = passes[0] if passes and type(passes[0]) is Optimize else None
        self._module = module if optimize is None else optimize._before_specializing()(module)
        len(self._module)  # That indexes it now, and not once for each variant.
        self._passes = passes
        self._leaves_branches = optimize is not None and "simplify" in optimize._stages
        self._stencil = None
        if self._leaves_branches:
            with suppress(Error):  # The defaults may make no sense, although the values of the variants do.
                self._stencil = Specialize._stencil_of(self._module)

    def __call__(self, values: Mapping[Any, object]) -> Module:
        (result,) = self.run([self.specialization(values)])
        if isinstance(result, Error):
            raise result
        return result

    def specialization(self, values: Mapping[Any, object]) -> Specialize:
        return Specialize._for_variant(values, self._leaves_branches, self._stencil)

    def run(self, specializations: list[Specialize]) -> list[Module | Error]:
        """The GIL is released once for all of them."""
        return run_chunk(self._passes, [self._module] * len(specializations), tuple(specializations))


def _make_each(template: Template, choices: list[_Choice]) -> list[Module]:
    specializations, results = [], []
    for choice in choices:
        try:
            specializations.append(template.specialization(choice[1]))
        except Error as error:
            _raise_for(choice, error)
    for choice, result in zip(choices, template.run(specializations), strict=True):
        if isinstance(result, Error):
            _raise_for(choice, result)
        results.append(result)
    return results


def _raise_for(choice: _Choice, error: Error) -> NoReturn:
    number, values = choice
    error.add_note(f"in variant {number}, {dict(values)!r}")
    raise error

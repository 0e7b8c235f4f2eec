"""A reusable chain of passes."""

from __future__ import annotations

from ._native.passes.chain import Chain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from concurrent.futures import Executor
    from typing import Any, Literal

    from ._support.batch import Input
    from .module import Module

__all__ = ["Pipeline"]


class Pipeline(Chain):
    """Passes that run one after another. Any function from `Module` to `Module` is a pass, and so is a pipeline."""

    def __init__(self, *passes: Callable[[Module], Module]) -> None:
        super().__init__(*passes)
        for step in passes:
            if isinstance(step, type) or not callable(step):
                raise TypeError(f"a Pipeline takes passes such as StripDebug(), one per argument, not {step!r}")
        # Flat, so that native passes of nested pipelines run as one chain.
        self._passes = tuple(inner for step in passes for inner in (step._passes if type(step) is Pipeline else [step]))

    def map(
        self,
        inputs: Iterable[Input],
        *,
        workers: int | None = None,
        on_error: Literal["raise", "return"] = "raise",
        executor: Executor | None = None,
    ) -> list[Module | Any]:
        """The result for each path, buffer or module, in order. The options are those of `imap`."""
        return list(self.imap(inputs, workers=workers, on_error=on_error, executor=executor))

    def imap(
        self,
        inputs: Iterable[Input],
        *,
        workers: int | None = None,
        on_error: Literal["raise", "return"] = "raise",
        executor: Executor | None = None,
    ) -> Iterator[Module | Any]:
        """Stream the result for each path, buffer or module, in order, reading only a few inputs ahead.

        The work runs on `workers` threads (default: one per core), or on `executor`, where `workers` says how many
        of its workers to keep busy. With ``on_error="return"`` an input that fails gives its `Error` as the result.
        """
        from ._support.batch import stream_results

        return stream_results(self._passes, inputs, workers, on_error, executor)

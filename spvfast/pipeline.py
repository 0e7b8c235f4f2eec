"""A reusable chain of passes."""

from __future__ import annotations

from ._native.chain import Pass, apply_passes
from .module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

__all__ = ["Pipeline"]


class Pipeline(Pass):
    """Passes that run one after another. It is a pass itself."""

    def __init__(self, *passes: Callable[[Module], Module]) -> None:
        super().__init__(*passes)
        self._passes = passes

    def __call__(self, module: Module) -> Module:
        return apply_passes(module, self._passes)

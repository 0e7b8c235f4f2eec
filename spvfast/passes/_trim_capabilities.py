"""`TrimCapabilities`."""

from .._native.passes.interface import TrimKernel
from ._capability_rules import SIGNS_NEEDED


class TrimCapabilities(TrimKernel):
    """Remove the capabilities that are provably unused, and the extensions that only they needed.

    A capability stays if its uses cannot all be recognised, and all stay if the module has words that the grammar
    does not explain.
    """

    def __init__(self) -> None:
        super().__init__()
        self._set_rules(SIGNS_NEEDED)

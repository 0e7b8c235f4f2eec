"""Generated shaders.

`programs()` gives compute shaders together with what a numpy model says they compute. `modules()` gives shaders of
every stage made of whatever random calls the builder accepts; they are for validators, and must not be run.
Both are hypothesis strategies over a seed and a size, so `generate(seed, size)` or `jumble(seed, size)` repeats a case.
"""

from hypothesis import strategies as st

from .jumble import jumble
from .program import FEATURES, POLICIES, POLICY_KINDS, WGSL_FEATURES, Program, generate

__all__ = [
    "FEATURES",
    "POLICIES",
    "POLICY_KINDS",
    "WGSL_FEATURES",
    "Program",
    "generate",
    "jumble",
    "modules",
    "programs",
]

_SEEDS = st.integers(0, 2**32)


def programs(features=FEATURES, policy=None):
    """Programs that each use some of `features`. Unless `policy` names one for all, each kind of access has its own."""
    return st.builds(generate, _SEEDS, st.integers(1, 4), st.just(frozenset(features)), st.just(policy))


def modules():
    return st.builds(jumble, _SEEDS, st.integers(10, 80))

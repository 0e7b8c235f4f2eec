"""The flags of `spvfast opt` that each add a pass. Passes run in the order of their flags."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from .. import passes
from ..module import Module


class PassFlag(NamedTuple):
    help: str
    make: Callable[[list[str], argparse.Namespace], Callable[[Module], Module]]
    """Takes the flag's values, and all the arguments. A flag that is given several times in a row is one pass."""
    metavar: str | None = None
    """None if the flag takes no value."""


PASS_FLAGS = {
    "--strip-debug": PassFlag(
        "remove names, source text, line numbers and debug info",
        lambda _, arguments: passes.StripDebug(keep_names=arguments.keep_names),
    ),
    "--strip-nonsemantic": PassFlag(
        "remove non-semantic instructions and HLSL's reflection decorations", lambda *_: passes.StripNonSemantic()
    ),
    "--strip-reflect": PassFlag("the older name of --strip-nonsemantic", lambda *_: passes.StripNonSemantic()),
    "--compact-ids": PassFlag("number ids from 1 in order of first appearance", lambda *_: passes.CompactIds()),
}


def add_pass_options(parser: argparse.ArgumentParser) -> None:
    """Options that adjust the passes, wherever they stand."""
    group = parser.add_argument_group("pass options")
    group.add_argument("--keep-names", action="store_true", help="--strip-debug keeps the names that reflection needs")

"""The flags of `spvfast opt` that each add a pass. Passes run in the order of their flags."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial

from .. import passes
from .._support.named_tuple import NamedTuple
from ..module import Module
from . import _interface_flags as interface
from ._io import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal


class PassFlag(NamedTuple):
    help: str
    make: Callable[[list[str], argparse.Namespace], Callable[[Module], Module]]
    """Takes the flag's values, and all the arguments. A flag that is given several times in a row is one pass."""
    metavar: str | None = None
    """None if the flag takes no value."""


def _eliminate_dead(
    arguments: argparse.Namespace, only: Literal["functions", "variables", "constants"] | None = None
) -> passes.Pass:
    # spirv-opt's passes remove unused descriptors and specialization constants, unless told to preserve them.
    keep = only is None
    return passes.EliminateDead(
        keep_interface=arguments.keep_interface is not False,
        keep_bindings=keep if arguments.keep_bindings is None else arguments.keep_bindings,
        keep_spec_constants=keep if arguments.keep_spec_constants is None else arguments.keep_spec_constants,
        only=only,
    )


def _extract_entry_point(values: list[str], arguments: argparse.Namespace) -> passes.Pass:
    if len(values) > 1:
        raise UsageError("--extract-entry-point keeps one entry point; `spvfast split` writes a file for each")
    return passes.ExtractEntryPoint(values[0], arguments.stage, missing=arguments.missing)


def _deduplicate(_: list[str], arguments: argparse.Namespace) -> passes.Pass:
    return passes.Deduplicate(keep_names=arguments.keep_names)


PASS_FLAGS = {
    "--strip-debug": PassFlag(
        "remove names, source text, line numbers and debug info",
        lambda _, arguments: passes.StripDebug(keep_names=arguments.keep_names),
    ),
    "--strip-nonsemantic": PassFlag(
        "remove non-semantic instructions and HLSL's reflection decorations", lambda *_: passes.StripNonSemantic()
    ),
    "--strip-reflect": PassFlag("the older name of --strip-nonsemantic", lambda *_: passes.StripNonSemantic()),
    "--eliminate-dead": PassFlag(
        "remove unused functions, variables, types, constants, imports and instructions",
        lambda _, arguments: _eliminate_dead(arguments),
    ),
    "--eliminate-dead-functions": PassFlag(
        "remove only unused functions", lambda _, arguments: _eliminate_dead(arguments, "functions")
    ),
    "--eliminate-dead-variables": PassFlag(
        "remove only unused global variables", lambda _, arguments: _eliminate_dead(arguments, "variables")
    ),
    "--eliminate-dead-const": PassFlag(
        "remove only unused constants", lambda _, arguments: _eliminate_dead(arguments, "constants")
    ),
    "--remove-unused-interface-variables": PassFlag(
        "remove the inputs, outputs and other global variables that no code uses, but keep descriptors",
        lambda *_: passes.EliminateDead(keep_interface=False, only="variables"),
    ),
    "--extract-entry-point": PassFlag("keep one entry point and what it uses", _extract_entry_point, "NAME"),
    "--rebind": PassFlag("move descriptors, all at once: 0:1=2:0, NAME=2:0 or a set, 0=2", interface.rebind, "OLD=NEW"),
    "--switch-descriptorset": PassFlag("move a whole set, if it is there", interface.switch_descriptor_set, "FROM:TO"),
    "--relocate-input": PassFlag("move inputs: 0=3 or NAME=3", partial(interface.relocate, "input"), "OLD=NEW"),
    "--relocate-output": PassFlag("move outputs: 0=3 or NAME=3", partial(interface.relocate, "output"), "OLD=NEW"),
    "--set-spec-const-default-value": PassFlag(
        'give specialization constants new defaults, by SpecId or name: "1:100 radius:2.5"',
        partial(interface.specialize, freeze=False),
        "ID:VALUE",
    ),
    "--specialize": PassFlag(
        "freeze these specialization constants at these values", partial(interface.specialize, freeze=True), "ID:VALUE"
    ),
    "--freeze-spec-const": PassFlag(
        "freeze all specialization constants, fold them and drop the branches that they decide",
        lambda *_: passes.Specialize(freeze="all"),
    ),
    "--fold-spec-const-op-composite": PassFlag(
        "fold the constant expressions that no specialization can change", lambda *_: passes.Specialize(freeze=True)
    ),
    "--eliminate-dead-branches": PassFlag("drop the branches that constants decide", interface.drop_constant_branches),
    "--rename-entry-point": PassFlag("give an entry point another name", interface.rename_entry_points, "OLD=NEW"),
    "--flatten-decorations": PassFlag(
        "replace decoration groups by plain decorations", lambda *_: passes.FlattenDecorations()
    ),
    "--trim-capabilities": PassFlag(
        "remove the capabilities that are provably unused, with their extensions", lambda *_: passes.TrimCapabilities()
    ),
    "--remove-duplicates": PassFlag("merge equal types, constants and decorations", _deduplicate),
    "--deduplicate": PassFlag("the same as --remove-duplicates", _deduplicate),
    "--canonicalize-ids": PassFlag(
        "derive ids from content, so that related modules compress well", lambda *_: passes.CanonicalizeIds()
    ),
    "--compact-ids": PassFlag("number ids from 1 in order of first appearance", lambda *_: passes.CompactIds()),
}


def add_pass_options(parser: argparse.ArgumentParser) -> None:
    """Options that adjust the passes, wherever they stand."""
    group = parser.add_argument_group("pass options")
    group.add_argument(
        "--keep-names", action="store_true", help="--strip-debug and --deduplicate keep the names that reflection needs"
    )
    for name, what in [
        ("interface", "inputs and outputs"),
        ("bindings", "descriptors and push constants"),
        ("spec-constants", "specialization constants"),
    ]:
        group.add_argument(
            f"--keep-{name}",
            action=argparse.BooleanOptionalAction,
            help=f"whether -O and --eliminate-dead keep unused {what}",
        )
        option = f"keep_{name.replace('-', '_')}"
        group.add_argument(
            f"--preserve-{name}", action="store_const", const=True, dest=option, help=f"spirv-opt's --keep-{name}"
        )
    group.add_argument("--stage", help="the stage of the entry point to extract, rename or relocate, such as Vertex")
    group.add_argument(
        "--missing",
        choices=["error", "ignore"],
        default="error",
        help="what to do about a name, SpecId or binding that a module lacks; default: error",
    )

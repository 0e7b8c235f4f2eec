"""`spvfast opt`."""

import argparse
import os
import sys
from itertools import groupby

from ..pipeline import Pipeline
from ._io import UsageError, blaming, load_input
from ._output import Output
from ._pass_flags import PASS_FLAGS, add_pass_options

# spirv-opt's settings for its validator. We run none, so scripts that pass them need no change.
_VALIDATOR_FLAGS = (
    "--skip-validation",
    "--relax-block-layout",
    "--relax-logical-pointer",
    "--relax-struct-store",
    "--scalar-block-layout",
    "--skip-block-layout",
    "--uniform-buffer-standard-layout",
    "--workgroup-scalar-block-layout",
)


class _AddPass(argparse.Action):
    def __call__(self, _: object, arguments: argparse.Namespace, value: object, flag: str | None = None) -> None:
        arguments.passes = [*arguments.passes, (flag, value)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [passes] [INPUT ...] [-o OUTPUT]"
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files or directories; default: standard input")
    parser.add_argument("-o", "--output", help="a file, '-' for standard output, or the directory for a batch")
    parser.add_argument("--glob", default="**/*.spv", help="which files of a directory to take (default: %(default)s)")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="threads for a batch (default: one per core)")
    parser.add_argument("--if-changed", action="store_true", help="leave an output alone if its bytes are right")
    parser.add_argument("--format", choices=["spv", "c"], default="spv", help="'c' writes a C array")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress or summary for a batch")
    parser.add_argument("--target-env", help=argparse.SUPPRESS)
    parser.add_argument(*_VALIDATOR_FLAGS, action="store_true", help=argparse.SUPPRESS)
    group = parser.add_argument_group("passes, run in the order given")
    for flag, entry in PASS_FLAGS.items():
        count = None if entry.metavar else 0
        group.add_argument(
            flag, action=_AddPass, dest="passes", default=[], nargs=count, metavar=entry.metavar, help=entry.help
        )
    add_pass_options(parser)


def explain_unknown(words: list[str]) -> str:
    from difflib import get_close_matches

    flag = words[0].partition("=")[0]
    hint = "".join(f" Did you mean {near}?" for near in get_close_matches(flag, PASS_FLAGS, n=1, cutoff=0.85))
    return (
        f"{flag} is not supported: spvfast does not optimise code, and has only some of spirv-opt's passes.{hint}\n"
        f"The passes are: {' '.join(PASS_FLAGS)}"
    )


def run(arguments: argparse.Namespace) -> int:
    pipeline, output = _pipeline(arguments), Output(arguments.format, arguments.if_changed)
    inputs, target = arguments.inputs or ["-"], arguments.output
    if arguments.jobs is not None and arguments.jobs < 1:
        raise UsageError("-j needs at least 1")
    if len(inputs) > 1 or os.path.isdir(inputs[0]) or _is_directory(target):
        from ._tree import rewrite_tree

        return rewrite_tree(pipeline, output, inputs, arguments)
    if target is None and arguments.format == "spv" and sys.stdout.isatty():
        raise UsageError("name the output with -o; a binary is of no use on a terminal")
    with blaming(inputs[0]):
        output.write(pipeline(load_input(inputs[0])), os.path.basename(inputs[0]), target or "-")
    return 0


def _is_directory(target: str | None) -> bool:
    return target is not None and target != "-" and (target.endswith(("/", os.sep)) or os.path.isdir(target))


def _pipeline(arguments: argparse.Namespace) -> Pipeline:
    runs = groupby(arguments.passes, key=lambda given: given[0])
    return Pipeline(*(PASS_FLAGS[flag].make([value for _, value in run], arguments) for flag, run in runs))

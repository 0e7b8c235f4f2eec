"""`spvfast opt`."""

import argparse
import sys

from ._batch import add_file_arguments, is_batch, run_job
from ._io import UsageError
from ._optimizer_flags import RECIPES, STAGE_FLAGS, nearest_feature, respell
from ._pass_flags import PASS_FLAGS, add_pass_options
from ._rewrite import Rewrite
from ._validator_flags import add_validator_flags

__all__ = ["add_arguments", "explain_unknown", "respell", "run"]


class _AddPass(argparse.Action):
    def __call__(self, _: object, arguments: argparse.Namespace, value: object, flag: str | None = None) -> None:
        arguments.passes = [*arguments.passes, (flag, value)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [passes] [INPUT ...] [-o OUTPUT]"
    add_file_arguments(parser, default="standard output")
    parser.add_argument("--format", choices=["spv", "c"], default="spv", help="'c' writes a C array")
    parser.add_argument("--symbol", metavar="NAME", help="the C array's name; default: {name}_spv, after the input")
    parser.add_argument("--validate", action="store_true", help="validate the input and the output")
    parser.add_argument("--validate-after-all", action="store_true", help="also validate after each pass")
    parser.add_argument("--skip-validation", action="store_true", help="-O and -Os do not validate the input")
    add_validator_flags(parser, in_full=False)
    group = parser.add_argument_group(
        "passes, run in the order given",
        "The flags of the passes in spirv-opt's -O and -Os work too, as does -Oconfig=FILE.",
    )
    for flag, text in RECIPES.items():
        group.add_argument(flag, action=_AddPass, dest="passes", default=[], nargs=0, help=text)
    group.add_argument(*STAGE_FLAGS, action=_AddPass, dest="passes", default=[], nargs=0, help=argparse.SUPPRESS)
    for flag, entry in PASS_FLAGS.items():
        count = None if entry.metavar else 0
        group.add_argument(
            flag, action=_AddPass, dest="passes", default=[], nargs=count, metavar=entry.metavar, help=entry.help
        )
    add_pass_options(parser)


def explain_unknown(words: list[str]) -> str:
    from difflib import get_close_matches

    flag = words[0].partition("=")[0]
    near = get_close_matches(flag, [*PASS_FLAGS, *RECIPES, *STAGE_FLAGS], n=1, cutoff=0.9)
    hint = f"Did you mean {near[0]}?" if near else f"The nearest feature: {nearest_feature(flag)}."
    return f"{flag} is not supported. {hint}\nThe passes are: {' '.join([*RECIPES, *PASS_FLAGS])}"


def run(arguments: argparse.Namespace) -> int:
    if arguments.symbol is not None and arguments.format != "c":
        raise UsageError("--symbol names a C array, so it needs --format c")
    job = Rewrite(arguments)
    if arguments.output is None and arguments.format == "spv" and sys.stdout.isatty() and not is_batch(arguments):
        raise UsageError("name the output with -o; a binary is of no use on a terminal")
    return run_job(job, arguments)

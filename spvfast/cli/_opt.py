"""`spvfast opt`."""

import argparse
from itertools import groupby

from ..pipeline import Pipeline
from ._io import blaming, load_input, write_output
from ._pass_flags import PASS_FLAGS, add_pass_options


class _AddPass(argparse.Action):
    def __call__(self, _: object, arguments: argparse.Namespace, value: object, flag: str | None = None) -> None:
        arguments.passes = [*arguments.passes, (flag, value)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="-")
    parser.add_argument("-o", "--output", required=True)
    group = parser.add_argument_group("passes, run in the order given")
    for flag, entry in PASS_FLAGS.items():
        count = None if entry.metavar else 0
        group.add_argument(
            flag, action=_AddPass, dest="passes", default=[], nargs=count, metavar=entry.metavar, help=entry.help
        )
    add_pass_options(parser)


def _pipeline(arguments: argparse.Namespace) -> Pipeline:
    runs = groupby(arguments.passes, key=lambda given: given[0])
    return Pipeline(*(PASS_FLAGS[flag].make([value for _, value in run], arguments) for flag, run in runs))


def run(arguments: argparse.Namespace) -> int:
    pipeline = _pipeline(arguments)
    with blaming(arguments.input):
        write_output(arguments.output, pipeline(load_input(arguments.input)).to_bytes())
    return 0

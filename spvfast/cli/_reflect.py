"""`spvfast reflect`."""

import argparse
import json

from .._support.terminal import printable
from ..errors import Error
from ..reflection import reflect
from ._interface_flags import spec_values
from ._io import UsageError, complain, load_input, write_output
from ._report import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", default=["-"], metavar="FILE", help="binaries; default: standard input")
    parser.add_argument("--json", action="store_true", help="print one file's facts as JSON instead of tables")
    parser.add_argument(
        "--specialize",
        action="append",
        default=[],
        metavar="ID:VALUE",
        help='the values of specialization constants, by SpecId or name: "1:100 radius:2.5"',
    )
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")


def run(arguments: argparse.Namespace) -> int:
    if arguments.json and len(arguments.inputs) > 1:
        raise UsageError("--json describes one file")
    values, texts = spec_values(arguments.specialize), []
    for path in arguments.inputs:
        try:
            facts = reflect(load_input(path), values)
            if arguments.json:
                texts.append(json.dumps(facts.to_dict(), indent=2) + "\n")
            else:
                title = [path, ""] if len(arguments.inputs) > 1 else []
                texts.append("".join(f"{printable(line)}\n" for line in [*title, *report(facts)]))
        except (Error, OSError) as error:
            complain(error, path)
    complete = len(texts) == len(arguments.inputs)
    if complete or arguments.output == "-":
        write_output(arguments.output, "\n".join(texts).encode())
    return 0 if complete else 1

"""`spvfast diff`."""

import argparse

from .._diff import hunks
from .._support.terminal import printable
from ..module import Module
from ..text import assemble
from ._io import UsageError, blaming, load_input, read_input, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit code is 0 if the modules differ in their numbering at most, else 1."
    parser.add_argument("old", help="a binary, or assembly in a .spvasm file")
    parser.add_argument("new", help="likewise")
    parser.add_argument("-U", "--unified", type=int, default=3, metavar="LINES", help="lines of context; default: 3")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")


def run(arguments: argparse.Namespace) -> int:
    if arguments.unified < 0:
        raise UsageError(f"-U takes a count of lines, not {arguments.unified}")
    if arguments.old == arguments.new == "-":
        raise UsageError("only one of the two modules can come from standard input")
    lines = list(hunks(_load(arguments.old), _load(arguments.new), arguments.unified))
    if lines:
        lines[:0] = f"--- {arguments.old}", f"+++ {arguments.new}"
    write_output(arguments.output, "".join(f"{printable(line)}\n" for line in lines).encode())
    return 1 if lines else 0


def _load(path: str) -> Module:
    if not path.endswith(".spvasm"):
        return load_input(path)
    with blaming(path):
        return assemble(read_input(path), preserve_ids=True)

"""`spvfast dis`, which takes spirv-dis's arguments."""

import argparse
import os
import re
import sys

from .. import __version__
from .._support.terminal import printable
from ..module import Module
from ..text import disassemble
from ._hex_text import binary_of
from ._io import blaming, read_input, write_output

_STRING = r'(?s)"(?:[^"\\]++|\\.)*+"'
_COLORED_STRING = r'(?s)(?<="\x1b\[32m)(?:[^"\\]|\\.)*(?=\x1b\[0m")'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="-", help="a binary, or its hex text; default: standard input")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    parser.add_argument("--raw-id", action="store_true", help="show ids as numbers, not as friendly names")
    parser.add_argument("--no-indent", action="store_true", help="do not line up the opcodes")
    parser.add_argument("--no-header", action="store_true", help="leave out the header comments")
    parser.add_argument("--offsets", action="store_true", help="end each line with its byte offset")
    parser.add_argument(
        "--color", action=argparse.BooleanOptionalAction, help="color standard output; default: if it is a terminal"
    )
    parser.add_argument(
        "--handle-unknown-opcodes",
        action="store_true",
        help="show unknown instructions as OpUnknown instead of failing",
    )
    parser.add_argument("--version", action="version", version=f"spvfast {__version__}")


def run(arguments: argparse.Namespace) -> int:
    to_terminal = arguments.output == "-" and sys.stdout.isatty()
    by_default = to_terminal and not os.environ.get("NO_COLOR")
    color = arguments.output == "-" and (by_default if arguments.color is None else arguments.color)
    with blaming(arguments.input):
        text = disassemble(
            Module(binary_of(read_input(arguments.input))),
            friendly_names=not arguments.raw_id,
            indent=not arguments.no_indent,
            header=not arguments.no_header,
            offsets=arguments.offsets,
            color=color,
            handle_unknown_opcodes=arguments.handle_unknown_opcodes,
        )
    if to_terminal:
        text = re.sub(_COLORED_STRING if color else _STRING, lambda string: _harmless(string[0]), text)
    write_output(arguments.output, text.encode(errors="surrogateescape"))
    return 0


def _harmless(text: str) -> str:
    """A string must not steer the terminal. Its line ends and tabs stay."""
    return re.sub(r"(?:[^\t\n\r -~]|\r(?!\n))+", lambda run: printable(run[0]), text)

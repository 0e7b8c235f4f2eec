"""`spvfast dis`, which takes spirv-dis's arguments."""

import argparse
import os
import re
import sys

from .._support.terminal import printable
from ..module import Module
from ..text import disassemble
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._hex_text import binary_of
from ._io import read_input

_STRING = r'(?s)"(?:[^"\\]++|\\.)*+"'
_COLORED_STRING = r'(?s)(?<="\x1b\[32m)(?:[^"\\]|\\.)*(?=\x1b\[0m")'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An input is a binary, or its hex text."
    add_file_arguments(parser, default="standard output")
    parser.add_argument("--raw-id", action="store_true", help="show ids as numbers, not as friendly names")
    parser.add_argument("--no-indent", action="store_true", help="do not line up the opcodes")
    parser.add_argument("--no-header", action="store_true", help="leave out the header comments")
    parser.add_argument("--offsets", action="store_true", help="end each line with its byte offset")
    parser.add_argument("--comment", action="store_true", help="add headings, and show decorations beside their ids")
    parser.add_argument("--nested-indent", action="store_true", help="indent blocks as their control flow nests")
    parser.add_argument(
        "--color", action=argparse.BooleanOptionalAction, help="color standard output; default: if it is a terminal"
    )
    parser.add_argument(
        "--handle-unknown-opcodes",
        action="store_true",
        help="show unknown instructions as OpUnknown instead of failing",
    )


def run(arguments: argparse.Namespace) -> int:
    return run_job(_Disassemble(arguments), arguments)


class _Disassemble(Job):
    suffix = ".spvasm"
    can_join = is_native = True
    separator = b"\n"

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        to_standard_output = arguments.output in (None, "-")
        self._to_terminal = to_standard_output and sys.stdout.isatty()
        by_default = self._to_terminal and not os.environ.get("NO_COLOR")
        self._color = to_standard_output and (by_default if arguments.color is None else arguments.color)

    def heading(self, source: Source) -> str:
        return f"; {printable(source.path)}\n"

    def make(self, source: Source) -> Product:
        arguments = self._arguments
        text = disassemble(
            Module(binary_of(read_input(source.path))),
            friendly_names=not arguments.raw_id,
            indent=not arguments.no_indent,
            header=not arguments.no_header,
            offsets=arguments.offsets,
            color=self._color,
            handle_unknown_opcodes=arguments.handle_unknown_opcodes,
            comment=arguments.comment,
            nested_indent=arguments.nested_indent,
        )
        if self._to_terminal:
            text = re.sub(_COLORED_STRING if self._color else _STRING, lambda string: _harmless(string[0]), text)
        return Product(text.encode(errors="surrogateescape"))


def _harmless(text: str) -> str:
    """A string must not steer the terminal. Its line ends and tabs stay."""
    return re.sub(r"(?:[^\t\n\r -~]|\r(?!\n))+", lambda run: printable(run[0]), text)

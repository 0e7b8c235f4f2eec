"""`spvfast diff`."""

import argparse
import os

from .._diff import hunks
from ..module import Module
from ..text import assemble
from ._batch import Job, Product, Source, add_batch_options, deliver, run_job
from ._io import UsageError, blaming, load_input, read_input, text_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit code is 0 if the modules differ in their numbering at most, else 1."
    parser.add_argument("old", help="a binary, assembly in a .spvasm file, or a folder")
    parser.add_argument("new", help="likewise; two folders are compared file by file")
    parser.add_argument("-U", "--unified", type=int, default=3, metavar="LINES", help="lines of context; default: 3")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    add_batch_options(parser)


def run(arguments: argparse.Namespace) -> int:
    old, new = arguments.old, arguments.new
    if arguments.unified < 0:
        raise UsageError(f"-U takes a count of lines, not {arguments.unified}")
    if old == new == "-":
        raise UsageError("only one of the two modules can come from standard input")
    if os.path.isdir(old) and os.path.isdir(new):
        arguments.inputs = [old, new]
        return run_job(_CompareTrees(old, new, arguments.unified), arguments)
    return deliver(_compare(old, new, arguments.unified), None, arguments.output, arguments)


class _CompareTrees(Job):
    suffix = ".diff"
    can_join = True

    def __init__(self, old: str, new: str, context: int) -> None:
        self._old, self._new, self._context = old, new, context

    def plan(self, sources: list[Source]) -> list[Source]:
        """Each name once, whichever trees have it."""
        return [source for _, source in sorted({source.name: source for source in sources}.items())]

    def make(self, source: Source) -> Product:
        old, new = os.path.join(self._old, source.name), os.path.join(self._new, source.name)
        if os.path.lexists(old) and os.path.lexists(new):
            return _compare(old, new, self._context)
        return Product(
            text_of([f"Only in {self._old if os.path.lexists(old) else self._new}: {source.name}"]), passed=False
        )


def _compare(old: str, new: str, context: int) -> Product:
    lines = list(hunks(_load(old), _load(new), context))
    return Product(text_of([f"--- {old}", f"+++ {new}", *lines] if lines else []), passed=not lines)


def _load(path: str) -> Module:
    if not path.endswith(".spvasm"):
        return load_input(path)
    with blaming(path):
        return assemble(read_input(path), preserve_ids=True)

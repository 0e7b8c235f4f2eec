"""`spvfast reflect`."""

import argparse
import json

from .._support.terminal import printable
from ..reflection import Reflection, reflect
from ._batch import Job, Product, Source, add_file_arguments, deliver, is_batch, names_a_folder, run_job
from ._interface_flags import add_specialize, spec_values
from ._io import UsageError, blaming, load_input, text_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, default="standard output")
    parser.add_argument("--format", choices=_JOBS, default="text", help="tables (the default), JSON or a C header")
    parser.add_argument("--json", action="store_const", const="json", dest="format", help="the same as --format json")
    parser.add_argument("--symbol", metavar="NAME", help="what the C names start with; default: {name}, the input's")
    add_specialize(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.symbol is not None and arguments.format != "c":
        raise UsageError("--symbol names C declarations, so it needs --format c")
    job = _JOBS[arguments.format](arguments)
    if is_batch(arguments) and not names_a_folder(arguments):
        if isinstance(job, _Json):
            raise UsageError("--json describes one file; for a batch, name a folder with -o, such as out/")
        if isinstance(job, _Header):
            return deliver(job.make_one_for_all(arguments), None, arguments.output or "-", arguments)
    return run_job(job, arguments)


class _Reflect(Job):
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._values = spec_values(arguments.specialize)

    def facts(self, source: Source) -> Reflection:
        return reflect(load_input(source.path), self._values)


class _Tables(_Reflect):
    suffix = ".txt"
    can_join = True
    separator = b"\n"

    def heading(self, source: Source) -> str:
        return f"{printable(source.path)}\n\n"

    def make(self, source: Source) -> Product:
        from ._report import report

        return Product(text_of(report(self.facts(source))))


class _Json(_Reflect):
    suffix = ".json"

    def make(self, source: Source) -> Product:
        return Product(f"{json.dumps(self.facts(source).to_dict(), indent=2)}\n".encode())


class _Header(_Reflect):
    suffix = ".h"

    def __init__(self, arguments: argparse.Namespace) -> None:
        super().__init__(arguments)
        self._template = arguments.symbol
        self._prefixes: dict[Source, str] = {}

    def plan(self, sources: list[Source]) -> list[Source]:
        from ._c_output import symbols_for

        symbols = symbols_for(sources, self._template, "{name}")
        self._prefixes = {source: symbol.strip("_") for source, symbol in symbols.items()}
        return sources

    def make(self, source: Source) -> Product:
        return self._header_of([source])

    def make_one_for_all(self, arguments: argparse.Namespace) -> Product:
        """Its programs share one set of names and types, so they are added one after another."""
        from ._batch.sources import find_sources

        sources = find_sources(arguments.inputs, arguments.glob, arguments.output).complete()
        return self._header_of(self.plan(list(dict.fromkeys(sources))))

    def _header_of(self, sources: list[Source]) -> Product:
        from ..reflection._c import Header

        header = Header()
        for source in sources:
            with blaming(source.path):
                header.add_program(self._prefixes[source], [self.facts(source)])
        return Product(header.text().encode(), [f"warning: {warning}" for warning in header.warnings])


_JOBS: dict[str, type[_Reflect]] = {"text": _Tables, "json": _Json, "c": _Header}

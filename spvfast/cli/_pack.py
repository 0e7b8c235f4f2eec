"""`spvfast pack`."""

import argparse
import os
from contextlib import closing

from .. import pack
from ..errors import Error
from ..module import Module
from ._batch import Source, add_batch_options
from ._batch.progress import Progress
from ._batch.sources import find_sources
from ._batch.targets import path_resolver
from ._batch.workers import in_parallel
from ._io import UsageError, load_input, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A module's name is its path within its folder, or its file name if it is given by itself."
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files or folders")
    parser.add_argument("-o", "--output", metavar="FILE", help="the pack, or - for standard output")
    parser.add_argument("--solid", action="store_true", help="make it smallest; opening it then decompresses it all")
    parser.add_argument(
        "--level", type=int, choices=range(1, 23), default=19, metavar="N", help="zstd's level, 1 to 22; default: 19"
    )
    parser.add_argument("--c-reader", action="store_true", help="make no pack, but print the C header that reads one")
    add_batch_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.c_reader:
        if arguments.inputs:
            raise UsageError("--c-reader takes no input, since the same header reads every pack")
        write_output(arguments.output or "-", pack.c_reader().encode(), only_if_changed=arguments.if_changed)
        return 0
    if not arguments.inputs or "-" in arguments.inputs:
        raise UsageError("name the files or folders to pack; standard input has no name to give a module")
    if arguments.output is None:
        raise UsageError("name the pack with -o; - is standard output")
    sources = _by_name(find_sources(arguments.inputs, arguments.glob, arguments.output).complete(), arguments.output)
    with Progress(len(sources), quiet=arguments.quiet) as progress:
        progress.totals = "no pack was written"
        modules = _load_all(sources, arguments.jobs, progress)
        if progress.failed:
            return progress.exit_code
        data = pack.to_bytes(modules, arguments.solid, level=arguments.level, workers=arguments.jobs)
        write_output(arguments.output, data, only_if_changed=arguments.if_changed)
        progress.totals = f"{sum(module.nbytes for module in modules.values()):,} bytes to {len(data):,}"
    return 0


def _by_name(sources: list[Source], output: str) -> dict[str, Source]:
    resolve = path_resolver()
    target = resolve(output)
    named: dict[str, Source] = {}
    for source in sources:
        name, origin = source.name.replace(os.sep, "/"), resolve(source.path)
        if origin == target:
            raise Error(f"the pack would overwrite the input {source.path}; choose another -o")
        first = named.setdefault(name, source)
        if first is not source and resolve(first.path) != origin:
            raise Error(f"{first.path} and {source.path} would both be named {name!r}; give a folder that holds both")
    return named


def _load_all(sources: dict[str, Source], jobs: int | None, progress: Progress) -> dict[str, Module]:
    modules = {}
    items = list(sources.values())
    with closing(in_parallel(_load_each, items, [item.size for item in items], jobs=jobs, is_native=True)) as outcomes:
        for (name, source), outcome in zip(sources.items(), outcomes, strict=True):
            if isinstance(outcome, Module):
                modules[name] = outcome
                progress.succeed()
            else:
                progress.fail(outcome, source.path)
    return modules


def _load_each(sources: list[Source]) -> list[Module | Exception]:
    outcomes: list[Module | Exception] = []
    for source in sources:
        try:
            outcomes.append(load_input(source.path))
        except (Error, OSError) as error:
            outcomes.append(error)
    return outcomes

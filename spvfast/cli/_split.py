"""`spvfast split`."""

import argparse
import os
import re
import sys
from collections import Counter
from contextlib import closing
from functools import partial

from ..enums import Op
from ..errors import Error, ValidationError
from ..module import Module
from ..passes import ExtractEntryPoint
from ._batch import Source, add_batch_options
from ._batch.progress import Progress
from ._batch.running import write_in_tree
from ._batch.sources import find_sources
from ._batch.targets import file_identity, path_resolver
from ._batch.workers import in_parallel
from ._io import UsageError, load_input, text_of, write_output

_LONGEST_STEM = 120
_DEVICE_NAME = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # Windows has no files of these names.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With several files or a folder, the parts of each file go into a folder that is named after it."
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files or folders; default: standard input")
    parser.add_argument("-o", "--output", default=".", metavar="FOLDER", help="default: the current folder")
    parser.add_argument("--rename", metavar="NAME", help="give each entry point this name, such as main")
    add_batch_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.output == "-":
        raise UsageError("-o names a folder here; `spvfast opt --extract-entry-point` writes one to standard output")
    inputs = arguments.inputs or ["-"]
    found = find_sources(inputs, arguments.glob, arguments.output)
    is_batch = len(inputs) > 1 or os.path.isdir(inputs[0])
    splitter = _Splitter(arguments, found.sources)
    with Progress(len(found.sources), quiet=True) as progress:
        for error in found.unreadable:
            progress.fail(error)
        for source in found.sources:
            try:
                splitter.split(source, _folder_for(source) if is_batch else "")
            except BrokenPipeError:
                raise
            except (Error, OSError) as error:
                progress.fail(error, source.path)
    return progress.exit_code


def _folder_for(source: Source) -> str:
    stem, suffix = os.path.splitext(source.name)
    return stem if suffix == ".spv" else f"{source.name}.parts"


class _Splitter:
    def __init__(self, arguments: argparse.Namespace, sources: list[Source]) -> None:
        self._arguments = arguments
        self._resolve = path_resolver()
        self._inputs = {file_identity(source.path) for source in sources if source.path != "-"} - {None}
        self._written: dict[str, Source] = {}

    def split(self, source: Source, subfolder: str) -> None:
        """Each part is written as soon as it is made, so that only a few are in memory at a time."""
        arguments, module = self._arguments, load_input(source.path)
        entries = _entry_points(module)
        paths = [os.path.join(arguments.output, subfolder, name) for name in _file_names(entries)]
        self._claim(paths, source)
        work, sizes = partial(_extract, module, arguments.rename), [module.nbytes] * len(entries)
        with closing(in_parallel(work, entries, sizes, jobs=arguments.jobs, is_native=True)) as parts:
            for path, part in zip(paths, parts, strict=True):
                write_in_tree(path, part, only_if_changed=arguments.if_changed)
                if not arguments.quiet and sys.__stdout__ is not None:
                    write_output("-", text_of([path]))

    def _claim(self, paths: list[str], source: Source) -> None:
        for path in paths:
            if file_identity(path) in self._inputs:
                raise ValidationError(f"{path} would overwrite the input; choose another folder with -o")
            if (first := self._written.setdefault(self._resolve(path), source)) != source:
                raise ValidationError(f"{path} already holds a part of {first.path}")


def _entry_points(module: Module) -> list[tuple[str, object]]:
    """The name and stage of each. A fault among them is found now, before any part is written."""
    entries = [(str(entry.operands[2]), entry.operands[0]) for entry in module.find(Op.EntryPoint)]
    if not entries:
        raise ValidationError("the module has no entry point, so there is nothing to split")
    (name, stage), count = Counter(entries).most_common(1)[0]
    if count > 1:
        raise ValidationError(f"{count} entry points match {name!r} ({stage}), but a valid module has only one")
    return entries


def _extract(module: Module, rename: str | None, entries: list[tuple[str, object]]) -> list[bytes]:
    return [ExtractEntryPoint(name, str(stage), rename)(module).to_bytes() for name, stage in entries]


def _file_names(entries: list[tuple[str, object]]) -> list[str]:
    """A name each that is safe, and differs from the others on any file system."""
    stems = [_safe_stem(name) for name, _ in entries]
    stem_counts = Counter(stem.lower() for stem in stems)
    seen: Counter[str] = Counter()
    names = []
    for stem, (_, stage) in zip(stems, entries, strict=True):
        name = stem if stem_counts[stem.lower()] == 1 else f"{stem}.{str(stage).lower()}"
        seen[name.lower()] += 1
        names.append(f"{name}.spv" if seen[name.lower()] == 1 else f"{name}.{seen[name.lower()]}.spv")
    return names


def _safe_stem(name: str) -> str:
    stem = re.sub(r"^-|[^A-Za-z0-9_-]+", "_", name)[:_LONGEST_STEM] or "_"
    return f"_{stem}" if _DEVICE_NAME.fullmatch(stem) else stem

"""`spvfast opt` on many files: find them, rewrite them in parallel and mirror them under the output directory."""

import argparse
import os
from pathlib import Path

from ..errors import Error
from ..module import Module
from ..pipeline import Pipeline
from ._io import UsageError
from ._output import Output
from ._progress import Progress


def rewrite_tree(pipeline: Pipeline, output: Output, inputs: list[str], arguments: argparse.Namespace) -> int:
    if arguments.output in (None, "-") or "-" in inputs:
        raise UsageError("a batch reads files, and writes them under the directory that -o names")
    if os.path.isfile(arguments.output):
        raise Error(f"{arguments.output} is a file, but a batch needs a directory for its output")
    sources = _sources_by_name(inputs, arguments.glob, Path(arguments.output))
    results = pipeline.imap(sources.values(), workers=arguments.jobs, on_error="return")
    with Progress(len(sources), quiet=arguments.quiet) as progress:
        for (name, source), result in zip(sources.items(), results, strict=True):
            if isinstance(result, Error):
                progress.fail(result, source)
            else:
                _write(output, result, source, arguments.output, name, progress)
    return 1 if progress.failed else 0


def _write(output: Output, module: Module, source: str, root: str, name: str, progress: Progress) -> None:
    target = os.path.join(root, name + output.suffix)
    try:
        size_before = os.path.getsize(source)
        if not os.path.isdir(folder := os.path.dirname(target)):
            os.makedirs(folder, exist_ok=True)
        progress.succeed(size_before, module.nbytes, written=output.write(module, name, target))
    except OSError as error:
        progress.fail(error, source)


def _sources_by_name(inputs: list[str], pattern: str, destination: Path) -> dict[str, str]:
    """Each file to read, by its path under the output directory."""
    sources: dict[str, str] = {}
    for given in inputs:
        names = _matches(Path(given), pattern, destination) if os.path.isdir(given) else None
        for name in names or [os.path.basename(given)]:
            source = os.path.join(given, name) if names else given
            if sources.setdefault(name, source) != source:
                raise Error(f"{sources[name]} and {source} would both be written to {destination / name}")
    return sources


def _matches(folder: Path, pattern: str, destination: Path) -> list[str]:
    if not Path(pattern).parts or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
        raise UsageError(f"--glob needs a pattern within the directory, not {pattern!r}")
    # An output directory inside the input holds the results of an earlier run.
    inside = destination.resolve().is_relative_to(folder.resolve())
    earlier = f"{destination.resolve().relative_to(folder.resolve())}{os.sep}" if inside else ()
    names = sorted(name for name in _files(folder, pattern) if not name.startswith(earlier))
    if not names:
        raise Error(f"no file in {folder} matches {pattern}; --glob sets the pattern")
    return names


def _files(folder: Path, pattern: str) -> list[str]:
    depth = len(folder.parts)
    try:
        return [os.sep.join(path.parts[depth:]) for path in folder.glob(pattern) if not path.is_dir()]
    except ValueError as error:
        raise UsageError(f"--glob {pattern!r}: {error}") from None

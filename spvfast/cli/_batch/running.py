"""Run a job on many files. Its products go into a folder that mirrors the inputs, or one after another into a file."""

import argparse
import os
from collections.abc import Callable
from contextlib import closing

from ..._support.files import write_file
from .._io import UsageError, write_output
from .job import Job, Product, Source
from .options import names_a_folder
from .progress import Progress
from .sources import Found, find_sources
from .targets import plan_targets
from .workers import in_parallel


def run_batch(job: Job, arguments: argparse.Namespace) -> int:
    if job.can_join and not names_a_folder(arguments):
        return _join(job, arguments)
    if arguments.output in (None, "-") or "-" in (arguments.inputs or ["-"]):
        raise UsageError("a batch reads files, and writes them under the directory that -o names")
    found = find_sources(arguments.inputs, arguments.glob, arguments.output)
    targets = plan_targets(job.plan(found.sources), arguments.output, job.output_name)

    def write(source: Source, data: bytes) -> bool:
        return write_in_tree(targets[source], data, only_if_changed=arguments.if_changed)

    with Progress(len(targets), quiet=arguments.quiet) as progress:
        _run(job, Found(list(targets), found.unreadable), write, arguments.jobs, progress)
    return progress.exit_code


def write_in_tree(path: str, data: bytes, *, only_if_changed: bool) -> bool:
    """Write a file, and make the folders that lead to it. Return False if it was left alone."""
    try:
        return write_file(path, data, only_if_changed=only_if_changed)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return write_file(path, data)


def _join(job: Job, arguments: argparse.Namespace) -> int:
    """Standard output gets each product as it comes. A file is written only if every input has given one."""
    found = find_sources(arguments.inputs, arguments.glob, arguments.output)
    sources, target = job.plan(found.sources), arguments.output or "-"
    parts: list[bytes] = []

    def write(source: Source, data: bytes) -> bool:
        part = (job.separator if parts else b"") + job.heading(source).encode() + data
        if target == "-":
            write_output("-", part)
        parts.append(b"" if target == "-" else part)
        return True

    with Progress(len(sources), quiet=True) as progress:
        _run(job, Found(sources, found.unreadable), write, arguments.jobs, progress, go_on_after=())
        if target != "-" and len(parts) == len(sources) and not found.unreadable:
            write_output(target, b"".join(parts), only_if_changed=arguments.if_changed)
    return progress.exit_code


def _run(
    job: Job,
    found: Found,
    write: Callable[[Source, bytes], bool],
    jobs: int | None,
    progress: Progress,
    go_on_after: tuple[type[OSError], ...] = (OSError,),
) -> None:
    """A failed write of one of the kinds `go_on_after` fails only its own file."""
    for error in found.unreadable:
        progress.fail(error)
    sizes = [source.size for source in found.sources]
    with closing(in_parallel(job.make_each, found.sources, sizes, jobs=jobs, is_native=job.is_native)) as outcomes:
        for source, outcome in zip(found.sources, outcomes, strict=True):
            if not isinstance(outcome, Product):
                progress.fail(outcome, source.path)
                continue
            try:
                written = write(source, outcome.data)
            except go_on_after as error:
                progress.fail(error, source.path)
                continue
            job.record(source, outcome)
            progress.tell(outcome.notes, source.path)
            if outcome.passed:
                progress.succeed(written=written)
            else:
                progress.fail()
    progress.tell(job.closing_notes())
    progress.totals = job.totals()

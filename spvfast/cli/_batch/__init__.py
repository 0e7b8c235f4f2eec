"""Do one job on a file, on many files or on trees of them. Every subcommand that reads files is built on this.

A subcommand calls `add_file_arguments`, describes its work as a `Job`, and hands that to `run_job`. One whose work is
not a product for each file can use the parts instead: `sources.find_sources`, `workers.in_parallel` and
`progress.Progress`. Those are imported only for a batch, since build systems start the command once per file.
"""

import argparse
import os

from .._io import UsageError, blaming, tell, write_output
from .job import Job, Outcome, Product, Source
from .options import add_batch_options, add_file_arguments, add_glob, add_if_changed, is_batch, names_a_folder

__all__ = [
    "Job",
    "Outcome",
    "Product",
    "Source",
    "add_batch_options",
    "add_file_arguments",
    "add_glob",
    "add_if_changed",
    "deliver",
    "is_batch",
    "names_a_folder",
    "run_job",
]


def run_job(job: Job, arguments: argparse.Namespace) -> int:
    """Do the job on each input that the arguments name, write what it makes, and return the exit code."""
    if is_batch(arguments):
        from .running import run_batch

        return run_batch(job, arguments)
    path, target = (arguments.inputs or ["-"])[0], arguments.output or job.default_output
    if target is None:
        raise UsageError("name the output with -o; - is standard output")
    [source] = job.plan([Source(path, os.path.basename(path))])
    with blaming(path):
        return deliver(job.make(source), path, target, arguments)


def deliver(product: Product, path: str | None, target: str, arguments: argparse.Namespace) -> int:
    """Write the only product of a run, say its notes about the input `path`, and return the exit code."""
    write_output(target, product.data, only_if_changed=arguments.if_changed)
    for note in product.notes:
        tell(note, path)
    return 0 if product.passed else 1

"""Decide where the products of a batch go, and make sure that none spoils another file of the batch."""

import os
from collections.abc import Callable
from functools import cache

from ...errors import Error
from .job import Source


def plan_targets(sources: list[Source], folder: str, name_of: Callable[[Source], str]) -> dict[Source, str]:
    """The path to write for each source. A file that links give several names is rewritten in place only once."""
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise Error(f"{folder} is a file, but a batch needs a directory for its output")
    resolve = path_resolver()
    origins = {source: resolve(source.path) for source in sources}
    writers: dict[str, Source] = {}
    targets = {}
    for source, origin in origins.items():
        target = os.path.join(folder, name_of(source))
        first = writers.setdefault(resolve(target), source)
        if first is source:
            targets[source] = target
        elif origins[first] != origin or targets[first] == target:
            raise Error(f"{first.path} and {source.path} would both be written to {target}")
    for source in targets:
        # Whether this source would be read before or after that write is a matter of timing.
        if (writer := writers.get(origins[source], source)) is not source:
            raise Error(f"the result for {writer.path} would overwrite the input {source.path}; choose another -o")
    return targets


def path_resolver() -> Callable[[str], str]:
    """`os.path.realpath`, but quick for many files in few folders."""
    real_folder = cache(os.path.realpath)

    def resolve(path: str) -> str:
        if os.path.islink(path):
            return os.path.realpath(path)
        folder, name = os.path.split(path)
        return os.path.join(real_folder(folder), name)

    return resolve


def file_identity(path: str) -> tuple[int, int] | None:
    """What all the names of one file have in common. None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino

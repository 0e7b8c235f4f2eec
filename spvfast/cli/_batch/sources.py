"""Find the files that the inputs of a batch stand for."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

from ...errors import Error
from .._io import UsageError
from .job import Source


class Found(NamedTuple):
    sources: list[Source]
    unreadable: list[OSError]
    """The folders that might hold more."""

    def complete(self) -> list[Source]:
        """The sources, for work that is no good unless it has them all."""
        if self.unreadable:
            raise self.unreadable[0]
        return self.sources


def find_sources(inputs: list[str], pattern: str, output: str | None = None) -> Found:
    """Each file that is given, and the files in each folder that match the pattern, in order of their names.

    Links are followed. An `output` inside an input folder is left out, since it holds the results of an earlier run.
    """
    found = Found([], [])
    for given in inputs:
        if given == "-" or not os.path.isdir(given):
            found.sources.append(Source(given, os.path.basename(given), _size_of(given)))
            continue
        walk = _Walk(pattern, output)
        names = sorted(walk.files(given))
        if not names and not walk.unreadable:
            raise Error(f"no file in {given} matches {pattern}; --glob sets the pattern")
        found.sources.extend(Source(path := os.path.join(given, name), name, _size_of(path)) for name in names)
        found.unreadable.extend(walk.unreadable)
    return found


def _size_of(path: str) -> int | None:
    if path == "-":
        return None
    try:
        status = os.stat(path)
    except OSError:
        return 0  # Reading it will say what is wrong.
    return status.st_size if stat.S_ISREG(status.st_mode) else None


class _Walk:
    """pathlib's glob would pass in silence over folders that are unreadable or are links."""

    def __init__(self, pattern: str, output: str | None) -> None:
        parts = [part for part in pattern.replace(os.sep, "/").split("/") if part not in ("", ".")]
        if not parts or os.path.isabs(pattern) or ".." in parts:
            raise UsageError(f"--glob needs a pattern within the directory, not {pattern!r}")
        parts += ["*"] * (parts[-1] == "**")
        # None stands for "**", which matches any number of folders.
        self._parts = [
            None if part == "**" else re.compile(fnmatch.translate(os.path.normcase(part))) for part in parts
        ]
        self._output = None if output in (None, "-") else os.path.realpath(output)
        self.unreadable: list[OSError] = []

    def files(self, root: str) -> Iterator[str]:
        # Each folder comes with the parts of the pattern that its entries may match, and the real folders above it.
        pending: list[tuple[str, set[int], tuple[str, ...]]] = [("", self._from(0), (os.path.realpath(root),))]
        last = len(self._parts) - 1
        while pending:
            prefix, places, lineage = pending.pop()
            for entry in self._entries(os.path.join(root, prefix)):
                real = os.path.join(lineage[-1], entry.name)
                if real == self._output:
                    continue
                if not _is_folder(entry):
                    if last in places and self._matches(last, entry.name):
                        yield prefix + entry.name
                    continue
                real = os.path.realpath(real) if entry.is_symlink() else real
                # A link to a folder above leads only to files that are found anyway.
                if real not in lineage and real != self._output and (inner := self._inside(places, entry.name)):
                    pending.append((prefix + entry.name + os.sep, inner, (*lineage, real)))

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return list(entries)
        except OSError as error:
            self.unreadable.append(error)
            return []

    def _matches(self, place: int, name: str) -> bool:
        part = self._parts[place]
        return part is not None and part.match(os.path.normcase(name)) is not None

    def _from(self, place: int) -> set[int]:
        """This part, and those that follow it if it may match nothing."""
        return {place} | (self._from(place + 1) if self._parts[place] is None else set())

    def _inside(self, places: set[int], folder: str) -> set[int]:
        staying = [place for place in places if self._parts[place] is None]
        moving = [place + 1 for place in places if place + 1 < len(self._parts) and self._matches(place, folder)]
        return set().union(*map(self._from, staying + moving))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False  # It is a link that cannot be followed. If it has a shader's name, reading it will say so.

"""What a subcommand tells the batch machinery about its work."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ..._support.named_tuple import NamedTuple
from ...errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias


class Source(NamedTuple):
    """One input."""

    path: str
    name: str
    """Its path within the tree that it was found in, or its base name if it was given by itself."""
    size: int | None = None
    """None if reading it may wait for another program, as with a pipe."""


class Product(NamedTuple):
    """What a job makes of one input."""

    data: bytes
    notes: Sequence[str] = ()
    """Lines for standard error. The input's path is put before each."""
    passed: bool = True
    """False makes the exit code 1, although the data is still written."""
    details: object = None
    """Anything that the job wants to get back in `Job.record`."""


Outcome: TypeAlias = Product | Exception


class Job:
    """The work of a subcommand. It must pickle, and `make` must write nothing: it may run in another process."""

    suffix = ".spv"
    """An output in a folder has its input's name, with this in place of `input_suffix`."""
    input_suffix = ".spv"
    default_output: str | None = "-"
    """Where the product of a single input goes without -o. None if -o is required."""
    can_join = False
    """Whether the products of a batch may follow one another in one file. If not, a batch needs a folder."""
    separator = b""
    """What stands between two joined products."""
    is_native = False
    """Whether threads can share the work. Work that holds the GIL for long is given to processes instead."""

    def plan(self, sources: list[Source]) -> list[Source]:
        """Called once with all the inputs, before any work. Return the sources that `make` is to get."""
        return sources

    def make(self, source: Source) -> Product:
        """Read one input and make its product, or raise an Error or OSError."""
        raise NotImplementedError

    def make_each(self, sources: list[Source]) -> list[Outcome]:
        """The product, or the failure, for each of a few inputs of a batch."""
        outcomes: list[Outcome] = []
        for source in sources:
            try:
                outcomes.append(self.make(source))
            except (Error, OSError, MemoryError) as error:
                outcomes.append(error)
        return outcomes

    def output_name(self, source: Source) -> str:
        """The path of a product within the output folder."""
        stem, suffix = os.path.splitext(source.name)
        return (stem if suffix == self.input_suffix else source.name) + self.suffix

    def heading(self, source: Source) -> str:
        """The text that stands before a product that is joined to others."""
        return ""

    def record(self, source: Source, product: Product) -> None:
        """Called in the main thread for each product of a batch, in order."""

    def closing_notes(self) -> list[str]:
        """Lines for standard error at the end of a batch."""
        return []

    def totals(self) -> str:
        """What a batch's closing summary says besides the counts of files."""
        return ""

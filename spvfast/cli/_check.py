"""`spvfast check`."""

import argparse
import json
import os
import re

from .._support.terminal import printable
from ..errors import ValidationError
from ..reflection import EntryPoint, ShaderStage, merge, reflect
from ..reflection._matching import graphics_stages
from ._batch import Job, Product, Source, add_file_arguments, deliver, names_a_folder, run_job
from ._interface_flags import add_specialize, spec_values
from ._io import UsageError, blaming, load_input, text_of
from ._report import layout_report

# The last word of a file's name, if it tells the stage. The files that differ only in it are one program.
_STAGE_WORD = re.compile(
    r"(?i)(?:(?:^|[._-])(?:vert|vertex|vs|frag|fragment|pixel|fs|ps)"
    r"|[._-](?:tesc|hs|tese|ds|geom|gs|task|as|mesh|ms|rgen|rahit|rchit|rmiss|rint|rcall))(?:\.[gh]lsl)?$"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The files are the stages of one pipeline. In a folder, each set of files such as a.vert.spv and a.frag.spv is"
        " one. The exit code is 1 if there is a conflict or a mismatch."
    )
    add_file_arguments(parser, default="standard output")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument(
        "--entry-point",
        action="append",
        default=[],
        metavar="NAME",
        help="take only the entry points of this name; may be repeated",
    )
    parser.add_argument("--include-unused", action="store_true", help="count resources that no entry point uses")
    add_specialize(parser)


def run(arguments: argparse.Namespace) -> int:
    job = _Check(arguments)
    if not any(map(os.path.isdir, arguments.inputs)):
        return deliver(job.make_from_files(arguments.inputs or ["-"]), None, arguments.output or "-", arguments)
    if arguments.json and not names_a_folder(arguments):
        raise UsageError("--json describes one program; for a tree, name a folder with -o, such as out/")
    return run_job(job, arguments)


class _Check(Job):
    can_join = True
    separator = b"\n"

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._values = spec_values(arguments.specialize)
        self._programs: dict[str, list[Source]] = {}
        self._unmatched = set(self._values)

    def plan(self, sources: list[Source]) -> list[Source]:
        """A source for each program, whose path is that of its files without their stages."""
        for source in sources:
            self._programs.setdefault(_program_of(source.path), []).append(source)
        return [Source(path, _program_of(files[0].name), _total_size(files)) for path, files in self._programs.items()]

    def output_name(self, source: Source) -> str:
        folder, name = os.path.split(source.name)
        return os.path.join(folder, f"{name}.layout".lstrip(".") + (".json" if self._arguments.json else ".txt"))

    def heading(self, source: Source) -> str:
        return printable(" ".join(file.path for file in self._programs[source.path])) + "\n\n"

    def make(self, source: Source) -> Product:
        entries, keys = self._entry_points([file.path for file in self._programs[source.path]])
        # A compute shader that only shares a file with other stages belongs to a pipeline of its own.
        others = [entry for entry in entries if entry.stage_flag != ShaderStage.COMPUTE]
        return self._check(others or entries)._replace(details=keys)

    def record(self, source: Source, product: Product) -> None:
        assert isinstance(product.details, set)
        self._unmatched -= product.details

    def closing_notes(self) -> list[str]:
        return [
            f"warning: --specialize {key} matched nothing in any file" for key in self._values if key in self._unmatched
        ]

    def make_from_files(self, paths: list[str]) -> Product:
        entries, keys = self._entry_points(paths)
        if absent := [key for key in self._values if key not in keys]:
            raise ValidationError(f"no stage has the specialization constant {absent[0]!r}")
        return self._check(entries)

    def _entry_points(self, paths: list[str]) -> tuple[list[EntryPoint], set[object]]:
        """The chosen entry points of these files, and the keys of --specialize that the files have."""
        entries, matched = [], set[object]()
        for path in dict.fromkeys(paths):
            with blaming(path):
                facts = reflect(load_input(path))
                keys = {key for constant in facts.spec_constants for key in (constant.id, constant.name)}
                if values := {key: value for key, value in self._values.items() if key in keys}:
                    facts = reflect(facts.module, values)
                if not facts.entry_points:
                    raise ValidationError("the module has no entry point, so there is nothing to check")
            entries += facts.entry_points
            matched |= values.keys()
        names = self._arguments.entry_point
        if absent := set(names) - {entry.name for entry in entries}:
            raise ValidationError(f"there is no entry point {min(absent)!r}")
        return [entry for entry in entries if not names or entry.name in names], matched

    def _check(self, entries: list[EntryPoint]) -> Product:
        layout = merge(entries, include_unused=self._arguments.include_unused)
        problems = [str(problem) for problem in layout.conflicts + layout.mismatches]
        if self._arguments.json:
            data = f"{json.dumps(layout.to_dict(), indent=2)}\n".encode()
        else:
            data = text_of(layout_report(entries, layout))
        return Product(data, [*problems, *_not_compared(entries)], passed=not problems)


def _program_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, _STAGE_WORD.sub("", name.removesuffix(".spv")))


def _total_size(files: list[Source]) -> int | None:
    sizes = [file.size for file in files]
    return None if None in sizes else sum(filter(None, sizes))


def _not_compared(entries: list[EntryPoint]) -> list[str]:
    """A clean result must not pass for more than it is."""
    stages = graphics_stages(entries)
    flags = {entry.stage_flag for entry in entries}
    if {ShaderStage.VERTEX, ShaderStage.MESH} <= flags:
        return ["note: no pipeline has both a vertex and a mesh stage, so only the layout is checked"]
    repeated = [stage for stage in stages if len(stage) > 1 and len(stages) > 1]
    return [
        f"note: there are {len(stage)} {stage[0].stage} stages, so they are not compared with the others"
        for stage in repeated
    ]

"""`spvfast bake`."""

import argparse
import os
import re
from contextlib import closing

from .. import pack
from .._bake.catalogue import Catalogue
from .._bake.header import make_header
from .._bake.recipe import Choice, Program, read_recipe
from .._bake.variants import Baker
from ..errors import Error
from ._batch.options import add_jobs
from ._batch.progress import Progress
from ._batch.running import write_in_tree
from ._batch.workers import in_parallel
from ._io import UsageError

_MOST_COMPLAINTS = 10
_ASSUMED_BYTES = 1 << 12  # The work on a variant, in the terms of `in_parallel`.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "For shaders.toml it writes shaders.pack, shaders.h and the depfile shaders.d, and leaves alone any of them"
        " whose bytes are right. If a variant fails, it writes nothing."
    )
    parser.add_argument("recipe", metavar="RECIPE", help="a TOML file that lists the programs")
    parser.add_argument("-o", "--output", metavar="FOLDER", help="where the outputs go; default: beside the recipe")
    parser.add_argument(
        "--shaders", metavar="FOLDER", help="where the recipe's paths start; default: beside the recipe"
    )
    add_jobs(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar or summary")


def run(arguments: argparse.Namespace) -> int:
    folder, name = os.path.split(arguments.recipe)
    stem, suffix = os.path.splitext(name)
    if suffix.lower() in (".pack", ".h", ".d") or "-" in (arguments.recipe, arguments.output):
        raise UsageError("bake reads a file such as shaders.toml, and writes three files into a folder")
    pack_path, header_path, depfile_path = (
        os.path.join(arguments.output or folder, stem + ending) for ending in (".pack", ".h", ".d")
    )
    recipe = read_recipe(arguments.recipe, folder if arguments.shaders is None else arguments.shaders)
    inputs = [arguments.recipe, *(stage.path for program in recipe.programs for stage in program.stages)]
    depfile = _depfile([pack_path, header_path], inputs)
    choices = [program.choices() for program in recipe.programs]
    for program, its_choices in zip(recipe.programs, choices, strict=True):
        if not its_choices:
            program.node.table()["exclude"].refuse("it leaves no variant")
    with Progress(sum(map(len, choices)), quiet=arguments.quiet, unit="variant") as progress:
        catalogues = _bake(recipe.programs, choices, arguments.jobs, progress)
        if progress.failed:
            return 1
        header = make_header(catalogues)
        modules = {name: module for catalogue in catalogues for name, module in catalogue.modules().items()}
        packed = pack.to_bytes(modules, recipe.solid, level=recipe.level, workers=arguments.jobs)
        outputs = {pack_path: packed, header_path: header.text().encode(), depfile_path: depfile}
        written = [write_in_tree(path, data, only_if_changed=True) for path, data in outputs.items()]
        progress.tell(f"warning: {warning}" for warning in dict.fromkeys(header.warnings))
        count = f"{len(modules):,} module{'s' * (len(modules) != 1)}"
        progress.totals = f"{count}, {len(packed):,} bytes{'' if any(written) else ', up to date'}"
    return 0


def _bake(
    programs: list[Program], choices: list[dict[int, Choice]], jobs: int | None, progress: Progress
) -> list[Catalogue]:
    """Many variants may fail for one reason, so each reason is told once."""
    catalogues = [Catalogue(program, next(iter(it.values()))) for program, it in zip(programs, choices, strict=True)]
    reasons = set[tuple[int, str]]()
    places = [place for its_choices in choices for place in its_choices]
    items = [(position, choice) for position, its_choices in enumerate(choices) for choice in its_choices.values()]
    outcomes = in_parallel(Baker(programs), items, [_ASSUMED_BYTES] * len(items), jobs=jobs, is_native=False)
    with closing(outcomes):
        for (position, choice), place, outcome in zip(items, places, outcomes, strict=True):
            if not isinstance(outcome, Error):
                catalogues[position].add(place, outcome)
                progress.succeed()
            elif (position, str(outcome)) in reasons:
                progress.fail()
            else:
                reasons.add((position, str(outcome)))
                values = programs[position].describe(choice)
                progress.fail(programs[position].node.error(f"for {values}: {outcome}" if values else str(outcome)))
                if len(reasons) == _MOST_COMPLAINTS:
                    progress.tell([f"stopped after {_MOST_COMPLAINTS} failures"])
                    break
    return catalogues


def _depfile(targets: list[str], inputs: list[str]) -> bytes:
    """One rule in the syntax that Make, Ninja and CMake read."""

    def escaped(path: str) -> str:
        if re.search("[\n\r]", path):
            raise Error(f"a depfile cannot name {path!r}, because it has a line break")
        return re.sub("[ #]", r"\\\g<0>", path.replace(os.sep, "/")).replace("$", "$$")

    listed = "".join(f" \\\n  {escaped(path)}" for path in dict.fromkeys(inputs))
    return os.fsencode(f"{' '.join(map(escaped, targets))}:{listed}\n")

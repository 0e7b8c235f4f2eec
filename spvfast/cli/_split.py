"""`spvfast split`."""

import argparse
import os
import re
from collections import Counter

from .._support.terminal import printable
from ..enums import Op
from ..errors import ValidationError
from ..passes import ExtractEntryPoint
from ._io import UsageError, blaming, load_input, write_output

_LONGEST_STEM = 120
_DEVICE_NAME = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # Windows has no files of these names.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="-", metavar="FILE", help="a binary; default: standard input")
    parser.add_argument("-o", "--output", default=".", metavar="FOLDER", help="default: the current folder")
    parser.add_argument("--rename", metavar="NAME", help="give each entry point this name, such as main")


def run(arguments: argparse.Namespace) -> int:
    if arguments.output == "-":
        raise UsageError("-o names a folder here; `spvfast opt --extract-entry-point` writes one to standard output")
    module = load_input(arguments.input)
    entries = [(str(entry.operands[2]), entry.operands[0]) for entry in module.find(Op.EntryPoint)]
    with blaming(arguments.input):
        if not entries:
            raise ValidationError("the module has no entry point, so there is nothing to split")
        paths = [os.path.join(arguments.output, name) for name in _file_names(entries)]
        _protect(arguments.input, paths)
        parts = [ExtractEntryPoint(name, str(stage), arguments.rename)(module) for name, stage in entries]
    os.makedirs(arguments.output, exist_ok=True)
    for path, part in zip(paths, parts, strict=True):
        write_output(path, part.to_bytes())
        write_output("-", f"{printable(path)}\n".encode())
    return 0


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


def _protect(source: str, paths: list[str]) -> None:
    for path in paths:
        if source != "-" and os.path.exists(path) and os.path.samefile(source, path):
            raise ValidationError(f"{path} would overwrite the input; choose another folder with -o")

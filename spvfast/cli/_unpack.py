"""`spvfast unpack`."""

import argparse
import os
from pathlib import PurePath

from .. import pack
from .._support.wording import listing
from ..errors import Error
from ._batch import add_if_changed
from ._batch.progress import Progress
from ._batch.running import write_in_tree
from ._batch.targets import file_identity, path_resolver
from ._io import UsageError, blaming, read_input, text_of, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A module's name is its path in the folder. One that would lead out of the folder is refused."
    parser.add_argument("pack", metavar="PACK", help="a file, or - for standard input")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the modules to write; default: all")
    parser.add_argument(
        "-o", "--output", default=".", metavar="FOLDER", help="default: the current folder; - prints a single module"
    )
    parser.add_argument("--list", action="store_true", help="print the names instead")
    add_if_changed(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar or summary")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.pack
    with blaming(path), pack.open(read_input(path) if path == "-" else path) as modules:
        names = list(dict.fromkeys(arguments.names or modules))
        if missing := [name for name in arguments.names if name not in modules]:
            raise Error(f"the pack has no module named {listing(map(repr, missing))}; --list shows its names")
        if arguments.list:
            write_output("-", text_of(names))
        elif arguments.output != "-":
            return _write_all(modules, names, arguments)
        elif len(names) == 1:
            write_output("-", modules[names[0]].to_bytes())
        else:
            raise UsageError(f"standard output takes one module, not {len(names)}; name it, or give -o a folder")
    return 0


def _write_all(modules: pack.Pack, names: list[str], arguments: argparse.Namespace) -> int:
    folder = _Folder(arguments.output, arguments.pack)
    with Progress(len(names), quiet=arguments.quiet) as progress:
        for name in names:
            try:
                written = folder.write(name, modules[name].to_bytes(), arguments.if_changed)
            except (Error, OSError) as error:
                progress.fail(error, arguments.pack)
            else:
                progress.succeed(written=written)
    return progress.exit_code


class _Folder:
    """Where the modules go. Names come from the pack, so they may be anything."""

    def __init__(self, path: str, pack_path: str) -> None:
        if os.path.exists(path) and not os.path.isdir(path):
            raise Error(f"{path} is a file, but -o must name a folder")
        self._path, self._resolve = path, path_resolver()
        self._real_path = os.path.realpath(path)
        # Files are known by their identity, since a file system may take two names for the same.
        self._taken = {} if pack_path == "-" else {file_identity(pack_path): "the pack itself"}

    def write(self, name: str, data: bytes, only_if_changed: bool) -> bool:
        path = os.path.join(self._path, name)
        parts = name.replace(os.sep, "/").split("/")
        is_plain = not PurePath(name).anchor and not any(part in ("", ".", "..") for part in parts)
        if not is_plain or not PurePath(self._resolve(path)).is_relative_to(self._real_path):
            raise Error(f"the name {name!r} is not a path within {self._path}; `-o -` with that name prints the module")
        if holder := self._taken.get(file_identity(path)):
            raise Error(f"the module {name!r} would overwrite {holder}")
        if written := write_in_tree(path, data, only_if_changed=only_if_changed):
            self._taken[file_identity(path)] = f"the module {name!r}"
        return written

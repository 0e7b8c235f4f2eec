"""Parse a subcommand's arguments, which may come from `@FILE` too."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterator
from functools import partial

from .. import __version__
from .._support.files import read_file
from ..errors import Error
from ._io import UsageError, blaming, write_error, write_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DEEPEST_FILE = 32
_SHELL_EXPANDS_WILDCARDS = os.name != "nt"


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A later flag would make today's abbreviations ambiguous. And argparse makes a formatter to check each
        # argument, for which it would import shutil to measure the terminal.
        super().__init__(allow_abbrev=False, formatter_class=partial(argparse.HelpFormatter, width=80), **options)
        self.add_argument("--version", action="version", version=f"spvfast {__version__}")

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()

    def _print_message(self, message: str, file: Any = None) -> None:
        """argparse would hide that the help could not be written."""
        if file is sys.stdout:
            write_text(sys.stdout, message)
        else:
            write_error(message)


def parse(parser: Parser, words: list[str], command: object) -> argparse.Namespace:
    """The command's module may have `respell(words)` to rewrite them first, and `explain_unknown(words)`."""
    explain_unknown = getattr(command, "explain_unknown", None)
    lists_files = any(map(_is_argument_file, words))
    words = list(getattr(command, "respell", iter)(list(_expand(words, 0))))
    # Intermixed parsing loses a "--", so the paths behind one are made to look like no flag.
    if "--" in words:
        end = words.index("--")
        words = words[:end] + [f"./{path}" if path[:1] == "-" and path[1:] else path for path in words[end + 1 :]]
    arguments, unknown = parser.parse_known_args(words)
    if unknown:  # Perhaps flags stand between the inputs. Allowing for that is slower.
        arguments, unknown = parser.parse_known_intermixed_args(words)
    if getattr(arguments, "output", None) == "":
        raise UsageError("the path behind -o is empty")
    if unknown:
        raise UsageError(explain_unknown(unknown) if explain_unknown else f"unknown argument {unknown[0]}")
    if lists_files and getattr(arguments, "inputs", None) == []:
        # A list of files that came out empty must not leave a build waiting on its terminal.
        raise UsageError("no input is given, not in an @FILE either; - is standard input")
    if not _SHELL_EXPANDS_WILDCARDS and hasattr(arguments, "inputs"):
        arguments.inputs = [path for given in arguments.inputs for path in _matching_paths(given)]
    return arguments


def _matching_paths(given: str) -> list[str]:
    """No file name on Windows has * or ? in it, but many have brackets. A long path starts with a ? of its own."""
    if not any(sign in given.removeprefix("\\\\?\\") for sign in "*?"):
        return [given]
    import glob

    if found := sorted(glob.glob(given.replace("[", "[[]"))):
        return found
    raise Error(f"{given}: no file matches")


def _is_argument_file(word: str) -> bool:
    """A file whose own name starts with @ is an ordinary input."""
    return word[:1] == "@" and os.path.exists(word[1:]) and not os.path.isdir(word[1:]) and not os.path.exists(word)


def _expand(words: list[str], depth: int) -> Iterator[str]:
    for position, word in enumerate(words):
        if word == "--":
            yield from words[position:]
            return
        if not _is_argument_file(word):
            yield word
        elif depth == _DEEPEST_FILE:
            raise UsageError(f"{word} includes itself, or is nested more than {_DEEPEST_FILE} deep")
        else:
            yield from _expand(words_in(word[1:]), depth + 1)


def words_in(path: str, *, comments: bool = False) -> list[str]:
    with blaming(path):
        text = read_file(path).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise UsageError(f"@{path} holds zero bytes, so it is a binary or UTF-16; it must be text in UTF-8")
    words = []
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        try:
            words += _words_of(line.partition(" #")[0].strip() if comments else line.strip())
        except ValueError as error:
            raise UsageError(f"@{path}, line {number}: {str(error).lower()}") from None
    return words


def _words_of(line: str) -> list[str]:
    """`find` and `ls` list one path on each line, without quotes. Build tools quote as a shell does."""
    import shlex

    if os.path.lexists(line):
        return [line]
    if line.startswith("#"):
        return []
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.sep == "\\":
        words.escape = ""
    return list(words)

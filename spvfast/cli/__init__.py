"""The `spvfast` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments) -> int`. Only the one that is asked for
is imported, since build systems start the command once per file.
"""

import argparse
import os
import sys
from importlib import import_module

from .. import __version__
from ..errors import Error
from ._io import UsageError, complain

__all__ = ["main"]

# Name: (module, summary)
_COMMANDS = {
    "opt": ("_opt", "run passes on a module or on a tree of them"),
    "link": ("_link", "link modules into one"),
    "split": ("_split", "write a module for each entry point"),
    "reflect": ("_reflect", "show a shader's interface"),
    "harden": ("_harden", "add bounds checks and other guards to a shader"),
    "wgsl": ("_wgsl", "translate a shader to WGSL"),
    "dis": ("_dis", "show a module as assembly text"),
    "as": ("_as", "make a module of assembly text"),
    "cfg": ("_cfg", "draw the control flow as a Graphviz graph"),
    "diff": ("_diff", "compare two modules, whatever numbers their ids have"),
    "info": ("_info", "summarise modules"),
}


def main(argv: list[str] | None = None) -> int:
    """Run the command. The exit code is 0 for success, 1 for bad input and 2 for bad usage."""
    _open_missing_streams()
    words = sys.argv[1:] if argv is None else argv
    name = words[0] if words and words[0] in _COMMANDS else _overview().parse_args(words[:1]).command
    module, summary = _COMMANDS[name]
    command = import_module(f"{__name__}.{module}")
    parser = argparse.ArgumentParser(prog=f"spvfast {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    parser.allow_abbrev = False  # A later flag would make today's abbreviations ambiguous.
    command.add_arguments(parser)
    try:
        code: int = command.run(_parse(parser, words[1:], getattr(command, "explain_unknown", None)))
        sys.stdout.flush()
    except UsageError as error:
        parser.error(str(error))
    except BrokenPipeError:
        # The reader has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Error, OSError, MemoryError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return code


def _open_missing_streams() -> None:
    """A service or a windowed program may start us without them."""
    for name, mode in [("stdin", "r"), ("stdout", "w"), ("stderr", "w")]:
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _parse(parser: argparse.ArgumentParser, words: list[str], explain_unknown: object) -> argparse.Namespace:
    # Intermixed parsing loses a "--", so the paths behind one are made to look like no flag.
    if "--" in words:
        end = words.index("--")
        words = words[:end] + [f"./{path}" if path[:1] == "-" and path[1:] else path for path in words[end + 1 :]]
    arguments, unknown = parser.parse_known_intermixed_args(words)
    if getattr(arguments, "output", None) == "":
        raise UsageError("the path behind -o is empty")
    if unknown:
        raise UsageError(explain_unknown(unknown) if callable(explain_unknown) else f"unknown argument {unknown[0]}")
    return arguments


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="spvfast", description="Read, rewrite and write SPIR-V.")
    parser.add_argument("--version", action="version", version=f"spvfast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser

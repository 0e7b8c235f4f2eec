"""The `spvfast` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments) -> int`. Only the one that is asked for
is imported, since build systems start the command once per file.
"""

import sys

from .._support.terminal import printable
from ..errors import Error
from ._arguments import Parser, parse
from ._io import UsageError, complain, open_missing_streams
from ._signals import unwinding_on_signals

__all__ = ["main"]

# Name: (module, summary)
_COMMANDS = {
    "opt": ("_opt", "run passes on a module or on a tree of them"),
    "val": ("_val", "check that modules are valid"),
    "link": ("_link", "link modules into one"),
    "split": ("_split", "write a module for each entry point"),
    "pack": ("_pack", "put many modules into one small file"),
    "unpack": ("_unpack", "take the modules out of a pack"),
    "reflect": ("_reflect", "show a shader's interface"),
    "check": ("_check", "check that stages work together, and show their pipeline layout"),
    "bake": ("_bake", "make the variants of programs, as a pack and a C header"),
    "harden": ("_harden", "add bounds checks and other guards to a shader"),
    "compile": ("_compile", "compile WGSL to a module"),
    "wgsl": ("_wgsl", "translate a shader to WGSL"),
    "dis": ("_dis", "show a module as assembly text"),
    "as": ("_as", "make a module of assembly text"),
    "cfg": ("_cfg", "draw the control flow as a Graphviz graph"),
    "diff": ("_diff", "compare two modules, whatever numbers their ids have"),
    "info": ("_info", "summarise modules"),
}


def main(argv: list[str] | None = None) -> int:
    """Run the command. The exit code is 0 for success, 1 for bad input and 2 for bad usage."""
    open_missing_streams()
    try:
        return unwinding_on_signals(lambda: _run(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        return 1  # The reader has had enough.
    except (Error, OSError, MemoryError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130


def _run(words: list[str]) -> int:
    name = words[0] if words and words[0] in _COMMANDS else _overview().parse_args(words[:1]).command
    module, summary = _COMMANDS[name]
    command = __import__(f"{__name__}.{module}", fromlist=["run"])
    parser = Parser(prog=f"spvfast {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    command.add_arguments(parser)
    parser.epilog = f"{parser.epilog or ''} @FILE stands for the arguments in that file."
    try:
        code: int = command.run(parse(parser, words[1:], command))
    except UsageError as error:
        parser.error("\n".join(map(printable, str(error).split("\n"))))
    return code


def _overview() -> Parser:
    parser = Parser(prog="spvfast", description="Read, rewrite and write SPIR-V.")
    parser.allow_abbrev = True
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser

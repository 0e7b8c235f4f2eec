"""The arguments that mean the same on every subcommand."""

import argparse
import os


def add_file_arguments(parser: argparse.ArgumentParser, *, default: str, pattern: str = "**/*.spv") -> None:
    """The inputs, -o and the options of a batch. `default` tells where the output goes without -o."""
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files or folders; default: standard input")
    parser.add_argument(
        "-o", "--output", help=f"a file, - for standard output, or a folder for a batch; default: {default}"
    )
    add_batch_options(parser, pattern)


def add_batch_options(parser: argparse.ArgumentParser, pattern: str = "**/*.spv") -> None:
    group = parser.add_argument_group("for build systems")
    add_glob(group, pattern)
    add_jobs(group)
    add_if_changed(group)
    group.add_argument("-q", "--quiet", action="store_true", help="show no progress bar or summary")


def add_glob(parser: argparse._ActionsContainer, pattern: str = "**/*.spv") -> None:
    parser.add_argument(
        "--glob", default=pattern, metavar="PATTERN", help=f"which files of a folder; default: {pattern}"
    )


def add_jobs(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("-j", "--jobs", type=_job_count, metavar="N", help="how many cores to use; default: all")


def add_if_changed(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--if-changed", action="store_true", help="leave an output alone if its bytes are right")


def is_batch(arguments: argparse.Namespace) -> bool:
    inputs = arguments.inputs
    return len(inputs) > 1 or any(map(_is_folder, inputs)) or _is_folder(arguments.output)


def names_a_folder(arguments: argparse.Namespace) -> bool:
    """Whether -o names a folder, for a batch whose products could also be joined in one file."""
    output = arguments.output
    if output in (None, "-") or os.path.exists(output) or _is_folder(output):
        return _is_folder(output)
    return any(map(_is_folder, arguments.inputs)) and not os.path.splitext(output)[1]


def _is_folder(path: str | None) -> bool:
    return path is not None and path != "-" and (path.endswith(("/", os.sep)) or os.path.isdir(path))


def _job_count(text: str) -> int:
    try:
        if (count := int(text)) >= 1:
            return count
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"it needs a whole number of at least 1, not {text!r}")

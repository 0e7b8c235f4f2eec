"""`spvfast link`."""

import argparse

from ..linker import link
from ._io import load_input, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="FILE", help="the binaries")
    parser.add_argument("-o", "--output", default="out.spv", metavar="FILE", help="default: out.spv")
    parser.add_argument("--create-library", action="store_true", help="keep the exports")
    parser.add_argument("--allow-partial-linkage", action="store_true", help="keep imports that nothing exports")
    parser.add_argument("--use-highest-version", action="store_true", help="accept inputs of different SPIR-V versions")
    # spirv-link's, so that scripts need no change. The result has the inputs' version, and its ids are always unique.
    parser.add_argument("--target-env", help=argparse.SUPPRESS)
    parser.add_argument("--verify-ids", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    linked = link(
        [load_input(path) for path in arguments.inputs],
        use_highest_version=arguments.use_highest_version,
        create_library=arguments.create_library,
        allow_partial_linkage=arguments.allow_partial_linkage,
        names=arguments.inputs,
    )
    write_output(arguments.output, linked.to_bytes())
    return 0

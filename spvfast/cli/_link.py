"""`spvfast link`."""

import argparse

from ..linker import link
from ._batch import add_glob, add_if_changed
from ._batch.sources import find_sources
from ._io import load_input, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="the binaries, or folders of them")
    parser.add_argument("-o", "--output", default="out.spv", metavar="FILE", help="default: out.spv")
    parser.add_argument("--create-library", action="store_true", help="keep the exports")
    parser.add_argument("--allow-partial-linkage", action="store_true", help="keep imports that nothing exports")
    parser.add_argument("--use-highest-version", action="store_true", help="accept inputs of different SPIR-V versions")
    add_glob(parser)
    add_if_changed(parser)
    # spirv-link's, so that scripts need no change. The result has the inputs' version, and its ids are always unique.
    parser.add_argument("--target-env", help=argparse.SUPPRESS)
    parser.add_argument("--verify-ids", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    paths = [source.path for source in find_sources(arguments.inputs, arguments.glob, arguments.output).complete()]
    linked = link(
        [load_input(path) for path in paths],
        use_highest_version=arguments.use_highest_version,
        create_library=arguments.create_library,
        allow_partial_linkage=arguments.allow_partial_linkage,
        names=paths,
    )
    write_output(arguments.output, linked.to_bytes(), only_if_changed=arguments.if_changed)
    return 0

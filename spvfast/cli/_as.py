"""`spvfast as`, which takes spirv-as's arguments."""

import argparse

from ..text import assemble
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._io import read_input

# The newest minor version of SPIR-V 1 that each environment takes.
ENVIRONMENTS = {
    **{f"spv1.{minor}": minor for minor in range(7)},
    "vulkan1.0": 0,
    "vulkan1.1": 3,
    "vulkan1.1spv1.4": 4,
    "vulkan1.2": 5,
    "vulkan1.3": 6,
    "vulkan1.4": 6,
    **{f"opencl{version}{profile}": 0 for version in ("1.2", "2.0", "2.1") for profile in ("", "embedded")},
    "opencl2.2": 2,
    "opencl2.2embedded": 2,
    **{f"opengl4.{minor}": 0 for minor in (0, 1, 2, 3, 5)},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, default="out.spv", pattern="**/*.spvasm")
    parser.add_argument(
        "--target-env",
        choices=ENVIRONMENTS,
        metavar="ENVIRONMENT",
        help="sets the version; default: what the header comment says, else the newest. One of: %(choices)s",
    )
    parser.add_argument("--preserve-numeric-ids", action="store_true", help="ids written as numbers keep them")
    parser.add_argument("--keep-bytes", action="store_true", help="take strings that are not UTF-8 byte for byte")


def run(arguments: argparse.Namespace) -> int:
    return run_job(_Assemble(arguments), arguments)


class _Assemble(Job):
    input_suffix = ".spvasm"
    default_output = "out.spv"
    is_native = True

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments

    def make(self, source: Source) -> Product:
        arguments, data = self._arguments, read_input(source.path)
        version = (1, ENVIRONMENTS[arguments.target_env]) if arguments.target_env else None
        text = data.decode(errors="surrogateescape") if arguments.keep_bytes else data
        return Product(assemble(text, version, arguments.preserve_numeric_ids).to_bytes())

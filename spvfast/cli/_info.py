"""`spvfast info`."""

import argparse
from collections.abc import Iterable

from .._support.terminal import printable
from ..enums import Op
from ..errors import Error
from ..grammar import generator_name
from ..module import Module
from ._io import complain, load_input, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", default=["-"], metavar="FILE", help="binaries; default: standard input")


def run(arguments: argparse.Namespace) -> int:
    code = 0
    for path in arguments.inputs:
        try:
            facts = _facts(load_input(path))
        except (Error, OSError) as error:
            complain(error, path)
            code = 1
            continue
        lines = [path, *(f"  {label:14}{value}" for label, value in facts.items() if value)]
        write_output("-", "".join(f"{printable(line)}\n" for line in lines).encode())
    return code


def _facts(module: Module) -> dict[str, object]:
    tool = generator_name(module.generator) or f"tool {module.generator >> 16}"
    return {
        "version": "SPIR-V {}.{}".format(*module.version),
        "generator": f"{tool}, version {module.generator & 0xFFFF}",
        "size": f"{module.nbytes:,} bytes, {len(module):,} instructions, id bound {module.bound:,}",
        "memory model": _listed(value for model in module.find(Op.MemoryModel) for value in model.operands),
        "capabilities": _listed(declared.operands[0] for declared in module.find(Op.Capability)),
        "extensions": _listed(declared.operands[0] for declared in module.find(Op.Extension)),
        "imports": _listed(declared.operands[0] for declared in module.find(Op.ExtInstImport)),
        "entry points": _listed(f"{entry.operands[2]} ({entry.operands[0]})" for entry in module.find(Op.EntryPoint)),
        "functions": len(module.find(Op.Function)),
    }


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))

"""`spvfast info`."""

import argparse
from collections.abc import Iterable

from ..enums import Op
from ..grammar import generator_name
from ..module import Module
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._io import load_input, text_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, default="standard output")


def run(arguments: argparse.Namespace) -> int:
    return run_job(_Summarise(), arguments)


class _Summarise(Job):
    suffix = ".info.txt"
    can_join = True

    def make(self, source: Source) -> Product:
        facts = _facts(load_input(source.path))
        return Product(text_of([source.path, *(f"  {label:14}{value}" for label, value in facts.items() if value)]))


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

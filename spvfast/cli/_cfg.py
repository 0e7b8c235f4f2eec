"""`spvfast cfg`."""

import argparse
from collections.abc import Iterator

from .._support.terminal import printable
from ..enums import Op
from ..module import Module
from ..structure import Block
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._io import load_input

# Graphviz refuses very long strings, and mangled names can be that long.
_LONGEST_NAME = 200
# Within a label a backslash starts an escape, and an ampersand an entity.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Solid edges are branches; dashed ones lead to a merge block, dotted ones to a continue target."
    add_file_arguments(parser, default="standard output")


def run(arguments: argparse.Namespace) -> int:
    return run_job(_Draw(), arguments)


class _Draw(Job):
    suffix = ".dot"
    can_join = True

    def heading(self, source: Source) -> str:
        return f"// {printable(source.path)}\n"

    def make(self, source: Source) -> Product:
        return Product("".join(f"{line}\n" for line in _graph(load_input(source.path))).encode())


def _graph(module: Module) -> Iterator[str]:
    entry_names = {entry.instruction.operands[1]: entry.name for entry in module.entry_points}
    yield "digraph {"
    yield "  node [shape=box];"
    for function in module.functions:
        if function.blocks:
            yield f"  subgraph cluster_{function.id} {{"
            yield f"    label={_label(function.id, function.name or entry_names.get(function.id))};"
            for block in function.blocks:
                yield f"    {block.id} [label={_label(block.id, module.name_of(block.id))}];"
                yield from (f"    {edge};" for edge in _edges(block))
            yield "  }"
    yield "}"


def _edges(block: Block) -> Iterator[str]:
    yield from (f"{block.id} -> {successor.id}" for successor in block.successors)
    if merge := block.merge:
        yield f"{block.id} -> {merge.operands[0]} [style=dashed]"
        if merge.opcode is Op.LoopMerge:
            yield f"{block.id} -> {merge.operands[1]} [style=dotted]"


def _label(id: int, name: str | None) -> str:
    shown = f" {printable(name[:_LONGEST_NAME])}{'...' * (len(name) > _LONGEST_NAME)}" if name else ""
    return f'"%{id}{shown.translate(_ESCAPES)}"'

"""The corpus's binaries that hold only vertex, fragment and compute shaders, by who made them."""

from functools import cache

import spvfast
from spvfast import ExecutionModel, Op

from . import corpus

# What the manifest's name for the generator holds. Three of Slang's binaries have its id in the wrong half.
PRODUCERS = {"glslang": "Glslang", "DXC": "spiregg", "Slang": "Slang", "rust-gpu": "rspirv"}
_STAGES = {ExecutionModel.Vertex, ExecutionModel.Fragment, ExecutionModel.GLCompute}


@cache
def vulkan_shaders(producer):
    """The bytes of each, by its relative path."""
    rows = [line.split("\t") for line in (corpus.folder() / "manifest.tsv").read_text().splitlines()]
    generators = {row[0]: "Slang" if row[4] == "Khronos" else row[4] for row in rows}
    made = {path: data for path, data in corpus.binaries().items() if PRODUCERS[producer] in generators[path]}
    return {path: data for path, data in made.items() if _stages(data) and _stages(data) <= _STAGES}


def _stages(data):
    return {entry_point.operands[0] for entry_point in spvfast.loads(data).find(Op.EntryPoint)}

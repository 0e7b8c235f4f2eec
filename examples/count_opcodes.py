"""Count the opcodes of every .spv file under a directory: `python count_opcodes.py DIRECTORY`."""

import sys
from pathlib import Path

import numpy as np

import spvfast
from spvfast import Op


def count_opcodes(directory: Path) -> dict[Op | int, int]:
    """How often each opcode occurs, the commonest first."""
    counts = np.zeros(2**16, np.int64)
    for path in directory.rglob("*.spv"):
        found = np.bincount(spvfast.load(path).opcodes)
        counts[: len(found)] += found
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    return {Op.from_u32(opcode) or opcode: int(counts[opcode]) for opcode in commonest}


if __name__ == "__main__":
    for opcode, count in count_opcodes(Path(sys.argv[1])).items():
        print(f"{count:10,}  {opcode}")

"""Modules that use every part of the format. They are in the stored packs, and they seed the fuzzer.

`python -m tests.pack.samples store` writes the stored packs of a new version of the format; those of earlier versions
stay as they are. `python -m tests.pack.samples seed FOLDER` writes inputs for fuzz_reader.c.
"""

import hashlib
import json
import sys
from pathlib import Path

import zstandard

import spvfast
from spvfast import Op, pack, passes
from tests.pack import by_the_book
from tests.support import corpus
from tests.support.tools import ROOT
from tests.support.words import binary, instruction

STORED = Path(__file__).with_name("stored")


def samples():
    modules = {path.name: spvfast.load(path) for path in sorted((ROOT / "examples" / "shaders").glob("*.spv"))}
    modules |= {
        f"compact/{name}": each.apply(passes.StripDebug(), passes.CompactIds()) for name, each in modules.items()
    }
    modules |= {f"cases/{name}": spvfast.loads(corpus.case(name)) for name in corpus.case_names()[::3]}
    constants = [instruction(Op.Constant, 1, id, id) for id in range(2, 800)]
    variables = [instruction(Op.Variable, 1, id, 7) for id in range(801, 841)]
    branches = [instruction(Op.Branch, id) for id in [*range(900, 920), *range(900, 920)]]
    stores = [instruction(Op.Store, 801 + step * 7 % 40, 2 + step * 37 % 798) for step in range(100)]
    function = [instruction(Op.Function, 1, 800, 0, 1), *variables, *branches, *stores]
    return modules | {
        "scattered ids": passes.CanonicalizeIds()(modules["blur.comp.spv"]),
        "the same again é": modules["blur.comp.spv"],
        "crowded": spvfast.loads(binary(*constants, *function)),
        "unknown": spvfast.loads(binary(instruction(60000, 2**32 - 1, b"text", *range(70)))),
    }


def store():
    modules, stem = samples(), f"version-{pack.FORMAT_VERSION}"
    digests = {name: hashlib.sha256(module).hexdigest() for name, module in modules.items()}
    with (STORED / f"{stem}.json").open("x") as file:
        print(json.dumps(digests, indent=0), file=file)
    pack.write(STORED / f"{stem}.pack", modules)
    pack.write(STORED / f"{stem}.solid.pack", modules, solid=True)


def seed(folder):
    modules = list(samples().values())
    inputs = [pack.to_bytes({str(name): modules[name % 6] for name in range(70)}, solid) for solid in (False, True)]
    for module in modules:
        inputs.append(pack.to_bytes({"7": module}, solid=True))
        _, count, index, shared, _ = by_the_book.parts(inputs[-1])
        [(_, _, size)], content = by_the_book.entries(index, count), zstandard.decompress(shared)
        inputs.append((len(content) - size).to_bytes(2, "little") + content)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, data in enumerate([*inputs, (STORED / "version-1.pack").read_bytes()]):
        Path(folder, f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    {"store": store, "seed": seed}[sys.argv[1]](*sys.argv[2:])

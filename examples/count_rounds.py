"""Make a shader count the rounds of each loop, in a buffer at set 7: count_rounds.py IN.spv OUT.spv"""

import itertools
import sys

import spvfast
from spvfast import backend, frontend, ir

module = spvfast.load(sys.argv[1])
shader = frontend.lift(module)
builder = ir.Builder(shader)
rounds, numbers = builder.storage("rounds", ir.Array(ir.u32), group=7), itertools.count()


def count(b: ir.Builder, site: ir.Site) -> None:
    if isinstance(site.node, ir.Loop):
        with site.at_start():
            b.atomic_add(rounds[next(numbers)], 1)


counting = ir.rewrite(shader, count, builder=builder)
backend.write(counting, backend.Options(version=module.version)).save(sys.argv[2])
print(next(numbers), "loops")

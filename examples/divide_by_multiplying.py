"""A pass of your own, with type annotations: `python divide_by_multiplying.py IN.spv OUT.spv`."""

import math
import sys

import spvfast
from spvfast import Instruction, Module, Op


def exact_reciprocal(module: Module, division: Instruction) -> float | None:
    """The reciprocal of the divisor, if that is a constant power of two. Multiplying by it gives the same result."""
    divisor = module.defining(division.operands[1])
    if divisor.opcode is not Op.Constant or module.defining(divisor.type_id).operands != (32,):
        return None
    value = module.value_of(divisor.id)
    assert isinstance(value, float)
    fraction, exponent = math.frexp(value)
    return 1 / value if abs(fraction) == 0.5 and abs(exponent) < 100 else None


def divide_by_multiplying(module: Module) -> Module:
    editor = module.edit()
    for division in module.find(Op.FDiv):
        if (reciprocal := exact_reciprocal(module, division)) is not None:
            with editor.replace(division):
                factor = editor.constant(division.type_id, reciprocal)
                editor.f_mul(division.type_id, division.operands[0], factor, id=division.id)
    return editor.finish()


if __name__ == "__main__":
    spvfast.load(sys.argv[1]).apply(divide_by_multiplying, spvfast.passes.EliminateDead()).save(sys.argv[2])

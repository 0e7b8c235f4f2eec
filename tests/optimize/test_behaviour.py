"""Generated programs give the same buffers and pixels on lavapipe before and after the optimiser."""

import os

import pytest

import spvfast
from spvfast import passes
from spvfast.passes._optimize import STAGES
from tests.support import behaviour, spirv_tools

IS_LONG = bool(os.environ.get("SPVFAST_LONG_TESTS"))
NUMBERS = range(400 if IS_LONG else 24)

# A stage by itself finds little to do in a compiler's raw output, so each also runs after those that come before it.
PARTS = {name: passes.Optimize(stages=[name]) for name in STAGES}
PARTS |= {f"up to {name}": passes.Optimize(stages=STAGES[: end + 1]) for end, name in enumerate(STAGES) if end}
PARTS["size"] = passes.Optimize("size", keep_interface=False, keep_bindings=False)
PARTS["twice"] = spvfast.Pipeline(passes.Optimize(), passes.Optimize())


def rewrites(number, sample):
    """The whole optimiser, and some of its parts. A short run takes turns with those."""
    module = spvfast.loads(sample.binary)
    yield "all", passes.Optimize()(module)
    for name in list(PARTS)[number % 3 :: 3] if IS_LONG else [list(PARTS)[number % len(PARTS)]]:
        yield name, PARTS[name](module)
    if IS_LONG or number % 2:
        yield "variant", spvfast.variants(module, [sample.specialization], then=passes.Optimize())[0]


@pytest.mark.parametrize("number", NUMBERS)
def test_a_generated_program_does_the_same(number):
    sample = behaviour.sample(number)
    for name, result in rewrites(number, sample):
        assert behaviour.difference(sample, result) is None, f"{sample} after {name!r}"


def swap_select(text):
    """If-conversion with the arms the wrong way round."""
    lines = [line.split() for line in text.splitlines()]
    swapped = ([*words[:-2], words[-1], words[-2]] if "OpSelect" in words else words for words in lines)
    return "\n".join(map(" ".join, swapped))


def drop_last_store(text):
    """A store to a buffer is taken for dead."""
    before, _, rest = text.rpartition("OpStore")
    return before + rest.partition("\n")[2]


def shift_signed(text):
    """A shift to the right is simplified as if its operand had a sign."""
    return text.replace("OpShiftRightLogical", "OpShiftRightArithmetic")


@pytest.mark.parametrize("broken_rule", [swap_select, drop_last_store, shift_signed])
def test_the_comparison_catches_a_broken_rule(broken_rule):
    def is_caught(sample):
        text = spirv_tools.disassemble(passes.Optimize()(spvfast.loads(sample.binary)))
        broken = spirv_tools.assemble(broken_rule(text), f"spv1.{sample.binary[5]}")
        spirv_tools.validate(broken)  # Only running it can show the fault.
        return behaviour.difference(sample, broken) is not None

    assert any(map(is_caught, behaviour.samples([0, 2, 5, 6])))

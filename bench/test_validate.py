"""Load and validate for Vulkan 1.3, against spirv-val in-process. test_growth.py has memory and more shapes."""

import pytest

import spvfast
from bench import peers
from bench.populations import POPULATIONS, vulkan_binaries
from tests.support import corpus, validity
from tests.support.operations import NO_LIMITS
from tests.validation import shapes

SETS = {
    "the corpus": (lambda: corpus.binaries().values(), 25),
    "under 128 KB": (vulkan_binaries, 25),
    "under 8 KB": (lambda: [data for data in vulkan_binaries() if len(data) < corpus.SMALL], 18),
    **{name: (make, 12.5) for name, make in POPULATIONS.items()},
}


def validate_all(binaries):
    def run():
        for data in binaries:
            spvfast.validate(spvfast.loads(data), "vulkan1.3")

    return run


@pytest.mark.parametrize("name", SETS)
def test_validate(race, name):
    make, must = SETS[name]
    binaries = [data for data in make() if validity.is_valid(data, "vulkan1.3")]
    peer = peers.validate_all(binaries, "vulkan1.3")
    race(f"load + validate / spirv-val, {name}", validate_all(binaries), peer, must=must)


@pytest.mark.parametrize("shape", shapes.AWKWARD, ids=lambda shape: shape.__name__)
def test_time_on_awkward_shapes(growth, shape):
    def run(count):
        module = spvfast.assemble(shape(count))
        return lambda: spvfast.validate(module, "vulkan1.3", **NO_LIMITS)

    growth(f"validate, {shape.__name__.replace('_', ' ')}, 3,000 to 30,000", run(3_000), run(30_000), most=15, rounds=5)

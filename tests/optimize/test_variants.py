import numpy as np
import pytest

import spvfast
from spvfast import passes
from tests.support import corpus, spirv_tools
from tests.support.optimizing import AS_SPIRV_OPT, large_family, peer_variant, small_family
from tests.support.tools import compile_glsl
from tests.support.vulkan import run_compute

OPTIMIZE = passes.Optimize(**AS_SPIRV_OPT)
GUARDED = """#version 450
layout(constant_id = 0) const uint STEP = 0;
layout(constant_id = 1) const bool TWICE = false;
layout(binding = 0) buffer Data { uint data[]; };
uint scaled(uint x) { return TWICE ? 2 * x : x; }
void main() { uint x = data[0]; if (STEP != 0) x += 64 / STEP; data[0] = scaled(x); data[1] /= STEP + 1; }"""


def bindings(module):
    return {(each.set, each.binding) for each in spvfast.reflect(module).descriptors}


@pytest.mark.parametrize(("family", "count"), [(small_family, 40), (large_family, 3)])
def test_variants_are_as_small_as_those_of_spirv_opt(family, count):
    binary, choices = family().binary, family().choices(count)
    ours = spvfast.variants(spvfast.loads(binary), choices, OPTIMIZE)
    theirs = [spvfast.loads(peer_variant(binary, values)) for values in choices]
    for variant, peer in zip(ours, theirs, strict=True):
        spirv_tools.validate(variant, "vulkan1.1")
        assert variant.nbytes <= 1.05 * peer.nbytes
        assert bindings(variant) <= bindings(peer)


def test_no_texture_is_left_that_the_defaults_rule_out():
    module = spvfast.loads(compile_glsl((corpus.CASES / "glsl" / "variant-idioms.frag").read_text(), "frag"))
    assert bindings(module)
    assert not bindings(spvfast.variants(module, [{}], OPTIMIZE)[0])
    assert not bindings(module.apply(passes.Specialize(freeze="all"), OPTIMIZE))


@pytest.mark.parametrize("then", [None, OPTIMIZE, [OPTIMIZE, passes.StripDebug()], lambda module: module])
def test_each_computes_what_the_driver_does_with_its_values(then):
    module, data = spvfast.loads(compile_glsl(GUARDED)), {0: np.uint32([5, 90])}
    choices = [{"STEP": step, 1: twice} for step in (0, 1, 8) for twice in (False, True)]
    results = spvfast.variants(module, iter(choices), then, workers=2)
    assert results == spvfast.variants(module, choices, then, workers=1)
    for values, variant in zip(choices, results, strict=True):
        expected = run_compute(module, data, specialization={0: np.uint32(values["STEP"]), 1: values[1]})[0]
        assert np.array_equal(run_compute(variant, data)[0], expected)


@pytest.mark.parametrize("then", [None, OPTIMIZE])
def test_an_error_names_its_variant(then):
    module = spvfast.loads(compile_glsl(GUARDED))
    with pytest.raises(spvfast.ValidationError, match=r"SpecId 0 \('STEP'\) = 4294967295, the divisor") as raised:
        spvfast.variants(module, [{0: 1}, {0: 2**32 - 1}], then)
    assert raised.value.__notes__ == ["in variant 1, {0: 4294967295}"]


def test_arguments():
    module = spvfast.loads(compile_glsl(GUARDED))
    assert spvfast.variants(module, []) == []
    with pytest.raises(TypeError, match="single dict"):
        spvfast.variants(module, {0: 1})
    with pytest.raises(TypeError, match="takes a Module"):
        spvfast.variants(module.to_bytes(), [{}])
    with pytest.raises(spvfast.Error, match="at least 1"):
        spvfast.variants(module, [{}], workers=0)

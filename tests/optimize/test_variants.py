import numpy as np
import pytest

import spvfast
from spvfast import Op, passes
from spvfast._variants import Template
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

# No value can make this one invalid, so its variants are filled into a stencil.
PLAIN = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(constant_id = 0) const uint STEP = 2;
layout(constant_id = 1) const bool TWICE = false;
layout(constant_id = 2) const int64_t WIDE = 1;
layout(constant_id = 3) const float SCALE = 1;
layout(constant_id = 4) const int16_t NARROW = 0s;
layout(binding = 0) buffer Data { uint data[]; };
const uvec2 PAIR = uvec2(STEP, STEP + 3);
void main() {
    if (STEP != 0) data[0] += 64 / STEP;
    if (TWICE) data[1] *= 2;
    data[2] = uint((WIDE * data[2]) >> 32) + uint(SCALE * data[3]) + uint(NARROW * int(data[3]));
    data[3] = PAIR[data[4]];
}"""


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


@pytest.mark.parametrize("numbering", [passes.CompactIds(), passes.CanonicalizeIds()], ids=["dense", "sparse"])
def test_variants_from_a_stencil_compute_what_the_driver_does(numbering):
    module, data = numbering(spvfast.loads(compile_glsl(PLAIN))), {0: np.uint32([5, 90, 3, 8, 1])}
    assert Template(module, (OPTIMIZE,))._stencil is not None
    rows = [(0, True, -(2**40), 0.5, -3), (8, False, 2**33 + 1, 4, 300), (1, True, 0, 0, 0)]
    kinds = np.uint32, bool, np.int64, np.float32, np.int16
    choices = [{spec_id: kinds[spec_id](value) for spec_id, value in enumerate(row)} for row in rows]
    for values, variant in zip(choices, spvfast.variants(module, choices, OPTIMIZE), strict=True):
        assert np.array_equal(run_compute(variant, data)[0], run_compute(module, data, specialization=values)[0])


def test_a_stencil_changes_no_variant_of_the_corpus():
    filled = 0
    for module in map(spvfast.loads, corpus.binaries().values()):
        if module.find(Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse) and module.entry_points:
            template, constants = Template(module, (OPTIMIZE,)), spvfast.reflect(module).spec_constants
            if template._stencil is not None:
                values = {it.id: not it.default if type(it.default) is bool else 3 for it in constants}
                with_stencil, template._stencil = template(values), None
                assert with_stencil == template(values)
                filled += 1
    assert filled >= 10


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

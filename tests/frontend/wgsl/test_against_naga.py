"""On other projects' WGSL and on generated WGSL, we accept, refuse and compute as naga does."""

import os
from contextlib import suppress

import numpy as np
import pytest

import spvfast
from spvfast import backend, frontend, ir
from tests.frontend.wgsl.programs import program
from tests.frontend.wgsl.reading import naga_accepts, written
from tests.frontend.wgsl.suite import mutant, texts
from tests.support import spirv_tools
from tests.support.programs import WGSL_FEATURES, generate
from tests.support.shaders import PRODUCERS, vulkan_shaders
from tests.support.vulkan import Uniform, run_compute
from tests.support.webgpu import run_wgsl

ROUNDS = int(os.environ.get("SPVFAST_WGSL_ROUNDS", "1"))
"""How many times as many mutants and programs to try. Above 1, the largest shaders of the corpus are included."""
NEED_ZEROED_ATOMICS = ("hello_synchronization", "workgroup-var-init", "successful_shader")
"""wgpu leaves workgroup memory as it finds it, and `run_wgsl` can zero only what holds no atomics."""
CLAMPED = backend.BoundsCheckPolicies.all(backend.BoundsCheckPolicy.Restrict)


def test_every_entry_point_of_the_suite_is_valid_for_vulkan():
    assert len(texts()) == 292
    for name, text in texts().items():
        module = frontend.parse_wgsl(text, file=name)
        for entry_point in module.entry_points:
            options = backend.Options(version=(1, 3), entry_point=entry_point.name, debug=True)
            assert spirv_tools.validation_error(backend.write(module, options).to_bytes(), "vulkan1.1") is None, name


@pytest.mark.parametrize("producer", PRODUCERS)
def test_all_that_is_printed_for_the_corpus_parses_back(producer):
    count = 0
    for name, data in vulkan_shaders(producer).items():
        if len(data) > 12_000 and ROUNDS == 1:
            continue
        try:
            module = frontend.lift(spvfast.loads(data))
            text, report = ir.to_wgsl_with_report(
                module, drop_point_size=True, drop_precise=True, drop_base_vertex=True
            )
        except spvfast.UnsupportedError:
            continue
        count += 1
        assert tuple(entry.name for entry in frontend.parse_wgsl(text, file=name).entry_points) == report.entry_points
    assert count > 100


def test_mutants_are_accepted_and_refused_as_by_naga():
    verdicts = []
    for text in map(mutant, range(600 * ROUNDS)):
        is_accepted = False
        with suppress(spvfast.Error):
            is_accepted = bool(written(text))
        verdicts.append((is_accepted, naga_accepts(text)))
    assert verdicts.count((True, True)) > 0.1 * len(verdicts)
    assert sum(ours == theirs for ours, theirs in verdicts) >= 0.98 * len(verdicts)


def buffers_for(module, index):
    """Small numbers for each buffer of an entry point, or None if it needs more than buffers of group 0."""
    resources = {}
    for handle in ir.validate(module).entry_points[index].global_uses:
        variable = module.global_variables[handle]
        if variable.binding:
            if variable.binding.group or not variable.ty.is_data:
                return None
            count = variable.ty.byte_size // 4 + (4 if variable.ty.is_sized else 8192)
            is_float = variable.ty.scalars == {ir.f32}
            numbers = np.random.default_rng(handle).integers(1, 4, count).astype(np.float32 if is_float else np.uint32)
            is_uniform = variable.space is ir.AddressSpace.Uniform
            resources[variable.binding.binding] = Uniform(numbers) if is_uniform else numbers
    return resources


def test_the_suites_compute_shaders_give_the_same_buffers():
    changed = 0
    for name, text in texts().items():
        module = frontend.parse_wgsl(text) if "@compute" in text and "read_write" in text else ir.Module()
        for index, entry_point in enumerate(module.entry_points):
            resources = entry_point.stage is ir.ShaderStage.Compute and buffers_for(module, index)
            if not resources or any(part in name for part in NEED_ZEROED_ATOMICS):
                continue
            spirv = written(text, entry_point=entry_point.name, bounds_check_policies=CLAMPED, overrides={})
            found = run_compute(spirv, resources, entry_point=entry_point.name)
            expected = run_wgsl(text, resources, entry_point=entry_point.name)
            assert {binding: data.tobytes() for binding, data in found.items()} == expected, name
            changed += any(isinstance(d, np.ndarray) and d.tobytes() != expected[b] for b, d in resources.items())
    assert changed >= 30


@pytest.mark.parametrize("seed", range(10 * ROUNDS))
def test_a_generated_text_gives_the_same_buffer(seed):
    text, numbers = program(seed), np.random.default_rng(seed).integers(-99, 99, 16, np.int32)
    assert run_compute(written(text), {0: numbers})[0].tobytes() == run_wgsl(text, {0: numbers})[0], text


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_a_generated_module_keeps_its_results_through_wgsl(seed):
    features = WGSL_FEATURES | {"row_major", "fall_through", "overrides", "f16", "f64", "int64"}
    generated = generate(seed, 2, frozenset(features), "Unchecked")
    spirv = written(ir.to_wgsl_with_report(generated.module)[0])
    generated.check(run_compute(spirv, generated.resources, specialization=generated.overrides))

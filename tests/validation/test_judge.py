"""The verdicts are spirv-val's: on the corpus, on its own tests' modules, on mutants and on random modules."""

import os
import random
from collections import Counter

import pytest

import spvfast
from spvfast import Op, backend, frontend
from spvfast._native.validate.validator import Validate, raw_findings
from tests.support import corpus, mutants, random_modules, spirv_tools, suite, validity
from tests.support.words import instruction

MUTANTS = int(os.environ.get("SPVFAST_MUTANTS", "4000"))

# The suite's invalid modules that spvfast accepts, each with the rule that it lacks.
ACCEPTED = {
    "val/val_modes_test/FPFastMathDefaultFastMathFastInCallTree2.spv": (
        "FPFastMathDefault also rules out Fast on a specialization constant that the entry point uses"
    ),
}
# Where spirv-val accepts a mutant that the specifications rule out: the start of our finding's text, and why.
SPIRV_VAL_MISSES = {
    "number-type: the signedness": "Signedness is 0 or 1, but spirv-val checks that only for some widths.",
    "member-offset: member": "spirv-val takes the offset 0xFFFFFFFF for one that is not known.",
    "missing-layout": "Vulkan wants a shader record laid out explicitly, but spirv-val does not look at it.",
    "missing-block": "Vulkan wants the buffer's own struct to be a Block, but spirv-val is content with an inner one.",
    "composite-size": "spirv-val does not count the constituents of an array whose length has 64 bits.",
    "operand-type": "spirv-val checks no operands of most vendors' instructions, or of those of device-side enqueue.",
    "result-type": "Nor does it check their result types.",
}


def first_error(data, env, **options):
    """The text of the first error that the validator finds, or None."""
    try:
        findings, _, _ = raw_findings(spvfast.loads(data), Validate(env, **options))
    except spvfast.ParseError as error:
        return f"parse: {error}"
    return next((text for _, is_error, text, _ in findings if is_error), None)


def with_version(data, minor):
    return data[:5] + bytes([minor]) + data[6:]


def without_linkage(data):
    return data.replace(b"".join(word.to_bytes(4, "little") for word in instruction(Op.Capability, 5)), b"", 1)


@pytest.mark.parametrize("env", ["spv1.6", "vulkan1.3"])
def test_no_valid_module_of_the_suite_is_refused(env):
    assert {path: error for path, data in suite.valid(env).items() if (error := first_error(data, env))} == {}


@pytest.mark.parametrize("env", ["spv1.6", "vulkan1.3"])
def test_the_suites_invalid_modules_are_refused(env):
    accepted = {path for path, data in suite.invalid(env).items() if first_error(data, env) is None}
    assert accepted == (ACCEPTED.keys() if env == "spv1.6" else set())


def test_the_suite_is_judged_alike_for_vulkan_without_the_capability_linkage():
    modules = {path: without_linkage(data) for path, data in suite.valid().items()}
    assert_same_verdicts((path, data, "vulkan1.3", {}) for path, data in modules.items())


@pytest.mark.parametrize(
    ("env", "minor"),
    [("vulkan1.0", 0), ("vulkan1.1", 3), ("spv1.4", 4), ("opencl1.2", 0), ("opencl2.2", 2), ("opengl4.5", 0)],
)
def test_the_suite_is_judged_alike_in_other_environments(env, minor):
    modules = sorted(suite.valid().items())[:: 1 if "SPVFAST_MUTANTS" in os.environ else 3]
    assert_same_verdicts((path, with_version(data, minor), env, {}) for path, data in modules)


def assert_same_verdicts(trials):
    trials = [trial for trial in trials if trial[0] not in ACCEPTED]
    verdicts = spirv_tools.verdicts_in_a_child([trial[1:] for trial in trials])
    assert True in verdicts
    assert False in verdicts
    differing = {
        name: error or "accepted"
        for (name, data, env, options), is_valid in zip(trials, verdicts, strict=True)
        if is_valid is not None and is_valid != ((error := first_error(data, env, **options)) is None)
    }
    assert differing == {}


def small_corpus():
    """spirv-val takes seconds for some of the others, and the next test has them."""
    return {path: data for path, data in validity.modules().items() if len(data) < 16_000}


def test_the_corpus_is_judged_alike():
    environments = ["spv1.6", "vulkan1.0", "vulkan1.3", "opencl2.2"]
    assert_same_verdicts((path, data, env, {}) for path, data in small_corpus().items() for env in environments)


def test_every_binary_of_the_corpus_is_valid():
    assert {path: error for path, data in corpus.binaries().items() if (error := first_error(data, "spv1.6"))} == {}


def test_the_cases_are_judged_alike():
    environments = ["spv1.6", "vulkan1.1", "vulkan1.3", "opencl2.2"]
    assert_same_verdicts((name, corpus.case(name), env, {}) for name in corpus.case_names() for env in environments)


def test_what_the_writer_makes_is_valid():
    written = 0
    for path, data in sorted(small_corpus().items())[::8]:
        try:
            module = backend.write(frontend.lift(spvfast.loads(data))).to_bytes()
        except spvfast.Error:
            continue
        if validity.is_valid(module, "vulkan1.3"):
            written += 1
            assert first_error(module, "vulkan1.3") is None, path
    assert written > 80


def test_mutants_of_the_corpus_are_judged_alike():
    modules = {path: data for path, data in small_corpus().items() if validity.is_valid(data, "spv1.6")}
    trials = [
        (data, "vulkan1.3" if validity.is_valid(modules[path], "vulkan1.3") else "spv1.6", {})
        for path, _, data in mutants.mutants(modules, MUTANTS, seed=15)
    ]
    outcomes = Counter()
    for (data, env, _), is_valid in zip(trials, spirv_tools.verdicts_in_a_child(trials), strict=True):
        error = first_error(data, env)
        is_alike = is_valid is None or is_valid == (error is None)
        outcomes[("valid" if error is None else "invalid") if is_alike else error or "accepted"] += 1
    print(outcomes)
    assert min(outcomes["valid"], outcomes["invalid"]) > MUTANTS // 10
    assert outcomes.pop("valid") + outcomes.pop("invalid") >= 0.998 * MUTANTS
    assert [text for text in outcomes if not text.startswith(tuple(SPIRV_VAL_MISSES))] == []


def test_random_control_flow_is_judged_alike():
    rng = random.Random(15)
    texts = [random_modules.control_flow(rng) for _ in range(1500)]
    assert_same_verdicts((text, spirv_tools.assemble(text, "spv1.3"), "vulkan1.3", {}) for text in texts)


def test_random_buffer_layouts_are_judged_alike():
    rng = random.Random(15)
    choices = [{}, {}, {"scalar_block_layout": True}, {"uniform_buffer_standard_layout": True}]
    assert_same_verdicts(
        (text, spirv_tools.assemble(text, "spv1.0"), rng.choice(["vulkan1.0", "vulkan1.3"]), rng.choice(choices))
        for text in (random_modules.buffer_layout(rng) for _ in range(2000))
    )

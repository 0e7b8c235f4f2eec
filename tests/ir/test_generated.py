"""What the validator accepts is written as valid SPIR-V, and computes what a numpy model does."""

import re
from dataclasses import replace

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from spvfast import UnsupportedError, backend, ir
from tests.support import spirv_tools
from tests.support.programs import FEATURES, POLICIES, WGSL_FEATURES, generate, modules, programs
from tests.support.vulkan import run_compute

ENVIRONMENTS = ["vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"]
NO_SHRINKING = [Phase.generate]  # A smaller seed is no simpler a shader.
SWITCHES = ("debug", "emit_int_div_checks", "force_loop_bounding", "adjust_coordinate_space", "clamp_frag_depth")
policies = st.sampled_from(backend.BoundsCheckPolicy)
options = st.builds(
    backend.Options,
    bounds_check_policies=st.builds(
        backend.BoundsCheckPolicies, index=policies, buffer=policies, image_load=policies, binding_array=policies
    ),
    zero_initialize_workgroup_memory=st.sampled_from(backend.WorkgroupZeroing),
    overrides=st.sampled_from([None, {}]),
    entry_point=st.sampled_from([None, "main"]),
    **dict.fromkeys([*SWITCHES, "force_point_size", "use_storage_input_output_16"], st.booleans()),
)


def assert_valid_or_refused_at_every_version(module, options):
    for minor, environment in enumerate(ENVIRONMENTS):
        try:
            binary = backend.write(module, replace(options, version=(1, minor)))
        except UnsupportedError as error:
            assert minor < 6, error
            assert re.search(rf"SPIR-V 1\.[{minor + 1}-6]", str(error)), error
        else:
            spirv_tools.validate(binary.to_bytes(), environment, module.block_layout is ir.BlockLayout.Scalar)


@settings(max_examples=50, phases=NO_SHRINKING)
@given(modules(), options)
@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_any_accepted_module_is_written_validly(module, options):
    assume(module)
    # A bounds check needs the length of a binding array.
    sizes = {
        variable.binding: backend.BindingTarget(0, variable.binding.binding, 2)
        for variable in module.global_variables
        if isinstance(variable.ty, ir.BindingArray) and variable.ty.size is None
    }
    assert_valid_or_refused_at_every_version(module, replace(options, binding_map=sizes))


@settings(max_examples=5, phases=NO_SHRINKING)
@given(programs())
def test_programs_are_written_validly(program):
    assert_valid_or_refused_at_every_version(program.module, program.options(debug=True))


def run(program, options):
    binary = backend.write(program.module, options)
    return run_compute(
        binary, program.resources, push_constants=program.push_constants, specialization=program.overrides
    )


@settings(max_examples=8, phases=NO_SHRINKING)
@given(programs(), st.data())
def test_programs_compute_what_the_model_does(program, data):
    substituted = {key: value.item() for key, value in program.overrides.items()}
    version, overrides = data.draw(st.sampled_from([((1, 3), None), ((1, 6), None), ((1, 4), substituted)]))
    program.check(run(program, program.options(version=version, overrides=overrides)))


@pytest.mark.parametrize("policy", POLICIES)
def test_every_feature_is_run_under_every_policy(policy):
    missing = set(FEATURES)
    for seed in range(40):
        if missing:
            program = generate(seed, 3, missing, policy, share=0.7)
            program.check(run(program, program.options(version=(1, 6))))
            missing -= program.features
    assert not missing


def test_the_model_tells_the_policies_apart():
    program = generate(1, 4, WGSL_FEATURES, "Restrict")
    other = backend.BoundsCheckPolicies.all(backend.BoundsCheckPolicy.ReadZeroSkipWrite)
    results = run(program, backend.Options(bounds_check_policies=other))
    with pytest.raises(AssertionError, match="differs in binding"):
        program.check(results)

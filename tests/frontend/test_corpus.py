"""Real modules lift, and are written back valid and with the same interface."""

import os
from collections import Counter

import pytest

import spvfast
from spvfast import backend, frontend, ir
from spvfast.cli._harden import harden
from tests.frontend.lifting import assert_gains_only_what_the_manual_names, declared, gained_capabilities
from tests.support import spirv_tools, suite
from tests.support.interface import interface
from tests.support.shaders import PRODUCERS, vulkan_shaders
from tests.support.tools import ROOT
from tests.support.validity import VULKAN, modules

# All that keeps a shader of the four producers from lifting.
MISSING = ("cooperative matrices", "floats of the encoding", "DescriptorHeapEXT")
NEED_NO_FEATURE = ("ImageQuery", "RayTraversalPrimitiveCullingKHR")
STORAGE_CLASS = "SPV_KHR_storage_buffer_storage_class"


def assert_written_back(path, data, lifted):
    written = backend.write(lifted, backend.Options(version=(1, data[5]), debug=True)).to_bytes()
    oldest = next(name for name, most in VULKAN.items() if data[5] <= most)
    if error := spirv_tools.validation_error(written, oldest):
        # Some inputs pack their buffers in a way that needs a later Vulkan, or a feature.
        assert spirv_tools.validation_error(data, oldest), f"{path}: {error}"
        error = spirv_tools.validation_error(written, "vulkan1.3", lifted.block_layout > ir.BlockLayout.Relaxed)
        assert error is None, f"{path}: {error}"
    assert interface(written) == interface(data), path
    if not spirv_tools.validation_error(data, "vulkan1.3", scalar_layout=True):
        assert_gains_only_what_the_manual_names(data, written, path)


@pytest.mark.parametrize("producer", PRODUCERS)
def test_a_producers_shaders_lift_as_the_manual_says(producer):
    shaders, refused = vulkan_shaders(producer), Counter()
    for path, data in shaders.items():
        try:
            lifted = frontend.lift(spvfast.loads(data))
        except spvfast.UnsupportedError as error:
            refused[next((feature for feature in MISSING if feature in str(error)), f"{path}: {error}")] += 1
        else:
            assert_written_back(path, data, lifted)
    assert set(refused) <= set(MISSING)
    count = len(shaders) - refused.total()
    assert count >= 0.89 * len(shaders)
    assert f"| {producer} | {len(shaders)} | {count} |" in (ROOT / "docs" / "lifting.md").read_text(encoding="utf-8")


def test_every_other_module_lifts_or_is_unsupported():
    counted, lifted_count = {path for producer in PRODUCERS for path in vulkan_shaders(producer)}, 0
    for path, data in modules().items():
        if path in counted:
            continue
        try:
            lifted = frontend.lift(spvfast.loads(data))
        except spvfast.UnsupportedError:
            continue
        except spvfast.ValidationError:
            assert spirv_tools.validation_error(data, "vulkan1.3"), path
        else:
            assert_written_back(path, data, lifted)
            lifted_count += 1
    assert lifted_count > 100


def assert_hardened_or_refused(inputs):
    """Returns how many were hardened. A ValidationError goes through, since every input is valid."""
    count = 0
    for path, data in inputs.items():
        try:
            module, warnings = harden(spvfast.loads(data), list(backend.BoundsCheckPolicy)[1 + count % 2])
        except (spvfast.UnsupportedError, spvfast.LimitError):
            continue
        output, count = module.to_bytes(), count + 1
        assert spirv_tools.validation_error(output, "vulkan1.3", scalar_layout=True) is None, path
        assert_gains_only_what_the_manual_names(data, output, path)
        unsaid = {name for name in gained_capabilities(data, output) if name not in str(warnings)}
        assert all(name in NEED_NO_FEATURE or name.endswith("DynamicIndexing") for name in unsaid), path
        if "OpTypePointer StorageBuffer" not in spirv_tools.disassemble(data):
            assert STORAGE_CLASS not in declared(output, "OpExtension") - declared(data, "OpExtension"), path
    return count


def test_the_valid_modules_of_the_suite_are_hardened_or_unsupported():
    assert assert_hardened_or_refused(suite.valid("vulkan1.3")) > 1200


def test_hardening_the_corpus_gains_no_capability_in_silence():
    sample = list(modules().items())[:: 1 if os.environ.get("SPVFAST_EVERY_ENVIRONMENT") else 5]
    valid = {path: data for path, data in sample if not spirv_tools.validation_error(data, "vulkan1.3")}
    assert assert_hardened_or_refused(valid) > 150


def test_the_comparison_of_interfaces_sees_each_kind_of_change():
    text = spirv_tools.disassemble((ROOT / "examples" / "shaders" / "mesh.vert.spv").read_bytes())
    original = interface(spirv_tools.assemble(text))
    for old, new in [
        ("Binding 0", "Binding 7"),
        ("DescriptorSet 0", "DescriptorSet 7"),
        ("Location 1", "Location 7"),
        ("Offset 0", "Offset 4"),
        ("ColMajor", "RowMajor"),
        ("MatrixStride 16", "MatrixStride 32"),
    ]:
        assert interface(spirv_tools.assemble(text.replace(old, new, 1))) != original, old

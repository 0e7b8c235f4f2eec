"""The valid modules of SPIRV-Tools' own tests use nearly every instruction, often in odd ways."""

import pytest

import spvfast
from spvfast import passes
from tests.support import spirv_tools, suite

CHAINS = {
    "strip": [passes.StripDebug(), passes.StripNonSemantic(), passes.CanonicalizeIds()],
    "dead code": [passes.EliminateDead(keep_interface=False, keep_bindings=False, keep_spec_constants=False)],
    "merge": [passes.Deduplicate(), passes.FlattenDecorations(), passes.CompactIds()],
    "interface": [
        passes.TrimCapabilities(),
        passes.Rebind({0: 9}, missing="ignore"),
        passes.Relocate({0: 20}, {0: 20}, missing="ignore"),
    ],
}
# It gives RowMajor to a matrix type, which spirv-val notices only once the group is gone.
VALID_BY_OVERSIGHT = {("merge", "val/val_ssa_test/ForwardGroupDecorateGood.spv")}


@pytest.mark.parametrize("chain", CHAINS)
def test_no_pass_refuses_or_breaks_a_module_of_the_suite(chain):
    pipeline, broken = spvfast.Pipeline(*CHAINS[chain]), set()
    for name, data in suite.valid().items():
        result = pipeline(spvfast.loads(data)).to_bytes()
        environment = "vulkan1.3" if name in suite.valid("vulkan1.3") else "spv1.6"
        if result != data and spirv_tools.validation_error(result, environment):
            broken.add((chain, name))
    assert broken == {excuse for excuse in VALID_BY_OVERSIGHT if excuse[0] == chain}


def test_the_suite_has_the_text_and_the_words_that_spirv_tools_give():
    for name, data in suite.valid().items():
        text = spirv_tools.disassemble(data, spirv_tools.FRIENDLY_NAMES | spirv_tools.INDENT)
        assert spvfast.disassemble(spvfast.loads(data)) == text, name
        assert spvfast.assemble(text).to_bytes()[12:] == spirv_tools.assemble(text)[12:], name

import pytest

import spvfast
from spvfast import Capability, Op
from spvfast.passes import TrimCapabilities
from spvfast.passes._capability_rules import SIGNS_NEEDED
from tests.support import validity, words

ENTRY = 'OpEntryPoint GLCompute %main "main"\n'
IMAGE = "%f = OpTypeFloat 32\n%image = OpTypeImage %f {}\n"


@pytest.mark.parametrize(
    ("declared", "body", "left"),
    [
        ("Shader Int64 Float64 Linkage", ENTRY + "%1 = OpTypeInt 64 0", "Shader Int64"),
        ("Shader Linkage", "", "Shader Linkage"),
        ("Shader Geometry", ENTRY, "Shader"),
        ("Geometry", ENTRY, "Geometry"),
        ("Int64Atomics", "%1 = OpTypeInt 64 0", "Int64Atomics"),
        ("Int64 Int64Atomics", "%1 = OpTypeInt 64 0", "Int64"),
        ("Shader VariablePointers", ENTRY, "Shader VariablePointers"),
        ("Shader ClipDistance CullDistance", "OpMemberDecorate %1 0 BuiltIn CullDistance", "Shader CullDistance"),
        ("Shader MinLod", "%1 = OpImageSampleImplicitLod %2 %3 %4 Bias|MinLod %5 %6", "Shader MinLod"),
        ("Shader ImageCubeArray", IMAGE.format("Cube 0 0 0 2 R32f"), "Shader"),
        ("Shader ImageCubeArray", IMAGE.format("Cube 0 1 0 2 R32f"), "Shader ImageCubeArray"),
        (
            "Shader StorageImageReadWithoutFormat StorageImageWriteWithoutFormat",
            IMAGE.format("2D 0 0 0 2 Unknown") + "OpImageWrite %1 %2 %3",
            "Shader StorageImageWriteWithoutFormat",
        ),
    ],
)
def test_what_stays(assemble, declared, body, left):
    def module(capabilities):
        return assemble("".join(f"OpCapability {name}\n" for name in capabilities.split()) + body)

    assert TrimCapabilities()(module(declared)) == module(left)


def test_an_extension_goes_with_its_last_capability(assemble):
    extensions = 'OpExtension "SPV_EXT_descriptor_indexing"\nOpExtension "SPV_VENDOR_own"\nOpDecorate %1 NonUniform'
    used = "OpCapability Shader\nOpCapability ShaderNonUniform\n"
    unused = 'OpCapability RuntimeDescriptorArray\nOpCapability MultiView\nOpExtension "SPV_KHR_multiview"\n'
    assert TrimCapabilities()(assemble(used + unused + extensions)) == assemble(used + extensions)


@pytest.mark.parametrize("unknown", [(9999,), (Op.Capability, 99999), (Op.Decorate, 1, 99999)])
def test_nothing_is_provable_beside_unknown_words(unknown):
    module = spvfast.loads(
        words.binary(words.instruction(Op.Capability, Capability.Int64), words.instruction(*unknown))
    )
    assert TrimCapabilities()(module) == module


def test_the_corpus():
    changed = 0
    for name, data in validity.modules().items():
        after = TrimCapabilities()(spvfast.loads(data))
        changed += after.to_bytes() != data
        validity.assert_still_valid(data, after, name)
        assert TrimCapabilities()(after) == after
    assert changed > 30


def test_a_module_that_declares_everything_keeps_what_it_needs(case):
    module = case("rebind-through-decoration-group").to_bytes()
    extra = words.binary(
        *(
            words.instruction(Op.Capability, each)
            for each in [*{Capability[name] for name in SIGNS_NEEDED}, Capability.Addresses, Capability.Kernel]
        )
    )
    after = TrimCapabilities()(spvfast.loads(module[:20] + extra[20:] + module[20:]))
    assert {str(each.operands[0]) for each in after.find(Op.Capability)} == {"Shader", "Addresses", "Kernel"}


@pytest.mark.parametrize("name", ["trim-coopmat-nv-spec-scope", "trim-keeps-narrow-storage"])
def test_a_capability_that_only_allows_something_stays(case, name):
    assert (
        TrimCapabilities()(case(name)).find(Op.Capability)[-1].operands == case(name).find(Op.Capability)[-1].operands
    )
    validity.assert_still_valid(case(name), TrimCapabilities()(case(name)))


def test_the_rules_name_capabilities_as_the_grammar_does():
    assert {Capability[name].name for name in SIGNS_NEEDED} == set(SIGNS_NEEDED)

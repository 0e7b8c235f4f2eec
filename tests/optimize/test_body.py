"""A module that is loaded into body/ and written back is the same module."""

import pytest

import spvfast
from spvfast._native.optimize.optimizer import RoundTrip
from tests.support import corpus, suite, validity


def assert_comes_back(binaries):
    for name, data in binaries.items():
        assert RoundTrip()(spvfast.loads(data)).to_bytes()[20:] == spvfast.loads(data).to_bytes()[20:], name


def test_the_cases():
    cases = {name: corpus.case(name) for name in corpus.case_names()}
    assert_comes_back({name: data for name, data in cases.items() if validity.is_valid(data, "spv1.6")})


def test_the_corpus():
    assert_comes_back({name: data for name, data in validity.modules().items() if validity.is_valid(data, "spv1.6")})


def test_the_suite():
    assert_comes_back(suite.valid())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%5 = OpLabel; OpBranch %9; OpFunctionEnd", "%5 leads to %9, which is no block"),
        ("%5 = OpLabel; OpFunctionEnd", "follows a block that has no terminator"),
        ("%5 = OpLabel; OpReturn; OpReturn; OpFunctionEnd", "is in no block"),
        ("%5 = OpLabel; OpReturn", "has no OpFunctionEnd"),
        ("%5 = OpLabel; OpSelectionMerge %5 None; OpReturn; OpFunctionEnd", "out of place"),
        (
            "%5 = OpLabel; %6 = OpUndef %1; OpReturn; OpFunctionEnd; "
            "%7 = OpFunction %1 None %2; %8 = OpLabel; OpReturnValue %6; OpFunctionEnd",
            "%7 uses %6, which belongs to another function",
        ),
    ],
)
def test_shapeless_control_flow_is_refused(assemble, body, message):
    text = f"%1 = OpTypeVoid; %2 = OpTypeFunction %1; %3 = OpFunction %1 None %2; {body}"
    with pytest.raises(spvfast.ValidationError, match=message):
        RoundTrip()(assemble(text.replace(";", "\n")))

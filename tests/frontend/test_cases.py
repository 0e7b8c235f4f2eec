"""The known faults in tests/cases. The head of each file states its right result."""

import re

import numpy as np
import pytest

import spvfast
from spvfast import frontend, ir
from tests.frontend.lifting import assert_same, declared, gained_capabilities, hardened, round_trip
from tests.support import corpus, lavapipe, spirv_tools
from tests.support.vulkan import Storage, Uniform, run_compute
from tests.support.webgpu import compile_wgsl, run_wgsl
from tests.support.writing import READ_ZERO_SKIP_WRITE, RESTRICT

BOTH_WAYS = pytest.mark.parametrize("rewrite", [round_trip, hardened])


def text_of(data):
    spirv_tools.validate(data, "vulkan1.3")
    return spirv_tools.disassemble(data, spirv_tools.NO_HEADER | spirv_tools.FRIENDLY_NAMES)


def wgsl_of(name):
    return ir.to_wgsl(frontend.lift(spvfast.loads(corpus.case(name))))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lift-phis-that-swap", [20, 10, 3, 4]),
        ("lift-signed-atomic-on-unsigned", [1, -5, 2]),
        ("lift-switch-fallthrough", [4338, 10136, 22296, 15262, 3394, 3133, 4356, 3084]),
    ],
)
def test_the_words_are_those_that_the_case_states(name, expected):
    resources = {0: np.arange(64, dtype=np.int32)}
    results = [run_compute(rewrite(corpus.case(name)), resources)[0] for rewrite in (round_trip, hardened)]
    for words in *results, np.frombuffer(run_wgsl(wgsl_of(name), resources)[0], np.int32):
        assert words[: len(expected)].tolist() == expected


@pytest.mark.parametrize(("name", "count"), [("row-major-nested-matrices", 3), ("two-row-matrices-in-uniform", 2)])
def test_matrices_keep_their_bytes(name, count):
    data, floats = corpus.case(f"lift-{name}"), np.arange(1024, dtype=np.float32) / 2 - 7
    resources = dict(enumerate([np.arange(1024, dtype=np.uint32), Uniform(floats), floats][:count]))
    expected = run_compute(data, resources)
    assert_same(expected, run_compute(hardened(data), resources))
    as_wgsl = run_wgsl(wgsl_of(f"lift-{name}"), resources)
    assert_same(expected, {key: np.frombuffer(contents, np.uint32) for key, contents in as_wgsl.items()})


@BOTH_WAYS
def test_a_nested_members_qualifiers_reach_the_variable(rewrite):
    text = text_of(rewrite(corpus.case("lift-coherent-nested-member")))
    (variable,) = re.findall(r"(%\w+) = OpVariable \S+ StorageBuffer", text)
    assert f"OpDecorate {variable} Coherent" in text
    assert f"OpDecorate {variable} Volatile" in text


@BOTH_WAYS
def test_a_spin_on_workgroup_memory_stays_volatile(rewrite):
    text = text_of(rewrite(corpus.case("lift-volatile-workgroup")))
    (variable,) = re.findall(r"(%\w+) = OpVariable \S+ Workgroup", text)
    assert f"OpLoad %uint {variable} Volatile" in text.partition("OpLoopMerge")[2]


def test_a_depth_image_is_compared_and_also_sampled():
    text = text_of(round_trip(corpus.case("lift-depth-compared-then-sampled")))
    assert re.findall(r"OpImageSample(\w+) %(\w+)", text) == [("DrefImplicitLod", "float"), ("ExplicitLod", "v4float")]
    wgsl = wgsl_of("lift-depth-compared-then-sampled")
    compile_wgsl(wgsl)
    assert re.findall(r"textureSample\w*", wgsl) == ["textureSampleCompare", "textureSampleLevel"]


def test_an_array_of_descriptors_is_passed():
    text = text_of(round_trip(corpus.case("lift-descriptor-array-parameter"), debug=True))
    assert re.findall(r"OpAccessChain \S+ %layers %u?int_(\d)", text) == ["0", "2"]
    wgsl = wgsl_of("lift-descriptor-array-parameter")
    compile_wgsl(wgsl)
    assert re.findall(r"textureSample\(layers\[(\d)", wgsl) == ["0", "2"]


def test_frexp_gives_a_16_bit_exponent():
    assert "FrexpStruct" in text_of(round_trip(corpus.case("lift-frexp-16-bit-exponent")))


def test_one_pointer_is_passed_twice():
    numbers = np.arange(128, dtype=np.uint32) + 10
    found = run_compute(round_trip(corpus.case("lift-one-pointer-passed-twice")), {0: numbers, 1: np.zeros(4096, "u4")})
    assert found[1].reshape(64, 64)[:, :2].tolist() == [[number, 5] for number in numbers[:64]]


def test_an_output_that_nothing_lists_needs_no_location():
    assert "Output" not in text_of(round_trip(corpus.case("lift-unlisted-output-without-location")))


def test_a_64_bit_index_is_checked_whole():
    data, words = corpus.case("harden-64-bit-index"), np.uint32([0, 1, 5, 5])
    assert run_compute(hardened(data), {0: words})[0].tolist() == [0, 1, 5, 5]
    assert run_compute(hardened(data, RESTRICT), {0: words})[0].tolist() == [0, 1, 5, 3]
    assert run_compute(hardened(data), {0: np.uint32([0, 0, 5, 5])})[0].tolist() == [0, 0, 3, 5]


def test_clamping_writes_nothing_to_an_empty_array():
    data, resources = corpus.case("harden-clamp-empty-array"), {0: Storage(np.uint32([2, 0, 0, 0]), size=4)}
    assert run_compute(data, resources)[0].tolist() == [2, 0, 0, 1]
    assert run_compute(hardened(data, RESTRICT), resources)[0].tolist() == [2, 0, 0, 0]


@pytest.mark.parametrize("policy", [READ_ZERO_SKIP_WRITE, RESTRICT])
def test_the_whole_of_a_tile_is_checked(policy):
    if not lavapipe.device().has("cooperativeMatrix"):
        pytest.skip("lavapipe has cooperative matrices only with 256-bit vectors")
    text_of(hardened(corpus.case("harden-cooperative-tile"), policy))
    # The size of lavapipe's tiles.
    data = spirv_tools.assemble(corpus.case_text("harden-cooperative-tile").replace("%uint 16", "%uint 8"))

    def zeroed(binary, length):
        return int((run_compute(binary, {0: Storage(np.ones(128, np.float32), size=4 * length)})[0] == 0).sum())

    assert (zeroed(data, 63), zeroed(hardened(data, policy), 63), zeroed(hardened(data, policy), 64)) == (64, 0, 64)


@BOTH_WAYS
def test_narrow_storage_needs_no_narrow_arithmetic(rewrite):
    data = corpus.case("harden-narrow-storage")
    assert declared(rewrite(data)) == declared(data)
    assert run_compute(rewrite(data), {0: np.float16([0, 0, 1.5, 0, 0, 0])})[0][:2].view(np.float32) == 1.5


@BOTH_WAYS
def test_a_broadcast_stays_one(rewrite):
    data = corpus.case("harden-broadcast-needs-shuffle")
    assert "OpGroupNonUniformBroadcast " in text_of(rewrite(data))
    assert not gained_capabilities(data, rewrite(data))

"""Whatever loads comes back, from the product's reader and from one that follows the specification."""

import io
import random
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spvfast
from spvfast import Op, pack, passes
from tests.pack import by_the_book
from tests.support import corpus, suite
from tests.support.fuzz_targets import mutate_words
from tests.support.tools import run_python
from tests.support.words import binary, instruction, spread_ids


def numbered(binaries):
    return {str(number): spvfast.loads(data) for number, data in enumerate(binaries)}


def assert_round_trip(modules, solid=False, *, by_both=True):
    data = pack.to_bytes(modules, solid, level=1)
    with pack.open(data) as found:
        assert dict(found) == modules
    if by_both:
        assert by_the_book.read(data) == {name: module.to_bytes() for name, module in modules.items()}


def test_the_corpus(solid):
    assert_round_trip(numbered(corpus.binaries().values()), solid, by_both=False)


def test_the_specification_reads_what_is_written(solid):
    binaries = [data for data in corpus.binaries().values() if len(data) < 300_000][solid::12]
    assert_round_trip(numbered([*binaries, *map(corpus.case, corpus.case_names())]), solid)


def test_sparse_ids(shaders):
    modules = [*shaders.values()]
    assert_round_trip(numbered([*map(passes.CanonicalizeIds(), modules), *(spread_ids(m, 1_000_003) for m in modules)]))


def test_damaged_modules_that_still_load(shaders):
    chance, modules = random.Random(1), {}
    seeds = [*map(bytes, shaders.values()), *map(corpus.case, corpus.case_names())]
    for number in range(4000):
        with suppress(spvfast.Error):
            modules[str(number)] = spvfast.loads(mutate_words(chance.choice(seeds), chance))
    assert len(modules) > 500
    assert_round_trip(modules, by_both=False)
    assert_round_trip(dict(list(modules.items())[:150]))


def test_the_invalid_modules_of_the_validators_suite():
    modules = {}
    for name, data in suite.invalid().items():
        with suppress(spvfast.Error):
            modules[name] = spvfast.loads(data)
    assert len(modules) > 1000
    assert_round_trip(modules, by_both=False)


EDGES = {
    "only a header": binary(),
    "an odd header": binary(bound=0, version=0xFFFFFFFF)[:8] + b"\xff" * 12,
    "the highest id": binary(instruction(Op.TypeVoid, 2**32 - 1), instruction(Op.TypeBool, 1), bound=3),
    "its own type": binary(instruction(Op.Undef, 7, 7), instruction(Op.FNegate, 8, 8, 8)),
    "never defined": binary(instruction(Op.Store, 5, 6), instruction(Op.Store, 6, 5)),
    "the longest text": binary(instruction(Op.SourceExtension, b"x" * (4 * 65534 - 1))),
    "the longest unknown": binary(instruction(65535, *[0x41414141] * 65534)),
    "the most operands": binary(instruction(Op.TypeStruct, 1, *range(2**31, 2**31 + 7 * 65533, 7))),
    "not quite text": binary(instruction(65000, 0x41414141, 0x41004141, 0x00414141, 0x414141, 0x41414141, 0)),
    "crowded buckets": binary(*(instruction(Op.Constant, max(id - 900, 1), id, id) for id in range(2, 2000))),
    "many shapes": binary(*(instruction(20000 + number // 2) for number in range(10000))),
}


@pytest.mark.parametrize("name", EDGES)
def test_edges(name, solid):
    assert_round_trip({name: spvfast.loads(EDGES[name])}, solid)


words = st.one_of(st.integers(0, 2**32 - 1), st.sampled_from([0, 0x41, 0x414141, 0x41414141, 0x41000041]))


@given(st.lists(st.lists(words, max_size=6), max_size=6))
def test_unknown_instructions(bodies):
    assert_round_trip({"a": spvfast.loads(binary(*(instruction(60000, *body) for body in bodies)))}, solid=True)


@given(st.sets(st.text("ab/é\U0001f600\n", min_size=1, max_size=5), max_size=100), st.text("ab/é\0\ud800", max_size=5))
def test_names(shaders, names, other):
    modules = dict(zip(names, [*shaders.values()] * 40, strict=False))
    with pack.open(pack.to_bytes(modules, solid=True, level=1)) as found:
        assert (list(found), len(found), dict(found)) == (sorted(names), len(names), modules)
        assert (other in found, found.get(other)) == (other in names, modules.get(other))


def test_an_empty_pack(solid):
    assert_round_trip({}, solid)


def test_equal_modules_are_stored_once(shaders, solid):
    data = pack.to_bytes({f"{copy}/{name}": module for name, module in shaders.items() for copy in range(20)}, solid)
    assert by_the_book.parts(data)[3:] == by_the_book.parts(pack.to_bytes(shaders, solid))[3:]


def test_order_and_threads_do_not_change_the_bytes(solid):
    modules = numbered(corpus.binaries().values())
    one = pack.to_bytes(modules, solid, level=1, workers=1)
    assert pack.to_bytes(dict(reversed(modules.items())), solid, level=1, workers=4) == one


def test_paths_files_and_buffers(shaders, tmp_path):
    path, file = tmp_path / "a.pack", io.BytesIO()
    pack.write(path, shaders)
    pack.write(file, shaders)
    data = path.read_bytes()
    assert file.getvalue() == data
    for source in [path, str(path), io.BytesIO(data), bytearray(data), memoryview(b"x" + data)[1:]]:
        with pack.open(source) as found:
            assert isinstance(found, Mapping)
            assert (found, found.solid, repr(found)) == (shaders, False, "<Pack of 3 modules>")


def test_closing_frees_the_buffer_and_keeps_the_modules(shaders):
    data = bytearray(pack.to_bytes(shaders))
    with pack.open(data) as found:
        module = found["blur.comp.spv"]
    data.clear()
    assert module == shaders["blur.comp.spv"]
    with pytest.raises(spvfast.Error, match="the pack is closed"):
        found["blur.comp.spv"]


def test_threads_may_share_a_pack(shaders):
    found, start = pack.open(pack.to_bytes(shaders)), threading.Barrier(3)

    def read_often(name):
        start.wait()
        return {found[name] for _ in range(300)}

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read_often, shaders)) == [{module} for module in shaders.values()]


def test_zstd_is_imported_only_when_a_pack_is_used():
    program = "import sys, spvfast; spvfast.pack.c_reader(); print('zstandard' in sys.modules)"
    assert run_python("-c", program).stdout == b"False\n"


@pytest.mark.parametrize("name", ["", "a\0b", "\ud800", "\udcc3\udca9", "x" * 1024])
def test_a_bad_name_is_refused_and_nothing_is_written(shaders, tmp_path, name):
    with pytest.raises(spvfast.Error, match="name"):
        pack.write(tmp_path / "a.pack", {name: shaders["blur.comp.spv"]})
    assert list(tmp_path.iterdir()) == []


def test_wrong_arguments(shaders):
    for call, kind, message in [
        (lambda: pack.to_bytes(list(shaders.values())), TypeError, "a mapping from names to modules"),
        (lambda: pack.to_bytes({"a": b""}), TypeError, "must be a Module"),
        (lambda: pack.to_bytes({1: shaders["blur.comp.spv"]}), TypeError, "must be a str"),
        (lambda: pack.write(shaders, "a.pack"), TypeError, "a path or a binary file first"),
        (lambda: pack.open(3), TypeError, "a path, a binary file or a buffer"),
        (lambda: pack.to_bytes(shaders, level=0), spvfast.Error, "from 1 to 22"),
        (lambda: pack.to_bytes(shaders, workers=0), spvfast.Error, "at least 1"),
    ]:
        with pytest.raises(kind, match=message):
            call()

"""A bad pack is a clear error, and never a wrong answer."""

import os
import random

import pytest
import zstandard

import spvfast
from spvfast import LimitError, PackError, UnsupportedError, pack
from tests.pack.by_the_book import container, entries, frame, holding, parts, varint
from tests.support.words import binary, instruction

HEADER = b"\x80\x80\x04" + bytes(4)  # SPIR-V 1.0, with no numbers.


def test_every_truncation(shaders, solid):
    data = pack.to_bytes(shaders, solid)
    for size in range(1, len(data)):
        with pytest.raises(PackError, match=f"truncated: it has {size:,} bytes"):
            pack.open(data[:size])


def test_no_flipped_bit_gives_a_wrong_answer(shaders, solid):
    modules = {f"{number:02}": [*shaders.values()][number % 3] for number in range(70)}
    good, harmless = pack.to_bytes(modules, solid), 0
    for place in range(len(good)):
        data = bytearray(good)
        data[place] ^= 1 << place % 8
        try:
            found = pack.open(data)
        except spvfast.Error:
            continue
        failures = 0
        for name in ["00", "01", "02", "31", "31+", "32", "64", "69", "70"]:
            try:
                assert found.get(name) == modules.get(name)
            except spvfast.Error:
                failures += 1
        harmless += not failures
    assert harmless < 10  # zstd leaves a few bits unused.


def test_a_damaged_module_leaves_the_others_readable(shaders):
    data = bytearray(pack.to_bytes(shaders))
    data[-10] ^= 1
    found = pack.open(data)
    assert found["blur.comp.spv"] == shaders["blur.comp.spv"]
    with pytest.raises(PackError, match=r"damaged: the module 'mesh\.vert\.spv'"):
        found["mesh.vert.spv"]


def test_what_is_no_pack(shaders, tmp_path):
    (tmp_path / "empty").touch()
    for source, message in [
        (tmp_path / "empty", "the input is empty"),
        (shaders["blur.comp.spv"].to_bytes(), "is a single SPIR-V module"),
        (b"version https://git-lfs", "starts with b'version '"),
        (pack.to_bytes(shaders) * 2, "the pack ends after"),
    ]:
        with pytest.raises(PackError, match=message):
            pack.open(source)


def test_a_newer_version():
    with pytest.raises(UnsupportedError, match="format version 2, but this spvfast reads none after 1"):
        pack.open(container([], version=2)[:12])


@pytest.mark.parametrize(("size", "error"), [(2**62, LimitError), (2**30, LimitError), (2**30 - 1, PackError)])
def test_a_claim_of_a_huge_size(size, error):
    claim = bytes.fromhex("28b52ffd e4") + size.to_bytes(8, "little") + bytes.fromhex("010000 00000000")
    with pytest.raises(error, match="the shared frame"):
        pack.open(container([], claim))
    with pytest.raises(error, match="the module 'a'"):
        pack.open(container([(b"a", 0, len(claim))], frames=claim))["a"]


def test_a_claim_of_a_huge_count():
    with pytest.raises(PackError, match="the header"):
        pack.open(container([], count=2**32 - 1))


def test_the_forged_packs_below_differ_from_a_good_one_only_in_their_fault():
    expected = binary(instruction(spvfast.Op.TypeVoid, 1), bound=2, version=0x10000)
    assert pack.open(holding(HEADER + bytes([0, 19, 5, 0])))["a"].words[3:].tobytes() == expected[12:]


FORGED = {
    "a token past the table": holding(HEADER + b"\x01"),
    "an unknown kind": holding(HEADER + bytes([0, 0, 0, 1, 4])),
    "a type without a result": holding(HEADER + bytes([0, 1, 8, 0, 0])),
    "an empty bucket": holding(HEADER + bytes([0, 249, 1, 0, 1, 1, 200])),
    "a slot past the last": holding(HEADER + bytes([0, 249, 1, 0, 1, 1, 3, 100])),
    "a result past the last": holding(HEADER + bytes([0, 249, 1, 0, 1, 1, 4, 100])),
    "a result defined twice": holding(HEADER + bytes([0, 19, 5, 0, 0, 20, 1, 0, 2])),
    "text without an end": holding(HEADER + bytes([0, 4, 0, 1, 2]) + b"abc"),
    "too long an instruction": holding(HEADER + bytes([0, 4, 0, 1, 2]) + b"a" * 2**18 + b"\0"),
    "too large a varint": holding(b"\xff" * 4 + b"\x10" + bytes(4)),
    "unused numbers": holding(HEADER[:-1] + b"\x01\x02"),
    "words that do not load": holding(HEADER + bytes([0, 19, 0, 0])),
    "too many shapes": holding(HEADER, varint(4096) + bytes(3 * 4096)),
    "data outside the pack": container([(b"a", 2**32 - 1, 20)], frames=frame(HEADER)),
    "a bad dictionary": container([(b"a", 0, 20)], frame(b"\0\x37\xa4\x30\xec" + bytes(40)), frame(HEADER)),
    "names out of order": container([(b"b", 0, 7), (b"a", 0, 7)], frame(b"\0" + HEADER), solid=True),
    "too long a name": container([(b"a" * 1024, 0, 7)], frame(b"\0" + HEADER), solid=True),
}


@pytest.mark.parametrize("fault", FORGED)
def test_faults_behind_right_checksums(fault):
    with pytest.raises(PackError, match="the pack is damaged"):
        dict(pack.open(FORGED[fault]))


def test_random_changes_behind_right_checksums(shaders):
    _, count, index, shared, _ = parts(pack.to_bytes(shaders, solid=True))
    content, named, chance, outcomes = zstandard.decompress(shared), [*entries(index, count)], random.Random(1), set()
    for _ in range(3000):
        changed = bytearray(content)
        changed[chance.randrange(len(changed))] = chance.choice([chance.randrange(256), chance.randrange(10)])
        try:
            outcomes.add(len(dict(pack.open(container(named, frame(changed), solid=True)))))
        except PackError:
            outcomes.add("refused")
    assert outcomes == {3, "refused"}


def test_a_large_file_that_is_replaced_or_cut_while_it_is_open(shaders, tmp_path):
    chance, path = random.Random(1), tmp_path / "a.pack"
    noise = spvfast.loads(binary(*(instruction(60000, *chance.choices(range(2**32), k=50000)) for _ in range(2))))
    pack.write(path, {"noise": noise}, level=1)
    with pack.open(path) as found:
        pack.write(path, {"other": noise}, level=1)
        assert found["noise"] == noise
    with pack.open(path) as found:
        os.truncate(path, 0)
        with pytest.raises(PackError, match="overwritten since it was opened"):
            found["other"]

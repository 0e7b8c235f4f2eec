from ctypes import POINTER, byref

import pytest

import spvfast
from bench.conftest import select
from tests.support import corpus, shapes, spirv_tools
from tests.support.spirv_tools import FRIENDLY_NAMES, INDENT, PRESERVE_NUMERIC_IDS, Words


def convert_all(function, destroy, inputs, item_size, options):
    """The peer's result is freed without being copied into Python."""
    context, result = spirv_tools.context(), POINTER(Words)()

    def run():
        for data in inputs:
            assert function(context, data, len(data) // item_size, options, byref(result), None) == 0
            destroy(result)

    return run


@pytest.mark.parametrize("friendly_names", [True, False], ids=["friendly", "raw"])
def test_disassemble(race, binaries, part, friendly_names):
    """From bytes, as the peer starts from."""

    def ours(disassemble=spvfast.disassemble, loads=spvfast.loads):
        for data in binaries:
            disassemble(loads(data), friendly_names)

    tools, options = spirv_tools.library(), INDENT | FRIENDLY_NAMES * friendly_names
    peer = convert_all(tools.spvBinaryToText, tools.spvTextDestroy, binaries, 4, options)
    race(f"disassemble{'' if friendly_names else ' raw ids'} / spvBinaryToText", ours, peer, must=15, part=part)


def race_assembly(race, job, texts, part, preserve_ids=False):
    def ours(assemble=spvfast.assemble):
        for text in texts:
            assemble(text, None, preserve_ids)

    tools, options = spirv_tools.library(), PRESERVE_NUMERIC_IDS * preserve_ids
    peer = convert_all(tools.spvTextToBinaryWithOptions, tools.spvBinaryDestroy, texts, 1, options)
    race(f"{job} / spvTextToBinary", ours, peer, must=8, part=part)


def test_assemble(race, part):
    race_assembly(race, "assemble", select(corpus.texts().values(), part), part)


def test_assemble_preserving_ids(race):
    race_assembly(race, "assemble, preserving ids", list(corpus.texts().values()), None, preserve_ids=True)


def test_assemble_disassembled_binaries(race):
    texts = [spvfast.disassemble(spvfast.loads(data)).encode() for data in corpus.binaries().values()]
    race_assembly(race, "assemble the binaries' text", texts, None)


@pytest.mark.parametrize("direction", ["disassemble", "assemble"])
@pytest.mark.parametrize("shape", [shapes.ordinary, *shapes.AWKWARD], ids=lambda shape: shape.__name__)
def test_growth(growth, shape, direction):
    size = 1_000_000 if shape is shapes.ordinary else 10_000
    small, large = spvfast.loads(shape(size)), spvfast.loads(shape(10 * size))
    if direction == "assemble":
        small, large = spvfast.disassemble(small), spvfast.disassemble(large)
    convert = getattr(spvfast, direction)
    growth(f"{direction}, {shape.__name__}, ten times larger", lambda: convert(small), lambda: convert(large), most=15)

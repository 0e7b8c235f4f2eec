import contextlib
import random
import re
import struct
from decimal import Decimal, localcontext

import pytest

import spvfast
from spvfast import Op
from tests.support import corpus, spirv_tools
from tests.support.words import binary, instruction

FLOATS = {
    "16": (16,),
    "32": (32,),
    "64": (64,),
    "16 BFloat16KHR": (16, 0),
    "8 Float8E4M3EXT": (8, 4214),
    "8 Float8E5M2EXT": (8, 4215),
}
MICROSCALING = {
    "4 Float4E2M1EXT": (4, 4225),
    "6 Float6E2M3EXT": (6, 4223),
    "6 Float6E3M2EXT": (6, 4224),
    "8 Float8UnsignedE8M0EXT": (8, 4226),
    "8 MXInt8EXT": (8, 4227),
}


def bit_patterns(width):
    if width <= 16:
        return range(1 << width)
    draw, pack = random.Random(width), struct.Struct("<f" if width == 32 else "<d").pack
    values = [draw.uniform(-1, 1) * 10 ** draw.randint(-6, 11) for _ in range(8000)]
    values += [draw.randrange(1 << 24) / (1 << draw.randrange(40)) for _ in range(8000)]
    round_ones = [int.from_bytes(pack(10.0**power), "little") + step for power in range(-8, 19) for step in (-1, 0, 1)]
    edges = [1 << bit for bit in range(width)] + [(1 << width) - (1 << bit) for bit in range(width + 1)]
    random_ones = [draw.getrandbits(width) for _ in range(8000)]
    return [int.from_bytes(pack(value), "little") for value in values] + round_ones + edges + random_ones


@pytest.mark.parametrize("float_type", FLOATS | MICROSCALING)
def test_floats_read_as_in_spirv_dis_and_keep_every_bit(float_type):
    operands = (FLOATS | MICROSCALING)[float_type]
    width = operands[0]
    constants = [
        instruction(Op.Constant, 1, id, *[bits & 0xFFFFFFFF, bits >> 32][: 1 + width // 64])
        for id, bits in enumerate(bit_patterns(width), 2)
    ]
    data = binary(instruction(Op.TypeFloat, 1, *operands), *constants, bound=len(constants) + 2)
    text = spvfast.disassemble(spvfast.loads(data), friendly_names=False, indent=False, header=False)
    assert text.splitlines() == spirv_tools.disassemble(data).splitlines()
    assert spvfast.assemble(text).to_bytes()[20:] == data[20:]


def disagreements(number_type, literals):
    """The literals that we and spirv-as read differently, or that only one of us refuses."""
    found = {}
    for literal in literals:
        text, ours, theirs = f"%1 = {number_type}\n%2 = OpConstant %1 {literal}", None, None
        try:
            ours = spvfast.assemble(text).to_bytes()[-8:].hex()
        except spvfast.AssemblyError as error:
            assert error.line == 2
        try:
            theirs = spirv_tools.assemble(text)[-8:].hex()
        except spirv_tools.Rejected as error:
            assert str(error)
        if ours != theirs:
            found[literal] = ours, theirs
    return found


@pytest.mark.parametrize("float_type", FLOATS)
def test_float_literals_give_the_words_of_spirv_as(float_type):
    draw, reach = random.Random(float_type), {"64": 330, "32": 48, "16 BFloat16KHR": 48}.get(float_type, 9)
    literals = ["0", "-0", "1.", ".5", "+1", "010", "1E+2", "1e", ".", "-", "1f", "inf", "nan", "0x1", "0x1p", "1.2.3"]
    literals += [
        "448",
        "449",
        "464",
        "57344",
        "65504",
        "65535",
        "65536",
        "3.4028235e38",
        "3.4028236e38",
        "1e999999999999",
    ]
    literals += ["1e-999999999999999999999", "0e999", "0." + "0" * 500 + "1e501", "1" + "0" * 500 + "e-500", "0x0p+0"]
    for _ in range(700):
        sign, digits = draw.choice(["", "-"]), draw.randint(1, 22)
        literals.append(f"{sign}{draw.random():.{digits}f}e{draw.randint(-reach, reach)}")
        literals.append(f"{sign}{draw.uniform(0, 500):.{digits // 3}f}")
        literals.append(f"{sign}0x1.{draw.getrandbits(4 * digits):x}p{draw.randint(-7 * reach // 2, 7 * reach // 2):+}")
    if "E4M3" in float_type:
        literals = [literal for literal in literals if not spirv_as_misreads_e4m3(literal)]
    assert disagreements(f"OpTypeFloat {float_type}", literals) == {}


def spirv_as_misreads_e4m3(literal):
    """It makes 448 of every decimal from 256 up, and 256 of a hexadecimal that is too large."""
    with contextlib.suppress(ValueError):
        return abs(float.fromhex(literal)) >= 512 if "p" in literal else 256 <= abs(float(literal)) < 448
    return False


def test_the_top_of_e4m3_keeps_its_values():
    constant = "%1 = OpTypeFloat 8 Float8E4M3EXT %2 = OpConstant %1 {}".format
    assert [spvfast.assemble(constant(value)).words[-1] for value in range(256, 449, 32)] == list(range(0x78, 0x7F))
    with pytest.raises(spvfast.AssemblyError, match="does not fit a float of 8 bits"):
        spvfast.assemble(constant("0x1p+9"))


def test_decimals_between_two_floats_are_rounded_once():
    draw, literals = random.Random(1), []
    with localcontext(prec=400):
        for bits in [0, 1, 0x7FFFFF, 0x7F7FFFFE, *(draw.randrange(0x7F7FFFFF) for _ in range(300))]:
            middle = sum(map(Decimal, struct.unpack("<2f", struct.pack("<2I", bits, bits + 1)))) / 2
            literals += [f"{middle * (1 + step * Decimal('1e-40')):e}" for step in (-1, 0, 1)]
    assert disagreements("OpTypeFloat 32", literals) == {}


@pytest.mark.parametrize("signedness", [0, 1])
@pytest.mark.parametrize("width", [4, 8, 16, 24, 32, 48, 64])
def test_integer_literals_give_the_words_of_spirv_as(width, signedness):
    edges = [(1 << bits) + step for bits in (1, width - 1, width, 64, 70) for step in (-1, 0, 1)]
    literals = [sign + form.format(edge) for edge in edges for sign in ("", "-") for form in ("{}", "{:#x}", "0{:o}")]
    literals += ["0", "+5", "0X7", "08", "0x", "1.0", "1e1", "--1", "-", "1_0", "x"]
    assert disagreements(f"OpTypeInt {width} {signedness}", literals) == {}


def test_the_float_case_gives_the_bits_that_it_states():
    text = corpus.case_text("text-float-round-trip")
    stated = [int(bits, 16) for bits in re.findall(r"(?m); (0x\w+)$", text)]
    first = spvfast.assemble(text)
    for module in (first, spvfast.assemble(spvfast.disassemble(first))):
        assert [int.from_bytes(each.words[3:].tobytes(), "little") for each in module.find(Op.Constant)] == stated
    assert len(stated) == 13

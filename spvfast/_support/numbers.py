"""Python numbers to and from the bits of SPIR-V's integer and floating-point types."""

from __future__ import annotations

import math
import numbers

from .._support.named_tuple import NamedTuple
from ..errors import UnsupportedError, ValidationError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal


class BitPattern(int):
    """A value written in hexadecimal, in which the top bit of a signed type is the sign."""


class _FloatFormat(NamedTuple):
    name: str
    exponent_bits: int
    fraction_bits: int
    has_infinity: bool = True
    has_nan: bool = True

    @property
    def lowest_exponent(self) -> int:
        return 2 - (1 << self.exponent_bits - 1)

    @property
    def sign_bit(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def first_special(self) -> int:
        """The lowest magnitude that is not finite."""
        return self.sign_bit - (1 << self.fraction_bits if self.has_infinity else self.has_nan)


# By width and FPEncoding.
_FLOAT_FORMATS = {
    (16, None): _FloatFormat("f16", 5, 10),
    (32, None): _FloatFormat("f32", 8, 23),
    (64, None): _FloatFormat("f64", 11, 52),
    (16, 0): _FloatFormat("bfloat16", 8, 7),
    (8, 4214): _FloatFormat("float8 E4M3", 4, 3, has_infinity=False),
    (8, 4215): _FloatFormat("float8 E5M2", 5, 2),
    (6, 4223): _FloatFormat("float6 E2M3", 2, 3, has_infinity=False, has_nan=False),
    (6, 4224): _FloatFormat("float6 E3M2", 3, 2, has_infinity=False, has_nan=False),
    (4, 4225): _FloatFormat("float4 E2M1", 2, 1, has_infinity=False, has_nan=False),
}


class NumberType(NamedTuple):
    """An OpTypeInt or OpTypeFloat. `encoding` is the latter's optional FPEncoding."""

    kind: Literal["int", "uint", "float"]
    width: int
    encoding: int | None = None

    def __str__(self) -> str:
        form = self._float_format
        return form.name if form else f"{self.kind[0]}{self.width}"

    @property
    def _float_format(self) -> _FloatFormat | None:
        return _FLOAT_FORMATS.get((self.width, self.encoding)) if self.kind == "float" else None

    def decode(self, bits: int) -> int | float:
        """The value of a literal whose words, low first, make up `bits`. An unknown float format keeps its bits."""
        bits &= (1 << self.width) - 1
        if form := self._float_format:
            return _decode_float(bits, form)
        return bits - (1 << self.width) if self.kind == "int" and bits >> self.width - 1 else bits

    def encode(self, value: object) -> list[int]:
        """The words of a literal, low first. A value that does not fit is a ValidationError; floats are rounded."""
        if not 0 < self.width <= 64:
            raise UnsupportedError(f"literals of {self.width} bits are not supported; the widest has 64")
        bits = self._float_bits(value) if self.kind == "float" else self._integer(value)
        return [bits >> shift & 0xFFFFFFFF for shift in range(0, self.width, 32)]

    def _integer(self, value: object) -> int:
        lowest = -(1 << self.width - 1) if self.kind == "int" else 0
        highest = lowest + (1 << self.width) - 1
        if not isinstance(value, numbers.Integral) or not lowest <= int(value) <= highest:
            raise ValidationError(f"{value!r} does not fit {self}, which holds the integers from {lowest} to {highest}")
        return int(value)

    def _float_bits(self, value: object) -> int:
        form = self._float_format
        if form is None:
            raise UnsupportedError(f"there is no known float format of {self.width} bits with encoding {self.encoding}")
        if not isinstance(value, numbers.Real):
            raise ValidationError(f"{value!r} does not fit {self}, which needs a real number")
        bits = _encode_float(int(value) if isinstance(value, numbers.Integral) else float(value), form)
        if bits is None:
            largest = _decode_float(form.first_special - 1, form)
            raise ValidationError(f"{value!r} does not fit {self}, whose largest finite value is {largest!r}")
        return bits


def _decode_float(bits: int, form: _FloatFormat) -> float:
    sign = -1.0 if bits & form.sign_bit else 1.0
    magnitude = bits & form.sign_bit - 1
    if magnitude >= form.first_special:
        return math.copysign(math.inf if form.has_infinity and magnitude == form.first_special else math.nan, sign)
    steps = max((magnitude >> form.fraction_bits) - 1, 0)
    significand = magnitude - (steps << form.fraction_bits)
    return sign * math.ldexp(significand, form.lowest_exponent + steps - form.fraction_bits)


def _encode_float(value: float, form: _FloatFormat) -> int | None:
    """Round once, to nearest and ties to even. None if the value is too large."""
    if isinstance(value, int):
        sign, exponent = value < 0, value.bit_length() - 1
    else:
        sign, exponent = math.copysign(1, value) < 0, math.frexp(value)[1] - 1
        if math.isnan(value):
            return sign * form.sign_bit | form.first_special | 1 << form.fraction_bits - 1 if form.has_nan else None
        if math.isinf(value):
            return sign * form.sign_bit | form.first_special if form.has_infinity else None
    exponent = max(exponent, form.lowest_exponent) if value else form.lowest_exponent
    significand = _scaled_and_rounded(abs(value), form.fraction_bits - exponent)
    magnitude = (exponent - form.lowest_exponent << form.fraction_bits) + significand
    return sign * form.sign_bit | magnitude if magnitude < form.first_special else None


def _scaled_and_rounded(value: float, power: int) -> int:
    """The integer that is nearest to ``value * 2**power``, computed exactly. A tie goes to the even one."""
    numerator, denominator = value.as_integer_ratio()
    denominator <<= max(-power, 0)
    whole, rest = divmod(numerator << max(power, 0), denominator)
    return whole + (2 * rest + whole % 2 > denominator)

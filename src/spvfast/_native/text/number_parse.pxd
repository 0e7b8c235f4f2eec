# Numbers as spirv-as reads them, whatever the C locale.

from libc.float cimport DBL_MAX
from libc.math cimport floor, frexp
from libc.stdint cimport UINT64_MAX, int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from spvfast._native.analysis.folding cimport Scalar, float_value
from spvfast._native.analysis.numbers cimport (
    ALL_FINITE, POWER_OF_TWO, WITH_INFINITIES, NumberForm, double_form, exponent_bias, extended, first_special,
    low_bits, single_form,
)
from spvfast._native.text.name_map cimport eight_bytes


cdef enum Parsing:
    PARSED
    MALFORMED
    OUT_OF_RANGE
    PARSING_FAILED  # With a Python exception.


# The usual number, without a branch per digit: up to eight digits, of which the first is no superfluous zero.
# Eight bytes must be readable at `text`.
cdef inline bint parse_short_decimal(const char* text, size_t length, uint32_t* value) noexcept nogil:
    if length - 1 >= 8 or (text[0] == c"0" and length > 1):
        return False
    cdef uint64_t digits = (eight_bytes(text) ^ 0x3030303030303030ULL) << 8 * (8 - length)
    if (digits | (digits + 0x7676767676767676ULL)) & 0x8080808080808080ULL:
        return False
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFULL
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFFULL
    value[0] = <uint32_t>(digits * 10000 + (digits >> 32))
    return True


cdef enum:
    # The highest power of ten that a double holds exactly.
    EXACT_POWER = 22


# A positive number as significand * base**exponent, where the base is 10 or 2.
cdef struct Scientific:
    uint64_t significand
    int64_t exponent


# Read all of text[:length] as a literal of a form that has a width. Signed integers come sign-extended.
cdef inline Parsing parse_literal(
    const char* text, size_t length, NumberForm form, uint64_t* bits
) except PARSING_FAILED nogil:
    cdef const char* end = text + length
    cdef bint negative = length > 0 and text[0] == c"-"
    text += negative or (length > 0 and text[0] == c"+")
    cdef bint is_hex = end - text > 2 and text[0] == c"0" and text[1] | 0x20 == c"x"
    if form.fraction_bits == 0:
        return parse_integer(text + 2 * is_hex, end, negative, is_hex, form, bits)
    cdef NumberForm read_as = form if form.style <= ALL_FINITE else double_form()
    cdef Parsing outcome
    if is_hex:
        outcome = parse_hex_float(text + 2, end, read_as, bits)
    else:
        outcome = parse_decimal_float(text, end, read_as, bits)
    if outcome == PARSED:
        bits[0] |= <uint64_t>negative << (read_as.width - 1)
        if form.style > ALL_FINITE:
            return fit_exactly(bits[0], form, bits)
    return outcome


cdef inline uint32_t digit_value(char character) noexcept nogil:
    """16 if it is no digit."""
    if c"0" <= character <= c"9":
        return character - c"0"
    return (character | 0x20) - c"a" + 10 if c"a" <= character | 0x20 <= c"f" else 16


cdef inline Parsing parse_integer(
    const char* text, const char* end, bint negative, bint is_hex, NumberForm form, uint64_t* bits
) noexcept nogil:
    """As in C, a leading zero means octal. Hexadecimal may spell out the bits of a negative value."""
    if text == end:
        return MALFORMED
    cdef uint32_t digit, base = 16 if is_hex else 8 if text[0] == c"0" else 10
    cdef bint spares_sign_bit = form.is_signed != 0 and (negative or not is_hex)
    cdef uint64_t value = 0, most = low_bits(form.width - spares_sign_bit)
    cdef bint overflowed = False
    while text < end:
        digit = digit_value(text[0])
        if digit >= base:
            return MALFORMED
        overflowed |= value >> 59 != 0 and value > (UINT64_MAX - digit) // base
        value = value * base + digit
        text += 1
    if negative:
        most = most + 1 if form.is_signed else 0
    bits[0] = extended(0 - value if negative else value, form)
    return OUT_OF_RANGE if overflowed or value > most else PARSED


cdef inline bint parse_scientific(const char* text, const char* end, uint32_t base, Scientific* number) noexcept nogil:
    """Digits past the significand's 60 bits are dropped. In base 16 the exponent must be there."""
    cdef int64_t step = 4 if base == 16 else 1
    cdef bint has_point = False, has_digit = False
    number[0] = Scientific(0, 0)
    while text < end and (digit_value(text[0]) < base or (text[0] == c"." and not has_point)):
        if text[0] == c".":
            has_point = True
        elif number.significand >> 56:
            number.exponent += 0 if has_point else step
        else:
            has_digit = True
            number.significand = number.significand * base + digit_value(text[0])
            number.exponent -= step if has_point else 0
        text += 1
    if text == end:
        return has_digit and base == 10
    return has_digit and text[0] | 0x20 == (c"p" if base == 16 else c"e") and add_exponent(text + 1, end, number)


cdef inline bint add_exponent(const char* text, const char* end, Scientific* number) noexcept nogil:
    cdef bint negative = text < end and text[0] == c"-"
    cdef int64_t value = 0
    text += negative or (text < end and text[0] == c"+")
    if text == end:
        return False
    while text < end and digit_value(text[0]) < 10:
        if value >> 40 == 0:  # Already beyond what any run of digits makes up for.
            value = value * 10 + digit_value(text[0])
        text += 1
    number.exponent += -value if negative else value
    return text == end


cdef inline uint64_t overflow_bits(NumberForm form) noexcept nogil:
    """Infinity; for a format that has none, more than its bits hold."""
    cdef uint64_t all_ones = low_bits(form.width - 1)
    return all_ones & ~low_bits(form.fraction_bits) if form.style == WITH_INFINITIES else all_ones + 1


cdef inline uint64_t truncated(Scientific number, NumberForm form) noexcept nogil:
    """Round a binary number toward zero. The highest exponent is one like the others, which is how NaNs are written."""
    if number.significand == 0:
        return 0
    while not number.significand >> 63:
        number.significand <<= 1
        number.exponent -= 1
    cdef int64_t exponent = number.exponent + 63 + exponent_bias(form)
    cdef int64_t shift = 63 - form.fraction_bits
    if exponent > 2 * exponent_bias(form) + 1:
        return overflow_bits(form)
    if exponent <= 0:
        shift += 1 - exponent
        return number.significand >> shift if shift < 64 else 0
    return <uint64_t>exponent << form.fraction_bits | number.significand >> shift & low_bits(form.fraction_bits)


cdef inline Parsing parse_hex_float(const char* text, const char* end, NumberForm form, uint64_t* bits) noexcept nogil:
    cdef Scientific number
    if not parse_scientific(text, end, 16, &number):
        return MALFORMED
    bits[0] = truncated(number, form)
    return OUT_OF_RANGE if bits[0] >> (form.width - 1) else PARSED


cdef inline Parsing parse_decimal_float(
    const char* text, const char* end, NumberForm form, uint64_t* bits
) except PARSING_FAILED nogil:
    """Round to nearest. For the formats under 32 bits, round so to 32 bits and from there toward zero."""
    cdef Scientific number
    if not parse_scientific(text, end, 10, &number):
        return MALFORMED
    cdef double value = nearest_double(number, text, end)
    if form.width == 64:
        memcpy(bits, &value, 8)
        return PARSED if value <= DBL_MAX else OUT_OF_RANGE
    cdef uint64_t single = nearest_single(value, text, end)
    if single >= overflow_bits(single_form()):
        return OUT_OF_RANGE
    if form.width == 32:
        bits[0] = single
        return PARSED
    cdef int64_t exponent = <int64_t>(single >> 23)
    number = Scientific(single & low_bits(23) | <uint64_t>(exponent > 0) << 23, max(exponent, 1) - 150)
    bits[0] = truncated(number, form)
    if form.style == WITH_INFINITIES:
        return PARSED if bits[0] < overflow_bits(form) else OUT_OF_RANGE
    return PARSED if value <= float_value(Scalar(first_special(form) - 1, form)) else OUT_OF_RANGE


cdef inline Parsing fit_exactly(uint64_t double_bits, NumberForm form, uint64_t* bits) noexcept nogil:
    """For the formats that are no ordinary floats, which take only the values that they have."""
    cdef double value = float_value(Scalar(double_bits, double_form()))
    cdef int exponent = 0
    if form.style == POWER_OF_TWO:
        if frexp(value, &exponent) != 0.5 or not -126 <= exponent <= 129:
            return OUT_OF_RANGE
        bits[0] = exponent + 126
    else:
        if not -2 <= value < 2 or floor(64 * value) != 64 * value:
            return OUT_OF_RANGE
        bits[0] = <uint8_t><int>(64 * value)
    return PARSED


cdef inline double nearest_double(Scientific number, const char* text, const char* end) except -1 nogil:
    """If both factors are exact, one operation rounds correctly."""
    cdef double power = 1
    if number.significand >> 53 or not -EXACT_POWER <= number.exponent <= EXACT_POWER:
        return nearest_double_slowly(text, end)
    for _ in range(<int>max(number.exponent, -number.exponent)):
        power *= 10
    return <double>number.significand / power if number.exponent < 0 else <double>number.significand * power


cdef inline double nearest_double_slowly(const char* text, const char* end) except -1 with gil:
    try:
        return float(text[:end - text])
    except ValueError:  # Python reads no more than a billion digits.
        return float("inf")


cdef inline uint64_t nearest_single(double value, const char* text, const char* end) except? 0 nogil:
    """The bits of the 32-bit float nearest to the text, given the nearest double.

    Rounding twice errs only where the double lies exactly between two floats. There the text itself decides.
    """
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    cdef int64_t exponent = <int64_t>(bits >> 52) - 1023 + 127
    cdef int64_t shift = 29 + max(1 - exponent, 0)
    if shift > 53:
        return 0
    cdef uint64_t significand = bits & low_bits(52) | <uint64_t>1 << 52
    cdef uint64_t rest = significand & low_bits(<uint32_t>shift), half = <uint64_t>1 << (shift - 1)
    cdef uint64_t below = (<uint64_t>max(exponent - 1, 0) << 23) + (significand >> shift)
    if rest != half:
        return below + (rest > half)
    cdef int side = compare_exactly(text, end, value)
    return below + (side > 0 or (side == 0 and below % 2 == 1))


cdef inline int compare_exactly(const char* text, const char* end, double value) except -2 with gil:
    from decimal import Decimal
    exact, rounded = Decimal(text[:end - text].decode()), Decimal.from_float(value)
    return (exact > rounded) - (exact < rounded)

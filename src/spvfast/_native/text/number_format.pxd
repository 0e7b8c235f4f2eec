# Numbers as spirv-dis writes them, whatever the C locale. Each function writes at most NUMBER_SIZE characters.

from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from libc.math cimport ldexp
from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from spvfast._native.analysis.numbers cimport (
    ALL_FINITE, POWER_OF_TWO, NumberForm, double_form, exponent_bias, extended, low_bits,
)
from spvfast._native.text.text_buffer cimport put_char, put_chars


cdef enum:
    NUMBER_SIZE = 32


cdef inline uint64_t literal_bits(const uint32_t* words, NumberForm form) noexcept nogil:
    return words[0] | <uint64_t>words[1] << 32 if form.width > 32 else words[0]


# Whether the literal's text says all that its words hold.
cdef inline bint has_exact_text(const uint32_t* words, NumberForm form) noexcept nogil:
    if form.width == 0:
        return False
    cdef uint64_t bits = literal_bits(words, form)
    return bits == extended(bits, form) & low_bits(64 if form.width > 32 else 32)


cdef inline char* put_decimal(char* out, uint64_t value) noexcept nogil:
    cdef char* end = out + 1
    cdef uint64_t limit = 10
    while value >= limit and end < out + 20:
        limit *= 10
        end += 1
    cdef char* digit = end
    while digit > out + 1:
        digit -= 1
        digit[0] = <char>(c"0" + value % 10)
        value //= 10
    out[0] = <char>(c"0" + value)
    return end


cdef enum:
    # The significant digits that tell all values of the type apart.
    SINGLE_DIGITS = 9
    DOUBLE_DIGITS = 17


# A literal of a form that has a width.
cdef inline char* put_literal(char* out, const uint32_t* words, NumberForm form) except NULL nogil:
    cdef uint64_t bits = literal_bits(words, form)
    if form.style > ALL_FINITE:
        return put_odd_float(out, <uint8_t>bits, form)
    if form.fraction_bits:
        return put_float(out, bits & low_bits(form.width), form)
    cdef int64_t value = <int64_t>bits if form.width > 32 else <int32_t>words[0]
    if form.is_signed and value < 0:
        return put_decimal(put_char(out, c"-"), 0 - <uint64_t>value)
    return put_decimal(out, bits)


# The lowest `count` digits, with leading zeros.
cdef inline char* put_hex_digits(char* out, uint64_t value, uint32_t count) noexcept nogil:
    cdef const char* digits = "0123456789abcdef"
    cdef uint32_t at
    for at in range(count):
        out[at] = digits[value >> 4 * (count - 1 - at) & 15]
    return out + count


cdef inline char* put_float(char* out, uint64_t bits, NumberForm form) except NULL nogil:
    """Decimal for the ordinary values of 32 and 64 bits. All others are hexadecimal, which keeps every bit."""
    cdef uint64_t magnitude = bits & low_bits(form.width - 1)
    cdef int exponent = <int>(magnitude >> form.fraction_bits)
    if magnitude != bits:
        out = put_char(out, c"-")
    if magnitude == 0:
        return put_chars(out, "0x0p+0") if form.width < 32 else put_char(out, c"0")
    if form.width < 32 or exponent == 0 or exponent > 2 * exponent_bias(form):
        return put_hex_float(out, exponent, magnitude & low_bits(form.fraction_bits), form)
    cdef uint32_t word = <uint32_t>magnitude
    cdef float single
    cdef double value
    memcpy(&single, &word, 4)
    memcpy(&value, &magnitude, 8)
    return put_rounded(out, single, SINGLE_DIGITS) if form.width == 32 else put_rounded(out, value, DOUBLE_DIGITS)


cdef inline char* put_odd_float(char* out, uint8_t bits, NumberForm form) noexcept nogil:
    cdef double value = ldexp(1, bits - 127) if form.style == POWER_OF_TWO else <int8_t>bits / 64.0
    cdef uint64_t wide = 0
    memcpy(&wide, &value, 8)
    if value == 0:
        return put_chars(out, "0x0p+0")
    out = put_char(out, c"-") if value < 0 else out
    return put_hex_float(out, <int>(wide >> 52 & 0x7FF), wide & low_bits(52), double_form())


cdef inline char* put_hex_float(char* out, int exponent, uint64_t fraction, NumberForm form) noexcept nogil:
    if exponent == 0:  # A denormal is written as if the type had the range for it.
        exponent = 1
        while not fraction >> form.fraction_bits:
            fraction <<= 1
            exponent -= 1
        fraction &= low_bits(form.fraction_bits)
    cdef uint32_t count = (form.fraction_bits + 3) // 4
    out = put_hex_digits(put_chars(out, "0x1."), fraction << (4 * count - form.fraction_bits), count)
    out = put_char(trim_fraction(out), c"p")
    exponent -= exponent_bias(form)
    return put_decimal(put_char(out, c"-" if exponent < 0 else c"+"), -exponent if exponent < 0 else exponent)


cdef inline char* trim_fraction(char* out) noexcept nogil:
    """Take back the trailing zeros, and the point if nothing is left after it."""
    cdef char* last = out - 1
    while last[0] == c"0":
        last -= 1
    return last if last[0] == c"." else last + 1


cdef inline char* put_rounded(char* out, double value, int digits) except NULL nogil:
    """What printf's "%.*g" gives for a positive value.

    In the range that takes no exponent, scaling a 24-bit significand to nine digits needs a factor of at most 10**12.
    That adds 28 bits, so the product is exact in a double and is rounded only once.
    """
    if not 1e-4 <= value < 1e9 or <float>value != value:
        return put_rounded_slowly(out, value, digits)
    cdef uint64_t scale = 1
    while value * <double>scale < 1e8:
        scale *= 10
    cdef double exact = value * <double>scale
    cdef uint64_t scaled = <uint64_t>exact
    cdef double rest = exact - <double>scaled
    if rest != 0 and digits != SINGLE_DIGITS:
        return put_rounded_slowly(out, value, digits)
    scaled += rest > 0.5 or (rest == 0.5 and scaled % 2 == 1)
    cdef char* point = put_decimal(out, scaled // scale)
    out = put_decimal(point, scale + scaled % scale)  # The leading 1 keeps the zeros, and gives way to the point.
    point[0] = c"."
    return trim_fraction(out)


cdef inline char* put_rounded_slowly(char* out, double value, int digits) except NULL with gil:
    cdef char* text = PyOS_double_to_string(value, c"g", digits, 0, NULL)
    out = put_chars(out, text)
    PyMem_Free(text)
    return out

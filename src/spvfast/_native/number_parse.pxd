# Numbers as spirv-as reads them, whatever the C locale.

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.name_map cimport eight_bytes
from spvfast._native.number_form cimport NumberForm


cdef enum Parsing:
    PARSED
    MALFORMED
    OUT_OF_RANGE
    PARSING_FAILED  # With a Python exception.


# Read all of text[:length] as a literal of a form that has a width. Signed integers come sign-extended.
cdef Parsing parse_literal(
    const char* text, size_t length, NumberForm form, uint64_t* bits
) except PARSING_FAILED nogil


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

# Numbers as spirv-dis writes them, whatever the C locale. Each function writes at most NUMBER_SIZE characters.

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.number_form cimport NumberForm, extended, low_bits


cdef enum:
    NUMBER_SIZE = 32


# A literal of a form that has a width.
cdef char* put_literal(char* out, const uint32_t* words, NumberForm form) except NULL nogil

# The lowest `count` digits, with leading zeros.
cdef char* put_hex_digits(char* out, uint64_t value, uint32_t count) noexcept nogil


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

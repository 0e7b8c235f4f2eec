# How the bits of a literal are to be read.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from spvfast._native.constants cimport (
    FPEncoding_BFloat16KHR, FPEncoding_Float8E4M3EXT, FPEncoding_Float8E5M2EXT, OpTypeFloat, OpTypeInt,
)
from spvfast._native.stream cimport length_of, opcode_of


cdef struct NumberForm:
    uint8_t width           # 0 if the type is no number, or one that has no text.
    uint8_t is_signed
    uint8_t fraction_bits   # 0 for an integer.
    uint8_t has_infinity


cdef inline NumberForm integer_form(uint32_t width, bint is_signed) noexcept nogil:
    return NumberForm(<uint8_t>width, is_signed, 0, False)


cdef inline NumberForm single_form() noexcept nogil:
    return NumberForm(32, False, 23, True)


# `definition` may be NULL or any instruction, even one that lacks operands.
cdef inline NumberForm form_of(const uint32_t* definition) noexcept nogil:
    if definition == NULL or length_of(definition) < 3 or definition[2] > 64:
        return integer_form(0, False)
    cdef uint32_t width = definition[2], fraction_bits = 0
    if opcode_of(definition) == OpTypeInt and length_of(definition) > 3:
        return integer_form(width, definition[3] != 0)
    if opcode_of(definition) == OpTypeFloat and length_of(definition) == 3:
        fraction_bits = 10 if width == 16 else 23 if width == 32 else 52 if width == 64 else 0
    elif opcode_of(definition) == OpTypeFloat:
        if width == 8 and definition[3] == FPEncoding_Float8E4M3EXT:
            return NumberForm(8, False, 3, False)
        if width == 8 and definition[3] == FPEncoding_Float8E5M2EXT:
            fraction_bits = 2
        if width == 16 and definition[3] == FPEncoding_BFloat16KHR:
            fraction_bits = 7
    return NumberForm(<uint8_t>(width if fraction_bits else 0), False, <uint8_t>fraction_bits, True)


# `count` is at most 64.
cdef inline uint64_t low_bits(uint32_t count) noexcept nogil:
    return (<uint64_t>1 << count) - 1 if count < 64 else ~<uint64_t>0


# The value in the low `width` bits, with the higher ones as SPIR-V wants them: copies of the sign, or zeros.
cdef inline uint64_t extended(uint64_t bits, NumberForm form) noexcept nogil:
    if form.is_signed and bits >> (form.width - 1) & 1:
        return bits | ~low_bits(form.width)
    return bits & low_bits(form.width)


cdef inline int exponent_bias(NumberForm form) noexcept nogil:
    return (1 << (form.width - form.fraction_bits - 2)) - 1

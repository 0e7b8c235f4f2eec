# How the bits of a literal are to be read.

from libc.stdint cimport uint32_t, uint64_t, uint8_t

from spvfast._native.binary.stream cimport length_of, opcode_of
from spvfast._native.grammar cimport enums as spv


cdef enum FloatStyle:
    WITH_INFINITIES
    WITH_ONE_NAN        # Only the highest magnitude is not a number.
    ALL_FINITE
    # These two are no ordinary floats, so their `fraction_bits` only tell them from integers.
    POWER_OF_TWO        # 2**(bits - 127), without a sign.
    SIXTY_FOURTHS       # A signed integer over 64.


cdef struct NumberForm:
    uint8_t width           # 0 if the type is no number, or one that has no text.
    uint8_t is_signed
    uint8_t fraction_bits   # 0 for an integer.
    uint8_t style           # A FloatStyle.


cdef inline NumberForm integer_form(uint32_t width, bint is_signed) noexcept nogil:
    return NumberForm(<uint8_t>width, is_signed, 0, ALL_FINITE)


cdef inline NumberForm single_form() noexcept nogil:
    return NumberForm(32, False, 23, WITH_INFINITIES)


# `definition` may be NULL or any instruction, even one that lacks operands.
cdef inline NumberForm form_of(const uint32_t* definition) noexcept nogil:
    if definition == NULL or length_of(definition) < 3 or definition[2] > 64:
        return integer_form(0, False)
    cdef uint32_t width = definition[2], fraction_bits = 0
    if opcode_of(definition) == spv.OpTypeInt and length_of(definition) > 3:
        return integer_form(width, definition[3] != 0)
    if opcode_of(definition) == spv.OpTypeFloat and length_of(definition) == 3:
        fraction_bits = 10 if width == 16 else 23 if width == 32 else 52 if width == 64 else 0
    elif opcode_of(definition) == spv.OpTypeFloat and _encoded_form(definition[3]).width == width:
        return _encoded_form(definition[3])
    return NumberForm(<uint8_t>(width if fraction_bits else 0), False, <uint8_t>fraction_bits, WITH_INFINITIES)


cdef inline NumberForm _encoded_form(uint32_t encoding) noexcept nogil:
    if encoding == spv.FPEncoding_BFloat16KHR:
        return NumberForm(16, False, 7, WITH_INFINITIES)
    if encoding == spv.FPEncoding_Float8E4M3EXT:
        return NumberForm(8, False, 3, WITH_ONE_NAN)
    if encoding == spv.FPEncoding_Float8E5M2EXT:
        return NumberForm(8, False, 2, WITH_INFINITIES)
    if encoding in (spv.FPEncoding_Float6E2M3EXT, spv.FPEncoding_Float6E3M2EXT):
        return NumberForm(6, False, 3 if encoding == spv.FPEncoding_Float6E2M3EXT else 2, ALL_FINITE)
    if encoding == spv.FPEncoding_Float4E2M1EXT:
        return NumberForm(4, False, 1, ALL_FINITE)
    if encoding in (spv.FPEncoding_Float8UnsignedE8M0EXT, spv.FPEncoding_MXInt8EXT):
        return NumberForm(8, False, 1, SIXTY_FOURTHS if encoding == spv.FPEncoding_MXInt8EXT else POWER_OF_TWO)
    return integer_form(0, False)


cdef inline NumberForm double_form() noexcept nogil:
    return NumberForm(64, False, 52, WITH_INFINITIES)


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


# The lowest magnitude of a float that is not finite.
cdef inline uint64_t first_special(NumberForm form) noexcept nogil:
    cdef uint64_t highest = low_bits(form.width - 1)
    return (
        highest & ~low_bits(form.fraction_bits) if form.style == WITH_INFINITIES
        else highest + (form.style == ALL_FINITE)
    )

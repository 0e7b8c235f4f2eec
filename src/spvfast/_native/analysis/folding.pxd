# SPIR-V's operations on one scalar each, from bits to bits. Floats are rounded to nearest, with ties to even.

from libc.math cimport INFINITY, NAN, copysign, fabs, fma, fmod, frexp, isfinite, isnan, ldexp, trunc
from libc.stdint cimport int64_t, uint32_t, uint64_t

from spvfast._native.analysis.numbers cimport (
    ALL_FINITE, WITH_INFINITIES, WITH_ONE_NAN, NumberForm, exponent_bias, extended, first_special, integer_form,
    low_bits,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport group_of


cdef struct Scalar:
    uint64_t bits       # Without sign extension.
    NumberForm form


# The first three come with a result.
cdef enum Folding:
    EXACT               # Every device gives this result.
    ROUNDED             # Another rounding mode would give another.
    UNUSUAL             # A NaN, an infinity or a subnormal number is involved, which devices treat in different ways.
    DIVIDES_BY_ZERO
    SHIFTS_TOO_FAR
    UNDEFINED_RESULT
    NOT_FOLDABLE        # The opcode is not covered, or the operands do not fit it.


cdef enum OperandReading:
    NOT_COVERED
    AS_UNSIGNED
    AS_SIGNED
    AS_FLOAT


cdef inline OperandReading operand_reading(uint32_t opcode) noexcept nogil:
    if opcode in (
        spv.OpUConvert, spv.OpConvertUToF, spv.OpSNegate, spv.OpNot, spv.OpIAdd, spv.OpISub, spv.OpIMul, spv.OpUDiv,
        spv.OpUMod, spv.OpShiftLeftLogical, spv.OpShiftRightLogical, spv.OpBitwiseOr, spv.OpBitwiseXor,
        spv.OpBitwiseAnd, spv.OpLogicalOr, spv.OpLogicalAnd, spv.OpLogicalNot, spv.OpLogicalEqual,
        spv.OpLogicalNotEqual, spv.OpIEqual, spv.OpINotEqual, spv.OpULessThan, spv.OpULessThanEqual,
        spv.OpUGreaterThan, spv.OpUGreaterThanEqual,
    ):
        return AS_UNSIGNED
    if opcode in (
        spv.OpSConvert, spv.OpConvertSToF, spv.OpSDiv, spv.OpSRem, spv.OpSMod, spv.OpShiftRightArithmetic,
        spv.OpSLessThan, spv.OpSLessThanEqual, spv.OpSGreaterThan, spv.OpSGreaterThanEqual,
    ):
        return AS_SIGNED
    if spv.OpFOrdEqual <= opcode <= spv.OpFUnordGreaterThanEqual or opcode in (
        spv.OpFConvert, spv.OpQuantizeToF16, spv.OpConvertFToS, spv.OpConvertFToU, spv.OpFNegate, spv.OpFAdd,
        spv.OpFSub, spv.OpFMul, spv.OpFDiv, spv.OpFRem, spv.OpFMod,
    ):
        return AS_FLOAT
    return NOT_COVERED


cdef inline uint32_t operand_count(uint32_t opcode) noexcept nogil:
    if group_of(opcode) == spv.Class_Conversion:
        return 1
    return 1 if opcode in (spv.OpSNegate, spv.OpFNegate, spv.OpNot, spv.OpLogicalNot) else 2


# For an operation that takes one operand, `b` must be the same as `a`. `result` comes with its form.
cdef inline Folding fold_scalar(uint32_t opcode, Scalar a, Scalar b, Scalar* result) noexcept nogil:
    cdef OperandReading reading = operand_reading(opcode)
    cdef bint wants_floats = reading == AS_FLOAT
    cdef Folding outcome
    if reading == NOT_COVERED or not (a.form.width and b.form.width and result.form.width):
        return NOT_FOLDABLE
    if max(a.form.style, b.form.style, result.form.style) > ALL_FINITE:
        return NOT_FOLDABLE
    if (a.form.fraction_bits != 0) != wants_floats or (b.form.fraction_bits != 0) != wants_floats:
        return NOT_FOLDABLE
    if opcode in (spv.OpShiftLeftLogical, spv.OpShiftRightLogical, spv.OpShiftRightArithmetic):
        if b.bits >= result.form.width:
            return SHIFTS_TOO_FAR
    elif opcode in (spv.OpUDiv, spv.OpUMod, spv.OpSDiv, spv.OpSRem, spv.OpSMod) and b.bits == 0:
        return DIVIDES_BY_ZERO
    if reading == AS_FLOAT:
        outcome = _fold_floats(opcode, a, b, result)
    elif reading == AS_SIGNED:
        outcome = _fold_signed(opcode, signed_value(a), signed_value(b), a.form.width, result)
    else:
        outcome = _fold_unsigned(opcode, a.bits, b.bits, result)
    result.bits &= low_bits(result.form.width)
    return outcome


cdef inline int64_t signed_value(Scalar number) noexcept nogil:
    return <int64_t>extended(number.bits, integer_form(number.form.width, True))


cdef inline Folding _fold_unsigned(uint32_t opcode, uint64_t a, uint64_t b, Scalar* result) noexcept nogil:
    if opcode == spv.OpConvertUToF:
        return _round_significand(False, a, 0, result)
    if opcode == spv.OpUConvert:
        result.bits = a
    elif opcode == spv.OpSNegate:
        result.bits = 0 - a
    elif opcode in (spv.OpNot, spv.OpLogicalNot):
        result.bits = ~a
    elif opcode == spv.OpIAdd:
        result.bits = a + b
    elif opcode == spv.OpISub:
        result.bits = a - b
    elif opcode == spv.OpIMul:
        result.bits = a * b
    elif opcode == spv.OpUDiv:
        result.bits = a // b
    elif opcode == spv.OpUMod:
        result.bits = a % b
    elif opcode == spv.OpShiftLeftLogical:
        result.bits = a << b
    elif opcode == spv.OpShiftRightLogical:
        result.bits = a >> b
    elif opcode in (spv.OpBitwiseOr, spv.OpLogicalOr):
        result.bits = a | b
    elif opcode in (spv.OpBitwiseAnd, spv.OpLogicalAnd):
        result.bits = a & b
    elif opcode == spv.OpBitwiseXor:
        result.bits = a ^ b
    else:
        result.bits = compare(opcode, a < b, a == b)
    return EXACT


cdef inline Folding _fold_signed(uint32_t opcode, int64_t a, int64_t b, uint32_t width, Scalar* result) noexcept nogil:
    cdef int64_t remainder
    if opcode == spv.OpConvertSToF:
        return _round_significand(a < 0, 0 - <uint64_t>a if a < 0 else <uint64_t>a, 0, result)
    if opcode == spv.OpSConvert:
        result.bits = a
    elif opcode == spv.OpShiftRightArithmetic:
        result.bits = a >> (b & 63)
    elif opcode in (spv.OpSDiv, spv.OpSRem, spv.OpSMod):
        if b == -1 and <uint64_t>a == ~low_bits(width - 1):
            return UNDEFINED_RESULT
        remainder = a % b  # C's, which has the sign of `a`.
        if opcode == spv.OpSMod and remainder != 0 and (remainder < 0) != (b < 0):
            remainder += b
        result.bits = a // b if opcode == spv.OpSDiv else remainder
    else:
        result.bits = compare(opcode, a < b, a == b)
    return EXACT


# The result of a comparison of any type, given how its operands are ordered. Neither may be a NaN.
cdef inline bint compare(uint32_t opcode, bint is_less, bint is_equal) noexcept nogil:
    if opcode in (spv.OpIEqual, spv.OpLogicalEqual, spv.OpFOrdEqual, spv.OpFUnordEqual):
        return is_equal
    if opcode in (spv.OpINotEqual, spv.OpLogicalNotEqual, spv.OpFOrdNotEqual, spv.OpFUnordNotEqual):
        return not is_equal
    if opcode in (spv.OpULessThan, spv.OpSLessThan, spv.OpFOrdLessThan, spv.OpFUnordLessThan):
        return is_less
    if opcode in (spv.OpULessThanEqual, spv.OpSLessThanEqual, spv.OpFOrdLessThanEqual, spv.OpFUnordLessThanEqual):
        return is_less or is_equal
    if opcode in (spv.OpUGreaterThan, spv.OpSGreaterThan, spv.OpFOrdGreaterThan, spv.OpFUnordGreaterThan):
        return not is_less and not is_equal
    return not is_less


cdef inline Folding _fold_floats(uint32_t opcode, Scalar a, Scalar b, Scalar* result) noexcept nogil:
    cdef double x = float_value(a), y = float_value(b)
    cdef Folding outcome = EXACT
    if opcode == spv.OpFNegate:
        result.bits = a.bits ^ <uint64_t>1 << (a.form.width - 1)
    elif spv.OpFOrdEqual <= opcode <= spv.OpFUnordGreaterThanEqual:
        # Each unordered comparison follows its ordered one.
        result.bits = (opcode - spv.OpFOrdEqual) % 2 if isnan(x) or isnan(y) else compare(opcode, x < y, x == y)
    elif opcode in (spv.OpConvertFToS, spv.OpConvertFToU):
        outcome = _truncate(x, opcode == spv.OpConvertFToS, result)
    elif opcode == spv.OpQuantizeToF16:
        outcome = _quantize(x, result)
    elif opcode == spv.OpFConvert:
        outcome = round_float(x, result)
    else:
        outcome = _calculate(opcode, x, y, result)
    return outcome if outcome > UNUSUAL or (is_ordinary(a) and is_ordinary(b)) else UNUSUAL


# A double is more than twice as precise as the narrower formats, so rounding through it changes no result.
cdef inline Folding _calculate(uint32_t opcode, double x, double y, Scalar* result) noexcept nogil:
    cdef double value, error = 0
    if opcode in (spv.OpFAdd, spv.OpFSub):
        y = -y if opcode == spv.OpFSub else y
        value = x + y
        error = (x - (value - (value - x))) + (y - (value - x))
    elif opcode == spv.OpFMul:
        value = x * y
        error = fma(x, y, -value) if fabs(value) > 1e-280 or x == 0 or y == 0 else 1
    elif y == 0:
        return DIVIDES_BY_ZERO
    elif opcode == spv.OpFDiv:
        value = x / y
        error = fma(value, y, -x) if (fabs(x) > 1e-280 and value != 0) or x == 0 else 1
    else:
        value, error = fmod(x, y), 1  # Devices compute a remainder through a division.
        if opcode == spv.OpFMod:
            value = copysign(0, y) if value == 0 else value + y if (value < 0) != (y < 0) else value
    cdef Folding outcome = round_float(value, result)
    return ROUNDED if outcome == EXACT and error != 0 else outcome


cdef inline Folding _truncate(double value, bint is_signed, Scalar* result) noexcept nogil:
    cdef double limit = ldexp(1, result.form.width - is_signed)
    value = trunc(value)
    if not (-limit if is_signed else 0) <= value < limit:
        return UNDEFINED_RESULT
    result.bits = <uint64_t><int64_t>value if is_signed else <uint64_t>value
    return EXACT


cdef inline Folding _quantize(double value, Scalar* result) noexcept nogil:
    cdef Scalar half = Scalar(0, NumberForm(16, False, 10, WITH_INFINITIES))
    cdef Folding outcome = round_float(value, &half)
    cdef double rounded = float_value(half)
    return max(outcome, round_float(copysign(0, value) if fabs(rounded) < ldexp(1, -14) else rounded, result))


cdef inline uint64_t _magnitude(Scalar number) noexcept nogil:
    return number.bits & low_bits(number.form.width - 1)


# Whether a float is zero or normal.
cdef inline bint is_ordinary(Scalar number) noexcept nogil:
    cdef uint64_t magnitude = _magnitude(number)
    return magnitude == 0 or low_bits(number.form.fraction_bits) < magnitude < first_special(number.form)


cdef inline double float_value(Scalar number) noexcept nogil:
    cdef uint64_t magnitude = _magnitude(number)
    cdef int precision = number.form.fraction_bits, steps = max(<int>(magnitude >> precision) - 1, 0)
    cdef double value
    if magnitude >= first_special(number.form):
        value = INFINITY if number.form.style == WITH_INFINITIES and magnitude == first_special(number.form) else NAN
    else:
        value = ldexp(magnitude - (<uint64_t>steps << precision), steps + 1 - exponent_bias(number.form) - precision)
    return -value if magnitude != number.bits else value


# Give `result` the value of its form that is nearest to `value`.
cdef inline Folding round_float(double value, Scalar* result) noexcept nogil:
    cdef int exponent = 0
    cdef bint negative = copysign(1, value) < 0
    if result.form.fraction_bits == 0:
        return NOT_FOLDABLE
    if isfinite(value):
        value = ldexp(frexp(fabs(value), &exponent), 53)
        return _round_significand(negative, <uint64_t>value, exponent - 53, result)
    result.bits = first_special(result.form) | <uint64_t>(negative and not isnan(value)) << (result.form.width - 1)
    result.bits |= <uint64_t>(isnan(value) != 0) << (result.form.fraction_bits - 1)
    return UNUSUAL if result.form.style <= (WITH_ONE_NAN if isnan(value) else WITH_INFINITIES) else UNDEFINED_RESULT


# The same for significand * 2**exponent.
cdef inline Folding _round_significand(
    bint negative, uint64_t significand, int exponent, Scalar* result
) noexcept nogil:
    cdef int precision = result.form.fraction_bits, top = exponent + 63
    cdef uint64_t lost = 0, magnitude = 0
    if precision == 0:
        return NOT_FOLDABLE
    cdef int shift, steps = 0, lowest = 1 - exponent_bias(result.form)
    if significand:
        while not significand >> 63:
            significand, top = significand << 1, top - 1
        steps, shift = max(top - lowest, 0), 63 - precision + max(lowest - top, 0)
        magnitude = significand >> shift if shift < 64 else 0
        lost = significand << (64 - shift) if shift <= 64 else 1
        magnitude += lost > <uint64_t>1 << 63 or (lost == <uint64_t>1 << 63 and magnitude & 1 != 0)
    magnitude += <uint64_t>min(steps, 2 * exponent_bias(result.form) + 1) << precision
    result.bits = min(magnitude, first_special(result.form)) | <uint64_t>negative << (result.form.width - 1)
    if magnitude >= first_special(result.form) and result.form.style != WITH_INFINITIES:
        return UNDEFINED_RESULT
    if not is_ordinary(result[0]) or (significand and not magnitude):
        return UNUSUAL
    return ROUNDED if lost else EXACT

# Compute an instruction whose operands are fixed constants, where every device would give the same result.
#
# Each function returns the id of the constant, or 0 if there is none.

from libc.math cimport ceil, fabs, floor, signbit, trunc
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from spvfast._native.analysis.folding cimport (
    EXACT, Folding, NOT_FOLDABLE, ROUNDED, Scalar, UNUSUAL, float_value, fold_scalar, is_ordinary, round_float,
    signed_value,
)
from spvfast._native.analysis.numbers cimport NumberForm, WITH_INFINITIES, integer_form, low_bits
from spvfast._native.analysis.types cimport component_count, scalar_form
from spvfast._native.binary.stream cimport opcode_of
from spvfast._native.body.declarations cimport composite_constant, read_scalar, scalar_constant
from spvfast._native.body.nodes cimport (
    Body, IS_FIXED, IS_STORAGE_ONLY, Node, OTHERWISE_DECORATED, node_of, operand, size_of,
)
from spvfast._native.body.source_locations cimport set_kind_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport Optimiser


cdef enum:
    MOST_LANES = 16


# A scalar or vector constant, taken apart.
cdef struct Lanes:
    uint32_t count
    NumberForm form
    uint64_t[MOST_LANES] bits


# False if the node is no such constant.
cdef inline bint read_lanes(const Body* body, const Node* constant, Lanes* lanes) noexcept nogil:
    cdef Scalar scalar = Scalar(0, integer_form(0, False))
    cdef uint32_t i
    if not constant.flags & IS_FIXED or not shape_lanes(body, constant.type, lanes):
        return False
    for i in range(lanes.count):
        if constant.opcode in (spv.OpConstantComposite, spv.OpConstantCompositeReplicateEXT):
            if not read_scalar(body, operand(body, constant, min(3 + i, size_of(constant) - 1)), &scalar):
                return False
        elif constant.opcode != spv.OpConstantNull:
            read_scalar(body, constant, &scalar)
        lanes.bits[i] = scalar.bits & low_bits(lanes.form.width)
    return True


# Set the count and the form for a value of this type. False unless it is a scalar or a vector to compute with.
cdef inline bint shape_lanes(const Body* body, uint32_t type_id, Lanes* lanes) noexcept nogil:
    cdef const Node* type = node_of(body, type_id)
    lanes.count = component_count(type.words)
    lanes.form = scalar_form(operand(body, type, 2).words if type.opcode == spv.OpTypeVector else type.words)
    return lanes.form.width != 0 and 0 < lanes.count <= MOST_LANES and not type.flags & IS_STORAGE_ONLY


cdef inline int64_t lanes_constant(Body* body, uint32_t type_id, const Lanes* lanes) except -1 nogil:
    cdef const uint32_t* type = node_of(body, type_id).words
    cdef uint32_t[3 + MOST_LANES] words
    cdef uint32_t i
    if opcode_of(type) != spv.OpTypeVector:
        return scalar_constant(body, type_id, lanes.bits[0]).id
    for i in range(lanes.count):
        words[3 + i] = scalar_constant(body, type[2], lanes.bits[i]).id
    return composite_constant(body, type_id, words, lanes.count).id


# A constant of this type with these bits in every lane.
cdef inline int64_t splat_constant(Body* body, uint32_t type, uint64_t bits) except -1 nogil:
    cdef Lanes lanes
    cdef uint32_t i
    if not shape_lanes(body, type, &lanes):
        return 0
    for i in range(lanes.count):
        lanes.bits[i] = bits & low_bits(lanes.form.width)
    return lanes_constant(body, type, &lanes)


# `operands` stand in for the node's first three, or for an extended instruction's arguments. Those that it lacks
# repeat the one before. With `is_strict`, float arithmetic is left alone even where it is exact.
cdef inline int64_t fold_node(
    const Optimiser* optimiser, const Node* node, Node** operands, bint is_strict
) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef Lanes a, b, c, result
    cdef bint is_folded
    if node.flags & OTHERWISE_DECORATED or not shape_lanes(body, node.type, &result):
        return 0
    if not (
        read_lanes(body, operands[0], &a) and read_lanes(body, operands[1], &b) and read_lanes(body, operands[2], &c)
    ):
        return 0
    if node.opcode == spv.OpBitcast:
        is_folded = _fold_bitcast(&a, &result)
    elif node.opcode in (spv.OpAny, spv.OpAll):
        is_folded = _fold_any_or_all(node.opcode == spv.OpAll, &a, &result)
    elif node.opcode == spv.OpDot:
        is_folded = not is_strict and _fold_dot(&a, &b, &result)
    elif is_strict and node.opcode != spv.OpFNegate and (result.form.fraction_bits or node.opcode == spv.OpExtInst):
        is_folded = False
    else:
        is_folded = _fold_each_lane(optimiser, node, &a, &b, &c, &result)
    return lanes_constant(body, node.type, &result) if is_folded else 0


cdef inline Scalar _lane(const Lanes* lanes, uint32_t i) noexcept nogil:
    return Scalar(lanes.bits[min(i, lanes.count - 1)], lanes.form)


cdef inline bint _fold_each_lane(
    const Optimiser* optimiser, const Node* node, const Lanes* a, const Lanes* b, const Lanes* c, Lanes* result
) noexcept nogil:
    cdef uint32_t i, opcode = spv.OpFMul if node.opcode == spv.OpVectorTimesScalar else node.opcode
    cdef Scalar lane = Scalar(0, result.form)
    cdef Folding outcome = EXACT
    if opcode == spv.OpExtInst and set_kind_of(optimiser.body, node.words) != spv.Kind_GLSLstd450:
        return False
    for i in range(result.count):
        if opcode == spv.OpSelect:
            lane.bits = _lane(b if _lane(a, i).bits else c, i).bits
        elif opcode == spv.OpExtInst:
            outcome = _fold_glsl(node.words[4], _lane(a, i), _lane(b, i), _lane(c, i), &lane)
        else:
            outcome = fold_scalar(opcode, _lane(a, i), _lane(b, i), &lane)
        if outcome != EXACT and not (outcome == ROUNDED and _rounds_to_nearest(optimiser, opcode, lane.form)):
            return False
        result.bits[i] = lane.bits & low_bits(lane.form.width)
    return True


# These are correctly rounded. A narrower type may be computed at a higher precision.
cdef inline bint _rounds_to_nearest(const Optimiser* optimiser, uint32_t opcode, NumberForm form) noexcept nogil:
    return not optimiser.rounds_to_zero and form.width >= 32 and opcode in (
        spv.OpFAdd, spv.OpFSub, spv.OpFMul, spv.OpConvertSToF, spv.OpConvertUToF, spv.OpFConvert
    )


cdef inline bint _fold_bitcast(const Lanes* source, Lanes* result) noexcept nogil:
    cdef uint32_t bit, width = result.form.width, source_width = source.form.width
    if result.count * width != source.count * source_width:
        return False
    memset(result.bits, 0, 8 * result.count)
    for bit in range(result.count * width):
        result.bits[bit // width] |= (source.bits[bit // source_width] >> bit % source_width & 1) << bit % width
    return True


cdef inline bint _fold_any_or_all(bint wants_all, const Lanes* source, Lanes* result) noexcept nogil:
    cdef uint32_t i, count = 0
    for i in range(source.count):
        count += source.bits[i] != 0
    result.bits[0] = count == source.count if wants_all else count != 0
    return result.count == 1


# Only for small whole numbers, whose sum is exact in whatever order a device adds it up.
cdef inline bint _fold_dot(const Lanes* a, const Lanes* b, Lanes* result) noexcept nogil:
    cdef Scalar scalar = Scalar(0, result.form)
    cdef double x, y, total = 0
    cdef uint32_t i
    if result.count != 1 or result.form.width < 32 or not (a.form.fraction_bits and b.form.fraction_bits):
        return False
    for i in range(a.count):
        x, y = float_value(_lane(a, i)), float_value(_lane(b, i))
        if not (fabs(x) < 1024 and fabs(y) < 1024 and x == trunc(x) and y == trunc(y)):
            return False
        total += x * y
    if total == 0 or round_float(total, &scalar) != EXACT:
        return False
    result.bits[0] = scalar.bits
    return True


cdef inline Folding _fold_glsl(uint32_t number, Scalar a, Scalar b, Scalar c, Scalar* result) noexcept nogil:
    if a.form.fraction_bits:
        if a.form.style != WITH_INFINITIES or not (b.form.fraction_bits and c.form.fraction_bits):
            return NOT_FOLDABLE
        if not (is_ordinary(a) and is_ordinary(b) and is_ordinary(c)):
            return UNUSUAL
        return _fold_float_function(number, float_value(a), float_value(b), float_value(c), result)
    cdef bint is_signed = number in (spv.GLSLstd450_SMin, spv.GLSLstd450_SMax, spv.GLSLstd450_SClamp)
    cdef uint64_t flip = <uint64_t>is_signed << (a.form.width - 1)  # It puts signed numbers in unsigned order.
    cdef uint64_t x = a.bits ^ flip, y = b.bits ^ flip, z = c.bits ^ flip
    if number in (spv.GLSLstd450_SMin, spv.GLSLstd450_UMin):
        result.bits = min(x, y) ^ flip
    elif number in (spv.GLSLstd450_SMax, spv.GLSLstd450_UMax):
        result.bits = max(x, y) ^ flip
    elif number in (spv.GLSLstd450_SClamp, spv.GLSLstd450_UClamp) and y <= z:
        result.bits = min(max(x, y), z) ^ flip
    elif number == spv.GLSLstd450_SAbs:
        result.bits = 0 - a.bits if signed_value(a) < 0 else a.bits
    else:
        return NOT_FOLDABLE
    return EXACT


cdef inline Folding _fold_float_function(uint32_t number, double x, double y, double z, Scalar* result) noexcept nogil:
    if number == spv.GLSLstd450_FAbs:
        return round_float(fabs(x), result)
    if number in (spv.GLSLstd450_Floor, spv.GLSLstd450_Ceil, spv.GLSLstd450_Trunc):
        return round_float(
            floor(x) if number == spv.GLSLstd450_Floor else ceil(x) if number == spv.GLSLstd450_Ceil
            else trunc(x), result
        )
    if (x == 0 and signbit(x)) or (y == 0 and signbit(y)) or (z == 0 and signbit(z)):
        return UNUSUAL  # Either zero may be the lesser.
    if number in (spv.GLSLstd450_FMin, spv.GLSLstd450_NMin):
        return round_float(min(x, y), result)
    if number in (spv.GLSLstd450_FMax, spv.GLSLstd450_NMax):
        return round_float(max(x, y), result)
    if number in (spv.GLSLstd450_FClamp, spv.GLSLstd450_NClamp) and y <= z:
        return round_float(min(max(x, y), z), result)
    return NOT_FOLDABLE

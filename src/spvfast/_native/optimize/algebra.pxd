# Simplify arithmetic, logic and selection. Floats are never reassociated.
#
# A rule returns the id of a value to use in the node's place, the node's own id if it has rewritten the node, or 0.

from libc.stdint cimport UINT64_MAX, int64_t, uint32_t, uint64_t

from spvfast._native.analysis.folding cimport compare
from spvfast._native.analysis.numbers cimport exponent_bias, low_bits
from spvfast._native.analysis.types cimport is_pointer
from spvfast._native.body.nodes cimport (
    Body, IS_FIXED, IS_STORAGE_ONLY, NO_CONTRACTION, Node, NodePointer, OTHERWISE_DECORATED, operand, reshape, size_of,
    type_node, type_words,
)
from spvfast._native.body.source_locations cimport set_kind_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport Optimiser
from spvfast._native.optimize.fold cimport Lanes, fold_node, read_lanes, splat_constant


# What the right operand is, in every lane.
cdef enum Pattern:
    NO_PATTERN
    ZERO
    ONE
    ALL_ONES        # True, for a bool.
    FLOAT_ZERO
    FLOAT_NEGATIVE_ZERO
    FLOAT_ONE
    SAME_AS_LEFT


cdef enum Identity:
    NO_IDENTITY
    GIVES_LEFT
    GIVES_ZERO
    GIVES_ALL_ONES
    GIVES_NOT_LEFT


# The table of identities.
cdef inline Identity _identity(uint32_t opcode, Pattern right) noexcept nogil:
    if right == ZERO:
        if opcode in (
            spv.OpIAdd, spv.OpISub, spv.OpBitwiseOr, spv.OpBitwiseXor, spv.OpShiftLeftLogical,
            spv.OpShiftRightLogical, spv.OpShiftRightArithmetic, spv.OpLogicalOr, spv.OpLogicalNotEqual,
        ):
            return GIVES_LEFT
        if opcode in (spv.OpIMul, spv.OpBitwiseAnd, spv.OpLogicalAnd, spv.OpULessThan):
            return GIVES_ZERO
        return (
            GIVES_ALL_ONES if opcode == spv.OpUGreaterThanEqual else GIVES_NOT_LEFT if opcode == spv.OpLogicalEqual
            else NO_IDENTITY
        )
    if right == ONE:
        if opcode in (spv.OpIMul, spv.OpUDiv, spv.OpSDiv):
            return GIVES_LEFT
        return GIVES_ZERO if opcode in (spv.OpUMod, spv.OpSMod, spv.OpSRem) else NO_IDENTITY
    if right == ALL_ONES:
        if opcode in (spv.OpBitwiseAnd, spv.OpLogicalAnd, spv.OpLogicalEqual):
            return GIVES_LEFT
        if opcode in (spv.OpBitwiseOr, spv.OpLogicalOr, spv.OpULessThanEqual):
            return GIVES_ALL_ONES
        return (
            GIVES_ZERO if opcode == spv.OpUGreaterThan else GIVES_NOT_LEFT if opcode == spv.OpLogicalNotEqual
            else NO_IDENTITY
        )
    if right == SAME_AS_LEFT:
        if opcode in (spv.OpBitwiseAnd, spv.OpBitwiseOr, spv.OpLogicalAnd, spv.OpLogicalOr):
            return GIVES_LEFT
        if opcode in (spv.OpISub, spv.OpBitwiseXor, spv.OpLogicalNotEqual):
            return GIVES_ZERO
        if opcode == spv.OpLogicalEqual or spv.OpIEqual <= opcode <= spv.OpSLessThanEqual:
            return GIVES_ALL_ONES if compare(opcode, False, True) else GIVES_ZERO
        return NO_IDENTITY
    if right == FLOAT_ONE:
        return (
            GIVES_LEFT if opcode in (spv.OpFMul, spv.OpFDiv, spv.OpVectorTimesScalar, spv.OpMatrixTimesScalar)
            else NO_IDENTITY
        )
    if right == FLOAT_ZERO:
        return GIVES_LEFT if opcode == spv.OpFSub else NO_IDENTITY
    return GIVES_LEFT if right == FLOAT_NEGATIVE_ZERO and opcode == spv.OpFAdd else NO_IDENTITY


cdef inline bint is_commutative(uint32_t opcode) noexcept nogil:
    return opcode in (
        spv.OpIAdd, spv.OpIMul, spv.OpFAdd, spv.OpFMul, spv.OpDot, spv.OpBitwiseAnd, spv.OpBitwiseOr,
        spv.OpBitwiseXor, spv.OpLogicalAnd, spv.OpLogicalOr, spv.OpLogicalEqual, spv.OpLogicalNotEqual, spv.OpIEqual,
        spv.OpINotEqual, spv.OpFOrdEqual, spv.OpFUnordEqual, spv.OpFOrdNotEqual, spv.OpFUnordNotEqual,
    )


# For an instruction of the arithmetic, bit, conversion or relational class, or of an extended set.
cdef inline int64_t simplify_operation(const Optimiser* optimiser, Node* node) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef uint32_t first = 5 if node.opcode == spv.OpExtInst else 3, last = size_of(node) - 1
    cdef NodePointer[3] operands
    cdef int64_t folded
    if not first <= last < first + 3 or not node.marks[last]:
        return 0
    operands[0], operands[2] = operand(body, node, first), operand(body, node, last)
    operands[1] = operand(body, node, min(first + 1, last))
    if operands[0].flags & operands[1].flags & operands[2].flags & IS_FIXED:
        folded = fold_node(optimiser, node, operands, False)
        if folded:
            return folded
    if optimiser.may_ignore_nans and not node.flags & NO_CONTRACTION and last > first:
        folded = _drop_zero_terms(body, node, operands)
        if folded:
            return folded
    if node.opcode == spv.OpSelect:
        return _simplify_select(body, node, operands[0], operands[1], operands[2])
    if last == 3:
        return _simplify_unary(optimiser, node, operands[0])
    return _simplify_binary(optimiser, node, operands[0], operands[1]) if last == 4 else 0


# A product with 0 is 0 unless the other factor is infinite or NaN. It is how a constant weight turns a texture off.
cdef inline int64_t _drop_zero_terms(Body* body, const Node* node, Node** operands) except -1 nogil:
    cdef Pattern weight
    if node.opcode == spv.OpExtInst:
        if node.words[4] != spv.GLSLstd450_FMix or set_kind_of(body, node.words) != spv.Kind_GLSLstd450:
            return 0
        weight = pattern_of(body, operands[2])
        return operands[0].id if weight == FLOAT_ZERO else operands[1].id if weight == FLOAT_ONE else 0
    if node.opcode not in (spv.OpFMul, spv.OpFDiv, spv.OpVectorTimesScalar, spv.OpDot):
        return 0
    if operands[0].flags & operands[1].flags & IS_FIXED:
        return 0
    if pattern_of(body, operands[0]) == FLOAT_ZERO or (
        node.opcode != spv.OpFDiv and pattern_of(body, operands[1]) == FLOAT_ZERO
    ):
        return splat_constant(body, node.type, 0)
    return 0


cdef inline Pattern pattern_of(const Body* body, const Node* constant) noexcept nogil:
    cdef Lanes lanes
    cdef uint32_t i
    if not read_lanes(body, constant, &lanes):
        return NO_PATTERN
    cdef uint64_t bits = lanes.bits[0]
    for i in range(lanes.count):
        if lanes.bits[i] != bits:
            return NO_PATTERN
    if lanes.form.fraction_bits == 0:
        return (
            ZERO if bits == 0 else ALL_ONES if bits == low_bits(lanes.form.width) else ONE if bits == 1 else NO_PATTERN
        )
    if bits == 0 or bits == <uint64_t>1 << (lanes.form.width - 1):
        return FLOAT_NEGATIVE_ZERO if bits else FLOAT_ZERO
    return FLOAT_ONE if bits == <uint64_t>exponent_bias(lanes.form) << lanes.form.fraction_bits else NO_PATTERN


cdef inline int64_t rewrite(Body* body, Node* node, uint32_t opcode, uint32_t a, uint32_t b) except -1 nogil:
    reshape(body, node, opcode, 2 if b else 1)
    node.words[3] = a
    if b:
        node.words[4] = b
    return node.id


# The same bits under the node's type, which may differ from the value's in signedness.
cdef inline int64_t _as_result(Body* body, Node* node, const Node* value) except -1 nogil:
    return value.id if value.type == node.type else rewrite(body, node, spv.OpBitcast, value.id, 0)


cdef inline int64_t _simplify_binary(const Optimiser* optimiser, Node* node, Node* left, Node* right) except -1 nogil:
    cdef Body* body = optimiser.body
    if left.flags & IS_FIXED and not right.flags & IS_FIXED and is_commutative(node.opcode):
        left, right = right, left
    cdef Pattern pattern = SAME_AS_LEFT if left == right else pattern_of(body, right)
    if FLOAT_ZERO <= pattern <= FLOAT_ONE and optimiser.flushes_subnormals:
        return 0
    cdef Identity identity = _identity(node.opcode, pattern)
    if identity == GIVES_LEFT:
        return _as_result(body, node, left)
    if identity == GIVES_NOT_LEFT:
        return rewrite(body, node, spv.OpLogicalNot, left.id, 0)
    if identity != NO_IDENTITY:
        return splat_constant(body, node.type, 0 if identity == GIVES_ZERO else UINT64_MAX)
    if left.flags & OTHERWISE_DECORATED or right.flags & OTHERWISE_DECORATED:
        return 0
    if right.flags & IS_FIXED:
        return _combine_constants(optimiser, node, left, right) or _compare_selected(optimiser, node, left, right)
    return _absorb_negation(body, node, left, right)


# (x + a) + b is x + (a + b), and likewise for the other integer operations that are associative.
cdef inline int64_t _combine_constants(const Optimiser* optimiser, Node* node, Node* inner, Node* b) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef bint is_sum = node.opcode in (spv.OpIAdd, spv.OpISub) and inner.opcode in (spv.OpIAdd, spv.OpISub)
    if not is_sum and not (inner.opcode == node.opcode and node.opcode in (
        spv.OpIMul, spv.OpBitwiseAnd, spv.OpBitwiseOr, spv.OpBitwiseXor
    )):
        return 0
    cdef Node* x = operand(body, inner, 3)
    cdef Node* a = operand(body, inner, 4)
    if x.flags & IS_FIXED and inner.opcode != spv.OpISub:
        x, a = a, x
    cdef Node combined = node[0]
    if is_sum:
        combined.opcode = spv.OpIAdd if inner.opcode == node.opcode else spv.OpISub
    cdef NodePointer[3] operands = [a, b, b]
    cdef int64_t constant = fold_node(optimiser, &combined, operands, False)
    return rewrite(body, node, inner.opcode, x.id, <uint32_t>constant) if constant else 0


# A comparison of `c ? a : b` with a constant, where a and b are constants too, is a selection between two truths.
cdef inline int64_t _compare_selected(
    const Optimiser* optimiser, Node* node, Node* choice, Node* constant
) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef int64_t[2] truths
    cdef NodePointer[3] operands = [NULL, constant, constant]
    cdef uint32_t arm
    if choice.opcode != spv.OpSelect or operand(body, choice, 3).type != node.type:
        return 0
    for arm in range(2):
        operands[0] = operand(body, choice, 4 + arm)
        truths[arm] = fold_node(optimiser, node, operands, False)
    if not truths[0] or not truths[1]:
        return 0
    reshape(body, node, spv.OpSelect, 3)
    node.words[3], node.words[4], node.words[5] = choice.words[3], <uint32_t>truths[0], <uint32_t>truths[1]
    return node.id


# x + -y is x - y, and x - -y is x + y. Both hold exactly for floats too.
cdef inline int64_t _absorb_negation(Body* body, Node* node, Node* left, Node* right) except -1 nogil:
    cdef bint is_float = node.opcode in (spv.OpFAdd, spv.OpFSub)
    cdef uint32_t negate = spv.OpFNegate if is_float else spv.OpSNegate
    cdef uint32_t add = spv.OpFAdd if is_float else spv.OpIAdd, subtract = spv.OpFSub if is_float else spv.OpISub
    if node.opcode == add and left.opcode == negate and right.opcode != negate:
        left, right = right, left
    if right.opcode != negate or (node.opcode != add and node.opcode != subtract):
        return 0
    return rewrite(body, node, subtract if node.opcode == add else add, left.id, operand(body, right, 3).id)


cdef inline int64_t _simplify_unary(const Optimiser* optimiser, Node* node, Node* value) except -1 nogil:
    cdef Body* body = optimiser.body
    if node.opcode == spv.OpBitcast and value.type == node.type:
        return value.id
    if value.flags & OTHERWISE_DECORATED:
        return 0
    if node.opcode == spv.OpLogicalNot and _opposite(value.opcode):
        return rewrite(body, node, _opposite(value.opcode), value.words[3], value.words[4])
    if value.opcode != node.opcode:
        return 0
    cdef Node* inner = operand(body, value, 3)
    if node.opcode == spv.OpBitcast:
        # Not every two types can be cast between, nor can all be written anywhere.
        if (type_node(body, inner).flags & IS_STORAGE_ONLY or is_pointer(type_words(body, inner))
                or is_pointer(type_words(body, node))) and inner.type != node.type:
            return 0
        return _as_result(body, node, inner)
    if node.opcode in (spv.OpLogicalNot, spv.OpNot, spv.OpSNegate, spv.OpTranspose) or (
        node.opcode == spv.OpFNegate and not optimiser.flushes_subnormals
    ):
        return _as_result(body, node, inner)
    return 0


# The comparison with the opposite result, or 0. Floats' orderings are left out: drivers may take any of them for
# ordered, so turning one round could change what a NaN gives.
cdef inline uint32_t _opposite(uint32_t opcode) noexcept nogil:
    if opcode in (spv.OpIEqual, spv.OpINotEqual):
        return spv.OpIEqual + spv.OpINotEqual - opcode
    if opcode in (spv.OpLogicalEqual, spv.OpLogicalNotEqual):
        return spv.OpLogicalEqual + spv.OpLogicalNotEqual - opcode
    if opcode in (spv.OpFOrdEqual, spv.OpFUnordNotEqual):
        return spv.OpFOrdEqual + spv.OpFUnordNotEqual - opcode
    if opcode in (spv.OpUGreaterThan, spv.OpULessThanEqual):
        return spv.OpUGreaterThan + spv.OpULessThanEqual - opcode
    if opcode in (spv.OpSGreaterThan, spv.OpSLessThanEqual):
        return spv.OpSGreaterThan + spv.OpSLessThanEqual - opcode
    if opcode in (spv.OpUGreaterThanEqual, spv.OpULessThan):
        return spv.OpUGreaterThanEqual + spv.OpULessThan - opcode
    if opcode in (spv.OpSGreaterThanEqual, spv.OpSLessThan):
        return spv.OpSGreaterThanEqual + spv.OpSLessThan - opcode
    return 0


cdef inline int64_t _simplify_select(
    Body* body, Node* node, Node* condition, Node* accept, Node* reject
) except -1 nogil:
    cdef Pattern truth = pattern_of(body, condition)
    if accept == reject or truth == ALL_ONES or reject.opcode == spv.OpUndef:
        return accept.id
    if truth == ZERO or accept.opcode == spv.OpUndef:
        return reject.id
    if condition.opcode == spv.OpLogicalNot:
        node.words[3], node.words[4], node.words[5] = condition.words[3], reject.id, accept.id
        return node.id
    if accept.opcode == spv.OpSelect and operand(body, accept, 3) == condition:
        node.words[4] = accept.words[4]
        return node.id
    if reject.opcode == spv.OpSelect and operand(body, reject, 3) == condition:
        node.words[5] = reject.words[5]
        return node.id
    if condition.type != node.type:
        return 0
    cdef Pattern if_true = ALL_ONES if accept == condition else pattern_of(body, accept)
    cdef Pattern if_false = ZERO if reject == condition else pattern_of(body, reject)
    if if_true == ALL_ONES and if_false == ZERO:
        return condition.id
    # Other choices between truths stay: OpLogicalAnd would let an undefined operand spoil the result.
    return rewrite(body, node, spv.OpLogicalNot, condition.id, 0) if if_true == ZERO and if_false == ALL_ONES else 0

# The values of a module's constants and specialization constants, computed in one sweep as far as they are asked for.

from libc.stdint cimport INT64_MAX, UINT32_MAX, int64_t, uint32_t, uint64_t

from spvfast._native.analysis.decorations cimport WHOLE, Decorations, Subject, find_subject, subject_has
from spvfast._native.analysis.folding cimport (
    NOT_COVERED, NOT_FOLDABLE, UNDEFINED_RESULT, UNUSUAL, Folding, Scalar, fold_scalar, operand_count, operand_reading,
)
from spvfast._native.analysis.numbers cimport form_of, integer_form
from spvfast._native.analysis.types cimport (
    component_count, component_type, constant_bits, element_of, is_a, is_scalar, length_id_of, part_of, scalar_form,
    type_of, written_part_count,
)
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_zeroed
from spvfast._native.binary.stream cimport (
    Stream, definition, instruction_at, length_of, opcode_at, opcode_of, place_of, result_type_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport group_of, is_constant


cdef enum ValueKind:
    UNKNOWN_VALUE
    SCALAR_VALUE
    NULL_VALUE      # Of any type but a scalar.
    LISTED_VALUE
    REPEATED_VALUE


# Why a value is unknown. The failures of `Folding` are reasons too, and come before these.
cdef enum:
    NOT_DEFINED = NOT_FOLDABLE + 1
    NOT_EARLIER     # It is used before its definition, perhaps by itself.
    NOT_A_CONSTANT
    STILL_OPEN      # It is a specialization constant that has not been fixed.
    NO_SUCH_PART
    TOO_MANY_PARTS


# A composite may be known although some of its parts are not.
cdef struct Value:
    ValueKind kind
    uint32_t type
    uint32_t id         # The constant that it was computed for. If it is unknown: the one that is to blame.
    uint32_t count      # Of `parts`. If it is unknown: the reason.
    uint64_t bits
    Value** parts


cdef struct Constants:
    const Stream* stream
    const Decorations* decorations
    Scratch* scratch
    Value** values      # Per instruction before `stop`; NULL until it is reached or given.
    uint32_t stop
    uint32_t reached
    uint32_t current    # The id that is being computed.
    uint64_t parts_left     # A few words can describe a vast composite, so all that is spelled out counts against this.
    # The caller may set these before it asks for a value.
    bint takes_defaults     # Or else a specialization constant that is not given is unknown.
    Folding most_lenient    # Results past this, such as rounded ones past EXACT, are unknown.


# `stop` is the index of the first function.
cdef inline int open_constants(
    Constants* constants, const Decorations* decorations, uint32_t stop, Scratch* scratch
) except -1 nogil:
    cdef Value** values = <Value**>allocate_zeroed(scratch, sizeof(Value*) * stop)
    cdef uint64_t most_parts = (1 << 20) + <uint64_t>decorations.stream.word_count
    constants[0] = Constants(decorations.stream, decorations, scratch, values, stop, 0, 0, most_parts, True, UNUSUAL)
    return 0


# Fix the value of a scalar specialization constant, before any value is asked for.
cdef inline int give_bits(Constants* constants, uint32_t id, uint64_t bits) except -1 nogil:
    cdef uint32_t index = place_of(constants.stream, id) - 1U
    if index < constants.stop:
        constants.current = id
        constants.values[index] = _scalar(constants, type_of(constants.stream, id), bits)
    return 0


cdef inline Value* value_of(Constants* constants, uint32_t id) except NULL nogil:
    cdef const uint32_t* instruction
    while constants.reached < min(place_of(constants.stream, id), constants.stop):
        instruction = instruction_at(constants.stream, constants.reached)
        if (
            is_constant(opcode_of(instruction)) and result_type_of(instruction)
            and not constants.values[constants.reached]
        ):
            constants.current = instruction[2]
            constants.values[constants.reached] = _compute(constants, instruction)
        constants.reached += 1
    return _operand(constants, id)


# How many parts a value of this type has, or -1 if that is not known.
cdef inline int64_t count_parts(Constants* constants, uint32_t type_id) except -2 nogil:
    cdef const uint32_t* type = definition(constants.stream, type_id)
    if length_id_of(type) == 0:
        return <int64_t>written_part_count(type) if written_part_count(type) or is_a(type, spv.OpTypeStruct) else -1
    cdef const Value* length = _operand(constants, length_id_of(type))
    return <int64_t>length.bits if length.kind == SCALAR_VALUE and length.bits <= INT64_MAX else -1


cdef inline Value* value_part(Constants* constants, Value* whole, uint64_t index) except NULL nogil:
    if whole.kind == UNKNOWN_VALUE:
        return whole
    if whole.kind == SCALAR_VALUE or <int64_t>index >= _count_of(constants, whole):
        return _unknown(constants, NO_SUCH_PART)
    if whole.kind == NULL_VALUE:
        return _null(constants, part_of(definition(constants.stream, whole.type), index))
    return whole.parts[index if whole.kind == LISTED_VALUE else 0]


cdef inline Scalar scalar_of(const Constants* constants, const Value* value) noexcept nogil:
    return Scalar(value.bits, scalar_form(definition(constants.stream, value.type)))


cdef inline Value* _new(Constants* constants, ValueKind kind, uint32_t type, uint32_t count) except NULL nogil:
    cdef size_t room = sizeof(Value*) * count if kind >= LISTED_VALUE else 0
    cdef Value* value = <Value*>allocate(constants.scratch, sizeof(Value) + room)
    value[0] = Value(kind, type, constants.current, count, 0, <Value**>(value + 1))
    return value


cdef inline Value* _unknown(Constants* constants, uint32_t reason) except NULL nogil:
    return _new(constants, UNKNOWN_VALUE, 0, reason)


cdef inline Value* _scalar(Constants* constants, uint32_t type, uint64_t bits) except NULL nogil:
    cdef Value* value = _new(constants, SCALAR_VALUE, type, 0)
    value.bits = bits
    return value


cdef inline Value* _null(Constants* constants, uint32_t type) except NULL nogil:
    return _new(constants, SCALAR_VALUE if is_scalar(definition(constants.stream, type)) else NULL_VALUE, type, 0)


# A list for the caller to fill in, unless it is unknown because it would be too long.
cdef inline Value* _list(Constants* constants, uint32_t type, int64_t count) except NULL nogil:
    if count < 0 or <uint64_t>count > constants.parts_left:
        return _unknown(constants, NO_SUCH_PART if count < 0 else TOO_MANY_PARTS)
    constants.parts_left -= count
    return _new(constants, LISTED_VALUE, type, <uint32_t>count)


cdef inline int64_t _count_of(Constants* constants, const Value* value) except -2 nogil:
    return <int64_t>value.count if value.kind == LISTED_VALUE else count_parts(constants, value.type)


cdef inline Value* _operand(Constants* constants, uint32_t id) except NULL nogil:
    cdef uint32_t reason, index = place_of(constants.stream, id) - 1U
    if index < constants.reached and constants.values[index] != NULL:
        return constants.values[index]
    if index >= constants.stream.count:
        reason = NOT_DEFINED
    else:
        reason = NOT_EARLIER if is_constant(opcode_at(constants.stream, index)) else NOT_A_CONSTANT
    cdef Value* unknown = _unknown(constants, reason)
    unknown.id = id
    return unknown


cdef inline Value* _compute(Constants* constants, const uint32_t* constant) except NULL nogil:
    cdef uint32_t opcode = opcode_of(constant), type_id = constant[1], count = length_of(constant) - 3
    cdef Value* value
    if opcode == spv.OpConstantNull:
        return _null(constants, type_id)
    if opcode in (spv.OpConstantComposite, spv.OpSpecConstantComposite):
        return _construct(constants, type_id, constant + 3, count)
    if opcode in (spv.OpConstantCompositeReplicateEXT, spv.OpSpecConstantCompositeReplicateEXT):
        value = _new(constants, REPEATED_VALUE, type_id, 1)
        value.parts[0] = _operand(constants, constant[3])
        return value
    if opcode == spv.OpSpecConstantOp:
        return _operate(constants, constant[3], type_id, constant + 4, count - 1)
    if opcode in (spv.OpSpecConstant, spv.OpSpecConstantTrue, spv.OpSpecConstantFalse) and not constants.takes_defaults:
        return _unknown(constants, STILL_OPEN)
    cdef const uint32_t* type = definition(constants.stream, type_id)
    if opcode in (spv.OpConstant, spv.OpSpecConstant) and is_scalar(type) and not is_a(type, spv.OpTypeBool):
        if 0 < type[2] <= 64:
            return _scalar(constants, type_id, constant_bits(constant, integer_form(type[2], False)))
    elif opcode in (spv.OpConstantTrue, spv.OpConstantFalse, spv.OpSpecConstantTrue, spv.OpSpecConstantFalse):
        if is_a(type, spv.OpTypeBool):
            return _scalar(constants, type_id, opcode in (spv.OpConstantTrue, spv.OpSpecConstantTrue))
    return _unknown(constants, NOT_A_CONSTANT)


cdef inline Value* _construct(
    Constants* constants, uint32_t type, const uint32_t* ids, uint32_t count
) except NULL nogil:
    cdef Value* value = _new(constants, LISTED_VALUE, type, count)
    cdef uint32_t i
    for i in range(count):
        value.parts[i] = _operand(constants, ids[i])
    return value


cdef inline Value* _operate(
    Constants* constants, uint32_t opcode, uint32_t type, const uint32_t* operands, uint32_t count
) except NULL nogil:
    cdef Value* first = _operand(constants, operands[0] if count else 0)
    cdef Value* second = _operand(constants, operands[1]) if count > 1 else first
    cdef uint32_t i
    if opcode == spv.OpCompositeExtract:
        for i in range(1, count):
            first = value_part(constants, first, operands[i])
        return first
    if opcode == spv.OpCompositeInsert:
        return _insert(constants, type, first, second, operands + 2, count - 2)
    if opcode == spv.OpVectorShuffle:
        return _shuffle(constants, type, first, second, operands + 2, count - 2)
    if opcode == spv.OpSelect:
        return _select(constants, type, first, second, _operand(constants, operands[2]))
    if opcode == spv.OpBitcast:
        return _bitcast(constants, type, first)
    if operand_reading(opcode) == NOT_COVERED or count != operand_count(opcode):
        return _unknown(constants, NOT_A_CONSTANT)
    return _componentwise(constants, opcode, type, first, second)


cdef inline Value* _insert(
    Constants* constants, uint32_t type, Value* inserted, Value* whole, const uint32_t* path, uint32_t depth
) except NULL nogil:
    cdef Value* result = NULL
    cdef Value** place = &result
    cdef Value* copy
    cdef uint32_t level, i
    for level in range(depth):
        copy = _list(constants, type, count_parts(constants, type))
        if copy.kind == UNKNOWN_VALUE or path[level] >= copy.count:
            return copy if copy.kind == UNKNOWN_VALUE else _unknown(constants, NO_SUCH_PART)
        for i in range(copy.count):
            copy.parts[i] = value_part(constants, whole, i)
        place[0] = copy
        place = &copy.parts[path[level]]
        whole, type = place[0], part_of(definition(constants.stream, type), path[level])
    place[0] = inserted
    return result


cdef inline Value* _shuffle(
    Constants* constants, uint32_t type, Value* first, Value* second, const uint32_t* picks, uint32_t count
) except NULL nogil:
    cdef const uint32_t* shuffle = definition(constants.stream, constants.current)
    cdef uint32_t i, split = component_count(definition(constants.stream, type_of(constants.stream, shuffle[4])))
    cdef Value* result = _new(constants, LISTED_VALUE, type, count)
    for i in range(count):
        if picks[i] == UINT32_MAX:
            result.parts[i] = _unknown(constants, UNDEFINED_RESULT)
        else:
            result.parts[i] = value_part(
                constants, first if picks[i] < split else second, picks[i] - split * (picks[i] >= split)
            )
    return result


cdef inline Value* _select(
    Constants* constants, uint32_t type, Value* condition, Value* accept, Value* reject
) except NULL nogil:
    if condition.kind <= SCALAR_VALUE:
        return condition if condition.kind == UNKNOWN_VALUE else accept if condition.bits else reject
    cdef Value* result = _list(constants, type, _count_of(constants, condition))
    cdef Value* choice
    cdef uint32_t i
    for i in range(result.count if result.kind == LISTED_VALUE else 0):
        choice = value_part(constants, condition, i)
        if choice.kind == SCALAR_VALUE:
            result.parts[i] = value_part(constants, accept if choice.bits else reject, i)
        else:
            result.parts[i] = choice if choice.kind == UNKNOWN_VALUE else _unknown(constants, NOT_FOLDABLE)
    return result


cdef inline Value* _bitcast(Constants* constants, uint32_t type_id, Value* source) except NULL nogil:
    cdef const uint32_t* type = definition(constants.stream, type_id)
    cdef const uint32_t* source_type = definition(constants.stream, source.type)
    cdef uint32_t i, bit, count = component_count(type), source_count = component_count(source_type)
    cdef uint32_t width = form_of(component_type(constants.stream, type)).width
    cdef uint32_t source_width = form_of(component_type(constants.stream, source_type)).width
    cdef Value* part = source
    if source.kind == UNKNOWN_VALUE:
        return source
    if not (width and count <= 16 and source_count <= 16 and count * width == source_count * source_width):
        return _unknown(constants, NOT_FOLDABLE)
    cdef Value* result = _new(constants, LISTED_VALUE, type_id, count)
    for i in range(count):
        result.parts[i] = _scalar(constants, element_of(type) or type_id, 0)
    for bit in range(count * width):
        if bit % source_width == 0 and is_a(source_type, spv.OpTypeVector):
            part = value_part(constants, source, bit // source_width)
        if part.kind != SCALAR_VALUE:
            return part if part.kind == UNKNOWN_VALUE else _unknown(constants, NOT_FOLDABLE)
        result.parts[bit // width].bits |= (part.bits >> bit % source_width & 1) << bit % width
    return result if is_a(type, spv.OpTypeVector) else result.parts[0]


cdef inline Value* _componentwise(
    Constants* constants, uint32_t opcode, uint32_t type_id, Value* a, Value* b
) except NULL nogil:
    cdef const uint32_t* type = definition(constants.stream, type_id)
    if not is_a(type, spv.OpTypeVector):
        return _component(constants, opcode, type_id, a, b)
    cdef Value* result = _list(constants, type_id, type[3])
    cdef uint32_t i
    for i in range(result.count if result.kind == LISTED_VALUE else 0):
        result.parts[i] = _component(
            constants, opcode, type[2], value_part(constants, a, i), value_part(constants, b, i)
        )
    return result


cdef inline Value* _component(
    Constants* constants, uint32_t opcode, uint32_t type, Value* a, Value* b
) except NULL nogil:
    cdef Scalar result = Scalar(0, scalar_form(definition(constants.stream, type)))
    if _decides(opcode, a) or _decides(opcode, b):
        return _scalar(constants, type, opcode == spv.OpLogicalOr)
    if a.kind == UNKNOWN_VALUE or b.kind == UNKNOWN_VALUE:
        return a if a.kind == UNKNOWN_VALUE else b
    if a.kind != SCALAR_VALUE or b.kind != SCALAR_VALUE:
        return _unknown(constants, NOT_FOLDABLE)
    cdef Folding outcome = fold_scalar(opcode, scalar_of(constants, a), scalar_of(constants, b), &result)
    if outcome <= UNUSUAL and group_of(opcode) == spv.Class_Conversion and _converts_its_own_way(constants):
        outcome = NOT_FOLDABLE
    if outcome > constants.most_lenient or (outcome == UNUSUAL and result.form.fraction_bits == 0):
        return _unknown(constants, outcome)
    return _scalar(constants, type, result.bits)


# Whether this operand alone gives the result.
cdef inline bint _decides(uint32_t opcode, const Value* operand) noexcept nogil:
    if operand.kind != SCALAR_VALUE or opcode not in (spv.OpLogicalOr, spv.OpLogicalAnd, spv.OpIMul, spv.OpBitwiseAnd):
        return False
    return operand.bits == (opcode == spv.OpLogicalOr)


cdef inline bint _converts_its_own_way(const Constants* constants) noexcept nogil:
    cdef const Subject* subject = find_subject(constants.decorations, constants.current, WHOLE)
    return (
        subject_has(constants.decorations, subject, spv.Decoration_SaturatedConversion)
        or subject_has(constants.decorations, subject, spv.Decoration_FPRoundingMode)
        or subject_has(constants.decorations, subject, spv.Decoration_SaturatedToLargestFloat8NormalConversionEXT)
    )

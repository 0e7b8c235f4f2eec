# What follows from fixing some specialization constants while the others may still change, and the values with which a
# module makes no sense.

from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.constants cimport (
    Constants, LISTED_VALUE, NULL_VALUE, SCALAR_VALUE, UNKNOWN_VALUE, Value, give_bits, open_constants, scalar_of,
    value_of,
)
from spvfast._native.analysis.decorations cimport WITH_NAMES, WITHOUT_MEMBERS, Decorations, read_decorations
from spvfast._native.analysis.folding cimport EXACT, signed_value
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.types cimport is_a
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_word
from spvfast._native.base.scratch cimport Scratch, zeroed_bytes
from spvfast._native.binary.stream cimport (
    Stream, defining_opcode, definition, instruction_at, length_of, marks_of, opcode_at, opcode_of, own_id, result_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_constant, is_type, is_variable, result_word
from spvfast._native.objects.module cimport module_from, public_module_class
from spvfast._native.optimize.context cimport has_execution_mode
from spvfast._native.optimize.requests cimport is_specializable


cdef enum Freezing:
    FREEZES_NOTHING
    FREEZES_GIVEN
    FREEZES_ALL


cdef enum:
    # What is known of an id.
    FROZEN = 1          # It is about to become an ordinary constant.
    FIXED_HERE = 2      # A specialization constant that has its final value.
    AFFECTED = 4        # It is computed from one of those.
    SPOILED = 8         # It is a division by zero, or needs the result of one.
    ORDINARY = 16       # A constant that is, or has been made, an ordinary one.


cdef struct Consequences:
    Stream* stream
    Scratch* scratch
    PyObject* owner     # The pass, which puts refusals into words. NULL if it makes none.
    Freezing freezing
    uint32_t start, stop    # Of the declarations.
    Decorations decorations
    WordBuffer leaves   # The ids of the scalar specialization constants.
    WordBuffer settings     # Triples: the id of a leaf that is given a value, and the two halves of its bits.
    Constants known     # In this, whatever needs a constant that is not fixed is unknown.
    uint8_t* traits     # Per id.
    bint may_break_rules    # A FROZEN constant is used where only some values are valid.
    bint has_expressions    # Some instruction is a specialization constant, but no leaf.


# Read the declarations. The caller then fills in `settings`, and calls `evaluate_constants`.
cdef inline int open_consequences(
    Consequences* found, Stream* stream, PyObject* owner, Freezing freezing, bint with_names, Scratch* scratch
) except -1 nogil:
    cdef uint32_t index, opcode
    found.stream, found.scratch, found.owner, found.freezing = stream, scratch, owner, freezing
    found.start = first_declaration(stream)
    found.stop = next_function(stream, found.start)
    found.leaves = found.settings = buffer_in(scratch)
    found.traits, found.has_expressions, found.may_break_rules = zeroed_bytes(scratch, stream.id_limit), False, False
    for index in range(found.start, found.stop):
        opcode = opcode_at(stream, index)
        if is_specializable(opcode):
            put_word(&found.leaves, instruction_at(stream, index)[2])
        found.has_expressions |= is_expression(opcode)
    return read_decorations(stream, found.start, WITHOUT_MEMBERS | WITH_NAMES * with_names, &found.decorations, scratch)


cdef inline bint is_expression(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpSpecConstantOp, spv.OpSpecConstantComposite, spv.OpSpecConstantCompositeReplicateEXT)


cdef inline bint is_division(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpUDiv, spv.OpSDiv, spv.OpUMod, spv.OpSRem, spv.OpSMod)


cdef inline int open_evaluation(
    Consequences* found, Constants* constants, bint takes_defaults, bint takes_settings
) except -1 nogil:
    cdef const Stream* stream = found.stream
    cdef const uint32_t* setting
    cdef size_t at
    open_constants(constants, &found.decorations, found.stop, found.scratch)
    constants.takes_defaults = takes_defaults
    if found.has_expressions and (
        has_execution_mode(stream, found.start, spv.ExecutionMode_RoundingModeRTZ)
        or has_execution_mode(stream, found.start, spv.ExecutionMode_DenormFlushToZero)
    ):
        constants.most_lenient = EXACT
    for at in range(0, found.settings.count if takes_settings else 0, 3):
        setting = found.settings.words + at
        give_bits(constants, setting[0], setting[1] | <uint64_t>setting[2] << 32)
        found.traits[setting[0]] |= FIXED_HERE | AFFECTED | FROZEN
    return 0


cdef inline int evaluate_constants(Consequences* found) except -1 nogil:
    cdef const uint32_t* words
    cdef uint32_t index
    open_evaluation(found, &found.known, found.freezing == FREEZES_ALL, True)
    for index in range(found.leaves.count if found.freezing == FREEZES_ALL else 0):
        found.traits[found.leaves.words[index]] |= FIXED_HERE | AFFECTED | FROZEN
    for index in range(found.start, found.stop if found.has_expressions else 0):
        words = instruction_at(found.stream, index)
        if is_expression(opcode_of(words)):
            _trace_expression(found, words)
    return 0


# In place of `evaluate_constants`: follow what the module's ordinary constants decide, and refuse nothing.
cdef inline int take_ordinary_constants(Consequences* found) except -1 nogil:
    cdef const uint32_t* words
    cdef uint32_t index
    for index in range(found.start, found.stop):
        words = instruction_at(found.stream, index)
        if is_constant(opcode_of(words)) and not is_specializable(opcode_of(words)) and result_of(words):
            found.traits[words[2]] = AFFECTED
    return open_evaluation(found, &found.known, False, False)


# The traits of an instruction's operands, together.
cdef inline uint32_t operand_traits(const Consequences* found, const uint32_t* words) noexcept nogil:
    cdef const uint8_t* marks = marks_of(found.stream, words)
    cdef uint32_t word, traits = 0
    for word in range(1 + result_word(opcode_of(words)), length_of(words)):
        traits |= found.traits[words[word] & (0U - marks[word])]
    return traits


cdef inline int _trace_expression(Consequences* found, const uint32_t* words) except -1 nogil:
    cdef uint32_t traits = operand_traits(found, words)
    cdef const Value* value = value_of(&found.known, words[2])
    cdef bint is_operation = opcode_of(words) == spv.OpSpecConstantOp
    cdef int64_t number = 0
    found.traits[words[2]] = traits & AFFECTED | FROZEN * (value.kind != UNKNOWN_VALUE)
    if is_operation and is_division(words[3]) and length_of(words) > 5:
        if (
            (found.traits[words[5]] & AFFECTED or found.freezing)
            and _has_low_part(&found.known, words[5], False, &number)
        ):
            found.traits[words[2]] |= SPOILED
    if traits & SPOILED and value.kind != SCALAR_VALUE:
        # A choice that is still open may yet avoid it.
        if not (is_operation and words[3] == spv.OpSelect) or (
            value.kind == UNKNOWN_VALUE and found.traits[value.id] & SPOILED
        ):
            found.traits[words[2]] |= SPOILED
    return 0


# Whether an integer constant has a component that is 0, or for a size below that.
cdef inline bint _has_low_part(Constants* constants, uint32_t id, bint is_size, int64_t* number) except -1 nogil:
    cdef Value* value = value_of(constants, id)
    cdef Value* part
    cdef const uint32_t* type
    cdef uint32_t i
    number[0] = 0
    for i in range(value.count if value.kind >= LISTED_VALUE else 1):
        part = value.parts[i] if value.kind >= LISTED_VALUE else value
        type = definition(constants.stream, part.type)
        if part.kind == SCALAR_VALUE and is_a(type, spv.OpTypeInt):
            if part.bits == 0 or (is_size and type[3] and signed_value(scalar_of(constants, part)) < 0):
                number[0] = signed_value(scalar_of(constants, part))
                return True
    return value.kind == NULL_VALUE


# No length or workgroup size may be below 1 for certain, or get there through the new defaults. Nor may a declaration
# need a division by zero.
cdef inline int check_declarations(Consequences* found) except -1 nogil:
    cdef Constants[2] others    # With the old defaults and with the new ones; opened on first use.
    cdef const uint32_t* words
    cdef uint32_t index, opcode, traits
    others[0].stream = NULL
    for index in range(found.stop):
        words = instruction_at(found.stream, index)
        opcode = opcode_of(words)
        if is_type(opcode) or is_variable(opcode) or opcode in (
            spv.OpExecutionModeId, spv.OpDecorateId, spv.OpMemberDecorateIdEXT
        ):
            traits = operand_traits(found, words)
            found.may_break_rules |= traits & FROZEN != 0 and not is_variable(opcode)
            if traits & SPOILED:
                refuse_spoiled(found, words)
            _check_sizes_in(found, others, words)
        elif opcode == spv.OpDecorate and words[2] == spv.Decoration_BuiltIn and words[3] == spv.BuiltIn_WorkgroupSize:
            found.may_break_rules |= found.traits[words[1]] & FROZEN
            _check_workgroup_size(found, others, definition(found.stream, words[1]))
    return 0


cdef inline int _check_sizes_in(Consequences* found, Constants* others, const uint32_t* words) except -1 nogil:
    cdef uint32_t opcode = opcode_of(words)
    if opcode == spv.OpTypeArray:
        _check_size(found, others, words[3], "the length of the array type %{id}", words[1])
    elif opcode == spv.OpTypeVectorIdEXT:
        _check_size(found, others, words[3], "the length of the vector type %{id}", words[1])
    elif opcode in (spv.OpTypeCooperativeMatrixKHR, spv.OpTypeCooperativeMatrixNV):
        _check_size(found, others, words[4], "the row count of the matrix type %{id}", words[1])
        _check_size(found, others, words[5], "the column count of the matrix type %{id}", words[1])
    elif opcode == spv.OpExecutionModeId and words[2] == spv.ExecutionMode_LocalSizeId:
        _check_workgroup_size(found, others, words)
    return 0


# `words` has the sizes from its word 3 on, or else defines a vector of them.
cdef inline int _check_workgroup_size(Consequences* found, Constants* others, const uint32_t* words) except -1 nogil:
    cdef uint32_t word
    if words == NULL:
        return 0
    if opcode_of(words) not in (spv.OpExecutionModeId, spv.OpSpecConstantComposite):
        return _check_size(found, others, result_of(words), "a workgroup size", 0)
    for word in range(3, min(length_of(words), 6U)):
        if found.traits[words[word]] & SPOILED:
            refuse_spoiled(found, words)
        _check_size(found, others, words[word], "a workgroup size", 0)
    return 0


cdef inline int _check_size(
    Consequences* found, Constants* others, uint32_t id, const char* role, uint32_t subject
) except -1 nogil:
    cdef int64_t number = 0
    if not found.traits[id] & AFFECTED and not (
        found.freezing and defining_opcode(found.stream, id) == spv.OpSpecConstantOp
    ):
        return 0
    if not _has_low_part(&found.known, id, True, &number):
        if value_of(&found.known, id).kind == SCALAR_VALUE:
            return 0
        if others[0].stream == NULL:
            open_evaluation(found, &others[0], True, False)
            open_evaluation(found, &others[1], True, True)
        if _has_low_part(&others[0], id, True, &number) or not _has_low_part(&others[1], id, True, &number):
            return 0
    return _refuse_size(found, id, role, subject, number)


cdef inline int _refuse_size(
    const Consequences* found, uint32_t id, const char* role, uint32_t subject, int64_t number
) except -1 with gil:
    what = role.decode().format(id=own_id(found.stream, subject))
    return refuse_values(found, id, f"{what} is {number}, but it must be at least 1")


# For an instruction that has a SPOILED operand.
cdef inline int refuse_spoiled(const Consequences* found, const uint32_t* words) except -1 nogil:
    cdef const uint32_t* user = NULL
    cdef uint32_t word
    while user != words:  # Each step leads to an earlier constant.
        user = words
        for word in range(1 + result_word(opcode_of(user)), length_of(user)):
            if marks_of(found.stream, user)[word] and found.traits[user[word]] & SPOILED:
                if not is_expression(opcode_of(user)) or definition(found.stream, user[word]) < user:
                    words = definition(found.stream, user[word])
    return refuse_division(found, words)


cdef inline int refuse_division(const Consequences* found, const uint32_t* division) except -1 with gil:
    problem = f"the divisor of %{own_id(found.stream, division[2])} is 0, but it must not be"
    return refuse_values(found, division[length_of(division) - 1], problem)


# Raise a ValidationError that names the specialization constants from which this id is computed.
cdef inline int refuse_values(const Consequences* found, uint32_t id, str problem) except -1:
    cdef object module = module_from(public_module_class(), found.stream)
    (<object>found.owner)._refuse(module, [own_id(found.stream, id)], problem)
    return 0

# Split an instruction into its operands. This is the one place that applies the operand grammar to words.
#
#     open_reader(&reader, stream)
#     read_instruction(&reader, index)
#     while next_operand(&reader, &operand) == OPERAND: ...

from libc.stdint cimport uint32_t
from libc.string cimport memchr

from spvfast._native.binary.stream cimport (
    Stream, instruction_at, length_of, opcode_of, place_of, result_type_of, string_of,
)
from spvfast._native.grammar.enums cimport (
    Kind_End, Kind_LiteralCaseValue, Kind_LiteralContextDependentNumber, Kind_LiteralExtInstInteger,
    Kind_LiteralSpecConstantOpInteger, Kind_LiteralString, Kind_Op, Kind_Unknown, OpExtInstImport, OpTypeFloat,
    OpTypeInt,
)
from spvfast._native.grammar.expected cimport Expected, advance, expect, expect_parameters, lose_track, peek
from spvfast._native.grammar.tables cimport (
    RULES, Entry, Rule, find_entry, find_instruction_set, find_opcode, is_non_semantic_set,
)


cdef enum Reading:
    OPERAND
    FINISHED
    MISSING_OPERAND     # Only the decoder meets this and the next.
    UNTERMINATED_STRING


cdef struct Operand:
    uint32_t kind   # A Kind_ constant; the parts of a pair come one by one. Kind_Unknown: all the remaining words.
    uint32_t at     # Its first word, within the instruction.
    uint32_t count


cdef struct Reader:
    const Stream* stream
    const uint32_t* words           # The instruction.
    uint32_t index
    uint32_t at
    Expected expected
    const uint32_t* number_type     # After a literal that takes its type from elsewhere: the type, or NULL.
    uint32_t set_id                 # After an extended instruction's number: its set,
    uint32_t set_kind               # the kind that lists the set's instructions or Kind_Unknown,
    bint set_holds_only_ids         # and whether it is non-semantic.


cdef inline void open_reader(Reader* reader, const Stream* stream) noexcept nogil:
    reader.stream = stream
    reader.number_type = NULL
    reader.set_id = 0
    reader.set_kind = Kind_Unknown
    reader.set_holds_only_ids = False


cdef inline void read_from(Reader* reader, uint32_t index, uint32_t at, uint32_t rules) noexcept nogil:
    reader.words = instruction_at(reader.stream, index)
    reader.index = index
    reader.at = at
    expect(&reader.expected, &RULES[rules])


cdef inline void read_instruction(Reader* reader, uint32_t index) noexcept nogil:
    cdef const Entry* entry = find_opcode(opcode_of(instruction_at(reader.stream, index)))
    read_from(reader, index, 1, entry.rules if entry else 0)


cdef inline Reading next_operand(Reader* reader, Operand* operand) noexcept nogil:
    cdef const Rule* rule = peek(&reader.expected)
    cdef uint32_t left = length_of(reader.words) - reader.at
    operand.kind = rule.kind
    operand.at = reader.at
    operand.count = 1
    if left == 0:
        return FINISHED if rule.optional else MISSING_OPERAND
    advance(&reader.expected)
    if rule.kind >= Kind_Op:
        expect_parameters(&reader.expected, rule.kind, reader.words[reader.at])
    elif rule.kind == Kind_LiteralString:
        operand.count = _string_length(reader.words + reader.at, left)
        if operand.count > left:
            return UNTERMINATED_STRING
    elif rule.kind == Kind_End:
        operand.kind = Kind_Unknown
        operand.count = left
    elif rule.kind > Kind_LiteralString:
        _read_dependent(reader, operand, left)
        if operand.count > left:
            return MISSING_OPERAND
    reader.at += operand.count
    return OPERAND


# Where the words that the grammar cannot explain start in the instruction; its length if there are none.
cdef inline uint32_t first_opaque_word(Reader* reader, uint32_t index) noexcept nogil:
    cdef Operand operand
    read_instruction(reader, index)
    while next_operand(reader, &operand) == OPERAND and operand.kind != Kind_Unknown:
        pass
    return operand.at


# In words, the terminator's included; more than `left` if there is none.
cdef inline uint32_t _string_length(const uint32_t* words, uint32_t left) noexcept nogil:
    cdef const char* zero = <const char*>memchr(words, 0, 4 * <size_t>left)
    return <uint32_t>(zero - <const char*>words) // 4 + 1 if zero else left + 1


# Operands whose size, or whose successors, depend on something else.
cdef inline void _read_dependent(Reader* reader, Operand* operand, uint32_t left) noexcept nogil:
    cdef const uint32_t* selector
    if operand.kind == Kind_LiteralContextDependentNumber:
        operand.count = _number_length(reader, reader.words[1]) or left
    elif operand.kind == Kind_LiteralCaseValue:
        selector = _earlier_definition(reader, reader.words[1])
        operand.count = _number_length(reader, result_type_of(selector) if selector else 0)
        if operand.count == 0:
            operand.kind = Kind_Unknown
            operand.count = left
            lose_track(&reader.expected)
    elif operand.kind == Kind_LiteralExtInstInteger:
        _expect_extended_operands(reader)
    elif operand.kind == Kind_LiteralSpecConstantOpInteger:
        _expect_embedded_operands(reader)


# The words that a literal of this type takes; 0 if it is NULL or no number type.
cdef inline uint32_t literal_length(const uint32_t* number_type) noexcept nogil:
    if number_type == NULL or opcode_of(number_type) not in (OpTypeInt, OpTypeFloat) or number_type[2] == 0:
        return 0
    return (number_type[2] - 1) // 32 + 1


cdef inline uint32_t _number_length(Reader* reader, uint32_t type_id) noexcept nogil:
    cdef const uint32_t* found = _earlier_definition(reader, type_id)
    cdef uint32_t length = literal_length(found)
    reader.number_type = found if length else NULL
    return length


cdef inline void _expect_extended_operands(Reader* reader) noexcept nogil:
    if reader.words[reader.at - 1] != reader.set_id:
        _look_up_set(reader, reader.words[reader.at - 1])
    if reader.set_holds_only_ids:
        return  # OpExtInst's own rule fits, whatever version of the set this is.
    cdef const Entry* entry = find_entry(reader.set_kind, reader.words[reader.at])
    if entry == NULL:
        lose_track(&reader.expected)
    else:
        expect(&reader.expected, &RULES[entry.rules])


cdef inline void _look_up_set(Reader* reader, uint32_t set_id) noexcept nogil:
    cdef const uint32_t* imported = _earlier_definition(reader, set_id)
    cdef bint found = imported != NULL and opcode_of(imported) == OpExtInstImport
    reader.set_id = set_id if found else 0
    reader.set_kind = find_instruction_set(string_of(imported, 2)) if found else <uint32_t>Kind_Unknown
    reader.set_holds_only_ids = found and is_non_semantic_set(string_of(imported, 2))


cdef inline void _expect_embedded_operands(Reader* reader) noexcept nogil:
    cdef const Entry* entry = find_opcode(reader.words[reader.at])
    if entry == NULL or entry.result_at != 2:
        lose_track(&reader.expected)
    else:
        expect(&reader.expected, &RULES[entry.rules + 2])


# The decoder knows no later definitions, so nobody else may use them either.
cdef inline const uint32_t* _earlier_definition(const Reader* reader, uint32_t id) noexcept nogil:
    cdef uint32_t index = place_of(reader.stream, id) - 1U
    return instruction_at(reader.stream, index) if id and index < reader.index else NULL

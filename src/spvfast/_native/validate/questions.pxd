# What the rule files can ask and do: the `native` and `action` lines of vocabulary.rules, which explains them.
#
# Each takes any number as an id, and gives 0 for an id to which it does not apply. So no rule can read out of bounds.

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport strcspn, strlen

from spvfast._native.analysis.decorations cimport (
    Subject, WHOLE, find_subject, linkage_type_in, may_occur, number_of, parameters_of, subject_has,
)
from spvfast._native.analysis.features cimport has_any_extension
from spvfast._native.analysis.functions cimport function_holding
from spvfast._native.analysis.graph cimport NO_NODE
from spvfast._native.analysis.numbers cimport low_bits
from spvfast._native.base.buffer cimport put_word
from spvfast._native.base.table cimport mix
from spvfast._native.binary.stream cimport length_of, opcode_at, place_of, string_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport ENTRIES, Entry, RULES, TABLES, find_entry, is_id_kind
from spvfast._native.validate.state cimport (
    Fact, IS_DECORATED, STAGE_BITS, Validator, add_flags, fact_of, form_at, spend,
)


# The instruction at hand.

cdef inline uint64_t ask_op "ask_op"(Validator* v) noexcept nogil:
    return v.opcode


cdef inline uint64_t ask_R "ask_R"(Validator* v) noexcept nogil:
    return v.result_type


cdef inline uint64_t ask_this "ask_this"(Validator* v) noexcept nogil:
    return v.result


cdef inline uint64_t ask_length "ask_length"(Validator* v) noexcept nogil:
    return v.length


cdef inline uint64_t ask_here "ask_here"(Validator* v) noexcept nogil:
    return v.here


cdef inline uint64_t ask_operand "ask_operand"(Validator* v, uint64_t word) noexcept nogil:
    return v.operands[word] if word < v.length else 0


cdef inline uint64_t ask_previous_op "ask_previous_op"(Validator* v) noexcept nogil:
    return opcode_at(v.stream, v.index - 1) if v.index else 0


cdef inline uint64_t ask_next_op "ask_next_op"(Validator* v) noexcept nogil:
    return opcode_at(v.stream, v.index + 1) if v.index + 1 < v.stream.count else 0


cdef inline uint64_t ask_function "ask_function"(Validator* v) noexcept nogil:
    return v.function


cdef inline uint64_t ask_block "ask_block"(Validator* v) noexcept nogil:
    return v.block


cdef inline uint64_t ask_block_at "ask_block_at"(Validator* v) noexcept nogil:
    return v.block_at


cdef inline uint64_t ask_stages "ask_stages"(Validator* v) noexcept nogil:
    return v.stages & ((1U << STAGE_BITS) - 1)


cdef inline uint64_t ask_circumstances "ask_circumstances"(Validator* v) noexcept nogil:
    return v.stages


cdef inline uint64_t ask_register "ask_register"(Validator* v, uint64_t number) noexcept nogil:
    return v.registers[number]


# The module and the settings.

cdef inline uint64_t ask_has_entry_point "ask_has_entry_point"(Validator* v) noexcept nogil:
    return v.has_entry_point


cdef inline uint64_t ask_has_graph_entry_point "ask_has_graph_entry_point"(Validator* v) noexcept nogil:
    return v.has_graph_entry_point


cdef inline uint64_t ask_version "ask_version"(Validator* v) noexcept nogil:
    return v.features.minor_version


cdef inline uint64_t ask_addressing "ask_addressing"(Validator* v) noexcept nogil:
    return v.addressing_model


cdef inline uint64_t ask_memory_model "ask_memory_model"(Validator* v) noexcept nogil:
    return v.memory_model


cdef inline uint64_t ask_can "ask_can"(Validator* v, uint64_t feature) noexcept nogil:
    return v.features.capabilities[feature]


cdef inline uint64_t ask_client "ask_client"(Validator* v) noexcept nogil:
    return v.settings.client


cdef inline uint64_t ask_client_version "ask_client_version"(Validator* v) noexcept nogil:
    return v.settings.client_version


cdef inline uint64_t ask_option "ask_option"(Validator* v, uint64_t option) noexcept nogil:
    return v.settings.options & option


cdef inline uint64_t ask_limit "ask_limit"(Validator* v, uint64_t limit) noexcept nogil:
    return v.settings.limits[limit]


# Ids.

cdef inline uint64_t ask_opcode "ask_opcode"(Validator* v, uint64_t id) noexcept nogil:
    return fact_of(v, id).opcode


cdef inline uint64_t ask_flags "ask_flags"(Validator* v, uint64_t id) noexcept nogil:
    return fact_of(v, id).flags


cdef inline uint64_t ask_link "ask_link"(Validator* v, uint64_t id) noexcept nogil:
    return fact_of(v, id).link


cdef inline uint64_t ask_start "ask_start"(Validator* v, uint64_t id) noexcept nogil:
    return fact_of(v, id).at


cdef inline uint64_t ask_size "ask_size"(Validator* v, uint64_t id) noexcept nogil:
    return length_of(v.stream.words + fact_of(v, id).at) if fact_of(v, id).at else 0


cdef inline uint64_t ask_word "ask_word"(Validator* v, uint64_t id, uint64_t word) noexcept nogil:
    return v.stream.words[fact_of(v, id).at + word] if word < ask_size(v, id) else 0


cdef inline uint64_t ask_word_at "ask_word_at"(Validator* v, uint64_t at) noexcept nogil:
    return v.stream.words[at] if at < v.stream.word_count else 0


# Types. A value answers for its type.

cdef inline uint64_t ask_type "ask_type"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).id


cdef inline uint64_t ask_kind "ask_kind"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).opcode


cdef inline uint64_t ask_element "ask_element"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).element


cdef inline uint64_t ask_innermost "ask_innermost"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).innermost


cdef inline uint64_t ask_scalar "ask_scalar"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).scalar


cdef inline uint64_t ask_scalar_kind "ask_scalar_kind"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).scalar_opcode


cdef inline uint64_t ask_count "ask_count"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).count


cdef inline uint64_t ask_width "ask_width"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).width


cdef inline uint64_t ask_signed "ask_signed"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).is_signed


cdef inline uint64_t ask_encoding "ask_encoding"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).encoding


cdef inline uint64_t ask_storage "ask_storage"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).storage_class


cdef inline uint64_t ask_traits "ask_traits"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).traits


cdef inline uint64_t ask_likeness "ask_likeness"(Validator* v, uint64_t id) noexcept nogil:
    return form_at(v, id).likeness


# Constants.

cdef inline uint64_t ask_known "ask_known"(Validator* v, uint64_t id) noexcept nogil:
    return fact_of(v, id).opcode in (spv.OpConstant, spv.OpConstantNull) and form_at(v, id).opcode == spv.OpTypeInt


cdef inline uint64_t ask_value "ask_value"(Validator* v, uint64_t id) noexcept nogil:
    if fact_of(v, id).opcode not in (spv.OpConstant, spv.OpSpecConstant):
        return 0
    return (ask_word(v, id, 3) | ask_word(v, id, 4) << 32) & low_bits(min(form_at(v, id).width, 64))


# Decorations.

cdef inline uint64_t ask_decorated "ask_decorated"(
    Validator* v, uint64_t id, uint64_t member, uint64_t kind
) noexcept nogil:
    return may_occur(&v.decorations, <uint32_t>kind) and _has_decoration(v, id, member, <uint32_t>kind)


cdef inline bint _has_decoration(Validator* v, uint64_t id, uint64_t member, uint32_t kind) noexcept nogil:
    return subject_has(&v.decorations, _subject(v, id, member, kind), kind)


cdef inline uint64_t ask_parameter "ask_parameter"(
    Validator* v, uint64_t id, uint64_t member, uint64_t kind
) noexcept nogil:
    return number_of(&v.decorations, _subject(v, id, member, kind), <uint32_t>kind, 0)


cdef inline uint64_t ask_is_imported "ask_is_imported"(Validator* v, uint64_t id) noexcept nogil:
    cdef const Subject* subject = _subject(v, id, WHOLE, spv.Decoration_LinkageAttributes)
    cdef const uint32_t* parameters = parameters_of(&v.decorations, subject, spv.Decoration_LinkageAttributes)
    return parameters != NULL and linkage_type_in(parameters) == spv.LinkageType_Import


cdef inline const Subject* _subject(Validator* v, uint64_t id, uint64_t member, uint64_t kind) noexcept nogil:
    if not may_occur(&v.decorations, <uint32_t>kind) or not fact_of(v, id).flags & IS_DECORATED:
        return NULL
    if member != WHOLE:
        return find_subject(&v.decorations, <uint32_t>id, <uint32_t>member)
    if id != v.recent_id:
        v.recent_id, v.recent_subject = id, find_subject(&v.decorations, <uint32_t>id, WHOLE)
    return v.recent_subject


# Functions, strings and the grammar.

cdef inline uint64_t ask_circumstances_of "ask_circumstances_of"(Validator* v, uint64_t id) noexcept nogil:
    cdef uint32_t number = function_holding(&v.functions, place_of(v.stream, <uint32_t>id) - 1U)
    return v.function_stages[number] if number != NO_NODE else 0


cdef inline uint64_t ask_stage_of "ask_stage_of"(Validator* v, uint64_t model) noexcept nogil:
    cdef const Entry* entry = find_entry(spv.Kind_ExecutionModel, <uint32_t>model)
    return 1U << (entry - ENTRIES - TABLES[<int>spv.Kind_ExecutionModel].first) if entry else 0


cdef inline uint64_t ask_has_extensions "ask_has_extensions"(Validator* v, uint64_t capability) noexcept nogil:
    cdef const Entry* entry = find_entry(spv.Kind_Capability, <uint32_t>capability)
    return entry != NULL and has_any_extension(&v.features, entry)


cdef inline uint64_t ask_takes_ids "ask_takes_ids"(Validator* v, uint64_t kind, uint64_t value) noexcept nogil:
    cdef const Entry* entry = find_entry(<uint32_t>kind, <uint32_t>value)
    return entry != NULL and is_id_kind(RULES[entry.rules].kind)


cdef inline uint64_t ask_text "ask_text"(Validator* v, uint64_t at) noexcept nogil:
    cdef const uint8_t* letters = <const uint8_t*>v.stream.words
    cdef uint64_t state = 0, position = 4 * at
    while position < 4 * <uint64_t>v.stream.word_count and letters[position]:
        state = (state + letters[position]) * 0x100000001B3ULL
        position += 1
    return state


cdef inline uint64_t ask_operand_hash "ask_operand_hash"(Validator* v) noexcept nogil:
    cdef uint64_t state = mix(0, v.opcode)
    cdef uint32_t word
    for word in range(2, v.length):
        state = mix(state, v.operands[word])
    return state


cdef inline uint64_t ask_set_version "ask_set_version"(Validator* v, uint64_t id) noexcept nogil:
    if fact_of(v, id).opcode != spv.OpExtInstImport:
        return 0
    cdef const char* name = string_of(v.stream.words + fact_of(v, id).at, 2)
    cdef size_t position, start = strlen(name)
    cdef uint64_t version = 0
    while start and c"0" <= name[start - 1] <= c"9":
        start -= 1
    for position in range(start, min(strlen(name), start + 9)):
        version = 10 * version + (name[position] - c"0")
    return version if start and name[start - 1] == c"." else 0


cdef inline uint64_t ask_bits "ask_bits"(Validator* v, uint64_t mask) noexcept nogil:
    cdef uint64_t count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


# The texts of DebugSource. `line_lengths` has for each its number of lines, and then their lengths.

cdef inline uint64_t ask_line_length "ask_line_length"(Validator* v, uint64_t at) noexcept nogil:
    return v.line_lengths.words[at - 1] if 0 < at <= v.line_lengths.count else 0


cdef inline int do_measure_text "do_measure_text"(Validator* v, uint64_t source, uint64_t string) except -1 nogil:
    cdef Fact* fact = fact_of(v, source)
    if fact_of(v, string).opcode != spv.OpString or not fact.at:
        return 0
    cdef const char* text = string_of(v.stream.words + fact_of(v, string).at, 2)
    cdef size_t length
    if fact.link == 0:
        put_word(&v.line_lengths, 1)
        fact.link = <uint32_t>v.line_lengths.count
        put_word(&v.line_lengths, 0)
    while fact.link <= v.line_lengths.count:
        length = strcspn(text, "\n")
        v.line_lengths.words[v.line_lengths.count - 1] += <uint32_t>length
        spend(v, 10 + length // 8)
        if text[length] == 0:
            break
        text += length + 1
        v.line_lengths.words[fact.link - 1] += 1
        put_word(&v.line_lengths, 0)
    return 0


# Notes that the rules keep. Those on an id that nothing defines are dropped.

cdef inline int do_set_register "do_set_register"(Validator* v, uint64_t number, uint64_t value) noexcept nogil:
    v.registers[number] = value
    return 0


cdef inline int do_mark "do_mark"(Validator* v, uint64_t id, uint64_t flags) noexcept nogil:
    if fact_of(v, id).at:
        add_flags(v, <uint32_t>(id & v.id_mask), <uint32_t>flags)
    return 0


cdef inline int do_set_link "do_set_link"(Validator* v, uint64_t id, uint64_t link) noexcept nogil:
    if fact_of(v, id).at and fact_of(v, id).opcode != spv.OpExtInstImport:
        fact_of(v, id).link = <uint32_t>link
    return 0


cdef inline int do_hold "do_hold"(Validator* v, uint64_t traits) noexcept nogil:
    if fact_of(v, v.result).form:
        form_at(v, v.result).traits |= <uint32_t>traits
    return 0


cdef inline int do_lay_out "do_lay_out"(Validator* v, uint64_t type, uint64_t rules) noexcept nogil:
    form_at(v, type).phases[rules] |= 1
    return 0


cdef inline int do_spend "do_spend"(Validator* v, uint64_t steps) except -1 nogil:
    return spend(v, steps)

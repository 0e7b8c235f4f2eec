# Rewrite the declarations of specialization constants: give them new defaults, or make ordinary constants of them.

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcmp, memcpy

from spvfast._native.analysis.alike cimport are_alike, hash_without_result
from spvfast._native.analysis.constants cimport LISTED_VALUE, NULL_VALUE, SCALAR_VALUE, UNKNOWN_VALUE, Value, value_of
from spvfast._native.analysis.numbers cimport NumberForm, extended
from spvfast._native.analysis.types cimport is_a, scalar_form, type_of
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in, put_word, put_words
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, next_slot, open_table
from spvfast._native.binary.encode cimport (
    MAX_INSTRUCTION_WORDS, begin_instruction, copy_instruction, end_instruction, put_number,
)
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport Stream, definition, instruction_at, length_of, opcode_of, place_of, result_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_constant
from spvfast._native.optimize.consequences cimport Consequences, FIXED_HERE, ORDINARY, SPOILED, is_expression
from spvfast._native.optimize.requests cimport is_specializable


cdef struct Freezer:
    Consequences* found
    WordBuffer* out
    WordBuffer path     # The composites whose parts are being declared, as pointers.
    Table scalars       # To where in `out` the scalars are that have been written.
    uint32_t next_id


# Returns whether anything has changed. No decoration group may give a SpecId.
cdef inline bint rewrite_constants(Consequences* found) except -1 nogil:
    cdef Stream* stream = found.stream
    cdef Freezer freezer
    cdef const uint32_t* words
    cdef uint32_t index, done = 0
    freezer.found, freezer.out, freezer.next_id = found, begin_rebuild(stream), stream.id_limit
    freezer.path = buffer_in(found.scratch)
    open_table(&freezer.scalars, 8, found.scratch)
    for index in range(found.stop):
        words = instruction_at(stream, index)
        if _may_change(found, words):
            put_words(freezer.out, instruction_at(stream, done), stream.offsets[index] - stream.offsets[done])
            done = index + _replace(&freezer, words)
        elif is_constant(opcode_of(words)) or opcode_of(words) == spv.OpUndef:
            found.traits[result_of(words)] |= ORDINARY * (opcode_of(words) == spv.OpUndef or not _is_special(words))
    put_words(freezer.out, instruction_at(stream, done), stream.word_count - stream.offsets[done])
    if freezer.out.count == stream.word_count and memcmp(freezer.out.words, stream.words, 4 * freezer.out.count) == 0:
        return False
    rebuild(stream, freezer.next_id)
    return True


cdef inline bint _is_special(const uint32_t* constant) noexcept nogil:
    return opcode_of(constant) not in (
        spv.OpConstant, spv.OpConstantTrue, spv.OpConstantFalse, spv.OpConstantNull, spv.OpConstantComposite,
        spv.OpConstantCompositeReplicateEXT,
    )


cdef inline bint _may_change(const Consequences* found, const uint32_t* words) noexcept nogil:
    if is_specializable(opcode_of(words)):
        return found.traits[words[2]] & FIXED_HERE != 0
    if opcode_of(words) == spv.OpDecorate:
        return found.freezing and words[2] == spv.Decoration_SpecId and found.traits[words[1]] & FIXED_HERE
    return found.freezing and is_expression(opcode_of(words))


# Write what takes the instruction's place. False if it has to stay.
cdef inline bint _replace(Freezer* freezer, const uint32_t* words) except -1 nogil:
    cdef Consequences* found = freezer.found
    cdef uint32_t opcode = opcode_of(words)
    if opcode == spv.OpDecorate:
        return True
    cdef Value* value = value_of(&found.known, words[2])
    cdef Value zero = Value(NULL_VALUE, words[1], words[2], 0, 0, NULL)
    if opcode in (spv.OpSpecConstantComposite, spv.OpSpecConstantCompositeReplicateEXT):
        if not _has_ordinary_parts(found, words):
            return False
        copy_instruction(freezer.out, words)
        freezer.out.words[freezer.out.count - length_of(words)] = length_of(words) << 16 | (
            spv.OpConstantComposite if opcode == spv.OpSpecConstantComposite else spv.OpConstantCompositeReplicateEXT
        )
    elif found.traits[words[2]] & SPOILED:
        _write(freezer, &zero, words[1], words[2])  # No code that can run needs it, and a driver should not try it.
    elif _declare_parts(freezer, value) and can_be_written(found.stream, value, words[1]):
        _write(freezer, value, words[1], words[2])
    else:
        return False
    found.traits[words[2]] |= ORDINARY
    return True


cdef inline bint _has_ordinary_parts(const Consequences* found, const uint32_t* composite) noexcept nogil:
    cdef uint32_t word
    for word in range(3, length_of(composite)):
        if not found.traits[composite[word]] & ORDINARY:
            return False
    return True


cdef inline bint can_be_written(const Stream* stream, const Value* value, uint32_t type) noexcept nogil:
    if value.kind == UNKNOWN_VALUE or value.count + 3 > MAX_INSTRUCTION_WORDS or not place_of(stream, type):
        return False
    return (value.kind == SCALAR_VALUE) == (scalar_form(definition(stream, type)).width != 0)


# A part that is made for one constant has that constant's id, but never its type.
cdef inline bint _is_declared(const Consequences* found, const Value* value) noexcept nogil:
    if value.kind == UNKNOWN_VALUE:
        return False
    return value.id >= found.stream.id_limit or (
        found.traits[value.id] & ORDINARY and type_of(found.stream, value.id) == value.type
    )


# Write the parts that have no id yet, the innermost first. False if one is unknown.
cdef inline bint _declare_parts(Freezer* freezer, Value* root) except -1 nogil:
    cdef Consequences* found = freezer.found
    cdef Value* value = root
    cdef Value* part
    cdef uint32_t done = 0
    freezer.path.count = 0
    while True:
        if value.kind >= LISTED_VALUE and done < value.count:
            part, done = value.parts[done], done + 1
            if found.known.parts_left == 0:
                return False
            found.known.parts_left -= 1
            if not _is_declared(found, part):
                memcpy(append(&freezer.path, 3), &value, sizeof(Value*))
                freezer.path.words[freezer.path.count - 1], value, done = done, part, 0
        elif freezer.path.count == 0:
            return True
        elif can_be_written(found.stream, value, value.type):
            value.id = <uint32_t>_write(freezer, value, value.type, 0)
            done, freezer.path.count = freezer.path.words[freezer.path.count - 1], freezer.path.count - 3
            memcpy(&value, freezer.path.words + freezer.path.count, sizeof(Value*))
        else:
            return False


# Returns the constant's id. For an `id` of 0 that is a new one, or the id of an equal scalar.
cdef inline int64_t _write(Freezer* freezer, const Value* value, uint32_t type, uint32_t id) except -1 nogil:
    cdef WordBuffer* out = freezer.out
    cdef size_t start = out.count
    put_constant(freezer.found, out, value, type, id if id else freezer.next_id)
    if id:
        return id
    cdef uint32_t hash = hash_without_result(out.words + start)
    cdef Slot* slot = first_slot(&freezer.scalars, hash)
    while slot.value and not are_alike(out.words + slot.value, out.words + start):
        slot = next_slot(&freezer.scalars, slot, hash)
    if slot.value:
        out.count = start
        return out.words[slot.value + 2]
    fill_slot(&freezer.scalars, slot, hash, <uint32_t>start)
    freezer.next_id += 1
    return freezer.next_id - 1


# The value's parts must have their ids.
cdef inline int put_constant(
    const Consequences* found, WordBuffer* out, const Value* value, uint32_t type, uint32_t id
) except -1 nogil:
    cdef const uint32_t* definition_of_type = definition(found.stream, type)
    cdef size_t start = begin_instruction(out, _opcode_for(value, definition_of_type, found.freezing))
    cdef NumberForm form = scalar_form(definition_of_type)
    cdef uint32_t i
    put_word(out, type)
    put_word(out, id)
    for i in range(value.count):
        put_word(out, value.parts[i].id)
    if value.kind == SCALAR_VALUE and not is_a(definition_of_type, spv.OpTypeBool):
        put_number(out, extended(value.bits, form), form.width)
    return end_instruction(out, start)


cdef inline uint32_t _opcode_for(const Value* value, const uint32_t* type, bint is_ordinary) noexcept nogil:
    if value.kind != SCALAR_VALUE:
        return spv.OpConstantNull if value.kind == NULL_VALUE else (
            spv.OpConstantComposite if value.kind == LISTED_VALUE else spv.OpConstantCompositeReplicateEXT
        )
    if not is_a(type, spv.OpTypeBool):
        return spv.OpConstant if is_ordinary else spv.OpSpecConstant
    if value.bits:
        return spv.OpConstantTrue if is_ordinary else spv.OpSpecConstantTrue
    return spv.OpConstantFalse if is_ordinary else spv.OpSpecConstantFalse

# A module's words as the stream that zstd then compresses. docs/pack-format.md specifies it.
#
# Here a shape is a run of words: the opcode, the form, the count of operands, and the kind of each.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

from spvfast._native.base.buffer cimport WordBuffer, put_word, put_words
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_words, reallocate
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, hash_words, next_slot, word_value
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, marks_of, opcode_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_constant, is_variable, result_word
from spvfast._native.pack.format cimport (
    SPVPACK_FIRST_TYPE, SPVPACK_FRESH, SPVPACK_FRESHEST_ID, SPVPACK_GLOBAL, SPVPACK_ID, SPVPACK_LITERAL,
    SPVPACK_MAX_SHAPE_OPERANDS, SPVPACK_NO_TYPE, SPVPACK_SECOND_TYPE, SPVPACK_STATED_TYPE, SPVPACK_TEXT, SPVPACK_VALUE,
    SPVPACK_VARIABLE, spvpack_define, spvpack_mix, spvpack_predict_type,
)
from spvfast._native.pack.references cimport (
    REFERENCE_BYTES, Referrer, VARINT_BYTES, open_referrer, put_step, put_varint, refer, refer_to_result,
)


cdef enum:
    _FORM = 1
    _COUNT = 2
    _KINDS = 3
    # Each shape that a pack knows has these two words before it.
    SHAPE_USES = -2
    SHAPE_TOKEN = -1


cdef struct Shapes:
    Table table         # Holds where each shape starts in `records`.
    WordBuffer records
    bint is_counting    # Shapes are still being added. Afterwards, threads may share them.


cdef struct _Encoder:
    Referrer referrer
    const Stream* stream
    uint32_t* shape     # That of the instruction in hand,
    uint8_t* operands   # and its bytes.
    uint8_t* out
    uint32_t hash, first, second


cdef struct Encoded:
    uint8_t header[6 * VARINT_BYTES]
    size_t header_size
    const uint8_t* numbers
    size_t numbers_size
    uint8_t* code
    size_t code_size


cdef inline int encode_module(Encoded* encoded, const Stream* stream, Shapes* shapes, Scratch* scratch) except -1 nogil:
    cdef _Encoder encoder
    cdef size_t room, capacity = 0, longest = min(stream.word_count, <uint32_t>0xFFFF)
    cdef uint32_t index
    cdef uint8_t* out
    open_referrer(&encoder.referrer, stream, scratch)
    encoder.stream = stream
    encoder.shape = allocate_words(scratch, _KINDS + longest)
    encoder.operands = <uint8_t*>allocate(scratch, REFERENCE_BYTES * longest)
    encoded.code, encoded.code_size = NULL, 0
    for index in range(stream.count):
        _encode_instruction(&encoder, instruction_at(stream, index))
        room = encoded.code_size + VARINT_BYTES + shape_bytes(encoder.shape) + (encoder.out - encoder.operands)
        if room > capacity:
            capacity = 2 * room + stream.word_count
            encoded.code = <uint8_t*>reallocate(scratch, encoded.code, encoded.code_size, capacity)
        out = _put_token(encoded.code + encoded.code_size, shapes, encoder.shape)
        memcpy(out, encoder.operands, encoder.out - encoder.operands)
        encoded.code_size = (out - encoded.code) + (encoder.out - encoder.operands)
    encoded.numbers, encoded.numbers_size = encoder.referrer.numbers, encoder.referrer.numbers_size
    out = put_varint(put_varint(encoded.header, stream.words[1]), stream.words[2])
    out = put_varint(put_step(out, stream.words[3] - encoder.referrer.model.highest_number - 1), stream.words[4])
    encoded.header_size = put_varint(out, <uint32_t>encoded.numbers_size) - encoded.header
    return 0


cdef inline size_t shape_words(const uint32_t* shape) noexcept nogil:
    return _KINDS + shape[_COUNT]


# The most that `put_shape` writes.
cdef inline size_t shape_bytes(const uint32_t* shape) noexcept nogil:
    return 2 * VARINT_BYTES + 1 + shape[_COUNT]


cdef inline uint8_t* put_shape(uint8_t* out, const uint32_t* shape) noexcept nogil:
    cdef size_t i
    for i in range(shape_words(shape)):
        out = put_varint(out, shape[i])
    return out


cdef inline uint8_t* _put_token(uint8_t* out, Shapes* shapes, const uint32_t* shape) except NULL nogil:
    cdef uint32_t token = _token_of(shapes, shape) if shape[_COUNT] <= SPVPACK_MAX_SHAPE_OPERANDS else 0
    out = put_varint(out, token)
    return out if token else put_shape(out, shape)


cdef inline int _token_of(Shapes* shapes, const uint32_t* shape) except -1 nogil:
    cdef size_t size = shape_words(shape)
    cdef uint32_t hash = hash_words(shape, size, 0)
    cdef Slot* slot = first_slot(&shapes.table, hash)
    cdef uint32_t* known
    while slot.value:
        known = shapes.records.words + slot.value
        if known[_COUNT] == shape[_COUNT] and memcmp(known, shape, 4 * size) == 0:
            if shapes.is_counting:
                known[<int>SHAPE_USES] += 1
            return known[<int>SHAPE_TOKEN]
        slot = next_slot(&shapes.table, slot, hash)
    if shapes.is_counting:
        put_word(&shapes.records, 1)
        put_word(&shapes.records, 0)
        put_words(&shapes.records, shape, size)
        fill_slot(&shapes.table, slot, hash, <uint32_t>(shapes.records.count - size))
    return 0


cdef inline int _encode_instruction(_Encoder* encoder, const uint32_t* instruction) except -1 nogil:
    cdef uint32_t opcode = opcode_of(instruction), result_at = result_word(opcode)
    cdef uint32_t type = 0, rule = SPVPACK_NO_TYPE, slot, role = SPVPACK_VALUE
    cdef uint8_t* start
    encoder.referrer.is_in_code |= opcode == spv.OpFunction
    encoder.shape[0], encoder.shape[_FORM] = opcode, 0
    _encode_operands(encoder, instruction, result_at + 1)
    if not result_at:
        return 0
    if result_at == 2:
        type = word_value(&encoder.referrer.slots, instruction[1])
        rule = _rule_for(encoder, type)
        if rule == SPVPACK_STATED_TYPE:
            type = refer(&encoder.referrer, instruction[1], &encoder.out)
    if opcode == spv.OpFunction or not encoder.referrer.is_in_code:
        role = SPVPACK_GLOBAL
    elif is_variable(opcode):
        role = SPVPACK_VARIABLE
    start = encoder.out
    slot = refer_to_result(&encoder.referrer, instruction[result_at], &encoder.out)
    spvpack_define(&encoder.referrer.model, slot, role, encoder.hash, type, encoder.first)
    encoder.shape[_FORM] = role | <uint32_t>(encoder.out == start) << 2 | rule << 3
    return 0


cdef inline uint32_t _rule_for(const _Encoder* encoder, uint32_t type) noexcept nogil:
    cdef uint32_t rule
    for rule in range(SPVPACK_FIRST_TYPE, SPVPACK_SECOND_TYPE + 1):
        if type and spvpack_predict_type(&encoder.referrer.model, rule, encoder.first, encoder.second) == type:
            return rule
    return SPVPACK_STATED_TYPE


cdef inline int _encode_operands(_Encoder* encoder, const uint32_t* instruction, uint32_t word) except -1 nogil:
    cdef const uint8_t* marks = marks_of(encoder.stream, instruction)
    cdef uint32_t length = length_of(instruction), count = 0, stop = 0
    cdef size_t text_size
    encoder.out, encoder.hash, encoder.first, encoder.second = encoder.operands, opcode_of(instruction), 0, 0
    while word < length:
        if marks[word]:
            encoder.shape[_KINDS + count] = _encode_id(encoder, instruction[word])
            word += 1
        else:
            # Words before `stop` have been looked at as part of something that turned out not to be text.
            text_size = _text_size(instruction, marks, word, &stop) if word >= stop else 0
            encoder.shape[_KINDS + count] = SPVPACK_TEXT if text_size else SPVPACK_LITERAL
            word += _encode_plain(encoder, instruction + word, text_size)
        count += 1
    encoder.shape[_COUNT] = count
    return 0


# Returns the operand's kind.
cdef inline int _encode_id(_Encoder* encoder, uint32_t id) except -1 nogil:
    cdef uint8_t* start = encoder.out
    cdef uint32_t slot = refer(&encoder.referrer, id, &encoder.out)
    encoder.hash = spvpack_mix(encoder.hash, encoder.referrer.model.ids[slot].hash)
    if not encoder.first:
        encoder.first = slot
    elif not encoder.second:
        encoder.second = slot
    if start[0] != SPVPACK_FRESH:
        return SPVPACK_ID
    encoder.out = start
    return SPVPACK_FRESHEST_ID


# Write text of this size, or else one literal. Returns how many words that was.
cdef inline uint32_t _encode_plain(_Encoder* encoder, const uint32_t* words, size_t text_size) noexcept nogil:
    cdef uint32_t i, count = <uint32_t>(text_size + 3) // 4 if text_size else 1
    for i in range(count):
        encoder.hash = spvpack_mix(encoder.hash, words[i])
    if text_size:
        encoder.out = <uint8_t*>memcpy(encoder.out, words, text_size) + text_size
    else:
        encoder.out = put_varint(encoder.out, words[0])
    return count


# The size, with its closing zero, of the text that starts at this word, or 0. Anything counts that has three bytes or
# more and is padded like text, so unknown instructions gain too. `stop` is set to the end of what was looked at.
cdef inline size_t _text_size(
    const uint32_t* instruction, const uint8_t* marks, uint32_t word, uint32_t* stop
) noexcept nogil:
    cdef uint32_t last = word, length = length_of(instruction)
    cdef const uint8_t* zero = NULL
    if instruction[word] <= 0xFFFF or is_constant(opcode_of(instruction)):
        return 0
    while zero == NULL and last < length and not marks[last]:
        zero = <const uint8_t*>memchr(instruction + last, 0, 4)
        last += 1
    stop[0] = last
    if zero == NULL or instruction[last - 1] >> 8 * (zero - <const uint8_t*>(instruction + last - 1)):
        return 0
    return zero + 1 - <const uint8_t*>(instruction + word)

"""Build the index of a word stream: where instructions start, which words are ids, and what defines each id."""

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy, memset

from spvfast._native.buffer cimport BOUND_WORD, HEADER_WORDS, WordBuffer, free_buffer, put_word
from spvfast._native.constants cimport Kind_Unknown
from spvfast._native.expected cimport peek
from spvfast._native.grammar cimport SHAPE_WORDS, TABLES, Entry, Rule, Shape, find_opcode, is_id_kind, result_word
from spvfast._native.marks cimport count_nonzero, marked_below
from spvfast._native.memory cimport allocate_array
from spvfast._native.reader cimport (
    FINISHED, OPERAND, UNTERMINATED_STRING, Operand, Reader, Reading, next_operand, open_reader, read_from,
    read_instruction,
)
from spvfast._native.skim cimport Progress, shape_of, skim
from spvfast._native.stream cimport instruction_at, length_of, opcode_of, result_of, table_id

from spvfast.errors import ParseError


cdef enum:
    # Ids index tables directly while those are at most this much longer than the module. Canonical ids fit.
    TABLE_SLACK = 16384


cdef int decode(Stream* stream, const uint32_t* words, size_t word_count) except -1 nogil:
    cdef uint32_t bound = words[BOUND_WORD], longest = <uint32_t>word_count + TABLE_SLACK
    stream.words = <uint32_t*>words
    stream.word_count = <uint32_t>word_count
    if 0 < bound <= longest and index_plainly(stream, bound):
        return 0
    if index_plainly(stream, stream.word_count) or index_plainly(stream, longest):
        stream.id_limit = highest_id(stream) + 1
        return 0
    return index_sparsely(stream)


cdef int allocate_index(Stream* stream) except -1 nogil:
    # A shape's whole mask is stored at once, so the last one reaches past the end.
    cdef size_t mask_size = (<size_t>stream.word_count + SHAPE_WORDS + 3) // 4 * 4
    cdef void* memory = allocate_array(4 * (<size_t>stream.id_limit + stream.count + 1) + mask_size)
    free(stream.owned_index)
    stream.owned_index = memory
    stream.definitions = <uint32_t*>memory
    stream.mask = <uint8_t*>(stream.definitions + stream.id_limit)
    stream.offsets = <uint32_t*>(stream.mask + mask_size)
    return 0


cdef bint index_plainly(Stream* stream, uint32_t id_limit) except -1 nogil:
    """False if an id is too high for the tables."""
    stream.id_limit = id_limit
    if not walk(stream, False):
        return False
    if marked_below(stream.words, stream.mask, stream.word_count, id_limit):
        return True
    refuse_id_zero(stream)
    return False


cdef bint walk(Stream* stream, bint sparse) except -1 nogil:
    """Fill the index in one pass. False if a result id is too high for the tables."""
    cdef Progress progress = Progress(HEADER_WORDS, 0)
    cdef Reader reader
    cdef const Shape* shape
    cdef uint32_t id
    stream.count = stream.word_count  # At most. Pages of `offsets` that stay untouched cost no memory.
    allocate_index(stream)
    memset(stream.definitions, 0, 4 * <size_t>stream.id_limit)
    memset(stream.mask, 0, HEADER_WORDS)
    stream.count = 0
    open_reader(&reader, stream)
    reader.sees_source_ids = sparse
    while True:
        if not sparse:
            skim(stream, &reader, &progress)
        stream.offsets[stream.count] = <uint32_t>progress.at
        if progress.at == stream.word_count:
            break
        shape = shape_of(stream.words + progress.at)
        id = mark_operands(stream, &reader, shape)
        progress.tally += shape.tally
        progress.at += length_of(stream.words + progress.at)
        if sparse:
            id = table_id(stream, id)
        if id >= stream.id_limit:
            return False
        stream.count += 1
        stream.definitions[id] = stream.count
    stream.definitions[0] = 0
    stream.debug_count = progress.tally >> 32
    if count_nonzero(stream.definitions, stream.id_limit) != <uint32_t>progress.tally:
        refuse_id_zero(stream)
        refuse_redefinition(stream)
    return True


cdef int64_t mark_operands(Stream* stream, Reader* reader, const Shape* shape) except -1 nogil:
    """Mark the ids of the next instruction by the full grammar. Returns its result id, or 0."""
    cdef uint32_t index = stream.count, at = stream.offsets[index], length = length_of(stream.words + at)
    cdef uint8_t* mask = stream.mask + at
    cdef Operand operand
    cdef Reading reading
    if length == 0 or length > stream.word_count - at:
        refuse_length(stream, at)
    memcpy(mask, shape.mask, SHAPE_WORDS)
    if length >= shape.fixed:
        memset(mask + shape.fixed, False, length - shape.fixed)
        read_from(reader, index, shape.fixed, shape.rules)
    else:
        read_instruction(reader, index)
    while not only_ids_follow(reader):
        reading = next_operand(reader, &operand)
        if reading == FINISHED:
            break
        if reading != OPERAND:
            return refuse_operand(stream, at, &operand, reading)
        mask[operand.at] = is_id_kind(operand.kind)
        stream.may_be_opaque |= operand.kind == Kind_Unknown
    memset(mask + reader.at, True, length - reader.at)
    return reader.words[shape.result_at] & shape.result_bits


cdef inline bint only_ids_follow(Reader* reader) noexcept nogil:
    cdef const Rule* rule = peek(&reader.expected)
    if rule.step == -1:  # The second of a pair, so an odd number of words must be left.
        return is_id_kind(rule.kind) and is_id_kind((rule - 1).kind) and (length_of(reader.words) - reader.at) % 2
    return rule.step == 0 and is_id_kind(rule.kind)


cdef uint32_t highest_id(const Stream* stream) noexcept nogil:
    cdef uint32_t highest = 0
    cdef size_t i
    for i in range(stream.word_count):
        highest = max(highest, stream.words[i] * stream.mask[i])
    return highest


cdef int index_sparsely(Stream* stream) except -1 nogil:
    """Index a copy of the words in which the ids are numbered densely."""
    cdef WordBuffer ids = WordBuffer(NULL, 0, 0)
    try:
        put_word(&ids, 0)
        collect_result_ids(stream, &ids)
        index_with(stream, &ids)
        if collect_undefined_ids(stream, &ids):
            index_with(stream, &ids)
        stream.owned_source_ids = stream.source_ids
        ids.words = NULL
    finally:
        free_buffer(&ids)
    refuse_id_zero(stream)
    return number_densely(stream)


cdef int collect_result_ids(const Stream* stream, WordBuffer* ids) except -1 nogil:
    """Stops at a broken instruction, which `walk` then reports."""
    cdef uint32_t length, word, at = HEADER_WORDS
    while at < stream.word_count:
        length = length_of(stream.words + at)
        word = result_word(opcode_of(stream.words + at))
        if length <= word or length > stream.word_count - at:
            break
        if word:
            put_word(ids, stream.words[at + word])
        at += length
    return 0


cdef bint collect_undefined_ids(Stream* stream, WordBuffer* ids) except -1 nogil:
    cdef size_t i, defined = ids.count
    for i in range(stream.word_count):
        if stream.mask[i] and table_id(stream, stream.words[i]) == 0:
            put_word(ids, stream.words[i])
            stream.source_ids = ids.words  # It may have moved.
    return ids.count > defined


cdef int index_with(Stream* stream, WordBuffer* ids) except -1 nogil:
    cdef size_t i, distinct = 1
    qsort(ids.words, ids.count, 4, compare_words)
    for i in range(1, ids.count):
        if ids.words[i] != ids.words[distinct - 1]:
            ids.words[distinct] = ids.words[i]
            distinct += 1
    ids.count = distinct
    stream.source_ids = ids.words
    stream.id_limit = <uint32_t>distinct
    return walk(stream, True)


cdef int compare_words(const void* left, const void* right) noexcept nogil:
    cdef uint32_t a = (<const uint32_t*>left)[0], b = (<const uint32_t*>right)[0]
    return (a > b) - (a < b)


cdef int number_densely(Stream* stream) except -1 nogil:
    cdef uint32_t* dense = <uint32_t*>allocate_array(4 * <size_t>stream.word_count)
    cdef size_t i
    for i in range(stream.word_count):
        dense[i] = table_id(stream, stream.words[i]) if stream.mask[i] else stream.words[i]
    stream.words = dense
    stream.owned_words = dense
    return 0


cdef str name_of(const uint32_t* instruction):
    cdef const Entry* entry = find_opcode(opcode_of(instruction))
    return entry.name.decode() if entry else f"opcode {opcode_of(instruction)}"


cdef int refuse_length(const Stream* stream, uint32_t at) except -1 with gil:
    name, length, left = name_of(stream.words + at), length_of(stream.words + at), stream.word_count - at
    if length == 0:
        hint = "; the file may be padded with zeros" if stream.words[at] == 0 else ""
        raise ParseError(f"{name} has word count 0, but an instruction takes at least 1{hint}", at)
    raise ParseError(f"{name} claims {length} words, but only {left} remain; the file may be truncated", at)


cdef int refuse_operand(const Stream* stream, uint32_t at, const Operand* operand, Reading reading) except -1 with gil:
    name, length = name_of(stream.words + at), length_of(stream.words + at)
    if reading == UNTERMINATED_STRING:
        raise ParseError(f"{name} has an unterminated string: no zero byte ends it within its {length} words", at)
    kind = TABLES[operand.kind].name.decode()
    raise ParseError(f"{name} is missing an operand: it ends after {length} words, but needs a further {kind}", at)


cdef int refuse_id_zero(const Stream* stream) except -1 nogil:
    cdef uint32_t index, word
    for index in range(stream.count):
        for word in range(stream.offsets[index], stream.offsets[index + 1]):
            if stream.mask[word] and stream.words[word] == 0:
                with gil:
                    raise ParseError(f"{name_of(instruction_at(stream, index))} has id 0, but ids start at 1", word)
    return 0


cdef int refuse_redefinition(const Stream* stream) except -1 with gil:
    cdef uint32_t index, id, last
    for index in range(stream.count):
        id = result_of(instruction_at(stream, index))
        last = stream.definitions[table_id(stream, id)] - 1
        if id and last != index:
            first = f"{name_of(instruction_at(stream, index))} at word {stream.offsets[index]}"
            message = f"id {id} is defined twice: by this {name_of(instruction_at(stream, last))} and by {first}"
            raise ParseError(message, stream.offsets[last])
    return 0

"""Change a stream and carry its index along."""

from libc.stdint cimport UINT32_MAX, uint64_t
from libc.string cimport memchr, memcpy, memmove, memset

from spvfast._native.buffer cimport BOUND_WORD, HEADER_WORDS, free_buffer, reserve
from spvfast._native.constants cimport OpExtInst, OpExtInstImport, OpExtInstWithForwardRefsKHR
from spvfast._native.decode cimport allocate_index, decode
from spvfast._native.grammar cimport Entry, find_opcode
from spvfast._native.marks cimport marked_below
from spvfast._native.memory cimport allocate_array
from spvfast._native.reader cimport Reader, first_opaque_word, open_reader
from spvfast._native.scratch cimport allocate
from spvfast._native.stream cimport (
    clear_stream, definition_of, free_stream, instruction_at, length_of, opcode_of, source_id, string_of,
)

from spvfast.errors import LimitError, UnsupportedError


cdef int drop_instructions(Stream* stream, const uint8_t* dropped, Scratch* scratch) except -1 nogil:
    if memchr(dropped, True, stream.count) == NULL:
        return 0
    cdef Stream source = stream[0]
    # In the form of `definitions`: 1 + an instruction's new index, by 1 + its old one; 0 for none.
    cdef uint32_t* moved = <uint32_t*>allocate(scratch, 4 * (<size_t>source.count + 1))
    cdef size_t start, stop = 0, id
    take_words(stream)
    if stream.owned_index == NULL:
        allocate_index(stream)
    stream.count = 0
    stream.word_count = 0
    move_words(stream, &source, 0, HEADER_WORDS)
    moved[0] = 0
    while stop < source.count:
        start = next_with(False, dropped, stop, source.count)
        memset(moved + stop + 1, 0, 4 * (start - stop))
        stop = next_with(True, dropped, start, source.count)
        move_instructions(stream, &source, start, stop, moved)
    stream.offsets[stream.count] = stream.word_count
    for id in range(source.id_limit):
        stream.definitions[id] = moved[source.definitions[id]]
    tighten_bound(stream)
    return 0


cdef int finish_by_dropping(Stream* stream, const uint8_t* dropped, Scratch* scratch) except -1 nogil:
    if not stream.skips_index:
        return drop_instructions(stream, dropped, scratch)
    cdef Stream source = stream[0]
    cdef size_t start, stop = next_with(True, dropped, 0, source.count)
    if stop == source.count:
        return 0
    take_words(stream)
    if stream.owned_index == NULL:
        stream.owned_index = allocate_array(source.word_count)
        stream.mask = <uint8_t*>stream.owned_index
    stream.word_count = 0
    move_words(stream, &source, 0, source.offsets[stop])
    while stop < source.count:
        start = next_with(False, dropped, stop, source.count)
        stop = next_with(True, dropped, start, source.count)
        move_words(stream, &source, source.offsets[start], source.offsets[stop])
    return 0


cdef void tighten_bound(Stream* stream) noexcept nogil:
    cdef uint32_t highest = stream.id_limit - 1
    while highest and not stream.definitions[highest]:
        highest -= 1
    cdef uint32_t bound = source_id(stream, highest) + 1
    if bound == stream.words[BOUND_WORD] or bound == 0 or stream.may_be_opaque:
        return
    if marked_below(stream.words, stream.mask, stream.word_count, highest + 1):
        stream.words[BOUND_WORD] = bound


cdef inline size_t next_with(bint value, const uint8_t* dropped, size_t start, size_t count) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*>memchr(dropped + start, value, count - start)
    return <size_t>(found - dropped) if found else count


cdef inline void move_instructions(
    Stream* stream, const Stream* source, size_t start, size_t stop, uint32_t* moved
) noexcept nogil:
    """Append a run of `source`, whose arrays may be the same as those of `stream`."""
    cdef uint32_t first = source.offsets[start], last = source.offsets[stop]
    cdef uint32_t shift = first - stream.word_count, count = stream.count
    cdef uint32_t* new_offsets = stream.offsets + count
    cdef const uint32_t* old_offsets = source.offsets + start
    cdef size_t i
    for i in range(stop - start):
        new_offsets[i] = old_offsets[i] - shift
    for i in range(stop - start):
        moved[start + 1 + i] = count + 1 + <uint32_t>i
    stream.count += <uint32_t>(stop - start)
    move_words(stream, source, first, last)


cdef inline void move_words(Stream* stream, const Stream* source, uint32_t start, uint32_t stop) noexcept nogil:
    memmove(stream.words + stream.word_count, source.words + start, 4 * <size_t>(stop - start))
    memmove(stream.mask + stream.word_count, source.mask + start, stop - start)
    stream.word_count += stop - start


cdef const uint32_t* take_words(Stream* stream) except NULL nogil:
    cdef const uint32_t* source = stream.words
    if stream.owned_words == NULL:
        stream.owned_words = stream.lent_words if stream.lent_words else allocate_array(4 * <size_t>stream.word_count)
        stream.words = <uint32_t*>stream.owned_words
    return source


cdef int own_index(Stream* stream) except -1 nogil:
    cdef Stream source = stream[0]
    if stream.owned_index == NULL:
        allocate_index(stream)
        memcpy(stream.definitions, source.definitions, 4 * <size_t>source.id_limit)
        memcpy(stream.mask, source.mask, source.word_count)
        memcpy(stream.offsets, source.offsets, 4 * (<size_t>source.count + 1))
    return 0


cdef int own_stream(Stream* stream) except -1 nogil:
    cdef const uint32_t* source = take_words(stream)
    if source != stream.words:
        memcpy(stream.words, source, 4 * <size_t>stream.word_count)
    return own_index(stream)


cdef int renumber(Stream* stream, const uint32_t* numbers, uint32_t bound) except -1 nogil:
    cdef WordBuffer buffer = WordBuffer(NULL, 0, 0)
    cdef const uint32_t* words = stream.words
    if stream.owned_words != NULL and stream.owned_words != stream.lent_words:
        buffer = WordBuffer(stream.words, 0, stream.word_count)
        stream.owned_words = NULL
    reserve(&buffer, stream.word_count)
    buffer.count = stream.word_count
    translate_ids(words, stream.mask, buffer.count, numbers, buffer.words)
    buffer.words[BOUND_WORD] = bound
    return replace_words(stream, &buffer)


cdef inline void translate_ids(
    const uint32_t* words, const uint8_t* mask, size_t count, const uint32_t* numbers, uint32_t* out
) noexcept nogil:
    cdef uint32_t is_id
    cdef size_t i
    for i in range(count):
        is_id = 0U - mask[i]  # All ones or none: a branch here would be mispredicted all the time.
        out[i] = (numbers[words[i] & is_id] & is_id) | (words[i] & ~is_id)


cdef int replace_words(Stream* stream, WordBuffer* buffer) except -1 nogil:
    cdef WordBuffer taken = buffer[0]
    buffer[0] = WordBuffer(NULL, 0, 0)
    free_stream(stream)
    try:
        decode(stream, taken.words, taken.count)
    finally:
        if stream.owned_words == NULL:
            stream.owned_words = taken.words
        else:
            free_buffer(&taken)  # The ids are sparse, and the stream has a dense copy.
    return 0


cdef int rebuild(Stream* stream, WordBuffer* buffer, uint32_t id_limit) except -1 nogil:
    cdef uint64_t bound = <uint64_t>source_id(stream, stream.id_limit - 1) + 1 + id_limit - stream.id_limit
    if id_limit > stream.id_limit:
        if bound > UINT32_MAX:
            with gil:
                raise LimitError("the module's highest id leaves no room for new ones; apply CompactIds first")
        buffer.words[BOUND_WORD] = max(buffer.words[BOUND_WORD], <uint32_t>bound)
    if stream.source_ids != NULL:
        restore_source_ids(stream, buffer)
    return replace_words(stream, buffer)


cdef int restore_source_ids(const Stream* stream, WordBuffer* buffer) except -1 nogil:
    cdef uint32_t id, last = stream.id_limit - 1
    cdef size_t i
    cdef Stream dense
    clear_stream(&dense)
    try:
        decode(&dense, buffer.words, buffer.count)
        for i in range(buffer.count):
            if dense.mask[i]:
                id = buffer.words[i]
                buffer.words[i] = stream.source_ids[id] if id <= last else stream.source_ids[last] + id - last
    finally:
        free_stream(&dense)
    return 0


cdef void write_words(const Stream* stream, uint32_t* out) noexcept nogil:
    if stream.source_ids == NULL:
        memcpy(out, stream.words, 4 * <size_t>stream.word_count)
    else:
        translate_ids(stream.words, stream.mask, stream.word_count, stream.source_ids, out)


cdef int require_known_ids(const Stream* stream, const char* who) except -1 nogil:
    cdef uint32_t index, word
    cdef Reader reader
    if not stream.may_be_opaque:
        return 0
    open_reader(&reader, stream)
    for index in range(stream.count):
        word = first_opaque_word(&reader, index)
        if word < length_of(instruction_at(stream, index)):
            return refuse_opaque(stream, index, word, who)
    return 0


cdef int refuse_opaque(const Stream* stream, uint32_t index, uint32_t word, const char* who) except -1 with gil:
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef const Entry* entry = find_opcode(opcode_of(instruction))
    cdef const uint32_t* imported = NULL
    if opcode_of(instruction) in (OpExtInst, OpExtInstWithForwardRefsKHR):
        imported = definition_of(stream, instruction[3], OpExtInstImport)
    if entry == NULL:
        what = f"the unknown opcode {opcode_of(instruction)}"
    elif imported != NULL:
        what = f"{entry.name.decode()} {instruction[4]} of the set {string_of(imported, 2).decode('utf8', 'replace')!r}"
    else:
        what = entry.name.decode()
    raise UnsupportedError(
        f"word {stream.offsets[index]}: {who.decode()} must know which operands of {what} are ids, "
        f"but the grammar does not explain its last {length_of(instruction) - word} word(s)"
    )

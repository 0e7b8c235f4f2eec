"""Change a stream, and number sparse ids densely while passes work on it."""

from libc.stdint cimport UINT32_MAX, uintptr_t
from libc.string cimport memchr, memcpy, memmove, memset

from spvfast._native.base.buffer cimport free_buffer, put_word, put_words, reuse
from spvfast._native.base.workspace cimport ID_TABLE_SIZE
from spvfast._native.binary.decode cimport allocate_index, decode
from spvfast._native.binary.encode cimport BOUND_WORD, HEADER_WORDS
from spvfast._native.binary.marks cimport highest_marked
from spvfast._native.binary.numbering cimport has_dense_ids, number_by_appearance, translate_ids
from spvfast._native.binary.reader cimport Reader, first_opaque_word, open_reader
from spvfast._native.binary.stream cimport (
    clear_stream, definition_of, instruction_at, length_of, opcode_of, result_of, string_of,
)
from spvfast._native.grammar.enums cimport OpExtInst, OpExtInstImport, OpExtInstWithForwardRefsKHR
from spvfast._native.grammar.tables cimport Entry, find_opcode

from spvfast.errors import LimitError, UnsupportedError


cdef void borrow_stream(Stream* stream, const Stream* source, Workspace* workspace) noexcept nogil:
    stream[0] = source[0]
    stream.rows, stream.workspace = NULL, workspace


cdef int open_words(Stream* stream, const uint32_t* words, size_t count, Workspace* workspace) except -1 nogil:
    clear_stream(stream)
    stream.workspace = workspace
    return decode(stream, words, count, &workspace.index, 0)


cdef int open_spare_words(Stream* stream, Workspace* workspace) except -1 nogil:
    workspace.words, workspace.spare_words = workspace.spare_words, workspace.words
    open_words(stream, workspace.words.words, workspace.words.count, workspace)
    stream.is_changed = True
    return 0


cdef int index_ids(Stream* stream) except -1 nogil:
    if stream.definitions != NULL and not stream.has_loose_bound:
        return 0
    settle_bound(stream)
    if stream.own_ids == NULL and not has_dense_ids(stream):
        number_densely(stream)
    return index_definitions(stream)


cdef int index_definitions(Stream* stream) except -1 nogil:
    cdef const uint32_t* words = stream.words
    cdef const uint32_t* offsets = stream.offsets
    cdef uint32_t* definitions = reuse(&stream.workspace.definitions, stream.highest_id + <size_t>1)
    cdef uint32_t index
    memset(definitions, 0, 4 * (stream.highest_id + <size_t>1))
    for index in range(stream.count):
        definitions[result_of(words + offsets[index])] = index + 1
    definitions[0] = 0
    stream.definitions = definitions
    stream.id_limit = stream.row_limit = stream.highest_id + 1
    return 0


cdef int number_densely(Stream* stream) except -1 nogil:
    cdef WordBuffer* own_ids = &stream.workspace.own_ids
    cdef uint32_t* out = place_for_words(stream)
    cdef uint32_t highest = <uint32_t>number_by_appearance(stream, out, own_ids)
    own_ids.count = highest + <size_t>1
    stream.words, stream.own_ids = out, own_ids.words
    stream.highest_own_id, stream.highest_id = stream.highest_id, highest
    return 0


cdef int write_words(Stream* stream, uint32_t* out) except -1 nogil:
    if stream.awaits_compacting:
        out[BOUND_WORD] = <uint32_t>number_by_appearance(stream, out, &stream.workspace.own_ids) + 1
        return 0
    settle_bound(stream)
    if stream.own_ids == NULL:
        memcpy(out, stream.words, 4 * <size_t>stream.word_count)
    else:
        translate_ids(stream, stream.own_ids, out)
    return 0


cdef void settle_bound(Stream* stream) noexcept nogil:
    if not stream.has_loose_bound or stream.may_be_opaque:
        stream.has_loose_bound = False
        return
    cdef uint32_t highest = 0
    cdef size_t at
    if stream.own_ids == NULL:
        highest = stream.highest_id = <uint32_t>highest_marked(stream.words, stream.mask, stream.word_count)
    else:
        for at in range(stream.word_count):
            highest = max(highest, stream.own_ids[stream.words[at] & (0U - stream.mask[at])])
        stream.highest_own_id = highest
    if highest < UINT32_MAX:
        stream.words[BOUND_WORD] = highest + 1
    stream.has_loose_bound = False


cdef inline uint32_t* place_for_words(Stream* stream) except NULL nogil:
    """Where the words may be written, which is where they are once they have been changed."""
    cdef WordBuffer* words = &stream.workspace.words
    return words.words if stream.words == words.words else reuse(words, stream.word_count)


cdef inline bint owns_index(const Stream* stream) noexcept nogil:
    cdef const WordBuffer* index = &stream.workspace.index
    return <uintptr_t>stream.mask - <uintptr_t>index.words < 4 * index.capacity


cdef inline int move_index(Stream* stream) except -1 nogil:
    """Point the mask and the offsets at uninitialised memory of the workspace."""
    cdef Stream moved = stream[0]
    moved.id_limit = 0
    allocate_index(&moved, &stream.workspace.index)
    stream.mask, stream.offsets = moved.mask, moved.offsets
    return 0


cdef int own_stream(Stream* stream) except -1 nogil:
    cdef Stream source = stream[0]
    stream.words, stream.is_changed = place_for_words(stream), True
    if stream.words != source.words:
        memcpy(stream.words, source.words, 4 * <size_t>source.word_count)
    if not owns_index(stream):
        move_index(stream)
        memcpy(stream.mask, source.mask, source.word_count)
        memcpy(stream.offsets, source.offsets, 4 * (<size_t>source.count + 1))
    return 0


cdef int drop_instructions(Stream* stream, const uint8_t* dropped) except -1 nogil:
    finish_by_dropping(stream, dropped)
    # The pass may hold tables by id, so the ids keep their numbers even if they now look sparse.
    return index_definitions(stream) if stream.definitions == NULL else 0


cdef int finish_by_dropping(Stream* stream, const uint8_t* dropped) except -1 nogil:
    cdef size_t start = 0, stop = next_with(True, dropped, 0, stream.count)
    if stop == stream.count:
        return 0
    cdef Stream source = stream[0]
    stream.words = place_for_words(stream)
    if not owns_index(stream):
        move_index(stream)
    stream.count, stream.word_count = 0, HEADER_WORDS
    memmove(stream.words, source.words, 4 * HEADER_WORDS)
    memset(stream.mask, 0, HEADER_WORDS)
    while start < source.count:
        move_instructions(stream, &source, start, stop)
        start = next_with(False, dropped, stop, source.count)
        stop = next_with(True, dropped, start, source.count)
    stream.offsets[stream.count] = stream.word_count
    stream.has_loose_bound = True
    forget_definitions(stream)
    return 0


cdef inline void forget_definitions(Stream* stream) noexcept nogil:
    stream.definitions, stream.id_limit, stream.is_changed = NULL, 0, True


cdef inline size_t next_with(bint value, const uint8_t* dropped, size_t start, size_t count) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*>memchr(dropped + start, value, count - start)
    return <size_t>(found - dropped) if found else count


cdef inline void move_instructions(Stream* stream, const Stream* source, size_t start, size_t stop) noexcept nogil:
    """Append a run of `source`, whose arrays may be the same as those of `stream`."""
    cdef uint32_t first = source.offsets[start], size = source.offsets[stop] - first
    cdef uint32_t shift = first - stream.word_count
    cdef uint32_t* new_offsets = stream.offsets + stream.count
    cdef const uint32_t* old_offsets = source.offsets + start
    cdef size_t i
    for i in range(stop - start):
        new_offsets[i] = old_offsets[i] - shift
    memmove(stream.words + stream.word_count, source.words + first, 4 * <size_t>size)
    memmove(stream.mask + stream.word_count, source.mask + first, size)
    stream.count += <uint32_t>(stop - start)
    stream.word_count += size


cdef int substitute_ids(Stream* stream, const uint32_t* stand_ins) except -1 nogil:
    cdef uint32_t* out = place_for_words(stream)
    translate_ids(stream, stand_ins, out)
    stream.words, stream.is_changed = out, True
    return 0


cdef int finish_by_renumbering(Stream* stream, const uint32_t* numbers, uint32_t highest) except -1 nogil:
    substitute_ids(stream, numbers)
    take_as_own_numbers(stream, highest)
    return 0


cdef int finish_by_compacting(Stream* stream) except -1 nogil:
    stream.awaits_compacting = stream.is_changed = True
    return 0


cdef int catch_up(Stream* stream) except -1 nogil:
    if not stream.awaits_compacting:
        return 0
    cdef uint32_t* out = place_for_words(stream)
    write_words(stream, out)
    stream.words, stream.awaits_compacting = out, False
    take_as_own_numbers(stream, out[BOUND_WORD] - 1)
    return 0


cdef inline void take_as_own_numbers(Stream* stream, uint32_t highest) noexcept nogil:
    stream.own_ids, stream.highest_id, stream.has_loose_bound = NULL, highest, False
    stream.words[BOUND_WORD] = highest + 1
    forget_definitions(stream)


cdef WordBuffer* begin_rebuild(Stream* stream) except NULL nogil:
    cdef WordBuffer* out = &stream.workspace.spare_words
    settle_bound(stream)
    reuse(out, <size_t>stream.word_count + stream.word_count // 16 + 64)
    put_words(out, stream.words, HEADER_WORDS)
    return out


cdef int rebuild(Stream* stream, uint32_t id_limit) except -1 nogil:
    cdef Workspace* workspace = stream.workspace
    workspace.words, workspace.spare_words = workspace.spare_words, workspace.words
    if workspace.spare_words.capacity > ID_TABLE_SIZE:
        free_buffer(&workspace.spare_words)  # A large module must not wait for the end of the chain.
    if id_limit > stream.id_limit:
        workspace.words.words[BOUND_WORD] = max(workspace.words.words[BOUND_WORD], add_ids(stream, id_limit))
    stream.is_changed = True
    decode(stream, workspace.words.words, workspace.words.count, &workspace.index, id_limit)
    return index_ids(stream)


cdef uint32_t add_ids(Stream* stream, uint32_t id_limit) except 0 nogil:
    """Give the new ids numbers of the module's own. Returns the bound that they need."""
    cdef WordBuffer* own_ids = &stream.workspace.own_ids
    if stream.own_ids == NULL:
        return id_limit
    if id_limit - stream.id_limit >= UINT32_MAX - stream.highest_own_id:
        with gil:
            raise LimitError("the module's highest id leaves no room for new ones; apply CompactIds first")
    own_ids.count = stream.id_limit
    for _ in range(id_limit - stream.id_limit):
        stream.highest_own_id += 1
        put_word(own_ids, stream.highest_own_id)
    stream.own_ids = own_ids.words
    return stream.highest_own_id + 1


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

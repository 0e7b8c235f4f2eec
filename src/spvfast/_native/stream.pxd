# A module's words with their index: what every kernel works on.
#
# Invalid modules load, so the index promises only this:
#   - every instruction lies within the words, has the operands that its opcode requires, and ends its strings;
#   - every marked word is in range(1, id_limit), so it can index a table of `id_limit` entries;
#   - no id is defined twice.
# An id may be undefined or name the wrong kind of thing, so follow one only through `definition` or `definition_of`.
# A word that the mask does not mark may hold anything, and an optional operand may be absent: check `length_of`.

from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free

from spvfast._native.grammar cimport result_word


cdef struct Stream:
    uint32_t* words         # The header too. Change them only through rewrite.pxd: they may be borrowed.
    uint32_t* offsets       # count + 1 entries, so instruction i ends where i + 1 starts.
    uint8_t* mask           # Per word: 1 if it is an id (result ids too), else 0.
    uint32_t* definitions   # Per id: 1 + the index of its instruction, or 0.
    # NULL, unless the module's ids are too sparse for tables. Then `words` holds ids numbered densely in the same
    # order, and this holds the module's own number for each. Whatever shows an id to the user calls `source_id`.
    uint32_t* source_ids
    uint32_t word_count
    uint32_t count
    uint32_t id_limit
    uint32_t debug_count    # At most this many instructions are of Class_Debug.
    bint may_be_opaque      # False if the grammar explains every word.
    # A chain that ends in CompactIds is nearly always saved next. So its last steps may keep only the words and the
    # mask right, and the module that they make is indexed if anyone asks.
    bint skips_index
    # What `free_stream` frees; NULL for the parts that are borrowed.
    void* owned_words
    void* owned_index
    void* owned_source_ids
    # NULL, or room for `word_count` words in the bytes object that will be the result. Once in use it counts as
    # `owned_words`, but no pass may free or resize it.
    void* lent_words


cdef inline void clear_stream(Stream* stream) noexcept nogil:
    # Not memset, which gcc turns into an instruction that is slow to start.
    stream.words = stream.offsets = stream.definitions = stream.source_ids = NULL
    stream.mask = NULL
    stream.word_count = stream.count = stream.id_limit = stream.debug_count = 0
    stream.may_be_opaque = stream.skips_index = False
    stream.owned_words = stream.owned_index = stream.owned_source_ids = stream.lent_words = NULL


cdef inline void free_stream(Stream* stream) noexcept nogil:
    if stream.owned_words != stream.lent_words:
        free(stream.owned_words)
    free(stream.owned_index)
    if stream.owned_source_ids != NULL:
        free(stream.owned_source_ids)
    clear_stream(stream)


# `source` must outlive `stream`, which copies what it needs when it is first changed.
cdef inline void borrow_stream(Stream* stream, const Stream* source) noexcept nogil:
    stream[0] = source[0]
    stream.owned_words = stream.owned_index = stream.owned_source_ids = NULL


cdef inline const uint32_t* instruction_at(const Stream* stream, uint32_t index) noexcept nogil:
    return stream.words + stream.offsets[index]


cdef inline uint32_t opcode_of(const uint32_t* instruction) noexcept nogil:
    return instruction[0] & 0xFFFF


cdef inline uint32_t length_of(const uint32_t* instruction) noexcept nogil:
    return instruction[0] >> 16


cdef inline uint32_t opcode_at(const Stream* stream, uint32_t index) noexcept nogil:
    return opcode_of(instruction_at(stream, index))


# 0 if it has none.
cdef inline uint32_t result_of(const uint32_t* instruction) noexcept nogil:
    cdef uint32_t word = result_word(opcode_of(instruction))
    return instruction[word] if word else 0


# 0 if it has none.
cdef inline uint32_t result_type_of(const uint32_t* instruction) noexcept nogil:
    return instruction[1] if result_word(opcode_of(instruction)) == 2 else 0


# `word` must be where the grammar puts a string.
cdef inline const char* string_of(const uint32_t* instruction, uint32_t word) noexcept nogil:
    return <const char*>(instruction + word)


# The instruction that defines `id`, or NULL. Any number may be asked for.
cdef inline const uint32_t* definition(const Stream* stream, uint32_t id) noexcept nogil:
    if id >= stream.id_limit or stream.definitions[id] == 0:
        return NULL
    return instruction_at(stream, stream.definitions[id] - 1)


# The same, but NULL too if its opcode is another.
cdef inline const uint32_t* definition_of(const Stream* stream, uint32_t id, uint32_t opcode) noexcept nogil:
    cdef const uint32_t* instruction = definition(stream, id)
    return instruction if instruction != NULL and opcode_of(instruction) == opcode else NULL


# The module's own number for an id taken from a marked word.
cdef inline uint32_t source_id(const Stream* stream, uint32_t id) noexcept nogil:
    return id if stream.source_ids == NULL else stream.source_ids[id]


# The reverse, for any number; 0 if the tables have no place for it.
cdef inline uint32_t table_id(const Stream* stream, uint32_t source) noexcept nogil:
    cdef uint32_t middle, low = 0, high = stream.id_limit
    if stream.source_ids == NULL:
        return source if source < high else 0
    while high - low > 1:
        middle = (low + high) // 2
        if stream.source_ids[middle] <= source:
            low = middle
        else:
            high = middle
    return low if stream.source_ids[low] == source else 0

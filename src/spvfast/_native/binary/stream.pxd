# A module's words with their index: what every kernel works on.
#
# Invalid modules load, so the index promises only this:
#   - every instruction lies within the words, has the operands that its opcode requires, and ends its strings;
#   - no marked word is 0, and no id is defined twice.
# An id may be undefined or name the wrong kind of thing, so follow one only through `definition` or `definition_of`.
# A word that the mask does not mark may hold anything, and an optional operand may be absent: check `length_of`.
#
# A pass is promised more: every marked word is below `id_limit`, and that is in proportion to the module's size. So a
# pass can keep plain tables by id. To that end a module with sparse ids is numbered densely while passes run on it.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.base.hints cimport RarelyCalled, rarely
from spvfast._native.base.table cimport Table, word_value
from spvfast._native.base.workspace cimport Workspace
from spvfast._native.grammar.traits cimport result_word


cdef struct Stream:
    uint32_t* words         # The header too. Change them only through rewrite.pxd: they may be borrowed.
    uint32_t* offsets       # count + 1 entries, so instruction i ends where i + 1 starts.
    uint8_t* mask           # Per word: 1 if it is an id (result ids too), else 0.
    uint32_t word_count
    uint32_t count
    uint32_t* definitions   # Per id below `id_limit`: its place, which is 1 + the index of its instruction, or 0.
    uint32_t id_limit
    uint32_t debug_count    # At most this many instructions are of Class_Debug.
    bint may_be_opaque      # False if the grammar explains every word.
    # The rest is for the code in this folder alone.
    uint32_t highest_id     # No marked word is higher.
    const Table* rows       # For a held module with sparse ids, in place of `definitions`: see `row_of`.
    uint32_t row_limit
    const uint32_t* own_ids     # While the ids are numbered densely: the module's own number for each. Else NULL.
    uint32_t highest_own_id
    bint has_loose_bound    # Instructions have gone since the header's bound was last set.
    bint awaits_compacting  # See `finish_by_compacting`.
    bint is_changed
    Workspace* workspace    # Where changes go. NULL for a held module.


cdef inline void clear_stream(Stream* stream) noexcept nogil:
    # Not memset, which gcc turns into an instruction that is slow to start.
    stream.words = stream.offsets = stream.definitions = NULL
    stream.mask = NULL
    stream.word_count = stream.count = stream.id_limit = stream.debug_count = 0
    stream.highest_id = stream.row_limit = stream.highest_own_id = 0
    stream.may_be_opaque = stream.has_loose_bound = stream.awaits_compacting = stream.is_changed = False
    stream.rows = NULL
    stream.own_ids = NULL
    stream.workspace = NULL


cdef inline const uint32_t* instruction_at(const Stream* stream, uint32_t index) noexcept nogil:
    return stream.words + stream.offsets[index]


# The marks of the instruction's words.
cdef inline const uint8_t* marks_of(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    return stream.mask + (instruction - stream.words)


cdef inline uint32_t opcode_of(const uint32_t* instruction) noexcept nogil:
    return instruction[0] & 0xFFFF


cdef inline uint32_t length_of(const uint32_t* instruction) noexcept nogil:
    return instruction[0] >> 16


cdef inline uint32_t opcode_at(const Stream* stream, uint32_t index) noexcept nogil:
    return opcode_of(instruction_at(stream, index))


# 0 if it has none.
cdef inline uint32_t result_of(const uint32_t* instruction) noexcept nogil:
    cdef uint32_t word = result_word(opcode_of(instruction))
    return instruction[word] & (0U - (word != 0))


# 0 if it has none.
cdef inline uint32_t result_type_of(const uint32_t* instruction) noexcept nogil:
    return instruction[1] if result_word(opcode_of(instruction)) == 2 else 0


# `word` must be where the grammar puts a string.
cdef inline const char* string_of(const uint32_t* instruction, uint32_t word) noexcept nogil:
    return <const char*>(instruction + word)


# 1 + the index of the instruction that defines `id`, or 0. Any number may be asked for.
cdef inline uint32_t place_of(const Stream* stream, uint32_t id) noexcept nogil:
    return _sparse_place(stream, id) if rarely(id >= stream.id_limit) else stream.definitions[id]


# The instruction that defines `id`, or NULL. Any number may be asked for.
cdef inline const uint32_t* definition(const Stream* stream, uint32_t id) noexcept nogil:
    cdef uint32_t place = place_of(stream, id)
    return instruction_at(stream, place - 1) if place else NULL


# The same, but NULL too if its opcode is another.
cdef inline const uint32_t* definition_of(const Stream* stream, uint32_t id, uint32_t opcode) noexcept nogil:
    cdef const uint32_t* instruction = definition(stream, id)
    return instruction if instruction != NULL and opcode_of(instruction) == opcode else NULL


# The opcode of the instruction that defines `id`; OpNop, which is 0, if there is none.
cdef inline uint32_t defining_opcode(const Stream* stream, uint32_t id) noexcept nogil:
    cdef uint32_t place = place_of(stream, id)
    return opcode_at(stream, place - 1) if place else 0


# The number by which the user knows an id that a pass has taken from a marked word. It is for messages.
cdef inline uint32_t own_id(const Stream* stream, uint32_t id) noexcept nogil:
    return id if stream.own_ids == NULL else stream.own_ids[id]


# For code that keeps a table by id beside a held module: the id's row, below `row_limit`. An id that the module does
# not mention may get row 0.
cdef inline uint32_t row_of(const Stream* stream, uint32_t id) noexcept nogil:
    if stream.rows != NULL:
        return word_value(stream.rows, id)
    return id if id < stream.id_limit else 0


# Among sparse ids, the row of a defined one is its place, and the others come after those.
cdef inline RarelyCalled _sparse_place(const Stream* stream, uint32_t id) noexcept nogil:
    cdef uint32_t row = row_of(stream, id)
    return row if row <= stream.count else 0

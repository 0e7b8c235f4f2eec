# Which instructions use each id.

from libc.stdint cimport uint32_t
from libc.string cimport memset

from spvfast._native.base.scratch cimport Scratch, allocate_words, release, zeroed_words
from spvfast._native.binary.stream cimport Stream, opcode_at, row_of
from spvfast._native.grammar.traits cimport result_word


# For each row its start, and one more. Then for each row in turn the indices of its users, in order and once each.
cdef inline const uint32_t* build_use_table(const Stream* stream, Scratch* scratch) except NULL nogil:
    cdef size_t row, limit = stream.row_limit
    cdef uint32_t* cursors = zeroed_words(scratch, 2 * limit)
    cdef uint32_t* last_users = cursors + limit
    cdef uint32_t* starts = allocate_words(scratch, limit + 1 + _visit_uses(stream, cursors, last_users, NULL))
    starts[0] = 0
    for row in range(limit):
        starts[row + 1] = starts[row] + cursors[row]
        cursors[row] = starts[row]
    memset(last_users, 0, 4 * limit)
    _visit_uses(stream, cursors, last_users, starts + limit + 1)
    release(scratch, cursors)
    return starts


cdef inline const uint32_t* users_of(
    const uint32_t* table, const Stream* stream, uint32_t id, uint32_t* count
) noexcept nogil:
    cdef uint32_t row = row_of(stream, id)
    count[0] = table[row + 1] - table[row]
    return table + stream.row_limit + 1 + table[row]


# Advance each row's cursor once per user, noting the user there unless `users` is NULL.
cdef inline size_t _visit_uses(
    const Stream* stream, uint32_t* cursors, uint32_t* last_users, uint32_t* users
) noexcept nogil:
    cdef uint32_t index, word, row, result
    cdef size_t total = 0
    for index in range(stream.count):
        result = stream.offsets[index] + result_word(opcode_at(stream, index))
        for word in range(stream.offsets[index], stream.offsets[index + 1]):
            row = row_of(stream, stream.words[word]) if stream.mask[word] and word != result else 0
            if row and last_users[row] != index + 1:
                last_users[row] = index + 1
                if users != NULL:
                    users[cursors[row]] = index
                cursors[row] += 1
                total += 1
    return total

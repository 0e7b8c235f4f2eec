"""Which instructions use each id."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.string cimport memset

from spvfast._native.grammar cimport result_word
from spvfast._native.memory cimport expect_to_fill
from spvfast._native.scratch cimport Scratch, allocate_zeroed, empty_scratch, free_scratch
from spvfast._native.stream cimport opcode_at


cdef bytes build_use_table(const Stream* stream):
    cdef Scratch scratch = empty_scratch()
    try:
        return count_and_place(stream, &scratch)
    finally:
        free_scratch(&scratch)


cdef bytes count_and_place(const Stream* stream, Scratch* scratch):
    cdef size_t id, limit = stream.id_limit
    cdef uint32_t* cursors = <uint32_t*>allocate_zeroed(scratch, 4 * limit)
    cdef uint32_t* last_users = <uint32_t*>allocate_zeroed(scratch, 4 * limit)
    cdef size_t total = visit_uses(stream, cursors, last_users, NULL)
    cdef bytes table = PyBytes_FromStringAndSize(NULL, 4 * (limit + 1 + total))
    cdef uint32_t* starts = <uint32_t*>PyBytes_AS_STRING(table)
    expect_to_fill(starts, len(table))
    starts[0] = 0
    for id in range(limit):
        starts[id + 1] = starts[id] + cursors[id]
        cursors[id] = starts[id]
    memset(last_users, 0, 4 * limit)
    visit_uses(stream, cursors, last_users, starts + limit + 1)
    return table


cdef size_t visit_uses(const Stream* stream, uint32_t* cursors, uint32_t* last_users, uint32_t* users) noexcept nogil:
    """Advance each id's cursor once per user, noting the user there unless `users` is NULL."""
    cdef uint32_t index, word, id, result
    cdef size_t total = 0
    for index in range(stream.count):
        result = stream.offsets[index] + result_word(opcode_at(stream, index))
        for word in range(stream.offsets[index], stream.offsets[index + 1]):
            id = stream.words[word]
            if stream.mask[word] and word != result and last_users[id] != index + 1:
                last_users[id] = index + 1
                if users != NULL:
                    users[cursors[id]] = index
                cursors[id] += 1
                total += 1
    return total

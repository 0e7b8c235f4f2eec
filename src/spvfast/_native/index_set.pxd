# A hash set of instructions, of a fixed size. Its user hashes and compares them:
#
#     place = first_place(&table, hash)
#     while place[0] and not equal(place[0] - 1, index):
#         place = next_place(&table, place)

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from spvfast._native.scratch cimport Scratch, allocate_zeroed


cdef struct IndexSet:
    uint32_t* places    # 1 + an instruction's index, or 0 if free.
    size_t size         # More than the members, so that a search ends.


cdef inline uint64_t mix(uint64_t state, uint64_t value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL + 1
    state = (state ^ state >> 29) * 0xBF58476D1CE4E5B9ULL
    return state ^ state >> 32


cdef inline int create_set(IndexSet* table, size_t most_members, Scratch* scratch) except -1 nogil:
    table.size = most_members + most_members // 2 + 1
    table.places = <uint32_t*>allocate_zeroed(scratch, 4 * table.size)
    return 0


cdef inline void clear_set(IndexSet* table) noexcept nogil:
    memset(table.places, 0, 4 * table.size)


cdef inline uint32_t* first_place(const IndexSet* table, uint64_t hash) noexcept nogil:
    return table.places + ((hash >> 32) * table.size >> 32)


cdef inline uint32_t* next_place(const IndexSet* table, uint32_t* place) noexcept nogil:
    return place + 1 if place + 1 < table.places + table.size else table.places

# A hash table from non-zero words to words, of a fixed size, for keys that are too sparse to index an array.

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.scratch cimport Scratch, allocate_zeroed


cdef struct WordMap:
    uint32_t* pairs     # Key, value. Key 0 marks a free place.
    size_t size         # In pairs; more than the keys, so that a search ends.


cdef inline int create_map(WordMap* table, size_t most_keys, Scratch* scratch) except -1 nogil:
    table.size = most_keys + most_keys // 2 + 1
    table.pairs = <uint32_t*>allocate_zeroed(scratch, 8 * table.size)
    return 0


# The key's value, which is 0 if the key is new.
cdef inline uint32_t* map_entry(WordMap* table, uint32_t key) noexcept nogil:
    cdef uint64_t mixed = key * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL
    cdef size_t place = <size_t>((mixed >> 32) * table.size >> 32)
    while table.pairs[2 * place] != key and table.pairs[2 * place] != 0:
        place = place + 1 if place + 1 < table.size else 0
    table.pairs[2 * place] = key
    return &table.pairs[2 * place + 1]

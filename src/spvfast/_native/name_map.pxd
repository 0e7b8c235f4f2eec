# A growing hash table from names to words. A name comes with a tag, and the same text under another tag is another key.
#
# The table borrows the text of its keys. Text is read in whole chunks, so NAME_HEAD bytes must follow every name.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from spvfast._native.scratch cimport Scratch, allocate, allocate_zeroed


cdef enum:
    # This much of a name is hashed and compared without a branch.
    NAME_HEAD = 24


cdef struct Name:
    const char* text
    uint32_t length
    uint32_t tag


# The start of a name, with zeros after its end.
cdef struct Head:
    uint64_t first
    uint64_t second
    uint64_t third


cdef struct NameEntry:
    Head head
    Name name
    uint32_t hash
    uint32_t value


cdef struct NameMap:
    NameEntry* entries  # In order of arrival, so that names used together lie together. Entry 0 is all zeros.
    uint32_t* places    # By hash: an entry, or 0. At most a quarter are taken, so a search is rarely longer than one.
    size_t last         # The number of places, a power of two, less one.
    size_t count        # Of entries.
    uint64_t seed       # Unknown to whoever wrote the names, so that they cannot be chosen to collide.
    Scratch* scratch


cdef inline uint64_t eight_bytes(const char* text) noexcept nogil:
    cdef uint64_t chunk
    memcpy(&chunk, text, 8)
    return chunk


cdef inline int create_name_map(NameMap* table, size_t likely_keys, uint64_t seed, Scratch* scratch) except -1 nogil:
    cdef size_t size = 64
    while size < 4 * likely_keys:
        size *= 2
    table.entries = <NameEntry*>allocate(scratch, size // 4 * sizeof(NameEntry))
    memset(table.entries, 0, sizeof(NameEntry))
    table.places = <uint32_t*>allocate_zeroed(scratch, 4 * size)
    table.last, table.count, table.seed, table.scratch = size - 1, 1, seed, scratch
    return 0


# The name's value; 0 if it is not there.
cdef inline uint32_t name_value(const NameMap* table, Name name) noexcept nogil:
    cdef Head head = _head(name.text, name.length)
    return table.entries[_find_place(table, name, head, _hash(name, head, table.seed))[0]].value


# The name's value, which is 0 if the name is new. It moves when `last` changes.
cdef inline uint32_t* name_entry(NameMap* table, Name name) except NULL nogil:
    if 4 * table.count > table.last:
        _double(table)
    cdef Head head = _head(name.text, name.length)
    cdef uint32_t hash = _hash(name, head, table.seed)
    cdef uint32_t* place = _find_place(table, name, head, hash)
    cdef NameEntry* entry
    if place[0] == 0:
        entry = &table.entries[table.count]
        entry.head = head
        entry.name = name
        entry.hash = hash
        entry.value = 0
        place[0] = <uint32_t>table.count
        table.count += 1
    return &table.entries[place[0]].value


cdef inline Head _head(const char* text, size_t length) noexcept nogil:
    cdef const char* ones_then_zeros = (
        b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
        b"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
    )
    cdef const char* mask = ones_then_zeros + NAME_HEAD - min(length, <size_t>NAME_HEAD)
    return Head(
        eight_bytes(text) & eight_bytes(mask),
        eight_bytes(text + 8) & eight_bytes(mask + 8),
        eight_bytes(text + 16) & eight_bytes(mask + 16),
    )


cdef inline uint64_t _mix(uint64_t state) noexcept nogil:
    return (state ^ state >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t _fold(Head head, uint64_t seed) noexcept nogil:
    cdef uint64_t state = _mix(_mix(head.first ^ seed) + head.second)
    return state + (head.third ^ seed) * 0xBF58476D1CE4E5B9ULL


cdef inline uint32_t _hash(Name name, Head head, uint64_t seed) noexcept nogil:
    cdef uint64_t state = _fold(head, seed) + name.tag
    cdef size_t at = NAME_HEAD
    while at < name.length:
        state = _mix(state) + _fold(_head(name.text + at, name.length - at), seed)
        at += NAME_HEAD
    return <uint32_t>(_mix(state) >> 32)


cdef inline bint _same(Name a, Head x, Name b, Head y) noexcept nogil:
    if (x.first ^ y.first) | (x.second ^ y.second) | (x.third ^ y.third) | (a.length ^ b.length) | (a.tag ^ b.tag):
        return False
    return a.length <= NAME_HEAD or memcmp(a.text, b.text, a.length) == 0


cdef inline uint32_t* _find_place(const NameMap* table, Name name, Head head, uint32_t hash) noexcept nogil:
    cdef size_t at = hash & table.last
    cdef const NameEntry* entry
    while table.places[at]:
        entry = &table.entries[table.places[at]]
        if _same(entry.name, entry.head, name, head):
            break
        at = (at + 1) & table.last
    return &table.places[at]


cdef inline int _double(NameMap* table) except -1 nogil:
    cdef NameMap old = table[0]
    cdef size_t at, entry
    create_name_map(table, 2 * old.count, old.seed, old.scratch)
    memcpy(table.entries, old.entries, old.count * sizeof(NameEntry))
    table.count = old.count
    for entry in range(1, old.count):
        at = old.entries[entry].hash & table.last
        while table.places[at]:
            at = (at + 1) & table.last
        table.places[at] = <uint32_t>entry
    return 0

# A growing hash table from names to words. A name comes with a tag, and the same text under another tag is another key.
#
# The table borrows the text of its keys. Text is read eight bytes at a time, so eight more must follow every name.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from spvfast._native.scratch cimport Scratch, allocate_zeroed


cdef struct Name:
    const char* text
    uint32_t length
    uint32_t tag


cdef struct NamePlace:
    Name name       # Its text is NULL while the place is free.
    uint32_t hash
    uint32_t value


cdef struct NameMap:
    NamePlace* places
    size_t last     # The size, a power of two, less one.
    size_t count
    uint64_t seed   # Unknown to whoever wrote the names, so that they cannot be chosen to collide.
    Scratch* scratch


cdef inline uint64_t eight_bytes(const char* text) noexcept nogil:
    cdef uint64_t chunk
    memcpy(&chunk, text, 8)
    return chunk


cdef inline int create_name_map(NameMap* table, size_t likely_keys, uint64_t seed, Scratch* scratch) except -1 nogil:
    cdef size_t size = 16
    while size < 2 * likely_keys:
        size *= 2
    table[0] = NameMap(<NamePlace*>allocate_zeroed(scratch, size * sizeof(NamePlace)), size - 1, 0, seed, scratch)
    return 0


# The name's value; 0 if it is not there.
cdef inline uint32_t name_value(const NameMap* table, Name name) noexcept nogil:
    return _find_place(table, name, _hash(name, table.seed)).value


# The name's value, which is 0 if the name is new. It moves at the next call.
cdef inline uint32_t* name_entry(NameMap* table, Name name) except NULL nogil:
    if 2 * table.count > table.last:
        _double(table)
    cdef uint32_t hash = _hash(name, table.seed)
    cdef NamePlace* place = _find_place(table, name, hash)
    if place.name.text == NULL:
        place.name = name
        place.hash = hash
        table.count += 1
    return &place.value


cdef inline uint64_t _tail(const char* text, size_t length) noexcept nogil:
    return eight_bytes(text + (length & ~<size_t>7)) & ((<uint64_t>1 << 8 * (length & 7)) - 1)


cdef inline uint64_t _mix(uint64_t state) noexcept nogil:
    state = (state ^ state >> 32) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 29


cdef inline uint32_t _hash(Name name, uint64_t seed) noexcept nogil:
    cdef uint64_t state = seed + name.tag * 0xD6E8FEB86659FD93ULL
    cdef size_t chunk
    for chunk in range(<size_t>name.length // 8):
        state = _mix(state ^ eight_bytes(name.text + 8 * chunk))
    return <uint32_t>(_mix(state ^ _tail(name.text, name.length)) * 0xBF58476D1CE4E5B9ULL >> 32)


cdef inline bint _same(Name a, Name b) noexcept nogil:
    if a.length != b.length or a.tag != b.tag:
        return False
    cdef uint64_t difference = _tail(a.text, a.length) ^ _tail(b.text, a.length)
    cdef size_t chunk
    for chunk in range(<size_t>a.length // 8):
        if eight_bytes(a.text + 8 * chunk) != eight_bytes(b.text + 8 * chunk):
            return False
    return difference == 0


cdef inline NamePlace* _find_place(const NameMap* table, Name name, uint32_t hash) noexcept nogil:
    cdef size_t at = hash & table.last
    while table.places[at].name.text != NULL:
        if table.places[at].hash == hash and _same(table.places[at].name, name):
            break
        at = (at + 1) & table.last
    return &table.places[at]


cdef inline int _double(NameMap* table) except -1 nogil:
    cdef NameMap old = table[0]
    cdef size_t at
    create_name_map(table, old.last + 1, old.seed, old.scratch)
    table.count = old.count
    for at in range(old.last + 1):
        if old.places[at].name.text != NULL:
            _find_place(table, old.places[at].name, old.places[at].hash)[0] = old.places[at]
    return 0

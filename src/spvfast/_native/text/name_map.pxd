# A table from names to words. A name comes with a tag, and the same text under another tag is another key.
#
# The table borrows the text of its keys. Text is read in whole chunks, so NAME_HEAD bytes must follow every name.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from spvfast._native.base.hints cimport RarelyCalled
from spvfast._native.base.scratch cimport Scratch, allocate, reallocate
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, next_slot, open_table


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
    uint32_t value


cdef struct NameMap:
    Table table         # To the numbers of entries.
    NameEntry* entries  # In order of arrival, so that names used together lie together. Entry 0 is all zeros.
    size_t count
    size_t capacity
    uint64_t seed       # Unknown to whoever wrote the names, so that they cannot be chosen to collide.


cdef inline uint64_t eight_bytes(const char* text) noexcept nogil:
    cdef uint64_t chunk
    memcpy(&chunk, text, 8)
    return chunk


cdef inline int create_name_map(NameMap* names, size_t likely_keys, uint64_t seed, Scratch* scratch) except -1 nogil:
    open_table(&names.table, likely_keys + likely_keys // 2 + 16, scratch)
    names.count, names.capacity, names.seed = 1, likely_keys + 16, seed
    names.entries = <NameEntry*>allocate(scratch, names.capacity * sizeof(NameEntry))
    memset(names.entries, 0, sizeof(NameEntry))
    return 0


# The name's value; 0 if it is not there.
cdef inline uint32_t name_value(const NameMap* names, Name name) noexcept nogil:
    cdef Head head = _head(name.text, name.length)
    return names.entries[_find_slot(names, name, head, _hash(name, head, names.seed)).value].value


# The name's value, which is 0 if the name is new. It moves when `capacity` changes.
cdef inline uint32_t* name_entry(NameMap* names, Name name) except NULL nogil:
    cdef Head head = _head(name.text, name.length)
    cdef uint32_t hash = _hash(name, head, names.seed)
    cdef Slot* slot = _find_slot(names, name, head, hash)
    if slot.value:
        return &names.entries[slot.value].value
    if names.count == names.capacity:
        _double(names)
    cdef NameEntry* entry = &names.entries[names.count]
    entry.head = head
    entry.name = name
    entry.value = 0
    names.count += 1
    fill_slot(&names.table, slot, hash, <uint32_t>names.count - 1)
    return &entry.value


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


cdef inline Slot* _find_slot(const NameMap* names, Name name, Head head, uint32_t hash) noexcept nogil:
    cdef Slot* slot = first_slot(&names.table, hash)
    while slot.value and not _same(names.entries[slot.value].name, names.entries[slot.value].head, name, head):
        slot = next_slot(&names.table, slot, hash)
    return slot


cdef inline RarelyCalled _double(NameMap* names) except -1 nogil:
    cdef size_t size = names.capacity * sizeof(NameEntry)
    names.entries = <NameEntry*>reallocate(names.table.scratch, names.entries, size, 2 * size)
    names.capacity *= 2
    return 0

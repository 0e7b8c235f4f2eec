# The hash table. It holds non-zero words, such as numbers of instructions, which its user hashes and compares:
#
#     slot = first_slot(&table, hash)
#     while slot.value and not are_equal(slot.value, wanted):
#         slot = next_slot(&table, slot, hash)
#     if not slot.value:
#         fill_slot(&table, slot, hash, value)
#
# Where the key is a single word, `word_value` and `set_word` do all that.

from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from spvfast._native.base.hints cimport RarelyCalled
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed, release


cdef struct Slot:
    uint32_t hash
    uint32_t value      # 0 if the slot is free.


cdef struct Table:
    Slot* slots
    size_t size
    size_t free_slots   # How many may still be filled before it grows.
    Scratch* scratch


# A step of a hash over several values.
cdef inline uint64_t mix(uint64_t state, uint64_t value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL + 1
    state = (state ^ state >> 29) * 0xBF58476D1CE4E5B9ULL
    return state ^ state >> 32


cdef inline uint32_t hash_words(const uint32_t* words, size_t count, uint64_t state) noexcept nogil:
    cdef size_t i
    for i in range(count):
        state = ((state << 23 | state >> 41) ^ words[i]) * 0x9E3779B97F4A7C15ULL
    return <uint32_t>mix(state, 0)


cdef inline uint32_t hash_text(const char* text, uint64_t state) noexcept nogil:
    while text[0]:
        state = ((state << 23 | state >> 41) ^ <uint8_t>text[0]) * 0x9E3779B97F4A7C15ULL
        text += 1
    return <uint32_t>mix(state, 0)


# The table grows when it must.
cdef inline int open_table(Table* table, size_t likely_count, Scratch* scratch) except -1 nogil:
    # A small table is kept emptier, which costs little and makes searches shorter.
    return open_lean_table(table, likely_count + min(likely_count, <size_t>4096), scratch)


# The same for a table that is kept for long, where memory matters more than time.
cdef inline int open_lean_table(Table* table, size_t likely_count, Scratch* scratch) except -1 nogil:
    cdef size_t size = likely_count + likely_count // 3 + 8
    cdef Slot* slots = <Slot*>allocate_zeroed(scratch, sizeof(Slot) * size)
    table[0] = Table(slots, size, size - size // 4, scratch)
    return 0


cdef inline void clear_table(Table* table) noexcept nogil:
    memset(table.slots, 0, sizeof(Slot) * table.size)
    table.free_slots = table.size - table.size // 4


# The first slot that has this hash, or else a free one.
cdef inline Slot* first_slot(const Table* table, uint32_t hash) noexcept nogil:
    cdef Slot* slot = table.slots + (<uint64_t>hash * table.size >> 32)
    return slot if (slot.hash == hash) | (slot.value == 0) else next_slot(table, slot, hash)


cdef inline Slot* next_slot(const Table* table, Slot* slot, uint32_t hash) noexcept nogil:
    while True:
        slot = slot + 1 if slot + 1 < table.slots + table.size else table.slots
        if (slot.hash == hash) | (slot.value == 0):
            return slot


# `slot` is the free one that the search ended at. Pointers to slots are stale afterwards.
cdef inline int fill_slot(Table* table, Slot* slot, uint32_t hash, uint32_t value) except -1 nogil:
    slot[0] = Slot(hash, value)
    table.free_slots -= 1
    return _grow_table(table) if table.free_slots == 0 else 0


# The value of this key, or 0.
cdef inline uint32_t word_value(const Table* table, uint32_t key) noexcept nogil:
    return first_slot(table, _scramble(key)).value


# Give the key a value other than 0, and return the one that it had.
cdef inline int64_t set_word(Table* table, uint32_t key, uint32_t value) except -1 nogil:
    cdef Slot* slot = first_slot(table, _scramble(key))
    cdef uint32_t old = slot.value
    if old:
        slot.value = value
    else:
        fill_slot(table, slot, _scramble(key), value)
    return old


# Each word has a hash of its own, so equal hashes mean equal keys.
cdef inline uint32_t _scramble(uint32_t key) noexcept nogil:
    key *= 0x9E3779B1U
    return (key ^ key >> 15) * 0x85EBCA6BU


cdef inline RarelyCalled _grow_table(Table* table) except -1 nogil:
    cdef Table old = table[0]
    cdef Slot* slot
    cdef size_t i
    table.free_slots = 1  # If memory runs out, the next attempt to fill a slot tries again.
    open_table(table, old.size + old.size // 2, old.scratch)
    for i in range(old.size):
        if old.slots[i].value:
            slot = first_slot(table, old.slots[i].hash)
            while slot.value:
                slot = next_slot(table, slot, old.slots[i].hash)
            slot[0] = old.slots[i]
            table.free_slots -= 1
    release(old.scratch, old.slots)
    return 0

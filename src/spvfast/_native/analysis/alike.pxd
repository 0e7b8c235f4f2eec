# Find instructions that differ in nothing but their result id.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, hash_words, next_slot
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of
from spvfast._native.grammar.traits cimport result_word


cdef inline uint32_t hash_without_result(const uint32_t* instruction) noexcept nogil:
    cdef uint32_t result = result_word(opcode_of(instruction))
    cdef uint64_t state = <uint64_t>instruction[1] << 32 | instruction[0] if result == 2 else instruction[0]
    return hash_words(instruction + result + 1, length_of(instruction) - result - 1, state * 0x9E3779B97F4A7C15ULL)


cdef inline bint are_alike(const uint32_t* a, const uint32_t* b) noexcept nogil:
    cdef uint32_t at, result = result_word(opcode_of(a))
    if a[0] != b[0]:
        return False
    for at in range(1, length_of(a)):
        if at != result and a[at] != b[at]:
            return False
    return True


# In a table of places in the stream: the slot of an instruction that is like this one, or else a free slot.
cdef inline Slot* slot_of_alike(const Table* table, const Stream* stream, const uint32_t* instruction) noexcept nogil:
    cdef uint32_t hash = hash_without_result(instruction)
    cdef Slot* slot = first_slot(table, hash)
    while slot.value and not are_alike(instruction, instruction_at(stream, slot.value - 1)):
        slot = next_slot(table, slot, hash)
    return slot


# The index of the first instruction like this one that the table was given. It is given this one, if that is the first.
cdef inline int64_t first_alike(Table* table, const Stream* stream, uint32_t index) except -1 nogil:
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef Slot* slot = slot_of_alike(table, stream, instruction)
    if slot.value:
        return slot.value - 1
    fill_slot(table, slot, hash_without_result(instruction), index + 1)
    return index

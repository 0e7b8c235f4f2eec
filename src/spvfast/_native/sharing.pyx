"""Index the types, constants and other declarations that new code may share with the source module."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from spvfast._native.buffer cimport free_buffer, reserve
from spvfast._native.layout cimport describes_id, describes_member
from spvfast._native.module cimport stream_of
from spvfast._native.stream cimport Stream, instruction_at, length_of, opcode_at, opcode_of, result_of


cdef class SharedInSource:
    def __cinit__(self, ModuleBase source not None):
        cdef const Stream* stream = stream_of(source)
        cdef uint32_t index, opcode, id, stop = 0, count = 0
        cdef uint32_t* slot
        cdef size_t size = 2
        cdef bytearray flags = bytearray(stream.id_limit + 1)
        cdef uint8_t* decorated = flags
        while stop < stream.count and opcode_at(stream, stop) != spv.OpFunction:
            count += is_shared(opcode_at(stream, stop))
            mark_decorated(stream, stop, decorated)
            stop += 1
        while size < 2 * <size_t>count:
            size *= 2
        reserve(&self.slots, size)
        memset(self.slots.words, 0, 4 * size)
        self.source, self.slots.count = source, size
        for index in range(stop):
            opcode, id = opcode_at(stream, index), result_of(instruction_at(stream, index))
            # Decorations, such as a layout, make a type or constant differ from the plain one that is asked for.
            if is_shared(opcode) and (must_be_unique(opcode) or not decorated[id]):
                slot = self.slot_for(source.source_words + stream.offsets[index])
                slot[0] = slot[0] or index + 1

    def __dealloc__(self):
        free_buffer(&self.slots)

    cdef uint32_t find(self, const uint32_t* words) noexcept:
        return self.slot_for(words)[0]

    cdef uint32_t* slot_for(self, const uint32_t* words) noexcept:
        cdef uint32_t* slot
        cdef size_t place = hash_of(words)
        while True:
            slot = self.slots.words + (place & (self.slots.count - 1))
            if slot[0] == 0 or are_alike(words, self.source.source_words + self.source.held.offsets[slot[0] - 1]):
                return slot
            place += 1


cdef void mark_decorated(const Stream* stream, uint32_t index, uint8_t* decorated) noexcept:
    cdef uint32_t at, start = stream.offsets[index], opcode = opcode_at(stream, index)
    if opcode in (spv.OpGroupDecorate, spv.OpGroupMemberDecorate):
        for at in range(start + 2, stream.offsets[index + 1]):
            if stream.mask[at]:
                decorated[stream.words[at]] = True
    elif opcode not in (spv.OpName, spv.OpMemberName) and (describes_id(opcode) or describes_member(opcode)):
        decorated[stream.words[start + 1]] = True


cdef inline uint32_t hash_of(const uint32_t* words) noexcept:
    cdef uint32_t at, result = result_word(opcode_of(words))
    cdef uint64_t mixed = words[0]
    for at in range(1, length_of(words)):
        if at != result:
            mixed = ((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL + words[at]) * 0x9E3779B97F4A7C15ULL
    return <uint32_t>((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL >> 32)


cdef inline bint are_alike(const uint32_t* a, const uint32_t* b) noexcept:
    cdef uint32_t at, result = result_word(opcode_of(a))
    if a[0] != b[0]:
        return False
    for at in range(1, length_of(a)):
        if at != result and a[at] != b[at]:
            return False
    return True

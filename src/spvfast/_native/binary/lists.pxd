# Take ids out of the lists that entry points and group decorations hold.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memmove

from spvfast._native.binary.encode cimport HEADER_WORDS
from spvfast._native.binary.rewrite cimport own_stream
from spvfast._native.binary.stream cimport Stream, opcode_of
from spvfast._native.grammar.enums cimport OpEntryPoint
from spvfast._native.grammar.traits cimport applies_group


cdef enum:
    INTERFACES = 1
    GROUPS = 2
    _REPEATS = 4


# In the kinds of list that `which` names, only ids for which `stays` is set remain. The index is carried along.
cdef inline int prune_lists(Stream* stream, uint8_t* stays, uint32_t which) except -1 nogil:
    cdef uint32_t index, at, opcode, removed = 0, unmoved = HEADER_WORDS
    own_stream(stream)
    for index in range(stream.count):
        at = stream.offsets[index]
        opcode = opcode_of(stream.words + at)
        stream.offsets[index] -= removed
        if which & _kind_of_list(opcode):
            _move_back(stream, unmoved, at, removed)
            unmoved = stream.offsets[index + 1]
            removed = unmoved - _copy_list(stream, at, unmoved, at - removed, stays, which & _REPEATS)
    _move_back(stream, unmoved, stream.word_count, removed)
    stream.word_count -= removed
    stream.offsets[stream.count] = stream.word_count
    return 0


# Have each entry point list an id only once. `room` has a byte per id.
cdef inline int prune_repeats(Stream* stream, uint8_t* room) except -1 nogil:
    return prune_lists(stream, room, INTERFACES | _REPEATS)


cdef inline uint32_t _kind_of_list(uint32_t opcode) noexcept nogil:
    if opcode == OpEntryPoint:
        return INTERFACES
    return GROUPS if applies_group(opcode) else 0


cdef inline void _move_back(Stream* stream, size_t start, size_t stop, size_t distance) noexcept nogil:
    memmove(stream.words + start - distance, stream.words + start, 4 * (stop - start))
    memmove(stream.mask + start - distance, stream.mask + start, stop - start)


# Copy the instruction in words [start, stop) to `target`. Returns where the copy ends.
cdef inline uint32_t _copy_list(
    Stream* stream, uint32_t start, uint32_t stop, uint32_t target, uint8_t* stays, bint once_each
) noexcept nogil:
    cdef uint32_t at, end = target, opcode = opcode_of(stream.words + start)
    cdef uint32_t first_item = start + (3 if opcode == OpEntryPoint else 2)
    cdef bint is_kept = True
    if once_each:
        for at in range(first_item, stop):
            stays[stream.words[at] * stream.mask[at]] = True
    for at in range(start, stop):
        if at >= first_item and stream.mask[at]:  # A member number shares the fate of the id before it.
            is_kept = stays[stream.words[at]]
            stays[stream.words[at]] &= not once_each
        stream.words[end], stream.mask[end] = stream.words[at], stream.mask[at]
        end += is_kept
    stream.words[target] = (end - target) << 16 | opcode
    return end

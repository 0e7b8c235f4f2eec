"""Passes that give ids new numbers."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport UINT32_MAX, int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from spvfast._native.buffer cimport BOUND_WORD
from spvfast._native.chain cimport NativePass
from spvfast._native.marks cimport ID_PADDING, collect_marked, replace_marked
from spvfast._native.rewrite cimport own_index, renumber, require_known_ids, take_words
from spvfast._native.scratch cimport Scratch, allocate
from spvfast._native.stream cimport Stream, source_id, table_id
from spvfast._native.word_map cimport WordMap, create_map, map_entry

from spvfast.errors import ValidationError


cdef enum:
    CHUNK = 1024  # Words that are renumbered at a time, so that their ids stay in the nearest cache.


cdef class CompactIds(NativePass):
    """Number the ids 1, 2, 3, ... in order of first appearance, and make the header's bound exact."""

    def __init__(self):
        self.needs_only_marks = self.works_in_place = True
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "CompactIds")
        cdef size_t table_size = 4 * (<size_t>stream.id_limit + ID_PADDING)
        cdef uint32_t* numbers = <uint32_t*>memset(allocate(scratch, table_size), 0xFF, table_size)
        cdef uint32_t bound = number_by_appearance(stream, take_words(stream), numbers)
        if not stream.skips_index:
            own_index(stream)
            move_definitions(stream, numbers, <uint32_t*>allocate(scratch, table_size))
        stream.words[BOUND_WORD] = stream.id_limit = bound
        free(stream.owned_source_ids)
        stream.owned_source_ids = stream.source_ids = NULL
        return 0


cdef uint32_t number_by_appearance(Stream* stream, const uint32_t* source, uint32_t* numbers) noexcept nogil:
    """`numbers` starts as all ones, which an id that does not appear keeps. Returns the bound."""
    cdef uint32_t[CHUNK + ID_PADDING] ids
    cdef size_t count, found, start = 0
    cdef uint32_t next_number = 1
    numbers[0] = 0  # So that the zeros that pad a list take no number.
    while start < stream.word_count:
        count = min(<size_t>CHUNK, stream.word_count - start)
        found = collect_marked(source + start, stream.mask + start, count, ids)
        memset(ids + found, 0, 4 * ID_PADDING)
        next_number = number_ids(ids, found, numbers, next_number)
        replace_marked(source + start, stream.mask + start, count, ids, stream.words + start)
        start += count
    return next_number


cdef inline uint32_t number_ids(uint32_t* ids, size_t count, uint32_t* numbers, uint32_t next_number) noexcept nogil:
    cdef size_t[8] eight
    cdef uint32_t number
    cdef size_t i, start = 0
    while start < count:
        # Loads first: some processors hold them back until the addresses of earlier stores are known.
        for i in range(8):
            eight[i] = ids[start + i]
        for i in range(8):
            number = numbers[eight[i]]
            numbers[eight[i]] = ids[start + i] = min(number, next_number)
            next_number += next_number < number
        start += 8
    return next_number


cdef void move_definitions(Stream* stream, const uint32_t* numbers, uint32_t* spare) noexcept nogil:
    cdef uint32_t* definitions = stream.definitions
    cdef size_t[8] eight
    cdef size_t i, start = 0, count = stream.id_limit
    memcpy(spare, definitions, 4 * count)
    memset(spare + count, 0, 4 * ID_PADDING)
    while start < count:
        for i in range(8):
            eight[i] = max(<int32_t>numbers[start + i], 0)
        for i in range(8):
            definitions[eight[i]] = spare[start + i]
        start += 8


cdef class RemapIds(NativePass):
    """Give ids the numbers that `mapping` holds: a dict from old to new, or an array indexed by old id.

    Ids that it lacks keep their numbers. A mapping that would define an id twice is a ValidationError.
    """

    # Sorted by old id.
    cdef bytes old_ids, new_ids
    cdef const uint32_t* olds
    cdef const uint32_t* news
    cdef size_t count

    def __init__(self, mapping):
        from spvfast.passes._id_mapping import snapshot_mapping
        copy, self.old_ids, self.new_ids = snapshot_mapping(mapping)
        self.olds = <const uint32_t*>PyBytes_AS_STRING(self.old_ids)
        self.news = <const uint32_t*>PyBytes_AS_STRING(self.new_ids)
        self.count = len(self.old_ids) // 4
        super().__init__(copy)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "RemapIds")
        cdef uint32_t* numbers = <uint32_t*>allocate(scratch, 4 * <size_t>stream.id_limit)
        cdef size_t id, entry = 0
        for id in range(stream.id_limit):
            numbers[id] = source_id(stream, <uint32_t>id)
            while entry < self.count and self.olds[entry] < numbers[id]:
                entry += 1
            if entry < self.count and self.olds[entry] == numbers[id]:
                numbers[id] = self.news[entry]
        cdef uint32_t bound = new_bound(stream, numbers)
        refuse_collisions(stream, numbers, scratch)
        return renumber(stream, numbers, bound)


cdef uint32_t new_bound(const Stream* stream, const uint32_t* numbers) except 0 nogil:
    """The header's own if the highest id stays the same, else the lowest that fits."""
    cdef uint32_t id, old_highest = 0, new_highest = 0
    cdef size_t at
    for at in range(stream.word_count):
        id = stream.words[at] * stream.mask[at]
        if (id != 0) & (numbers[id] - 1U >= UINT32_MAX - 1U):
            with gil:
                raise ValidationError(
                    f"RemapIds maps id {source_id(stream, id)} to {numbers[id]}, but ids range from 1 to 4294967294"
                )
        old_highest = max(old_highest, id)
        new_highest = max(new_highest, numbers[id] * stream.mask[at])
    if new_highest == source_id(stream, old_highest):
        return max(stream.words[BOUND_WORD], new_highest + 1)
    return new_highest + 1


cdef int refuse_collisions(const Stream* stream, const uint32_t* numbers, Scratch* scratch) except -1 nogil:
    """Only an id that moves can collide: with one that stays at its target, or with another that moves there."""
    cdef WordMap arrivals
    cdef uint32_t id, other, moving = 0
    cdef uint32_t* arrival
    for id in range(stream.id_limit):
        moving += moves(stream, numbers, id)
    create_map(&arrivals, moving, scratch)
    for id in range(stream.id_limit):
        if moves(stream, numbers, id):
            other = table_id(stream, numbers[id])
            arrival = map_entry(&arrivals, numbers[id])
            if not stream.definitions[other] or moves(stream, numbers, other):
                other = arrival[0]
            if other:
                with gil:
                    both = f"{source_id(stream, min(id, other))} and {source_id(stream, max(id, other))}"
                    raise ValidationError(f"RemapIds would define id {numbers[id]} twice: both {both} map to it")
            arrival[0] = id
    return 0


cdef inline bint moves(const Stream* stream, const uint32_t* numbers, uint32_t id) noexcept nogil:
    return stream.definitions[id] != 0 and numbers[id] != source_id(stream, id)

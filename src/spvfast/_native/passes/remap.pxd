# Give ids the numbers that a user has chosen.

from libc.stdint cimport UINT32_MAX, uint32_t

from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.encode cimport BOUND_WORD
from spvfast._native.binary.numbering cimport translate_ids
from spvfast._native.binary.rewrite cimport begin_rebuild, open_spare_words
from spvfast._native.binary.stream cimport Stream, own_id


# `numbers` has the new number of each of the stream's ids. The mask must hold every id: see `require_known_ids`.
cdef inline int remap_ids(Stream* stream, const uint32_t* numbers, Scratch* scratch) except -1 nogil:
    cdef uint32_t bound = _new_bound(stream, numbers)
    _refuse_collisions(stream, numbers, scratch)
    cdef WordBuffer* out = begin_rebuild(stream)
    out.count = stream.word_count
    translate_ids(stream, numbers, out.words)
    out.words[BOUND_WORD] = bound
    # An id that was not defined may now name a type or an import, which changes how other words are read.
    return open_spare_words(stream, stream.workspace)


# The header's own if the highest id stays the same, else the lowest that fits.
cdef inline uint32_t _new_bound(const Stream* stream, const uint32_t* numbers) except 0 nogil:
    cdef uint32_t id, old_highest = 0, new_highest = 0
    cdef size_t at
    for at in range(stream.word_count):
        id = stream.words[at] * stream.mask[at]
        if (id != 0) & (numbers[id] - 1U >= UINT32_MAX - 1U):
            return _refuse_number(own_id(stream, id), numbers[id])
        old_highest = max(old_highest, own_id(stream, id))
        new_highest = max(new_highest, numbers[id] * stream.mask[at])
    return max(stream.words[BOUND_WORD], new_highest + 1) if new_highest == old_highest else new_highest + 1


# Only an id that moves can collide: with another that moves there, or with one that stays at its target.
cdef inline int _refuse_collisions(const Stream* stream, const uint32_t* numbers, Scratch* scratch) except -1 nogil:
    cdef Table arrivals
    cdef uint32_t id, other
    open_table(&arrivals, 16, scratch)
    for id in range(stream.id_limit):
        if stream.definitions[id] and numbers[id] != own_id(stream, id):
            other = <uint32_t>set_word(&arrivals, numbers[id], id)
            if other:
                return _refuse_collision(own_id(stream, id), own_id(stream, other), numbers[id])
    for id in range(stream.id_limit):
        if stream.definitions[id] and numbers[id] == own_id(stream, id) and word_value(&arrivals, numbers[id]):
            return _refuse_collision(numbers[id], own_id(stream, word_value(&arrivals, numbers[id])), numbers[id])
    return 0


cdef inline int _refuse_collision(uint32_t a, uint32_t b, uint32_t target) except -1 with gil:
    from spvfast.errors import ValidationError
    raise ValidationError(f"RemapIds would define id {target} twice: both {min(a, b)} and {max(a, b)} map to it")


cdef inline int _refuse_number(uint32_t id, uint32_t target) except 0 with gil:
    from spvfast.errors import ValidationError
    raise ValidationError(f"RemapIds maps id {id} to {target}, but ids range from 1 to 4294967294")

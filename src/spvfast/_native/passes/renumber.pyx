"""Passes that give ids new numbers."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport UINT32_MAX, uint32_t

from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.scratch cimport Scratch, allocate_words, free_scratch
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.encode cimport BOUND_WORD
from spvfast._native.binary.numbering cimport translate_ids
from spvfast._native.binary.rewrite cimport (
    begin_rebuild, finish_by_compacting, index_ids, open_spare_words, require_known_ids,
)
from spvfast._native.binary.stream cimport Stream, own_id
from spvfast._native.passes.canonical_ids cimport canonicalize_ids
from spvfast._native.passes.chain cimport NativePass

from spvfast.errors import ValidationError


cdef class CompactIds(NativePass):
    """Number the ids 1, 2, 3, ... in order of first appearance, and make the header's bound exact."""

    def __init__(self):
        super().__init__()

    cdef int prepare(self, Stream* stream) except -1 nogil:
        return index_ids(stream) if stream.may_be_opaque else 0  # The marks are enough.

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "CompactIds")
        return finish_by_compacting(stream)


cdef class CanonicalizeIds(NativePass):
    """Derive ids from content, so that related modules compress well together.

    The result does not depend on how the input was numbered, and applying the pass again changes nothing.
    """

    def __init__(self):
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "CanonicalizeIds")
        return canonicalize_ids(stream, scratch)


cdef class RemapIds(NativePass):
    """Give ids the numbers that `mapping` holds: a dict from old to new, or an array indexed by old id.

    Ids that it lacks keep their numbers. A mapping that would define an id twice is a ValidationError.
    """

    cdef bytes new_ids
    cdef const uint32_t* news
    cdef Scratch memory
    cdef Table entries      # From an old id to 1 + its place in `news`.

    def __init__(self, mapping):
        from spvfast.passes._id_mapping import snapshot_mapping
        cdef bytes old_ids
        cdef uint32_t entry
        copy, old_ids, self.new_ids = snapshot_mapping(mapping)
        self.news = <const uint32_t*>PyBytes_AS_STRING(self.new_ids)
        open_table(&self.entries, len(old_ids) // 4, &self.memory)
        for entry in range(len(old_ids) // 4):
            set_word(&self.entries, (<const uint32_t*>PyBytes_AS_STRING(old_ids))[entry], entry + 1)
        super().__init__(copy)

    def __dealloc__(self):
        free_scratch(&self.memory)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "RemapIds")
        cdef uint32_t* numbers = allocate_words(scratch, stream.id_limit)
        cdef uint32_t id, entry
        for id in range(stream.id_limit):
            entry = word_value(&self.entries, own_id(stream, id)) if self.news else 0
            numbers[id] = self.news[entry - 1] if entry else own_id(stream, id)
        cdef uint32_t bound = new_bound(stream, numbers)
        refuse_collisions(stream, numbers, scratch)
        cdef WordBuffer* out = begin_rebuild(stream)
        out.count = stream.word_count
        translate_ids(stream, numbers, out.words)
        out.words[BOUND_WORD] = bound
        # An id that was not defined may now name a type or an import, which changes how other words are read.
        return open_spare_words(stream, stream.workspace)


cdef uint32_t new_bound(const Stream* stream, const uint32_t* numbers) except 0 nogil:
    """The header's own if the highest id stays the same, else the lowest that fits."""
    cdef uint32_t id, old_highest = 0, new_highest = 0
    cdef size_t at
    for at in range(stream.word_count):
        id = stream.words[at] * stream.mask[at]
        if (id != 0) & (numbers[id] - 1U >= UINT32_MAX - 1U):
            with gil:
                raise ValidationError(
                    f"RemapIds maps id {own_id(stream, id)} to {numbers[id]}, but ids range from 1 to 4294967294"
                )
        old_highest = max(old_highest, own_id(stream, id))
        new_highest = max(new_highest, numbers[id] * stream.mask[at])
    return max(stream.words[BOUND_WORD], new_highest + 1) if new_highest == old_highest else new_highest + 1


cdef int refuse_collisions(const Stream* stream, const uint32_t* numbers, Scratch* scratch) except -1 nogil:
    """Only an id that moves can collide: with another that moves there, or with one that stays at its target."""
    cdef Table arrivals
    cdef uint32_t id, other
    open_table(&arrivals, 16, scratch)
    for id in range(stream.id_limit):
        if stream.definitions[id] and numbers[id] != own_id(stream, id):
            other = <uint32_t>set_word(&arrivals, numbers[id], id)
            if other:
                return refuse_collision(own_id(stream, id), own_id(stream, other), numbers[id])
    for id in range(stream.id_limit):
        if stream.definitions[id] and numbers[id] == own_id(stream, id) and word_value(&arrivals, numbers[id]):
            return refuse_collision(numbers[id], own_id(stream, word_value(&arrivals, numbers[id])), numbers[id])
    return 0


cdef int refuse_collision(uint32_t a, uint32_t b, uint32_t target) except -1 with gil:
    raise ValidationError(f"RemapIds would define id {target} twice: both {min(a, b)} and {max(a, b)} map to it")

# Change the numbers in decorations.

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.analysis.decorations cimport (
    Decorations, DecorationWalk, comes_from_groups, find_subject, next_decoration, read_decorations, walk_decorations,
)
from spvfast._native.analysis.functions cimport first_declaration
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_words
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.encode cimport HEADER_WORDS
from spvfast._native.binary.rewrite cimport begin_rebuild, own_stream, rebuild
from spvfast._native.binary.stream cimport Stream
from spvfast._native.grammar cimport enums as spv
from spvfast._native.passes.flatten cimport flatten_decorations


cdef struct Change:
    uint32_t id
    uint32_t member
    uint32_t kind       # A decoration with one literal parameter.
    uint32_t value


cdef inline int add_change(WordBuffer* changes, Change change) except -1 nogil:
    return put_words(changes, <const uint32_t*>&change, sizeof(Change) // 4)


# An id that lacks the decoration gains it. `decorations` must be the stream's, and is stale afterwards.
cdef inline int set_decorations(
    Stream* stream, Decorations* decorations, const WordBuffer* changes, Scratch* scratch
) except -1 nogil:
    cdef const Change* items = <const Change*>changes.words
    cdef size_t i, count = changes.count // (sizeof(Change) // 4)
    cdef WordBuffer added = buffer_in(scratch)
    cdef uint32_t[4] decorate = [4 << 16 | spv.OpDecorate, 0, 0, 0]
    if count == 0:
        return 0
    if _touches_groups(decorations, items, count):
        flatten_decorations(stream, scratch)
        read_decorations(stream, first_declaration(stream), 0, decorations, scratch)
    own_stream(stream)
    for i in range(count):
        if not _overwrite(stream, decorations, &items[i]):
            decorate[1], decorate[2], decorate[3] = items[i].id, items[i].kind, items[i].value
            put_words(&added, decorate, 4)
    return _add_annotations(stream, &added) if added.count else 0


cdef inline bint _touches_groups(const Decorations* decorations, const Change* changes, size_t count) noexcept nogil:
    cdef uint64_t asked = 0  # A bit for each kind.
    cdef size_t i
    for i in range(count if decorations.has_groups else 0):
        if not asked >> changes[i].kind % 64 & 1 and comes_from_groups(decorations, changes[i].kind):
            return True
        asked |= <uint64_t>1 << changes[i].kind % 64
    return False


cdef inline bint _overwrite(Stream* stream, const Decorations* decorations, const Change* change) noexcept nogil:
    cdef DecorationWalk walk = walk_decorations(decorations, find_subject(decorations, change.id, change.member))
    cdef bint found = False
    while next_decoration(&walk):
        if walk.kind == change.kind:
            stream.words[walk.parameters - stream.words] = change.value
            found = True
    return found


cdef inline int _add_annotations(Stream* stream, const WordBuffer* added) except -1 nogil:
    cdef uint32_t split = stream.offsets[first_declaration(stream)]
    cdef WordBuffer* out = begin_rebuild(stream)
    put_words(out, stream.words + HEADER_WORDS, split - HEADER_WORDS)
    put_words(out, added.words, added.count)
    put_words(out, stream.words + split, stream.word_count - split)
    return rebuild(stream, stream.id_limit)

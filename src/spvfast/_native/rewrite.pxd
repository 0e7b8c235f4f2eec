# The ways in which a pass changes a stream. Each copies borrowed memory first, and keeps the index right unless it
# says otherwise.
# Pointers into the stream are stale afterwards. After an error the stream is only fit to be freed.

from libc.stdint cimport uint8_t, uint32_t

from spvfast._native.buffer cimport WordBuffer
from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream


# Remove each instruction i for which dropped[i] is 1 (the others are 0). Ids keep their numbers, and the header's
# bound shrinks to fit them.
cdef int drop_instructions(Stream* stream, const uint8_t* dropped, Scratch* scratch) except -1 nogil

# The same as a pass's very last step, which may then leave the index behind if `skips_index` allows it.
cdef int finish_by_dropping(Stream* stream, const uint8_t* dropped, Scratch* scratch) except -1 nogil

# Make the words writable, but leave them for the caller to fill in from where they were, which is returned.
cdef const uint32_t* take_words(Stream* stream) except NULL nogil

# Make the index writable, or the words too. The caller keeps the two in step.
cdef int own_index(Stream* stream) except -1 nogil
cdef int own_stream(Stream* stream) except -1 nogil

# Replace each id by numbers[id], its number in the finished module, and index afresh.
cdef int renumber(Stream* stream, const uint32_t* numbers, uint32_t bound) except -1 nogil

# Replace the stream by the words of `buffer` (a header too), which it empties, and index afresh. Their ids are the
# stream's own, plus new ones in range(stream.id_limit, id_limit), for which the header's bound is raised.
# A word that the mask did not mark must not have become an id: it would be taken for a dense one.
cdef int rebuild(Stream* stream, WordBuffer* buffer, uint32_t id_limit) except -1 nogil

# The same for words whose ids and bound are already those of the finished module.
cdef int replace_words(Stream* stream, WordBuffer* buffer) except -1 nogil

# Write the words, with the module's own ids, to `out`, which has room for `word_count`.
cdef void write_words(const Stream* stream, uint32_t* out) noexcept nogil

# Raise an UnsupportedError if some words may be ids that the mask lacks. `who` names the pass.
cdef int require_known_ids(const Stream* stream, const char* who) except -1 nogil

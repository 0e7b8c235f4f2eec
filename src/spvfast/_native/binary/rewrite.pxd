# The ways in which a stream is changed. Its words and index are copied into its workspace on the first change.
#
# Pointers into the stream are stale after each of these. After an error the stream is of no further use.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.workspace cimport Workspace
from spvfast._native.binary.stream cimport Stream


# Remove each instruction i for which dropped[i] is 1 (the others are 0). Ids keep their numbers, and the header's
# bound shrinks to fit them.
cdef int drop_instructions(Stream* stream, const uint8_t* dropped) except -1 nogil

# The same as a pass's last step. It does not rebuild `definitions`, which the next pass may not need.
cdef int finish_by_dropping(Stream* stream, const uint8_t* dropped) except -1 nogil

# Make the words and the index writable. The caller keeps the two in step.
cdef int own_stream(Stream* stream) except -1 nogil

# A buffer that holds the header, for the words that `rebuild` takes.
cdef WordBuffer* begin_rebuild(Stream* stream) except NULL nogil

# Replace the stream by the words in that buffer, and index them. Their ids are the stream's, plus new ones in
# range(stream.id_limit, id_limit), for which the header's bound is raised.
cdef int rebuild(Stream* stream, uint32_t id_limit) except -1 nogil

# Replace each use of an id by stand_ins[id], which is an id of the same stream. The index stays as it is.
cdef int substitute_ids(Stream* stream, const uint32_t* stand_ins) except -1 nogil

# As a pass's last step, give each id the number that the user will see: numbers[id].
cdef int finish_by_renumbering(Stream* stream, const uint32_t* numbers, uint32_t highest) except -1 nogil

# The same with numbers by appearance. That usually ends a chain, so the work waits until the words are written out.
cdef int finish_by_compacting(Stream* stream) except -1 nogil

# Raise an UnsupportedError if some words may be ids that the mask lacks. `who` names the pass.
cdef int require_known_ids(const Stream* stream, const char* who) except -1 nogil

# The rest is for the code that runs passes.

# Start from a held module's stream, which must outlive this one.
cdef void borrow_stream(Stream* stream, const Stream* source, Workspace* workspace) noexcept nogil

# Start from a whole module's words likewise.
cdef int open_words(Stream* stream, const uint32_t* words, size_t count, Workspace* workspace) except -1 nogil

# Start from the words in the workspace's `spare_words`.
cdef int open_spare_words(Stream* stream, Workspace* workspace) except -1 nogil

# Do what the last pass has left waiting. Call it before another pass sees the stream.
cdef int catch_up(Stream* stream) except -1 nogil

# Establish what stream.pxd promises to a pass. That costs nothing if it holds already.
cdef int index_ids(Stream* stream) except -1 nogil

# Write the finished module to `out`, which has room for `word_count` words.
cdef int write_words(Stream* stream, uint32_t* out) except -1 nogil

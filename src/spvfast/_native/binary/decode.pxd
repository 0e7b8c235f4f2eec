from libc.stdint cimport uint32_t

from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.stream cimport Stream


# Index the words of a whole module, whose header is known to be there. Bad words are a ParseError.
#
# `stream` borrows the words, and its index lies in `index`. If the ids are sparse, it is left without `definitions`.
# Those below `known_limit` count as dense.
cdef int decode(
    Stream* stream, const uint32_t* words, size_t word_count, WordBuffer* index, uint32_t known_limit
) except -1 nogil

# Lay out uninitialised definitions, mask and offsets in `index`, of the sizes that the stream's other fields state.
cdef int allocate_index(Stream* stream, WordBuffer* index) except -1 nogil

# Give a stream that has no `definitions` its `rows`, so that ids can be followed.
cdef int index_sparse_ids(Stream* stream, Scratch* scratch) except -1 nogil

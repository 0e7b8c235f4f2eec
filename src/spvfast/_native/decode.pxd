from libc.stdint cimport uint32_t

from spvfast._native.stream cimport Stream


# Index the words of a whole module, whose header is known to be there. `stream` must be empty, and borrows them.
# The caller frees `stream`, also after a ParseError.
cdef int decode(Stream* stream, const uint32_t* words, size_t word_count) except -1 nogil

# Give `stream` its own uninitialised definitions, mask and offsets, of the sizes that its other fields state.
cdef int allocate_index(Stream* stream) except -1 nogil

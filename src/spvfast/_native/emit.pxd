from libc.stdint cimport uint32_t

from spvfast._native.buffer cimport WordBuffer


# Whole instructions, with the ids that the user sees.
cdef class Fragment:
    cdef WordBuffer buffer

    cdef int add(self, const uint32_t* words, size_t count) except -1

from libc.stdint cimport uint32_t

from spvfast._native.binary.stream cimport Stream
from spvfast._native.passes.chain cimport NativePass


# A pass that works on one entry point, which is chosen by name and perhaps by stage.
cdef class EntryPointPass(NativePass):
    cdef object wanted          # An EntryPointChoice; it owns the two strings.
    cdef const char* name
    cdef const char* new_name   # NULL to keep the name.
    cdef uint32_t stage
    cdef bint any_stage, ignore_missing

    cdef int choose(self, name, stage, rename, missing) except -1

    # Sets `found` to its OpEntryPoint and returns 1, or returns 0 if there is none and that is to be ignored.
    cdef int find(self, const Stream* stream, const uint32_t** found) except -1 nogil

    # Give it `new_name`.
    cdef int rename(self, Stream* stream) except -1 nogil

from libc.stdint cimport uint32_t

from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.base.table cimport Table
from spvfast._native.build.checked_operands cimport Definition, IdTable


# Whole instructions, with the ids that the user sees.
cdef class Fragment:
    cdef WordBuffer buffer
    cdef readonly bint is_source    # It holds a changed instruction of the source, rather than new ones.

    cdef int add(self, const uint32_t* words, size_t count) except -1
    cdef size_t last_start(self) noexcept


# Where code goes: a function that is being written, or a place in the module that is being edited.
cdef class Cursor:
    cdef readonly Fragment code
    cdef readonly Fragment variables    # Ends where the function's next variable goes. None before its first block.
    cdef readonly Fragment phis         # The same for the phis of a block of the source. Else None.
    cdef readonly uint32_t section
    cdef public uint32_t label          # Of the open block; 0 after its terminator.
    cdef readonly uint32_t function     # 0 unless this is a new function or graph.
    cdef uint32_t verbatim              # The opcode that goes to `code` wherever it may belong, or NO_OPCODE.
    cdef Cursor outer


cdef class Emitter:
    cdef readonly IdTable _ids
    cdef readonly tuple _sections       # A fragment each: what is added at the section's end.
    cdef readonly bytearray _dropped    # Per instruction of the source: 1 if it is left out. Its size is pinned.
    cdef public Cursor _cursor
    cdef object pin
    cdef dict shared                    # From a new instruction's bytes, with a result id of 0, to its Id or None.
    cdef Scratch scratch
    cdef Table in_source                # What can be shared with the source. It has no slots until it is needed.
    cdef dict imports                   # By name, to spare each extended instruction the search for its set.
    cdef size_t line_words              # How much of the globals' end is lines, which a function takes along.

    cdef Definition* look_up(self, object id) except? NULL
    cdef void undefine(self, uint32_t id) noexcept
    cdef object write(self, uint32_t opcode, tuple operands, object chosen)
    cdef object id_for(self, object value)
    cdef int check_result(self, uint32_t opcode, object chosen) except -1
    cdef int check_place(self, const uint32_t* words, uint32_t section) except -1
    cdef object write_shared(self, uint32_t* words, uint32_t section, object chosen)
    cdef object find_in_source(self, const uint32_t* words)
    cdef object store(self, uint32_t* words, uint32_t section, object result)
    cdef bint follows_functions(self, const uint32_t* words) noexcept
    cdef Fragment destination(self, const uint32_t* words, uint32_t section)
    cdef Fragment open_function(self, uint32_t function, uint32_t section)
    cdef int follow_structure(self, const uint32_t* words) except -1
    cdef int close_function(self, Cursor cursor) except -1

from libc.stdint cimport uint16_t, uint32_t

from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.objects.module cimport ModuleBase


# As much of an id's definition as later instructions need in order to be checked and encoded.
cdef struct Definition:
    uint32_t type       # The result type. For a number type: its width. For a vector or matrix type: that of its parts.
    # OpTypeInt: its signedness. OpTypeFloat: 1 + its encoding, or 0. A vector, matrix or structure type: how many parts
    # it has. An import: its set's kind. OpExtInst: whether it was put after the functions.
    uint16_t detail
    uint16_t opcode     # 0 while the id is undefined.


# The ids of a module that is being written, all under the numbers that the user sees.
cdef class IdTable:
    cdef ModuleBase source      # The module that is being edited, or None.
    cdef WordBuffer storage     # Definitions: first by the source's rows, then for the new ids.
    cdef uint32_t source_count
    cdef readonly uint32_t first_new
    cdef readonly uint32_t bound

    cdef uint32_t fresh(self) except 0
    # NULL if the id is not this module's. The pointer is stale after `fresh` and after any Python code has run.
    cdef Definition* find(self, uint32_t id) noexcept
    # Record what a whole instruction defines, if anything. Its result id must be one that `find` knows.
    cdef void define(self, const uint32_t* instruction) noexcept


# Write one whole instruction to the empty buffer `out`, or raise because the grammar does not allow these operands.
# The result id is left 0, and so is each id for which the user gave an enum member or the name of a set. The list,
# which is None if there are none, holds (word, member or name) for those.
cdef list encode_checked(WordBuffer* out, IdTable ids, uint32_t opcode, tuple operands)

# Raise if the instruction is a boolean or composite constant that does not fit its type.
cdef int check_constant(IdTable ids, const uint32_t* instruction) except -1

# A numpy integer as an int, and anything else as it is.
cdef object as_int(object value)

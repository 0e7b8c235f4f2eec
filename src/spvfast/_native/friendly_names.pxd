from spvfast._native.name_map cimport Name
from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream


cdef enum:
    # Past this an id keeps its number. A type's name holds those of its parts, so a chain would grow without end.
    LONGEST_NAME = 256  # A suffix may add 11.


# What follows "%" for each id, padded for `put_padded`: its number, or the unique name that spirv-dis gives it.
cdef const Name* name_ids(const Stream* stream, bint friendly, Scratch* scratch) except NULL nogil

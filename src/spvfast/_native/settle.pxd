# What a module needs after instructions have come and gone. Each leaves alone a stream that is already right.

from libc.stdint cimport uint32_t

from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream


# Move each global ahead of the first that needs it. Ids from `first_new` on, as the user sees them, are new.
cdef int order_globals(Stream* stream, uint32_t first_new, Scratch* scratch) except -1 nogil

# List in each entry point the variables that it uses and that the module's version wants there.
cdef int complete_interfaces(Stream* stream, Scratch* scratch) except -1 nogil

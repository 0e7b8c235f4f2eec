from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream


# Have each entry point list, once each, what it lists already and the variables that its call tree uses: inputs and
# outputs, and from SPIR-V 1.4 on all global variables. The mask must hold every id.
cdef int complete_interfaces(Stream* stream, Scratch* scratch) except -1 nogil

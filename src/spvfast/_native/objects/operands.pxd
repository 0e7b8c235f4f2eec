from libc.stdint cimport uint32_t

from spvfast._native.binary.stream cimport Stream


# An `Id`, or None for 0.
cdef object id_object(uint32_t id)

# A member of `Op`, or an int.
cdef object opcode_object(uint32_t opcode)

# The text of a terminated string. Bytes that are not UTF-8 become lone surrogates, so nothing is lost.
cdef str string_object(const char* text)

cdef tuple typed_operands(const Stream* stream, uint32_t index)

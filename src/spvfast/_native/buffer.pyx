"""The word buffer's slow paths: growing, and refusing what is too large."""

from libc.stdlib cimport realloc

from spvfast._native.grammar cimport Entry, find_opcode
from spvfast._native.memory cimport expect_to_fill, out_of_memory

from spvfast.errors import LimitError


cdef int grow(WordBuffer* buffer, size_t extra) except -1 nogil:
    if extra > MAX_MODULE_WORDS - buffer.count:
        return refuse_large_module((buffer.count + extra) * 4)
    cdef size_t capacity = min(max(buffer.count + extra, buffer.capacity * 2, <size_t>64), <size_t>MAX_MODULE_WORDS)
    cdef void* words = realloc(buffer.words, capacity * 4)
    if words == NULL:
        return out_of_memory()
    if buffer.words == NULL:  # Advice would keep a later realloc from moving the pages instead of copying them.
        expect_to_fill(words, capacity * 4)
    buffer.words = <uint32_t*>words
    buffer.capacity = capacity
    return 0


cdef int refuse_long_instruction(uint32_t opcode, size_t word_count) except -1 with gil:
    cdef const Entry* entry = find_opcode(opcode)
    name = entry.name.decode() if entry else f"opcode {opcode}"
    raise LimitError(f"{name} would take {word_count:,} words, but an instruction holds at most 65,535")


cdef int refuse_large_module(size_t byte_count) except -1 with gil:
    raise LimitError(f"the module takes {byte_count:,} bytes or more, but it must be smaller than 1 GiB")

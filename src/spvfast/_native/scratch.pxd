# Working memory that is freed all at once, so that a kernel can raise at any point without leaking.

from libc.stdlib cimport calloc, free

from spvfast._native.buffer cimport WordBuffer, free_buffer
from spvfast._native.memory cimport allocate_array, expect_to_fill, out_of_memory


# Each block is its own allocation, so AddressSanitizer sees an overrun.
cdef struct Block:
    Block* previous
    size_t is_buffer    # The payload is a WordBuffer, whose words go with it.


# Starts as Scratch(NULL). Whoever holds it calls `free_scratch`.
cdef struct Scratch:
    Block* last


cdef inline void* _chain(Scratch* scratch, void* memory) noexcept nogil:
    cdef Block* block = <Block*>memory
    block.previous = scratch.last
    block.is_buffer = False
    scratch.last = block
    return block + 1


cdef inline void* allocate(Scratch* scratch, size_t size) except NULL nogil:
    return _chain(scratch, allocate_array(sizeof(Block) + size))


cdef inline void* allocate_zeroed(Scratch* scratch, size_t size) except NULL nogil:
    cdef void* memory = calloc(1, sizeof(Block) + size)
    if memory == NULL:
        out_of_memory()
    expect_to_fill(memory, size)
    return _chain(scratch, memory)


cdef inline WordBuffer* allocate_buffer(Scratch* scratch) except NULL nogil:
    cdef WordBuffer* buffer = <WordBuffer*>allocate_zeroed(scratch, sizeof(WordBuffer))
    scratch.last.is_buffer = True
    return buffer


cdef inline void free_scratch(Scratch* scratch) noexcept nogil:
    cdef Block* block
    while scratch.last != NULL:
        block = scratch.last
        scratch.last = block.previous
        if block.is_buffer:
            free_buffer(<WordBuffer*>(block + 1))
        free(block)

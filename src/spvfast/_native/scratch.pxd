# Working memory that is freed all at once, so that a kernel can raise at any point without leaking.

from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from spvfast._native.buffer cimport WordBuffer, free_buffer
from spvfast._native.memory cimport allocate_array, expect_to_fill, out_of_memory


cdef extern from * nogil:
    """
    #if defined(__SANITIZE_ADDRESS__)
    #define SPVFAST_WATCHED 1
    #elif defined(__has_feature)
    #define SPVFAST_WATCHED __has_feature(address_sanitizer)
    #else
    #define SPVFAST_WATCHED 0
    #endif
    """
    # AddressSanitizer sees an overrun only if each block is its own allocation.
    const bint _WATCHED "SPVFAST_WATCHED"


cdef struct Block:
    Block* previous
    size_t is_buffer    # The payload is a WordBuffer, whose words go with it.


# Whoever holds it calls `free_scratch`.
cdef struct Scratch:
    Block* last
    char* room          # What is left of the Room that it was lent.
    size_t room_size


# For a variable on the stack. It is enough for a typical shader, of whose time malloc would take a tenth.
# A thread's whole stack may be as small as 32 KB.
cdef struct Room:
    uint64_t[1536] space


cdef inline Scratch empty_scratch() noexcept nogil:
    return Scratch(NULL, NULL, 0)


cdef inline Scratch scratch_in(Room* room) noexcept nogil:
    return empty_scratch() if _WATCHED else Scratch(NULL, <char*>room, sizeof(Room))


cdef inline void* _chain(Scratch* scratch, void* memory) noexcept nogil:
    cdef Block* block = <Block*>memory
    block.previous = scratch.last
    block.is_buffer = False
    scratch.last = block
    return block + 1


cdef inline void* _take_room(Scratch* scratch, size_t size) noexcept nogil:
    cdef char* memory = scratch.room
    size = (size + 7) // 8 * 8
    scratch.room += size
    scratch.room_size -= size
    return memory


cdef inline void* _zeroed_block(Scratch* scratch, size_t size) except NULL nogil:
    cdef void* memory = calloc(1, sizeof(Block) + size)
    if memory == NULL:
        out_of_memory()
    expect_to_fill(memory, size)
    return _chain(scratch, memory)


cdef inline void* allocate(Scratch* scratch, size_t size) except NULL nogil:
    if size < scratch.room_size:
        return _take_room(scratch, size)
    return _chain(scratch, allocate_array(sizeof(Block) + size))


cdef inline void* allocate_zeroed(Scratch* scratch, size_t size) except NULL nogil:
    if size < scratch.room_size:
        return memset(_take_room(scratch, size), 0, size)
    return _zeroed_block(scratch, size)


cdef inline WordBuffer* allocate_buffer(Scratch* scratch) except NULL nogil:
    cdef WordBuffer* buffer = <WordBuffer*>_zeroed_block(scratch, sizeof(WordBuffer))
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

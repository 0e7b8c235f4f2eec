# Working memory that is freed all at once, so that a kernel can raise at any point without leaking.
#
# It comes from a room that was lent to the scratch while that lasts, and after that from blocks of their own.

from libc.stdint cimport uint32_t, uint8_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from spvfast._native.base.memory cimport IS_SANITIZED, allocate_array, allocate_zeroed_array, resize_array


cdef enum:
    # What grows in the room leaves its old copies behind, so it moves out before they add up to much.
    _MOST_GROWTH_IN_ROOM = 1 << 17


cdef struct OwnBlock:
    OwnBlock* previous
    OwnBlock** link     # The pointer that leads here, which must follow when the block moves.


# All zero is a scratch without a room. It must stay where it is, and whoever holds it calls `free_scratch`.
cdef struct Scratch:
    OwnBlock* last
    char* start
    char* next
    char* end
    Scratch* inner      # The latest that `inner_scratch` made,
    Scratch* sibling    # and the one that was made before this.


cdef inline Scratch empty_scratch() noexcept nogil:
    return Scratch(NULL, NULL, NULL, NULL, NULL, NULL)


cdef inline Scratch scratch_in(void* room, size_t size) noexcept nogil:
    return empty_scratch() if IS_SANITIZED else Scratch(NULL, <char*>room, <char*>room, <char*>room + size, NULL, NULL)


cdef inline void* allocate(Scratch* scratch, size_t size) except NULL nogil:
    cdef char* memory = scratch.next
    if size >= <size_t>(scratch.end - memory):
        return _link(scratch, allocate_array(sizeof(OwnBlock) + size))
    scratch.next += (size + 7) // 8 * 8
    return memory


cdef inline void* allocate_zeroed(Scratch* scratch, size_t size) except NULL nogil:
    if size >= <size_t>(scratch.end - scratch.next):
        return _link(scratch, allocate_zeroed_array(sizeof(OwnBlock) + size))
    return memset(allocate(scratch, size), 0, size)


cdef inline uint32_t* allocate_words(Scratch* scratch, size_t count) except NULL nogil:
    return <uint32_t*>allocate(scratch, 4 * count)


cdef inline uint32_t* zeroed_words(Scratch* scratch, size_t count) except NULL nogil:
    return <uint32_t*>allocate_zeroed(scratch, 4 * count)


cdef inline uint8_t* zeroed_bytes(Scratch* scratch, size_t count) except NULL nogil:
    return <uint8_t*>allocate_zeroed(scratch, count)


# Move the first `used` bytes of `memory`, which may be NULL, to a larger place.
cdef inline void* reallocate(Scratch* scratch, void* memory, size_t used, size_t size) except NULL nogil:
    if memory == NULL:
        return allocate(scratch, size)
    if _is_in_room(scratch, memory):
        if size > _MOST_GROWTH_IN_ROOM:
            return memcpy(_link(scratch, allocate_array(sizeof(OwnBlock) + size)), memory, used)
        return memcpy(allocate(scratch, size), memory, used)
    cdef OwnBlock* block = <OwnBlock*>resize_array(<OwnBlock*>memory - 1, sizeof(OwnBlock) + size)
    block.link[0] = block
    if block.previous != NULL:
        block.previous.link = &block.previous
    return block + 1


# Give memory back early, if it is a block of its own. That lowers the peak for large modules.
cdef inline void release(Scratch* scratch, void* memory) noexcept nogil:
    if memory == NULL or _is_in_room(scratch, memory):
        return
    cdef OwnBlock* block = <OwnBlock*>memory - 1
    block.link[0] = block.previous
    if block.previous != NULL:
        block.previous.link = block.link
    free(block)


# A scratch that can be freed again and again, say after each function. It takes half of the room that is left.
cdef inline Scratch* inner_scratch(Scratch* scratch) except NULL nogil:
    cdef Scratch* inner = <Scratch*>allocate(scratch, sizeof(Scratch))
    cdef size_t size = <size_t>(scratch.end - scratch.next) // 16 * 8
    inner[0] = scratch_in(allocate(scratch, size), size) if size else empty_scratch()
    inner.sibling, scratch.inner = scratch.inner, inner
    return inner


# The scratch is as new afterwards.
cdef inline void free_scratch(Scratch* scratch) noexcept nogil:
    cdef OwnBlock* block
    while scratch.inner != NULL:
        free_scratch(scratch.inner)
        scratch.inner = scratch.inner.sibling
    while scratch.last != NULL:
        block = scratch.last
        scratch.last = block.previous
        free(block)
    scratch.next = scratch.start


cdef inline bint _is_in_room(const Scratch* scratch, const void* memory) noexcept nogil:
    return <uintptr_t>memory - <uintptr_t>scratch.start < <uintptr_t>(scratch.end - scratch.start)


cdef inline void* _link(Scratch* scratch, void* memory) noexcept nogil:
    cdef OwnBlock* block = <OwnBlock*>memory
    block[0] = OwnBlock(scratch.last, &scratch.last)
    if scratch.last != NULL:
        scratch.last.link = &block.previous
    scratch.last = block
    return block + 1

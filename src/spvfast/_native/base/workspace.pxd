# The memory that one call works in. Faulting in fresh pages takes as long as a simple pass does, so a call borrows a
# workspace that an earlier one has left. A workspace keeps only a bounded amount between calls.

from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc

from spvfast._native.base.buffer cimport WordBuffer, free_buffer
from spvfast._native.base.memory cimport allocate_zeroed_array, put_in_pool, take_from_pool
from spvfast._native.base.scratch cimport Scratch, free_scratch, scratch_in


cdef enum:
    ID_TABLE_SIZE = 1 << 18
    _ROOM_BYTES = 1 << 22
    _KEPT_WORDS = 1 << 18


# All zero is a workspace that is not from the pool, whose holder calls `free_workspace`.
cdef struct Workspace:
    Scratch scratch
    void* room
    # What a stream needs once it has been changed.
    WordBuffer words
    WordBuffer spare_words
    WordBuffer index
    WordBuffer definitions
    WordBuffer own_ids
    uint32_t* id_table


cdef inline Workspace* take_workspace() except NULL nogil:
    cdef Workspace* workspace = <Workspace*>take_from_pool()
    if workspace == NULL:
        workspace = <Workspace*>allocate_zeroed_array(sizeof(Workspace))
        workspace.room = malloc(_ROOM_BYTES)  # Only the pages that are touched cost memory.
        workspace.scratch = scratch_in(workspace.room, _ROOM_BYTES if workspace.room else 0)
    return workspace


cdef inline void return_workspace(Workspace* workspace) noexcept nogil:
    _shrink(workspace, _KEPT_WORDS)
    if not put_in_pool(workspace):
        free_workspace(workspace)
        free(workspace)


cdef inline void free_workspace(Workspace* workspace) noexcept nogil:
    _shrink(workspace, 0)
    free(workspace.room)
    free(workspace.id_table)


# ID_TABLE_SIZE zeros. Whoever writes to them puts the zeros back, so the time follows the writes and not the size.
cdef inline uint32_t* borrow_id_table(Workspace* workspace) except NULL nogil:
    if workspace.id_table == NULL:
        workspace.id_table = <uint32_t*>allocate_zeroed_array(4 * ID_TABLE_SIZE)
    return workspace.id_table


cdef inline void _shrink(Workspace* workspace, size_t kept) noexcept nogil:
    free_scratch(&workspace.scratch)
    _free_if_larger(&workspace.words, kept)
    _free_if_larger(&workspace.spare_words, kept)
    _free_if_larger(&workspace.index, 2 * kept)
    _free_if_larger(&workspace.definitions, kept)
    _free_if_larger(&workspace.own_ids, kept)


cdef inline void _free_if_larger(WordBuffer* buffer, size_t kept) noexcept nogil:
    if buffer.capacity > kept:
        free_buffer(buffer)

# What each function leads to, through calls and initializers, for many entry points that share their calls.
#
# Each id gets a list of links, once. In place of a link that has no flags stands its target's list, if that is short,
# so a deep chain of calls that uses few variables is walked once and not once per entry point.

from libc.stdint cimport uint32_t

from spvfast._native.buffer cimport WordBuffer
from spvfast._native.scratch cimport Scratch


cdef struct Link:
    uint32_t id
    uint32_t flags      # The caller's. 0 if the id matters only for what it leads to.


cdef struct Place:
    uint32_t state
    uint32_t start, stop    # Its list, counted in links.
    uint32_t slot           # Where the list that is being made has it, if that has it at all.


cdef struct Reach:
    # Calls `add_link` for each id that `id` mentions.
    int (*list_links)(Reach* reach, uint32_t id) except -1 nogil
    void* context
    Place* places
    WordBuffer* lists
    WordBuffer* direct
    WordBuffer* stack
    WordBuffer* found


# `list_links` and `context` are for the caller to set. Ids are below `id_limit`.
cdef int open_reach(Reach* reach, uint32_t id_limit, Scratch* scratch) except -1 nogil

cdef int add_link(Reach* reach, uint32_t id, uint32_t flags) except -1 nogil

# Fill `reach.found` with links: one for each id that has flags on some way from the roots, with all those flags, and
# some that have none. Returns how many there are.
cdef Py_ssize_t find_reached(Reach* reach, const uint32_t* roots, size_t count) except -1 nogil

# The link to `id` that the last `find_reached` found, or NULL.
cdef Link* found_link(Reach* reach, uint32_t id) noexcept nogil


cdef inline Link* links_in(const WordBuffer* links) noexcept nogil:
    return <Link*>links.words

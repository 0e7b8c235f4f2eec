# What each function leads to, through calls and initializers, for many entry points that share their calls.
#
# Each id gets a list of links, once. In place of a link that has no flags stands its target's list, if that is short,
# so a deep chain of calls that uses few variables is walked once and not once per entry point.

from libc.stdint cimport uint32_t

from spvfast._native.base.buffer cimport WordBuffer, allocate_buffer, put_words, reserve
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed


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


cdef inline Link* links_in(const WordBuffer* links) noexcept nogil:
    return <Link*>links.words


cdef enum:
    SHORT_LIST = 32

cdef enum:
    UNSEEN
    WAITING     # For the lists of what it leads to. Only recursion meets an id in this state.
    LISTED


# `list_links` and `context` are for the caller to set. Ids are below `id_limit`.
cdef inline int open_reach(Reach* reach, uint32_t id_limit, Scratch* scratch) except -1 nogil:
    reach.places = <Place*>allocate_zeroed(scratch, sizeof(Place) * <size_t>id_limit)
    reach.lists, reach.direct = allocate_buffer(scratch), allocate_buffer(scratch)
    reach.stack, reach.found = allocate_buffer(scratch), allocate_buffer(scratch)
    return 0


cdef inline int add_link(Reach* reach, uint32_t id, uint32_t flags) except -1 nogil:
    return merge(reach, reach.direct, 0, Link(id, flags))


# Fill `reach.found` with links: one for each id that has flags on some way from the roots, with all those flags, and
# some that have none. Returns how many there are.
cdef inline Py_ssize_t find_reached(Reach* reach, const uint32_t* roots, size_t count) except -1 nogil:
    cdef size_t i
    for i in range(count):
        push(reach, Link(roots[i], False))
    write_lists(reach)
    reach.found.count = 0
    for i in range(count):
        merge(reach, reach.found, 0, Link(roots[i], 0))
    i = 0
    while i < link_count(reach.found):
        merge_list(reach, reach.found, 0, links_in(reach.found)[i].id)
        i += 1
    return i


# The link to `id` that the last `find_reached` found, or NULL.
cdef inline Link* found_link(Reach* reach, uint32_t id) noexcept nogil:
    return link_to(reach, reach.found, 0, id)


# The stack holds ids, each with a flag that says whether what it leads to has been pushed. A step that runs out of
# memory stays on it, for the next search to finish.
cdef inline int write_lists(Reach* reach) except -1 nogil:
    cdef Link top
    while reach.stack.count:
        top = links_in(reach.stack)[link_count(reach.stack) - 1]
        if top.flags:
            write_list(reach, top.id)
        elif reach.places[top.id].state == UNSEEN:
            push_targets(reach, top.id)
            continue
        reach.stack.count -= 2
    return 0


cdef inline int push_targets(Reach* reach, uint32_t id) except -1 nogil:
    cdef size_t i, count = list_directly(reach, id)
    reserve(reach.stack, 2 * count)
    links_in(reach.stack)[link_count(reach.stack) - 1].flags = True
    reach.places[id].state = WAITING
    for i in reversed(range(count)):
        push(reach, Link(links_in(reach.direct)[i].id, False))
    return 0


cdef inline int write_list(Reach* reach, uint32_t id) except -1 nogil:
    cdef size_t i, start = link_count(reach.lists), count = list_directly(reach, id)
    cdef const Place* target
    cdef Link link
    for i in range(count):
        link = links_in(reach.direct)[i]
        target = &reach.places[link.id]
        if link.flags or target.state != LISTED or target.stop - target.start > SHORT_LIST:
            merge(reach, reach.lists, start, link)
        else:
            merge_list(reach, reach.lists, start, link.id)
    reach.places[id].start, reach.places[id].stop = <uint32_t>start, <uint32_t>link_count(reach.lists)
    reach.places[id].state = LISTED
    return 0


cdef inline Py_ssize_t list_directly(Reach* reach, uint32_t id) except -1 nogil:
    reach.direct.count = 0
    reach.list_links(reach, id)
    return link_count(reach.direct)


cdef inline int merge_list(Reach* reach, WordBuffer* links, size_t start, uint32_t id) except -1 nogil:
    cdef uint32_t i
    for i in range(reach.places[id].start, reach.places[id].stop):
        merge(reach, links, start, links_in(reach.lists)[i])
    return 0


# Add to the list that begins at `start` and runs to the end of `links`, which has each id once.
cdef inline int merge(Reach* reach, WordBuffer* links, size_t start, Link link) except -1 nogil:
    cdef Link* known = link_to(reach, links, start, link.id)
    if known != NULL:
        known.flags |= link.flags
        return 0
    reach.places[link.id].slot = <uint32_t>link_count(links)
    return put_words(links, <const uint32_t*>&link, 2)


cdef inline Link* link_to(const Reach* reach, const WordBuffer* links, size_t start, uint32_t id) noexcept nogil:
    cdef size_t slot = reach.places[id].slot
    return links_in(links) + slot if start <= slot < link_count(links) and links_in(links)[slot].id == id else NULL


cdef inline int push(Reach* reach, Link step) except -1 nogil:
    return put_words(reach.stack, <const uint32_t*>&step, 2)


cdef inline size_t link_count(const WordBuffer* links) noexcept nogil:
    return links.count // 2

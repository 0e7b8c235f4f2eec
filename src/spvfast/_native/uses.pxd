from libc.stdint cimport uint32_t

from spvfast._native.stream cimport Stream


# id_limit + 1 starts, then for each id in turn the indices of the instructions that use it, in order and once each.
cdef bytes build_use_table(const Stream* stream)


cdef inline const uint32_t* users_of(bytes table, const Stream* stream, uint32_t id, uint32_t* count) noexcept:
    cdef const uint32_t* starts = <const uint32_t*><const char*>table
    count[0] = starts[id + 1] - starts[id]
    return starts + stream.id_limit + 1 + starts[id]

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.grammar cimport Shape
from spvfast._native.reader cimport Reader
from spvfast._native.stream cimport Stream


# How far the decoder has come.
cdef struct Progress:
    size_t at
    uint64_t tally      # The sum of the shapes' own.


cdef const Shape* shape_of(const uint32_t* instruction) noexcept nogil

# Index instructions up to the end, or to the first that needs the full grammar, which may be a broken one.
# The stream's arrays have their full size, and its mask SHAPE_WORDS more.
cdef void skim(Stream* stream, const Reader* reader, Progress* progress) noexcept nogil

# Loops over the marked words and the tables of ids. None has a branch per word, which would often be mispredicted.

from libc.stdint cimport uint8_t, uint32_t


cdef enum:
    # A list of ids needs this many words of room after the last that it could hold.
    ID_PADDING = 8


# Whether every marked word is in range(1, limit).
cdef bint marked_below(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t limit) noexcept nogil

cdef uint32_t count_nonzero(const uint32_t* values, size_t count) noexcept nogil

# List the marked words in `ids`; returns how many there are.
cdef size_t collect_marked(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t* ids) noexcept nogil

# The reverse: copy the words to `out`, which may be where they are, but take the marked ones from `ids`.
cdef void replace_marked(
    const uint32_t* words, const uint8_t* mask, size_t count, const uint32_t* ids, uint32_t* out
) noexcept nogil

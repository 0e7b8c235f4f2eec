# Loops over the marked words and the tables of ids. None has a branch per word, which would often be mispredicted.

from libc.stdint cimport uint32_t, uint64_t, uint8_t


cdef enum:
    # A list of ids needs this many words of room after the last that it could hold.
    ID_PADDING = 8


# The highest marked word, or 0 if there is none. A marked 0 counts as 2**32.
cdef uint64_t highest_marked(const uint32_t* words, const uint8_t* mask, size_t count) noexcept nogil

cdef uint32_t count_nonzero(const uint32_t* values, size_t count) noexcept nogil

# List the marked words in `ids`; returns how many there are.
cdef size_t collect_marked(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t* ids) noexcept nogil

# The reverse: copy the words to `out`, which may be where they are, but take the marked ones from `ids`.
cdef void replace_marked(
    const uint32_t* words, const uint8_t* mask, size_t count, const uint32_t* ids, uint32_t* out
) noexcept nogil

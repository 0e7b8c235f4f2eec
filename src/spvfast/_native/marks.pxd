# Find the marked entries of a mask without a branch per entry, which would be mispredicted all the time.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy


cdef enum:
    CHUNK = 256  # A place in a chunk fits a byte.

# For each byte, the numbers of its set bits, one to a byte.
cdef uint64_t[256] PLACES_OF_BITS


# List the places of the ones among `count` <= CHUNK zeros and ones; returns how many there are.
# Both arrays need 8 bytes of room after their ends.
cdef inline size_t list_marked(const uint8_t* mask, size_t count, uint8_t* places) noexcept nogil:
    cdef const uint64_t* places_of_bits = PLACES_OF_BITS
    cdef uint64_t marks, listed, each_byte = 0x0101010101010101ULL, gather_bits = 0x0102040810204080ULL
    cdef size_t at = 0, found = 0
    while at < count:
        memcpy(&marks, mask + at, 8)
        if count - at < 8:
            marks &= (1ULL << 8 * (count - at)) - 1
        listed = places_of_bits[marks * gather_bits >> 56] + at * each_byte
        memcpy(places + found, &listed, 8)
        found += marks * each_byte >> 56
        at += 8
    return found

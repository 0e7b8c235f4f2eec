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
    cdef uint64_t marks, each_byte = 0x0101010101010101ULL, gather_bits = 0x0102040810204080ULL
    cdef uint64_t[CHUNK >> 3] lists
    cdef uint8_t[CHUNK >> 3] starts
    cdef size_t i, groups = (count + 7) // 8, found = 0
    # Two loops, since some processors hold loads back until the addresses of earlier stores are known.
    for i in range(groups):
        memcpy(&marks, mask + 8 * i, 8)
        if count - 8 * i < 8:
            marks &= (1ULL << 8 * (count - 8 * i)) - 1
        lists[i] = places_of_bits[marks * gather_bits >> 56] + 8 * i * each_byte
        starts[i] = <uint8_t>found
        found += marks * each_byte >> 56
    for i in range(groups):
        memcpy(places + starts[i], &lists[i], 8)
    return found

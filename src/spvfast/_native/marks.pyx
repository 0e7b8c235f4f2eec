"""The table behind marks.pxd."""


cdef void fill_table() noexcept:
    cdef int byte, bit
    for byte in range(256):
        for bit in reversed(range(8)):
            if byte >> bit & 1:
                PLACES_OF_BITS[byte] = PLACES_OF_BITS[byte] << 8 | bit


fill_table()

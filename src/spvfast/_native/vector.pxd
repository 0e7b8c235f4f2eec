# Loops that gain from wide vector registers. They are in C so that the compiler can build each twice, and the
# dynamic loader picks the one that the processor runs.

from libc.stdint cimport uint8_t, uint32_t


cdef extern from * nogil:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
    #define SPVFAST_VECTORISED __attribute__((target_clones("avx2", "default"), unused))
    #else
    #define SPVFAST_VECTORISED CYTHON_UNUSED
    #endif

    SPVFAST_VECTORISED
    static int marked_below(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t limit) {
        uint8_t outside = 0;
        for (size_t i = 0; i < count; i++) outside |= mask[i] & (words[i] - 1 >= limit - 1);
        return !outside;
    }
    """
    # Whether every marked word is in range(1, limit).
    bint marked_below(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t limit)

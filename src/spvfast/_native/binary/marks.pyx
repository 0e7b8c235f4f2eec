"""Loops over the marked words. Whole blocks go to AVX2 where the processor has it, and the rest is done here."""

from libc.string cimport memchr


cdef extern from "spvfast/_native/binary/marks_avx2.h" nogil:
    enum: WIDE_BLOCK
    bint prepare_wide()
    uint32_t wide_highest(const uint32_t* words, const uint8_t* mask, size_t count)
    uint32_t wide_count_nonzero(const uint32_t* values, size_t count)
    size_t wide_collect(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t* ids)
    size_t wide_replace(const uint32_t* words, const uint8_t* mask, size_t count, const uint32_t* ids, uint32_t* out)

cdef bint HAS_AVX2 = prepare_wide()


cdef inline size_t wide_part(size_t count) noexcept nogil:
    return count - count % WIDE_BLOCK if HAS_AVX2 else 0


cdef uint64_t highest_marked(const uint32_t* words, const uint8_t* mask, size_t count) noexcept nogil:
    cdef uint32_t lowered = 0  # The highest id less one, so that 0 is the highest of all.
    cdef size_t i
    if wide_part(count):
        lowered = wide_highest(words, mask, count)
    else:
        for i in range(count):
            lowered = max(lowered, (words[i] - 1U) & (0U - mask[i]))
    return lowered + <uint64_t>1 if lowered or memchr(mask, True, count) else 0


cdef uint32_t count_nonzero(const uint32_t* values, size_t count) noexcept nogil:
    cdef size_t i, wide = wide_part(count)
    cdef uint32_t found = wide_count_nonzero(values, wide) if wide else 0
    for i in range(wide, count):
        found += values[i] != 0
    return found


cdef size_t collect_marked(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t* ids) noexcept nogil:
    cdef size_t i, wide = wide_part(count)
    cdef size_t found = wide_collect(words, mask, wide, ids) if wide else 0
    for i in range(wide, count):
        ids[found] = words[i]
        found += mask[i]
    return found


cdef void replace_marked(
    const uint32_t* words, const uint8_t* mask, size_t count, const uint32_t* ids, uint32_t* out
) noexcept nogil:
    cdef size_t i, wide = wide_part(count)
    cdef size_t used = wide_replace(words, mask, wide, ids, out) if wide else 0
    cdef uint32_t is_id
    for i in range(wide, count):
        is_id = 0U - mask[i]  # All ones or none.
        out[i] = (ids[used] & is_id) | (words[i] & ~is_id)
        used += is_id & 1

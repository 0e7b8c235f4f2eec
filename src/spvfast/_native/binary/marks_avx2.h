/* The loops of marks.pyx for processors that turn out to have AVX2. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { WIDE_BLOCK = 32 };

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

#define WIDE __attribute__((target("avx2,popcnt"))) static
#define LOAD(from) _mm256_loadu_si256((const __m256i*)(from))
#define STORE(to, eight) _mm256_storeu_si256((__m256i*)(to), eight)
#define LOAD_BYTES(from) _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i*)(from)))
#define MASK_BITS(mask) ((uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(LOAD(mask), 7)))

/* By the bits of eight marks: the lanes that are marked; and for each lane, its rank among those or else -1. */
static int32_t MARKED_LANES[256][8] __attribute__((aligned(32))), LANE_RANKS[256][8] __attribute__((aligned(32)));

static int prepare_wide(void) {
    for (int bits = 0; bits < 256; bits++) {
        for (int lane = 0, rank = 0; lane < 8; lane++) {
            MARKED_LANES[bits][rank] = lane;
            LANE_RANKS[bits][lane] = bits >> lane & 1 ? rank++ : -1;
        }
    }
    return __builtin_cpu_supports("avx2");
}

/* Of the marked words less one, so that 0 counts as the highest of all. Needs a block at least.
   It goes backwards, since the decoder has just left the end in the cache. */
WIDE uint32_t wide_highest(const uint32_t* words, const uint8_t* mask, size_t count) {
    __m256i highest = _mm256_setzero_si256(), one = _mm256_set1_epi32(1);
    uint32_t lanes[8], result = 0;
    for (size_t block = count; block > 0;) {
        block = block > WIDE_BLOCK ? block - WIDE_BLOCK : 0;
        for (size_t i = 0; i < WIDE_BLOCK; i += 8) {
            __m256i lowered = _mm256_sub_epi32(LOAD(words + block + i), one);
            highest = _mm256_max_epu32(highest, _mm256_sign_epi32(lowered, LOAD_BYTES(mask + block + i)));
        }
    }
    STORE(lanes, highest);
    for (int lane = 0; lane < 8; lane++) result = lanes[lane] > result ? lanes[lane] : result;
    return result;
}

WIDE uint32_t wide_count_nonzero(const uint32_t* values, size_t count) {
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++) found += values[i] != 0;
    return found;
}

/* This and the next take whole blocks. */
WIDE size_t wide_collect(const uint32_t* words, const uint8_t* mask, size_t count, uint32_t* ids) {
    size_t found = 0;
    for (size_t block = 0; block < count; block += WIDE_BLOCK) {
        uint32_t bits = MASK_BITS(mask + block);
        __m256i packed[4];
        /* Loads first: some processors hold them back until the addresses of earlier stores are known. */
        for (int i = 0; i < 4; i++) {
            __m256i lanes = LOAD(MARKED_LANES[bits >> 8 * i & 255]);
            packed[i] = _mm256_permutevar8x32_epi32(LOAD(words + block + 8 * i), lanes);
        }
        for (int i = 0; i < 4; i++) {
            STORE(ids + found, packed[i]);
            found += __builtin_popcount(bits >> 8 * i & 255);
        }
    }
    return found;
}

WIDE size_t wide_replace(const uint32_t* words, const uint8_t* mask, size_t count, const uint32_t* ids, uint32_t* out) {
    size_t used = 0;
    for (size_t block = 0; block < count; block += WIDE_BLOCK) {
        uint32_t bits = MASK_BITS(mask + block);
        for (int i = 0; i < 4; i++) {
            __m256i ranks = LOAD(LANE_RANKS[bits >> 8 * i & 255]);
            __m256i spread = _mm256_permutevar8x32_epi32(LOAD(ids + used), ranks);
            STORE(out + block + 8 * i, _mm256_blendv_epi8(spread, LOAD(words + block + 8 * i), ranks));
            used += __builtin_popcount(bits >> 8 * i & 255);
        }
    }
    return used;
}

#else
#define prepare_wide() 0
#define wide_highest(words, mask, count) 0
#define wide_count_nonzero(values, count) 0
#define wide_collect(words, mask, count, ids) 0
#define wide_replace(words, mask, count, ids, out) 0
#endif

"""Index most instructions by their opcode's shape and a look at one operand, as the reader would at greater cost."""

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy, memset

from spvfast._native.constants cimport (
    Kind_LiteralContextDependentNumber, Kind_LiteralExtInstInteger, Kind_LiteralString,
)
from spvfast._native.grammar cimport (
    ENTRIES, ID_COUNTS, LITERAL_WORDS, SHAPE_OFFSETS, SHAPE_WORDS, SHAPES, SHORT_VALUES, Entry, find_entry,
)
from spvfast._native.memory cimport prefetch
from spvfast._native.reader cimport literal_length
from spvfast._native.stream cimport definition


cdef extern from * nogil:
    """
    #include <string.h>
    #ifdef __GNUC__
    #define SPVFAST_OWN_REGISTERS __attribute__((noinline)) void
    #define rarely(condition) __builtin_expect(!!(condition), 0)
    #else
    #define SPVFAST_OWN_REGISTERS void
    #define rarely(condition) (condition)
    #endif

    #if defined(__SSE2__) && defined(__GNUC__)
    #include <emmintrin.h>
    static inline size_t short_strlen(const uint32_t* words) {
        uint64_t zeros = 0;
        for (int i = 0; i < 3; i++) {
            __m128i bytes = _mm_loadu_si128((const __m128i*)words + i);
            zeros |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << 16 * i;
        }
        return zeros ? (size_t)__builtin_ctzll(zeros) : 0x100000;
    }
    #else
    static CYTHON_INLINE size_t short_strlen(const uint32_t* words) {
        const char* zero = (const char*)memchr(words, 0, 48);
        return zero ? (size_t)(zero - (const char*)words) : 0x100000;
    }
    #endif
    """
    # `void`, for a loop that would lose its registers to its caller if it were inlined.
    ctypedef void OwnRegisters "SPVFAST_OWN_REGISTERS"

    # The condition, with the code for when it holds kept out of the way.
    bint rarely(bint condition)

    # Reads 12 words. If the string does not end within them, the result is more than any instruction holds.
    size_t short_strlen(const uint32_t* words)


cdef void skim(Stream* stream, const Reader* reader, Progress* progress) noexcept nogil:
    cdef const Shape* shape
    cdef size_t at
    while progress.at < stream.word_count:
        skim_plain(stream, progress)
        at = progress.at
        shape = shape_of(stream.words + at)
        if shape.tail_kind == Kind_LiteralString and not shape.result_at:
            skim_names(stream, progress, shape)
        elif shape.tail_kind == Kind_LiteralExtInstInteger:
            skim_extended(stream, reader, progress, shape)
        elif shape.tail_kind == Kind_LiteralContextDependentNumber:
            skim_plain(stream, progress)  # Its type may have been too recent to be known.
        if progress.at == at:
            return


cdef const Shape* shape_of(const uint32_t* instruction) noexcept nogil:
    return <const Shape*>(<const char*>SHAPES + SHAPE_OFFSETS[half_of(instruction, 0)])


cdef inline size_t half_of(const uint32_t* instruction, size_t which) noexcept nogil:
    """The opcode (0) or the word count (1). Each step of a walk waits for that, and a shift would add a cycle."""
    cdef uint16_t half
    memcpy(&half, <const uint16_t*>instruction + which, 2)
    return half


cdef OwnRegisters skim_plain(Stream* stream, Progress* progress) noexcept nogil:
    """Needs an instruction to be there, and never takes the last: that way one check per step is enough."""
    cdef uint32_t* offsets = stream.offsets + 1
    cdef uint32_t* definitions = stream.definitions
    cdef uint8_t* mask = stream.mask
    cdef size_t length, at = progress.at
    cdef Py_ssize_t previous = <Py_ssize_t>stream.count - 1
    cdef const uint32_t* instruction = stream.words + at
    cdef uint64_t tally = progress.tally
    cdef size_t id, last_id = 0, earlier_id = 0
    cdef const Shape* shape
    while True:
        length = half_of(instruction, 1)
        shape = shape_of(instruction)
        offsets[previous] = <uint32_t>at
        memcpy(mask + at, shape.mask, SHAPE_WORDS)
        at += length
        if rarely(length >= SHAPE_WORDS) or rarely(<uint32_t>at >= stream.word_count):
            break
        if rarely(not shape.lengths & 1U << length) and not ends_in_literals(stream, instruction):
            break
        # Instructions without a result write to entry 0, which saves a branch that would often be mispredicted.
        id = instruction[shape.result_at] & shape.result_bits
        if rarely(<uint32_t>id >= stream.id_limit):
            break
        # Two rounds late, since some processors hold loads back until the addresses of earlier stores are known.
        definitions[earlier_id] = <uint32_t>previous
        earlier_id, last_id = last_id, id
        tally += shape.tally
        previous += 1
        instruction += length
    definitions[earlier_id] = <uint32_t>previous
    definitions[last_id] = stream.count = <uint32_t>(previous + 1)
    progress[0] = Progress(instruction - stream.words, tally)


cdef inline bint ends_in_literals(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    """Whether one number, or one enumerant with literal parameters, is all that follows the fixed words."""
    cdef const Shape* shape = shape_of(instruction)
    cdef size_t length = half_of(instruction, 1)
    if length <= shape.fixed:
        return False
    cdef uint32_t value = instruction[shape.fixed]
    if shape.tail_kind == Kind_LiteralContextDependentNumber:
        return instruction[1] != 0 and shape.fixed + literal_length(definition(stream, instruction[1])) == length
    return value < SHORT_VALUES and <size_t>shape.fixed + LITERAL_WORDS[shape.tail_kind][value] == length


cdef OwnRegisters skim_names(Stream* stream, Progress* progress, const Shape* shape) noexcept nogil:
    """A run of one opcode that ends in a string and has no result."""
    cdef uint32_t* offsets = stream.offsets
    cdef uint8_t* mask = stream.mask
    cdef size_t length, at = progress.at, count = stream.count, end = stream.word_count, fixed = shape.fixed
    cdef const uint32_t* instruction = stream.words + at
    cdef size_t opcode = half_of(instruction, 0)
    while at + 2 * SHAPE_WORDS < end and half_of(instruction, 0) == opcode:
        length = half_of(instruction, 1)
        # Given an equation for `length`, the compiler would take it from the string, and each step would wait.
        if length > SHAPE_WORDS or short_strlen(instruction + fixed) - 4 * (length - fixed - 1) >= 4:
            break
        prefetch(instruction, PREFETCH_BYTES)
        offsets[count] = <uint32_t>at
        memcpy(mask + at, shape.mask, SHAPE_WORDS)
        count += 1
        at += length
        instruction += length
    progress[0] = Progress(at, progress.tally + shape.tally * (count - stream.count))
    stream.count = <uint32_t>count


cdef inline void skim_extended(
    Stream* stream, const Reader* reader, Progress* progress, const Shape* shape
) noexcept nogil:
    """One extended instruction that takes only ids, from the set that the reader met last.

    `skim_plain` has stored its offset and its shape's mask already.
    """
    cdef size_t at = progress.at, first = shape.fixed + 1
    cdef const uint32_t* instruction = stream.words + at
    cdef size_t length = half_of(instruction, 1)
    if not first <= length <= first + SHAPE_WORDS or at + length > stream.word_count:
        return
    if instruction[first - 2] != reader.set_id or instruction[shape.result_at] >= stream.id_limit:
        return
    if reader.set_holds_only_ids or takes_ids(find_entry(reader.set_kind, instruction[first - 1]), length - first):
        memset(stream.mask + at + first, True, SHAPE_WORDS)
        stream.count += 1
        stream.definitions[instruction[shape.result_at]] = stream.count
        progress[0] = Progress(at + length, progress.tally + shape.tally)


cdef inline bint takes_ids(const Entry* entry, size_t count) noexcept nogil:
    return entry != NULL and count and ID_COUNTS[entry - ENTRIES] == count

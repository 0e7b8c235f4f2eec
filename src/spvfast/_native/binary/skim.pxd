# Index most instructions by their opcode's shape and a look at one operand, as the reader would at greater cost.

from libc.stdint cimport uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from spvfast._native.base.hints cimport OwnRegisters, rarely
from spvfast._native.binary.reader cimport Reader, literal_length
from spvfast._native.binary.stream cimport Stream, definition
from spvfast._native.grammar.enums cimport (
    Kind_End, Kind_LiteralContextDependentNumber, Kind_LiteralExtInstInteger, Kind_LiteralString,
)
from spvfast._native.grammar.tables cimport RULES, SHAPE_OFFSETS, SHAPE_WORDS, SHAPES, SHORT_VALUES, TAIL_WORDS, Shape


# How far the decoder has come.
cdef struct Progress:
    size_t at
    uint64_t tally      # The sum of the shapes' own.
    uint32_t id_bits    # All ones, or 0 if results are not to be entered in `definitions`.


cdef extern from * nogil:
    """
    #include <string.h>
    #if defined(__SSE2__) && defined(__GNUC__)
    #include <emmintrin.h>
    static inline size_t short_strlen(const uint32_t* words) {
        uint32_t zeros = 0;
        for (int i = 0; i < 2; i++) {
            __m128i bytes = _mm_loadu_si128((const __m128i*)words + i);
            zeros |= (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << 16 * i;
        }
        return zeros ? (unsigned)__builtin_ctz(zeros) : 0x100000;
    }
    #else
    static CYTHON_INLINE size_t short_strlen(const uint32_t* words) {
        const char* zero = (const char*)memchr(words, 0, 32);
        return zero ? (size_t)(zero - (const char*)words) : 0x100000;
    }
    #endif
    """
    # Reads 8 words. If the string does not end within them, the result is more than any instruction holds.
    size_t short_strlen(const uint32_t* words)


# Index instructions up to the end, or to the first that needs the full grammar, which may be a broken one.
# The stream's arrays have their full size, and its mask SHAPE_WORDS more.
cdef inline void skim(Stream* stream, const Reader* reader, Progress* progress) noexcept nogil:
    cdef const Shape* shape
    cdef size_t at, length
    while progress.at < stream.word_count:
        skim_plain(stream, reader, progress)
        at = progress.at
        shape = shape_of(stream.words + at)
        length = half_of(stream.words + at, 1)
        if at + length == stream.word_count and length < SHAPE_WORDS and shape.lengths >> length & 1:
            skim_final_ids(stream, progress, shape, length)
        elif at + 2 * SHAPE_WORDS >= stream.word_count:
            return  # What follows reads ahead.
        elif shape.tail_kind == Kind_LiteralString:
            skim_string(stream, progress, shape)
        elif shape.tail_kind == Kind_LiteralExtInstInteger:
            if reader.set_holds_only_ids and stream.words[at + shape.fixed - 1] == reader.set_id:
                skim_final_ids(stream, progress, shape, shape.fixed + 1)
        if progress.at == at:
            return


cdef inline const Shape* shape_of(const uint32_t* instruction) noexcept nogil:
    return <const Shape*>(<const char*>SHAPES + SHAPE_OFFSETS[half_of(instruction, 0)])


cdef inline size_t half_of(const uint32_t* instruction, size_t which) noexcept nogil:
    """The opcode (0) or the word count (1). Each step of a walk waits for that, and a shift would add a cycle."""
    cdef uint16_t half
    memcpy(&half, <const uint16_t*>instruction + which, 2)
    return half


cdef inline OwnRegisters skim_plain(Stream* stream, const Reader* reader, Progress* progress) noexcept nogil:
    """Needs an instruction to be there, and never takes the last: that way one check per step is enough."""
    cdef uint32_t* offsets = stream.offsets
    cdef uint32_t* definitions = stream.definitions
    cdef uint8_t* mask = stream.mask
    cdef size_t length, at = progress.at, count = stream.count, id, last_id = 0
    cdef const uint32_t* instruction = stream.words + at
    cdef uint64_t tally = progress.tally
    cdef uint32_t id_bits = progress.id_bits
    cdef const char* shapes = <const char*>SHAPES
    cdef const uint16_t* shape_offsets = SHAPE_OFFSETS
    cdef const Shape* shape
    while True:
        length = half_of(instruction, 1)
        shape = <const Shape*>(shapes + shape_offsets[half_of(instruction, 0)])
        offsets[count] = <uint32_t>at
        memcpy(mask + at, shape.mask, SHAPE_WORDS)
        at += length
        if rarely(length >= SHAPE_WORDS) or rarely(<uint32_t>at >= stream.word_count):
            break
        if rarely(not shape.lengths & 1U << length):
            definitions[last_id] = <uint32_t>count  # It may be a constant's type.
            if not tail_fits(reader, instruction, length, shape):
                break
        # Instructions without a result write to entry 0, which saves a branch that would often be mispredicted.
        id = instruction[shape.result_at] & shape.result_bits & id_bits
        if rarely(<uint32_t>id >= stream.id_limit):
            break
        # A round late, since loads that follow a store to an address that is not yet known can be held back.
        definitions[last_id] = <uint32_t>count
        last_id = id
        tally += shape.tally
        count += 1
        instruction += length
    definitions[last_id] = stream.count = <uint32_t>count
    progress.at, progress.tally = instruction - stream.words, tally


cdef inline bint tail_fits(
    const Reader* reader, const uint32_t* instruction, size_t length, const Shape* shape
) noexcept nogil:
    """Whether the word after the fixed ones calls for just the words that are left, and for the shape's mask."""
    if length <= shape.fixed:
        return False
    cdef size_t kind = shape.tail_kind, left = length - shape.fixed
    cdef const uint32_t* tail = instruction + shape.fixed
    if kind == Kind_LiteralContextDependentNumber:
        return instruction[1] != 0 and literal_length(definition(reader.stream, instruction[1])) == left
    if (kind == Kind_LiteralExtInstInteger) & ((tail - 1)[0] == reader.set_id):
        kind = reader.set_kind
    return tail[0] < SHORT_VALUES and TAIL_WORDS[SHORT_VALUES * kind + tail[0]] == left


cdef inline void skim_string(Stream* stream, Progress* progress, const Shape* shape) noexcept nogil:
    cdef const uint32_t* instruction = stream.words + progress.at
    cdef size_t after = shape.fixed + short_strlen(instruction + shape.fixed) // 4 + 1
    if after == half_of(instruction, 1) and is_name(shape):
        skim_names(stream, progress, shape)
    elif after == half_of(instruction, 1) or RULES[shape.rules + 1].kind != Kind_End:
        skim_final_ids(stream, progress, shape, after)


cdef inline bint is_name(const Shape* shape) noexcept nogil:
    """Whether it ends in a string and has no result, and its mask covers any short string."""
    return shape.tail_kind == Kind_LiteralString and not shape.result_at and shape.fixed + 8 <= SHAPE_WORDS


cdef inline OwnRegisters skim_names(Stream* stream, Progress* progress, const Shape* shape) noexcept nogil:
    """They come in long runs."""
    cdef uint32_t* offsets = stream.offsets
    cdef uint8_t* mask = stream.mask
    cdef size_t length, at = progress.at, count = stream.count, end = stream.word_count - 2 * SHAPE_WORDS
    cdef const uint32_t* instruction = stream.words + at
    cdef size_t opcode = half_of(instruction, 0), fixed = shape.fixed
    cdef uint64_t tally = progress.tally
    while at < end:
        if rarely(half_of(instruction, 0) != opcode):
            shape = shape_of(instruction)
            if not is_name(shape):
                break
            opcode, fixed = half_of(instruction, 0), shape.fixed
        length = half_of(instruction, 1)
        # Given an equation for `length`, the compiler would take it from the string, and each step would wait.
        if rarely(short_strlen(instruction + fixed) - 4 * (length - fixed - 1) >= 4):
            break
        offsets[count] = <uint32_t>at
        memcpy(mask + at, shape.mask, SHAPE_WORDS)
        tally += shape.tally
        count += 1
        at += length
        instruction += length
    progress.at, progress.tally = at, tally
    stream.count = <uint32_t>count


cdef inline void skim_final_ids(Stream* stream, Progress* progress, const Shape* shape, size_t first) noexcept nogil:
    """One instruction whose words are ids from `first` on. `skim_plain` has stored its offset and its shape's mask."""
    cdef size_t at = progress.at, length = half_of(stream.words + at, 1)
    cdef uint32_t id = stream.words[at + shape.result_at] & shape.result_bits & progress.id_bits
    if first > SHAPE_WORDS or not first <= length <= first + SHAPE_WORDS or id >= stream.id_limit:
        return
    memset(stream.mask + at + first, True, SHAPE_WORDS)
    stream.count += 1
    stream.definitions[id] = stream.count
    progress.at, progress.tally = at + length, progress.tally + shape.tally

# A growing run of words: the encoder that native code writes through.

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy


cdef enum:
    MAGIC = 0x07230203
    HEADER_WORDS = 5
    VERSION_WORD = 1
    GENERATOR_WORD = 2
    BOUND_WORD = 3
    SCHEMA_WORD = 4
    MAX_INSTRUCTION_WORDS = 0xFFFF
    MAX_MODULE_WORDS = 0x10000000 - 1   # A module of 1 GiB is refused, so word positions easily fit 32 bits.


# All zero is the empty buffer. Whoever holds it calls `free_buffer`.
cdef struct WordBuffer:
    uint32_t* words
    size_t count
    size_t capacity


# Raises LimitError past MAX_MODULE_WORDS. The words written so far stay as they are, also on failure.
cdef int grow(WordBuffer* buffer, size_t extra) except -1 nogil
cdef int refuse_long_instruction(uint32_t opcode, size_t word_count) except -1 nogil
cdef int refuse_large_module(size_t byte_count) except -1 nogil


cdef inline void free_buffer(WordBuffer* buffer) noexcept nogil:
    free(buffer.words)
    buffer.words = NULL
    buffer.count = buffer.capacity = 0


cdef inline int reserve(WordBuffer* buffer, size_t extra) except -1 nogil:
    return grow(buffer, extra) if extra > buffer.capacity - buffer.count else 0


cdef inline int put_word(WordBuffer* buffer, uint32_t word) except -1 nogil:
    reserve(buffer, 1)
    buffer.words[buffer.count] = word
    buffer.count += 1
    return 0


# `words` must not point into the buffer, which may move.
cdef inline int put_words(WordBuffer* buffer, const uint32_t* words, size_t count) except -1 nogil:
    if count:
        reserve(buffer, count)
        memcpy(buffer.words + buffer.count, words, count * 4)
        buffer.count += count
    return 0


# `text` must hold no zero byte; the terminator and the padding are added.
cdef inline int put_string(WordBuffer* buffer, const char* text, size_t length) except -1 nogil:
    cdef size_t count = length // 4 + 1
    reserve(buffer, count)
    buffer.words[buffer.count + count - 1] = 0
    memcpy(buffer.words + buffer.count, text, length)
    buffer.count += count
    return 0


# One word up to 32 bits, else two, low first. `bits` must already be sign-extended if the type is signed.
cdef inline int put_number(WordBuffer* buffer, uint64_t bits, uint32_t width) except -1 nogil:
    put_word(buffer, <uint32_t>bits)
    return put_word(buffer, <uint32_t>(bits >> 32)) if width > 32 else 0


cdef inline int put_header(WordBuffer* buffer, uint32_t version, uint32_t generator, uint32_t bound) except -1 nogil:
    cdef uint32_t[HEADER_WORDS] header = [MAGIC, version, generator, bound, 0]
    return put_words(buffer, header, HEADER_WORDS)


# Returns where the instruction starts, for `end_instruction`.
cdef inline Py_ssize_t begin_instruction(WordBuffer* buffer, uint32_t opcode) except -1 nogil:
    put_word(buffer, opcode)
    return buffer.count - 1


# Fill in the word count. An instruction that is too long is taken back, with a LimitError.
cdef inline int end_instruction(WordBuffer* buffer, size_t start) except -1 nogil:
    cdef size_t word_count = buffer.count - start
    if word_count > MAX_INSTRUCTION_WORDS:
        buffer.count = start
        return refuse_long_instruction(buffer.words[start], word_count)
    buffer.words[start] |= <uint32_t>word_count << 16
    return 0

# Write headers, instructions and literals to a buffer.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from spvfast._native.base.buffer cimport WordBuffer, put_word, put_words, reserve
from spvfast._native.grammar.tables cimport refuse_long_instruction


cdef enum:
    MAGIC = 0x07230203
    HEADER_WORDS = 5
    VERSION_WORD = 1
    GENERATOR_WORD = 2
    BOUND_WORD = 3
    SCHEMA_WORD = 4
    MAX_INSTRUCTION_WORDS = 0xFFFF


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


cdef inline int copy_instruction(WordBuffer* buffer, const uint32_t* instruction) except -1 nogil:
    return put_words(buffer, instruction, instruction[0] >> 16)

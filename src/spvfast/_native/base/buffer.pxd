# A growing run of words. It also serves as a list or stack of records that consist of words.

from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from spvfast._native.base.hints cimport RarelyCalled, rarely
from spvfast._native.base.memory cimport IS_SANITIZED, refuse_large_module, resize_array
from spvfast._native.base.scratch cimport Scratch, allocate, reallocate, release


cdef enum:
    MAX_MODULE_WORDS = 0x10000000 - 1   # A module of 1 GiB is refused, so word positions easily fit 32 bits.


# All zero is an empty buffer on the heap, whose holder calls `free_buffer`. One in a scratch goes with that.
cdef struct WordBuffer:
    uint32_t* words
    size_t count
    size_t capacity
    Scratch* scratch


cdef inline WordBuffer buffer_in(Scratch* scratch) noexcept nogil:
    return WordBuffer(NULL, 0, 0, scratch)


cdef inline WordBuffer* allocate_buffer(Scratch* scratch) except NULL nogil:
    cdef WordBuffer* buffer = <WordBuffer*>allocate(scratch, sizeof(WordBuffer))
    buffer[0] = buffer_in(scratch)
    return buffer


cdef inline void free_buffer(WordBuffer* buffer) noexcept nogil:
    if buffer.scratch == NULL:
        free(buffer.words)
    else:
        release(buffer.scratch, buffer.words)
    buffer[0] = buffer_in(buffer.scratch)


# Make room for `extra` more words. It raises LimitError past MAX_MODULE_WORDS, and keeps the words on any failure.
cdef inline int reserve(WordBuffer* buffer, size_t extra) except -1 nogil:
    return _grow(buffer, extra) if rarely(extra > buffer.capacity - buffer.count) else 0


# Forget the words, and make room for `count` new ones. Unlike `reserve`, it takes no more than that.
cdef inline uint32_t* reuse(WordBuffer* buffer, size_t count) except NULL nogil:
    if count > buffer.capacity or buffer.words == NULL or IS_SANITIZED:
        free_buffer(buffer)
        _resize(buffer, max(count, <size_t>1))
    buffer.count = 0
    return buffer.words


# Append `count` words for the caller to fill in.
cdef inline uint32_t* append(WordBuffer* buffer, size_t count) except? NULL nogil:
    reserve(buffer, count)
    buffer.count += count
    return buffer.words + buffer.count - count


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


cdef inline uint32_t pop_word(WordBuffer* buffer) noexcept nogil:
    buffer.count -= 1
    return buffer.words[buffer.count]


cdef inline RarelyCalled _grow(WordBuffer* buffer, size_t extra) except -1 nogil:
    if extra > MAX_MODULE_WORDS - buffer.count:
        return refuse_large_module((buffer.count + extra) * 4)
    cdef size_t capacity = max(buffer.count + extra, buffer.capacity * 2, <size_t>64)
    return _resize(buffer, min(capacity, <size_t>MAX_MODULE_WORDS))


cdef inline int _resize(WordBuffer* buffer, size_t capacity) except -1 nogil:
    if buffer.scratch == NULL:
        buffer.words = <uint32_t*>resize_array(buffer.words, 4 * capacity)
    else:
        buffer.words = <uint32_t*>reallocate(buffer.scratch, buffer.words, 4 * buffer.count, 4 * capacity)
    buffer.capacity = capacity
    return 0

# A growing run of characters. The place to write at is passed along as `out`, so that it can stay in a register.

from libc.stdlib cimport realloc
from libc.string cimport memcpy, strlen

from spvfast._native.memory cimport out_of_memory


cdef enum:
    # `make_room` leaves this much more than it is asked for, so short fixed text needs no room of its own.
    TEXT_SLACK = 128
    # `put_padded` copies this much at a time.
    TEXT_STRIDE = 32


# Starts as TextBuffer(NULL, NULL). Whoever holds it frees `start`.
cdef struct TextBuffer:
    char* start
    char* end


# Returns `out`, or its new place if the text has moved.
cdef inline char* make_room(TextBuffer* text, char* out, size_t size) except NULL nogil:
    return out if size + TEXT_SLACK <= <size_t>(text.end - out) else _grow(text, out - text.start, size)


cdef inline char* _grow(TextBuffer* text, size_t used, size_t size) except NULL nogil:
    cdef size_t capacity = 2 * used + size + TEXT_SLACK
    cdef char* start = <char*>realloc(text.start, capacity)
    if start == NULL:
        out_of_memory()
    text.start = start
    text.end = start + capacity
    return start + used


cdef inline char* put_char(char* out, char character) noexcept nogil:
    out[0] = character
    return out + 1


cdef inline char* put_chars(char* out, const char* terminated) noexcept nogil:
    cdef size_t length = strlen(terminated)
    memcpy(out, terminated, length)
    return out + length


# A copy of fixed size needs no call and no branch. Both sides must have TEXT_STRIDE bytes to spare after `length`.
cdef inline char* put_padded(char* out, const char* text, size_t length) noexcept nogil:
    cdef char[TEXT_STRIDE] head  # The spare bytes of `text` may be those at `out`.
    memcpy(head, text, TEXT_STRIDE)
    memcpy(out, head, TEXT_STRIDE)
    if length > TEXT_STRIDE:
        memcpy(out, text, length)
    return out + length

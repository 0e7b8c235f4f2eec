# A growing run of characters. The place to write at is passed along as `out`, so that it can stay in a register.

from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memcpy, strlen

from spvfast._native.base.memory cimport expect_to_fill


cdef extern from "Python.h":
    PyObject* PyUnicode_New(Py_ssize_t size, Py_UCS4 highest) except NULL
    int PyUnicode_Resize(PyObject** text, Py_ssize_t size) except -1
    void* PyUnicode_DATA(PyObject* text)


cdef enum:
    # `make_room` leaves this much more than it is asked for, so short fixed text needs no room of its own.
    TEXT_SLACK = 128
    # `put_padded` copies this much at a time.
    TEXT_STRIDE = 32


# The characters are those of a str that nobody else sees yet, so ASCII text needs no copy at the end.
# All zero is the empty buffer. Whoever holds it calls `free_text`.
cdef struct TextBuffer:
    PyObject* owner
    char* start
    char* end
    bint beyond_ascii   # To be set by whoever writes such a byte.


cdef inline void free_text(TextBuffer* text) noexcept:
    Py_XDECREF(text.owner)
    text.owner = NULL


# Bytes that are not UTF-8 become lone surrogates.
cdef inline str finish_text(TextBuffer* text, const char* out):
    if text.beyond_ascii:
        return PyUnicode_DecodeUTF8(text.start, out - text.start, "surrogateescape")
    PyUnicode_Resize(&text.owner, out - text.start)
    return <str>text.owner


# Returns `out`, or its new place if the text has moved.
cdef inline char* make_room(TextBuffer* text, char* out, size_t size) except NULL nogil:
    return out if size + TEXT_SLACK <= <size_t>(text.end - out) else _grow(text, out - text.start, size)


cdef inline char* _grow(TextBuffer* text, size_t used, size_t size) except NULL with gil:
    cdef size_t capacity = 2 * used + size + TEXT_SLACK
    if text.owner == NULL:
        text.owner = PyUnicode_New(capacity, 127)
    else:
        PyUnicode_Resize(&text.owner, capacity)
    text.start = <char*>PyUnicode_DATA(text.owner)
    text.end = text.start + capacity
    expect_to_fill(text.start, capacity)
    return text.start + used


cdef inline char* put_char(char* out, char character) noexcept nogil:
    out[0] = character
    return out + 1


cdef inline char* put_chars(char* out, const char* terminated) noexcept nogil:
    cdef size_t length = strlen(terminated)
    memcpy(out, terminated, length)
    return out + length


# A copy of fixed size needs no call and no branch. Both sides must have TEXT_STRIDE bytes of their own to spare.
cdef inline char* put_padded(char* out, const char* text, size_t length) noexcept nogil:
    memcpy(out, text, TEXT_STRIDE)
    if length > TEXT_STRIDE:
        memcpy(out, text, length)
    return out + length

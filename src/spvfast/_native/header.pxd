# Any buffer as bytes that start with a little-endian header, ready for `decode`.
cdef bytes little_endian_words(object data)

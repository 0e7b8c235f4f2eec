from spvfast._native.base.buffer cimport WordBuffer


# Append a str or bytes as a literal string. One that SPIR-V cannot hold is a ValidationError.
cdef int put_text(WordBuffer* buffer, object text) except -1

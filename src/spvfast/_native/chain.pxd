from cpython.ref cimport PyObject

from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream


cdef class Pass:
    cdef tuple arguments
    cdef dict options


cdef class NativePass(Pass):
    # It can do with the words and the mask of a stream that is not opaque, and sets the header's bound.
    cdef bint needs_only_marks
    # It changes the words where they are, at least as a rule, and does not build new ones.
    cdef bint works_in_place

    # Change `stream` through rewrite.pxd, or leave it alone. Several threads may be in here at once, so `self` is
    # read-only. `scratch` is freed afterwards. To refuse, raise from a `with gil` function.
    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil


cdef bint is_native(object step) noexcept

# `passes` are NativePass objects that the caller keeps alive.
cdef int run_kernels(PyObject** passes, Py_ssize_t count, Stream* stream) except -1 nogil

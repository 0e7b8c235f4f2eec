from cpython.object cimport PyObject

from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.stream cimport Stream


cdef class Pass:
    cdef tuple arguments
    cdef dict options


cdef class NativePass(Pass):
    # Change `stream` through rewrite.pxd, or leave it alone. Several threads may be in here at once, so `self` is
    # read-only. `scratch` is freed afterwards. To refuse, raise from a `with gil` function.
    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil

    # It runs first, and calls `index_ids`. Only a pass that can do without that has a reason to override it.
    cdef int prepare(self, Stream* stream) except -1 nogil


# `passes` are NativePass objects that the caller keeps alive.
cdef int run_kernels(PyObject** passes, Py_ssize_t count, Stream* stream) except -1 nogil

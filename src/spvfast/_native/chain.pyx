"""What a pass is, and how a sequence of them is run."""

from cpython.object cimport Py_TYPE, PyTypeObject
from cpython.ref cimport Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint32_t

from spvfast._native.memory cimport expect_to_fill
from spvfast._native.module cimport GIL_FREE_WORDS, ModuleBase, adopt_stream, stream_of
from spvfast._native.scratch cimport Room, free_scratch, scratch_in
from spvfast._native.stream cimport borrow_stream, free_stream


cdef extern from "Python.h":
    enum: Py_tp_call
    void* PyType_GetSlot(PyTypeObject* cls, int slot)

    # Resizing may move the object, so Cython must not hold a reference to it.
    PyObject* new_bytes "PyBytes_FromStringAndSize"(const char* text, Py_ssize_t size) except NULL
    char* start_of_bytes "PyBytes_AS_STRING"(PyObject* data)
    int resize_bytes "_PyBytes_Resize"(PyObject** data, Py_ssize_t size) except -1


cdef enum:
    # Passes write straight into the bytes of their result. One that builds its words elsewhere leaves those idle,
    # so then this is done only up to a size that nobody will miss.
    LENDING_LIMIT = 1 << 18


cdef class Pass:
    """A function from `Module` to `Module` with options.

    A subclass hands its constructor's arguments to ``super().__init__``, which gives it its repr and its pickle.
    """

    def __init__(self, *arguments, **options):
        self.arguments = arguments
        self.options = options

    def __call__(self, module):
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def __repr__(self):
        if self.options is None:
            return f"{type(self).__name__}({'...' if getattr(self, '__dict__', None) else ''})"
        shown = [repr(argument) for argument in self.arguments]
        shown += [f"{name}={value!r}" for name, value in self.options.items()]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __reduce__(self):
        if self.options is None:  # A subclass that has handed over nothing pickles as any Python object does.
            return allocate, (type(self),), getattr(self, "__dict__", None)
        return construct, (type(self), self.arguments, self.options)


def allocate(cls):
    return cls.__new__(cls)


def construct(cls, arguments, options):
    return cls(*arguments, **options)


cdef class NativePass(Pass):
    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return 0

    def __call__(self, module):
        return run_native((self,), 0, 1, as_module(module, self))


cdef class Chain(Pass):
    """The part of `Pipeline` that runs for every module."""

    cdef public tuple _passes

    def __cinit__(self):
        self._passes = ()

    def __call__(self, module):
        return apply_passes(as_module(module, self), self._passes)


cpdef ModuleBase apply_passes(ModuleBase module, tuple passes):
    """Run the passes in order. Neighbouring native ones share one stream, with no module made between them."""
    cdef Py_ssize_t stop, start = 0
    while start < len(passes):
        stop = start
        while stop < len(passes) and is_native(passes[stop]):
            stop += 1
        if stop > start:
            module = run_native(passes, start, stop, module)
        else:
            module = run_callable(passes[start], module)
        start = max(stop, start + 1)
    return module


cdef bint is_native(object step) noexcept:
    # A Python subclass may have its own __call__, which must not be bypassed.
    return isinstance(step, NativePass) and call_slot(Py_TYPE(step)) == call_slot(<PyTypeObject*>NativePass)


cdef inline void* call_slot(PyTypeObject* cls) noexcept:
    return PyType_GetSlot(cls, Py_tp_call)


cdef ModuleBase as_module(object module, object step):
    if not isinstance(module, ModuleBase):
        raise TypeError(f"{step!r} takes a Module, not {type(module).__name__}; load() or loads() makes one")
    return module


cdef ModuleBase run_callable(object step, ModuleBase module):
    if isinstance(step, type):
        raise TypeError(f"{step.__name__} is a class; a pass is an instance, such as {step.__name__}()")
    if not callable(step):
        raise TypeError(f"apply() takes passes such as StripDebug(), one per argument, not {step!r}")
    result = step(module)
    if not isinstance(result, ModuleBase):
        raise TypeError(f"the pass {step!r} returned {type(result).__name__}, but it must return a Module")
    return result


cdef ModuleBase run_native(tuple passes, Py_ssize_t start, Py_ssize_t stop, ModuleBase module):
    cdef PyObject** first = PySequence_Fast_ITEMS(passes) + start
    cdef PyObject* result = NULL
    cdef Stream stream
    borrow_stream(&stream, stream_of(module))
    try:
        if stream.word_count <= LENDING_LIMIT or all_in_place(first, stop - start):
            result = new_bytes(NULL, 4 * <size_t>stream.word_count)
            stream.lent_words = start_of_bytes(result)
            expect_to_fill(stream.lent_words, 4 * <size_t>stream.word_count)
        if stream.word_count < GIL_FREE_WORDS:
            run_kernels(first, stop - start, &stream)
        else:
            with nogil:
                run_kernels(first, stop - start, &stream)
        if stream.owned_words == NULL:
            return module
        if stream.owned_words != stream.lent_words:
            return adopt_stream(type(module), &stream, None)
        resize_bytes(&result, 4 * <size_t>stream.word_count)
        stream.words = <uint32_t*>start_of_bytes(result)
        stream.owned_words = stream.lent_words = NULL
        return adopt_stream(type(module), &stream, <bytes>result)
    finally:
        free_stream(&stream)
        Py_XDECREF(result)


cdef bint all_in_place(PyObject** passes, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i
    for i in range(count):
        if not (<NativePass>passes[i]).works_in_place:
            return False
    return True


cdef int run_kernels(PyObject** passes, Py_ssize_t count, Stream* stream) except -1 nogil:
    cdef Room room
    cdef Scratch scratch
    cdef Py_ssize_t i
    cdef bint ends_on_marks = count and (<NativePass>passes[count - 1]).needs_only_marks
    for i in range(count):
        stream.skips_index = ends_on_marks and i >= count - 2 and not stream.may_be_opaque
        scratch = scratch_in(&room)
        try:
            (<NativePass>passes[i]).run(stream, &scratch)
        finally:
            free_scratch(&scratch)
    return 0

"""What a pass is, and how a sequence of them is run."""

from cpython.object cimport Py_TYPE, PyTypeObject
from cpython.sequence cimport PySequence_Fast_ITEMS

from spvfast._native.base.scratch cimport free_scratch
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.rewrite cimport catch_up, index_ids
from spvfast._native.objects.module cimport GIL_FREE_WORDS, ModuleBase, module_from, open_held, snapshot
from spvfast._native.passes.batch cimport run_jobs

from spvfast.errors import Error


cdef extern from "Python.h":
    enum: Py_tp_call
    void* PyType_GetSlot(PyTypeObject* cls, int slot)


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

    cdef int prepare(self, Stream* stream) except -1 nogil:
        return index_ids(stream)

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
    cdef Stream stream, held = snapshot(module)
    cdef Workspace* workspace = take_workspace()
    try:
        if held.word_count < GIL_FREE_WORDS:
            open_held(&stream, &held, workspace)
            run_kernels(first, stop - start, &stream)
        else:
            with nogil:
                open_held(&stream, &held, workspace)
                run_kernels(first, stop - start, &stream)
        return module_from(type(module), &stream) if stream.is_changed else module
    finally:
        return_workspace(workspace)


cdef int run_kernels(PyObject** passes, Py_ssize_t count, Stream* stream) except -1 nogil:
    cdef Py_ssize_t i
    for i in range(count):
        catch_up(stream)
        (<NativePass>passes[i]).prepare(stream)
        (<NativePass>passes[i]).run(stream, &stream.workspace.scratch)
        free_scratch(&stream.workspace.scratch)
    return 0


def all_native(tuple passes not None):
    for step in passes:
        if not is_native(step):
            return False
    return True


def run_batch(cls, tuple passes not None, inputs, tuple own_passes not None=()):
    """For each input (bytes, a module or an Error), the resulting module of class `cls`, or the Error.

    `own_passes` may have one more pass for each input, which runs first. The GIL is released once for all of them.
    """
    if not all_native(passes) or not all_native(own_passes):
        raise TypeError("only native passes can run without the GIL")
    return run_jobs(cls, passes, list(inputs), own_passes, run_kernels, Error)

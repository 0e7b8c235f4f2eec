"""Run a chain of native passes over many modules while the GIL is released once."""

from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint32_t

from spvfast._native.chain cimport is_native, run_kernels
from spvfast._native.decode cimport decode
from spvfast._native.header cimport little_endian_words
from spvfast._native.module cimport ModuleBase, adopt_stream, stream_of
from spvfast._native.scratch cimport Scratch, allocate_zeroed, empty_scratch, free_scratch
from spvfast._native.stream cimport Stream, borrow_stream, free_stream

from spvfast.errors import Error


cdef struct Job:
    Stream stream
    const uint32_t* undecoded   # NULL if the input was a module already.
    size_t word_count
    bint failed


def all_native(tuple passes not None):
    return all([is_native(step) for step in passes])


def run_batch(cls, tuple passes not None, inputs):
    """For each input (bytes, a module or an Error), the resulting module of class `cls`, or the Error."""
    if not all_native(passes):
        raise TypeError("only native passes can run without the GIL")
    cdef list items = list(inputs)
    cdef Scratch scratch = empty_scratch()
    cdef Job* jobs = <Job*>allocate_zeroed(&scratch, len(items) * sizeof(Job))
    cdef Py_ssize_t i
    try:
        for i in range(len(items)):
            items[i] = prepare(&jobs[i], items[i])
        run_jobs(passes, jobs, items)
        return [result(cls, &jobs[i], items[i]) for i in range(len(items))]
    finally:
        for i in range(len(items)):
            free_stream(&jobs[i].stream)
        free_scratch(&scratch)


cdef object prepare(Job* job, object item):
    """Returns what the job borrows from, or its Error."""
    if isinstance(item, ModuleBase):
        borrow_stream(&job.stream, stream_of(item))
        return item
    if not isinstance(item, Error):
        try:
            item = little_endian_words(item)
        except Error as error:
            item = error
    job.failed = isinstance(item, Error)
    if not job.failed:
        job.undecoded = <const uint32_t*><const char*><bytes>item
        job.word_count = len(item) // 4
    return item


cdef int run_jobs(tuple passes, Job* jobs, list items) except -1:
    cdef PyObject** steps = PySequence_Fast_ITEMS(passes)
    cdef Py_ssize_t done = 0, count = len(items), step_count = len(passes)
    while done < count:
        try:
            with nogil:
                while done < count:
                    run_job(steps, step_count, &jobs[done])
                    done += 1
        except Error as error:
            jobs[done].failed = True
            items[done] = error
    return 0


cdef inline int run_job(PyObject** steps, Py_ssize_t step_count, Job* job) except -1 nogil:
    if job.failed:
        return 0
    if job.undecoded != NULL:
        decode(&job.stream, job.undecoded, job.word_count)
    return run_kernels(steps, step_count, &job.stream)


cdef object result(object cls, Job* job, object item):
    if job.failed or (job.undecoded == NULL and job.stream.owned_words == NULL):
        return item
    return adopt_stream(cls, &job.stream, item if job.undecoded != NULL else None)

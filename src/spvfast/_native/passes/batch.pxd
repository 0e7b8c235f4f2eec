# Run a chain of native passes over many modules while the GIL is released once.

from cpython.bytes cimport PyBytes_AS_STRING
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint32_t
from libc.stdlib cimport free

from spvfast._native.base.memory cimport allocate_array, allocate_zeroed_array
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.header cimport little_endian_words
from spvfast._native.binary.rewrite cimport write_words
from spvfast._native.binary.stream cimport Stream
from spvfast._native.objects.module cimport ModuleBase, module_owning, open_held, snapshot


ctypedef int (*ChainRunner)(PyObject** passes, Py_ssize_t count, Stream* stream) except -1 nogil


cdef struct Job:
    Stream input        # It may have only words.
    PyObject* own_pass  # Runs before the others, on this input alone. May be NULL.
    uint32_t* words     # Of the result, or NULL if that is the input.
    size_t word_count
    bint failed


# Replace each of `items` by its result or its Error, and return the list.
cdef inline list run_jobs(object cls, tuple passes, list items, tuple own_passes, ChainRunner run, object error_class):
    cdef Job* jobs = <Job*>allocate_zeroed_array(len(items) * sizeof(Job) + 1)
    cdef Py_ssize_t i, done = 0, count = len(items)
    try:
        for i in range(count):
            items[i] = _prepare(&jobs[i], items[i], error_class)
            jobs[i].own_pass = <PyObject*>own_passes[i] if i < len(own_passes) else NULL
        while done < count:
            try:
                _run_from(jobs, &done, count, PySequence_Fast_ITEMS(passes), len(passes), run)
            except error_class as error:
                jobs[done].failed, items[done] = True, error
        for i in range(count):
            items[i] = _result(cls, &jobs[i], items[i])
        return items
    finally:
        for i in range(count):
            free(jobs[i].words)
        free(jobs)


# Returns what the job borrows from, or its Error.
cdef inline object _prepare(Job* job, object item, object error_class):
    if isinstance(item, ModuleBase):
        job.input = snapshot(item)
        return item
    if not isinstance(item, error_class):
        try:
            item = little_endian_words(item)
        except error_class as error:
            item = error
    job.failed = isinstance(item, error_class)
    if not job.failed:
        job.input.words, job.input.word_count = <uint32_t*>PyBytes_AS_STRING(item), len(item) // 4
    return item


cdef inline int _run_from(
    Job* jobs, Py_ssize_t* done, Py_ssize_t count, PyObject** steps, Py_ssize_t step_count, ChainRunner run
) except -1:
    cdef Workspace* workspace = take_workspace()
    try:
        with nogil:
            while done[0] < count:
                if not jobs[done[0]].failed:
                    _run_job(&jobs[done[0]], steps, step_count, run, workspace)
                done[0] += 1
    finally:
        return_workspace(workspace)
    return 0


cdef inline int _run_job(
    Job* job, PyObject** steps, Py_ssize_t step_count, ChainRunner run, Workspace* workspace
) except -1 nogil:
    cdef Stream stream
    open_held(&stream, &job.input, workspace)
    run(&job.own_pass, job.own_pass != NULL, &stream)
    run(steps, step_count, &stream)
    if stream.is_changed:
        job.words, job.word_count = <uint32_t*>allocate_array(4 * <size_t>stream.word_count), stream.word_count
        write_words(&stream, job.words)
    return 0


cdef inline object _result(object cls, Job* job, object item):
    if job.words != NULL:
        item = module_owning(cls, job.words, job.word_count, None)
        job.words = NULL
    elif type(item) is bytes:
        item = module_owning(cls, job.input.words, job.input.word_count, item)
    return item

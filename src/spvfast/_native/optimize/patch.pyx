"""Copy a module's words with a few instructions exchanged."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from spvfast._native.base.buffer cimport MAX_MODULE_WORDS
from spvfast._native.base.memory cimport expect_to_fill, refuse_large_module
from spvfast._native.binary.encode cimport BOUND_WORD
from spvfast._native.binary.stream cimport Stream
from spvfast._native.objects.module cimport ModuleBase, stream_of


def patched(ModuleBase module not None, dict replacements not None, uint32_t least_bound):
    """The binary with runs of instructions exchanged: `replacements` maps a first index to a stop and the new bytes."""
    cdef const Stream* stream = stream_of(module)
    cdef list changes = sorted(replacements.items())
    cdef bytes new, result = PyBytes_FromStringAndSize(NULL, patched_size(stream, changes))
    cdef char* out = PyBytes_AS_STRING(result)
    cdef uint32_t index, stop, start = 0
    expect_to_fill(out, len(result))
    for index, (stop, new) in changes:
        out = put(out, module.held.words + start, 4 * <size_t>(stream.offsets[index] - start))
        out = put(out, PyBytes_AS_STRING(new), len(new))
        start = stream.offsets[stop]
    put(out, module.held.words + start, 4 * <size_t>(stream.word_count - start))
    (<uint32_t*>PyBytes_AS_STRING(result))[BOUND_WORD] = max(module.held.words[BOUND_WORD], least_bound)
    return result


cdef size_t patched_size(const Stream* stream, list changes) except 0:
    cdef size_t size = 4 * <size_t>stream.word_count
    cdef uint32_t index, stop, done = 0
    cdef bytes new
    for index, (stop, new) in changes:
        if not done <= index <= stop <= stream.count:
            raise ValueError("the runs overlap, or lie outside the module")
        done = stop
        size += len(new) - 4 * <size_t>(stream.offsets[stop] - stream.offsets[index])
    if size // 4 > MAX_MODULE_WORDS:
        refuse_large_module(size)
    return size


cdef inline char* put(char* out, const void* source, size_t size) noexcept:
    return <char*>memcpy(out, source, size) + size

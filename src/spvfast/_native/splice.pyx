"""Join fragments of new instructions, and the instructions of a source module, into a module."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t

from spvfast._native.buffer cimport WordBuffer, free_buffer, put_header, put_words
from spvfast._native.emit cimport Fragment
from spvfast._native.module cimport ModuleBase, instruction_view
from spvfast._native.stream cimport Stream, source_id


def join(uint32_t version, uint32_t generator, uint32_t bound, fragments):
    cdef WordBuffer out = WordBuffer(NULL, 0, 0)
    cdef Fragment fragment
    try:
        put_header(&out, version, generator, bound)
        for fragment in fragments:
            if fragment is not None:
                put_words(&out, fragment.buffer.words, fragment.buffer.count)
        return PyBytes_FromStringAndSize(<const char*>out.words, 4 * out.count)
    finally:
        free_buffer(&out)


def undefined_uses(ModuleBase module not None):
    cdef const Stream* stream = &module.stream
    cdef uint32_t index, at
    for index in range(stream.count):
        for at in range(stream.offsets[index], stream.offsets[index + 1]):
            if stream.mask[at] and not stream.definitions[stream.words[at]]:
                yield source_id(stream, stream.words[at]), instruction_view(module, index)

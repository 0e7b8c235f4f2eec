"""Lay several modules out as one."""

from libc.stdint cimport uint8_t
from libc.string cimport memset

from spvfast._native.buffer cimport BOUND_WORD, HEADER_WORDS, WordBuffer, put_words, reserve
from spvfast._native.constants cimport OpFunction, OpFunctionEnd, OpLabel
from spvfast._native.layout cimport ANYWHERE, DECLARATIONS, DEFINITIONS, GLOBALS, SECTION_COUNT, is_line, section_of
from spvfast._native.rewrite cimport replace_words
from spvfast._native.scratch cimport allocate, allocate_buffer
from spvfast._native.stream cimport instruction_at, opcode_at


cdef int join(
    const Stream** modules, size_t count, Stream* joined, uint32_t* first_ids, Scratch* scratch
) except -1 nogil:
    cdef uint8_t** sections = <uint8_t**>allocate(scratch, count * sizeof(uint8_t*))
    cdef WordBuffer* out = allocate_buffer(scratch)
    cdef size_t[SECTION_COUNT] cursors
    cdef size_t k, section, size, total = HEADER_WORDS, most_ids = 0
    memset(cursors, 0, sizeof(cursors))
    for k in range(count):
        sections[k] = <uint8_t*>allocate(scratch, modules[k].count)
        assign_sections(modules[k], sections[k], cursors)
        most_ids = max(most_ids, <size_t>modules[k].id_limit)
    for section in range(<size_t>SECTION_COUNT):
        size = cursors[section]
        cursors[section] = total
        total += size
    reserve(out, total)
    put_words(out, modules[0].words, HEADER_WORDS)
    out.count = total
    cdef uint32_t* numbers = <uint32_t*>allocate(scratch, 4 * most_ids)
    first_ids[0] = 1
    for k in range(count):
        memset(numbers, 0, 4 * <size_t>modules[k].id_limit)
        first_ids[k + 1] = copy_module(modules[k], sections[k], out.words, cursors, numbers, first_ids[k])
    out.words[BOUND_WORD] = first_ids[count]
    return replace_words(joined, out)


cdef void assign_sections(const Stream* stream, uint8_t* sections, size_t* sizes) noexcept nogil:
    cdef uint32_t index = 0, stop, section = 0, wanted
    while index < stream.count:
        stop = index + 1
        if opcode_at(stream, index) == OpFunction:
            stop = end_of_function(stream, index, &section)
            while index and is_line(opcode_at(stream, index - 1)):
                index -= 1
        else:
            wanted = section_of(instruction_at(stream, index))
            section = max(section, <uint32_t>GLOBALS) if wanted in (ANYWHERE, DEFINITIONS) else wanted
        memset(sections + index, section, stop - index)
        index = stop
    for index in range(stream.count):
        sizes[sections[index]] += stream.offsets[index + 1] - stream.offsets[index]


cdef uint32_t end_of_function(const Stream* stream, uint32_t index, uint32_t* section) noexcept nogil:
    section[0] = DECLARATIONS
    while index < stream.count and opcode_at(stream, index) != OpFunctionEnd:
        if opcode_at(stream, index) == OpLabel:
            section[0] = DEFINITIONS
        index += 1
    return min(index + 1, stream.count)


cdef uint32_t copy_module(
    const Stream* stream, const uint8_t* sections, uint32_t* out, size_t* cursors, uint32_t* numbers, uint32_t next_id
) noexcept nogil:
    """Returns the id after its last."""
    cdef uint32_t at, id, start = 0, stop
    cdef uint32_t* target
    while start < stream.count:
        stop = start + 1
        while stop < stream.count and sections[stop] == sections[start]:
            stop += 1
        target = out + cursors[sections[start]]
        for at in range(stream.offsets[start], stream.offsets[stop]):
            id = target[0] = stream.words[at]
            if stream.mask[at]:
                if numbers[id] == 0:
                    numbers[id] = next_id
                    next_id += 1
                target[0] = numbers[id]
            target += 1
        cursors[sections[start]] = target - out
        start = stop
    return next_id

# Put modules together, section by section.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memset

from spvfast._native.analysis.functions cimport Function, first_label, function_at
from spvfast._native.base.buffer cimport WordBuffer, put_words, reserve
from spvfast._native.base.scratch cimport Scratch, allocate
from spvfast._native.base.workspace cimport Workspace
from spvfast._native.binary.encode cimport BOUND_WORD, HEADER_WORDS
from spvfast._native.binary.rewrite cimport index_ids, open_spare_words
from spvfast._native.binary.stream cimport Stream, instruction_at, opcode_at, row_of
from spvfast._native.grammar.enums cimport ANYWHERE, DECLARATIONS, DEFINITIONS, GLOBALS, SECTION_COUNT, OpFunction
from spvfast._native.grammar.traits cimport is_line, section_of


# Open the stream `joined`, which gets the first module's header. Module k's ids become those in
# range(first_ids[k], first_ids[k + 1]). Each mask must hold every id: see `require_known_ids`.
cdef inline int join(
    const Stream** modules, size_t count, Stream* joined, uint32_t* first_ids, Workspace* workspace
) except -1 nogil:
    cdef Scratch* scratch = &workspace.scratch
    cdef uint8_t** sections = <uint8_t**>allocate(scratch, count * sizeof(uint8_t*))
    cdef WordBuffer* out = &workspace.spare_words
    cdef size_t[SECTION_COUNT] cursors
    cdef size_t k, section, size, total = HEADER_WORDS, most_ids = 0
    memset(cursors, 0, sizeof(cursors))
    for k in range(count):
        sections[k] = <uint8_t*>allocate(scratch, modules[k].count)
        assign_sections(modules[k], sections[k], cursors)
        most_ids = max(most_ids, <size_t>modules[k].row_limit)
    for section in range(<size_t>SECTION_COUNT):
        size = cursors[section]
        cursors[section] = total
        total += size
    out.count = 0
    reserve(out, total)
    put_words(out, modules[0].words, HEADER_WORDS)
    out.count = total
    cdef uint32_t* numbers = <uint32_t*>allocate(scratch, 4 * most_ids)
    first_ids[0] = 1
    for k in range(count):
        memset(numbers, 0, 4 * <size_t>modules[k].row_limit)
        first_ids[k + 1] = copy_module(modules[k], sections[k], out.words, cursors, numbers, first_ids[k])
    out.words[BOUND_WORD] = first_ids[count]
    open_spare_words(joined, workspace)
    return index_ids(joined)


cdef inline void assign_sections(const Stream* stream, uint8_t* sections, size_t* sizes) noexcept nogil:
    cdef uint32_t index = 0, stop, section = 0, wanted
    cdef Function function
    while index < stream.count:
        stop = index + 1
        if opcode_at(stream, index) == OpFunction:
            function = function_at(stream, index)
            stop, section = (
                function.stop, DEFINITIONS if first_label(stream, &function) < function.stop else DECLARATIONS
            )
            while index and is_line(opcode_at(stream, index - 1)):
                index -= 1
        else:
            wanted = section_of(instruction_at(stream, index))
            section = max(section, <uint32_t>GLOBALS) if wanted in (ANYWHERE, DEFINITIONS) else wanted
        memset(sections + index, section, stop - index)
        index = stop
    for index in range(stream.count):
        sizes[sections[index]] += stream.offsets[index + 1] - stream.offsets[index]


cdef inline uint32_t copy_module(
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
            target[0] = stream.words[at]
            if stream.mask[at]:
                id = row_of(stream, stream.words[at])
                if numbers[id] == 0:
                    numbers[id] = next_id
                    next_id += 1
                target[0] = numbers[id]
            target += 1
        cursors[sections[start]] = target - out
        start = stop
    return next_id

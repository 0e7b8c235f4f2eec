"""Lay several modules out as one."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from spvfast._native.buffer cimport BOUND_WORD, HEADER_WORDS, WordBuffer, put_words, reserve
from spvfast._native.constants cimport OpFunction, OpFunctionEnd, OpLabel, OpTypeForwardPointer
from spvfast._native.effects cimport is_continuation, is_extended
from spvfast._native.layout cimport (
    ANYWHERE, DECLARATIONS, DEFINITIONS, GLOBALS, SECTION_COUNT, is_line, is_type, section_of,
)
from spvfast._native.rewrite cimport rebuild, replace_words
from spvfast._native.scratch cimport allocate, allocate_buffer, allocate_zeroed
from spvfast._native.stream cimport instruction_at, length_of, opcode_at, result_of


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


cdef enum:
    WAITING = 1
    WRITTEN = 2
    DECLARED_FORWARD = 4


cdef struct Ordering:
    const Stream* stream
    uint32_t start, stop    # The instructions that are ordered.
    uint8_t* states         # Per instruction.
    uint32_t* stack         # Pairs: an instruction that waits, and the next of its words to look at.
    uint32_t* out


cdef uint32_t order_globals(Stream* stream, Scratch* scratch) except? 0 nogil:
    cdef Ordering ordering = Ordering(stream, 0, 0, NULL, NULL, NULL)
    cdef WordBuffer* out = allocate_buffer(scratch)
    cdef uint32_t index, culprit
    while ordering.start < stream.count and section_of(instruction_at(stream, ordering.start)) < GLOBALS:
        ordering.start += 1
    ordering.stop = ordering.start
    while ordering.stop < stream.count and opcode_at(stream, ordering.stop) != OpFunction:
        ordering.stop += 1
    ordering.states = <uint8_t*>allocate_zeroed(scratch, stream.count)
    ordering.stack = <uint32_t*>allocate(scratch, 8 * <size_t>(ordering.stop - ordering.start))
    put_words(out, stream.words, stream.word_count)
    ordering.out = out.words + stream.offsets[ordering.start]
    write_forward_pointers(&ordering)
    for index in range(ordering.start, ordering.stop):
        culprit = 0 if ordering.states[index] & WRITTEN else write_after_operands(&ordering, index)
        if culprit:
            return culprit
    rebuild(stream, out, stream.id_limit)
    return 0


cdef void write_forward_pointers(Ordering* ordering) noexcept nogil:
    cdef uint32_t index, place
    for index in range(ordering.start, ordering.stop):
        if opcode_at(ordering.stream, index) == OpTypeForwardPointer:
            write(ordering, index)
            place = ordering.stream.definitions[instruction_at(ordering.stream, index)[1]]
            if place:
                ordering.states[place - 1] |= DECLARED_FORWARD


cdef uint32_t write_after_operands(Ordering* ordering, uint32_t first) noexcept nogil:
    """Returns 0, or an id that is part of a cycle."""
    cdef const Stream* stream = ordering.stream
    cdef uint32_t* top = ordering.stack
    cdef uint32_t needed
    top[0], top[1] = first, stream.offsets[first]
    ordering.states[first] |= WAITING
    while True:
        if top[1] == stream.offsets[top[0] + 1]:
            write(ordering, top[0])
            if top == ordering.stack:
                return 0
            top -= 2
            continue
        needed = stream.definitions[stream.words[top[1]] * stream.mask[top[1]]] - 1
        top[1] += 1
        if must_precede(ordering, needed, top[0]):
            if ordering.states[needed] & WAITING:
                return result_of(instruction_at(stream, needed))
            ordering.states[needed] |= WAITING
            top += 2
            top[0], top[1] = needed, stream.offsets[needed]


cdef inline bint must_precede(const Ordering* ordering, uint32_t needed, uint32_t user) noexcept nogil:
    if not ordering.start <= needed < ordering.stop or needed == user or ordering.states[needed] & WRITTEN:
        return False
    if ordering.states[needed] & DECLARED_FORWARD and is_type(opcode_at(ordering.stream, user)):
        return False
    return not is_extended(opcode_at(ordering.stream, needed))  # Debug info may refer forward, and never moves.


cdef void write(Ordering* ordering, uint32_t index) noexcept nogil:
    """With its continuations."""
    cdef const uint32_t* instruction
    while not ordering.states[index] & WRITTEN:
        instruction = instruction_at(ordering.stream, index)
        memcpy(ordering.out, instruction, 4 * length_of(instruction))
        ordering.out += length_of(instruction)
        ordering.states[index] |= WRITTEN
        index += index + 1 < ordering.stop and is_continuation(opcode_at(ordering.stream, index + 1))

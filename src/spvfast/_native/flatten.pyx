"""Replace decoration groups by plain decorations."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from spvfast._native.buffer cimport (
    HEADER_WORDS, MAX_MODULE_WORDS, WordBuffer, begin_instruction, end_instruction, put_words,
    refuse_large_module, reserve,
)
from spvfast._native.chain cimport NativePass
from spvfast._native.constants cimport (
    Class_Annotation, OpDecorate, OpDecorateId, OpDecorateString, OpDecorationGroup, OpFunction, OpGroupDecorate,
    OpGroupMemberDecorate, OpMemberDecorate, OpMemberDecorateString, OpName,
)
from spvfast._native.grammar cimport group_of
from spvfast._native.rewrite cimport drop_instructions, rebuild
from spvfast._native.scratch cimport Scratch, allocate, allocate_buffer, allocate_zeroed
from spvfast._native.stream cimport Stream, definition_of, instruction_at, length_of, opcode_at, opcode_of, source_id
from spvfast._native.word_map cimport WordMap, create_map, map_entry

from spvfast.errors import UnsupportedError


cdef struct Group:
    uint32_t first      # 1 + the index of the first instruction that applies it to something, or 0.
    uint32_t targets


cdef struct Groups:
    Group* by_id
    uint32_t* next      # By instruction, in the form of `first`.


cdef class FlattenDecorations(NativePass):
    """Replace each decoration group by a copy of its decorations on each of its targets."""

    def __init__(self):
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        if not has_groups(stream):
            return 0
        cdef Groups groups
        find_groups(stream, &groups, scratch)
        cdef const uint8_t* mentioned = find_other_mentions(stream, scratch)
        cdef WordBuffer* out = allocate_buffer(scratch)
        cdef const uint32_t* instruction
        cdef uint32_t index
        reserve(out, largest_size(stream, &groups))
        put_words(out, stream.words, HEADER_WORDS)
        for index in range(stream.count):
            instruction = instruction_at(stream, index)
            if decorates_group(stream, instruction):
                put_copies(out, stream, &groups, instruction)
            elif not is_about_group(stream, instruction) or (
                opcode_of(instruction) == OpDecorationGroup and mentioned[instruction[1]]
            ):
                put_words(out, instruction, length_of(instruction))
        rebuild(stream, out, stream.id_limit)
        return drop_repeats(stream, scratch)


cdef bint has_groups(const Stream* stream) noexcept nogil:
    cdef uint32_t index
    for index in range(stream.count):
        if opcode_at(stream, index) in (OpDecorationGroup, OpFunction):
            return opcode_at(stream, index) == OpDecorationGroup
    return False


cdef inline bint is_about_group(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    if opcode_of(instruction) != OpName and group_of(opcode_of(instruction)) != Class_Annotation:
        return False
    return definition_of(stream, instruction[1], OpDecorationGroup) != NULL


cdef inline bint decorates_group(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    if opcode_of(instruction) not in (OpDecorate, OpDecorateId, OpDecorateString):
        return False
    return is_about_group(stream, instruction)


cdef inline uint32_t words_per_target(const uint32_t* application) noexcept nogil:
    return 2 if opcode_of(application) == OpGroupMemberDecorate else 1


cdef int find_groups(const Stream* stream, Groups* groups, Scratch* scratch) except -1 nogil:
    cdef Group* group
    cdef const uint32_t* instruction
    cdef uint32_t index
    groups.by_id = <Group*>allocate_zeroed(scratch, sizeof(Group) * <size_t>stream.id_limit)
    groups.next = <uint32_t*>allocate(scratch, 4 * <size_t>stream.count)
    for index in reversed(range(stream.count)):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) in (OpGroupDecorate, OpGroupMemberDecorate) and length_of(instruction) > 2:
            group = &groups.by_id[instruction[1]]
            groups.next[index] = group.first
            group.first = index + 1
            group.targets += (length_of(instruction) - 2) // words_per_target(instruction)
    return 0


cdef uint8_t* find_other_mentions(const Stream* stream, Scratch* scratch) except NULL nogil:
    """A non-semantic instruction may refer to a group, which then has to stay."""
    cdef uint8_t* mentioned = <uint8_t*>allocate_zeroed(scratch, stream.id_limit)
    cdef uint32_t index, at
    for index in range(stream.count):
        if not is_about_group(stream, instruction_at(stream, index)):
            for at in range(stream.offsets[index], stream.offsets[index + 1]):
                mentioned[stream.words[at] * stream.mask[at]] = True
    return mentioned


cdef Py_ssize_t largest_size(const Stream* stream, const Groups* groups) except -1 nogil:
    """Decorations times targets can be vast, so count before writing."""
    cdef const uint32_t* instruction
    cdef uint64_t size = stream.word_count
    cdef uint32_t index
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if decorates_group(stream, instruction):
            size += <uint64_t>groups.by_id[instruction[1]].targets * (length_of(instruction) + 1)
    if size > MAX_MODULE_WORDS:
        return refuse_large_module(<size_t>(4 * size))
    return <Py_ssize_t>size


cdef int put_copies(
    WordBuffer* out, const Stream* stream, const Groups* groups, const uint32_t* decoration
) except -1 nogil:
    cdef const uint32_t* application
    cdef uint32_t opcode, step, target, place = groups.by_id[decoration[1]].first
    cdef size_t start
    while place:
        application = instruction_at(stream, place - 1)
        step = words_per_target(application)
        opcode = opcode_of(decoration) if step == 1 else member_form(stream, decoration)
        for target in range((length_of(application) - 2) // step):
            start = begin_instruction(out, opcode)
            put_words(out, application + 2 + target * step, step)
            put_words(out, decoration + 2, length_of(decoration) - 2)
            end_instruction(out, start)
        place = groups.next[place - 1]
    return 0


cdef int member_form(const Stream* stream, const uint32_t* decoration) except -1 nogil:
    if opcode_of(decoration) == OpDecorate:
        return OpMemberDecorate
    if opcode_of(decoration) == OpDecorateString:
        return OpMemberDecorateString
    with gil:
        raise UnsupportedError(
            f"the decoration group %{source_id(stream, decoration[1])} applies an OpDecorateId to a struct member, "
            "which core SPIR-V cannot say without a group"
        )


cdef int drop_repeats(Stream* stream, Scratch* scratch) except -1 nogil:
    """An id may get a decoration both directly and through a group, but not directly twice."""
    cdef uint8_t* dropped = <uint8_t*>allocate_zeroed(scratch, stream.count)
    cdef uint32_t index, count = 0
    cdef WordMap seen
    for index in range(stream.count):
        count += group_of(opcode_at(stream, index)) == Class_Annotation
    create_map(&seen, count, scratch)
    for index in range(stream.count):
        if group_of(opcode_at(stream, index)) == Class_Annotation:
            dropped[index] = is_repeat(stream, index, &seen)
    return drop_instructions(stream, dropped, scratch)


cdef bint is_repeat(const Stream* stream, uint32_t index, WordMap* seen) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef const uint32_t* earlier
    cdef uint32_t* place
    cdef uint32_t at, key = 0
    for at in range(length_of(instruction)):
        key = ((key << 13 | key >> 19) ^ instruction[at]) * 0x9E3779B1U
    while True:
        place = map_entry(seen, key | 1)
        if place[0] == 0:
            place[0] = index + 1
            return False
        earlier = instruction_at(stream, place[0] - 1)
        if earlier[0] == instruction[0] and memcmp(earlier, instruction, 4 * length_of(instruction)) == 0:
            return True
        key += 2

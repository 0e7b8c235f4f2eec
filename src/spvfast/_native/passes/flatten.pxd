# Replace decoration groups by plain decorations.

from libc.stdint cimport uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.alike cimport first_alike
from spvfast._native.analysis.decorations cimport (
    WHOLE, Decorations, DecorationWalk, find_subject, next_decoration, read_decorations, subject_count, sum_decorations,
    walk_own_decorations,
)
from spvfast._native.analysis.functions cimport next_function
from spvfast._native.base.buffer cimport MAX_MODULE_WORDS, WordBuffer, put_words
from spvfast._native.base.memory cimport refuse_large_module
from spvfast._native.base.scratch cimport Scratch, allocate, zeroed_bytes
from spvfast._native.base.table cimport Table, open_table
from spvfast._native.binary.encode cimport begin_instruction, copy_instruction, end_instruction
from spvfast._native.binary.rewrite cimport begin_rebuild, drop_instructions, rebuild
from spvfast._native.binary.stream cimport (
    Stream, definition_of, instruction_at, length_of, opcode_at, opcode_of, own_id,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport applies_group, group_of, has_subject


# Returns whether the module had a group.
cdef inline bint flatten_decorations(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef uint32_t index, stop = next_function(stream, 0)
    if not _has_groups(stream, stop):
        return False
    cdef Decorations decorations
    cdef const uint32_t* instruction
    read_decorations(stream, stop, 0, &decorations, scratch)
    _check_size(&decorations, stop, scratch)
    cdef const uint8_t* mentioned = _find_other_mentions(stream, scratch)
    cdef WordBuffer* out = begin_rebuild(stream)
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if not _is_about_group(stream, instruction):
            copy_instruction(out, instruction)
        elif applies_group(opcode_of(instruction)):
            _put_copies(out, &decorations, instruction)
        elif opcode_of(instruction) == spv.OpDecorationGroup and mentioned[instruction[1]]:
            copy_instruction(out, instruction)
    rebuild(stream, stream.id_limit)
    _drop_repeats(stream, scratch)
    return True


cdef inline bint _has_groups(const Stream* stream, uint32_t stop) noexcept nogil:
    cdef uint32_t index
    for index in range(stop):
        if opcode_at(stream, index) == spv.OpDecorationGroup:
            return True
    return False


cdef inline bint _is_about_group(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    if not has_subject(opcode_of(instruction)) and opcode_of(instruction) != spv.OpDecorationGroup:
        return False
    return definition_of(stream, instruction[1], spv.OpDecorationGroup) != NULL


# A non-semantic instruction may refer to a group, which then has to stay.
cdef inline uint8_t* _find_other_mentions(const Stream* stream, Scratch* scratch) except NULL nogil:
    cdef uint8_t* mentioned = zeroed_bytes(scratch, stream.id_limit)
    cdef uint32_t index, at
    for index in range(stream.count):
        if not _is_about_group(stream, instruction_at(stream, index)):
            for at in range(stream.offsets[index], stream.offsets[index + 1]):
                mentioned[stream.words[at] * stream.mask[at]] = True
    return mentioned


# Decorations times targets can be vast, so count before writing.
cdef inline int _check_size(const Decorations* decorations, uint32_t stop, Scratch* scratch) except -1 nogil:
    cdef uint64_t* lengths = <uint64_t*>allocate(scratch, 8 * <size_t>stop)
    cdef uint64_t size = decorations.stream.word_count
    cdef uint32_t i
    for i in range(stop):
        lengths[i] = length_of(instruction_at(decorations.stream, i)) + 1
    cdef const uint64_t* sums = sum_decorations(decorations, lengths, scratch)
    for i in range(subject_count(decorations)):
        size += sums[i]
    return refuse_large_module(<size_t>(4 * size)) if size > MAX_MODULE_WORDS else 0


cdef inline int _put_copies(
    WordBuffer* out, const Decorations* decorations, const uint32_t* application
) except -1 nogil:
    cdef const Stream* stream = decorations.stream
    cdef const uint32_t* decoration
    cdef uint32_t target, step = 1 if opcode_of(application) == spv.OpGroupDecorate else 2
    cdef DecorationWalk walk = walk_own_decorations(decorations, find_subject(decorations, application[1], WHOLE))
    cdef size_t start
    while length_of(application) > 2 and next_decoration(&walk):
        decoration = instruction_at(stream, walk.index)
        for target in range((length_of(application) - 2) // step):
            start = begin_instruction(out, opcode_of(decoration) if step == 1 else _member_form(stream, decoration))
            put_words(out, application + 2 + target * step, step)
            put_words(out, decoration + 2, length_of(decoration) - 2)
            end_instruction(out, start)
    return 0


cdef inline int _member_form(const Stream* stream, const uint32_t* decoration) except -1 nogil:
    if opcode_of(decoration) == spv.OpDecorateId:
        return _refuse_member_id(own_id(stream, decoration[1]))
    return spv.OpMemberDecorate if opcode_of(decoration) == spv.OpDecorate else spv.OpMemberDecorateString


cdef inline int _refuse_member_id(uint32_t group) except -1 with gil:
    from spvfast.errors import UnsupportedError
    raise UnsupportedError(
        f"the decoration group %{group} applies an OpDecorateId to a struct member, "
        "which core SPIR-V cannot say without a group"
    )


# An id may get a decoration both directly and through a group, but not directly twice.
cdef inline int _drop_repeats(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef uint8_t* dropped = zeroed_bytes(scratch, stream.count)
    cdef uint32_t index
    cdef Table seen
    open_table(&seen, 64, scratch)
    for index in range(stream.count):
        if group_of(opcode_at(stream, index)) == spv.Class_Annotation:
            dropped[index] = first_alike(&seen, stream, index) != index
    return drop_instructions(stream, dropped)

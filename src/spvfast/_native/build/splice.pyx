"""Join fragments of new instructions, and what stays of a source module, into a module."""

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memchr

from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_word, put_words, reserve
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.encode cimport BOUND_WORD, HEADER_WORDS, begin_instruction, end_instruction, put_header
from spvfast._native.binary.rewrite cimport (
    begin_rebuild, index_ids, open_spare_words, rebuild, require_known_ids, write_words,
)
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_at, opcode_of, own_id, place_of
from spvfast._native.build.emit cimport Emitter, Fragment
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport applies_group, has_subject, result_word
from spvfast._native.objects.module cimport (
    ModuleBase, instruction_view, instructions_of, module_from, public_module_class, stream_of,
)
from spvfast._native.passes.repair cimport complete_interfaces, order_globals


def splice(Emitter emitter not None, header, pieces, removed, dict substitutes not None, bint settle):
    """Make a module. `header` is the version and generator words, or None for the source's.

    Each of `pieces`, in order, is a number of source instructions that precede it, and a fragment. `removed` holds
    ids that may have lost their definition, and `substitutes` maps ids to those that replace them.
    """
    cdef Workspace* workspace = take_workspace()
    cdef Scratch* scratch = &workspace.scratch
    cdef WordBuffer* out = &workspace.spare_words
    cdef WordBuffer new_ranges = buffer_in(scratch)
    cdef Stream stream
    try:
        out.count = 0
        if emitter._ids.source is None:
            put_header(out, header[0], header[1], emitter._ids.bound)
        else:
            reserve(out, emitter._ids.source.held.word_count)
            put_words(out, emitter._ids.source.held.words, HEADER_WORDS)
            if emitter._ids.bound > emitter._ids.first_new:
                out.words[BOUND_WORD] = max(out.words[BOUND_WORD], emitter._ids.bound)
        interleave(emitter, pieces, out, &new_ranges)
        open_spare_words(&stream, workspace)
        index_ids(&stream)
        if substitutes:
            # A switch whose selector is gone cannot be read to its end until the first round has given it another.
            for _ in range(2 if stream.may_be_opaque else 1):
                substitute(&stream, substitutes, &new_ranges, scratch)
        prune(&stream, set(removed), scratch)
        if settle:
            order_globals(&stream, emitter._ids.first_new, scratch)
            complete_interfaces(&stream, scratch)
        return module_from(public_module_class(), &stream)
    finally:
        return_workspace(workspace)


def undefined_uses(ModuleBase module not None):
    """Each id that is used but not defined, with an instruction that uses it."""
    cdef const Stream* stream = stream_of(module)
    cdef uint32_t index, at
    for index in range(stream.count):
        for at in range(stream.offsets[index], stream.offsets[index + 1]):
            if stream.mask[at] and not place_of(stream, stream.words[at]):
                yield stream.words[at], instruction_view(module, index)


def require_known(ModuleBase module not None, str who not None):
    require_known_ids(stream_of(module), who.encode())


# `new_ranges` gets the first word and the end of each run of new instructions.
cdef int interleave(Emitter emitter, object pieces, WordBuffer* out, WordBuffer* new_ranges) except -1:
    cdef uint32_t place, done = 0, count = len(emitter._dropped)
    cdef Fragment fragment
    for place, fragment in pieces:
        if fragment is None or not done <= place <= count:
            raise ValueError("the pieces are out of order")
        copy_kept(emitter, done, place, out)
        done = place
        if not fragment.is_source:
            put_word(new_ranges, out.count)
            put_word(new_ranges, out.count + fragment.buffer.count)
        put_words(out, fragment.buffer.words, fragment.buffer.count)
    return copy_kept(emitter, done, count, out)


cdef int copy_kept(Emitter emitter, uint32_t start, uint32_t stop, WordBuffer* out) except -1:
    cdef const uint8_t* dropped = emitter._dropped
    cdef const uint8_t* found
    cdef const uint32_t* offsets
    cdef ModuleBase source = emitter._ids.source
    cdef uint32_t end
    while start < stop:
        found = <const uint8_t*>memchr(dropped + start, True, stop - start)
        end = <uint32_t>(found - dropped) if found else stop
        offsets = instructions_of(source).offsets
        put_words(out, source.held.words + offsets[start], offsets[end] - offsets[start])
        start = end + 1
    return 0


# The source's instructions use the substitutes; new ones do so only for ids that are no longer defined.
cdef int substitute(Stream* stream, dict substitutes, const WordBuffer* new_ranges, Scratch* scratch) except -1:
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef Table table
    cdef uint32_t index, at, id
    cdef size_t edges_passed = 0
    open_table(&table, len(substitutes), scratch)
    for old, new in substitutes.items():
        set_word(&table, old, new)
    write_words(stream, out.words)
    out.count = stream.word_count
    for index in range(stream.count):
        while edges_passed < new_ranges.count and new_ranges.words[edges_passed] <= stream.offsets[index]:
            edges_passed += 1
        for at in range(stream.offsets[index], stream.offsets[index + 1]):
            id = word_value(&table, out.words[at]) if stream.mask[at] else 0
            if id and not (edges_passed % 2 and stream.definitions[stream.words[at]]):
                if is_use(opcode_at(stream, index), at - stream.offsets[index]):
                    out.words[at] = id
    open_spare_words(stream, stream.workspace)
    return index_ids(stream)


# Whether the id in this word is used, rather than defined, described or listed.
cdef inline bint is_use(uint32_t opcode, uint32_t word) noexcept:
    return (
        word != result_word(opcode) and not (word == 1 and is_about_first_operand(opcode))
        and not is_listed(opcode, word)
    )


cdef inline bint is_about_first_operand(uint32_t opcode) noexcept:
    return has_subject(opcode) or opcode == spv.OpTypeForwardPointer


cdef inline bint is_listed(uint32_t opcode, uint32_t word) noexcept:
    if opcode == spv.OpEntryPoint:
        return word > 2
    return word > 1 and applies_group(opcode)


# Take out what describes or lists those of the `removed` ids that nothing has defined again.
cdef int prune(Stream* stream, object removed, Scratch* scratch) except -1:
    cdef uint8_t* gone = <uint8_t*>allocate_zeroed(scratch, stream.id_limit)
    cdef WordBuffer* out
    cdef uint32_t index, id
    cdef bint any_gone = False
    for id in range(1, stream.id_limit if removed else 0):
        if not stream.definitions[id] and own_id(stream, id) in removed:
            gone[id] = any_gone = True
    if not any_gone:
        return 0
    out = begin_rebuild(stream)
    for index in range(stream.count):
        prune_instruction(instruction_at(stream, index), stream.mask + stream.offsets[index], gone, out)
    return rebuild(stream, stream.id_limit)


cdef int prune_instruction(const uint32_t* words, const uint8_t* mask, const uint8_t* gone, WordBuffer* out) except -1:
    cdef uint32_t at = 1, opcode = opcode_of(words), length = length_of(words)
    if is_about_first_operand(opcode) and gone[words[1]]:
        return 0
    cdef size_t start = begin_instruction(out, opcode)
    while at < length:
        if mask[at] and gone[words[at]] and is_listed(opcode, at):
            at += 2 if opcode == spv.OpGroupMemberDecorate else 1
        elif opcode == spv.OpPhi and at % 2 and 1 < at < length - 1 and gone[words[at + 1]]:
            at += 2
        else:
            put_word(out, words[at])
            at += 1
    return end_instruction(out, start)

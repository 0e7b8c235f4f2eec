# What a module needs after instructions have come and gone. Each leaves alone a stream that is already right.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.functions cimport function_at
from spvfast._native.analysis.static_use cimport Link, Reach, add_link, find_reached, found_link, links_in, open_reach
from spvfast._native.base.buffer cimport WordBuffer, allocate_buffer, put_word, put_words
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed
from spvfast._native.binary.encode cimport HEADER_WORDS, VERSION_WORD, begin_instruction, end_instruction
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport Stream, definition, instruction_at, length_of, opcode_at, opcode_of, own_id
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.enums cimport ANYWHERE, GLOBALS
from spvfast._native.grammar.traits cimport is_type, is_variable, section_of


cdef struct Globals:
    const Stream* stream
    uint32_t stop           # The first function.
    uint32_t first_new
    uint32_t* announced     # Per id: 1 + the index of its OpTypeForwardPointer, or 0.
    uint8_t* placed         # Per instruction before `stop`: written, or waiting for what it needs.


# Move each global ahead of the first that needs it. Ids from `first_new` on, as the user sees them, are new.
cdef inline int order_globals(Stream* stream, uint32_t first_new, Scratch* scratch) except -1 nogil:
    cdef Globals found = Globals(stream, 0, first_new, NULL, NULL)
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef WordBuffer* path = allocate_buffer(scratch)
    cdef uint32_t index
    cdef bint moved = False
    found.announced = <uint32_t*>allocate_zeroed(scratch, 4 * <size_t>stream.id_limit)
    while found.stop < stream.count and opcode_at(stream, found.stop) != spv.OpFunction:
        if opcode_at(stream, found.stop) == spv.OpTypeForwardPointer:
            found.announced[instruction_at(stream, found.stop)[1]] = found.stop + 1
        found.stop += 1
    found.placed = <uint8_t*>allocate_zeroed(scratch, found.stop)
    for index in range(found.stop):
        if not found.placed[index]:
            moved |= place_global(&found, index, path, out)
    if not moved:
        return 0
    put_words(out, stream.words + stream.offsets[found.stop], stream.word_count - stream.offsets[found.stop])
    return rebuild(stream, stream.id_limit)


# Write an instruction after all that it needs, and say whether that was anything. `path` is the stack of the search:
# pairs of an instruction and the word in it to go on from.
cdef inline bint place_global(Globals* found, uint32_t index, WordBuffer* path, WordBuffer* out) except -1 nogil:
    cdef const Stream* stream = found.stream
    cdef uint32_t needed, at = stream.offsets[index]
    cdef bint moved = False
    found.placed[index] = True
    while True:
        if at < stream.offsets[index + 1]:
            needed = prerequisite(found, index, stream.words[at]) if stream.mask[at] else 0
            at += 1
            if needed and not found.placed[needed - 1]:
                put_word(path, index)
                put_word(path, at)
                index, at = needed - 1, stream.offsets[needed - 1]
                found.placed[index] = moved = True
            continue
        put_words(out, instruction_at(stream, index), length_of(instruction_at(stream, index)))
        if path.count == 0:
            return moved
        path.count -= 2
        index, at = path.words[path.count], path.words[path.count + 1]


# 1 + the index of the global that must precede the instruction `user` because it mentions `id`, or 0.
cdef inline uint32_t prerequisite(const Globals* found, uint32_t user, uint32_t id) noexcept nogil:
    cdef const Stream* stream = found.stream
    cdef uint32_t opcode = opcode_at(stream, user), place = stream.definitions[id]
    if place == 0 or place > found.stop or place == user + 1 or opcode == spv.OpTypeForwardPointer:
        return 0
    if section_of(instruction_at(stream, user)) not in (GLOBALS, ANYWHERE):
        return 0
    if found.announced[id] and is_type(opcode):
        return found.announced[id]
    # Debug information may refer to what comes later, and in cycles.
    if opcode_at(stream, place - 1) in (spv.OpExtInst, spv.OpExtInstWithForwardRefsKHR):
        return place if opcode == spv.OpExtInst and own_id(stream, id) >= found.first_new else 0
    return place


# List in each entry point the variables that it uses and that the module's version wants there.
cdef inline int complete_interfaces(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef WordBuffer* out = NULL
    cdef WordBuffer* unlisted = allocate_buffer(scratch)
    cdef uint32_t index, copied = HEADER_WORDS
    cdef size_t start
    cdef Reach reach
    open_reach(&reach, stream.id_limit, scratch)
    reach.list_links, reach.context = list_mentions, stream
    for index in range(stream.count):
        if opcode_at(stream, index) == spv.OpEntryPoint and find_unlisted(&reach, index, unlisted):
            out = out if out else begin_rebuild(stream)
            put_words(out, stream.words + copied, stream.offsets[index] - copied)
            copied = stream.offsets[index + 1]
            start = begin_instruction(out, spv.OpEntryPoint)
            put_words(out, instruction_at(stream, index) + 1, copied - stream.offsets[index] - 1)
            put_words(out, unlisted.words, unlisted.count)
            end_instruction(out, start)
    if out == NULL:
        return 0
    put_words(out, stream.words + copied, stream.word_count - copied)
    return rebuild(stream, stream.id_limit)


# Put in `unlisted` the variables that the entry point lacks, and say whether there are any.
cdef inline bint find_unlisted(Reach* reach, uint32_t entry_point, WordBuffer* unlisted) except -1 nogil:
    cdef const Stream* stream = <const Stream*>reach.context
    cdef const uint32_t* function = instruction_at(stream, entry_point) + 2
    cdef size_t at, count = find_reached(reach, function, leads_on(definition(stream, function[0])))
    cdef Link* listed
    for at in range(stream.offsets[entry_point] + 3, stream.offsets[entry_point + 1]):
        listed = found_link(reach, stream.words[at] * stream.mask[at])
        if listed != NULL:
            listed.flags = False
    unlisted.count = 0
    for at in range(count):
        if links_in(reach.found)[at].flags:
            put_word(unlisted, links_in(reach.found)[at].id)
    return unlisted.count != 0


# The functions, the variables and the constants that may hold pointers, with a flag on what an interface lists.
cdef inline int list_mentions(Reach* reach, uint32_t id) except -1 nogil:
    cdef const Stream* stream = <const Stream*>reach.context
    cdef uint32_t at, other, first = stream.definitions[id] - 1, stop = first + 1
    if opcode_at(stream, first) == spv.OpFunction:
        stop = function_at(stream, first).stop
    for at in range(stream.offsets[first], stream.offsets[stop]):
        other = stream.words[at] if stream.mask[at] else id
        if other != id and leads_on(definition(stream, other)):
            add_link(reach, other, belongs_in_interface(stream, definition(stream, other)))
    return 0


cdef inline bint leads_on(const uint32_t* instruction) noexcept nogil:
    if instruction == NULL:
        return False
    if is_variable(opcode_of(instruction)):
        return instruction[3] != spv.StorageClass_Function
    return opcode_of(instruction) in (
        spv.OpFunction, spv.OpSpecConstantOp, spv.OpConstantComposite, spv.OpSpecConstantComposite
    )


cdef inline bint belongs_in_interface(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    if not is_variable(opcode_of(instruction)):
        return False
    return stream.words[VERSION_WORD] >= 0x10400 or instruction[3] in (spv.StorageClass_Input, spv.StorageClass_Output)

# Remove the members of buffers' structs that no access chain leads to. The others keep their offsets, so the host
# need not change. A struct that is used in any other way, such as being loaded, stays whole.

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memmove, memset

from spvfast._native.analysis.effects cimport is_debug_instruction
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.types cimport is_a, member_count, part_of, pointee_of, read_integer, type_of
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in, put_word, put_words
from spvfast._native.base.scratch cimport Scratch, zeroed_bytes, zeroed_words
from spvfast._native.binary.encode cimport copy_instruction
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport Stream, definition, instruction_at, length_of, marks_of, opcode_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport describes_member, result_word
from spvfast._native.optimize.context cimport is_access_chain


cdef struct Members:
    Stream* stream
    uint8_t* is_whole       # Per type.
    uint32_t* first         # Per struct that has offsets: 1 + where its members start in `numbers`.
    WordBuffer numbers      # Per member: at first whether it is used, and then 1 + its new number, or 0.
    WordBuffer constants    # Per number: the id of a 32-bit integer constant with that value, or 0.
    WordBuffer added        # The declarations of those that are new.
    uint32_t next_id


cdef inline int remove_dead_members(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef Members members = Members(
        stream, zeroed_bytes(scratch, stream.id_limit), zeroed_words(scratch, stream.id_limit), buffer_in(scratch),
        buffer_in(scratch), buffer_in(scratch), stream.id_limit,
    )
    cdef uint32_t index, stop = next_function(stream, 0)
    if not _find_structs(&members, stop):
        return 0
    for index in range(first_declaration(stream), stream.count):
        _note_uses(&members, instruction_at(stream, index))
    return _rewrite(&members, stop) if _renumber(&members, stop) else 0


cdef inline bint _find_structs(Members* members, uint32_t stop) except -1 nogil:
    cdef const uint32_t* words
    cdef uint32_t index, count
    for index in range(stop):
        words = instruction_at(members.stream, index)
        if opcode_of(words) in (spv.OpDecorationGroup, spv.OpTypeStructContinuedINTEL):
            return False
        if opcode_of(words) == spv.OpMemberDecorate and words[3] == spv.Decoration_Offset:
            count = member_count(definition(members.stream, words[1]))
            if count and not members.first[words[1]]:
                members.first[words[1]] = <uint32_t>members.numbers.count + 1
                memset(append(&members.numbers, count), 0, 4 * count)
    return members.numbers.count != 0


# Where `numbers` has this member, or NULL.
cdef inline uint32_t* _entry(const Members* members, uint32_t type, uint64_t member) noexcept nogil:
    if not members.first[type] or member >= member_count(definition(members.stream, type)):
        return NULL
    return members.numbers.words + members.first[type] - 1 + member


cdef inline int _note_uses(Members* members, const uint32_t* words) except -1 nogil:
    cdef const Stream* stream = members.stream
    cdef uint32_t word, opcode = opcode_of(words)
    cdef bint is_path = is_access_chain(opcode) or opcode == spv.OpArrayLength
    if opcode in (spv.OpTypeStruct, spv.OpTypeArray, spv.OpTypeRuntimeArray) or is_debug_instruction(stream, words):
        return 0
    if opcode == spv.OpTypePointer and words[2] in (
        spv.StorageClass_Uniform, spv.StorageClass_StorageBuffer, spv.StorageClass_PushConstant,
        spv.StorageClass_PhysicalStorageBuffer,
    ):
        return 0
    for word in range(1, length_of(words)):
        if marks_of(stream, words)[word] and word != result_word(opcode) and not (is_path and word == 3):
            members.is_whole[words[word]] = True
            members.is_whole[pointee_of(definition(stream, type_of(stream, words[word])))] = True
    return _follow_path(members, words, NULL) if is_path else 0


# Mark the members that an access chain or an OpArrayLength names; or give them their new numbers in a copy of it.
cdef inline int _follow_path(Members* members, const uint32_t* words, uint32_t* copy) except -1 nogil:
    cdef const Stream* stream = members.stream
    cdef uint32_t word, type = pointee_of(definition(stream, type_of(stream, words[3])))
    cdef bint has_literal = opcode_of(words) == spv.OpArrayLength
    cdef uint64_t index
    cdef uint32_t* entry
    for word in range(4, length_of(words)):
        index = words[word]
        if not has_literal and not read_integer(stream, words[word], &index):
            index, members.is_whole[type if members.first[type] else 0] = 0, True
        entry = _entry(members, type, index)
        if entry != NULL and copy == NULL:
            entry[0] = True
        elif entry != NULL and entry[0] - 1 != index:
            copy[word] = entry[0] - 1 if has_literal else _constant(members, entry[0] - 1, type_of(stream, words[word]))
        type = part_of(definition(stream, type), index)
    return 0


cdef inline uint32_t _constant(Members* members, uint32_t number, uint32_t type) except 0 nogil:
    cdef uint32_t[4] words = [4 << 16 | spv.OpConstant, type, members.next_id, number]
    if number >= members.constants.count or not members.constants.words[number]:
        put_words(&members.added, words, 4)
        members.next_id += 1
        if number >= members.constants.count:
            return words[2]
        members.constants.words[number] = words[2]
    return members.constants.words[number]


# Returns whether any member goes. A type comes after its parts, so one backward sweep finds all that stay whole.
cdef inline bint _renumber(Members* members, uint32_t stop) except -1 nogil:
    cdef const uint32_t* words
    cdef uint32_t index, word
    cdef bint is_any = False
    memset(append(&members.constants, members.numbers.count), 0, 4 * members.numbers.count)
    for index in reversed(range(stop)):
        words = instruction_at(members.stream, index)
        if opcode_of(words) in (spv.OpTypeStruct, spv.OpTypeArray, spv.OpTypeRuntimeArray):
            for word in range(2, length_of(words) if members.is_whole[words[1]] else 0):
                members.is_whole[words[word]] = True
            is_any |= members.first[words[1]] != 0 and _renumber_struct(members, words)
        elif words[0] == 4 << 16 | spv.OpConstant and words[3] < members.constants.count:
            if (
                is_a(definition(members.stream, words[1]), spv.OpTypeInt)
                and definition(members.stream, words[1])[2] == 32
            ):
                members.constants.words[words[3]] = words[2]
    return is_any


cdef inline bint _renumber_struct(Members* members, const uint32_t* type) noexcept nogil:
    cdef uint32_t* numbers = _entry(members, type[1], 0)
    cdef uint32_t member, kept = 0
    for member in range(member_count(type)):
        if numbers[member] or members.is_whole[type[1]]:
            kept += 1
            numbers[member] = kept
    numbers[0] = 1 if kept == 0 else numbers[0]  # A block may not be empty.
    return max(kept, 1U) < member_count(type)


cdef inline int _rewrite(Members* members, uint32_t stop) except -1 nogil:
    cdef Stream* stream = members.stream
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef size_t declarations_end = 0
    cdef uint32_t index
    for index in range(stream.count):
        _write(members, instruction_at(stream, index), out)
        declarations_end = out.count if index < stop else declarations_end
    cdef size_t rest = out.count - declarations_end
    if members.added.count:
        append(out, members.added.count)
        memmove(out.words + out.count - rest, out.words + declarations_end, 4 * rest)
        memcpy(out.words + declarations_end, members.added.words, 4 * members.added.count)
    return rebuild(stream, members.next_id)


cdef inline int _write(Members* members, const uint32_t* words, WordBuffer* out) except -1 nogil:
    cdef uint32_t member, opcode = opcode_of(words)
    cdef const uint32_t* entry = _entry(members, words[1], words[2]) if describes_member(opcode) else NULL
    cdef size_t start = out.count
    if entry != NULL and entry[0] == 0:
        return 0
    copy_instruction(out, words)
    if entry != NULL:
        out.words[start + 2] = entry[0] - 1
    elif is_access_chain(opcode) or opcode == spv.OpArrayLength:
        _follow_path(members, words, out.words + start)
    elif opcode == spv.OpTypeStruct and members.first[words[1]]:
        out.count = start + 2
        for member in range(member_count(words)):
            if _entry(members, words[1], member)[0]:
                put_word(out, words[2 + member])
        out.words[start] = <uint32_t>(out.count - start) << 16 | spv.OpTypeStruct
    return 0

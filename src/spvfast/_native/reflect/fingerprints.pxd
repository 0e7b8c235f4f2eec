# Hashes of a stage's interface. Where two modules' hashes agree, reflection need only look at one of them.
#
# They do not depend on the numbers of ids, nor on how often or in which order the code uses a variable.

from libc.stdint cimport uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.decorations cimport (
    WHOLE, Decorations, Subject, find_subject, has_decoration, number_of, read_decorations, subject_at, subject_count,
    sum_decorations,
)
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.resources cimport is_descriptor, is_varying
from spvfast._native.analysis.types cimport is_a, part_of, pointee_of, read_integer, type_of
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_zeroed, zeroed_words
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, mix, next_slot, open_table
from spvfast._native.binary.stream cimport Stream, definition, instruction_at, length_of, marks_of, opcode_of, result_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_constant, is_variable, result_word


cdef struct Prints:
    const Stream* stream
    Decorations decorations
    uint64_t* shapes    # Per id of a declaration: its hash. Per id of a pointer: that of the members that lead there.
    uint64_t* uses      # Per id of a variable: the sum of the different ways in which code uses it.
    uint32_t* roots     # Per id: the global variable that it points into, or 0.
    Table seen          # The ways that have been counted.


cdef inline tuple take_fingerprints(const Stream* stream, Scratch* scratch):
    cdef Prints prints
    prints.stream, prints.roots = stream, zeroed_words(scratch, stream.id_limit)
    prints.shapes = <uint64_t*>allocate_zeroed(scratch, 16 * <size_t>stream.id_limit)
    prints.uses = prints.shapes + stream.id_limit
    open_table(&prints.seen, 64, scratch)
    _hash_notes(&prints, scratch)
    _hash_declarations_and_uses(&prints)
    return _summarize(&prints)


# Start each id's hash with its decorations, and the decorations and names of its members.
cdef inline int _hash_notes(Prints* prints, Scratch* scratch) except -1:
    cdef uint32_t index, word, stop = first_declaration(prints.stream)
    cdef uint64_t* weights = <uint64_t*>allocate(scratch, 8 * <size_t>stop)
    cdef const uint32_t* note
    cdef const Subject* subject
    read_decorations(prints.stream, stop, 0, &prints.decorations, scratch)
    for index in range(stop):
        note = instruction_at(prints.stream, index)
        word = min(length_of(note), 2U)
        weights[index] = _hash_of(prints, note, word, False)
        if opcode_of(note) == spv.OpMemberName:
            prints.shapes[note[1]] += weights[index]
    cdef const uint64_t* sums = sum_decorations(&prints.decorations, weights, scratch)
    for index in range(subject_count(&prints.decorations)):
        subject = subject_at(&prints.decorations, index)
        prints.shapes[subject.id] += mix(sums[index], subject.member)
    return 0


cdef inline uint64_t _hash_of(
    const Prints* prints, const uint32_t* instruction, uint32_t start, bint follows_ids
) noexcept:
    cdef const uint8_t* marks = marks_of(prints.stream, instruction)
    cdef uint64_t state = instruction[0]
    cdef uint32_t word
    for word in range(start, length_of(instruction)):
        state = mix(state, prints.shapes[instruction[word]] if follows_ids and marks[word] else instruction[word])
    return state


cdef inline int _hash_declarations_and_uses(Prints* prints) except -1:
    cdef uint32_t index, start = first_declaration(prints.stream), stop = next_function(prints.stream, start)
    cdef const uint32_t* instruction
    for index in range(start, stop):
        instruction = instruction_at(prints.stream, index)
        if result_of(instruction):
            prints.shapes[result_of(instruction)] = _hash_of(prints, instruction, 1, True)
        if is_variable(opcode_of(instruction)):
            prints.roots[instruction[2]] = instruction[2]
    for index in range(stop, prints.stream.count):
        _note_uses(prints, instruction_at(prints.stream, index))
    return 0


cdef inline int _note_uses(Prints* prints, const uint32_t* user) except -1:
    cdef const uint8_t* marks = marks_of(prints.stream, user)
    cdef uint32_t word, opcode = opcode_of(user)
    cdef uint64_t way
    for word in range(result_word(opcode) + 1, length_of(user)):
        if not marks[word] or not prints.roots[user[word]]:
            continue
        way = prints.shapes[user[word]]
        if word == 3 and opcode in (spv.OpAccessChain, spv.OpInBoundsAccessChain, spv.OpCopyObject):
            way = prints.shapes[user[2]] = _through_members(prints.stream, user, way)
            prints.roots[user[2]] = prints.roots[user[word]]
        else:
            way = mix(way, opcode << 16 | word)
        if _is_new(&prints.seen, way):
            prints.uses[prints.roots[user[word]]] += way
    return 0


cdef inline bint _is_new(Table* seen, uint64_t way) except -1:
    cdef uint32_t value = <uint32_t>(way >> 32) | 1
    cdef Slot* slot = first_slot(seen, <uint32_t>way)
    while slot.value and slot.value != value:
        slot = next_slot(seen, slot, <uint32_t>way)
    if slot.value:
        return False
    fill_slot(seen, slot, <uint32_t>way, value)
    return True


# Reflection tells apart the members of a struct, but not the elements of an array.
cdef inline uint64_t _through_members(const Stream* stream, const uint32_t* chain, uint64_t state) noexcept:
    cdef const uint32_t* type = definition(stream, pointee_of(definition(stream, type_of(stream, chain[3]))))
    cdef uint64_t index = 0
    cdef uint32_t word
    for word in range(4, length_of(chain)):
        if not is_a(type, spv.OpTypeStruct) or not read_integer(stream, chain[word], &index):
            index = 0
        state = mix(state, index)
        type = definition(stream, part_of(type, index))
    return state


cdef inline tuple _summarize(const Prints* prints):
    cdef const Decorations* decorations = &prints.decorations
    cdef const uint32_t* instruction
    cdef const Subject* subject
    cdef uint64_t stage = 0
    cdef uint32_t index, id
    resources = []
    for index in range(next_function(prints.stream, 0)):
        instruction = instruction_at(prints.stream, index)
        id = result_of(instruction)
        if opcode_of(instruction) in (spv.OpExecutionMode, spv.OpExecutionModeId):
            stage += _hash_of(prints, instruction, 2, True)
        elif not is_variable(opcode_of(instruction)):
            if is_constant(opcode_of(instruction)) and has_decoration(decorations, id, spv.Decoration_BuiltIn):
                stage += prints.shapes[id]
        elif is_varying(instruction):
            stage += mix(prints.shapes[id], prints.uses[id])
        elif instruction[3] == spv.StorageClass_PushConstant:
            resources.append((None, prints.shapes[id], prints.uses[id]))
        elif is_descriptor(decorations, instruction):
            subject = find_subject(decorations, id, WHOLE)
            slot = (
                number_of(decorations, subject, spv.Decoration_DescriptorSet, 0),
                number_of(decorations, subject, spv.Decoration_Binding, 0),
            )
            resources.append((slot, prints.shapes[id], prints.uses[id]))
    return stage, resources

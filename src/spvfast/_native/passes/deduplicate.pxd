# Find declarations that are equal, and make one stand for the others. Deduplicate and the linker share this.
#
# Declarations are interned in order, their operands replaced by stand-ins. Recursive types refer forward to a pointer,
# whose stand-in is not known yet. In a module that has them, all pointer types are first guessed to be equal, and each
# further round tells apart what the round before proved different, until nothing changes.

from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from spvfast._native.analysis.alike cimport first_alike
from spvfast._native.analysis.decorations cimport (
    WITH_NAMES, Decorations, Subject, decoration_word, has_decoration, read_decorations, subject_at, subject_count,
    sum_decorations,
)
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.resources cimport is_built_in_variable
from spvfast._native.analysis.types cimport type_of
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_zeroed, release
from spvfast._native.base.table cimport (
    Slot, Table, clear_table, fill_slot, first_slot, mix, next_slot, open_lean_table, set_word,
)
from spvfast._native.binary.lists cimport GROUPS, prune_lists
from spvfast._native.binary.rewrite cimport drop_instructions, own_stream, substitute_ids
from spvfast._native.binary.stream cimport (
    Stream, definition, definition_of, instruction_at, length_of, opcode_at, opcode_of, result_of, result_type_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport (
    applies_group, group_of, has_subject, is_constant, is_continuation, is_type, result_word,
)


cdef enum:
    NAMES_MATTER = 1        # Declarations with different names or member names stay apart.
    MERGE_BUILT_INS = 2     # Inputs and outputs that are the same built-in become one.


cdef struct Merging:
    uint32_t* stand_ins     # Per id: the id that takes its place, which is itself if it stays.
    uint8_t* dropped        # Per instruction: 1 if it goes.


cdef enum:
    # If telling types apart takes more rounds than this, recursive ones are left unmerged: the time stays linear.
    _MOST_ROUNDS = 32
    _DECORATION_DEPTH = 4


cdef struct Search:
    const Stream* stream
    uint32_t options
    uint32_t start, end     # The indices of the first declaration and of the first function.
    uint32_t* stand_ins
    uint32_t* guesses       # Per id: the class that a pointer type counts as in this round. NULL if not guessing.
    # Per id: the sum of the 64-bit hashes of its decorations. Order and decoration groups make no difference to it.
    uint64_t* fingerprints
    Decorations decorations
    Scratch* scratch
    uint8_t* dropped
    Table seen
    bint has_id_operands    # Some decoration does.


# The first of equal declarations stands in for the rest. The mask must hold every id: see `require_known_ids`.
cdef inline int find_duplicates(
    const Stream* stream, uint32_t options, Merging* merging, Scratch* scratch
) except -1 nogil:
    cdef Search search
    cdef uint32_t id
    search.stream, search.options, search.scratch = stream, options, scratch
    search.start = first_declaration(stream)
    search.end = next_function(stream, search.start)
    search.stand_ins = merging.stand_ins = <uint32_t*>allocate(scratch, 4 * <size_t>stream.id_limit)
    search.dropped = merging.dropped = <uint8_t*>allocate_zeroed(scratch, stream.count)
    search.guesses = NULL
    search.fingerprints = <uint64_t*>allocate_zeroed(scratch, 8 * <size_t>stream.id_limit)
    cdef uint32_t with_names = WITH_NAMES if options & NAMES_MATTER else 0
    read_decorations(stream, search.start, with_names, &search.decorations, scratch)
    open_lean_table(&search.seen, max(search.start, search.end - search.start) + min(search.end, 256U), scratch)
    for id in range(stream.id_limit):
        search.stand_ins[id] = id
    _drop_repeats(&search)
    _intern_all(&search, scratch)
    _drop_needless_forward_pointers(&search)
    _drop_repeats_by_id(&search)
    return 0


# Merging what a decoration names, such as the constant of an ArrayStrideIdEXT, may make more types equal.
cdef inline int _intern_all(Search* search, Scratch* scratch) except -1 nogil:
    cdef size_t ids = search.stream.id_limit
    cdef uint32_t* guesses = <uint32_t*>allocate(scratch, 4 * ids) if _has_forward_pointers(search) else NULL
    cdef uint32_t passes = 0
    search.has_id_operands = False
    while passes == 0 or (search.has_id_operands and passes < _DECORATION_DEPTH):
        if passes:
            memset(search.fingerprints, 0, 8 * ids)
        _take_fingerprints(search)
        if guesses == NULL:
            _intern_declarations(search)
        else:
            _intern_recursive(search, guesses)
        passes += 1
    return 0


# What one word of an instruction counts as, when instructions are compared.
cdef inline uint32_t _key_word(const Search* search, uint32_t index, uint32_t word) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t at = stream.offsets[index] + word, value = stream.words[at]
    if not stream.mask[at]:
        return value
    if stream.definitions[value] == index + 1:
        return 0 if word == result_word(opcode_at(stream, index)) else value
    if search.guesses != NULL and definition_of(stream, value, spv.OpTypePointer) != NULL:
        return search.guesses[value]
    # A later declaration's stand-in would change while this instruction is in the table.
    return value if stream.definitions[value] > index and index >= search.start else search.stand_ins[value]


# The index of the first instruction that is equal to this one.
cdef inline int64_t _intern(Search* search, uint32_t index) except -1 nogil:
    cdef const uint32_t* instruction = instruction_at(search.stream, index)
    cdef uint64_t state = search.fingerprints[result_of(instruction)]
    cdef uint32_t word
    for word in range(length_of(instruction)):
        state = mix(state, _key_word(search, index, word))
    cdef Slot* slot = first_slot(&search.seen, <uint32_t>state)
    while slot.value and not _are_equal(search, slot.value - 1, index):
        slot = next_slot(&search.seen, slot, <uint32_t>state)
    if slot.value:
        return slot.value - 1
    fill_slot(&search.seen, slot, <uint32_t>state, index + 1)
    return index


cdef inline bint _are_equal(const Search* search, uint32_t first, uint32_t second) noexcept nogil:
    cdef const uint32_t* left = instruction_at(search.stream, first)
    cdef const uint32_t* right = instruction_at(search.stream, second)
    cdef uint32_t word
    if left[0] != right[0] or search.fingerprints[result_of(left)] != search.fingerprints[result_of(right)]:
        return False
    for word in range(1, length_of(left)):
        if _key_word(search, first, word) != _key_word(search, second, word):
            return False
    return True


cdef inline int _drop_repeats(Search* search) except -1 nogil:
    cdef uint32_t index, opcode
    for index in range(search.start):
        opcode = opcode_at(search.stream, index)
        if opcode in (spv.OpCapability, spv.OpExtension, spv.OpSourceExtension) or (
            group_of(opcode) == spv.Class_Annotation and opcode != spv.OpDecorationGroup
        ):
            search.dropped[index] = first_alike(&search.seen, search.stream, index) != index
    return 0


# Decorations that became the same when their operands were merged.
cdef inline int _drop_repeats_by_id(Search* search) except -1 nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index
    clear_table(&search.seen)
    for index in range(search.start):
        instruction = instruction_at(search.stream, index)
        if opcode_of(instruction) == spv.OpDecorateId and search.stand_ins[instruction[1]] == instruction[1]:
            search.dropped[index] = _intern(search, index) != index
    return 0


cdef inline int _take_fingerprints(Search* search) except -1 nogil:
    cdef uint64_t* hashes = <uint64_t*>allocate_zeroed(search.scratch, 8 * <size_t>search.start)
    cdef const uint32_t* instruction
    cdef const Subject* subject
    cdef uint32_t i
    for i in range(search.start):
        instruction = instruction_at(search.stream, i)
        if group_of(opcode_of(instruction)) == spv.Class_Annotation and not search.dropped[i]:
            if not applies_group(opcode_of(instruction)):
                hashes[i] = _hash_from(search, i, decoration_word(instruction), 0)
    cdef uint64_t* sums = sum_decorations(&search.decorations, hashes, search.scratch)
    for i in range(subject_count(&search.decorations)):
        subject = subject_at(&search.decorations, i)
        if subject.name:
            sums[i] += _hash_from(search, subject.name - 1, 2, spv.OpName)
        search.fingerprints[subject.id] += mix(subject.member, sums[i]) if sums[i] else 0
    release(search.scratch, hashes)
    release(search.scratch, sums)
    return 0


cdef inline uint64_t _hash_from(Search* search, uint32_t index, uint32_t start, uint32_t seed) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint64_t state = mix(0, seed)
    cdef uint32_t at
    for at in range(stream.offsets[index] + start, stream.offsets[index + 1]):
        state = mix(state, search.stand_ins[stream.words[at]] if stream.mask[at] else stream.words[at])
        search.has_id_operands |= stream.mask[at]
    return state


cdef inline bint _has_forward_pointers(const Search* search) noexcept nogil:
    cdef uint32_t index
    for index in range(search.start, search.end):
        if opcode_at(search.stream, index) == spv.OpTypeForwardPointer:
            return True
    return False


cdef inline int _intern_recursive(Search* search, uint32_t* guesses) except -1 nogil:
    cdef uint32_t rounds = 0
    cdef bint is_stable = False
    search.guesses = <uint32_t*>memset(guesses, 0, 4 * <size_t>search.stream.id_limit)
    while rounds < _MOST_ROUNDS and not is_stable:
        _intern_declarations(search)
        is_stable = not _revise_guesses(search)
        rounds += 1
    search.guesses = NULL
    return 0 if is_stable else _intern_declarations(search)


# False if they were right.
cdef inline bint _revise_guesses(Search* search) noexcept nogil:
    cdef bint changed = False
    cdef uint32_t id
    for id in range(search.stream.id_limit):
        changed |= search.guesses[id] != search.stand_ins[id]
        search.guesses[id] = search.stand_ins[id]
    return changed


cdef inline int _intern_declarations(Search* search) except -1 nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t index, first
    clear_table(&search.seen)
    for index in range(search.end):
        if _casts_to_its_own_type(search, instruction_at(stream, index)):
            search.stand_ins[instruction_at(stream, index)[2]] = search.stand_ins[instruction_at(stream, index)[4]]
        elif _can_merge(search, index):
            first = <uint32_t>_intern(search, index)
            search.stand_ins[result_of(instruction_at(stream, index))] = result_of(instruction_at(stream, first))
    return 0


# A constant cannot be an OpCopyObject, so its operand has to take its place.
cdef inline bint _casts_to_its_own_type(const Search* search, const uint32_t* instruction) noexcept nogil:
    if opcode_of(instruction) != spv.OpSpecConstantOp or instruction[3] != spv.OpBitcast:
        return False
    cdef const uint32_t* operand = definition(search.stream, instruction[4])
    if operand == NULL or operand >= instruction or search.fingerprints[instruction[2]]:
        return False
    return search.stand_ins[result_type_of(operand)] == search.stand_ins[instruction[1]]


cdef inline bint _can_merge(const Search* search, uint32_t index) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(search.stream, index)
    cdef uint32_t opcode = opcode_of(instruction)
    if not result_word(opcode) or (index + 1 < search.end and is_continuation(opcode_at(search.stream, index + 1))):
        return False
    if opcode == spv.OpVariable:
        return search.options & MERGE_BUILT_INS and is_built_in_variable(&search.decorations, instruction)
    if opcode in (spv.OpSpecConstant, spv.OpSpecConstantTrue, spv.OpSpecConstantFalse, spv.OpSpecConstantDataKHR):
        # Without a SpecId it may yet be given one.
        return has_decoration(&search.decorations, instruction[2], spv.Decoration_SpecId)
    return is_constant(opcode) or is_type(opcode) or opcode in (spv.OpExtInstImport, spv.OpUndef)


# A pointer type needs only one, and only before its definition.
cdef inline int _drop_needless_forward_pointers(Search* search) except -1 nogil:
    cdef uint32_t index, pointer
    clear_table(&search.seen)
    for index in range(search.end):
        if opcode_at(search.stream, index) == spv.OpTypeForwardPointer:
            pointer = search.stand_ins[instruction_at(search.stream, index)[1]]
            search.dropped[index] = (
                set_word(&search.seen, pointer, True) or search.stream.definitions[pointer] - 1U < index
            )
    return 0


# Carry it out; the caller may have added to both tables. No stand-in may have a stand-in itself. The definition of an
# id that has one goes, and names and decorations go with their targets.
cdef inline int merge(Stream* stream, Merging* merging, Scratch* scratch) except -1 nogil:
    cdef uint8_t* stays = <uint8_t*>allocate(scratch, stream.id_limit)
    cdef bint any_merged = _settle_ids(stream, merging, stays)
    cdef bint has_groups = _drop_annotations(stream, merging.dropped, stays)
    drop_instructions(stream, merging.dropped)
    if not any_merged:
        return 0
    own_stream(stream)
    if has_groups:
        prune_lists(stream, stays, GROUPS)
    substitute_ids(stream, merging.stand_ins)
    _simplify_conversions(stream)
    return 0


# Drop what has a stand-in, and note which ids stay. False if all do.
cdef inline bint _settle_ids(const Stream* stream, Merging* merging, uint8_t* stays) noexcept nogil:
    cdef uint32_t id, place
    cdef bint any_gone = False
    memset(stays, True, stream.id_limit)
    for id in range(stream.id_limit):
        place = stream.definitions[id]
        if place and (merging.stand_ins[id] != id or merging.dropped[place - 1]):
            any_gone = merging.dropped[place - 1] = True
            stays[id] = False
    return any_gone


# Returns whether there are group decorations.
cdef inline bint _drop_annotations(const Stream* stream, uint8_t* dropped, const uint8_t* stays) noexcept nogil:
    cdef uint32_t index, opcode
    cdef bint has_groups = False
    for index in range(next_function(stream, 0)):
        opcode = opcode_at(stream, index)
        if has_subject(opcode):
            dropped[index] |= not stays[instruction_at(stream, index)[1]]
            has_groups |= applies_group(opcode)
    return has_groups


# OpCopyLogical and OpBitcast must change the type, so between types that have become one they are copies.
cdef inline void _simplify_conversions(Stream* stream) noexcept nogil:
    cdef uint32_t* instruction
    cdef uint32_t index
    for index in range(stream.count):
        instruction = stream.words + stream.offsets[index]
        if (
            opcode_of(instruction) in (spv.OpCopyLogical, spv.OpBitcast)
            and type_of(stream, instruction[3]) == instruction[1]
        ):
            instruction[0] = length_of(instruction) << 16 | spv.OpCopyObject

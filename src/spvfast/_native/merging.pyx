"""Merge equal types, constants and decorations.

Declarations are interned in order, their operands replaced by stand-ins. Recursive types refer forward to a pointer,
whose stand-in is not known yet. In a module that has them, all pointer types are first guessed to be equal, and each
further round tells apart what the round before proved different, until nothing changes.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memset

from spvfast._native cimport constants as spv
from spvfast._native.buffer cimport BOUND_WORD
from spvfast._native.chain cimport NativePass
from spvfast._native.effects cimport is_continuation
from spvfast._native.grammar cimport group_of, result_word
from spvfast._native.index_set cimport IndexSet, clear_set, create_set, first_place, mix, next_place
from spvfast._native.layout cimport GLOBALS, is_type, section_of
from spvfast._native.prune cimport GROUPS, prune_lists
from spvfast._native.rewrite cimport drop_instructions, own_stream, renumber, require_known_ids
from spvfast._native.scratch cimport allocate, allocate_zeroed
from spvfast._native.stream cimport (
    definition, definition_of, instruction_at, length_of, opcode_at, opcode_of, result_of, result_type_of, source_id,
)


cdef enum:
    # If telling types apart takes more rounds than this, recursive ones are left unmerged: the time stays linear.
    MOST_ROUNDS = 32
    DECORATION_DEPTH = 4


cdef enum:
    BUILT_IN = 1
    HAS_SPEC_ID = 2
    DECLARED_FORWARD = 4


cdef struct Search:
    const Stream* stream
    uint32_t options
    uint32_t start, end     # The indices of the first declaration and of the first function.
    uint32_t* stand_ins
    uint32_t* guesses       # Per id: the class that a pointer type counts as in this round. NULL if not guessing.
    # Per id: the sum of the 64-bit hashes of its decorations. Order and decoration groups make no difference to it.
    uint64_t* fingerprints
    uint8_t* traits
    uint8_t* dropped
    IndexSet seen
    bint has_id_operands    # Some decoration does.


cdef class Deduplicate(NativePass):
    """Merge equal types, constants and imports, and remove repeated decorations, capabilities and extensions.

    Decorations are part of a type or constant. Names are not, and the first declaration's stay, unless `keep_names`
    is set: then declarations with different names or member names stay apart, so reflection reports the same.
    """

    cdef uint32_t options

    def __init__(self, *, keep_names=False):
        self.options = NAMES_MATTER if keep_names else 0
        super().__init__(keep_names=bool(keep_names))

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Merging merging
        require_known_ids(stream, "Deduplicate")
        find_duplicates(stream, self.options, &merging, scratch)
        return merge(stream, &merging, scratch)


cdef int find_duplicates(const Stream* stream, uint32_t options, Merging* merging, Scratch* scratch) except -1 nogil:
    cdef Search search
    cdef uint32_t id
    search.stream, search.options, search.end = stream, options, first_function(stream)
    search.start = first_declaration(stream, search.end)
    search.stand_ins = merging.stand_ins = <uint32_t*>allocate(scratch, 4 * <size_t>stream.id_limit)
    search.dropped = merging.dropped = <uint8_t*>allocate_zeroed(scratch, stream.count)
    search.guesses = NULL
    search.fingerprints = <uint64_t*>allocate_zeroed(scratch, 8 * <size_t>stream.id_limit)
    search.traits = <uint8_t*>allocate_zeroed(scratch, stream.id_limit)
    create_set(&search.seen, search.end, scratch)
    for id in range(stream.id_limit):
        search.stand_ins[id] = id
    drop_repeats(&search)
    intern_all(&search, scratch)
    drop_needless_forward_pointers(&search)
    drop_repeats_by_id(&search)
    return 0


cdef int intern_all(Search* search, Scratch* scratch) except -1 nogil:
    """Merging what a decoration names, such as the constant of an ArrayStrideIdEXT, may make more types equal."""
    cdef size_t ids = search.stream.id_limit
    cdef uint32_t* guesses = <uint32_t*>allocate(scratch, 4 * ids) if has_forward_pointers(search) else NULL
    cdef uint32_t passes = 0
    search.has_id_operands = False
    while passes == 0 or (search.has_id_operands and passes < DECORATION_DEPTH):
        if passes:
            memset(search.fingerprints, 0, 8 * ids)
        take_fingerprints(search)
        if guesses == NULL:
            intern_declarations(search)
        else:
            intern_recursive(search, guesses)
        passes += 1
    return 0


cdef uint32_t first_function(const Stream* stream) noexcept nogil:
    cdef uint32_t index = 0
    while index < stream.count and opcode_at(stream, index) != spv.OpFunction:
        index += 1
    return index


cdef uint32_t first_declaration(const Stream* stream, uint32_t end) noexcept nogil:
    cdef uint32_t index = 0
    while index < end and section_of(instruction_at(stream, index)) < GLOBALS:
        index += 1
    return index


cdef inline uint32_t key_word(const Search* search, uint32_t index, uint32_t word) noexcept nogil:
    """What one word of an instruction counts as, when instructions are compared."""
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


cdef uint32_t intern(Search* search, uint32_t index) noexcept nogil:
    """The index of the first instruction that is equal to this one."""
    cdef const uint32_t* instruction = instruction_at(search.stream, index)
    cdef uint64_t state = search.fingerprints[result_of(instruction)]
    cdef uint32_t word
    for word in range(length_of(instruction)):
        state = mix(state, key_word(search, index, word))
    cdef uint32_t* place = first_place(&search.seen, state)
    while place[0] and not are_equal(search, place[0] - 1, index):
        place = next_place(&search.seen, place)
    place[0] = place[0] or index + 1
    return place[0] - 1


cdef bint are_equal(const Search* search, uint32_t first, uint32_t second) noexcept nogil:
    cdef const uint32_t* left = instruction_at(search.stream, first)
    cdef const uint32_t* right = instruction_at(search.stream, second)
    cdef uint32_t word
    if left[0] != right[0] or search.fingerprints[result_of(left)] != search.fingerprints[result_of(right)]:
        return False
    for word in range(1, length_of(left)):
        if key_word(search, first, word) != key_word(search, second, word):
            return False
    return True


cdef void drop_repeats(Search* search) noexcept nogil:
    cdef uint32_t index, opcode
    for index in range(search.start):
        opcode = opcode_at(search.stream, index)
        if opcode in (spv.OpCapability, spv.OpExtension, spv.OpSourceExtension) or (
            group_of(opcode) == spv.Class_Annotation and opcode != spv.OpDecorationGroup
        ):
            search.dropped[index] = intern(search, index) != index


cdef void drop_repeats_by_id(Search* search) noexcept nogil:
    """Decorations that became the same when their operands were merged."""
    cdef const uint32_t* instruction
    cdef uint32_t index
    clear_set(&search.seen)
    for index in range(search.start):
        instruction = instruction_at(search.stream, index)
        if opcode_of(instruction) == spv.OpDecorateId and search.stand_ins[instruction[1]] == instruction[1]:
            search.dropped[index] = intern(search, index) != index


cdef void take_fingerprints(Search* search) noexcept nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index, opcode
    for index in range(search.start):
        instruction = instruction_at(search.stream, index)
        opcode = opcode_of(instruction)
        if search.dropped[index] or opcode == spv.OpDecorationGroup:
            continue
        if opcode in (spv.OpGroupDecorate, spv.OpGroupMemberDecorate):
            add_group(search, instruction)
        elif opcode in (spv.OpMemberDecorate, spv.OpMemberDecorateString, spv.OpMemberDecorateIdEXT):
            search.fingerprints[instruction[1]] += hash_from(search, index, 3, 0) * member_factor(instruction[2])
        elif group_of(opcode) == spv.Class_Annotation:
            search.fingerprints[instruction[1]] += hash_from(search, index, 2, 0)
            search.traits[instruction[1]] |= BUILT_IN if instruction[2] == spv.Decoration_BuiltIn else 0
            search.traits[instruction[1]] |= HAS_SPEC_ID if instruction[2] == spv.Decoration_SpecId else 0
        elif opcode in (spv.OpName, spv.OpMemberName) and search.options & NAMES_MATTER:
            search.fingerprints[instruction[1]] += hash_from(search, index, 2, instruction[0])


cdef void add_group(Search* search, const uint32_t* instruction) noexcept nogil:
    cdef uint32_t word, group = instruction[1]
    if opcode_of(instruction) == spv.OpGroupDecorate:
        for word in range(2, length_of(instruction)):
            search.fingerprints[instruction[word]] += search.fingerprints[group]
            search.traits[instruction[word]] |= search.traits[group]
    else:
        for word in range(2, length_of(instruction), 2):
            search.fingerprints[instruction[word]] += search.fingerprints[group] * member_factor(instruction[word + 1])


cdef inline uint64_t hash_from(Search* search, uint32_t index, uint32_t start, uint32_t seed) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint64_t state = mix(0, seed)
    cdef uint32_t at
    for at in range(stream.offsets[index] + start, stream.offsets[index + 1]):
        state = mix(state, search.stand_ins[stream.words[at]] if stream.mask[at] else stream.words[at])
        search.has_id_operands |= stream.mask[at]
    return state


cdef inline uint64_t member_factor(uint32_t member) noexcept nogil:
    """A factor, so that a group's whole sum can be applied to a member at once."""
    return mix(1, member) | 1


cdef bint has_forward_pointers(const Search* search) noexcept nogil:
    cdef uint32_t index
    for index in range(search.start, search.end):
        if opcode_at(search.stream, index) == spv.OpTypeForwardPointer:
            return True
    return False


cdef void intern_recursive(Search* search, uint32_t* guesses) noexcept nogil:
    cdef uint32_t rounds = 0
    cdef bint is_stable = False
    search.guesses = <uint32_t*>memset(guesses, 0, 4 * <size_t>search.stream.id_limit)
    while rounds < MOST_ROUNDS and not is_stable:
        intern_declarations(search)
        is_stable = not revise_guesses(search)
        rounds += 1
    search.guesses = NULL
    if not is_stable:
        intern_declarations(search)


cdef bint revise_guesses(Search* search) noexcept nogil:
    """False if they were right."""
    cdef bint changed = False
    cdef uint32_t id
    for id in range(search.stream.id_limit):
        changed |= search.guesses[id] != search.stand_ins[id]
        search.guesses[id] = search.stand_ins[id]
    return changed


cdef void intern_declarations(Search* search) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t index, first
    clear_set(&search.seen)
    for index in range(search.end):
        if can_merge(search, index):
            first = intern(search, index)
            search.stand_ins[result_of(instruction_at(stream, index))] = result_of(instruction_at(stream, first))


cdef bint can_merge(const Search* search, uint32_t index) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(search.stream, index)
    cdef uint32_t opcode = opcode_of(instruction), traits = search.traits[result_of(instruction)]
    if not result_word(opcode) or (index + 1 < search.end and is_continuation(opcode_at(search.stream, index + 1))):
        return False
    if opcode == spv.OpVariable:
        return search.options & MERGE_BUILT_INS and traits & BUILT_IN and instruction[3] in (
            spv.StorageClass_Input, spv.StorageClass_Output
        )
    if opcode in (spv.OpSpecConstant, spv.OpSpecConstantTrue, spv.OpSpecConstantFalse, spv.OpSpecConstantDataKHR):
        return traits & HAS_SPEC_ID  # Without one it may yet be given one.
    return (
        group_of(opcode) == spv.Class_ConstantCreation
        or opcode in (spv.OpExtInstImport, spv.OpUndef)
        or is_type(opcode)
    )


cdef void drop_needless_forward_pointers(Search* search) noexcept nogil:
    """A pointer type needs only one, and only before its definition."""
    cdef uint32_t index, pointer
    for index in range(search.end):
        if opcode_at(search.stream, index) == spv.OpTypeForwardPointer:
            pointer = search.stand_ins[instruction_at(search.stream, index)[1]]
            search.dropped[index] = (
                search.traits[pointer] & DECLARED_FORWARD != 0 or search.stream.definitions[pointer] - 1U < index
            )
            search.traits[pointer] |= DECLARED_FORWARD


cdef int merge(Stream* stream, Merging* merging, Scratch* scratch) except -1 nogil:
    cdef uint8_t* stays = <uint8_t*>allocate(scratch, stream.id_limit)
    cdef uint32_t id
    cdef bint any_merged = settle_ids(stream, merging, stays)
    cdef bint has_groups = drop_annotations(stream, merging.dropped, stays)
    drop_instructions(stream, merging.dropped, scratch)
    if not any_merged:
        return 0
    own_stream(stream)
    if has_groups:
        prune_lists(stream, stays, GROUPS)
    simplify_logical_copies(stream, merging.stand_ins)
    for id in range(stream.id_limit):
        merging.stand_ins[id] = source_id(stream, merging.stand_ins[id])
    return renumber(stream, merging.stand_ins, stream.words[BOUND_WORD])


cdef bint settle_ids(const Stream* stream, Merging* merging, uint8_t* stays) noexcept nogil:
    """Drop what has a stand-in, and note which ids stay. False if all do."""
    cdef uint32_t id, place
    cdef bint any_gone = False
    memset(stays, True, stream.id_limit)
    for id in range(stream.id_limit):
        place = stream.definitions[id]
        if place and (merging.stand_ins[id] != id or merging.dropped[place - 1]):
            any_gone = merging.dropped[place - 1] = True
            stays[id] = False
    return any_gone


cdef bint drop_annotations(const Stream* stream, uint8_t* dropped, const uint8_t* stays) noexcept nogil:
    """Returns whether there are group decorations."""
    cdef uint32_t index, opcode
    cdef bint has_groups = False
    for index in range(first_function(stream)):
        opcode = opcode_at(stream, index)
        if opcode in (spv.OpName, spv.OpMemberName) or group_of(opcode) == spv.Class_Annotation:
            dropped[index] |= not stays[instruction_at(stream, index)[1]]
            has_groups |= opcode in (spv.OpGroupDecorate, spv.OpGroupMemberDecorate)
    return has_groups


cdef void simplify_logical_copies(Stream* stream, const uint32_t* stand_ins) noexcept nogil:
    """OpCopyLogical must change the type, so between types that become one it is OpCopyObject."""
    cdef const uint32_t* copied
    cdef uint32_t* instruction
    cdef uint32_t index
    for index in range(stream.count):
        instruction = stream.words + stream.offsets[index]
        if opcode_of(instruction) == spv.OpCopyLogical:
            copied = definition(stream, stand_ins[instruction[3]])
            if copied != NULL and stand_ins[result_type_of(copied)] == stand_ins[instruction[1]]:
                instruction[0] = length_of(instruction) << 16 | spv.OpCopyObject

# Which stores and calls a stage needs, given what the next stage reads, and which of its inputs those need in turn.
#
# liveness.pxd keeps every store and call. Here a store is *wanted* only once something needs what it writes, and a
# call once its function has a wanted instruction whose effect outlasts the call. A wanted instruction is *needed* when
# its function is. So are the function's branches, and whatever a needed instruction uses. Order is ignored: one
# needed load of a variable wants all the stores to it.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport strcmp

from spvfast._native.analysis.effects cimport is_pure, is_pure_in_glsl, set_name_of
from spvfast._native.analysis.types cimport component_count, type_of
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word, put_word
from spvfast._native.base.scratch cimport Scratch, zeroed_bytes, zeroed_words
from spvfast._native.binary.stream cimport (
    Stream, defining_opcode, definition, definition_of, instruction_at, length_of, marks_of, opcode_of, place_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport is_debug_info_set
from spvfast._native.grammar.traits cimport is_branch, is_extended, is_line, is_merge, result_word
from spvfast._native.passes.footprints cimport (
    Footprint, Footprints, LocationSet, add_access_chain, add_locations, footprint_of, narrow, open_footprints,
    overlaps, set_footprint,
)


# What is known of an instruction.
cdef enum:
    WANTED = 1
    NEEDED = 2
    IS_CONTROL = 4      # It shapes its function.
    IS_LOCAL = 8        # It is a store to a Function variable.
    # Of a variable:
    IS_LOADED = 16
    ESCAPES = 32        # A pointer into it is used for more than loads and stores.
    IS_KEPT = 64        # It stays whoever reads it, as a built-in does.
    # Of a function:
    HAS_EFFECT = 16


cdef struct Demand:
    const Stream* stream
    Footprints footprints
    const LocationSet* read_later   # By the next stage.
    LocationSet* read               # Of this stage's inputs.
    bint any_volatile
    uint8_t* flags          # Per instruction.
    uint32_t* owners        # Per instruction in a function: the index of its OpFunction.
    # The stores to a variable, and the calls of a function, are a list that starts at its own instruction.
    uint32_t* links         # Per instruction: the index of the next in the list, or 0.
    WordBuffer newly_wanted
    WordBuffer newly_needed


# The caller sets `read_later`, `read` and `any_volatile`, and adds the inputs and outputs to the footprints.
cdef inline int open_demand(Demand* demand, const Stream* stream, Scratch* scratch) except -1 nogil:
    demand.stream, demand.flags = stream, zeroed_bytes(scratch, stream.count)
    demand.owners, demand.links = zeroed_words(scratch, stream.count), zeroed_words(scratch, stream.count)
    demand.newly_wanted = demand.newly_needed = buffer_in(scratch)
    return open_footprints(&demand.footprints, stream, scratch)


# The flags of the instruction that defines `id`, which must be defined.
cdef inline uint8_t* flags_of(const Demand* demand, uint32_t id) noexcept nogil:
    return demand.flags + place_of(demand.stream, id) - 1


# `start` is the first declaration. The caller has already called `need_id` for the entry point's function.
cdef inline int find_demand(Demand* demand, uint32_t start) except -1 nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index, owner = 0
    for index in range(start, demand.stream.count):
        instruction = instruction_at(demand.stream, index)
        owner = index if opcode_of(instruction) == spv.OpFunction else owner
        demand.owners[index] = owner
        if opcode_of(instruction) == spv.OpVariable:
            if instruction[3] in (spv.StorageClass_Function, spv.StorageClass_Private):
                set_footprint(&demand.footprints, instruction[2], Footprint(instruction[2], 0, 0, 0, 0, False))
        elif opcode_of(instruction) == spv.OpFunctionEnd:
            owner = 0
        elif owner:
            _classify(demand, index, instruction)
    while demand.newly_wanted.count or demand.newly_needed.count:
        if demand.newly_wanted.count:
            _spread_want(demand, pop_word(&demand.newly_wanted))
        else:
            _spread_need(demand, pop_word(&demand.newly_needed))
    return 0


cdef inline bint is_access_chain(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpAccessChain, spv.OpInBoundsAccessChain)


cdef inline bint is_write(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpStore, spv.OpCopyMemory)


cdef inline int _classify(Demand* demand, uint32_t index, const uint32_t* instruction) except -1 nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    if is_access_chain(opcode):
        return add_access_chain(&demand.footprints, instruction)
    if is_write(opcode):
        return _classify_write(demand, index, instruction)
    if opcode == spv.OpFunctionCall and defining_opcode(demand.stream, instruction[3]) == spv.OpFunction:
        return _link(demand, instruction[3], index)
    if is_branch(opcode) or opcode == spv.OpReturnValue:
        demand.flags[index] |= IS_CONTROL
    elif _has_effect(demand, instruction):
        _want(demand, index)
    elif opcode == spv.OpLoad:
        _classify_load(demand, instruction)
    return 0


# A vector that is loaded from an input gets the footprint of its pointer.
cdef inline void _classify_load(Demand* demand, const uint32_t* load) noexcept nogil:
    cdef const Footprint* source = footprint_of(&demand.footprints, load[3])
    if source != NULL and source.type == load[1] and definition_of(demand.stream, load[1], spv.OpTypeVector):
        if definition(demand.stream, source.variable)[3] == spv.StorageClass_Input:
            demand.footprints.numbers[load[2]] = demand.footprints.numbers[load[3]]


cdef inline bint _has_effect(const Demand* demand, const uint32_t* instruction) noexcept nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    cdef const char* name
    if is_extended(opcode):
        name = set_name_of(demand.stream, instruction)
        if name != NULL and strcmp(name, "GLSL.std.450") == 0:
            return not is_pure_in_glsl(instruction[4])
        return name == NULL or not is_debug_info_set(name)
    if opcode in (spv.OpFunction, spv.OpFunctionParameter, spv.OpLabel, spv.OpReturn, spv.OpUnreachable):
        return False
    return not (is_pure(instruction, demand.any_volatile) or is_merge(opcode) or is_line(opcode))


cdef inline int _classify_write(Demand* demand, uint32_t index, const uint32_t* write) except -1 nogil:
    cdef const Footprint* target = footprint_of(&demand.footprints, write[1])
    if target == NULL or demand.any_volatile or (length_of(write) > 3 and write[3] & ~spv.MemoryAccess_Aligned):
        return _want(demand, index)
    cdef uint32_t storage_class = definition(demand.stream, target.variable)[3]
    if storage_class == spv.StorageClass_Function:
        demand.flags[index] |= IS_LOCAL
    elif storage_class == spv.StorageClass_Output and (
        flags_of(demand, target.variable)[0] & IS_KEPT or overlaps(demand.read_later, &demand.footprints, target)
    ):
        return _want(demand, index)
    return _link(demand, target.variable, index)


cdef inline int _link(Demand* demand, uint32_t id, uint32_t index) noexcept nogil:
    cdef uint32_t head = place_of(demand.stream, id) - 1
    demand.links[index], demand.links[head] = demand.links[head], index
    return 0


cdef inline int _want(Demand* demand, uint32_t index) except -1 nogil:
    if demand.flags[index] & WANTED:
        return 0
    demand.flags[index] |= WANTED
    return put_word(&demand.newly_wanted, index)


# Give a variable or a function the flag, and the first time want all its stores or calls.
cdef inline int _want_list(Demand* demand, uint32_t head, uint8_t flag) except -1 nogil:
    cdef uint32_t index = 0 if demand.flags[head] & flag else demand.links[head]
    demand.flags[head] |= flag
    while index:
        _want(demand, index)
        index = demand.links[index]
    return 0


cdef inline int _spread_want(Demand* demand, uint32_t index) except -1 nogil:
    cdef uint32_t owner = demand.owners[index]
    if not demand.flags[index] & IS_LOCAL:
        _want_list(demand, owner, HAS_EFFECT)
    return _need(demand, index) if demand.flags[owner] & NEEDED else 0


cdef inline int _need(Demand* demand, uint32_t index) except -1 nogil:
    if demand.flags[index] & NEEDED:
        return 0
    demand.flags[index] |= NEEDED
    return put_word(&demand.newly_needed, index)


cdef inline int need_id(Demand* demand, uint32_t id) except -1 nogil:
    cdef uint32_t place = place_of(demand.stream, id)
    return _need(demand, place - 1) if place else 0


cdef inline int _spread_need(Demand* demand, uint32_t index) except -1 nogil:
    cdef const uint32_t* instruction = instruction_at(demand.stream, index)
    cdef const uint8_t* marks = marks_of(demand.stream, instruction)
    cdef uint32_t word, inner = index + 1
    if opcode_of(instruction) == spv.OpFunction:
        while inner < demand.stream.count and demand.owners[inner] == index:
            if demand.flags[inner] & (WANTED | IS_CONTROL):
                _need(demand, inner)
            inner += 1
    for word in range(result_word(opcode_of(instruction)) + 1, length_of(instruction)):
        if marks[word]:
            need_id(demand, instruction[word])
            if demand.footprints.numbers[instruction[word]]:
                _follow_use(demand, index, word)
    return 0


# A needed instruction uses a pointer that has a footprint, or a vector that was loaded from an input.
cdef inline int _follow_use(Demand* demand, uint32_t index, uint32_t word) except -1 nogil:
    cdef const uint32_t* user = instruction_at(demand.stream, index)
    cdef const Footprint* used = footprint_of(&demand.footprints, user[word])
    cdef uint32_t opcode = opcode_of(user), variable = place_of(demand.stream, used.variable) - 1
    if defining_opcode(demand.stream, user[word]) == spv.OpLoad:
        return _read_components(demand, user, word, used)
    if (is_access_chain(opcode) and word == 3) or (is_write(opcode) and word == 1):
        return 0
    if opcode != spv.OpLoad and opcode != spv.OpCopyMemory:
        demand.flags[variable] |= ESCAPES
        used = footprint_of(&demand.footprints, used.variable)
    _want_list(demand, variable, IS_LOADED)
    if instruction_at(demand.stream, variable)[3] != spv.StorageClass_Input:
        return 0
    if opcode == spv.OpLoad and demand.footprints.numbers[user[2]]:
        return 0  # Its users say which components they read.
    return add_locations(demand.read, &demand.footprints, used)


cdef inline int _read_components(
    Demand* demand, const uint32_t* user, uint32_t word, const Footprint* loaded
) except -1 nogil:
    cdef uint32_t at, first = 0, count = component_count(definition(demand.stream, loaded.type))
    cdef uint32_t start = length_of(user)  # Where the user lists the components that it takes.
    cdef bint has_read = False
    cdef Footprint component
    if opcode_of(user) == spv.OpCompositeExtract:
        start = 4
    elif opcode_of(user) == spv.OpVectorShuffle:
        start = 5
        first = component_count(definition(demand.stream, type_of(demand.stream, user[3]))) if word == 4 else 0
    for at in range(start, length_of(user)):
        if user[at] - first < count:
            component, has_read = loaded[0], True
            narrow(&demand.footprints, &component, user[at] - first)
            add_locations(demand.read, &demand.footprints, &component)
    # A swizzle names its vector twice, and takes nothing from the second.
    if has_read or (start == 5 and word == 4 and user[3] == user[4]):
        return 0
    return add_locations(demand.read, &demand.footprints, loaded)

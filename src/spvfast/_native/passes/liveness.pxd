# Which instructions a module needs.
#
# Nearly every id is defined before it is used, so one backward sweep over each reachable function, and one over the
# declarations, settles nearly everything. What they miss (values that come round a loop, recursive types, operands of
# decorations) is then revived from a stack.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memchr, memset, strcmp

from spvfast._native.analysis.decorations cimport WHOLE, find_subject
from spvfast._native.analysis.effects cimport outlives_its_subject
from spvfast._native.analysis.functions cimport Functions, find_functions, is_closed
from spvfast._native.base.buffer cimport allocate_buffer, put_word, put_words
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_zeroed
from spvfast._native.binary.stream cimport (
    Stream, definition, instruction_at, length_of, opcode_at, opcode_of, result_of, string_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport TRAITS, Traits, is_debug_info_set, is_non_semantic_set
from spvfast._native.grammar.traits cimport (
    applies_group, group_of, is_constant, is_continuation, is_extended, is_line, is_type, is_variable,
    section_of_opcode,
)
from spvfast._native.passes.liveness_roots cimport is_pinned, may_go
from spvfast._native.passes.liveness_state cimport (
    DEBUG_SET, FUNCTION, FUNCTIONS, GLSL_SET, LISTED, NON_SEMANTIC_SET, OPENCL_SET, OTHER_DECLARATIONS, Policy, Search,
    Verdict, decorations_of, is_debug_info,
)


# The traits of instructions for which marking the operands is not enough.
cdef enum:
    CAREFUL_INSIDE = spv.Trait_IS_CONTINUATION | spv.Trait_LOOKS_AHEAD
    CAREFUL_OUTSIDE = CAREFUL_INSIDE | spv.Trait_IS_EXTENDED


# The mask must hold every id: see `require_known_ids`.
cdef inline int find_live(
    const Stream* stream, const Policy* policy, Verdict* verdict, Scratch* scratch
) except -1 nogil:
    cdef Search search
    open_search(&search, stream, policy, verdict, scratch)
    cdef uint32_t id, preamble_end = read_preamble(&search)
    search.preamble_end = preamble_end
    note_functions(&search)
    while search.depth:
        search.depth -= 1
        id = search.stack[search.depth]
        sweep(&search, stream.definitions[id] - 1, search.ends[id], True)
    sweep_declarations(&search, preamble_end)
    search.sweeping = False
    revive_used(&search, preamble_end)
    settle_comments(&search)
    drop_idle_lines(&search, preamble_end)
    judge_preamble(&search, preamble_end)
    return 0


cdef inline int open_search(
    Search* search, const Stream* stream, const Policy* policy, Verdict* verdict, Scratch* scratch
) except -1 nogil:
    cdef size_t ids = stream.id_limit
    memset(search, 0, sizeof(Search))
    search.stream, search.policy, search.verdict, search.scratch = stream, policy, verdict, scratch
    search.stack = <uint32_t*>allocate(scratch, 10 * ids + stream.count)
    search.ends = search.stack + ids
    search.traits = <uint8_t*>(search.ends + ids)
    search.used = search.traits + ids
    search.dropped = search.used + ids
    search.functions = allocate_buffer(scratch)
    search.comments = allocate_buffer(scratch)
    search.sweeping = True
    memset(search.traits, 0, 2 * ids)
    memset(search.dropped, True, stream.count)
    search.used[0] = True
    verdict[0] = Verdict(search.used, search.dropped, False, False)
    return 0


cdef inline uint32_t read_preamble(Search* search) except? 0 nogil:
    """Note the traits and the roots. Returns the index of the first declaration."""
    cdef const Stream* stream = search.stream
    cdef const uint32_t* instruction
    cdef uint32_t index, opcode
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        opcode = opcode_of(instruction)
        if opcode in (spv.OpDecorate, spv.OpDecorateId):
            read_decoration(search, index, instruction)
        elif opcode == spv.OpMemberDecorate:
            search.any_volatile |= instruction[3] == spv.Decoration_Volatile
        elif opcode not in (spv.OpName, spv.OpMemberName):
            if section_of_opcode(opcode) >= spv.GLOBALS:
                return index
            read_setting(search, index, instruction)
    return stream.count


cdef inline int read_decoration(Search* search, uint32_t index, const uint32_t* instruction) except -1 nogil:
    cdef uint32_t decoration = instruction[2], last = instruction[length_of(instruction) - 1]
    search.any_volatile |= decoration == spv.Decoration_Volatile
    search.any_linkage |= decoration == spv.Decoration_LinkageAttributes
    search.constants_may_be_roots |= (decoration == spv.Decoration_SpecId) | search.any_linkage | (
        (decoration == spv.Decoration_BuiltIn) & (last == spv.BuiltIn_WorkgroupSize)
    )
    if search.stream.mask[search.stream.offsets[index + 1] - 1] and not names_counter(search, instruction):
        follow(search, instruction[1], index)
    return 0


cdef inline bint names_counter(const Search* search, const uint32_t* decorate) noexcept nogil:
    """CounterBuffer is a note for reflection, and no use of the counter."""
    return decorate[2] == spv.Decoration_CounterBuffer and not search.policy.keep_listed


cdef inline int read_setting(Search* search, uint32_t index, const uint32_t* instruction) except -1 nogil:
    cdef const uint32_t* chosen = search.policy.entry_point
    cdef uint32_t opcode = opcode_of(instruction)
    if opcode == spv.OpEntryPoint:
        if chosen == NULL or chosen == instruction:
            read_entry_point(search, index, instruction)
    elif opcode in (spv.OpExecutionMode, spv.OpExecutionModeId):
        if chosen == NULL or chosen[2] == instruction[1]:
            mark_operands(search, index)
    elif opcode == spv.OpExtInstImport:
        search.traits[instruction[1]] |= traits_of_set(string_of(instruction, 2))
    elif applies_group(opcode):
        keep_group_with_targets(search, index)
    elif opcode == spv.OpMemberDecorateIdEXT:
        follow(search, instruction[1], index)
    elif group_of(opcode) != spv.Class_Annotation:
        if opcode == spv.OpCapability:
            search.traces_by_location |= instruction[1] == spv.Capability_RayTracingNV
            search.shares_workgroup_memory |= (
                spv.Capability_WorkgroupMemoryExplicitLayoutKHR <= instruction[1]
                <= spv.Capability_WorkgroupMemoryExplicitLayout16BitAccessKHR
            )
        mark_operands(search, index)
    return 0


cdef inline void read_entry_point(Search* search, uint32_t index, const uint32_t* instruction) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t at
    search.dropped[index] = False
    search.used[instruction[2]] = True
    for at in range(stream.offsets[index] + 4, stream.offsets[index + 1]):
        search.traits[stream.words[at] * stream.mask[at]] |= LISTED


cdef inline uint8_t traits_of_set(const char* name) noexcept nogil:
    if strcmp(name, "GLSL.std.450") == 0:
        return GLSL_SET
    if strcmp(name, "OpenCL.std") == 0:
        return OPENCL_SET
    if is_debug_info_set(name):
        return DEBUG_SET
    return NON_SEMANTIC_SET if is_non_semantic_set(name) else 0


cdef inline int keep_group_with_targets(Search* search, uint32_t index) except -1 nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t at, place = stream.definitions[instruction_at(stream, index)[1]]
    for at in range(stream.offsets[index] + 2, stream.offsets[index + 1]):
        if stream.mask[at] and place:
            follow(search, stream.words[at], place - 1)
    return 0


cdef inline int follow(Search* search, uint32_t id, uint32_t index) except -1 nogil:
    if search.first_followers == NULL:
        search.first_followers = <uint32_t*>allocate_zeroed(search.scratch, 4 * <size_t>search.stream.id_limit)
        search.followers = allocate_buffer(search.scratch)
    cdef uint32_t[3] follower = [id, index, search.first_followers[id]]
    search.first_followers[id] = <uint32_t>search.followers.count + 1
    return put_words(search.followers, follower, 3)


cdef inline int note_functions(Search* search) except -1 nogil:
    """Note where each ends, and stack those that are roots."""
    cdef Functions functions
    cdef uint32_t number
    find_functions(search.stream, search.preamble_end, &functions, search.scratch)
    for number in range(functions.count):
        if is_closed(search.stream, &functions.items[number]):
            add_function(search, functions.items[number].id, functions.items[number].stop)
    return 0


cdef inline int add_function(Search* search, uint32_t id, uint32_t end) except -1 nogil:
    search.traits[id] |= FUNCTION
    search.ends[id] = end
    if search.used[id] or not search.policy.removable & FUNCTIONS or (
        search.any_linkage and is_pinned(search, find_subject(decorations_of(search), id, WHOLE))
    ):
        search.used[id] = False
        use(search, id)
    return put_word(search.functions, id)


cdef inline int sweep_declarations(Search* search, uint32_t start) except -1 nogil:
    """Sweep all that is outside functions; non-semantic instructions may stand between and after them."""
    cdef uint32_t id, stop = search.stream.count
    cdef size_t i
    for i in reversed(range(search.functions.count)):
        id = search.functions.words[i]
        sweep(search, search.ends[id], stop, False)
        stop = search.stream.definitions[id] - 1
    return sweep(search, start, stop, False)


cdef inline int sweep(Search* search, size_t start, size_t stop, bint in_function) except -1 nogil:
    cdef const uint32_t* words = search.stream.words
    cdef const uint32_t* offsets = search.stream.offsets
    cdef const uint8_t* mask = search.stream.mask
    cdef uint8_t* used = search.used
    cdef const Traits* traits = TRAITS
    cdef uint32_t opcode, word, result, careful = CAREFUL_INSIDE if in_function else CAREFUL_OUTSIDE
    cdef size_t at, end = offsets[stop], index = stop
    memset(search.dropped + start, False, stop - start)
    while index > start:
        index -= 1
        at = offsets[index]
        opcode = min(opcode_of(words + at), <uint32_t>(spv.OPCODE_COUNT - 1))
        word = traits[opcode].result_at
        result = words[at + word] & (0U - ((word != 0) & (opcode != spv.OpLabel)))
        if used[result] and not traits[opcode].flags & careful:
            mark_words(words, mask, at, end - 1, used)
        else:
            search.dropped[index] = True
            consider(search, <uint32_t>index, in_function)
        end = at
    return 0


cdef inline void mark_words(
    const uint32_t* words, const uint8_t* mask, size_t first, size_t last, uint8_t* used
) noexcept nogil:
    """Always four words, some twice if need be: a loop of the exact length would be mispredicted all the time."""
    cdef uint32_t[4] ids  # All are loaded first: some processors hold loads back behind stores of unknown address.
    cdef size_t at, step
    for step in range(4):
        at = min(first + step + 1, last)
        ids[step] = words[at] & (0U - mask[at])
    for step in range(4):
        used[ids[step]] = True
    for at in range(first + 5, last + 1):
        used[words[at] * mask[at]] = True


cdef inline void mark_operands(Search* search, uint32_t index) noexcept nogil:
    cdef const Stream* stream = search.stream
    search.dropped[index] = False
    mark_words(stream.words, stream.mask, stream.offsets[index], stream.offsets[index + 1] - 1, search.used)


cdef inline int consider(Search* search, uint32_t index, bint in_function) except -1 nogil:
    """Keep the instruction if that is called for already."""
    cdef const uint32_t* instruction = instruction_at(search.stream, index)
    cdef uint32_t opcode = opcode_of(instruction)
    if opcode == spv.OpTypeForwardPointer and not in_function:
        return follow(search, instruction[1], index)
    if is_continuation(opcode):
        use(search, result_of(instruction_at(search.stream, max(index, 1U) - 1)))
    elif (
        opcode not in (spv.OpLabel, spv.OpFunction, spv.OpFunctionParameter) and not search.used[result_of(instruction)]
    ):
        if is_extended(opcode) and is_comment(search, instruction, in_function):
            return put_word(search.comments, index)
        if may_go(search, index, in_function):
            return 0
    keep(search, index)
    return 0


cdef inline void use(Search* search, uint32_t id) noexcept nogil:
    if not search.used[id]:
        search.used[id] = True
        if not search.sweeping or search.traits[id] & FUNCTION:
            search.stack[search.depth] = id
            search.depth += 1


cdef inline void keep(Search* search, uint32_t index) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef bint is_weak = is_debug_info(search, instruction) and outlives_its_subject(instruction[4])
    cdef uint32_t at, id
    search.dropped[index] = False
    for at in range(stream.offsets[index] + 1, stream.offsets[index + 1]):
        id = stream.words[at] * stream.mask[at]
        if is_weak and not search.used[id] and is_function_or_variable(definition(stream, id)):
            search.verdict.may_have_stale_debug_info = True
        else:
            use(search, id)


cdef inline bint is_function_or_variable(const uint32_t* defining) noexcept nogil:
    return defining != NULL and (opcode_of(defining) == spv.OpFunction or is_variable(opcode_of(defining)))


cdef inline int revive_used(Search* search, uint32_t start) except -1 nogil:
    """Keep whatever turned out to be used after the sweep had passed it."""
    cdef const Stream* stream = search.stream
    cdef uint32_t id, index = next_dropped(search, start)
    cdef size_t i
    search.depth = 0  # Functions that only declarations name are found again below.
    while index < stream.count:
        id = result_of(instruction_at(stream, index))
        if id and search.used[id]:
            revive(search, id)
            drain(search)
        index = next_dropped(search, index + 1)
    if search.followers != NULL:
        for i in range(search.followers.count // 3):
            if search.used[search.followers.words[3 * i]]:
                keep_followers(search, search.followers.words[3 * i])
    return drain(search)


cdef inline uint32_t next_dropped(const Search* search, uint32_t start) noexcept nogil:
    cdef uint32_t count = search.stream.count
    if start >= count or search.dropped[start]:
        return start
    cdef const uint8_t* found = <const uint8_t*>memchr(search.dropped + start, True, count - start)
    return <uint32_t>(found - search.dropped) if found else count


cdef inline int drain(Search* search) except -1 nogil:
    while search.depth:
        search.depth -= 1
        revive(search, search.stack[search.depth])
    return 0


cdef inline int revive(Search* search, uint32_t id) except -1 nogil:
    cdef uint32_t index, place = search.stream.definitions[id]
    if place and search.dropped[place - 1]:
        keep(search, place - 1)
        if search.traits[id] & FUNCTION:
            for index in reversed(range(place, search.ends[id])):
                consider(search, index, True)
    if search.followers != NULL:
        keep_followers(search, id)
    return 0


cdef inline void keep_followers(Search* search, uint32_t id) noexcept nogil:
    cdef const uint32_t* follower
    while search.first_followers[id]:
        follower = search.followers.words + search.first_followers[id] - 1
        search.first_followers[id] = follower[2]
        if search.dropped[follower[1]]:
            keep(search, follower[1])


cdef inline bint is_comment(const Search* search, const uint32_t* extended, bint in_function) noexcept nogil:
    """Whether it only says something about other instructions, which it must not keep alive."""
    if search.traits[extended[3]] & DEBUG_SET:
        return extended[4] in (
            spv.DebugInfo_DebugDeclare, spv.DebugInfo_DebugValue, spv.NonSemanticShaderDebugInfo100_DebugEntryPoint
        )
    return not in_function and search.traits[extended[3]] & NON_SEMANTIC_SET


cdef inline int settle_comments(Search* search) except -1 nogil:
    cdef uint32_t index
    while search.comments.count:
        search.comments.count -= 1
        index = search.comments.words[search.comments.count]
        if not has_lost_its_subject(search, index):
            keep(search, index)
            drain(search)
    return 0


cdef inline bint has_lost_its_subject(const Search* search, uint32_t index) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef const uint32_t* comment = instruction_at(stream, index)
    cdef uint32_t at, id
    if is_debug_info(search, comment) and comment[4] == spv.NonSemanticShaderDebugInfo100_DebugEntryPoint:
        at = stream.offsets[index] + 5
        return length_of(comment) > 5 and not search.used[stream.words[at] * stream.mask[at]]
    for at in range(stream.offsets[index] + 5, stream.offsets[index + 1]):
        id = stream.words[at] * stream.mask[at]
        if not search.used[id] and stream.definitions[id] and not is_inert(search, definition(stream, id)):
            return True
        if search.traits[id] & FUNCTION and search.policy.entry_point != NULL and search.policy.entry_point[2] != id:
            return True  # Reflection data about a kernel that is now only called.
    return False


cdef inline bint is_inert(const Search* search, const uint32_t* defining) noexcept nogil:
    cdef uint32_t opcode = opcode_of(defining)
    if opcode == spv.OpUndef or is_constant(opcode):
        return True
    return is_type(opcode) or is_debug_info(search, defining)


cdef inline void drop_idle_lines(Search* search, uint32_t start) noexcept nogil:
    """Drop each OpLine that applies only to instructions that go."""
    cdef const Stream* stream = search.stream
    cdef uint32_t stop, first = next_dropped(search, start + 1)
    while first < stream.count:
        stop = first + 1
        while stop < stream.count and search.dropped[stop]:
            stop += 1
        if opcode_at(stream, first - 1) == spv.OpLine:
            search.dropped[first - 1] |= (
                stop == stream.count
                or opcode_at(stream, first) == spv.OpFunction
                or is_line(opcode_at(stream, stop))
            )
        first = next_dropped(search, stop)


cdef inline void judge_preamble(Search* search, uint32_t end) noexcept nogil:
    """Names and decorations go with their targets."""
    cdef const uint32_t* instruction
    cdef uint32_t index, opcode
    for index in range(end):
        instruction = instruction_at(search.stream, index)
        opcode = opcode_of(instruction)
        if opcode in (spv.OpDecorate, spv.OpMemberDecorate, spv.OpName, spv.OpMemberName):
            search.dropped[index] = not search.used[instruction[1]]
        else:
            judge_setting(search, index, instruction)
        if opcode in (spv.OpDecorate, spv.OpDecorateId) and instruction[2] == spv.Decoration_CounterBuffer:
            search.dropped[index] |= not search.used[instruction[3]]


cdef inline void judge_setting(Search* search, uint32_t index, const uint32_t* instruction) noexcept nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    if opcode == spv.OpExtInstImport:
        search.used[instruction[1]] |= not search.policy.removable & OTHER_DECLARATIONS
    if opcode == spv.OpExtInstImport or group_of(opcode) == spv.Class_Annotation:
        search.dropped[index] = not search.used[instruction[1]]
    if opcode in (spv.OpEntryPoint, spv.OpGroupDecorate, spv.OpGroupMemberDecorate) and not search.dropped[index]:
        search.verdict.has_stale_lists |= names_unused_id(search, index)


cdef inline bint names_unused_id(const Search* search, uint32_t index) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t at
    for at in range(stream.offsets[index], stream.offsets[index + 1]):
        if not search.used[stream.words[at] * stream.mask[at]]:
            return True
    return False

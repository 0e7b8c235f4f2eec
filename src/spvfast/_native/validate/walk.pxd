# The order in which a module is checked.

from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from spvfast._native.analysis.call_graph cimport CallGraph, find_calls
from spvfast._native.analysis.cfg cimport find_branch_dominators, read_flow
from spvfast._native.analysis.decorations cimport (
    DecorationWalk, Subject, WHOLE, decoration_word, next_decoration, read_decorations, subject_at, subject_count,
    walk_decorations,
)
from spvfast._native.analysis.features cimport read_features
from spvfast._native.analysis.functions cimport Function
from spvfast._native.analysis.graph cimport GraphBuilder, NO_NODE, open_graph
from spvfast._native.base.buffer cimport buffer_in
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed, free_scratch, inner_scratch, zeroed_words
from spvfast._native.base.table cimport open_table
from spvfast._native.binary.encode cimport BOUND_WORD, VERSION_WORD
from spvfast._native.binary.reader cimport Reader, first_opaque_word, open_reader
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_at, opcode_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport ENTRIES, Entry, RULES, find_entry, is_id_kind
from spvfast._native.validate.blocks cimport check_block_layouts
from spvfast._native.validate.control_flow cimport check_control_flow
from spvfast._native.validate.entry_points cimport check_entry_points, check_recursion, note_entry_points, spread_stages
from spvfast._native.validate.instructions cimport check_instructions
from spvfast._native.validate.settings cimport MAX_ID_BOUND, Settings, VULKAN
from spvfast._native.validate.state cimport (
    ALWAYS_CLEARED, Fact, HAS_ONE_BLOCK, IS_BROKEN, IS_DECORATED, IS_OUT_OF_ORDER, MOST_INSTRUCTIONS, Validator,
    add_flags, fail, row_for, spend, turn_to,
)
from spvfast._native.validate.survey cimport survey


cdef extern from * nogil:
    int rules_decoration(
        Validator* v, uint64_t target, uint64_t member, uint64_t kind, uint64_t word, uint64_t is_repeat
    ) except -1
    int rules_whole_module(Validator* v) except -1


# The findings are in `v.findings` afterwards, in no particular order.
cdef inline int check_module(
    Validator* v, const Stream* stream, const Settings* settings, Scratch* scratch
) except -1 nogil:
    cdef CallGraph calls
    _open(v, stream, settings, scratch)
    if _check_header(v) or survey(v):
        return 0
    _check_bound(v)
    _read_module(v)
    _check_globals(v)
    _find_calls(v, &calls)
    spread_stages(v, &calls)
    _check_decorations(v)
    _check_functions(v)
    check_entry_points(v, &calls)
    if settings.client == VULKAN:
        check_recursion(v, &calls)
        check_block_layouts(v)
    v.index = NO_NODE
    return rules_whole_module(v)


cdef inline int _open(Validator* v, const Stream* stream, const Settings* settings, Scratch* scratch) except -1 nogil:
    memset(v, 0, <char*>v.cleared - <char*>v)
    memcpy(v.cleared, ALWAYS_CLEARED, sizeof(v.cleared))
    if stream.may_be_opaque:
        memset(v.cleared, 0, sizeof(v.cleared))
    v.stream, v.settings, v.scratch = stream, settings, scratch
    while v.id_mask < stream.id_limit:
        v.id_mask = 2 * v.id_mask + 1
    v.facts = <Fact*>allocate_zeroed(scratch, sizeof(Fact) * (v.id_mask + 2)) + 1
    v.permits = zeroed_words(scratch, stream.id_limit + <size_t>1)
    v.permits[0] = UINT32_MAX  # Words that are no ids are looked up as 0.
    v.used_globals = v.line_lengths = v.keys = v.findings = buffer_in(scratch)
    v.index = v.block = NO_NODE
    v.steps_left = 20_000_000 + 100 * <int64_t>stream.word_count
    return open_table(&v.key_table, 48, scratch)


cdef inline int _check_header(Validator* v) except -1 nogil:
    cdef const Stream* stream = v.stream
    cdef uint32_t version = stream.words[VERSION_WORD], bound = stream.words[BOUND_WORD]
    cdef uint32_t minor = version >> 8 & 0xFF, most = v.settings.highest_minor_version
    if version & ~0xFF00U != 0x10000:
        return fail(v, "version: the header's version word, {0:hex}, is not that of any SPIR-V 1.x", version, 0, 0)
    if stream.count >= MOST_INSTRUCTIONS:
        return spend(v, <uint64_t>v.steps_left + 1)
    if minor > most:
        fail(v, "version: the module is SPIR-V 1.{0}, but this environment takes at most 1.{1}", minor, most, 0)
    if bound > v.settings.limits[<int>MAX_ID_BOUND]:
        fail(v, "limit: the bound of ids is {0}, but the limit is {1}", bound, v.settings.limits[<int>MAX_ID_BOUND], 0)
    return 0


cdef inline int _check_bound(Validator* v) except -1 nogil:
    cdef uint32_t bound = v.stream.words[BOUND_WORD]
    cdef uint32_t highest = v.stream.highest_own_id if v.stream.own_ids else v.stream.highest_id
    v.index = NO_NODE
    if highest >= bound and highest:
        return fail(v, "id-bound: the module has the id {0}, but its header's bound is {1}", highest, bound, 0)
    return 0


cdef inline int _read_module(Validator* v) except -1 nogil:
    cdef uint32_t number
    read_features(v.stream, v.declarations, &v.features)
    read_decorations(v.stream, v.declarations, 0, &v.decorations, v.scratch)
    for number in range(subject_count(&v.decorations)):
        v.facts[subject_at(&v.decorations, number).id].flags |= IS_DECORATED
    v.has_opaque_words = v.stream.may_be_opaque and _has_opaque_words(v.stream)
    note_entry_points(v)
    v.function_stages = zeroed_words(v.scratch, v.functions.count)
    v.used_starts = zeroed_words(v.scratch, v.functions.count + <size_t>1)
    v.last_users = zeroed_words(v.scratch, v.globals_stop)
    return 0


cdef inline bint _has_opaque_words(const Stream* stream) noexcept nogil:
    cdef Reader reader
    cdef uint32_t index
    open_reader(&reader, stream)
    for index in range(stream.count):
        if first_opaque_word(&reader, index) < length_of(instruction_at(stream, index)):
            return True
    return False


cdef inline int _find_calls(Validator* v, CallGraph* calls) except -1 nogil:
    cdef GraphBuilder builder
    if v.has_calls:
        return find_calls(v.stream, &v.functions, calls, v.scratch)
    open_graph(&builder, &calls.callees, v.functions.count, v.scratch)  # It has no edges, so nobody asks its order.
    return 0


cdef inline int _check_globals(Validator* v) except -1 nogil:
    cdef uint32_t index
    for index in range(v.declarations):
        if not _is_sound_annotation(v, instruction_at(v.stream, index)):
            check_instructions(v, index, index + 1, MOST_INSTRUCTIONS)
    return check_instructions(v, v.declarations, v.globals_stop, MOST_INSTRUCTIONS)


# A third of a small module is names and decorations. This passes the plain ones; the rules decide about the rest.
cdef inline bint _is_sound_annotation(const Validator* v, const uint32_t* instruction) noexcept nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    cdef const Entry* decoration
    if opcode not in (spv.OpName, spv.OpMemberName, spv.OpDecorate, spv.OpMemberDecorate) or v.stream.may_be_opaque:
        return False
    cdef const Fact* target = v.facts + instruction[1]
    cdef bint is_of_member = opcode in (spv.OpMemberName, spv.OpMemberDecorate)
    if is_of_member and (target.opcode != spv.OpTypeStruct or instruction[2] >= v.forms[target.form].count):
        return False
    if not target.at:
        return False
    if opcode < spv.OpDecorate:
        return True
    decoration = find_entry(spv.Kind_Decoration, instruction[2 + is_of_member])
    return (
        decoration != NULL and v.cleared[decoration - ENTRIES] and not row_for(decoration).enum_word
        and not is_id_kind(RULES[decoration.rules].kind)
    )


# Each decoration is judged for each of its targets, whether it is given directly or through a group.
cdef inline int _check_decorations(Validator* v) except -1 nogil:
    cdef const Subject* subject
    cdef DecorationWalk walk
    cdef uint64_t seen, bit
    cdef uint32_t number, word
    for number in range(subject_count(&v.decorations)):
        subject, seen = subject_at(&v.decorations, number), 0
        if v.facts[subject.id].flags & IS_BROKEN or v.facts[subject.id].opcode in (0, spv.OpDecorationGroup):
            continue
        walk = walk_decorations(&v.decorations, subject)
        while next_decoration(&walk):
            spend(v, 10)
            bit = <uint64_t>(walk.kind < 64 and not walk.in_group) << walk.kind % 64
            if seen & bit or not _places_member(subject, walk.kind):
                word = decoration_word(turn_to(v, walk.index))
                if rules_decoration(v, subject.id, subject.member, walk.kind, word, seen & bit):
                    add_flags(v, subject.id, IS_BROKEN)
                    break
            seen |= bit
    return 0


# Any member may have these, and they are half of all decorations. blocks.pxd checks what they say.
cdef inline bint _places_member(const Subject* subject, uint32_t kind) noexcept nogil:
    return subject.member != WHOLE and kind in (
        spv.Decoration_Offset, spv.Decoration_MatrixStride, spv.Decoration_ColMajor
    )


cdef inline int _check_functions(Validator* v) except -1 nogil:
    cdef Scratch* scratch = inner_scratch(v.scratch)
    cdef const Function* function
    cdef uint32_t number, reached = v.globals_stop
    for number in range(v.functions.count):
        function = v.functions.items + number
        check_instructions(v, reached, function.start, MOST_INSTRUCTIONS)
        if not v.facts[function.id].flags & IS_OUT_OF_ORDER:
            v.function, v.function_number, v.stages = function.id, number, v.function_stages[number]
            v.flow.function, v.has_branches = function[0], not _is_straight(v, function)
            v.block, v.block_at = 0, v.stream.offsets[function.start]
            if v.has_branches:
                _check_function(v, function, scratch)
                free_scratch(scratch)
            else:
                check_instructions(v, function.start, function.stop, function.stop)
        v.used_starts[number + 1] = <uint32_t>v.used_globals.count
        v.function = v.stages = 0
        reached = function.stop
    return check_instructions(v, reached, v.stream.count, MOST_INSTRUCTIONS)


# Most functions of small shaders are one block that returns, and need no graph.
cdef inline bint _is_straight(const Validator* v, const Function* function) noexcept nogil:
    return (
        v.facts[function.id].flags & HAS_ONE_BLOCK
        and opcode_at(v.stream, function.stop - 2) in (spv.OpReturn, spv.OpReturnValue)
    )


cdef inline int _check_function(Validator* v, const Function* function, Scratch* scratch) except -1 nogil:
    cdef uint32_t number, stop, reached = function.start
    cdef bint has_bad_branch = False
    read_flow(v.stream, function, &v.flow, scratch)
    cdef uint32_t count = v.flow.cfg.successors.count
    if count == 0:
        return check_instructions(v, function.start, function.stop, function.stop)
    v.phi_stamps = zeroed_words(scratch, count)
    find_branch_dominators(&v.flow.cfg, &v.dominators, scratch)
    for number in range(count):  # Each block goes with any lines before it.
        stop = v.flow.blocks[number].stop if number + 1 < count else function.stop
        v.block, v.block_at = number, v.stream.offsets[v.flow.blocks[number].start]
        has_bad_branch |= check_instructions(v, reached, stop, stop if number else function.stop)
        reached = stop
    return 0 if has_bad_branch else check_control_flow(v, scratch)

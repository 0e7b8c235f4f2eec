# The order in which a module is checked.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from spvfast._native.analysis.call_graph cimport CallGraph, find_calls
from spvfast._native.analysis.cfg cimport find_branch_dominators, read_flow
from spvfast._native.analysis.decorations cimport (
    DecorationWalk, Subject, decoration_word, next_decoration, read_decorations, subject_at, subject_count,
    walk_decorations,
)
from spvfast._native.analysis.features cimport read_features
from spvfast._native.analysis.functions cimport Block, Function, find_functions
from spvfast._native.analysis.graph cimport NO_NODE
from spvfast._native.base.buffer cimport buffer_in
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed, free_scratch, inner_scratch, zeroed_words
from spvfast._native.base.table cimport open_table
from spvfast._native.binary.encode cimport BOUND_WORD, VERSION_WORD
from spvfast._native.binary.stream cimport Stream
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_branch, is_merge
from spvfast._native.validate.blocks cimport check_block_layouts
from spvfast._native.validate.control_flow cimport check_control_flow, check_phi
from spvfast._native.validate.entry_points cimport check_entry_points, check_recursion, spread_stages
from spvfast._native.validate.instructions cimport check_instruction
from spvfast._native.validate.settings cimport MAX_ID_BOUND, Settings, VULKAN
from spvfast._native.validate.state cimport Fact, IS_BROKEN, IS_DECORATED, Validator, fail, spend, turn_to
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
    _read_module(v)
    _check_range(v, 0, v.globals_stop)
    find_calls(stream, &v.functions, &calls, scratch)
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
    memset(v, 0, sizeof(Validator))
    v.stream, v.settings, v.scratch, v.id_limit = stream, settings, scratch, max(stream.id_limit, 1U)
    v.facts = <Fact*>allocate_zeroed(scratch, sizeof(Fact) * <size_t>v.id_limit)
    v.used_globals = v.line_lengths = v.keys = v.findings = buffer_in(scratch)
    v.index = v.block = NO_NODE
    v.steps_left = 20_000_000 + 100 * <int64_t>stream.word_count
    return open_table(&v.key_table, 48, scratch)


cdef inline int _check_header(Validator* v) except -1 nogil:
    cdef const Stream* stream = v.stream
    cdef uint32_t version = stream.words[VERSION_WORD], bound = stream.words[BOUND_WORD]
    cdef uint32_t highest = stream.highest_own_id if stream.own_ids else stream.highest_id
    cdef uint32_t minor = version >> 8 & 0xFF, most = v.settings.highest_minor_version
    if version & ~0xFF00U != 0x10000:
        return fail(v, "version: the header's version word, {0:hex}, is not that of any SPIR-V 1.x", version, 0, 0)
    if minor > most:
        fail(v, "version: the module is SPIR-V 1.{0}, but this environment takes at most 1.{1}", minor, most, 0)
    if bound > v.settings.limits[<int>MAX_ID_BOUND]:
        fail(v, "limit: the bound of ids is {0}, but the limit is {1}", bound, v.settings.limits[<int>MAX_ID_BOUND], 0)
    if highest >= bound and highest:
        fail(v, "id-bound: the module has the id {0}, but its header's bound is {1}", highest, bound, 0)
    return 0


cdef inline int _read_module(Validator* v) except -1 nogil:
    cdef uint32_t number
    read_features(v.stream, v.declarations, &v.features)
    read_decorations(v.stream, v.declarations, False, &v.decorations, v.scratch)
    for number in range(subject_count(&v.decorations)):
        v.facts[subject_at(&v.decorations, number).id].flags |= IS_DECORATED
    find_functions(v.stream, v.globals_stop, &v.functions, v.scratch)
    v.function_stages = zeroed_words(v.scratch, v.functions.count)
    v.used_starts = zeroed_words(v.scratch, v.functions.count + <size_t>1)
    v.last_users = zeroed_words(v.scratch, v.globals_stop)
    return 0


# For instructions outside blocks.
cdef inline int _check_range(Validator* v, uint32_t start, uint32_t stop) except -1 nogil:
    cdef uint32_t index
    v.block = NO_NODE
    for index in range(start, stop):
        v.block_at = v.stream.offsets[index]
        check_instruction(v, index)
    return 0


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
            word = decoration_word(turn_to(v, walk.index))
            bit = <uint64_t>(walk.kind < 64 and not walk.in_group) << walk.kind % 64
            if rules_decoration(v, subject.id, subject.member, walk.kind, word, seen & bit):
                v.facts[subject.id].flags |= IS_BROKEN
                break
            seen |= bit
    return 0


cdef inline int _check_functions(Validator* v) except -1 nogil:
    cdef Scratch* scratch = inner_scratch(v.scratch)
    cdef const Function* function
    cdef uint32_t number, reached = v.globals_stop
    for number in range(v.functions.count):
        function = v.functions.items + number
        _check_range(v, reached, function.start)
        if not v.facts[function.id].flags & IS_BROKEN:
            v.function, v.function_number, v.stages = function.id, number, v.function_stages[number]
            _check_function(v, function, scratch)
            free_scratch(scratch)
        v.used_starts[number + 1] = <uint32_t>v.used_globals.count
        v.function = v.stages = 0
        reached = function.stop
    return _check_range(v, reached, v.stream.count)


cdef inline int _check_function(Validator* v, const Function* function, Scratch* scratch) except -1 nogil:
    cdef uint32_t number, index, reached = function.start
    cdef const Block* block
    cdef bint has_sound_branches = True
    read_flow(v.stream, function, &v.flow, scratch)
    cdef uint32_t count = v.flow.cfg.successors.count
    cdef uint32_t* stamps = zeroed_words(scratch, count)
    if count > 1:
        find_branch_dominators(&v.flow.cfg, &v.dominators, scratch)
    for number in range(count):
        block = v.flow.blocks + number
        _check_range(v, reached, block.start)
        v.block, v.block_at, reached = number, v.stream.offsets[block.start], block.stop
        for index in range(block.start + 1, block.stop):
            if check_instruction(v, index):
                has_sound_branches &= not is_branch(v.opcode) and not is_merge(v.opcode)
            elif v.opcode == spv.OpPhi:
                check_phi(v, stamps)
    _check_range(v, reached, function.stop)
    return check_control_flow(v, scratch) if count and has_sound_branches else 0

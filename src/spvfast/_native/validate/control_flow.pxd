# The rules of a function's control flow: the order of blocks, phis, and the structure that shaders must have.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.cfg cimport Cfg, Header, block_holding, block_labelled
from spvfast._native.analysis.constructs cimport (
    CASE, CONTINUE, Construct, Constructs, LOOP, SELECTION, SWITCH, find_constructs,
)
from spvfast._native.analysis.dominators cimport dominates, is_reached
from spvfast._native.analysis.features cimport has_capability
from spvfast._native.analysis.functions cimport terminator_of
from spvfast._native.analysis.graph cimport (
    DepthFirst, Graph, NO_NODE, edge_count, edges_of, open_depth_first, search_from,
)
from spvfast._native.base.hints cimport RarelyCalled
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed, zeroed_bytes
from spvfast._native.binary.stream cimport instruction_at, length_of, marks_of, opcode_of, place_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.validate.settings cimport MAX_CONTROL_FLOW_NESTING_DEPTH
from spvfast._native.validate.state cimport RECONVERGES_MAXIMALLY, Validator, fail, fail_at


# Per block, while the structure is checked.
cdef struct _Notes:
    uint32_t position       # In the structural order.
    uint32_t back_edge      # For a loop header: 1 + the block that branches back to it.
    uint32_t falls_to       # For a case's target: 1 + the target that the case falls through to.
    uint8_t is_fallen_to
    uint8_t is_announced    # An earlier merge instruction or selection has named it.


cdef inline uint32_t label_of(const Validator* v, uint32_t block) noexcept nogil:
    return instruction_at(v.stream, v.flow.blocks[block].start)[1]


cdef inline RarelyCalled _fail_block(Validator* v, uint32_t block, const char* text, uint32_t other) except -1 nogil:
    return fail_at(v, v.flow.blocks[block].stop - 1, text, label_of(v, block), label_of(v, other))


# For the phi at hand.
cdef inline int check_phi(Validator* v) except -1 nogil:
    cdef uint32_t* stamps = v.phi_stamps
    cdef const Graph* sources = &v.flow.cfg.predecessors
    cdef uint32_t pair, parent, holder, value, count = edge_count(sources, v.block)
    if (v.length - 3) // 2 != count:
        return fail(v, "phi-parents: it lists {0} parents, but {1} blocks branch here", (v.length - 3) // 2, count, 0)
    for pair in range(count):
        stamps[edges_of(sources, v.block)[pair]] = v.index
    for pair in range(count):
        value, parent = v.operands[3 + 2 * pair], block_labelled(v.stream, &v.flow, v.operands[4 + 2 * pair])
        if parent == NO_NODE or stamps[parent] != v.index:
            return fail(
                v, "phi-parents: {0:id} is listed twice, or does not branch here", v.operands[4 + 2 * pair], 0, 0
            )
        stamps[parent] = 0
        holder = block_holding(&v.flow, place_of(v.stream, value) - 1U)
        if holder != NO_NODE and not dominates(&v.dominators, holder, parent):
            return fail(v, "dominance: {0:id} is not defined on every path to {1:id}", value, label_of(v, parent), 0)
    return 0


# Every branch and merge instruction of the function must have passed its own rules.
cdef inline int check_control_flow(Validator* v, Scratch* scratch) except -1 nogil:
    cdef const Cfg* cfg = &v.flow.cfg
    cdef uint32_t block, parent
    if edge_count(&cfg.predecessors, 0):
        return _fail_block(v, cfg.predecessors.targets[0], "entry-block: it branches to the first block, {1:id}", 0)
    for block in range(1, cfg.successors.count):
        parent = v.dominators.parents[block]
        if parent != NO_NODE and parent > block:
            return fail_at(
                v, v.flow.blocks[block].start, "block-order: the block stands before {0:id}, which dominates it",
                label_of(v, parent), 0,
            )
    if cfg.successors.count > 1 and has_capability(&v.features, spv.Capability_Shader):
        return _check_structure(v, scratch)
    return 0


cdef inline int _check_structure(Validator* v, Scratch* scratch) except -1 nogil:
    cdef const Cfg* cfg = &v.flow.cfg
    cdef _Notes* notes = <_Notes*>allocate_zeroed(scratch, sizeof(_Notes) * cfg.successors.count)
    cdef Constructs constructs
    cdef uint32_t i, block
    find_constructs(cfg, &constructs, scratch)
    for i in range(constructs.tree.reached):
        notes[constructs.tree.order[i]].position = i
    for i in range(constructs.tree.reached):
        block = constructs.tree.order[i]
        if _check_header(v, &constructs, notes, block) or _find_back_edges(v, &constructs, notes, block):
            return 1
    for i in range(constructs.tree.reached):
        if _check_exits(v, &constructs, notes, constructs.tree.order[i]):
            return 1
    if _check_loops_and_switches(v, &constructs, notes, scratch):
        return 1
    if constructs.tree.reached < cfg.successors.count and _check_unreached(v, &constructs, scratch):
        return 1
    return _check_reconvergence(v, notes) if v.stages & RECONVERGES_MAXIMALLY else 0


cdef inline int _check_header(
    Validator* v, const Constructs* constructs, _Notes* notes, uint32_t block
) except -1 nogil:
    cdef const Header* header = &v.flow.cfg.headers[block]
    cdef const Graph* successors = &v.flow.cfg.successors
    cdef uint32_t edge, unannounced = 0
    if header.merge != NO_NODE:
        if constructs.tree.parents[header.merge] != block:
            return _fail_block(
                v, block, "construct-entry: the merge block {1:id} can be reached without passing its header {0:id}",
                header.merge,
            )
        notes[header.merge].is_announced = True
    if header.continue_target != NO_NODE:
        if not dominates(&constructs.tree, block, header.continue_target):
            return _fail_block(
                v, block, "construct-entry: the continue target {1:id} can be reached from outside its loop {0:id}",
                header.continue_target,
            )
        notes[header.continue_target].is_announced = True
    if header.is_switch and header.merge == NO_NODE:
        return _fail_block(v, block, "missing-merge: OpSwitch needs an OpSelectionMerge before it", block)
    if opcode_of(terminator_of(v.stream, &v.flow.blocks[block])) == spv.OpBranch:
        return 0
    for edge in range(edge_count(successors, block)):
        unannounced += not notes[edges_of(successors, block)[edge]].is_announced
        notes[edges_of(successors, block)[edge]].is_announced = True
    if unannounced > 1 and (header.merge == NO_NODE or header.continue_target != NO_NODE):
        return _fail_block(
            v, block, "missing-merge: it needs an OpSelectionMerge, since neither target leaves a construct", block
        )
    return 0


cdef inline int _find_back_edges(
    Validator* v, const Constructs* constructs, _Notes* notes, uint32_t block
) except -1 nogil:
    cdef const Graph* successors = &v.flow.cfg.successors
    cdef uint32_t edge, target, continue_target
    for edge in range(edge_count(successors, block)):
        target = edges_of(successors, block)[edge]
        if notes[target].position > notes[block].position:
            continue
        continue_target = v.flow.cfg.headers[target].continue_target
        if continue_target == NO_NODE:
            return _fail_block(v, block, "back-edge: it branches back to {1:id}, which has no OpLoopMerge", target)
        if notes[target].back_edge:
            return _fail_block(v, block, "back-edge: it is a second branch back to the loop {1:id}", target)
        if not dominates(&constructs.tree, continue_target, block) or (continue_target == target != block):
            return _fail_block(
                v, block, "back-edge: it branches back to {1:id} from outside that loop's continue construct", target
            )
        notes[target].back_edge = block + 1
    return 0


cdef inline int _check_exits(Validator* v, const Constructs* constructs, _Notes* notes, uint32_t block) except -1 nogil:
    cdef const Graph* successors = &v.flow.cfg.successors
    cdef const Construct* own = constructs.items + constructs.innermost[block]
    cdef uint32_t edge, target
    if own.depth > v.settings.limits[<int>MAX_CONTROL_FLOW_NESTING_DEPTH]:
        return fail_at(
            v, v.flow.blocks[block].start, "limit: constructs are nested {0} deep, but the limit is {1}", own.depth,
            v.settings.limits[<int>MAX_CONTROL_FLOW_NESTING_DEPTH],
        )
    for edge in range(edge_count(successors, block)):
        target = edges_of(successors, block)[edge]
        if own.kind == CASE and _starts_case(constructs, target, own.parent) and target != own.entry:
            if _note_fall_through(v, notes, block, own.entry, target):
                return 1
        elif own.kind == SWITCH and own.entry == block:
            if not dominates(&constructs.tree, block, target):
                return _fail_block(v, block, "construct-entry: the case {1:id} is also reached from outside", target)
        elif not _is_allowed_edge(v, constructs, notes, block, target):
            return _fail_block(
                v, block, "construct-exit: the branch to {1:id} is no break, no continue and no step to a merge block",
                target,
            )
    return 0


cdef inline bint _starts_case(const Constructs* constructs, uint32_t block, uint32_t switch) noexcept nogil:
    cdef const Construct* construct = constructs.items + constructs.innermost[block]
    if construct.kind != CASE and construct.entry == block:
        construct = constructs.items + construct.parent
    return construct.kind == CASE and construct.entry == block and construct.parent == switch


cdef inline int _note_fall_through(
    Validator* v, _Notes* notes, uint32_t block, uint32_t case, uint32_t target
) except -1 nogil:
    if notes[case].falls_to != target + 1 and (notes[case].falls_to or notes[target].is_fallen_to):
        return _fail_block(
            v, block, "fall-through: a case falls through to {1:id}, but one of the two has another partner", target
        )
    notes[case].falls_to, notes[target].is_fallen_to = target + 1, True
    return 0


cdef inline bint _is_allowed_edge(
    const Validator* v, const Constructs* constructs, const _Notes* notes, uint32_t block, uint32_t target
) noexcept nogil:
    cdef const Header* headers = v.flow.cfg.headers
    cdef const Construct* items = constructs.items
    cdef uint32_t own = constructs.innermost[block], around = constructs.innermost[target]
    cdef uint32_t loop = items[items[own].loop].entry
    if notes[target].back_edge == block + 1:
        # A loop of one block may be the whole continue construct of another.
        return items[own].loop and loop == target and items[own].kind in (LOOP, CONTINUE)
    if items[own].loop and target == headers[loop].merge:
        return notes[loop].back_edge == block + 1 or block == loop or not _is_continuing(v, constructs, loop, block)
    if items[own].loop and target == headers[loop].continue_target:
        return True
    if items[own].breakable and target == headers[items[items[own].breakable].entry].merge:
        return True
    if items[own].kind == SELECTION and target == headers[items[own].entry].merge:
        return True
    while around and items[around].entry == target:
        around = items[around].parent
    return around == own


cdef inline bint _is_continuing(
    const Validator* v, const Constructs* constructs, uint32_t loop, uint32_t block
) noexcept nogil:
    return dominates(&constructs.tree, v.flow.cfg.headers[loop].continue_target, block)


cdef inline int _check_loops_and_switches(
    Validator* v, const Constructs* constructs, const _Notes* notes, Scratch* scratch
) except -1 nogil:
    cdef uint8_t* is_continuing = zeroed_bytes(scratch, constructs.count)
    cdef const Construct* construct
    cdef uint32_t i, block
    for i in range(1, constructs.count):
        construct = constructs.items + i
        is_continuing[i] = construct.kind == CONTINUE or is_continuing[construct.parent]
        if construct.kind == LOOP and not notes[construct.entry].back_edge:
            return _fail_block(v, construct.entry, "back-edge: nothing branches back to the loop {0:id}", 0)
        if construct.kind == SWITCH and _check_case_order(v, notes, construct.entry):
            return 1
    for i in range(constructs.tree.reached):
        block = constructs.tree.order[i]
        if is_continuing[constructs.innermost[block]] and edge_count(&constructs.graph, block) == 0:
            return _fail_block(v, block, "construct-exit: a continue construct may end only in its back edge", 0)
    return 0


cdef inline int _check_case_order(Validator* v, const _Notes* notes, uint32_t header) except -1 nogil:
    cdef const uint32_t* switch = terminator_of(v.stream, &v.flow.blocks[header])
    cdef const uint8_t* marks = marks_of(v.stream, switch)
    cdef uint32_t word, case, default = block_labelled(v.stream, &v.flow, switch[2])
    cdef uint32_t last = NO_NODE, expected = 0
    cdef bint is_default_listed = False
    for word in range(3, length_of(switch)):
        is_default_listed |= (marks[word] != 0) & (switch[word] == switch[2])
    for word in range(3, length_of(switch)):
        case = block_labelled(v.stream, &v.flow, switch[word]) if marks[word] else last
        if case == last:
            continue
        if expected and expected != case + 1:
            break
        last, expected = case, 0 if case == v.flow.cfg.headers[header].merge else notes[case].falls_to
        if expected == default + 1 and not is_default_listed:
            expected = notes[default].falls_to
    if expected:
        return fail_at(
            v, v.flow.blocks[header].stop - 1,
            "fall-through: the case {0:id} falls through to {1:id}, so it must be listed just before that one",
            label_of(v, last), label_of(v, expected - 1),
        )
    return 0


# Blocks that nothing leads to are in no construct, but even among them a cycle must be a loop.
cdef inline int _check_unreached(Validator* v, const Constructs* constructs, Scratch* scratch) except -1 nogil:
    cdef const Cfg* cfg = &v.flow.cfg
    cdef DepthFirst search
    cdef uint32_t i, block, edge, target
    open_depth_first(&search, &constructs.graph, scratch)
    for i in range(2 * cfg.successors.count):  # First from the blocks without a source, and then from any.
        if i >= cfg.successors.count or edge_count(&constructs.sources, i) == 0:
            search_from(&search, i % cfg.successors.count)
    cdef uint32_t* finished = search.next_edges
    for i in range(cfg.successors.count):
        finished[search.post_order[i]] = i
    for block in range(cfg.successors.count):
        if is_reached(&constructs.tree, block):
            continue
        target = cfg.headers[block].continue_target
        if target != NO_NODE and is_reached(&constructs.tree, target):
            return _fail_block(v, block, "construct-entry: {1:id} is reached without passing its loop", target)
        for edge in range(edge_count(&cfg.successors, block)):
            target = edges_of(&cfg.successors, block)[edge]
            if finished[target] >= finished[block] and cfg.headers[target].continue_target == NO_NODE:
                return _fail_block(v, block, "back-edge: it branches back to {1:id}, which has no OpLoopMerge", target)
    return 0


cdef inline int _check_reconvergence(Validator* v, _Notes* notes) except -1 nogil:
    cdef const Cfg* cfg = &v.flow.cfg
    cdef uint32_t block, edge
    for block in range(cfg.successors.count):
        notes[block].is_announced = cfg.headers[block].continue_target != NO_NODE
    for block in range(cfg.successors.count):
        if cfg.headers[block].merge != NO_NODE:
            notes[cfg.headers[block].merge].is_announced = True
        if cfg.headers[block].continue_target != NO_NODE:
            notes[cfg.headers[block].continue_target].is_announced = True
        for edge in range(edge_count(&cfg.successors, block) if cfg.headers[block].is_switch else 0):
            notes[edges_of(&cfg.successors, block)[edge]].is_announced = True
    for block in range(cfg.successors.count):
        if edge_count(&cfg.predecessors, block) > 1 and not notes[block].is_announced:
            return fail_at(
                v, v.flow.blocks[block].start,
                "reconvergence: with MaximallyReconvergesKHR, paths may join only at a block that a header names", 0, 0,
            )
    return 0

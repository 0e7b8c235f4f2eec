# Restore a procedure's control flow after branches have been decided: remove what is no longer reached, and the
# constructs that no longer decide anything. What the structured rules need stays, in the smallest form.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.cfg cimport Header
from spvfast._native.analysis.constructs cimport CASE, Construct, LOOP, SELECTION, SWITCH
from spvfast._native.analysis.dominators cimport dominates
from spvfast._native.analysis.graph cimport NO_NODE, edge_count, edges_of
from spvfast._native.base.scratch cimport allocate_words, zeroed_bytes
from spvfast._native.body.declarations cimport undefined_value
from spvfast._native.body.flow cimport (
    branch_to, construct_of, discard_block, flow_changed, flow_of, is_reachable, match_phis, mend_phi_parents,
    ordered_block, ordered_count, predecessor, predecessor_count, split_before, unlink_discarded,
)
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_BREAKABLE, IS_GLOBAL, Node, Procedure, STARTS_RUN, block_at, block_exit, ids_before,
    insert_before, merge_node, operand, remove_node, reshape, terminator,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_branch
from spvfast._native.optimize.decide cimport chosen_word


cdef enum Fate:
    REMOVED
    EMPTIED     # A merge block or continue target that no branch leads to. It keeps only its label.
    GUTTED      # It is not reached, but a continue construct must be seen to lead on through it to its back edge.
    KEPT


# With `unloops`, a loop that never repeats stops being one.
cdef inline int tidy_control_flow(Body* body, Procedure* procedure, bint unloops) except -1 nogil:
    cdef const Flow* flow = flow_of(body, procedure)
    # Usually no construct needs any of the unreached blocks. Then one flow serves for two steps.
    if flow.search.reached == ordered_count(flow) < flow.count:
        _dissolve_constructs(body, procedure)
    _remove_unreached(body, procedure, flow)
    if unloops and _unloop(body, procedure):
        _remove_unreached(body, procedure, flow_of(body, procedure))
    if _dissolve_constructs(body, procedure) and body.flow.search.reached < body.flow.count:
        _remove_unreached(body, procedure, flow_of(body, procedure))
    return 0


# Put the blocks in an order in which each follows its dominators.
cdef inline int order_blocks(Body* body, Procedure* procedure) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint32_t position
    for position in range(ordered_count(flow)):
        ordered_block(flow, position).next = (
            ordered_block(flow, position + 1) if position + 1 < ordered_count(flow) else NULL
        )
    return 0


cdef inline int _remove_unreached(Body* body, Procedure* procedure, const Flow* flow) except -1 nogil:
    cdef uint8_t* fates = zeroed_bytes(body.temporary, flow.count)
    cdef uint32_t number, position
    cdef bint is_changed = False
    if flow.count == 1 and terminator(procedure.entry).prev.opcode != spv.OpPhi:
        return 0
    for position in range(ordered_count(flow) if flow.search.reached < flow.count else 0):
        _settle_fate(flow, fates, flow.constructs.tree.order[position])
    for number in range(flow.count):
        if not is_reachable(flow, number):
            is_changed |= _meet_fate(body, flow, flow.blocks[number], <Fate>fates[number])
    if is_changed:
        unlink_discarded(body, procedure)
    return match_phis(body, procedure)


cdef inline void _settle_fate(const Flow* flow, uint8_t* fates, uint32_t block) noexcept nogil:
    cdef const Header* header = &flow.cfg.headers[block]
    cdef uint32_t edge, around = flow.constructs.items[flow.constructs.innermost[block]].parent
    if is_reachable(flow, block):
        fates[block] = KEPT
    if fates[block] < GUTTED:
        return
    for edge in range(edge_count(&flow.cfg.successors, block)):
        _raise_fate(fates, edges_of(&flow.cfg.successors, block)[edge], GUTTED)
    if header.merge != NO_NODE:
        _raise_fate(fates, header.merge, GUTTED if flow.in_continue[around] else EMPTIED)
    if header.continue_target != NO_NODE:
        _raise_fate(fates, header.continue_target, EMPTIED)


cdef inline void _raise_fate(uint8_t* fates, uint32_t block, Fate fate) noexcept nogil:
    fates[block] = max(fates[block], <uint8_t>fate)


# Returns whether that changes the control flow.
cdef inline bint _meet_fate(Body* body, const Flow* flow, BasicBlock* block, Fate fate) except -1 nogil:
    cdef Node* last = terminator(block)
    cdef uint32_t header = flow.constructs.tree.parents[block.number]
    if fate == REMOVED:
        discard_block(block)
        return True
    if fate == GUTTED and last.opcode in (spv.OpBranchConditional, spv.OpSwitch, spv.OpReturnValue):
        if not operand(body, last, 1).flags & IS_GLOBAL:
            last.words[1] = undefined_value(body, operand(body, last, 1).type).id
    cdef Node* kept = block_exit(block) if fate == GUTTED else last
    while block.label.next != kept:
        remove_node(block.label.next)
    if fate == GUTTED and last.opcode != spv.OpEmitMeshTasksEXT:
        return False
    if header != NO_NODE and flow.cfg.headers[header].continue_target == block.number:
        if last.opcode == spv.OpBranch and block_at(body, last, 1) == flow.blocks[header]:
            return False
        branch_to(body, block, flow.blocks[header])
        return True
    cdef bint had_successors = is_branch(last.opcode)
    reshape(body, last, spv.OpUnreachable, 0)
    return had_successors


# Whether the construct is one whose header has only one way to go.
cdef inline bint _is_idle(const Flow* flow, const Construct* construct) noexcept nogil:
    return construct.kind in (SELECTION, SWITCH) and terminator(flow.blocks[construct.entry]).opcode == spv.OpBranch


# Whether it is `if (condition) break;` in an idle switch, as an early return leaves it. It needs no merge instruction.
cdef inline bint _only_breaks(const Body* body, const Flow* flow, const Construct* construct) noexcept nogil:
    cdef const Construct* around = &flow.constructs.items[construct.breakable]
    cdef const Node* branch = terminator(flow.blocks[construct.entry])
    if construct.kind != SELECTION or branch.opcode != spv.OpBranchConditional or not _is_idle(flow, around):
        return False
    cdef uint32_t own = flow.cfg.headers[construct.entry].merge, outer = flow.cfg.headers[around.entry].merge
    cdef uint32_t first = block_at(body, branch, 2).number, second = block_at(body, branch, 3).number
    return own != outer and ((first == own and second == outer) or (first == outer and second == own))


# Inner ones come first, since a branch that left two constructs may then leave only one.
cdef inline bint _dissolve_constructs(Body* body, Procedure* procedure) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint32_t* stand_ins = allocate_words(body.temporary, flow.constructs.count)
    cdef const Construct* construct
    cdef bint is_changed = False
    cdef uint32_t number
    for number in range(flow.constructs.count):
        construct = &flow.constructs.items[number]
        stand_ins[number] = construct.parent if construct.kind == CASE else number
    for number in reversed(range(flow.constructs.count)):
        construct = &flow.constructs.items[number]
        if _is_idle(flow, construct):
            is_changed |= _dissolve(body, flow, stand_ins, number)
        elif _only_breaks(body, flow, construct):
            remove_node(merge_node(flow.blocks[construct.entry]))
            stand_ins[number], is_changed = construct.parent, True
    if is_changed:
        flow_changed(body)
    return is_changed


# The construct that holds the blocks of this one, now that some are dissolved.
cdef inline uint32_t _present_construct(uint32_t* stand_ins, uint32_t number) noexcept nogil:
    while stand_ins[number] != number:
        stand_ins[number] = stand_ins[stand_ins[number]]
        number = stand_ins[number]
    return number


# It must stay if something breaks out of it from an inner construct. If a conditional branch leaves it, the first of
# those takes the merge instruction over.
cdef inline bint _dissolve(Body* body, const Flow* flow, uint32_t* stand_ins, uint32_t number) except -1 nogil:
    cdef BasicBlock* header = flow.blocks[flow.constructs.items[number].entry]
    cdef Node* merge = merge_node(header)
    cdef BasicBlock* end = block_at(body, merge, 1)
    cdef BasicBlock* heir = NULL
    cdef BasicBlock* source
    cdef uint32_t i
    for i in range(predecessor_count(flow, end)):
        source = predecessor(flow, end, i)
        if (
            not dominates(&flow.constructs.tree, header.number, source.number)
            or dominates(&flow.constructs.tree, end.number, source.number)
        ):
            continue  # The merge block may head a loop.
        if source != header and (
            merge_node(source) != NULL
            or _present_construct(stand_ins, flow.constructs.innermost[source.number]) != number
        ):
            return False
        if terminator(source).opcode != spv.OpBranch and (
            heir == NULL or dominates(&flow.constructs.tree, source.number, heir.number)
        ):
            heir = source
    remove_node(merge)
    if heir != NULL:
        merge.flags &= ~(IS_BREAKABLE | STARTS_RUN)
        insert_before(terminator(heir), merge)
    else:
        stand_ins[number] = flow.constructs.items[number].parent
    return True


# Make each loop that never repeats a construct that only serves to be broken out of.
cdef inline bint _unloop(Body* body, Procedure* procedure) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef bint is_changed = False
    cdef uint32_t number
    for number in range(flow.constructs.count):
        if flow.constructs.items[number].kind == LOOP and _try_to_unloop(body, flow, number):
            is_changed = True
    if is_changed:
        mend_phi_parents(body, procedure)
    return is_changed


cdef inline bint _try_to_unloop(Body* body, const Flow* flow, uint32_t loop) except -1 nogil:
    cdef BasicBlock* header = flow.blocks[flow.constructs.items[loop].entry]
    cdef BasicBlock* end = block_at(body, merge_node(header), 1)
    cdef BasicBlock* target = block_at(body, merge_node(header), 2)
    cdef BasicBlock* latch = latch_of(flow, header)
    if latch == NULL or not leaves_or_goes_straight(body, header):
        return False
    cdef Node* branch = terminator(latch)
    if is_reachable(flow, latch.number):
        if branch.opcode != spv.OpBranchConditional or chosen_word(body, branch, operand(body, branch, 1)) == 0:
            return False
        if block_at(body, branch, chosen_word(body, branch, operand(body, branch, 1))) != end:
            return False
        # Only one of `break` and `continue` can become a break of the new construct.
        if target != header and not is_entered_plainly(body, flow, loop, target):
            if predecessor_count(flow, end) > 1:
                return False
            end = target
    if not _is_left_directly(flow, loop, end):
        return False
    if is_reachable(flow, latch.number):
        branch_to(body, latch, block_at(body, merge_node(header), 1))
    make_breakable(body, header, end)
    return True


# The block that has the loop's back edge, or NULL.
cdef inline BasicBlock* latch_of(const Flow* flow, const BasicBlock* header) noexcept nogil:
    cdef uint32_t i, target = flow.cfg.headers[header.number].continue_target
    for i in range(predecessor_count(flow, header)):
        if dominates(&flow.constructs.tree, target, predecessor(flow, header, i).number):
            return predecessor(flow, header, i)
    return NULL


# Whether the block's terminator would need no merge instruction if it stood elsewhere in this loop.
cdef inline bint leaves_or_goes_straight(const Body* body, const BasicBlock* header) noexcept nogil:
    cdef const Node* branch = terminator(header)
    cdef const BasicBlock* end = block_at(body, merge_node(header), 1)
    if branch.opcode != spv.OpBranchConditional:
        return branch.opcode == spv.OpBranch
    return block_at(body, branch, 2) == end or block_at(body, branch, 3) == end


# Whether the only way to the loop's continue target is the end of its body.
cdef inline bint is_entered_plainly(
    const Body* body, const Flow* flow, uint32_t loop, const BasicBlock* target
) noexcept nogil:
    if predecessor_count(flow, target) != 1:
        return False
    cdef const BasicBlock* source = predecessor(flow, target, 0)
    cdef const Node* branch = terminator(source)
    cdef const BasicBlock* end = flow.blocks[flow.cfg.headers[flow.constructs.items[loop].entry].merge]
    if flow.constructs.innermost[source.number] != loop or branch.opcode == spv.OpSwitch:
        return False
    return branch.opcode == spv.OpBranch or block_at(body, branch, 2) == end or block_at(body, branch, 3) == end


# Whether no branch to the block comes from within a switch in the loop.
cdef inline bint _is_left_directly(const Flow* flow, uint32_t loop, const BasicBlock* end) noexcept nogil:
    cdef const Construct* construct
    cdef uint32_t i
    for i in range(predecessor_count(flow, end)):
        construct = construct_of(flow, predecessor(flow, end, i))
        if construct.loop == loop and construct.breakable != loop:
            return False
    return True


# Give a loop's header a merge instruction for a construct that ends at `end` and only serves to be broken out of.
cdef inline int make_breakable(Body* body, BasicBlock* header, const BasicBlock* end) except -1 nogil:
    cdef Node* merge = merge_node(header)
    if terminator(header).opcode != spv.OpBranch:
        split_before(body, terminator(header))
    reshape(body, merge, spv.OpSelectionMerge, 2)
    merge.words[1], merge.words[2], merge.marks = end.label.id, 0, ids_before(body, 2)
    merge.flags |= IS_BREAKABLE
    flow_changed(body)
    return 0

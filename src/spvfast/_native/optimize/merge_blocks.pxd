# Join a block to its only predecessor, and let branches skip empty blocks.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.cfg cimport Header
from spvfast._native.analysis.graph cimport NO_NODE, edge_count, edges_of
from spvfast._native.body.flow cimport (
    discard_block, flow_of, is_reachable, ordered_block, ordered_count, predecessor_count, unlink_discarded,
)
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, Node, Procedure, STARTS_RUN, block_at, forward, insert_before, is_loop_header, merge_node,
    move_rest, operand, remove_node, replace_node, size_of, terminator,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport needs_neighbours, skip_remarks
from spvfast._native.optimize.memory cimport may_touch_memory


cdef enum:
    # The roles of a block, as its mark.
    IS_MERGE_BLOCK = 1
    IS_CONTINUE_TARGET = 2
    IS_CASE = 4
    ENDS_BREAKABLE = 8  # The merge block of a construct that only serves to be broken out of.


# Returns whether a branch now breaks out of such a construct directly, so that `tidy_control_flow` may dissolve it.
cdef inline bint merge_blocks(Body* body, Procedure* procedure) except -1 nogil:
    if procedure.entry.next == NULL:
        return False
    cdef Flow* flow = flow_of(body, procedure)
    cdef BasicBlock* block
    cdef uint32_t position
    cdef bint is_changed = False, has_new_break = False
    mark_roles(body, flow)
    for position in range(ordered_count(flow)):
        block = ordered_block(flow, position)
        while block.label.block != NULL and _can_absorb(body, flow, block):
            _absorb(body, block, block_at(body, terminator(block), 1))
            is_changed = True
    for position in range(ordered_count(flow)):
        block = ordered_block(flow, position)
        if block.label.block != NULL and terminator(block).opcode == spv.OpBranchConditional:
            if _skip_empty_arm(body, flow, block, 3) or _skip_empty_arm(body, flow, block, 2):
                is_changed = True
                has_new_break |= _may_break(body, terminator(block))
    if is_changed:
        unlink_discarded(body, procedure)
    return has_new_break


cdef inline bint _may_break(const Body* body, const Node* branch) noexcept nogil:
    return (block_at(body, branch, 2).mark | block_at(body, branch, 3).mark) & ENDS_BREAKABLE != 0


cdef inline void mark_roles(const Body* body, const Flow* flow) noexcept nogil:
    cdef const Header* header
    cdef uint32_t number, edge
    for number in range(flow.count):
        flow.blocks[number].mark = 0
    for number in range(flow.count):
        header = &flow.cfg.headers[number]
        if header.merge != NO_NODE:
            flow.blocks[header.merge].mark |= IS_MERGE_BLOCK
            if header.is_switch and terminator(flow.blocks[number]).opcode == spv.OpBranch:
                flow.blocks[header.merge].mark |= ENDS_BREAKABLE
        if header.continue_target != NO_NODE:
            flow.blocks[header.continue_target].mark |= IS_CONTINUE_TARGET
        for edge in range(edge_count(&flow.cfg.successors, number) if header.is_switch else 0):
            flow.blocks[edges_of(&flow.cfg.successors, number)[edge]].mark |= IS_CASE


cdef inline bint _can_absorb(const Body* body, const Flow* flow, BasicBlock* block) noexcept nogil:
    if terminator(block).opcode != spv.OpBranch or not is_reachable(flow, block.number):
        return False
    cdef BasicBlock* successor = block_at(body, terminator(block), 1)
    cdef uint32_t role = successor.mark & (IS_MERGE_BLOCK | IS_CONTINUE_TARGET)
    if predecessor_count(flow, successor) != 1 or successor == block:
        return False
    if merge_node(block) != NULL:
        if not is_loop_header(block) or merge_node(successor) != NULL or role & IS_MERGE_BLOCK:
            return False
        if terminator(successor).opcode not in (spv.OpBranch, spv.OpBranchConditional):
            return False
        return not role or (block_at(body, merge_node(block), 2) == successor and not block.mark & IS_CONTINUE_TARGET)
    # The joined block would take over the role, and with it the place where invocations come together again.
    return not role or (not block.mark and block.number != 0 and not _is_convergent(body, block))


cdef inline bint _is_convergent(const Body* body, const BasicBlock* block) noexcept nogil:
    cdef const Node* node = block.label.next
    while node != terminator(block):
        if node.opcode not in (spv.OpLoad, spv.OpStore) and (
            may_touch_memory(body, node) or needs_neighbours(body, node)
        ):
            return True
        node = node.next
    return False


cdef inline int _absorb(Body* body, BasicBlock* block, BasicBlock* successor) except -1 nogil:
    cdef Node* merge = merge_node(block)
    cdef Node* phi = successor.label.next
    while phi.opcode == spv.OpPhi:
        replace_node(
            body, phi, operand(body, phi, 3) if size_of(phi) > 3 and operand(body, phi, 3) != phi else body.nothing
        )
        phi = phi.next
    remove_node(terminator(block))
    move_rest(successor.label.next, block)
    if merge != NULL:
        remove_node(merge)
        merge.flags &= ~STARTS_RUN
        terminator(block).flags &= ~STARTS_RUN
        insert_before(terminator(block), merge)
    block.mark |= successor.mark
    forward(body, &successor.label, &block.label)
    successor.label.block = NULL
    return 0


# Let a conditional branch go straight to where the block in this word does.
cdef inline bint _skip_empty_arm(Body* body, const Flow* flow, BasicBlock* block, uint32_t word) noexcept nogil:
    cdef Node* branch = terminator(block)
    cdef BasicBlock* arm = block_at(body, branch, word)
    if (
        arm.mark or predecessor_count(flow, arm) != 1 or skip_remarks(arm.label.next).opcode != spv.OpBranch
        or arm == block
    ):
        return False
    cdef BasicBlock* target = block_at(body, terminator(arm), 1)
    if target == block_at(body, branch, 5 - word) or arm == block_at(body, branch, 5 - word) or is_loop_header(target):
        return False
    if target.mark & IS_CASE and not target.mark & IS_MERGE_BLOCK:
        return False
    branch.words[word] = target.label.id
    discard_block(arm)
    forward(body, &arm.label, &block.label)  # For the phis of the target.
    return True

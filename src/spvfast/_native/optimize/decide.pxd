# Turn a branch whose condition is known into a plain one, during a walk that visits only the blocks that are still
# reached. tidy.pxd then removes the others and restores the structure.

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from spvfast._native.analysis.cfg cimport Header
from spvfast._native.analysis.dominators cimport dominates
from spvfast._native.analysis.folding cimport Scalar
from spvfast._native.analysis.functions cimport first_target_word
from spvfast._native.analysis.graph cimport edge_count, edges_of
from spvfast._native.analysis.numbers cimport low_bits
from spvfast._native.base.scratch cimport zeroed_bytes
from spvfast._native.body.declarations cimport read_scalar
from spvfast._native.body.flow cimport (
    branch_to, construct_of, dominance_of, is_reachable, ordered_count, predecessor, predecessor_count,
)
from spvfast._native.body.nodes cimport BasicBlock, Body, Flow, Node, block_at, merge_node, size_of, terminator
from spvfast._native.grammar cimport enums as spv


cdef enum BlockState:
    WAITING
    CALLED_FOR  # A visited block leads to it.
    VISITED
    SKIPPED


cdef inline uint8_t* open_states(Body* body, const Flow* flow) except NULL nogil:
    cdef uint8_t* states = zeroed_bytes(body.temporary, flow.count)
    states[0] = CALLED_FOR
    if not body.is_structured and _has_loop_with_two_entrances(flow):
        memset(states, CALLED_FOR, flow.count)  # The walk may come to such a block before the one that leads to it.
    return states


cdef inline bint _has_loop_with_two_entrances(const Flow* flow) except -1 nogil:
    cdef uint32_t position, edge, block, target
    for position in range(ordered_count(flow)):
        block = flow.constructs.tree.order[position]
        flow.blocks[block].mark = position
    for position in range(ordered_count(flow)):
        block = flow.constructs.tree.order[position]
        for edge in range(edge_count(&flow.cfg.successors, block)):
            target = edges_of(&flow.cfg.successors, block)[edge]
            if flow.blocks[target].mark <= position and not dominates(dominance_of(flow), target, block):
                return True
    return False


# Whether the block is to be visited.
cdef inline bint begin_visit(uint8_t* states, const BasicBlock* block) noexcept nogil:
    if states[block.number] == WAITING:
        states[block.number] = SKIPPED
    return states[block.number] == CALLED_FOR


cdef inline void end_visit(const Body* body, uint8_t* states, const BasicBlock* block) noexcept nogil:
    cdef const Node* branch = terminator(block)
    cdef uint32_t word, target
    states[block.number] = VISITED
    for word in range(first_target_word(branch.words), size_of(branch)):
        if branch.marks[word]:
            target = block_at(body, branch, word).number
            states[target] = CALLED_FOR if states[target] == WAITING else states[target]


# Whether control may still come to a phi from the parent in this word.
cdef inline bint may_come_from(
    const Body* body, const Flow* flow, const uint8_t* states, const Node* phi, uint32_t word
) noexcept nogil:
    cdef const BasicBlock* parent = block_at(body, phi, word)
    if parent == NULL or states[parent.number] == SKIPPED or not is_reachable(flow, parent.number):
        return False
    cdef const Node* branch = terminator(parent)
    return branch.opcode != spv.OpBranch or block_at(body, branch, 1) == phi.block


# `condition` stands for the first operand of the block's OpBranchConditional or OpSwitch. True if that is now gone.
cdef inline bint decide_branch(Body* body, const Flow* flow, BasicBlock* block, const Node* condition) except -1 nogil:
    cdef Node* branch = terminator(block)
    cdef uint32_t word = chosen_word(body, branch, condition)
    if word == 0:
        return False
    cdef BasicBlock* target = block_at(body, branch, word)
    if _drops_back_edge(body, flow, block, target) or _has_conditional_fall_through(flow, block):
        return False
    branch_to(body, block, target)
    return True


# The word that has the target which the branch takes, or 0 if that is not known.
cdef inline uint32_t chosen_word(const Body* body, const Node* branch, const Node* condition) noexcept nogil:
    cdef Scalar scalar
    cdef uint32_t word, step
    cdef uint64_t literal
    if not read_scalar(body, condition, &scalar):
        return 2 if _has_one_target(body, branch) else 0
    if branch.opcode == spv.OpBranchConditional:
        return 2 if scalar.bits else 3
    step = 2 if size_of(branch) < 5 or branch.marks[4] else 3
    word = 3
    while word + step <= size_of(branch):
        literal = branch.words[word] | (<uint64_t>branch.words[word + 1] << 32 if step == 3 else 0)
        if literal & low_bits(scalar.form.width) == scalar.bits:
            return word + step - 1 if branch.marks[word + step - 1] else 0
        word += step
    return 2


cdef inline bint _has_one_target(const Body* body, const Node* branch) noexcept nogil:
    cdef uint32_t word
    for word in range(3, size_of(branch)):
        if branch.marks[word] and block_at(body, branch, word) != block_at(body, branch, 2):
            return False
    return True


# A structured loop needs its back edge, even if that is never taken.
cdef inline bint _drops_back_edge(
    const Body* body, const Flow* flow, const BasicBlock* block, const BasicBlock* kept
) noexcept nogil:
    cdef uint32_t loop = construct_of(flow, block).loop, edge
    if loop == 0 or flow.constructs.items[loop].entry == kept.number:
        return False
    for edge in range(edge_count(&flow.cfg.successors, block.number)):
        if edges_of(&flow.cfg.successors, block.number)[edge] == flow.constructs.items[loop].entry:
            return True
    return False


# A conditional branch from one case or arm to another needs no merge instruction only while the header leads there too.
cdef inline bint _has_conditional_fall_through(const Flow* flow, const BasicBlock* header) except -1 nogil:
    cdef const Header* names = &flow.cfg.headers[header.number]
    cdef const BasicBlock* source
    cdef uint32_t edge, i, arm
    for edge in range(edge_count(&flow.cfg.successors, header.number) if merge_node(header) else 0):
        arm = edges_of(&flow.cfg.successors, header.number)[edge]
        if arm == names.merge or arm == names.continue_target or flow.constructs.tree.parents[arm] != header.number:
            continue
        for i in range(predecessor_count(flow, flow.blocks[arm])):
            source = predecessor(flow, flow.blocks[arm], i)
            if source != header and terminator(source).opcode != spv.OpBranch:
                if not dominates(dominance_of(flow), arm, source.number):
                    return True
    return False

# One walk over a procedure, each block after its dominators, that folds and simplifies instructions, decides branches,
# computes equal values once and forwards stores. A decided branch is followed at once, so a chain of them needs one
# walk.

from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.alike cimport are_alike
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, hash_words, next_slot, open_lean_table
from spvfast._native.body.declarations cimport undefined_value
from spvfast._native.body.flow cimport construct_of, flow_of, is_available, ordered_block, ordered_count
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_FIXED, IS_REMARK, IS_STORAGE_ONLY, NO_CONTRACTION, Node, OTHERWISE_DECORATED, Procedure,
    RELAXED, node_of, operand, replace_node, resolve_operands, size_of, terminator, type_node,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport group_of
from spvfast._native.optimize.algebra cimport is_commutative, simplify_operation
from spvfast._native.optimize.composites cimport simplify_composite
from spvfast._native.optimize.context cimport Optimiser, is_access_chain, is_computation, needs_neighbours
from spvfast._native.optimize.decide cimport VISITED, begin_visit, decide_branch, end_visit, may_come_from, open_states
from spvfast._native.optimize.locals cimport combine_access_chains
from spvfast._native.optimize.memory cimport (
    Memory, enter_block, leave_block, may_touch_memory, open_memory, visit_load, visit_store, visit_unknown,
)


cdef enum:
    _MOST_REWRITES = 8      # Of one instruction.


cdef struct Walk:
    const Optimiser* optimiser
    Body* body
    Flow* flow
    Memory memory
    Table values        # To the ids of the computations that are seen so far.
    uint8_t* states     # Per block: see `BlockState`.
    uint32_t outcome


cdef enum:
    # What a walk has found.
    DECIDED_BRANCH = 1      # Call `tidy_control_flow`.
    WORTH_REPEATING = 2


# Returns what it has found.
cdef inline int simplify(const Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef Walk walk
    cdef BasicBlock* block
    cdef uint32_t position
    walk.optimiser, walk.body, walk.flow, walk.outcome = optimiser, body, flow_of(body, procedure), 0
    walk.states = open_states(body, walk.flow)
    open_memory(&walk.memory, optimiser, walk.flow)
    open_lean_table(&walk.values, procedure.size + min(procedure.size, 1024U), body.temporary)
    for position in range(ordered_count(walk.flow)):
        block = ordered_block(walk.flow, position)
        if begin_visit(walk.states, block):
            _visit_block(&walk, block)
    # The values that come round a loop are known only now.
    for position in range(ordered_count(walk.flow) if walk.flow.count > 1 else 0):
        block = ordered_block(walk.flow, position)
        if walk.states[block.number] == VISITED:
            _simplify_phis(&walk, block)
    return walk.outcome


# A quick walk that looks only at phis and branches. After specialization it leaves the other stages far less to do.
# Returns whether it has decided any, and then `tidy_control_flow` must follow.
cdef inline bint decide_constant_branches(const Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef Walk walk
    cdef BasicBlock* block
    cdef uint32_t position
    if not _has_constant_branch(body, procedure.entry):
        return False
    walk.optimiser, walk.body, walk.flow, walk.outcome = optimiser, body, flow_of(body, procedure), 0
    walk.states = open_states(body, walk.flow)
    for position in range(ordered_count(walk.flow)):
        block = ordered_block(walk.flow, position)
        if begin_visit(walk.states, block):
            _simplify_phis(&walk, block)
            _visit_terminator(&walk, block)
    return walk.outcome & DECIDED_BRANCH != 0


cdef inline bint _has_constant_branch(const Body* body, const BasicBlock* block) noexcept nogil:
    while block != NULL:
        if _is_conditional(terminator(block)) and operand(body, terminator(block), 1).flags & IS_FIXED:
            return True
        block = block.next
    return False


cdef inline bint _is_conditional(const Node* branch) noexcept nogil:
    return branch.opcode in (spv.OpBranchConditional, spv.OpSwitch)


cdef inline int _visit_block(Walk* walk, BasicBlock* block) except -1 nogil:
    cdef Node* node = block.label.next
    cdef Node* last = terminator(block)
    enter_block(&walk.memory, block)
    while node != last:
        _visit_node(walk, node)
        node = node.next
    leave_block(&walk.memory, block)
    return _visit_terminator(walk, block)


cdef inline int _visit_terminator(Walk* walk, BasicBlock* block) except -1 nogil:
    cdef Node* last = terminator(block)
    resolve_operands(walk.body, last)
    if _is_conditional(last):
        _simplify_branch(walk, block, last)
    end_visit(walk.body, walk.states, block)
    return 0


cdef inline int _visit_node(Walk* walk, Node* node) except -1 nogil:
    cdef Body* body = walk.body
    cdef int64_t value = 0
    if node.opcode == spv.OpPhi:
        value = _simplify_phi(walk, node)
    elif node.opcode == spv.OpUndef:
        value = undefined_value(body, node.type).id
    elif not node.flags & IS_REMARK:
        resolve_operands(body, node)
        if node.opcode == spv.OpLoad:
            value = visit_load(&walk.memory, node)
        elif node.opcode == spv.OpStore:
            visit_store(&walk.memory, node)
        elif is_computation(body, node):
            value = _compute(walk, node)
        elif may_touch_memory(body, node):
            visit_unknown(&walk.memory)
    if value:
        replace_node(body, node, node_of(body, <uint32_t>value))
    return 0


cdef inline int64_t _compute(Walk* walk, Node* node) except -1 nogil:
    cdef Body* body = walk.body
    cdef int64_t value
    if node.flags & OTHERWISE_DECORATED:
        return 0
    for _ in range(0 if type_node(body, node).flags & IS_STORAGE_ONLY else <int>_MOST_REWRITES):
        value = _apply_rules(walk.optimiser, node)
        if value != node.id:
            if value:
                return value
            break
        resolve_operands(body, node)
    return _number_value(walk, node)


cdef inline int64_t _apply_rules(const Optimiser* optimiser, Node* node) except -1 nogil:
    cdef Body* body = optimiser.body
    if is_access_chain(node.opcode):
        return combine_access_chains(body, node)
    if group_of(node.opcode) == spv.Class_Composite and node.opcode != spv.OpTranspose:
        return simplify_composite(body, node)
    if node.opcode == spv.OpImage and operand(body, node, 3).opcode == spv.OpSampledImage:
        return operand(body, node, 3).words[3] if operand(body, operand(body, node, 3), 3).type == node.type else 0
    return 0 if group_of(node.opcode) == spv.Class_Image else simplify_operation(optimiser, node)


# The id of an equal computation that is at hand. Otherwise it notes this one, and returns 0.
cdef inline int64_t _number_value(Walk* walk, Node* node) except -1 nogil:
    cdef uint32_t hash = _hash_of(node)
    cdef Slot* slot = first_slot(&walk.values, hash)
    cdef Node* earlier
    while slot.value:
        earlier = walk.body.nodes[slot.value]
        if _are_equal(earlier, node):
            if _can_stand_in(walk, earlier, node):
                return earlier.id
            slot.value = node.id
            return 0
        slot = next_slot(&walk.values, slot, hash)
    return fill_slot(&walk.values, slot, hash, node.id)


cdef inline uint32_t _hash_of(const Node* node) noexcept nogil:
    if not is_commutative(node.opcode):
        return hash_words(node.words + 3, size_of(node) - 3, <uint64_t>node.type << 32 | node.words[0])
    cdef uint32_t[2] pair = [min(node.words[3], node.words[4]), max(node.words[3], node.words[4])]
    return hash_words(pair, 2, <uint64_t>node.type << 32 | node.words[0])


cdef inline bint _are_equal(const Node* a, const Node* b) noexcept nogil:
    if a.words[0] != b.words[0] or a.type != b.type or (a.flags ^ b.flags) & (RELAXED | NO_CONTRACTION):
        return False
    if is_commutative(a.opcode) and a.words[3] == b.words[4] and a.words[4] == b.words[3]:
        return True
    return are_alike(a.words, b.words)


cdef inline bint _can_stand_in(const Walk* walk, const Node* earlier, const Node* node) except -1 nogil:
    if earlier.block == node.block:
        return True
    if earlier.block == NULL or node.opcode == spv.OpSampledImage or not is_available(walk.flow, earlier, node.block):
        return False
    # Invocations may leave a loop at different times, so what needs them together cannot be taken out of one.
    return not needs_neighbours(walk.body, node) or (
        walk.body.is_structured
        and construct_of(walk.flow, earlier.block).loop == construct_of(walk.flow, node.block).loop
    )


cdef inline int64_t _simplify_phi(Walk* walk, Node* phi) except -1 nogil:
    cdef Body* body = walk.body
    cdef Node* only = NULL
    cdef Node* value
    cdef bint has_undefined = False
    cdef uint32_t word
    for word in range(3, size_of(phi) - 1, 2):
        value = operand(body, phi, word)
        if value == phi or not may_come_from(body, walk.flow, walk.states, phi, word + 1):
            continue
        if value.opcode == spv.OpUndef:
            has_undefined = True
        elif only != NULL and value != only:
            return 0
        else:
            only = value
    if only == NULL:
        return undefined_value(body, phi.type).id
    if only.block == phi.block or (has_undefined and not is_available(walk.flow, only, phi.block)):
        return 0
    return only.id


cdef inline int _simplify_phis(Walk* walk, BasicBlock* block) except -1 nogil:
    cdef Node* phi = block.label.next
    cdef int64_t value
    while phi.opcode == spv.OpPhi:
        value = _simplify_phi(walk, phi)
        if value:
            replace_node(walk.body, phi, node_of(walk.body, <uint32_t>value))
            walk.outcome |= WORTH_REPEATING
        phi = phi.next
    return 0


cdef inline int _simplify_branch(Walk* walk, BasicBlock* block, Node* branch) except -1 nogil:
    cdef Node* condition = operand(walk.body, branch, 1)
    if branch.opcode == spv.OpBranchConditional and condition.opcode == spv.OpLogicalNot and size_of(branch) == 4:
        branch.words[1], branch.words[2], branch.words[3] = condition.words[3], branch.words[3], branch.words[2]
        condition = operand(walk.body, branch, 1)
    if decide_branch(walk.body, walk.flow, block, condition):
        walk.outcome |= DECIDED_BRANCH
    return 0

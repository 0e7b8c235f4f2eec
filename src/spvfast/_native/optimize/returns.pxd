# Give a procedure a single return, at its top level, so that its blocks can take the place of a call.
#
# Its body goes into a construct that only serves to be broken out of, and each return becomes a break. A break leaves
# only the innermost loop or switch, so a return within one also sets a flag that is tested after each of those.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.constructs cimport Construct, LOOP, SWITCH
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word, put_word
from spvfast._native.base.scratch cimport zeroed_bytes
from spvfast._native.body.declarations cimport bool_type, held_by, new_variable, scalar_constant
from spvfast._native.body.flow cimport branch_to, construct_of, flow_of, match_phis, mend_phi_parents, split_before
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_BREAKABLE, IS_OPAQUE, IS_REMARK, IS_STORAGE_ONLY, Node, Procedure, add_before, block_at,
    block_start, ids_before, insert_before, is_loop_header, link_block_after, merge_node, new_block, new_node, node_of,
    pop_node, push_node, reshape, terminator, type_node,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_variable
from spvfast._native.optimize.demote cimport can_cross_blocks, restore_dominance


cdef struct Exits:
    Body* body
    Procedure* procedure
    Flow* flow
    BasicBlock* last        # The new block that returns.
    Node* result            # A variable, or NULL.
    Node* flag              # A variable; NULL until it is needed.
    uint8_t* is_guarded     # Per construct: its merge block tests the flag.


cdef inline bint is_return(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpReturn, spv.OpReturnValue)


# Whether it has several returns, or one within a construct.
cdef inline bint has_early_return(Body* body, Procedure* procedure) except -1 nogil:
    if procedure.entry.next == NULL:
        return False
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint32_t number, count = 0
    for number in range(flow.count):
        if is_return(terminator(flow.blocks[number]).opcode):
            count += 1
            if count > 1 or flow.constructs.innermost[number] != 0:
                return True
    return False


# False if that cannot be done, and then the procedure is as it was.
cdef inline bint unify_returns(Body* body, Procedure* procedure) except -1 nogil:
    if not has_early_return(body, procedure):
        return True
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint32_t number, deep = 0
    cdef Node* type = type_node(body, node_of(body, procedure.source.id))
    for number in range(flow.count):
        if is_return(terminator(flow.blocks[number]).opcode):
            deep += construct_of(flow, flow.blocks[number]).breakable != 0
    if (
        type.opcode != spv.OpTypeVoid and type.flags & (IS_OPAQUE | IS_STORAGE_ONLY)
        or (deep and not _can_leave_early(body, flow))
    ):
        return False
    cdef Exits exits = Exits(
        body, procedure, flow, new_block(body), NULL, NULL, zeroed_bytes(body.temporary, flow.constructs.count)
    )
    exits.result = NULL if type.opcode == spv.OpTypeVoid else new_variable(body, procedure, type.id)
    _redirect_returns(&exits)
    _wrap(&exits)
    mend_phi_parents(body, procedure)
    if deep:
        match_phis(body, procedure)
        restore_dominance(body, procedure)
    return True


# A new way to a merge block must not meet a loop's header there, and what it passes by must be able to wait in memory.
cdef inline bint _can_leave_early(const Body* body, const Flow* flow) noexcept nogil:
    cdef const BasicBlock* block
    cdef const Node* node
    cdef uint32_t number
    for number in range(flow.count):
        block, node = flow.blocks[number], flow.blocks[number].label.next
        if construct_of(flow, block).breakable == 0:
            continue
        if (
            construct_of(flow, block).kind in (LOOP, SWITCH) and merge_node(block) != NULL
            and is_loop_header(block_at(body, merge_node(block), 1))
        ):
            return False
        while node != &block.label:
            if node.type and not can_cross_blocks(body, node):
                return False
            node = node.next
    return True


cdef inline int _redirect_returns(Exits* exits) except -1 nogil:
    cdef Body* body = exits.body
    cdef const Flow* flow = exits.flow
    cdef WordBuffer returns = buffer_in(body.temporary)
    cdef WordBuffer breakables = buffer_in(body.temporary)
    cdef uint32_t number, breakable
    cdef Node* node
    for number in range(flow.count):
        if is_return(terminator(flow.blocks[number]).opcode):
            push_node(&returns, terminator(flow.blocks[number]))
            put_word(&breakables, construct_of(flow, flow.blocks[number]).breakable)
    while returns.count:
        node, breakable = pop_node(&returns), pop_word(&breakables)
        if node.opcode == spv.OpReturnValue and exits.result != NULL:
            add_before(body, node, spv.OpStore, 0, exits.result.id, node.words[1], 0)
        if breakable:
            _guard(exits, breakable)
            add_before(body, node, spv.OpStore, 0, exits.flag.id, scalar_constant(body, bool_type(body).id, True).id, 0)
        branch_to(body, node.block, _end_of(exits, breakable))
    return 0


cdef inline BasicBlock* _end_of(const Exits* exits, uint32_t breakable) noexcept nogil:
    cdef const Flow* flow = exits.flow
    return flow.blocks[flow.cfg.headers[flow.constructs.items[breakable].entry].merge] if breakable else exits.last


# Test the flag after this construct, and after each that is around it.
cdef inline int _guard(Exits* exits, uint32_t breakable) except -1 nogil:
    cdef Body* body = exits.body
    cdef const Construct* constructs = exits.flow.constructs.items
    cdef BasicBlock* end
    cdef Node* branch
    cdef uint32_t rest
    if exits.flag == NULL:
        exits.flag = new_variable(body, exits.procedure, bool_type(body).id)
    while breakable and not exits.is_guarded[breakable]:
        exits.is_guarded[breakable], end = True, _end_of(exits, breakable)
        breakable = constructs[constructs[breakable].parent].breakable
        rest, branch = split_before(body, block_start(end)).label.id, terminator(end)
        reshape(body, branch, spv.OpBranchConditional, 3)
        branch.words[1] = add_before(body, branch, spv.OpLoad, bool_type(body).id, exits.flag.id, 0, 0).id
        branch.words[2], branch.words[3] = _end_of(exits, breakable).label.id, rest
    return 0


cdef inline int _wrap(Exits* exits) except -1 nogil:
    cdef Body* body = exits.body
    cdef BasicBlock* entry = exits.procedure.entry
    cdef Node* first = entry.label.next
    cdef Node* node
    while is_variable(first.opcode) or first.flags & IS_REMARK:
        first = first.next
    split_before(body, first)
    if exits.flag != NULL:
        add_before(
            body, terminator(entry), spv.OpStore, 0, exits.flag.id,
            scalar_constant(body, bool_type(body).id, False).id, 0
        )
    if body.is_structured:
        node = new_node(body, spv.OpSelectionMerge, 0, 2)
        node.words[1], node.words[2], node.marks, node.flags = exits.last.label.id, 0, ids_before(body, 2), IS_BREAKABLE
        insert_before(terminator(entry), node)
    link_block_after(entry, exits.last)
    if exits.result == NULL:
        add_before(body, &exits.last.label, spv.OpReturn, 0, 0, 0, 0)
    else:
        node = add_before(body, &exits.last.label, spv.OpLoad, held_by(body, exits.result).id, exits.result.id, 0, 0)
        add_before(body, &exits.last.label, spv.OpReturnValue, 0, node.id, 0, 0)
    return 0

# The control flow of a procedure, through analysis/, and the edits that every stage makes to it.
#
# A `Flow` lasts until the next one is made. After changing a branch, a merge instruction or the list of blocks, call
# `flow_changed`; the old flow can still be read until then.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.cfg cimport Header, close_cfg, find_branch_dominators, open_cfg
from spvfast._native.analysis.constructs cimport CONTINUE, Construct, LOOP, find_constructs
from spvfast._native.analysis.dominators cimport Dominators, dominates
from spvfast._native.analysis.functions cimport first_target_word
from spvfast._native.analysis.graph cimport (
    NO_NODE, GraphBuilder, add_edge, close_node, edge_count, edges_of, open_depth_first, search_from,
)
from spvfast._native.base.buffer cimport WordBuffer, buffer_in
from spvfast._native.base.scratch cimport Scratch, allocate, free_scratch, zeroed_bytes, zeroed_words
from spvfast._native.body.declarations cimport undefined_value
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_BREAKABLE, IS_GLOBAL, Node, Procedure, add_before, block_at, link_block_after,
    merge_node, move_rest, new_block, operand, push_node, remove_node, replace_node, reshape, size_of, terminator,
)
from spvfast._native.grammar cimport enums as spv


cdef inline Flow* flow_of(Body* body, Procedure* procedure) except NULL nogil:
    cdef Flow* flow = &body.flow
    cdef Scratch* scratch = body.flow_scratch
    cdef GraphBuilder builder
    cdef uint32_t number
    if flow.procedure == procedure:
        return flow
    free_scratch(scratch)
    _number_blocks(flow, procedure, scratch)
    open_cfg(&flow.cfg, &builder, flow.count, scratch)
    for number in range(flow.count):
        _add_block(body, flow.blocks[number], &flow.cfg.headers[number], &builder)
    close_cfg(&flow.cfg, scratch)
    find_constructs(&flow.cfg, &flow.constructs, scratch)
    open_depth_first(&flow.search, &flow.cfg.successors, scratch)
    search_from(&flow.search, 0)
    flow.scratch, flow.dominance = scratch, <Dominators*>allocate(scratch, sizeof(Dominators))
    flow.dominance.reached = 0
    _find_continue_constructs(flow, scratch)
    flow.procedure = procedure
    return flow


cdef inline void flow_changed(Body* body) noexcept nogil:
    body.flow.procedure = NULL


# Whether branches lead from the entry to the block with this number.
cdef inline bint is_reachable(const Flow* flow, uint32_t block) noexcept nogil:
    return flow.search.entered[block] != NO_NODE


# The dominator tree by branches alone. Most stages never ask for it, so it is made on first use.
cdef inline const Dominators* dominance_of(const Flow* flow) except NULL nogil:
    if flow.dominance.reached == 0:
        find_branch_dominators(&flow.cfg, flow.dominance, flow.scratch)
    return flow.dominance


# The blocks in an order in which each follows its dominators and a construct's blocks stand together. It has the
# merge blocks and continue targets that no branch leads to, but no other unreached block.
cdef inline uint32_t ordered_count(const Flow* flow) noexcept nogil:
    return flow.constructs.tree.reached


cdef inline BasicBlock* ordered_block(const Flow* flow, uint32_t position) noexcept nogil:
    return flow.blocks[flow.constructs.tree.order[position]]


# For a header it is its own.
cdef inline const Construct* construct_of(const Flow* flow, const BasicBlock* block) noexcept nogil:
    return &flow.constructs.items[flow.constructs.innermost[block.number]]


cdef inline uint32_t predecessor_count(const Flow* flow, const BasicBlock* block) noexcept nogil:
    return edge_count(&flow.cfg.predecessors, block.number)


cdef inline BasicBlock* predecessor(const Flow* flow, const BasicBlock* block, uint32_t number) noexcept nogil:
    return flow.blocks[edges_of(&flow.cfg.predecessors, block.number)[number]]


# Whether a value may be used anywhere in this block that comes after its definition.
cdef inline bint is_available(const Flow* flow, const Node* value, const BasicBlock* block) except -1 nogil:
    return value.block == NULL or dominates(dominance_of(flow), value.block.number, block.number)


cdef inline int _number_blocks(Flow* flow, Procedure* procedure, Scratch* scratch) except -1 nogil:
    cdef BasicBlock* block = procedure.entry
    cdef WordBuffer labels = buffer_in(scratch)
    flow.count = 0
    while block != NULL:
        push_node(&labels, &block.label)
        block.number, block = flow.count, block.next
        flow.count += 1
    flow.blocks = <BasicBlock**>labels.words  # A block starts with its label.
    return 0


cdef inline int _add_block(Body* body, const BasicBlock* block, Header* header, GraphBuilder* builder) except -1 nogil:
    cdef Node* merge = merge_node(block)
    cdef Node* branch = terminator(block)
    cdef uint32_t word
    header[0] = Header(NO_NODE, NO_NODE, merge != NULL and merge.flags & IS_BREAKABLE != 0)
    if merge != NULL:
        header.merge = _target(body, merge, 1).number
        if merge.opcode == spv.OpLoopMerge:
            header.continue_target = _target(body, merge, 2).number
    for word in range(first_target_word(branch.words), size_of(branch)):
        if branch.marks[word]:
            add_edge(builder, _target(body, branch, word).number)
    close_node(builder)
    return 0


# Only control flow that breaks the structured rules can leave a branch to a block that a stage has removed.
cdef inline BasicBlock* _target(const Body* body, const Node* node, uint32_t word) except NULL nogil:
    cdef BasicBlock* block = block_at(body, node, word)
    if block == NULL:
        refuse_control_flow()
    return block


cdef inline int refuse_control_flow() except -1 with gil:
    from spvfast.errors import ValidationError
    raise ValidationError("the module breaks the rules of structured control flow; spvfast.validate says where")


cdef inline int _find_continue_constructs(Flow* flow, Scratch* scratch) except -1 nogil:
    cdef const Construct* construct
    cdef uint32_t number
    flow.in_continue = zeroed_bytes(scratch, flow.constructs.count)
    for number in range(1, flow.constructs.count):
        construct = &flow.constructs.items[number]
        flow.in_continue[number] = flow.in_continue[construct.parent] or construct.kind == CONTINUE or (
            construct.kind == LOOP and flow.cfg.headers[construct.entry].continue_target == construct.entry
        )
    return 0


# Make the block's terminator a plain branch. Any merge instruction stays.
cdef inline int branch_to(Body* body, BasicBlock* block, const BasicBlock* target) except -1 nogil:
    reshape(body, terminator(block), spv.OpBranch, 1)
    terminator(block).words[1] = target.label.id
    flow_changed(body)
    return 0


# Remove all but its label. The caller takes it off the procedure's list.
cdef inline void discard_block(BasicBlock* block) noexcept nogil:
    while block.label.next != &block.label:
        remove_node(block.label.next)
    block.label.block = NULL


# Take the discarded blocks off the procedure's list.
cdef inline void unlink_discarded(Body* body, Procedure* procedure) noexcept nogil:
    cdef BasicBlock* block = procedure.entry
    while block.next != NULL:
        if block.next.label.block == NULL:
            block.next = block.next.next
        else:
            block = block.next
    flow_changed(body)


# Move `first` and what follows it to a new block, to which the old one branches. Call `mend_phi_parents` afterwards.
cdef inline BasicBlock* split_before(Body* body, Node* first) except NULL nogil:
    cdef BasicBlock* head = first.block
    cdef BasicBlock* tail = new_block(body)
    link_block_after(head, tail)
    move_rest(first, tail)
    add_before(body, &head.label, spv.OpBranch, 0, tail.label.id, 0, 0).location = first.location
    # After a second split the block's old terminator is in the first tail still.
    head.continued_in = head.continued_in if head.continued_in else tail
    tail.mark = head.mark
    flow_changed(body)
    return tail


# Let phis name the blocks that now have the branches to them. Doing so once for all splits keeps the time linear.
cdef inline void mend_phi_parents(Body* body, Procedure* procedure) noexcept nogil:
    cdef BasicBlock* block = procedure.entry
    cdef BasicBlock* parent
    cdef Node* phi
    cdef uint32_t word
    while block != NULL:
        phi = block.label.next
        while phi.opcode == spv.OpPhi:
            for word in range(4, size_of(phi), 2):
                parent = block_at(body, phi, word)
                while parent != NULL and parent.continued_in != NULL:
                    parent = parent.continued_in
                    phi.words[word] = parent.label.id
            phi = phi.next
        block = block.next
    block = procedure.entry
    while block != NULL:
        block.continued_in, block = NULL, block.next


# Give each phi one entry for each predecessor. A new entry, or one for an unreached predecessor, is undefined.
cdef inline int match_phis(Body* body, Procedure* procedure) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint32_t* values = zeroed_words(body.temporary, flow.count)
    cdef uint32_t number
    cdef Node* phi
    for number in range(flow.count):
        phi = flow.blocks[number].label.next
        while phi.opcode == spv.OpPhi:
            if predecessor_count(flow, phi.block):
                _match_phi(body, flow, phi, values)
            else:
                replace_node(body, phi, undefined_value(body, phi.type))
            phi = phi.next
    return 0


# `values` has a zero for each block, before and after.
cdef inline int _match_phi(Body* body, const Flow* flow, Node* phi, uint32_t* values) except -1 nogil:
    cdef uint32_t i, word, end = 3, count = predecessor_count(flow, phi.block)
    cdef const uint32_t* sources = edges_of(&flow.cfg.predecessors, phi.block.number)
    cdef BasicBlock* parent
    for i in range(count):
        values[sources[i]] = True
    for word in range(4, size_of(phi), 2):
        parent = block_at(body, phi, word)
        if parent != NULL and values[parent.number]:
            values[parent.number] = False
            phi.words[end], phi.words[end + 1] = phi.words[word - 1], parent.label.id
            if not is_reachable(flow, parent.number) and not operand(body, phi, end).flags & IS_GLOBAL:
                phi.words[end] = undefined_value(body, phi.type).id
            end += 2
    reshape(body, phi, spv.OpPhi, 2 * <size_t>count)
    for i in range(count):
        if values[sources[i]]:
            values[sources[i]] = False
            phi.words[end], phi.words[end + 1] = undefined_value(body, phi.type).id, flow.blocks[sources[i]].label.id
            end += 2
    return 0


# The value that a phi takes from this block; `nothing` if it has none.
cdef inline Node* incoming(const Body* body, const Node* phi, const BasicBlock* parent) noexcept nogil:
    cdef uint32_t word
    for word in range(4, size_of(phi), 2):
        if block_at(body, phi, word) == parent:
            return operand(body, phi, word - 1)
    return body.nothing

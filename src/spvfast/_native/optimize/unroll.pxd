# Unroll the loops that are marked for it, or that run at most once, if constants decide how often they run.
#
# The loop is run here, on its phis that start as constants, until a test that it always makes lets it out.

from libc.stdint cimport int64_t, uint32_t, uint8_t
from libc.string cimport memcpy

from spvfast._native.analysis.constructs cimport Construct, LOOP
from spvfast._native.analysis.dominators cimport dominates
from spvfast._native.analysis.folding cimport EXACT, NOT_COVERED, Scalar, fold_scalar, operand_reading
from spvfast._native.analysis.functions cimport first_target_word
from spvfast._native.analysis.numbers cimport integer_form
from spvfast._native.analysis.types cimport scalar_form
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_word
from spvfast._native.base.scratch cimport zeroed_bytes
from spvfast._native.body.clone cimport begin_copy, copy_block, copy_of, redirect_operands, substitute
from spvfast._native.body.declarations cimport bool_type, read_scalar, scalar_constant
from spvfast._native.body.flow cimport (
    branch_to, construct_of, dominance_of, flow_changed, flow_of, incoming, is_reachable, ordered_block, ordered_count,
    predecessor, predecessor_count, split_before,
)
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_FIXED, IS_GLOBAL, IS_REMARK, Node, NodePointer, OTHERWISE_DECORATED, Procedure, block_at,
    block_start, link_block_after, merge_node, node_in, node_of, operand, push_node, remove_node, replace_node, size_of,
    terminator, type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport Optimiser
from spvfast._native.optimize.tidy cimport is_entered_plainly, latch_of, leaves_or_goes_straight


cdef enum:
    _MOST_COUNTERS = 8
    _MOST_TRIPS = 1024
    _DEEPEST_EXPRESSION = 6


cdef struct Loop:
    uint32_t number         # Of its construct.
    BasicBlock* header
    BasicBlock* latch
    BasicBlock* end
    BasicBlock* test        # The block whose conditional branch leaves it.
    uint32_t start, stop    # The positions of its blocks in the flow's order.
    uint32_t counter_count
    NodePointer[_MOST_COUNTERS] counters    # Phis of the header.
    Scalar[_MOST_COUNTERS] values           # A width of 0 means that it is not known.


# Returns whether anything changed, and then `tidy_control_flow` must follow.
cdef inline bint unroll_loops(Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    cdef Body* body = optimiser.body
    if procedure.entry.next == NULL or not body.is_structured:
        return False
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint8_t* is_stale = zeroed_bytes(body.temporary, flow.constructs.count)  # A loop within it has changed.
    cdef uint32_t number, position
    cdef Loop loop
    for position in range(ordered_count(flow)):
        ordered_block(flow, position).mark = position
    for number in reversed(range(1, flow.constructs.count)):
        if (
            flow.constructs.items[number].kind == LOOP and not is_stale[number]
            and _read_loop(body, flow, number, &loop)
        ):
            is_stale[number] = _try_to_unroll(optimiser, procedure, flow, &loop)
        is_stale[flow.constructs.items[number].parent] |= is_stale[number]
    if is_stale[0]:
        flow_changed(body)
    return is_stale[0]


cdef inline bint _read_loop(const Body* body, const Flow* flow, uint32_t number, Loop* loop) noexcept nogil:
    loop.number, loop.header = number, flow.blocks[flow.constructs.items[number].entry]
    loop.latch, loop.end = latch_of(flow, loop.header), block_at(body, merge_node(loop.header), 1)
    loop.start, loop.stop, loop.counter_count = loop.header.mark, loop.end.mark, 0
    if loop.latch == NULL or predecessor_count(flow, loop.header) != 2 or not is_reachable(flow, loop.latch.number):
        return False
    cdef Node* phi = loop.header.label.next
    while phi.opcode == spv.OpPhi and loop.counter_count < _MOST_COUNTERS:
        if read_scalar(body, _initial_value(body, loop, phi), &loop.values[loop.counter_count]):
            loop.counters[loop.counter_count] = phi
            loop.counter_count += 1
        phi = phi.next
    return loop.counter_count != 0 and loop.start < loop.stop < ordered_count(flow)


cdef inline Node* _initial_value(const Body* body, const Loop* loop, const Node* phi) noexcept nogil:
    if size_of(phi) != 7:
        return body.nothing
    return operand(body, phi, 5 if block_at(body, phi, 4) == loop.latch else 3)


cdef inline bint _try_to_unroll(
    Optimiser* optimiser, Procedure* procedure, const Flow* flow, Loop* loop
) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef uint32_t i, controls = merge_node(loop.header).words[3]
    cdef uint32_t most = _MOST_TRIPS if controls & spv.LoopControl_Unroll and not optimiser.wants_size else 1
    cdef int64_t cost, trips = -1
    for i in range(min(predecessor_count(flow, loop.end), 4U)):
        loop.test = predecessor(flow, loop.end, i)
        if _is_always_made(flow, loop):
            trips = _count_trips(optimiser, loop[0], most)
            if trips >= 0:
                break
    if trips < 0 or (trips and controls & spv.LoopControl_DontUnroll):
        return False
    if trips == 0:
        return _leave_at_once(body, loop)
    cost = trips * _count_instructions(flow, loop)
    if cost > optimiser.growth_left or not _has_plain_flow(body, flow, loop):
        return False
    optimiser.growth_left -= cost
    procedure.size += <uint32_t>cost
    _unroll(body, flow, loop, <uint32_t>trips)
    return True


cdef inline bint _is_always_made(const Flow* flow, const Loop* loop) except -1 nogil:
    cdef const Construct* construct = construct_of(flow, loop.test)
    if terminator(loop.test).opcode != spv.OpBranchConditional or construct.loop != loop.number:
        return False
    return dominates(dominance_of(flow), loop.test.number, loop.latch.number)


# How many times the back edge is taken, or -1 if that is not known or is more than `most`.
cdef inline int64_t _count_trips(const Optimiser* optimiser, Loop loop, uint32_t most) noexcept nogil:
    cdef const Body* body = optimiser.body
    cdef const Node* branch = terminator(loop.test)
    cdef Scalar[_MOST_COUNTERS] next_values
    cdef Scalar condition
    cdef uint32_t trip, i
    for trip in range(most + 1):
        condition = _evaluate(optimiser, &loop, operand(body, branch, 1), _DEEPEST_EXPRESSION)
        if condition.form.width == 0:
            return -1
        if block_at(body, branch, 2 if condition.bits else 3) == loop.end:
            return trip
        for i in range(loop.counter_count):
            next_values[i] = _evaluate(
                optimiser, &loop, incoming(body, loop.counters[i], loop.latch), _DEEPEST_EXPRESSION
            )
        memcpy(loop.values, next_values, sizeof(next_values))
    return -1


cdef inline Scalar _evaluate(
    const Optimiser* optimiser, const Loop* loop, const Node* node, uint32_t depth
) noexcept nogil:
    cdef const Body* body = optimiser.body
    cdef Scalar a, b, result, unknown = Scalar(0, integer_form(0, False))
    cdef uint32_t i
    for i in range(loop.counter_count):
        if loop.counters[i] == node:
            return loop.values[i]
    if read_scalar(body, node, &result):
        return result
    if depth == 0 or node.flags & (OTHERWISE_DECORATED | IS_GLOBAL):
        return unknown
    if node.opcode != spv.OpBitcast and operand_reading(node.opcode) == NOT_COVERED:
        return unknown
    a = _evaluate(optimiser, loop, operand(body, node, 3), depth - 1)
    b = _evaluate(optimiser, loop, operand(body, node, 4), depth - 1) if size_of(node) > 4 and a.form.width else a
    result = Scalar(a.bits, scalar_form(type_words(body, node)))
    if node.opcode == spv.OpBitcast:
        return result if result.form.width == a.form.width else unknown
    return result if fold_scalar(node.opcode, a, b, &result) == EXACT else unknown


# The test's condition becomes a constant, and tidying does the rest.
cdef inline bint _leave_at_once(Body* body, const Loop* loop) except -1 nogil:
    cdef Node* branch = terminator(loop.test)
    if operand(body, branch, 1).flags & IS_FIXED:
        return False
    branch.words[1] = scalar_constant(body, bool_type(body).id, block_at(body, branch, 2) == loop.end).id
    if loop.test != loop.latch:
        branch_to(body, loop.test, loop.end)
    return True


cdef inline uint32_t _count_instructions(const Flow* flow, const Loop* loop) noexcept nogil:
    cdef uint32_t position, count = 0
    cdef const Node* node
    for position in range(loop.start, loop.stop):
        node = ordered_block(flow, position).label.next
        while node.opcode != spv.OpLabel:
            count += not node.flags & IS_REMARK
            node = node.next
    return count


# Whether the test is the only way out, and no `continue` skips anything. Then the copies need no construct of their
# own.
cdef inline bint _has_plain_flow(const Body* body, const Flow* flow, const Loop* loop) noexcept nogil:
    cdef const BasicBlock* target = block_at(body, merge_node(loop.header), 2)
    cdef uint32_t position
    if predecessor_count(flow, loop.end) != 1 or not leaves_or_goes_straight(body, loop.header):
        return False
    if loop.test != loop.header and merge_node(loop.test) != NULL:
        return False
    if flow.constructs.innermost[loop.test.number] != loop.number and loop.test != loop.latch:
        return False
    for position in range(loop.start, loop.stop):
        if not dominates(&flow.constructs.tree, loop.header.number, ordered_block(flow, position).number):
            return False
    return target == loop.header or is_entered_plainly(body, flow, loop.number, target)


# The original blocks serve for the last, partial trip, so that what follows the loop goes on using their values.
cdef inline int _unroll(Body* body, const Flow* flow, Loop* loop, uint32_t trips) except -1 nogil:
    cdef WordBuffer phis = buffer_in(body.temporary)  # Triples of ids: a phi, what comes round to it, and its value.
    cdef WordBuffer blocks = buffer_in(body.temporary)
    cdef Node* phi = loop.header.label.next
    cdef uint32_t position
    cdef size_t i
    while phi.opcode == spv.OpPhi:
        put_word(&phis, phi.id)
        put_word(&phis, incoming(body, phi, loop.latch).id)
        put_word(&phis, _initial_value(body, loop, phi).id)
        phi = phi.next
    push_node(&blocks, &_empty_header(body, loop).label)
    for position in range(loop.start + 1, loop.stop):
        push_node(&blocks, &ordered_block(flow, position).label)
    cdef BasicBlock* last = loop.header
    for _ in range(trips):
        last = _copy_trip(body, loop, &blocks, &phis, last)
    branch_to(body, last, node_in(&blocks, 0).block)
    for i in range(0, phis.count, 3):
        replace_node(body, body.nodes[phis.words[i]], node_of(body, phis.words[i + 2]))
    return branch_to(body, loop.test, loop.end)


# Other constructs may name the header, so it stays first. Returns the new block that has what followed its phis.
cdef inline BasicBlock* _empty_header(Body* body, Loop* loop) except NULL nogil:
    remove_node(merge_node(loop.header))
    cdef BasicBlock* rest = split_before(body, block_start(loop.header))
    cdef const Node* branch = terminator(rest)
    cdef uint32_t word
    loop.header.continued_in = NULL
    for word in range(first_target_word(branch.words), size_of(branch)):
        if branch.marks[word]:
            _rename_parent(body, block_at(body, branch, word), loop.header, rest)
    loop.latch = rest if loop.latch == loop.header else loop.latch
    loop.test = rest if loop.test == loop.header else loop.test
    return rest


cdef inline void _rename_parent(
    const Body* body, BasicBlock* block, const BasicBlock* old, const BasicBlock* parent
) noexcept nogil:
    cdef Node* phi = block.label.next
    cdef uint32_t word
    while phi.opcode == spv.OpPhi:
        for word in range(4, size_of(phi), 2):
            if block_at(body, phi, word) == old:
                phi.words[word] = parent.label.id
        phi = phi.next


# Let `last` go on to a new copy of the blocks. Returns the copy of the latch.
cdef inline BasicBlock* _copy_trip(
    Body* body, const Loop* loop, const WordBuffer* blocks, WordBuffer* phis, BasicBlock* last
) except NULL nogil:
    cdef uint32_t first_id = begin_copy(body)
    cdef size_t i, count = blocks.count // 2
    for i in range(0, phis.count, 3):
        substitute(body, body.nodes[phis.words[i]], node_of(body, phis.words[i + 2]))
    for i in range(count):
        link_block_after(last, copy_block(body, node_in(blocks, i).block, first_id))
    for i in range(count):
        redirect_operands(body, copy_of(body, node_in(blocks, i), first_id).block, first_id)
    for i in range(0, phis.count, 3):
        phis.words[i + 2] = copy_of(body, node_of(body, phis.words[i + 1]), first_id).id
    cdef BasicBlock* test = copy_of(body, &loop.test.label, first_id).block
    branch_to(body, test, block_at(body, terminator(test), 3 if block_at(body, terminator(test), 2) == loop.end else 2))
    branch_to(body, last, copy_of(body, node_in(blocks, 0), first_id).block)
    return copy_of(body, &loop.latch.label, first_id).block

# Put callees' code in the place of calls.
#
# A callee with one call is moved there as it is, and its own calls are handled in their new place, so a chain of calls
# takes linear time. A callee with several calls is optimised first, and then copied.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.decorations cimport DecorationWalk, WHOLE, find_subject, next_decoration, walk_decorations
from spvfast._native.base.buffer cimport WordBuffer, buffer_in
from spvfast._native.binary.stream cimport opcode_at
from spvfast._native.body.clone cimport begin_copy, copy_block, redirect_operands, substitute
from spvfast._native.body.declarations cimport held_by, undefined_value
from spvfast._native.body.flow cimport branch_to, discard_block, flow_changed, flow_of, mend_phi_parents, split_before
from spvfast._native.body.load cimport procedure_named
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_REMARK, IS_SHARED, Node, Procedure, STARTS_RUN, TYPE_FLAGS, add_before, block_at,
    block_start, forward, is_loop_header, link_before, merge_node, node_of, operand, pop_node, push_node, remove_node,
    replace_node, size_of, terminator, type_node,
)
from spvfast._native.body.source_locations cimport InlineSite, Location, inlined_location, open_site
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_branch, is_variable
from spvfast._native.optimize.returns cimport is_return, unify_returns
from spvfast._native.optimize.tidy cimport leaves_or_goes_straight, tidy_control_flow


cdef enum Treatment:
    UNREACHED
    MOVED       # Into its one caller.
    COPIED      # Into each caller.
    CALLED      # It stays a function.


cdef struct Callee:
    Treatment treatment
    uint32_t calls
    bint is_root        # Something other than a call refers to it.
    bint is_prepared    # `unify_returns` has been tried on it.
    bint may_abort      # It can end other than by returning.
    bint is_finished    # It has been optimised.
    bint is_untouched   # It is to stay as it is.


cdef enum:
    # As a block's mark while calls are inlined.
    IN_LOOP = 1
    IN_CONTINUE = 2


cdef struct Inliner:
    Body* body
    Callee* callees     # Like the body's procedures.
    Procedure* caller
    WordBuffer blocks   # Their labels. These may still hold calls.


cdef inline Callee* callee_for(const Body* body, Callee* callees, const Procedure* procedure) noexcept nogil:
    return &callees[procedure - body.procedures]


# Whether nothing about the function itself rules out inlining. It must be loaded.
cdef inline bint may_be_inlined(const Body* body, const Procedure* procedure) noexcept nogil:
    cdef uint32_t i, index
    if procedure.entry == NULL or node_of(body, procedure.source.id).words[3] & spv.FunctionControl_DontInline:
        return False
    for i in range(procedure.parameter_count):
        if procedure.parameters[i].flags & IS_SHARED or _is_passed_by_value(body, procedure.parameters[i]):
            return False
    for index in range(procedure.source.start, procedure.source.stop if not body.is_structured else 0):
        if opcode_at(body.stream, index) in (spv.OpVariableLengthArrayINTEL, spv.OpUntypedVariableKHR):
            return False
    return True


cdef inline bint _is_passed_by_value(const Body* body, const Node* parameter) noexcept nogil:
    cdef DecorationWalk walk = walk_decorations(&body.decorations, find_subject(&body.decorations, parameter.id, WHOLE))
    while next_decoration(&walk):
        if walk.kind == spv.Decoration_FuncParamAttr and walk.parameters[0] == spv.FunctionParameterAttribute_ByVal:
            return True
    return False


# Returns whether any call has gone. A callee that was to be moved and could not be becomes CALLED.
cdef inline bint inline_calls(Body* body, Procedure* caller, Callee* callees) except -1 nogil:
    cdef Inliner inliner = Inliner(body, callees, caller, buffer_in(body.temporary))
    cdef bint is_changed = False
    cdef BasicBlock* block = caller.entry
    cdef Node* node
    _mark_places(body, caller)
    while block != NULL:
        push_node(&inliner.blocks, &block.label)
        block = block.next
    while inliner.blocks.count:
        # Backwards, so that a split moves only the instructions up to the next call.
        node = pop_node(&inliner.blocks).prev
        while node.opcode != spv.OpLabel:
            if node.opcode == spv.OpFunctionCall and _can_inline(&inliner, node):
                node, is_changed = _inline(&inliner, node), True
            else:
                node = node.prev
    if is_changed:
        mend_phi_parents(body, caller)
        flow_changed(body)
    return is_changed


cdef inline int _mark_places(Body* body, Procedure* procedure) except -1 nogil:
    procedure.entry.mark = 0
    if procedure.entry.next == NULL:
        return 0
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint32_t number, construct
    for number in range(flow.count):
        construct = flow.constructs.innermost[number]
        flow.blocks[number].mark = IN_CONTINUE * flow.in_continue[construct] | IN_LOOP * (
            flow.constructs.items[construct].loop != 0 or not body.is_structured
        )
    return 0


cdef inline bint _can_inline(Inliner* inliner, const Node* call) except -1 nogil:
    cdef Body* body = inliner.body
    cdef Procedure* procedure = procedure_named(body, call.words[3])
    if procedure == NULL or procedure == inliner.caller:
        return False
    cdef Callee* callee = callee_for(body, inliner.callees, procedure)
    if callee.treatment not in (MOVED, COPIED) or procedure.entry == NULL:
        return False
    if not callee.is_prepared:
        prepare_callee(body, procedure, callee)
    if callee.treatment != CALLED and _fits_here(body, call, procedure, callee):
        return True
    callee.treatment = CALLED if callee.treatment == MOVED else callee.treatment
    return False


# Give it the shape that inlining needs.
cdef inline int prepare_callee(Body* body, Procedure* procedure, Callee* callee) except -1 nogil:
    cdef BasicBlock* block
    callee.is_prepared, callee.is_finished = True, False  # If a call to it stays, it is optimised once more.
    tidy_control_flow(body, procedure, False)
    if not unify_returns(body, procedure):
        callee.treatment = CALLED
    _mark_places(body, procedure)
    block = procedure.entry
    while block != NULL:
        callee.may_abort |= not is_branch(terminator(block).opcode) and not is_return(terminator(block).opcode)
        block = block.next
    return 0


cdef inline bint _fits_here(
    const Body* body, const Node* call, const Procedure* procedure, const Callee* callee
) noexcept nogil:
    # Every path through a continue construct must lead to the loop's back edge.
    if size_of(call) - 4 != procedure.parameter_count or (callee.may_abort and call.block.mark & IN_CONTINUE):
        return False
    return _is_straight(procedure) or not is_loop_header(call.block) or leaves_or_goes_straight(body, call.block)


cdef inline bint _is_straight(const Procedure* procedure) noexcept nogil:
    return procedure.entry.next == NULL and is_return(terminator(procedure.entry).opcode)


# Returns the node at which the search for calls goes on.
cdef inline Node* _inline(Inliner* inliner, Node* call) except NULL nogil:
    cdef Body* body = inliner.body
    cdef Procedure* procedure = procedure_named(body, call.words[3])
    cdef bint is_straight = _is_straight(procedure)
    cdef bint is_moved = callee_for(body, inliner.callees, procedure).treatment == MOVED
    cdef BasicBlock* entry = _take_blocks(body, procedure, call) if is_moved else _copy_blocks(body, procedure, call)
    inliner.caller.size += procedure.size
    _relocate(body, entry, call)
    _hoist_variables(inliner, entry, call)
    if not is_straight:
        return _splice_blocks(inliner, entry, call, is_moved)
    cdef Node* last = terminator(entry)
    cdef Node* first
    while entry.label.next != last:
        first = entry.label.next
        remove_node(first)
        link_before(call, first)
    _take_result(body, call, last)
    discard_block(entry)
    return call.prev


cdef inline int _take_result(Body* body, Node* call, const Node* last) except -1 nogil:
    if last != NULL and last.opcode == spv.OpReturnValue:
        replace_node(body, call, operand(body, last, 1) if operand(body, last, 1) != call else body.nothing)
    else:
        replace_node(
            body, call, body.nothing if type_node(body, call).opcode == spv.OpTypeVoid
            else undefined_value(body, call.type)
        )
    return 0


cdef inline BasicBlock* _take_blocks(Body* body, Procedure* procedure, const Node* call) noexcept nogil:
    cdef BasicBlock* entry = procedure.entry
    cdef uint32_t i
    for i in range(procedure.parameter_count):
        forward(body, procedure.parameters[i], operand(body, call, 4 + i))
    procedure.entry = NULL
    return entry


cdef inline BasicBlock* _copy_blocks(Body* body, const Procedure* procedure, const Node* call) except NULL nogil:
    cdef uint32_t i, first_id = begin_copy(body)
    cdef const BasicBlock* block = procedure.entry
    cdef BasicBlock* entry = NULL
    cdef BasicBlock** link = &entry
    for i in range(procedure.parameter_count):
        substitute(body, procedure.parameters[i], operand(body, call, 4 + i))
    while block != NULL:
        link[0] = copy_block(body, block, first_id)
        link, block = &link[0].next, block.next
    cdef BasicBlock* copy = entry
    while copy != NULL:
        redirect_operands(body, copy, first_id)
        copy = copy.next
    return entry


# Say in the debug information where the code now stands.
cdef inline int _relocate(Body* body, BasicBlock* block, const Node* call) except -1 nogil:
    cdef InlineSite site
    cdef Node* node
    if body.locations.count == sizeof(Location) // 4:
        return 0
    open_site(body, call, &site)
    while block != NULL:
        node = block.label.next
        block.label.flags &= ~STARTS_RUN
        while node != &block.label:
            node.location, node.flags = <uint32_t>inlined_location(body, &site, node.location), node.flags & ~STARTS_RUN
            node = node.next
        block = block.next
    return 0


# The callee's variables join the caller's. Each call starts them afresh, which also keeps phis out of the caller's
# loops.
cdef inline int _hoist_variables(Inliner* inliner, BasicBlock* entry, Node* call) except -1 nogil:
    cdef Body* body = inliner.body
    cdef Node* node = entry.label.next
    cdef Node* following
    while node != &entry.label:
        following = node.next
        if node.flags & IS_REMARK and node.words[4] == spv.NonSemanticShaderDebugInfo_DebugFunctionDefinition:
            remove_node(node)
        elif is_variable(node.opcode):
            remove_node(node)
            link_before(inliner.caller.entry.label.next, node)
            if node.opcode == spv.OpVariable:
                _start_variable(body, node, call)
        node = following
    return 0


cdef inline int _start_variable(Body* body, Node* variable, Node* call) except -1 nogil:
    cdef const Node* type = held_by(body, variable)
    if size_of(variable) > 4:
        add_before(body, call, spv.OpStore, 0, variable.id, variable.words[4], 0)
        variable.words[0] = 4 << 16 | spv.OpVariable
    elif call.block.mark & IN_LOOP and not type.flags & TYPE_FLAGS and type != body.nothing:
        add_before(body, call, spv.OpStore, 0, variable.id, undefined_value(body, type.id).id, 0)
    return 0


cdef inline Node* _splice_blocks(
    Inliner* inliner, BasicBlock* entry, Node* call, bint may_hold_calls
) except NULL nogil:
    cdef Body* body = inliner.body
    if is_loop_header(call.block):
        _leave_header(inliner, call.block)
    cdef BasicBlock* head = call.block
    cdef BasicBlock* tail = split_before(body, call.next)
    cdef BasicBlock* block = entry
    cdef Node* last = NULL
    terminator(head).words[1] = entry.label.id
    head.next = entry
    while True:
        block.mark |= head.mark
        last = terminator(block) if is_return(terminator(block).opcode) else last
        if may_hold_calls:
            push_node(&inliner.blocks, &block.label)
        if block.next == NULL:
            break
        block = block.next
    block.next = tail
    _take_result(body, call, last)
    if last != NULL:
        branch_to(body, last.block, tail)
    return call.prev


# A loop's header must keep its merge instruction, so all that can move goes to a block after it.
cdef inline int _leave_header(Inliner* inliner, BasicBlock* header) except -1 nogil:
    cdef Node* merge = merge_node(header)
    remove_node(merge)
    cdef BasicBlock* rest = split_before(inliner.body, block_start(header))
    terminator(rest).flags &= ~STARTS_RUN
    link_before(terminator(header), merge)
    if block_at(inliner.body, merge, 2) == header:
        merge.words[2] = rest.label.id
    return 0

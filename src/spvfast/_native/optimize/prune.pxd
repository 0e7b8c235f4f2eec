# Drop the branches that fixed specialization constants decide, and nothing else: every other instruction stays as it
# is, and functions in which nothing is decided are not even loaded.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memset

from spvfast._native.analysis.alike cimport are_alike
from spvfast._native.analysis.constants cimport LISTED_VALUE, SCALAR_VALUE, Value, value_of, value_part
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word, put_word
from spvfast._native.base.scratch cimport allocate_zeroed, free_scratch, zeroed_bytes
from spvfast._native.binary.stream cimport Stream, instruction_at, opcode_at, opcode_of, place_of, result_of
from spvfast._native.body.declarations cimport constant_part
from spvfast._native.body.flow cimport flow_of, ordered_block, ordered_count
from spvfast._native.body.load cimport load_procedure, procedure_named
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_FIXED, IS_GLOBAL, IS_REMARK, Node, NodePointer, Procedure, first_operand, node_in,
    node_of, push_node, size_of, terminator,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport ends_block, group_of, is_constant
from spvfast._native.optimize.consequences cimport (
    AFFECTED, Consequences, FROZEN, SPOILED, is_division, is_expression, operand_traits, refuse_division,
    refuse_spoiled,
)
from spvfast._native.optimize.context cimport (
    Optimiser, has_unchecked_hints, is_access_chain, list_callees, open_optimiser,
)
from spvfast._native.optimize.decide cimport begin_visit, decide_branch, end_visit, may_come_from, open_states
from spvfast._native.optimize.finish cimport finish_procedure
from spvfast._native.optimize.fold cimport Lanes, fold_node, lanes_constant, read_lanes, shape_lanes
from spvfast._native.optimize.tidy cimport tidy_control_flow


cdef struct Pruning:
    Consequences* found
    Body* body
    Optimiser optimiser
    Node** values           # Per id of the source: the constant that an AFFECTED instruction is known to give, or NULL.
    WordBuffer suspects     # Pairs of nodes: one that divides by zero if it runs, and its function.
    bint is_changed


# Per function, 1 if it has a branch or a division that may depend on a fixed constant. NULL if there is no such
# division, nor such a branch or else no need to decide branches for their own sake.
cdef inline int find_affected_functions(Consequences* found, bint wants_branches, uint8_t** affected) except -1 nogil:
    cdef const Stream* stream = found.stream
    cdef const uint32_t* words
    cdef uint32_t index, opcode, traits, number = 0
    cdef bint may_divide_by_zero = False
    affected[0] = NULL
    for index in range(found.stop, stream.count):
        words = instruction_at(stream, index)
        opcode, traits = opcode_of(words), operand_traits(found, words)
        number += opcode == spv.OpFunction
        if traits == 0:
            continue
        found.may_break_rules |= traits & FROZEN != 0 and not _takes_any_value(opcode)
        if traits & AFFECTED and _is_followed(opcode) and result_of(words):
            found.traits[words[2]] |= AFFECTED
        if traits & SPOILED or (is_division(opcode) and found.traits[words[4]] & AFFECTED):
            may_divide_by_zero = True
        elif opcode not in (spv.OpBranchConditional, spv.OpSwitch):
            continue
        affected[0] = affected[0] if affected[0] else zeroed_bytes(found.scratch, stream.count)
        affected[0][number - 1] = True
    affected[0] = affected[0] if wants_branches or may_divide_by_zero or found.may_break_rules else NULL
    return 0


cdef inline bint _takes_any_value(uint32_t opcode) noexcept nogil:
    if _is_followed(opcode) or is_access_chain(opcode) or ends_block(opcode):
        return True
    return group_of(opcode) == spv.Class_Composite or opcode in (spv.OpStore, spv.OpFunctionCall, spv.OpExtInst)


cdef inline bint _is_followed(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpPhi, spv.OpCompositeExtract, spv.OpCopyObject) or group_of(opcode) in (
        spv.Class_Arithmetic, spv.Class_Bit, spv.Class_Conversion, spv.Class_RelationalAndLogical
    )


# Returns whether the body has changed.
cdef inline bint prune_branches(Consequences* found, Body* body, const uint8_t* affected) except -1 nogil:
    cdef Pruning pruning
    cdef uint32_t number
    pruning.found, pruning.body, pruning.suspects, pruning.is_changed = found, body, buffer_in(body.scratch), False
    pruning.values = <Node**>allocate_zeroed(body.scratch, sizeof(Node*) * found.stream.id_limit)
    open_optimiser(&pruning.optimiser, body, 0, False)
    for number in range(body.functions.count):
        if affected[number]:
            _prune(&pruning, &body.procedures[number])
    if pruning.suspects.count and found.owner != NULL:
        _refuse_suspects(&pruning)
    return pruning.is_changed


cdef inline int _prune(Pruning* pruning, Procedure* procedure) except -1 nogil:
    cdef Body* body = pruning.body
    load_procedure(body, procedure)
    if procedure.entry == NULL or has_unchecked_hints(body, procedure):
        return 0
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint8_t* states = open_states(body, flow)
    cdef bint is_decided = False
    cdef BasicBlock* block
    cdef uint32_t position
    for position in range(ordered_count(flow)):
        block = ordered_block(flow, position)
        if begin_visit(states, block):
            is_decided |= _visit(pruning, procedure, flow, states, block)
            end_visit(body, states, block)
    if is_decided:
        tidy_control_flow(body, procedure, False)
        finish_procedure(body, procedure)
        pruning.is_changed = True
    free_scratch(body.temporary)
    return 0


# Returns whether the block's branch is decided.
cdef inline bint _visit(
    Pruning* pruning, const Procedure* procedure, const Flow* flow, const uint8_t* states, BasicBlock* block
) except -1 nogil:
    cdef Node* node = block.label.next
    cdef Node* condition
    while node != &block.label:
        if node.opcode == spv.OpPhi:
            _follow_phi(pruning, flow, states, node)
        elif not node.flags & IS_REMARK:
            if _follow(pruning, node):
                push_node(&pruning.suspects, node)
                push_node(&pruning.suspects, node_of(pruning.body, procedure.source.id))
        node = node.next
    node = terminator(block)
    if node.opcode not in (spv.OpBranchConditional, spv.OpSwitch) or not pruning.found.traits[node.words[1]] & AFFECTED:
        return False
    condition = _known(pruning, node.words[1])
    return condition.flags & IS_FIXED and decide_branch(pruning.body, flow, block, condition)


# The fixed constant that an id of the source is known to be; else its own node.
cdef inline Node* _known(Pruning* pruning, uint32_t id) except NULL nogil:
    cdef Node* node = node_of(pruning.body, id)
    if pruning.values[id] == NULL and node.flags & IS_GLOBAL and not node.flags & IS_FIXED and is_constant(node.opcode):
        pruning.values[id] = _node_for(pruning.body, value_of(&pruning.found.known, id), node)
    return pruning.values[id] if pruning.values[id] else node


# A constant for a scalar or a vector that is known throughout.
cdef inline Node* _node_for(Body* body, const Value* value, Node* otherwise) except NULL nogil:
    cdef Lanes lanes
    cdef uint32_t i
    if not shape_lanes(body, value.type, &lanes) or value.kind not in (SCALAR_VALUE, LISTED_VALUE):
        return otherwise
    if (value.count if value.kind == LISTED_VALUE else 1) != lanes.count:
        return otherwise
    lanes.bits[0] = value.bits
    for i in range(value.count):
        if value.parts[i].kind != SCALAR_VALUE:
            return otherwise
        lanes.bits[i] = value.parts[i].bits
    return node_of(body, <uint32_t>lanes_constant(body, value.type, &lanes))


cdef inline int _follow_phi(Pruning* pruning, const Flow* flow, const uint8_t* states, const Node* phi) except -1 nogil:
    cdef Node* only = NULL
    cdef Node* value
    cdef uint32_t word, traits = 0
    for word in range(3, size_of(phi) - 1, 2):
        if not may_come_from(pruning.body, flow, states, phi, word + 1):
            traits |= AFFECTED
            continue
        value = _known(pruning, phi.words[word])
        if not value.flags & IS_FIXED or (only != NULL and not are_alike(value.words, only.words)):
            return 0
        only, traits = value, traits | pruning.found.traits[phi.words[word]]
    pruning.values[phi.id] = only
    pruning.found.traits[phi.id] |= traits & AFFECTED
    return 0


# Note what the node gives, if that is known. Returns whether it divides by zero, or needs the result of that.
cdef inline bint _follow(Pruning* pruning, const Node* node) except -1 nogil:
    cdef Body* body = pruning.body
    cdef uint32_t word, traits = 0, last = size_of(node) - 1
    cdef NodePointer[3] operands
    for word in range(first_operand(node), last + 1):
        traits |= pruning.found.traits[node.words[word] if node.marks[word] else 0]
    if traits & SPOILED and node.opcode != spv.OpSelect:
        return True
    if not traits & AFFECTED or not _is_followed(node.opcode) or not 3 <= last <= 5 or not node.id:
        return False
    pruning.found.traits[node.id] |= AFFECTED
    if node.opcode in (spv.OpCompositeExtract, spv.OpCopyObject):
        return _follow_path(pruning, node)
    for word in range(3):
        operands[word] = _known(pruning, node.words[min(3 + word, last)]) if node.marks[last] else body.nothing
    cdef uint32_t folded = <uint32_t>fold_node(&pruning.optimiser, node, operands, True)
    pruning.values[node.id] = node_of(body, folded) if folded else NULL
    return is_division(node.opcode) and pruning.found.traits[node.words[4]] & AFFECTED and _has_zero(body, operands[1])


cdef inline bint _follow_path(Pruning* pruning, const Node* node) except -1 nogil:
    cdef Node* part = _known(pruning, node.words[3])
    cdef Value* value
    cdef uint32_t word
    if is_expression(part.opcode):  # It is no vector, or only some of its parts are known.
        value = value_of(&pruning.found.known, part.id)
        for word in range(4, size_of(node)):
            value = value_part(&pruning.found.known, value, node.words[word])
        part = _node_for(pruning.body, value, part)
    else:
        for word in range(4, size_of(node) if part.flags & IS_FIXED else 0):
            part = constant_part(pruning.body, part, node.words[word])
    pruning.values[node.id] = part if part.flags & IS_FIXED else NULL
    return False


cdef inline bint _has_zero(const Body* body, const Node* constant) noexcept nogil:
    cdef Lanes lanes
    cdef uint32_t i
    for i in range(lanes.count if read_lanes(body, constant, &lanes) else 0):
        if lanes.bits[i] == 0:
            return True
    return False


cdef inline int _refuse_suspects(Pruning* pruning) except -1 nogil:
    cdef const Stream* stream = pruning.found.stream
    cdef const uint8_t* is_called = _called_functions(pruning.body)
    cdef const uint32_t* words
    cdef const Node* node
    cdef size_t i
    for i in range(0, pruning.suspects.count // 2, 2):
        node = node_in(&pruning.suspects, i)
        if node.block != NULL and is_called[node_in(&pruning.suspects, i + 1).origin]:
            words = _source_of(pruning, node)
            if words != NULL and operand_traits(pruning.found, words) & SPOILED:
                return refuse_spoiled(pruning.found, words)
            if words != NULL and node.id:
                return refuse_division(pruning.found, instruction_at(stream, place_of(stream, node.id) - 1))
    return 0


# The words of a node that was loaded, in the source. NULL if it has been rewritten into a plain branch.
cdef inline const uint32_t* _source_of(const Pruning* pruning, const Node* node) noexcept nogil:
    return (
        NULL if node.opcode == spv.OpBranch else pruning.found.stream.words + (node.marks - pruning.found.stream.mask)
    )


# Per function, 1 if an entry point leads to it through the code that is left. In a library that holds for all.
cdef inline uint8_t* _called_functions(Body* body) except NULL nogil:
    cdef uint8_t* is_called = zeroed_bytes(body.scratch, body.functions.count)
    cdef WordBuffer pending = buffer_in(body.scratch)
    cdef Procedure* procedure
    cdef uint32_t index
    for index in range(body.preamble_end):
        if opcode_at(body.stream, index) == spv.OpEntryPoint:
            put_word(&pending, instruction_at(body.stream, index)[2])
    memset(is_called, pending.count == 0, body.functions.count)
    while pending.count:
        procedure = procedure_named(body, pop_word(&pending))
        if procedure != NULL and not is_called[procedure - body.procedures]:
            is_called[procedure - body.procedures] = True
            load_procedure(body, procedure)
            list_callees(procedure, &pending)
    return is_called

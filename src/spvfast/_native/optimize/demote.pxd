# Mend the uses of values that new edges have left without a definition on every path. Such a value waits in a local
# variable, which promotion turns into phis later. One that no variable may hold is computed again at its use.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.dominators cimport Dominators
from spvfast._native.analysis.types cimport is_a
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.body.clone cimport copy_node
from spvfast._native.body.declarations cimport new_variable
from spvfast._native.body.flow cimport dominance_of, flow_of, is_available, refuse_control_flow
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_OPAQUE, IS_REMARK, IS_STORAGE_ONLY, Node, Procedure, RELAXED, add_before, block_at,
    block_exit, block_start, first_operand, insert_before, node_of, operand, remove_node, size_of, terminator,
    type_node, type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport ends_block
from spvfast._native.optimize.context cimport is_computation


cdef inline bint can_cross_blocks(const Body* body, const Node* node) noexcept nogil:
    if (
        not type_node(body, node).flags & (IS_OPAQUE | IS_STORAGE_ONLY)
        or type_node(body, node).opcode == spv.OpTypeVoid
    ):
        return True
    if node.opcode == spv.OpLoad:
        return is_a(type_words(body, operand(body, node, 3)), spv.OpTypePointer) and (
            type_words(body, operand(body, node, 3))[2] in (spv.StorageClass_UniformConstant, spv.StorageClass_Function)
        )
    return is_computation(body, node) or node.opcode in (spv.OpUndef, spv.OpImageTexelPointer, spv.OpVariable)


cdef inline int restore_dominance(Body* body, Procedure* procedure) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef const Dominators* tree = dominance_of(flow)
    cdef uint32_t position, budget = 16 * procedure.size + 1024
    cdef Table homes
    cdef Node* node
    open_table(&homes, 8, body.temporary)
    # Backwards, so that what is put before an instruction is looked at next.
    for position in reversed(range(tree.reached)):
        node = terminator(flow.blocks[tree.order[position]])
        while node.opcode != spv.OpLabel:
            _mend_operands(body, procedure, node, &homes, &budget)
            node = node.prev
    return 0


cdef inline int _mend_operands(
    Body* body, Procedure* procedure, Node* node, Table* homes, uint32_t* budget
) except -1 nogil:
    cdef const BasicBlock* block
    cdef Node* value
    cdef Node* place
    cdef uint32_t word
    for word in range(first_operand(node), size_of(node)):
        value = operand(body, node, word) if node.marks[word] else body.nothing
        if value.type == 0 or value.block == NULL:
            continue
        block = block_at(body, node, word + 1) if node.opcode == spv.OpPhi else node.block
        if block == NULL or is_available(&body.flow, value, block):
            continue
        if node.flags & IS_REMARK:
            remove_node(node)
            return 0
        if budget[0] == 0:
            return refuse_control_flow()
        budget[0] -= 1
        place = block_exit(block) if node.opcode == spv.OpPhi or ends_block(node.opcode) else node
        node.words[word] = _fetch(body, procedure, value, place, homes).id
    return 0


cdef inline Node* _fetch(Body* body, Procedure* procedure, Node* value, Node* place, Table* homes) except NULL nogil:
    if type_node(body, value).flags & (IS_OPAQUE | IS_STORAGE_ONLY):
        insert_before(place, copy_node(body, value))
        return place.prev
    return add_before(body, place, spv.OpLoad, value.type, home_of(body, procedure, value, homes).id, 0, 0)


# The variable in which the value waits. `homes` holds those that are made so far.
cdef inline Node* home_of(Body* body, Procedure* procedure, Node* value, Table* homes) except NULL nogil:
    if word_value(homes, value.id):
        return node_of(body, word_value(homes, value.id))
    cdef Node* variable = new_variable(body, procedure, value.type)
    variable.flags = value.flags & RELAXED
    add_before(
        body, block_start(value.block) if value.opcode == spv.OpPhi
        else value.next, spv.OpStore, 0, variable.id, value.id, 0
    )
    set_word(homes, value.id, variable.id)
    return variable

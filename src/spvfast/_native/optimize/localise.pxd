# Make a Private variable local to each entry point that uses it, once no other function does.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.types cimport is_a
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport instruction_at, length_of, opcode_of
from spvfast._native.body.declarations cimport held_by, new_variable, pointer_type
from spvfast._native.body.flow cimport flow_of, ordered_block, ordered_count
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, DECORATION_FLAGS, Flow, IS_GLOBAL, IS_REMARK, IS_SHARED, Node, OTHERWISE_DECORATED, Procedure,
    first_operand, node_of, operand, size_of, type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport is_access_chain, root_of
from spvfast._native.optimize.scalarise cimport set_initializer


# `is_entry` says per procedure whether it runs exactly once in each invocation. Returns whether any has moved.
cdef inline bint localise_privates(Body* body, const uint8_t* is_entry) except -1 nogil:
    cdef Table barred
    cdef uint32_t number
    cdef bint is_changed = False
    open_table(&barred, 8, body.temporary)
    if not _find_privates(body, &barred):
        return False
    for number in range(body.functions.count):
        _bar_misused(body, &body.procedures[number], is_entry[number], &barred)
    for number in range(body.functions.count):
        if is_entry[number] and body.procedures[number].entry != NULL:
            is_changed |= _localise(body, &body.procedures[number], &barred)
    return is_changed


cdef inline bint _is_private(const Node* node) noexcept nogil:
    return node.opcode == spv.OpVariable and node.words[3] == spv.StorageClass_Private


# Returns whether there are any. It bars those that other modules or other variables may refer to.
cdef inline bint _find_privates(const Body* body, Table* barred) except -1 nogil:
    cdef const uint32_t* words
    cdef bint is_any = False
    cdef uint32_t index
    for index in range(body.preamble_end, body.globals_end):
        words = instruction_at(body.stream, index)
        if opcode_of(words) == spv.OpVariable:
            is_any |= words[3] == spv.StorageClass_Private
            if length_of(words) > 4:
                set_word(barred, words[4], True)
            if words[3] == spv.StorageClass_Private and node_of(body, words[2]).flags & OTHERWISE_DECORATED:
                set_word(barred, words[2], True)
    return is_any


cdef inline bint _is_private_pointer(const Body* body, const Node* node) noexcept nogil:
    return is_a(type_words(body, node), spv.OpTypePointer) and type_words(body, node)[2] == spv.StorageClass_Private


# The types of pointers change, so they may only be loaded from, stored to and indexed.
cdef inline int _bar_misused(Body* body, const Procedure* procedure, bint is_entry, Table* barred) except -1 nogil:
    cdef const BasicBlock* block = procedure.entry
    cdef const Node* node
    cdef Node* value
    cdef uint32_t word
    while block != NULL:
        node = block.label.next
        while node != &block.label:
            for word in range(first_operand(node), 0 if node.flags & IS_REMARK else size_of(node)):
                value = operand(body, node, word) if node.marks[word] else body.nothing
                if (_is_private(value) or is_access_chain(value.opcode)) and _is_private_pointer(body, value):
                    if not is_entry or not _takes_any_pointer(body, node, word):
                        set_word(barred, root_of(body, value).id, True)
            node = node.next
        block = block.next
    return 0


cdef inline bint _takes_any_pointer(const Body* body, const Node* node, uint32_t word) noexcept nogil:
    if is_access_chain(node.opcode):
        return word == 3 and not is_access_chain(root_of(body, <Node*>node).opcode)
    return (
        (node.opcode == spv.OpLoad and word == 3) or (node.opcode == spv.OpStore and word == 1)
        or node.opcode == spv.OpCopyMemory
    )


cdef inline bint _localise(Body* body, Procedure* procedure, const Table* barred) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef Table made
    cdef uint32_t position, word
    cdef Node* node
    cdef Node* value
    cdef bint is_changed = False
    open_table(&made, 8, body.temporary)
    for position in range(ordered_count(flow)):
        node = ordered_block(flow, position).label.next
        while node.opcode != spv.OpLabel:
            for word in range(first_operand(node), 0 if node.flags & IS_REMARK else size_of(node)):
                value = operand(body, node, word) if node.marks[word] else body.nothing
                if _is_private(value) and value.flags & IS_GLOBAL and not word_value(barred, value.id):
                    node.words[word], is_changed = _local_for(body, procedure, value, &made).id, True
            if (
                is_access_chain(node.opcode) and _is_private_pointer(body, node)
                and not _is_private_pointer(body, operand(body, node, 3))
            ):
                node.words[1] = node.type = pointer_type(body, spv.StorageClass_Function, held_by(body, node).id).id
            node = node.next
    return is_changed


cdef inline Node* _local_for(Body* body, Procedure* procedure, const Node* original, Table* made) except NULL nogil:
    if word_value(made, original.id):
        return node_of(body, word_value(made, original.id))
    cdef Node* variable = new_variable(body, procedure, held_by(body, original).id)
    variable.flags, variable.origin = original.flags & (DECORATION_FLAGS | IS_SHARED), original.id
    if size_of(original) > 4 and operand(body, original, 4).flags & IS_GLOBAL:
        set_initializer(body, variable, operand(body, original, 4))
    set_word(made, original.id, variable.id)
    return variable

# The last steps for a procedure: what the stages may leave undone, and a valid module may not.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.types cimport is_pointer
from spvfast._native.body.clone cimport copy_node
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, IS_GLOBAL, IS_REMARK, Node, Procedure, first_operand, insert_before, operand, remove_node,
    size_of, type_words,
)
from spvfast._native.body.source_locations cimport is_shader_debug_kind, set_kind_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_extended, is_variable
from spvfast._native.optimize.context cimport is_debug_declare
from spvfast._native.optimize.tidy cimport order_blocks


cdef inline int finish_procedure(Body* body, Procedure* procedure) except -1 nogil:
    cdef BasicBlock* block = procedure.entry
    cdef bint has_sampled_images = False
    cdef Node* node
    if block.next != NULL:
        order_blocks(body, procedure)
    while block != NULL:
        node = block.label.next
        while node != &block.label:
            if node.flags & IS_REMARK:
                _settle_remark(body, node)
            elif has_sampled_images:
                _keep_sampled_images_near(body, node)
            has_sampled_images |= node.opcode == spv.OpSampledImage
            node = node.next
        block = block.next
    return 0


# The result of OpSampledImage may be used only in its own block.
cdef inline int _keep_sampled_images_near(Body* body, Node* node) except -1 nogil:
    cdef uint32_t word
    cdef Node* value
    for word in range(first_operand(node), 0 if node.opcode == spv.OpPhi else size_of(node)):
        value = operand(body, node, word) if node.marks[word] else body.nothing
        if value.opcode == spv.OpSampledImage and value.block != node.block:
            insert_before(node, copy_node(body, value))
            node.words[word] = node.prev.id
    return 0


cdef inline void _settle_remark(const Body* body, Node* remark) noexcept nogil:
    cdef const Node* value
    cdef uint32_t word
    for word in range(5, size_of(remark)):
        value = operand(body, remark, word) if remark.marks[word] else remark
        if _is_gone(body, value) or (value.opcode == spv.OpSampledImage and value.block != remark.block):
            remove_node(remark)
            return
    if not is_debug_declare(remark):
        return
    value = operand(body, remark, 6)
    if is_variable(value.opcode) or value.opcode == spv.OpFunctionParameter or is_extended(value.opcode):
        if size_of(remark) > 8 and not is_shader_debug_kind(set_kind_of(body, remark.words)):
            remove_node(remark)  # The older sets cannot declare a part of a variable.
    elif is_pointer(type_words(body, value)):
        remove_node(remark)
    else:
        remark.words[4] = spv.DebugInfo_DebugValue


cdef inline bint _is_gone(const Body* body, const Node* value) noexcept nogil:
    return value == body.nothing or (
        value.block == NULL and not value.flags & IS_GLOBAL and value.opcode != spv.OpFunctionParameter
    )

# Copy blocks, for inlining and unrolling.
#
# `Body.copies` has the id of each value's latest copy. Ids only rise, so an entry counts if it is no lower than the
# first id that was made for the copy at hand, and the table is never cleared.

from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from spvfast._native.base.buffer cimport append
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Node, STARTS_RUN, first_operand, fresh_id, link_before, new_block, new_node, node_of, operand,
    size_of, terminator,
)


# Start a copy. Returns its first id, which the other functions take.
cdef inline uint32_t begin_copy(Body* body) except 0 nogil:
    cdef size_t extra = body.id_limit - body.copies.count
    if extra:
        memset(append(&body.copies, extra), 0, 4 * extra)
    return body.id_limit


# Let the copy use `value` wherever the original uses `node`. If `node` is in a block, it is then not copied.
cdef inline int substitute(Body* body, const Node* node, Node* value) except -1 nogil:
    body.copies.words[node.id] = fresh_id(body, value)
    return 0


# What stands for a node in the copy: its own copy, or else itself.
cdef inline Node* copy_of(const Body* body, Node* node, uint32_t first_id) noexcept nogil:
    return node_of(body, body.copies.words[node.id]) if _is_copied(body, node, first_id) else node


cdef inline bint _is_copied(const Body* body, const Node* node, uint32_t first_id) noexcept nogil:
    return node.id < first_id and body.copies.words[node.id] >= first_id


# A node like this one, with the same operands and a fresh id. It is in no block.
cdef inline Node* copy_node(Body* body, const Node* node) except NULL nogil:
    cdef uint32_t first = first_operand(node)
    cdef Node* copy = new_node(body, node.opcode, node.type, size_of(node) - first)
    memcpy(copy.words + first, node.words + first, 4 * (size_of(node) - first))
    copy.marks, copy.location, copy.origin = node.marks, node.location, node.origin
    copy.flags = node.flags & ~STARTS_RUN
    return copy


# Its operands are still the original's, until `redirect_operands` is called once all blocks are copied.
cdef inline BasicBlock* copy_block(Body* body, const BasicBlock* block, uint32_t first_id) except NULL nogil:
    cdef BasicBlock* copy = new_block(body)
    cdef const Node* node = block.label.next
    copy.mark, body.copies.words[block.label.id] = block.mark, copy.label.id
    while node != &block.label:
        if not _is_copied(body, node, first_id):
            link_before(&copy.label, copy_node(body, node))
            body.copies.words[node.id] = terminator(copy).id
        node = node.next
    return copy


cdef inline void redirect_operands(const Body* body, BasicBlock* copy, uint32_t first_id) noexcept nogil:
    cdef Node* node = copy.label.next
    cdef uint32_t word
    while node != &copy.label:
        for word in range(first_operand(node), size_of(node)):
            if node.marks[word] and _is_copied(body, operand(body, node, word), first_id):
                node.words[word] = body.copies.words[operand(body, node, word).id]
        node = node.next

# How a procedure uses its local variables. Afterwards the mark of each variable, and of each access chain into one,
# is 1 + its number, and that of every other instruction is 0.

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memmove, memset

from spvfast._native.analysis.types cimport part_of
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in
from spvfast._native.body.declarations cimport held_by, part_count, read_index
from spvfast._native.body.flow cimport ordered_block, ordered_count
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, GAINED_NON_UNIFORM, IS_REMARK, IS_SHARED, IS_STORAGE_ONLY, NON_UNIFORM, Node, NodePointer,
    OTHERWISE_DECORATED, add_before, first_operand, node_of, operand, pop_node, push_node, replace_node, reshape,
    size_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport is_access_chain, is_debug_declare, is_plain_access


cdef enum:
    ESCAPES = 1             # Its address is used for more than plain loads and stores.
    IS_INDEXED = 2          # An access chain leads into it,
    VARIES_AT_TOP = 4       # and its first index is not a constant that is in range,
    VARIES_SOMEWHERE = 8    # or any of them is not.
    _MOST_DECLARES = 4


cdef struct Local:
    Node* variable
    uint32_t uses
    uint32_t whole_accesses
    uint32_t store_count
    uint32_t declare_count
    Node* last_store
    NodePointer[_MOST_DECLARES] declares    # The first DebugDeclare instructions that are about it.


cdef struct Locals:
    Local* items
    uint32_t count


cdef inline int survey_locals(Body* body, const Flow* flow, Locals* found) except -1 nogil:
    cdef WordBuffer phis = buffer_in(body.temporary)
    cdef Node* node
    cdef uint32_t position
    _list_variables(body, flow.blocks[0], found)
    for position in range(ordered_count(flow) if found.count else 0):
        node = ordered_block(flow, position).label.next
        while node.opcode != spv.OpLabel:
            if node.opcode == spv.OpPhi:
                node.mark = 0
                push_node(&phis, node)
            elif node.opcode != spv.OpVariable or position:
                _note_uses(body, found, node)
            node = node.next
    while phis.count:
        _let_operands_escape(body, found, pop_node(&phis), 3)
    return 0


# The local that a pointer leads into, or NULL.
cdef inline Local* local_behind(const Locals* found, const Node* pointer) noexcept nogil:
    if pointer.mark - 1U >= found.count or not (pointer.opcode == spv.OpVariable or is_access_chain(pointer.opcode)):
        return NULL
    return &found.items[pointer.mark - 1]


# Make a chain whose base is a chain start from that one's base. It returns as the rules of algebra.pxd do.
cdef inline int64_t combine_access_chains(Body* body, Node* chain) except -1 nogil:
    cdef Node* base = operand(body, chain, 3)
    cdef uint32_t own = size_of(chain) - 4, inherited = size_of(base) - 4
    if own == 0:
        return base.id if base.type == chain.type else 0
    if not is_access_chain(base.opcode) or base.flags & OTHERWISE_DECORATED or own + inherited > 64 or base == chain:
        return 0
    reshape(
        body, chain, chain.opcode if chain.opcode == base.opcode else <uint32_t>spv.OpAccessChain, 1 + inherited + own
    )
    memmove(chain.words + 4 + inherited, chain.words + 4, 4 * own)
    memcpy(chain.words + 3, base.words + 3, 4 * (1 + inherited))
    if base.flags & NON_UNIFORM and not chain.flags & NON_UNIFORM:
        chain.flags |= NON_UNIFORM | GAINED_NON_UNIFORM
    return chain.id


cdef inline int _list_variables(Body* body, BasicBlock* entry, Locals* found) except -1 nogil:
    cdef WordBuffer items = buffer_in(body.temporary)
    cdef Node* node = entry.label.next
    cdef Local* local
    found.count = 0
    while node != &entry.label:
        if node.opcode == spv.OpVariable:
            local = <Local*>memset(append(&items, sizeof(Local) // 4), 0, sizeof(Local))
            local.variable, found.count = node, found.count + 1
            node.mark = found.count
            if (
                node.flags & IS_SHARED or held_by(body, node).flags & IS_STORAGE_ONLY
                or held_by(body, node) == body.nothing
            ):
                local.uses = ESCAPES
        elif not node.flags & IS_REMARK:
            break
        node = node.next
    found.items = <Local*>items.words
    return 0


cdef inline int _note_uses(Body* body, Locals* found, Node* node) except -1 nogil:
    cdef Local* local
    node.mark = 0
    if node.flags & IS_REMARK:
        local = local_behind(found, operand(body, node, 6)) if is_debug_declare(node) else NULL
        if local != NULL and local.variable == operand(body, node, 6) and local.declare_count < _MOST_DECLARES:
            local.declares[local.declare_count] = node
            local.declare_count += 1
    elif node.opcode in (spv.OpLoad, spv.OpStore) and is_plain_access(node):
        _note_access(body, found, node)
    elif is_access_chain(node.opcode):
        _note_chain(body, found, node)
    elif (
        node.opcode == spv.OpCopyObject and local_behind(found, operand(body, node, 3)) != NULL
        and not node.flags & OTHERWISE_DECORATED
    ):
        replace_node(body, node, operand(body, node, 3))
    elif node.opcode == spv.OpCopyMemory and size_of(node) == 3 and _copies_a_local(body, found, node):
        node.words[2] = (
            add_before(body, node, spv.OpLoad, held_by(body, operand(body, node, 2)).id, node.words[2], 0, 0).id
        )
        reshape(body, node, spv.OpStore, 2)
        _note_access(body, found, node.prev)
        _note_access(body, found, node)
    else:
        _let_operands_escape(body, found, node, first_operand(node))
    return 0


cdef inline bint _copies_a_local(const Body* body, const Locals* found, const Node* copy) noexcept nogil:
    cdef const Node* target = operand(body, copy, 1)
    cdef const Node* source = operand(body, copy, 2)
    if (
        held_by(body, target) != held_by(body, source) or held_by(body, target) == body.nothing
        or held_by(body, target).flags & IS_STORAGE_ONLY
    ):
        return False
    return local_behind(found, target) != NULL or local_behind(found, source) != NULL


cdef inline void _let_operands_escape(const Body* body, Locals* found, const Node* node, uint32_t first) noexcept nogil:
    cdef Local* local
    cdef uint32_t word
    for word in range(first, size_of(node)):
        local = local_behind(found, operand(body, node, word)) if node.marks[word] else NULL
        if local != NULL:
            local.uses |= ESCAPES


cdef inline void _note_access(const Body* body, Locals* found, Node* access) noexcept nogil:
    cdef const Node* pointer = operand(body, access, first_operand(access))
    cdef Local* local = local_behind(found, pointer)
    if access.opcode == spv.OpStore:
        _let_operands_escape(body, found, access, 2)
    if local != NULL:
        local.whole_accesses += pointer == local.variable
        if access.opcode == spv.OpStore:
            local.store_count, local.last_store = local.store_count + 1, access


cdef inline int _note_chain(Body* body, Locals* found, Node* chain) except -1 nogil:
    cdef Local* local = local_behind(found, operand(body, chain, 3))
    if local == NULL:
        return 0
    chain.mark = operand(body, chain, 3).mark
    if combine_access_chains(body, chain) not in (0, chain.id):
        replace_node(body, chain, operand(body, chain, 3))
        return 0
    if operand(body, chain, 3) != local.variable or size_of(chain) == 4:
        local.uses |= ESCAPES
        return 0
    cdef const uint32_t* type = held_by(body, local.variable).words
    cdef uint32_t word, index
    local.uses |= IS_INDEXED
    for word in range(4, size_of(chain)):
        index = read_index(body, operand(body, chain, word))
        if index >= part_count(body, type):
            local.uses |= VARIES_SOMEWHERE | (VARIES_AT_TOP if word == 4 else 0)
            break
        type = node_of(body, part_of(type, index)).words
    return 0

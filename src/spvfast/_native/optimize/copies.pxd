# Local arrays that are filled once and then indexed by a varying number, which cannot become values. A constant
# becomes the variable's initializer, and a copy of read-only memory is read in that memory instead.

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from spvfast._native.analysis.types cimport part_of
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_word, put_words
from spvfast._native.base.scratch cimport allocate_zeroed
from spvfast._native.body.declarations cimport held_by, pointer_type, read_index, word_constant
from spvfast._native.body.flow cimport ordered_block, ordered_count
from spvfast._native.body.nodes cimport (
    Body, Flow, IS_FIXED, IS_GLOBAL, NON_UNIFORM, Node, insert_before, new_node, node_of, operand, remove_node, size_of,
    type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.composites cimport takes_parts_in_order
from spvfast._native.optimize.context cimport Optimiser, is_access_chain, is_plain_access
from spvfast._native.optimize.locals cimport ESCAPES, Local, Locals, VARIES_SOMEWHERE, local_behind
from spvfast._native.optimize.memory cimport CONSTANT_MEMORY, class_of
from spvfast._native.optimize.scalarise cimport set_initializer


cdef enum:
    _MOST_INDICES = 8


# A place in read-only memory. Its indices are a stack that grows downwards, since the innermost are found first.
cdef struct Original:
    Node* pointer       # A global variable, or an access chain into one whose indices are constants. NULL if none.
    uint32_t start
    uint32_t[_MOST_INDICES] indices


# Dead-code removal then takes the variables that are no longer read.
cdef inline int propagate_copies(const Optimiser* optimiser, const Flow* flow, const Locals* found) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef Original* originals = <Original*>allocate_zeroed(body.temporary, sizeof(Original) * found.count)
    cdef uint32_t number, position
    cdef bint is_any = False
    cdef const Local* local
    cdef Node* node
    for number in range(found.count):
        local = &found.items[number]
        if _is_filled_once(body, local):
            node = operand(body, local.last_store, 2)
            if node.flags & IS_FIXED:
                set_initializer(body, local.variable, node)
                remove_node(local.last_store)
            else:
                is_any |= _find_original(optimiser, node, &originals[number])
    for position in range(ordered_count(flow) if is_any else 0):
        node = ordered_block(flow, position).label.next
        while node.opcode != spv.OpLabel:
            local = local_behind(found, operand(body, node, 3)) if node.opcode == spv.OpLoad else NULL
            if local != NULL and originals[local - found.items].pointer != NULL:
                _read_original(body, node, &originals[local - found.items])
            node = node.next
    return 0


cdef inline bint _is_filled_once(const Body* body, const Local* local) noexcept nogil:
    if local.uses & (ESCAPES | VARIES_SOMEWHERE) != VARIES_SOMEWHERE or size_of(local.variable) > 4:
        return False
    return local.store_count == 1 and operand(body, local.last_store, 1) == local.variable


cdef inline bint _find_original(const Optimiser* optimiser, Node* value, Original* original) noexcept nogil:
    cdef const Body* body = optimiser.body
    cdef uint32_t depth
    original.start = _MOST_INDICES
    for _ in range(<int>_MOST_INDICES):
        depth = 0
        if value.opcode == spv.OpCompositeConstruct and takes_parts_in_order(body, value):
            value = operand(body, value, 3)
            depth = size_of(value) - 5
        elif value.opcode == spv.OpCompositeExtract:
            depth = size_of(value) - 4
        elif value.opcode != spv.OpCopyLogical:
            break
        if depth > original.start:
            return False
        original.start -= depth
        memcpy(original.indices + original.start, value.words + 4, 4 * depth)
        value = operand(body, value, 3)
    if (
        value.opcode == spv.OpLoad and is_plain_access(value)
        and _is_always_the_same(optimiser, operand(body, value, 3))
    ):
        original.pointer = operand(body, value, 3)
    return original.pointer != NULL


cdef inline bint _is_always_the_same(const Optimiser* optimiser, Node* pointer) noexcept nogil:
    cdef uint32_t word
    if not is_access_chain(pointer.opcode):
        return pointer.flags & IS_GLOBAL and class_of(optimiser, pointer) == CONSTANT_MEMORY
    for word in range(3, size_of(pointer)):
        if not operand(optimiser.body, pointer, word).flags & IS_GLOBAL:
            return False
    return class_of(optimiser, pointer) == CONSTANT_MEMORY


# The two may differ in their layout, so only a part whose type is the same in both is read there.
cdef inline int _read_original(Body* body, Node* load, const Original* original) except -1 nogil:
    cdef const Node* chain = operand(body, load, 3)
    cdef const Node* base = original.pointer
    cdef WordBuffer operands = buffer_in(body.temporary)
    cdef uint32_t i, type = held_by(body, base).id
    if not is_access_chain(chain.opcode):
        return 0
    if is_access_chain(base.opcode):
        put_words(&operands, base.words + 3, size_of(base) - 3)
    else:
        put_word(&operands, base.id)
    for i in range(original.start, <uint32_t>_MOST_INDICES):
        put_word(&operands, word_constant(body, original.indices[i]).id)
        type = part_of(node_of(body, type).words, original.indices[i])
    for i in range(4, size_of(chain)):
        put_word(&operands, chain.words[i])
        type = part_of(node_of(body, type).words, read_index(body, operand(body, chain, i)))
    if type != load.type:
        return 0
    type = pointer_type(body, type_words(body, base)[2], type).id
    cdef Node* direct = new_node(body, spv.OpAccessChain, type, operands.count)
    memcpy(direct.words + 3, operands.words, 4 * operands.count)
    direct.flags = (chain.flags | base.flags) & NON_UNIFORM
    insert_before(load, direct)
    load.words[3] = direct.id
    return 0

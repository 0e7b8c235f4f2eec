# Split local structs and arrays into a variable for each part, one level at a time.

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t, uint8_t
from libc.string cimport memmove

from spvfast._native.analysis.types cimport is_pointer, part_of
from spvfast._native.base.scratch cimport allocate_zeroed, zeroed_words
from spvfast._native.body.clone cimport copy_node
from spvfast._native.body.declarations cimport (
    constant_part, held_by, new_variable, null_constant, part_count, read_index, word_constant,
)
from spvfast._native.body.flow cimport flow_of, ordered_block, ordered_count
from spvfast._native.body.nodes cimport (
    Body, Flow, IS_FIXED, IS_OPAQUE, NON_UNIFORM, Node, OTHERWISE_DECORATED, Procedure, RELAXED, add_before,
    first_operand, ids_before, insert_before, link_before, new_node, node_of, operand, remove_node, replace_node,
    reshape, size_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport is_access_chain
from spvfast._native.optimize.locals cimport ESCAPES, IS_INDEXED, Local, Locals, VARIES_AT_TOP, local_behind


cdef enum:
    # Splitting spells out each access to the whole. Past this many instructions for one variable it is not worth it.
    _MOST_SPELLED_OUT = 2048
    _MOST_PARTS = 4096


# Returns whether any was split. `found` is stale then.
cdef inline bint scalarise(Body* body, Procedure* procedure, const Locals* found) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef uint32_t** parts = <uint32_t**>allocate_zeroed(body.temporary, sizeof(uint32_t*) * found.count)
    cdef uint32_t number, position
    cdef bint any_split = False
    cdef Node* node
    for number in range(found.count):
        if _is_worth_splitting(body, &found.items[number]):
            parts[number] = zeroed_words(
                body.temporary, part_count(body, held_by(body, found.items[number].variable).words)
            )
            any_split = True
    for position in range(ordered_count(flow) if any_split else 0):
        node = ordered_block(flow, position).label.next
        while node.opcode != spv.OpLabel:
            if node.opcode in (spv.OpLoad, spv.OpStore) or is_access_chain(node.opcode):
                _redirect(body, procedure, found, parts, node)
            node = node.next
    for number in range(found.count):
        if parts[number] != NULL:
            _retire(body, &found.items[number], parts[number])
    return any_split


cdef inline bint _is_worth_splitting(Body* body, const Local* local) noexcept nogil:
    cdef const Node* type = held_by(body, local.variable)
    cdef uint64_t count = part_count(body, type.words)
    if type.opcode not in (spv.OpTypeStruct, spv.OpTypeArray) or local.uses & (ESCAPES | VARIES_AT_TOP):
        return False
    if size_of(local.variable) > 4 and (
        not operand(body, local.variable, 4).flags & IS_FIXED or type.flags & IS_OPAQUE
    ):
        return False
    if not local.uses & IS_INDEXED and not type.flags & IS_OPAQUE and not _has_several_stores(local):
        return False
    return 0 < count <= _MOST_PARTS and count * local.whole_accesses <= _MOST_SPELLED_OUT


# A variable that is only stored to whole is promoted whole, unless that may need a phi of the whole.
cdef inline bint _has_several_stores(const Local* local) noexcept nogil:
    return local.store_count + (size_of(local.variable) > 4) > 1


# The variable for one part, which is made on first use.
cdef inline Node* _part(
    Body* body, Procedure* procedure, const Node* whole, uint32_t* parts, uint32_t index
) except NULL nogil:
    if parts[index]:
        return body.nodes[parts[index]]
    cdef uint32_t type = part_of(held_by(body, whole).words, index)
    cdef Node* variable = new_variable(body, procedure, type)
    cdef Node* initial = constant_part(body, operand(body, whole, 4), index) if size_of(whole) > 4 else body.nothing
    parts[index], variable.origin = variable.id, whole.origin
    variable.flags = whole.flags & RELAXED | (whole.flags & OTHERWISE_DECORATED if _holds_address(body, type) else 0)
    if initial == body.nothing and size_of(whole) > 4:
        initial = null_constant(body, type)
    if initial != body.nothing:
        set_initializer(body, variable, initial)
    return variable


cdef inline int set_initializer(Body* body, Node* variable, const Node* value) except -1 nogil:
    reshape(body, variable, spv.OpVariable, 2)
    variable.words[4], variable.marks = value.id, <const uint8_t*>b"\0\1\1\0\1"
    return 0


# Such a variable has AliasedPointer or RestrictPointer.
cdef inline bint _holds_address(const Body* body, uint32_t type) noexcept nogil:
    return is_pointer(node_of(body, type).words) or node_of(body, type).opcode == spv.OpTypeArray


cdef inline int _redirect(
    Body* body, Procedure* procedure, const Locals* found, uint32_t** parts, Node* node
) except -1 nogil:
    cdef Node* whole = operand(body, node, first_operand(node))
    if whole.opcode != spv.OpVariable or local_behind(found, whole) == NULL or parts[whole.mark - 1] == NULL:
        return 0
    if node.opcode == spv.OpLoad:
        return _load_by_parts(body, procedure, node, whole, parts[whole.mark - 1])
    if node.opcode == spv.OpStore:
        return _store_by_parts(body, procedure, node, whole, parts[whole.mark - 1])
    cdef uint32_t index = read_index(body, operand(body, node, 4)) if size_of(node) > 4 else UINT32_MAX
    if index >= part_count(body, held_by(body, whole).words):
        return 0
    cdef Node* part = _part(body, procedure, whole, parts[whole.mark - 1], index)
    if size_of(node) == 5:
        replace_node(body, node, part)
    else:
        node.words[3] = part.id
        memmove(node.words + 4, node.words + 5, 4 * (size_of(node) - 5))
        reshape(body, node, node.opcode, size_of(node) - 4)
    return 0


cdef inline int _load_by_parts(
    Body* body, Procedure* procedure, Node* load, const Node* whole, uint32_t* parts
) except -1 nogil:
    cdef const uint32_t* type = held_by(body, whole).words
    cdef uint32_t index, count = part_count(body, type)
    cdef Node* value
    reshape(body, load, spv.OpCompositeConstruct, count)
    for index in range(count):
        value = add_before(
            body, load, spv.OpLoad, part_of(type, index), _part(body, procedure, whole, parts, index).id, 0, 0
        )
        value.flags, load.words[3 + index] = load.flags & (RELAXED | NON_UNIFORM), value.id
    return 0


cdef inline int _store_by_parts(
    Body* body, Procedure* procedure, Node* store, const Node* whole, uint32_t* parts
) except -1 nogil:
    cdef const uint32_t* type = held_by(body, whole).words
    cdef Node* stored = operand(body, store, 2)
    cdef Node* value
    cdef uint32_t index
    for index in range(part_count(body, type)):
        if stored.opcode == spv.OpUndef and node_of(body, part_of(type, index)).flags & IS_OPAQUE:
            continue
        if stored.opcode == spv.OpCompositeConstruct and size_of(stored) == 3 + part_count(body, type):
            value = operand(body, stored, 3 + index)
        else:
            value = new_node(body, spv.OpCompositeExtract, part_of(type, index), 2)
            value.words[3], value.words[4], value.marks = stored.id, index, ids_before(body, 4)
            value.flags = stored.flags & (RELAXED | NON_UNIFORM)
            insert_before(store, value)
        add_before(body, store, spv.OpStore, 0, _part(body, procedure, whole, parts, index).id, value.id, 0)
    remove_node(store)
    return 0


# Its debug information passes to the parts, with their indices.
cdef inline int _retire(Body* body, const Local* local, const uint32_t* parts) except -1 nogil:
    cdef uint32_t i, index, count = part_count(body, held_by(body, local.variable).words)
    cdef Node* remark
    cdef Node* copy
    for i in range(local.declare_count):
        remark = local.declares[i]
        for index in range(count if size_of(remark) < 16 else 0):
            if parts[index]:
                copy = copy_node(body, remark)
                reshape(body, copy, spv.OpExtInst, size_of(remark) - 2)
                copy.words[6], copy.words[size_of(remark)] = parts[index], word_constant(body, index).id
                copy.marks = <const uint8_t*>b"\0\1\1\1\0\1\1\1\1\1\1\1\1\1\1\1"
                link_before(remark, copy)
        remove_node(remark)
    remove_node(local.variable)
    return 0

# Types and constants on demand. Each is declared once, and a new one is written only if something uses it.

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from spvfast._native.analysis.alike cimport are_alike, hash_without_result
from spvfast._native.analysis.features cimport has_capability
from spvfast._native.analysis.folding cimport Scalar, signed_value
from spvfast._native.analysis.numbers cimport NumberForm, extended
from spvfast._native.analysis.types cimport (
    constant_bits, element_of, is_pointer, is_scalar, member_count, part_of, pointee_of, scalar_form,
    written_part_count,
)
from spvfast._native.base.buffer cimport put_word
from spvfast._native.base.table cimport Slot, fill_slot, first_slot, next_slot, open_table
from spvfast._native.binary.stream cimport instruction_at, length_of, opcode_of, result_of, string_of
from spvfast._native.body.nodes cimport (
    Body, DECORATION_FLAGS, IS_BUFFER_BLOCK, IS_FIXED, IS_GLOBAL, IS_OPAQUE, IS_SHARED, IS_STORAGE_ONLY, Node,
    Procedure, TYPE_FLAGS, forward, ids_before, link_before, new_node, node_of, operand, size_of, type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport find_instruction_set
from spvfast._native.grammar.traits cimport is_type, is_variable, result_word


# Give a global node the flags that follow from its instruction and from the globals before it.
cdef inline void classify_global(const Body* body, Node* node) noexcept nogil:
    cdef uint32_t word, opcode = node.opcode
    node.flags |= IS_GLOBAL
    if is_type(opcode):
        node.flags |= _type_flags(body, node)
    elif opcode in (spv.OpConstant, spv.OpConstantTrue, spv.OpConstantFalse, spv.OpConstantNull):
        node.flags |= IS_FIXED
    elif opcode in (spv.OpConstantComposite, spv.OpConstantCompositeReplicateEXT):
        for word in range(3, size_of(node)):
            if not operand(body, node, word).flags & IS_FIXED:
                return
        node.flags |= IS_FIXED
    elif opcode == spv.OpExtInstImport:
        node.origin = find_instruction_set(string_of(node.words, 2))
    elif is_variable(opcode):
        node.flags |= held_by(body, node).flags & (IS_SHARED | IS_BUFFER_BLOCK)


# The type that a variable holds, or that any other typed pointer points to.
cdef inline Node* held_by(const Body* body, const Node* pointer) noexcept nogil:
    return node_of(body, pointee_of(type_words(body, pointer)))


cdef inline uint32_t _type_flags(const Body* body, const Node* type) noexcept nogil:
    cdef const uint32_t* words = type.words
    cdef uint32_t part, flags = 0
    if is_pointer(words):
        return 0 if _is_address(body, words[2]) else IS_OPAQUE
    if type.opcode == spv.OpTypeInt or type.opcode == spv.OpTypeFloat:
        return 0 if _can_compute_with(body, words) else IS_STORAGE_ONLY
    if type.opcode == spv.OpTypeStruct:
        for part in range(member_count(words)):
            flags |= operand(body, type, 2 + part).flags & TYPE_FLAGS
        return flags
    if element_of(words):
        return operand(body, type, 2).flags & (TYPE_FLAGS | IS_BUFFER_BLOCK)
    return 0 if type.opcode == spv.OpTypeBool else IS_OPAQUE


cdef inline bint _is_address(const Body* body, uint32_t storage_class) noexcept nogil:
    return (
        storage_class == spv.StorageClass_PhysicalStorageBuffer
        or has_capability(&body.features, spv.Capability_Addresses)
    )


cdef inline bint _can_compute_with(const Body* body, const uint32_t* type) noexcept nogil:
    if opcode_of(type) == spv.OpTypeFloat:
        return length_of(type) == 3 and (type[2] > 16 or has_capability(&body.features, spv.Capability_Float16))
    return type[2] > 16 or has_capability(
        &body.features, spv.Capability_Int16 if type[2] == 16 else spv.Capability_Int8
    )


# Enter the module's own declarations. With `unifies`, equal constants are forwarded to the first of them.
cdef inline int index_declarations(Body* body, bint unifies) except -1 nogil:
    cdef uint32_t index
    cdef Node* node
    cdef Node* first
    open_table(&body.declarations, body.globals_end - body.preamble_end, body.scratch)
    for index in range(body.preamble_end, body.globals_end):
        node = node_of(body, result_of(instruction_at(body.stream, index)))
        if _is_shareable(node) and not node.flags & DECORATION_FLAGS:
            first = _enter(body, node)
            if unifies and not is_type(node.opcode):
                forward(body, node, first)
    return 0


cdef inline bint _is_shareable(const Node* node) noexcept nogil:
    return node.flags & IS_FIXED or node.opcode in (
        spv.OpUndef, spv.OpTypeBool, spv.OpTypeInt, spv.OpTypeVector, spv.OpTypePointer
    )


cdef inline Slot* _slot_for(const Body* body, const uint32_t* words, uint32_t hash) noexcept nogil:
    cdef Slot* slot = first_slot(&body.declarations, hash)
    while slot.value and not are_alike(words, body.nodes[slot.value].words):
        slot = next_slot(&body.declarations, slot, hash)
    return slot


cdef inline Node* _enter(Body* body, Node* node) except NULL nogil:
    cdef uint32_t hash = hash_without_result(node.words)
    cdef Slot* slot = _slot_for(body, node.words, hash)
    if slot.value:
        return body.nodes[slot.value]
    fill_slot(&body.declarations, slot, hash, node.id)
    return node


# The declaration with these words, whatever their result id is. Those from `first_literal` on are no ids.
cdef inline Node* declare(Body* body, const uint32_t* words, uint32_t first_literal) except NULL nogil:
    if body.declarations.slots == NULL:
        index_declarations(body, False)
    cdef uint32_t hash = hash_without_result(words), result = result_word(opcode_of(words))
    cdef Slot* slot = _slot_for(body, words, hash)
    if slot.value:
        return body.nodes[slot.value]
    cdef Node* node = new_node(body, opcode_of(words), words[1], length_of(words) - result - 1)
    memcpy(node.words + result + 1, words + result + 1, 4 * (length_of(words) - result - 1))
    node.marks = ids_before(body, first_literal)
    fill_slot(&body.declarations, slot, hash, node.id)
    add_declaration(body, node)
    return node


# For a new global that is not to be shared.
cdef inline int add_declaration(Body* body, Node* node) except -1 nogil:
    classify_global(body, node)
    return put_word(&body.added, node.id)


cdef inline Node* bool_type(Body* body) except NULL nogil:
    cdef uint32_t[2] words = [2 << 16 | spv.OpTypeBool, 0]
    return declare(body, words, 2)


cdef inline Node* vector_type(Body* body, uint32_t component, uint32_t count) except NULL nogil:
    cdef uint32_t[4] words = [4 << 16 | spv.OpTypeVector, 0, component, count]
    return declare(body, words, 3)


cdef inline Node* pointer_type(Body* body, uint32_t storage_class, uint32_t pointee) except NULL nogil:
    cdef uint32_t[4] words = [4 << 16 | spv.OpTypePointer, 0, storage_class, pointee]
    cdef Node* type = declare(body, words, 4)
    if type.id >= body.stream.id_limit:
        type.marks = <const uint8_t*>b"\0\0\0\1"
    return type


cdef inline Node* undefined_value(Body* body, uint32_t type) except NULL nogil:
    cdef uint32_t[3] words = [3 << 16 | spv.OpUndef, type, 0]
    return declare(body, words, 3)


# `type` must be a scalar type, and `bits` must fit it.
cdef inline Node* scalar_constant(Body* body, uint32_t type, uint64_t bits) except NULL nogil:
    cdef NumberForm form = scalar_form(node_of(body, type).words)
    bits = extended(bits, form) if form.width else 0
    cdef uint32_t[5] words = [(4 + (form.width > 32)) << 16 | spv.OpConstant, type, 0, <uint32_t>bits, bits >> 32]
    if node_of(body, type).opcode == spv.OpTypeBool:
        words[0] = 3 << 16 | (spv.OpConstantTrue if bits else spv.OpConstantFalse)
    return declare(body, words, 3)


cdef inline Node* word_constant(Body* body, uint32_t value) except NULL nogil:
    cdef uint32_t[4] words = [4 << 16 | spv.OpTypeInt, 0, 32, 0]
    return scalar_constant(body, declare(body, words, 2).id, value)


cdef inline Node* null_constant(Body* body, uint32_t type) except NULL nogil:
    cdef uint32_t[3] words = [3 << 16 | spv.OpConstantNull, type, 0]
    return scalar_constant(body, type, 0) if is_scalar(node_of(body, type).words) else declare(body, words, 3)


# `words` has room for three words before its `count` parts, which are fixed constants.
cdef inline Node* composite_constant(Body* body, uint32_t type, uint32_t* words, uint32_t count) except NULL nogil:
    words[0], words[1], words[2] = (3 + count) << 16 | spv.OpConstantComposite, type, 0
    return declare(body, words, 3 + count)


# False unless the node is a fixed scalar constant.
cdef inline bint read_scalar(const Body* body, const Node* node, Scalar* scalar) noexcept nogil:
    if not node.flags & IS_FIXED or node.opcode in (spv.OpConstantComposite, spv.OpConstantCompositeReplicateEXT):
        return False
    scalar.form = scalar_form(type_words(body, node))
    scalar.bits = constant_bits(node.words, scalar.form)
    return scalar.form.width != 0


# The value of a fixed integer constant; UINT32_MAX for anything else, and for a value that is no lower.
cdef inline uint32_t read_index(const Body* body, const Node* node) noexcept nogil:
    cdef Scalar scalar
    if not read_scalar(body, node, &scalar) or scalar.form.fraction_bits or signed_value(scalar) < 0:
        return UINT32_MAX
    return <uint32_t>min(scalar.bits, <uint64_t>UINT32_MAX)


# How many parts a vector, matrix, struct or array type has; 0 if that is not fixed, and for any other type.
cdef inline uint32_t part_count(const Body* body, const uint32_t* type) noexcept nogil:
    if opcode_of(type) != spv.OpTypeArray:
        return written_part_count(type)
    cdef uint32_t length = read_index(body, node_of(body, type[3]))
    return 0 if length == UINT32_MAX else length


# A part of a fixed constant or of an undefined value. It is `nothing` if there is no such part.
cdef inline Node* constant_part(Body* body, const Node* constant, uint32_t index) except NULL nogil:
    cdef const uint32_t* type = type_words(body, constant)
    if index >= part_count(body, type):
        return body.nothing
    if constant.opcode == spv.OpConstantComposite:
        return operand(body, constant, 3 + index) if 3 + index < size_of(constant) else body.nothing
    if constant.opcode == spv.OpConstantCompositeReplicateEXT:
        return operand(body, constant, 3)
    if node_of(body, part_of(type, index)).flags & (IS_OPAQUE | IS_STORAGE_ONLY):
        return body.nothing
    if constant.opcode == spv.OpUndef:
        return undefined_value(body, part_of(type, index))
    if is_pointer(node_of(body, part_of(type, index)).words):
        return body.nothing  # Not every kind of pointer has a null constant.
    return null_constant(body, part_of(type, index))


# A new variable at the start of the procedure.
cdef inline Node* new_variable(Body* body, Procedure* procedure, uint32_t type) except NULL nogil:
    cdef Node* variable = new_node(body, spv.OpVariable, pointer_type(body, spv.StorageClass_Function, type).id, 1)
    variable.words[3], variable.marks = spv.StorageClass_Function, ids_before(body, 3)
    link_before(procedure.entry.label.next, variable)
    return variable

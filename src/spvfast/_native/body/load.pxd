# Make a `Body` of a stream. Functions are loaded one by one, and those that are not are written back as they are.

from libc.stdint cimport uint16_t, uint32_t, uint8_t
from libc.string cimport memcpy, memset

from spvfast._native.analysis.decorations cimport (
    DecorationWalk, Subject, next_decoration, read_decorations, subject_at, subject_count, walk_decorations,
)
from spvfast._native.analysis.features cimport has_capability, read_features
from spvfast._native.analysis.functions cimport (
    Function, Functions, find_functions, first_declaration, first_label, first_target_word, is_closed,
)
from spvfast._native.base.buffer cimport buffer_in
from spvfast._native.base.hints cimport rarely
from spvfast._native.base.scratch cimport (
    Scratch, allocate, allocate_words, allocate_zeroed, inner_scratch, zeroed_bytes,
)
from spvfast._native.binary.stream cimport (
    Stream, instruction_at, marks_of, opcode_at, opcode_of, own_id, result_of, result_type_of,
)
from spvfast._native.body.declarations cimport classify_global, held_by
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, IS_BREAKABLE, IS_BUFFER_BLOCK, IS_GLOBAL, IS_REMARK, IS_SHARED, NON_UNIFORM, NO_CONTRACTION, Node,
    OTHERWISE_DECORATED, Procedure, RELAXED, STARTS_RUN, block_start, fresh_id, link_before, node_of, open_block,
    remove_node, size_of, take_memory,
)
from spvfast._native.body.source_locations cimport (
    Location, add_location, apply_marker, is_debug_kind, location_at, set_kind_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport opcode_name
from spvfast._native.grammar.traits cimport ends_block, group_of, is_branch, is_extended, is_line, is_merge, is_variable


# The stream must stay as it is until the body is written. `id_marks` is described in `Body`.
cdef inline int open_body(Body* body, const Stream* stream, const uint8_t* id_marks, Scratch* scratch) except -1 nogil:
    memset(body, 0, sizeof(Body))
    body.stream, body.scratch, body.id_marks = stream, scratch, id_marks
    body.temporary, body.flow_scratch = inner_scratch(scratch), inner_scratch(scratch)
    body.added = body.locations = body.copies = buffer_in(scratch)
    body.id_limit, body.id_capacity = stream.id_limit, stream.id_limit + stream.id_limit // 4 + 64
    body.nodes = <Node**>allocate(scratch, sizeof(Node*) * body.id_capacity)
    memset(body.nodes, 0, sizeof(Node*) * body.id_limit)
    body.is_gone = zeroed_bytes(scratch, stream.id_limit)
    body.source_flags = <uint16_t*>allocate_zeroed(scratch, 2 * <size_t>stream.id_limit)
    body.nothing = body.nodes[0] = <Node*>allocate_zeroed(scratch, sizeof(Node) + 64)
    body.nothing.words, body.nothing.marks, body.nothing.flags = <uint32_t*>(body.nothing + 1), id_marks, IS_GLOBAL
    body.nothing.id = fresh_id(body, body.nothing)
    add_location(body, Location(NULL, NULL, NULL, 0, 0, 0))
    body.preamble_end = first_declaration(stream)
    find_functions(stream, body.preamble_end, &body.functions, scratch)
    read_features(stream, body.preamble_end, &body.features)
    read_decorations(stream, body.preamble_end, 0, &body.decorations, scratch)
    body.is_structured = has_capability(&body.features, spv.Capability_Shader)
    body.procedures = <Procedure*>allocate_zeroed(scratch, sizeof(Procedure) * body.functions.count)
    return _load_globals(body)


# The procedure that has this id, or NULL.
cdef inline Procedure* procedure_named(const Body* body, uint32_t id) noexcept nogil:
    cdef const Node* node = node_of(body, id)
    return &body.procedures[node.origin] if node.opcode == spv.OpFunction else NULL


# A function whose control flow has no proper shape is a ValidationError.
cdef inline int load_procedure(Body* body, Procedure* procedure) except -1 nogil:
    cdef const Stream* stream = body.stream
    cdef const Function* source = &procedure.source
    if procedure.is_loaded:
        return 0
    if not is_closed(stream, source):
        return _refuse(body, source.start, "has no OpFunctionEnd", 0)
    procedure.is_loaded, procedure.first_label = True, first_label(stream, source)
    cdef size_t start = stream.offsets[procedure.first_label], size = stream.offsets[source.stop] - start
    cdef uint32_t* words = <uint32_t*>memcpy(allocate_words(body.scratch, size), stream.words + start, 4 * size)
    _load_parameters(body, procedure)
    if procedure.first_label < source.stop:
        _load_blocks(body, procedure, words - start)
        _check_operands(body, procedure)
    return 0


cdef inline void _fill_node(Body* body, Node* node, uint32_t* words, const uint8_t* marks) noexcept nogil:
    cdef uint32_t id = result_of(words)
    node[0] = Node(NULL, NULL, words, marks, NULL, id, result_type_of(words), 0, id, 0, opcode_of(words), 0)
    body.nodes[id] = node if id else body.nothing
    node.flags = body.source_flags[id]


cdef inline void _note_decorations(Body* body) noexcept nogil:
    cdef const Subject* subject
    cdef DecorationWalk walk
    cdef uint32_t number
    for number in range(subject_count(&body.decorations)):
        subject = subject_at(&body.decorations, number)
        walk = walk_decorations(&body.decorations, subject)
        while next_decoration(&walk):
            body.source_flags[subject.id] |= _flags_for(&walk)


cdef inline uint16_t _flags_for(const DecorationWalk* walk) noexcept nogil:
    if walk.kind == spv.Decoration_RelaxedPrecision:
        return RELAXED
    if walk.kind == spv.Decoration_NonUniform:
        return NON_UNIFORM
    if walk.kind == spv.Decoration_NoContraction:
        return NO_CONTRACTION
    # These two built-ins change while a shader runs, and older modules do not say so.
    if walk.kind in (spv.Decoration_Volatile, spv.Decoration_Coherent) or (
        walk.kind == spv.Decoration_BuiltIn and walk.parameters[0] in (
            spv.BuiltIn_HelperInvocation, spv.BuiltIn_RayTmaxKHR
        )
    ):
        return OTHERWISE_DECORATED | IS_SHARED
    return OTHERWISE_DECORATED | (IS_BUFFER_BLOCK if walk.kind == spv.Decoration_BufferBlock else 0)


cdef inline Node* _load_global(Body* body, uint32_t index) except NULL nogil:
    cdef uint32_t* words = <uint32_t*>instruction_at(body.stream, index)
    if not result_of(words):
        return body.nothing
    cdef Node* node = <Node*>take_memory(body, sizeof(Node))
    _fill_node(body, node, words, marks_of(body.stream, words))
    classify_global(body, node)
    return node


cdef inline int _load_globals(Body* body) except -1 nogil:
    cdef const Functions* functions = &body.functions
    cdef uint32_t index, number, start = 0
    _note_decorations(body)
    for number in range(functions.count + 1):
        for index in range(start, functions.items[number].start if number < functions.count else body.stream.count):
            if _load_global(body, index).opcode == spv.OpFunction:
                return _refuse(body, index, "stands before the declarations", 0)
        if number < functions.count:
            body.procedures[number].source, start = functions.items[number], functions.items[number].stop
            _load_global(body, functions.items[number].start).origin = number
    body.globals_end = functions.items[0].start if functions.count else body.stream.count
    while body.globals_end > body.preamble_end and is_line(opcode_at(body.stream, body.globals_end - 1)):
        body.globals_end -= 1
    return 0


cdef inline int _load_parameters(Body* body, Procedure* procedure) except -1 nogil:
    cdef uint32_t index, start = procedure.source.start + 1
    cdef uint32_t* words
    cdef Node* node
    procedure.parameters = <Node**>take_memory(body, sizeof(Node*) * (procedure.first_label - start + 1))
    for index in range(start, procedure.first_label):
        words = <uint32_t*>instruction_at(body.stream, index)
        if opcode_of(words) == spv.OpFunctionParameter:
            node = procedure.parameters[procedure.parameter_count] = <Node*>take_memory(body, sizeof(Node))
            _fill_node(body, node, words, body.id_marks)
            procedure.parameter_count += 1
    return 0


# `copy` is where the stream's words would start if all were copied.
cdef inline int _load_blocks(Body* body, Procedure* procedure, uint32_t* copy) except -1 nogil:
    cdef const Stream* stream = body.stream
    cdef Location location = location_at(body, 0)[0]
    cdef BasicBlock** link = &procedure.entry
    cdef BasicBlock* block = NULL
    cdef uint32_t index, number = 0, run_start = procedure.first_label
    cdef uint32_t* words
    cdef Node* node
    for index in range(procedure.first_label, procedure.source.stop):
        words = copy + stream.offsets[index]
        if apply_marker(body, instruction_at(stream, index), &location):
            body.is_gone[result_of(words)] = True
            continue
        if run_start < index:
            location.run_start, location.run_stop = run_start, index
            number = <uint32_t>add_location(body, location)
        if (block == NULL) != (opcode_of(words) in (spv.OpLabel, spv.OpFunctionEnd)):
            return _refuse(
                body, index, "is in no block" if block == NULL else "follows a block that has no terminator", 0
            )
        if opcode_of(words) == spv.OpFunctionEnd:
            procedure.end_location = number
            return 0
        if block == NULL:
            block = link[0] = _load_label(body, words)
            node, link = &block.label, &block.next
        else:
            node = _load_node(body, block, words, stream.mask + stream.offsets[index])
            procedure.size += not node.flags & IS_REMARK
        node.location, body.is_gone[node.id] = number, True
        node.flags |= STARTS_RUN if run_start < index else 0
        run_start = index + 1
        if ends_block(node.opcode):
            block, number, location = NULL, 0, location_at(body, 0)[0]
    return 0


cdef inline BasicBlock* _load_label(Body* body, uint32_t* words) except NULL nogil:
    cdef BasicBlock* block = <BasicBlock*>take_memory(body, sizeof(BasicBlock))
    open_block(block, words, words[1])
    body.nodes[words[1]] = &block.label
    return block


cdef inline Node* _load_node(Body* body, BasicBlock* block, uint32_t* words, const uint8_t* marks) except NULL nogil:
    cdef Node* node = <Node*>take_memory(body, sizeof(Node))
    _fill_node(body, node, words, marks)
    link_before(&block.label, node)
    if is_extended(node.opcode) and is_debug_kind(set_kind_of(body, words)):
        node.flags |= IS_REMARK
    elif node.opcode == spv.OpPhi and node.prev.flags & IS_REMARK:
        # The older sets of debug information may stand among phis, but the stages expect the phis to come first.
        remove_node(node)
        link_before(block_start(block), node)
    elif node.opcode == spv.OpSwitch and node.prev.opcode == spv.OpSelectionMerge:
        node.prev.flags |= IS_BREAKABLE
    elif is_variable(node.opcode):
        node.flags |= held_by(body, node).flags & IS_SHARED
    return node


# The stages rely on this: labels are this function's, and no other function's values are used.
cdef inline int _check_operands(Body* body, const Procedure* procedure) except -1 nogil:
    cdef BasicBlock* block = procedure.entry
    cdef Node* node
    if body.functions.count > 1:
        _check_values(body, procedure)
    while block != NULL:
        node = block.label.next
        while node != &block.label:
            if group_of(node.opcode) == spv.Class_ControlFlow:
                _check_labels(body, procedure, node)
            node = node.next
        block = block.next
    return 0


cdef inline int _check_values(const Body* body, const Procedure* procedure) except -1 nogil:
    cdef const Stream* stream = body.stream
    cdef uint32_t at, id, index, start = procedure.source.start, stop = procedure.source.stop
    cdef uint32_t code_start = body.globals_end, code_count = stream.count - code_start
    for at in range(stream.offsets[procedure.first_label], stream.offsets[stop]):
        id = stream.words[at] & (0U - stream.mask[at])
        index = stream.definitions[id] - 1U
        if rarely((index - start >= stop - start) & (index - code_start < code_count)):
            if body.nodes[id] == NULL or not body.nodes[id].flags & IS_GLOBAL:
                return _refuse(body, start, "uses %{}, which belongs to another function", id)
    return 0


cdef inline int _check_labels(Body* body, const Procedure* procedure, const Node* node) except -1 nogil:
    cdef uint32_t word, id, step = 1, stop = size_of(node), start = procedure.first_label + (node.opcode != spv.OpPhi)
    if _is_out_of_place(node):
        return _refuse_in(body, node, "has a merge instruction or a phi that is out of place", 0)
    if node.opcode == spv.OpPhi:
        word, step = 4, 2
    elif is_merge(node.opcode):
        word, stop = 1, 2 + (node.opcode == spv.OpLoopMerge)
    else:
        word = first_target_word(node.words)
    while word < stop:
        id = node.words[word]
        if node.marks[word] and not (
            start <= body.stream.definitions[id] - 1U < procedure.source.stop and body.nodes[id] != NULL
            and body.nodes[id].opcode == spv.OpLabel
        ):
            return _refuse_in(body, node, "leads to %{}, which is no block that it may lead to", id)
        word += step
    return 0


cdef inline int _refuse_in(const Body* body, const Node* node, const char* problem, uint32_t id) except -1 nogil:
    return _refuse(body, body.stream.definitions[node.block.label.id] - 1, problem, id)


cdef inline bint _is_out_of_place(const Node* node) noexcept nogil:
    if node.opcode == spv.OpPhi:
        return node.prev.opcode not in (spv.OpLabel, spv.OpPhi)
    return is_merge(node.opcode) and not is_branch(node.next.opcode)


cdef inline int _refuse(const Body* body, uint32_t index, const char* problem, uint32_t id) except -1 with gil:
    from spvfast.errors import ValidationError
    cdef const uint32_t* words = instruction_at(body.stream, index)
    subject = opcode_name(opcode_of(words)) + (f" %{own_id(body.stream, result_of(words))}" if result_of(words) else "")
    raise ValidationError(
        f"word {body.stream.offsets[index]}: {subject} {problem.decode().format(own_id(body.stream, id))}"
    )

# Make words of a `Body` again. The source's ids keep their numbers, and the new ones that are in use follow them.

from libc.stdint cimport int64_t, uint32_t, uint8_t
from libc.string cimport memcmp, memcpy, memset

from spvfast._native.analysis.decorations cimport (
    DecorationWalk, Decorations, WHOLE, find_subject, next_decoration, walk_decorations,
)
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in, put_word, put_words, reserve
from spvfast._native.base.scratch cimport Scratch, free_scratch, release, zeroed_bytes
from spvfast._native.binary.encode cimport MAX_INSTRUCTION_WORDS, copy_instruction
from spvfast._native.binary.lists cimport GROUPS, prune_lists
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of, result_of
from spvfast._native.body.declarations cimport word_constant
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, DECORATION_FLAGS, GAINED_NON_UNIFORM, NON_UNIFORM, NO_CONTRACTION, Node, OTHERWISE_DECORATED,
    Procedure, RELAXED, STARTS_RUN, first_operand, present_id, reshape, size_of,
)
from spvfast._native.body.source_locations cimport Location, apply_marker, location_at
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport has_subject, is_merge, is_variable


cdef struct Writer:
    Body* body
    WordBuffer code
    WordBuffer decorations      # For new ids.
    WordBuffer numbers          # Per new id: its number in the result, or 0 if nothing has mentioned it yet.
    uint32_t next_number
    Location current            # What the markers that are written so far say.


# Replace the stream, which must be the body's, by the body. The body is of no use afterwards.
cdef inline int write_body(Body* body, Stream* stream) except -1 nogil:
    cdef Writer writer
    cdef uint32_t number, done = body.globals_end
    cdef const Procedure* procedure
    cdef bint has_groups = body.decorations.has_groups
    free_scratch(body.flow_scratch)
    writer.body, writer.next_number = body, stream.id_limit
    writer.code = writer.decorations = writer.numbers = buffer_in(body.temporary)
    reserve(&writer.code, stream.word_count - stream.offsets[done] + 64)
    for number in range(body.functions.count):
        procedure = &body.procedures[number]
        if procedure.is_loaded and procedure.first_label < procedure.source.stop:
            _copy(&writer.code, stream, done, procedure.first_label)
            _write_blocks(&writer, procedure)
            done = procedure.source.stop - 1
    _copy(&writer.code, stream, done, stream.count)
    _assemble(&writer, begin_rebuild(stream))
    free_scratch(body.temporary)
    release(body.scratch, body.nodes)
    release(body.scratch, body.procedures)
    rebuild(stream, writer.next_number)
    return _prune_groups(stream, body.temporary) if has_groups else 0


cdef inline int _copy(WordBuffer* out, const Stream* stream, uint32_t start, uint32_t stop) except -1 nogil:
    return put_words(out, instruction_at(stream, start), stream.offsets[stop] - stream.offsets[start])


cdef inline int _assemble(Writer* writer, WordBuffer* out) except -1 nogil:
    cdef Body* body = writer.body
    cdef const Stream* stream = body.stream
    cdef const uint32_t* words
    cdef uint32_t index, start = 0
    for index in range(body.preamble_end):
        words = instruction_at(stream, index)
        if has_subject(opcode_of(words)) and body.is_gone[words[1]]:
            _copy(out, stream, start, index)
            start = index + 1
    _copy(out, stream, start, body.preamble_end)
    put_words(out, writer.decorations.words, writer.decorations.count)
    _copy(out, stream, body.preamble_end, body.globals_end)
    _write_declarations(writer, out)
    return put_words(out, writer.code.words, writer.code.count)


cdef inline int _write_declarations(Writer* writer, WordBuffer* out) except -1 nogil:
    cdef Body* body = writer.body
    cdef WordBuffer ignored = buffer_in(body.temporary)
    cdef size_t i
    for i in reversed(range(body.added.count)):  # Writing one mentions its operands, which come before it.
        if _is_mentioned(writer, body.added.words[i]):
            ignored.count = 0
            _put_node(writer, &ignored, body.nodes[body.added.words[i]])
    for i in range(body.added.count):
        if _is_mentioned(writer, body.added.words[i]):
            _put_node(writer, out, body.nodes[body.added.words[i]])
    return 0


cdef inline bint _is_mentioned(const Writer* writer, uint32_t id) noexcept nogil:
    id -= writer.body.stream.id_limit
    return id < writer.numbers.count and writer.numbers.words[id] != 0


cdef inline int64_t _number(Writer* writer, uint32_t id) except -1 nogil:
    id = present_id(writer.body, id)
    return id if id < writer.body.stream.id_limit else _new_number(writer, id - writer.body.stream.id_limit)


cdef inline int64_t _new_number(Writer* writer, uint32_t row) except -1 nogil:
    cdef size_t extra = writer.body.id_limit - writer.body.stream.id_limit - writer.numbers.count
    if row >= writer.numbers.count:
        memset(append(&writer.numbers, extra), 0, 4 * extra)
    if writer.numbers.words[row] == 0:
        writer.numbers.words[row] = writer.next_number
        writer.next_number += 1
    return writer.numbers.words[row]


cdef inline int _put_node(Writer* writer, WordBuffer* out, const Node* node) except -1 nogil:
    cdef uint32_t word, first = first_operand(node), size = size_of(node)
    reserve(out, size)
    cdef uint32_t* words = out.words + out.count
    out.count += size
    words[0] = node.words[0]
    for word in range(1, size):
        words[word] = (
            <uint32_t>_number(writer, node.words[word]) if word < first or node.marks[word] else node.words[word]
        )
    return 0


cdef inline int _write_blocks(Writer* writer, const Procedure* procedure) except -1 nogil:
    cdef BasicBlock* block = procedure.entry
    cdef Node* node
    if block == NULL:
        return _write_stub(writer)
    while block != NULL:
        writer.current = location_at(writer.body, 0)[0]
        _write_node(writer, &block.label)
        node = block.label.next
        while node != &block.label:
            _write_node(writer, node)
            node = node.next
        block = block.next
    return _copy_run(writer, procedure.end_location)


# A function whose blocks have moved into its caller stays until dead code is removed, so it needs some block.
cdef inline int _write_stub(Writer* writer) except -1 nogil:
    cdef uint32_t[3] words = [2 << 16 | spv.OpLabel, writer.next_number, 1 << 16 | spv.OpUnreachable]
    writer.next_number += 1
    return put_words(&writer.code, words, 3)


cdef inline int _write_node(Writer* writer, Node* node) except -1 nogil:
    cdef Body* body = writer.body
    if (node.location != 0) | (writer.current.run_stop != 0) and not is_merge(node.prev.opcode):
        _write_markers(writer, node)
    if node.opcode == spv.OpBranch and node.prev.opcode == spv.OpSelectionMerge:
        reshape(body, node, spv.OpSwitch, 2)
        node.words[1], node.words[2] = word_constant(body, 0).id, node.words[1]
    _put_node(writer, &writer.code, node)
    if node.id < body.stream.id_limit:
        body.is_gone[node.id] = False
        if node.flags & GAINED_NON_UNIFORM:
            _decorate(writer, node.id, spv.Decoration_NonUniform)
    elif node.flags & DECORATION_FLAGS:
        _write_decorations(writer, node)
    return 0


cdef inline int _decorate(Writer* writer, uint32_t id, uint32_t decoration) except -1 nogil:
    cdef uint32_t[3] words = [3 << 16 | spv.OpDecorate, <uint32_t>_number(writer, id), decoration]
    return put_words(&writer.decorations, words, 3)


cdef inline int _write_decorations(Writer* writer, const Node* node) except -1 nogil:
    cdef const Decorations* decorations = &writer.body.decorations
    cdef DecorationWalk walk
    cdef size_t start
    if node.flags & RELAXED:
        _decorate(writer, node.id, spv.Decoration_RelaxedPrecision)
    if node.flags & NON_UNIFORM:
        _decorate(writer, node.id, spv.Decoration_NonUniform)
    if node.flags & NO_CONTRACTION:
        _decorate(writer, node.id, spv.Decoration_NoContraction)
    if not node.flags & OTHERWISE_DECORATED:
        return 0
    walk = walk_decorations(decorations, find_subject(decorations, node.origin, WHOLE))
    while next_decoration(&walk):
        if walk.kind not in (spv.Decoration_RelaxedPrecision, spv.Decoration_NonUniform, spv.Decoration_NoContraction):
            start = writer.decorations.count
            copy_instruction(&writer.decorations, instruction_at(decorations.stream, walk.index))
            writer.decorations.words[start + 1] = <uint32_t>_number(writer, node.id)
    return 0


cdef inline int _copy_run(Writer* writer, uint32_t number) except -1 nogil:
    cdef Body* body = writer.body
    cdef uint32_t index
    for index in range(location_at(body, number).run_start, location_at(body, number).run_stop):
        apply_marker(body, instruction_at(body.stream, index), &writer.current)
        copy_instruction(&writer.code, instruction_at(body.stream, index))
        body.is_gone[result_of(instruction_at(body.stream, index))] = False
    return 0


cdef inline int _write_markers(Writer* writer, const Node* node) except -1 nogil:
    cdef Location wanted = location_at(writer.body, node.location)[0]
    cdef Location* current = &writer.current
    current.run_stop = True  # From now on a node without a location needs a look too.
    if node.flags & STARTS_RUN:
        _copy_run(writer, node.location)
    if node.opcode == spv.OpLabel:
        return 0
    # Only OpLine may stand before a phi or a variable.
    if node.opcode != spv.OpPhi and not is_variable(node.opcode):
        if not _say_the_same(wanted.scope, current.scope, 5, 6) or wanted.inlined_at != current.inlined_at:
            _put_scope(writer, &wanted)
        if not _say_the_same(wanted.debug_line, current.debug_line, 5, MAX_INSTRUCTION_WORDS):
            _put_marker(writer, wanted.debug_line, current.debug_line, spv.NonSemanticShaderDebugInfo_DebugNoLine)
            current.debug_line = wanted.debug_line
    if not _say_the_same(wanted.line, current.line, 1, 4):
        current.line = wanted.line
        return (
            copy_instruction(&writer.code, wanted.line) if wanted.line
            else put_word(&writer.code, 1 << 16 | spv.OpNoLine)
        )
    return 0


cdef inline bint _say_the_same(const uint32_t* a, const uint32_t* b, uint32_t start, uint32_t stop) noexcept nogil:
    if a == NULL or b == NULL or a == b:
        return a == b
    return min(length_of(a), stop) == min(length_of(b), stop) and (
        memcmp(a + start, b + start, 4 * (min(length_of(a), stop) - start)) == 0
    )


cdef inline int _put_scope(Writer* writer, const Location* wanted) except -1 nogil:
    cdef uint32_t[7] words
    cdef const uint32_t* scope = wanted.scope
    if scope != NULL:
        memcpy(words, scope, 24)
        words[0] = (6 + (wanted.inlined_at != 0)) << 16 | spv.OpExtInst
        words[6] = <uint32_t>_number(writer, wanted.inlined_at) if wanted.inlined_at else 0
    _put_marker(writer, &words[0] if scope else NULL, writer.current.scope, spv.DebugInfo_DebugNoScope)
    writer.current.scope, writer.current.inlined_at = scope, wanted.inlined_at
    return 0


# A copy of `wanted` with a new id; or if that is NULL, the instruction `ending` of the set that `current` is from.
cdef inline int _put_marker(
    Writer* writer, const uint32_t* wanted, const uint32_t* current, uint32_t ending
) except -1 nogil:
    cdef size_t start = writer.code.count
    if wanted == NULL and current == NULL:
        return 0
    put_words(&writer.code, wanted if wanted else current, length_of(wanted) if wanted else 5)
    if wanted == NULL:
        writer.code.words[start], writer.code.words[start + 4] = 5 << 16 | spv.OpExtInst, ending
    writer.code.words[start + 2] = writer.next_number
    writer.next_number += 1
    return 0


cdef inline int _prune_groups(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef uint8_t* stays = zeroed_bytes(scratch, stream.id_limit)
    cdef uint32_t id
    for id in range(stream.id_limit):
        stays[id] = stream.definitions[id] != 0
    return prune_lists(stream, stays, GROUPS)

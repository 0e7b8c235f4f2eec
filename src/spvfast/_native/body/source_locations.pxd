# Where in the source each instruction comes from.
#
# OpLine, DebugLine, DebugScope and their opposites are *markers*: they hold until the next one or the block's end.
# They are no nodes, so they never stand in an optimisation's way. Each node has the number of a `Location` instead,
# and markers are written back wherever that changes. Location 0 is none.

from libc.stdint cimport int64_t, uint32_t, uint8_t
from libc.string cimport memcpy

from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_words
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport length_of, opcode_of
from spvfast._native.body.declarations cimport add_declaration, word_constant
from spvfast._native.body.nodes cimport Body, Node, new_node, node_of, pop_node, push_node, size_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_extended, is_line


# Each pointer is a marker of the source, or NULL.
cdef struct Location:
    const uint32_t* line
    const uint32_t* debug_line
    const uint32_t* scope
    uint32_t inlined_at     # In place of the scope marker's own.
    # The instructions of the source that made it differ from the one before. They are copied as they are while the
    # node after them stays, so what no stage touches comes back unchanged.
    uint32_t run_start
    uint32_t run_stop


cdef inline Location* location_at(const Body* body, uint32_t number) noexcept nogil:
    return <Location*>body.locations.words + number


cdef inline int64_t add_location(Body* body, Location location) except -1 nogil:
    put_words(&body.locations, <const uint32_t*>&location, sizeof(Location) // 4)
    return body.locations.count // (sizeof(Location) // 4) - 1


cdef inline uint32_t set_kind_of(const Body* body, const uint32_t* extended) noexcept nogil:
    cdef const Node* imported = node_of(body, extended[3])
    return imported.origin if imported.opcode == spv.OpExtInstImport else <uint32_t>spv.Kind_Unknown


# The two kinds of set in which every operand is an id, and which have markers for lines.
cdef inline bint is_shader_debug_kind(uint32_t kind) noexcept nogil:
    return kind in (spv.Kind_NonSemanticShaderDebugInfo100, spv.Kind_NonSemanticShaderDebugInfo)


cdef inline bint is_debug_kind(uint32_t kind) noexcept nogil:
    return is_shader_debug_kind(kind) or kind in (spv.Kind_DebugInfo, spv.Kind_OpenCLDebugInfo100)


# If the instruction is a marker, apply it to `location`.
cdef inline bint apply_marker(const Body* body, const uint32_t* words, Location* location) noexcept nogil:
    if is_line(opcode_of(words)):
        location.line = words if opcode_of(words) == spv.OpLine else NULL
        return True
    if opcode_of(words) != spv.OpExtInst or not is_debug_kind(set_kind_of(body, words)):
        return False
    if words[4] == spv.DebugInfo_DebugNoScope or (words[4] == spv.DebugInfo_DebugScope and length_of(words) > 5):
        location.scope = words if words[4] == spv.DebugInfo_DebugScope else NULL
        location.inlined_at = words[6] if length_of(words) > 6 else 0
        return True
    if not is_shader_debug_kind(set_kind_of(body, words)):
        return False
    if words[4] in (spv.NonSemanticShaderDebugInfo_DebugLine, spv.NonSemanticShaderDebugInfo_DebugNoLine):
        location.debug_line = words if words[4] == spv.NonSemanticShaderDebugInfo_DebugLine else NULL
        return True
    return False


# What is needed to say that a callee's code now stands at one call.
cdef struct InlineSite:
    uint32_t inlined_at     # The DebugInlinedAt for the call; 0 if the call has no scope.
    Table locations         # From the callee's to the new ones.
    Table chains            # Likewise for the ids of DebugInlinedAt instructions.


cdef inline int open_site(Body* body, const Node* call, InlineSite* site) except -1 nogil:
    cdef Location at = location_at(body, call.location)[0]
    site.inlined_at = 0
    if at.scope == NULL:
        return 0
    cdef uint32_t line = at.line[2] if at.line else 0
    cdef bint takes_ids = is_shader_debug_kind(set_kind_of(body, at.scope))
    if takes_ids:
        line = at.debug_line[6] if at.debug_line and length_of(at.debug_line) > 6 else word_constant(body, line).id
    site.inlined_at = _inlined_at(body, at.scope, line, at.scope[5], at.inlined_at)
    open_table(&site.locations, 8, body.temporary)
    return open_table(&site.chains, 2, body.temporary)


cdef inline int64_t inlined_location(Body* body, InlineSite* site, uint32_t number) except -1 nogil:
    if site.inlined_at == 0 or location_at(body, number).scope == NULL:
        return number
    cdef Location location = location_at(body, number)[0]
    if not word_value(&site.locations, number):
        location.inlined_at = _extend_chain(body, site, location.inlined_at)
        set_word(&site.locations, number, <uint32_t>add_location(body, location))
    return word_value(&site.locations, number)


# A copy of a chain of DebugInlinedAt instructions that goes on to the site.
cdef inline uint32_t _extend_chain(Body* body, InlineSite* site, uint32_t id) except 0 nogil:
    cdef WordBuffer links = buffer_in(body.temporary)
    cdef Node* link = node_of(body, id)
    cdef uint32_t outer
    while is_extended(link.opcode) and size_of(link) > 6 and not word_value(&site.chains, link.id):
        set_word(&site.chains, link.id, site.inlined_at)  # It ends a cycle.
        push_node(&links, link)
        link = node_of(body, link.words[7] if size_of(link) > 7 else 0)
    outer = word_value(&site.chains, link.id) or site.inlined_at
    while links.count:
        link = pop_node(&links)
        outer = _inlined_at(body, link.words, link.words[5], link.words[6], outer)
        set_word(&site.chains, link.id, outer)
    return outer


# `model` is any instruction of the same set.
cdef inline uint32_t _inlined_at(
    Body* body, const uint32_t* model, uint32_t line, uint32_t scope, uint32_t outer
) except 0 nogil:
    cdef Node* node = new_node(body, spv.OpExtInst, model[1], 4 + (outer != 0))
    cdef uint32_t[5] operands = [model[3], spv.DebugInfo_DebugInlinedAt, line, scope, outer]
    memcpy(node.words + 3, operands, 4 * (size_of(node) - 3))
    node.marks = <const uint8_t*>(
        b"\0\1\1\1\0\1\1\1" if is_shader_debug_kind(set_kind_of(body, model)) else b"\0\1\1\1\0\0\1\1"
    )
    add_declaration(body, node)
    return node.id

# How far spirv-dis indents each instruction to show the nesting of control flow.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memset

from spvfast._native.analysis.cfg cimport FunctionFlow, Header, read_flow
from spvfast._native.analysis.functions cimport (
    Function, first_label, function_at, is_closed, next_function, terminator_of,
)
from spvfast._native.analysis.graph cimport Graph, NO_NODE
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word, put_word
from spvfast._native.base.scratch cimport (
    Scratch, allocate_words, free_scratch, inner_scratch, zeroed_bytes, zeroed_words,
)
from spvfast._native.binary.stream cimport Stream, opcode_at, opcode_of
from spvfast._native.grammar cimport enums as spv


cdef enum:
    # Without a limit, the text of a deeply nested function would grow with the square of its size.
    _DEEPEST_LEVEL = 500


# The extra spaces before each instruction's opcode.
cdef inline const uint32_t* nested_indents(const Stream* stream, Scratch* scratch) except NULL nogil:
    cdef uint32_t* indents = zeroed_words(scratch, stream.count + 1)
    cdef Scratch* inner = inner_scratch(scratch)
    cdef uint32_t start = next_function(stream, 0)
    cdef Function function
    while start < stream.count:
        function = function_at(stream, start)
        _indent_function(stream, &function, indents, inner)
        free_scratch(inner)
        start = next_function(stream, function.stop)
    return indents


cdef inline int _indent_function(
    const Stream* stream, const Function* function, uint32_t* indents, Scratch* scratch
) except -1 nogil:
    cdef FunctionFlow flow
    cdef uint32_t index, block = 0, level = 0
    cdef uint32_t start = first_label(stream, function), stop = function.stop - is_closed(stream, function)
    if start == function.stop:
        return 0
    read_flow(stream, function, &flow, scratch)
    cdef const uint32_t* levels = _block_levels(stream, &flow, scratch)
    for index in range(start, stop):
        if opcode_at(stream, index) == spv.OpLabel:
            level = 0 if levels[block] == NO_NODE else levels[block]
            indents[index] = 2 * level
            block += 1
        else:
            indents[index] = 2 * level + 2
    return 0


# A walk in depth from the entry, in which the first block to name another decides that one's level. A header's merge
# block stays at its level, its continue target goes one deeper, and what a header or a choice branches to goes two.
cdef inline const uint32_t* _block_levels(
    const Stream* stream, const FunctionFlow* flow, Scratch* scratch
) except NULL nogil:
    cdef const Graph* graph = &flow.cfg.successors
    cdef uint32_t* levels = <uint32_t*>memset(allocate_words(scratch, graph.count), 0xFF, 4 * <size_t>graph.count)
    cdef uint8_t* visited = zeroed_bytes(scratch, graph.count)
    cdef WordBuffer pending = buffer_in(scratch)
    cdef uint32_t block, edge, opcode, step
    cdef Header header
    levels[0] = 0
    put_word(&pending, 0)
    while pending.count:
        block = pop_word(&pending)
        if block == NO_NODE or visited[block]:
            continue
        visited[block], header = True, flow.cfg.headers[block]
        opcode = opcode_of(terminator_of(stream, &flow.blocks[block]))
        step = 0 if opcode == spv.OpBranch and header.merge == NO_NODE else 2
        _settle(levels, header.merge, levels[block])
        _settle(levels, header.continue_target, levels[block] + 1)
        for edge in range(graph.starts[block], graph.starts[block + 1]):
            _settle(levels, graph.targets[edge], levels[block] + step)
            put_word(&pending, graph.targets[edge])
        put_word(&pending, header.continue_target)
        put_word(&pending, header.merge)
    return levels


cdef inline void _settle(uint32_t* levels, uint32_t block, uint32_t level) noexcept nogil:
    if block != NO_NODE and levels[block] == NO_NODE:
        levels[block] = min(level, <uint32_t>_DEEPEST_LEVEL)

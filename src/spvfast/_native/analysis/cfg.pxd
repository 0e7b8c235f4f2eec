# A function's control flow. Its blocks are the nodes, numbered in their order, so the entry block is 0.

from libc.stdint cimport uint32_t
from libc.string cimport memset

from spvfast._native.analysis.dominators cimport Dominators, find_dominators
from spvfast._native.analysis.functions cimport (
    Block, Function, find_blocks, first_target_word, merge_index, terminator_of,
)
from spvfast._native.analysis.graph cimport (
    NO_NODE, Graph, GraphBuilder, add_edge, close_node, open_graph, reverse_graph,
)
from spvfast._native.base.buffer cimport WordBuffer, buffer_in
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_words
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, marks_of, opcode_of, place_of
from spvfast._native.grammar cimport enums as spv


# What a block declares about itself.
cdef struct Header:
    uint32_t merge              # A block, or NO_NODE.
    uint32_t continue_target    # Likewise.
    bint is_switch


cdef struct Cfg:
    Graph successors
    Graph predecessors
    Header* headers     # Per block.


# A function of a stream, with what ties its control flow to its instructions.
cdef struct FunctionFlow:
    Function function
    Block* blocks
    uint32_t* holders   # Per instruction of the function: the block that holds it, or NO_NODE.
    Cfg cfg


# A branch or a merge instruction that names anything but a block of this function gives no edge.
cdef inline int read_flow(
    const Stream* stream, const Function* function, FunctionFlow* flow, Scratch* scratch
) except -1 nogil:
    cdef WordBuffer blocks = buffer_in(scratch)
    cdef uint32_t block, index, count = <uint32_t>find_blocks(stream, function, &blocks)
    cdef size_t size = function.stop - function.start
    cdef GraphBuilder builder
    flow.function, flow.blocks = function[0], <Block*>blocks.words
    flow.holders = <uint32_t*>memset(allocate_words(scratch, size), 0xFF, 4 * size)
    for block in range(count):
        for index in range(flow.blocks[block].start - function.start, flow.blocks[block].stop - function.start):
            flow.holders[index] = block
    open_cfg(&flow.cfg, &builder, count, scratch)
    for block in range(count):
        _read_branches(stream, flow, block, &builder)
    return close_cfg(&flow.cfg, scratch)


# Between these two, give each block in turn its entry in `headers`, and its successors through the builder.
cdef inline int open_cfg(Cfg* cfg, GraphBuilder* builder, uint32_t count, Scratch* scratch) except -1 nogil:
    cfg.headers = <Header*>allocate(scratch, sizeof(Header) * count)
    return open_graph(builder, &cfg.successors, count, scratch)


cdef inline int close_cfg(Cfg* cfg, Scratch* scratch) except -1 nogil:
    return reverse_graph(&cfg.successors, &cfg.predecessors, scratch)


# The block that holds the instruction with this index, or NO_NODE. Any number may be asked for.
cdef inline uint32_t block_holding(const FunctionFlow* flow, uint32_t index) noexcept nogil:
    index -= flow.function.start
    return flow.holders[index] if index < flow.function.stop - flow.function.start else NO_NODE


# The block of this function that has this label, or NO_NODE.
cdef inline uint32_t block_labelled(const Stream* stream, const FunctionFlow* flow, uint32_t id) noexcept nogil:
    cdef uint32_t index = place_of(stream, id) - 1U, block = block_holding(flow, index)
    return block if block != NO_NODE and flow.blocks[block].start == index else NO_NODE


# The tree by branches alone, which decides where a value may be used. There must be a block.
cdef inline int find_branch_dominators(const Cfg* cfg, Dominators* tree, Scratch* scratch) except -1 nogil:
    return find_dominators(&cfg.successors, &cfg.predecessors, 0, tree, scratch)


cdef inline int _read_branches(
    const Stream* stream, FunctionFlow* flow, uint32_t block, GraphBuilder* builder
) except -1 nogil:
    cdef const uint32_t* terminator = terminator_of(stream, &flow.blocks[block])
    cdef const uint32_t* merge
    cdef Header* header = &flow.cfg.headers[block]
    cdef uint32_t word, index = merge_index(stream, &flow.blocks[block])
    header[0] = Header(NO_NODE, NO_NODE, opcode_of(terminator) == spv.OpSwitch)
    if index:
        merge = instruction_at(stream, index)
        header.merge = block_labelled(stream, flow, merge[1])
        if opcode_of(merge) == spv.OpLoopMerge:
            header.continue_target = block_labelled(stream, flow, merge[2])
    for word in range(first_target_word(terminator), length_of(terminator)):
        if marks_of(stream, terminator)[word]:
            add_edge(builder, block_labelled(stream, flow, terminator[word]))
    close_node(builder)
    return 0

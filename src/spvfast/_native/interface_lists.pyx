"""Bring the interface lists of entry points up to date with the code that they call."""

from libc.stdint cimport uint32_t
from libc.string cimport memset, strlen

from spvfast._native.buffer cimport (
    VERSION_WORD, WordBuffer, begin_instruction, end_instruction, put_word, put_words, reserve,
)
from spvfast._native.constants cimport (
    OpEntryPoint, OpFunction, OpFunctionEnd, StorageClass_Input, StorageClass_Output,
)
from spvfast._native.effects cimport is_extended
from spvfast._native.layout cimport is_variable
from spvfast._native.rewrite cimport rebuild
from spvfast._native.scratch cimport allocate, allocate_buffer, allocate_zeroed
from spvfast._native.stream cimport (
    definition, instruction_at, length_of, opcode_at, opcode_of, result_of, string_of,
)


# The nodes are functions, global variables, and the constants that lead to one of those.
cdef struct Graph:
    const Stream* stream
    uint32_t* first_edges   # Per id: 1 + where the nodes that it uses start in `edges`; 0 if it is no node.
    WordBuffer* edges       # Each list ends with 0.
    uint32_t* stamps        # Per id: the last `stamp` under which it was met.
    uint32_t stamp


cdef int complete_interfaces(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef Graph graph = Graph(stream, NULL, allocate_buffer(scratch), NULL, 0)
    cdef uint32_t* queue = <uint32_t*>allocate(scratch, 4 * <size_t>stream.id_limit)
    cdef WordBuffer* out = allocate_buffer(scratch)
    cdef uint32_t index, copied = 0
    graph.first_edges = <uint32_t*>allocate_zeroed(scratch, 4 * <size_t>stream.id_limit)
    graph.stamps = <uint32_t*>allocate_zeroed(scratch, 4 * <size_t>stream.id_limit)
    build_graph(&graph)
    memset(graph.stamps, 0, 4 * <size_t>stream.id_limit)
    reserve(out, stream.word_count)
    for index in range(stream.count):
        if opcode_at(stream, index) == OpEntryPoint:
            put_words(out, stream.words + copied, stream.offsets[index] - copied)
            write_entry_point(&graph, instruction_at(stream, index), queue, out)
            copied = stream.offsets[index + 1]
    put_words(out, stream.words + copied, stream.word_count - copied)
    return rebuild(stream, out, stream.id_limit)


cdef int build_graph(Graph* graph) except -1 nogil:
    cdef const Stream* stream = graph.stream
    cdef const uint32_t* instruction
    cdef uint32_t index, stop, start = 0
    put_word(graph.edges, 0)
    for index in range(stream.count):
        if opcode_at(stream, index) == OpFunction:
            graph.first_edges[instruction_at(stream, index)[2]] = 1  # Calls may refer forward.
    while start < stream.count:
        instruction = instruction_at(stream, start)
        stop = start + 1
        if opcode_of(instruction) == OpFunction:
            while stop < stream.count and opcode_at(stream, stop) != OpFunctionEnd:
                stop += 1
        if result_of(instruction) and not is_extended(opcode_of(instruction)):
            add_node(graph, instruction, stream.offsets[start], stream.offsets[stop])
        start = stop
    return 0


cdef int add_node(Graph* graph, const uint32_t* defining, uint32_t start, uint32_t stop) except -1 nogil:
    cdef const Stream* stream = graph.stream
    cdef uint32_t at, id, node = result_of(defining), first = <uint32_t>graph.edges.count
    graph.stamp += 1
    graph.stamps[node] = graph.stamp
    for at in range(start, stop):
        id = stream.words[at] * stream.mask[at]
        if graph.first_edges[id] and graph.stamps[id] != graph.stamp:
            graph.stamps[id] = graph.stamp
            put_word(graph.edges, id)
    if graph.edges.count > first or is_variable(opcode_of(defining)):
        graph.first_edges[node] = first + 1
        put_word(graph.edges, 0)
    return 0


cdef int write_entry_point(Graph* graph, const uint32_t* entry, uint32_t* queue, WordBuffer* out) except -1 nogil:
    cdef size_t start = begin_instruction(out, OpEntryPoint)
    cdef uint32_t word, i, listed = 4 + <uint32_t>strlen(string_of(entry, 3)) // 4
    cdef uint32_t reached = reach(graph, entry[2], queue)
    put_words(out, entry + 1, listed - 1)
    graph.stamp += 1
    for word in range(listed, length_of(entry)):
        list_once(graph, entry[word], out)
    for i in range(reached):
        if belongs_in_interface(graph.stream, queue[i]):
            list_once(graph, queue[i], out)
    return end_instruction(out, start)


cdef uint32_t reach(Graph* graph, uint32_t function, uint32_t* queue) noexcept nogil:
    """Fill `queue` with the nodes that the function leads to, and return how many they are."""
    cdef const uint32_t* edge
    cdef uint32_t done = 0, count = 1
    graph.stamp += 1
    graph.stamps[function] = graph.stamp
    queue[0] = function
    while done < count:
        edge = graph.edges.words + max(graph.first_edges[queue[done]], 1U) - 1
        done += 1
        while edge[0]:
            if graph.stamps[edge[0]] != graph.stamp:
                graph.stamps[edge[0]] = graph.stamp
                queue[count] = edge[0]
                count += 1
            edge += 1
    return count


cdef inline bint belongs_in_interface(const Stream* stream, uint32_t id) noexcept nogil:
    cdef const uint32_t* variable = definition(stream, id)
    if variable == NULL or not is_variable(opcode_of(variable)):
        return False
    return stream.words[VERSION_WORD] >= 0x00010400 or variable[3] in (StorageClass_Input, StorageClass_Output)


cdef inline int list_once(Graph* graph, uint32_t id, WordBuffer* out) except -1 nogil:
    if graph.stamps[id] == graph.stamp:
        return 0
    graph.stamps[id] = graph.stamp
    return put_word(out, id)

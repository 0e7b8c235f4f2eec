# A directed graph whose nodes are numbered from 0, in flat arrays. It serves for control flow and for calls.

from libc.stdint cimport uint32_t
from libc.string cimport memset

from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_word, reuse
from spvfast._native.base.scratch cimport Scratch, allocate_words, zeroed_words


cdef extern from *:
    const uint32_t NO_NODE "UINT32_MAX"


# The edges of node n lead to targets[starts[n]:starts[n + 1]].
cdef struct Graph:
    uint32_t count
    uint32_t* starts
    uint32_t* targets


# Takes the nodes in order: `add_edge` for each of a node's edges, then `close_node`. Repeated edges count once.
cdef struct GraphBuilder:
    Graph* graph
    WordBuffer targets
    uint32_t* last_sources  # Per node: 1 + the last node that was given an edge to it.
    uint32_t node


cdef inline int open_graph(GraphBuilder* builder, Graph* graph, uint32_t count, Scratch* scratch) except -1 nogil:
    graph[0] = Graph(count, zeroed_words(scratch, 2 * <size_t>count + 1), NULL)
    builder[0] = GraphBuilder(graph, buffer_in(scratch), graph.starts + count + 1, 0)
    graph.targets = reuse(&builder.targets, 2 * <size_t>count)
    return 0


# An edge to NO_NODE is left out.
cdef inline int add_edge(GraphBuilder* builder, uint32_t target) except -1 nogil:
    if target == NO_NODE or builder.last_sources[target] == builder.node + 1:
        return 0
    builder.last_sources[target] = builder.node + 1
    return put_word(&builder.targets, target)


cdef inline void close_node(GraphBuilder* builder) noexcept nogil:
    builder.node += 1
    builder.graph.starts[builder.node] = <uint32_t>builder.targets.count
    builder.graph.targets = builder.targets.words


cdef inline uint32_t edge_count(const Graph* graph, uint32_t node) noexcept nogil:
    return graph.starts[node + 1] - graph.starts[node]


cdef inline const uint32_t* edges_of(const Graph* graph, uint32_t node) noexcept nogil:
    return graph.targets + graph.starts[node]


# The same graph with its edges turned round. Each node's sources are in ascending order.
cdef inline int reverse_graph(const Graph* graph, Graph* turned, Scratch* scratch) except -1 nogil:
    cdef uint32_t node, edge, count = graph.count
    cdef uint32_t* starts = zeroed_words(scratch, <size_t>count + 2)
    cdef uint32_t* sources = allocate_words(scratch, graph.starts[count])
    for edge in range(graph.starts[count]):
        starts[graph.targets[edge] + 2] += 1
    for node in range(count):
        starts[node + 2] += starts[node + 1]
    for node in range(count):
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            sources[starts[graph.targets[edge] + 1]] = node
            starts[graph.targets[edge] + 1] += 1
    turned[0] = Graph(count, starts, sources)
    return 0


# The state of depth-first searches, which follow each node's edges in order. It can take several roots in turn.
cdef struct DepthFirst:
    const Graph* graph
    uint32_t reached        # How many nodes it has met.
    uint32_t finished
    uint32_t* entered       # Per node: how many were met before it, or NO_NODE.
    uint32_t* parents       # Per node that was met: the node that led to it, or NO_NODE.
    uint32_t* pre_order     # The nodes as they were met,
    uint32_t* post_order    # and as they were finished.
    uint32_t* next_edges


cdef inline int open_depth_first(DepthFirst* search, const Graph* graph, Scratch* scratch) except -1 nogil:
    cdef size_t count = graph.count
    cdef uint32_t* arrays = allocate_words(scratch, 5 * count)
    memset(arrays, 0xFF, 4 * count)
    search[0] = DepthFirst(
        graph, 0, 0, arrays, arrays + count, arrays + 2 * count, arrays + 3 * count, arrays + 4 * count
    )
    return 0


cdef inline void search_from(DepthFirst* search, uint32_t root) noexcept nogil:
    cdef const Graph* graph = search.graph
    cdef uint32_t target, node = root
    if search.entered[root] != NO_NODE:
        return
    _enter(search, root, NO_NODE)
    while node != NO_NODE:
        if search.next_edges[node] == graph.starts[node + 1]:
            search.post_order[search.finished] = node
            search.finished += 1
            node = search.parents[node]
            continue
        target = graph.targets[search.next_edges[node]]
        search.next_edges[node] += 1
        if search.entered[target] == NO_NODE:
            _enter(search, target, node)
            node = target


cdef inline void _enter(DepthFirst* search, uint32_t node, uint32_t parent) noexcept nogil:
    search.entered[node], search.parents[node] = search.reached, parent
    search.next_edges[node] = search.graph.starts[node]
    search.pre_order[search.reached] = node
    search.reached += 1

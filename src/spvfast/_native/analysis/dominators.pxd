# The dominator tree of a graph, by the simple form of Lengauer and Tarjan's algorithm (1979). Unlike the iterative
# methods, it stays near linear however deep the nesting is.

from libc.stdint cimport uint32_t
from libc.string cimport memset

from spvfast._native.analysis.graph cimport NO_NODE, DepthFirst, Graph, open_depth_first, search_from
from spvfast._native.base.scratch cimport Scratch, allocate_words, release


cdef struct Dominators:
    uint32_t reached    # How many nodes the root leads to.
    uint32_t* order     # Those in reverse post-order, so each comes after its dominators.
    uint32_t* parents   # Per node: its immediate dominator; NO_NODE for the root and for unreached nodes.
    # A node's subtree takes the numbers from its `first` to its `last`. Siblings keep the order of `order`.
    uint32_t* first
    uint32_t* last


# Every node dominates itself. An unreached node has no path from the root, so every node dominates that too.
cdef inline bint dominates(const Dominators* tree, uint32_t a, uint32_t b) noexcept nogil:
    return (tree.first[a] <= tree.first[b]) & (tree.last[b] <= tree.last[a])


cdef inline bint is_reached(const Dominators* tree, uint32_t node) noexcept nogil:
    return tree.first[node] != NO_NODE


# The working arrays. They are indexed by, and hold, the nodes' numbers in the search's pre-order.
cdef struct _Forest:
    uint32_t* semis
    uint32_t* ancestors
    uint32_t* labels        # The node with the least semidominator on the compressed path to the ancestor.
    uint32_t* dominators
    uint32_t* buckets       # The first node whose semidominator this is,
    uint32_t* next_in_bucket
    uint32_t* path


# `sources` is `graph` reversed. For post-dominators swap the two, and give an exit as the root.
cdef inline int find_dominators(
    const Graph* graph, const Graph* sources, uint32_t root, Dominators* tree, Scratch* scratch
) except -1 nogil:
    cdef size_t count = graph.count
    cdef uint32_t* arrays = allocate_words(scratch, 4 * count)
    cdef DepthFirst search
    cdef uint32_t i
    open_depth_first(&search, graph, scratch)
    search_from(&search, root)
    tree[0] = Dominators(search.reached, arrays, arrays + count, arrays + 2 * count, arrays + 3 * count)
    memset(tree.parents, 0xFF, 8 * count)
    memset(tree.last, 0, 4 * count)
    for i in range(search.reached):
        tree.order[i] = search.post_order[search.reached - 1 - i]
    _find_parents(&search, sources, tree.parents, scratch)
    _number_tree(tree, search.next_edges)
    release(scratch, search.entered)
    return 0


cdef inline int _find_parents(
    const DepthFirst* search, const Graph* sources, uint32_t* parents, Scratch* scratch
) except -1 nogil:
    cdef size_t n = search.reached
    cdef uint32_t* room = allocate_words(scratch, 7 * n)
    cdef _Forest forest = _Forest(room, room + n, room + 2 * n, room + 3 * n, room + 4 * n, room + 5 * n, room + 6 * n)
    cdef uint32_t w
    for w in range(search.reached):
        forest.semis[w] = forest.labels[w] = w
        forest.ancestors[w] = forest.buckets[w] = NO_NODE
    for w in reversed(range(1, search.reached)):
        _link_node(&forest, search, sources, w)
    for w in range(1, search.reached):
        if forest.dominators[w] != forest.semis[w]:
            forest.dominators[w] = forest.dominators[forest.dominators[w]]
        parents[search.pre_order[w]] = search.pre_order[forest.dominators[w]]
    release(scratch, room)
    return 0


cdef inline void _link_node(_Forest* forest, const DepthFirst* search, const Graph* sources, uint32_t w) noexcept nogil:
    cdef uint32_t edge, v, least, node = search.pre_order[w], parent = search.entered[search.parents[node]]
    for edge in range(sources.starts[node], sources.starts[node + 1]):
        v = search.entered[sources.targets[edge]]
        if v != NO_NODE:
            forest.semis[w] = min(forest.semis[w], v if v <= w else forest.semis[_least_on_path(forest, v)])
    forest.ancestors[w] = forest.dominators[w] = parent
    if forest.semis[w] != parent:  # For most nodes it is, and then the parent is the dominator too.
        forest.next_in_bucket[w], forest.buckets[forest.semis[w]] = forest.buckets[forest.semis[w]], w
    while forest.buckets[parent] != NO_NODE:
        v = forest.buckets[parent]
        forest.buckets[parent] = forest.next_in_bucket[v]
        least = _least_on_path(forest, v)
        forest.dominators[v] = least if forest.semis[least] < forest.semis[v] else parent


cdef inline uint32_t _least_on_path(_Forest* forest, uint32_t start) noexcept nogil:
    cdef uint32_t ancestor, v = start, depth = 0
    if forest.ancestors[v] == NO_NODE:
        return v
    while forest.ancestors[forest.ancestors[v]] != NO_NODE:
        forest.path[depth] = v
        depth += 1
        v = forest.ancestors[v]
    while depth:
        depth -= 1
        v = forest.path[depth]
        ancestor = forest.ancestors[v]
        if forest.semis[forest.labels[ancestor]] < forest.semis[forest.labels[v]]:
            forest.labels[v] = forest.labels[ancestor]
        forest.ancestors[v] = forest.ancestors[ancestor]
    return forest.labels[start]


cdef inline void _number_tree(Dominators* tree, uint32_t* next_numbers) noexcept nogil:
    cdef uint32_t i, node, parent
    for i in reversed(range(1, tree.reached)):  # For now, `last` counts the descendants.
        tree.last[tree.parents[tree.order[i]]] += tree.last[tree.order[i]] + 1
    for i in range(tree.reached):
        node, parent = tree.order[i], tree.parents[tree.order[i]]
        tree.first[node] = next_numbers[parent] if i else 0
        tree.last[node] += tree.first[node]
        next_numbers[node] = tree.first[node] + 1
        if i:
            next_numbers[parent] = tree.last[node] + 1

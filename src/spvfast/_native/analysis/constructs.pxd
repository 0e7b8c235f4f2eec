# The structured constructs of a function, as the specification defines them by structural dominance.
#
# The structural graph has the branches, and edges from each header to its merge block and its continue target. For
# control flow that breaks the structured rules, the constructs are still a tree, but they may mean nothing.

from libc.stdint cimport int64_t, uint32_t

from spvfast._native.analysis.cfg cimport Cfg, Header
from spvfast._native.analysis.dominators cimport Dominators, find_dominators
from spvfast._native.analysis.graph cimport (
    NO_NODE, Graph, GraphBuilder, add_edge, close_node, edge_count, edges_of, open_graph, reverse_graph,
)
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in
from spvfast._native.base.scratch cimport Scratch, zeroed_words


cdef enum ConstructKind:
    WHOLE_FUNCTION      # Only construct 0, which stands for "in no construct".
    SELECTION
    SWITCH
    CASE                # Within its SWITCH.
    LOOP
    CONTINUE            # Within its LOOP, though the specification counts the two apart.


cdef struct Construct:
    ConstructKind kind
    uint32_t entry      # The header, or else the case's target or the continue target.
    uint32_t parent
    uint32_t depth      # How many SELECTION, SWITCH and LOOP constructs it is in, itself included.
    # Constructs, each the innermost of its kind around this one or this one itself; 0 if there is none.
    uint32_t loop
    uint32_t breakable  # A LOOP or a SWITCH.


cdef struct Constructs:
    Graph graph         # The structural graph. A header's merge block comes first among its edges.
    Graph sources       # The same, reversed.
    Dominators tree     # Of that graph. Its `order` lists a construct's blocks together, and then the merge block.
    Construct* items    # Parents come before their children.
    uint32_t count
    # Per block: the innermost construct that holds it, which for a header is its own. 0 if it is not reached.
    uint32_t* innermost


# There must be a block.
cdef inline int find_constructs(const Cfg* cfg, Constructs* found, Scratch* scratch) except -1 nogil:
    cdef WordBuffer items = buffer_in(scratch)
    cdef const Header* header
    cdef uint32_t i, block, construct
    _build_structural_graph(cfg, found, scratch)
    found.innermost = zeroed_words(scratch, cfg.successors.count)
    found.items, found.count = <Construct*>append(&items, sizeof(Construct) // 4), 1
    found.items[0] = Construct(WHOLE_FUNCTION, 0, 0, 0, 0, 0)
    for i in range(found.tree.reached):
        block = found.tree.order[i]
        construct = _inherit(cfg, found, &items, block) if i else 0
        header = &cfg.headers[block]
        if header.merge != NO_NODE:
            construct = _add(found, &items, _kind_of(header), block, construct)
        found.innermost[block] = construct
    return 0


cdef inline int _build_structural_graph(const Cfg* cfg, Constructs* found, Scratch* scratch) except -1 nogil:
    cdef GraphBuilder builder
    cdef uint32_t block, edge
    open_graph(&builder, &found.graph, cfg.successors.count, scratch)
    for block in range(cfg.successors.count):
        # What a search takes first comes last in reverse post-order.
        add_edge(&builder, cfg.headers[block].merge)
        add_edge(&builder, cfg.headers[block].continue_target)
        for edge in reversed(range(edge_count(&cfg.successors, block))):
            add_edge(&builder, edges_of(&cfg.successors, block)[edge])
        close_node(&builder)
    reverse_graph(&found.graph, &found.sources, scratch)
    return find_dominators(&found.graph, &found.sources, 0, &found.tree, scratch)


cdef inline ConstructKind _kind_of(const Header* header) noexcept nogil:
    return LOOP if header.continue_target != NO_NODE else SWITCH if header.is_switch else SELECTION


# The construct that a block is in, leaving aside any that it heads.
cdef inline int64_t _inherit(const Cfg* cfg, Constructs* found, WordBuffer* items, uint32_t block) except -1 nogil:
    cdef uint32_t parent = found.tree.parents[block], construct = found.innermost[parent]
    cdef const Header* header = &cfg.headers[parent]
    if header.merge == NO_NODE:
        return construct
    if block == header.merge:
        return found.items[construct].parent
    if block == header.continue_target:
        return _add(found, items, CONTINUE, block, construct)
    if found.items[construct].kind == SWITCH and _has_source(&found.sources, block, parent):
        return _add(found, items, CASE, block, construct)
    return construct


cdef inline bint _has_source(const Graph* sources, uint32_t block, uint32_t source) noexcept nogil:
    cdef uint32_t edge
    for edge in range(edge_count(sources, block)):
        if edges_of(sources, block)[edge] == source:
            return True
    return False


cdef inline int64_t _add(
    Constructs* found, WordBuffer* items, ConstructKind kind, uint32_t entry, uint32_t parent
) except -1 nogil:
    cdef Construct* added = <Construct*>append(items, sizeof(Construct) // 4)
    cdef uint32_t number = found.count
    found.items, found.count = <Construct*>items.words, number + 1
    added[0] = found.items[parent]
    added.kind, added.entry, added.parent = kind, entry, parent
    added.depth += kind not in (CASE, CONTINUE)
    if kind == LOOP:
        added.loop = number
    if kind in (LOOP, SWITCH):
        added.breakable = number
    return number

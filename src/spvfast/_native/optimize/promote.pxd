# Turn local variables into values, by the method of Cytron, Ferrante, Rosen, Wegman and Zadeck (1991): put phis at the
# iterated dominance frontiers of the stores, and then walk the dominator tree with each variable's present value.
#
# Building phis on demand would walk from each load back to the store, which is quadratic for many long-lived locals.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.dominators cimport Dominators, dominates
from spvfast._native.analysis.graph cimport (
    Graph, GraphBuilder, NO_NODE, add_edge, close_node, edge_count, edges_of, open_graph, reverse_graph,
)
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word, put_word
from spvfast._native.base.scratch cimport allocate_words, allocate_zeroed, zeroed_words
from spvfast._native.body.clone cimport copy_node
from spvfast._native.body.declarations cimport held_by, read_index, undefined_value
from spvfast._native.body.flow cimport dominance_of, flow_of, is_reachable
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_OPAQUE, Node, Procedure, RELAXED, block_start, first_operand, ids_before, insert_before,
    link_before, new_node, node_of, operand, pop_node, push_node, remove_node, replace_node, reshape, size_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport is_access_chain, is_debug_declare
from spvfast._native.optimize.locals cimport ESCAPES, IS_INDEXED, Local, Locals, VARIES_SOMEWHERE, local_behind


cdef struct Promoted:
    bint is_promoted
    uint32_t value          # The id of what it holds at this point of the walk; 0 if that is undefined.
    uint32_t last_store     # 1 + a number in `stores`, or 0.
    uint32_t first_block    # The block of its first access,
    bint is_confined        # if that is a store to all of it and dominates every other access.


cdef struct Promotion:
    Body* body
    Flow* flow
    const Dominators* tree
    const Locals* found
    Promoted* variables
    WordBuffer stores       # Pairs: a block that stores to a variable, and the variable's pair before.
    WordBuffer undo         # Pairs: a variable, and the value that it had before.
    WordBuffer chains       # The access chains into the variables.
    uint32_t first_new_id   # The phis that are made here have higher ids.


# Returns whether any variable has gone.
cdef inline bint promote_locals(Body* body, Procedure* procedure, const Locals* found) except -1 nogil:
    cdef Flow* flow = flow_of(body, procedure)
    cdef Promoted* variables = <Promoted*>allocate_zeroed(body.temporary, sizeof(Promoted) * found.count)
    cdef WordBuffer empty = buffer_in(body.temporary)
    cdef Promotion promotion = Promotion(
        body, flow, dominance_of(flow), found, variables, empty, empty, empty, body.id_limit
    )
    cdef uint32_t number
    if not _choose(&promotion):
        return False
    if promotion.flow.count > 1:
        _find_stores(&promotion)
        _place_phis(&promotion)
    _rename(&promotion)
    while promotion.chains.count:
        remove_node(pop_node(&promotion.chains))
    for number in range(found.count):
        if promotion.variables[number].is_promoted:
            remove_node(found.items[number].variable)
    return True


cdef inline bint _choose(Promotion* promotion) noexcept nogil:
    cdef const Body* body = promotion.body
    cdef const Local* local
    cdef Promoted* variable
    cdef bint any_chosen = False
    cdef uint32_t number
    for number in range(promotion.found.count):
        local, variable = &promotion.found.items[number], &promotion.variables[number]
        variable.is_promoted = not local.uses & (ESCAPES | VARIES_SOMEWHERE)
        if held_by(body, local.variable).flags & IS_OPAQUE and local.uses & IS_INDEXED:
            variable.is_promoted = False
        variable.first_block = NO_NODE
        if size_of(local.variable) > 4:
            variable.value, variable.first_block = local.variable.words[4], 0
        any_chosen |= variable.is_promoted
    return any_chosen


# The variable that a load or store accesses if it is being promoted, else NULL.
cdef inline Promoted* _accessed(const Promotion* promotion, const Node* node) noexcept nogil:
    if node.opcode != spv.OpLoad and node.opcode != spv.OpStore:
        return NULL
    return _behind(promotion, operand(promotion.body, node, first_operand(node)))


cdef inline Promoted* _behind(const Promotion* promotion, const Node* pointer) noexcept nogil:
    if local_behind(promotion.found, pointer) == NULL or not promotion.variables[pointer.mark - 1].is_promoted:
        return NULL
    return &promotion.variables[pointer.mark - 1]


cdef inline int _find_stores(Promotion* promotion) except -1 nogil:
    cdef const Flow* flow = promotion.flow
    cdef uint32_t position, block
    cdef Promoted* variable
    cdef Node* node
    for position in range(promotion.tree.reached):
        block = promotion.tree.order[position]
        node = flow.blocks[block].label.next
        while node.opcode != spv.OpLabel:
            variable = _accessed(promotion, node)
            if variable != NULL:
                _note_access(promotion, variable, node, block)
            node = node.next
    return 0


cdef inline int _note_access(
    Promotion* promotion, Promoted* variable, const Node* node, uint32_t block
) except -1 nogil:
    if variable.first_block == NO_NODE:
        variable.first_block = block
        variable.is_confined = node.opcode == spv.OpStore and operand(promotion.body, node, 1).opcode == spv.OpVariable
    variable.is_confined &= dominates(promotion.tree, variable.first_block, block)
    if node.opcode == spv.OpStore and (
        not variable.last_store or promotion.stores.words[variable.last_store - 1] != block
    ):
        put_word(&promotion.stores, block)
        put_word(&promotion.stores, variable.last_store)
        variable.last_store = <uint32_t>promotion.stores.count - 1
    return 0


# The blocks in whose frontier each block is, turned round. By Cooper, Harvey and Kennedy (2001).
cdef inline int _find_frontiers(Body* body, const Flow* flow, Graph* frontiers) except -1 nogil:
    cdef const Dominators* tree = dominance_of(flow)
    cdef GraphBuilder builder
    cdef Graph reached_from
    cdef uint32_t block, i, runner, count
    open_graph(&builder, &reached_from, flow.count, body.temporary)
    for block in range(flow.count):
        count = edge_count(&flow.cfg.predecessors, block)
        for i in range(count if count > 1 and is_reachable(flow, block) else 0):
            runner = edges_of(&flow.cfg.predecessors, block)[i]
            while (
                is_reachable(flow, runner) and runner != tree.parents[block]
                and builder.last_sources[runner] != block + 1
            ):
                add_edge(&builder, runner)
                runner = tree.parents[runner]
        close_node(&builder)
    return reverse_graph(&reached_from, frontiers, body.temporary)


cdef inline int _place_phis(Promotion* promotion) except -1 nogil:
    cdef Body* body = promotion.body
    # 1 + the last variable that has a phi there.
    cdef uint32_t* placed = zeroed_words(body.temporary, promotion.flow.count)
    cdef WordBuffer work = buffer_in(body.temporary)
    cdef Promoted* variable
    cdef Graph frontiers
    cdef uint32_t number, store
    _find_frontiers(body, promotion.flow, &frontiers)
    for number in range(promotion.found.count):
        variable = &promotion.variables[number]
        store = variable.last_store
        while store:
            put_word(&work, promotion.stores.words[store - 1])
            store = promotion.stores.words[store]
        while work.count:
            _spread(promotion, number, &frontiers, placed, &work)
    return 0


cdef inline int _spread(
    Promotion* promotion, uint32_t number, const Graph* frontiers, uint32_t* placed, WordBuffer* work
) except -1 nogil:
    cdef Promoted* variable = &promotion.variables[number]
    cdef const Node* declaration = promotion.found.items[number].variable
    cdef uint32_t i, join, block = pop_word(work)
    cdef Node* phi
    for i in range(edge_count(frontiers, block)):
        join = edges_of(frontiers, block)[i]
        # No value of a confined variable is needed before its first store, or where that does not dominate.
        if placed[join] == number + 1 or (variable.is_confined and (
            join == variable.first_block or not dominates(promotion.tree, variable.first_block, join)
        )):
            continue
        if held_by(promotion.body, declaration).flags & IS_OPAQUE:
            variable.is_promoted, work.count = False, 0
            return 0
        placed[join] = number + 1
        put_word(work, join)
        phi = new_node(
            promotion.body, spv.OpPhi, held_by(promotion.body, declaration).id,
            2 * <size_t>edge_count(&promotion.flow.cfg.predecessors, join)
        )
        phi.words[0], phi.flags, phi.mark = 3 << 16 | spv.OpPhi, declaration.flags & RELAXED, number
        link_before(promotion.flow.blocks[join].label.next, phi)
    return 0


cdef inline bint _is_new_phi(const Promotion* promotion, const Node* node) noexcept nogil:
    return node.opcode == spv.OpPhi and node.id >= promotion.first_new_id


cdef inline int _rename(Promotion* promotion) except -1 nogil:
    cdef const Flow* flow = promotion.flow
    cdef uint32_t* by_number = allocate_words(promotion.body.temporary, flow.count)
    # Pairs: a block, and the size of `undo` before it.
    cdef WordBuffer open_blocks = buffer_in(promotion.body.temporary)
    cdef uint32_t i, block
    for i in range(promotion.tree.reached):
        by_number[promotion.tree.first[promotion.tree.order[i]]] = promotion.tree.order[i]
    for i in range(promotion.tree.reached):
        block = by_number[i]
        while open_blocks.count and not dominates(promotion.tree, open_blocks.words[open_blocks.count - 2], block):
            _roll_back(promotion, open_blocks.words[open_blocks.count - 1])
            open_blocks.count -= 2
        put_word(&open_blocks, block)
        put_word(&open_blocks, <uint32_t>promotion.undo.count)
        _rename_block(promotion, flow.blocks[block])
        _feed_phis(promotion, flow.blocks[block], True)
    for block in range(flow.count):
        if not is_reachable(flow, block):
            _feed_phis(promotion, flow.blocks[block], False)
    return 0


cdef inline void _roll_back(Promotion* promotion, size_t size) noexcept nogil:
    while promotion.undo.count > size:
        promotion.undo.count -= 2
        promotion.variables[promotion.undo.words[promotion.undo.count]].value = (
            promotion.undo.words[promotion.undo.count + 1]
        )


cdef inline int _assign(Promotion* promotion, Promoted* variable, uint32_t value) except -1 nogil:
    put_word(&promotion.undo, <uint32_t>(variable - promotion.variables))
    put_word(&promotion.undo, variable.value)
    variable.value = value
    return 0


cdef inline Node* _present_value(Promotion* promotion, const Promoted* variable) except NULL nogil:
    cdef const Node* declaration = promotion.found.items[variable - promotion.variables].variable
    if variable.value:
        return node_of(promotion.body, variable.value)
    return undefined_value(promotion.body, held_by(promotion.body, declaration).id)


cdef inline int _rename_block(Promotion* promotion, BasicBlock* block) except -1 nogil:
    cdef Node* node = block.label.next
    cdef Promoted* variable
    while node != &block.label:
        variable = _accessed(promotion, node)
        if variable != NULL and node.opcode == spv.OpLoad:
            _rename_load(promotion, variable, node)
        elif variable != NULL:
            _rename_store(promotion, variable, node)
        elif _is_new_phi(promotion, node):
            _assign(promotion, &promotion.variables[node.mark], node.id)
            _describe(
                promotion, &promotion.variables[node.mark], block_start(block)
                if promotion.found.items[node.mark].declare_count else NULL
            )
        elif is_debug_declare(node):
            _rename_declare(promotion, node)
        elif is_access_chain(node.opcode) and _behind(promotion, node) != NULL:
            push_node(&promotion.chains, node)
        node = node.next
    return 0


# Give the node the chain's indices as literals, after `ids` operands that the caller fills in.
cdef inline void _put_path(const Body* body, Node* node, uint32_t ids, const Node* chain) noexcept nogil:
    cdef uint32_t word
    node.marks = ids_before(body, 3 + ids)
    for word in range(4, size_of(chain)):
        node.words[word - 1 + ids] = read_index(body, operand(body, chain, word))


cdef inline int _rename_load(Promotion* promotion, Promoted* variable, Node* load) except -1 nogil:
    cdef Body* body = promotion.body
    cdef const Node* pointer = operand(body, load, 3)
    cdef Node* value = _present_value(promotion, variable)
    if pointer.opcode == spv.OpVariable:
        replace_node(body, load, value if value != load else body.nothing)
        return 0
    reshape(body, load, spv.OpCompositeExtract, size_of(pointer) - 3)
    _put_path(body, load, 1, pointer)
    load.words[3] = value.id
    return 0


cdef inline int _rename_store(Promotion* promotion, Promoted* variable, Node* store) except -1 nogil:
    cdef Body* body = promotion.body
    cdef const Node* declaration = promotion.found.items[variable - promotion.variables].variable
    cdef const Node* pointer = operand(body, store, 1)
    cdef Node* value = operand(body, store, 2)
    cdef Node* whole
    if pointer.opcode != spv.OpVariable:
        whole = new_node(body, spv.OpCompositeInsert, held_by(body, declaration).id, size_of(pointer) - 2)
        _put_path(body, whole, 2, pointer)
        whole.words[3], whole.words[4], whole.flags = (
            value.id, _present_value(promotion, variable).id, declaration.flags & RELAXED
        )
        insert_before(store, whole)
        value = whole
    _assign(promotion, variable, value.id)
    _describe(promotion, variable, store)
    remove_node(store)
    return 0


# Say in debug information what the variable holds from here on.
cdef inline int _describe(Promotion* promotion, const Promoted* variable, Node* place) except -1 nogil:
    cdef const Local* local = &promotion.found.items[variable - promotion.variables]
    cdef Node* remark
    cdef uint32_t i
    for i in range(local.declare_count if node_of(promotion.body, variable.value).opcode != spv.OpUndef else 0):
        remark = copy_node(promotion.body, local.declares[i])
        remark.words[4], remark.words[6] = spv.DebugInfo_DebugValue, variable.value
        link_before(place, remark)
    return 0


cdef inline void _rename_declare(Promotion* promotion, Node* remark) noexcept nogil:
    cdef const Node* declaration = operand(promotion.body, remark, 6)
    if declaration.opcode != spv.OpVariable or local_behind(promotion.found, declaration) == NULL:
        return
    cdef const Promoted* variable = &promotion.variables[declaration.mark - 1]
    if variable.is_promoted and variable.value:
        remark.words[4], remark.words[6] = spv.DebugInfo_DebugValue, variable.value
    elif variable.is_promoted:
        remove_node(remark)


cdef inline int _feed_phis(Promotion* promotion, const BasicBlock* block, bint is_live) except -1 nogil:
    cdef const Graph* successors = &promotion.flow.cfg.successors
    cdef uint32_t edge, size
    cdef Node* phi
    for edge in range(edge_count(successors, block.number)):
        phi = promotion.flow.blocks[edges_of(successors, block.number)[edge]].label.next
        while _is_new_phi(promotion, phi):
            size = size_of(phi)
            phi.words[size] = (
                _present_value(promotion, &promotion.variables[phi.mark]).id if is_live
                else undefined_value(promotion.body, phi.type).id
            )
            phi.words[size + 1], phi.words[0] = block.label.id, (size + 2) << 16 | spv.OpPhi
            phi = phi.next
    return 0

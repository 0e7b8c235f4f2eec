# Remove the instructions, the parts of composites and the constructs that no effect depends on.
#
# Everything counts as dead until an effect is found to need it. A node's mark has a bit for each of its parts that is
# needed, of which the last stands for all further parts. A store to a local variable is needed only if a load is.

from libc.stdint cimport UINT32_MAX, uint32_t, uint8_t

from spvfast._native.analysis.cfg cimport Header
from spvfast._native.analysis.constructs cimport CASE, CONTINUE, Construct, LOOP, SWITCH
from spvfast._native.analysis.dominators cimport dominates
from spvfast._native.analysis.folding cimport NOT_COVERED, operand_reading
from spvfast._native.analysis.graph cimport edge_count, edges_of
from spvfast._native.analysis.numbers cimport low_bits
from spvfast._native.analysis.types cimport component_count, written_part_count
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word, put_word
from spvfast._native.base.scratch cimport zeroed_bytes
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.body.declarations cimport undefined_value
from spvfast._native.body.flow cimport branch_to, flow_of, is_reachable, predecessor, predecessor_count
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_GLOBAL, IS_OPAQUE, IS_REMARK, IS_SHARED, IS_STORAGE_ONLY, Node, OTHERWISE_DECORATED,
    Procedure, block_at, block_exit, first_operand, is_loop_header, merge_node, node_in, operand, pop_node, push_node,
    remove_node, replace_node, size_of, terminator, type_node, type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_merge
from spvfast._native.optimize.context cimport Optimiser, has_effect, is_local_variable, is_plain_access, root_of
from spvfast._native.optimize.fold cimport MOST_LANES


cdef extern from *:
    const uint32_t ALL_PARTS "UINT32_MAX"


cdef struct Demand:
    const Optimiser* optimiser
    Body* body
    Flow* flow
    WordBuffer pending          # Nodes whose marks have grown.
    WordBuffer pending_constructs
    uint8_t* live_constructs
    Table first_stores          # From a variable's id to 1 + a number in `stores`.
    WordBuffer stores           # Nodes.
    WordBuffer next_stores      # For each of those, in the form of `first_stores`.


# Returns whether a construct has gone, and then `tidy_control_flow` must follow.
cdef inline bint eliminate_dead_code(const Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef Demand demand
    cdef uint32_t number
    cdef bint is_changed = False
    demand.optimiser, demand.body, demand.flow = optimiser, body, flow_of(body, procedure)
    demand.pending = demand.pending_constructs = demand.stores = demand.next_stores = buffer_in(body.temporary)
    demand.live_constructs = zeroed_bytes(body.temporary, demand.flow.constructs.count)
    open_table(&demand.first_stores, 8, body.temporary)
    _find_roots(&demand)
    while demand.pending.count or demand.pending_constructs.count:
        if demand.pending.count:
            _demand_operands(&demand, pop_node(&demand.pending))
        else:
            _keep_construct(&demand, pop_word(&demand.pending_constructs))
    procedure.size = 0
    for number in range(demand.flow.count):
        is_changed |= _sweep(&demand, procedure, demand.flow.blocks[number])
    return is_changed


cdef inline int _find_roots(Demand* demand) except -1 nogil:
    cdef const Flow* flow = demand.flow
    cdef BasicBlock* block
    cdef Node* node
    cdef uint32_t number
    for number in range(flow.count):
        block = flow.blocks[number]
        block.mark, node = False, block.label.next
        while node != &block.label:
            node.mark = 0
            if has_effect(demand.optimiser, node) and not _defer_store(demand, node):
                node.mark = ALL_PARTS
                push_node(&demand.pending, node)
            node = node.next
    for number in range(flow.count):
        if _steers_for_its_own_sake(flow, flow.blocks[number]):
            _keep_exit(demand, flow.blocks[number])
    return 0


# A branch that belongs to no construct, or the header of a loop that never ends.
cdef inline bint _steers_for_its_own_sake(const Flow* flow, const BasicBlock* block) noexcept nogil:
    if is_loop_header(block):
        return not is_reachable(flow, flow.cfg.headers[block.number].merge)
    return flow.constructs.innermost[block.number] == 0 and terminator(block).opcode != spv.OpBranch


cdef inline bint _defer_store(Demand* demand, Node* node) except -1 nogil:
    if node.opcode != spv.OpStore or not is_plain_access(node):
        return False
    cdef const Node* root = root_of(demand.body, operand(demand.body, node, 1))
    if not is_local_variable(root) or root.flags & IS_SHARED:
        return False
    push_node(&demand.stores, node)
    put_word(&demand.next_stores, 0)
    demand.next_stores.words[demand.next_stores.count - 1] = <uint32_t>set_word(
        &demand.first_stores, root.id, <uint32_t>demand.next_stores.count
    )
    return True


cdef inline int _need(Demand* demand, Node* node, uint32_t parts) except -1 nogil:
    if node.block == NULL or not parts & ~node.mark or node.opcode == spv.OpLabel:
        return 0
    node.mark |= parts
    return push_node(&demand.pending, node)


cdef inline uint32_t _part_bit(uint32_t index) noexcept nogil:
    return 1U << min(index, 31U)


cdef inline int _demand_operands(Demand* demand, Node* node) except -1 nogil:
    cdef Body* body = demand.body
    cdef uint32_t word, store
    cdef Node* value
    if not node.block.mark:
        _keep_block(demand, node.block)
    for word in range(first_operand(node), size_of(node)):
        if node.marks[word]:
            value = operand(body, node, word)
            if value.opcode != spv.OpLabel:
                _need(demand, value, _parts_of_operand(body, node, word) if value.block else 0)
            elif node.opcode == spv.OpPhi and value.block != NULL:
                _keep_exit(demand, value.block)
    store = word_value(&demand.first_stores, node.id) if node.opcode == spv.OpVariable else 0
    while store:
        _need(demand, node_in(&demand.stores, store - 1), ALL_PARTS)
        store = demand.next_stores.words[store - 1]
    return 0


# Which parts of one operand the needed parts of the node depend on.
cdef inline uint32_t _parts_of_operand(const Body* body, const Node* node, uint32_t word) noexcept nogil:
    if node.opcode == spv.OpCompositeExtract:
        return (
            _part_bit(node.words[4]) if size_of(node) > 4
            and _has_plain_parts(body, operand(body, node, 3)) else ALL_PARTS
        )
    if node.opcode == spv.OpVectorShuffle:
        return _shuffled_parts(body, node, word)
    if node.opcode == spv.OpCompositeInsert and size_of(node) > 5 and _has_plain_parts(body, node):
        if word == 3:
            return ALL_PARTS if node.mark & _part_bit(node.words[5]) else 0
        return (
            node.mark & ~_part_bit(node.words[5]) & _existing_parts(body, node) if size_of(node) == 6
            and node.words[5] < 31 else node.mark
        )
    if node.mark == ALL_PARTS:
        return ALL_PARTS
    if node.opcode == spv.OpCompositeConstruct and _has_plain_parts(body, node):
        return _constructed_parts(body, node, word)
    return node.mark if node.opcode == spv.OpPhi or _works_by_lane(body, node, word) else ALL_PARTS


# Whether a part that is not needed may be left undefined.
cdef inline bint _has_plain_parts(const Body* body, const Node* value) noexcept nogil:
    cdef const Node* type = type_node(body, value)
    return not type.flags & (IS_OPAQUE | IS_STORAGE_ONLY) and type.opcode in (
        spv.OpTypeVector, spv.OpTypeMatrix, spv.OpTypeStruct, spv.OpTypeArray
    )


cdef inline uint32_t _existing_parts(const Body* body, const Node* value) noexcept nogil:
    cdef uint32_t count = written_part_count(type_words(body, value))
    return <uint32_t>low_bits(count) if 0 < count < 32 else ALL_PARTS


cdef inline uint32_t _shuffled_parts(const Body* body, const Node* shuffle, uint32_t word) noexcept nogil:
    cdef uint32_t lane, pick, parts = 0, split = component_count(type_words(body, operand(body, shuffle, 3)))
    if not _has_plain_parts(body, operand(body, shuffle, 3)):
        return ALL_PARTS
    for lane in range(size_of(shuffle) - 5):
        pick = shuffle.words[5 + lane]
        if shuffle.mark & _part_bit(lane) and pick != UINT32_MAX and (pick < split) == (word == 3):
            parts |= _part_bit(pick if word == 3 else pick - split)
    return parts


cdef inline uint32_t _constructed_parts(const Body* body, const Node* node, uint32_t word) noexcept nogil:
    cdef uint32_t earlier, lane = 0, width = component_count(type_words(body, operand(body, node, word)))
    if type_node(body, node).opcode != spv.OpTypeVector:
        return ALL_PARTS if node.mark & _part_bit(word - 3) else 0
    if component_count(type_words(body, node)) > MOST_LANES or word >= 3 + MOST_LANES:
        return ALL_PARTS
    for earlier in range(3, word):
        lane += component_count(type_words(body, operand(body, node, earlier)))
    cdef uint32_t parts = node.mark >> min(lane, 31U) & <uint32_t>low_bits(min(width, 32U))
    return ALL_PARTS if parts and width == 1 else parts


# Integer divisions are left out, since an undefined lane could be a divisor of zero.
cdef inline bint _works_by_lane(const Body* body, const Node* node, uint32_t word) noexcept nogil:
    if (
        type_node(body, node).opcode != spv.OpTypeVector
        or type_node(body, operand(body, node, word)).opcode != spv.OpTypeVector
    ):
        return False
    return not node.flags & OTHERWISE_DECORATED and (node.opcode in (spv.OpSelect, spv.OpVectorTimesScalar) or (
        operand_reading(node.opcode) != NOT_COVERED and node.opcode not in (
            spv.OpUDiv, spv.OpSDiv, spv.OpUMod, spv.OpSRem, spv.OpSMod, spv.OpConvertFToS, spv.OpConvertFToU
        )
    ))


# Something in the block runs. A selection's header is not within its own construct, but a loop's is.
cdef inline int _keep_block(Demand* demand, BasicBlock* block) except -1 nogil:
    cdef uint32_t construct = demand.flow.constructs.innermost[block.number]
    cdef bint is_outside = construct != 0 and merge_node(block) != NULL and not is_loop_header(block)
    block.mark = True
    return _need_construct(demand, demand.flow.constructs.items[construct].parent if is_outside else construct)


# It matters where the block goes next.
cdef inline int _keep_exit(Demand* demand, BasicBlock* block) except -1 nogil:
    _need_construct(demand, demand.flow.constructs.innermost[block.number])
    return _need(demand, terminator(block), ALL_PARTS)


cdef inline int _need_construct(Demand* demand, uint32_t number) except -1 nogil:
    if number == 0 or demand.live_constructs[number]:
        return 0
    demand.live_constructs[number] = True
    return put_word(&demand.pending_constructs, number)


# Its header stays, and so does every way of getting to its entry or of leaving it.
cdef inline int _keep_construct(Demand* demand, uint32_t number) except -1 nogil:
    cdef const Flow* flow = demand.flow
    cdef const Construct* construct = &flow.constructs.items[number]
    cdef const Header* header = &flow.cfg.headers[construct.entry]
    cdef uint32_t edge
    _need_construct(demand, construct.parent)
    if construct.kind in (CASE, CONTINUE):
        return 0
    _need(demand, terminator(flow.blocks[construct.entry]), ALL_PARTS)
    _keep_ways_to(demand, header.merge)
    if construct.kind == LOOP:
        _keep_ways_to(demand, header.continue_target)
    for edge in range(edge_count(&flow.cfg.successors, construct.entry) if construct.kind == SWITCH else 0):
        _keep_ways_to(demand, edges_of(&flow.cfg.successors, construct.entry)[edge])
    return 0


cdef inline int _keep_ways_to(Demand* demand, uint32_t number) except -1 nogil:
    cdef const Flow* flow = demand.flow
    cdef BasicBlock* source
    cdef uint32_t i
    for i in range(predecessor_count(flow, flow.blocks[number])):
        source = predecessor(flow, flow.blocks[number], i)
        if source.number == number or not dominates(&flow.constructs.tree, number, source.number):  # Not a back edge.
            _keep_exit(demand, source)
    return 0


cdef inline bint _sweep(Demand* demand, Procedure* procedure, BasicBlock* block) except -1 nogil:
    cdef Body* body = demand.body
    cdef Node* node = block.label.next
    cdef Node* last = block_exit(block)
    while node != last:
        if node.flags & IS_REMARK:
            pass  # It goes once the procedure is finished, if its subject has.
        elif not node.mark:
            remove_node(node)
        elif (
            node.opcode not in (spv.OpCompositeInsert, spv.OpCompositeConstruct, spv.OpVectorShuffle)
            or _trim_parts(body, node)
        ):
            procedure.size += 1
        node = node.next
    procedure.size += 2
    cdef uint32_t construct = demand.flow.constructs.innermost[block.number]
    if not is_merge(last.opcode) or demand.live_constructs[construct] or construct == 0:
        return False
    branch_to(body, block, block_at(body, last, 1))
    remove_node(last)
    return True


# Give the operands of which nothing is needed other values. Returns whether the node stays.
cdef inline bint _trim_parts(Body* body, Node* node) except -1 nogil:
    cdef uint32_t word
    cdef Node* value
    if node.opcode == spv.OpCompositeInsert and not _parts_of_operand(body, node, 3):
        replace_node(body, node, operand(body, node, 4))
        return False
    for word in range(3, size_of(node) if node.opcode == spv.OpCompositeConstruct else 5):
        value = operand(body, node, word)
        if not value.mark and not value.flags & IS_GLOBAL and not _parts_of_operand(body, node, word):
            node.words[word] = undefined_value(body, value.type).id
    return True

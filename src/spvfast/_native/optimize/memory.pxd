# Reuse what is known of memory: a load that repeats an earlier load or store is that value.
#
# Memory falls into a few classes that cannot overlap. Each class has an *epoch*, a number that changes with every
# instruction that may write to it, and what was seen through a pointer holds while the epoch is the same.

from libc.stdint cimport UINT32_MAX, int64_t, uint32_t

from spvfast._native.analysis.dominators cimport dominates
from spvfast._native.analysis.graph cimport edges_of
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_words
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport opcode_of
from spvfast._native.body.flow cimport dominance_of, predecessor_count
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_BUFFER_BLOCK, IS_REMARK, Node, NodePointer, OTHERWISE_DECORATED, first_operand, node_of,
    operand, remove_node, type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport ends_block, is_merge
from spvfast._native.optimize.context cimport Optimiser, is_computation, is_plain_access, is_shared_memory, root_of


cdef enum MemoryClass:
    LOCAL_MEMORY
    OWN_MEMORY          # Private variables, outputs and payloads.
    WORKGROUP_MEMORY
    BUFFER_MEMORY       # Whatever descriptors or addresses lead to. Any two of these may be the same.
    CLASS_COUNT
    CONSTANT_MEMORY
    UNTRACKED_MEMORY    # Volatile or coherent, or in a storage class that is not understood.


cdef struct Epochs:
    uint32_t[<int>CLASS_COUNT] of


cdef struct Sighting:
    uint32_t value
    uint32_t epoch
    uint32_t block      # Its number.


cdef struct Memory:
    const Optimiser* optimiser
    const Flow* flow
    Epochs now
    Epochs* at_ends         # Per block. An epoch of 0 means that the block has not been visited.
    uint32_t last_epoch
    uint32_t written        # A bit per class that the procedure may write to at all.
    Table sightings         # From a pointer's id to 1 + the number of the latest.
    WordBuffer records
    NodePointer[<int>CLASS_COUNT] unread_stores     # The latest store of this block, if nothing may have read it yet.


cdef inline int open_memory(Memory* memory, const Optimiser* optimiser, const Flow* flow) except -1 nogil:
    cdef Scratch* scratch = optimiser.body.temporary
    memory.optimiser, memory.flow, memory.records, memory.last_epoch = optimiser, flow, buffer_in(scratch), 1
    memory.at_ends = <Epochs*>allocate_zeroed(scratch, sizeof(Epochs) * flow.count)
    memory.written = _written_classes(optimiser, flow) if flow.count > 1 else 0
    return open_table(&memory.sightings, 16, scratch)


cdef inline void enter_block(Memory* memory, const BasicBlock* block) noexcept nogil:
    cdef uint32_t i, kind, epoch, count = predecessor_count(memory.flow, block)
    cdef const uint32_t* sources = edges_of(&memory.flow.cfg.predecessors, block.number)
    for kind in range(<uint32_t>CLASS_COUNT):
        epoch = memory.at_ends[sources[0]].of[kind] if count else 1
        for i in range(1, count):
            epoch = epoch if memory.at_ends[sources[i]].of[kind] == epoch else 0
        memory.now.of[kind] = 1 if not memory.written >> kind & 1 else epoch if epoch else _next_epoch(memory)
        memory.unread_stores[kind] = NULL


cdef inline void leave_block(Memory* memory, const BasicBlock* block) noexcept nogil:
    memory.at_ends[block.number] = memory.now


# The id of the value that the load gives, or 0.
cdef inline int64_t visit_load(Memory* memory, Node* load) except -1 nogil:
    cdef Node* pointer = operand(memory.optimiser.body, load, 3)
    cdef MemoryClass kind = class_of(memory.optimiser, pointer)
    if kind == UNTRACKED_MEMORY or not is_plain_access(load):
        visit_unknown(memory)
        return 0
    cdef uint32_t known = <uint32_t>_seen_through(memory, pointer, kind, load.block)
    if known and node_of(memory.optimiser.body, known).type == load.type and not load.flags & OTHERWISE_DECORATED:
        return known
    if kind != CONSTANT_MEMORY:
        memory.unread_stores[<int>kind] = NULL
    _record(memory, pointer, kind, load.id, load.block)
    return 0


# It may remove this store, or the one before it.
cdef inline int visit_store(Memory* memory, Node* store) except -1 nogil:
    cdef Body* body = memory.optimiser.body
    cdef Node* pointer = operand(body, store, 1)
    cdef Node* value = operand(body, store, 2)
    cdef MemoryClass kind = class_of(memory.optimiser, pointer)
    if kind >= CLASS_COUNT or not is_plain_access(store) or value.flags & OTHERWISE_DECORATED:
        visit_unknown(memory)  # A store may round a value that has FPRoundingMode.
        return 0
    if kind == LOCAL_MEMORY and (
        value.opcode == spv.OpUndef or _seen_through(memory, pointer, kind, store.block) == value.id
    ):
        remove_node(store)
        return 0
    cdef Node* earlier = memory.unread_stores[<int>kind]
    if earlier != NULL and operand(body, earlier, 1) == pointer:
        remove_node(earlier)
    memory.unread_stores[<int>kind], memory.now.of[<int>kind] = store, _next_epoch(memory)
    return _record(memory, pointer, kind, value.id, store.block)


# For any instruction that is neither a load, a store nor a computation.
cdef inline void visit_unknown(Memory* memory) noexcept nogil:
    cdef uint32_t kind
    for kind in range(<uint32_t>CLASS_COUNT):
        memory.now.of[kind], memory.unread_stores[kind] = _next_epoch(memory), NULL


cdef inline bint may_touch_memory(const Body* body, const Node* node) noexcept nogil:
    if node.flags & IS_REMARK or is_merge(node.opcode) or ends_block(node.opcode):
        return False
    return node.opcode not in (spv.OpPhi, spv.OpVariable, spv.OpUndef, spv.OpNop) and not is_computation(body, node)


cdef inline MemoryClass class_of(const Optimiser* optimiser, Node* pointer) noexcept nogil:
    cdef const uint32_t* type = type_words(optimiser.body, pointer)
    cdef const Node* root = root_of(optimiser.body, pointer)
    if opcode_of(type) != spv.OpTypePointer or is_shared_memory(optimiser, root):
        return UNTRACKED_MEMORY
    if type[2] == spv.StorageClass_Function:
        return LOCAL_MEMORY
    if type[2] in (spv.StorageClass_Input, spv.StorageClass_UniformConstant, spv.StorageClass_PushConstant):
        return CONSTANT_MEMORY
    if type[2] == spv.StorageClass_Uniform:
        if not optimiser.has_buffer_blocks or (root.opcode == spv.OpVariable and not root.flags & IS_BUFFER_BLOCK):
            return CONSTANT_MEMORY
        return BUFFER_MEMORY
    if type[2] in (
        spv.StorageClass_StorageBuffer, spv.StorageClass_PhysicalStorageBuffer, spv.StorageClass_CrossWorkgroup,
        spv.StorageClass_ShaderRecordBufferKHR,
    ):
        return BUFFER_MEMORY
    if type[2] in (spv.StorageClass_Workgroup, spv.StorageClass_TaskPayloadWorkgroupEXT):
        return WORKGROUP_MEMORY
    if type[2] in (spv.StorageClass_Private, spv.StorageClass_Output) or (
        spv.StorageClass_CallableDataKHR <= type[2] <= spv.StorageClass_IncomingRayPayloadKHR
    ):
        return OWN_MEMORY
    return UNTRACKED_MEMORY


cdef inline uint32_t _next_epoch(Memory* memory) noexcept nogil:
    memory.last_epoch += 1
    return memory.last_epoch


cdef inline uint32_t _epoch_of(const Memory* memory, MemoryClass kind) noexcept nogil:
    return 0 if kind == CONSTANT_MEMORY else memory.now.of[<int>kind]


cdef inline int64_t _seen_through(
    const Memory* memory, const Node* pointer, MemoryClass kind, const BasicBlock* block
) except -1 nogil:
    cdef uint32_t number = word_value(&memory.sightings, pointer.id)
    if number == 0:
        return 0
    cdef const Sighting* seen = <const Sighting*>memory.records.words + (number - 1)
    if seen.epoch != _epoch_of(memory, kind):
        return 0
    return seen.value if dominates(dominance_of(memory.flow), seen.block, block.number) else 0


cdef inline int _record(
    Memory* memory, const Node* pointer, MemoryClass kind, uint32_t value, const BasicBlock* block
) except -1 nogil:
    cdef Sighting seen = Sighting(value, _epoch_of(memory, kind), block.number)
    put_words(&memory.records, <const uint32_t*>&seen, sizeof(Sighting) // 4)
    set_word(&memory.sightings, pointer.id, <uint32_t>(memory.records.count // (sizeof(Sighting) // 4)))
    return 0


cdef inline uint32_t _written_classes(const Optimiser* optimiser, const Flow* flow) noexcept nogil:
    cdef const Body* body = optimiser.body
    cdef uint32_t number, written = 0
    cdef MemoryClass kind
    cdef Node* node
    for number in range(flow.count):
        node = flow.blocks[number].label.next
        while node.opcode != spv.OpLabel:
            if node.opcode == spv.OpLoad or node.opcode == spv.OpStore:
                kind = class_of(optimiser, operand(body, node, first_operand(node)))
                if kind == UNTRACKED_MEMORY or not is_plain_access(node):
                    return UINT32_MAX
                written |= (node.opcode == spv.OpStore) << kind
            elif may_touch_memory(body, node):
                return UINT32_MAX
            node = node.next
    return written

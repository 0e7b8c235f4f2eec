# A module's functions in editable form. load.pxd makes it from words, and write.pxd makes words of it.
#
# Each instruction is a `Node` that keeps SPIR-V's own words and never moves in memory. There are no lists of users.
# To replace a value, its id is forwarded to another node, and users notice when they next look their operands up.
#
# Loading checks only that control flow has the right shape. Types may be wrong and definitions need not dominate
# their uses, so code must bound every walk over operands, and check a length before it reads an optional word.

from libc.stdint cimport uint16_t, uint32_t, uint8_t
from libc.string cimport memcpy

from spvfast._native.analysis.cfg cimport Cfg
from spvfast._native.analysis.constructs cimport Constructs
from spvfast._native.analysis.decorations cimport Decorations
from spvfast._native.analysis.dominators cimport Dominators
from spvfast._native.analysis.features cimport Features
from spvfast._native.analysis.functions cimport Function, Functions
from spvfast._native.analysis.graph cimport DepthFirst
from spvfast._native.base.buffer cimport MAX_MODULE_WORDS, WordBuffer, reserve
from spvfast._native.base.hints cimport RarelyCalled, rarely
from spvfast._native.base.memory cimport refuse_large_module
from spvfast._native.base.scratch cimport Scratch, allocate, reallocate
from spvfast._native.base.table cimport Table
from spvfast._native.binary.encode cimport MAX_INSTRUCTION_WORDS
from spvfast._native.binary.stream cimport Stream
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport refuse_long_instruction
from spvfast._native.grammar.traits cimport is_merge, is_variable, result_word


cdef enum:
    # Decorations. The first three follow a value wherever it is copied; any other is found through `origin`.
    RELAXED = 1
    NON_UNIFORM = 2
    NO_CONTRACTION = 4
    OTHERWISE_DECORATED = 8
    DECORATION_FLAGS = 15
    GAINED_NON_UNIFORM = 16
    STARTS_RUN = 32         # In the source, the markers of its location stand just before it.
    IS_REMARK = 64          # Debug information, which must keep nothing alive and must change no decision.
    IS_GLOBAL = 128
    IS_FIXED = 256          # A constant that no specialization can change.
    IS_BREAKABLE = 512      # An OpSelectionMerge that is, or was, a switch's.
    # A type has these if any of its parts does, and a variable if its type does.
    IS_SHARED = 1024        # Volatile or coherent.
    IS_OPAQUE = 2048        # A handle or a logical pointer, which OpPhi and OpSelect may not take.
    IS_STORAGE_ONLY = 4096  # A number that the module may load, store and convert, but not compute with.
    TYPE_FLAGS = IS_SHARED | IS_OPAQUE | IS_STORAGE_ONLY
    IS_BUFFER_BLOCK = 8192


cdef struct Node:
    Node* prev
    Node* next
    uint32_t* words
    const uint8_t* marks    # Per word after the result: 1 if it is an id.
    BasicBlock* block       # NULL for a global or a parameter, and once it is removed.
    uint32_t id             # 0 if it has no result.
    uint32_t type           # Likewise.
    uint32_t location       # See source_locations.pxd.
    uint32_t origin         # The id in the source whose decorations it has. For an import: the kind of its set.
    uint32_t mark           # For the stage at hand, which must set it before reading it. 0 outside blocks.
    uint16_t opcode
    uint16_t flags


ctypedef Node* NodePointer


# Its instructions form a ring with its label. The last is its terminator, and any merge instruction precedes that.
# An OpSelectionMerge may be followed by an OpBranch here. That is a construct that only serves to be broken out of.
cdef struct BasicBlock:
    Node label
    BasicBlock* next
    BasicBlock* continued_in    # After a split: the block that has its terminator. See `mend_phi_parents`.
    uint32_t number             # In the latest `Flow`.
    uint32_t mark


cdef struct Procedure:
    Function source
    BasicBlock* entry       # NULL until it is loaded, for a declaration, and once its blocks have moved elsewhere.
    Node** parameters
    uint32_t parameter_count
    uint32_t size           # About how many instructions it has, without remarks.
    uint32_t first_label    # The index of that instruction in the source.
    uint32_t end_location   # Has the markers before its OpFunctionEnd.
    bint is_loaded


# The control flow of one procedure: see flow.pxd.
cdef struct Flow:
    Procedure* procedure    # NULL if it is stale.
    BasicBlock** blocks     # By number.
    uint32_t count
    Cfg cfg
    DepthFirst search       # From the entry, by branches alone.
    Dominators* dominance   # Read it through `dominance_of`.
    Scratch* scratch
    Constructs constructs
    uint8_t* in_continue    # Per construct: whether it is a continue construct or lies within one.


cdef struct Body:
    const Stream* stream
    Scratch* scratch
    Scratch* temporary      # For one stage. Whoever runs the stages frees it between them.
    Scratch* flow_scratch
    Node** nodes            # By id.
    uint32_t id_limit
    uint32_t id_capacity
    Node* nothing           # Stands for an undefined id. It has an id of its own, and its words are all 0.
    char* pool
    size_t pool_size
    const uint8_t* id_marks     # MAX_INSTRUCTION_WORDS ones and then as many zeros.
    Procedure* procedures   # In the order of `functions`.
    Functions functions
    uint32_t preamble_end
    uint32_t globals_end
    uint8_t* is_gone        # Per id of the source: it was loaded as a local and has not been written back.
    uint16_t* source_flags  # Per id of the source: the flags that follow from its decorations.
    Decorations decorations
    Features features
    Table declarations      # To the ids of the types and constants that can be shared. No slots until it is needed.
    WordBuffer added        # The ids of new declarations, in order.
    WordBuffer locations
    WordBuffer copies       # Per id: see clone.pxd.
    Flow flow
    bint is_structured


# Any number may be asked for.
cdef inline Node* node_of(const Body* body, uint32_t id) noexcept nogil:
    cdef Node* node = body.nodes[id] if id < body.id_limit else NULL
    return body.nodes[_follow_forwarding(body, id)] if rarely(node == NULL or node.id != id) else node


# Returns the id of the node at the end of the way.
cdef inline RarelyCalled _follow_forwarding(const Body* body, uint32_t id) noexcept nogil:
    cdef Node* node = body.nodes[id] if id < body.id_limit else NULL
    if node == NULL:
        return body.nothing.id
    while body.nodes[node.id] != node:
        node = body.nodes[id] = body.nodes[node.id]
    return node.id


# The node that one of an instruction's words names. The word must be there.
cdef inline Node* operand(const Body* body, const Node* node, uint32_t word) noexcept nogil:
    return node_of(body, node.words[word])


cdef inline Node* type_node(const Body* body, const Node* node) noexcept nogil:
    return node_of(body, node.type)


# The instruction that declares a node's type, for the functions of analysis/types.pxd.
cdef inline const uint32_t* type_words(const Body* body, const Node* node) noexcept nogil:
    return node_of(body, node.type).words


cdef inline uint32_t size_of(const Node* node) noexcept nogil:
    return node.words[0] >> 16


cdef inline uint32_t first_operand(const Node* node) noexcept nogil:
    return 1 + (node.type != 0) + (node.id != 0)


cdef inline uint32_t present_id(const Body* body, uint32_t id) noexcept nogil:
    cdef const Node* node = node_of(body, id)
    return id if node == body.nothing else node.id


# Write the present ids of the node's operands into its words.
cdef inline void resolve_operands(const Body* body, Node* node) noexcept nogil:
    cdef uint32_t word
    for word in range(first_operand(node), size_of(node)):
        if node.marks[word]:
            node.words[word] = present_id(body, node.words[word])


cdef inline void* take_memory(Body* body, size_t size) except NULL nogil:
    size = (size + 7) // 8 * 8
    if size > body.pool_size:
        body.pool_size = max(size, min(<size_t>body.id_limit * 8 + 2048, <size_t>1 << 20))
        body.pool = <char*>allocate(body.scratch, body.pool_size)
    body.pool += size
    body.pool_size -= size
    return body.pool - size


# A new id that leads to `node`.
cdef inline uint32_t fresh_id(Body* body, Node* node) except 0 nogil:
    if body.id_limit == body.id_capacity:
        _grow_ids(body)
    body.nodes[body.id_limit] = node
    body.id_limit += 1
    return body.id_limit - 1


cdef inline RarelyCalled _grow_ids(Body* body) except -1 nogil:
    cdef size_t size = sizeof(Node*) * body.id_limit
    if body.id_limit > MAX_MODULE_WORDS:
        return refuse_large_module(4 * <size_t>body.id_limit)
    body.id_capacity += body.id_capacity // 2
    body.nodes = <Node**>reallocate(body.scratch, body.nodes, size, sizeof(Node*) * body.id_capacity)
    return 0


# Marks by which the words before `first_literal` are ids.
cdef inline const uint8_t* ids_before(const Body* body, uint32_t first_literal) noexcept nogil:
    return body.id_marks + MAX_INSTRUCTION_WORDS - first_literal


# A node in no block, with a fresh id if its opcode has a result. The caller fills in the operands, which count as ids.
cdef inline Node* new_node(Body* body, uint32_t opcode, uint32_t type, size_t operands) except NULL nogil:
    cdef uint32_t result = result_word(opcode)
    cdef size_t size = 1 + result + operands
    if size > MAX_INSTRUCTION_WORDS:
        refuse_long_instruction(opcode, size)
    cdef Node* node = <Node*>take_memory(body, sizeof(Node) + 4 * size)
    node[0] = Node(NULL, NULL, <uint32_t*>(node + 1), body.id_marks, NULL, 0, 0, 0, 0, 0, opcode, 0)
    node.words[0] = <uint32_t>size << 16 | opcode
    if result == 2:
        node.words[1] = node.type = type if type else body.nothing.id
    if result:
        node.words[result] = node.id = fresh_id(body, node)
    return node


# Make the node another instruction with the same result and type. Its operands stay as far as they are still there.
cdef inline int reshape(Body* body, Node* node, uint32_t opcode, size_t operands) except -1 nogil:
    cdef size_t size = first_operand(node) + operands
    if size > size_of(node):
        if size > MAX_INSTRUCTION_WORDS:
            return refuse_long_instruction(opcode, size)
        node.words = <uint32_t*>memcpy(take_memory(body, 4 * size), node.words, 4 * size_of(node))
    node.words[0], node.opcode, node.marks = <uint32_t>size << 16 | opcode, opcode, body.id_marks
    return 0


# It takes the source location of the instruction that it precedes.
cdef inline void insert_before(Node* later, Node* node) noexcept nogil:
    node.location = later.location
    link_before(later, node)


# The same for a node that keeps its location.
cdef inline void link_before(Node* later, Node* node) noexcept nogil:
    node.prev, node.next, node.block = later.prev, later, later.block
    later.prev.next = node
    later.prev = node


# A new instruction with up to three operands, of which trailing zeros are left out.
cdef inline Node* add_before(
    Body* body, Node* later, uint32_t opcode, uint32_t type, uint32_t a, uint32_t b, uint32_t c
) except NULL nogil:
    cdef uint32_t[3] operands = [a, b, c]
    cdef uint32_t count = 3 if c else 2 if b else 1 if a else 0
    cdef Node* node = new_node(body, opcode, type, count)
    memcpy(node.words + first_operand(node), operands, 4 * count)
    insert_before(later, node)
    return node


# Its `next` and `prev` stay as they are, so a loop can go on from it.
cdef inline void remove_node(Node* node) noexcept nogil:
    node.prev.next = node.next
    node.next.prev = node.prev
    node.block, node.mark = NULL, 0


# Let every user of `node` use `value`.
cdef inline void forward(Body* body, Node* node, Node* value) noexcept nogil:
    # The decoration matters where a resource is used, so it must not get lost on the way there.
    if node.flags & NON_UNIFORM and not value.flags & (NON_UNIFORM | IS_GLOBAL):
        value.flags |= NON_UNIFORM | GAINED_NON_UNIFORM
    if node.id:
        body.nodes[node.id] = value


cdef inline void replace_node(Body* body, Node* node, Node* value) noexcept nogil:
    if value != node:
        forward(body, node, value)
        remove_node(node)


# An empty block that is in no procedure yet.
cdef inline BasicBlock* new_block(Body* body) except NULL nogil:
    cdef BasicBlock* block = <BasicBlock*>take_memory(body, sizeof(BasicBlock) + 8)
    cdef uint32_t* words = <uint32_t*>(block + 1)
    open_block(block, words, fresh_id(body, &block.label))
    words[0], words[1] = 2 << 16 | spv.OpLabel, block.label.id
    return block


cdef inline void open_block(BasicBlock* block, uint32_t* words, uint32_t id) noexcept nogil:
    block.label = Node(&block.label, &block.label, words, NULL, block, id, 0, 0, 0, 0, spv.OpLabel, 0)
    block.next = block.continued_in = NULL
    block.number = block.mark = 0


cdef inline void link_block_after(BasicBlock* earlier, BasicBlock* block) noexcept nogil:
    block.next = earlier.next
    earlier.next = block


cdef inline Node* terminator(const BasicBlock* block) noexcept nogil:
    return block.label.prev


# NULL if the block is no header.
cdef inline Node* merge_node(const BasicBlock* block) noexcept nogil:
    return block.label.prev.prev if is_merge(block.label.prev.prev.opcode) else NULL


cdef inline bint is_loop_header(const BasicBlock* block) noexcept nogil:
    return block.label.prev.prev.opcode == spv.OpLoopMerge


# What an instruction must precede to be the block's last ordinary one.
cdef inline Node* block_exit(const BasicBlock* block) noexcept nogil:
    return merge_node(block) if merge_node(block) else terminator(block)


# The first instruction after the block's phis or variables.
cdef inline Node* block_start(const BasicBlock* block) noexcept nogil:
    cdef Node* node = block.label.next
    while node.opcode == spv.OpPhi or is_variable(node.opcode):
        node = node.next
    return node


# The block whose label is in this word. A branch's targets are always there, but a phi's parents may be NULL.
cdef inline BasicBlock* block_at(const Body* body, const Node* node, uint32_t word) noexcept nogil:
    return operand(body, node, word).block


# Move the instructions from `first` to the end of its block to the end of `block`.
cdef inline void move_rest(Node* first, BasicBlock* block) noexcept nogil:
    cdef Node* following
    while first.opcode != spv.OpLabel:
        following = first.next
        remove_node(first)
        link_before(&block.label, first)
        first = following


cdef inline int push_node(WordBuffer* stack, Node* node) except -1 nogil:
    reserve(stack, 2)
    memcpy(stack.words + stack.count, &node, sizeof(Node*))
    stack.count += 2
    return 0


cdef inline Node* node_in(const WordBuffer* stack, size_t number) noexcept nogil:
    cdef Node* node
    memcpy(&node, stack.words + 2 * number, sizeof(Node*))
    return node


cdef inline Node* pop_node(WordBuffer* stack) noexcept nogil:
    stack.count -= 2
    return node_in(stack, stack.count // 2)

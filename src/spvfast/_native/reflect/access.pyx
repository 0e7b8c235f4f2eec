"""Which global variables a function reaches, and whether it reads, writes or atomically updates them.

Access flows backwards: from a load or store to its pointer, from there to whatever the pointer was made of, and from
a parameter to its arguments. Only *references* take part: pointers, handles, and composites that hold one.
"""

cimport cython
from libc.stdint cimport uint16_t, uint32_t, uint8_t
from libc.string cimport strncmp

from spvfast._native.analysis.effects cimport is_remark, set_name_of
from spvfast._native.analysis.functions cimport Function, Functions, find_functions, first_label, function_holding
from spvfast._native.analysis.graph cimport NO_NODE
from spvfast._native.analysis.static_use cimport Link, Reach, add_link, find_reached, links_in, open_reach
from spvfast._native.analysis.types cimport is_array, is_handle, is_pointer, member_count, part_of
from spvfast._native.base.buffer cimport WordBuffer, allocate_buffer, put_word, put_words
from spvfast._native.base.scratch cimport allocate_zeroed
from spvfast._native.base.workspace cimport Workspace, free_workspace
from spvfast._native.binary.stream cimport (
    Stream, definition, instruction_at, length_of, marks_of, opcode_at, opcode_of, own_id, place_of, result_of,
    result_type_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport Entry, find_entry, find_instruction_set
from spvfast._native.grammar.traits cimport group_of, is_variable, result_word
from spvfast._native.objects.module cimport ModuleBase, open_densely, stream_of


cdef enum:
    READ = 1
    WRITE = 2
    ATOMIC = 4
    # An id's lowest three bits say what is done through it, the next three what is done through a reference that is
    # loaded from it, and so on.
    LEVEL = 3
    OWN_BITS = 7
    # What must be assumed of a reference that goes where it cannot be followed.
    ESCAPES = READ | WRITE
    # Among a link's flags: it leads to a variable, if only to mention it.
    MENTIONED = 8

cdef enum Flow:
    # Values below these are bits that the operand gets in any case.
    SAME = 8        # The user is the operand, or a part of it.
    LOADED = 16     # The user was loaded from the operand.
    STORED = 32     # The operand was stored in the user.
    COPIED = 64     # What the operand points at was copied into the user.

cdef enum Role:
    VALUE
    HANDLE
    POINTER
    FUNCTION


cdef struct Edge:
    uint32_t user
    uint32_t operand
    uint32_t flow
    uint32_t next_of_user   # Edges are numbered from 1.
    uint32_t next_of_owner


cdef struct Node:
    uint32_t first_edge
    uint32_t first_owned    # A function's or a global's edges to functions and globals.
    uint32_t link           # A function or parameter: the next parameter. Another pointer: the local it points into.
    uint16_t access
    uint8_t role            # For a type, that of its values.
    uint8_t is_global


@cython.final
cdef class AccessGraph:
    cdef ModuleBase module
    cdef Workspace workspace    # Its own, since it lives as long as the facts do.
    cdef Stream dense
    cdef const Stream* stream
    cdef Functions functions
    cdef Node* nodes
    cdef WordBuffer* edges
    cdef uint32_t owner
    cdef Reach reach
    cdef WordBuffer* roots

    def __cinit__(self, ModuleBase module not None):
        self.module = module
        open_densely(&self.dense, module, &self.workspace)
        self.stream = &self.dense
        self.nodes = <Node*>allocate_zeroed(&self.workspace.scratch, sizeof(Node) * self.stream.id_limit)
        self.edges = allocate_buffer(&self.workspace.scratch)
        self.roots = allocate_buffer(&self.workspace.scratch)
        open_reach(&self.reach, self.stream.id_limit, &self.workspace.scratch)
        self.reach.list_links, self.reach.context = list_owned, <void*>self
        find_functions(self.stream, 0, &self.functions, &self.workspace.scratch)
        self.classify()
        self.connect()
        self.propagate()

    def __dealloc__(self):
        free_workspace(&self.workspace)

    def variables_of(self, *functions):
        """The access bits of each global variable that these functions, or those that they call, mention."""
        cdef Link link
        cdef size_t i
        cdef list roots = [self.node_of(function) for function in functions]
        cdef dict found = {}
        # No Python code runs from here on, so another thread never sees a search half done.
        with cython.critical_section(self):
            self.roots.count = 0
            for root in roots:
                put_word(self.roots, root)
            for i in range(<size_t>find_reached(&self.reach, self.roots.words, self.roots.count)):
                link = links_in(self.reach.found)[i]
                if link.flags:
                    found[own_id(self.stream, link.id)] = link.flags & OWN_BITS
        return found

    def access_of(self, uint32_t id):
        """The access bits of a pointer or handle, such as a kernel's parameter."""
        return self.nodes[self.node_of(id)].access & OWN_BITS

    cdef uint32_t node_of(self, uint32_t id) except? 0:
        """For an id as the user knows it."""
        cdef uint32_t place = place_of(stream_of(self.module), id)
        return result_of(instruction_at(self.stream, place - 1)) if place else 0

    cdef inline Edge* edge(self, uint32_t number) noexcept nogil:
        return <Edge*>self.edges.words + (number - 1)

    cdef int link_owned(self, uint32_t id) except -1 nogil:
        cdef const Edge* edge
        cdef uint32_t number = self.nodes[id].first_owned
        while number:
            edge = self.edge(number)
            number = edge.next_of_owner
            if self.nodes[edge.operand].role == FUNCTION:
                add_link(&self.reach, edge.operand, 0)
            else:
                add_link(&self.reach, edge.operand, MENTIONED | self.resource_access(edge))
        return 0

    cdef uint8_t resource_access(self, const Edge* edge) noexcept nogil:
        cdef const uint32_t* variable = definition(self.stream, edge.operand)
        cdef uint32_t access = carried(edge, self.nodes[edge.user].access)
        # Loading an image's handle does not read the image.
        if variable[3] in (spv.StorageClass_UniformConstant, spv.StorageClass_TileAttachmentQCOM):
            return (access >> LEVEL | (access if access & ATOMIC else 0)) & OWN_BITS
        return access & OWN_BITS

    cdef void classify(self) noexcept:
        """Give each id its role."""
        cdef uint32_t index, number
        cdef const uint32_t* words
        for index in range(self.stream.count):
            words = instruction_at(self.stream, index)
            if is_variable(opcode_of(words)):
                self.nodes[words[2]].role = POINTER
                self.nodes[words[2]].is_global = function_holding(&self.functions, index) == NO_NODE
            elif result_type_of(words):
                self.nodes[words[2]].role = self.nodes[words[1]].role % FUNCTION
            elif opcode_of(words) == spv.OpTypeForwardPointer:
                self.nodes[words[1]].role = POINTER
            elif result_of(words):
                self.nodes[words[1]].role = self.role_of_type(words)
        for number in range(self.functions.count):
            self.chain_parameters(&self.functions.items[number])

    cdef void chain_parameters(self, const Function* function) noexcept:
        cdef uint32_t index, last = function.id, body = first_label(self.stream, function)
        self.nodes[last].role, self.nodes[last].is_global = FUNCTION, True
        for index in range(function.start, body):
            if opcode_at(self.stream, index) == spv.OpFunctionParameter:
                self.nodes[last].link = instruction_at(self.stream, index)[2]
                last = self.nodes[last].link
                if body == function.stop:  # A function that is only declared may do anything.
                    self.nodes[last].access = ESCAPES | ESCAPES << LEVEL

    cdef Role role_of_type(self, const uint32_t* words) noexcept:
        cdef uint32_t part
        if is_pointer(words) or is_handle(words):
            return POINTER if is_pointer(words) else HANDLE
        for part in range(1 if is_array(words) else member_count(words)):
            if self.nodes[part_of(words, part)].role:
                return HANDLE
        return VALUE

    cdef int connect(self) except -1:
        cdef uint32_t index, number, start = 0
        cdef const Function* function
        cdef const uint32_t* words
        for number in range(self.functions.count + 1):
            function = &self.functions.items[number] if number < self.functions.count else NULL
            for index in range(start, function.start if function else self.stream.count):
                words = instruction_at(self.stream, index)
                if is_variable(opcode_of(words)):
                    self.owner = words[2]
                    self.connect_instruction(words, marks_of(self.stream, words))
            if function != NULL:
                self.owner, start = function.id, function.stop
                for index in range(function.start + 1, function.stop):
                    words = instruction_at(self.stream, index)
                    self.connect_instruction(words, marks_of(self.stream, words))
        return 0

    cdef int connect_instruction(self, const uint32_t* words, const uint8_t* is_id) except -1:
        cdef uint32_t word, opcode = opcode_of(words), result = result_of(words)
        if opcode == spv.OpFunctionCall:
            return self.connect_call(words)
        if is_remark(self.stream, words):  # Debug information that mentions a variable does not use it.
            return 0
        if is_variable(opcode) and words[3] in (spv.StorageClass_Function, spv.StorageClass_Private):
            self.nodes[result].link = result
        for word in range(result_word(opcode) + 1, length_of(words)):
            if is_id[word] and self.nodes[words[word]].role and self.is_value(words[word]):
                self.connect_operand(words, word)
        return 0

    cdef inline bint is_value(self, uint32_t id) noexcept:
        cdef const uint32_t* words = definition(self.stream, id)
        return words != NULL and result_type_of(words)

    cdef int connect_call(self, const uint32_t* words) except -1:
        cdef uint32_t word, parameter = 0
        if self.nodes[words[3]].role == FUNCTION:
            self.add(words[2], words[3], SAME)
            parameter = self.nodes[words[3]].link
        for word in range(4, length_of(words)):
            if self.nodes[words[word]].role:
                self.add(parameter, words[word], SAME if parameter else ESCAPES)
            parameter = self.nodes[parameter].link
        return 0

    cdef int connect_operand(self, const uint32_t* words, uint32_t word) except -1:
        cdef uint32_t opcode = opcode_of(words), operand = words[word], result = result_of(words), local
        if opcode == spv.OpLoad and word == 3:
            return self.add(result, operand, READ | (LOADED if self.nodes[result].role else 0))
        if is_variable(opcode):
            return self.add(result, operand, STORED)
        if opcode == spv.OpStore and word == 2:
            local = self.local_behind(words[1])
            return self.add(local, operand, STORED if local else ESCAPES)
        if opcode in (spv.OpCopyMemory, spv.OpCopyMemorySized) and word == 2:
            return self.add(self.local_behind(words[1]), operand, READ | COPIED)
        if opcode == spv.OpReturnValue:
            return self.add(self.owner, operand, SAME)
        if opcode in (spv.OpImageTexelPointer, spv.OpUntypedImageTexelPointerEXT):
            return self.add(result, operand, LOADED)
        if self.nodes[result].role and group_of(opcode) != spv.Class_Atomic:
            if opcode not in (spv.OpPhi, spv.OpSelect):
                self.nodes[result].link = self.local_behind(operand)
            return self.add(result, operand, SAME)
        if opcode == spv.OpExtInst:
            return self.add(0, operand, extended_access(self.stream, words))
        return self.add(0, operand, direct_access(opcode, word, self.nodes[operand].role == POINTER))

    cdef inline uint32_t local_behind(self, uint32_t pointer) noexcept:
        """The Function or Private variable that it points into, or 0."""
        cdef uint32_t link = self.nodes[pointer].link
        return link if self.nodes[link].link == link else 0

    cdef int add(self, uint32_t user, uint32_t operand, uint32_t flow) except -1:
        cdef Node* node = &self.nodes[operand]
        cdef Edge edge = Edge(user, operand, flow, self.nodes[user].first_edge, self.nodes[self.owner].first_owned)
        node.access |= flow & OWN_BITS
        if flow <= OWN_BITS and not node.is_global:
            return 0
        put_words(self.edges, <uint32_t*>&edge, sizeof(Edge) // 4)
        self.nodes[user].first_edge = <uint32_t>(self.edges.count // (sizeof(Edge) // 4))
        if node.is_global:
            self.nodes[self.owner].first_owned = self.nodes[user].first_edge
        return 0

    cdef int propagate(self) except -1:
        """Bits are only ever added, so an id is visited at most once for each."""
        cdef WordBuffer* pending = allocate_buffer(&self.workspace.scratch)
        cdef uint32_t id, number
        cdef uint16_t access
        cdef const Edge* edge
        for id in range(1, self.stream.id_limit):
            if self.nodes[id].access:
                put_word(pending, id)
        while pending.count:
            pending.count -= 1
            id = pending.words[pending.count]
            number = self.nodes[id].first_edge
            while number:
                edge = self.edge(number)
                number = edge.next_of_user
                access = carried(edge, self.nodes[id].access)
                if access & ~self.nodes[edge.operand].access:
                    self.nodes[edge.operand].access |= access
                    put_word(pending, edge.operand)
        return 0


cdef int list_owned(Reach* reach, uint32_t id) except -1 nogil:
    return (<AccessGraph>reach.context).link_owned(id)


cdef inline uint16_t carried(const Edge* edge, uint32_t access) noexcept nogil:
    """What an edge's operand gets from a user that has this access."""
    if edge.flow & LOADED:
        access <<= LEVEL
    elif edge.flow & STORED:
        access >>= LEVEL
    elif edge.flow & COPIED:
        access &= ~(<uint32_t>OWN_BITS)
    elif not edge.flow & SAME:
        access = 0
    return <uint16_t>(access | edge.flow & OWN_BITS)


cdef uint32_t direct_access(uint32_t opcode, uint32_t word, bint is_address) noexcept:
    """What an instruction that makes no new reference does through the one in this word."""
    if opcode == spv.OpAtomicLoad:
        return ATOMIC | READ
    if opcode in (spv.OpAtomicStore, spv.OpAtomicFlagClear):
        return ATOMIC | WRITE
    if group_of(opcode) == spv.Class_Atomic:
        return ATOMIC | READ | WRITE
    if opcode in (
        spv.OpStore, spv.OpCopyMemory, spv.OpCopyMemorySized, spv.OpImageWrite, spv.OpTensorWriteARM,
        spv.OpCooperativeMatrixStoreKHR, spv.OpCooperativeMatrixStoreNV, spv.OpCooperativeMatrixStoreTensorNV,
        spv.OpCooperativeVectorStoreNV, spv.OpSubgroupBlockWriteINTEL, spv.OpSubgroupImageBlockWriteINTEL,
        spv.OpSubgroupImageMediaBlockWriteINTEL,
    ):
        return WRITE
    if opcode in (spv.OpCooperativeVectorOuterProductAccumulateNV, spv.OpCooperativeVectorReduceSumAccumulateNV):
        return ATOMIC | READ | WRITE
    if opcode in (spv.OpGroupAsyncCopy, spv.OpUntypedGroupAsyncCopyKHR):
        return WRITE if word == 4 else READ
    if opcode in (spv.OpWritePipe, spv.OpReservedWritePipe):
        return READ if is_address else WRITE
    if opcode in (spv.OpReadPipe, spv.OpReservedReadPipe):
        return WRITE if is_address else READ
    if spv.OpImageQueryFormat <= opcode <= spv.OpImageQuerySamples or opcode in (
        spv.OpArrayLength, spv.OpUntypedArrayLengthKHR, spv.OpTensorQuerySizeARM, spv.OpSizeOf, spv.OpPtrEqual,
        spv.OpPtrNotEqual, spv.OpPtrDiff, spv.OpGenericPtrMemSemantics, spv.OpLifetimeStart, spv.OpLifetimeStop,
        spv.OpCompositeExtract, spv.OpUntypedPrefetchKHR,
    ):
        return 0
    if not is_address or opcode in (
        spv.OpCooperativeMatrixLoadKHR, spv.OpCooperativeMatrixLoadNV, spv.OpCooperativeMatrixLoadTensorNV,
        spv.OpCooperativeVectorLoadNV, spv.OpCooperativeVectorMatrixMulNV, spv.OpCooperativeVectorMatrixMulAddNV,
        spv.OpSubgroupBlockReadINTEL,
    ):
        return READ
    return ESCAPES


cdef uint32_t extended_access(const Stream* stream, const uint32_t* words) noexcept:
    """In the standard sets, a pointer is for a second result or a store, unless the name says otherwise."""
    cdef const char* set_name = set_name_of(stream, words)
    cdef const Entry* entry = find_entry(find_instruction_set(set_name), words[4]) if set_name else NULL
    if entry == NULL:
        return ESCAPES
    if strncmp(entry.name, "vload", 5) == 0 or strncmp(entry.name, "Interpolate", 11) == 0:
        return READ
    return READ if strncmp(entry.name, "printf", 6) == 0 or strncmp(entry.name, "prefetch", 8) == 0 else WRITE

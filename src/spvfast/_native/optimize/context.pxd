# What the optimiser's stages share: the options, and what they may assume of the module and of an instruction.

from libc.stdint cimport int64_t, uint32_t

from spvfast._native.analysis.decorations cimport Decorations, may_occur
from spvfast._native.analysis.effects cimport is_pure, is_pure_in_glsl, is_pure_in_opencl
from spvfast._native.analysis.features cimport has_capability
from spvfast._native.base.buffer cimport WordBuffer, put_word
from spvfast._native.binary.stream cimport Stream, instruction_at, opcode_at
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, IS_REMARK, IS_SHARED, Node, Procedure, operand, size_of, type_node,
)
from spvfast._native.body.source_locations cimport set_kind_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport group_of, is_branch, is_extended, is_merge, section_of_opcode


# The stages that can be chosen. spvfast/passes/_optimize.py has their names in this order.
cdef enum:
    INLINE = 1
    LOCALISE = 2
    SCALARISE = 4
    PROMOTE = 8
    SIMPLIFY = 16
    ELIMINATE = 32
    MERGE_BLOCKS = 64
    CONVERT_IFS = 128
    UNROLL = 256
    UNIFY_CONSTANTS = 512
    TRIM_MEMBERS = 1024
    LEGALISE = 2048     # Raises the budget for inlining.


cdef struct Optimiser:
    Body* body
    uint32_t stages
    bint wants_size
    bint has_shared_memory      # Something is volatile or coherent.
    bint has_volatile_memory
    bint has_buffer_blocks
    bint rounds_to_zero         # Some entry point asks for that.
    bint flushes_subnormals     # Likewise.
    # A shader's results with infinities, NaNs and signed zeros are defined only if it asks for that.
    bint may_ignore_nans
    int64_t growth_left         # How many instructions inlining and unrolling may still add.


cdef inline void open_optimiser(Optimiser* optimiser, Body* body, uint32_t stages, bint wants_size) noexcept nogil:
    cdef const Decorations* decorations = &body.decorations
    cdef bint is_volatile = may_occur(decorations, spv.Decoration_Volatile)
    optimiser[0] = Optimiser(
        body, stages, wants_size, is_volatile or may_occur(decorations, spv.Decoration_Coherent), is_volatile,
        may_occur(decorations, spv.Decoration_BufferBlock), False, False, False,
        (1000 + <int64_t>body.stream.count) * (128 if stages & LEGALISE else 4),
    )
    if has_capability(&body.features, spv.Capability_RoundingModeRTZ):
        optimiser.rounds_to_zero = has_execution_mode(body.stream, body.preamble_end, spv.ExecutionMode_RoundingModeRTZ)
    if has_capability(&body.features, spv.Capability_DenormFlushToZero):
        optimiser.flushes_subnormals = has_execution_mode(
            body.stream, body.preamble_end, spv.ExecutionMode_DenormFlushToZero
        )
    optimiser.may_ignore_nans = body.is_structured and not (
        has_capability(&body.features, spv.Capability_SignedZeroInfNanPreserve)
        or has_capability(&body.features, spv.Capability_FloatControls2)
    )


cdef inline bint has_execution_mode(const Stream* stream, uint32_t stop, uint32_t mode) noexcept nogil:
    cdef uint32_t index
    for index in range(stop):
        if section_of_opcode(opcode_at(stream, index)) > spv.EXECUTION_MODES:
            break
        if opcode_at(stream, index) == spv.OpExecutionMode and instruction_at(stream, index)[2] == mode:
            return True
    return False


cdef inline bint is_access_chain(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpAccessChain, spv.OpInBoundsAccessChain)


# The pointer that a pointer is a part of, as far as access chains tell.
cdef inline Node* root_of(const Body* body, Node* pointer) noexcept nogil:
    for _ in range(16):
        if not is_access_chain(pointer.opcode):
            break
        pointer = operand(body, pointer, 3)
    return pointer


cdef inline bint is_local_variable(const Node* node) noexcept nogil:
    return node.opcode == spv.OpVariable and node.block != NULL


# Whether an OpLoad or an OpStore asks for nothing but alignment or a caching hint.
cdef inline bint is_plain_access(const Node* node) noexcept nogil:
    cdef uint32_t word = 4 if node.opcode == spv.OpLoad else 3
    return size_of(node) <= word or not node.words[word] & ~(spv.MemoryAccess_Aligned | spv.MemoryAccess_Nontemporal)


# Whether others may change the memory, or watch it, at any time.
cdef inline bint is_shared_memory(const Optimiser* optimiser, const Node* root) noexcept nogil:
    return root.flags & IS_SHARED or (optimiser.has_shared_memory and root.opcode != spv.OpVariable)


# Whether its result follows from its operands alone, so that it may be computed once for all equal instructions.
cdef inline bint is_computation(const Body* body, const Node* node) noexcept nogil:
    if node.opcode == spv.OpExtInst:
        return _is_pure_extended(body, node)
    if group_of(node.opcode) == spv.Class_Image:
        return node.opcode < spv.OpImageSparseRead and node.opcode not in (spv.OpImageRead, spv.OpImageWrite)
    return node.id != 0 and (is_access_chain(node.opcode) or group_of(node.opcode) in (
        spv.Class_Arithmetic, spv.Class_Bit, spv.Class_Composite, spv.Class_Conversion, spv.Class_Derivative,
        spv.Class_RelationalAndLogical,
    ) or node.opcode in (spv.OpPtrAccessChain, spv.OpInBoundsPtrAccessChain, spv.OpArrayLength))


cdef inline bint _is_pure_extended(const Body* body, const Node* node) noexcept nogil:
    if set_kind_of(body, node.words) == spv.Kind_GLSLstd450:
        return is_pure_in_glsl(node.words[4])
    # The rest of OpenCL's set reads or writes memory.
    return set_kind_of(body, node.words) == spv.Kind_OpenCLstd and is_pure_in_opencl(node.words[4]) and not (
        spv.OpenCLstd_vloadn <= node.words[4] <= spv.OpenCLstd_vloada_halfn
    )


# Whether a computation's result depends on which neighbouring invocations run it too.
cdef inline bint needs_neighbours(const Body* body, const Node* node) noexcept nogil:
    if node.opcode == spv.OpExtInst:
        return set_kind_of(body, node.words) == spv.Kind_GLSLstd450 and (
            spv.GLSLstd450_InterpolateAtCentroid <= node.words[4] <= spv.GLSLstd450_InterpolateAtOffset
        )
    return group_of(node.opcode) == spv.Class_Derivative or node.opcode in (
        spv.OpImageSampleImplicitLod, spv.OpImageSampleDrefImplicitLod, spv.OpImageSampleProjImplicitLod,
        spv.OpImageSampleProjDrefImplicitLod, spv.OpImageSparseSampleImplicitLod,
        spv.OpImageSparseSampleDrefImplicitLod, spv.OpImageSparseSampleProjImplicitLod,
        spv.OpImageSparseSampleProjDrefImplicitLod, spv.OpImageQueryLod,
    ) or type_node(body, node).opcode in (spv.OpTypeCooperativeMatrixKHR, spv.OpTypeCooperativeMatrixNV)


# Whether it must stay even if nothing uses its result. Branches and merge instructions do not count.
cdef inline bint has_effect(const Optimiser* optimiser, const Node* node) noexcept nogil:
    cdef const Body* body = optimiser.body
    if node.opcode == spv.OpLoad:
        return not is_plain_access(node) or (
            optimiser.has_volatile_memory and is_shared_memory(optimiser, root_of(body, operand(body, node, 3)))
        )
    if node.id == 0:
        return (
            not is_branch(node.opcode) and not is_merge(node.opcode)
            and node.opcode not in (spv.OpNop, spv.OpUnreachable)
        )
    if is_extended(node.opcode):
        return not node.flags & IS_REMARK and not (node.opcode == spv.OpExtInst and _is_pure_extended(body, node))
    return not is_pure(node.words, optimiser.has_volatile_memory)


cdef inline bint is_debug_declare(const Node* node) noexcept nogil:
    return node.flags & IS_REMARK and node.words[4] == spv.DebugInfo_DebugDeclare and size_of(node) > 7


# The first instruction from this one on that is no remark.
cdef inline Node* skip_remarks(Node* node) noexcept nogil:
    while node.flags & IS_REMARK:
        node = node.next
    return node


# A kernel may have merge instructions as hints on control flow that need not keep to them. No stage can handle that.
cdef inline bint has_unchecked_hints(const Body* body, const Procedure* procedure) noexcept nogil:
    cdef uint32_t index, opcode
    for index in range(procedure.source.start, 0 if body.is_structured else procedure.source.stop):
        opcode = opcode_at(body.stream, index)
        if is_merge(opcode) or opcode == spv.OpLoopControlINTEL:
            return True
    return False


# Add the callee's id for each call that the procedure has.
cdef inline int list_callees(const Procedure* procedure, WordBuffer* callees) except -1 nogil:
    cdef const BasicBlock* block = procedure.entry
    cdef const Node* node
    while block != NULL:
        node = block.label.next
        while node != &block.label:
            if node.opcode == spv.OpFunctionCall:
                put_word(callees, node.words[3])
            node = node.next
        block = block.next
    return 0

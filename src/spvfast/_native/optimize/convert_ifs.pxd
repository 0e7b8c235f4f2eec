# Turn a small `if` that only chooses between values into OpSelect.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.constructs cimport Construct, SELECTION
from spvfast._native.analysis.types cimport component_count, is_scalar
from spvfast._native.body.declarations cimport bool_type, vector_type
from spvfast._native.body.flow cimport (
    discard_block, flow_of, incoming, is_reachable, predecessor_count, unlink_discarded,
)
from spvfast._native.body.nodes cimport (
    BasicBlock, Body, Flow, IS_GLOBAL, IS_OPAQUE, IS_STORAGE_ONLY, Node, OTHERWISE_DECORATED, Procedure, RELAXED,
    add_before, block_at, forward, insert_before, link_before, merge_node, move_rest, new_node, operand, remove_node,
    replace_node, terminator, type_node, type_words,
)
from spvfast._native.body.source_locations cimport set_kind_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport group_of
from spvfast._native.optimize.context cimport is_computation, needs_neighbours, skip_remarks
from spvfast._native.optimize.fold cimport MOST_LANES
from spvfast._native.optimize.merge_blocks cimport IS_CONTINUE_TARGET, mark_roles


cdef enum:
    _MOST_SPECULATED = 4    # Instructions of one arm that then always run.


# Returns whether anything changed. Inner ones come first, so that a nest of them goes at once.
cdef inline bint convert_ifs(Body* body, Procedure* procedure) except -1 nogil:
    if procedure.entry.next == NULL:
        return False
    cdef Flow* flow = flow_of(body, procedure)
    cdef const Construct* construct
    cdef bint is_changed = False
    cdef uint32_t number
    mark_roles(body, flow)
    for number in reversed(range(flow.constructs.count)):
        construct = &flow.constructs.items[number]
        if construct.kind == SELECTION and is_reachable(flow, construct.entry):
            is_changed |= _convert(body, flow, flow.blocks[construct.entry])
    if is_changed:
        unlink_discarded(body, procedure)
    return is_changed


cdef inline bint _convert(Body* body, const Flow* flow, BasicBlock* header) except -1 nogil:
    cdef Node* branch = terminator(header)
    cdef Node* merge = merge_node(header)
    cdef BasicBlock* end = block_at(body, merge, 1)
    if branch.opcode != spv.OpBranchConditional or merge.words[2] & spv.SelectionControl_DontFlatten:
        return False
    if operand(body, branch, 1).flags & IS_GLOBAL:
        return False  # A specialization constant will decide it, and may guard a division by another.
    cdef BasicBlock* accept = block_at(body, branch, 2)
    cdef BasicBlock* reject = block_at(body, branch, 3)
    if (
        predecessor_count(flow, end) != 2 or accept == reject or end.mark & IS_CONTINUE_TARGET
        or not _can_select(body, end)
    ):
        return False
    if not _is_light(body, flow, accept, end) or not _is_light(body, flow, reject, end):
        return False
    _hoist(accept, end, merge)
    _hoist(reject, end, merge)
    _select_all(body, header, header if accept == end else accept, header if reject == end else reject)
    if accept != end:
        discard_block(accept)
    if reject != end:
        discard_block(reject)
    remove_node(merge)
    remove_node(branch)
    move_rest(end.label.next, header)
    forward(body, &end.label, &header.label)
    end.label.block = NULL
    return True


cdef inline bint _can_select(const Body* body, const BasicBlock* end) noexcept nogil:
    cdef const Node* phi = end.label.next
    cdef const Node* type
    while phi.opcode == spv.OpPhi:
        type = type_node(body, phi)
        if type.flags & (IS_OPAQUE | IS_STORAGE_ONLY) or phi.flags & OTHERWISE_DECORATED:
            return False
        if not is_scalar(type.words) and not (type.opcode == spv.OpTypeVector and type.words[3] <= MOST_LANES):
            if body.features.minor_version < 4 or type.opcode not in (spv.OpTypeMatrix, spv.OpTypeStruct):
                return False
        phi = phi.next
    return True


# Whether the arm is the merge block, or one block that leads there and is cheap and harmless to run in any case.
cdef inline bint _is_light(
    const Body* body, const Flow* flow, const BasicBlock* arm, const BasicBlock* end
) noexcept nogil:
    cdef const Node* node = skip_remarks(arm.label.next)
    if arm == end:
        return True
    if arm.mark or predecessor_count(flow, arm) != 1:
        return False
    for _ in range(<int>_MOST_SPECULATED):
        if _is_harmless(body, node):
            node = skip_remarks(node.next)
    return node.opcode == spv.OpBranch and block_at(body, node, 1) == end


cdef inline bint _is_harmless(const Body* body, const Node* node) noexcept nogil:
    if not is_computation(body, node) or needs_neighbours(body, node):
        return False
    if node.opcode == spv.OpExtInst:
        return set_kind_of(body, node.words) == spv.Kind_GLSLstd450 and node.words[4] in (
            spv.GLSLstd450_FAbs, spv.GLSLstd450_SAbs, spv.GLSLstd450_Floor, spv.GLSLstd450_Fract, spv.GLSLstd450_FMin,
            spv.GLSLstd450_FMax, spv.GLSLstd450_UMin, spv.GLSLstd450_UMax, spv.GLSLstd450_SMin, spv.GLSLstd450_SMax,
            spv.GLSLstd450_NMin, spv.GLSLstd450_NMax, spv.GLSLstd450_FMix, spv.GLSLstd450_Fma,
        )
    # These can have undefined behaviour, and not just an undefined result.
    if node.opcode in (
        spv.OpUDiv, spv.OpSDiv, spv.OpUMod, spv.OpSRem, spv.OpSMod, spv.OpVectorExtractDynamic,
        spv.OpVectorInsertDynamic, spv.OpConvertFToS, spv.OpConvertFToU,
    ) or node.flags & OTHERWISE_DECORATED or node.opcode > spv.OpBitCount:
        return False
    return group_of(node.opcode) not in (spv.Class_Image, spv.Class_Memory)


# Debug information stays behind, since it would claim that the arm has run.
cdef inline void _hoist(BasicBlock* arm, const BasicBlock* end, Node* place) noexcept nogil:
    cdef Node* node = skip_remarks(arm.label.next)
    cdef Node* following
    while arm != end and node.opcode != spv.OpBranch:
        following = skip_remarks(node.next)
        remove_node(node)
        link_before(place, node)
        node = following


cdef inline int _select_all(
    Body* body, BasicBlock* header, const BasicBlock* accept, const BasicBlock* reject
) except -1 nogil:
    cdef Node* place = merge_node(header)
    cdef Node* phi = block_at(body, place, 1).label.next
    cdef Node* choice
    while phi.opcode == spv.OpPhi:
        choice = add_before(
            body, place, spv.OpSelect, phi.type, _condition_for(body, header, phi).id, incoming(body, phi, accept).id,
            incoming(body, phi, reject).id,
        )
        choice.flags = phi.flags & RELAXED
        replace_node(body, phi, choice)
        phi = phi.next
    return 0


# Before SPIR-V 1.4, a choice between vectors needs a vector of conditions.
cdef inline Node* _condition_for(Body* body, BasicBlock* header, const Node* phi) except NULL nogil:
    cdef Node* condition = operand(body, terminator(header), 1)
    cdef uint32_t lane, count = component_count(type_words(body, phi))
    if count == 1 or body.features.minor_version >= 4:
        return condition
    cdef Node* lanes = new_node(body, spv.OpCompositeConstruct, vector_type(body, bool_type(body).id, count).id, count)
    for lane in range(count):
        lanes.words[3 + lane] = condition.id
    insert_before(merge_node(header), lanes)
    return lanes

# The order of the stages within one procedure. They are repeated only while one of them gives another new work.

from libc.stdint cimport uint32_t

from spvfast._native.base.scratch cimport free_scratch
from spvfast._native.body.flow cimport flow_of
from spvfast._native.body.nodes cimport Body, Procedure
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.context cimport (
    CONVERT_IFS, ELIMINATE, MERGE_BLOCKS, Optimiser, PROMOTE, SCALARISE, SIMPLIFY, UNROLL, skip_remarks,
)
from spvfast._native.optimize.convert_ifs cimport convert_ifs
from spvfast._native.optimize.copies cimport propagate_copies
from spvfast._native.optimize.eliminate cimport eliminate_dead_code
from spvfast._native.optimize.finish cimport finish_procedure
from spvfast._native.optimize.locals cimport Locals, survey_locals
from spvfast._native.optimize.merge_blocks cimport merge_blocks
from spvfast._native.optimize.promote cimport promote_locals
from spvfast._native.optimize.scalarise cimport scalarise
from spvfast._native.optimize.simplify cimport DECIDED_BRANCH, decide_constant_branches, simplify
from spvfast._native.optimize.tidy cimport tidy_control_flow
from spvfast._native.optimize.unroll cimport unroll_loops


cdef enum:
    _MOST_ROUNDS = 12
    _DEEPEST_AGGREGATE = 16


cdef inline int optimise_procedure(Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    cdef bint has_decided = optimiser.stages & SIMPLIFY and decide_constant_branches(optimiser, procedure)
    _tidy(optimiser, procedure)
    if has_decided and optimiser.stages & MERGE_BLOCKS:
        merge_blocks(optimiser.body, procedure)
    for _ in range(<int>_MOST_ROUNDS):
        if not _run_round(optimiser, procedure):
            break
    free_scratch(optimiser.body.temporary)
    return finish_procedure(optimiser.body, procedure)


cdef inline int _tidy(const Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    free_scratch(optimiser.body.temporary)
    return tidy_control_flow(optimiser.body, procedure, optimiser.stages & UNROLL != 0)


# Returns whether another is worth running.
cdef inline bint _run_round(Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef uint32_t stages = optimiser.stages
    cdef bint has_promoted = _dissolve_locals(optimiser, procedure)
    cdef int outcome = simplify(optimiser, procedure) if stages & SIMPLIFY else 0
    cdef bint has_news = outcome != 0
    if outcome & DECIDED_BRANCH:
        _tidy(optimiser, procedure)
    free_scratch(body.temporary)
    if stages & ELIMINATE and eliminate_dead_code(optimiser, procedure):
        _tidy(optimiser, procedure)
        has_news = True
    if stages & MERGE_BLOCKS and merge_blocks(body, procedure):
        _tidy(optimiser, procedure)
        merge_blocks(body, procedure)
    if stages & CONVERT_IFS:
        has_news |= convert_ifs(body, procedure)
    if stages & UNROLL and unroll_loops(optimiser, procedure):
        _tidy(optimiser, procedure)
        has_news = True
    # What is left of the variables may have constant indices now.
    return has_news or (has_promoted and _has_variables(procedure))


cdef inline bint _has_variables(const Procedure* procedure) noexcept nogil:
    return skip_remarks(procedure.entry.label.next).opcode == spv.OpVariable


# Returns whether any variable has become values.
cdef inline bint _dissolve_locals(const Optimiser* optimiser, Procedure* procedure) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef uint32_t depth
    cdef Locals found
    if not optimiser.stages & (SCALARISE | PROMOTE) or not _has_variables(procedure):
        return False
    for depth in range(<uint32_t>_DEEPEST_AGGREGATE + 1):
        free_scratch(body.temporary)
        survey_locals(body, flow_of(body, procedure), &found)
        if depth == _DEEPEST_AGGREGATE or not optimiser.stages & SCALARISE or not scalarise(body, procedure, &found):
            break
    if not optimiser.stages & PROMOTE:
        return False
    propagate_copies(optimiser, flow_of(body, procedure), &found)
    return promote_locals(body, procedure, &found)

# The order in which a module's procedures are optimised, and the choice of which calls to inline.
#
# Callees come before their callers. Entry points wait until all calls are inlined, since only then is it known which
# Private variables can become theirs.

from libc.stdint cimport int64_t, uint32_t, uint8_t

from spvfast._native.analysis.call_graph cimport CallGraph, find_calls, is_recursive_call, release_calls
from spvfast._native.analysis.decorations cimport has_decoration
from spvfast._native.analysis.graph cimport Graph, edge_count, edges_of
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word
from spvfast._native.base.scratch cimport allocate_zeroed, release, zeroed_bytes
from spvfast._native.binary.stream cimport instruction_at, length_of, marks_of, opcode_at, opcode_of
from spvfast._native.body.load cimport load_procedure, procedure_named
from spvfast._native.body.nodes cimport Body, Procedure
from spvfast._native.body.source_locations cimport is_debug_kind, set_kind_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport has_subject, is_extended
from spvfast._native.optimize.context cimport ELIMINATE, INLINE, LOCALISE, Optimiser, has_unchecked_hints, list_callees
from spvfast._native.optimize.inline cimport CALLED, COPIED, Callee, MOVED, callee_for, inline_calls, may_be_inlined
from spvfast._native.optimize.localise cimport localise_privates
from spvfast._native.optimize.returns cimport has_early_return, unify_returns
from spvfast._native.optimize.rounds cimport optimise_procedure
from spvfast._native.optimize.tidy cimport tidy_control_flow


cdef struct Schedule:
    Optimiser* optimiser
    Body* body
    Callee* callees
    CallGraph calls
    WordBuffer called   # Room for one procedure's callees.
    uint8_t* is_entry   # Per procedure: it runs exactly once in each invocation.


cdef inline int optimise_procedures(Optimiser* optimiser) except -1 nogil:
    cdef Body* body = optimiser.body
    cdef uint32_t position, number, count = body.functions.count
    cdef Schedule schedule
    schedule.optimiser, schedule.body, schedule.is_entry = optimiser, body, zeroed_bytes(body.scratch, count)
    schedule.callees = <Callee*>allocate_zeroed(body.scratch, sizeof(Callee) * count)
    schedule.called = buffer_in(body.scratch)
    find_calls(body.stream, &body.functions, &schedule.calls, body.scratch)
    _find_roots(&schedule)
    for position in reversed(range(count)):
        _load_if_reached(&schedule, schedule.calls.order[position])
    for position in range(count):
        if schedule.callees[schedule.calls.order[position]].treatment in (COPIED, CALLED):
            _optimise(&schedule, schedule.calls.order[position])
    if count > 1 and optimiser.stages & INLINE:
        _settle_what_is_left(&schedule)
    release_calls(&schedule.calls, body.scratch)
    release(body.scratch, schedule.callees)
    if optimiser.stages & LOCALISE:
        localise_privates(body, schedule.is_entry)
    for number in range(count):
        if schedule.is_entry[number]:
            optimise_procedure(optimiser, &body.procedures[number])
    return 0


cdef inline int _find_roots(Schedule* schedule) except -1 nogil:
    cdef const Body* body = schedule.body
    cdef const Graph* graph = &schedule.calls.callees
    cdef uint32_t index, number, edge, opcode
    for index in range(body.stream.count if body.functions.count > 1 else body.preamble_end):
        opcode = opcode_at(body.stream, index)
        # Of the instructions with lower opcodes, only these two, calls and annotations can name a function.
        if opcode >= spv.OpEnqueueMarker or opcode in (spv.OpEntryPoint, spv.OpExtInst):
            _note_references(schedule, instruction_at(body.stream, index))
    for number in range(body.functions.count):
        if has_decoration(&body.decorations, body.functions.items[number].id, spv.Decoration_LinkageAttributes):
            _make_root(schedule, number)
        for edge in range(edge_count(graph, number)):
            if is_recursive_call(&schedule.calls, number, edges_of(graph, number)[edge]):
                _make_root(schedule, edges_of(graph, number)[edge])
    return 0


cdef inline void _make_root(Schedule* schedule, uint32_t number) noexcept nogil:
    schedule.callees[number].is_root, schedule.callees[number].treatment = True, CALLED


cdef inline void _note_references(Schedule* schedule, const uint32_t* instruction) noexcept nogil:
    cdef const Body* body = schedule.body
    cdef const uint8_t* marks = marks_of(body.stream, instruction)
    cdef const Procedure* procedure
    cdef uint32_t word, opcode = opcode_of(instruction)
    if is_extended(opcode) and (
        is_debug_kind(set_kind_of(body, instruction)) or set_kind_of(body, instruction) == spv.Kind_GLSLstd450
    ):
        return
    for word in range(1, 0 if has_subject(opcode) or opcode == spv.OpExecutionModeId else length_of(instruction)):
        procedure = procedure_named(body, instruction[word]) if marks[word] else NULL
        if procedure != NULL and opcode == spv.OpEntryPoint:
            schedule.is_entry[procedure - body.procedures] = True
        elif procedure != NULL:
            _make_root(schedule, <uint32_t>(procedure - body.procedures))


# Its callers have all been here before it.
cdef inline int _load_if_reached(Schedule* schedule, uint32_t number) except -1 nogil:
    cdef Body* body = schedule.body
    cdef Callee* callee = &schedule.callees[number]
    cdef Procedure* procedure = &body.procedures[number]
    cdef uint32_t stages = schedule.optimiser.stages
    if not (callee.calls or callee.is_root or schedule.is_entry[number]) and stages & (INLINE | ELIMINATE):
        return 0
    load_procedure(body, procedure)
    callee.is_untouched = procedure.entry == NULL or has_unchecked_hints(body, procedure)
    if schedule.is_entry[number]:
        schedule.is_entry[number] = not (callee.calls or callee.is_root or callee.is_untouched)
        _make_root(schedule, number)
    if callee.is_root or callee.is_untouched or not stages & INLINE or not may_be_inlined(body, procedure):
        callee.treatment = CALLED
    else:
        callee.treatment = MOVED if callee.calls == 1 else COPIED
    if edge_count(&schedule.calls.callees, number):
        _count_calls(schedule, procedure, callee.is_untouched)
    return 0


cdef inline int _count_calls(Schedule* schedule, const Procedure* caller, bint keeps_them) except -1 nogil:
    cdef const Procedure* procedure
    list_callees(caller, &schedule.called)
    while schedule.called.count:
        procedure = procedure_named(schedule.body, pop_word(&schedule.called))
        if procedure != NULL:
            callee_for(schedule.body, schedule.callees, procedure).calls += 1
            callee_for(schedule.body, schedule.callees, procedure).is_root |= keeps_them
    return 0


cdef inline int _optimise(Schedule* schedule, uint32_t number) except -1 nogil:
    cdef Optimiser* optimiser = schedule.optimiser
    cdef Callee* callee = &schedule.callees[number]
    cdef Procedure* procedure = &schedule.body.procedures[number]
    if callee.is_untouched:
        return 0
    if optimiser.stages & INLINE and edge_count(&schedule.calls.callees, number):
        tidy_control_flow(schedule.body, procedure, False)
        inline_calls(schedule.body, procedure, schedule.callees)
    if not schedule.is_entry[number]:
        optimise_procedure(optimiser, procedure)
    callee.is_finished = True
    if callee.treatment == COPIED and not _affords_copies(optimiser, procedure, callee.calls):
        callee.treatment = CALLED
    # A single return takes new variables and blocks. It is cheaper to clear those up once than in every copy.
    if callee.treatment == COPIED and has_early_return(schedule.body, procedure):
        if unify_returns(schedule.body, procedure):
            optimise_procedure(optimiser, procedure)
    return 0


cdef inline bint _affords_copies(Optimiser* optimiser, const Procedure* procedure, uint32_t calls) noexcept nogil:
    # A call costs about a variable, a store and a load for each parameter.
    cdef int64_t saved = <int64_t>calls * (3 + 3 * procedure.parameter_count)
    cdef int64_t growth = <int64_t>procedure.size * (calls - 1) - saved
    if growth > (0 if optimiser.wants_size else optimiser.growth_left):
        return False
    optimiser.growth_left -= max(growth, <int64_t>0)
    return True


# Optimise the callees that could not be moved after all, and empty those that no call is left to.
cdef inline int _settle_what_is_left(Schedule* schedule) except -1 nogil:
    cdef Body* body = schedule.body
    cdef uint32_t position, number
    cdef Callee* callee
    for number in range(body.functions.count):
        schedule.callees[number].calls = 0
    for position in reversed(range(body.functions.count)):
        number = schedule.calls.order[position]
        callee = &schedule.callees[number]
        if not callee.calls and not callee.is_root:
            body.procedures[number].entry = NULL
        elif body.procedures[number].entry != NULL:
            if not callee.is_finished:
                callee.treatment = CALLED
                _optimise(schedule, number)
            _count_calls(schedule, &body.procedures[number], False)
    return 0

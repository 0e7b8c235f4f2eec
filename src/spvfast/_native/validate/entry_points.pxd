# What follows from entry points: the stages of each function, the variables that each one uses, and their locations.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from spvfast._native.analysis.call_graph cimport CallGraph, is_recursive_call
from spvfast._native.analysis.constants cimport Constants, open_constants
from spvfast._native.analysis.decorations cimport has_decoration, number_of, subject_has
from spvfast._native.analysis.functions cimport function_named
from spvfast._native.analysis.graph cimport NO_NODE, edge_count, edges_of
from spvfast._native.analysis.locations cimport (
    Claim, LocationReader, MAX_LOCATIONS, Varying, claim_at, claim_count, location_reader, read_claims, read_varying,
)
from spvfast._native.analysis.static_use cimport Link, Reach, add_link, find_reached, links_in, open_reach
from spvfast._native.analysis.types cimport member_count
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, pop_word, put_word
from spvfast._native.base.scratch cimport release
from spvfast._native.base.table cimport Table, clear_table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport instruction_at, length_of, marks_of, opcode_at, opcode_of, place_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport section_of_opcode
from spvfast._native.validate.questions cimport ask_stage_of
from spvfast._native.validate.settings cimport VULKAN
from spvfast._native.validate.state cimport IS_BROKEN, IS_GLOBAL, Validator, fail, fail_at, spend, turn_to


cdef extern from * nogil:
    uint64_t defined_entry_circumstances(Validator* v, uint64_t function)
    int rules_entry_point_modes(Validator* v, uint64_t model, uint64_t function) except -1
    int rules_listed_variable(Validator* v, uint64_t model, uint64_t function, uint64_t variable) except -1
    int rules_used_variable(Validator* v, uint64_t variable, uint64_t is_listed) except -1


cdef struct _Interfaces:
    Validator* validator
    const CallGraph* calls
    Reach reach     # Its nodes are the indices of globals, and after those the numbers of functions.
    Constants constants
    LocationReader reader
    Table taken     # From a location to the components of it that the entry point at hand has given away.


# Keep in the link of each entry point's function the stages that it is one for.
cdef inline void note_entry_points(Validator* v) noexcept nogil:
    cdef const uint32_t* entry
    cdef uint32_t index
    for index in range(v.declarations):
        entry = instruction_at(v.stream, index)
        if section_of_opcode(opcode_of(entry)) > spv.ENTRY_POINTS:
            break
        if section_of_opcode(opcode_of(entry)) == spv.ENTRY_POINTS:
            entry += opcode_of(entry) == spv.OpConditionalEntryPointINTEL
            if v.facts[entry[2]].opcode == spv.OpFunction:
                v.facts[entry[2]].link |= <uint32_t>ask_stage_of(v, entry[1])


# Fill `function_stages`. A function is visited again only when it has gained a bit.
cdef inline int spread_stages(Validator* v, const CallGraph* calls) except -1 nogil:
    cdef WordBuffer pending = buffer_in(v.scratch)
    cdef uint32_t number, edge, callee, id
    cdef uint32_t* stages = v.function_stages
    for number in range(v.functions.count):
        id = v.functions.items[number].id
        if v.facts[id].link:  # See `note_entry_points`.
            stages[number] = v.facts[id].link | <uint32_t>defined_entry_circumstances(v, id)
            put_word(&pending, number)
    while pending.count:
        number = pop_word(&pending)
        for edge in range(edge_count(&calls.callees, number)):
            callee = edges_of(&calls.callees, number)[edge]
            if stages[number] & ~stages[callee]:
                stages[callee] |= stages[number]
                put_word(&pending, callee)
    return 0


cdef inline int check_recursion(Validator* v, const CallGraph* calls) except -1 nogil:
    cdef uint32_t number, edge, callee
    for number in range(v.functions.count):
        for edge in range(edge_count(&calls.callees, number) if v.function_stages[number] else 0):
            callee = edges_of(&calls.callees, number)[edge]
            if is_recursive_call(calls, number, callee):
                fail_at(
                    v, v.functions.items[number].start, "recursion None-04634: its call of {0:id} closes a cycle",
                    v.functions.items[callee].id, 0,
                )
    return 0


cdef inline int check_entry_points(Validator* v, const CallGraph* calls) except -1 nogil:
    cdef _Interfaces interfaces
    cdef uint32_t index
    interfaces.validator, interfaces.calls = v, calls
    open_reach(&interfaces.reach, v.globals_stop + v.functions.count, v.scratch)
    interfaces.reach.list_links, interfaces.reach.context = _list_links, &interfaces
    interfaces.reader.constants = NULL
    open_table(&interfaces.taken, 16, v.scratch)
    memset(v.last_users, 0, 4 * <size_t>v.globals_stop)  # From here on it tells which entry point lists a global.
    for index in range(v.declarations):
        if section_of_opcode(opcode_at(v.stream, index)) > spv.ENTRY_POINTS:
            break
        if opcode_at(v.stream, index) == spv.OpEntryPoint:
            _check_entry_point(v, &interfaces, turn_to(v, index))
    return 0


cdef inline int _list_links(Reach* reach, uint32_t node) except -1 nogil:
    cdef const _Interfaces* interfaces = <const _Interfaces*>reach.context
    cdef const Validator* v = interfaces.validator
    cdef const uint32_t* variable
    cdef uint32_t i, number = node - v.globals_stop
    if node < v.globals_stop:
        variable = instruction_at(v.stream, node)
        if opcode_of(variable) == spv.OpVariable and length_of(variable) > 4 and v.facts[variable[4]].flags & IS_GLOBAL:
            add_link(reach, place_of(v.stream, variable[4]) - 1, True)
        return 0
    for i in range(v.used_starts[number], v.used_starts[number + 1]):
        add_link(reach, v.used_globals.words[i], True)
    for i in range(edge_count(&interfaces.calls.callees, number)):
        add_link(reach, v.globals_stop + edges_of(&interfaces.calls.callees, number)[i], False)
    return 0


cdef inline int _check_entry_point(Validator* v, _Interfaces* interfaces, const uint32_t* entry) except -1 nogil:
    cdef uint32_t word, root = function_named(v.stream, &v.functions, entry[2])
    cdef Py_ssize_t i, count
    cdef const Link* link
    if root == NO_NODE or v.facts[entry[2]].flags & IS_BROKEN:
        return 0
    v.stages = <uint32_t>ask_stage_of(v, entry[1])
    rules_entry_point_modes(v, entry[1], entry[2])
    if interfaces.taken.size > 256:
        release(v.scratch, interfaces.taken.slots)
        open_table(&interfaces.taken, 16, v.scratch)
    clear_table(&interfaces.taken)
    for word in range(4, length_of(entry)):
        if marks_of(v.stream, entry)[word] and v.facts[entry[word]].flags & IS_GLOBAL:
            _check_listed(v, interfaces, entry, entry[word])
    root += v.globals_stop
    count = find_reached(&interfaces.reach, &root, 1)
    spend(v, count)
    for i in range(count):
        link = links_in(interfaces.reach.found) + i
        if link.flags:
            rules_used_variable(v, instruction_at(v.stream, link.id)[2], v.last_users[link.id] == v.index + 1)
    return 0


cdef inline int _check_listed(
    Validator* v, _Interfaces* interfaces, const uint32_t* entry, uint32_t id
) except -1 nogil:
    cdef uint32_t index = place_of(v.stream, id) - 1
    cdef const uint32_t* variable = instruction_at(v.stream, index)
    if v.last_users[index] == v.index + 1:
        if v.features.minor_version >= 4 or (
            v.settings.client == VULKAN and has_decoration(&v.decorations, id, spv.Decoration_BuiltIn)
        ):
            return fail(v, "interface: it lists {0:id} twice", id, 0, 0)
        return 0
    v.last_users[index] = v.index + 1
    if v.facts[id].flags & IS_BROKEN or rules_listed_variable(v, entry[1], entry[2], id):
        return 1
    if (
        v.settings.client == VULKAN and entry[1] <= spv.ExecutionModel_Fragment
        and variable[3] in (spv.StorageClass_Input, spv.StorageClass_Output)
    ):
        return _claim_locations(v, interfaces, variable, entry[1])
    return 0


cdef inline int _claim_locations(
    Validator* v, _Interfaces* interfaces, const uint32_t* variable, uint32_t model
) except -1 nogil:
    cdef Varying varying = read_varying(&v.decorations, variable, model)
    cdef bint is_output = variable[3] == spv.StorageClass_Output
    cdef bint is_second = is_output and number_of(&v.decorations, varying.subject, spv.Decoration_Index, 0) != 0
    cdef uint32_t stream = number_of(&v.decorations, varying.subject, spv.Decoration_Stream, 0)
    cdef const Claim* claim
    cdef uint32_t number, key, taken
    if subject_has(&v.decorations, varying.subject, spv.Decoration_BuiltIn):
        return 0
    if interfaces.reader.constants == NULL:
        open_constants(&interfaces.constants, &v.decorations, v.globals_stop, v.scratch)
        interfaces.reader = location_reader(&interfaces.constants)
    read_claims(&interfaces.reader, &varying)
    spend(v, 16 * MAX_LOCATIONS - interfaces.reader.steps_left + member_count(varying.block))
    for number in range(claim_count(&interfaces.reader)):
        claim = claim_at(&interfaces.reader, number)
        if claim.location >= MAX_LOCATIONS:
            continue
        key = (stream if is_output and model == spv.ExecutionModel_Geometry else 0) << 15
        key |= claim.location << 3 | is_output << 2 | is_second << 1 | varying.is_patch
        taken = word_value(&interfaces.taken, key)
        if taken & claim.components and is_output:
            return fail(
                v, "location-overlap OpEntryPoint-08722: the output {0:id} shares a component of location {1} with "
                "another", varying.id, claim.location, 0,
            )
        if taken & claim.components:
            return fail(
                v, "location-overlap OpEntryPoint-08721: the input {0:id} shares a component of location {1} with "
                "another", varying.id, claim.location, 0,
            )
        set_word(&interfaces.taken, key, taken | claim.components)
    return 0

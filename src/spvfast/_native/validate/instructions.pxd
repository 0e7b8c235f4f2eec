# The checks of one instruction: its requirements, that its operands are defined where it stands, and its own rules.

from libc.stdint cimport uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.cfg cimport block_holding
from spvfast._native.analysis.dominators cimport dominates
from spvfast._native.analysis.functions cimport function_holding
from spvfast._native.analysis.graph cimport NO_NODE
from spvfast._native.base.buffer cimport put_word
from spvfast._native.base.hints cimport rarely
from spvfast._native.binary.stream cimport marks_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport Entry, RULES, find_entry, find_opcode
from spvfast._native.grammar.traits cimport is_extended, is_type
from spvfast._native.validate.control_flow cimport label_of
from spvfast._native.validate.requirements cimport check_enumerants, check_requirements
from spvfast._native.validate.state cimport (
    Fact, GIVES_POINTER, HOLDS_LIMITED, IS_BROKEN, IS_DEFINED, IS_FORWARD_POINTER, IS_GLOBAL, IS_LOGICAL_POINTER,
    IS_NON_SEMANTIC, IS_TYPE, IS_VALUE, IS_WATCHED, LOOKS_AHEAD, RULE_CHECKS, RuleRow, TAKES_ANY_ID, TAKES_POINTERS,
    Validator, apply_rules, fail, note_unchecked, remember, row_for, turn_to,
)


cdef extern from * nogil:
    int rules_watched_use(Validator* v, uint64_t id, uint64_t word) except -1
    int rules_pointer_operand(Validator* v, uint64_t id) except -1
    int rules_pointer_result(Validator* v) except -1
    int rules_first_use(Validator* v, uint64_t variable) except -1
    int rules_extended_instruction(Validator* v, uint64_t imported) except -1


# Returns 1 if it has failed, or could not be judged because an operand has.
cdef inline int check_instruction(Validator* v, uint32_t index) except -1 nogil:
    cdef const uint32_t* instruction = turn_to(v, index)
    cdef const Entry* entry = find_opcode(v.opcode)
    cdef uint32_t errors = v.error_count
    if rarely(entry == NULL):
        return fail(v, "unknown-opcode: {0} is no opcode of SPIR-V", v.opcode, 0, 0)
    if not check_requirements(v, entry):
        errors = v.error_count  # A missing capability does not keep the result from being used.
        if not (_check_extended(v, instruction) if is_extended(v.opcode) else _check_core(v, entry)):
            return 0
    # What is wrong with a type or a constant is wrong with all that is made of it.
    if v.result and v.opcode != spv.OpFunction and (v.error_count != errors or v.function == 0 or _has_broken_type(v)):
        v.facts[v.result].flags |= IS_BROKEN
    return 1


cdef inline bint _has_broken_type(const Validator* v) noexcept nogil:
    return v.facts[v.result_type].flags & IS_BROKEN


cdef inline int _check_core(Validator* v, const Entry* entry) except -1 nogil:
    cdef const RuleRow* row = row_for(entry)
    if _check_ids(v, entry.result_at + 1, row.flags):
        return 1
    if rarely(row.check == 0):
        return note_unchecked(v, spv.Kind_Op, v.opcode)
    return RULE_CHECKS[row.check](v, v.operands, v.length)


cdef inline int _check_extended(Validator* v, const uint32_t* instruction) except -1 nogil:
    cdef const Fact* imported = v.facts + instruction[3]
    if imported.flags & IS_BROKEN:
        return 1
    if imported.opcode != spv.OpExtInstImport:
        return fail(v, "operand-type: the set is {0:what}, but it must be an OpExtInstImport", instruction[3], 0, 0)
    cdef const Entry* entry = find_entry(imported.link, instruction[4])
    if entry == NULL and not imported.flags & IS_NON_SEMANTIC:
        return fail(v, "unknown-opcode: the set {0:id} has no instruction {1}", instruction[3], instruction[4], 0)
    cdef uint32_t flags = row_for(entry).flags if entry else TAKES_ANY_ID | TAKES_POINTERS
    if imported.flags & IS_NON_SEMANTIC:
        flags = TAKES_ANY_ID | TAKES_POINTERS | (LOOKS_AHEAD if v.opcode != spv.OpExtInst else 0)
    elif row_for(entry).enum_word and check_enumerants(v):
        return 1
    if _check_ids(v, 5, flags) or rules_extended_instruction(v, instruction[3]):
        return 1
    if entry == NULL:
        if not remember(v, 0, spv.Kind_Unknown, instruction[3], 1):
            fail(v, "unchecked: spvfast has no rules for instruction {1} of {0:id}", instruction[3], instruction[4], 0)
        return 0
    if v.length - 5 < _required_operands(entry):
        return fail(v, "operand-count: it needs at least {0} operands", _required_operands(entry), 0, 0)
    return apply_rules(v, imported.link, instruction[4], 4)


# The decoder does not count those of non-semantic instructions.
cdef inline uint32_t _required_operands(const Entry* entry) noexcept nogil:
    cdef uint32_t count = 0
    while not RULES[entry.rules + count].optional:
        count += 1
    return count


# Most operands are values from the same block or constants, and pass with one test.
cdef inline int _check_ids(Validator* v, uint32_t first, uint32_t flags) except -1 nogil:
    cdef const uint32_t* words = v.operands
    cdef const uint8_t* marks = marks_of(v.stream, words)
    cdef uint32_t word, wanted = IS_DEFINED if flags & TAKES_ANY_ID else IS_VALUE
    cdef uint32_t telling = wanted | IS_BROKEN | IS_WATCHED | IS_GLOBAL
    cdef uint32_t block_at = v.block_at, passed = v.here - block_at, globals_end = min(v.globals_end, v.here)
    cdef const Fact* fact
    cdef int outcome = 0
    telling |= 0 if flags & TAKES_POINTERS else IS_LOGICAL_POINTER
    for word in range(first, v.length):
        if marks[word]:
            fact = v.facts + words[word]
            if ((fact.flags & telling) != wanted) | ((fact.at - block_at >= passed) & (fact.at >= globals_end)):
                outcome |= _check_use(v, word, flags)
    return outcome or (v.result_type and _check_result(v, flags))


cdef inline int _check_result(Validator* v, uint32_t flags) except -1 nogil:
    cdef const Fact* type = v.facts + v.result_type
    cdef Fact* result = v.facts + v.result
    if rarely((type.flags & (IS_TYPE | IS_BROKEN | IS_WATCHED)) != IS_TYPE or type.at > v.here):
        if _check_use(v, 1, TAKES_ANY_ID | TAKES_POINTERS):
            return 1
        if not type.flags & IS_TYPE:
            return fail(v, "result-type: the result type is {0:what}, but it must be a type", v.result_type, 0, 0)
    if rarely(v.forms[type.form].traits & HOLDS_LIMITED):
        result.flags |= IS_WATCHED
    return rules_pointer_result(v) if result.flags & IS_LOGICAL_POINTER and not flags & GIVES_POINTER else 0


cdef inline int _check_use(Validator* v, uint32_t word, uint32_t flags) except -1 nogil:
    cdef uint32_t id = v.operands[word]
    cdef Fact* fact = v.facts + id
    if fact.flags & IS_BROKEN:
        return 1
    if not fact.flags & IS_DEFINED:
        fact.flags |= IS_BROKEN
        return fail(v, "undefined-id: nothing defines {0:id}", id, 0, 0)
    if not flags & TAKES_ANY_ID and not fact.flags & IS_VALUE and fact.opcode != spv.OpAliasScopeListDeclINTEL:
        return fail(v, "operand-type: an operand is {0:what}, but it must be a value", id, 0, 0)
    if fact.at >= v.here and not _may_come_later(v, fact, flags):
        return fail(v, "forward-reference: {0:id} is used before it is defined", id, 0, 0)
    if v.function and fact.opcode != spv.OpFunction and _check_use_in_function(v, id, fact):
        return 1
    if fact.flags & IS_LOGICAL_POINTER and not flags & TAKES_POINTERS and rules_pointer_operand(v, id):
        return 1
    return rules_watched_use(v, id, word) if fact.flags & IS_WATCHED else 0


cdef inline bint _may_come_later(const Validator* v, const Fact* fact, uint32_t flags) noexcept nogil:
    if flags & LOOKS_AHEAD:
        return True
    if fact.opcode in (spv.OpLabel, spv.OpFunction):
        return not is_extended(v.opcode)
    return fact.flags & IS_FORWARD_POINTER and is_type(v.opcode)


cdef inline int _check_use_in_function(Validator* v, uint32_t id, Fact* fact) except -1 nogil:
    cdef uint32_t holder, index = v.stream.definitions[id] - 1
    if fact.flags & IS_GLOBAL and v.last_users[index] != v.function_number + 1:
        v.last_users[index] = v.function_number + 1
        put_word(&v.used_globals, index)
        if rules_first_use(v, id):
            fact.flags |= IS_BROKEN
            return 1
    if index < v.globals_stop:
        return 0
    if not v.flow.function.start <= index < v.flow.function.stop:
        if function_holding(&v.functions, index) == NO_NODE:
            return 0
        return fail(v, "other-function: {0:id} belongs to another function", id, 0, 0)
    holder = block_holding(&v.flow, index)
    if holder in (NO_NODE, 0) or v.block in (NO_NODE, holder) or fact.opcode == spv.OpLabel or v.opcode == spv.OpPhi:
        return 0
    if not dominates(&v.dominators, holder, v.block):
        return fail(
            v, "dominance: {0:id} is defined in block {1:id}, but a path to this block goes around that one", id,
            label_of(v, holder), 0,
        )
    return 0

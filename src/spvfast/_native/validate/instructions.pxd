# The checks of one instruction: its requirements, that its operands are defined where it stands, and its own rules.

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.cfg cimport block_holding
from spvfast._native.analysis.dominators cimport dominates
from spvfast._native.analysis.functions cimport function_holding
from spvfast._native.analysis.graph cimport NO_NODE
from spvfast._native.base.buffer cimport put_word
from spvfast._native.base.hints cimport RarelyCalled, rarely
from spvfast._native.binary.stream cimport length_of, opcode_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport Entry, RULES, find_entry
from spvfast._native.grammar.traits cimport is_branch, is_extended, is_merge, is_type
from spvfast._native.validate.control_flow cimport check_phi, label_of
from spvfast._native.validate.requirements cimport check_enumerants, check_requirements, has_cleared_enumerant
from spvfast._native.validate.state cimport (
    Fact, GIVES_POINTER, HOLDS_LIMITED, IS_BROKEN, IS_DEFINED, IS_FORWARD_POINTER, IS_GLOBAL, IS_LOGICAL_POINTER,
    IS_NON_SEMANTIC, IS_ROUTINE, IS_TYPE, IS_VALUE, IS_WATCHED, LOOKS_AHEAD, OpcodeRow, POINTER_TYPE_PERMIT,
    RULE_CHECKS, RuleRow, TAKES_ANY_ID, TAKES_POINTERS, TYPE_PERMIT, Validator, add_flags, apply_rules, fail, form_at,
    note_unchecked, remember, row_for, row_of_opcode, turn_with,
)
from spvfast._native.validate.survey cimport is_logical_pointer


cdef extern from * nogil:
    int rules_watched_use(Validator* v, uint64_t id, uint64_t word) except -1
    int rules_pointer_operand(Validator* v, uint64_t id) except -1
    int rules_pointer_result(Validator* v) except -1
    int rules_first_use(Validator* v, uint64_t variable) except -1
    int rules_extended_instruction(Validator* v, uint64_t imported) except -1


# Check the instructions in range(start, stop). Their results may be used freely before the index `usable_until`.
# Returns 1 if a branch or a merge instruction among them has failed.
cdef inline int check_instructions(Validator* v, uint32_t start, uint32_t stop, uint32_t usable_until) except -1 nogil:
    cdef const uint32_t* words = v.stream.words
    cdef const uint32_t* offsets = v.stream.offsets
    cdef const uint32_t* instruction
    cdef const OpcodeRow* row
    cdef uint32_t index
    cdef int outcome = 0
    v.usable_until = usable_until
    for index in range(start, stop):
        instruction = words + offsets[index]
        row = row_of_opcode(opcode_of(instruction))
        turn_with(v, index, offsets[index], instruction, row)
        v.error_mark = v.error_count
        if _is_plain(v, instruction, row):
            if rarely(RULE_CHECKS[row.rules.check](v, instruction, length_of(instruction))):
                outcome |= _note_failure(v)
                continue
        elif _check_fully(v, row):
            outcome |= _note_failure(v)
            continue
        _give_permit(v, v.result, usable_until)
    return outcome


# Whether only its own rules are left to check. That holds for most instructions.
cdef inline bint _is_plain(const Validator* v, const uint32_t* instruction, const OpcodeRow* row) noexcept nogil:
    cdef uint32_t flags = row.rules.flags
    if v.cleared[row.entry] != IS_ROUTINE:
        return False
    if row.rules.enum_word - 1U < length_of(instruction) - 1 and not has_cleared_enumerant(v, &row.rules):
        return False
    return _has_plain_type(v, flags) and _has_permits(v, instruction, row.result_at + 1, flags)


cdef inline bint _has_plain_type(const Validator* v, uint32_t flags) noexcept nogil:
    return v.permits[v.result_type] >= (POINTER_TYPE_PERMIT if flags & GIVES_POINTER else TYPE_PERMIT)


cdef inline bint _has_permits(
    const Validator* v, const uint32_t* instruction, uint32_t first, uint32_t flags
) noexcept nogil:
    cdef const uint8_t* marks = v.stream.mask + v.here
    cdef const uint32_t* permits = v.permits
    cdef uint32_t permit, least = UINT32_MAX, shared = UINT32_MAX
    cdef size_t word, at, last = length_of(instruction) - 1
    if first > last:
        return True
    for word in range(3):  # Most have no more, and a loop of a fixed length is never mispredicted.
        at = min(first + word, last)
        permit = permits[instruction[at] & (0U - marks[at])]
        least, shared = min(least, permit), shared & permit
    for at in range(first + 3, last + 1):
        permit = permits[instruction[at] & (0U - marks[at])]
        least, shared = min(least, permit), shared & permit
    # The two low bits of a permit say that the id needs neither of these two flags.
    return (least >> 2 > v.index) & ((shared | flags) & 3 == 3)


cdef inline void _give_permit(Validator* v, uint32_t id, uint32_t until) noexcept nogil:
    cdef uint32_t flags = v.facts[id].flags
    if flags & (IS_WATCHED | IS_BROKEN) or (flags & IS_GLOBAL and not v.function):
        return
    if flags & IS_TYPE and not form_at(v, id).traits & HOLDS_LIMITED:
        v.permits[id] = POINTER_TYPE_PERMIT if is_logical_pointer(v, form_at(v, id)) else TYPE_PERMIT
    else:
        v.permits[id] = until << 2 | ((flags ^ IS_LOGICAL_POINTER) & 3)
        v.permits[0] = UINT32_MAX  # That is faster than asking whether there is a result.


# What is wrong with a type or a constant is wrong with all that is made of it.
cdef inline RarelyCalled _note_failure(Validator* v) noexcept nogil:
    if v.result and v.opcode != spv.OpFunction and (
        v.error_count != v.error_mark or v.function == 0 or v.facts[v.result_type].flags & IS_BROKEN
    ):
        add_flags(v, v.result, IS_BROKEN)
    return is_branch(v.opcode) or is_merge(v.opcode)


# Returns 1 if it has failed, or could not be judged because an operand has.
cdef inline int _check_fully(Validator* v, const OpcodeRow* opcode) except -1 nogil:
    cdef const RuleRow* row = &opcode.rules
    if rarely(opcode.entry == 0):
        return fail(v, "unknown-opcode: {0} is no opcode of SPIR-V", v.opcode, 0, 0)
    if check_requirements(v, opcode):
        return 1
    v.error_mark = v.error_count  # A missing capability does not keep the result from being used.
    if is_extended(v.opcode):
        return _check_extended(v, v.operands)
    if _check_ids(v, opcode.result_at + 1, row.flags):
        return 1
    if rarely(row.check == 0):
        return note_unchecked(v, spv.Kind_Op, v.opcode)
    return RULE_CHECKS[row.check](v, v.operands, v.length) or (v.opcode == spv.OpPhi and check_phi(v))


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


cdef inline int _check_ids(Validator* v, uint32_t first, uint32_t flags) except -1 nogil:
    cdef const uint8_t* marks = v.stream.mask + v.here
    cdef uint32_t word, permit
    cdef int outcome = 0
    for word in range(first, v.length):
        permit = v.permits[v.operands[word] & (0U - marks[word])]
        if (permit >> 2 <= v.index) | ((permit | flags) & 3 != 3):
            outcome |= _check_use(v, word, flags)
    return outcome or (not _has_plain_type(v, flags) and _check_result(v, flags))


cdef inline int _check_result(Validator* v, uint32_t flags) except -1 nogil:
    cdef const Fact* type = v.facts + v.result_type
    if _check_use(v, 1, TAKES_ANY_ID | TAKES_POINTERS):
        return 1
    if not type.flags & IS_TYPE:
        return fail(v, "result-type: the result type is {0:what}, but it must be a type", v.result_type, 0, 0)
    if v.forms[type.form].traits & HOLDS_LIMITED:
        add_flags(v, v.result, IS_WATCHED)
    return rules_pointer_result(v) if v.facts[v.result].flags & IS_LOGICAL_POINTER and not flags & GIVES_POINTER else 0


cdef inline int _check_use(Validator* v, uint32_t word, uint32_t flags) except -1 nogil:
    cdef uint32_t id = v.operands[word]
    cdef Fact* fact = v.facts + id
    if fact.flags & IS_BROKEN:
        return 1
    if not fact.flags & IS_DEFINED:
        fact.flags |= IS_BROKEN
        # An instruction that the grammar does not explain may define it, and has a finding of its own.
        return v.has_opaque_words or fail(v, "undefined-id: nothing defines {0:id}", id, 0, 0)
    if not flags & TAKES_ANY_ID and not fact.flags & IS_VALUE and fact.opcode != spv.OpAliasScopeListDeclINTEL:
        return fail(v, "operand-type: an operand is {0:what}, but it must be a value", id, 0, 0)
    if fact.at >= v.here and not _may_come_later(v, fact, flags):
        add_flags(v, id, IS_BROKEN)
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
        _give_permit(v, id, v.flow.function.stop)
        put_word(&v.used_globals, index)
        if rules_first_use(v, id):
            add_flags(v, id, IS_BROKEN)
            return 1
    if index < v.globals_stop:
        return 0
    if not v.flow.function.start <= index < v.flow.function.stop:
        if function_holding(&v.functions, index) == NO_NODE:
            return 0
        return fail(v, "other-function: {0:id} belongs to another function", id, 0, 0)
    holder = block_holding(&v.flow, index) if v.has_branches else 0
    if holder in (NO_NODE, 0) or v.block == holder or fact.opcode == spv.OpLabel or v.opcode == spv.OpPhi:
        return 0
    if not dominates(&v.dominators, holder, v.block):
        return fail(
            v, "dominance: {0:id} is defined in block {1:id}, but a path to this block goes around that one", id,
            label_of(v, holder), 0,
        )
    _give_permit(v, id, v.usable_until)
    return 0

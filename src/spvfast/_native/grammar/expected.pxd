# Which operand comes next in an instruction. Reading words and reading text both follow the grammar through this.

from libc.stdint cimport uint32_t

from spvfast._native.grammar.enums cimport Kind_End
from spvfast._native.grammar.tables cimport RULES, TABLES, Category_BitEnum, Entry, Rule, find_entry


cdef struct Expected:
    const Rule* rule
    const Rule* resume  # While parameters are read: the instruction's own next rule. Else NULL.
    uint32_t mask_kind
    uint32_t mask_bits  # The bits of that mask whose parameters are still to come.
    bint lost           # An unknown enumerant came, so nobody knows what follows.


cdef inline void expect(Expected* expected, const Rule* rules) noexcept nogil:
    expected.rule = rules
    expected.resume = NULL
    expected.mask_kind = expected.mask_bits = 0
    expected.lost = False


cdef inline void lose_track(Expected* expected) noexcept nogil:
    expect(expected, RULES)
    expected.lost = True


# The rule for the next operand; its kind is Kind_End if none may follow.
cdef inline const Rule* peek(Expected* expected) noexcept nogil:
    cdef const Entry* entry
    cdef uint32_t bit
    while expected.rule.kind == Kind_End and expected.resume != NULL:
        if expected.mask_bits == 0:
            expected.rule = expected.resume
            expected.resume = NULL
            break
        bit = expected.mask_bits & (0 - expected.mask_bits)
        expected.mask_bits ^= bit
        entry = find_entry(expected.mask_kind, bit)
        if entry == NULL:
            lose_track(expected)
        else:
            expected.rule = &RULES[entry.rules]
    return expected.rule


# Move past the rule that `peek` gave.
cdef inline void advance(Expected* expected) noexcept nogil:
    expected.rule += expected.rule.step


# After advancing past an enum operand: put the parameters that its value calls for next in line.
cdef inline void expect_parameters(Expected* expected, uint32_t kind, uint32_t value) noexcept nogil:
    cdef const Entry* entry
    if not TABLES[kind].has_parameters:
        return
    expected.resume = expected.rule
    if TABLES[kind].category == Category_BitEnum:
        expected.rule = RULES
        expected.mask_kind = kind
        expected.mask_bits = value
        return
    entry = find_entry(kind, value)
    if entry == NULL:
        lose_track(expected)
    else:
        expected.rule = &RULES[entry.rules]

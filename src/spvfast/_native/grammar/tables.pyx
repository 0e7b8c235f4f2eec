"""The one copy of the grammar's tables."""

from libc.string cimport strcmp, strlen

from spvfast._native.grammar.enums cimport ALIAS_COUNT, EXTENSION_LIMIT, Kind_Count, Kind_End, Kind_Unknown

from spvfast.errors import LimitError


cdef extern from "spirv_grammar.h":
    const Rule* STORED_RULES
    const Entry* STORED_ENTRIES
    const Kind* STORED_TABLES
    const Alias* STORED_ALIASES
    const Traits* STORED_TRAITS
    const uint16_t* STORED_DIRECT
    const uint16_t* STORED_REQUIREMENTS
    const uint8_t* STORED_SET_KINDS
    const Shape* STORED_SHAPES
    const uint16_t* STORED_SHAPE_OFFSETS
    const uint8_t STORED_TAIL_WORDS[][SHORT_VALUES]
    const char* const* STORED_EXTENSION_NAMES
    const char* const* STORED_GENERATORS

RULES, ENTRIES, TABLES, ALIASES, TRAITS = STORED_RULES, STORED_ENTRIES, STORED_TABLES, STORED_ALIASES, STORED_TRAITS
DIRECT, REQUIREMENTS, SET_KINDS = STORED_DIRECT, STORED_REQUIREMENTS, STORED_SET_KINDS
SHAPES, SHAPE_OFFSETS, TAIL_WORDS = STORED_SHAPES, STORED_SHAPE_OFFSETS, <const uint8_t*>STORED_TAIL_WORDS
EXTENSION_NAMES, GENERATORS = STORED_EXTENSION_NAMES, STORED_GENERATORS


def enum_table(str name not None):
    """Whether the enum is a mask, its import name if it is an instruction set, and each spelling with its value."""
    cdef bytes wanted = name.encode()
    cdef uint32_t kind = 0, alias = 0
    cdef int entry
    cdef uint32_t alias_count = ALIAS_COUNT
    while strcmp(TABLES[kind].name, wanted) != 0:
        kind += 1
        if kind == Kind_Count:
            raise KeyError(name)
    while alias < alias_count and ALIASES[alias].entry < TABLES[kind].first:
        alias += 1
    entries = []
    for entry in range(TABLES[kind].first, TABLES[kind].first + TABLES[kind].count):
        entries.append((ENTRIES[entry].name.decode(), ENTRIES[entry].value))
        while alias < alias_count and ALIASES[alias].entry == entry:
            entries.append((ALIASES[alias].name.decode(), ENTRIES[entry].value))
            alias += 1
    return TABLES[kind].category == Category_BitEnum, TABLES[kind].import_name.decode(), entries


cdef str opcode_name(uint32_t opcode):
    cdef const Entry* entry = find_opcode(opcode)
    return entry.name.decode() if entry else f"opcode {opcode}"


cdef str enumerant_name(uint32_t kind, uint32_t value):
    cdef const Entry* entry = find_entry(kind, value)
    return entry.name.decode() if entry else str(value)


cdef int refuse_long_instruction(uint32_t opcode, size_t word_count) except -1 with gil:
    raise LimitError(f"{opcode_name(opcode)} would take {word_count:,} words, but an instruction holds at most 65,535")


cdef uint32_t find_extension(const char* name) noexcept nogil:
    cdef uint32_t middle, low = 1, high = EXTENSION_LIMIT
    cdef int order
    while low < high:
        middle = (low + high) // 2
        order = strcmp(EXTENSION_NAMES[middle], name)
        if order == 0:
            return middle
        if order < 0:
            low = middle + 1
        else:
            high = middle
    return 0


cdef uint32_t find_instruction_set(const char* name) noexcept nogil:
    cdef const uint8_t* kind = SET_KINDS
    cdef size_t length
    cdef const char* known
    while kind[0] != Kind_End:
        known = TABLES[kind[0]].import_name
        if known[0] == name[0]:
            length = strlen(known)
            if strncmp(name, known, length) == 0 and (name[length] == 0 or known[length - 1] == c"."):
                return kind[0]
        kind += 1
    return Kind_Unknown

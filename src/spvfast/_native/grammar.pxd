# The grammar as constant C tables, which setup.py writes from spvfast/grammar/grammar.json.

from libc.stdint cimport int8_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport strlen, strncmp

from spvfast._native.constants cimport (
    Kind_DebugInfo, Kind_End, Kind_IdMemorySemantics, Kind_IdResult, Kind_NonSemanticShaderDebugInfo,
    Kind_NonSemanticShaderDebugInfo100, Kind_Op, Kind_OpenCLDebugInfo100, Kind_Unknown,
)


cdef extern from "spirv_grammar.h" nogil:
    # One operand of an entry. A list of rules ends with Kind_End.
    ctypedef struct Rule:
        uint8_t kind
        uint8_t optional    # The instruction may end here.
        int8_t step         # To the next rule: 1, or 0 to repeat this one, or -1 to repeat a pair.

    # An opcode, an enumerant or an extended instruction.
    ctypedef struct Entry:
        const char* name
        uint32_t value
        uint16_t rules      # Where its operands start in RULES; 0 if it has none.
        uint8_t result_at   # Opcodes: the word of the result id, or 0. When it is 2, word 1 is the result type.
        uint8_t group       # Opcodes: a Class_ constant.

    # A kind of operand, with its entries if it has any: ENTRIES[first:first + count], sorted by value.
    ctypedef struct Table:
        const char* name
        const char* import_name     # Instruction sets only. If it ends in ".", any version may follow.
        uint16_t first
        uint16_t count
        uint16_t direct_first       # Values below direct_count find their entry through DIRECT.
        uint16_t direct_count
        uint8_t category
        uint8_t has_parameters      # Some entry has operands.

    ctypedef struct Alias:
        const char* name
        uint16_t entry
        uint8_t kind

    # What the decoder needs to mark an instruction of one opcode without reading its operands.
    ctypedef struct Shape:
        uint8_t mask[16]        # Which of the first `fixed` words are ids. After those, only extended operands are.
        uint64_t tally          # To be summed: the low half counts results, the high half debug instructions.
        uint16_t lengths        # A bit for each word count at which `mask` says it all.
        uint16_t rules          # The rule for the word after the fixed ones.
        int8_t result_bits      # All ones if there is a result id, else 0.
        uint8_t result_at
        uint8_t fixed
        uint8_t tail_kind       # That rule's kind if its operand alone decides the rest, else Kind_End.

    enum:
        Category_Plain
        Category_Opcodes
        Category_ValueEnum
        Category_BitEnum
        Category_InstructionSet

    enum:
        SHAPE_WORDS
        OPCODE_COUNT    # For tables by opcode, whose last entry is an unknown one that serves all higher ones.
        SHORT_VALUES
        ALIAS_COUNT
        GENERATOR_COUNT

    const Rule RULES[]
    const Entry ENTRIES[]
    const Table TABLES[]            # By Kind_ constant.
    const Alias ALIASES[]
    const uint16_t DIRECT[]
    const uint8_t SET_KINDS[]       # The kinds that are instruction sets, then Kind_End.
    const Shape SHAPES[]
    const uint16_t SHAPE_OFFSETS[]  # By any opcode, known or not: where its shape is in SHAPES, in bytes.
    # By kind and value: the words of an enumerant with its parameters if those are all one-word literals, or of an
    # extended instruction's number with its operands if those are all ids; else 0.
    const uint8_t TAIL_WORDS[][SHORT_VALUES]
    const char* GENERATORS[]        # By the high half of the generator word; "" if not registered.


cdef inline bint is_id_kind(uint32_t kind) noexcept nogil:
    return Kind_IdResult <= kind <= Kind_IdMemorySemantics


# The entry of this kind with this value, or NULL.
cdef inline const Entry* find_entry(uint32_t kind, uint32_t value) noexcept nogil:
    cdef const Table* table = &TABLES[kind]
    cdef uint32_t middle, low = table.first, high = table.first + table.count
    if value < table.direct_count:
        middle = DIRECT[table.direct_first + value]
        return &ENTRIES[middle] if middle else NULL
    while low < high:
        middle = (low + high) // 2
        if ENTRIES[middle].value == value:
            return &ENTRIES[middle]
        if ENTRIES[middle].value < value:
            low = middle + 1
        else:
            high = middle
    return NULL


cdef inline const Entry* find_opcode(uint32_t opcode) noexcept nogil:
    return find_entry(Kind_Op, opcode)


# The word that holds the opcode's result id; 0 if it has none or is unknown.
cdef inline uint32_t result_word(uint32_t opcode) noexcept nogil:
    return ENTRIES[DIRECT[opcode]].result_at if opcode < TABLES[Kind_Op].direct_count else 0


# The opcode's Class_ constant; Class_Exclude for many vendor opcodes, and for unknown ones.
cdef inline uint32_t group_of(uint32_t opcode) noexcept nogil:
    return ENTRIES[DIRECT[opcode]].group if opcode < TABLES[Kind_Op].direct_count else 0


# The kind whose entries are the instructions of the set imported under this name, or Kind_Unknown.
cdef inline uint32_t find_instruction_set(const char* name) noexcept nogil:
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


cdef inline bint is_non_semantic_set(const char* name) noexcept nogil:
    return strncmp(name, "NonSemantic.", 12) == 0


cdef inline bint is_debug_info_set(const char* name) noexcept nogil:
    return find_instruction_set(name) in (
        Kind_DebugInfo, Kind_OpenCLDebugInfo100, Kind_NonSemanticShaderDebugInfo100, Kind_NonSemanticShaderDebugInfo
    )

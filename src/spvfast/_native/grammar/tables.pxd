# The grammar as constant C tables. setup.py writes them from spvfast/grammar/grammar.json for tables.pyx.

from libc.stdint cimport int8_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport strncmp

from spvfast._native.grammar.enums cimport (
    CAPABILITY_COUNT, Kind_Capability, Kind_DebugInfo, Kind_IdMemorySemantics, Kind_IdResult,
    Kind_NonSemanticShaderDebugInfo, Kind_NonSemanticShaderDebugInfo100, Kind_Op, Kind_OpenCLDebugInfo100,
)


cdef extern from "spvfast/_native/grammar/records.h" nogil:
    # One operand of an entry. A list of rules ends with Kind_End.
    ctypedef struct Rule "GrammarRule":
        uint8_t kind
        uint8_t optional    # The instruction may end here.
        int8_t step         # To the next rule: 1, or 0 to repeat this one, or -1 to repeat a pair.

    # An opcode, an enumerant or an extended instruction.
    ctypedef struct Entry "GrammarEntry":
        const char* name
        uint32_t value
        uint16_t rules      # Where its operands start in RULES; 0 if it has none.
        uint8_t result_at   # Opcodes: the word of the result id, or 0. When it is 2, word 1 is the result type.
        uint8_t group       # Opcodes: a Class_ constant.
        # Lists in REQUIREMENTS. Any one member of a list will do. A capability's own list holds those that it implies.
        uint16_t capabilities
        uint16_t extensions
        uint8_t first_version   # The minor version that made it core, or NO_VERSION.
        uint8_t last_version    # The last that has it, or NO_VERSION if all later ones do.

    # What is asked of an opcode all the time. traits.pxd has the questions.
    ctypedef struct Traits "GrammarTraits":
        uint8_t result_at
        uint8_t group
        uint8_t section
        uint8_t flags

    # A kind of operand, with its entries if it has any: ENTRIES[first:first + count], sorted by value.
    ctypedef struct Kind "GrammarTable":
        const char* name
        const char* import_name     # Instruction sets only. If it ends in ".", any version may follow.
        uint16_t first
        uint16_t count
        uint16_t direct_first       # Values below direct_count find their entry through DIRECT.
        uint16_t direct_count
        uint8_t category
        uint8_t has_parameters      # Some entry has operands.

    ctypedef struct Alias "GrammarAlias":
        const char* name
        uint16_t entry
        uint8_t kind

    # What the decoder needs to mark an instruction of one opcode without reading its operands.
    ctypedef struct Shape "GrammarShape":
        uint8_t mask[16]        # Which of the first `fixed` words are ids. After those, only extended operands are.
        uint64_t tally          # To be summed: the low half counts results, the high half debug instructions.
        uint16_t lengths        # A bit for each word count at which `mask` says it all.
        uint16_t rules          # The rule for the word after the fixed ones.
        int8_t result_bits      # All ones if there is a result id, else 0.
        uint8_t result_at
        uint8_t fixed
        uint8_t tail_kind       # That rule's kind if its operand alone decides the rest, else Kind_End.


cdef enum:
    Category_Plain
    Category_Opcodes
    Category_ValueEnum
    Category_BitEnum
    Category_InstructionSet

cdef enum:
    SHAPE_WORDS = 16
    SHORT_VALUES = 256
    NO_VERSION = 255


cdef const Rule* RULES
cdef const Entry* ENTRIES
cdef const Kind* TABLES             # By Kind_ constant.
cdef const Alias* ALIASES
cdef const Traits* TRAITS           # OPCODE_COUNT of them. The last is unknown, and serves all higher opcodes.
cdef const uint16_t* DIRECT
cdef const uint16_t* REQUIREMENTS   # Each list has its length first, then capabilities or SPV_ constants.
cdef const char* const* EXTENSION_NAMES     # By SPV_ constant, which is their alphabetical order.
cdef const uint8_t* SET_KINDS       # The kinds that are instruction sets, then Kind_End.
cdef const Shape* SHAPES
cdef const uint16_t* SHAPE_OFFSETS  # By any opcode, known or not: where its shape is in SHAPES, in bytes.
# By SHORT_VALUES * kind + value: the words of an enumerant with its parameters if those are all one-word literals, or
# of an extended instruction's number with its operands if those are all ids; else 0.
cdef const uint8_t* TAIL_WORDS
cdef const char* const* GENERATORS  # By the high half of the generator word; "" if not registered.


# For messages: the grammar's name, or else the number.
cdef str opcode_name(uint32_t opcode)
cdef str enumerant_name(uint32_t kind, uint32_t value)

cdef int refuse_long_instruction(uint32_t opcode, size_t word_count) except -1 nogil

# The extension's SPV_ constant, or 0 if no entry of the grammar names it.
cdef uint32_t find_extension(const char* name) noexcept nogil

# The kind whose entries are the instructions of the set imported under this name, or Kind_Unknown.
cdef uint32_t find_instruction_set(const char* name) noexcept nogil


cdef inline bint is_id_kind(uint32_t kind) noexcept nogil:
    return Kind_IdResult <= kind <= Kind_IdMemorySemantics


# The entry of this kind with this value, or NULL.
cdef inline const Entry* find_entry(uint32_t kind, uint32_t value) noexcept nogil:
    cdef const Kind* table = &TABLES[kind]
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


# A capability's number in range(CAPABILITY_COUNT), for a set of them; CAPABILITY_COUNT if the grammar lacks it.
cdef inline uint32_t capability_number(uint32_t capability) noexcept nogil:
    cdef const Entry* entry = find_entry(Kind_Capability, capability)
    return <uint32_t>(entry - ENTRIES) - TABLES[Kind_Capability].first if entry else <uint32_t>CAPABILITY_COUNT


cdef inline bint is_non_semantic_set(const char* name) noexcept nogil:
    return strncmp(name, "NonSemantic.", 12) == 0


cdef inline bint is_debug_info_set(const char* name) noexcept nogil:
    return find_instruction_set(name) in (
        Kind_DebugInfo, Kind_OpenCLDebugInfo100, Kind_NonSemanticShaderDebugInfo100, Kind_NonSemanticShaderDebugInfo
    )

# What the validator knows while it runs, and how a check reports a finding.
#
# A check returns 0 if all is well and 1 once it has reported. The result of an instruction that has failed is marked
# IS_BROKEN, and instructions that use it are not checked, so that one cause gives one finding.

from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset, strncmp

from spvfast._native.analysis.cfg cimport FunctionFlow
from spvfast._native.analysis.decorations cimport Decorations, Subject
from spvfast._native.analysis.dominators cimport Dominators
from spvfast._native.analysis.features cimport Features
from spvfast._native.analysis.functions cimport Functions
from spvfast._native.base.buffer cimport WordBuffer, append
from spvfast._native.base.hints cimport RarelyCalled
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, mix, next_slot
from spvfast._native.binary.stream cimport Stream, instruction_at, opcode_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport ENTRIES, Entry, find_entry
from spvfast._native.validate.settings cimport Settings


# The rule files, as scripts/codegen/rules compiles them.
cdef extern from "validation_rules.h" nogil:
    # What the rule files say about one entry of the grammar.
    ctypedef struct RuleRow:
        uint16_t check      # Its function in RULE_CHECKS, or 0 if there is no rule for it.
        uint8_t flags
        uint8_t enum_word   # Where its first operand of an enum kind is, or 0.
        uint8_t enum_kind

    # All that the walk asks of an opcode, in one place. All is 0 for an unknown one.
    ctypedef struct OpcodeRow:
        RuleRow rules
        uint16_t entry
        uint8_t result_at
        uint8_t role

    ctypedef int (*RuleCheck)(void* v, const uint32_t* words, uint32_t count) except -1 nogil
    const RuleRow* RULE_ROWS    # In the order of ENTRIES.
    const RuleCheck* RULE_CHECKS
    const OpcodeRow* OPCODE_ROWS
    const uint8_t* ALWAYS_CLEARED   # How `cleared` starts: with the entries that every module may use.


# The flags of a row.
cdef enum:
    TAKES_ANY_ID = 1 << 0       # Some operands are types, labels or the like.
    TAKES_POINTERS = 1 << 1
    GIVES_POINTER = 1 << 2
    LOOKS_AHEAD = 1 << 3        # Its operands may be defined later.
    HAS_MANY_ENUMS = 1 << 4

# The roles of opcodes.
cdef enum:
    HAS_OWN_PLACE = 0
    FILLS_BLOCK = 1             # It may stand anywhere in a block after the phis, and does not end it.

# The flags of a fact. vocabulary.rules has more.
cdef enum:
    IS_VALUE = 1 << 0
    IS_LOGICAL_POINTER = 1 << 1
    IS_TYPE = 1 << 2
    IS_CONSTANT = 1 << 3
    IS_GLOBAL = 1 << 4          # A variable outside functions.
    IS_DEFINED = 1 << 5
    IS_FORWARD_POINTER = 1 << 6
    IS_NON_SEMANTIC = 1 << 7    # An import.
    IS_DECORATED = 1 << 8       # It, or one of its members.
    IS_WATCHED = 1 << 9         # `watched_use` has rules for its uses.
    IS_BROKEN = 1 << 10
    HAS_ONE_BLOCK = 1 << 11
    IS_OUT_OF_ORDER = 1 << 12   # A function whose parts do not stand as they must.

cdef enum:
    HOLDS_LIMITED = 1 << 0      # A trait of types. vocabulary.rules has the others.
    IEEE = 65535                # In place of an FPEncoding.
    NO_STORAGE = 65535
    STAGE_BITS = 20             # Above a function's stages are the circumstances that the rules give an entry point.
    RECONVERGES_MAXIMALLY = 1 << 20
    IS_ROUTINE = 2              # In `cleared`: the opcode needs nothing but permits and its own rules.
    MOST_INSTRUCTIONS = 1 << 29
    REGISTER_COUNT = 24
    MOST_FINDINGS = 1000


cdef extern from *:
    # The permits of types that a result may have without a closer look; the second only with GIVES_POINTER.
    const uint32_t TYPE_PERMIT "(UINT32_MAX - 1)"
    const uint32_t POINTER_TYPE_PERMIT "(UINT32_MAX - 5)"


# What is known of an id. All is 0 for one that nothing defines.
cdef struct Fact:
    uint32_t at         # The word at which its instruction starts.
    uint32_t form       # The form of its type, or its own if it is a type.
    uint32_t link       # The rules keep what they like here. For an import it is the kind that lists its instructions.
    uint16_t opcode
    uint16_t flags


# What is known of a type.
cdef struct Form:
    uint64_t likeness       # A hash that types share if they match logically.
    uint32_t id
    uint32_t element        # The type of its parts, or the one that it points to.
    uint32_t innermost      # What is left when all arrays are taken away.
    uint32_t scalar         # The type of its components, if it is a scalar, a vector or a matrix.
    uint32_t count          # Of its parts; 1 for a scalar, and 0 if a specialization constant decides.
    uint32_t traits
    uint16_t storage_class  # NO_STORAGE unless it is a pointer.
    uint16_t opcode
    uint16_t width
    uint16_t encoding
    uint8_t scalar_opcode
    uint8_t is_signed
    uint16_t[3] phases      # By LayoutRules: a bit for each offset, modulo 16, at which it is laid out by those rules.


cdef struct Finding:
    const char* text    # "rule VUID: message", with a place such as {0:id} for each argument.
    uint32_t index      # The instruction, or NO_NODE for the module as a whole.
    uint32_t is_error
    uint64_t[5] arguments


cdef struct Key:
    uint64_t a, b
    uint32_t tag, value


cdef struct Validator "Validator":
    const Stream* stream
    const Settings* settings
    Scratch* scratch
    Fact* facts                 # By id. There is a spare one before the first.
    # By id: 4 times the index before which it may be used without a closer look, plus 1 if it is a value and 2 if it
    # is no logical pointer. 0 if every use needs that look.
    uint32_t* permits
    size_t id_mask              # `facts` has a power of two of entries, so any number finds some fact.
    Form* forms                 # Form 0 is that of an id without a type.
    uint32_t form_count
    # The instruction at hand.
    uint32_t index
    uint32_t here               # Its first word.
    uint32_t opcode             # Within OpSpecConstantOp it is the embedded one.
    uint32_t result, result_type
    const uint32_t* operands    # The words that the rules at hand count from.
    uint32_t length
    # Where it stands.
    uint32_t function           # An id, or 0.
    uint32_t function_number
    uint32_t stages             # The stages and circumstances of all entry points that lead to the function.
    uint32_t block
    uint32_t usable_until       # The index up to which what is defined here may be used.
    uint32_t* phi_stamps        # Per block.
    uint32_t block_at           # The word at which the block starts.
    FunctionFlow flow           # In a function of one block, only its `function` is set.
    bint has_branches
    Dominators dominators
    # The module.
    uint32_t addressing_model, memory_model
    bint has_entry_point, has_graph_entry_point, has_calls, has_opaque_words
    uint32_t declarations       # The index of the first instruction after the annotations,
    uint32_t globals_stop       # and of the first after the globals.
    Functions functions
    uint32_t* function_stages
    Decorations decorations
    uint64_t recent_id          # Rules ask about one id several times in a row, so its subject is kept.
    const Subject* recent_subject
    uint32_t* last_users        # Per global instruction: 1 + the number of the last function that has used it.
    WordBuffer used_globals     # Their indices, for one function after another.
    uint32_t* used_starts       # Per function: where its part of that list starts.
    WordBuffer line_lengths
    Table key_table
    WordBuffer keys
    WordBuffer findings
    uint32_t error_count
    uint32_t error_mark         # What that count was before the instruction at hand.
    int64_t steps_left
    uint64_t[REGISTER_COUNT] registers
    Features features
    uint8_t[spv.ENTRY_LIMIT] cleared    # By entry of the grammar: 0 until its requirements have been looked at.


cdef inline Fact* fact_of(const Validator* v, uint64_t id) noexcept nogil:
    return v.facts + (id & v.id_mask)


cdef inline Form* form_at(const Validator* v, uint64_t id) noexcept nogil:
    return v.forms + fact_of(v, id).form


cdef inline const RuleRow* row_for(const Entry* entry) noexcept nogil:
    return RULE_ROWS + (entry - ENTRIES)


cdef inline const OpcodeRow* row_of_opcode(uint32_t opcode) noexcept nogil:
    return OPCODE_ROWS + min(opcode, <uint32_t>(spv.OPCODE_COUNT - 1))


cdef inline bint has_option(const Validator* v, uint32_t option) noexcept nogil:
    return v.settings.options & option != 0


# Make this the instruction at hand, and return its words.
cdef inline const uint32_t* turn_to(Validator* v, uint32_t index) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(v.stream, index)
    turn_with(v, index, v.stream.offsets[index], instruction, row_of_opcode(opcode_of(instruction)))
    return instruction


cdef inline void turn_with(
    Validator* v, uint32_t index, uint32_t here, const uint32_t* instruction, const OpcodeRow* row
) noexcept nogil:
    cdef uint32_t first = instruction[0], word = row.result_at
    cdef uint32_t result = instruction[word] & (0U - (word != 0)), type = instruction[word >> 1] & (0U - (word >> 1))
    v.index, v.here, v.opcode, v.length = index, here, first & 0xFFFF, first >> 16
    v.operands, v.result, v.result_type = instruction, result, type


cdef inline void add_flags(Validator* v, uint32_t id, uint32_t flags) noexcept nogil:
    v.facts[id].flags |= flags
    if flags & (IS_WATCHED | IS_BROKEN):
        v.permits[id] = 0


cdef inline size_t finding_count(const WordBuffer* findings) noexcept nogil:
    return findings.count // (sizeof(Finding) // 4)


cdef inline RarelyCalled add_finding "add_finding"(
    Validator* v, const char* text, const uint64_t* arguments, uint32_t count
) except -1 nogil:
    cdef bint is_error = strncmp(text, "unchecked", 9) != 0
    cdef Finding* finding
    v.error_count += is_error
    if v.error_count <= MOST_FINDINGS or not is_error:
        finding = <Finding*>memset(append(&v.findings, sizeof(Finding) // 4), 0, sizeof(Finding))
        finding.text, finding.index, finding.is_error = text, v.index, is_error
        memcpy(finding.arguments, arguments, 8 * count)
    return 1


cdef inline RarelyCalled fail(Validator* v, const char* text, uint64_t a, uint64_t b, uint64_t c) except -1 nogil:
    cdef uint64_t[3] arguments = [a, b, c]
    return add_finding(v, text, arguments, 3)


# The same at another instruction than the one at hand.
cdef inline RarelyCalled fail_at(
    Validator* v, uint32_t index, const char* text, uint64_t a, uint64_t b
) except -1 nogil:
    v.index = index
    return fail(v, text, a, b, 0)


# Count work that the module's size does not bound by itself, such as a group's decorations for each of its targets.
cdef inline int spend(Validator* v, uint64_t steps) except -1 nogil:
    v.steps_left -= <int64_t>steps
    return _give_up() if v.steps_left < 0 else 0


cdef inline RarelyCalled _give_up() except -1 nogil:
    with gil:
        from spvfast.errors import LimitError
        raise LimitError("validating this module takes more steps than its size allows: 100 per word, and 20 million")


# Keep a value other than 0 under a key, and return the one that it had.
cdef inline int64_t remember "remember"(
    Validator* v, uint32_t tag, uint64_t a, uint64_t b, uint32_t value
) except -1 nogil:
    cdef uint32_t old, hash = _hash_of_key(tag, a, b)
    cdef Slot* slot = _slot_of_key(v, hash, tag, a, b)
    if slot.value:
        old, _key_in(v, slot).value = _key_in(v, slot).value, value
        return old
    (<Key*>append(&v.keys, sizeof(Key) // 4))[0] = Key(a, b, tag, value)
    fill_slot(&v.key_table, slot, hash, <uint32_t>(v.keys.count // (sizeof(Key) // 4)))
    return 0


cdef inline uint64_t ask_recall "ask_recall"(Validator* v, uint64_t tag, uint64_t a, uint64_t b) noexcept nogil:
    cdef Slot* slot = _slot_of_key(v, _hash_of_key(<uint32_t>tag, a, b), <uint32_t>tag, a, b)
    return _key_in(v, slot).value if slot.value else 0


cdef inline uint32_t _hash_of_key(uint32_t tag, uint64_t a, uint64_t b) noexcept nogil:
    return <uint32_t>mix(a * 0x9E3779B97F4A7C15ULL + tag, b)


cdef inline Key* _key_in(const Validator* v, const Slot* slot) noexcept nogil:
    return <Key*>v.keys.words + (slot.value - 1)


cdef inline Slot* _slot_of_key(const Validator* v, uint32_t hash, uint32_t tag, uint64_t a, uint64_t b) noexcept nogil:
    cdef Slot* slot = first_slot(&v.key_table, hash)
    while slot.value and not (_key_in(v, slot).tag == tag and _key_in(v, slot).a == a and _key_in(v, slot).b == b):
        slot = next_slot(&v.key_table, slot, hash)
    return slot


# Apply the rules of an enumerant, or of an embedded or extended instruction. Its operands follow this word of the
# operands at hand.
cdef inline int apply_rules "apply_rules"(Validator* v, uint32_t kind, uint32_t value, uint32_t word) except -1 nogil:
    cdef const Entry* entry = find_entry(kind, value)
    if entry == NULL:
        return 0  # requirements.pxd reports it.
    if row_for(entry).check == 0:
        return note_unchecked(v, kind, value)
    cdef const uint32_t* operands = v.operands
    cdef uint32_t length = v.length, opcode = v.opcode
    v.operands, v.length = operands + word, length - word
    if kind == spv.Kind_Op:
        v.opcode = value
    cdef int outcome = RULE_CHECKS[row_for(entry).check](v, v.operands, v.length)
    v.operands, v.length, v.opcode = operands, length, opcode
    return outcome


# Say, once for each, that there is no rule for this entry of the grammar.
cdef inline RarelyCalled note_unchecked(Validator* v, uint32_t kind, uint32_t value) except -1 nogil:
    if not remember(v, 0, kind, value, 1):
        fail(v, "unchecked: spvfast has no rules for {0:entry}", <uint64_t>kind << 32 | value, 0, 0)
    return 0

# What kind of instruction an opcode is. Each question takes any number; scripts/codegen/traits.py has the answers.

from libc.stdint cimport uint32_t

from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport TRAITS, Traits


cdef inline const Traits* _traits(uint32_t opcode) noexcept nogil:
    return &TRAITS[min(opcode, <uint32_t>(spv.OPCODE_COUNT - 1))]


cdef inline bint is_known(uint32_t opcode) noexcept nogil:
    return _traits(opcode).flags & spv.Trait_IS_KNOWN != 0


# The word that holds the opcode's result id; 0 if it has none or is unknown.
cdef inline uint32_t result_word(uint32_t opcode) noexcept nogil:
    return _traits(opcode).result_at


# The opcode's Class_ constant; Class_Exclude for many vendor opcodes, and for unknown ones.
cdef inline uint32_t group_of(uint32_t opcode) noexcept nogil:
    return _traits(opcode).group


# Where it belongs in the logical layout. A function counts as a definition, and a variable as a global.
cdef inline uint32_t section_of_opcode(uint32_t opcode) noexcept nogil:
    return _traits(opcode).section


# The same for a whole instruction, which tells a local variable from a global one.
cdef inline uint32_t section_of(const uint32_t* instruction) noexcept nogil:
    if is_variable(instruction[0] & 0xFFFF) and instruction[3] == spv.StorageClass_Function:
        return spv.DEFINITIONS
    return section_of_opcode(instruction[0] & 0xFFFF)


# OpTypeForwardPointer counts too, though it has no result.
cdef inline bint is_type(uint32_t opcode) noexcept nogil:
    return _traits(opcode).flags & spv.Trait_IS_TYPE != 0


# Specialization constants count too.
cdef inline bint is_constant(uint32_t opcode) noexcept nogil:
    return _traits(opcode).flags & spv.Trait_IS_CONSTANT != 0


cdef inline bint ends_block(uint32_t opcode) noexcept nogil:
    return _traits(opcode).flags & spv.Trait_ENDS_BLOCK != 0


# Whether giving its result is all that it does, as long as no memory operand says otherwise.
cdef inline bint is_pure_opcode(uint32_t opcode) noexcept nogil:
    return _traits(opcode).flags & spv.Trait_IS_PURE != 0


# Whether it holds more operands of the instruction before it.
cdef inline bint is_continuation(uint32_t opcode) noexcept nogil:
    return _traits(opcode).flags & spv.Trait_IS_CONTINUATION != 0


cdef inline bint is_variable(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpVariable, spv.OpUntypedVariableKHR)


cdef inline bint is_line(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpLine, spv.OpNoLine)


cdef inline bint is_extended(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpExtInst, spv.OpExtInstWithForwardRefsKHR)


cdef inline bint is_branch(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpBranch, spv.OpBranchConditional, spv.OpSwitch)


cdef inline bint is_merge(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpSelectionMerge, spv.OpLoopMerge)


# It names or decorates the id in its first operand.
cdef inline bint describes_id(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpName, spv.OpDecorate, spv.OpDecorateId, spv.OpDecorateString)


cdef inline bint describes_member(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpMemberName, spv.OpMemberDecorate, spv.OpMemberDecorateString, spv.OpMemberDecorateIdEXT)


# It lists the targets of a decoration group.
cdef inline bint applies_group(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpGroupDecorate, spv.OpGroupMemberDecorate)


# It is of no use without the id in its first operand.
cdef inline bint has_subject(uint32_t opcode) noexcept nogil:
    return describes_id(opcode) or describes_member(opcode) or applies_group(opcode)

# Which instructions are written only once, and how to find an equal one in the module that is being edited.

from libc.stdint cimport uint32_t

from spvfast._native cimport constants as spv
from spvfast._native.buffer cimport WordBuffer
from spvfast._native.grammar cimport result_word
from spvfast._native.layout cimport is_type
from spvfast._native.module cimport ModuleBase


cdef class SharedInSource:
    cdef ModuleBase source
    cdef WordBuffer slots   # A hash table of 1 + an instruction's index. Its size is a power of two.

    # 1 + the index of the first instruction that differs from `words` only in its result id, or 0.
    cdef uint32_t find(self, const uint32_t* words) noexcept
    cdef uint32_t* slot_for(self, const uint32_t* words) noexcept


cdef inline bint is_shared(uint32_t opcode) noexcept:
    return (is_type(opcode) and result_word(opcode) != 0) or opcode in (
        spv.OpCapability, spv.OpExtension, spv.OpExtInstImport, spv.OpString, spv.OpUndef, spv.OpConstant,
        spv.OpConstantTrue, spv.OpConstantFalse, spv.OpConstantComposite, spv.OpConstantSampler, spv.OpConstantNull,
        spv.OpConstantCompositeReplicateEXT,
    )


cdef inline bint must_be_unique(uint32_t opcode) noexcept:
    return is_type(opcode) and opcode not in (
        spv.OpTypeStruct, spv.OpTypeArray, spv.OpTypeRuntimeArray, spv.OpTypeNodePayloadArrayAMDX, spv.OpTypePointer,
        spv.OpTypeUntypedPointerKHR,
    )

# What an instruction does besides giving its result.

from libc.stdint cimport uint32_t
from libc.string cimport strncmp

from spvfast._native cimport constants as spv
from spvfast._native.grammar cimport Entry, find_opcode, group_of
from spvfast._native.stream cimport length_of, opcode_of


cdef inline bint _is_named(uint32_t opcode, const char* prefix, size_t length) noexcept nogil:
    cdef const Entry* entry = find_opcode(opcode)
    return entry != NULL and strncmp(entry.name, prefix, length) == 0


# Whether it holds more operands of the instruction before it.
cdef inline bint is_continuation(uint32_t opcode) noexcept nogil:
    return opcode in (
        spv.OpTypeStructContinuedINTEL, spv.OpConstantCompositeContinuedINTEL,
        spv.OpSpecConstantCompositeContinuedINTEL, spv.OpCompositeConstructContinuedINTEL,
    )


cdef inline bint is_extended(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpExtInst, spv.OpExtInstWithForwardRefsKHR)


cdef inline bint has_workgroup(uint32_t execution_model) noexcept nogil:
    return execution_model in (
        spv.ExecutionModel_GLCompute, spv.ExecutionModel_Kernel, spv.ExecutionModel_TaskNV, spv.ExecutionModel_MeshNV,
        spv.ExecutionModel_TaskEXT, spv.ExecutionModel_MeshEXT,
    )


# For an instruction with a result. A read counts as pure unless its operands, or `any_volatile`, say otherwise.
cdef inline bint is_pure(const uint32_t* instruction, bint any_volatile) noexcept nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    if opcode == spv.OpLoad:
        return not any_volatile and not _has_flags(
            instruction, 4, spv.MemoryAccess_Volatile | spv.MemoryAccess_MakePointerVisible
        )
    if opcode in (spv.OpImageRead, spv.OpImageSparseRead):
        return not any_volatile and not _has_flags(
            instruction, 5, spv.ImageOperands_VolatileTexel | spv.ImageOperands_MakeTexelVisible
        )
    if group_of(opcode) in (
        spv.Class_Arithmetic, spv.Class_Bit, spv.Class_Composite, spv.Class_Conversion, spv.Class_Derivative,
        spv.Class_Image, spv.Class_Miscellaneous, spv.Class_NonUniform, spv.Class_RelationalAndLogical,
    ):
        return True
    return opcode in (
        spv.OpPhi, spv.OpVariable, spv.OpAccessChain, spv.OpInBoundsAccessChain, spv.OpPtrAccessChain,
        spv.OpInBoundsPtrAccessChain, spv.OpImageTexelPointer, spv.OpArrayLength, spv.OpGenericPtrMemSemantics,
        spv.OpPtrEqual, spv.OpPtrNotEqual, spv.OpPtrDiff, spv.OpRawAccessChainNV, spv.OpBufferPointerEXT,
        spv.OpConvertUToAccelerationStructureKHR, spv.OpIsHelperInvocationEXT, spv.OpUntypedVariableKHR,
        spv.OpUntypedAccessChainKHR, spv.OpUntypedInBoundsAccessChainKHR, spv.OpUntypedPtrAccessChainKHR,
        spv.OpUntypedInBoundsPtrAccessChainKHR, spv.OpUntypedArrayLengthKHR, spv.OpUntypedImageTexelPointerEXT,
    ) or _is_named(opcode, "OpRayQueryGet", 13)


cdef inline bint _has_flags(const uint32_t* instruction, uint32_t word, uint32_t flags) noexcept nogil:
    return length_of(instruction) > word and instruction[word] & flags != 0


# The exceptions write through a pointer.
cdef inline bint is_pure_in_glsl(uint32_t number) noexcept nogil:
    return number not in (spv.GLSLstd450_Modf, spv.GLSLstd450_Frexp)


cdef inline bint is_pure_in_opencl(uint32_t number) noexcept nogil:
    return number not in (
        spv.OpenCLstd_fract, spv.OpenCLstd_frexp, spv.OpenCLstd_lgamma_r, spv.OpenCLstd_modf, spv.OpenCLstd_remquo,
        spv.OpenCLstd_sincos, spv.OpenCLstd_vstoren, spv.OpenCLstd_vstore_half, spv.OpenCLstd_vstore_half_r,
        spv.OpenCLstd_vstore_halfn, spv.OpenCLstd_vstore_halfn_r, spv.OpenCLstd_vstorea_halfn,
        spv.OpenCLstd_vstorea_halfn_r, spv.OpenCLstd_printf, spv.OpenCLstd_prefetch,
    )


# Whether a debug-info instruction only describes code, and so is of no use once nothing refers to it.
# The debug-info sets all give these the same numbers.
cdef inline bint describes_code(uint32_t number) noexcept nogil:
    return number in (
        spv.DebugInfo_DebugInfoNone, spv.DebugInfo_DebugFunction, spv.DebugInfo_DebugTypeFunction,
        spv.DebugInfo_DebugLexicalBlock, spv.DebugInfo_DebugLexicalBlockDiscriminator, spv.DebugInfo_DebugInlinedAt,
        spv.DebugInfo_DebugLocalVariable, spv.DebugInfo_DebugOperation, spv.DebugInfo_DebugExpression,
    )


# Whether it may name DebugInfoNone in place of a function or variable that is gone.
cdef inline bint outlives_its_subject(uint32_t number) noexcept nogil:
    return number in (spv.DebugInfo_DebugFunction, spv.DebugInfo_DebugGlobalVariable)

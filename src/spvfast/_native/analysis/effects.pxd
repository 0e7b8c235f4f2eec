# What an instruction does besides giving its result.

from libc.stdint cimport uint32_t

from spvfast._native.binary.stream cimport Stream, definition_of, length_of, opcode_of, string_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport is_debug_info_set, is_non_semantic_set
from spvfast._native.grammar.traits cimport is_extended, is_pure_opcode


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
    return is_pure_opcode(opcode)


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


# The name of an extended instruction's set, or NULL if it is no extended instruction or its set is not imported.
cdef inline const char* set_name_of(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    if not is_extended(opcode_of(instruction)):
        return NULL
    cdef const uint32_t* imported = definition_of(stream, instruction[3], spv.OpExtInstImport)
    return string_of(imported, 2) if imported else NULL


cdef inline bint is_debug_instruction(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    cdef const char* name = set_name_of(stream, instruction)
    return name != NULL and is_debug_info_set(name)


# Whether it only says something about other instructions, as debug information does.
cdef inline bint is_remark(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    cdef const char* name = set_name_of(stream, instruction)
    return name != NULL and (is_non_semantic_set(name) or is_debug_info_set(name))

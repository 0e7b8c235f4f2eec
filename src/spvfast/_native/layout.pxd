# Where an instruction belongs in the specification's logical layout of a module.

from libc.stdint cimport uint32_t
from libc.string cimport strncmp

from spvfast._native cimport constants as spv
from spvfast._native.grammar cimport find_opcode, group_of


# In the module's order, which is that of the fields of `Sections`.
cdef enum:
    CAPABILITIES
    EXTENSIONS
    IMPORTS
    MEMORY_MODEL
    ENTRY_POINTS
    EXECUTION_MODES
    SOURCES
    NAMES
    PROCESSES
    ANNOTATIONS
    GLOBALS
    DECLARATIONS
    DEFINITIONS
    GRAPHS
    SECTION_COUNT
    ANYWHERE    # Among the globals or later.


cdef inline bint is_type(uint32_t opcode) noexcept nogil:
    if group_of(opcode) == spv.Class_TypeDeclaration:
        return True
    # The grammar leaves some vendors' types out of that group.
    return (
        group_of(opcode) in (spv.Class_Exclude, spv.Class_Reserved)
        and find_opcode(opcode) != NULL
        and strncmp(find_opcode(opcode).name, "OpType", 6) == 0
    )


cdef inline bint is_variable(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpVariable, spv.OpUntypedVariableKHR)


cdef inline bint is_line(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpLine, spv.OpNoLine)


# It names or decorates the id in its first operand.
cdef inline bint describes_id(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpName, spv.OpDecorate, spv.OpDecorateId, spv.OpDecorateString)


cdef inline bint describes_member(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpMemberName, spv.OpMemberDecorate, spv.OpMemberDecorateString, spv.OpMemberDecorateIdEXT)


cdef inline bint ends_block(uint32_t opcode) noexcept nogil:
    return opcode in (
        spv.OpBranch, spv.OpBranchConditional, spv.OpSwitch, spv.OpReturn, spv.OpReturnValue, spv.OpKill,
        spv.OpUnreachable, spv.OpTerminateInvocation, spv.OpIgnoreIntersectionKHR, spv.OpTerminateRayKHR,
        spv.OpEmitMeshTasksEXT, spv.OpAbortKHR,
    )


# Every function counts as a definition here, since one instruction does not tell whether it has a body.
cdef inline uint32_t section_of(const uint32_t* instruction) noexcept nogil:
    cdef uint32_t opcode = instruction[0] & 0xFFFF, group = group_of(opcode)
    if is_variable(opcode):
        return DEFINITIONS if instruction[3] == spv.StorageClass_Function else GLOBALS
    if is_line(opcode) or opcode in (spv.OpUndef, spv.OpPoisonKHR, spv.OpExtInst, spv.OpExtInstWithForwardRefsKHR):
        return ANYWHERE
    if group in (spv.Class_ModeSetting, spv.Class_Extension, spv.Class_Debug):
        return _preamble_section(opcode)
    if opcode == spv.OpSamplerImageAddressingModeNV:
        return MEMORY_MODEL
    if group == spv.Class_Annotation or spv.OpAliasDomainDeclINTEL <= opcode <= spv.OpAliasScopeListDeclINTEL:
        return ANNOTATIONS
    if group == spv.Class_ConstantCreation or is_type(opcode) or opcode in (
        spv.OpConstantPipeStorage, spv.OpConstantStringAMDX, spv.OpSpecConstantStringAMDX, spv.OpGraphConstantARM,
        spv.OpConstantFunctionPointerINTEL, spv.OpAsmTargetINTEL, spv.OpAsmINTEL,
    ):
        return GLOBALS
    if group == spv.Class_Graph:
        return GRAPHS
    return DEFINITIONS if find_opcode(opcode) != NULL else ANYWHERE


cdef inline uint32_t _preamble_section(uint32_t opcode) noexcept nogil:
    if opcode in (spv.OpCapability, spv.OpConditionalCapabilityINTEL):
        return CAPABILITIES
    if opcode in (spv.OpExtension, spv.OpConditionalExtensionINTEL):
        return EXTENSIONS
    if opcode == spv.OpExtInstImport:
        return IMPORTS
    if opcode == spv.OpMemoryModel:
        return MEMORY_MODEL
    if opcode in (spv.OpEntryPoint, spv.OpConditionalEntryPointINTEL):
        return ENTRY_POINTS
    if opcode in (spv.OpExecutionMode, spv.OpExecutionModeId):
        return EXECUTION_MODES
    if opcode in (spv.OpName, spv.OpMemberName):
        return NAMES
    return PROCESSES if opcode == spv.OpModuleProcessed else SOURCES

# Which instructions stay although nothing uses their results.

from libc.stdint cimport uint32_t

from spvfast._native cimport constants as spv
from spvfast._native.effects cimport (
    describes_code, has_workgroup, is_extended, is_pure, is_pure_in_glsl, is_pure_in_opencl,
)
from spvfast._native.grammar cimport group_of
from spvfast._native.layout cimport is_type, is_variable
from spvfast._native.liveness cimport COMPUTATIONS, CONSTANTS, OTHER_DECLARATIONS, VARIABLES, Policy
from spvfast._native.search cimport (
    BOUND, FUNCTION, GLSL_SET, LISTED, LOCATED, OPENCL_SET, PINNED, SPECIALIZABLE, WORKGROUP_SIZE, Search,
    is_debug_info,
)
from spvfast._native.stream cimport Stream, instruction_at, length_of, opcode_of


# For an instruction whose result is unused.
cdef inline bint may_go(const Search* search, uint32_t index, bint in_function) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(search.stream, index)
    cdef uint32_t opcode = opcode_of(instruction), removable = search.policy.removable
    if in_function:
        return removable & COMPUTATIONS and _has_no_effect(search, instruction)
    if is_variable(opcode):
        return removable & VARIABLES and not _is_root_variable(search, instruction)
    if group_of(opcode) == spv.Class_ConstantCreation or opcode == spv.OpConstantFunctionPointerINTEL:
        return removable & CONSTANTS and not _is_root_constant(search, search.traits[instruction[2]])
    if not removable & OTHER_DECLARATIONS:
        return False
    if is_debug_info(search, instruction):
        return describes_code(instruction[4]) and not _names_live_function(search, index)
    return opcode == spv.OpUndef or is_type(opcode)


cdef inline bint _has_no_effect(const Search* search, const uint32_t* instruction) noexcept nogil:
    if not is_extended(opcode_of(instruction)):
        return is_pure(instruction, search.any_volatile)
    if search.traits[instruction[3]] & GLSL_SET:
        return is_pure_in_glsl(instruction[4])
    return search.traits[instruction[3]] & OPENCL_SET and is_pure_in_opencl(instruction[4])


cdef inline bint _is_root_variable(const Search* search, const uint32_t* variable) noexcept nogil:
    cdef const Policy* policy = search.policy
    cdef uint32_t storage = variable[3], traits = search.traits[variable[2]]
    if traits & PINNED or (traits & LISTED and policy.keep_listed):
        return True
    if storage in (spv.StorageClass_RayPayloadKHR, spv.StorageClass_CallableDataKHR) and search.traces_by_location:
        return True
    if _is_resource(storage, traits):
        return policy.keep_bindings
    if not traits & LISTED or storage in (
        spv.StorageClass_Private, spv.StorageClass_Workgroup, spv.StorageClass_CrossWorkgroup,
        spv.StorageClass_UniformConstant,
    ):
        return False
    # An output's initializer is a write.
    return policy.keep_interface or (storage == spv.StorageClass_Output and length_of(variable) > 4)


cdef inline bint _is_resource(uint32_t storage, uint32_t traits) noexcept nogil:
    return traits & BOUND or (storage == spv.StorageClass_UniformConstant and traits & LOCATED) or storage in (
        spv.StorageClass_Uniform, spv.StorageClass_StorageBuffer, spv.StorageClass_PushConstant,
        spv.StorageClass_AtomicCounter, spv.StorageClass_ShaderRecordBufferKHR,
    )


cdef inline bint _is_root_constant(const Search* search, uint32_t traits) noexcept nogil:
    cdef const uint32_t* chosen = search.policy.entry_point
    if traits & WORKGROUP_SIZE and (chosen == NULL or has_workgroup(chosen[1])):
        return True
    return traits & PINNED or (traits & SPECIALIZABLE and search.policy.keep_spec_constants)


cdef inline bint _names_live_function(const Search* search, uint32_t index) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t at, id
    for at in range(stream.offsets[index] + 5, stream.offsets[index + 1]):
        id = stream.words[at] * stream.mask[at]
        if search.traits[id] & FUNCTION and search.used[id]:
            return True
    return False

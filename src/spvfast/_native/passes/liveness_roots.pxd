# Which instructions stay although nothing uses their results.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.decorations cimport (
    Decorations, Subject, WHOLE, find_subject, linkage_type_in, number_of, parameters_of, subject_has,
)
from spvfast._native.analysis.effects cimport describes_code, has_workgroup, is_pure, is_pure_in_glsl, is_pure_in_opencl
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of, result_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_constant, is_extended, is_type, is_variable
from spvfast._native.passes.liveness_state cimport (
    COMPUTATIONS, CONSTANTS, FUNCTION, GLSL_SET, LISTED, ONLY_OUTPUTS, OPENCL_SET, OTHER_DECLARATIONS, Policy, Search,
    VARIABLES, decorations_of, is_debug_info,
)


# For an instruction whose result is unused.
cdef inline bint may_go(Search* search, uint32_t index, bint in_function) except -1 nogil:
    cdef const uint32_t* instruction = instruction_at(search.stream, index)
    cdef uint32_t opcode = opcode_of(instruction), removable = search.policy.removable
    if in_function:
        return removable & COMPUTATIONS and _has_no_effect(search, instruction)
    if is_variable(opcode):
        return removable & VARIABLES and not _is_root_variable(search, instruction)
    if is_constant(opcode) or opcode == spv.OpConstantFunctionPointerINTEL:
        return removable & CONSTANTS and not _is_root_constant(search, result_of(instruction))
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


cdef inline bint _is_root_variable(Search* search, const uint32_t* variable) except -1 nogil:
    cdef const Policy* policy = search.policy
    cdef uint32_t storage = variable[3], traits = search.traits[variable[2]]
    cdef const Subject* subject = find_subject(decorations_of(search), variable[2], WHOLE)
    if is_pinned(search, subject) or (traits & LISTED and policy.keep_listed):
        return True
    # Blocks in such memory lie on top of each other, so the initializer of one is seen through all.
    if storage == spv.StorageClass_Workgroup and search.shares_workgroup_memory and _has_initializer(variable):
        return policy.entry_point == NULL or traits & LISTED != 0
    if storage in (spv.StorageClass_RayPayloadKHR, spv.StorageClass_CallableDataKHR) and search.traces_by_location:
        return True
    if _is_resource(search.decorations, subject, storage):
        return policy.keep_bindings
    if not traits & LISTED or storage in (
        spv.StorageClass_Private, spv.StorageClass_Workgroup, spv.StorageClass_CrossWorkgroup,
        spv.StorageClass_UniformConstant,
    ):
        return False
    if policy.keep_interface == ONLY_OUTPUTS:
        return storage == spv.StorageClass_Output
    # An output's initializer is a write.
    return policy.keep_interface or (storage == spv.StorageClass_Output and _has_initializer(variable))


cdef inline bint _has_initializer(const uint32_t* variable) noexcept nogil:
    return length_of(variable) > (4U if opcode_of(variable) == spv.OpVariable else 5U)


# Whether it has an effect without being used.
cdef inline bint is_pinned(const Search* search, const Subject* subject) noexcept nogil:
    if search.policy.entry_point != NULL:
        return False
    cdef const uint32_t* linkage = parameters_of(search.decorations, subject, spv.Decoration_LinkageAttributes)
    if linkage != NULL and linkage_type_in(linkage) != spv.LinkageType_Import:
        return True
    return subject_has(search.decorations, subject, spv.Decoration_PassthroughNV)


cdef inline bint _is_resource(const Decorations* decorations, const Subject* subject, uint32_t storage) noexcept nogil:
    if storage == spv.StorageClass_UniformConstant and subject_has(decorations, subject, spv.Decoration_Location):
        return True
    return storage in (
        spv.StorageClass_Uniform, spv.StorageClass_StorageBuffer, spv.StorageClass_PushConstant,
        spv.StorageClass_AtomicCounter, spv.StorageClass_ShaderRecordBufferKHR,
    ) or subject_has(decorations, subject, spv.Decoration_Binding) or subject_has(
        decorations, subject, spv.Decoration_DescriptorSet
    )


cdef inline bint _is_root_constant(Search* search, uint32_t id) except -1 nogil:
    cdef const uint32_t* chosen = search.policy.entry_point
    if not search.constants_may_be_roots:
        return False
    cdef const Subject* subject = find_subject(decorations_of(search), id, WHOLE)
    if number_of(search.decorations, subject, spv.Decoration_BuiltIn, 0) == spv.BuiltIn_WorkgroupSize:
        if chosen == NULL or has_workgroup(chosen[1]):
            return True
    if search.policy.keep_spec_constants and subject_has(search.decorations, subject, spv.Decoration_SpecId):
        return True
    return is_pinned(search, subject)


cdef inline bint _names_live_function(const Search* search, uint32_t index) noexcept nogil:
    cdef const Stream* stream = search.stream
    cdef uint32_t at, id
    for at in range(stream.offsets[index] + 5, stream.offsets[index + 1]):
        id = stream.words[at] * stream.mask[at]
        if search.traits[id] & FUNCTION and search.used[id]:
            return True
    return False

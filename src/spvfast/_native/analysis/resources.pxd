# What a global variable is to the program that runs the shader.

from libc.stdint cimport uint32_t
from libc.string cimport strlen

from spvfast._native.analysis.decorations cimport Decorations, find_subject, has_decoration, subject_has
from spvfast._native.analysis.types cimport held_type, is_a, without_arrays
from spvfast._native.binary.stream cimport Stream, definition, opcode_of, string_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_variable


# `variable` is an OpVariable or an OpUntypedVariableKHR, here and below.
cdef inline bint is_descriptor(const Decorations* decorations, const uint32_t* variable) noexcept nogil:
    return variable[3] in (
        spv.StorageClass_UniformConstant, spv.StorageClass_Uniform, spv.StorageClass_StorageBuffer,
        spv.StorageClass_TileAttachmentQCOM,
    ) and has_decoration(decorations, variable[2], spv.Decoration_Binding)


cdef inline bint is_varying(const uint32_t* variable) noexcept nogil:
    return variable[3] in (spv.StorageClass_Input, spv.StorageClass_Output)


# The struct that a variable holds, within any arrays; or NULL.
cdef inline const uint32_t* block_of(const Stream* stream, const uint32_t* variable) noexcept nogil:
    cdef const uint32_t* type = without_arrays(stream, definition(stream, held_type(stream, variable)))
    return type if is_a(type, spv.OpTypeStruct) else NULL


# Whether it is a built-in input or output, or a block of them.
cdef inline bint is_built_in_variable(const Decorations* decorations, const uint32_t* variable) noexcept nogil:
    if not is_varying(variable):
        return False
    cdef const uint32_t* block = block_of(decorations.stream, variable)
    if block != NULL and subject_has(decorations, find_subject(decorations, block[1], 0), spv.Decoration_BuiltIn):
        return True
    return has_decoration(decorations, variable[2], spv.Decoration_BuiltIn)


# The variable with this id if it is an input or an output, else NULL.
cdef inline const uint32_t* varying_named(const Stream* stream, uint32_t id) noexcept nogil:
    cdef const uint32_t* variable = definition(stream, id)
    return variable if variable != NULL and is_variable(opcode_of(variable)) and is_varying(variable) else NULL


# The word at which an OpEntryPoint starts to list its variables.
cdef inline uint32_t first_interface_word(const uint32_t* entry_point) noexcept nogil:
    return <uint32_t>(4 + strlen(string_of(entry_point, 3)) // 4)

# The structure of types. Each function takes any number as an id, and gives 0 or NULL where it does not apply.
#
# Most take the type's instruction, which may be NULL, so that `body/` can ask about the types that it has added.

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.analysis.numbers cimport NumberForm, form_of, integer_form, low_bits
from spvfast._native.binary.stream cimport Stream, definition, definition_of, length_of, opcode_of, result_type_of
from spvfast._native.grammar cimport enums as spv


# The type of the value with this id.
cdef inline uint32_t type_of(const Stream* stream, uint32_t id) noexcept nogil:
    cdef const uint32_t* defining = definition(stream, id)
    return result_type_of(defining) if defining else 0


cdef inline bint is_a(const uint32_t* type, uint32_t opcode) noexcept nogil:
    return type != NULL and opcode_of(type) == opcode


cdef inline bint is_array(const uint32_t* type) noexcept nogil:
    return type != NULL and opcode_of(type) in (spv.OpTypeArray, spv.OpTypeRuntimeArray)


cdef inline bint is_vector(const uint32_t* type) noexcept nogil:
    return type != NULL and opcode_of(type) in (spv.OpTypeVector, spv.OpTypeVectorIdEXT)


cdef inline bint is_pointer(const uint32_t* type) noexcept nogil:
    return type != NULL and opcode_of(type) in (spv.OpTypePointer, spv.OpTypeUntypedPointerKHR)


cdef inline bint is_scalar(const uint32_t* type) noexcept nogil:
    return type != NULL and opcode_of(type) in (spv.OpTypeBool, spv.OpTypeInt, spv.OpTypeFloat)


# Whether it is a handle to a resource, rather than data.
cdef inline bint is_handle(const uint32_t* type) noexcept nogil:
    return type != NULL and opcode_of(type) in (
        spv.OpTypeImage, spv.OpTypeSampler, spv.OpTypeSampledImage, spv.OpTypeAccelerationStructureKHR,
        spv.OpTypeTensorARM, spv.OpTypeVmeImageINTEL, spv.OpTypePipe,
    )


# The type that a typed pointer type points to.
cdef inline uint32_t pointee_of(const uint32_t* type) noexcept nogil:
    return type[3] if is_a(type, spv.OpTypePointer) else 0


# The type that a variable holds. `variable` is an OpVariable or an OpUntypedVariableKHR.
cdef inline uint32_t held_type(const Stream* stream, const uint32_t* variable) noexcept nogil:
    if opcode_of(variable) == spv.OpVariable:
        return pointee_of(definition(stream, variable[1]))
    return (
        variable[4] if length_of(variable) > 4 and definition_of(stream, variable[1], spv.OpTypeUntypedPointerKHR)
        else 0
    )


# The one type of all the parts of a vector, matrix, array or cooperative matrix.
cdef inline uint32_t element_of(const uint32_t* type) noexcept nogil:
    if type != NULL and opcode_of(type) in (
        spv.OpTypeVector, spv.OpTypeMatrix, spv.OpTypeArray, spv.OpTypeRuntimeArray, spv.OpTypeVectorIdEXT,
        spv.OpTypeCooperativeMatrixKHR, spv.OpTypeCooperativeMatrixNV, spv.OpTypeNodePayloadArrayAMDX,
    ):
        return type[2]
    return 0


cdef inline uint32_t member_count(const uint32_t* type) noexcept nogil:
    return length_of(type) - 2 if is_a(type, spv.OpTypeStruct) else 0


# The type of the part that an index selects. Only a struct's index is checked.
cdef inline uint32_t part_of(const uint32_t* type, uint64_t index) noexcept nogil:
    if is_a(type, spv.OpTypeStruct):
        return type[2 + index] if index < member_count(type) else 0
    return element_of(type)


# The number of parts, if the type's own words give it: a vector's, a matrix's or a struct's.
cdef inline uint32_t written_part_count(const uint32_t* type) noexcept nogil:
    return type[3] if is_a(type, spv.OpTypeVector) or is_a(type, spv.OpTypeMatrix) else member_count(type)


# The constant that gives the number of parts, if one does.
cdef inline uint32_t length_id_of(const uint32_t* type) noexcept nogil:
    return type[3] if is_a(type, spv.OpTypeArray) or is_a(type, spv.OpTypeVectorIdEXT) else 0


# A vector's length, and 1 for any other type.
cdef inline uint32_t component_count(const uint32_t* type) noexcept nogil:
    return type[3] if is_a(type, spv.OpTypeVector) else 1


# The type of a vector's components; any other type as it is.
cdef inline const uint32_t* component_type(const Stream* stream, const uint32_t* type) noexcept nogil:
    return definition(stream, type[2]) if is_a(type, spv.OpTypeVector) else type


# A type's part, unless that is defined no earlier than the type. A walk that goes down through this always ends.
cdef inline const uint32_t* earlier_type(const Stream* stream, const uint32_t* whole, uint32_t part) noexcept nogil:
    cdef const uint32_t* found = definition(stream, part)
    return found if found != NULL and found < whole else NULL


# What is left when the arrays around a type are taken away.
cdef inline const uint32_t* without_arrays(const Stream* stream, const uint32_t* type) noexcept nogil:
    while is_array(type):
        type = earlier_type(stream, type, type[2])
    return type


# The form of a scalar type, with a bool as an unsigned number of one bit.
cdef inline NumberForm scalar_form(const uint32_t* type) noexcept nogil:
    return integer_form(1, False) if is_a(type, spv.OpTypeBool) else form_of(type)


# The bits of an integer OpConstant or OpConstantNull, without sign extension. False for anything else.
cdef inline bint read_integer(const Stream* stream, uint32_t id, uint64_t* bits) noexcept nogil:
    cdef const uint32_t* constant = definition(stream, id)
    if not is_a(constant, spv.OpConstant) and not is_a(constant, spv.OpConstantNull):
        return False
    cdef NumberForm form = form_of(definition_of(stream, constant[1], spv.OpTypeInt))
    bits[0] = constant_bits(constant, form)
    return form.width != 0


# The bits that a scalar constant's instruction holds, without sign extension. `form` is that of its type.
cdef inline uint64_t constant_bits(const uint32_t* constant, NumberForm form) noexcept nogil:
    if length_of(constant) <= 3:
        return opcode_of(constant) in (spv.OpConstantTrue, spv.OpSpecConstantTrue)
    return (constant[3] | (<uint64_t>constant[4] << 32 if length_of(constant) > 4 else 0)) & low_bits(form.width)

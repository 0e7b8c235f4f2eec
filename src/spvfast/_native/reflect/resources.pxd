# Reflection's first look at a module: its descriptors, and which variables deserve a closer look.

from libc.stdint cimport INT32_MAX, uint32_t, uint64_t

from spvfast._native.analysis.decorations cimport (
    WHOLE, WITHOUT_MEMBERS, Decorations, Subject, find_subject, has_decoration, number_of, read_decorations,
)
from spvfast._native.analysis.functions cimport next_function
from spvfast._native.analysis.resources cimport is_descriptor, is_varying
from spvfast._native.analysis.types cimport (
    element_of, held_type, is_array, length_id_of, member_count, read_integer, written_part_count,
)
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed
from spvfast._native.binary.stream cimport (
    Stream, definition, definition_of, instruction_at, opcode_of, own_id, result_of,
)
from spvfast._native.grammar.enums cimport (
    Decoration_Binding, Decoration_BlockMatchTextureQCOM, Decoration_BufferBlock, Decoration_DescriptorSet,
    Decoration_WeightTextureQCOM, Dim_Buffer, Dim_SubpassData, OpTypeAccelerationStructureKHR, OpTypeArray, OpTypeImage,
    OpTypeMatrix, OpTypePointer, OpTypeRuntimeArray, OpTypeSampledImage, OpTypeSampler, OpTypeStruct, OpTypeTensorARM,
    OpTypeVector, StorageClass_PushConstant, StorageClass_ShaderRecordBufferKHR, StorageClass_StorageBuffer,
    StorageClass_Uniform,
)
from spvfast._native.grammar.traits cimport is_type, is_variable


cdef enum:
    DEEPEST = 128
    _MOST_PLAIN_LEAVES = 1 << 24
    _USED_WITHOUT_SAMPLER = 2    # OpTypeImage's Sampled operand.


# A type is plain if it is made of earlier plain types, with fixed lengths, and is neither huge nor too deep.
cdef struct TypeSize:
    uint32_t leaves     # How many scalars or handles a plain type holds; 0 for any other.
    uint32_t depth


cdef struct Scan:
    const Stream* stream
    Decorations decorations
    TypeSize* sizes     # By id.


cdef inline tuple scan_declarations(const Stream* stream, Scratch* scratch):
    cdef list descriptors = [], blocks = []
    cdef dict unusual = {}
    cdef const uint32_t* words
    cdef uint32_t index, stop = next_function(stream, 0)
    cdef Scan scan
    scan.stream, scan.sizes = stream, <TypeSize*>allocate_zeroed(scratch, sizeof(TypeSize) * stream.id_limit)
    read_decorations(stream, stop, WITHOUT_MEMBERS, &scan.decorations, scratch)
    for index in range(stop):
        words = instruction_at(stream, index)
        if is_variable(opcode_of(words)):
            _sort_variable(&scan, words, descriptors, blocks, unusual)
        elif is_type(opcode_of(words)) and result_of(words):
            _note_type(&scan, words)
    return descriptors, blocks, unusual


cdef inline void _note_type(Scan* scan, const uint32_t* type) noexcept:
    cdef uint32_t word, part, parts_end = 2 + member_count(type), depth = 0, opcode = opcode_of(type)
    cdef uint64_t leaves = 0, repeats = 1
    if opcode in (OpTypeVector, OpTypeMatrix, OpTypeArray):
        parts_end, repeats = 3, written_part_count(type) or _fixed_length(scan.stream, type)
    elif opcode in (OpTypeRuntimeArray, OpTypeImage, OpTypeSampledImage):
        parts_end = 3
    for word in range(2, parts_end):
        part = type[word]
        # Only a pointer may be used before it is declared.
        if scan.sizes[part].leaves == 0 and definition_of(scan.stream, part, OpTypePointer) == NULL:
            return
        leaves += max(scan.sizes[part].leaves, 1U)
        depth = max(depth, scan.sizes[part].depth)
    leaves = max(leaves, 1U) * repeats
    if leaves <= _MOST_PLAIN_LEAVES and depth < DEEPEST:
        scan.sizes[result_of(type)] = TypeSize(<uint32_t>leaves, depth + 1)


# 0 unless the length is an ordinary constant that a signed word could hold.
cdef inline uint32_t _fixed_length(const Stream* stream, const uint32_t* array) noexcept:
    cdef uint64_t length = 0
    return <uint32_t>length if read_integer(stream, length_id_of(array), &length) and length <= INT32_MAX else 0


cdef inline int _sort_variable(
    const Scan* scan, const uint32_t* variable, list descriptors, list blocks, dict unusual
) except -1:
    cdef uint32_t held = held_type(scan.stream, variable), id = own_id(scan.stream, variable[2])
    if is_descriptor(&scan.decorations, variable):
        descriptors.append(_describe(scan, variable, held))
    elif variable[3] in (StorageClass_PushConstant, StorageClass_ShaderRecordBufferKHR):
        blocks.append(id)
    elif not is_varying(variable):
        return 0
    if scan.sizes[held].leaves == 0:
        unusual[id] = None
    return 0


cdef inline tuple _describe(const Scan* scan, const uint32_t* variable, uint32_t held):
    cdef const Subject* subject = find_subject(&scan.decorations, variable[2], WHOLE)
    cdef const uint32_t* element = definition(scan.stream, held)
    cdef uint32_t count = scan.sizes[held].leaves != 0, depth = 0
    while is_array(element) and depth < DEEPEST:
        count *= _fixed_length(scan.stream, element)
        element = definition(scan.stream, element_of(element))
        depth += 1
    return (
        own_id(scan.stream, variable[2]),
        number_of(&scan.decorations, subject, Decoration_DescriptorSet, 0),
        number_of(&scan.decorations, subject, Decoration_Binding, 0),
        _descriptor_kind(&scan.decorations, variable, element) if element else None,
        count,
    )


cdef inline str _descriptor_kind(const Decorations* decorations, const uint32_t* variable, const uint32_t* element):
    cdef uint32_t opcode = opcode_of(element)
    cdef const uint32_t* image
    if variable[3] == StorageClass_StorageBuffer:
        return "STORAGE_BUFFER" if opcode == OpTypeStruct else None
    if variable[3] == StorageClass_Uniform:
        if opcode != OpTypeStruct:
            return None
        return "STORAGE_BUFFER" if has_decoration(decorations, element[1], Decoration_BufferBlock) else "UNIFORM_BUFFER"
    if opcode == OpTypeImage:
        return _image_kind(decorations, variable[2], element)
    if opcode == OpTypeSampledImage:
        image = definition_of(decorations.stream, element[2], OpTypeImage)
        if image == NULL:
            return None
        return "UNIFORM_TEXEL_BUFFER" if image[3] == Dim_Buffer else "COMBINED_IMAGE_SAMPLER"
    if opcode == OpTypeSampler:
        return "SAMPLER"
    if opcode == OpTypeAccelerationStructureKHR:
        return "ACCELERATION_STRUCTURE_KHR"
    return "TENSOR_ARM" if opcode == OpTypeTensorARM else None


cdef inline str _image_kind(const Decorations* decorations, uint32_t variable, const uint32_t* image):
    cdef bint is_storage = image[7] == _USED_WITHOUT_SAMPLER
    if image[3] == Dim_SubpassData:
        return "INPUT_ATTACHMENT"
    if image[3] == Dim_Buffer:
        return "STORAGE_TEXEL_BUFFER" if is_storage else "UNIFORM_TEXEL_BUFFER"
    if has_decoration(decorations, variable, Decoration_WeightTextureQCOM):
        return "SAMPLE_WEIGHT_IMAGE_QCOM"
    if has_decoration(decorations, variable, Decoration_BlockMatchTextureQCOM):
        return "BLOCK_MATCH_IMAGE_QCOM"
    return "STORAGE_IMAGE" if is_storage else "SAMPLED_IMAGE"

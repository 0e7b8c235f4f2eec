"""Reflection's first look at a module: its descriptors, and which variables deserve a closer look."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from spvfast._native.constants cimport (
    Class_TypeDeclaration, Decoration_Binding, Decoration_BlockMatchTextureQCOM, Decoration_BufferBlock,
    Decoration_DescriptorSet, Decoration_WeightTextureQCOM, Dim_Buffer, Dim_SubpassData, OpConstant, OpDecorate,
    OpFunction, OpGroupDecorate, OpTypeAccelerationStructureKHR, OpTypeArray, OpTypeImage, OpTypeInt, OpTypeMatrix,
    OpTypePointer, OpTypeRuntimeArray, OpTypeSampledImage, OpTypeSampler, OpTypeStruct, OpTypeTensorARM,
    OpTypeUntypedPointerKHR, OpTypeVector, OpVariable, StorageClass_Input, StorageClass_Output,
    StorageClass_PushConstant, StorageClass_ShaderRecordBufferKHR, StorageClass_StorageBuffer,
    StorageClass_TileAttachmentQCOM, StorageClass_Uniform, StorageClass_UniformConstant,
)
from spvfast._native.grammar cimport group_of
from spvfast._native.layout cimport is_variable
from spvfast._native.module cimport ModuleBase, stream_of
from spvfast._native.scratch cimport Scratch, allocate_zeroed, empty_scratch, free_scratch
from spvfast._native.stream cimport (
    Stream, definition, definition_of, instruction_at, length_of, opcode_of, result_of, source_id,
)


cdef enum:
    HAS_SET = 1
    HAS_BINDING = 2
    BUFFER_BLOCK = 4
    WEIGHT_TEXTURE = 8
    BLOCK_MATCH_TEXTURE = 16

cdef enum:
    DEEPEST = 128
    MOST_PLAIN_LEAVES = 1 << 24
    USED_WITHOUT_SAMPLER = 2    # OpTypeImage's Sampled operand.

MAX_TYPE_DEPTH = DEEPEST


cdef struct Notes:
    uint32_t set
    uint32_t binding
    # A type is plain if it is made of earlier plain types, with fixed lengths, and is neither huge nor too deep.
    # Then this is how many scalars or handles it holds; else 0.
    uint32_t leaves
    uint8_t depth
    uint8_t decorations


def scan_resources(ModuleBase module not None):
    """Three collections, in the module's order.

    The first has ``(variable, set, binding, kind, count)`` for each descriptor; `kind` names a DescriptorType, or
    is None if the type makes none, and `count` is 0 if it is unbounded or the type is not plain. The second has the
    push-constant and shader-record variables. The third's keys are the interface's variables of types not plain.
    """
    cdef const Stream* stream = stream_of(module)
    cdef Scratch scratch = empty_scratch()
    try:
        return scan(stream, <Notes*>allocate_zeroed(&scratch, sizeof(Notes) * stream.id_limit))
    finally:
        free_scratch(&scratch)


cdef tuple scan(const Stream* stream, Notes* notes):
    cdef list descriptors = [], blocks = []
    cdef dict unusual = {}
    cdef const uint32_t* words
    cdef uint32_t index, word, opcode
    for index in range(stream.count):
        words = instruction_at(stream, index)
        opcode = opcode_of(words)
        if opcode == OpDecorate:
            note_decoration(&notes[words[1]], words)
        elif opcode == OpGroupDecorate:
            for word in range(2, length_of(words)):
                inherit(&notes[words[word]], &notes[words[1]])
        elif is_variable(opcode):
            sort_variable(stream, notes, words, descriptors, blocks, unusual)
        elif opcode == OpFunction:
            break
        elif group_of(opcode) == Class_TypeDeclaration and result_of(words):
            note_type(stream, notes, words)
    return descriptors, blocks, unusual


cdef inline void note_decoration(Notes* target, const uint32_t* words) noexcept:
    if words[2] == Decoration_DescriptorSet:
        target.set = words[3]
        target.decorations |= HAS_SET
    elif words[2] == Decoration_Binding:
        target.binding = words[3]
        target.decorations |= HAS_BINDING
    elif words[2] == Decoration_BufferBlock:
        target.decorations |= BUFFER_BLOCK
    elif words[2] == Decoration_WeightTextureQCOM:
        target.decorations |= WEIGHT_TEXTURE
    elif words[2] == Decoration_BlockMatchTextureQCOM:
        target.decorations |= BLOCK_MATCH_TEXTURE


cdef inline void inherit(Notes* target, const Notes* group) noexcept:
    target.decorations |= group.decorations
    if group.decorations & HAS_SET:
        target.set = group.set
    if group.decorations & HAS_BINDING:
        target.binding = group.binding


cdef void note_type(const Stream* stream, Notes* notes, const uint32_t* words) noexcept:
    cdef uint32_t word, parts_end = 2, depth = 0, opcode = opcode_of(words)
    cdef uint64_t leaves = 0, repeats = 1
    if opcode == OpTypeStruct:
        parts_end = length_of(words)
    elif opcode in (OpTypeVector, OpTypeMatrix):
        parts_end, repeats = 3, words[3]
    elif opcode == OpTypeArray:
        parts_end, repeats = 3, fixed_length(stream, words[3])
    elif opcode in (OpTypeRuntimeArray, OpTypeImage, OpTypeSampledImage):
        parts_end = 3
    for word in range(2, parts_end):
        # Only a pointer may be used before it is declared.
        if notes[words[word]].leaves == 0 and definition_of(stream, words[word], OpTypePointer) == NULL:
            return
        leaves += max(notes[words[word]].leaves, 1U)
        depth = max(depth, <uint32_t>notes[words[word]].depth)
    leaves = max(leaves, 1U) * repeats
    if leaves <= MOST_PLAIN_LEAVES and depth < DEEPEST:
        notes[result_of(words)].leaves = <uint32_t>leaves
        notes[result_of(words)].depth = <uint8_t>(depth + 1)


cdef inline uint32_t fixed_length(const Stream* stream, uint32_t id) noexcept:
    """0 unless the id is an ordinary 32-bit integer constant."""
    cdef const uint32_t* constant = definition_of(stream, id, OpConstant)
    cdef const uint32_t* number = definition_of(stream, constant[1], OpTypeInt) if constant else NULL
    return constant[3] if number != NULL and number[2] == 32 else 0


cdef int sort_variable(
    const Stream* stream, const Notes* notes, const uint32_t* words, list descriptors, list blocks, dict unusual
) except -1:
    cdef uint32_t storage = words[3], held = held_type(stream, words)
    cdef const Notes* variable = &notes[words[2]]
    if storage in (
        StorageClass_UniformConstant, StorageClass_Uniform, StorageClass_StorageBuffer, StorageClass_TileAttachmentQCOM
    ):
        if not variable.decorations & HAS_BINDING:
            return 0
        descriptors.append(describe(stream, notes, words, held))
    elif storage in (StorageClass_PushConstant, StorageClass_ShaderRecordBufferKHR):
        blocks.append(source_id(stream, words[2]))
    elif storage not in (StorageClass_Input, StorageClass_Output):
        return 0
    if notes[held].leaves == 0:
        unusual[source_id(stream, words[2])] = None
    return 0


cdef inline uint32_t held_type(const Stream* stream, const uint32_t* variable) noexcept:
    """0 if the variable has no pointer type."""
    cdef const uint32_t* pointer = definition_of(stream, variable[1], OpTypePointer)
    if opcode_of(variable) == OpVariable:
        return pointer[3] if pointer else 0
    return variable[4] if length_of(variable) > 4 and definition_of(stream, variable[1], OpTypeUntypedPointerKHR) else 0


cdef tuple describe(const Stream* stream, const Notes* notes, const uint32_t* words, uint32_t held):
    cdef const Notes* variable = &notes[words[2]]
    cdef const uint32_t* element = definition(stream, held)
    cdef uint32_t count = notes[held].leaves != 0, depth = 0
    while element != NULL and opcode_of(element) in (OpTypeArray, OpTypeRuntimeArray) and depth < DEEPEST:
        count *= fixed_length(stream, element[3]) if opcode_of(element) == OpTypeArray else 0
        element = definition(stream, element[2])
        depth += 1
    cdef str kind = descriptor_kind(stream, notes, words, element) if element else None
    return source_id(stream, words[2]), variable.set, variable.binding, kind, count


cdef str descriptor_kind(const Stream* stream, const Notes* notes, const uint32_t* variable, const uint32_t* element):
    cdef uint32_t opcode = opcode_of(element)
    cdef const uint32_t* image
    if variable[3] == StorageClass_StorageBuffer:
        return "STORAGE_BUFFER" if opcode == OpTypeStruct else None
    if variable[3] == StorageClass_Uniform:
        if opcode != OpTypeStruct:
            return None
        return "STORAGE_BUFFER" if notes[element[1]].decorations & BUFFER_BLOCK else "UNIFORM_BUFFER"
    if opcode == OpTypeImage:
        return image_kind(element, notes[variable[2]].decorations)
    if opcode == OpTypeSampledImage:
        image = definition_of(stream, element[2], OpTypeImage)
        if image == NULL:
            return None
        return "UNIFORM_TEXEL_BUFFER" if image[3] == Dim_Buffer else "COMBINED_IMAGE_SAMPLER"
    if opcode == OpTypeSampler:
        return "SAMPLER"
    if opcode == OpTypeAccelerationStructureKHR:
        return "ACCELERATION_STRUCTURE_KHR"
    return "TENSOR_ARM" if opcode == OpTypeTensorARM else None


cdef str image_kind(const uint32_t* image, uint8_t decorations):
    cdef bint is_storage = image[7] == USED_WITHOUT_SAMPLER
    if image[3] == Dim_SubpassData:
        return "INPUT_ATTACHMENT"
    if image[3] == Dim_Buffer:
        return "STORAGE_TEXEL_BUFFER" if is_storage else "UNIFORM_TEXEL_BUFFER"
    if decorations & WEIGHT_TEXTURE:
        return "SAMPLE_WEIGHT_IMAGE_QCOM"
    if decorations & BLOCK_MATCH_TEXTURE:
        return "BLOCK_MATCH_IMAGE_QCOM"
    return "STORAGE_IMAGE" if is_storage else "SAMPLED_IMAGE"

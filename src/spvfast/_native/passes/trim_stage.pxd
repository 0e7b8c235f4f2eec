# Rewrite a stage for `spvfast.trim_stages`, once the fate of each of its inputs and outputs is decided.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.decorations cimport Decorations
from spvfast._native.analysis.locations cimport MAX_LOCATIONS
from spvfast._native.analysis.numbers cimport form_of
from spvfast._native.analysis.resources cimport block_of, first_interface_word
from spvfast._native.analysis.types cimport component_type, element_of, held_type, is_a, without_arrays
from spvfast._native.base.buffer cimport WordBuffer, append, put_word, put_words
from spvfast._native.binary.encode cimport VERSION_WORD, begin_instruction, copy_instruction, end_instruction
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport (
    Stream, defining_opcode, definition, definition_of, instruction_at, length_of, opcode_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport describes_id
from spvfast._native.passes.demand cimport NEEDED, Demand, is_access_chain, is_write
from spvfast._native.passes.footprints cimport Footprint, footprint_of


cdef enum:
    MAX_CLAIMS = 16 * MAX_LOCATIONS     # For all the inputs and outputs together.
    _LISTS_ALL_GLOBALS = 0x10400        # From this version of SPIR-V on.


# What becomes of an input or output.
cdef enum Fate:
    STAYS
    GOES
    BECOMES_PRIVATE     # The next stage does not take it, but this one reads it back.


cdef struct Trimming:
    Decorations decorations
    Demand demand
    const uint32_t* entry_point
    WordBuffer varyings     # Their ids.
    uint8_t* fates          # Per id.
    uint32_t* twins         # Per id of a pointer type: the new one that points to the same in Private memory, or 0.


cdef inline bint can_become_private(const Trimming* trimming, const uint32_t* variable) noexcept nogil:
    cdef const Stream* stream = trimming.demand.stream
    # In the other stages, invocations share their outputs.
    if trimming.entry_point[1] not in (
        spv.ExecutionModel_Vertex, spv.ExecutionModel_TessellationEvaluation, spv.ExecutionModel_Geometry
    ):
        return False
    if opcode_of(variable) != spv.OpVariable or block_of(stream, variable) or trimming.decorations.has_groups:
        return False
    # Narrow numbers may be allowed only in inputs and outputs.
    cdef const uint32_t* type = without_arrays(stream, definition(stream, held_type(stream, variable)))
    if is_a(type, spv.OpTypeMatrix):
        type = definition(stream, element_of(type))
    return form_of(component_type(stream, type)).width >= 32


# Whether it is a store or a call that nothing needs.
cdef inline bint _is_idle(const Trimming* trimming, uint32_t index) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(trimming.demand.stream, index)
    cdef uint32_t opcode = opcode_of(instruction)
    return (is_write(opcode) or opcode == spv.OpFunctionCall) and not trimming.demand.flags[index] & NEEDED


cdef inline bint has_idle_code(const Trimming* trimming, uint32_t start) noexcept nogil:
    cdef uint32_t index
    for index in range(start, trimming.demand.stream.count):
        if _is_idle(trimming, index):
            return True
    return False


# Whether it is such a variable, or a pointer into one.
cdef inline bint _becomes_private(const Trimming* trimming, const uint32_t* instruction) noexcept nogil:
    if opcode_of(instruction) != spv.OpVariable and not is_access_chain(opcode_of(instruction)):
        return False
    cdef const Footprint* footprint = footprint_of(&trimming.demand.footprints, instruction[2])
    return footprint != NULL and trimming.fates[footprint.variable] == BECOMES_PRIVATE


cdef inline int carry_out_fates(Stream* stream, Trimming* trimming) except -1 nogil:
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef const uint32_t* instruction
    cdef uint32_t index, id_limit = stream.id_limit
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if _becomes_private(trimming, instruction) and not trimming.twins[instruction[1]]:
            if definition_of(stream, instruction[1], spv.OpTypePointer):
                trimming.twins[instruction[1]] = id_limit
                id_limit += 1
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if instruction == trimming.entry_point:
            _put_entry_point(out, trimming)
        elif _is_idle(trimming, index):
            _put_stand_in(out, stream, instruction)
        elif not _is_outdated_note(trimming, instruction):
            _put_retyped(out, trimming, instruction)
    return rebuild(stream, id_limit)


cdef inline int _put_entry_point(WordBuffer* out, const Trimming* trimming) except -1 nogil:
    cdef const uint32_t* entry_point = trimming.entry_point
    cdef uint32_t word, first = first_interface_word(entry_point)
    cdef bint lists_private = trimming.demand.stream.words[VERSION_WORD] >= _LISTS_ALL_GLOBALS
    cdef size_t start = begin_instruction(out, spv.OpEntryPoint)
    put_words(out, entry_point + 1, first - 1)
    for word in range(first, length_of(entry_point)):
        if trimming.fates[entry_point[word]] == STAYS or (
            lists_private and trimming.fates[entry_point[word]] == BECOMES_PRIVATE
        ):
            put_word(out, entry_point[word])
    return end_instruction(out, start)


# Dead code and debug information may still name the result of a call.
cdef inline int _put_stand_in(WordBuffer* out, const Stream* stream, const uint32_t* idle) except -1 nogil:
    if is_write(opcode_of(idle)) or defining_opcode(stream, idle[1]) == spv.OpTypeVoid:
        return 0
    cdef uint32_t[3] undefined = [3 << 16 | spv.OpUndef, idle[1], idle[2]]
    return put_words(out, undefined, 3)


# Whether it is a decoration that only an output can have, on a variable that becomes private.
cdef inline bint _is_outdated_note(const Trimming* trimming, const uint32_t* instruction) noexcept nogil:
    if not describes_id(opcode_of(instruction)) or opcode_of(instruction) == spv.OpName:
        return False
    return trimming.fates[instruction[1]] == BECOMES_PRIVATE and instruction[2] != spv.Decoration_RelaxedPrecision


cdef inline int _put_retyped(WordBuffer* out, const Trimming* trimming, const uint32_t* instruction) except -1 nogil:
    cdef size_t start = out.count
    cdef uint32_t* twin
    copy_instruction(out, instruction)
    if opcode_of(instruction) == spv.OpTypePointer and trimming.twins[instruction[1]]:
        twin = append(out, 4)
        twin[0], twin[1] = 4 << 16 | spv.OpTypePointer, trimming.twins[instruction[1]]
        twin[2], twin[3] = spv.StorageClass_Private, instruction[3]
    elif _becomes_private(trimming, instruction) and trimming.twins[instruction[1]]:
        out.words[start + 1] = trimming.twins[instruction[1]]
        if opcode_of(instruction) == spv.OpVariable:
            out.words[start + 3] = spv.StorageClass_Private
    return 0

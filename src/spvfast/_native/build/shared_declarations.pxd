# Which instructions are written only once, and how to find an equal one in the module that is being edited.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.alike cimport first_alike
from spvfast._native.analysis.decorations cimport Decorations, read_decorations, subject_at, subject_count
from spvfast._native.analysis.functions cimport next_function
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport Stream, instruction_at, opcode_at, result_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_type, result_word


cdef inline bint is_shared(uint32_t opcode) noexcept:
    return (is_type(opcode) and result_word(opcode) != 0) or opcode in (
        spv.OpCapability, spv.OpExtension, spv.OpExtInstImport, spv.OpString, spv.OpUndef, spv.OpConstant,
        spv.OpConstantTrue, spv.OpConstantFalse, spv.OpConstantComposite, spv.OpConstantSampler, spv.OpConstantNull,
        spv.OpConstantCompositeReplicateEXT,
    )


cdef inline bint must_be_unique(uint32_t opcode) noexcept:
    return is_type(opcode) and opcode not in (
        spv.OpTypeStruct, spv.OpTypeArray, spv.OpTypeRuntimeArray, spv.OpTypeNodePayloadArrayAMDX, spv.OpTypePointer,
        spv.OpTypeUntypedPointerKHR,
    )


# A table for `slot_of_alike`.
cdef inline Table index_shared(const Stream* stream, Scratch* scratch) except *:
    cdef uint32_t index, opcode, number, stop = next_function(stream, 0)
    cdef Decorations decorations
    cdef Table shared, decorated
    read_decorations(stream, stop, 0, &decorations, scratch)
    open_table(&decorated, 16, scratch)
    for number in range(subject_count(&decorations)):
        set_word(&decorated, subject_at(&decorations, number).id, True)
    open_table(&shared, 64, scratch)
    for index in range(stop):
        opcode = opcode_at(stream, index)
        # Decorations, such as a layout, make a type or constant differ from the plain one that is asked for.
        if is_shared(opcode) and (
            must_be_unique(opcode) or not word_value(&decorated, result_of(instruction_at(stream, index)))
        ):
            first_alike(&shared, stream, index)
    return shared

# Freeze a module for many variants without rewriting it each time.
#
# Often the values of a shader's specialization constants change nothing but their own words when they are frozen. Then
# the module is frozen once, as a *stencil*, and each variant is a copy of that with those words filled in.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memcpy

from spvfast._native.analysis.constants cimport SCALAR_VALUE, Value, value_of
from spvfast._native.analysis.decorations cimport comes_from_groups
from spvfast._native.base.buffer cimport WordBuffer, buffer_in
from spvfast._native.binary.rewrite cimport borrow_stream, own_stream
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of, own_id, place_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.consequences cimport Consequences, SPOILED, check_declarations
from spvfast._native.optimize.freeze cimport can_be_written, put_constant
from spvfast._native.optimize.prune cimport find_affected_functions
from spvfast._native.optimize.requests cimport is_specializable


# Whether no scalar value could make the module invalid, or give it other instructions. All constants must be fixed.
cdef inline bint suits_a_stencil(Consequences* found) except -1 nogil:
    cdef WordBuffer scalars = buffer_in(found.scratch)
    cdef uint8_t* affected
    if comes_from_groups(&found.decorations, spv.Decoration_SpecId) or not _freeze_scalars(found, &scalars):
        return False
    check_declarations(found)
    find_affected_functions(found, False, &affected)
    return affected == NULL and not found.may_break_rules


# Replace the stream by the stencil with the values that were found. False if one is undefined, and then it stays.
cdef inline bint fill_stencil(Consequences* found, const Stream* stencil) except -1 nogil:
    cdef WordBuffer scalars = buffer_in(found.scratch)
    cdef Stream* stream = found.stream
    cdef const uint32_t* scalar
    cdef uint32_t* words
    cdef size_t at = 0
    if not _freeze_scalars(found, &scalars):
        return False
    borrow_stream(stream, stencil, stream.workspace)
    own_stream(stream)
    while at < scalars.count:
        scalar = scalars.words + at
        words = stream.words + stream.offsets[place_of(stencil, scalar[2]) - 1]
        words[0] = scalar[0]
        memcpy(words + 3, scalar + 3, 4 * (length_of(scalar) - 3))
        at += length_of(scalar)
    return True


# Write the ordinary constant for each one that has a value of its own, with the id by which the user knows it.
cdef inline bint _freeze_scalars(Consequences* found, WordBuffer* out) except -1 nogil:
    cdef const uint32_t* words
    cdef const Value* value
    cdef uint32_t index
    for index in range(found.start, found.stop):
        words = instruction_at(found.stream, index)
        if is_specializable(opcode_of(words)) or opcode_of(words) == spv.OpSpecConstantOp:
            value = value_of(&found.known, words[2])
            if value.kind != SCALAR_VALUE or found.traits[words[2]] & SPOILED:
                return False
            if not can_be_written(found.stream, value, words[1]):
                return False
            put_constant(found, out, value, words[1], own_id(found.stream, words[2]))
    return True

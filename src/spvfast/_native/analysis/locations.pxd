# The locations and components that a stage's inputs and outputs take, by Vulkan's rules.

from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t

from spvfast._native.analysis.constants cimport SCALAR_VALUE, Constants, Value, value_of
from spvfast._native.analysis.decorations cimport (
    WHOLE, Decorations, Subject, find_subject, may_occur, number_of, subject_has,
)
from spvfast._native.analysis.numbers cimport form_of, low_bits
from spvfast._native.analysis.resources cimport block_of
from spvfast._native.analysis.types cimport (
    component_count, component_type, earlier_type, held_type, is_a, is_array, is_pointer, is_scalar, length_id_of,
    member_count, part_of, written_part_count,
)
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in, put_words
from spvfast._native.binary.stream cimport Stream, definition
from spvfast._native.grammar cimport enums as spv


cdef enum:
    MAX_LOCATIONS = 4096    # For one variable.


# What a variable, or one member of its block, takes of one location.
cdef struct Claim:
    uint32_t location
    uint32_t components     # A bit each. A component that is out of range sets a bit above the fourth.
    uint32_t scalar_type
    uint32_t member         # Or WHOLE.
    uint32_t anchor         # The member whose Location decoration the place is counted from, or WHOLE.


# An input or output as one stage sees it.
cdef struct Varying:
    uint32_t id
    const Subject* subject
    const uint32_t* type    # Without the array that runs over vertices or primitives. NULL if the module is broken.
    const uint32_t* block   # The struct that it holds, within any arrays; or NULL.
    bint is_arrayed
    bint is_patch


cdef struct LocationReader:
    Constants* constants    # For the lengths of arrays.
    WordBuffer claims
    WordBuffer stack        # Triples: a type, its next part, and how many it has.
    uint32_t steps_left
    bint is_open_ended      # The length of one of the arrays is not known, so there may be more claims.


cdef inline LocationReader location_reader(Constants* constants) noexcept nogil:
    return LocationReader(constants, buffer_in(constants.scratch), buffer_in(constants.scratch), 0, False)


# `variable` is an OpVariable or OpUntypedVariableKHR of the Input or Output class, and `stage` an ExecutionModel.
cdef inline Varying read_varying(
    const Decorations* decorations, const uint32_t* variable, uint32_t stage
) noexcept nogil:
    cdef const Stream* stream = decorations.stream
    cdef const uint32_t* type = definition(stream, held_type(stream, variable))
    cdef const Subject* subject = find_subject(decorations, variable[2], WHOLE)
    cdef Varying varying = Varying(variable[2], subject, type, block_of(stream, variable), False, False)
    varying.is_patch = varying_has(decorations, &varying, spv.Decoration_Patch)
    if is_array(type) and not varying.is_patch and (
        _is_per_vertex(stage, variable[3]) or varying_has(decorations, &varying, spv.Decoration_PerVertexKHR)
    ):
        varying.type, varying.is_arrayed = earlier_type(stream, type, type[2]), True
    return varying


cdef inline uint32_t claim_count(const LocationReader* reader) noexcept nogil:
    return <uint32_t>(reader.claims.count // (sizeof(Claim) // 4))


cdef inline const Claim* claim_at(const LocationReader* reader, uint32_t number) noexcept nogil:
    return <const Claim*>reader.claims.words + number


# Make the reader's claims those of this varying. What has no location claims nothing.
# False if it takes more than MAX_LOCATIONS, and then the claims are only the first of them.
cdef inline bint read_claims(LocationReader* reader, const Varying* varying) except -1 nogil:
    cdef const Decorations* decorations = reader.constants.decorations
    cdef const Subject* subject = varying.subject
    cdef bint is_located = subject_has(decorations, subject, spv.Decoration_Location)
    cdef Claim next = Claim(number_of(decorations, subject, spv.Decoration_Location, 0), 0, 0, WHOLE, WHOLE)
    cdef const uint32_t* type = varying.type
    cdef uint32_t member
    reader.claims.count, reader.steps_left, reader.is_open_ended = 0, 16 * MAX_LOCATIONS, False
    if type == NULL or type != varying.block:
        return not is_located or _claim_type(reader, type, subject, &next)
    for member in range(member_count(type)):
        subject, next.member = find_subject(decorations, type[1], member), member
        if subject_has(decorations, subject, spv.Decoration_Location):
            next.location, next.anchor = number_of(decorations, subject, spv.Decoration_Location, 0), member
            is_located = True
        if is_located and not subject_has(decorations, subject, spv.Decoration_BuiltIn):
            if not _claim_type(reader, earlier_type(decorations.stream, type, type[2 + member]), subject, &next):
                return False
    return True


cdef inline bint _is_per_vertex(uint32_t stage, uint32_t storage_class) noexcept nogil:
    if stage in (spv.ExecutionModel_TessellationEvaluation, spv.ExecutionModel_Geometry):
        return storage_class == spv.StorageClass_Input
    if stage in (spv.ExecutionModel_MeshNV, spv.ExecutionModel_MeshEXT):
        return storage_class == spv.StorageClass_Output
    return stage == spv.ExecutionModel_TessellationControl


# Whether the variable or a member of its block has the decoration.
cdef inline bint varying_has(const Decorations* decorations, const Varying* varying, uint32_t kind) noexcept nogil:
    cdef uint32_t member
    for member in range(member_count(varying.block) if may_occur(decorations, kind) else 0):
        if subject_has(decorations, find_subject(decorations, varying.block[1], member), kind):
            return True
    return subject_has(decorations, varying.subject, kind)


# Claim from `next.location` on, and advance that.
cdef inline bint _claim_type(
    LocationReader* reader, const uint32_t* type, const Subject* subject, Claim* next
) except -1 nogil:
    cdef const Stream* stream = reader.constants.stream
    cdef uint32_t component = number_of(reader.constants.decorations, subject, spv.Decoration_Component, 0)
    cdef uint32_t* top
    reader.stack.count = 0
    while reader.steps_left and claim_count(reader) <= MAX_LOCATIONS:
        reader.steps_left -= 1
        if is_array(type) or is_a(type, spv.OpTypeStruct) or is_a(type, spv.OpTypeMatrix):
            top = append(&reader.stack, 3)
            top[0], top[1], top[2] = type[1], 0, <uint32_t>_part_count(reader, type)
        else:
            _claim_vector(reader, type, component, next)
        while (
            reader.stack.count
            and reader.stack.words[reader.stack.count - 2] == reader.stack.words[reader.stack.count - 1]
        ):
            reader.stack.count -= 3
        if reader.stack.count == 0:
            return claim_count(reader) <= MAX_LOCATIONS
        top = reader.stack.words + reader.stack.count - 3
        type = definition(stream, top[0])
        type = earlier_type(stream, type, part_of(type, top[1]))
        top[1] += 1
    return False


# An array whose length is not known counts as one element.
cdef inline int64_t _part_count(LocationReader* reader, const uint32_t* type) except -1 nogil:
    if not is_array(type):
        return written_part_count(type)
    cdef const Value* length = value_of(reader.constants, length_id_of(type))
    reader.is_open_ended |= length.kind != SCALAR_VALUE
    return min(max(length.bits, <uint64_t>1), <uint64_t>UINT32_MAX) if length.kind == SCALAR_VALUE else 1


cdef inline int _claim_vector(
    LocationReader* reader, const uint32_t* type, uint32_t first, Claim* next
) except -1 nogil:
    cdef const uint32_t* scalar = component_type(reader.constants.stream, type)
    cdef uint32_t left = (
        min(component_count(type), 64U) * (2 if is_pointer(scalar) or form_of(scalar).width > 32 else 1)
    )
    cdef uint32_t taken
    next.scalar_type = scalar[1] if is_scalar(scalar) or is_pointer(scalar) else 0
    while left:
        taken = min(left, 4U)
        next.components = <uint32_t>low_bits(taken) << min(first, 8U)
        put_words(&reader.claims, <const uint32_t*>next, sizeof(Claim) // 4)
        next.location += 1
        left, first = left - taken, 0
    return 0

"""One stage's share of `spvfast.trim_stages`."""

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.constants cimport Constants, open_constants
from spvfast._native.analysis.decorations cimport Decorations, may_occur, read_decorations
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.locations cimport (
    LocationReader, MAX_LOCATIONS, Varying, claim_at, claim_count, location_reader, read_claims, read_varying,
    varying_has,
)
from spvfast._native.analysis.numbers cimport form_of
from spvfast._native.analysis.resources cimport block_of, first_interface_word, is_built_in_variable, varying_named
from spvfast._native.analysis.types cimport component_type, element_of, held_type, is_a, without_arrays
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in, put_word, put_words
from spvfast._native.base.scratch cimport Scratch, free_scratch, zeroed_bytes, zeroed_words
from spvfast._native.binary.encode cimport VERSION_WORD, begin_instruction, copy_instruction, end_instruction
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild, require_known_ids
from spvfast._native.binary.stream cimport (
    Stream, defining_opcode, definition, definition_of, instruction_at, length_of, opcode_at, opcode_of, own_id,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport describes_id
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.passes.demand cimport (
    Demand, ESCAPES, IS_KEPT, NEEDED, find_demand, flags_of, is_access_chain, is_write, need_id, open_demand,
)
from spvfast._native.passes.footprints cimport (
    Footprint, Footprints, LocationSet, add_locations, add_varying, footprint_of, list_locations, open_location_set,
    overlaps, total_claims,
)

from spvfast.errors import LimitError, UnsupportedError, ValidationError


cdef enum:
    MAX_CLAIMS = 16 * MAX_LOCATIONS     # For all the inputs and outputs together.
    LISTS_ALL_GLOBALS = 0x10400         # From this version of SPIR-V on.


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


cdef class TrimStage(NativePass):
    """Remove what `later`, the next stage's finished TrimStage, does not need. With None, all the outputs stay.

    `clean_up` is the EliminateDead that removes what falls out of use. Unlike other passes, this one notes what it
    finds, so each object runs once.
    """

    cdef TrimStage later
    cdef NativePass clean_up
    cdef Scratch memory
    cdef LocationSet read, inputs
    cdef WordBuffer input_locations, output_locations
    cdef readonly bint can_move     # The extent of every input and output is known, and none is passed through.

    def __cinit__(self, TrimStage later, NativePass clean_up not None):
        self.later, self.clean_up, self.can_move = later, clean_up, True
        self.input_locations = self.output_locations = buffer_in(&self.memory)
        open_location_set(&self.read, &self.memory)
        open_location_set(&self.inputs, &self.memory)

    def __dealloc__(self):
        free_scratch(&self.memory)

    def shared_locations(self):
        """The locations that this stage's outputs and the next one's inputs still take, in order."""
        cdef WordBuffer* given = &self.output_locations
        cdef WordBuffer* taken = &self.later.input_locations
        return sorted({given.words[i] for i in range(given.count)} | {taken.words[i] for i in range(taken.count)})

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Trimming trimming
        require_known_ids(stream, "trim_stages")
        cdef uint32_t start = first_declaration(stream)
        read_decorations(stream, start, False, &trimming.decorations, scratch)
        if may_occur(&trimming.decorations, spv.Decoration_LinkageAttributes):
            with gil:
                raise UnsupportedError("trim_stages cannot tell what imports and exports need; link the module first")
        open_demand(&trimming.demand, stream, scratch)
        trimming.demand.read = &self.read
        trimming.demand.read_later = NULL if self.later is None else &self.later.read
        trimming.demand.any_volatile = may_occur(&trimming.decorations, spv.Decoration_Volatile)
        trimming.entry_point = find_entry_point(stream, start)
        need_id(&trimming.demand, trimming.entry_point[2])
        self.read_varyings(&trimming, start, scratch)
        find_demand(&trimming.demand, start)
        if self.decide_fates(&trimming, scratch) | has_idle_code(&trimming, start):
            rewrite(stream, &trimming)
            self.clean_up.prepare(stream)
            self.clean_up.run(stream, scratch)
        return 0

    cdef int read_varyings(self, Trimming* trimming, uint32_t start, Scratch* scratch) except -1 nogil:
        cdef const Stream* stream = trimming.demand.stream
        cdef Footprints* footprints = &trimming.demand.footprints
        cdef const uint32_t* variable
        cdef Constants constants
        cdef Varying varying
        cdef uint32_t word
        open_constants(&constants, &trimming.decorations, next_function(stream, start), scratch)
        constants.takes_defaults = False
        cdef LocationReader reader = location_reader(&constants)
        trimming.varyings = buffer_in(scratch)
        for word in range(first_interface_word(trimming.entry_point), length_of(trimming.entry_point)):
            variable = varying_named(stream, trimming.entry_point[word])
            if variable == NULL or footprint_of(footprints, variable[2]):
                continue
            varying = read_varying(&trimming.decorations, variable, trimming.entry_point[1])
            if not read_claims(&reader, &varying) or total_claims(footprints) > MAX_CLAIMS:
                with gil:
                    raise LimitError(f"the variable %{own_id(stream, varying.id)} takes too many locations")
            add_varying(footprints, &varying, &reader)
            put_word(&trimming.varyings, varying.id)
            self.note_if_kept(trimming, variable, &varying, &reader)
        return 0

    cdef int note_if_kept(
        self, Trimming* trimming, const uint32_t* variable, const Varying* varying, const LocationReader* reader
    ) except -1 nogil:
        cdef const Decorations* decorations = &trimming.decorations
        cdef Footprints* footprints = &trimming.demand.footprints
        cdef uint32_t i, count = claim_count(reader)
        cdef bint is_fixed = count and (
            reader.is_open_ended
            or varying_has(decorations, varying, spv.Decoration_PassthroughNV)
            or varying_has(decorations, varying, spv.Decoration_PerViewNV)
        )
        cdef bint is_kept = is_fixed or count == 0 or is_built_in_variable(decorations, variable)
        self.can_move &= not is_fixed
        if variable[3] == spv.StorageClass_Output:
            # Transform feedback captures what has an offset.
            is_kept |= self.later is None or varying_has(decorations, varying, spv.Decoration_Offset)
        elif trimming.entry_point[1] == spv.ExecutionModel_Fragment:
            is_kept |= varying_has(decorations, varying, spv.Decoration_Sample)  # It turns sample shading on.
        flags_of(&trimming.demand, varying.id)[0] |= IS_KEPT if is_kept else 0
        if is_kept and variable[3] == spv.StorageClass_Input:
            add_locations(&self.read, footprints, footprint_of(footprints, varying.id))
            for i in range(count if reader.is_open_ended else 0):
                self.read.open_from = self.inputs.open_from = min(self.read.open_from, claim_at(reader, i).location)
        return 0

    cdef bint decide_fates(self, Trimming* trimming, Scratch* scratch) except -1 nogil:
        """Returns whether anything does not stay."""
        cdef const Stream* stream = trimming.demand.stream
        cdef Footprints* footprints = &trimming.demand.footprints
        cdef const uint32_t* variable
        cdef const Footprint* whole
        cdef bint has_changes = False
        cdef size_t i
        trimming.fates, trimming.twins = zeroed_bytes(scratch, stream.id_limit), zeroed_words(scratch, stream.id_limit)
        for i in range(trimming.varyings.count):
            variable = definition(stream, trimming.varyings.words[i])
            whole = footprint_of(footprints, variable[2])
            trimming.fates[variable[2]] = self.fate_of(trimming, variable)
            if trimming.fates[variable[2]] != STAYS:
                has_changes = True
            elif variable[3] == spv.StorageClass_Input:
                add_locations(&self.inputs, footprints, whole)
                list_locations(footprints, whole, &self.input_locations)
            else:
                list_locations(footprints, whole, &self.output_locations)
        return has_changes

    cdef Fate fate_of(self, const Trimming* trimming, const uint32_t* variable) noexcept nogil:
        cdef const Footprints* footprints = &trimming.demand.footprints
        cdef uint8_t flags = flags_of(&trimming.demand, variable[2])[0]
        if flags & (IS_KEPT | ESCAPES):
            return STAYS
        if variable[3] == spv.StorageClass_Input:
            return STAYS if flags & NEEDED else GOES
        if overlaps(&self.later.inputs, footprints, footprint_of(footprints, variable[2])):
            return STAYS
        if not flags & NEEDED:
            return GOES
        return BECOMES_PRIVATE if can_become_private(trimming, variable) else STAYS


cdef const uint32_t* find_entry_point(const Stream* stream, uint32_t stop) except NULL nogil:
    cdef uint32_t index
    for index in range(stop):
        if opcode_at(stream, index) == spv.OpEntryPoint:
            return instruction_at(stream, index)
    with gil:
        raise ValidationError("a module's OpEntryPoint must come before its declarations")


cdef bint can_become_private(const Trimming* trimming, const uint32_t* variable) noexcept nogil:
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


cdef bint is_idle(const Trimming* trimming, uint32_t index) noexcept nogil:
    """Whether it is a store or a call that nothing needs."""
    cdef const uint32_t* instruction = instruction_at(trimming.demand.stream, index)
    cdef uint32_t opcode = opcode_of(instruction)
    return (is_write(opcode) or opcode == spv.OpFunctionCall) and not trimming.demand.flags[index] & NEEDED


cdef bint has_idle_code(const Trimming* trimming, uint32_t start) noexcept nogil:
    cdef uint32_t index
    for index in range(start, trimming.demand.stream.count):
        if is_idle(trimming, index):
            return True
    return False


cdef bint becomes_private(const Trimming* trimming, const uint32_t* instruction) noexcept nogil:
    """Whether it is such a variable, or a pointer into one."""
    if opcode_of(instruction) != spv.OpVariable and not is_access_chain(opcode_of(instruction)):
        return False
    cdef const Footprint* footprint = footprint_of(&trimming.demand.footprints, instruction[2])
    return footprint != NULL and trimming.fates[footprint.variable] == BECOMES_PRIVATE


cdef int rewrite(Stream* stream, Trimming* trimming) except -1 nogil:
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef const uint32_t* instruction
    cdef uint32_t index, id_limit = stream.id_limit
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if becomes_private(trimming, instruction) and not trimming.twins[instruction[1]]:
            if definition_of(stream, instruction[1], spv.OpTypePointer):
                trimming.twins[instruction[1]] = id_limit
                id_limit += 1
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if instruction == trimming.entry_point:
            put_entry_point(out, trimming)
        elif is_idle(trimming, index):
            put_stand_in(out, stream, instruction)
        elif not is_outdated_note(trimming, instruction):
            put_retyped(out, trimming, instruction)
    return rebuild(stream, id_limit)


cdef int put_entry_point(WordBuffer* out, const Trimming* trimming) except -1 nogil:
    cdef const uint32_t* entry_point = trimming.entry_point
    cdef uint32_t word, first = first_interface_word(entry_point)
    cdef bint lists_private = trimming.demand.stream.words[VERSION_WORD] >= LISTS_ALL_GLOBALS
    cdef size_t start = begin_instruction(out, spv.OpEntryPoint)
    put_words(out, entry_point + 1, first - 1)
    for word in range(first, length_of(entry_point)):
        if trimming.fates[entry_point[word]] == STAYS or (
            lists_private and trimming.fates[entry_point[word]] == BECOMES_PRIVATE
        ):
            put_word(out, entry_point[word])
    return end_instruction(out, start)


cdef int put_stand_in(WordBuffer* out, const Stream* stream, const uint32_t* idle) except -1 nogil:
    """Dead code and debug information may still name the result of a call."""
    if is_write(opcode_of(idle)) or defining_opcode(stream, idle[1]) == spv.OpTypeVoid:
        return 0
    cdef uint32_t[3] undefined = [3 << 16 | spv.OpUndef, idle[1], idle[2]]
    return put_words(out, undefined, 3)


cdef bint is_outdated_note(const Trimming* trimming, const uint32_t* instruction) noexcept nogil:
    """Whether it is a decoration that only an output can have, on a variable that becomes private."""
    if not describes_id(opcode_of(instruction)) or opcode_of(instruction) == spv.OpName:
        return False
    return trimming.fates[instruction[1]] == BECOMES_PRIVATE and instruction[2] != spv.Decoration_RelaxedPrecision


cdef int put_retyped(WordBuffer* out, const Trimming* trimming, const uint32_t* instruction) except -1 nogil:
    cdef size_t start = out.count
    cdef uint32_t* twin
    copy_instruction(out, instruction)
    if opcode_of(instruction) == spv.OpTypePointer and trimming.twins[instruction[1]]:
        twin = append(out, 4)
        twin[0], twin[1] = 4 << 16 | spv.OpTypePointer, trimming.twins[instruction[1]]
        twin[2], twin[3] = spv.StorageClass_Private, instruction[3]
    elif becomes_private(trimming, instruction) and trimming.twins[instruction[1]]:
        out.words[start + 1] = trimming.twins[instruction[1]]
        if opcode_of(instruction) == spv.OpVariable:
            out.words[start + 3] = spv.StorageClass_Private
    return 0

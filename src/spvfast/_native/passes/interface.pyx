"""The native halves of Rebind, Relocate, TrimCapabilities and `trim_stages`. Python checks options and words errors."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport int64_t, uint32_t, uint8_t

from spvfast._native.analysis.constants cimport Constants, open_constants
from spvfast._native.analysis.decorations cimport WHOLE, Decorations, may_occur, read_decorations
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.locations cimport (
    LocationReader, Varying, claim_at, claim_count, location_reader, read_claims, read_varying, varying_has,
)
from spvfast._native.analysis.resources cimport first_interface_word, is_built_in_variable, varying_named
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_word
from spvfast._native.base.scratch cimport Scratch, allocate, free_scratch, zeroed_bytes, zeroed_words
from spvfast._native.base.table cimport open_table
from spvfast._native.binary.rewrite cimport require_known_ids
from spvfast._native.binary.stream cimport Stream, definition, instruction_at, length_of, opcode_at, own_id
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.enums cimport CAPABILITY_COUNT, Kind_Capability
from spvfast._native.grammar.tables cimport ENTRIES, TABLES
from spvfast._native.objects.module cimport ModuleBase, module_from, public_module_class
from spvfast._native.passes.capabilities cimport trim_capabilities
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.passes.demand cimport ESCAPES, IS_KEPT, NEEDED, find_demand, flags_of, need_id, open_demand
from spvfast._native.passes.footprints cimport (
    Footprint, Footprints, LocationSet, add_locations, add_varying, footprint_of, list_locations, open_location_set,
    overlaps, total_claims,
)
from spvfast._native.passes.rebind cimport (
    BindingKey, BindingKeys, Move, Rebinding, carry_out_moves, find_collision, index_key, plan_moves,
)
from spvfast._native.passes.redecorate cimport set_decorations
from spvfast._native.passes.relocate cimport (
    ANY_STAGE, COLLIDES, TARGET_TOO_HIGH, LocationKey, LocationKeys, Relocation, index_location_key, plan_relocation,
)
from spvfast._native.passes.trim_stage cimport (
    BECOMES_PRIVATE, GOES, MAX_CLAIMS, STAYS, Fate, Trimming, can_become_private, carry_out_fates, has_idle_code,
)

from spvfast.errors import LimitError, UnsupportedError, ValidationError


cdef class KeyedPass(NativePass):
    """A pass with a table of keys, which is made once."""

    cdef Scratch memory
    cdef list rows          # It keeps the names alive.
    cdef bint ignore_missing

    def __dealloc__(self):
        free_scratch(&self.memory)

    cdef int take_rows(self, rows, bint ignore_missing) except -1:
        if self.rows is not None:
            raise TypeError("a pass is set up only once")
        self.rows, self.ignore_missing = list(rows), ignore_missing
        return 0

    cdef int require_matches(self, Stream* stream, const uint8_t* matched, uint32_t count) except -1 nogil:
        cdef uint32_t number
        for number in range(0 if self.ignore_missing else count):
            if not matched[number]:
                with gil:
                    raise self._absence(module_for_python(stream), number)
        return 0


cdef ModuleBase module_for_python(Stream* stream):
    return module_from(public_module_class(), stream)


cdef class RebindKernel(KeyedPass):
    cdef BindingKeys keys
    cdef bint asks_function

    def _set_keys(self, rows, bint ignore_missing, bint asks_function):
        """A row is a KeyKind, a set, a binding, a new set, a new binding and a name in bytes."""
        self.take_rows(rows, ignore_missing)
        self.asks_function = asks_function
        read_binding_keys(&self.keys, self.rows, &self.memory)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef BindingKeys keys = self.keys
        cdef Rebinding plan
        if self.asks_function:
            with gil:
                read_binding_keys(&keys, self._ask(module_for_python(stream)), scratch)
        if keys.count == 0:
            return 0
        plan_moves(stream, &keys, &plan, scratch)
        self.require_matches(stream, plan.matched, keys.count)
        cdef int64_t collision = find_collision(&plan, scratch)
        if collision:
            return self.refuse_collision(stream, &plan, &plan.moves[collision - 1])
        return carry_out_moves(stream, &plan, scratch)

    cdef int refuse_collision(self, Stream* stream, const Rebinding* plan, const Move* move) except -1 with gil:
        cdef uint32_t number
        ids = []
        for number in range(plan.count):
            if plan.moves[number].new_set == move.new_set and plan.moves[number].new_binding == move.new_binding:
                ids.append(own_id(stream, plan.moves[number].id))
        raise self._collision(module_for_python(stream), ids, (move.new_set, move.new_binding))


cdef int read_binding_keys(BindingKeys* keys, list rows, Scratch* scratch) except -1:
    cdef BindingKey* key
    cdef bytes name
    cdef uint32_t number
    keys.items, keys.has_names = <BindingKey*>allocate(scratch, sizeof(BindingKey) * len(rows)), False
    open_table(&keys.table, len(rows), scratch)
    for number in range(len(rows)):
        key = &keys.items[number]
        key.kind, key.set, key.binding, key.new_set, key.new_binding, name = rows[number]
        key.name = name
        index_key(keys, number)
    keys.count = len(rows)
    return 0


cdef class RelocateKernel(KeyedPass):
    cdef LocationKeys keys

    def _set_keys(self, rows, bint ignore_missing, stage):
        """A row is a storage class, a location, a target, and a name in bytes or None."""
        cdef LocationKey* key
        cdef bytes name
        cdef uint32_t number
        self.take_rows(rows, ignore_missing)
        self.keys.items = <LocationKey*>allocate(&self.memory, sizeof(LocationKey) * len(self.rows))
        self.keys.stage = ANY_STAGE if stage is None else stage
        open_table(&self.keys.table, len(self.rows), &self.memory)
        for number in range(len(self.rows)):
            key = &self.keys.items[number]
            key.storage_class, key.location, key.target, name = self.rows[number]
            key.name = NULL if name is None else PyBytes_AS_STRING(name)
            index_location_key(&self.keys, number)
        self.keys.count = len(self.rows)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Relocation plan
        if self.keys.count == 0:
            return 0
        plan_relocation(stream, &self.keys, &plan, scratch)
        if plan.fault != TARGET_TOO_HIGH:
            self.require_matches(stream, plan.matched, self.keys.count)
        if plan.fault:
            return self.refuse(stream, &plan)
        return set_decorations(stream, &plan.decorations, &plan.changes, scratch)

    cdef int refuse(self, Stream* stream, const Relocation* plan) except -1 with gil:
        cdef uint32_t i
        parts = []
        for i in range(1 + (plan.fault == COLLIDES)):
            parts.append(
                (own_id(stream, plan.parts[i].id), None if plan.parts[i].member == WHOLE else plan.parts[i].member)
            )
        raise self._fault(module_for_python(stream), <int>plan.fault, plan.entry_point, parts, plan.location)


cdef class TrimKernel(NativePass):
    cdef uint32_t[CAPABILITY_COUNT] rules

    def _set_rules(self, dict signs not None):
        """By the name of each capability that may go: the signs that a module must all have to need it."""
        cdef uint32_t number
        for number in range(<uint32_t>CAPABILITY_COUNT):
            self.rules[number] = signs.get(ENTRIES[TABLES[Kind_Capability].first + number].name.decode(), 0)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return trim_capabilities(stream, self.rules, scratch)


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
        read_decorations(stream, start, 0, &trimming.decorations, scratch)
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
            carry_out_fates(stream, &trimming)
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

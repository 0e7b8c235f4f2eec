# Move inputs and outputs to other locations.
#
# A Location decoration, on a variable or on a member of its block, is an *anchor*: what follows it moves with it.

from libc.stdint cimport INT64_MAX, UINT32_MAX, int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport strcmp

from spvfast._native.analysis.constants cimport Constants, open_constants
from spvfast._native.analysis.decorations cimport (
    WHOLE, WITH_NAMES, Decorations, Subject, find_subject, name_of, number_of, read_decorations, subject_at,
    subject_count, subject_has, subject_number,
)
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.locations cimport (
    Claim, LocationReader, Varying, claim_at, claim_count, location_reader, read_claims, read_varying,
)
from spvfast._native.analysis.resources cimport block_of, first_interface_word, varying_named
from spvfast._native.analysis.types cimport member_count
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, free_buffer, put_words
from spvfast._native.base.scratch cimport Scratch, allocate, release, zeroed_bytes
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, hash_text, mix, next_slot, open_table
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_at
from spvfast._native.grammar cimport enums as spv
from spvfast._native.passes.redecorate cimport Change, add_change


cdef struct LocationKey:
    uint32_t storage_class
    uint32_t location   # 0 if it has a name.
    uint32_t target
    const char* name    # Or NULL.


cdef struct LocationKeys:
    LocationKey* items
    uint32_t count
    Table table         # To 1 + a key's number.
    uint32_t stage      # An ExecutionModel, or ANY_STAGE.


cdef extern from *:
    const uint32_t ANY_STAGE "UINT32_MAX"
    const int64_t NOT_ASKED "INT64_MIN"


cdef enum RelocationFault:
    NO_FAULT
    TARGET_TOO_HIGH
    MOVES_UNASKED       # Its anchor is part of a type that another variable has too.
    COLLIDES
    TOO_MANY_LOCATIONS


# A variable, or a member of its block.
cdef struct Part:
    uint32_t id
    uint32_t member


cdef struct Relocation:
    const LocationKeys* keys
    Scratch* scratch
    Decorations decorations
    Constants constants
    LocationReader reader
    uint8_t* matched        # Per key: whether the module has what it names.
    uint8_t* is_chosen      # Per id: an entry point of the wanted stage lists it.
    int64_t* targets        # Per subject: where its Location goes, or NOT_ASKED.
    WordBuffer changes
    # If something is wrong:
    RelocationFault fault
    uint32_t entry_point    # The index of its instruction.
    Part[2] parts
    int64_t location


# What holds some components of a location once all has moved.
cdef struct Holder:
    int64_t shift           # Or NOT_ASKED.
    int64_t place           # The location, and above that the Index and the storage class.
    uint32_t components
    uint32_t scalar_type
    Part part


cdef inline int index_location_key(LocationKeys* keys, uint32_t number) except -1 nogil:
    cdef LocationKey* key = &keys.items[number]
    return fill_slot(&keys.table, _key_slot(keys, key), _hash_key(key), number + 1)


# Fill in `matched` and `changes`, or else a fault.
cdef inline int plan_relocation(
    const Stream* stream, const LocationKeys* keys, Relocation* plan, Scratch* scratch
) except -1 nogil:
    cdef uint32_t i, start = first_declaration(stream)
    plan.keys, plan.scratch, plan.changes, plan.fault = keys, scratch, buffer_in(scratch), NO_FAULT
    read_decorations(stream, start, WITH_NAMES, &plan.decorations, scratch)
    plan.matched, plan.is_chosen = zeroed_bytes(scratch, keys.count), zeroed_bytes(scratch, stream.id_limit)
    plan.targets = <int64_t*>allocate(scratch, 8 * <size_t>subject_count(&plan.decorations))
    for i in range(subject_count(&plan.decorations)):
        plan.targets[i] = NOT_ASKED
    for i in range(start):
        if opcode_at(stream, i) == spv.OpEntryPoint and keys.stage in (ANY_STAGE, instruction_at(stream, i)[1]):
            plan.entry_point = i
            _plan_entry_point(plan, instruction_at(stream, i))
            if plan.fault:
                return 0
    _list_changes(plan)
    if plan.changes.count == 0:
        return 0
    open_constants(&plan.constants, &plan.decorations, next_function(stream, start), scratch)
    plan.reader = location_reader(&plan.constants)
    for i in range(start):
        if opcode_at(stream, i) == spv.OpEntryPoint and not plan.fault:
            plan.entry_point = i
            _check_entry_point(plan, instruction_at(stream, i))
    return 0


cdef inline uint32_t _hash_key(const LocationKey* key) noexcept nogil:
    return hash_text(key.name, key.storage_class) if key.name else <uint32_t>mix(key.storage_class, key.location)


cdef inline Slot* _key_slot(const LocationKeys* keys, const LocationKey* wanted) noexcept nogil:
    cdef uint32_t hash = _hash_key(wanted)
    cdef Slot* slot = first_slot(&keys.table, hash)
    cdef const LocationKey* key
    while slot.value:
        key = &keys.items[slot.value - 1]
        if key.storage_class == wanted.storage_class and key.location == wanted.location:
            if key.name == wanted.name or (key.name and wanted.name and strcmp(key.name, wanted.name) == 0):
                break
        slot = next_slot(&keys.table, slot, hash)
    return slot


# The target of the key with this name, or else this location; NOT_ASKED if there is none.
cdef inline int64_t _ask(Relocation* plan, uint32_t storage_class, const char* name, uint32_t location) noexcept nogil:
    cdef LocationKey wanted = LocationKey(storage_class, location, 0, name)
    cdef uint32_t value = _key_slot(plan.keys, &wanted).value
    if value == 0:
        return NOT_ASKED
    plan.matched[value - 1] = True
    return plan.keys.items[value - 1].target


cdef inline int64_t _ask_by_name(Relocation* plan, uint32_t storage_class, uint32_t id, uint32_t member) noexcept nogil:
    cdef const char* name = name_of(&plan.decorations, find_subject(&plan.decorations, id, member))
    return _ask(plan, storage_class, name, 0) if name != NULL and name[0] else NOT_ASKED


# The subject that has the variable's or the member's own Location, or NULL.
cdef inline const Subject* _anchor(const Relocation* plan, const uint32_t* variable, uint32_t member) noexcept nogil:
    cdef const Decorations* decorations = &plan.decorations
    cdef uint32_t id = variable[2] if member == WHOLE else block_of(decorations.stream, variable)[1]
    cdef const Subject* subject = find_subject(decorations, id, member)
    return subject if subject_has(decorations, subject, spv.Decoration_Location) else NULL


cdef inline uint32_t _location_of(const Relocation* plan, const Subject* anchor) noexcept nogil:
    return number_of(&plan.decorations, anchor, spv.Decoration_Location, 0)


# How far a key with the name of the variable, or else of its block, moves all its anchors.
cdef inline int64_t _shift_by_name(Relocation* plan, const uint32_t* variable) noexcept nogil:
    cdef const uint32_t* block = block_of(plan.decorations.stream, variable)
    cdef const Subject* anchor
    cdef int64_t first = INT64_MAX
    cdef uint32_t i
    for i in range(member_count(block) + 1):
        anchor = _anchor(plan, variable, i - 1U)  # WHOLE comes first.
        first = min(first, <int64_t>_location_of(plan, anchor)) if anchor else first
    if first == INT64_MAX:
        return NOT_ASKED
    cdef int64_t by_block = _ask_by_name(plan, variable[3], block[1], WHOLE) if block else NOT_ASKED
    cdef int64_t target = _ask_by_name(plan, variable[3], variable[2], WHOLE)
    target = by_block if target == NOT_ASKED else target
    return NOT_ASKED if target == NOT_ASKED else target - first


# How far the keys move one anchor. A member's name counts first, then the variable's, then the location.
cdef inline int64_t _shift_of(
    Relocation* plan, const uint32_t* variable, const Subject* anchor, int64_t shift_by_name
) noexcept nogil:
    cdef uint32_t location = _location_of(plan, anchor)
    cdef int64_t by_location = _ask(plan, variable[3], NULL, location), target = NOT_ASKED
    if anchor.member != WHOLE:
        target = _ask_by_name(plan, variable[3], anchor.id, anchor.member)
    if target == NOT_ASKED and shift_by_name != NOT_ASKED:
        return shift_by_name
    target = by_location if target == NOT_ASKED else target
    return NOT_ASKED if target == NOT_ASKED else target - location


cdef inline void _plan_entry_point(Relocation* plan, const uint32_t* entry_point) noexcept nogil:
    cdef const uint32_t* variable
    cdef uint32_t word
    for word in range(first_interface_word(entry_point), length_of(entry_point)):
        variable = varying_named(plan.decorations.stream, entry_point[word])
        if variable != NULL and not plan.is_chosen[variable[2]] and not plan.fault:
            plan.is_chosen[variable[2]] = True
            _plan_variable(plan, variable)


cdef inline void _plan_variable(Relocation* plan, const uint32_t* variable) noexcept nogil:
    cdef int64_t shift, target, shift_by_name = _shift_by_name(plan, variable)
    cdef const Subject* anchor
    cdef uint32_t i
    for i in range(member_count(block_of(plan.decorations.stream, variable)) + 1):
        anchor = _anchor(plan, variable, i - 1U)
        shift = _shift_of(plan, variable, anchor, shift_by_name) if anchor else NOT_ASKED
        if shift != NOT_ASKED:
            target = plan.targets[subject_number(&plan.decorations, anchor)] = _location_of(plan, anchor) + shift
            if target > UINT32_MAX:
                plan.fault, plan.parts[0], plan.location = TARGET_TOO_HIGH, Part(variable[2], i - 1U), target


cdef inline int _list_changes(Relocation* plan) except -1 nogil:
    cdef const Subject* anchor
    cdef uint32_t i
    for i in range(subject_count(&plan.decorations)):
        anchor = subject_at(&plan.decorations, i)
        if plan.targets[i] != NOT_ASKED and plan.targets[i] != _location_of(plan, anchor):
            add_change(
                &plan.changes, Change(anchor.id, anchor.member, spv.Decoration_Location, <uint32_t>plan.targets[i])
            )
    return 0


cdef inline int _check_entry_point(Relocation* plan, const uint32_t* entry_point) except -1 nogil:
    cdef WordBuffer holders = buffer_in(plan.scratch)
    cdef const uint32_t* variable
    cdef Table places
    cdef uint32_t word
    open_table(&places, 16, plan.scratch)
    for word in range(first_interface_word(entry_point), length_of(entry_point)):
        variable = varying_named(plan.decorations.stream, entry_point[word])
        if variable != NULL and not plan.fault:
            _check_variable(plan, variable, entry_point[1], &places, &holders)
    release(plan.scratch, places.slots)
    free_buffer(&holders)
    return 0


cdef inline int _check_variable(
    Relocation* plan, const uint32_t* variable, uint32_t stage, Table* places, WordBuffer* holders
) except -1 nogil:
    cdef Varying varying = read_varying(&plan.decorations, variable, stage)
    cdef bint is_chosen = plan.is_chosen[variable[2]]
    cdef int64_t target, shift, shift_by_name = _shift_by_name(plan, variable) if is_chosen else NOT_ASKED
    cdef uint64_t side = 2 * number_of(&plan.decorations, varying.subject, spv.Decoration_Index, 0) % 0x10000
    cdef const Subject* anchor
    cdef const Claim* claim
    cdef uint32_t i
    side += variable[3] == spv.StorageClass_Output
    if not read_claims(&plan.reader, &varying):
        plan.fault, plan.parts[0] = TOO_MANY_LOCATIONS, Part(variable[2], WHOLE)
    for i in range(claim_count(&plan.reader)):
        if plan.fault:
            break
        claim = claim_at(&plan.reader, i)
        anchor = _anchor(plan, variable, claim.anchor)
        shift = _shift_of(plan, variable, anchor, shift_by_name) if is_chosen else NOT_ASKED
        target = plan.targets[subject_number(&plan.decorations, anchor)]
        plan.parts[1], plan.location = Part(variable[2], claim.member), claim.location + _distance(shift)
        if target != NOT_ASKED and target != _location_of(plan, anchor) + _distance(shift):
            plan.fault, plan.parts[0], plan.location = MOVES_UNASKED, Part(variable[2], claim.anchor), target
        else:
            _hold(
                plan, Holder(shift, (side << 40) + plan.location, claim.components, claim.scalar_type, plan.parts[1]),
                places, holders
            )
    return 0


cdef inline int64_t _distance(int64_t shift) noexcept nogil:
    return 0 if shift == NOT_ASKED else shift


cdef inline int _hold(Relocation* plan, Holder new, Table* places, WordBuffer* holders) except -1 nogil:
    cdef uint32_t hash = <uint32_t>mix(0, new.place)
    cdef Slot* slot = first_slot(places, hash)
    cdef const Holder* old
    cdef bint is_repeat = False
    while slot.value:
        old = <const Holder*>holders.words + (slot.value - 1)
        if old.place == new.place:
            if _collide(old, &new):
                plan.fault, plan.parts[0] = COLLIDES, old.part
                return 0
            is_repeat |= (
                old.shift == new.shift and old.components == new.components and old.scalar_type == new.scalar_type
            )
        slot = next_slot(places, slot, hash)
    if is_repeat:
        return 0
    put_words(holders, <const uint32_t*>&new, sizeof(Holder) // 4)
    return fill_slot(places, slot, hash, <uint32_t>(holders.count // (sizeof(Holder) // 4)))


# Two may come to share a location only if both were asked to go there, and they fit.
cdef inline bint _collide(const Holder* a, const Holder* b) noexcept nogil:
    if _distance(a.shift) == _distance(b.shift):
        return False  # They shared it before.
    return a.components & b.components or a.scalar_type != b.scalar_type or NOT_ASKED in (a.shift, b.shift)

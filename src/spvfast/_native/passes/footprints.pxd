# Which variable each pointer leads into, and for an input or output, which locations and components it covers.

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t

from spvfast._native.analysis.locations cimport Claim, LocationReader, Varying, claim_count
from spvfast._native.analysis.numbers cimport form_of
from spvfast._native.analysis.types cimport (
    component_type, element_of, is_a, is_array, length_id_of, part_of, read_integer, written_part_count,
)
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_word, put_words
from spvfast._native.base.scratch cimport Scratch, zeroed_words
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport Stream, definition, length_of
from spvfast._native.grammar cimport enums as spv


cdef enum:
    ALL_COMPONENTS = 15


# The components that a stage takes or reads at each location.
cdef struct LocationSet:
    Table table         # From a location to a bit for each component.
    uint32_t open_from  # Every location from this one on is in the set as well. UINT32_MAX if there is none.


# A pointer into a Function, Private, Input or Output variable. It covers a run of the variable's claims.
cdef struct Footprint:
    uint32_t variable
    uint32_t first, count
    uint32_t components     # Counted from the first one that a claim has.
    uint32_t type           # What it points to. 0 once further indices cannot narrow it, as after a dynamic one.
    uint32_t is_arrayed     # The next index picks a vertex or a primitive.


cdef struct Footprints:
    const Stream* stream
    uint32_t* numbers       # Per id: 1 + the number of its footprint, or 0.
    WordBuffer items
    WordBuffer claims       # Those of all the inputs and outputs.


cdef inline int open_location_set(LocationSet* locations, Scratch* scratch) except -1 nogil:
    locations.open_from = UINT32_MAX
    return open_table(&locations.table, 16, scratch)


cdef inline int open_footprints(Footprints* footprints, const Stream* stream, Scratch* scratch) except -1 nogil:
    footprints[0] = Footprints(stream, zeroed_words(scratch, stream.id_limit), buffer_in(scratch), buffer_in(scratch))
    return 0


# NULL if the id is no such pointer. `id` comes from a marked word.
cdef inline const Footprint* footprint_of(const Footprints* footprints, uint32_t id) noexcept nogil:
    cdef uint32_t number = footprints.numbers[id]
    return <const Footprint*>footprints.items.words + (number - 1) if number else NULL


cdef inline int set_footprint(Footprints* footprints, uint32_t id, Footprint footprint) except -1 nogil:
    put_words(&footprints.items, <const uint32_t*>&footprint, sizeof(Footprint) // 4)
    footprints.numbers[id] = <uint32_t>(footprints.items.count // (sizeof(Footprint) // 4))
    return 0


cdef inline uint32_t total_claims(const Footprints* footprints) noexcept nogil:
    return <uint32_t>(footprints.claims.count // (sizeof(Claim) // 4))


# `reader` has just read the varying's claims.
cdef inline int add_varying(
    Footprints* footprints, const Varying* varying, const LocationReader* reader
) except -1 nogil:
    cdef bint is_certain = varying.type != NULL and claim_count(reader) and not reader.is_open_ended
    cdef uint32_t type = varying.type[1] if is_certain else 0
    set_footprint(
        footprints, varying.id,
        Footprint(varying.id, total_claims(footprints), claim_count(reader), ALL_COMPONENTS, type, varying.is_arrayed),
    )
    return put_words(&footprints.claims, reader.claims.words, reader.claims.count)


# `chain` is an OpAccessChain or an OpInBoundsAccessChain.
cdef inline int add_access_chain(Footprints* footprints, const uint32_t* chain) except -1 nogil:
    cdef const Footprint* base = footprint_of(footprints, chain[3])
    if base == NULL:
        return 0
    cdef Footprint narrowed = base[0]
    cdef uint64_t index
    cdef uint32_t word
    for word in range(4, length_of(chain) if narrowed.type else 0):
        if narrowed.is_arrayed:
            narrowed.is_arrayed = False
        elif read_integer(footprints.stream, chain[word], &index):
            narrow(footprints, &narrowed, index)
        else:
            narrowed.type = 0
    return set_footprint(footprints, chain[2], narrowed)


# Make it cover only one part of what it points to, as far as that part's place is certain.
cdef inline void narrow(const Footprints* footprints, Footprint* footprint, uint64_t index) noexcept nogil:
    cdef const Stream* stream = footprints.stream
    cdef const uint32_t* type = definition(stream, footprint.type)
    cdef uint64_t parts = written_part_count(type)
    footprint.type = 0
    if is_array(type) and not read_integer(stream, length_id_of(type), &parts):
        return
    if index >= parts:
        return
    if is_a(type, spv.OpTypeVector):
        _narrow_to_component(footprint, <uint32_t>index, 2 if form_of(component_type(stream, type)).width > 32 else 1)
    elif is_a(type, spv.OpTypeStruct):
        _narrow_to_member(footprints, footprint, type, <uint32_t>index)
    elif footprint.count % parts == 0:
        footprint.count //= parts
        footprint.first += footprint.count * index
        footprint.type = element_of(type)


cdef inline void _narrow_to_component(Footprint* footprint, uint32_t index, uint32_t width) noexcept nogil:
    if index < 4 and index * width // 4 < footprint.count:
        footprint.first += index * width // 4
        footprint.count, footprint.components = 1, (2 * width - 1) << index * width % 4


# Claims know only the members of the outermost struct, so an inner one is not divided.
cdef inline void _narrow_to_member(
    const Footprints* footprints, Footprint* footprint, const uint32_t* type, uint32_t member
) noexcept nogil:
    cdef const Claim* claims = <const Claim*>footprints.claims.words
    cdef uint32_t first = footprint.first, stop = footprint.first + footprint.count
    if footprint_of(footprints, footprint.variable).type != type[1]:
        return
    while first < stop and claims[first].member != member:
        first += 1
    while first < stop and claims[stop - 1].member != member:
        stop -= 1
    if first < stop:
        footprint.first, footprint.count, footprint.type = first, stop - first, part_of(type, member)


cdef inline uint32_t _covered(const Footprint* footprint, const Claim* claim) noexcept nogil:
    cdef uint32_t lowest = claim.components & (0U - claim.components)
    return footprint.components * lowest & claim.components


cdef inline int add_locations(
    LocationSet* locations, const Footprints* footprints, const Footprint* footprint
) except -1 nogil:
    cdef const Claim* claims = <const Claim*>footprints.claims.words + footprint.first
    cdef uint32_t i, components
    for i in range(footprint.count):
        components = _covered(footprint, &claims[i]) | word_value(&locations.table, claims[i].location)
        if components:
            set_word(&locations.table, claims[i].location, components)
    return 0


cdef inline bint overlaps(
    const LocationSet* locations, const Footprints* footprints, const Footprint* footprint
) noexcept nogil:
    cdef const Claim* claims = <const Claim*>footprints.claims.words + footprint.first
    cdef uint32_t i
    for i in range(footprint.count):
        if claims[i].location >= locations.open_from:
            return True
        if _covered(footprint, &claims[i]) & word_value(&locations.table, claims[i].location):
            return True
    return False


cdef inline int list_locations(
    const Footprints* footprints, const Footprint* footprint, WordBuffer* out
) except -1 nogil:
    cdef uint32_t i
    for i in range(footprint.first, footprint.first + footprint.count):
        put_word(out, (<const Claim*>footprints.claims.words)[i].location)
    return 0

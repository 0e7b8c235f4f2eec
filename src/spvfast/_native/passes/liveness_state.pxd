# The state of the search for live instructions in liveness.pxd.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.analysis.decorations cimport WITHOUT_MEMBERS, Decorations, read_decorations
from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.scratch cimport Scratch, allocate
from spvfast._native.binary.stream cimport Stream, opcode_of
from spvfast._native.grammar.traits cimport is_extended


# Kinds of instruction that may be removed.
cdef enum:
    FUNCTIONS = 1
    VARIABLES = 2
    CONSTANTS = 4
    OTHER_DECLARATIONS = 8  # Types, imports, undefined values and debug info.
    COMPUTATIONS = 16       # Whatever is inside a function.
    EVERYTHING = 31


cdef enum:
    ONLY_OUTPUTS = 2    # Unused inputs go, as they do with spirv-opt.


cdef struct Policy:
    uint32_t removable
    bint keep_listed            # Every variable that an entry point lists.
    int keep_interface          # Those of them that connect stages: True, False or ONLY_OUTPUTS.
    bint keep_bindings
    bint keep_spec_constants
    const uint32_t* entry_point     # If not NULL, the only one that stays; then exports are no roots.


cdef struct Verdict:
    uint8_t* used       # Per id: 1 if it stays.
    uint8_t* dropped    # Per instruction: 1 if it goes.
    bint has_stale_lists        # An entry point or a group decoration that stays lists an id that goes.
    bint may_have_stale_debug_info  # Debug info that stays may name a function or variable that goes.


# What is known of an id.
cdef enum:
    LISTED = 1
    FUNCTION = 2        # And it has an OpFunctionEnd.
    GLSL_SET = 4
    OPENCL_SET = 8
    DEBUG_SET = 16
    NON_SEMANTIC_SET = 32


cdef struct Search:
    const Stream* stream
    const Policy* policy
    Scratch* scratch
    Verdict* verdict
    uint8_t* used
    uint8_t* dropped
    uint8_t* traits
    uint32_t* ends          # Per FUNCTION id: the index after its OpFunctionEnd.
    uint32_t* stack         # Ids that are newly used. While `sweeping`, only functions.
    uint32_t depth
    bint sweeping
    bint any_volatile
    bint any_linkage
    bint constants_may_be_roots
    bint shares_workgroup_memory
    uint32_t preamble_end
    Decorations* decorations    # NULL until a declaration turns out to be unused, which few modules have.
    bint traces_by_location     # OpTraceNV names its payload by a number, not by an id.
    WordBuffer* functions   # Their ids, in order.
    WordBuffer* comments    # Instructions that stay if what they are about does; the earliest last.
    # An instruction that stays with an id is its follower. Each id has a linked list of them.
    uint32_t* first_followers   # Per id: 1 + a position in `followers`, or 0. NULL while there are none at all.
    WordBuffer* followers   # Triples: the id, the instruction's index, the next in the list.


cdef inline bint is_debug_info(const Search* search, const uint32_t* instruction) noexcept nogil:
    return is_extended(opcode_of(instruction)) and search.traits[instruction[3]] & DEBUG_SET != 0


cdef inline const Decorations* decorations_of(Search* search) except NULL nogil:
    if search.decorations == NULL:
        search.decorations = <Decorations*>allocate(search.scratch, sizeof(Decorations))
        read_decorations(search.stream, search.preamble_end, WITHOUT_MEMBERS, search.decorations, search.scratch)
    return search.decorations

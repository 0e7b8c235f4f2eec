# Which instructions a module needs.

from libc.stdint cimport uint8_t, uint32_t

from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream


# Kinds of instruction that may be removed.
cdef enum:
    FUNCTIONS = 1
    VARIABLES = 2
    CONSTANTS = 4
    OTHER_DECLARATIONS = 8  # Types, imports, undefined values and debug info.
    COMPUTATIONS = 16       # Whatever is inside a function.
    EVERYTHING = 31


cdef struct Policy:
    uint32_t removable
    bint keep_listed            # Every variable that an entry point lists.
    bint keep_interface         # Those of them that connect stages.
    bint keep_bindings
    bint keep_spec_constants
    const uint32_t* entry_point     # If not NULL, the only one that stays; then exports are no roots.


cdef struct Verdict:
    uint8_t* used       # Per id: 1 if it stays.
    uint8_t* dropped    # Per instruction: 1 if it goes.
    bint has_stale_lists        # An entry point or a group decoration that stays lists an id that goes.
    bint may_have_stale_debug_info  # Debug info that stays may name a function or variable that goes.


# The mask must hold every id: see `require_known_ids`.
cdef int find_live(const Stream* stream, const Policy* policy, Verdict* verdict, Scratch* scratch) except -1 nogil

# The state of the search for live instructions in liveness.pyx.

from libc.stdint cimport uint8_t, uint16_t, uint32_t

from spvfast._native.buffer cimport WordBuffer
from spvfast._native.effects cimport is_extended
from spvfast._native.liveness cimport Policy, Verdict
from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream, opcode_of


# What is known of an id.
cdef enum:
    PINNED = 1          # It has an effect without being used.
    BOUND = 2
    LOCATED = 4
    SPECIALIZABLE = 8
    WORKGROUP_SIZE = 16
    LISTED = 32
    DECORATED_TRAITS = PINNED | BOUND | LOCATED | SPECIALIZABLE | WORKGROUP_SIZE
    FUNCTION = 64       # And it has an OpFunctionEnd.
    GLSL_SET = 128
    OPENCL_SET = 256
    DEBUG_SET = 512
    NON_SEMANTIC_SET = 1024


cdef struct Search:
    const Stream* stream
    const Policy* policy
    Scratch* scratch
    Verdict* verdict
    uint8_t* used
    uint8_t* dropped
    uint16_t* traits
    uint32_t* ends          # Per FUNCTION id: the index after its OpFunctionEnd.
    uint32_t* stack         # Ids that are newly used. While `sweeping`, only functions.
    uint32_t depth
    bint sweeping
    bint any_volatile
    bint traces_by_location     # OpTraceNV names its payload by a number, not by an id.
    WordBuffer* functions   # Their ids, in order.
    WordBuffer* comments    # Instructions that stay if what they are about does; the earliest last.
    # An instruction that stays with an id is its follower. Each id has a linked list of them.
    uint32_t* first_followers   # Per id: 1 + a position in `followers`, or 0. NULL while there are none at all.
    WordBuffer* followers   # Triples: the id, the instruction's index, the next in the list.


cdef inline bint is_debug_info(const Search* search, const uint32_t* instruction) noexcept nogil:
    return is_extended(opcode_of(instruction)) and search.traits[instruction[3]] & DEBUG_SET != 0

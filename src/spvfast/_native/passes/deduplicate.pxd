# Find declarations that are equal, and make one stand for the others. Deduplicate and the linker share this.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.stream cimport Stream


cdef enum:
    NAMES_MATTER = 1        # Declarations with different names or member names stay apart.
    MERGE_BUILT_INS = 2     # Inputs and outputs that are the same built-in become one.


cdef struct Merging:
    uint32_t* stand_ins     # Per id: the id that takes its place, which is itself if it stays.
    uint8_t* dropped        # Per instruction: 1 if it goes.


# The first of equal declarations stands in for the rest. The mask must hold every id: see `require_known_ids`.
cdef int find_duplicates(const Stream* stream, uint32_t options, Merging* merging, Scratch* scratch) except -1 nogil

# Carry it out; the caller may have added to both tables. No stand-in may have a stand-in itself. The definition of an
# id that has one goes, and names and decorations go with their targets.
cdef int merge(Stream* stream, Merging* merging, Scratch* scratch) except -1 nogil

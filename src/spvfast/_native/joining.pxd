# Put modules together, section by section.

from libc.stdint cimport uint32_t

from spvfast._native.scratch cimport Scratch
from spvfast._native.stream cimport Stream


# Fill the empty stream `joined`, which gets the first module's header. Module k's ids become those in
# range(first_ids[k], first_ids[k + 1]). Each mask must hold every id: see `require_known_ids`.
cdef int join(
    const Stream** modules, size_t count, Stream* joined, uint32_t* first_ids, Scratch* scratch
) except -1 nogil

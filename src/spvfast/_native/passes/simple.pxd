# Remove what nothing uses, as far as the policy allows. The mask must hold every id: see `require_known_ids`.
# If it is the pass's last step, the stream is left as by `finish_by_dropping`.

from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.stream cimport Stream
from spvfast._native.passes.liveness_state cimport Policy


cdef int remove_dead(Stream* stream, const Policy* policy, bint is_last_step, Scratch* scratch) except -1 nogil

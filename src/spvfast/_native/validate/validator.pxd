
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.stream cimport Stream
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.validate.settings cimport Settings


cdef class Validate(NativePass):
    cdef Settings settings
    cdef str subject    # What an error calls the module, or None.


# Whether the stream breaks a rule. It must be as stream.pxd promises to a pass. The settings come from a `Validate`.
cdef bint has_error(const Stream* stream, const Settings* settings, Scratch* scratch) except -1 nogil

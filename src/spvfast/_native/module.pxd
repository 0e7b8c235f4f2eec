from libc.stdint cimport uint32_t

from spvfast._native.stream cimport Stream


# The native half of `spvfast.Module`. Its words never change, nor does its index once that is there.
cdef class ModuleBase:
    cdef Stream held                    # It may lack its index: use `stream_of`.
    cdef const uint32_t* source_words   # The module as it is saved. The same as held.words unless ids are sparse.
    cdef bytes borrowed                 # Holds source_words, unless the stream owns them.
    cdef bytes opcode_array
    cdef bytes use_table
    cdef Py_hash_t hash


cdef class Instruction:
    cdef ModuleBase owner
    cdef readonly uint32_t index


cdef enum:
    # Shorter modules take less time than handing the GIL over does.
    GIL_FREE_WORDS = 4096


# A module of class `cls` that takes `stream` over and leaves it empty. The stream owns its index unless it skips
# that, and its words unless they are those of `borrowed`.
cdef ModuleBase adopt_stream(object cls, Stream* stream, bytes borrowed)

# The finished module's bytes.
cdef bytes stream_bytes(const Stream* stream)

cdef Instruction instruction_view(ModuleBase module, uint32_t index)

cdef int index_module(ModuleBase module) except -1


cdef inline const Stream* stream_of(ModuleBase module) except NULL:
    if module.held.skips_index:
        index_module(module)
    return &module.held


# The instruction with the module's own ids.
cdef inline const uint32_t* source_words(Instruction instruction) noexcept:
    return instruction.owner.source_words + instruction.owner.held.offsets[instruction.index]

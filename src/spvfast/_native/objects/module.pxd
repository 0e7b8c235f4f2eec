cimport cython
from libc.stdint cimport uint32_t

from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.base.workspace cimport Workspace
from spvfast._native.binary.rewrite cimport borrow_stream, index_ids, open_words
from spvfast._native.binary.stream cimport Stream, instruction_at


# The native half of `spvfast.Module`. Its words never change, nor does any part of its index once that is there.
# Where Python has no GIL, the module's own lock keeps other threads from seeing an index that is half there.
cdef class ModuleBase:
    cdef Stream held            # Only its words are always there: see the functions below.
    cdef bytes data             # Holds the words, unless `owned_words` does.
    cdef uint32_t* owned_words
    cdef WordBuffer index
    cdef Scratch lookups        # Holds the tables that are made on first use.
    cdef const uint32_t* use_table
    cdef bytes opcode_array
    cdef Py_hash_t hash


cdef class Instruction:
    cdef ModuleBase owner
    cdef readonly uint32_t index
    """Its position among the module's instructions."""


cdef enum:
    # Shorter modules take less time than handing the GIL over does.
    GIL_FREE_WORDS = 4096


# A module of class `cls` with the finished words of a workspace's stream. It is indexed when somebody asks.
cdef ModuleBase module_from(object cls, Stream* stream)

# The same for words from `allocate_array`, which the module takes over, or else for those that `data` holds.
cdef ModuleBase module_owning(object cls, uint32_t* words, size_t count, bytes data)

# The subclass that `loads` makes.
cdef object public_module_class()

cdef Instruction instruction_view(ModuleBase module, uint32_t index)

cdef int index_module(ModuleBase module, bint with_ids) except -1


# The module's stream, in which ids can be followed. They may be sparse: see `row_of`.
cdef inline const Stream* stream_of(ModuleBase module) except NULL:
    with cython.critical_section(module):
        if module.held.row_limit == 0:
            index_module(module, True)
    return &module.held


# The same for a caller that follows no id, and so need not wait for a table of sparse ones.
cdef inline const Stream* instructions_of(ModuleBase module) except NULL:
    with cython.critical_section(module):
        if module.held.offsets == NULL:
            index_module(module, False)
    return &module.held


cdef inline const uint32_t* words_of(Instruction instruction) noexcept:
    return instruction_at(&instruction.owner.held, instruction.index)


# A copy of the module's stream for `open_held`, which other threads cannot change by indexing the module.
cdef inline Stream snapshot(ModuleBase module) noexcept:
    with cython.critical_section(module):
        return module.held


# Start work on a module. Call `index_ids` next for what stream.pxd promises to a pass.
cdef inline int open_held(Stream* stream, const Stream* held, Workspace* workspace) except -1 nogil:
    if held.offsets == NULL:
        return open_words(stream, held.words, held.word_count, workspace)
    borrow_stream(stream, held, workspace)
    return 0


# Both at once, for code that only reads a module but keeps tables by id.
cdef inline int open_densely(Stream* stream, ModuleBase module, Workspace* workspace) except -1:
    borrow_stream(stream, instructions_of(module), workspace)
    return index_ids(stream)

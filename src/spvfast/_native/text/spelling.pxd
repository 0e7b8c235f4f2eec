# The grammar's names as assembly spells them, in both directions.

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.grammar.enums cimport Kind_NonSemanticShaderDebugInfo, Kind_NonSemanticShaderDebugInfo100
from spvfast._native.text.name_map cimport Name, NameMap


# By place in ENTRIES; padded for `put_padded`.
cdef const Name* SPELLINGS

# By opcode, OPCODE_COUNT of them. The tag is the word of the result id, and an unknown opcode's name is empty.
cdef const Name* OPCODE_SPELLINGS

# From a name or an alias, tagged with its kind, to its place in ENTRIES.
cdef NameMap ENTRY_PLACES

# By byte: whether an id's name may hold it.
cdef const char* NAME_CHARACTERS

# For a NameMap. It differs from process to process.
cdef uint64_t NAME_SEED


# Whose names an instruction set goes by. Later versions of the shader debug info only add to the first.
cdef inline uint32_t naming_set(uint32_t set_kind) noexcept nogil:
    return <uint32_t>Kind_NonSemanticShaderDebugInfo if set_kind == Kind_NonSemanticShaderDebugInfo100 else set_kind

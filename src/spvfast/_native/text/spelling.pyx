"""Build the tables of names, once."""

from libc.string cimport strlen

from spvfast._native.base.scratch cimport Scratch, allocate_zeroed, empty_scratch
from spvfast._native.grammar.enums cimport ALIAS_COUNT, ENTRY_LIMIT, OPCODE_COUNT, Kind_Count, Kind_Op
from spvfast._native.grammar.tables cimport ALIASES, ENTRIES, TABLES
from spvfast._native.text.name_map cimport create_name_map, name_entry
from spvfast._native.text.text_buffer cimport TEXT_STRIDE, put_chars


cdef Scratch memory = empty_scratch()  # Lives as long as the process.


cdef size_t pool_size(size_t entry_count) except 0:
    cdef size_t at, size = TEXT_STRIDE
    for at in range(entry_count):
        size += strlen(ENTRIES[at].name)
    for at in range(<size_t>ALIAS_COUNT):
        size += strlen(ALIASES[at].name)
    return size


cdef Name add_name(char** pool, const char* text, uint32_t kind, uint32_t place) except *:
    cdef Name name = Name(pool[0], <uint32_t>strlen(text), kind)
    pool[0] = put_chars(pool[0], text)
    name_entry(&ENTRY_PLACES, name)[0] = place
    return name


cdef const Name* spell_entries() except NULL:
    cdef size_t entry_count = ENTRY_LIMIT
    cdef Name* spellings = <Name*>allocate_zeroed(&memory, entry_count * sizeof(Name))
    cdef char* pool = <char*>allocate_zeroed(&memory, pool_size(entry_count))
    cdef uint32_t kind, at
    create_name_map(&ENTRY_PLACES, entry_count + ALIAS_COUNT, 0, &memory)
    for kind in range(<uint32_t>Kind_Count):
        for at in range(TABLES[kind].first, <uint32_t>(TABLES[kind].first + TABLES[kind].count)):
            spellings[at] = add_name(&pool, ENTRIES[at].name, kind, at)
    for at in range(<uint32_t>ALIAS_COUNT):
        add_name(&pool, ALIASES[at].name, ALIASES[at].kind, ALIASES[at].entry)
    return spellings


cdef const Name* spell_opcodes() except NULL:
    cdef Name* spellings = <Name*>allocate_zeroed(&memory, OPCODE_COUNT * sizeof(Name))
    cdef size_t at
    for at in range(<size_t>OPCODE_COUNT):
        spellings[at].text = SPELLINGS[TABLES[Kind_Op].first].text
    for at in range(TABLES[Kind_Op].first, <size_t>(TABLES[Kind_Op].first + TABLES[Kind_Op].count)):
        spellings[ENTRIES[at].value] = Name(SPELLINGS[at].text, SPELLINGS[at].length, ENTRIES[at].result_at)
    return spellings


cdef const char* mark_name_characters() except NULL:
    cdef char* marks = <char*>allocate_zeroed(&memory, 256)
    cdef int byte
    for byte in range(128):
        marks[byte] = c"a" <= byte | 0x20 <= c"z" or c"0" <= byte <= c"9" or byte == c"_"
    return marks


def names_of(uint32_t kind):
    """Every way to spell an entry of this kind."""
    cdef size_t at
    cdef Name name
    names = []
    for at in range(1, ENTRY_PLACES.count):
        name = ENTRY_PLACES.entries[at].name
        if name.tag == kind:
            names.append(name.text[:name.length].decode())
    return names


SPELLINGS = spell_entries()
OPCODE_SPELLINGS = spell_opcodes()
NAME_CHARACTERS = mark_name_characters()
NAME_SEED = <uint64_t><Py_ssize_t>hash(b"spvfast")

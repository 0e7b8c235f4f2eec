"""Which parts of the grammar a module uses."""

from libc.stdint cimport uint8_t, uint32_t

from spvfast._native.buffer cimport WordBuffer, put_word
from spvfast._native.constants cimport (
    Kind_Count, Kind_IdScope, Kind_LiteralExtInstInteger, Kind_LiteralSpecConstantOpInteger, Kind_Op, Kind_Unknown,
    OpCapability,
)
from spvfast._native.grammar cimport ENTRIES, TABLES, Category_BitEnum, Entry, find_entry
from spvfast._native.module cimport ModuleBase, stream_of
from spvfast._native.reader cimport OPERAND, Operand, Reader, next_operand, open_reader, read_instruction
from spvfast._native.scratch cimport Scratch, allocate_buffer, allocate_zeroed, empty_scratch, free_scratch
from spvfast._native.stream cimport Stream, opcode_at


cdef struct Survey:
    uint8_t* seen       # By place in ENTRIES.
    WordBuffer* found   # Kind, value.
    bint has_scope
    bint has_unknown


def vocabulary(ModuleBase module not None):
    """The (enum's name, value) of each opcode, enumerant and extended instruction, declared capabilities aside.

    ("Scope", None) stands for any scope operand, whose value is an id. None if the grammar lacks some of them.
    """
    cdef const Stream* stream = stream_of(module)
    cdef Scratch scratch = empty_scratch()
    cdef Survey survey = Survey(NULL, NULL, False, False)
    cdef size_t i
    try:
        survey.seen = <uint8_t*>allocate_zeroed(&scratch, entry_count())
        survey.found = allocate_buffer(&scratch)
        with nogil:
            survey_stream(&survey, stream)
        if survey.has_unknown:
            return None
        return [("Scope", None)] * survey.has_scope + [
            (TABLES[survey.found.words[i]].name.decode(), survey.found.words[i + 1])
            for i in range(0, survey.found.count, 2)
        ]
    finally:
        free_scratch(&scratch)


cdef size_t entry_count() noexcept nogil:
    cdef size_t kind, count = 0
    for kind in range(<size_t>Kind_Count):
        count = max(count, <size_t>TABLES[kind].first + TABLES[kind].count)
    return count


cdef int survey_stream(Survey* survey, const Stream* stream) except -1 nogil:
    cdef Reader reader
    cdef Operand operand
    cdef uint32_t index
    open_reader(&reader, stream)
    for index in range(stream.count):
        if opcode_at(stream, index) != OpCapability:
            note(survey, Kind_Op, opcode_at(stream, index))
            read_instruction(&reader, index)
            while next_operand(&reader, &operand) == OPERAND:
                note_operand(survey, &reader, operand.kind, reader.words[operand.at])
    return 0


cdef inline int note_operand(Survey* survey, const Reader* reader, uint32_t kind, uint32_t value) except -1 nogil:
    if kind > Kind_Op and TABLES[kind].category == Category_BitEnum:
        while value:
            note(survey, kind, value & (0U - value))
            value &= value - 1
    elif kind > Kind_Op:
        note(survey, kind, value)
    elif kind == Kind_LiteralSpecConstantOpInteger:
        note(survey, Kind_Op, value)
    elif kind == Kind_LiteralExtInstInteger and not reader.set_holds_only_ids:
        note(survey, reader.set_kind, value)
    survey.has_scope |= kind == Kind_IdScope
    survey.has_unknown |= kind == Kind_Unknown
    return 0


cdef inline int note(Survey* survey, uint32_t kind, uint32_t value) except -1 nogil:
    cdef const Entry* entry = find_entry(kind, value)
    if entry == NULL:
        survey.has_unknown = True
    elif not survey.seen[entry - ENTRIES]:
        survey.seen[entry - ENTRIES] = True
        put_word(survey.found, kind)
        put_word(survey.found, value)
    return 0

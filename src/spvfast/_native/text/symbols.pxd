# The ids of an assembly text, found by what follows their "%".

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.analysis.numbers cimport integer_form
from spvfast._native.base.buffer cimport WordBuffer, allocate_buffer, put_words, reserve
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed
from spvfast._native.text.name_map cimport Name, NameMap, create_name_map, name_entry, name_value
from spvfast._native.text.number_parse cimport PARSED, parse_literal, parse_short_decimal
from spvfast._native.text.spelling cimport NAME_CHARACTERS, NAME_SEED


cdef struct Symbol:
    uint32_t id
    uint32_t defined_at     # The word at which its instruction starts; 0 until that is complete.
    uint32_t type           # The symbol of its result type, or 0.
    uint32_t set_kind       # For an import: the kind that lists its instructions.


# Symbols go by their place in `records`. Place 0 is a symbol of zeros that stands for none.
cdef struct Symbols:
    WordBuffer* records
    uint32_t* by_number     # Most names are small numbers, which need no hashing.
    uint32_t number_limit
    NameMap by_name         # The others. Kept numbers are here as a tag without text.
    bint keep_numbers       # A name that is a number is that id.
    uint32_t last_fresh_id
    uint32_t highest_id


cdef inline int create_symbols(Symbols* symbols, size_t text_size, bint keep_numbers, Scratch* scratch) except -1 nogil:
    symbols.records = allocate_buffer(scratch)
    reserve(symbols.records, text_size // 16)
    symbols.number_limit = <uint32_t>(text_size // 16 + 64)
    symbols.by_number = <uint32_t*>allocate_zeroed(scratch, 4 * <size_t>symbols.number_limit)
    create_name_map(&symbols.by_name, min(text_size // 160, <size_t>16384), NAME_SEED, scratch)
    symbols.keep_numbers = keep_numbers
    symbols.last_fresh_id = symbols.highest_id = 0
    _add(symbols, 0)
    return 0


# It moves when a symbol is added.
cdef inline Symbol* symbol_at(const Symbols* symbols, uint32_t place) noexcept nogil:
    return <Symbol*>symbols.records.words + place


# The symbol's place; a new name gets the next free id. 0 if an id cannot have this name.
# To keep numbers, pass every one to `reserve_number` first.
cdef inline uint32_t find_symbol(Symbols* symbols, const char* name, size_t length) except? 0 nogil:
    cdef uint32_t number = 0
    if name[0] > c"9" or not parse_short_decimal(name, length, &number) or number >= symbols.number_limit:
        return _find_by_name(symbols, name, length)
    if symbols.by_number[number] == 0:
        symbols.by_number[number] = _add(symbols, _fresh_id(symbols))
    return symbols.by_number[number]


cdef inline uint32_t _find_by_name(Symbols* symbols, const char* name, size_t length) except? 0 nogil:
    cdef uint32_t number = 0
    if symbols.keep_numbers and _is_number(name, length, &number):
        return _number_entry(symbols, number)[0]
    cdef uint32_t* place = name_entry(&symbols.by_name, Name(name, <uint32_t>length, 0))
    if place[0] == 0 and _is_name(name, length):
        place[0] = _add(symbols, _fresh_id(symbols))
    return place[0]


# False if the name is the number 0, which no id has.
cdef inline bint reserve_number(Symbols* symbols, const char* name, size_t length) except -1 nogil:
    cdef uint32_t number = 0
    if not _is_number(name, length, &number):
        return True
    cdef uint32_t* place = _number_entry(symbols, number)
    if place[0] == 0:
        place[0] = _add(symbols, number)
    return number != 0


cdef inline bint _is_number(const char* name, size_t length, uint32_t* number) except -1 nogil:
    cdef uint64_t bits
    if parse_short_decimal(name, length, number):
        return True
    if not c"0" <= name[0] <= c"9" or parse_literal(name, length, integer_form(32, False), &bits) != PARSED:
        return False
    number[0] = <uint32_t>bits
    return True


cdef inline bint _is_name(const char* name, size_t length) noexcept nogil:
    cdef size_t at = 0
    while NAME_CHARACTERS[<unsigned char>name[at]]:  # What follows a token is none of them.
        at += 1
    return at == length and length > 0


cdef inline Name _number_key(uint32_t number) noexcept nogil:
    return Name(b"no text, but its padding", 0, number)


cdef inline uint32_t* _number_entry(Symbols* symbols, uint32_t number) except NULL nogil:
    if number < symbols.number_limit:
        return &symbols.by_number[number]
    return name_entry(&symbols.by_name, _number_key(number))


cdef inline uint32_t _fresh_id(Symbols* symbols) noexcept nogil:
    cdef uint32_t id = symbols.last_fresh_id + 1
    while symbols.keep_numbers and (
        symbols.by_number[id] if id < symbols.number_limit else name_value(&symbols.by_name, _number_key(id))
    ):
        id += 1
    symbols.last_fresh_id = id
    return id


cdef inline uint32_t _add(Symbols* symbols, uint32_t id) except? 0 nogil:
    cdef Symbol symbol = Symbol(id, 0, 0, 0)
    put_words(symbols.records, <const uint32_t*>&symbol, sizeof(Symbol) // 4)
    symbols.highest_id = max(symbols.highest_id, id)
    return <uint32_t>(symbols.records.count // (sizeof(Symbol) // 4) - 1)

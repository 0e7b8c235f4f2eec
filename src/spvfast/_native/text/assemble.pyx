"""Turn assembly into the words that spirv-as gives."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport SIZE_MAX, UINT32_MAX, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset, strcspn, strlen, strncmp, strspn

from spvfast._native.analysis.numbers cimport NumberForm, form_of, integer_form, single_form
from spvfast._native.base.buffer cimport WordBuffer, allocate_buffer, put_word, reserve
from spvfast._native.base.scratch cimport Scratch, allocate
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.encode cimport BOUND_WORD, MAX_INSTRUCTION_WORDS, put_header, put_number
from spvfast._native.binary.stream cimport string_of
from spvfast._native.grammar.enums cimport (
    Kind_End, Kind_IdResult, Kind_LiteralCaseValue, Kind_LiteralContextDependentNumber, Kind_LiteralExtInstInteger,
    Kind_LiteralFloat, Kind_LiteralInteger, Kind_LiteralSpecConstantOpInteger, Kind_LiteralString, Kind_Op,
    Kind_Unknown, OpExtInstImport,
)
from spvfast._native.grammar.expected cimport Expected, advance, expect, expect_parameters, peek
from spvfast._native.grammar.tables cimport (
    ENTRIES, RULES, TABLES, Category_BitEnum, Entry, Rule, find_instruction_set, is_id_kind, is_non_semantic_set,
)
from spvfast._native.objects.module cimport GIL_FREE_WORDS
from spvfast._native.text.lexer cimport (
    LEXER_PADDING, Token, ends_instruction, first_token, is_opcode, is_result, token_at,
)
from spvfast._native.text.name_map cimport Name, name_value
from spvfast._native.text.number_parse cimport MALFORMED, PARSED, Parsing, parse_literal, parse_short_decimal
from spvfast._native.text.spelling cimport ENTRY_PLACES, naming_set
from spvfast._native.text.symbols cimport Symbol, Symbols, create_symbols, find_symbol, reserve_number, symbol_at

from spvfast._support.versions import VERSIONS, version_word


cdef enum:
    LONGEST_OPCODE = 120

cdef uint32_t NEWEST_VERSION = version_word(max(VERSIONS))


cdef struct Assembler:
    const char* text
    Token token             # The next one to be used.
    WordBuffer* out
    Symbols symbols
    # The instruction at hand:
    Token first
    const Entry* entry      # NULL if its opcode is not known by name.
    Expected expected
    size_t start            # In `out`.
    uint32_t first_symbol   # Its result type, or the selector of OpSwitch.
    uint32_t last_symbol
    uint32_t result_symbol


def assemble_words(bytes source not None, uint32_t version, bint keep_numbers, size_t blamed_word=SIZE_MAX, cause=None):
    """The binary of text that holds no zero byte. A `version` of 0 leaves it to the text.

    Raw words can make a binary that does not load. Then call again, to have the `cause` blamed on that word's line.
    """
    cdef Assembler assembler
    cdef size_t size = len(source)
    cdef Workspace* workspace = take_workspace()
    try:
        open_assembler(&assembler, PyBytes_AS_STRING(source), size, version, keep_numbers, &workspace.scratch)
        if size < 8 * GIL_FREE_WORDS:
            put_instructions(&assembler, blamed_word)
        else:
            with nogil:
                put_instructions(&assembler, blamed_word)
        if cause is not None:
            from spvfast._support.assembly_errors import error_at
            raise error_at(source, assembler.first.text - assembler.text, cause)
        return PyBytes_FromStringAndSize(<const char*>assembler.out.words, 4 * assembler.out.count)
    finally:
        return_workspace(workspace)


cdef int open_assembler(
    Assembler* a, const char* source, size_t size, uint32_t version, bint keep_numbers, Scratch* scratch
) except -1:
    cdef char* text = <char*>allocate(scratch, size + LEXER_PADDING)
    memcpy(text, source, size)
    memset(text + size, 0, LEXER_PADDING)
    a.text = text
    a.first = a.token = first_token(text)
    a.entry = NULL
    a.out = allocate_buffer(scratch)
    reserve(a.out, size // 8)
    create_symbols(&a.symbols, size, keep_numbers, scratch)
    return put_header(a.out, version if version else stated_version(text, a.token.text), 0, 0)


cdef uint32_t stated_version(const char* text, const char* end) noexcept nogil:
    """What a line such as "; Version: 1.3" among the leading comments says; the newest version if there is none."""
    cdef const char* label = "; Version: 1."
    cdef size_t length = strlen(label)
    while text < end:
        text += strspn(text, " \t\r\n")
        if strncmp(text, label, length) == 0 and strspn(text + length, "0123456789") == 1:
            return 1 << 16 | (text[length] - c"0") << 8
        text += strcspn(text, "\n")
    return NEWEST_VERSION


cdef int refuse(
    const Assembler* a, Token token, const char* template, uint32_t kind=Kind_End, NumberForm* form=NULL
) except -1 with gil:
    """See `token_error` for what the template may ask for."""
    from spvfast._support.assembly_errors import token_error
    raise token_error(
        a.text, token.text - a.text, token.length, template.decode(), a.entry.name.decode() if a.entry else None,
        (kind, TABLES[kind].name.decode()), (form.width, form.is_signed, form.fraction_bits) if form else None,
    )


cdef inline void next_token(Assembler* a) noexcept nogil:
    a.token = token_at(a.token.next)


cdef int put_instructions(Assembler* a, size_t last_word) except -1 nogil:
    if a.symbols.keep_numbers:
        reserve_numbers(a)
    while a.token.length and a.out.count <= last_word:
        put_instruction(a)
    a.out.words[BOUND_WORD] = min(a.symbols.highest_id, <uint32_t>(UINT32_MAX - 1)) + 1
    return 0


cdef int reserve_numbers(Assembler* a) except -1 nogil:
    cdef Token token = a.token
    while token.length:
        if token.text[0] == c"%" and not reserve_number(&a.symbols, token.text + 1, token.length - 1):
            refuse(a, token, "{token} cannot keep its number, since ids start at 1")
        token = token_at(token.next)
    return 0


cdef inline int put_instruction(Assembler* a) except -1 nogil:
    cdef bint has_result = is_result(a.token)
    a.first = a.token
    a.start = a.out.count
    if has_result:
        a.token = first_token(a.token.next + 1)
    cdef uint32_t place = name_value(&ENTRY_PLACES, Name(a.token.text, <uint32_t>a.token.length, Kind_Op))
    if place == 0:
        return put_unnamed_instruction(a, has_result)
    a.entry = &ENTRIES[place]
    if has_result and not a.entry.result_at:
        refuse(a, a.first, "{opcode} has no result, but one is assigned to {token}")
    if a.entry.result_at and not has_result:
        refuse(a, a.first, "{token} has a result, so it needs '%name =' before it")
    a.first_symbol = a.last_symbol = a.result_symbol = 0
    put_word(a.out, a.entry.value)
    expect(&a.expected, &RULES[a.entry.rules])
    put_operands(a)
    if a.out.count - a.start > MAX_INSTRUCTION_WORDS:
        refuse(a, a.first, "this {opcode} is too long: an instruction holds at most 65,535 words")
    a.out.words[a.start] |= <uint32_t>(a.out.count - a.start) << 16
    return define_result(a) if has_result else 0


cdef inline int put_operands(Assembler* a) except -1 nogil:
    """Starts at the opcode. The token stays in registers as long as ids come."""
    cdef const Rule* rule
    cdef Token token = a.token
    while True:
        token = token_at(token.next)
        rule = peek(&a.expected)
        if rule.kind == Kind_IdResult:
            put_result(a)
            advance(&a.expected)
            rule = peek(&a.expected)
        advance(&a.expected)
        if token.text[0] == c"%" and is_id_kind(rule.kind) and not is_result(token):
            a.last_symbol = put_id(a, token.text, token.length)
            a.first_symbol = a.first_symbol if a.first_symbol else a.last_symbol
            continue
        a.token = token
        if rule.kind == Kind_End or ends_instruction(token):
            return 0 if rule.optional else refuse_missing(a, rule.kind)
        if token.text[0] == c"!":
            return put_operands_freely(a)
        if is_id_kind(rule.kind):
            refuse(a, token, "{opcode} needs an id such as %1, but found {token}")
        put_value(a, rule.kind)


cdef int refuse_missing(Assembler* a, uint32_t kind) except -1 nogil:
    """Point at the instruction that lacks the operand, not at the next one."""
    if is_opcode(a.token) and memchr(a.first.text, c"\n", a.token.text - a.first.text) == NULL:
        return refuse(a, a.token, "{opcode} needs {kind}, but found {token}{nearest}", kind)
    return refuse(a, a.first, "{opcode} ends too early: it needs a further operand, {kind}", kind)


cdef inline uint32_t put_id(Assembler* a, const char* text, size_t length) except 0 nogil:
    cdef uint32_t symbol = find_symbol(&a.symbols, text + 1, length - 1)
    if symbol == 0:
        refuse(a, Token(text, length, NULL), "{token} is no id: after the % come ASCII letters, digits and underscores")
    put_word(a.out, symbol_at(&a.symbols, symbol).id)
    return symbol


cdef inline int put_result(Assembler* a) except -1 nogil:
    a.result_symbol = put_id(a, a.first.text, a.first.length)
    return 0


cdef inline int define_result(Assembler* a) except -1 nogil:
    cdef Symbol* symbol = symbol_at(&a.symbols, a.result_symbol)
    if symbol.defined_at:
        refuse(a, a.first, "{token} is defined a second time")
    symbol.defined_at = <uint32_t>a.start
    symbol.type = a.first_symbol if a.entry.result_at == 2 else 0
    if a.entry.value == OpExtInstImport and a.out.count > a.start + 2 and a.out.words[a.out.count - 1] >> 24 == 0:
        symbol.set_kind = find_instruction_set(string_of(a.out.words + a.start, 2))
    return 0


cdef inline const uint32_t* definition_of_symbol(const Assembler* a, uint32_t symbol) noexcept nogil:
    cdef uint32_t word = symbol_at(&a.symbols, symbol).defined_at
    return a.out.words + word if word else NULL


cdef inline int put_value(Assembler* a, uint32_t kind) except -1 nogil:
    cdef uint32_t value
    if kind == Kind_LiteralInteger:
        if parse_short_decimal(a.token.text, a.token.length, &value):
            return put_word(a.out, value)
        return put_literal(a, a.token, integer_form(32, False))
    if kind > Kind_Op:
        value = mask_value(a, kind) if TABLES[kind].category == Category_BitEnum else named(a, a.token, kind).value
        expect_parameters(&a.expected, kind, value)
        return put_word(a.out, value)
    if kind == Kind_LiteralString:
        return put_string(a)
    if kind == Kind_LiteralContextDependentNumber:
        return put_typed_literal(a, a.first_symbol)
    if kind == Kind_LiteralCaseValue:
        return put_typed_literal(a, symbol_at(&a.symbols, a.first_symbol).type)
    if kind == Kind_LiteralFloat:
        return put_literal(a, a.token, single_form())
    return put_extended_instruction(a) if kind == Kind_LiteralExtInstInteger else put_embedded_opcode(a)


cdef inline const Entry* named(Assembler* a, Token token, uint32_t kind) except NULL nogil:
    cdef uint32_t place = name_value(&ENTRY_PLACES, Name(token.text, <uint32_t>token.length, kind))
    if place == 0:
        refuse(a, token, "{opcode} needs {kind}, but found {token}{nearest}", kind)
    return &ENTRIES[place]


cdef uint32_t mask_value(Assembler* a, uint32_t kind) except? 0 nogil:
    cdef const char* text = a.token.text
    cdef const char* end = text + a.token.length
    cdef const char* bar
    cdef uint32_t value = 0
    while True:
        bar = <const char*>memchr(text, c"|", end - text)
        if bar == text or text == end:
            refuse(a, a.token, "{opcode} needs {kind}: names joined by '|' without spaces, but found {token}", kind)
        value |= named(a, Token(text, (bar if bar else end) - text, NULL), kind).value
        if bar == NULL:
            return value
        text = bar + 1


cdef int put_literal(Assembler* a, Token token, NumberForm form) except -1 nogil:
    cdef uint64_t bits
    cdef Parsing outcome = parse_literal(token.text, token.length, form, &bits)
    if outcome == MALFORMED:
        refuse(a, a.token, "{opcode} needs {number}, but found {token}", Kind_End, &form)
    if outcome != PARSED:
        refuse(a, a.token, "{token} does not fit {number}", Kind_End, &form)
    return put_number(a.out, bits, form.width)


cdef int put_typed_literal(Assembler* a, uint32_t type_symbol) except -1 nogil:
    cdef NumberForm form = form_of(definition_of_symbol(a, type_symbol))
    if form.width == 0:
        refuse(a, a.token, "the type of {token} must be defined above, as an integer or float of up to 64 bits")
    return put_literal(a, a.token, form)


cdef int put_string(Assembler* a) except -1 nogil:
    cdef const char* text = a.token.text + 1
    cdef const char* end = a.token.text + a.token.length - 1
    cdef size_t plain, length = 0
    if a.token.text[0] != c'"':
        refuse(a, a.token, "{opcode} needs a string in double quotes, but found {token}")
    reserve(a.out, a.token.length // 4 + 1)
    cdef char* out = <char*>(a.out.words + a.out.count)
    memset(out, 0, a.token.length // 4 * 4 + 4)
    cdef bint quoted = True
    while text < end:
        plain = min(strcspn(text, '"\\'), <size_t>(end - text))
        memcpy(out + length, text, plain)
        length += plain
        text += plain
        if text < end:
            quoted ^= text[0] == c'"'
            text += text[0] == c"\\"
            out[length] = text[0]
            length += 1
            text += 1
    if text != end or end[0] != c'"' or not quoted:
        refuse(a, a.token, "the string {token} does not end with a double quote")
    a.out.count += length // 4 + 1
    return 0


cdef int put_extended_instruction(Assembler* a) except -1 nogil:
    cdef uint32_t kind = naming_set(symbol_at(&a.symbols, a.last_symbol).set_kind)
    if kind == Kind_End:
        refuse(a, a.token, "the id before {token} must be that of an OpExtInstImport above")
    cdef bint holds_only_ids = is_non_semantic_set(string_of(definition_of_symbol(a, a.last_symbol), 2))
    if holds_only_ids and (kind == Kind_Unknown or c"0" <= a.token.text[0] <= c"9"):
        return put_literal(a, a.token, integer_form(32, False))
    if kind == Kind_Unknown:
        refuse(a, a.token, "{token} is from an unknown instruction set: check the import's name, or write !number")
    cdef const Entry* entry = named(a, a.token, kind)
    if not holds_only_ids:  # Those take any number of ids, since their versions differ in that.
        expect(&a.expected, &RULES[entry.rules])
    return put_word(a.out, entry.value)


cdef int put_embedded_opcode(Assembler* a) except -1 nogil:
    cdef char[LONGEST_OPCODE + LEXER_PADDING] name
    cdef uint32_t length = <uint32_t>min(a.token.length, <size_t>LONGEST_OPCODE)
    memset(name, 0, sizeof(name))
    memcpy(name, b"Op", 2)
    memcpy(name + 2, a.token.text, length)
    cdef const Entry* entry = &ENTRIES[name_value(&ENTRY_PLACES, Name(&name[0], length + 2, Kind_Op))]
    if entry.result_at != 2:
        refuse(a, a.token, "{opcode} needs {kind}, but found {token}{nearest}", Kind_LiteralSpecConstantOpInteger)
    expect(&a.expected, &RULES[entry.rules + 2])
    return put_word(a.out, entry.value)


cdef int put_operands_freely(Assembler* a) except -1 nogil:
    """From an immediate on, the grammar no longer applies; only the result keeps its place."""
    while not ends_instruction(a.token):
        put_free_operand(a)
        if a.entry != NULL and a.entry.result_at and not a.result_symbol:
            put_result(a)
    return 0


cdef int put_free_operand(Assembler* a) except -1 nogil:
    cdef Token token = a.token
    if token.text[0] == c"%":
        put_id(a, token.text, token.length)
    elif token.text[0] == c'"':
        put_string(a)
    elif token.text[0] == c"!":
        put_literal(a, Token(token.text + 1, token.length - 1, NULL), integer_form(32, False))
    elif memchr(token.text, c".", token.length):
        put_literal(a, token, single_form())
    elif c"0" <= token.text[0] <= c"9" or token.text[0] in (c"-", c"+"):
        put_literal(a, token, integer_form(32, token.text[0] == c"-"))
    else:
        refuse(a, token, "among raw words only numbers, strings and ids may stand, but found {token}")
    next_token(a)
    return 0


cdef int put_unnamed_instruction(Assembler* a, bint has_result) except -1 nogil:
    """One that is given as raw words, or else an error."""
    cdef bint is_unknown = a.token.length == strlen("OpUnknown") and memcmp(a.token.text, b"OpUnknown", 9) == 0
    if is_opcode(a.token) and not is_unknown:
        refuse(a, a.token, "{token} is no opcode{nearest}", Kind_Op)
    if a.token.text[0] != c"!" and not is_unknown:
        if has_result:
            refuse(a, a.token, "an opcode must follow '=', but found {token}{nearest}", Kind_Op)
        refuse(a, a.token, "{stray}{nearest}", Kind_Op)
    if has_result:
        refuse(a, a.first, "raw words cannot be assigned to {token}; put the id among them")
    a.entry = NULL
    return put_unknown(a) if is_unknown else put_operands_freely(a)


cdef int put_unknown(Assembler* a) except -1 nogil:
    """OpUnknown(opcode, word count) operands"""
    next_token(a)
    cdef uint32_t opcode = half_word_after(a, c"(")
    cdef uint32_t length = half_word_after(a, c",")
    pass_punctuation(a, c")")
    put_word(a.out, length << 16 | opcode)
    while a.out.count - a.start < length and not ends_instruction(a.token):
        put_free_operand(a)
    if a.out.count - a.start != length:
        refuse(a, a.first, "the word count of this {token} must be 1 more than the words of its operands")
    return 0


cdef uint32_t half_word_after(Assembler* a, char punctuation) except? 0 nogil:
    pass_punctuation(a, punctuation)
    put_literal(a, a.token, integer_form(16, False))
    next_token(a)
    a.out.count -= 1
    return a.out.words[a.out.count]


cdef int pass_punctuation(Assembler* a, char punctuation) except -1 nogil:
    if a.token.text[0] != punctuation:
        refuse(a, a.token, "the form is OpUnknown(opcode, word count), but found {token}")
    next_token(a)
    return 0

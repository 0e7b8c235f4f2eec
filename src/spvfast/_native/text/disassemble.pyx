"""Write a module as the text that spirv-dis gives."""

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memcpy, memset, strcspn, strlen

from spvfast._native.analysis.numbers cimport NumberForm, form_of, single_form
from spvfast._native.base.scratch cimport Scratch, allocate_words, zeroed_words
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.encode cimport BOUND_WORD, GENERATOR_WORD, HEADER_WORDS, SCHEMA_WORD, VERSION_WORD
from spvfast._native.binary.reader cimport OPERAND, Operand, Reader, next_operand, open_reader, read_from
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_at, opcode_of, own_id, result_of
from spvfast._native.grammar.enums cimport (
    Class_Annotation, Class_Debug, Class_TypeDeclaration, GENERATOR_COUNT, Kind_LiteralCaseValue,
    Kind_LiteralContextDependentNumber, Kind_LiteralExtInstInteger, Kind_LiteralFloat, Kind_LiteralInteger,
    Kind_LiteralSpecConstantOpInteger, Kind_LiteralString, Kind_NonSemanticDebugBreak, Kind_Op, Kind_Unknown,
    OPCODE_COUNT, OpCompositeExtract, OpCompositeInsert, OpDecorate, OpDecorationGroup, OpFunction, OpLabel, OpName,
    OpVectorShuffle,
)
from spvfast._native.grammar.expected cimport advance
from spvfast._native.grammar.tables cimport (
    Category_BitEnum, ENTRIES, Entry, GENERATORS, TABLES, find_entry, find_opcode, is_id_kind,
)
from spvfast._native.grammar.traits cimport group_of, is_type, result_word
from spvfast._native.objects.module cimport GIL_FREE_WORDS, ModuleBase, open_densely, stream_of
from spvfast._native.text.friendly_names cimport LONGEST_NAME, name_ids
from spvfast._native.text.name_map cimport Name
from spvfast._native.text.nesting cimport nested_indents
from spvfast._native.text.number_format cimport has_exact_text, put_decimal, put_hex_digits, put_literal
from spvfast._native.text.spelling cimport OPCODE_SPELLINGS, SPELLINGS, naming_set
from spvfast._native.text.text_buffer cimport (
    TextBuffer, finish_text, free_text, make_room, put_char, put_chars, put_padded,
)

from spvfast.errors import UnsupportedError


cdef enum:
    OPCODE_COLUMN = 15
    COMMENT_COLUMN = 50
    LAST_SHARED_COMMENT_COLUMN = 256
    ID_SIZE = LONGEST_NAME + 16
    PLAIN_WORDS = 12  # `put_plain_lines` makes room for this many words at once.


cdef enum Color:  # As terminals number them.
    RED = 31
    GREEN = 32
    YELLOW = 33
    BLUE = 34


cdef struct Style:
    bint friendly_names
    bint indent
    bint header
    bint offsets
    bint color
    bint handle_unknown
    bint comment
    bint nested_indent


cdef struct Writer:
    Style style
    TextBuffer text
    Reader reader
    const Stream* stream
    const uint32_t* own_words
    const Name* names       # By id. NULL if a single line is wanted, which must not cost a table.
    size_t comment_column   # Of the line before; comments line up with it.
    const uint32_t* indents     # By instruction, with `nested_indent`. Else NULL.
    # With `comment`: the OpDecorate lines so far, as a ring for each id. Both tables hold 1 + an index, or 0.
    uint32_t* last_decoration   # By id.
    uint32_t* next_decoration   # By instruction.
    uint32_t headed_groups      # A bit for each Class_ constant whose heading has been written.
    # The first operand of the instruction at hand that the grammar lacks, and its value. Kind_End if there is none.
    uint32_t unknown_kind
    uint32_t unknown_value


def module_text(
    ModuleBase module not None, bint friendly_names, bint indent, bint header, bint offsets, bint color,
    bint handle_unknown, bint comment, bint nested_indent,
):
    cdef Writer writer
    cdef Stream stream
    cdef char* end
    cdef Workspace* workspace = take_workspace()
    open_writer(&writer, &stream, module)
    writer.style = Style(friendly_names, indent, header, offsets, color, handle_unknown, comment, nested_indent)
    try:
        open_densely(&stream, module, workspace)
        if writer.stream.word_count < GIL_FREE_WORDS:
            end = put_module(&writer, &workspace.scratch)
        else:
            with nogil:
                end = put_module(&writer, &workspace.scratch)
        return finish_text(&writer.text, end)
    finally:
        return_workspace(workspace)
        free_text(&writer.text)


def instruction_text(ModuleBase module not None, uint32_t index):
    """One line, with numbers for ids and without its end."""
    cdef Writer writer
    if index >= stream_of(module).count:
        raise IndexError(index)
    open_writer(&writer, stream_of(module), module)
    writer.style.handle_unknown = True
    try:
        return finish_text(&writer.text, put_instruction(&writer, make_room(&writer.text, NULL, 256), index))
    finally:
        free_text(&writer.text)


def id_names(ModuleBase module not None):
    """What follows "%" in the module's text, by id."""
    cdef Workspace* workspace = take_workspace()
    cdef Stream stream
    cdef const Name* names
    cdef uint32_t id
    cdef dict found = {}
    try:
        open_densely(&stream, module, workspace)
        names = name_ids(&stream, True, &workspace.scratch)
        for id in range(1, stream.id_limit):
            found[own_id(&stream, id)] = names[id].text[:names[id].length].decode()
        return found
    finally:
        return_workspace(workspace)


cdef void open_writer(Writer* writer, const Stream* stream, ModuleBase module) noexcept:
    memset(writer, 0, sizeof(Writer))
    writer.stream, writer.own_words = stream, module.held.words
    open_reader(&writer.reader, writer.stream)


cdef size_t likely_size(const Writer* writer) noexcept nogil:
    """Growing the text means copying it, which takes long once it is large."""
    cdef size_t id, size = 16 * <size_t>writer.stream.word_count
    if writer.stream.word_count >= 1 << 16:
        for id in range(writer.stream.id_limit):
            size += 2 * writer.names[id].length
    return size


cdef char* put_module(Writer* writer, Scratch* scratch) except NULL nogil:
    cdef uint32_t index
    writer.names = name_ids(writer.stream, writer.style.friendly_names, scratch)
    cdef char* out = make_room(&writer.text, NULL, likely_size(writer) + 2 * PLAIN_WORDS * ID_SIZE)
    if writer.style.header:
        out = put_header(out, writer.own_words)
    if not (writer.style.color or writer.style.offsets or writer.style.comment or writer.style.nested_indent):
        return put_plain_lines(writer, out)
    if writer.style.nested_indent:
        writer.indents = nested_indents(writer.stream, scratch)
    if writer.style.comment:
        writer.last_decoration = zeroed_words(scratch, writer.stream.id_limit)
        writer.next_decoration = allocate_words(scratch, writer.stream.count)
    for index in range(writer.stream.count):
        if writer.style.comment:
            out = put_heading(writer, out, instruction_at(writer.stream, index))
        if writer.style.nested_indent and opcode_at(writer.stream, index) == OpLabel:
            out = put_char(out, c"\n")
        out = put_char(put_instruction(writer, out, index), c"\n")
    return out


cdef char* put_heading(Writer* writer, char* out, const uint32_t* words) except NULL nogil:
    """A comment stands before each function, and before the first debug instruction, decoration and type."""
    cdef uint32_t opcode = opcode_of(words), group = group_of(opcode)
    cdef const char* title
    if opcode == OpFunction:
        out = put_chars(put_chars(out, "\n"), "\n" if writer.style.nested_indent else "")
        return put_char(put_name(writer, put_chars(put_margin(writer, out), "; Function "), words[2]), c"\n")
    if group == Class_Debug:
        title = "; Debug Information\n"
    elif group == Class_Annotation and opcode != OpDecorationGroup:
        title = "; Annotations\n"
    elif is_type(opcode) and result_word(opcode):
        title, group = "; Types, variables and constants\n", Class_TypeDeclaration
    else:
        return out
    if writer.headed_groups >> group & 1:
        return out
    writer.headed_groups |= 1U << group
    return put_chars(put_margin(writer, put_char(out, c"\n")), title)


cdef char* put_plain_lines(Writer* writer, char* out) except NULL nogil:
    """`put_instruction` for each, with no color, comment or nesting. Most words are ids, and those need no grammar."""
    cdef const uint32_t* words = writer.stream.words + HEADER_WORDS
    cdef const uint8_t* mask = writer.stream.mask + HEADER_WORDS
    cdef const Name* names = writer.names
    cdef const Name* opcodes = OPCODE_SPELLINGS
    cdef size_t column = OPCODE_COLUMN if writer.style.indent else 0
    cdef size_t length, at, stop, line_start
    cdef uint32_t index
    cdef Name opcode
    for index in range(writer.stream.count):
        length = length_of(words)
        opcode = opcodes[min(opcode_of(words), <uint32_t>(OPCODE_COUNT - 1))]
        out = make_room(&writer.text, out, (PLAIN_WORDS + 1) * ID_SIZE)
        line_start = out - writer.text.start
        memset(out, c" ", OPCODE_COLUMN + 1)
        out = put_plain_result(out, names[words[opcode.tag]], column) if opcode.tag else out + column
        out = put_padded(out, opcode.text, opcode.length)
        if opcode.tag == 2:
            out = put_plain_id(out, names[words[1]])
        at, stop = opcode.tag + 1, min(length, <size_t>PLAIN_WORDS)
        while at < stop and mask[at]:
            out = put_plain_id(out, names[words[at]])
            at += 1
        if at < length or opcode.length == 0:
            out = put_plain_rest(writer, out, index, <uint32_t>at, line_start)
        out = put_char(out, c"\n")
        words += length
        mask += length
    return out


cdef inline char* put_plain_result(char* out, Name name, size_t column) noexcept nogil:
    out += column - min(name.length + strlen("% = "), column)
    return put_chars(put_padded(put_char(out, c"%"), name.text, name.length), " = ")


cdef inline char* put_plain_id(char* out, Name name) noexcept nogil:
    return put_padded(put_chars(out, " %"), name.text, name.length)


cdef inline char* put_plain_rest(
    Writer* writer, char* out, uint32_t index, uint32_t at, size_t line_start
) except NULL nogil:
    """`put_rest`, with a short cut for names and for lists of indices, which are most of what is not an id."""
    cdef const uint32_t* words = instruction_at(writer.stream, index)
    cdef uint32_t length = length_of(words)
    if opcode_of(words) == OpName and not writer.stream.may_be_opaque and not has_stray_padding(words[length - 1]):
        return put_string(writer, put_char(out, c" "), words + at, length - at)
    if opcode_of(words) not in (OpCompositeExtract, OpCompositeInsert, OpVectorShuffle) or length > PLAIN_WORDS:
        return put_rest(writer, out, index, at, line_start)
    for at in range(at, length):
        out = put_decimal(put_char(out, c" "), words[at])
    return out


cdef char* put_header(char* out, const uint32_t* words) noexcept nogil:
    cdef uint32_t tool = words[GENERATOR_WORD] >> 16
    out = put_decimal(put_chars(out, "; SPIR-V\n; Version: "), words[VERSION_WORD] >> 16 & 0xFF)
    out = put_decimal(put_char(out, c"."), words[VERSION_WORD] >> 8 & 0xFF)
    out = put_chars(out, "\n; Generator: ")
    if tool < GENERATOR_COUNT and GENERATORS[tool][0]:
        out = put_chars(out, GENERATORS[tool])
    else:
        out = put_char(put_decimal(put_chars(out, "Unknown("), tool), c")")
    out = put_decimal(put_chars(out, "; "), words[GENERATOR_WORD] & 0xFFFF)
    out = put_decimal(put_chars(out, "\n; Bound: "), words[BOUND_WORD])
    out = put_decimal(put_chars(out, "\n; Schema: "), words[SCHEMA_WORD])
    return put_char(out, c"\n")


cdef char* put_instruction(Writer* writer, char* out, uint32_t index) except NULL nogil:
    cdef const uint32_t* words = instruction_at(writer.stream, index)
    cdef const Entry* entry = find_opcode(opcode_of(words))
    cdef size_t line_start = out - writer.text.start
    if entry == NULL:
        return put_rest(writer, out, index, 1, line_start)
    out = put_result(writer, out, words[entry.result_at]) if entry.result_at else put_margin(writer, out)
    if writer.indents:
        out = put_spaces(writer, out, writer.indents[index])
    out = put_entry(writer, out, entry)
    if entry.result_at == 2:
        out = put_id(writer, out, words[1])
    return put_rest(writer, out, index, entry.result_at + 1, line_start)


cdef char* put_rest(Writer* writer, char* out, uint32_t index, uint32_t at, size_t line_start) except NULL nogil:
    """The line from word `at` on, before which there are only ids; or all of it anew, if something is unknown."""
    cdef uint32_t opcode = opcode_of(instruction_at(writer.stream, index))
    cdef const Entry* entry = find_opcode(opcode)
    out = put_operands(writer, out, index, at, entry) if entry else note_unknown(writer, out, Kind_Op, opcode)
    if writer.unknown_kind:
        return put_unknown(writer, writer.text.start + line_start, index)
    return put_remarks(writer, out, line_start, index) if writer.style.offsets or writer.style.comment else out


cdef inline char* put_spaces(Writer* writer, char* out, size_t count) except NULL nogil:
    return <char*>memset(make_room(&writer.text, out, count), c" ", count) + count


cdef inline char* put_margin(Writer* writer, char* out) except NULL nogil:
    out = make_room(&writer.text, out, 0)
    memset(out, c" ", OPCODE_COLUMN + 1)
    return out + OPCODE_COLUMN if writer.style.indent else out


cdef inline char* put_result(Writer* writer, char* out, uint32_t id) except NULL nogil:
    cdef size_t width = writer.names[id].length + strlen("% = ") if writer.style.indent else OPCODE_COLUMN
    out = begin_color(writer, make_room(&writer.text, out, 0), BLUE)
    memset(out, c" ", OPCODE_COLUMN + 1)
    out += OPCODE_COLUMN - min(width, <size_t>OPCODE_COLUMN)
    return put_chars(end_color(writer, put_id_name(writer, out, id)), " = ")


cdef inline char* put_id(Writer* writer, char* out, uint32_t id) except NULL nogil:
    return end_color(writer, put_id_name(writer, begin_color(writer, put_char(out, c" "), YELLOW), id))


cdef inline char* put_id_name(Writer* writer, char* out, uint32_t id) except NULL nogil:
    if writer.names == NULL:
        return put_decimal(put_char(make_room(&writer.text, out, 0), c"%"), own_id(writer.stream, id))
    return put_name(writer, put_char(out, c"%"), id)


cdef inline char* put_name(Writer* writer, char* out, uint32_t id) except NULL nogil:
    cdef Name name = writer.names[id]
    return put_padded(make_room(&writer.text, out, name.length), name.text, name.length)


cdef inline char* put_entry(Writer* writer, char* out, const Entry* entry) except NULL nogil:
    cdef Name name = SPELLINGS[entry - &ENTRIES[0]]
    return put_padded(make_room(&writer.text, out, name.length), name.text, name.length)


cdef inline char* begin_color(const Writer* writer, char* out, Color color) noexcept nogil:
    return put_char(put_decimal(put_chars(out, "\x1b["), color), c"m") if writer.style.color else out


cdef inline char* end_color(const Writer* writer, char* out) noexcept nogil:
    return put_chars(out, "\x1b[0m") if writer.style.color else out


cdef inline char* put_operands(
    Writer* writer, char* out, uint32_t index, uint32_t at, const Entry* entry
) except NULL nogil:
    cdef Reader* reader = &writer.reader
    cdef Operand operand
    cdef const uint32_t* words
    read_from(reader, index, at, entry.rules)
    for _ in range(1, at):
        advance(&reader.expected)
    while not writer.unknown_kind and next_operand(reader, &operand) == OPERAND:
        words = reader.words + operand.at
        if is_id_kind(operand.kind):
            out = put_id(writer, out, words[0])
        elif lacks_text(reader, &operand):
            return put_immediates(writer, out, &operand)
        else:
            out = put_char(make_room(&writer.text, out, 0), c" ")
            out = end_color(writer, put_value(writer, out, operand.kind, words, operand.count))
    return out


cdef inline bint lacks_text(const Reader* reader, const Operand* operand) noexcept nogil:
    if operand.kind in (Kind_LiteralContextDependentNumber, Kind_LiteralCaseValue):
        return not has_exact_text(reader.words + operand.at, form_of(reader.number_type))
    if operand.kind == Kind_LiteralString:
        return has_stray_padding(reader.words[operand.at + operand.count - 1])
    if reader.words[operand.at] == 0 and TABLES[operand.kind].category == Category_BitEnum:
        return find_entry(operand.kind, 0) == NULL
    return False


cdef inline bint has_stray_padding(uint32_t last_word) noexcept nogil:
    cdef uint32_t zeros = zero_bytes(last_word)
    return last_word >= zeros & (0 - zeros)


cdef char* put_immediates(Writer* writer, char* out, Operand* operand) except NULL nogil:
    """This operand and all later ones word by word, since after one "!" the assembler no longer follows the grammar."""
    cdef uint32_t at
    while True:
        if is_id_kind(operand.kind):
            out = put_id(writer, out, writer.reader.words[operand.at])
        elif operand.kind == Kind_Unknown:
            return note_unknown(writer, out, Kind_Unknown, 0)
        else:
            for at in range(operand.at, operand.at + operand.count):
                out = put_hex_digits(put_chars(make_room(&writer.text, out, 0), " !0x"), writer.reader.words[at], 8)
        if next_operand(&writer.reader, operand) != OPERAND:
            return out


cdef inline char* put_value(
    Writer* writer, char* out, uint32_t kind, const uint32_t* words, uint32_t count
) except NULL nogil:
    cdef NumberForm form
    if kind == Kind_LiteralInteger:
        return end_color(writer, put_decimal(begin_color(writer, out, RED), words[0]))
    if kind > Kind_Op:
        if TABLES[kind].category == Category_BitEnum and words[0]:
            return put_mask(writer, out, kind, words[0])
        return put_enumerant(writer, out, kind, words[0])
    if kind == Kind_LiteralString:
        return put_string(writer, out, words, count)
    if kind in (Kind_LiteralContextDependentNumber, Kind_LiteralCaseValue, Kind_LiteralFloat):
        form = single_form() if kind == Kind_LiteralFloat else form_of(writer.reader.number_type)
        return end_color(writer, put_literal(begin_color(writer, out, RED), words, form))
    if kind == Kind_LiteralExtInstInteger:
        return put_extended_name(writer, begin_color(writer, out, RED), words[0])
    if kind == Kind_LiteralSpecConstantOpInteger:
        return put_embedded_opcode(writer, begin_color(writer, out, RED), words[0])
    return note_unknown(writer, out, Kind_Unknown, 0)


cdef inline char* note_unknown(Writer* writer, char* out, uint32_t kind, uint32_t value) noexcept nogil:
    writer.unknown_kind, writer.unknown_value = kind, value
    return out


cdef inline char* put_enumerant(Writer* writer, char* out, uint32_t kind, uint32_t value) except NULL nogil:
    cdef const Entry* entry = find_entry(kind, value)
    return put_entry(writer, out, entry) if entry else note_unknown(writer, out, kind, value)


cdef char* put_mask(Writer* writer, char* out, uint32_t kind, uint32_t bits) except NULL nogil:
    while True:
        out = put_enumerant(writer, out, kind, bits & (0 - bits))
        bits &= bits - 1
        if bits == 0 or writer.unknown_kind:
            return out
        out = put_char(out, c"|")


cdef inline char* put_string(Writer* writer, char* out, const uint32_t* words, size_t word_count) except NULL nogil:
    cdef uint32_t word = 0, all_bits = 0, special = 0
    cdef size_t at
    out = begin_color(writer, put_char(make_room(&writer.text, out, 8 * word_count), c'"'), GREEN)
    for at in range(word_count):
        word = words[at]
        memcpy(out + 4 * at, &word, 4)
        all_bits |= word
        special |= zero_bytes(word ^ 0x01010101U * c'"') | zero_bytes(word ^ 0x01010101U * c"\\")
    writer.text.beyond_ascii |= all_bits & 0x80808080U != 0
    if special:
        out = put_escaped(out, <const char*>words)
    else:
        out += 4 * (word_count - 1) + (word > 0) + (word > 0xFF) + (word > 0xFFFF)
    return put_char(end_color(writer, out), c'"')


cdef inline uint32_t zero_bytes(uint32_t word) noexcept nogil:
    """Not 0 if the word has one."""
    return (word - 0x01010101U) & ~word & 0x80808080U


cdef char* put_escaped(char* out, const char* text) noexcept nogil:
    cdef size_t plain
    while True:
        plain = strcspn(text, '"\\')
        memcpy(out, text, plain)
        out += plain
        if text[plain] == 0:
            return out
        out = put_char(put_char(out, c"\\"), text[plain])
        text += plain + 1


cdef char* put_extended_name(Writer* writer, char* out, uint32_t number) except NULL nogil:
    cdef uint32_t kind = naming_set(writer.reader.set_kind)
    # spirv-as knows no names in NonSemantic.DebugBreak, and must be able to read our text.
    if writer.reader.set_holds_only_ids and (kind == Kind_NonSemanticDebugBreak or find_entry(kind, number) == NULL):
        return put_decimal(out, number)
    if kind == Kind_Unknown:
        return note_unknown(writer, out, Kind_LiteralExtInstInteger, number)
    return put_enumerant(writer, out, kind, number)


cdef char* put_embedded_opcode(Writer* writer, char* out, uint32_t opcode) except NULL nogil:
    cdef const Entry* entry = find_opcode(opcode)
    if entry == NULL or entry.result_at != 2:
        return note_unknown(writer, out, Kind_LiteralSpecConstantOpInteger, opcode)
    cdef Name name = SPELLINGS[entry - &ENTRIES[0]]
    return put_padded(make_room(&writer.text, out, name.length), name.text + strlen("Op"), name.length - strlen("Op"))


cdef char* put_unknown(Writer* writer, char* out, uint32_t index) except NULL nogil:
    cdef const uint32_t* words = writer.own_words + writer.stream.offsets[index]
    cdef uint32_t at
    if not writer.style.handle_unknown:
        refuse_unknown(writer, index)
    out = put_decimal(put_chars(put_margin(writer, out), "OpUnknown("), opcode_of(words))
    out = put_char(put_decimal(put_chars(out, ", "), length_of(words)), c")")
    for at in range(1, length_of(words)):
        out = put_decimal(put_char(make_room(&writer.text, out, 0), c" "), words[at])
    writer.unknown_kind = 0
    writer.comment_column = 0
    if writer.names == NULL:
        return out
    return put_chars(make_room(&writer.text, out, 0), "  ; note: ID bound may be incorrect after reassembly")


cdef int refuse_unknown(const Writer* writer, uint32_t index) except -1 with gil:
    cdef const Entry* entry = find_opcode(opcode_of(instruction_at(writer.stream, index)))
    if entry == NULL:
        found = f"opcode {writer.unknown_value} is unknown"
    elif writer.unknown_kind == Kind_Unknown:
        found = f"{entry.name.decode()} has operands that the grammar does not explain"
    elif writer.unknown_kind == Kind_LiteralExtInstInteger:
        found = f"{entry.name.decode()} uses an unknown instruction set"
    else:
        found = f"{entry.name.decode()} has the unknown {TABLES[writer.unknown_kind].name.decode()} "
        found += str(writer.unknown_value)
    remedy = "--handle-unknown-opcodes (in Python, handle_unknown_opcodes=True) shows such instructions as raw words"
    raise UnsupportedError(f"word {writer.stream.offsets[index]}: {found}; {remedy}")


cdef char* put_remarks(Writer* writer, char* out, size_t line_start, uint32_t index) except NULL nogil:
    """The comment at the end of a line: its offset, the id that it names, and its result's decorations."""
    cdef const uint32_t* words = instruction_at(writer.stream, index)
    cdef bint is_name = writer.style.comment and opcode_of(words) == OpName
    cdef uint32_t last = writer.last_decoration[result_of(words)] if writer.style.comment else 0, place = last
    cdef const char* separator = ";"
    if writer.style.comment and opcode_of(words) == OpDecorate:
        remember_decoration(writer, words[1], index)
    if not (writer.style.offsets or is_name or last):
        writer.comment_column = 0
        return out
    out = reach_comment_column(writer, out, line_start)
    if writer.style.offsets:
        out = put_chars(out, "; \x1b[1;30m0x" if writer.style.color else "; 0x")
        out, separator = end_color(writer, put_hex_digits(out, 4 * writer.stream.offsets[index], 8)), ","
    if is_name:
        out = put_decimal(put_chars(put_chars(out, separator), " id %"), own_id(writer.stream, words[1]))
    while place:
        place = writer.next_decoration[place - 1]
        out = put_operands(writer, put_chars(out, separator), place - 1, 2, find_opcode(OpDecorate))
        place, separator = 0 if place == last else place, ","
    return out


cdef inline void remember_decoration(Writer* writer, uint32_t id, uint32_t index) noexcept nogil:
    cdef uint32_t last = writer.last_decoration[id]
    writer.next_decoration[index] = writer.next_decoration[last - 1] if last else index + 1
    if last:
        writer.next_decoration[last - 1] = index + 1
    writer.last_decoration[id] = index + 1


cdef char* reach_comment_column(Writer* writer, char* out, size_t line_start) except NULL nogil:
    cdef size_t width = visible_width(writer.text.start + line_start, out)
    cdef size_t column = (max(width + 2, writer.comment_column, <size_t>COMMENT_COLUMN) + 3) // 4 * 4
    writer.comment_column = min(column, <size_t>LAST_SHARED_COMMENT_COLUMN)
    return put_spaces(writer, out, column - width)


cdef size_t visible_width(const char* text, const char* end) noexcept nogil:
    cdef size_t width = 0
    cdef bint in_escape = False
    while text < end:
        in_escape |= text[0] == 0x1B
        width += not in_escape
        in_escape &= text[0] != c"m"
        text += 1
    return width

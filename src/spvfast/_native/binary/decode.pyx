"""Build the index of a word stream: where instructions start, which words are ids, and what defines each id.

The walk must find earlier definitions and notice an id that is defined twice. It keeps them in the first of three
places that will do: a table that stays with the module, a larger table that is lent to it, or a hash table.
"""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport UINT32_MAX, int64_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from spvfast._native.base.buffer cimport reuse
from spvfast._native.base.scratch cimport allocate
from spvfast._native.base.table cimport Table, open_lean_table, open_table, set_word, word_value
from spvfast._native.base.workspace cimport ID_TABLE_SIZE, Workspace, borrow_id_table, return_workspace, take_workspace
from spvfast._native.binary.encode cimport BOUND_WORD, HEADER_WORDS
from spvfast._native.binary.header cimport little_endian_words
from spvfast._native.binary.marks cimport count_nonzero, highest_marked
from spvfast._native.binary.reader cimport (
    FINISHED, OPERAND, UNTERMINATED_STRING, Operand, Reader, Reading, next_operand, open_reader, read_from,
    read_instruction,
)
from spvfast._native.binary.skim cimport Progress, shape_of, skim
from spvfast._native.binary.stream cimport clear_stream, instruction_at, length_of, opcode_at, opcode_of, result_of
from spvfast._native.grammar.enums cimport Kind_Unknown
from spvfast._native.grammar.expected cimport peek
from spvfast._native.grammar.tables cimport SHAPE_WORDS, TABLES, Rule, Shape, is_id_kind, opcode_name

from spvfast.errors import ParseError


cdef enum Outcome:
    INDEXED
    NEEDS_MORE_ROOM     # Or an id is defined twice, which the hash table will tell.
    FAILED


cdef int decode(
    Stream* stream, const uint32_t* words, size_t word_count, WordBuffer* index, uint32_t known_limit
) except -1 nogil:
    # A table of this size leaves a held module within three times its bytes.
    cdef uint32_t bound = known_limit or words[BOUND_WORD], dense_limit = <uint32_t>(word_count // 3 * 2 + 128)
    stream.words, stream.word_count = <uint32_t*>words, <uint32_t>word_count
    stream.rows = NULL
    if 0 < bound <= max(dense_limit, known_limit):
        begin(stream, index, bound)
        if walk_with_table(stream, False) == INDEXED:
            stream.id_limit = stream.row_limit = stream.highest_id + 1
            return 0
    cdef Workspace* workspace = take_workspace()
    try:
        if words[BOUND_WORD] > 2 * ID_TABLE_SIZE or walk_with_lent_table(stream, index, workspace) != INDEXED:
            walk_with_hash_table(stream, index, &workspace.scratch, True)
    finally:
        stream.definitions, stream.rows, stream.id_limit, stream.row_limit = NULL, NULL, 0, 0
        return_workspace(workspace)
    return 0


def mask_by_grammar_alone(bytes data not None):
    """The marks that the full reader finds without any skimming, for tests that compare the two."""
    cdef bytes words = little_endian_words(data)
    cdef Workspace* workspace = take_workspace()
    cdef Stream stream
    clear_stream(&stream)
    stream.words, stream.word_count = <uint32_t*>PyBytes_AS_STRING(words), len(words) // 4
    try:
        walk_with_hash_table(&stream, &workspace.index, &workspace.scratch, False)
        return stream.mask[:stream.word_count]
    finally:
        return_workspace(workspace)


cdef int allocate_index(Stream* stream, WordBuffer* index) except -1 nogil:
    # A shape's whole mask is stored at once, so the last one reaches past the end.
    cdef size_t mask_words = (<size_t>stream.word_count + SHAPE_WORDS + 3) // 4
    stream.definitions = reuse(index, stream.id_limit + mask_words + stream.count + 1)
    stream.mask = <uint8_t*>(stream.definitions + stream.id_limit)
    stream.offsets = stream.definitions + stream.id_limit + mask_words
    return 0


cdef inline int begin(Stream* stream, WordBuffer* index, uint32_t id_limit) except -1 nogil:
    stream.id_limit = id_limit
    stream.count = stream.word_count  # At most. Pages of `offsets` that stay untouched cost no memory.
    allocate_index(stream, index)
    memset(stream.definitions, 0, 4 * <size_t>id_limit)
    memset(stream.mask, 0, HEADER_WORDS)
    stream.count = 0
    stream.may_be_opaque = False
    return 0


cdef Outcome walk_with_table(Stream* stream, bint is_lent) except FAILED nogil:
    cdef Progress progress = Progress(HEADER_WORDS, 0, UINT32_MAX)
    cdef Reader reader
    cdef uint32_t id, defined = 0
    open_reader(&reader, stream)
    try:
        while True:
            skim(stream, &reader, &progress)
            if progress.at == stream.word_count:
                break
            id = read_slowly(stream, &reader, &progress)
            if id >= stream.id_limit:
                return NEEDS_MORE_ROOM
            stream.count += 1
            stream.definitions[id] = stream.count
    finally:
        stream.definitions[0] = 0
        defined = take_back_definitions(stream) if is_lent else count_nonzero(stream.definitions, stream.id_limit)
    finish(stream, &progress)
    if defined != <uint32_t>progress.tally or (stream.highest_id >= stream.id_limit and not is_lent):
        return NEEDS_MORE_ROOM
    return INDEXED


cdef Outcome walk_with_lent_table(Stream* stream, WordBuffer* index, Workspace* workspace) except FAILED nogil:
    begin(stream, index, 0)
    stream.definitions, stream.id_limit = borrow_id_table(workspace), ID_TABLE_SIZE
    return walk_with_table(stream, True)


cdef uint32_t take_back_definitions(const Stream* stream) noexcept nogil:
    """Put the table's zeros back, and return how many ids it held."""
    cdef const uint32_t* words = stream.words
    cdef const uint32_t* offsets = stream.offsets
    cdef uint32_t* table = stream.definitions
    cdef uint32_t id, defined = 0
    cdef size_t index
    for index in range(stream.count):
        id = result_of(words + offsets[index])
        defined += table[id] != 0
        table[id] = 0
    return defined


cdef int walk_with_hash_table(Stream* stream, WordBuffer* index, Scratch* scratch, bint skims) except -1 nogil:
    """Skimming enters nothing, so the table is brought up to date whenever the full reader may need it."""
    cdef Progress progress = Progress(HEADER_WORDS, 0, 0)
    cdef Reader reader
    cdef Table rows
    cdef uint32_t entered = 0
    open_table(&rows, stream.word_count // 5, scratch)
    begin(stream, index, 1)
    stream.rows = &rows
    open_reader(&reader, stream)
    while True:
        if skims:
            skim(stream, &reader, &progress)
        enter_definitions(stream, &rows, entered)
        if progress.at == stream.word_count:
            return finish(stream, &progress)
        entered = stream.count
        read_slowly(stream, &reader, &progress)
        stream.count += 1


cdef int enter_definitions(const Stream* stream, Table* rows, uint32_t start) except -1 nogil:
    cdef uint32_t index, id, earlier
    for index in range(start, stream.count):
        id = result_of(instruction_at(stream, index))
        earlier = <uint32_t>set_word(rows, id, index + 1) if id else 0
        if earlier:
            return refuse_redefinition(stream, earlier - 1, index)
    return 0


cdef int index_sparse_ids(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef Table* rows = <Table*>allocate(scratch, sizeof(Table))
    cdef uint32_t at, row_limit = stream.count + 1
    open_lean_table(rows, stream.count, scratch)
    enter_definitions(stream, rows, 0)
    for at in range(stream.word_count):
        if stream.mask[at] and word_value(rows, stream.words[at]) == 0:
            set_word(rows, stream.words[at], row_limit)
            row_limit += 1
    stream.rows, stream.row_limit = rows, row_limit
    return 0


cdef inline int finish(Stream* stream, const Progress* progress) except -1 nogil:
    cdef uint64_t highest = highest_marked(stream.words, stream.mask, stream.word_count)
    stream.offsets[stream.count] = stream.word_count
    stream.debug_count = progress.tally >> 32
    stream.highest_id = <uint32_t>highest
    if stream.may_be_opaque and not stream.own_ids:  # Only the header knows of the ids in unknown instructions.
        stream.highest_id = max(stream.highest_id, max(stream.words[BOUND_WORD], 1U) - 1)
    return refuse_id_zero(stream) if highest > UINT32_MAX else 0


cdef inline int64_t read_slowly(Stream* stream, Reader* reader, Progress* progress) except -1 nogil:
    """Take the next instruction by the full grammar. Returns its result id, or 0."""
    cdef const Shape* shape = shape_of(stream.words + progress.at)
    stream.offsets[stream.count] = <uint32_t>progress.at
    cdef int64_t id = mark_operands(stream, reader, shape)
    progress.tally += shape.tally
    progress.at += length_of(stream.words + progress.at)
    return id


cdef int64_t mark_operands(Stream* stream, Reader* reader, const Shape* shape) except -1 nogil:
    cdef uint32_t index = stream.count, at = stream.offsets[index], length = length_of(stream.words + at)
    cdef uint8_t* mask = stream.mask + at
    cdef Operand operand
    cdef Reading reading
    if length == 0 or length > stream.word_count - at:
        refuse_length(stream, at)
    memcpy(mask, shape.mask, SHAPE_WORDS)
    if length >= shape.fixed:
        memset(mask + shape.fixed, False, length - shape.fixed)
        read_from(reader, index, shape.fixed, shape.rules)
    else:
        read_instruction(reader, index)
    while not only_ids_follow(reader):
        reading = next_operand(reader, &operand)
        if reading == FINISHED:
            break
        if reading != OPERAND:
            return refuse_operand(stream, at, &operand, reading)
        mask[operand.at] = is_id_kind(operand.kind)
        stream.may_be_opaque |= operand.kind == Kind_Unknown
    memset(mask + reader.at, True, length - reader.at)
    return reader.words[shape.result_at] & shape.result_bits


cdef inline bint only_ids_follow(Reader* reader) noexcept nogil:
    cdef const Rule* rule = peek(&reader.expected)
    if rule.step == -1:  # The second of a pair, so an odd number of words must be left.
        return is_id_kind(rule.kind) and is_id_kind((rule - 1).kind) and (length_of(reader.words) - reader.at) % 2
    return rule.step == 0 and is_id_kind(rule.kind)


cdef int refuse_length(const Stream* stream, uint32_t at) except -1 with gil:
    name, length, left = opcode_name(opcode_of(stream.words + at)), length_of(stream.words + at), stream.word_count - at
    if length == 0:
        hint = "; the file may be padded with zeros" if stream.words[at] == 0 else ""
        raise ParseError(f"{name} has word count 0, but an instruction takes at least 1{hint}", at)
    raise ParseError(f"{name} claims {length} words, but only {left} remain; the file may be truncated", at)


cdef int refuse_operand(const Stream* stream, uint32_t at, const Operand* operand, Reading reading) except -1 with gil:
    name, length = opcode_name(opcode_of(stream.words + at)), length_of(stream.words + at)
    if reading == UNTERMINATED_STRING:
        raise ParseError(f"{name} has an unterminated string: no zero byte ends it within its {length} words", at)
    kind = TABLES[operand.kind].name.decode()
    raise ParseError(f"{name} is missing an operand: it ends after {length} words, but needs a further {kind}", at)


cdef int refuse_id_zero(const Stream* stream) except -1 nogil:
    cdef uint32_t index, word
    for index in range(stream.count):
        for word in range(stream.offsets[index], stream.offsets[index + 1]):
            if stream.mask[word] and stream.words[word] == 0:
                with gil:
                    raise ParseError(f"{opcode_name(opcode_at(stream, index))} has id 0, but ids start at 1", word)
    return 0


cdef int refuse_redefinition(const Stream* stream, uint32_t first, uint32_t second) except -1 with gil:
    id, name = result_of(instruction_at(stream, first)), opcode_name(opcode_at(stream, second))
    earlier = f"{opcode_name(opcode_at(stream, first))} at word {stream.offsets[first]}"
    raise ParseError(f"id {id} is defined twice: by this {name} and by {earlier}", stream.offsets[second])

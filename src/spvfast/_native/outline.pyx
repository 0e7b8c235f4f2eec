"""Find a module's sections, functions and blocks, and what is said about each id."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t
from libc.stdlib cimport qsort

from spvfast._native cimport constants as spv
from spvfast._native.buffer cimport WordBuffer, free_buffer, put_words
from spvfast._native.grammar cimport find_opcode
from spvfast._native.layout cimport (
    ANYWHERE, DECLARATIONS, DEFINITIONS, GLOBALS, SECTION_COUNT, describes_id, describes_member, ends_block, is_line,
    is_variable, section_of,
)
from spvfast._native.module cimport ModuleBase, stream_of
from spvfast._native.stream cimport Stream, instruction_at, length_of, opcode_at, opcode_of


cdef class Outline:
    """Instruction indices, in columns. It holds no reference to the module, which can therefore keep it."""

    cdef readonly tuple section_starts      # And the end of the last.
    cdef readonly object function_starts, function_stops
    cdef readonly object first_blocks       # Per function, and the number of blocks.
    cdef readonly object block_starts, block_stops
    cdef readonly object block_bodies       # The first instruction after the block's phis or variables.

    def __init__(self, ModuleBase module not None):
        cdef const Stream* stream = stream_of(module)
        cdef WordBuffer functions = WordBuffer(NULL, 0, 0), blocks = WordBuffer(NULL, 0, 0)
        cdef uint32_t index = 0
        try:
            while index < stream.count:
                if opcode_at(stream, index) == spv.OpFunction:
                    index = read_function(stream, index, &functions, &blocks)
                else:
                    index += 1
            self.function_starts, self.function_stops = column(&functions, 0), column(&functions, 1)
            put_row(&functions, 0, 0, blocks.count // 3)
            self.first_blocks = column(&functions, 2)
            self.block_starts, self.block_bodies, self.block_stops = [column(&blocks, i) for i in range(3)]
        finally:
            free_buffer(&functions)
            free_buffer(&blocks)
        self.section_starts = section_starts(stream)


cdef int put_row(WordBuffer* table, uint32_t first, uint32_t second, uint32_t third) except -1:
    cdef uint32_t[3] row = [first, second, third]
    return put_words(table, row, 3)


cdef object column(const WordBuffer* table, size_t number):
    cdef size_t row, rows = table.count // 3
    cdef bytes data = PyBytes_FromStringAndSize(NULL, 4 * rows)
    for row in range(rows):
        (<uint32_t*><char*>data)[row] = table.words[3 * row + number]
    return memoryview(data).cast("I")


cdef uint32_t read_function(const Stream* stream, uint32_t start, WordBuffer* functions, WordBuffer* blocks) except 0:
    cdef uint32_t opcode, index = start + 1, first_block = blocks.count // 3
    while index < stream.count:
        opcode = opcode_at(stream, index)
        if opcode == spv.OpFunction:
            break
        index = read_block(stream, index, blocks) if opcode == spv.OpLabel else index + 1
        if opcode == spv.OpFunctionEnd:
            break
    put_row(functions, start, index, first_block)
    return index


cdef uint32_t read_block(const Stream* stream, uint32_t start, WordBuffer* blocks) except 0:
    cdef uint32_t index, opcode, body = start + 1, stop = start + 1
    for index in range(start + 1, stream.count):
        opcode = opcode_at(stream, index)
        if opcode in (spv.OpLabel, spv.OpFunction, spv.OpFunctionEnd):
            break
        if opcode == spv.OpPhi or is_variable(opcode):
            body = index + 1
        if not is_line(opcode):
            stop = index + 1
        if ends_block(opcode):
            break
    put_row(blocks, start, body, stop)
    return stop


# A section never resumes, so in a module that is out of order an instruction counts to the one that it stands in.
cdef tuple section_starts(const Stream* stream):
    cdef uint32_t index, opcode, section, current = 0
    cdef uint32_t start = 0  # Of the instruction at hand together with the lines before it.
    cdef bint in_function = False
    starts = [0]
    for index in range(stream.count):
        opcode = opcode_at(stream, index)
        if is_line(opcode):
            continue
        if opcode == spv.OpFunction:
            section = DEFINITIONS if has_body(stream, index) else DECLARATIONS
        elif in_function or find_opcode(opcode) == NULL:
            section = current
        else:
            section = section_of(instruction_at(stream, index))
            if section in (ANYWHERE, DEFINITIONS):
                section = GLOBALS
        while current < section:
            starts.append(start)
            current += 1
        in_function = opcode == spv.OpFunction or (in_function and opcode != spv.OpFunctionEnd)
        start = index + 1
    return tuple(starts + [stream.count] * (SECTION_COUNT - current))


cdef bint has_body(const Stream* stream, uint32_t function) noexcept:
    cdef uint32_t index
    for index in range(function + 1, stream.count):
        if opcode_at(stream, index) in (spv.OpLabel, spv.OpFunction, spv.OpFunctionEnd):
            return opcode_at(stream, index) == spv.OpLabel
    return False


cdef struct Note:
    uint32_t target
    uint32_t member     # 1 + its number, or 0 for the id as a whole.
    uint32_t index
    uint32_t group      # If the instruction applies a decoration group: that.


cdef class Notes:
    """The instructions that name or decorate each id and member. It holds no reference to the module either."""

    cdef WordBuffer storage     # Notes, sorted.

    def __cinit__(self, ModuleBase module not None):
        cdef const Stream* stream = stream_of(module)
        cdef const uint32_t* words
        cdef uint32_t index, at, opcode
        for index in range(stream.count):
            words = module.source_words + stream.offsets[index]
            opcode = opcode_of(words)
            if describes_id(opcode) or describes_member(opcode):
                self.add(Note(words[1], member_key(words[2]) if describes_member(opcode) else 0, index, 0))
            elif opcode == spv.OpGroupDecorate:
                for at in range(2, length_of(words)):
                    self.add(Note(words[at], 0, index, words[1]))
            elif opcode == spv.OpGroupMemberDecorate:
                for at in range(2, length_of(words) - 1, 2):
                    self.add(Note(words[at], member_key(words[at + 1]), index, words[1]))
        if self.storage.count:
            qsort(self.storage.words, self.storage.count // 4, sizeof(Note), compare_notes)

    def __dealloc__(self):
        free_buffer(&self.storage)

    cdef int add(self, Note note) except -1:
        return put_words(&self.storage, <const uint32_t*>&note, 4)

    def about(self, id, member=None):
        """Each instruction's index, in order, with the decoration group that it applies or 0."""
        if not 0 < id <= UINT32_MAX or not (member is None or 0 <= member < UINT32_MAX - 1):
            return []
        cdef Note first = Note(id, 0 if member is None else member + 1, 0, 0)
        cdef const Note* notes = <const Note*>self.storage.words
        cdef size_t middle, low = 0, count = self.storage.count // 4, high = count
        while low < high:
            middle = (low + high) // 2
            if compare_notes(notes + middle, &first) < 0:
                low = middle + 1
            else:
                high = middle
        found = []
        while low < count and subject(notes + low) == subject(&first):
            found.append((notes[low].index, notes[low].group))
            low += 1
        return found


cdef inline uint32_t member_key(uint32_t member) noexcept:
    return min(member, UINT32_MAX - 1) + 1


cdef inline uint64_t subject(const Note* note) noexcept nogil:
    return <uint64_t>note.target << 32 | note.member


cdef int compare_notes(const void* left, const void* right) noexcept nogil:
    cdef const Note* a = <const Note*>left
    cdef const Note* b = <const Note*>right
    if subject(a) != subject(b):
        return -1 if subject(a) < subject(b) else 1
    return (a.index > b.index) - (a.index < b.index)

"""What `analysis/` knows of a module, for Python: its sections, functions, blocks, decorations and constants."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.block_layout cimport Extent, Layouts, MemberLayout, extent_of, member_layout, read_layouts
from spvfast._native.analysis.cfg cimport Cfg, FunctionFlow, find_branch_dominators, read_flow
from spvfast._native.analysis.constants cimport (
    Constants, LISTED_VALUE, NOT_A_CONSTANT, NOT_EARLIER, NO_SUCH_PART, NULL_VALUE, SCALAR_VALUE, TOO_MANY_PARTS,
    UNKNOWN_VALUE, Value, count_parts, give_bits, open_constants, value_of, value_part,
)
from spvfast._native.analysis.constructs cimport Constructs, find_constructs
from spvfast._native.analysis.decorations cimport (
    WHOLE, WITH_NAMES, Decorations, DecorationWalk, Subject, decoration_word, find_subject, name_of, next_decoration,
    parameters_of, read_decorations, subject_at, subject_count, walk_decorations,
)
from spvfast._native.analysis.dominators cimport Dominators, is_reached
from spvfast._native.analysis.folding cimport DIVIDES_BY_ZERO, NOT_FOLDABLE, SHIFTS_TOO_FAR
from spvfast._native.analysis.functions cimport (
    Block, Function, Functions, find_blocks, find_functions, first_label, first_target_word, function_at, merge_index,
    next_function,
)
from spvfast._native.analysis.graph cimport NO_NODE, edge_count, edges_of
from spvfast._native.analysis.types cimport member_count
from spvfast._native.base.buffer cimport WordBuffer, buffer_in
from spvfast._native.base.scratch cimport Scratch, allocate_words, empty_scratch, free_scratch, zeroed_words
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.stream cimport (
    Stream, definition, instruction_at, length_of, marks_of, opcode_at, opcode_of, place_of, result_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.enums cimport ANYWHERE, DECLARATIONS, DEFINITIONS, GLOBALS, SECTION_COUNT
from spvfast._native.grammar.tables cimport opcode_name
from spvfast._native.grammar.traits cimport is_constant, is_known, is_line, section_of
from spvfast._native.objects.module cimport Instruction, ModuleBase, instructions_of, stream_of, words_of
from spvfast._native.objects.operands cimport string_object

from spvfast.errors import LimitError


cdef class Outline:
    """Instruction indices, in columns. It holds no reference to the module, which can therefore keep it."""

    cdef readonly tuple section_starts      # And the end of the last.
    cdef readonly object function_starts, function_stops
    cdef readonly object first_blocks       # Per function, and the number of blocks.
    cdef readonly object block_starts, block_stops
    cdef readonly object block_bodies       # The first instruction after the block's phis or variables.
    cdef readonly object block_merges       # 0 for a block that is no header.

    def __init__(self, ModuleBase module not None):
        cdef const Stream* stream = instructions_of(module)
        cdef Workspace* workspace = take_workspace()
        try:
            self.read_functions(stream, &workspace.scratch)
        finally:
            return_workspace(workspace)
        self.section_starts = section_starts(stream)

    cdef int read_functions(self, const Stream* stream, Scratch* scratch) except -1:
        cdef WordBuffer found = buffer_in(scratch)
        cdef Functions functions
        find_functions(stream, 0, &functions, scratch)
        cdef uint32_t* firsts = zeroed_words(scratch, functions.count + 1)
        cdef uint32_t number
        for number in range(functions.count):
            firsts[number + 1] = firsts[number] + find_blocks(stream, &functions.items[number], &found)
        cdef uint32_t* merges = allocate_words(scratch, firsts[functions.count])
        for number in range(firsts[functions.count]):
            merges[number] = merge_index(stream, <Block*>found.words + number)
        self.function_starts = column(<uint32_t*>functions.items, functions.count, sizeof(Function), 1)
        self.function_stops = column(<uint32_t*>functions.items, functions.count, sizeof(Function), 2)
        self.first_blocks = column(firsts, functions.count + 1, 4, 0)
        self.block_starts = column(found.words, firsts[functions.count], sizeof(Block), 0)
        self.block_bodies = column(found.words, firsts[functions.count], sizeof(Block), 1)
        self.block_stops = column(found.words, firsts[functions.count], sizeof(Block), 2)
        self.block_merges = column(merges, firsts[functions.count], 4, 0)
        return 0


cdef object column(const uint32_t* records, size_t count, size_t record_size, size_t field):
    cdef bytes data = PyBytes_FromStringAndSize(NULL, 4 * count)
    cdef size_t row
    for row in range(count):
        (<uint32_t*><char*>data)[row] = records[row * (record_size // 4) + field]
    return memoryview(data).cast("I")


# A section never resumes, so in a module that is out of order an instruction counts to the one that it stands in.
cdef tuple section_starts(const Stream* stream):
    cdef uint32_t index, opcode, section, current = 0
    cdef uint32_t start = 0  # Of the instruction at hand together with the lines before it.
    cdef bint in_function = False
    cdef Function function
    starts = [0]
    for index in range(stream.count):
        opcode = opcode_at(stream, index)
        if is_line(opcode):
            continue
        if opcode == spv.OpFunction:
            function = function_at(stream, index)
            section = DEFINITIONS if first_label(stream, &function) < function.stop else DECLARATIONS
        elif in_function or not is_known(opcode):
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


def branch_targets(Instruction instruction not None):
    """The labels that it may branch to, in order and with any repeats."""
    cdef const uint32_t* words = words_of(instruction)
    cdef const uint8_t* marks = marks_of(&instruction.owner.held, words)
    cdef uint32_t word
    return [words[word] for word in range(first_target_word(words), length_of(words)) if marks[word]]


@cython.final
cdef class Notes:
    """The instructions that name or decorate each id and member.

    It holds no reference to the module either, so each method is given that module again.
    """

    cdef Scratch scratch
    cdef Decorations decorations

    def __cinit__(self, ModuleBase module not None):
        cdef const Stream* stream = instructions_of(module)
        read_decorations(stream, stream.count, WITH_NAMES, &self.decorations, &self.scratch)

    def __dealloc__(self):
        free_scratch(&self.scratch)

    def name(self, ModuleBase module not None, id, member):
        cdef const char* name = name_of(&self.decorations, self.subject(module, id, member))
        return string_object(name) if name else None

    def decorating(self, ModuleBase module not None, id, member):
        """For each decoration, in order: the index of its instruction, and its place among that one's operands."""
        cdef DecorationWalk walk = walk_decorations(&self.decorations, self.subject(module, id, member))
        found = []
        while next_decoration(&walk):
            found.append((walk.index, decoration_word(instruction_at(&module.held, walk.index)) - 1))
        return found

    def subjects(self, bint named):
        """The id and the member, or None, of everything that has a name, or else a decoration."""
        cdef const Subject* subject
        cdef uint32_t number
        found = []
        for number in reversed(range(subject_count(&self.decorations))):
            subject = subject_at(&self.decorations, number)
            if subject.name if named else subject.first:
                found.append((subject.id, None if subject.member == WHOLE else subject.member))
        return found

    def numbers(self, ModuleBase module not None, uint32_t decoration):
        """For each id that has this decoration, which must be one that takes a word, that word."""
        cdef const Subject* subject
        cdef const uint32_t* parameters
        cdef uint32_t number
        self.subject(module, 0, None)
        found = {}
        for number in reversed(range(subject_count(&self.decorations))):
            subject = subject_at(&self.decorations, number)
            parameters = parameters_of(&self.decorations, subject, decoration)
            if parameters != NULL and subject.member == WHOLE:
                found[subject.id] = parameters[0]
        return found

    cdef const Subject* subject(self, ModuleBase module, id, member) except? NULL:
        if &module.held != self.decorations.stream:
            raise ValueError("these notes are about another module")
        if not 0 < id <= UINT32_MAX or not (member is None or 0 <= member < WHOLE - 1U):
            return NULL
        return find_subject(&self.decorations, id, WHOLE if member is None else <uint32_t>member)


class NoValue(Exception):
    """Its message says why a constant has no known value."""


cdef enum:
    MAX_NESTING = 255  # SPIR-V's own limit on the depth of structures.


@cython.final
cdef class ConstantValues:
    """The values of a module's constants. `given` holds bits by id, in place of specialization constants' defaults.

    All are computed at once and nothing changes after that, so threads may share it.
    """

    cdef ModuleBase module
    cdef Scratch scratch
    cdef Decorations decorations
    cdef Constants constants
    cdef uint64_t most_parts

    def __cinit__(self, ModuleBase module not None, dict given not None):
        cdef const Stream* stream = stream_of(module)
        cdef uint32_t index, stop = next_function(stream, 0)
        self.module = module
        read_decorations(stream, stop, 0, &self.decorations, &self.scratch)
        open_constants(&self.constants, &self.decorations, stop, &self.scratch)
        self.most_parts = self.constants.parts_left
        for id, bits in given.items():
            give_bits(&self.constants, id, bits)
        for index in range(stop):
            if is_constant(opcode_at(stream, index)):
                value_of(&self.constants, result_of(instruction_at(stream, index)))
        self.constants.reached, self.constants.parts_left = stop, self.most_parts

    def __dealloc__(self):
        free_scratch(&self.scratch)

    def bits(self, uint32_t id):
        """The bits of a scalar, or None."""
        cdef uint32_t index = place_of(self.constants.stream, id) - 1U
        cdef const Value* value = self.constants.values[index] if index < self.constants.stop else NULL
        return value.bits if value != NULL and value.kind == SCALAR_VALUE else None

    def expand(self, id, scalar):
        """The value as nested tuples of ``scalar(type_id, bits)``. Raises NoValue or LimitError."""
        if not 0 < id <= UINT32_MAX:
            raise NoValue(f"%{id} is not defined")
        cdef Scratch scratch = empty_scratch()
        cdef Constants own = self.constants
        own.scratch, own.current = &scratch, id
        try:
            return self.convert(&own, value_of(&own, id), scalar, {}, 0)
        finally:
            free_scratch(&scratch)

    cdef object convert(self, Constants* own, Value* value, scalar, dict seen, uint32_t depth):
        if value.kind == UNKNOWN_VALUE:
            raise self.refusal(value.id, value.count)
        if value.kind == SCALAR_VALUE:
            return scalar(value.type, value.bits)
        if depth > MAX_NESTING:
            raise LimitError(f"the constant is nested more than {MAX_NESTING} deep")
        key = -<int64_t>value.type if value.kind == NULL_VALUE else <int64_t><size_t>value
        if key in seen:
            return seen[key]
        cdef int64_t index, count = <int64_t>value.count if value.kind == LISTED_VALUE else count_parts(own, value.type)
        if count < 0:
            raise NoValue(f"it needs the parts of a value of type %{value.type}, whose number is not known")
        if <uint64_t>count > own.parts_left:
            raise self.refusal(value.id, TOO_MANY_PARTS)
        own.parts_left -= count
        parts = [self.convert(own, value_part(own, value, index), scalar, seen, depth + 1) for index in range(count)]
        return seen.setdefault(key, tuple(parts))

    cdef object refusal(self, uint32_t id, uint32_t reason):
        cdef const uint32_t* blamed = definition(self.constants.stream, id)
        if reason == TOO_MANY_PARTS:
            return LimitError(f"the module's constants expand to more than {self.most_parts:,} values")
        if blamed == NULL:
            return NoValue(f"%{id} is not defined")
        name = opcode_name(blamed[3] if opcode_of(blamed) == spv.OpSpecConstantOp else opcode_of(blamed))
        return NoValue(f"%{id} {explanation(reason, name)}")


cdef str explanation(uint32_t reason, str operation):
    if reason == DIVIDES_BY_ZERO:
        return "divides by zero"
    if reason == SHIFTS_TOO_FAR:
        return "shifts a number by as many bits as it has, or more"
    if reason == NOT_EARLIER:
        return "is used before its definition, or is defined in terms of itself"
    if reason == NO_SUCH_PART:
        return "takes a part that its composite does not have"
    if reason == NOT_FOLDABLE:
        return f"has operands that do not match {operation}, or a rounding mode or number format of its own"
    return f"comes from {operation}" if reason == NOT_A_CONSTANT else f"is an undefined result of {operation}"


def control_flow(ModuleBase module not None, uint32_t function_index):
    """Per block of a function: its successors, its immediate dominator, and the constructs that it is in.

    A construct is its kind and its entry block; the innermost comes first. Tests hold these against the definitions.
    """
    cdef const Stream* stream = stream_of(module)
    if function_index >= stream.count or opcode_at(stream, function_index) != spv.OpFunction:
        raise ValueError("that is no OpFunction")
    cdef Function function = function_at(stream, function_index)
    cdef Workspace* workspace = take_workspace()
    cdef FunctionFlow flow
    cdef Dominators tree
    cdef Constructs constructs
    try:
        read_flow(stream, &function, &flow, &workspace.scratch)
        if flow.cfg.successors.count == 0:
            return []
        find_branch_dominators(&flow.cfg, &tree, &workspace.scratch)
        find_constructs(&flow.cfg, &constructs, &workspace.scratch)
        return [describe_block(&flow.cfg, &tree, &constructs, block) for block in range(flow.cfg.successors.count)]
    finally:
        return_workspace(workspace)


cdef tuple describe_block(const Cfg* cfg, const Dominators* tree, const Constructs* constructs, uint32_t block):
    cdef uint32_t edge, construct = constructs.innermost[block]
    successors = [edges_of(&cfg.successors, block)[edge] for edge in range(edge_count(&cfg.successors, block))]
    subtree = (tree.first[block], tree.last[block]) if is_reached(tree, block) else None
    around = []
    while construct:
        around.append((<int>constructs.items[construct].kind, constructs.items[construct].entry))
        construct = constructs.items[construct].parent
    return successors, None if tree.parents[block] == NO_NODE else tree.parents[block], subtree, around


def member_extents(ModuleBase module not None, uint32_t struct_id):
    """Per member of a struct type: its offset, its size, and its scalar, base and extended alignments."""
    cdef const Stream* stream = stream_of(module)
    cdef const uint32_t* struct_type = definition(stream, struct_id)
    cdef Workspace* workspace = take_workspace()
    cdef Decorations decorations
    cdef Layouts layouts
    cdef MemberLayout layout
    cdef Extent extent
    cdef uint32_t member, stop = next_function(stream, 0)
    found = []
    try:
        read_decorations(stream, stop, 0, &decorations, &workspace.scratch)
        read_layouts(&decorations, stop, &layouts, &workspace.scratch)
        for member in range(member_count(struct_type)):
            layout = member_layout(&layouts, struct_type, member)
            extent = extent_of(&layouts, layout.type, &layout)
            found.append((layout.offset, extent.size, extent.alignments[0], extent.alignments[1], extent.alignments[2]))
        return found
    finally:
        return_workspace(workspace)

# Where a module's declarations, functions and blocks are. All positions are indices of instructions.

from libc.stdint cimport int64_t, uint32_t

from spvfast._native.analysis.graph cimport NO_NODE
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.stream cimport (
    Stream, defining_opcode, instruction_at, length_of, opcode_at, opcode_of, place_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport ends_block, is_branch, is_line, is_merge, is_variable, section_of_opcode


# From an OpFunction to just after its OpFunctionEnd. In an invalid module the next OpFunction, or the end, stops it.
cdef struct Function:
    uint32_t id
    uint32_t start
    uint32_t stop


cdef struct Functions:
    Function* items     # In the module's order.
    uint32_t count


# From an OpLabel to just after its terminator. If that is missing, it stops after the last instruction that it has.
cdef struct Block:
    uint32_t start
    uint32_t body       # The first instruction after its phis or variables.
    uint32_t stop


# The first instruction that belongs after the annotations.
cdef inline uint32_t first_declaration(const Stream* stream) noexcept nogil:
    cdef uint32_t index = 0
    while index < stream.count and section_of_opcode(opcode_at(stream, index)) < spv.GLOBALS:
        index += 1
    return index


# The first OpFunction from `index` on, or else the number of instructions.
cdef inline uint32_t next_function(const Stream* stream, uint32_t index) noexcept nogil:
    while index < stream.count and opcode_at(stream, index) != spv.OpFunction:
        index += 1
    return index


cdef inline Function function_at(const Stream* stream, uint32_t start) noexcept nogil:
    cdef const uint32_t* words = stream.words
    cdef const uint32_t* offsets = stream.offsets
    cdef uint32_t opcode = 0
    cdef size_t stop = start + 1, count = stream.count
    while stop < count:
        opcode = opcode_of(words + offsets[stop])
        if (opcode == spv.OpFunction) | (opcode == spv.OpFunctionEnd):
            break
        stop += 1
    return Function(words[offsets[start] + 2], start, <uint32_t>stop + (opcode == spv.OpFunctionEnd))


# Those from the instruction `start` on.
cdef inline int find_functions(
    const Stream* stream, uint32_t start, Functions* functions, Scratch* scratch
) except -1 nogil:
    cdef WordBuffer found = buffer_in(scratch)
    cdef Function* function
    start = next_function(stream, start)
    while start < stream.count:
        function = <Function*>append(&found, sizeof(Function) // 4)
        function[0] = function_at(stream, start)
        start = next_function(stream, function.stop)
    functions[0] = Functions(<Function*>found.words, <uint32_t>(found.count // (sizeof(Function) // 4)))
    return 0


# The number of the function that holds this instruction, or NO_NODE.
cdef inline uint32_t function_holding(const Functions* functions, uint32_t index) noexcept nogil:
    cdef uint32_t middle, low = 0, high = functions.count
    while low < high:
        middle = (low + high) // 2
        if functions.items[middle].stop <= index:
            low = middle + 1
        else:
            high = middle
    return low if low < functions.count and functions.items[low].start <= index else NO_NODE


# The number of the function that has this id, or NO_NODE.
cdef inline uint32_t function_named(const Stream* stream, const Functions* functions, uint32_t id) noexcept nogil:
    if defining_opcode(stream, id) != spv.OpFunction:
        return NO_NODE
    return function_holding(functions, place_of(stream, id) - 1)


cdef inline bint is_closed(const Stream* stream, const Function* function) noexcept nogil:
    return opcode_at(stream, function.stop - 1) == spv.OpFunctionEnd


# The function's first OpLabel; its `stop` if it is only a declaration.
cdef inline uint32_t first_label(const Stream* stream, const Function* function) noexcept nogil:
    cdef uint32_t index = function.start
    while index < function.stop and opcode_at(stream, index) != spv.OpLabel:
        index += 1
    return index


# Append the function's blocks to `blocks`, and return how many it has.
cdef inline int64_t find_blocks(const Stream* stream, const Function* function, WordBuffer* blocks) except -1 nogil:
    cdef uint32_t count = 0, index = function.start
    cdef Block* block
    while index < function.stop:
        if opcode_at(stream, index) == spv.OpLabel:
            block = <Block*>append(blocks, sizeof(Block) // 4)
            block[0] = _block_at(stream, index, function.stop)
            index = block.stop
            count += 1
        else:
            index += 1
    return count


cdef inline Block _block_at(const Stream* stream, uint32_t start, uint32_t limit) noexcept nogil:
    cdef uint32_t opcode, body = start + 1, stop = start + 1
    while stop < limit:
        opcode = opcode_at(stream, stop)
        if opcode in (spv.OpLabel, spv.OpFunctionEnd):
            break
        stop += 1
        if ends_block(opcode):
            return Block(start, body, stop)
        if (opcode == spv.OpPhi) | is_variable(opcode):
            body = stop
    while is_line(opcode_at(stream, stop - 1)):
        stop -= 1
    return Block(start, body, stop)


cdef inline const uint32_t* terminator_of(const Stream* stream, const Block* block) noexcept nogil:
    return instruction_at(stream, block.stop - 1)


# The index of the block's OpSelectionMerge or OpLoopMerge, or 0 if it is no header.
cdef inline uint32_t merge_index(const Stream* stream, const Block* block) noexcept nogil:
    cdef uint32_t index = block.stop - 1
    while index > block.start:
        index -= 1
        if not is_line(opcode_at(stream, index)):
            return index if is_merge(opcode_at(stream, index)) else 0
    return 0


# The labels that an instruction may branch to are its marked words from this one on. Returns its length if none.
cdef inline uint32_t first_target_word(const uint32_t* instruction) noexcept nogil:
    if not is_branch(opcode_of(instruction)):
        return length_of(instruction)
    return 1 if opcode_of(instruction) == spv.OpBranch else 2

# Keep debug info valid after the removal of what it describes.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.effects cimport is_debug_instruction, outlives_its_subject
from spvfast._native.base.buffer cimport WordBuffer, put_words
from spvfast._native.binary.encode cimport copy_instruction
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of, place_of
from spvfast._native.grammar.enums cimport DebugInfo_DebugInfoNone, OpExtInst
from spvfast._native.grammar.traits cimport is_extended


# Put DebugInfoNone where debug info names a function or variable that is gone.
cdef inline int mend_debug_info(Stream* stream) except -1 nogil:
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef const uint32_t* instruction
    cdef uint32_t index, word, id_limit = stream.id_limit
    cdef uint32_t[5] none = [5 << 16 | OpExtInst, 0, 0, 0, DebugInfo_DebugInfoNone]  # The latest that was written.
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        word = _stale_operand(stream, index)
        if word and none[3] != instruction[3]:
            none[1], none[2], none[3] = instruction[1], id_limit, instruction[3]
            id_limit += 1
            put_words(out, none, 5)
        elif instruction[0] == none[0] and instruction[4] == none[4] and is_debug_instruction(stream, instruction):
            none[2], none[3] = instruction[2], instruction[3]
        copy_instruction(out, instruction)
        if word:
            out.words[out.count - length_of(instruction) + word] = none[2]
    return rebuild(stream, id_limit)


# The word of a debug-info instruction that names something undefined, or 0.
cdef inline uint32_t _stale_operand(const Stream* stream, uint32_t index) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef uint32_t word
    if is_extended(opcode_of(instruction)) and outlives_its_subject(instruction[4]):
        for word in range(5, length_of(instruction)):
            if stream.mask[stream.offsets[index] + word] and place_of(stream, instruction[word]) == 0:
                return word if is_debug_instruction(stream, instruction) else 0
    return 0

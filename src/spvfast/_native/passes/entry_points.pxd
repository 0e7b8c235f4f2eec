# Find entry points by name, and rename one.

from libc.stdint cimport uint32_t
from libc.string cimport strcmp, strlen, strncmp

from spvfast._native.analysis.resources cimport first_interface_word
from spvfast._native.base.buffer cimport WordBuffer, put_word, put_words
from spvfast._native.binary.encode cimport begin_instruction, end_instruction, put_string
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport Stream, definition_of, instruction_at, length_of, opcode_of, string_of
from spvfast._native.grammar.enums cimport OpEntryPoint, OpExtInst, OpExtInstImport, OpString
from spvfast._native.objects.operands cimport string_object


cdef enum:
    # NonSemantic.ClspvReflection's Kernel instruction, which must repeat the entry point's name.
    _KERNEL = 1
    _KERNEL_FUNCTION_WORD = 5
    _KERNEL_NAME_WORD = 6


# Returns how many match.
cdef inline uint32_t find_entry_points(
    const Stream* stream, const char* name, bint any_stage, uint32_t stage, const uint32_t** found
) noexcept nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index, matches = 0
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) != OpEntryPoint or strcmp(string_of(instruction, 3), name) != 0:
            continue
        if any_stage or instruction[1] == stage:
            found[0] = instruction
            matches += 1
    return matches


cdef inline list list_entry_points(const Stream* stream):
    cdef const uint32_t* instruction
    cdef uint32_t index
    present = []
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == OpEntryPoint:
            present.append((string_object(string_of(instruction, 3)), instruction[1]))
    return present


cdef inline int write_renamed(Stream* stream, const uint32_t* entry_point, const char* name) except -1 nogil:
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef const uint32_t* old_string = NULL
    cdef const uint32_t* instruction
    cdef uint32_t index, new_string = stream.id_limit
    for index in range(stream.count):
        if old_string == NULL:
            old_string = _repeated_name(stream, instruction_at(stream, index), entry_point)
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if instruction == entry_point:
            _put_entry_point(out, entry_point, name)
            continue
        if instruction == old_string:
            _put_string_instruction(out, new_string, name)  # The old one may be an argument's name too.
        put_words(out, instruction, length_of(instruction))
        if old_string != NULL and _repeated_name(stream, instruction, entry_point) != NULL:
            out.words[out.count - length_of(instruction) + _KERNEL_NAME_WORD] = new_string
    return rebuild(stream, stream.id_limit + (old_string != NULL))


# The OpString of the entry point's name, if `instruction` is clspv's description of it.
cdef inline const uint32_t* _repeated_name(
    const Stream* stream, const uint32_t* instruction, const uint32_t* entry_point
) noexcept nogil:
    if opcode_of(instruction) != OpExtInst or length_of(instruction) <= _KERNEL_NAME_WORD or instruction[4] != _KERNEL:
        return NULL
    cdef const uint32_t* imported = definition_of(stream, instruction[3], OpExtInstImport)
    cdef const uint32_t* name = definition_of(stream, instruction[_KERNEL_NAME_WORD], OpString)
    if imported == NULL or name == NULL or instruction[_KERNEL_FUNCTION_WORD] != entry_point[2]:
        return NULL
    if strncmp(string_of(imported, 2), "NonSemantic.ClspvReflection.", 28) != 0:
        return NULL
    return name if strcmp(string_of(name, 2), string_of(entry_point, 3)) == 0 else NULL


cdef inline int _put_entry_point(WordBuffer* out, const uint32_t* entry_point, const char* name) except -1 nogil:
    cdef size_t listed = first_interface_word(entry_point)
    cdef size_t start = begin_instruction(out, OpEntryPoint)
    put_words(out, entry_point + 1, 2)
    put_string(out, name, strlen(name))
    put_words(out, entry_point + listed, length_of(entry_point) - listed)
    return end_instruction(out, start)


cdef inline int _put_string_instruction(WordBuffer* out, uint32_t id, const char* text) except -1 nogil:
    cdef size_t start = begin_instruction(out, OpString)
    put_word(out, id)
    put_string(out, text, strlen(text))
    return end_instruction(out, start)

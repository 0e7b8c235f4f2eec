"""Choose an entry point, and rename it."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.string cimport strcmp, strlen, strncmp

from spvfast._native.analysis.resources cimport first_interface_word
from spvfast._native.base.buffer cimport WordBuffer, put_word, put_words
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.encode cimport begin_instruction, end_instruction, put_string
from spvfast._native.binary.rewrite cimport begin_rebuild, rebuild
from spvfast._native.binary.stream cimport definition_of, instruction_at, length_of, opcode_of, string_of
from spvfast._native.grammar.enums cimport OpEntryPoint, OpExtInst, OpExtInstImport, OpString
from spvfast._native.objects.operands cimport string_object

from spvfast.errors import ValidationError


cdef enum:
    # NonSemantic.ClspvReflection's Kernel instruction, which must repeat the entry point's name.
    KERNEL = 1
    KERNEL_FUNCTION_WORD = 5
    KERNEL_NAME_WORD = 6


cdef class EntryPointPass(NativePass):
    cdef int choose(self, name, stage, rename, missing) except -1:
        from spvfast.passes._entry_point_choice import EntryPointChoice
        from spvfast.passes._options import ignores_missing
        self.wanted = EntryPointChoice(name, stage, rename)
        self.name = PyBytes_AS_STRING(self.wanted.name)
        self.new_name = NULL if rename is None else PyBytes_AS_STRING(self.wanted.new_name)
        self.any_stage = stage is None
        self.stage = self.wanted.stage or 0
        self.ignore_missing = ignores_missing(missing)
        return 0

    cdef int find(self, const Stream* stream, const uint32_t** found) except -1 nogil:
        cdef uint32_t matches = find_entry_points(stream, self.name, self.any_stage, self.stage, found)
        if matches == 1 or (matches == 0 and self.ignore_missing):
            return matches
        with gil:
            raise self.wanted.mismatch(matches, list_entry_points(stream))

    cdef int rename(self, Stream* stream) except -1 nogil:
        cdef const uint32_t* entry_point = NULL
        cdef const uint32_t* other = NULL
        if self.new_name == NULL or not self.find(stream, &entry_point) or strcmp(self.name, self.new_name) == 0:
            return 0
        if find_entry_points(stream, self.new_name, False, entry_point[1], &other):
            with gil:
                raise ValidationError(
                    f"the entry point {string_object(self.name)!r} cannot be named {string_object(self.new_name)!r}: "
                    "another of the same stage has that name"
                )
        return write_renamed(stream, entry_point, self.new_name, begin_rebuild(stream))


cdef class RenameEntryPoint(EntryPointPass):
    """Give an entry point another name.

    `stage`, an `ExecutionModel` or its name, picks among entry points of the same name. A module that has no such
    entry point is a ValidationError, or with ``missing="ignore"`` stays as it is.
    """

    def __init__(self, name, new_name, stage=None, *, missing="error"):
        if new_name is None:
            raise TypeError("an entry point's name is a str, not None")
        self.choose(name, stage, new_name, missing)
        super().__init__(name, new_name, stage=self.wanted.stage, missing=missing)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return self.rename(stream)


cdef uint32_t find_entry_points(
    const Stream* stream, const char* name, bint any_stage, uint32_t stage, const uint32_t** found
) noexcept nogil:
    """Returns how many match."""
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


cdef list list_entry_points(const Stream* stream):
    cdef const uint32_t* instruction
    cdef uint32_t index
    present = []
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == OpEntryPoint:
            present.append((string_object(string_of(instruction, 3)), instruction[1]))
    return present


cdef int write_renamed(Stream* stream, const uint32_t* entry_point, const char* name, WordBuffer* out) except -1 nogil:
    cdef const uint32_t* old_string = NULL
    cdef const uint32_t* instruction
    cdef uint32_t index, new_string = stream.id_limit
    for index in range(stream.count):
        if old_string == NULL:
            old_string = repeated_name(stream, instruction_at(stream, index), entry_point)
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if instruction == entry_point:
            put_entry_point(out, entry_point, name)
            continue
        if instruction == old_string:
            put_string_instruction(out, new_string, name)  # The old one may be an argument's name too.
        put_words(out, instruction, length_of(instruction))
        if old_string != NULL and repeated_name(stream, instruction, entry_point) != NULL:
            out.words[out.count - length_of(instruction) + KERNEL_NAME_WORD] = new_string
    return rebuild(stream, stream.id_limit + (old_string != NULL))


cdef const uint32_t* repeated_name(
    const Stream* stream, const uint32_t* instruction, const uint32_t* entry_point
) noexcept nogil:
    """The OpString of the entry point's name, if `instruction` is clspv's description of it."""
    if opcode_of(instruction) != OpExtInst or length_of(instruction) <= KERNEL_NAME_WORD or instruction[4] != KERNEL:
        return NULL
    cdef const uint32_t* imported = definition_of(stream, instruction[3], OpExtInstImport)
    cdef const uint32_t* name = definition_of(stream, instruction[KERNEL_NAME_WORD], OpString)
    if imported == NULL or name == NULL or instruction[KERNEL_FUNCTION_WORD] != entry_point[2]:
        return NULL
    if strncmp(string_of(imported, 2), "NonSemantic.ClspvReflection.", 28) != 0:
        return NULL
    return name if strcmp(string_of(name, 2), string_of(entry_point, 3)) == 0 else NULL


cdef int put_entry_point(WordBuffer* out, const uint32_t* entry_point, const char* name) except -1 nogil:
    cdef size_t listed = first_interface_word(entry_point)
    cdef size_t start = begin_instruction(out, OpEntryPoint)
    put_words(out, entry_point + 1, 2)
    put_string(out, name, strlen(name))
    put_words(out, entry_point + listed, length_of(entry_point) - listed)
    return end_instruction(out, start)


cdef int put_string_instruction(WordBuffer* out, uint32_t id, const char* text) except -1 nogil:
    cdef size_t start = begin_instruction(out, OpString)
    put_word(out, id)
    put_string(out, text, strlen(text))
    return end_instruction(out, start)

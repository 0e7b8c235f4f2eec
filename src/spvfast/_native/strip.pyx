"""Passes that remove what has no effect on execution."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport strcmp

from spvfast._native.chain cimport NativePass
from spvfast._native.constants cimport (
    Class_Annotation, Class_Debug, Class_TypeDeclaration, Decoration_CounterBuffer, Decoration_UserSemantic,
    Decoration_UserTypeGOOGLE, ExecutionModel_Kernel, OpDecorateId, OpDecorateString, OpEntryPoint, OpExtension,
    OpExtInstImport, OpFunction, OpFunctionParameter, OpMemberDecorateString,
    OpMemberName, OpMemoryModel, OpName, OpSpecConstant, OpSpecConstantFalse, OpSpecConstantTrue, OpString,
    OpUntypedVariableKHR, OpVariable, StorageClass_Function, StorageClass_Private, StorageClass_Workgroup,
)
from spvfast._native.effects cimport is_extended
from spvfast._native.grammar cimport group_of, is_debug_info_set, is_non_semantic_set
from spvfast._native.reader cimport Reader, first_opaque_word, open_reader
from spvfast._native.rewrite cimport finish_by_dropping
from spvfast._native.scratch cimport Scratch, allocate, allocate_zeroed
from spvfast._native.stream cimport (
    Stream, definition, definition_of, instruction_at, opcode_at, opcode_of, string_of, table_id,
)

ctypedef bint (*SetTest)(const char* name) noexcept nogil

cdef enum:
    # What StripDebug makes of an opcode.
    DROP = 1
    DEFINES_STRING = 2
    ROLE_COUNT = 512

cdef uint8_t[ROLE_COUNT] ROLES


cdef void fill_roles() noexcept:
    cdef int opcode
    for opcode in range(ROLE_COUNT):
        ROLES[opcode] = DROP if group_of(opcode) == Class_Debug else 0
    ROLES[<int>OpString] |= DEFINES_STRING


fill_roles()


cdef class StripDebug(NativePass):
    """Remove names, source text, line numbers and the debug-info instruction sets. Debug printf stays.

    With `keep_names`, the names that reflection reports stay too: those of resources, inputs and outputs, of their
    structs and members, of specialization constants and of kernel arguments.
    """

    cdef bint keep_names

    def __init__(self, *, keep_names=False):
        self.keep_names = keep_names
        self.works_in_place = True
        super().__init__(keep_names=self.keep_names)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef uint8_t* dropped = <uint8_t*>allocate_zeroed(scratch, stream.count)
        cdef bint had_strings = mark_debug_instructions(stream, dropped) & DEFINES_STRING
        cdef bint had_sets = mark_sets(stream, dropped, is_debug_info_set)
        if self.keep_names:
            keep_interface_names(stream, dropped, scratch)
        if had_strings and (stream.may_be_opaque or imports_any(stream, is_non_semantic_set)):
            keep_used_strings(stream, dropped)
        if had_sets or had_strings:
            mark_orphaned_annotations(stream, dropped)
        return finish_by_dropping(stream, dropped, scratch)


cdef class StripNonSemantic(NativePass):
    """Remove the ``NonSemantic.*`` instruction sets, debug printf among them, and HLSL's reflection decorations.

    Their strings are debug instructions, so they are left to `StripDebug` unless that has been applied already.
    """

    def __init__(self):
        self.works_in_place = True
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef uint8_t* dropped = <uint8_t*>allocate_zeroed(scratch, stream.count)
        mark_reflection_decorations(stream, dropped)
        if mark_sets(stream, dropped, is_non_semantic_set):
            if not has_debug_besides_strings(stream):
                mark_strings(stream, dropped)
                keep_used_strings(stream, dropped)
            mark_orphaned_annotations(stream, dropped)
        return finish_by_dropping(stream, dropped, scratch)


cdef uint8_t mark_debug_instructions(const Stream* stream, uint8_t* dropped) noexcept nogil:
    """Returns the roles that occur."""
    cdef const uint32_t* words = stream.words
    cdef const uint32_t* offsets = stream.offsets
    cdef uint8_t role, roles = 0
    cdef size_t index, left = stream.debug_count
    for index in range(stream.count):
        if left == 0:
            break
        role = ROLES[min(opcode_of(words + offsets[index]), <uint32_t>(ROLE_COUNT - 1))]
        dropped[index] = role & DROP
        left -= role & DROP
        roles |= role
    return roles


cdef inline bint is_dropped(const Stream* stream, const uint8_t* dropped, uint32_t id) noexcept nogil:
    return stream.definitions[id] and dropped[stream.definitions[id] - 1]


cdef inline bint is_import(const uint32_t* instruction, SetTest test) noexcept nogil:
    return opcode_of(instruction) == OpExtInstImport and test(string_of(instruction, 2))


cdef bint imports_any(const Stream* stream, SetTest test) noexcept nogil:
    cdef uint32_t index = 0
    while index < stream.count and opcode_at(stream, index) != OpMemoryModel:
        if is_import(instruction_at(stream, index), test):
            return True
        index += 1
    return False


cdef bint mark_sets(const Stream* stream, uint8_t* dropped, SetTest is_unwanted) noexcept nogil:
    """Mark the unwanted imports and their instructions. False if there are none."""
    cdef uint32_t index
    if not imports_any(stream, is_unwanted):
        return False
    for index in range(stream.count):
        if is_extended(opcode_at(stream, index)):
            dropped[index] = uses_dropped_extended(stream, dropped, index)
        elif is_import(instruction_at(stream, index), is_unwanted):
            dropped[index] = True
    return True


cdef bint uses_dropped_extended(const Stream* stream, const uint8_t* dropped, uint32_t index) noexcept nogil:
    """Whether its set is dropped, or a result that it needs: a non-semantic instruction may build on debug info."""
    cdef uint32_t at, id
    for at in range(stream.offsets[index] + 3, stream.offsets[index + 1]):
        id = stream.words[at]
        if stream.mask[at] and is_dropped(stream, dropped, id) and definition_of(stream, id, OpString) == NULL:
            return True
    return False


cdef void mark_strings(const Stream* stream, uint8_t* dropped) noexcept nogil:
    cdef uint32_t index
    for index in range(stream.count):
        dropped[index] |= opcode_at(stream, index) == OpString


cdef void keep_used_strings(const Stream* stream, uint8_t* dropped) noexcept nogil:
    """A word that the grammar does not explain may be a use too."""
    cdef uint32_t index, at, id, opaque_from
    cdef Reader reader
    open_reader(&reader, stream)
    for index in range(stream.count):
        if dropped[index] or not (stream.may_be_opaque or is_extended(opcode_at(stream, index))):
            continue
        opaque_from = stream.offsets[index + 1]
        if stream.may_be_opaque:
            opaque_from = stream.offsets[index] + first_opaque_word(&reader, index)
        for at in range(stream.offsets[index], stream.offsets[index + 1]):
            id = table_id(stream, stream.words[at]) if at >= opaque_from else stream.words[at] * stream.mask[at]
            if definition_of(stream, id, OpString) != NULL:
                dropped[stream.definitions[id] - 1] = False


cdef void mark_orphaned_annotations(const Stream* stream, uint8_t* dropped) noexcept nogil:
    cdef uint32_t index, opcode
    for index in range(stream.count):
        if dropped[index]:
            continue
        opcode = opcode_at(stream, index)
        if opcode == OpName or group_of(opcode) == Class_Annotation:
            dropped[index] = is_dropped(stream, dropped, instruction_at(stream, index)[1])
        elif opcode == OpFunction:
            break


cdef bint has_debug_besides_strings(const Stream* stream) noexcept nogil:
    cdef uint32_t index, opcode
    for index in range(stream.count):
        opcode = opcode_at(stream, index)
        if group_of(opcode) == Class_Debug and opcode != OpString:
            return True
    return False


cdef void mark_reflection_decorations(const Stream* stream, uint8_t* dropped) noexcept nogil:
    """Mark them, and the extensions that are then of no use."""
    cdef const uint32_t* instruction
    cdef bint has_other_strings = False
    cdef uint32_t index, opcode, decoration
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        opcode = opcode_of(instruction)
        if opcode in (OpDecorateString, OpMemberDecorateString):
            decoration = instruction[2 if opcode == OpDecorateString else 3]
            dropped[index] = decoration in (Decoration_UserSemantic, Decoration_UserTypeGOOGLE)
            has_other_strings |= not dropped[index]
        elif opcode == OpDecorateId:
            dropped[index] = instruction[2] == Decoration_CounterBuffer
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == OpExtension:
            dropped[index] = is_needless_extension(string_of(instruction, 1), has_other_strings)


cdef bint is_needless_extension(const char* name, bint has_string_decorations) noexcept nogil:
    return (
        strcmp(name, "SPV_KHR_non_semantic_info") == 0
        or strcmp(name, "SPV_GOOGLE_hlsl_functionality1") == 0
        or strcmp(name, "SPV_GOOGLE_user_type") == 0
        or (strcmp(name, "SPV_GOOGLE_decorate_string") == 0 and not has_string_decorations)
    )


cdef int keep_interface_names(const Stream* stream, uint8_t* dropped, Scratch* scratch) except -1 nogil:
    cdef uint8_t* reflected = <uint8_t*>allocate_zeroed(scratch, stream.id_limit)
    cdef uint32_t index
    mark_interface(stream, reflected)
    mark_types_of(stream, reflected, <uint32_t*>allocate(scratch, 4 * <size_t>stream.id_limit))
    for index in range(stream.count):
        if opcode_at(stream, index) in (OpName, OpMemberName):
            dropped[index] = not reflected[instruction_at(stream, index)[1]]
    return 0


cdef void mark_interface(const Stream* stream, uint8_t* reflected) noexcept nogil:
    cdef const uint32_t* instruction
    cdef bint in_kernel = False
    cdef uint32_t index, opcode
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        opcode = opcode_of(instruction)
        if opcode in (OpVariable, OpUntypedVariableKHR):
            reflected[instruction[2]] = instruction[3] not in (
                StorageClass_Function, StorageClass_Private, StorageClass_Workgroup
            )
        elif opcode in (OpSpecConstant, OpSpecConstantTrue, OpSpecConstantFalse):
            reflected[instruction[2]] = True
        elif opcode == OpEntryPoint and instruction[1] == ExecutionModel_Kernel:
            reflected[instruction[2]] = True
        elif opcode == OpFunction:
            in_kernel = reflected[instruction[2]]
            reflected[instruction[2]] = False  # OpEntryPoint holds its name.
        elif opcode == OpFunctionParameter:
            reflected[instruction[2]] = in_kernel


cdef void mark_types_of(const Stream* stream, uint8_t* reflected, uint32_t* pending) noexcept nogil:
    """Also mark every type that a marked id leads to. `pending` has room for all ids."""
    cdef const uint32_t* used
    cdef uint32_t id, index, at, count = 0
    for id in range(stream.id_limit):
        if reflected[id] and stream.definitions[id]:
            pending[count] = id
            count += 1
    while count:
        count -= 1
        index = stream.definitions[pending[count]] - 1
        for at in range(stream.offsets[index], stream.offsets[index + 1]):
            id = stream.words[at] * stream.mask[at]
            used = definition(stream, id)
            if used != NULL and not reflected[id] and group_of(opcode_of(used)) == Class_TypeDeclaration:
                reflected[id] = True
                pending[count] = id
                count += 1

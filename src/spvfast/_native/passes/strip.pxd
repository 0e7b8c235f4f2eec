# Remove what has no effect on execution. Each of the two is a pass's last step.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport strcmp

from spvfast._native.analysis.decorations cimport decoration_word
from spvfast._native.analysis.functions cimport first_declaration
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_zeroed
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.reader cimport Reader, first_opaque_word, open_reader
from spvfast._native.binary.rewrite cimport finish_by_dropping, index_ids
from spvfast._native.binary.stream cimport (
    Stream, definition, definition_of, instruction_at, opcode_at, opcode_of, own_id, string_of,
)
from spvfast._native.grammar.enums cimport (
    OPCODE_COUNT, Class_Annotation, Class_Debug, Decoration_CounterBuffer, Decoration_UserSemantic,
    Decoration_UserTypeGOOGLE, ExecutionModel_Kernel, OpDecorateString, OpEntryPoint, OpExtension, OpExtInstImport,
    OpExtInstWithForwardRefsKHR, OpFunction, OpFunctionParameter, OpMemberDecorateString, OpMemberName, OpMemoryModel,
    OpName, OpSpecConstant, OpSpecConstantFalse, OpSpecConstantTrue, OpString, OpUntypedVariableKHR, OpVariable,
    StorageClass_Function, StorageClass_Private, StorageClass_Workgroup,
)
from spvfast._native.grammar.tables cimport TRAITS, Traits, is_debug_info_set, is_non_semantic_set
from spvfast._native.grammar.traits cimport describes_id, describes_member, group_of, has_subject, is_extended, is_type


ctypedef bint (*SetTest)(const char* name) noexcept nogil


# The ids need not be indexed yet.
cdef inline int strip_debug(Stream* stream, bint keep_names, Scratch* scratch) except -1 nogil:
    cdef uint8_t* dropped = <uint8_t*>allocate_zeroed(scratch, stream.count)
    cdef bint had_strings = _mark_debug_instructions(stream, dropped)
    if not keep_names and not stream.may_be_opaque and not _imports_any(stream, _may_name_strings):
        if not had_strings or not _has_annotated_string(stream, dropped, scratch):
            return finish_by_dropping(stream, dropped)
    index_ids(stream)
    cdef bint had_sets = _mark_sets(stream, dropped, is_debug_info_set)
    if keep_names:
        _keep_interface_names(stream, dropped, scratch)
    if had_strings and (stream.may_be_opaque or _imports_any(stream, is_non_semantic_set)):
        _keep_used_strings(stream, dropped, scratch)
    if had_sets or had_strings:
        _mark_orphaned_annotations(stream, dropped)
    if had_sets:
        _mark_idle_extensions(stream, dropped)
    return finish_by_dropping(stream, dropped)


cdef inline int strip_non_semantic(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef uint8_t* dropped = <uint8_t*>allocate_zeroed(scratch, stream.count)
    _mark_reflection_decorations(stream, dropped)
    if _mark_sets(stream, dropped, is_non_semantic_set):
        _mark_idle_extensions(stream, dropped)
        if not _has_debug_besides_strings(stream):
            _mark_strings(stream, dropped)
            _keep_used_strings(stream, dropped, scratch)
        _mark_orphaned_annotations(stream, dropped)
    return finish_by_dropping(stream, dropped)


# Returns whether a string is among them.
cdef inline bint _mark_debug_instructions(const Stream* stream, uint8_t* dropped) noexcept nogil:
    cdef const uint32_t* words = stream.words
    cdef const uint32_t* offsets = stream.offsets
    cdef const Traits* traits = TRAITS
    cdef bint is_debug, has_strings = False
    cdef uint32_t opcode
    cdef size_t index, left = stream.debug_count
    for index in range(stream.count):
        if left == 0:
            break
        opcode = min(opcode_of(words + offsets[index]), <uint32_t>(OPCODE_COUNT - 1))
        dropped[index] = is_debug = traits[opcode].group == Class_Debug
        left -= is_debug
        has_strings |= opcode == OpString
    return has_strings


cdef inline bint _may_name_strings(const char* set_name) noexcept nogil:
    return is_non_semantic_set(set_name) or is_debug_info_set(set_name)


cdef inline bint _has_annotated_string(const Stream* stream, const uint8_t* dropped, Scratch* scratch) except -1 nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index
    cdef Table strings
    open_table(&strings, 4, scratch)
    for index in range(first_declaration(stream)):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == OpString:
            set_word(&strings, instruction[1], True)
        elif not dropped[index] and has_subject(opcode_of(instruction)) and word_value(&strings, instruction[1]):
            return True
    return False


cdef inline bint _is_dropped(const Stream* stream, const uint8_t* dropped, uint32_t id) noexcept nogil:
    return stream.definitions[id] and dropped[stream.definitions[id] - 1]


cdef inline bint _is_import(const uint32_t* instruction, SetTest test) noexcept nogil:
    return opcode_of(instruction) == OpExtInstImport and test(string_of(instruction, 2))


cdef inline bint _imports_any(const Stream* stream, SetTest test) noexcept nogil:
    cdef uint32_t index = 0
    while index < stream.count and opcode_at(stream, index) != OpMemoryModel:
        if _is_import(instruction_at(stream, index), test):
            return True
        index += 1
    return False


# Mark the unwanted imports and their instructions. False if there are none.
cdef inline bint _mark_sets(const Stream* stream, uint8_t* dropped, SetTest is_unwanted) noexcept nogil:
    cdef uint32_t index
    if not _imports_any(stream, is_unwanted):
        return False
    for index in range(stream.count):
        if is_extended(opcode_at(stream, index)):
            dropped[index] = _uses_dropped_extended(stream, dropped, index)
        elif _is_import(instruction_at(stream, index), is_unwanted):
            dropped[index] = True
    return True


# Whether its set is dropped, or a result that it needs: a non-semantic instruction may build on debug info.
cdef inline bint _uses_dropped_extended(const Stream* stream, const uint8_t* dropped, uint32_t index) noexcept nogil:
    cdef uint32_t at, id
    for at in range(stream.offsets[index] + 3, stream.offsets[index + 1]):
        id = stream.words[at]
        if stream.mask[at] and _is_dropped(stream, dropped, id) and definition_of(stream, id, OpString) == NULL:
            return True
    return False


cdef inline void _mark_strings(const Stream* stream, uint8_t* dropped) noexcept nogil:
    cdef uint32_t index
    for index in range(stream.count):
        dropped[index] |= opcode_at(stream, index) == OpString


cdef inline int _keep_used_strings(const Stream* stream, uint8_t* dropped, Scratch* scratch) except -1 nogil:
    cdef uint32_t index, at, id
    for index in range(stream.count):
        if is_extended(opcode_at(stream, index)) and not dropped[index]:
            for at in range(stream.offsets[index], stream.offsets[index + 1]):
                id = stream.words[at] * stream.mask[at]
                if definition_of(stream, id, OpString) != NULL:
                    dropped[stream.definitions[id] - 1] = False
    return _keep_possibly_used_strings(stream, dropped, scratch) if stream.may_be_opaque else 0


# A word that the grammar does not explain may be a use too.
cdef inline int _keep_possibly_used_strings(const Stream* stream, uint8_t* dropped, Scratch* scratch) except -1 nogil:
    cdef uint32_t index, at, place
    cdef Table strings
    cdef Reader reader
    open_table(&strings, 4, scratch)
    open_reader(&reader, stream)
    for index in range(stream.count):
        if opcode_at(stream, index) == OpString:
            set_word(&strings, own_id(stream, instruction_at(stream, index)[1]), index + 1)
    for index in range(stream.count):
        if not dropped[index]:
            for at in range(stream.offsets[index] + first_opaque_word(&reader, index), stream.offsets[index + 1]):
                place = word_value(&strings, stream.words[at])
                if place:
                    dropped[place - 1] = False
    return 0


# Mark those that only the dropped instruction sets needed.
cdef inline void _mark_idle_extensions(const Stream* stream, uint8_t* dropped) noexcept nogil:
    cdef const uint32_t* instruction
    cdef bint has_sets = False, has_forward_references = False
    cdef uint32_t index
    for index in reversed(range(stream.count)):
        instruction = instruction_at(stream, index)
        if dropped[index]:
            continue
        has_sets |= _is_import(instruction, is_non_semantic_set)
        has_forward_references |= opcode_of(instruction) == OpExtInstWithForwardRefsKHR
        if _is_extension(instruction, "SPV_KHR_non_semantic_info"):
            dropped[index] = not has_sets
        elif _is_extension(instruction, "SPV_KHR_relaxed_extended_instruction"):
            dropped[index] = not has_forward_references


cdef inline bint _is_extension(const uint32_t* instruction, const char* name) noexcept nogil:
    return opcode_of(instruction) == OpExtension and strcmp(string_of(instruction, 1), name) == 0


cdef inline void _mark_orphaned_annotations(const Stream* stream, uint8_t* dropped) noexcept nogil:
    cdef uint32_t index, opcode
    for index in range(stream.count):
        if dropped[index]:
            continue
        opcode = opcode_at(stream, index)
        if opcode == OpName or group_of(opcode) == Class_Annotation:
            dropped[index] = _is_dropped(stream, dropped, instruction_at(stream, index)[1])
        elif opcode == OpFunction:
            break


cdef inline bint _has_debug_besides_strings(const Stream* stream) noexcept nogil:
    cdef uint32_t index, opcode
    for index in range(stream.count):
        opcode = opcode_at(stream, index)
        if group_of(opcode) == Class_Debug and opcode != OpString:
            return True
    return False


# Mark them, and the extensions that are then of no use.
cdef inline void _mark_reflection_decorations(const Stream* stream, uint8_t* dropped) noexcept nogil:
    cdef const uint32_t* instruction
    cdef bint has_other_strings = False
    cdef uint32_t index, opcode
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        opcode = opcode_of(instruction)
        if group_of(opcode) == Class_Annotation and (describes_id(opcode) or describes_member(opcode)):
            dropped[index] = instruction[decoration_word(instruction)] in (
                Decoration_UserSemantic, Decoration_UserTypeGOOGLE, Decoration_CounterBuffer
            )
            has_other_strings |= opcode in (OpDecorateString, OpMemberDecorateString) and not dropped[index]
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == OpExtension:
            dropped[index] = _is_needless_extension(string_of(instruction, 1), has_other_strings)


cdef inline bint _is_needless_extension(const char* name, bint has_string_decorations) noexcept nogil:
    return (
        strcmp(name, "SPV_KHR_non_semantic_info") == 0
        or strcmp(name, "SPV_GOOGLE_hlsl_functionality1") == 0
        or strcmp(name, "SPV_GOOGLE_user_type") == 0
        or (strcmp(name, "SPV_GOOGLE_decorate_string") == 0 and not has_string_decorations)
    )


cdef inline int _keep_interface_names(const Stream* stream, uint8_t* dropped, Scratch* scratch) except -1 nogil:
    cdef uint8_t* reflected = <uint8_t*>allocate_zeroed(scratch, stream.id_limit)
    cdef uint32_t index
    _mark_interface(stream, reflected)
    _mark_types_of(stream, reflected, <uint32_t*>allocate(scratch, 4 * <size_t>stream.id_limit))
    for index in range(stream.count):
        if opcode_at(stream, index) in (OpName, OpMemberName):
            dropped[index] = not reflected[instruction_at(stream, index)[1]]
    return 0


cdef inline void _mark_interface(const Stream* stream, uint8_t* reflected) noexcept nogil:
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


# Also mark every type that a marked id leads to. `pending` has room for all ids.
cdef inline void _mark_types_of(const Stream* stream, uint8_t* reflected, uint32_t* pending) noexcept nogil:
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
            if used != NULL and not reflected[id] and is_type(opcode_of(used)):
                reflected[id] = True
                pending[count] = id
                count += 1

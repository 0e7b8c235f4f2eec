# The first sweep: it notes the facts of every id, and checks that each instruction stands where it may.

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t
from libc.string cimport memset

from spvfast._native.analysis.functions cimport Function
from spvfast._native.analysis.types cimport (
    element_of, is_array, is_pointer, is_scalar, length_id_of, pointee_of, written_part_count,
)
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in, reserve
from spvfast._native.base.table cimport mix
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of, result_of, string_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport find_instruction_set, is_non_semantic_set
from spvfast._native.grammar.traits cimport (
    ends_block, is_constant, is_extended, is_known, is_line, is_type, is_variable, result_word, section_of_opcode,
)
from spvfast._native.validate.questions cimport ask_known, ask_value
from spvfast._native.validate.settings cimport RELAX_LOGICAL_POINTER
from spvfast._native.validate.state cimport (
    FILLS_BLOCK, Fact, Form, HAS_ONE_BLOCK, IEEE, IS_CONSTANT, IS_DEFINED, IS_GLOBAL, IS_LOGICAL_POINTER,
    IS_NON_SEMANTIC, IS_OUT_OF_ORDER, IS_TYPE, IS_VALUE, NO_STORAGE, OpcodeRow, Validator, fail, fail_at, form_at,
    has_option, row_of_opcode,
)


cdef enum _Place:
    _OUTSIDE
    _AMONG_PARAMETERS
    _AT_BLOCK_START     # Where phis stand, or a function's variables.
    _IN_BLOCK
    _AFTER_BLOCK
    _IN_GRAPH
    _IN_BROKEN_FUNCTION


cdef struct _Position:
    _Place place
    uint32_t section
    uint32_t function
    uint32_t start
    uint32_t blocks
    WordBuffer functions


# Returns 1 if the sections are out of order, and then nothing else can be judged. A function whose parts are out of
# order is marked so, and is not checked further.
cdef inline int survey(Validator* v) except -1 nogil:
    cdef const Stream* stream = v.stream
    cdef _Position position = _Position(_OUTSIDE, spv.DECLARATIONS, 0, 0, 0, buffer_in(v.scratch))
    cdef const uint32_t* words = stream.words
    cdef const uint32_t* offsets = stream.offsets
    cdef const uint32_t* instruction
    cdef const OpcodeRow* row
    cdef uint32_t index
    if _survey_globals(v):
        return 1
    for index in range(v.globals_stop, stream.count):
        instruction = words + offsets[index]
        row = row_of_opcode(opcode_of(instruction))
        _note_result(v.facts, instruction, offsets[index], row.result_at)
        if (row.role == FILLS_BLOCK) & (position.place == _IN_BLOCK):
            continue
        v.has_calls |= opcode_of(instruction) == spv.OpFunctionCall
        v.index = index
        if _place_in_function(v, &position, instruction):
            if position.place in (_OUTSIDE, _IN_GRAPH):
                return 1
            v.facts[position.function].flags |= IS_OUT_OF_ORDER
            position.place = _IN_BROKEN_FUNCTION
            if opcode_of(instruction) == spv.OpFunctionEnd:
                _end_function(v, &position)
    if position.place != _OUTSIDE:
        return fail(v, "function-layout: the module ends inside a function or a graph", 0, 0, 0)
    v.functions.items = <Function*>position.functions.words
    return 0


cdef inline int _survey_globals(Validator* v) except -1 nogil:
    cdef const uint32_t* instruction
    cdef uint32_t section, index, reached = 0
    cdef WordBuffer forms = buffer_in(v.scratch)
    reserve(&forms, 32 * sizeof(Form) // 4)
    _new_form(v, &forms, 0, 0)
    v.globals_stop = v.stream.count
    for index in range(v.stream.count):
        instruction = instruction_at(v.stream, index)
        section = _global_section(v, instruction)
        if section > spv.GLOBALS:
            if opcode_of(instruction) == spv.OpFunction or section == spv.GRAPHS:
                v.globals_stop = index
                break
            return fail_at(v, index, "section-order: the instruction must be inside a function", 0, 0)
        if section < reached:
            return fail_at(
                v, index, "section-order: it belongs with the {0:section}, before the {1:section}", section, reached
            )
        reached = section
        v.declarations += section < spv.GLOBALS
        if section not in (spv.NAMES, spv.ANNOTATIONS) or row_of_opcode(opcode_of(instruction)).result_at:
            _note_result(v.facts, instruction, v.stream.offsets[index], result_word(opcode_of(instruction)))
            _note_global(v, &forms, instruction)
    return 0


cdef inline uint32_t _global_section(const Validator* v, const uint32_t* instruction) noexcept nogil:
    cdef uint32_t section = section_of_opcode(opcode_of(instruction))
    if is_extended(opcode_of(instruction)) and not _is_remark(v, instruction):
        return spv.DEFINITIONS
    return <uint32_t>spv.GLOBALS if section == spv.ANYWHERE else section


# Whether an extended instruction is debug information or otherwise without meaning.
cdef inline bint _is_remark(const Validator* v, const uint32_t* instruction) noexcept nogil:
    cdef const Fact* imported = v.facts + instruction[3]
    return imported.flags & IS_NON_SEMANTIC or _is_debug_set(imported)


cdef inline bint _is_debug_set(const Fact* imported) noexcept nogil:
    return imported.opcode == spv.OpExtInstImport and imported.link in (
        spv.Kind_DebugInfo, spv.Kind_OpenCLDebugInfo100, spv.Kind_NonSemanticShaderDebugInfo
    )


cdef inline void _note_result(Fact* facts, const uint32_t* instruction, uint32_t at, uint32_t word) noexcept nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    cdef bint is_value = (word == 2) & (opcode != spv.OpFunction)
    # Without a result it writes to a spare fact, since a branch here would often be mispredicted.
    cdef Fact* fact = facts + (<Py_ssize_t>instruction[word] | -<Py_ssize_t>(word == 0))
    cdef const Fact* type = facts + (instruction[word >> 1] & (0U - (word >> 1)))
    fact.at, fact.opcode = at, opcode
    fact.form = type.form
    fact.flags = IS_DEFINED | is_value * (IS_VALUE | (type.link != 0) * IS_LOGICAL_POINTER)


cdef inline int _note_global(Validator* v, WordBuffer* forms, const uint32_t* instruction) except -1 nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    cdef Fact* fact = v.facts + result_of(instruction)
    if opcode == spv.OpMemoryModel:
        v.addressing_model, v.memory_model = instruction[1], instruction[2]
    elif opcode in (spv.OpEntryPoint, spv.OpConditionalEntryPointINTEL):
        v.has_entry_point = True
    elif fact == v.facts:
        return 0
    elif is_type(opcode):
        _note_type(v, instruction, fact, _new_form(v, forms, instruction[1], opcode))
    elif is_constant(opcode):
        fact.flags |= IS_CONSTANT
    elif is_variable(opcode):
        fact.flags |= IS_GLOBAL
    elif opcode == spv.OpExtInstImport:
        fact.link = find_instruction_set(string_of(instruction, 2))
        if fact.link == spv.Kind_NonSemanticShaderDebugInfo100:
            fact.link = spv.Kind_NonSemanticShaderDebugInfo
        fact.flags |= IS_NON_SEMANTIC if is_non_semantic_set(string_of(instruction, 2)) else 0
    return 0


cdef inline Form* _new_form(Validator* v, WordBuffer* forms, uint32_t id, uint32_t opcode) except NULL nogil:
    cdef Form* form = <Form*>memset(append(forms, sizeof(Form) // 4), 0, sizeof(Form))
    form.id, form.likeness, form.opcode, form.storage_class, form.encoding = id, id, opcode, NO_STORAGE, IEEE
    form.innermost = id
    v.forms, v.form_count = <Form*>forms.words, v.form_count + 1
    return form


# During this sweep, the link of a type says whether it is a logical pointer.
cdef inline void _note_type(Validator* v, const uint32_t* type, Fact* fact, Form* form) noexcept nogil:
    if is_scalar(type):
        form.scalar, form.scalar_opcode, form.count = type[1], form.opcode, 1
        form.width = 1 if form.opcode == spv.OpTypeBool else min(type[2], 0xFFFFU)
        form.is_signed = form.opcode == spv.OpTypeInt and type[3] != 0
        if form.opcode == spv.OpTypeFloat and length_of(type) > 3:
            form.encoding = min(type[3], 0xFFFEU)
    elif is_pointer(type):
        form.storage_class, form.element = min(type[2], 0xFFFEU), pointee_of(type)
        fact.link = is_logical_pointer(v, form)
    else:
        _note_parts(v, type, form)
    fact.form = v.form_count - 1
    fact.flags |= IS_TYPE


cdef inline bint is_logical_pointer(const Validator* v, const Form* form) noexcept nogil:
    return (
        form.storage_class not in (NO_STORAGE, spv.StorageClass_PhysicalStorageBuffer)
        and v.addressing_model in (spv.AddressingModel_Logical, spv.AddressingModel_PhysicalStorageBuffer64)
        and not has_option(v, RELAX_LOGICAL_POINTER)
    )


cdef inline void _note_parts(Validator* v, const uint32_t* type, Form* form) noexcept nogil:
    cdef uint32_t member
    form.element = type[2] if form.opcode in (spv.OpTypeSampledImage, spv.OpTypeTensorARM) else element_of(type)
    form.count = written_part_count(type)
    if ask_known(v, length_id_of(type)):
        form.count = <uint32_t>min(ask_value(v, length_id_of(type)), <uint64_t>UINT32_MAX)
    cdef const Form* part = form_at(v, form.element)
    if is_array(type):
        form.innermost = part.innermost
    if form.opcode == spv.OpTypeStruct:
        form.likeness = mix(0, form.count)
        for member in range(form.count):
            form.likeness = mix(form.likeness, form_at(v, type[2 + member]).likeness or type[2 + member])
    elif form.opcode == spv.OpTypeArray:
        form.likeness = mix(part.likeness, <uint64_t>type[3] << 32)
    elif form.opcode not in (spv.OpTypeRuntimeArray, spv.OpTypeNodePayloadArrayAMDX, spv.OpTypeTensorARM):
        form.scalar, form.scalar_opcode, form.width = part.scalar, part.scalar_opcode, part.width
        form.is_signed, form.encoding = part.is_signed, part.encoding


cdef inline int _place_in_function(Validator* v, _Position* position, const uint32_t* instruction) except -1 nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    if position.place not in (_AT_BLOCK_START, _IN_BLOCK):
        return _place_outside_blocks(v, position, instruction)
    if opcode == spv.OpPhi:
        if position.place == _IN_BLOCK or position.blocks == 1:
            return fail(v, "phi-position: OpPhi must be at the start of a block, and not of the first one", 0, 0, 0)
    elif is_variable(opcode):
        if position.place == _IN_BLOCK or position.blocks != 1:
            return fail(v, "variable-position: a variable must be at the start of its function's first block", 0, 0, 0)
    elif section_of_opcode(opcode) == spv.DEFINITIONS:
        if opcode in (spv.OpLabel, spv.OpFunction, spv.OpFunctionEnd, spv.OpFunctionParameter):
            return fail(v, "function-layout: the block before it does not end in a branch or a return", 0, 0, 0)
        position.place = _AFTER_BLOCK if ends_block(opcode) else _IN_BLOCK
    elif section_of_opcode(opcode) != spv.ANYWHERE and opcode != spv.OpConstantPipeStorage:
        return fail(v, "section-order: it belongs with the {0:section}", section_of_opcode(opcode), 0, 0)
    elif not is_line(opcode) and not (is_extended(opcode) and _may_precede_phis(v, instruction)):
        position.place = _IN_BLOCK
    return 0


cdef inline bint _may_precede_phis(const Validator* v, const uint32_t* instruction) noexcept nogil:
    cdef const Fact* imported = v.facts + instruction[3]
    return _is_debug_set(imported) and (
        imported.link != spv.Kind_NonSemanticShaderDebugInfo
        or instruction[4] != spv.NonSemanticShaderDebugInfo_DebugFunctionDefinition
    )


cdef inline int _place_outside_blocks(Validator* v, _Position* position, const uint32_t* instruction) except -1 nogil:
    cdef uint32_t opcode = opcode_of(instruction)
    if position.place == _IN_GRAPH or (position.place == _OUTSIDE and section_of_opcode(opcode) == spv.GRAPHS):
        return _place_in_graph(v, position, opcode)
    if is_line(opcode) or not is_known(opcode):
        return 0
    if position.place == _OUTSIDE:
        if opcode == spv.OpFunction and position.section != spv.GRAPHS:
            position.place, position.function, position.blocks = _AMONG_PARAMETERS, instruction[2], 0
            position.start = v.index
        elif not (is_extended(opcode) and v.facts[instruction[3]].flags & IS_NON_SEMANTIC):
            return fail(v, "section-order: the instruction cannot stand after a function's end", 0, 0, 0)
    elif opcode == spv.OpFunctionEnd:
        return _end_function(v, position)
    elif position.place == _IN_BROKEN_FUNCTION:
        return 0
    elif opcode == spv.OpLabel:
        position.place, position.section = _AT_BLOCK_START, spv.DEFINITIONS
        position.blocks += 1
    elif not (
        (opcode == spv.OpFunctionParameter and position.place == _AMONG_PARAMETERS)
        or (is_extended(opcode) and _is_debug_set(v.facts + instruction[3]))
    ):
        return fail(v, "function-layout: the instruction must be inside a block, which starts with OpLabel", 0, 0, 0)
    return 0


cdef inline int _end_function(Validator* v, _Position* position) except -1 nogil:
    v.facts[position.function].flags |= HAS_ONE_BLOCK if position.blocks == 1 else 0
    if position.place == _AMONG_PARAMETERS and position.section == spv.DEFINITIONS:
        return fail(v, "section-order: a function without a body must come before all that have one", 0, 0, 0)
    position.place = _OUTSIDE
    v.functions.count += 1
    (<Function*>append(&position.functions, sizeof(Function) // 4))[0] = Function(
        position.function, position.start, v.index + 1
    )
    return 0


cdef inline int _place_in_graph(Validator* v, _Position* position, uint32_t opcode) except -1 nogil:
    cdef bint is_opening = opcode in (spv.OpGraphARM, spv.OpGraphEntryPointARM)
    position.section = spv.GRAPHS
    v.has_graph_entry_point |= opcode == spv.OpGraphEntryPointARM
    if is_opening != (position.place == _OUTSIDE):
        return fail(v, "graph-layout: a graph runs from OpGraphARM to OpGraphEndARM, and holds no other", 0, 0, 0)
    if section_of_opcode(opcode) != spv.GRAPHS and opcode not in (spv.OpExtInst, spv.OpCompositeExtract):
        return fail(v, "graph-layout: the instruction cannot stand in a graph", 0, 0, 0)
    position.place = _OUTSIDE if opcode in (spv.OpGraphEndARM, spv.OpGraphEntryPointARM) else _IN_GRAPH
    return 0

# Find the capabilities and extensions that a module does not need.

from libc.stdint cimport uint16_t, uint32_t, uint8_t

from spvfast._native.analysis.features cimport Features, add_capability, clear_features, has_capability
from spvfast._native.analysis.types cimport component_count
from spvfast._native.base.scratch cimport Scratch, zeroed_bytes
from spvfast._native.binary.reader cimport OPERAND, Operand, Reader, next_operand, open_reader, read_instruction
from spvfast._native.binary.rewrite cimport finish_by_dropping
from spvfast._native.binary.stream cimport (
    Stream, defining_opcode, instruction_at, length_of, opcode_at, opcode_of, string_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport (
    ENTRIES, REQUIREMENTS, RULES, TABLES, Category_BitEnum, Entry, Rule, capability_number, find_entry, find_extension,
    find_opcode,
)
from spvfast._native.grammar.traits cimport group_of, section_of_opcode


# Signs that a module may need a capability although no entry of the grammar says so. _capability_rules.py has the
# rules, and these names in this order.
cdef enum Sign:
    HAS_INT8
    HAS_INT16
    HAS_INT64
    HAS_FLOAT16
    HAS_FLOAT64
    HAS_8_BITS
    HAS_16_BITS
    HAS_ATOMIC
    HAS_IMAGE
    HAS_LONG_VECTOR
    HAS_1D_IMAGE
    HAS_RECT_IMAGE
    HAS_BUFFER_IMAGE
    HAS_CUBE_ARRAY
    HAS_MULTISAMPLING
    HAS_FORMATLESS_IMAGE
    HAS_IMAGE_READ
    HAS_IMAGE_WRITE
    HAS_OFFSETS
    HAS_POINT_SIZE
    HAS_ARRAY
    HAS_RUNTIME_ARRAY
    HAS_SCOPE
    HAS_VARYING_SCOPE
    IS_LIBRARY
    NEVER_SEEN


# By `capability_number`: 0 if it always stays, or else the signs that a module must all have to need it.
ctypedef const uint32_t* TrimRules


cdef struct Survey:
    const Stream* stream
    uint8_t* seen       # By place in ENTRIES: see `_note`.
    uint8_t* needed     # By `capability_number`.
    Features used       # Its extensions are those that something may need.
    uint32_t signs
    bint has_unknown


cdef inline int trim_capabilities(Stream* stream, TrimRules rules, Scratch* scratch) except -1 nogil:
    cdef uint32_t number, stop = 0
    cdef Survey survey
    while stop < stream.count and section_of_opcode(opcode_at(stream, stop)) <= spv.EXTENSIONS:
        stop += 1
    if stream.may_be_opaque or not _may_trim(stream, stop, rules):
        return 0
    _take_survey(&survey, stream, scratch)
    if survey.has_unknown:
        return 0
    for number in range(<uint32_t>spv.CAPABILITY_COUNT):
        survey.needed[number] |= rules[number] & ~survey.signs == 0
    cdef uint8_t* dropped = zeroed_bytes(scratch, stream.count)
    _mark_capabilities(&survey, stop, dropped)
    _mark_extensions(&survey, stop, dropped)
    return finish_by_dropping(stream, dropped)


cdef inline bint _may_trim(const Stream* stream, uint32_t stop, TrimRules rules) noexcept nogil:
    cdef bint found = False
    cdef uint32_t index, number
    for index in range(stop):
        if opcode_at(stream, index) == spv.OpCapability:
            number = capability_number(instruction_at(stream, index)[1])
            if number == spv.CAPABILITY_COUNT:
                return False
            found |= rules[number] != 0
    return found


# One may go if neither it nor anything that only it implies is needed.
cdef inline void _mark_capabilities(const Survey* survey, uint32_t stop, uint8_t* dropped) noexcept nogil:
    cdef const Stream* stream = survey.stream
    cdef const uint32_t* instruction
    cdef Features provided
    cdef uint32_t index
    clear_features(&provided, stream)
    for index in range(stop):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == spv.OpCapability and survey.needed[capability_number(instruction[1])]:
            add_capability(&provided, instruction[1])
    for index in range(stop):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == spv.OpCapability and not survey.needed[capability_number(instruction[1])]:
            dropped[index] = not _implies_needed(survey, &provided, instruction[1])


# The depth of this recursion, and of the next, is the grammar's.
cdef inline bint _implies_needed(const Survey* survey, const Features* provided, uint32_t capability) noexcept nogil:
    if has_capability(provided, capability):
        return False
    cdef const uint16_t* implied = REQUIREMENTS + find_entry(spv.Kind_Capability, capability).capabilities
    cdef uint32_t i
    for i in range(implied[0]):
        if _implies_needed(survey, provided, implied[1 + i]):
            return True
    return survey.needed[capability_number(capability)]


cdef inline void _add_extensions_of(Features* features, uint32_t capability) noexcept nogil:
    cdef const Entry* entry = find_entry(spv.Kind_Capability, capability)
    cdef uint32_t i
    _add_extensions(features, entry)
    for i in range(REQUIREMENTS[entry.capabilities]):
        _add_extensions_of(features, REQUIREMENTS[entry.capabilities + 1 + i])


cdef inline void _add_extensions(Features* features, const Entry* entry) noexcept nogil:
    cdef uint32_t i
    for i in range(REQUIREMENTS[entry.extensions]):
        features.extensions[REQUIREMENTS[entry.extensions + 1 + i]] = True


# One goes when the last capability that it enabled does.
cdef inline void _mark_extensions(Survey* survey, uint32_t stop, uint8_t* dropped) noexcept nogil:
    cdef const uint32_t* instruction
    cdef Features idle
    cdef uint32_t index, extension
    clear_features(&idle, survey.stream)
    for index in range(stop):
        instruction = instruction_at(survey.stream, index)
        if opcode_of(instruction) == spv.OpCapability:
            _add_extensions_of(&idle if dropped[index] else &survey.used, instruction[1])
    for index in range(stop):
        instruction = instruction_at(survey.stream, index)
        if opcode_of(instruction) == spv.OpExtension:
            extension = find_extension(string_of(instruction, 1))
            dropped[index] = idle.extensions[extension] and not survey.used.extensions[extension]


cdef enum:
    # What `seen` says of an opcode. Anything else that was seen has the first.
    _SEEN = 1
    _ALWAYS_READ = 2    # Its ids alone can matter.


cdef inline int _take_survey(Survey* survey, const Stream* stream, Scratch* scratch) except -1 nogil:
    cdef const uint32_t* instruction
    cdef const Entry* entry
    cdef Reader reader
    cdef uint32_t index
    survey.stream, survey.signs, survey.has_unknown = stream, 1 << IS_LIBRARY, False
    survey.seen, survey.needed = zeroed_bytes(scratch, spv.ENTRY_LIMIT), zeroed_bytes(scratch, spv.CAPABILITY_COUNT + 1)
    clear_features(&survey.used, stream)
    open_reader(&reader, stream)
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        entry = find_opcode(opcode_of(instruction))
        if entry == NULL:
            survey.has_unknown = True
            break
        if not survey.seen[entry - ENTRIES] and entry.value != spv.OpCapability:
            _note_opcode(survey, entry)
        if survey.seen[entry - ENTRIES] == _ALWAYS_READ:
            _read_operands(survey, &reader, index)
    return 0


cdef inline void _note_opcode(Survey* survey, const Entry* entry) noexcept nogil:
    cdef const Rule* rule = &RULES[entry.rules]
    cdef uint32_t opcode = entry.value
    _note(survey, spv.Kind_Op, opcode)
    while rule.kind != spv.Kind_End:
        if rule.kind in (spv.Kind_IdScope, spv.Kind_IdMemorySemantics) or rule.kind >= spv.Kind_LiteralExtInstInteger:
            survey.seen[entry - ENTRIES] = _ALWAYS_READ
        rule += 1
    if opcode in (spv.OpTypeInt, spv.OpTypeVector):
        survey.seen[entry - ENTRIES] = _ALWAYS_READ
    survey.signs &= ~(<uint32_t>(opcode == spv.OpEntryPoint) << IS_LIBRARY)
    survey.signs |= _opcode_signs(opcode)


cdef inline uint32_t _opcode_signs(uint32_t opcode) noexcept nogil:
    cdef bint points_at_texel = opcode in (spv.OpImageTexelPointer, spv.OpUntypedImageTexelPointerEXT)
    return (
        (group_of(opcode) == spv.Class_Atomic) << HAS_ATOMIC
        | (opcode == spv.OpTypeImage) << HAS_IMAGE
        | (points_at_texel or opcode in (spv.OpImageRead, spv.OpImageSparseRead)) << HAS_IMAGE_READ
        | (points_at_texel or opcode == spv.OpImageWrite) << HAS_IMAGE_WRITE
        | (opcode in (spv.OpTypeArray, spv.OpTypeRuntimeArray)) << HAS_ARRAY
        | (opcode == spv.OpTypeRuntimeArray) << HAS_RUNTIME_ARRAY
    )


cdef inline uint32_t _type_signs(const uint32_t* type) noexcept nogil:
    cdef bint is_int = opcode_of(type) == spv.OpTypeInt
    if is_int or opcode_of(type) == spv.OpTypeFloat:
        return (
            (type[2] == 8) * (1 << HAS_8_BITS | is_int << HAS_INT8)
            | (type[2] == 16) * (1 << HAS_16_BITS | 1 << (HAS_INT16 if is_int else HAS_FLOAT16))
            | (type[2] == 64) << (HAS_INT64 if is_int else HAS_FLOAT64)
        )
    if opcode_of(type) != spv.OpTypeImage:
        return (component_count(type) > 4) << HAS_LONG_VECTOR
    return (
        (type[3] == spv.Dim_Dim1D) << HAS_1D_IMAGE
        | (type[3] == spv.Dim_Rect) << HAS_RECT_IMAGE
        | (type[3] == spv.Dim_Buffer) << HAS_BUFFER_IMAGE
        | (type[3] == spv.Dim_Cube and type[5] != 0) << HAS_CUBE_ARRAY
        | (type[6] != 0) << HAS_MULTISAMPLING
        | (type[8] == spv.ImageFormat_Unknown and type[7] != 1) << HAS_FORMATLESS_IMAGE
    )


cdef inline void _read_operands(Survey* survey, Reader* reader, uint32_t index) noexcept nogil:
    cdef const uint32_t* instruction = instruction_at(survey.stream, index)
    cdef Operand operand
    cdef uint32_t value
    if (
        opcode_of(instruction) in (spv.OpLoad, spv.OpStore)
        and length_of(instruction) <= 3 + (opcode_of(instruction) == spv.OpLoad)
    ):
        return
    survey.signs |= _type_signs(instruction)
    read_instruction(reader, index)
    while next_operand(reader, &operand) == OPERAND:
        value = instruction[operand.at]
        if operand.kind > spv.Kind_Op:
            _note_enumerant(survey, operand.kind, value)
        elif operand.kind in (spv.Kind_IdScope, spv.Kind_IdMemorySemantics):
            survey.signs |= (
                1 << HAS_SCOPE | (defining_opcode(survey.stream, value) != spv.OpConstant) << HAS_VARYING_SCOPE
            )
        elif operand.kind == spv.Kind_LiteralSpecConstantOpInteger and find_opcode(value) != NULL:
            _note_opcode(survey, find_opcode(value))
        elif operand.kind == spv.Kind_LiteralExtInstInteger:
            if not reader.set_holds_only_ids:
                _note(survey, reader.set_kind, value)


cdef inline void _note_enumerant(Survey* survey, uint32_t kind, uint32_t value) noexcept nogil:
    survey.signs |= (kind == spv.Kind_BuiltIn and value == spv.BuiltIn_PointSize) << HAS_POINT_SIZE
    survey.signs |= (kind == spv.Kind_ImageOperands and value & spv.ImageOperands_Offsets != 0) << HAS_OFFSETS
    if TABLES[kind].category != Category_BitEnum:
        _note(survey, kind, value)
        return
    while value:
        _note(survey, kind, value & (0U - value))
        value &= value - 1


cdef inline void _note(Survey* survey, uint32_t kind, uint32_t value) noexcept nogil:
    cdef const Entry* entry = find_entry(kind, value)
    cdef uint32_t i
    if entry == NULL:
        survey.has_unknown = True
    elif not survey.seen[entry - ENTRIES]:
        survey.seen[entry - ENTRIES] = _SEEN
        _add_extensions(&survey.used, entry)
        for i in range(REQUIREMENTS[entry.capabilities]):
            survey.needed[capability_number(REQUIREMENTS[entry.capabilities + 1 + i])] = True

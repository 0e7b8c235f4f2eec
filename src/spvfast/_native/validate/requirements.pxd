# What the grammar says: that opcodes and enumerants exist, and which capabilities, versions and extensions they need.
#
# Each entry of the grammar is looked at once, so a missing capability is reported at its first use alone.

from libc.stdint cimport uint32_t, uint64_t

from spvfast._native.analysis.features cimport has_any_capability, has_any_extension
from spvfast._native.base.hints cimport RarelyCalled
from spvfast._native.binary.reader cimport OPERAND, Operand, Reader, next_operand, open_reader, read_instruction
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport Category_BitEnum, ENTRIES, Entry, NO_VERSION, TABLES, find_entry
from spvfast._native.validate.state cimport (
    HAS_MANY_ENUMS, IS_ROUTINE, OpcodeRow, RuleRow, Validator, fail, remember, row_for,
)


# Returns 1 if the instruction has words that the grammar does not explain.
cdef inline int check_requirements(Validator* v, const OpcodeRow* opcode) except -1 nogil:
    if not v.cleared[opcode.entry]:
        _clear_opcode(v, ENTRIES + opcode.entry)
        if opcode.rules.check and not v.stream.may_be_opaque and v.opcode != spv.OpPhi:
            v.cleared[opcode.entry] = IS_ROUTINE
    if v.stream.may_be_opaque:
        return check_enumerants(v)
    if opcode.rules.enum_word - 1U >= v.length - 1 or has_cleared_enumerant(v, &opcode.rules):
        return 0
    if not opcode.rules.flags & HAS_MANY_ENUMS and TABLES[opcode.rules.enum_kind].category != Category_BitEnum:
        if not TABLES[opcode.rules.enum_kind].has_parameters:
            return _check_enumerant(v, opcode.rules.enum_kind, v.operands[opcode.rules.enum_word])
    return check_enumerants(v)


# Whether the instruction at hand has a single enumerant, and that has been looked at.
cdef inline bint has_cleared_enumerant(const Validator* v, const RuleRow* row) noexcept nogil:
    cdef uint32_t value = v.operands[row.enum_word]
    cdef const Entry* enumerant = find_entry(row.enum_kind, value)
    return (
        enumerant != NULL and v.cleared[enumerant - ENTRIES] and not row_for(enumerant).enum_word
        and not row.flags & HAS_MANY_ENUMS
    )


# The same by the full grammar, for the operands alone.
cdef inline int check_enumerants(Validator* v) except -1 nogil:
    cdef Reader reader
    cdef Operand operand
    cdef uint32_t value, bit
    open_reader(&reader, v.stream)
    read_instruction(&reader, v.index)
    while next_operand(&reader, &operand) == OPERAND:
        value = v.operands[operand.at]
        if operand.kind == spv.Kind_Unknown:
            return fail(v, "operand-count: the grammar does not explain its words from number {0} on", operand.at, 0, 0)
        if operand.kind < spv.Kind_Op:
            continue
        if TABLES[operand.kind].category != Category_BitEnum:
            if _check_enumerant(v, operand.kind, value):
                return 1
            continue
        while value:
            bit = value & (0U - value)
            value ^= bit
            if _check_enumerant(v, operand.kind, bit):
                return 1
    return 0


cdef inline int _check_enumerant(Validator* v, uint32_t kind, uint32_t value) except -1 nogil:
    cdef const Entry* entry = find_entry(kind, value)
    if entry == NULL:
        return fail(v, "unknown-enumerant: {1} is no {0:Kind}", kind, value, 0)
    return 0 if v.cleared[entry - ENTRIES] else _clear_enumerant(v, kind, entry)


cdef inline int _clear_opcode(Validator* v, const Entry* entry) except -1 nogil:
    v.cleared[entry - ENTRIES] = True
    if entry.capabilities and not has_any_capability(&v.features, entry) and not _is_amd_group_operation(v, entry):
        return _lacks_capability(v, spv.Kind_Op, entry)
    # An instruction's capability has the same needs as the instruction, unless it is as general as Shader.
    if entry.capabilities and entry.value != spv.OpTerminateInvocation and entry.last_version == NO_VERSION:
        return 0
    return _check_version(v, spv.Kind_Op, entry)


cdef inline bint _is_amd_group_operation(const Validator* v, const Entry* entry) noexcept nogil:
    return (
        spv.OpGroupIAddNonUniformAMD <= entry.value <= spv.OpGroupSMaxNonUniformAMD
        and v.features.extensions[<int>spv.SPV_AMD_shader_ballot]
    )


cdef inline int _clear_enumerant(Validator* v, uint32_t kind, const Entry* entry) except -1 nogil:
    v.cleared[entry - ENTRIES] = True
    if entry.capabilities and not _needs_no_capability(v, kind, entry) and not has_any_capability(&v.features, entry):
        return _lacks_capability(v, kind, entry)
    if entry.first_version == NO_VERSION and not entry.extensions:
        return 0
    return _check_version(v, kind, entry)


cdef inline bint _needs_no_capability(const Validator* v, uint32_t kind, const Entry* entry) noexcept nogil:
    if kind == spv.Kind_BuiltIn:  # Compilers declare these in every vertex block, whether they use them or not.
        return entry.value in (spv.BuiltIn_PointSize, spv.BuiltIn_ClipDistance, spv.BuiltIn_CullDistance)
    if kind == spv.Kind_GroupOperation and entry.value <= spv.GroupOperation_ExclusiveScan:
        return v.features.extensions[<int>spv.SPV_AMD_shader_ballot]
    return kind == spv.Kind_Capability


cdef inline RarelyCalled _lacks_capability(Validator* v, uint32_t kind, const Entry* entry) except -1 nogil:
    cdef uint64_t named = <uint64_t>kind << 32 | entry.value
    if not remember(v, 0, spv.Kind_End, entry.capabilities, 1):
        fail(v, "capability: {0:entry} needs the capability {0:capabilities}", named, 0, 0)
    return 0


cdef inline int _check_version(Validator* v, uint32_t kind, const Entry* entry) except -1 nogil:
    cdef uint64_t named = <uint64_t>kind << 32 | entry.value
    cdef uint32_t minor = v.features.minor_version
    if minor > entry.last_version:
        fail(v, "version: {0:entry} ends with SPIR-V 1.{1}, but this is 1.{2}", named, entry.last_version, minor)
    elif minor < entry.first_version and not has_any_extension(&v.features, entry):
        fail(v, "version: {0:entry} needs {0:enablers}, and this is SPIR-V 1.{1}", named, minor, 0)
    return 0
